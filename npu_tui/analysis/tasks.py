"""Figures for traces of tasks, which have no pipes: PyPTO's swimlanes, and time stamps."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from npu_tui.analysis.bubbles import Window
from npu_tui.analysis.intervals import gaps, union
from npu_tui.model.pipes import Side
from npu_tui.model.trace import Core, Kind, Lane, Trace, task_label

_NAMES_KEPT = 200


class TaskGroup(Struct, frozen=True):
    """The task lanes of one core, or of one side's cores."""

    name: str
    lanes: int
    busy_pct: float
    """The mean over its lanes, of the time from the trace's first task to its last."""


class TaskTotal(Struct, frozen=True):
    """All tasks of one name on one side: cube and vector tasks do different work. Times are in ticks."""

    name: str
    count: int
    total: int
    shortest: int
    longest: int
    side: Side | None = None


class TaskStats(Struct, frozen=True):
    span: int
    groups: tuple[TaskGroup, ...]
    totals: tuple[TaskTotal, ...]
    """The largest first."""


def task_stats(trace: Trace) -> TaskStats | None:
    groups, span = [], trace.work_span
    by_side: dict[Side | None, list[Lane]] = defaultdict(list)
    for core in trace.cores:
        if lanes := [lane for lane in core.lanes if lane.role == "task" and len(lane.busy)]:
            busy = sum(lane.busy.total for lane in lanes)
            groups.append(TaskGroup(core.name, len(lanes), 100 * busy / (span * len(lanes))))
            by_side[core.side] += lanes
    if not groups:
        return None
    totals = [total for side, lanes in by_side.items() for total in _totals(trace, side, lanes)]
    totals.sort(key=lambda each: -each.total)
    return TaskStats(span, tuple(groups), tuple(totals[:_NAMES_KEPT]))


def task_gaps(trace: Trace, core: Core) -> list[Window]:
    """When none of the core's lanes runs a task, longest first. The waits at both ends come last."""
    busy = union(lane.busy for lane in core.lanes if lane.role == "task")
    if not len(busy):
        return []
    everywhere = [lane.busy for _, lane in trace.lanes() if lane.role == "task" and len(lane.busy)]
    first = min(int(each.start[0]) for each in everywhere)
    idle = gaps(busy, first, max(int(each.end[-1]) for each in everywhere))
    is_outer = (idle.end <= busy.start[0]) | (idle.start >= busy.end[-1])
    order = np.lexsort((idle.start - idle.end, is_outer))
    return list(zip(idle.start[order].tolist(), idle.end[order].tolist(), strict=True))


def _totals(trace: Trace, side: Side | None, lanes: list[Lane]) -> Iterator[TaskTotal]:
    rows = np.concatenate([np.arange(lane.first, lane.stop) for lane in lanes])
    rows = rows[trace.events.kind[rows] == Kind.WORK.value]
    labels, label_of_name = np.unique(list(map(task_label, trace.names)), return_inverse=True)
    label, length = label_of_name[trace.events.name[rows]], trace.events.end[rows] - trace.events.start[rows]
    sums = np.bincount(label, length, len(labels))
    for index in np.argsort(-sums, kind="stable")[:_NAMES_KEPT]:
        if len(own := length[label == index]):
            yield TaskTotal(
                str(labels[index]), len(own), int(own.sum()), int(own.min()), int(own.max()), side
            )
