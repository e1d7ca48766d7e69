"""The main loop of a core, found from the rhythm of one pipe's work. It needs no dependencies."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from npu_tui.model.intervals import Ticks
from npu_tui.model.language import tr
from npu_tui.model.pipes import COMPUTE_PIPES
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.trace import Core, Kind, Lane, Trace

OUTLIER_SHARE = 0.2
"""An iteration is an outlier if it is this far from the period."""
OUTLIERS_KEPT = 100
_FEWEST_ITERATIONS = 3
_LONGEST_BODY = 512
"""In events of one pipe."""
_SAMPLED_EVENTS = 8192
_MISMATCH = 0.2
"""The most that a typical iteration's events may differ from the next one's, as a share of its length."""
_REGULAR_SHARE = 0.6


class Iteration(Struct, frozen=True):
    number: int
    """From 1."""
    start: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start


class Loop(Struct, frozen=True, kw_only=True):
    """In the trace's ticks. Prologue, steady state and tail are windows that fill the core's span."""

    core: str
    pipe: str
    """Whose work marks the start of each iteration."""
    period: float
    """The median iteration."""
    iterations: int
    prologue: tuple[int, int]
    steady: tuple[int, int]
    tail: tuple[int, int]
    typical: Iteration
    outlier_count: int
    outliers: tuple[Iteration, ...]
    """The farthest from the period first; at most `OUTLIERS_KEPT`."""
    busy: dict[str, int]
    """By pipe, in the typical iteration."""


def find_loop(trace: Trace, core: Core, monitor: Monitor = UNWATCHED) -> Loop | None:
    """The compute pipes are asked first, then the others, busiest first."""
    working = [lane for lane in core.pipes.values() if len(lane.busy)]
    for lane in sorted(working, key=lambda lane: (lane.name not in COMPUTE_PIPES, -lane.busy.total)):
        monitor.step(tr("Finding the loop"))
        if (starts := _iteration_starts(trace, lane)) is not None:
            return _describe(core, working, lane, starts)
    return None


def _iteration_starts(trace: Trace, lane: Lane) -> Ticks | None:
    events, own = trace.events, slice(lane.first, lane.stop)
    works = (events.kind[own] == Kind.WORK.value) & (events.end[own] > events.start[own])
    start, end, name = events.start[own][works], events.end[own][works], events.name[own][works]
    body = _body_size(start, end, name)
    if body is None:
        return None
    # An iteration opens after the longest of its pauses. The first event follows the longest of all.
    pauses = np.append(np.inf, start[1:] - np.maximum.accumulate(end)[:-1])
    usual = np.median(pauses[: len(pauses) // body * body].reshape(-1, body)[:_SAMPLED_EVENTS], axis=0)
    phase = 0 if usual[0] + 2 * trace.cycle >= usual.max() else int(np.argmax(usual))
    starts = start[phase : len(start) - body + 1 : body]
    while (outer := _outer_loop(starts)) is not None:
        starts = outer
    is_regular = (
        len(starts) >= _FEWEST_ITERATIONS and 1 - _is_outlier(np.diff(starts)).mean() >= _REGULAR_SHARE
    )
    return starts if is_regular and np.median(np.diff(starts)) > 0 else None


def _body_size(start: Ticks, end: Ticks, name: NDArray[np.int32]) -> int | None:
    """The fewest events after which names, lengths and spacing repeat."""
    first = max(0, (len(start) - _SAMPLED_EVENTS) // 2)
    middle = slice(first, first + _SAMPLED_EVENTS)
    spacing, length, name = np.diff(start[middle]), (end - start)[middle][:-1], name[middle][:-1]
    for body in range(1, min(_LONGEST_BODY, (len(spacing) + 1) // _FEWEST_ITERATIONS) + 1):
        size = (len(spacing) // body - 1) * body
        this, following = slice(0, size), slice(body, body + size)
        apart = np.maximum(
            np.abs(spacing[this] - spacing[following]), np.abs(length[this] - length[following])
        )
        mismatch, periods, renamed = (
            values.reshape(-1, body).sum(axis=1)
            for values in (apart, spacing[this], name[this] != name[following])
        )
        alike = (mismatch <= _MISMATCH * periods) & (renamed <= _MISMATCH * body)
        if size and alike.mean() >= 0.5:
            return body
    return None


def _is_outlier(lengths: Ticks) -> NDArray[np.bool_]:
    period = np.median(lengths)
    return np.abs(lengths - period) > OUTLIER_SHARE * period


def _outer_loop(starts: Ticks) -> Ticks | None:
    """Long iterations that come back at a fixed count, from start to end, are the turns of a loop around."""
    lengths = np.diff(starts)
    turns = (
        np.flatnonzero(lengths > (1 + OUTLIER_SHARE) * np.median(lengths)) + 1 if len(lengths) else lengths
    )
    if len(turns) < _FEWEST_ITERATIONS - 1:
        return None
    count = int(np.median(np.diff(turns)))
    phase = int(np.argmax(np.bincount(turns % count)))
    expected = np.arange(phase or count, len(starts), count)
    is_whole = len(turns) >= _FEWEST_ITERATIONS or (phase == 0 and len(starts) == _FEWEST_ITERATIONS * count)
    if count < 2 or not is_whole or np.isin(expected, turns).mean() < 0.9:
        return None
    return starts[phase::count]


def _describe(core: Core, working: list[Lane], lane: Lane, starts: Ticks) -> Loop:
    lengths = np.diff(starts)
    period, is_outlier = float(np.median(lengths)), _is_outlier(lengths)
    first, last = (
        min(int(each.busy.start[0]) for each in working),
        max(int(each.busy.end[-1]) for each in working),
    )
    # The last iteration has no next one to end it. It lasts while its pipe works, and at most a period.
    steady = int(starts[np.argmin(is_outlier)]), min(int(starts[-1] + period), int(lane.busy.end[-1]))

    def iteration(index: int) -> Iteration:
        return Iteration(index + 1, int(starts[index]), int(starts[index + 1]))

    distance = np.abs(lengths - period)
    nearest = np.flatnonzero(distance <= max(distance.min(), period / 200))
    typical = iteration(int(nearest[np.argmin(np.abs(nearest - len(lengths) // 2))]))
    outliers = np.flatnonzero(is_outlier)
    farthest = outliers[np.argsort(-distance[outliers], kind="stable")[:OUTLIERS_KEPT]]
    busy = {each.name: each.busy.covered(typical.start, typical.end) for each in working}
    return Loop(
        core=core.name,
        pipe=lane.name,
        period=period,
        iterations=len(starts),
        prologue=(first, steady[0]),
        steady=steady,
        tail=(steady[1], last),
        typical=typical,
        outlier_count=len(outliers),
        outliers=tuple(map(iteration, farthest.tolist())),
        busy={pipe: time for pipe, time in busy.items() if time},
    )
