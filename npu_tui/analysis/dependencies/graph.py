"""The dependency graph: what each node must follow, and which of those held it up in the recorded run."""

from enum import IntEnum
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from npu_tui.analysis.dependencies.nodes import NONE, SYNC, WAIT, WORK, Nodes, Queue, Tolerance, build_nodes
from npu_tui.analysis.dependencies.pairs import Matching, pair_up
from npu_tui.model.intervals import Ticks
from npu_tui.model.language import tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.trace import Indexes, Trace

_NEGLIGIBLE = 20
"""A pause is not blamed on the scalar unit if the work before or after it is this many times as long."""


class Why(IntEnum):
    """How a node's cause held it."""

    ORDER = 0
    """It comes first on the same pipe."""
    RELEASE = 1
    """It set the flag, or is the other end of a link or barrier."""
    ISSUE = 2
    """The scalar unit had got no further."""
    BACKLOG = 3
    """The scalar unit stood still until that pipe moved on, as it does when the pipe's queue is full."""


class Pause(IntEnum):
    """What the time between a node's cause and the node is."""

    SYNC = 0
    STALL = 1
    """The scalar unit did nothing, for no longer than a fetch from memory takes."""
    UNEXPLAINED = 2


class Graph(Struct, frozen=True, eq=False, kw_only=True):
    """The arrays have an entry per node, and NONE where there is no such edge."""

    trace: Trace
    nodes: Nodes
    tolerance: Tolerance
    matching: Matching
    start: int
    end: int
    """The span: from the first work on any core to the last."""
    core_start: dict[int, int]
    sources: Indexes
    targets: Indexes
    """Every edge of flags, links and barriers."""
    previous: Indexes
    """The work before it on its pipe, or the set that followed that work."""
    gate: Indexes
    """The last wait that its pipe passed."""
    release: Indexes
    """The latest of its sources."""
    issuing: Indexes
    """The scalar instruction that was still running when the node was issued."""
    cause: Indexes
    why: NDArray[np.uint8]
    pause: NDArray[np.uint8]

    def ready(self, nodes: Any) -> Ticks:
        """When their causes let some nodes go; for a node without one, when its core started."""
        cause = self.cause[nodes]
        ready = self.nodes.done[cause]
        roots = np.flatnonzero(cause == NONE)
        if len(roots):
            own = roots + (nodes.start or 0) if isinstance(nodes, slice) else nodes[roots]
            numbers = self.nodes.queue_numbers(own.astype(np.int32))
            ready[roots] = [self.core_start[self.nodes.queues[number].core] for number in numbers]
        return ready


def build_graph(trace: Trace, monitor: Monitor = UNWATCHED) -> Graph | None:
    """None if the trace records no dependencies, or no work."""
    busy = [lane.busy for _, lane in trace.lanes() if lane.role != "other" and len(lane.busy)]
    if not trace.dependencies or not busy:
        return None
    nodes, tolerance = build_nodes(trace, monitor), Tolerance.of(trace)
    monitor.step(tr("Pairing flags"))
    sources, targets, matching = pair_up(trace, nodes, tolerance, monitor)
    core_start: dict[int, int] = {}
    for queue in nodes.queues:
        core_start[queue.core] = min(int(nodes.start[queue.first]), core_start.get(queue.core, trace.end))
    graph = Graph(
        trace=trace,
        nodes=nodes,
        tolerance=tolerance,
        matching=matching,
        start=min(int(each.start[0]) for each in busy),
        end=max(int(each.end[-1]) for each in busy),
        core_start=core_start,
        sources=sources,
        targets=targets,
        previous=np.empty(len(nodes), np.int32),
        gate=np.empty(len(nodes), np.int32),
        release=latest_sources(sources, targets, nodes.done),
        issuing=np.full(len(nodes), NONE, np.int32),
        cause=np.empty(len(nodes), np.int32),
        why=np.zeros(len(nodes), np.uint8),
        pause=np.zeros(len(nodes), np.uint8),
    )
    for scalar, queues in nodes.cores():
        for queue in filter(None, (scalar, *queues)):
            monitor.step(tr("Linking instructions"), queue.first / len(nodes))
            _order(graph, queue)
            _choose_causes(graph, queue)
        if scalar:
            _blame_issue(graph, scalar, queues)
            _blame_backlog(graph, scalar, queues)
    return graph


def latest_sources(sources: Indexes, targets: Indexes, done: NDArray[Any]) -> Indexes:
    latest = np.full(len(done) - 1, NONE, np.int32)
    latest[targets] = sources
    later = np.flatnonzero(done[sources] > done[latest[targets]])
    later = later[np.argsort(done[sources[later]], kind="stable")]
    latest[targets[later]] = sources[later]
    return latest


def _order(graph: Graph, queue: Queue) -> None:
    """Sets are recorded when they fire, often amid later work, so times decide what they follow."""
    nodes, own, rounding = graph.nodes, queue.nodes, graph.tolerance.rounding
    kind, done = nodes.kind[own], nodes.done[own]
    is_work, is_wait = kind == WORK, kind == WAIT
    work, waits, others = np.flatnonzero(is_work), np.flatnonzero(is_wait), np.flatnonzero(~is_work)

    finished = np.cumsum(is_work, dtype=np.int32) - is_work
    by_time = np.searchsorted(done[work], done[others] + rounding, "right")
    finished[others] = np.minimum(finished[others], by_time)
    previous = np.append(work + queue.first, NONE)[finished - 1]
    syncs = np.flatnonzero(kind[:-1] == SYNC)
    follows = (finished[syncs] == finished[syncs + 1]) & (
        done[syncs] <= nodes.begin[own][syncs + 1] + rounding
    )
    previous[syncs[follows] + 1] = syncs[follows] + queue.first
    graph.previous[own] = previous

    passed = np.cumsum(is_wait, dtype=np.int32) - is_wait
    released = np.append(np.maximum.accumulate(done[waits]), nodes.done[NONE])
    latest = np.where(is_work, nodes.start[own], done) + rounding
    early = np.flatnonzero(released[passed - 1] > latest)
    passed[early] = np.searchsorted(released[:-1], latest[early], "right")
    gate = np.append(waits + queue.first, NONE)[passed - 1]
    # A wait that passed while the set's work was still running stands behind the set in the program.
    behind = nodes.done[gate[syncs]] < nodes.done[previous[syncs]] - graph.tolerance.handover
    gate[syncs[behind]] = NONE
    graph.gate[own] = gate


def _choose_causes(graph: Graph, queue: Queue) -> None:
    """The latest of a node's edges is its cause. A tie goes to its own pipe: such a wait did not block."""
    nodes, own, tolerance = graph.nodes, queue.nodes, graph.tolerance
    previous, gate, release = graph.previous[own], graph.gate[own], graph.release[own]
    cause = np.where(nodes.done[gate] > nodes.done[previous], gate, previous)
    blocked = nodes.done[release] > nodes.done[cause]
    graph.cause[own] = np.where(blocked, release, cause)
    graph.why[own][blocked] = Why.RELEASE

    ready, begin = graph.ready(own), nodes.begin[own]
    # A barrier that is recorded with its wait costs only what is left after it.
    np.copyto(begin, np.minimum(ready, nodes.done[own]), where=(nodes.kind[own] == SYNC) & (ready > begin))
    late = np.flatnonzero(begin - ready > tolerance.handover)
    was_waiting = nodes.start[own][late] <= ready[late] + tolerance.rounding
    sender = release[late]
    is_remote = np.array([each.core != queue.core for each in nodes.queues])[nodes.queue_numbers(sender)]
    in_flight = blocked[late] & (nodes.kind[own][late] == WAIT) & (was_waiting | is_remote)
    in_flight &= begin[late] - ready[late] <= tolerance.miss
    graph.pause[own][late[~in_flight]] = Pause.UNEXPLAINED


def scalar_progress(nodes: Nodes, scalar: Queue) -> tuple[Ticks, NDArray[np.intp]]:
    """After each of its nodes, the time that the scalar unit has reached and the node that reached it."""
    done = nodes.done[scalar.nodes]
    reached = np.maximum.accumulate(done)
    leader = np.maximum.accumulate(np.where(done == reached, np.arange(scalar.first, scalar.stop), 0))
    return reached, np.append(leader, NONE)


def _blame_issue(graph: Graph, scalar: Queue, queues: list[Queue]) -> None:
    """An instruction that starts late, just as the scalar unit is active, was issued only then."""
    nodes, tolerance = graph.nodes, graph.tolerance
    reached, leader = scalar_progress(nodes, scalar)
    prompt = round(graph.trace.cycle) + tolerance.rounding
    for queue in queues:
        own = queue.nodes
        ready = graph.ready(own)
        late = np.flatnonzero(nodes.start[own] - ready > prompt)
        ready, late = ready[late], late + queue.first
        start, begin = nodes.start[late], nodes.begin[late]
        passed = np.searchsorted(reached, start, "right")
        last, following = leader[passed - 1], np.minimum(passed + scalar.first, scalar.stop - 1)
        since = np.maximum(nodes.done[last], graph.core_start[scalar.core])
        resumes = (passed < len(reached)) & (nodes.begin[following] <= start + tolerance.handover)
        running = resumes & (nodes.begin[following] < start) & (nodes.kind[following] == WORK)
        idle = np.where(running, nodes.begin[following], start) - since

        chosen = (resumes | (idle <= tolerance.handover)) & (begin - start <= tolerance.handover)
        is_slight = (start - ready) * _NEGLIGIBLE <= _work_beside(nodes, queue, late)
        # What goes on just after its flag was waiting for that, however busy the scalar unit is.
        cause, is_released = graph.cause[late], graph.why[late] == Why.RELEASE
        is_slight |= is_released | ((nodes.kind[cause] == WAIT) & (graph.why[cause] == Why.RELEASE))
        chosen &= (start - ready > tolerance.handover) | (~is_slight & (running | (since > ready)))
        late, idle = late[chosen], idle[chosen]
        graph.cause[late], graph.why[late] = last[chosen], Why.ISSUE
        graph.issuing[late] = np.where(running, following, NONE)[chosen]
        graph.pause[late] = np.searchsorted((tolerance.handover, tolerance.miss), idle)


def _work_beside(nodes: Nodes, queue: Queue, members: NDArray[np.intp]) -> Ticks:
    """The longer of the work before each node and the work that it is, or that comes next."""
    work = nodes.work_in(queue)
    lengths = np.append(nodes.done[work] - nodes.begin[work], 0)
    following = np.searchsorted(work, members)
    return np.maximum(lengths[following - 1], lengths[following])


def _blame_backlog(graph: Graph, scalar: Queue, queues: list[Queue]) -> None:
    """A stalled scalar unit leaves a gap. It waited for a pipe if it resumes just as that pipe moves on."""
    nodes, tolerance = graph.nodes, graph.tolerance
    stalled = np.flatnonzero(graph.pause[scalar.nodes] == Pause.UNEXPLAINED) + scalar.first
    is_unreleased = (graph.release[stalled] == NONE) | (
        nodes.begin[stalled] - nodes.start[stalled] > tolerance.handover
    )
    stalled = stalled[~((nodes.kind[stalled] == WAIT) & is_unreleased)]
    if not len(stalled):
        return
    begin = nodes.begin[stalled]
    graph.pause[stalled[begin - graph.ready(stalled) <= tolerance.miss]] = Pause.STALL
    mover = np.full(len(stalled), NONE)
    for queue in queues:
        own = queue.nodes
        free = np.flatnonzero((graph.why[own] != Why.ISSUE) | (nodes.kind[own] == WORK)) + queue.first
        free = free[np.argsort(nodes.done[free], kind="stable")]
        last = np.append(free, NONE)[
            np.searchsorted(nodes.done[free], begin + tolerance.rounding, "right") - 1
        ]
        is_later = (nodes.done[last] > nodes.done[mover]) & (nodes.start[last] < begin)
        mover = np.where(is_later, last, mover)
    found = nodes.done[mover] >= begin - tolerance.handover
    stalled = stalled[found]
    graph.cause[stalled], graph.why[stalled], graph.pause[stalled] = mover[found], Why.BACKLOG, Pause.SYNC
