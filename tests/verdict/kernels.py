"""Small kernels with round numbers, for rules to judge."""

import numpy as np
import pytest

from npu_tui.model.capture import Kernel
from npu_tui.model.chips import find_chip
from npu_tui.model.counters import Counters, SideCounters
from npu_tui.model.tensors import parse_tensors
from npu_tui.readers.traces.lanes import LanePlace, trace_of_tasks
from npu_tui.service.assess.kernel import assess
from npu_tui.verdict.advice import remedy_of

_PIPES = {"cube": ("MTE2", "MTE1", "CUBE", "FIXP", "SCALAR"), "vector": ("MTE2", "VECTOR", "MTE3", "SCALAR")}


def rows(side="vector", times=None, *, metrics=None, traffic=None, **busy_pct):
    """A side of an Ascend910B3. By default every core runs for 100 us, and every pipe is 1% busy."""
    times = np.array([100] * (20 if side == "cube" else 40) if times is None else times, float)

    def columns(values):
        return {name: np.full(len(times), float(value)) for name, value in (values or {}).items()}

    return SideCounters(
        side=side,
        labels=tuple(f"{block}.{side}0" for block in range(len(times))),
        time_us=times,
        cycles=times * 1800,
        share=columns({pipe: busy_pct.get(pipe, 1) / 100 for pipe in _PIPES[side]}),
        traffic=columns(traffic),
        metrics=columns(metrics),
    )


def kernel(*sides, task_us=None, soc="910B3", rows_are="blocks", distrust=None, **fields):
    """Without `task_us`, the task ends with its slowest core."""
    task_us = task_us or max(side.time_us.max() for side in sides)
    sections = {"PipeUtilization"} | ({"Memory"} if any(s.metrics or s.traffic for s in sides) else set())
    counters = Counters(rows_are=rows_are, sides=sides, sections=frozenset(sections), distrust=distrust)
    defaults = {
        "name": "k",
        "kind": "mix" if len(sides) > 1 else sides[0].side if sides else None,
        "chip": soc and find_chip(soc),
        "durations_us": np.array([task_us], float),
        "timing": "kernel profile" if rows_are == "blocks" else "application profile",
        "counters": counters if sides else None,
    }
    return Kernel(**(defaults | fields))


def launched(core_us, blocks, *, task_us=None, gap_us=None, soc="910B3", **busy_pct):
    """Five equal launches of a vector kernel in an application profile."""
    return kernel(
        rows("vector", [core_us] * 5, **busy_pct),
        rows_are="launches",
        soc=soc,
        blocks=blocks,
        launches=5,
        durations_us=np.full(5, float(task_us or core_us)),
        gaps_us=np.array([np.nan] + [gap_us or 0] * 4),
    )


def timed(durations_us, **fields):
    """A vector kernel of which an application profile has only the launches' durations."""
    durations = np.array(durations_us, float)
    defaults = {"name": "k", "kind": "vector", "timing": "application profile", "launches": len(durations)}
    return Kernel(durations_us=durations, **(defaults | fields))


def shaped(side, tensors, operator, task_us, *, blocks=None, soc="910B3", name="k", **busy_pct):
    """One launch with shapes in an application profile, on all cores. Without pipes it has no counters."""
    chip = find_chip(soc)
    return kernel(
        *([rows(side, [task_us], **busy_pct)] if busy_pct else []),
        task_us=task_us,
        rows_are="launches",
        soc=soc,
        name=name,
        kind=side,
        blocks=blocks or chip.fewest_cores(side),
        operator=operator,
        tensors=parse_tensors(tensors),
    )


MATMUL_FLOOR_US = 2 * 4096**3 / (8192 * 20 * 1800)


def matmul(task_us, **more):
    return shaped("cube", "4096x4096:fp16,4096x4096:fp16->4096x4096:fp16", "MatMul", task_us, **more)


def pipe_trace(**work_us):
    """One vector core. Each pipe is given as its (start, end) pairs."""
    events = np.array([(lane, *span) for lane, spans in enumerate(work_us.values()) for span in spans], float)
    start, end = (np.round(events[:, column] * 1e6).astype(np.int64) for column in (1, 2))
    places = [LanePlace("core0", pipe, "pipe", "vector") for pipe in work_us]
    names = np.zeros(len(events), np.int32)
    return trace_of_tasks("t", "test", "us", places, events[:, 0].astype(int), start, end, ["op"], names)


def traced(**work_us):
    return Kernel(name="k", traces=(pipe_trace(**work_us),))


def hit_ids(verdict):
    return {name for finding in verdict.findings for name in (finding.rule_id, *finding.related)}


def verdict_of(subject, rules=None, **facts):
    return assess(subject, facts=facts, rules=rules).verdict


def finding_of(subject, rule_id, **facts):
    return next(each for each in verdict_of(subject, **facts).findings if each.rule_id == rule_id)


def assert_is_sound(verdict):
    """The budget adds up, and the edits are different remedies that each belong to a finding."""
    if budget := verdict.budget:
        assert all(0 < part.share <= 1 + 1e-9 for part in budget.parts)
        assert sum(part.share for part in budget.parts) == pytest.approx(1)
    assert {edit.rule_id for edit in verdict.edits} <= {finding.rule_id for finding in verdict.findings}
    assert len({remedy_of(edit.lever) for edit in verdict.edits}) == len(verdict.edits)
    assert not {edit.lever for edit in verdict.edits} & {each.lever for each in verdict.done}
