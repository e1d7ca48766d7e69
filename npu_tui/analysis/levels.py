"""A lane's work sorted into levels, so that no two events of a level overlap.

Each event takes the first level that is free, and of two that start together the longer goes first.
For nested calls, an event's level is then its depth in the stack.
"""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from npu_tui.model.intervals import Intervals, Ticks
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.trace import Indexes, Kind, Lane, Trace

MOST_LEVELS = 128
"""The last one takes all that is deeper, each event cut off where the next begins."""
_ROUNDING_PS = 1100
"""Starts and lengths are each rounded to a nanosecond, so neighbours can seem to overlap by that much."""
_STEPS_PER_CHECK = 1 << 14


class Level(Struct, frozen=True, eq=False):
    events: Indexes
    spans: Intervals
    """One for each event. They may touch."""


class LaneLevels(Struct, frozen=True, eq=False):
    levels: tuple[Level, ...]
    """Empty if no work overlaps."""
    of_event: NDArray[np.uint8]
    """From the lane's first event on. What is no work is on level 0."""


_FLAT = LaneLevels((), np.zeros(0, np.uint8))


def _work(trace: Trace, first: int, stop: int) -> tuple[Indexes, Ticks, Ticks]:
    """The events, their starts, and from when each lets another begin."""
    events = trace.events
    work = (first + np.flatnonzero(events.kind[first:stop] == Kind.WORK.value)).astype(np.int32)
    start, end = events.start[work], events.end[work]
    if ((start[1:] == start[:-1]) & (end[1:] > end[:-1])).any():
        order = np.lexsort((-end, start))
        work, end = work[order], end[order]
    slack = np.minimum((end - start) // 2, _ROUNDING_PS) if trace.unit == "us" else 0
    return work, start, np.maximum(end - slack, start + 1)


def begins_overlapped(trace: Trace, lane: Lane, looked_at: int = 500) -> bool:
    """A quick guess at whether the lane has several levels."""
    _, start, free = _work(trace, lane.first, min(lane.stop, lane.first + looked_at))
    return bool((start[1:] < free[:-1]).any())


def find_levels(trace: Trace, lane: Lane, monitor: Monitor = UNWATCHED) -> LaneLevels:
    work, start, free = _work(trace, lane.first, lane.stop)
    if not (start[1:] < free[:-1]).any():
        return _FLAT
    levels: list[Level] = []
    of_event = np.zeros(lane.stop - lane.first, np.uint8)
    while len(work):
        is_last = len(levels) == MOST_LEVELS - 1
        taken = np.ones(len(work), bool) if is_last else _first_fit(start, free, monitor)
        of_event[work[taken] - lane.first] = len(levels)
        levels.append(_level(trace, work[taken]))
        work, start, free = work[~taken], start[~taken], free[~taken]
    return LaneLevels(tuple(levels), of_event)


def _first_fit(start: Ticks, free: Ticks, monitor: Monitor) -> NDArray[np.bool_]:
    """The first event, the first that starts after it, and so on."""
    following, count = start.searchsorted(free).data, len(start)
    taken, at = bytearray(count), 0
    while at < count:
        monitor.step("")
        pause_at = min(count, at + _STEPS_PER_CHECK)
        while at < pause_at:
            taken[at] = True
            at = following[at]
    return np.frombuffer(taken, bool)


def _level(trace: Trace, events: Indexes) -> Level:
    start = trace.events.start[events]
    end = np.maximum(trace.events.end[events], start + 1)
    np.minimum(end[:-1], start[1:], out=end[:-1])
    return Level(events, Intervals.disjoint(start, end))


def events_on(levels: Sequence[Level], times: Ticks) -> NDArray[np.intp]:
    """By level and time, the event that runs then, or -1."""
    found = np.empty((len(levels), len(times)), np.intp)
    for row, level in enumerate(levels):
        latest = level.spans.start.searchsorted(times, "right") - 1
        runs = (latest >= 0) & (level.spans.end.take(latest) > times)
        found[row] = np.where(runs, level.events.take(latest), -1)
    return found


def event_on(levels: Sequence[Level], start: int, end: int, near: int) -> int | None:
    """The first level's event that runs at `near`, else any that touches the time from `start` to `end`."""
    for begins, ends in ((near, near + 1), (start, end)):
        for level in levels:
            at = int(level.spans.end.searchsorted(begins, "right"))
            if at < len(level.events) and level.spans.start[at] < ends:
                return int(level.events[at])
    return None
