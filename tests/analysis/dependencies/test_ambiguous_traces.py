"""Traces whose times alone would suggest a wrong edge."""

import pytest

from npu_tui.service.assess.dependencies import Speedup, critical_path, what_if
from tests.analysis.dependencies.handmade import DIALECTS, Op, in_cycles, set_flag, trace_of, wait_flag, write


def double_buffered(load, gap=0):
    """Eight tiles in two buffers. Each instruction starts `gap` cycles after it could."""
    ops, free, fired = [], dict.fromkeys(("MTE2", "VECTOR", "MTE3"), 0), {}
    stages = (
        ("MTE3", "MTE2", load, "VECTOR"),
        ("MTE2", "VECTOR", 600, "MTE3"),
        ("VECTOR", "MTE3", 300, "MTE2"),
    )
    for tile in range(8):
        for before, pipe, length, after in stages:
            at = free[pipe] + gap
            if (before, tile % 2) in fired:
                ops.append(wait_flag(before, pipe, at, max(at, fired[before, tile % 2] + gap), tile % 2))
                at = ops[-1].end + gap
            ops += [Op(pipe, "WORK", at, at + length), set_flag(pipe, after, at + length + gap, tile % 2)]
            free[pipe] = fired[pipe, tile % 2] = ops[-1].end
    return ops


def span(ops):
    work = [op for op in ops if not op.flag]
    return max(op.end for op in work) - min(op.start for op in work)


def assert_predicts_faster_loads(trace, gap=0):
    expected = span(double_buffered(1000, gap)) / span(double_buffered(500, gap))
    assert what_if(trace, [Speedup("MTE2", 2)]).speedup == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_short_gaps_are_not_blamed_on_a_scalar_unit_that_happens_to_be_busy(tmp_path, dialect):
    scalar = [Op("SCALAR", "ADD", at, at + 7) for at in range(5, 4500, 9)]
    trace = trace_of(tmp_path, double_buffered(1000, gap=5) + scalar, dialect)
    assert in_cycles(trace, critical_path(trace).by_pipe) == {"MTE2": 8000, "VECTOR": 600, "MTE3": 300}
    assert_predicts_faster_loads(trace, gap=5)


def test_waits_that_did_not_block_still_hold_a_faster_pipe_where_no_sets_are_recorded(tmp_path):
    ops = [op for op in double_buffered(1000) if op.name != "SET_FLAG"]
    assert_predicts_faster_loads(trace_of(tmp_path, ops, "named-waits"))


def test_a_flow_between_the_ends_of_a_set_and_a_wait_joins_those_two(tmp_path):
    ops = double_buffered(1000)
    events = [each for each in DIALECTS["flows"](ops) if each["ph"] in "MX"]
    sets = {}
    for number, op in enumerate(ops):
        if op.name == "SET_FLAG":
            sets[op.flag] = op
        elif op.flag:
            for phase, end in (("s", sets[op.flag]), ("f", op)):
                pipe = end.pipe.replace("VECTOR", "PUSHQ")
                place = {"pid": pipe, "tid": f"{pipe}_SLOT00", "ts": end.end / 1650}
                events.append({"ph": phase, "id": number, "cat": "Pipe dependency (flags)", **place})
    trace = write(tmp_path, events)
    assert critical_path(trace).matching.unmatched_waits == 0
    assert_predicts_faster_loads(trace)
