"""The quirks of single dialects. What they share is in test_against_reference.py."""

import gzip
import json

import pytest

from npu_tui.model.trace import Kind
from npu_tui.service.assess.measure import measure
from tests.readers.opening import busy, capture_at, codes, kernel_at, write
from tests.readers.profiles import INSTRUCTIONS, LINES, write_launch
from tests.readers.traces import (
    FORMS,
    LOAD_THEN_ADD,
    Span,
    busy_bits,
    dump2trace,
    envelope,
    event,
    npusim,
    process,
    simulator,
    simulator_core,
    thread,
    write_trace,
)

ADD_US = {"MTE2": 0.4, "VECTOR": 0.2, "MTE3": 0.1}


@pytest.mark.parametrize("name", FORMS)
def test_overlap_by_hand(tmp_path, name):
    kernel = kernel_at(write_trace(tmp_path / "PipeTrace.json", FORMS[name].events(LOAD_THEN_ADD)))
    (core,) = measure(kernel).cores
    assert (core.main_pipe, core.overlap_pct, core.hidden_pct) == ("VECTOR", 20, 50)
    assert kernel.trace.in_unit(core.span) == (600 if kernel.trace.unit == "cycles" else 0.6)
    assert (kernel.trace.unit == "cycles") == (name in ("pipe-state", "cannsim", "dump2trace"))


def test_replays_are_never_overlaid_and_launches_are_kernels(tmp_path):
    events = [
        event(f"process0.result{result}.device0.replay{replay}.group0.veccore0", "MTE2", "MTE2", 0, length)
        for result, replay, length in ((0, 0, 1), (0, 1, 2), (2, 0, 3), (10, 0, 4))
    ]
    kernels = capture_at(write_trace(tmp_path / "PipeTrace.json", events)).kernels
    lengths = [[busy(trace)["group0.veccore0"]["MTE2"] for trace in kernel.traces] for kernel in kernels]
    assert lengths == [[1, 2], [3], [4]]
    assert [kernel.ordinal for kernel in kernels] == [0, 1, 2]
    assert (codes(kernels[0]), codes(kernels[1])) == (["several_traces"], [])


def test_a_board_and_a_simulator_with_the_same_pids_are_told_apart(tmp_path):
    board = kernel_at(write_trace(tmp_path / "a.json", busy_bits(LOAD_THEN_ADD, "core0.veccore0")))
    simulated = kernel_at(write_trace(tmp_path / "b.json", simulator(LOAD_THEN_ADD)))
    assert (board.mode, board.trace.sampled, board.duration_us) == ("board", True, None)
    assert (simulated.mode, simulated.trace.sampled, simulated.duration_us) == ("simulator", False, 0.6)


def test_an_instruction_timeline_beside_counters_is_the_boards(tmp_path):
    write_trace(
        tmp_path / "trace.json", [event("core0.veccore0", "MTE2", "MOV", 0, 9, args={"pc_addr": "0x1"})]
    )
    kernel = kernel_at(write_launch(tmp_path))
    assert (kernel.mode, kernel.trace.sampled, kernel.duration_us) == ("board", True, 10)


def test_a_numbered_cube_core_is_the_simulators(tmp_path):
    events = [event(core, "MTE2", "MTE2", 0, 1) for core in ("core0.cubecore0", "core0.veccore0")]
    trace = kernel_at(write_trace(tmp_path / "t.json", events)).trace
    assert [(core.side, list(core.pipes)) for core in trace.cores] == [
        ("cube", ["MTE2"]),
        ("vector", ["MTE2"]),
    ]


def test_block_spans_and_the_old_fixpipe_name(tmp_path):
    events = [
        event("core0.cubecore", "Fixpipe", "Fixpipe", 0, 2),
        event("BLOCK", "core0.cubecore0", "cube time", 0, 9),
        event("AI CORE", "AI_CORE", "AI_CORE", 0, 9),
        event("warp.core0.veccore0", "Warp 1", "Warp_1", 0, 9),
    ]
    kernel = kernel_at(write_trace(tmp_path / "t.json", events))
    assert [(core.name, core.busy) for core in measure(kernel).cores] == [("core0.cubecore", {"FIXP": 2e6})]
    assert len(kernel.trace.cores) == 4


def test_310p_simulators_share_a_pid_and_differ_in_unit(tmp_path):
    detail = {"pc_addr": "0x1", "detail": "pipe_type:MTE2,tigger_pipe:VEC,event_id:0"}
    events = [*simulator(LOAD_THEN_ADD, "core0"), event("core0", "VECTOR", "wait_event", 0, 0.3, args=detail)]
    newer = kernel_at(write_trace(tmp_path / "a.json", events))
    older = kernel_at(write_trace(tmp_path / "b.json", dump2trace(LOAD_THEN_ADD, "core0")))
    assert (newer.trace.unit, older.trace.unit) == ("us", "cycles")
    assert measure(newer).cores[0].waits == {"MTE2": 300_000}


def test_cycles_become_a_duration_only_with_a_named_chip(tmp_path):
    path = write_trace(tmp_path / "dump2trace_core0.json", dump2trace([Span("MTE2", 100, 3700)]))
    assert (kernel_at(path).duration_us, kernel_at(path, soc="910B3").duration_us) == (None, 2)


def test_a_simulator_folder_without_its_merged_trace_joins_the_cores(tmp_path):
    for core in ("core0.veccore0", "core10.veccore0", "core2.veccore0"):
        flag = event(10, 1, "SET_FLAG", 0, 1 / 1850)
        write_trace(tmp_path / "simulator" / core / "trace.json", [*simulator_core(LOAD_THEN_ADD), flag])
    kernel = kernel_at(tmp_path)
    assert list(busy(kernel.trace).items()) == [(f"core{n}.veccore0", ADD_US) for n in (0, 2, 10)]
    assert (kernel.clock_mhz, kernel.duration_us) == (1850, 0.6)


def test_the_merged_trace_is_not_added_to_the_cores_own(tmp_path):
    write_trace(tmp_path / "simulator/trace.json", simulator(LOAD_THEN_ADD))
    write_trace(tmp_path / "simulator/core0.veccore0/trace.json", simulator_core(LOAD_THEN_ADD))
    (trace,) = kernel_at(tmp_path).traces
    assert "a.h:1\nk.cpp:7" in trace.codes
    write(tmp_path / "simulator/trace.json", "")
    kernel = kernel_at(tmp_path)
    assert (busy(kernel.trace), codes(kernel)) == ({"core0.veccore0": ADD_US}, ["file_unreadable"])


def test_simulator_tables_of_a_core_without_a_trace(tmp_path):
    write_trace(tmp_path / "simulator/core0.veccore0/trace.json", simulator_core(LOAD_THEN_ADD))
    write(tmp_path / "simulator/core0.veccore1/core0.veccore1_instr_exe.csv", INSTRUCTIONS)
    write(tmp_path / "simulator/core0.veccore1/core0.veccore1_code_exe.csv", LINES)
    kernel = kernel_at(tmp_path)
    assert [(each.address, each.kind, each.calls, each.time_us) for each in kernel.instructions] == [
        ("0x1000", Kind.WORK, 64, 3.2),
        ("0x1004", Kind.WAIT, 1, None),
    ]
    assert [(line.code, line.cycles) for line in kernel.lines] == [("/src/a,b/k.cpp:7", 6400)]
    assert (kernel.untraced_cores, kernel.duration_us) == (("core0.veccore1",), None)


def test_npusim_shards_are_joined_and_a_merged_trace_is_the_same_launch(tmp_path):
    report = tmp_path / "npusim_20260101_app/report"
    for shard, spans in enumerate((LOAD_THEN_ADD[:1], LOAD_THEN_ADD[1:])):
        packed = gzip.compress(envelope(npusim(spans)).encode())
        for folder in ("kernel_0_reports", "0001_gelu_reports"):
            write(report / f"results/{folder}/core_3/trace_core3_{shard}.json.gz", packed)
    write_trace(report / "trace_chip0_kernel1.json", npusim(LOAD_THEN_ADD, True, "CORE3.AIV0"))
    kernels = {kernel.name: kernel for kernel in capture_at(tmp_path).kernels}
    assert list(kernels) == ["gelu", "kernel_0"]
    assert [core.name for core in kernels["gelu"].trace.cores] == ["CORE3.AIV0"]
    for kernel in kernels.values():
        assert measure(kernel).cores[0].busy == {"MTE2": 400_000, "VECTOR": 200_000, "MTE3": 100_000}


def test_kernels_in_one_npusim_trace_are_apart(tmp_path):
    events = [each for n in (0, 1) for each in npusim(LOAD_THEN_ADD[n:], True, f"CHIP0.KERNEL{n}.CORE0.AIV0")]
    kernels = capture_at(write_trace(tmp_path / "all.json", events)).kernels
    assert [kernel.duration_us for kernel in kernels] == [0.6, 0.3]


def test_viewer_dependencies_may_dangle(tmp_path):
    events = [
        thread(1, 4, "Core0.Cube/CUBE"),
        event(1, 4, "a", 0, 5, args={"dependencies": ["b", "gone"]}),
        event(1, 4, "b", 9, 5, args={"event_id": "b"}),
    ]
    capture = capture_at(write_trace(tmp_path / "trace.json", events))
    links = capture.kernels[0].trace.dependencies
    assert (links.link_source.tolist(), links.link_target.tolist(), links.loose_links) == ([0], [1], 1)
    assert capture.synthetic
    assert measure(capture.kernels[0]).cores[0].waits is None


@pytest.mark.parametrize(
    ("view", "category", "name"),
    [("Machine View", "machine-view-last-dep", "x"), ("Worker View", "flow", "dependency")],
)
def test_swimlanes_are_tasks_per_core_with_dependencies(tmp_path, view, category, name):
    zero = 7.1e11
    lanes = {0: "Fake Core_0", 2: "AIC_1", 3: "AIC_1", 4: "AIV_25"}
    events = [
        process(1, view),
        process(3, "Scheduler View"),
        *(thread(1, tid, lane) for tid, lane in lanes.items()),
        event(1, 0, "0(fake)", zero - 50, 1),
        event(3, 2, "matmul", zero - 9, 99),
        event(1, 2, "matmul", zero, 10),
        event(1, 3, "matmul", zero + 5, 10),
        event(1, 4, "add", zero + 12.25, 8),
        {"ph": "s", "id": 1, "cat": category, "name": name, "pid": 1, "tid": 2, "ts": zero + 9.999},
        {"ph": "f", "id": 1, "cat": category, "name": name, "pid": 1, "tid": 4, "ts": zero + 12.25},
    ]
    kernel = kernel_at(write_trace(tmp_path / "merged_swimlane.json", events))
    assert busy(kernel.trace) == {"cube cores": {"AIC_1": 15}, "vector cores": {"AIV_25": 8}}
    links = kernel.trace.dependencies
    assert (links.link_source.tolist(), links.link_target.tolist()) == ([0], [2])
    assert (kernel.duration_us, measure(kernel).cores) == (20.25, ())


def test_task_files_that_state_no_unit_say_so(tmp_path):
    cores = [
        {"coreType": core, "tasks": [{"taskId": 1, "execStart": start, "execEnd": 14.5}]}
        for core, start in (("Fake Core_0", 0), ("AIC_0", 10))
    ]
    listed = kernel_at(write(tmp_path / "a.json", json.dumps(cores)))
    events = [process(1, "block0"), thread(1, 1, "AIC (core0)"), event(1, 1, "k", 10, 4.5)]
    blocks = kernel_at(write_trace(tmp_path / "b.json", events))
    assert [(each.duration_us, codes(each)) for each in (listed, blocks)] == [(4.5, ["unit_assumed"])] * 2


def test_any_other_trace_is_plain_lanes(tmp_path):
    kernel = kernel_at(write_trace(tmp_path / "t.json", [thread(1, 2, "main"), event(1, 2, "paint", 3, 4)]))
    assert (busy(kernel.trace), codes(kernel)) == ({"process 1": {"main": 4}}, ["no_pipes"])
    assert (measure(kernel).loads, kernel.duration_us) == ((), None)


def test_totals_added_to_simulator_tables_are_left_out(tmp_path):
    write(tmp_path / "core0_instr_exe.csv", INSTRUCTIONS + "Total,,,65,7300,3.2,\n")
    write(tmp_path / "core0_code_exe.csv", LINES + "Total,64,6400,3.2\n")
    kernel = kernel_at(tmp_path)
    assert (len(kernel.instructions), len(kernel.lines), codes(kernel).count("rows_skipped")) == (2, 1, 2)
