"""An application's events on one time axis, from a trace or a database, and what each of them is."""

from enum import IntEnum

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from npu_tui.model.application import UNKNOWN
from npu_tui.model.intervals import Ticks
from npu_tui.model.trace import PS_PER_US, Indexes, Trace
from npu_tui.readers.application.tasks import TaskHead, Tasks
from npu_tui.readers.application.times import PS_PER_NS
from npu_tui.readers.dialects.application import TaskRole

_SAME_START = 250 * PS_PER_NS
"""Files of one run differ by a nanosecond. Old ones went through floats, whose step is this."""


class EventRole(IntEnum):
    OTHER = 0
    TASK = 1
    """On a device's stream."""
    COLLECTIVE = 2
    PEER_WAIT = 3
    """A part of a collective, as is `TRANSFER`."""
    TRANSFER = 4
    OPERATOR = 5
    FRAME = 6
    """A Python function or a module."""
    CANN_CALL = 7


def part_role(name: str) -> EventRole:
    """Of one of the tasks that a collective is made of."""
    plain = name.lower()
    if "wait" in plain:
        return EventRole.PEER_WAIT
    moves_data = any(word in plain for word in ("memcpy", "reduce_", "dma", "write_with", "ub_"))
    return EventRole.TRANSFER if moves_data and not plain.endswith("kernel") else EventRole.OTHER


class Flows(Struct, frozen=True, eq=False):
    """Each leads from an instant on a host's thread to a task."""

    lane: Indexes
    """Its place in `Trace.lanes()`."""
    time: Ticks
    task: Indexes
    """Into the trace's events."""

    def completed(self, other: "Flows") -> "Flows":
        """With those of `other` that lead to further tasks."""
        new = ~np.isin(other.task, self.task)
        return Flows(
            np.append(self.lane, other.lane[new]),
            np.append(self.time, other.time[new]),
            np.append(self.task, other.task[new]),
        )


class StepMarker(Struct, frozen=True):
    number: int
    start: int
    on_device: bool = False


class RunEvents(Struct, frozen=True, eq=False, kw_only=True):
    """The arrays have one value per event of `trace`."""

    trace: Trace
    origin_ns: int
    """Tick 0 on the profiler's clock."""
    role: NDArray[np.uint8]
    note: Indexes
    """Into `notes`: a task's type, or an operator's call stack."""
    notes: tuple[str, ...]
    device: NDArray[np.int16]
    thread: Indexes
    """A task's stream. For a collective and its parts, a number that stands for their group."""
    calls: Flows
    """From the framework's operators."""
    launches: Flows
    """From CANN's launch calls."""
    steps: tuple[StepMarker, ...] = ()
    clock_mhz: float | None = None

    def events_of(self, *roles: EventRole) -> NDArray[np.intp]:
        return np.flatnonzero(np.logical_or.reduce([self.role == role.value for role in roles]))

    def tasks(self) -> Tasks:
        """Everything that ran on a device, in order of start."""
        events, rows = self.trace.events, self.events_of(EventRole.TASK, EventRole.COLLECTIVE)
        rows = rows[np.argsort(events.start[rows], kind="stable")]
        pairs, head = np.unique(
            (events.name[rows].astype(np.int64) << 32) + self.note[rows], return_inverse=True
        )
        heads = [
            TaskHead(self.trace.names[pair >> 32], task_type=self.notes[pair & 0xFFFFFFFF])
            for pair in pairs.tolist()
        ]
        is_collective = self.role[rows] == EventRole.COLLECTIVE
        numbers = {
            "duration_us": (events.end[rows] - events.start[rows]) / PS_PER_US,
            "device": self.device[rows].astype(np.float64),
            "stream": np.where(is_collective, np.nan, self.thread[rows]),
            "event": rows.astype(np.float64),
        }
        start_ns = (events.start[rows] + PS_PER_NS // 2) // PS_PER_NS + self.origin_ns
        tasks = Tasks.of(heads, head.astype(np.int32), start_ns, numbers)
        # Some versions show a collective on its stream as well as in its group's lane.
        if is_collective.any():
            tasks.role[tasks.role == TaskRole.COLLECTIVE] = TaskRole.HELPER
        tasks.role[is_collective] = TaskRole.COLLECTIVE
        return tasks


def lane_indexes(trace: Trace) -> Indexes:
    """Each event's place in `Trace.lanes()`."""
    sizes = [lane.stop - lane.first for _, lane in trace.lanes()]
    return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)


def connected(trace: Trace, role: NDArray[np.uint8], connection: NDArray[np.integer]) -> Flows:
    """To each task, from the longest of CANN's calls that has the task's connection id."""
    events, is_known = trace.events, connection != UNKNOWN
    tasks = np.flatnonzero(is_known & ((role == EventRole.TASK) | (role == EventRole.COLLECTIVE)))
    calls = np.flatnonzero(is_known & (role == EventRole.CANN_CALL))
    calls = calls[np.isin(connection[calls], connection[tasks])]
    calls = calls[np.argsort(events.start[calls] - events.end[calls], kind="stable")]
    keys, firsts = np.unique(connection[calls], return_index=True)
    tasks = tasks[np.isin(connection[tasks], keys)]
    source = calls[firsts[np.searchsorted(keys, connection[tasks])]]
    return Flows(lane_indexes(trace)[source], events.start[source], tasks.astype(np.int32))


def same_tasks(tasks: Tasks, among: Tasks) -> Indexes:
    """For each task, the one of `among` that starts with it, or `UNKNOWN`. Both are in order of start."""
    found = np.full(len(tasks), UNKNOWN, np.int32)
    if tasks.start_ns is None or among.start_ns is None:
        return found
    for roles in ((TaskRole.KERNEL,), (TaskRole.COLLECTIVE, TaskRole.HELPER)):
        rows, others = (np.flatnonzero(np.isin(each.role, roles)) for each in (tasks, among))
        if len(rows) and len(others):
            start = nearest(among.start_ns[others], tasks.start_ns[rows], _SAME_START // PS_PER_NS)
            # Of tasks that start together, the shortest of each file are the same.
            ties = among.role[others] * 1e15 + among.duration_us[others]
            match = paired(start, tasks.duration_us[rows], among.start_ns[others], ties)
            found[rows] = np.where(match == UNKNOWN, UNKNOWN, others[match])
    return found


def nearest(ascending: Ticks, wanted: Ticks, within: int) -> Ticks:
    """Each wanted value, moved to the nearest of `ascending` if that lies `within` reach."""
    after = np.searchsorted(ascending, wanted).clip(max=len(ascending) - 1)
    below, above = ascending[(after - 1).clip(min=0)], ascending[after]
    best = np.where(np.abs(wanted - below) < np.abs(above - wanted), below, above)
    return np.where(np.abs(best - wanted) <= within, best, wanted)


def paired(
    keys: Ticks, ties: NDArray[np.generic], other_keys: Ticks, other_ties: NDArray[np.generic]
) -> Indexes:
    """For each key, the row of `other_keys` that equals it, or `UNKNOWN`. `ties` order equal keys."""
    found = np.full(len(keys), UNKNOWN, np.int32)
    order, other_order = np.lexsort((ties, keys)), np.lexsort((other_ties, other_keys))
    keys, other_keys = keys[order], other_keys[other_order]
    first, stop = np.searchsorted(other_keys, keys), np.searchsorted(other_keys, keys, "right")
    place = np.minimum(first + np.arange(len(keys)) - np.searchsorted(keys, keys), stop - 1)
    found[order[stop > first]] = other_order[place[stop > first]]
    return found
