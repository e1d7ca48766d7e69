"""A trace that is shared among processes gives what one process gives."""

import gzip
import json
import os
from pathlib import Path
from threading import Event

import pytest

from npu_tui.analysis.bubbles import trace_stats
from npu_tui.model import limits, processes
from npu_tui.model.errors import Cancelled
from npu_tui.model.files import DataFile
from npu_tui.model.progress import Monitor
from npu_tui.readers.chrome import ranges
from npu_tui.readers.chrome.load import read_traces
from npu_tui.readers.context import ReadContext
from tests.readers.opening import write
from tests.readers.test_against_reference import awkward, counted_by_cycle, measured, random_spans
from tests.readers.traces import envelope, simulator

SPANS = random_spans(1, has_waits=True, count=60)


@pytest.fixture(params=["forked", "spawned"])
def started(request, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(3))
    monkeypatch.setattr(processes, "can_fork", lambda: request.param == "forked")


def read(tmp_path, document, monitor=None):
    file = DataFile.on_disk(write(tmp_path / "trace.json", document))
    context = ReadContext(monitor or Monitor(), chunk_bytes=999, bytes_per_process=file.size // 4)
    return read_traces([file], context)


def is_right(read):
    return not read.warnings and measured(trace_stats(read.traces[0])[0], 1000) == counted_by_cycle(SPANS)


def leave_every_task_to_the_others(monkeypatch):
    take, here = ranges._take, os.getpid()
    monkeypatch.setattr(ranges, "_take", lambda tasks: () if os.getpid() == here else take(tasks))


def test_the_other_processes_can_read_all_of_it(tmp_path, monkeypatch, started):
    leave_every_task_to_the_others(monkeypatch)
    read_here, decode = [], ranges._decode_range
    monkeypatch.setattr(ranges, "_decode_range", lambda *given: read_here.append(given[0]) or decode(*given))
    assert is_right(read(tmp_path, envelope(simulator(SPANS))))
    assert read_here == []


def test_the_files_of_one_trace_are_shared_too_and_a_broken_one_is_named(tmp_path, monkeypatch, started):
    leave_every_task_to_the_others(monkeypatch)
    shards = [envelope(simulator(SPANS[at::6])).encode() for at in range(6)]
    contents = [gzip.compress(shards[0]), b"no trace", *shards[1:]]
    files = [DataFile.on_disk(write(tmp_path / f"{at}.json", each)) for at, each in enumerate(contents)]
    context = ReadContext(bytes_per_process=len(shards[0]))
    alone = read_traces(files, ReadContext())
    read_here, decode = [], ranges._decode_range
    monkeypatch.setattr(ranges, "_decode_range", lambda *given: read_here.append(given[0]) or decode(*given))
    shared = read_traces(files, context)
    assert read_here == []
    assert trace_stats(shared.traces[0]) == trace_stats(alone.traces[0])
    assert shared.traces[0].events.serial.tolist() == alone.traces[0].events.serial.tolist()
    assert ["1.json" in warning.message for warning in shared.warnings] == [True]


def test_a_range_that_begins_inside_an_event_is_read_again(tmp_path, started):
    assert is_right(read(tmp_path, envelope(awkward(simulator(SPANS)))))


def test_objects_after_the_events_are_no_events(tmp_path, started):
    events = simulator(SPANS)
    document = {"traceEvents": events, "samples": [{**each, "ts": 0} for each in events]}
    assert is_right(read(tmp_path, json.dumps(document)))


def test_the_ranges_of_a_process_that_dies_are_read_here(tmp_path, monkeypatch, started):
    leave_every_task_to_the_others(monkeypatch)
    monkeypatch.setattr(processes, "_help", lambda job, results: os.write(results.fileno(), b"\x80\x05"))
    monkeypatch.setattr("sys.executable", "/bin/false")
    assert is_right(read(tmp_path, envelope(simulator(SPANS))))


def test_everything_is_read_here_if_no_process_can_start(tmp_path, monkeypatch, started):
    def refuse():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", refuse)
    monkeypatch.setattr("sys.executable", str(tmp_path / "absent"))
    assert is_right(read(tmp_path, envelope(simulator(SPANS))))


@pytest.mark.parametrize(("limit", "reason"), [("TRACE_EVENTS", "20 events"), ("LANES", "far more threads")])
def test_a_limit_counts_over_the_ranges(tmp_path, monkeypatch, started, limit, reason):
    monkeypatch.setattr(limits, limit, 20)
    events = [{"ph": "X", "pid": 1, "tid": at, "ts": at, "dur": 1} for at in range(300)]
    file = DataFile.on_disk(write(tmp_path / "trace.json", json.dumps(events)))
    (refusal,) = ranges.decode_files([file], ReadContext(chunk_bytes=999, bytes_per_process=file.size // 4))
    assert reason in refusal.reason


def read_or_empty(path):
    try:
        return path.read_text()
    except OSError:
        return ""


def test_cancelling_leaves_no_process_and_no_descriptor(tmp_path, started):
    def held():
        stats = (read_or_empty(path) for path in Path("/proc").glob("[0-9]*/stat"))
        children = [stat for stat in stats if stat.rpartition(")")[2].split()[1:2] == [str(os.getpid())]]
        return len(children), len(os.listdir("/proc/self/fd"))

    before, cancel = held(), Event()
    with pytest.raises(Cancelled):
        read(tmp_path, envelope(simulator(SPANS)), Monitor(lambda *step: cancel.set(), cancel))
    assert all(now <= then for now, then in zip(held(), before, strict=True))


def test_a_loop_that_one_range_has_learnt_is_numbered_alike_in_the_next(tmp_path, started):
    def event(at):
        name = f"late{at // 500}" if at % 500 == 499 else f"op{at % 3}"
        args = {"code": f"k.cpp:{at % 2}", "pc_addr": hex(at % 5 + at // 900)}
        return {
            "ph": "X",
            "pid": "core0.veccore0",
            "tid": "VECTOR",
            "name": name,
            "ts": at,
            "dur": 1,
            "args": args,
        }

    (trace,) = read(tmp_path, json.dumps([event(at) for at in range(3000)])).traces
    assert trace.names == ("op0", "op1", "op2", *(f"late{at}" for at in range(6)))
    found = [(trace.name_of(at), trace.pcs[pc]) for at, pc in enumerate(trace.events.pc)]
    assert found == [(event(at)["name"], event(at)["args"]["pc_addr"]) for at in range(3000)]
