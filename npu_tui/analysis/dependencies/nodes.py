"""A trace's instructions as nodes, in the order in which each pipe takes them."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from npu_tui.model.intervals import Ticks
from npu_tui.model.language import tr
from npu_tui.model.progress import Monitor
from npu_tui.model.trace import Core, Indexes, Kind, Lane, Trace

Mask = NDArray[np.bool_]

NONE = -1
"""No node. Arrays that it may index have one more entry, at their end."""
WORK, WAIT, SYNC = Kind.WORK.value, Kind.WAIT.value, Kind.SYNC.value
SCALAR = "SCALAR"
EVERY_PIPE = "ALL"
"""The lane of barriers that stop a whole core."""

_PIPE_OF_LANE = {
    "PUSHQ": "VECTOR",
    **dict.fromkeys(("FLOWCTRL", "FLOWCONTROL", "FC", "EVENT", EVERY_PIPE), SCALAR),
}
"""Lanes that are no pipe, but hold instructions that one executes."""


class Tolerance(Struct, frozen=True):
    """In ticks."""

    rounding: int
    """How far two records of one instant can differ."""
    handover: int
    """The longest pause between an instruction and the next that needs no other explanation."""
    miss: int
    """The longest round trip to memory: an instruction fetch, or a flag on its way to another core."""

    @classmethod
    def of(cls, trace: Trace) -> "Tolerance":
        # The simulator rounds `ts` and `dur` to a nanosecond each, and keeps them in single precision.
        rounding = 1 if trace.unit == "cycles" else 1100 + (abs(trace.end) >> 23)
        return cls(rounding, round(10 * trace.cycle) + rounding, round(600 * trace.cycle))


class Queue(Struct, frozen=True):
    """Nodes `first` to `stop - 1`: one pipe of one core, or one lane of tasks."""

    core: int
    pipe: str
    """For tasks, the name of their group of lanes."""
    first: int
    stop: int

    @property
    def nodes(self) -> slice:
        return slice(self.first, self.stop)


class Nodes(Struct, frozen=True, eq=False):
    """A pipe is a server: where its instructions overlap, each is charged what it adds to those before."""

    queues: tuple[Queue, ...]
    event: Indexes
    of_event: Indexes
    kind: NDArray[np.uint8]
    start: Ticks
    begin: Ticks
    """When the node's own time begins. A wait has none."""
    done: Ticks
    """When it ends and, if it is work, all the work before it has. Has an entry for NONE."""
    spanned: Mask
    """Work on a pipe or a task lane, which is what a span measures."""

    def __len__(self) -> int:
        return len(self.event)

    def queue_numbers(self, nodes: Indexes) -> NDArray[np.intp]:
        return np.searchsorted(np.array([queue.first for queue in self.queues], np.int32), nodes, "right") - 1

    def queue_of(self, node: int) -> Queue:
        return self.queues[self.queue_numbers(np.array([node], np.int32))[0]]

    def cores(self) -> Iterator[tuple[Queue | None, list[Queue]]]:
        """For each core, its scalar unit and its other queues."""
        by_core = defaultdict(list)
        for queue in self.queues:
            by_core[queue.core].append(queue)
        for queues in by_core.values():
            scalar = next((queue for queue in queues if queue.pipe == SCALAR), None)
            yield scalar, [queue for queue in queues if queue is not scalar]

    def work_in(self, queue: Queue) -> NDArray[np.intp]:
        return np.flatnonzero(self.kind[queue.nodes] == WORK) + queue.first


def build_nodes(trace: Trace, monitor: Monitor) -> Nodes:
    events, queues, parts, stop = trace.events, [], [np.zeros(0, np.int32)], 0
    spanned = events.kind == WORK
    for number, core in enumerate(trace.cores):
        monitor.step(tr("Ordering instructions"), number / len(trace.cores))
        for lane in core.lanes:
            if lane.role == "other":
                spanned[lane.first : lane.stop] = False
        for pipe, lanes in _queues_of(core):
            rows = np.concatenate([np.arange(lane.first, lane.stop, dtype=np.int32) for lane in lanes])
            rows = rows[events.kind[rows] != Kind.MARK.value]
            start = events.start[rows]
            # What takes no time goes before what starts with it and lasts.
            key = 2 * start + (events.end[rows] > start)
            if len(rows):
                parts.append(rows[np.argsort(key, kind="stable")] if (key[1:] < key[:-1]).any() else rows)
                queues.append(Queue(number, pipe, stop, stop := stop + len(rows)))

    event = np.concatenate(parts)
    of_event = np.full(len(events), NONE, np.int32)
    of_event[event] = np.arange(len(event), dtype=np.int32)
    kind, start, done = events.kind[event], events.start[event], np.append(events.end[event], -(2**62))
    begin = np.where(kind == WAIT, done[:-1], start)
    nodes = Nodes(tuple(queues), event, of_event, kind, start, begin, done, spanned[event])
    for queue in queues:
        work = nodes.work_in(queue)
        done[work] = finished = np.maximum.accumulate(done[work])
        begin[work[1:]] = np.maximum(start[work[1:]], finished[:-1])
    return nodes


def _queues_of(core: Core) -> list[tuple[str, list[Lane]]]:
    by_pipe = defaultdict(list)
    for lane in core.lanes:
        if lane.role == "pipe":
            by_pipe[lane.name].append(lane)
        elif lane.name in _PIPE_OF_LANE and core.pipes:
            by_pipe[_PIPE_OF_LANE[lane.name]].append(lane)
    return [*by_pipe.items(), *((core.name, [lane]) for lane in core.lanes if lane.role == "task")]


def runs_of(keys: NDArray[np.integer]) -> list[NDArray[np.intp]]:
    """The positions of each distinct key, in order."""
    if not len(keys):
        return []
    # numpy sorts 16-bit keys by radix, several times as fast.
    order = np.argsort(keys.astype(np.uint16) if keys.max() < 2**16 else keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
