"""Input that cannot be read whole says why, first and once."""

import zipfile

import pytest

from npu_tui.model.errors import InputError
from npu_tui.service.runs.captures import open_captures
from npu_tui.service.runs.importing import import_run
from tests.readers.model_run import database_tables, write_tables
from tests.readers.opening import capture_at, codes, write
from tests.readers.profiles import packed, task_row, task_table, write_launch

TASKS = task_table([task_row("add", 0, 10)])
WORKBOOK = packed({"[Content_Types].xml": "<Types/>", "xl/workbook.xml": "<workbook/>"}, "zip")
NAMES = ("优化前", "運算")
"""In GBK, the second byte of the last name is a backslash."""


def reason_for(path):
    with pytest.raises(InputError) as raised:
        open_captures(path)
    assert "looked for" not in raised.value.reason
    return raised.value.reason


def zip_with_bare_names(path, encoding, system):
    """The library marks names that are not ASCII as UTF-8, so they are put in afterwards."""
    stand_ins = {letter * len(name.encode(encoding)): name for letter, name in zip("YZ", NAMES, strict=True)}
    with zipfile.ZipFile(path, "w") as zipped:
        for folder in stand_ins:
            info = zipfile.ZipInfo(f"{folder}/op_summary.csv")
            info.create_system = system
            zipped.writestr(info, TASKS)
    content = path.read_bytes()
    for folder, name in stand_ins.items():
        content = content.replace(folder.encode(), name.encode(encoding))
    return write(path, content)


@pytest.mark.parametrize(("encoding", "system"), [("gbk", 0), ("gbk", 3), ("utf-8", 3)])
def test_a_zip_from_chinese_windows_or_from_linux_has_its_names(tmp_path, encoding, system):
    captures = open_captures(zip_with_bare_names(tmp_path / "a.zip", encoding, system))
    assert ({capture.name for capture in captures}, codes(*captures)) == (set(NAMES), [])


def test_names_that_are_no_text_stay_apart_and_the_cause_is_named(tmp_path):
    path = zip_with_bare_names(tmp_path / "a.zip", "gbk", 3)
    content = path.read_bytes().replace("优".encode("gbk"), b"\xff\xff").replace(b"\xcb\xe3/", b"\xff\xfe/")
    captures = open_captures(write(path, content))
    assert [capture.path.removeprefix(f"{tmp_path}/a.zip/").count("/") for capture in captures] == [0, 0]
    assert codes(*captures) == ["not_utf8"]


def test_a_zip_with_a_password_says_so_once(tmp_path):
    content = packed({f"{name}/op_summary.csv": TASKS for name in "abc"}, "zip")
    head = content[content.index(b"PK\x01\x02") :][:9]
    path = write(tmp_path / "a.zip", content.replace(head, head[:8] + b"\x01"))
    assert reason_for(path) == "it needs a password; unpack the archive first"


@pytest.mark.parametrize("name", ["op_summary_20260101120000.xlsx", "Kernel_Details.XLSX", "my table.xlsx"])
def test_a_workbook_is_named_as_one_alone_and_in_its_folder(tmp_path, name):
    path = write(tmp_path / name, WORKBOOK)
    assert reason_for(path) == "a spreadsheet's workbook, which must be saved as CSV"
    assert reason_for(tmp_path).count("must be saved as CSV") == 1


def test_a_workbook_in_a_capture_matters_only_where_it_replaced_the_table(tmp_path):
    write_launch(tmp_path)
    write(tmp_path / "PipeUtilization.xlsx", WORKBOOK)
    assert codes(*capture_at(tmp_path).kernels) == []
    write(tmp_path / "Memory.xlsx", WORKBOOK)
    (warning,) = capture_at(tmp_path).kernels[0].warnings
    assert "Memory.xlsx: a spreadsheet's workbook" in warning.message


@pytest.mark.parametrize("name", ["msprof_20260101120000.db", "summary.db", "copy.db"])
@pytest.mark.parametrize("lost_bytes", [1, 4096, 30_000])
def test_a_database_that_was_cut_short_says_so(tmp_path, name, lost_bytes):
    path = write_tables(tmp_path / name, database_tables())
    write(path, path.read_bytes()[:-lost_bytes])
    assert reason_for(path).startswith("the database was cut short")
    assert reason_for(tmp_path).count("cut short") == 1


@pytest.mark.parametrize("name", ["msprof_20260101120000.db", "copy.db"])
def test_an_unfinished_database_stays_so_in_an_archive_and_in_a_saved_run(tmp_path, name):
    database = write_tables(tmp_path / "run" / name, database_tables())
    files = {name: database.read_bytes(), f"{name}-wal": b"changes"}
    write(tmp_path / "run" / f"{name}-wal", b"changes")
    archive = write(tmp_path / "a.tar", packed(files, "tar"))
    runs = [import_run(path).id for path in (tmp_path / "run", database, archive)]
    for opened in (archive, *runs):
        assert "database_unfinished" in codes(capture_at(opened))


def test_a_database_whose_tables_are_all_in_its_log_says_so(tmp_path):
    path = write_tables(tmp_path / "msprof_20260101120000.db", {}, journal="wal")
    write(tmp_path / f"{path.name}-wal", b"changes")
    assert "-wal file" in reason_for(tmp_path)


def test_the_simulators_export_says_where_its_result_goes(tmp_path):
    write(tmp_path / "dump/core0.veccore0.instr_log.dump", "")
    assert "a new OPPROF_* folder in the current folder" in reason_for(tmp_path)
