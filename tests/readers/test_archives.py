import gzip
import io
import os
import shlex
import stat
import tarfile
import tempfile
import zipfile

import pytest

from npu_tui.model import limits
from npu_tui.model.errors import InputError
from npu_tui.model.progress import UNWATCHED
from npu_tui.service.runs.reading import read_captures
from npu_tui.service.runs.saved_runs import import_run, open_run
from tests.readers.opening import codes, write
from tests.readers.profiles import ADD_ROWS, basic_row, packed, table

SUFFIXES = ("zip", "tar", "tar.gz")


def launch(folder, duration=10):
    return {
        f"{folder}OpBasicInfo.csv": table([basic_row(duration=duration)]),
        f"{folder}PipeUtilization.csv": table(ADD_ROWS),
    }


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def durations(path):
    return {capture.path: capture.kernels[0].duration_us for capture in read_captures(path)}


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_archive_opens_as_its_folder_does_and_so_does_a_path_inside_it(tmp_path, suffix):
    files = launch("pair/before/", 10) | launch("pair/after/", 8) | {"pair/kernel.o": "binary"}
    path = write(tmp_path / "given" / f"two.{suffix}", packed(files, suffix))
    assert durations(path) == {f"{path}/pair/after": 8, f"{path}/pair/before": 10}
    assert durations(path / "pair/after") == durations(path / "pair/after/OpBasicInfo.csv")
    assert durations(path / "pair/after") == {f"{path}/pair/after": 8}
    assert durations(path.parent) == durations(path)
    assert read_captures(path)[0].kernels[0].tables[1].load(UNWATCHED).height == 2
    assert os.listdir(path.parent) == [path.name]
    with pytest.raises(InputError, match="pair/other: the archive has no"):
        read_captures(path / "pair/other")


@pytest.mark.parametrize("folder", ["", "./", "/home/user/.hidden/" + "deep/" * 20, "windows\\run\\"])
def test_files_are_found_however_they_were_packed(tmp_path, folder):
    path = write(tmp_path / "a.zip", packed(launch(folder) | {"__MACOSX/._Memory.csv": "x"}, "zip"))
    (capture,) = read_captures(path)
    assert (capture.kernels[0].duration_us, codes(capture, *capture.kernels)) == (10, [])
    assert capture.path.startswith(str(path))


def test_an_archive_beside_its_unpacked_copy_is_not_a_second_capture(tmp_path):
    for name, content in (launch("run/") | {"run.zip": packed(launch("run/"), "zip")}).items():
        write(tmp_path / "given" / name, content)
    assert list(durations(tmp_path / "given")) == [f"{tmp_path}/given/run"]
    assert [codes(capture) for capture in read_captures(tmp_path / "given")] == [[]]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_archive_that_is_passed_over_is_named(tmp_path, suffix):
    for name, content in (launch("rank0/") | {f"rank1.{suffix}": packed(launch("rank1/"), suffix)}).items():
        write(tmp_path / "given" / name, content)
    ((warning,),) = (capture.warnings for capture in read_captures(tmp_path / "given"))
    assert warning.code == "archives_unopened"
    assert f"rank1.{suffix}" in warning.message


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_no_name_leads_out_of_our_folder(tmp_path, suffix):
    outside = {"../" * 4 + "escaped.csv": "x", f"{tmp_path}/absolute.csv": "x", "run/../../up.csv": "x"}
    (capture,) = read_captures(write(tmp_path / f"a.{suffix}", packed(outside | launch("run/"), suffix)))
    assert sorted(os.listdir(tmp_path)) == [f"a.{suffix}", "scratch"]
    assert ["leads out" in warning.message for warning in capture.warnings] == [True, True]


def test_links_are_not_followed(tmp_path):
    elsewhere = write(tmp_path / "elsewhere" / "OpBasicInfo.csv", table([basic_row(duration=99)]))
    with tarfile.open(tmp_path / "a.tar", "w") as tar, zipfile.ZipFile(tmp_path / "a.zip", "w") as zipped:
        for name, kind, target in (
            ("run", tarfile.SYMTYPE, elsewhere.parent),
            ("run/OpBasicInfo.csv", tarfile.SYMTYPE, elsewhere),
            ("run/Memory.csv", tarfile.LNKTYPE, elsewhere),
        ):
            link, zip_link = tarfile.TarInfo(name), zipfile.ZipInfo(name)
            link.type, link.linkname, zip_link.external_attr = kind, str(target), stat.S_IFLNK << 16
            tar.addfile(link)
            zipped.writestr(zip_link, str(target))
        real, content = tarfile.TarInfo("run/PipeUtilization.csv"), table(ADD_ROWS).encode()
        real.size = len(content)
        tar.addfile(real, io.BytesIO(content))
        zipped.writestr(real.name, content)
    for name in ("a.tar", "a.zip"):
        (capture,) = read_captures(tmp_path / name)
        assert (capture.kernels[0].duration_us, codes(capture)) == (None, ["file_unreadable"] * 2)
    assert os.listdir(elsewhere.parent) == [elsewhere.name]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(("limit", "value"), [("ARCHIVE_BYTES", 200), ("ARCHIVE_ENTRIES", 1)])
def test_an_archive_past_a_limit_is_refused_and_leaves_nothing(
    tmp_path, scratch, monkeypatch, suffix, limit, value
):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=f"the limit of {value}"):
        read_captures(write(tmp_path / f"a.{suffix}", packed(launch(""), suffix)))
    assert not os.listdir(scratch)


@pytest.mark.parametrize(
    ("kind", "reason"), [(tarfile.REGTYPE, "limit of 200 times"), (tarfile.GNUTYPE_LONGNAME, "limit of 16")]
)
def test_a_bomb_is_refused_by_its_header(tmp_path, kind, reason):
    header = tarfile.TarInfo("trace.json")
    header.type, header.size = kind, 1 << 30
    with pytest.raises(InputError, match=reason):
        read_captures(write(tmp_path / "a.tar.gz", gzip.compress(header.tobuf() + bytes(9999))))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_cut_archive_is_never_taken_for_whole(tmp_path, suffix):
    whole = packed(launch("a/", 10) | launch("b/", 8), suffix)
    end = len(whole.rstrip(b"\0")) if suffix == "tar" else len(whole)
    for length in [*range(0, end, end // 23), *range(512, end, 512)]:
        try:
            captures = read_captures(write(tmp_path / f"{length}.{suffix}", whole[:length]))
        except InputError as error:
            assert error.path.startswith(f"{tmp_path}/{length}.")
        else:
            assert "archive_truncated" in codes(*captures)


def test_a_damaged_file_in_a_zip_is_left_out(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as zipped:
        for name, content in launch("").items():
            zipped.writestr(name, content)
    path = write(tmp_path / "b.zip", (tmp_path / "a.zip").read_bytes().replace(b"vector,10", b"vector,99"))
    (capture,) = read_captures(path)
    assert (capture.kernels[0].duration_us, codes(capture)) == (None, ["file_unreadable"])


def test_what_a_killed_process_left_is_removed_and_a_living_ones_is_not(tmp_path, scratch):
    read_captures(write(tmp_path / "a.zip", packed(launch(""), "zip")))
    (living,), left = list(scratch.iterdir()), write(scratch / "npu-tui-unpacked-left" / "file", "").parent
    for folder in (living, left):
        os.utime(folder, (0, 0))
    read_captures(write(tmp_path / "b.zip", packed(launch(""), "zip")))
    assert (living.exists(), left.exists()) == (True, False)


RAW = {"PROF_1_A/device_0/sample.json": "{}", "PROF_1_A/device_0/data/hwts.data.0.slice_0": "x"}


@pytest.mark.parametrize("given", ["", "PROF_1_A", "PROF_1_A/device_0/data", "PROF_1_A/device_0/sample.json"])
def test_a_raw_folder_gets_the_command_that_exports_it(tmp_path, given):
    for name, content in RAW.items():
        write(tmp_path / "my run" / name, content)
    with pytest.raises(InputError) as refusal:
        read_captures(tmp_path / "my run" / given)
    command = shlex.split(refusal.value.reason.partition("run: ")[2])
    assert command == ["msprof", "--export=on", f"--output={tmp_path}/my run/PROF_1_A"]


def test_torch_npus_raw_folder_gets_its_own_command_also_beside_a_capture(tmp_path):
    for name, content in (launch("run/") | {f"h_ascend_pt/{name}": "{}" for name in RAW}).items():
        write(tmp_path / name, content)
    ((warning,),) = (capture.warnings for capture in read_captures(tmp_path))
    assert warning.code == "not_exported"
    assert warning.message.endswith(f"""import analyse; analyse("{tmp_path}/h_ascend_pt")'""")


@pytest.mark.parametrize("given", ["", "OPPROF_1_A", "OPPROF_1_A/dump"])
def test_a_simulators_dumps_get_the_command_that_parses_them(tmp_path, given):
    dumps = write(tmp_path / "OPPROF_1_A/dump/core0.veccore0.instr_log.dump", "x").parent
    with pytest.raises(InputError, match=f"msprof op simulator --soc-version=SOC --export={dumps}$"):
        read_captures(tmp_path / given)


def test_a_raw_folder_in_an_archive_is_named_as_it_unpacks(tmp_path):
    with pytest.raises(InputError, match=r"Unpack the archive.*--output=PROF_1_A$"):
        read_captures(write(tmp_path / "raw.tar", packed(RAW, "tar")))


@pytest.mark.parametrize("link", [False, True])
def test_an_archive_can_be_saved_as_a_run(tmp_path, link):
    path = write(tmp_path / "a.tar.gz", packed(launch("run/", 7), "tar.gz"))
    import_run(path, label="packed", link=link)
    if not link:
        path.unlink()
    assert [capture.kernels[0].duration_us for capture in open_run("packed")] == [7]


@pytest.mark.parametrize("given", ["", "raw"])
@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("device_0/data/hwts.data", "msprof --export=on --output="),
        ("host/sample.json", "msprof --export=on --output="),
        ("npusim.log", "npusim report -e "),
        ("cannsim.log", "cannsim report -e "),
    ],
)
def test_a_raw_folder_is_known_without_its_settings(tmp_path, given, file, command):
    write(tmp_path / "raw" / file, "x")
    with pytest.raises(InputError, match=f"{command}{tmp_path}/raw$"):
        read_captures(tmp_path / given)


@pytest.mark.parametrize(("written", "shown"), [("前".encode(), "前"), ("卷a".encode("gbk"), "卷a")])
def test_a_zipped_name_without_the_utf8_flag_is_not_read_as_dos_text(tmp_path, written, shown):
    path = write(tmp_path / "a.zip", packed(launch("QQQ/"), "zip").replace(b"QQQ/", written + b"/"))
    assert [capture.path for capture in read_captures(path)] == [f"{path}/{shown}"]


@pytest.mark.parametrize("link", [False, True])
def test_each_folder_of_an_archive_can_be_a_run_of_its_own(tmp_path, link):
    path = write(tmp_path / "a.zip", packed(launch("before/", 7) | launch("after/", 3), "zip"))
    for name in ("before", "after"):
        import_run(path / name, name_by_path=True, link=link)
    for name, duration_us in (("before", 7), ("after", 3)):
        assert [capture.kernels[0].duration_us for capture in open_run(name)] == [duration_us]
