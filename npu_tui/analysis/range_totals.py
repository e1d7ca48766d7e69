"""The work in a range of time, added up by name, by opcode or by source line."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

import numpy as np
from msgspec import Struct

from npu_tui.analysis.bubbles import Window
from npu_tui.analysis.source import user_frame
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.trace import Core, Indexes, Kind, Lane, Trace, task_label

Grouping = Literal["opcode", "name", "line"]
"""An opcode is a name without the number that makes a task unique."""


class RangeTotal(Struct, frozen=True, eq=False):
    """Times are in ticks, and cut at the ends of the range."""

    label: str
    """Empty for work that has no source line."""
    place: str
    """The pipe or, for other work, the group of lanes."""
    total: int
    longest: int
    events: Indexes

    @property
    def count(self) -> int:
        return len(self.events)

    @property
    def mean(self) -> float:
        return self.total / self.count


def range_totals(
    trace: Trace, window: Window, by: Grouping, cores: Sequence[Core], monitor: Monitor = UNWATCHED
) -> list[RangeTotal]:
    """The largest total first."""
    places = defaultdict(list)
    for core in cores:
        monitor.check()
        for lane in core.lanes:
            places[lane.name if core.pipes else core.name].append(_work_in(trace, lane, window))
    totals: list[RangeTotal] = []
    for place, parts in places.items():
        monitor.check()
        totals += _add_up(trace, window, by, place, np.concatenate(parts))
    return sorted(totals, key=lambda each: -each.total)


def _work_in(trace: Trace, lane: Lane, window: Window) -> Indexes:
    events = trace.events
    begun = slice(lane.first, lane.first + int(events.start[lane.first : lane.stop].searchsorted(window[1])))
    is_inside = (events.end[begun] > window[0]) | (events.start[begun] >= window[0])
    return (lane.first + np.flatnonzero(is_inside & (events.kind[begun] == Kind.WORK.value))).astype(np.int32)


def _add_up(trace: Trace, window: Window, by: Grouping, place: str, work: Indexes) -> Iterator[RangeTotal]:
    events = trace.events
    column, texts = (events.code, trace.codes) if by == "line" else (events.name, trace.names)
    labellers: dict[Grouping, Callable[[str], str]] = {"opcode": task_label, "name": str, "line": user_frame}
    label_of = labellers[by]
    labels: dict[str, int] = {}
    group_of = np.zeros(len(texts), np.int32)
    for index in np.flatnonzero(np.bincount(column[work])).tolist():
        group_of[index] = labels.setdefault(label_of(texts[index]), len(labels))
    group = group_of[column[work]]
    work, counts = work[np.argsort(group, kind="stable")], np.bincount(group)
    firsts = np.cumsum(counts) - counts
    length = np.minimum(events.end[work], window[1]) - np.maximum(events.start[work], window[0])
    sums, longest = np.add.reduceat(length, firsts), np.maximum.reduceat(length, firsts)
    for label, at in labels.items():
        own = work[firsts[at] : firsts[at] + counts[at]]
        yield RangeTotal(label, place, int(sums[at]), int(longest[at]), own)
