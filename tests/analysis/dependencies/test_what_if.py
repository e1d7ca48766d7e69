import json
import random

import pytest

from npu_tui.model.errors import UsageError
from npu_tui.service.assess.dependencies import Speedup, parse_change, what_if
from sample_data import simulate, write_simulator_trace
from sample_data.board import busy_intervals
from sample_data.pipeline import Flag, Instruction, Machine, assemble
from sample_data.pipeline import set_flag as sets
from sample_data.pipeline import wait_flag as waits
from tests.analysis.dependencies.handmade import (
    DIALECTS,
    TWO_TILES,
    Op,
    pipe_trace,
    read,
    set_flag,
    trace_of,
    write,
)

MODEL_CASES = [
    (kernel, buffers, pipe)
    for kernel, pipes in (("add", "MTE2 VECTOR MTE3 SCALAR"), ("matmul", "MTE2 MTE1 CUBE FIXP VECTOR SCALAR"))
    for buffers in (1, 2)
    for pipe in pipes.split()
]
FACTORS = (0.25, 2, 10)


def _run(kernel, buffers, **speed):
    return simulate(kernel, buffers=buffers, iterations=12 if kernel == "add" else 2, cores=2, speed=speed)


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    ("changes", "cycles", "bottleneck"),
    [
        (["MTE2=2"], 1803, "MTE2"),
        (["mte2=4x"], 1303, "VECTOR"),
        (["vadd=0.5"], 3603, "MTE2"),
        (["add.cpp:41=4"], 1303, "VECTOR"),
        (["MTE3=2"], 2803, "MTE2"),
        (["MTE2=2", "copy.h:7=50", "V=10"], 700, "MTE3"),
    ],
)
def test_a_prediction_matches_the_sum_by_hand(tmp_path, dialect, changes, cycles, bottleneck):
    trace = trace_of(tmp_path, TWO_TILES, dialect)
    result = what_if(trace, list(map(parse_change, changes)))
    assert result.predicted / trace.cycle == pytest.approx(cycles, abs=0.1)
    assert result.speedup == pytest.approx(2803 / cycles, rel=1e-4)
    assert (result.kind, result.next_bottleneck) == ("prediction", bottleneck)


@pytest.mark.parametrize(("kernel", "buffers", "pipe"), MODEL_CASES)
def test_a_prediction_matches_the_model_run_again(tmp_path, kernel, buffers, pipe):
    trace = read(write_simulator_trace(_run(kernel, buffers), tmp_path / "trace.json"))
    for factor in FACTORS:
        predicted = trace.in_unit(what_if(trace, [Speedup(pipe, factor)]).predicted)
        assert predicted == pytest.approx(_run(kernel, buffers, **{pipe: factor}).span_us, rel=0.03)


@pytest.mark.parametrize("buffers", [1, 2])
def test_times_rounded_to_nanoseconds_still_predict(tmp_path, buffers):
    events = json.loads(write_simulator_trace(_run("add", buffers), tmp_path / "exact.json").read_text())
    rounded = [
        {key: round(value, 3) if key in ("ts", "dur") else value for key, value in event.items()}
        for event in events["traceEvents"]
    ]
    trace = write(tmp_path, rounded)
    result = what_if(trace, [Speedup("MTE2", 2)])
    assert result.replay_error_pct < 0.1
    assert trace.in_unit(result.predicted) == pytest.approx(_run("add", buffers, MTE2=2).span_us, rel=0.01)


def _random_loop(seed):
    """A pipeline of three stages with random costs, buffers and scalar work."""
    draw, stages = random.Random(seed), ("MTE2", "VECTOR", "MTE3")
    buffers, costs = draw.randint(1, 3), [[draw.choice((15, 80, 600)) for _ in range(3)] for _ in stages]
    program = [Instruction("SCALAR", "LD", 100), *(sets(Flag("MTE3", "MTE2", n)) for n in range(buffers))]
    for turn in range(20):
        body = []
        for index, (pipe, (scalar, *work)) in enumerate(zip(stages, costs, strict=True)):
            body += [
                Instruction("SCALAR", "ADD", scalar),
                waits(Flag(stages[index - 1], pipe, turn % buffers)),
                *(Instruction(pipe, "OP", cycles) for cycles in work),
                sets(Flag(pipe, stages[(index + 1) % 3], turn % buffers)),
            ]
        program += assemble(0x100, *body)
    return program


@pytest.mark.parametrize("seed", range(12))
def test_random_pipelines_are_predicted_even_when_issue_becomes_the_limit(tmp_path, seed):
    def run(speed):
        return list(Machine(seed, speed).execute("core", _random_loop(seed)))

    ops = [
        Op(each.pipe, each.opcode, start, end, each.flag and each.flag[:3], pc=each.pc)
        for each, start, end, _ in run({})
    ]
    trace = trace_of(tmp_path, ops, "begin-end")
    for pipe in ("MTE2", "VECTOR", "SCALAR"):
        work = [event for event in run({pipe: 5}) if event.instruction.role == "work"]
        cycles = max(event.end for event in work) - work[0].start
        assert what_if(trace, [Speedup(pipe, 5)]).predicted / trace.cycle == pytest.approx(cycles, rel=0.03)


def test_work_cannot_start_before_the_scalar_unit_has_issued_it(tmp_path):
    ops = [
        Op("MTE2", "LONG", 0, 1000, pc=4),
        Op("SCALAR", "DIV", 0, 800, pc=8),
        Op("MTE2", "SHORT", 1000, 1300, pc=12),
        set_flag("MTE2", "VECTOR", 1300, pc=16),
    ]
    assert what_if(trace_of(tmp_path, ops), [Speedup("LONG", 10)]).predicted == 800 + 300


@pytest.mark.parametrize(("pause", "kind"), [(40, "prediction"), (80, "refused")])
def test_time_that_the_graph_cannot_explain_refuses_the_prediction(tmp_path, pause, kind):
    late = Op("VECTOR", "VMUL", 2803 + pause, 3000)
    result = what_if(trace_of(tmp_path, [*TWO_TILES, late]), [Speedup("MTE2", 2)])
    assert result.replay_error_pct == pytest.approx(100 * pause / 3000)
    assert (result.kind, result.speedup is None) == (kind, kind == "refused")


def test_a_wait_with_no_visible_cause_refuses_the_prediction(tmp_path):
    result = what_if(trace_of(tmp_path, TWO_TILES[:6] + TWO_TILES[8:]), [Speedup("MTE2", 2)])
    assert result.kind == "refused"
    assert "1 unmatched wait" in result.caveats[1]


def test_without_dependencies_there_are_only_bounds(tmp_path):
    ops = [Op("MTE2", "", 0, 600), Op("VECTOR", "", 400, 700), Op("MTE3", "", 900, 1000)]
    trace = pipe_trace(tmp_path, ops)
    result = what_if(trace, [Speedup("MTE2", 2)])
    # MTE2 runs alone for 400 and beside VECTOR for 200.
    assert result.time_bounds == (700_000, 800_000)
    assert (result.kind, result.speedup, result.speedup_bounds) == ("bounds", None, (1000 / 800, 1000 / 700))
    assert what_if(trace, [Speedup("MTE2", 0.5)]).time_bounds == (1_400_000, 1_600_000)


def test_an_idle_core_may_be_waiting_for_the_one_that_gets_faster(tmp_path):
    other = "core1.veccore0"
    ops = [
        Op("MTE2", "", 0, 900),
        Op("VECTOR", "", 0, 100, core=other),
        Op("VECTOR", "", 900, 1000, core=other),
    ]
    assert what_if(pipe_trace(tmp_path, ops), [Speedup("MTE2", 2)]).time_bounds == (600_000, 1_000_000)


@pytest.mark.parametrize(("kernel", "buffers", "pipe"), MODEL_CASES)
def test_bounds_hold_the_model_run_again(tmp_path, kernel, buffers, pipe):
    ops = [
        Op(lane, "", start, end, core=core.seat.name)
        for core in _run(kernel, buffers).cores
        for lane, start, end in busy_intervals(core.events)
    ]
    trace = pipe_trace(tmp_path, ops)
    for factor in FACTORS:
        least, most = what_if(trace, [Speedup(pipe, factor)]).speedup_bounds
        speedup = _run(kernel, buffers).span_cycles / _run(kernel, buffers, **{pipe: factor}).span_cycles
        assert 0.99 * least <= speedup <= 1.01 * most


@pytest.mark.parametrize(
    "text", ["MTE2", "=2", "MTE2=", "MTE2=0", "MTE2=-1", "MTE2=nan", "MTE2=inf", "MTE2=fast"]
)
def test_a_malformed_change_is_a_usage_error(text):
    with pytest.raises(UsageError, match="what-if"):
        parse_change(text)


@pytest.mark.parametrize("target", ["CUBE", "VMUL", "SET_FLAG", "dd.cpp:41", "add.cpp:4"])
def test_a_change_that_matches_no_work_says_what_the_trace_has(tmp_path, target):
    offer = "pipes MTE2, VECTOR, MTE3; opcodes MOV_OUT_TO_UB, VADD, MOV_UB_TO_OUT; lines add.cpp:41, "
    with pytest.raises(UsageError, match=offer):
        what_if(trace_of(tmp_path, TWO_TILES), [Speedup(target, 2)])
