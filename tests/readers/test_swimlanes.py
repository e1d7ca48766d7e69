"""PyPTO's swimlanes: the names of tasks, the scheduler's counters, and the raw records."""

import json

import pytest

from npu_tui.analysis.tasks import task_stats
from npu_tui.model.trace import task_label
from tests.readers.opening import busy, capture_at, codes, kernel_at, write
from tests.readers.profiles import swimlane_records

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


@pytest.mark.parametrize("name", ["0-0-7-1-2(qk)", "qk(r2t4)", "qk(t4)", "qk(4)", "r2t4-qk", "qk#3", "qk"])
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


RING = 2 << 32
RECORDS = [
    [0, RING + 1, 1, 1000, 2000, 10],
    [1, RING + 3, 1, 2000, 3500, 10],
    [2, RING + 3, 1, 2100, 2600, 10],
]
GRAPH = {
    "tasks": [
        {"task_id": str(RING + n), "kernel_ids": ids} for n, ids in ((1, [7, -1, -1]), (3, [-1, 8, -1]))
    ],
    "edges": [{"pred": str(RING + n), "succ": str(RING + n + 1)} for n in (1, 2, 2)],
}


@pytest.mark.parametrize("name", ["chip_swimlane_records.json", "l2_swimlane_records.json", "renamed.json"])
def test_raw_records_give_tasks_at_their_own_clock(tmp_path, name):
    kernel = kernel_at(write(tmp_path / name, swimlane_records(RECORDS)).parent)
    assert (kernel.duration_us, codes(kernel)) == (50, ["tasks_unnamed"])
    assert busy(kernel.trace) == {"cube cores": {"AIC_0": 20}, "vector cores": {"AIV_1": 30, "AIV_2": 10}}


def test_raw_records_take_names_and_dependencies_from_the_files_beside_them(tmp_path):
    write(tmp_path / "deps.json", json.dumps(GRAPH))
    write(tmp_path / "name_map_a.json", '{"orchestrator_name": "attn", "callable_id_to_name": {"7": "qk"}}')
    kernel = kernel_at(write(tmp_path / "chip_swimlane_records.json", swimlane_records(RECORDS)))
    assert (kernel.name, kernel.trace.names) == ("attn", ("qk(r2t1)", "func_8(r2t3)"))
    links = kernel.trace.dependencies
    # Task 2 ran on no core, so both blocks of task 3 wait for task 1.
    assert sorted(zip(links.link_source.tolist(), links.link_target.tolist(), strict=True)) == [
        (0, 1),
        (0, 2),
    ]


def test_each_run_in_raw_records_is_a_launch_and_an_unwritten_record_is_left_out(tmp_path):
    records = [[0, 1, 0, 100, 150, 0, 4], [0, 1, 0, 9000, 9100, 0, 5], [1, 2, 0, 0, 0, 0, 5]]
    kernels = capture_at(write(tmp_path / "chip_swimlane_records.json", swimlane_records(records))).kernels
    assert [(kernel.duration_us, codes(kernel)[0]) for kernel in kernels] == [
        (1, "events_untimed"),
        (2, "events_untimed"),
    ]


def test_raw_records_beside_their_merged_trace_are_read_only_when_named(tmp_path):
    records = write(tmp_path / "chip_swimlane_records.json", swimlane_records(RECORDS))
    process = {"ph": "M", "name": "process_name", "pid": 4, "args": {"name": "Worker View"}}
    task = {"ph": "X", "name": "k", "pid": 4, "tid": 1, "ts": 0, "dur": 5}
    write(tmp_path / "merged_swimlane_1.json", json.dumps({"traceEvents": [process, task]}))
    assert [kernel_at(path).trace.dialect for path in (tmp_path, records)] == [
        "pypto-swimlane",
        "pypto-records",
    ]


def test_both_vector_cores_of_a_block_count(tmp_path):
    events = [{"ph": "M", "name": "process_name", "pid": 0, "args": {"name": "block0"}}]
    lanes = {"AIC (core0)": "GEMM#1", "AIV0 (core24)": "ADD#2", "AIV1 (core25)": "ADD#3"}
    for tid, (core, task) in enumerate(lanes.items()):
        events += [
            {"ph": "M", "name": "thread_name", "pid": 0, "tid": tid, "args": {"name": core}},
            {"ph": "X", "name": task, "pid": 0, "tid": tid, "ts": 0, "dur": 4},
        ]
    trace = kernel_at(write(tmp_path / "blocks.json", json.dumps({"traceEvents": events}))).trace
    assert totals(trace) == [("ADD", "vector", 2, 8), ("GEMM", "cube", 1, 4)]


def test_a_core_of_no_known_type_is_named(tmp_path):
    records = swimlane_records([[0, 1, 0, 100, 150], [7, 2, 0, 100, 200]])
    kernel = kernel_at(write(tmp_path / "chip_swimlane_records.json", records))
    assert codes(kernel) == ["core_type_unknown", "tasks_unnamed"]
    assert "7" in kernel.warnings[0].message
