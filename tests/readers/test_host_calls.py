import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from msgspec.structs import astuple

from npu_tui.analysis.application.gaps import GapCause, find_gaps
from npu_tui.analysis.application.totals import by_caller
from npu_tui.analysis.run import split_capture
from npu_tui.model.application import NO_TIME, UNKNOWN
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.readers.application import database_tables, trace_file
from npu_tui.readers.application.database import open_tables
from npu_tui.readers.chrome.arguments import event_arguments
from npu_tui.readers.context import ReadContext
from npu_tui.readers.opening import read_path
from npu_tui.readers.traces import cache
from npu_tui.service.assess.measure import measure
from tests.readers import model_run
from tests.readers.model_run import TASKS, trace_events, write_database, write_tables, write_text
from tests.readers.opening import capture_at, codes, write

US = 10**6


def names(host, column):
    return [None if index == UNKNOWN else host.names[index] for index in column]


def assert_is_the_step(capture):
    application, trace = capture.application, capture.streams
    launches, host = application.launches, application.host
    zero = launches.start[0] - TASKS[0].start * US
    assert ((launches.start - zero) / US).tolist() == [task.start for task in TASKS]
    assert ((host.called - zero) / US).tolist() == [task.called for task in TASKS]
    assert ((host.launched - zero) / US).tolist() == [task.launched for task in TASKS]
    assert [trace.name_of(event) for event in launches.event] == [task.name for task in TASKS]
    assert [trace.name_of(event) for event in host.launch_event] == ["Node@launch"] * 4
    assert names(host, host.operator) == [task.operator for task in TASKS]
    assert names(host, host.module) == ["Linear_0", "Net_0", None, None]
    assert names(host, host.line) == ["/job/train.py(88): step", *["train.py(80): step"] * 3]
    assert launches.step.tolist() == [model_run.STEP] * 4
    (call,) = application.collectives
    assert (call.kind, call.group, call.launch, call.wait_us, call.transfer_us) == (
        "allReduce",
        "170",
        3,
        60,
        30,
    )
    assert [find_gaps(capture).total_us(cause) for cause in GapCause] == [20, 10, 5, 0]


def both(root):
    return write_text(write_database(root))


def table_beside_database(root):
    (both(root) / "ASCEND_PROFILER_OUTPUT/trace_view.json").unlink()
    return root


@pytest.mark.parametrize(
    "export",
    [
        write_text,
        write_database,
        both,
        table_beside_database,
        lambda root: write_database(root, blocks="blockDim"),
    ],
)
def test_every_export_gives_the_same_step(tmp_path, export):
    capture = capture_at(export(tmp_path / "x_ascend_pt"))
    assert_is_the_step(capture)
    assert (capture.application.rank.id, capture.producer, codes(capture)) == (3, "torch_npu", [])
    kernels = [(each.name, each.kind, each.shapes, each.blocks, each.total_us) for each in capture.kernels]
    assert kernels[:2] == [
        ("hcom_allReduce", "communication", "", None, 100),
        ("MatMul", "vector", "8x64 ->", 8, 20),
    ]
    assert (measure(capture.kernels[1]).loads[0].busy_pct, capture.kernels[1].clock_mhz) == (
        {"MTE2": 50},
        1800,
    )
    assert capture.tables[0].load(UNWATCHED).height == 4


@pytest.mark.parametrize("chunk_bytes", [100, 1000, 10**6])
def test_a_timeline_alone_gives_it_under_any_name_and_in_any_order(tmp_path, chunk_bytes):
    path = write(tmp_path / "renamed.json", json.dumps(trace_events()[::-1], indent=1))
    (capture,) = read_path(str(path), ReadContext(chunk_bytes=chunk_bytes))
    assert_is_the_step(capture)
    assert event_arguments(capture.streams, capture.application.launches.event[1])["connection_id"] == "1"


def test_it_is_the_same_from_several_processes_and_from_the_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "SMALLEST_CACHED_BYTES", 0)
    root = write_text(tmp_path / "x_ascend_pt")
    assert_is_the_step(read_path(str(root), ReadContext(bytes_per_process=2000))[0])
    monkeypatch.delattr(trace_file, "decode_files")
    assert_is_the_step(capture_at(root))


def test_a_database_gives_it_when_its_tables_are_read_in_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(database_tables, "_ROWS_AT_ONCE", 3)
    assert_is_the_step(capture_at(write_database(tmp_path / "x_ascend_pt")))


def test_the_parts_of_a_table_hold_each_row_once_and_each_digit(tmp_path, monkeypatch):
    monkeypatch.setattr(database_tables, "_ROWS_AT_ONCE", 2)
    values = {-5: 3455.4999999999995, 0: "n/a", 1: 7, 9: None, 2**62: 9e999}
    with closing(sqlite3.connect(tmp_path / "a.db")) as database, database:
        database.execute("CREATE TABLE T (id INTEGER PRIMARY KEY, value NUMERIC)")
        database.execute("CREATE INDEX by_value ON T (value)")
        database.executemany("INSERT INTO T VALUES (?, ?)", values.items())
    with open_tables(DataFile.on_disk(tmp_path / "a.db"), Monitor()) as tables:
        columns = tables.columns("T", ["id", "value", "absent"])
    assert (columns["id"].tolist(), columns["absent"].tolist()) == (list(values), [-1] * 5)
    np.testing.assert_array_equal(columns["value"], [values[-5], np.nan, 7, np.nan, np.inf])


def test_a_table_whose_parts_would_lose_rows_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(database_tables, "_ROWS_AT_ONCE", 4)
    path = tmp_path / "a.db"
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE T (name TEXT)")
        database.executemany("INSERT INTO T VALUES (?)", [(letter,) for letter in "abcdefghij"])
    second_row = b"\x02\x02\x0fb"  # Its number, and then its record.
    path.write_bytes(path.read_bytes().replace(second_row, b"\x63" + second_row[1:]))
    with (
        pytest.raises(InputError, match="out of order"),
        open_tables(DataFile.on_disk(path), Monitor()) as tables,
    ):
        tables.columns("T", ["name"])


def test_ctrl_c_during_a_query_is_not_taken_for_a_damaged_database(tmp_path, monkeypatch):
    class Interrupted(Monitor):
        @property
        def is_cancelled(self):
            raise KeyboardInterrupt

        def check(self):
            pass

    monkeypatch.setattr(database_tables, "_STEPS_BETWEEN_CHECKS", 10)
    root = write_text(write_database(tmp_path / "x_ascend_pt"))
    with pytest.raises(KeyboardInterrupt):
        read_path(str(root), ReadContext(Interrupted()))


def test_a_launch_without_a_flow_is_found_by_its_connection(tmp_path):
    assert_is_the_step(capture_at(write_text(tmp_path, trace_events(flows=["async_npu"]))))


def test_no_operator_is_claimed_without_a_flow(tmp_path):
    host = capture_at(write_text(tmp_path, trace_events(flows=["HostToDevice"]))).application.host
    assert (host.called.tolist(), host.names) == ([NO_TIME] * 4, ())


def test_damaged_events_are_left_out_and_the_rest_is_read(tmp_path):
    nan = '{"ph": "C", "name": "HBM", "pid": 8, "ts": "1", "args": {"MB": NaN}}'
    text = json.dumps([{"ph": "X", "dur": []}, *trace_events()]).replace("[", f"[{nan},", 1)
    capture = capture_at(write(tmp_path / "trace_view.json", text[:-1] + ', {"ph": "X", "na'))
    assert_is_the_step(capture)
    assert set(codes(capture)) == {"trace_truncated", "events_malformed", "no_task_table"}


def test_a_timeline_of_another_run_is_not_used(tmp_path):
    events = [each | {"ts": 5} if "ts" in each else each for each in trace_events()]
    capture = capture_at(write_text(tmp_path, events))
    assert (capture.application.host, codes(capture)) == (None, ["timeline_unrelated"])


def test_nothing_is_written_beside_a_database_under_any_name(tmp_path):
    path = write_tables(tmp_path / "a ?#%20.db", model_run.database_tables(), journal="wal")
    before = path.read_bytes()
    assert_is_the_step(capture_at(path))
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)


@pytest.mark.parametrize(("kept_bytes", "reason"), [(0, "empty"), (5000, "cut short")])
def test_a_damaged_database_is_named_and_does_not_hide_the_text(tmp_path, kept_bytes, reason):
    path = write_database(tmp_path) / "ASCEND_PROFILER_OUTPUT/ascend_pytorch_profiler.db"
    write(path, path.read_bytes()[:kept_bytes])
    with pytest.raises(InputError, match=reason):
        capture_at(tmp_path)
    assert codes(capture_at(write_text(tmp_path))) == ["file_unreadable"]


def test_a_database_task_without_a_time_is_left_out(tmp_path):
    tables = model_run.database_tables()
    tables["TASK"][0]["startNs"] = None
    capture = capture_at(write_tables(tmp_path / "msprof.db", tables))
    assert (split_capture(capture).span_us, codes(capture)) == (135, ["tasks_dropped", "events_untimed"])


def test_a_real_step_has_its_known_callers_gaps_and_waits(corpus):
    capture = capture_at(corpus / "torchnpu__msinsight-level1-older")
    gaps = find_gaps(capture)
    assert [gaps.count(cause) for cause in GapCause] == [3, 2, 193, 0]
    operators = [(total.name, total.launches) for total in by_caller(capture, "operator")[:3]]
    assert operators == [("aten::convolution_backward", 63), ("aten::mm", 38), ("aten::add_", 34)]
    assert sum(total.launches for total in by_caller(capture, "module")) == 88
    assert sum(call.wait_us for call in capture.application.collectives) == pytest.approx(58_992.05, abs=0.01)


def test_a_real_timeline_alone_splits_as_its_table_does(corpus, tmp_path):
    (source,) = corpus.glob("torchnpu__msinsight-level1-older/*/*/trace_view.json")
    split = split_capture(capture_at(write(tmp_path / "t.json", source.read_bytes())))
    assert (split.compute_us, split.communication_us) == pytest.approx((9847.645, 66_526.555), abs=0.1)


def test_a_real_database_gives_what_its_text_twin_does(shared):
    def figures(capture):
        (kernel,), gaps = capture.kernels, find_gaps(capture)
        about = kernel.name, kernel.kind, kernel.chip, kernel.clock_mhz, kernel.warnings
        causes = [gaps.total_us(cause) for cause in GapCause]
        return about, kernel.durations_us.tolist(), measure(kernel).loads[0].busy_pct, causes

    assert figures(capture_at(shared / "runs/msprof-db")) == figures(
        capture_at(shared / "corpus/msprof__add-ascendc")
    )


def test_a_real_database_splits_as_the_profiler_did(shared):
    capture = capture_at(shared / "runs/two-ranks-db/rank0_ascend_pt")
    split, steps = split_capture(capture), capture.application.steps
    assert (split.compute_us, split.communication_us, split.idle_us) == pytest.approx(astuple(steps[50])[:3])
    assert capture.kernels[1].chip.cube_cores == 24


def test_a_database_that_is_still_being_written_has_a_warning(tmp_path):
    path = write_tables(tmp_path / "msprof.db", model_run.database_tables(), journal="wal")
    with closing(sqlite3.connect(path)) as writer:
        writer.execute("CREATE TABLE LATER (id)")
        assert codes(capture_at(path)) == ["database_unfinished"]
