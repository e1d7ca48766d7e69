"""The most that removing a cause can gain. Each ceiling is a time now over the least that could be left."""

import math
from collections.abc import Callable, Collection
from functools import partial

from msgspec import Struct

from npu_tui.model.language import marked, tr
from npu_tui.model.pipes import PIPES
from npu_tui.model.units import in_unit, microseconds, percent
from npu_tui.verdict.budget import MOST_LAUNCH_US
from npu_tui.verdict.cores import SideTime
from npu_tui.verdict.facts import Facts
from npu_tui.verdict.gather import Evidence

UNBOUNDED = 10.0
"""Past this, a ceiling for making a pipe's work vanish says only that nothing else is going on."""
_REPLAY_SHARE = 0.3
"""Past this share of the task, time outside the cores is a finding of its own."""
_POLLING_SHARE = 0.7
"""A scalar unit this busy may be polling, and would then shrink with whatever it waits for."""
_ALL_SHRINK = marked("the advised edits shorten every pipe that is busy, so none sets a limit")
_AT_CUBE_PEAK = marked("{time} of operations at the cube's peak")


class Ceiling(Struct, frozen=True):
    speedup: float | None
    """None where the data sets no bound."""
    formula: str
    beside_us: float | None = None
    """Where the gain is not in the typical launch, but in gaps or stalls: the time that it saves in all."""


class _Remainder(Struct, frozen=True, order=True):
    """A time that an edit leaves, and a message with `{time}` and `{what}` that names it."""

    time: float
    message: str
    what: str = ""


class _TaskTime(Struct, frozen=True):
    """The task's time, and the part of it that no change inside the kernel touches."""

    unit: str
    total: float
    fixed: float

    def show(self, value: float) -> str:
        return percent(value) if self.unit == "%" else in_unit(value, self.unit)

    def down_to(self, remainder: _Remainder) -> Ceiling | None:
        least = remainder.time + self.fixed
        if least <= 0 or remainder.time < 0:
            return None
        left = tr(remainder.message, time=self.show(remainder.time), what=remainder.what)
        if self.fixed > MOST_LAUNCH_US:
            left = tr("({left} + {time} outside the cores)", left=left, time=self.show(self.fixed))
        elif self.fixed >= 0.005 * self.total:
            left = tr("({left} + {time} launch)", left=left, time=self.show(self.fixed))
        return Ceiling(max(self.total / least, 1.0), f"{self.show(self.total)} / {left}")


def _task_time(evidence: Evidence, facts: Facts) -> _TaskTime | None:
    if (longest := evidence.times.get(evidence.sides[0].side)) is None:
        return None
    if longest.unit != "us":
        return _TaskTime(longest.unit, longest.core, 0) if longest.exact else None
    task, fixed = facts.values.get("task_duration_us"), facts.values.get("overhead_us", 0)
    if task is None and not longest.exact:
        return None
    total = max(task or _both_sides_us(evidence), longest.core)
    # A longer remainder may be the wait for cores slower than the mean, or a difference between replays.
    every_core_timed = facts.values.get("core_time_is_mean") == 0
    if fixed <= MOST_LAUNCH_US + facts.values.get("beside_us", 0) or (
        every_core_timed and fixed > _REPLAY_SHARE * total
    ):
        return _TaskTime("us", total, fixed)
    # A difference between replays shrinks with the cores' time, and no faster.
    return _TaskTime("us", longest.core if every_core_timed and longest.exact else total, 0)


def _both_sides_us(evidence: Evidence) -> float:
    """Without a duration: where one side starts after the other, the task outlasts every core."""
    trace = evidence.stats.kernel.trace if evidence.stats else None
    return (trace.in_us(trace.work_span) or 0) if trace and len(evidence.times) > 1 else 0


def _shrinking(evidence: Evidence, facts: Facts) -> set[str]:
    """The pipes whose time now is no bound, since the advised edit shortens them too.

    CUBE is one only where its operations are counted, so that they can stand in for it.
    """
    if facts.values.get("library"):
        return set()
    counted = evidence.floor and evidence.floor.cube_us
    return {pipe for pipe in facts.shrinking if pipe != "CUBE" or counted}


def _remainders(evidence: Evidence, facts: Facts, without: str) -> list[_Remainder]:
    """What stays: each pipe's time on the core where that is longest, or else the cube's work at its peak."""
    shrinking = _shrinking(evidence, facts)
    left = [
        _Remainder(busy, marked("{time} of {what}"), pipe)
        for side, timing in evidence.times.items()
        for pipe, busy in timing.busy.items()
        if pipe != without
        and not (side == facts.side and pipe in shrinking)
        and not (pipe == "SCALAR" and busy >= _POLLING_SHARE * timing.core)
    ]
    timing, excess = evidence.times.get(facts.side), facts.values.get("cube_excess")
    if timing and excess and "CUBE" in timing.busy and "CUBE" in {without, *shrinking}:
        left.append(_Remainder(timing.busy["CUBE"] / max(excess, 1), _AT_CUBE_PEAK))
    return left


def full_overlap(evidence: Evidence, facts: Facts, without: str = "") -> Ceiling | None:
    task_time, left = _task_time(evidence, facts), _remainders(evidence, facts, without)
    ceiling = task_time.down_to(max(left)) if task_time and left else None
    if ceiling and (ceiling.speedup or 0) > UNBOUNDED and _shrinking(evidence, facts):
        return Ceiling(None, tr(_ALL_SHRINK))
    return ceiling


def _replayed(pipes: Collection[str], evidence: Evidence, longest: SideTime) -> float | None:
    stats = evidence.stats
    trace, core = (stats.kernel.trace, stats.leading_core) if stats else (None, None)
    if not (stats and trace and core and evidence.replay) or stats.trace_mismatch:
        return None
    # The trace may miss the slowest core, or come from a slower run than the counters.
    span = trace.in_unit(core.span) if trace.unit == longest.unit else trace.in_us(core.span)
    speedup = evidence.replay(pipes) if span and longest.unit != "%" else None
    return min(span, longest.core) / speedup if span and speedup else None


def _free_pipe(pipe: str, evidence: Evidence, facts: Facts) -> Ceiling | None:
    """Only this pipe's own time is saved, and what no edit of it shortens must still be done."""
    task_time, timing = _task_time(evidence, facts), evidence.times.get(facts.side)
    if task_time is None or timing is None or pipe not in timing.busy:
        return None
    # SCALAR is also busy while it waits for this pipe, so its time is no bound.
    left = [each for each in _remainders(evidence, facts, pipe) if each.what != "SCALAR"]
    longest = evidence.times[evidence.sides[0].side]
    if longest.exact:
        saved = sum(each.busy.get(pipe, 0) for each in evidence.times.values())
        left.append(_Remainder(longest.core - saved, marked("{time} outside {what}"), pipe))
    if replayed := _replayed([pipe], evidence, longest):
        left.append(_Remainder(replayed, marked("{time} in a replay with {what} free"), pipe))
    most = max(left, default=None)
    ceiling = task_time.down_to(most) if most else None
    if most and ceiling and (most.message == _AT_CUBE_PEAK or (ceiling.speedup or 0) <= UNBOUNDED):
        return ceiling
    return Ceiling(None, tr("little but {pipe} runs, so the time falls in step with its work", pipe=pipe))


def _free_busiest_pipe(evidence: Evidence, facts: Facts) -> Ceiling | None:
    return _free_pipe(facts.words.get("top_worker", ""), evidence, facts)


def without_share(share: float) -> Ceiling | None:
    """For a part of the budget."""
    return Ceiling(1 / (1 - share), f"1 / (1 - {percent(100 * share)})") if share < 1 else None


def _spread(evidence: Evidence, facts: Facts, cores: float | None) -> Ceiling | None:
    """A side's work spread evenly over `cores`. The other side's pipes get the same chance."""
    task_time, timing = _task_time(evidence, facts), evidence.times.get(facts.side)
    if task_time is None or timing is None or timing.work is None or not cores:
        return None
    left = [_Remainder(timing.work / cores, marked("{time} on each of {what} cores"), f"{cores:.0f}")]
    for other in evidence.sides:
        if other is not facts and (beside := evidence.times.get(other.side)) and beside.work:
            even = beside.work / max(other.values.get("most_cores", math.inf), 1)
            share = min(other.values.get("top_worker_pct", 0) / 100, 1)
            left.append(
                _Remainder(even * share, marked("{time} of work on the {what} side"), str(other.side))
            )
    return task_time.down_to(max(left))


def _even_cores(evidence: Evidence, facts: Facts) -> Ceiling | None:
    timing = evidence.times.get(facts.side)
    if timing is None or timing.work is None or not (tail := facts.values.get("tail_ratio")):
        return None
    return _spread(evidence, facts, round(timing.work * tail / timing.core))


def _all_cores(evidence: Evidence, facts: Facts) -> Ceiling | None:
    most, working = facts.values.get("most_cores"), facts.values.get("working_cores")
    spread = _spread(evidence, facts, most)
    if spread is None and most and working and most > working:
        formula = tr("{most} cores / {working} at work", most=f"{most:.0f}", working=f"{working:.0f}")
        return Ceiling(most / working, formula)
    return spread


def _no_overhead(evidence: Evidence, facts: Facts) -> Ceiling | None:
    task, core = facts.values.get("task_duration_us"), facts.values.get("core_time_us")
    if not task or not core:
        return None
    formula = tr("{task} / {core} on the core", task=microseconds(task), core=microseconds(core))
    return Ceiling(max(task / core, 1.0), formula)


def _no_gaps(evidence: Evidence, facts: Facts) -> Ceiling | None:
    task, gap = facts.values.get("task_duration_us"), facts.values.get("host_dispatch_us")
    if not task or not gap:
        return None
    formula = tr(
        "1 + {gap} gap / {task} task, in launches per second", gap=microseconds(gap), task=microseconds(task)
    )
    return Ceiling(1 + gap / task, formula, gap * facts.values.get("launches", 1))


def _no_stalls(evidence: Evidence, facts: Facts) -> Ceiling | None:
    total_us = evidence.stats.kernel.total_us if evidence.stats else None
    task, launches = facts.values.get("median_us"), facts.values.get("launches")
    if not (total_us and task and launches):
        return None
    formula = tr(
        "{total} / ({launches} launches of {task}), for all launches together",
        total=microseconds(total_us),
        launches=f"{launches:,.0f}",
        task=microseconds(task),
    )
    return Ceiling(max(total_us / (task * launches), 1.0), formula, max(total_us - task * launches, 0))


def floor_ceiling(evidence: Evidence, facts: Facts) -> Ceiling | None:
    """None past `UNBOUNDED`: a floor that far away says nothing of what an edit can reach."""
    ceiling = _down_to_floor(evidence)
    return ceiling if ceiling and (ceiling.speedup or 0) <= UNBOUNDED else None


def _down_to_floor(evidence: Evidence) -> Ceiling | None:
    floor = evidence.floor
    if floor is None or not floor.most_speedup:
        return None
    formula = tr(
        "{time} / floor of {floor}", time=microseconds(floor.measured_us), floor=microseconds(floor.us)
    )
    if floor.estimated:
        formula = tr("{formula}, which is an estimate", formula=formula)
    return Ceiling(floor.most_speedup, formula)


def capped(ceiling: Ceiling | None, evidence: Evidence, facts: Facts) -> Ceiling | None:
    """No edit takes a launch below its floor."""
    if ceiling is None or ceiling.speedup is None:
        return floor_ceiling(evidence, facts) or ceiling
    most = evidence.floor.most_speedup if evidence.floor else None
    if most and most < ceiling.speedup and ceiling.beside_us is None:
        return _down_to_floor(evidence)
    return ceiling


def _down_to_share(name: str, formula: str, evidence: Evidence, facts: Facts) -> Ceiling | None:
    share = facts.values.get(name)
    return Ceiling(max(100 / share, 1.0), tr(formula, share=percent(share))) if share else None


def _hidden_communication(evidence: Evidence, facts: Facts) -> Ceiling | None:
    compute, communication = facts.values.get("t_compute_us"), facts.values.get("t_comm_us")
    if not compute or not communication:
        return None
    longer, shorter = max(compute, communication), min(compute, communication)
    task, hidden = facts.values.get("task_duration_us", 0), facts.values.get("mask_ratio")
    if evidence.stats and (isolation := evidence.stats.kernel.isolation):
        task = isolation.fused.us
    # A task shorter than either part is not the fused kernel that the two times describe.
    now = task if task >= longer else longer + shorter * (1 - min(max(hidden or 0, 0), 1))
    formula = tr("{now} / {longer} of the longer part", now=microseconds(now), longer=microseconds(longer))
    return Ceiling(now / longer, formula)


KERNEL_CEILINGS: dict[str, Callable[[Evidence, Facts], Ceiling | None]] = {
    **{f"free {pipe}": partial(_free_pipe, pipe) for pipe in PIPES},
    "free busiest pipe": _free_busiest_pipe,
    "full overlap": full_overlap,
    "full overlap without SCALAR": partial(full_overlap, without="SCALAR"),
    "even cores": _even_cores,
    "all cores": _all_cores,
    "no overhead": _no_overhead,
    "no gaps": _no_gaps,
    "rated clock": partial(_down_to_share, "clock_pct", marked("100% / {share} of the rated clock")),
    "perfect schedule": partial(
        _down_to_share, "chain_pct", marked("100% / {share} in the chain, for scheduling alone")
    ),
    "hidden communication": _hidden_communication,
    "no stalls": _no_stalls,
    "floor": floor_ceiling,
}
