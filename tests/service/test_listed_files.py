from npu_tui.model.progress import UNWATCHED
from npu_tui.service.assess.listed_files import listed_files


def paired(read, captured, embedded=None):
    files = listed_files(read, captured, embedded or {}, UNWATCHED)
    return [(file.path, file.captured_path) for file in files]


def test_a_file_is_paired_with_the_path_that_ends_most_like_it():
    read = {"/home/me/a/tile.h": "1", "/home/me/b/tile.h": "2"}
    assert paired(read, ["/build/b/tile.h"]) == [
        ("/home/me/a/tile.h", None),
        ("/home/me/b/tile.h", "/build/b/tile.h"),
    ]


def test_times_go_to_no_file_where_two_fit_equally():
    read = {"/home/me/a/tile.h": "1", "/home/me/b/tile.h": "2"}
    assert [twin for _, twin in paired(read, ["/build/tile.h"])] == [None, None]


def test_times_stay_with_the_captures_copy_once_lines_have_moved():
    embedded = {"/build/k.cpp": "a\nb\n"}
    assert paired({"/me/k.cpp": "a\r\nb"}, ["/build/k.cpp"], embedded) == [("/me/k.cpp", "/build/k.cpp")]
    assert paired({"/me/k.cpp": "new\na\nb\n"}, ["/build/k.cpp"], embedded) == [
        ("/me/k.cpp", None),
        ("/build/k.cpp", "/build/k.cpp"),
    ]
