import numpy as np
import pytest

from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.readers.tables.sheets import read_sheet
from tests.readers.opening import codes, write

WIDE = "name,a,b,c,d,e,time(us),\nx,1,1,1,1,1,2.5,\n"


def sheet_of(tmp_path, content):
    return read_sheet(DataFile.on_disk(write(tmp_path / "t.csv", content)), lambda names: "time(us)" in names)


@pytest.mark.parametrize(
    "content",
    [
        "name,time(us),\nx,1234.5,\ny,NA,\n",
        "\ufeffName,Time (μs)\r\nx,1234.5\t\r\ny,N/A",
        "My run\n\nname;time(us)\n;\nx;1.234,5\ny;\n\n",
        'name\ttime(us)\r x \t"1,234.5"\ry\t""\r',
        "time(us), name\n1.2345E3, x\ntime(us), name\n-, y\n",
        "name,time（us）\nx,1234.5\ny,1e300\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    sheet = sheet_of(tmp_path, content)
    assert (sheet.texts("name"), codes(sheet)) == (["x", "y"], [])
    np.testing.assert_array_equal(sheet.numbers(["time(us)"])["time(us)"], [1234.5, np.nan])


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("name;time(us)\nx;1,234\n", "line 2, column time.us.: '1,234' may use the comma"),
        ("name,time(us)\nx,1\n\ny,fast\n", "line 4.*'fast' is not a number"),
        ("name,time(us)\nx,1,5\n", "line 2 does not have the header's 2 cells"),
        ("name,time(us)\nx,1\n".encode("utf-16"), "UTF-16"),
        ("a,b\n1,2\n", "header"),
        ("\n", "empty"),
    ],
)
def test_what_cannot_be_read_for_sure_is_named(tmp_path, content, reason):
    with pytest.raises(InputError, match=reason):
        sheet_of(tmp_path, content).numbers(["time(us)"])


@pytest.mark.parametrize(
    ("row", "code"),
    [
        ("y,1,1,1,9\n", "rows_skipped"),
        ("y,1,1,1,1,1,1,1,9,\n", "rows_skipped"),
        ("y,1,1", "table_truncated"),
        ("y,1,1,1,1,1,2.", "table_truncated"),
    ],
)
def test_a_shifted_or_cut_row_is_left_out(tmp_path, row, code):
    sheet = sheet_of(tmp_path, WIDE + row)
    assert (sheet.texts("name"), codes(sheet)) == (["x"], [code])


def test_names_in_another_encoding_stay_apart_and_are_warned_of(tmp_path):
    sheet = sheet_of(tmp_path, "name,time(us)\n卷积,100\n激活,10\n".encode("gbk"))
    assert (len(set(sheet.texts("name"))), codes(sheet)) == (2, ["not_utf8"])
    sheet = sheet_of(tmp_path, "name,time(us)\n卷积,100\na\\x41,10\n")
    assert (sheet.texts("name"), codes(sheet)) == (["卷积", "a\\x41"], [])


def test_a_quote_that_is_never_closed_is_refused(tmp_path):
    with pytest.raises(InputError, match="unclosed quote"):
        sheet_of(tmp_path, WIDE + '"y,1,1,1,1,1,2,\nz,1,1,1,1,1,2,\n')
