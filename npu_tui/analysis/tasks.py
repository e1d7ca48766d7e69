"""Figures for traces of tasks, which have no pipes: PyPTO's swimlanes, and time stamps."""

import numpy as np
from msgspec import Struct

from npu_tui.analysis.dependencies.path import opcode
from npu_tui.model.trace import Kind, Trace

_NAMES_KEPT = 200


class TaskGroup(Struct, frozen=True):
    """The task lanes of one core, or of one side's cores."""

    name: str
    lanes: int
    busy_pct: float
    """The mean over its lanes, of the time from the trace's first task to its last."""


class TaskTotal(Struct, frozen=True):
    """All tasks of one name. Times are in ticks."""

    name: str
    count: int
    total: int
    shortest: int
    longest: int


class TaskStats(Struct, frozen=True):
    span: int
    groups: tuple[TaskGroup, ...]
    totals: tuple[TaskTotal, ...]
    """The largest first."""


def task_stats(trace: Trace) -> TaskStats | None:
    by_core = {
        core.name: lanes
        for core in trace.cores
        if (lanes := [lane for lane in core.lanes if lane.role == "task" and len(lane.busy)])
    }
    lanes = [lane for own in by_core.values() for lane in own]
    if not lanes:
        return None
    span = trace.work_span
    groups = tuple(
        TaskGroup(name, len(own), 100 * sum(lane.busy.total for lane in own) / (span * len(own)))
        for name, own in by_core.items()
    )
    rows = np.concatenate([np.arange(lane.first, lane.stop) for lane in lanes])
    rows = rows[trace.events.kind[rows] == Kind.WORK.value]
    labels, label_of_name = np.unique([opcode(name) for name in trace.names], return_inverse=True)
    label, length = label_of_name[trace.events.name[rows]], trace.events.end[rows] - trace.events.start[rows]
    sums = np.bincount(label, length, len(labels))
    totals = []
    for index in np.argsort(-sums, kind="stable")[:_NAMES_KEPT]:
        if len(own := length[label == index]):
            totals.append(
                TaskTotal(str(labels[index]), len(own), int(own.sum()), int(own.min()), int(own.max()))
            )
    return TaskStats(span, groups, tuple(totals))
