"""The shipped captures, and the benchmark's files, as the readers see them."""

import json
import subprocess
import sys

import numpy as np
import pytest

from npu_tui.model.trace import PS_PER_US, Kind
from npu_tui.service.assess.measure import measure
from npu_tui.service.assess.memory import kernel_memory
from npu_tui.service.runs.captures import open_captures
from sample_data import big, simulate, write_simulator_trace

TRACED = ("add-single-buffer", "add-double-buffer", "matmul-load-bound", "matmul-near-limit")
ALL = (*TRACED, "uneven-cores", "simulator-add")


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def only_kernel(path):
    (capture,) = open_captures(path)
    (kernel,) = capture.kernels
    return kernel


def test_regenerating_gives_the_committed_bytes(samples, tmp_path):
    subprocess.run([sys.executable, "-m", "sample_data", tmp_path], check=True, cwd=samples.parent.parent)
    written, committed = contents(tmp_path), contents(samples)
    assert written.keys() == committed.keys()
    assert [name for name in written if written[name] != committed[name]] == []


def test_the_samples_stay_under_two_megabytes(samples):
    assert sum(map(len, contents(samples).values())) < 2_000_000


@pytest.mark.parametrize("name", ALL)
def test_a_sample_is_labelled_synthetic_and_raises_no_other_warning(samples, name):
    (capture,) = open_captures(samples / name)
    warnings = (*capture.warnings, *measure(capture.kernels[0]).warnings)
    assert capture.synthetic
    assert [warning.message for warning in warnings if warning.code != "synthetic"] == []


@pytest.mark.parametrize("name", TRACED)
def test_counters_agree_with_the_trace_core_by_core(samples, name):
    kernel = only_kernel(samples / name)
    traced = measure(kernel).cores
    for side in kernel.counters.sides:
        cores = [core for core in traced if core.side == side.side]
        groups = 3 if name.startswith("matmul") else 6
        assert len(cores) == groups * {"cube": 1, "vector": 2}[side.side]
        for row, core in enumerate(cores):
            counted = {
                pipe: share[row] * side.time_us[row] for pipe, share in side.share.items() if share[row]
            }
            busy_us = {pipe: ticks / PS_PER_US for pipe, ticks in core.busy.items()}
            assert counted == pytest.approx(busy_us, abs=1e-3)
            assert core.span / PS_PER_US == pytest.approx(side.time_us[row], abs=0.01)
        assert side.time_us.max() < kernel.duration_us


def test_two_buffers_overlap_what_one_buffer_takes_in_turns(samples):
    single, double = (only_kernel(samples / f"add-{count}-buffer") for count in ("single", "double"))
    assert single.name == double.name == "add_custom"
    assert 1.7 < single.duration_us / double.duration_us < 2
    assert all(core.hidden_pct == 0 for core in measure(single).cores)
    assert all(core.hidden_pct > 90 for core in measure(double).cores)


@pytest.mark.parametrize(
    ("name", "side", "edge", "size"),
    [
        ("add-single-buffer", "vector", "GM>UB", 20 * 2 * 12288 * 2),
        ("add-double-buffer", "vector", "CORE>GM", 20 * 12288 * 2),
        ("matmul-load-bound", "cube", "GM>L1", 16 * (64 + 128) * 2048 * 2),
        ("matmul-load-bound", "cube", "L1>L0A", 16 * 64 * 2048 * 2),
        ("matmul-load-bound", "cube", "L1>L0B", 16 * 128 * 2048 * 2),
        ("matmul-load-bound", "cube", "L0C>GM", 16 * 64 * 128 * 4),
        ("matmul-load-bound", "vector", "GM>UB", 16 * 32 * 128 * 4),
    ],
)
def test_bytes_are_tiles_times_their_size(samples, name, side, edge, size):
    assert only_kernel(samples / name).counters.side(side).traffic[edge] == pytest.approx(size, rel=1e-4)


@pytest.mark.parametrize("name", [*TRACED, "uneven-cores"])
def test_no_bandwidth_passes_the_chips_peak(samples, name):
    kernel = only_kernel(samples / name)
    peaks, sides = kernel.chip.peaks, kernel.counters.sides
    per_us = 2**30 / 1e6
    for side in sides:
        for edge, pipe in {"GM>UB": "MTE2", "GM>L1": "MTE2", "L0C>GM": "FIXP", "L1>L0B": "MTE1"}.items():
            if edge in side.traffic:
                assert not (
                    side.traffic[edge] > peaks.edges[edge] * per_us * side.share[pipe] * side.time_us
                ).any()
    total = sum(side.traffic[edge].sum() for side in sides for edge in ("GM>CORE", "CORE>GM"))
    assert 0 < total < peaks.l2 * per_us * kernel.duration_us


def test_the_matmul_is_bound_by_its_loads_and_counts_its_instructions(samples):
    kernel = only_kernel(samples / "matmul-load-bound")
    (cube,) = (load for load in measure(kernel).active("counters") if load.side == "cube")
    assert cube.busy_pct["MTE2"] > 90 > 55 > cube.busy_pct["CUBE"]
    multiplications = kernel.counters.side("cube").metrics["cube_fp_instr_number"].sum()
    assert multiplications * 64 * 128 * 128 == measure(kernel).floor.operations / 2 == 1792 * 2048 * 2048


@pytest.mark.parametrize("name", ALL)
def test_a_sample_has_a_name_and_a_floor(samples, name):
    stats = measure(only_kernel(samples / name))
    assert stats.kernel.named and stats.floor.near_limit == (name == "matmul-near-limit")


@pytest.mark.parametrize("name", ["add-single-buffer", "uneven-cores"])
def test_an_add_moves_just_the_bytes_of_its_tensors(samples, name):
    kernel = only_kernel(samples / name)
    assert kernel_memory(kernel).moved_bytes == pytest.approx(measure(kernel).floor.bytes, rel=1e-3)


def test_uneven_cores_has_four_slow_cores_and_four_idle_ones(samples):
    kernel = only_kernel(samples / "uneven-cores")
    time_us = kernel.counters.side("vector").time_us
    assert (kernel.chip.family, kernel.trace) == ("a2", None)
    assert np.flatnonzero(time_us > 2 * np.median(time_us)).tolist() == [5, 6, 17, 26]
    assert np.flatnonzero(time_us < 1).tolist() == [36, 37, 38, 39]


def test_the_simulators_stacks_point_into_its_source_text(samples):
    kernel = only_kernel(samples / "simulator-add")
    trace = kernel.trace
    event = int(np.argmax(trace.events.name == trace.names.index("VADD")))
    header, *frames = (frame.rsplit(":", 1) for frame in trace.codes[trace.events.code[event]].split("\n"))
    assert "ascend-toolkit" in header[0]
    assert [kernel.sources[path].splitlines()[int(line) - 1].strip() for path, line in frames] == [
        "Add(a, a, b, TILE);",
        "Compute(x, x[TILE], slot);",
    ]


@pytest.mark.parametrize("kernel", ["add", "matmul"])
def test_a_written_run_reads_back_with_its_span_and_its_flags(tmp_path, kernel):
    run = simulate(kernel, buffers=2, iterations=3, cores=2)
    trace = only_kernel(write_simulator_trace(run, tmp_path / "trace.json")).trace
    work = trace.events.kind == Kind.WORK
    span = trace.events.end[work].max() - trace.events.start[work].min()
    assert span / PS_PER_US == pytest.approx(run.span_us, abs=2e-6)
    flags = sum(event.instruction.flag is not None for core in run.cores for event in core.events)
    assert len(trace.dependencies.flagged) == flags


@pytest.mark.parametrize(
    ("write", "events", "dialect", "bytes_per_event"),
    [(big.write_rich, 20_000, "simulator", 230), (big.write_compact, 30_000, "npu-compute", 114)],
)
def test_a_big_trace_has_about_the_events_asked_for(tmp_path, write, events, dialect, bytes_per_event):
    path = tmp_path / "trace.json"
    write(path, events)
    assert len(json.loads(path.read_text())["traceEvents"]) == pytest.approx(events, rel=0.01)
    assert path.stat().st_size / events == pytest.approx(bytes_per_event, rel=0.03)
    assert only_kernel(path).trace.dialect == dialect


def test_the_big_op_summary_groups_into_its_operators_and_shapes(tmp_path):
    big.write_op_summary(tmp_path / "op_summary_20260105100000.csv", 512, kernels=16)
    (capture,) = open_captures(tmp_path)
    assert [kernel.launches for kernel in capture.kernels] == [32] * 16
