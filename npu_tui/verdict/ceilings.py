"""The most that removing a cause can gain. Each ceiling is a time now over the least that could be left."""

import math
from collections.abc import Callable
from functools import partial

from msgspec import Struct

from npu_tui.model.pipes import PIPES
from npu_tui.model.units import in_unit, microseconds, percent, times
from npu_tui.verdict.cores import SideTime
from npu_tui.verdict.facts import Facts
from npu_tui.verdict.gather import Evidence

UNBOUNDED = 10.0
"""Past this, a ceiling for making a pipe's work vanish says only that nothing else is going on."""
_LAUNCH_US = 21
"""The highest launch cost that the vendor reports: A2, all cores."""
_REPLAY_SHARE = 0.3
"""Past this share of the task, time outside the cores is a finding of its own."""
_POLLING_SHARE = 0.7
"""A scalar unit this busy may be polling, and would then shrink with whatever it waits for."""


class Ceiling(Struct, frozen=True):
    speedup: float | None
    """None where the data sets no bound."""
    formula: str


class _Budget(Struct, frozen=True):
    """The task's time, and the part of it that no change inside the kernel touches."""

    unit: str
    total: float
    fixed: float

    def show(self, value: float) -> str:
        return percent(value) if self.unit == "%" else in_unit(value, self.unit)

    def down_to(self, floor: float, what: str) -> Ceiling | None:
        if floor + self.fixed <= 0:
            return None
        left = f"{self.show(floor)} {what}"
        if self.fixed >= 0.005 * self.total:
            outside = "launch" if self.fixed <= _LAUNCH_US else "outside the cores"
            left = f"({left} + {self.show(self.fixed)} {outside})"
        return Ceiling(max(self.total / (floor + self.fixed), 1.0), f"{self.show(self.total)} / {left}")


def _budget(evidence: Evidence, facts: Facts) -> _Budget | None:
    if (longest := evidence.times.get(evidence.sides[0].side)) is None:
        return None
    if longest.unit != "us":
        return _Budget(longest.unit, longest.core, 0) if longest.exact else None
    task, fixed = facts.values.get("task_duration_us"), facts.values.get("overhead_us", 0)
    if task is None and not longest.exact:
        return None
    total = max(task or _both_sides_us(evidence), longest.core)
    # A longer remainder may be the wait for cores slower than the mean, or a difference between replays.
    every_core_timed = facts.values.get("core_time_is_mean") == 0
    if fixed <= _LAUNCH_US or (every_core_timed and fixed > _REPLAY_SHARE * total):
        return _Budget("us", total, fixed)
    # A difference between replays shrinks with the cores' time, and no faster.
    return _Budget("us", longest.core if every_core_timed and longest.exact else total, 0)


def _both_sides_us(evidence: Evidence) -> float:
    """Without a duration: where one side starts after the other, the task outlasts every core."""
    trace = evidence.stats.kernel.trace if evidence.stats else None
    return (trace.in_us(trace.work_span) or 0) if trace and len(evidence.times) > 1 else 0


def _busiest(evidence: Evidence, without: str = "") -> tuple[float, str]:
    """The longest time of any pipe on any core, and that pipe."""
    return max(
        (
            (busy, pipe)
            for timing in evidence.times.values()
            for pipe, busy in timing.busy.items()
            if pipe != without and not (pipe == "SCALAR" and busy >= _POLLING_SHARE * timing.core)
        ),
        default=(0.0, ""),
    )


def full_overlap(evidence: Evidence, facts: Facts, without: str = "") -> Ceiling | None:
    budget, (floor, pipe) = _budget(evidence, facts), _busiest(evidence, without)
    return budget.down_to(floor, f"of {pipe}") if budget and pipe else None


def _replayed(pipe: str, evidence: Evidence, longest: SideTime) -> float | None:
    stats = evidence.stats
    trace, core = (stats.kernel.trace, stats.leading_core) if stats else (None, None)
    if not (stats and trace and core and evidence.replay) or stats.trace_mismatch:
        return None
    # The trace may miss the slowest core, or come from a slower run than the counters.
    span = trace.in_unit(core.span) if trace.unit == longest.unit else trace.in_us(core.span)
    speedup = evidence.replay(pipe) if span and longest.unit != "%" else None
    return min(span, longest.core) / speedup if span and speedup else None


def _free_pipe(pipe: str, evidence: Evidence, facts: Facts) -> Ceiling | None:
    if (budget := _budget(evidence, facts)) is None or "busiest_pct" not in facts.values:
        return None
    floor, other = _busiest(evidence, pipe)
    floors = [(floor, f"of {other}")]
    longest = evidence.times[evidence.sides[0].side]
    if longest.exact:
        saved = sum(timing.busy.get(pipe, 0) for timing in evidence.times.values())
        floors.append((longest.core - saved, f"outside {pipe}"))
    if replayed := _replayed(pipe, evidence, longest):
        floors.append((replayed, f"in a replay with {pipe} free"))
    ceiling = budget.down_to(*max(floors))
    if ceiling is None or (ceiling.speedup or 0) > UNBOUNDED:
        return Ceiling(None, f"little but {pipe} runs, so the time falls in step with its work")
    return ceiling


def _spread(evidence: Evidence, facts: Facts, cores: float | None) -> Ceiling | None:
    """A side's work spread evenly over `cores`. The other side's pipes get the same chance."""
    budget, timing = _budget(evidence, facts), evidence.times.get(facts.side)
    if budget is None or timing is None or timing.work is None or not cores:
        return None
    floors = [(timing.work / cores, f"on each of {cores:.0f} cores")]
    for other in evidence.sides:
        if other is not facts and (beside := evidence.times.get(other.side)) and beside.work:
            even = beside.work / max(other.values.get("most_cores", math.inf), 1)
            share = min(other.values.get("top_worker_pct", 0) / 100, 1)
            floors.append((even * share, f"of work on the {other.side} side"))
    return budget.down_to(*max(floors))


def _even_cores(evidence: Evidence, facts: Facts) -> Ceiling | None:
    timing = evidence.times.get(facts.side)
    if timing is None or timing.work is None or not (tail := facts.values.get("tail_ratio")):
        return None
    return _spread(evidence, facts, round(timing.work * tail / timing.core))


def _all_cores(evidence: Evidence, facts: Facts) -> Ceiling | None:
    most, working = facts.values.get("most_cores"), facts.values.get("working_cores")
    spread = _spread(evidence, facts, most)
    if spread is None and most and working and most > working:
        return Ceiling(most / working, f"{most:.0f} cores / {working:.0f} at work")
    return spread


def _no_overhead(evidence: Evidence, facts: Facts) -> Ceiling | None:
    task, core = facts.values.get("task_duration_us"), facts.values.get("core_time_us")
    if not task or not core:
        return None
    return Ceiling(max(task / core, 1.0), f"{microseconds(task)} / {microseconds(core)} on the core")


def _no_gaps(evidence: Evidence, facts: Facts) -> Ceiling | None:
    task, gap = facts.values.get("task_duration_us"), facts.values.get("host_dispatch_us")
    if not task or not gap:
        return None
    formula = f"1 + {microseconds(gap)} gap / {microseconds(task)} task, in launches per second"
    return Ceiling(1 + gap / task, formula)


def _without_share(name: str, evidence: Evidence, facts: Facts) -> Ceiling | None:
    share = facts.values.get(name)
    if share is None or share >= 100:
        return None
    return Ceiling(100 / (100 - share), f"1 / (1 - {percent(share)})")


def _down_to_share(name: str, what: str, evidence: Evidence, facts: Facts) -> Ceiling | None:
    share = facts.values.get(name)
    return Ceiling(max(100 / share, 1.0), f"100% / {percent(share)} {what}") if share else None


def _hidden_communication(evidence: Evidence, facts: Facts) -> Ceiling | None:
    compute, communication = facts.values.get("t_compute_us"), facts.values.get("t_comm_us")
    if not compute or not communication:
        return None
    longer, shorter = max(compute, communication), min(compute, communication)
    task, hidden = facts.values.get("task_duration_us", 0), facts.values.get("mask_ratio")
    # A task shorter than either part is not the fused kernel that the two times describe.
    now = task if task >= longer else longer + shorter * (1 - min(max(hidden or 0, 0), 1))
    return Ceiling(now / longer, f"{microseconds(now)} / {microseconds(longer)} of the longer part")


def _even_ranks(evidence: Evidence, facts: Facts) -> Ceiling | None:
    ratio = facts.values.get("rank_imbalance")
    return Ceiling(max(ratio, 1.0), f"slowest rank / mean rank = {times(ratio)}") if ratio else None


CEILINGS: dict[str, Callable[[Evidence, Facts], Ceiling | None]] = {
    **{f"free {pipe}": partial(_free_pipe, pipe) for pipe in PIPES},
    "full overlap": full_overlap,
    "full overlap without SCALAR": partial(full_overlap, without="SCALAR"),
    "even cores": _even_cores,
    "all cores": _all_cores,
    "no overhead": _no_overhead,
    "no gaps": _no_gaps,
    "rated clock": partial(_down_to_share, "clock_pct", "of the rated clock"),
    "perfect schedule": partial(_down_to_share, "chain_pct", "in the chain, for scheduling alone"),
    "hidden communication": _hidden_communication,
    "even ranks": _even_ranks,
    "no exposed communication": partial(_without_share, "exposed_comm_pct"),
    "no idle time": partial(_without_share, "idle_pct"),
}
