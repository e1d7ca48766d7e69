"""PyPTO's swimlanes: the names of tasks, the scheduler's counters, and the raw records."""

import json

import pytest

from npu_tui.analysis.tasks import task_stats
from npu_tui.model.trace import task_label
from tests.readers.opening import kernel_at, write

EPOCH = 710_000_000_000


def swimlane(tmp_path, tasks, counters=()):
    """Tasks are (lane, name, start, length), and counters (name, time, values)."""
    lanes = {lane: 1000 + at for at, (lane, *_) in enumerate(tasks)}
    events = [{"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "Machine View"}}]
    events += [
        {"ph": "M", "name": "thread_name", "pid": 1, "tid": tid, "args": {"name": lane}}
        for lane, tid in lanes.items()
    ]
    events += [
        {"ph": "X", "name": name, "pid": 1, "tid": lanes[lane], "ts": EPOCH + start, "dur": length}
        for lane, name, start, length in tasks
    ]
    events += [
        {"ph": "C", "name": name, "pid": 1, "tid": 1, "ts": EPOCH + time, "args": values}
        for name, time, values in counters
    ]
    return kernel_at(write(tmp_path / "merged_swimlane.json", json.dumps({"traceEvents": events}))).trace


def totals(trace):
    return [
        (each.name, each.side, each.count, trace.in_unit(each.total)) for each in task_stats(trace).totals
    ]


@pytest.mark.parametrize("name", ["0-0-7-1-2(qk)", "qk(r2t4)", "qk(t4)", "r2t4-qk", "qk#3", "qk"])
def test_a_tasks_id_is_no_part_of_its_label(name):
    assert task_label(name) == "qk"


@pytest.mark.parametrize("name", ["cast(fp16)", "add(x)", "qk_2", "70 > 71", "conv(k3s2)"])
def test_what_is_no_id_stays(name):
    assert task_label(name) == name


def test_tasks_add_up_by_label_but_cube_and_vector_tasks_stay_apart(tmp_path):
    tasks = [("AIC_1", "cast(r2t0)", 0, 40), ("AIV_2", "cast(r2t1)", 0, 2), ("AIV_3", "cast(r2t2)", 5, 3)]
    assert totals(swimlane(tmp_path, tasks)) == [("cast", "cube", 1, 40), ("cast", "vector", 2, 5)]


def test_counter_events_become_tracks_on_the_tasks_axis(tmp_path):
    counters = [
        ("ReadyCount_AIC", 14, {"size": 0}),
        ("ReadyCount_AIC", 10.5, {"size": 3}),
        ("ReadyCount_AIC", 15, {"size": "many"}),
        ("queue", 9, {"AIC": 1, "AIV": 2}),
        ("OOO_Mem_Usage(UB)", 11, {"/byte": 4096}),
    ]
    trace = swimlane(tmp_path, [("AIC_1", "a", 10, 5)], counters)
    assert [
        (track.name, list(map(trace.in_unit, track.time)), list(track.value), track.in_bytes)
        for track in trace.counter_tracks
    ] == [
        ("OOO_Mem_Usage(UB)", [1], [4096], True),
        ("ReadyCount_AIC", [0.5, 4], [3, 0], False),
        ("queue AIC", [-1], [1], False),
        ("queue AIV", [-1], [2], False),
    ]
