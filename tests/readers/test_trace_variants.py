"""Traces that other tools and versions write in their own way."""

import gzip
import json

import pytest

from npu_tui.model.errors import InputError
from npu_tui.service.runs.captures import open_captures
from tests.readers.opening import busy, codes, kernel_at, write
from tests.readers.profiles import cleaned_events
from tests.readers.traces import event, process, thread, write_trace

CORE = "core0.veccore0"


def test_warps_are_the_vector_unit_at_work(tmp_path):
    events = [event(CORE, "PUSHQ", "VF", 1, 10)]
    events += [event(CORE, f"WARP_{warp}", "SIMT_LDG", 1 + warp / 8, 2) for warp in range(33)]
    kernel = kernel_at(write_trace(tmp_path / "trace.json", events))
    assert (busy(kernel.trace)[CORE]["VECTOR"], codes(kernel)) == (6, ["simt_warps"])


@pytest.mark.parametrize("order", [1, -1])
def test_a_cores_own_trace_tells_a_warp_from_the_pipe_that_has_its_pid(tmp_path, order):
    names = [process(60, "MTE2"), process(10, "SCALAR"), *(process(n, f"WARP_{n}") for n in (0, 3, 10, 60))]
    events = [thread(0, 1, "WARP_0_1"), event(10, 1, "ADD", 0, 1), event(60, 1, "MOV_OUT_TO_UB", 1, 2)]
    events += [event(pid, 1, "SIMT_LDG", 3 + at, 1) for at, pid in enumerate((0, 3, 10, 60))]
    trace = kernel_at(write_trace(tmp_path / CORE / "trace.json", names[::order] + events)).trace
    assert busy(trace) == {CORE: {"MTE2": 2, "VECTOR": 4, "SCALAR": 1}}


def test_npusims_warps_are_the_vector_unit_too(tmp_path):
    events = [process(1, "AIV0_MTE2 (mte2_instr)"), process(2, "AIV0_SIMT_INSTR_WARP12")]
    events += [event(1, "MTE2_SLOT00", "MOV", 0, 1), event(2, "SLOT00", "SIMT_LDG", 1, 5)]
    trace = kernel_at(write_trace(tmp_path / "trace_core0.json", events)).trace
    assert busy(trace) == {"core0.AIV0": {"MTE2": 1, "VECTOR": 5}}


def test_a_cleaned_trace_has_its_pipes_and_says_what_it_lacks(tmp_path):
    write_trace(tmp_path / "trace.clean.json", cleaned_events())
    kernel = kernel_at(tmp_path)
    assert busy(kernel.trace) == {"core0.cubecore0": {"MTE2": 3, "CUBE": 5, "FIXP": 1.5}}
    assert (kernel.duration_us, kernel.mode, codes(kernel)) == (9.5, "simulator", ["trace_cleaned"])


@pytest.mark.parametrize("views", [("AICore View", "AICPU View"), ("Worker View", "Scheduler View")])
def test_a_swimlanes_tasks_count_once_under_any_names_of_its_views(tmp_path, views):
    events = [process(7, views[0]), process(8, views[1]), thread(7, 1, "AIV_30"), thread(8, 1, "AIV_30")]
    events += [event(7, 1, "norm(r2t0)", 10, 20), event(8, 1, "norm(r2t0)", 5, 30)]
    kernel = kernel_at(write_trace(tmp_path / "merged_swimlane.json", events))
    assert (busy(kernel.trace), kernel.duration_us) == ({"vector cores": {"AIV_30": 20}}, 20)


def test_a_real_swimlane_with_the_older_names(shared):
    kernel = kernel_at(shared / "runs/simpler-swimlane")
    lanes = [lane for core in kernel.trace.cores for lane in core.lanes if lane.role == "task"]
    assert sum(lane.stop - lane.first for lane in lanes) == 32
    assert kernel.duration_us == pytest.approx(149.0, abs=0.05)


def with_header(length):
    return json.dumps({"packages": "x" * length, "traceEvents": [event(1, 1, "gemm", 0, 5)]}).encode()


@pytest.mark.parametrize(("name", "stored"), [("step.json", bytes), ("step.json.gz", gzip.compress)])
def test_a_search_finds_a_trace_with_a_long_header(tmp_path, name, stored):
    write(tmp_path / "run" / name, stored(with_header(1 << 20)))
    write(tmp_path / "tokenizer.json", json.dumps({"vocabulary": "x" * 50_000}))
    assert len(kernel_at(tmp_path).trace.events) == 1


def test_a_header_too_long_for_a_search_gets_its_file_named(tmp_path):
    path = write(tmp_path / "step.json", with_header(5 << 20))
    with pytest.raises(InputError, match=r"step\.json: if it is a trace"):
        open_captures(tmp_path)
    assert len(kernel_at(path).trace.events) == 1
