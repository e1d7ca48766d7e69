import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.progress import UNWATCHED
from npu_tui.readers.kernel.block_rows import is_metric_table, plain_rows, rows_of
from npu_tui.readers.tables.sheets import read_sheet
from npu_tui.readers.warning_log import WarningLog
from npu_tui.service.assess.measure import measure
from tests.fuzz.test_mutations import EDITS, mutated
from tests.readers.opening import capture_at, codes, kernel_at, write
from tests.readers.profiles import (
    ADD_ROWS,
    block_row,
    container,
    summary,
    summary_database,
    table,
    write_launch,
)

MIXED = [
    block_row(0, "cube0", 9, cube=8),
    block_row(0, "vector1", 8, vec=2),
    block_row(11, "vector0", 1, vec=1),
]
AS_WRITTEN = [table(MIXED, missing, end).encode() for missing in ("NA", "N/A") for end in ("", ",")]


def assert_read_alike(content, folder):
    quick, log = plain_rows(content), WarningLog()
    slow = rows_of(read_sheet(DataFile.on_disk(write(folder / "t.csv", content)), is_metric_table), log)
    assert (quick.blocks, quick.names, log.warnings) == (slow.blocks, slow.names, ())
    np.testing.assert_array_equal(quick.values, slow.values)


@pytest.mark.parametrize("content", AS_WRITTEN, ids=range(4))
def test_a_profilers_own_table_takes_the_quick_way(tmp_path, content):
    assert_read_alike(content, tmp_path)


@settings(max_examples=300)
@given(content=st.sampled_from(AS_WRITTEN), edits=EDITS)
def test_the_quick_way_takes_no_table_that_the_careful_one_reads_otherwise(tmp_path, content, edits):
    if plain_rows(content := mutated(content, edits)):
        assert_read_alike(content, tmp_path)


def blocks(count, *subs):
    return [block_row(block, sub, 8, mte2=6) for block in range(count) for sub in subs]


@pytest.mark.parametrize(
    ("kind", "rows", "present"),
    [
        ("vector", blocks(4, "vector0"), None),
        ("vector", blocks(2, "vector0", "vector1"), None),
        ("vector", blocks(3, "vector0"), 3),
        ("mix", blocks(4, "cube0", "vector0", "vector1"), None),
        ("mix", blocks(4, "cube0"), None),
        ("mix", blocks(4, "cube0", "vector0", "vector1")[:-1], 3),
        ("mix", blocks(1, "cube0"), 1),
    ],
)
def test_a_table_with_fewer_blocks_than_were_launched_is_called_incomplete(tmp_path, kind, rows, present):
    kernel = kernel_at(write_launch(tmp_path, rows=rows, kind=kind, **{"Block Dim": 4, "Mix Block Dim": 8}))
    said = [warning.message.partition(".csv")[0] for warning in kernel.warnings]
    assert said == ([f"Only {present} of 4 blocks have rows in PipeUtilization"] if present else [])
    assert kernel.blocks == 4


def test_without_block_dim_a_longer_table_tells(tmp_path):
    write(tmp_path / "PipeUtilization.csv", table(blocks(2, "vector0")))
    write(tmp_path / "Memory.csv", table(blocks(5, "vector0")))
    assert [(each.code, each.count) for each in kernel_at(tmp_path).warnings] == [("table_incomplete", 3)]


L2_ROWS = [{"block_id": n, "sub_block_id": "vector0", "aiv_read_hit_rate(%)": 25} for n in (0, 1)]
SECTIONS = {"PipeUtilization": [row | {"aic_time(us)": None} for row in ADD_ROWS], "L2Cache": L2_ROWS}


@pytest.mark.parametrize("packed", [False, True])
def test_summary_db_stands_in_for_the_csvs_and_is_left_untouched(tmp_path, packed):
    files = {"summary.db": summary_database(SECTIONS), "summary.jsonl": summary()}
    for name, content in ({"a.npu-rep": container(files)} if packed else files).items():
        write(tmp_path / "a b?#%20" / name, content)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    kernel = kernel_at(tmp_path)
    assert measure(kernel).loads[0].busy_pct == pytest.approx({"MTE2": 70, "VECTOR": 30, "SCALAR": 20})
    assert list(kernel.counters.sides[0].metrics["read_hit_rate"]) == [0.25, 0.25]
    assert kernel.tables[0].load(UNWATCHED).columns == [*ADD_ROWS[0], "aic_time(us)"]
    assert (codes(kernel), {path: path.read_bytes() for path in tmp_path.rglob("*.*")}) == ([], before)


def test_a_csv_wins_over_its_copy_in_summary_db(tmp_path):
    write(tmp_path / "summary.db", summary_database(SECTIONS))
    write(tmp_path / "PipeUtilization.csv", table(blocks(2, "vector0")))
    capture = capture_at(tmp_path / "summary.db")
    (kernel,) = capture.kernels
    assert [each.title for each in kernel.tables] == ["PipeUtilization.csv", "summary.db: L2Cache"]
    assert (capture.producer, measure(kernel).loads[0].busy_pct) == ("npu-compute", {"MTE2": 75})


def test_a_view_in_summary_db_is_never_run(tmp_path):
    with closing(sqlite3.connect(tmp_path / "summary.db")) as database:
        endless = (
            "WITH RECURSIVE n(block_id) AS (SELECT 0 UNION ALL SELECT block_id + 1 FROM n) SELECT * FROM n"
        )
        database.execute(f"CREATE VIEW Memory AS {endless}")
    with pytest.raises(InputError, match="holds no launch"):
        kernel_at(tmp_path)
