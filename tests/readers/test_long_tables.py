"""The quick readers of a task table give what the careful one does, or leave the table to it."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from npu_tui.model.application import NO_TIME
from npu_tui.readers.application import long_table, task_table
from npu_tui.readers.application.times import nanoseconds
from tests.readers import profiles
from tests.readers.opening import capture_at, codes, write

COUNTERS = {"Input Shapes": '"""8,64"""', "aiv_total_cycles": 9, "aiv_mte2_ratio": 0.75}
ROWS = [
    profiles.task_row(f"k{index % 3}", 20.125 * index, 5 + index, **COUNTERS)
    if index % 4
    else profiles.task_row(f"hcom_send__1_{index}_1", 20.125 * index, 7, "HCCL")
    for index in range(20)
]
CLEAN = profiles.task_table(ROWS)
LINES = CLEAN.splitlines(keepends=True)
TABLES = {
    "clean": (CLEAN, True),
    "CRLF and a byte-order mark": ("\ufeff" + CLEAN.replace("\n", "\r\n"), True),
    "no last line end": (CLEAN.rstrip(), True),
    "a short row": (CLEAN.replace(",9,0.75\n", ",0.75\n", 1), False),
    "a long row": (CLEAN.replace(",9,0.75\n", ",1,9,0.75\n", 1), False),
    "cut off": (CLEAN[:-9], False),
    "a repeated header": ("".join([*LINES[:9], LINES[0], *LINES[9:]]), False),
    "GBK": (CLEAN.replace("k1", "卷积").encode("gbk"), False),
    "another word for missing": (CLEAN.replace("N/A", "NULL"), False),
}


def figures(capture):
    kernels = [
        (
            each.name,
            each.shapes,
            each.durations_us.tolist(),
            each.counters and each.counters.sides[0].share["MTE2"].tolist(),
        )
        for each in capture.kernels
    ]
    launches = capture.application.launches
    return kernels, launches.start.tolist(), launches.stream.tolist(), codes(capture)


@pytest.mark.parametrize("polars_bytes", [0, 10**9])
@pytest.mark.parametrize("form", TABLES)
def test_a_long_table_reads_as_a_short_one_does(tmp_path, monkeypatch, form, polars_bytes):
    content, is_quick = TABLES[form]
    path = write(tmp_path / "op_summary.csv", content)
    expected = figures(capture_at(path))
    monkeypatch.setattr(task_table, "LONG_TABLE_BYTES", 0)
    monkeypatch.setattr(long_table, "POLARS_BYTES", polars_bytes)
    monkeypatch.setattr(long_table, "BLOCK_BYTES", 300)
    if is_quick:
        monkeypatch.delattr(task_table, "read_batches")
    assert figures(capture_at(path)) == expected


@given(
    st.lists(st.integers(10**18, 4 * 10**18) | st.integers(0, 10**7), min_size=1),
    st.sampled_from(["{}", '"{}"', "{}\t"]),
)
def test_times_keep_every_digit(times_ns, form):
    texts = [form.format(f"{each // 1000}.{each % 1000:03}") for each in times_ns]
    assert nanoseconds("|".join(texts).encode(), len(texts)).tolist() == times_ns


@pytest.mark.parametrize("text", ["1699529622790614.8", "12", "1e3", "-0.5", "0.12345"])
def test_times_in_other_spellings_are_exact(text):
    assert nanoseconds(text.encode(), 1)[0] == round(Decimal(text) * 1000)


def test_times_of_several_layouts_keep_their_order():
    texts = ['"1699529622790614"', "", "7.5", '"1699529622790614.25"', "1e3", "8.5", "9999999999999999"]
    expected = [1699529622790614000, NO_TIME, 7500, 1699529622790614250, 10**6, 8500, NO_TIME]
    assert nanoseconds("|".join(texts).encode(), len(texts)).tolist() == expected


@pytest.mark.parametrize("text", ["", "null", "NaN", "1e999999999", "9999999999999999.000", "1.2.3", "1|2"])
def test_what_is_no_time_is_missing(text):
    assert nanoseconds(text.encode(), 1).tolist() == [NO_TIME]
