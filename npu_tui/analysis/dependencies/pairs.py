"""Edges between pipes: sets to waits, the file's own links, and barriers."""

import re
from collections import defaultdict

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from npu_tui.analysis.dependencies.nodes import (
    EVERY_PIPE,
    NONE,
    SYNC,
    WAIT,
    WORK,
    Mask,
    Nodes,
    Queue,
    Tolerance,
    runs_of,
)
from npu_tui.model.progress import Monitor
from npu_tui.model.trace import Core, Indexes, Trace

Numbers = NDArray[np.integer]
Edges = tuple[Numbers, Numbers]
"""Sources and targets."""

_GROUP = re.compile(r"(.*)[._]")


class Matching(Struct, frozen=True):
    """How much of the trace's synchronisation the graph holds."""

    flags: int = 0
    """Waits that were paired with a set."""
    links: int = 0
    """Flows and task edges that were used."""
    unmatched_waits: int = 0
    unmatched_sets: int = 0
    inferred_waits: int = 0
    """Those of the unmatched waits that were tied to work of the pipe they name."""
    unmatched_links: int = 0
    """Links that lack an end, or run backwards in time."""


class _Use(Struct, frozen=True, eq=False):
    """What one core does with one cross-core flag."""

    core: Core
    reach: str | None
    sets: Indexes
    waits: Indexes


def pair_up(
    trace: Trace, nodes: Nodes, tolerance: Tolerance, monitor: Monitor
) -> tuple[Indexes, Indexes, Matching]:
    """Every edge between queues, as sources and targets."""
    flagged = nodes.of_event[trace.dependencies.flagged]
    flagged, flag = flagged[flagged != NONE], trace.dependencies.flag[flagged != NONE]
    core = np.array([queue.core for queue in nodes.queues], np.intp)[nodes.queue_numbers(flagged)]
    work_of = {(queue.core, queue.pipe): queue for queue in nodes.queues}
    paired: list[Edges] = []
    inferred: list[Edges] = []
    crossing: dict[str, list[_Use]] = defaultdict(list)

    for run in runs_of(core * len(trace.dependencies.flags) + flag):
        monitor.check()
        members, number, which = flagged[run], int(core[run[0]]), trace.dependencies.flags[flag[run[0]]]
        sets, waits = (_by_time(nodes, members[nodes.kind[members] == kind]) for kind in (SYNC, WAIT))
        if which.cross_core:
            crossing[which.id].append(_Use(trace.cores[number], which.reach, sets, waits))
            continue
        source, found = _take_sets(nodes, sets, waits, tolerance)
        paired.append((source, waits[found]))
        if not found.all() and (queue := work_of.get((number, which.source or ""))):
            inferred.append(_without_sets(nodes, queue, waits[~found], tolerance, in_turn=not len(sets)))
    for uses in crossing.values():
        monitor.check()
        paired += _across_cores(nodes, uses, tolerance)

    links = _links(trace, nodes, tolerance)
    is_paired = np.zeros(len(nodes), bool)
    for source, target in paired:
        is_paired[source] = is_paired[target] = True
    flags = int(np.count_nonzero(is_paired & (nodes.kind == WAIT)))
    is_paired[links[0]] = is_paired[links[1]] = True
    matching = Matching(
        flags=flags,
        links=len(links[0]),
        unmatched_waits=int(np.count_nonzero(~is_paired & (nodes.kind == WAIT))),
        unmatched_sets=int(np.count_nonzero(~is_paired[flagged] & (nodes.kind[flagged] == SYNC))),
        inferred_waits=sum(len(target) for _, target in inferred),
        unmatched_links=trace.dependencies.loose_links + len(trace.dependencies.link_source) - len(links[0]),
    )
    sources, targets = zip(links, *paired, *inferred, *_barriers(trace, nodes, tolerance), strict=True)
    return np.concatenate(sources, dtype=np.int32), np.concatenate(targets, dtype=np.int32), matching


def _by_time(nodes: Nodes, members: Indexes) -> Indexes:
    return members[np.argsort(nodes.done[members], kind="stable")]


def _take_sets(nodes: Nodes, sets: Numbers, waits: Numbers, tolerance: Tolerance) -> tuple[Numbers, Mask]:
    fired = np.maximum.accumulate(nodes.start[sets])
    return _first_in_first_out(sets, fired, nodes.done[waits] + tolerance.rounding)


def _first_in_first_out(sets: Numbers, fired: Numbers, released: Numbers) -> tuple[Numbers, Mask]:
    """The sets that are taken, and which waits take one.

    A wait takes the oldest set that is left, if that has happened by its release. So a set that is lost
    leaves one wait unmatched, and does not shift all the later pairs.
    """
    available = np.searchsorted(fired, released, "right")
    turn = np.arange(len(released))
    taken = turn + np.minimum(np.minimum.accumulate(available - turn), 1)
    found = np.diff(taken, prepend=0) > 0
    return sets[taken[found] - 1], found


def _without_sets(
    nodes: Nodes, named: Queue, waits: Numbers, tolerance: Tolerance, *, in_turn: bool
) -> Edges:
    """Ties waits to the work of the pipe that they name, if it ended just then.

    With `in_turn`, the others take that pipe's batches of work in order. They did not block, but a replay
    that lacked them would let a faster pipe run ahead of its buffers.
    """
    work, released = nodes.work_in(named), nodes.done[waits] + tolerance.rounding
    source = np.append(work, NONE)[np.searchsorted(nodes.done[work], released, "right") - 1]
    source[nodes.done[source] < nodes.done[waits] - tolerance.handover] = NONE
    if in_turn:
        kind = nodes.kind[named.nodes]
        batch = np.cumsum(kind == WAIT)[kind == WORK]
        last = work[np.diff(batch, append=-1) != 0] if batch.any() else work
        taken, found = _first_in_first_out(last, nodes.done[last], released)
        source[found] = np.maximum(source[found], taken)
    return source[source != NONE], waits[source != NONE]


def _across_cores(nodes: Nodes, uses: list[_Use], tolerance: Tolerance) -> list[Edges]:
    """A set that does not say whom it signals is taken to join the cube and vector sides of one group if both
    use its flag, and else all the cores that set it. A core that ever sets it too late is not one of those.
    """
    edges: list[Edges] = []
    setters = [use for use in uses if len(use.sets)]
    for waiter in (use for use in uses if len(use.waits)):
        reaching = [each for each in setters if _reaches(each, waiter.core)]
        for setter in reaching or [each for each in setters if each.reach is None]:
            source, found = _take_sets(nodes, setter.sets, waiter.waits, tolerance)
            if reaching or found[: len(setter.sets)].all():
                edges.append((source, waiter.waits[found]))
    return edges


def _reaches(setter: _Use, core: Core) -> bool:
    if setter.reach == "side":
        return setter.core.side == core.side
    if setter.reach == "siblings":
        return setter.core.side == core.side and group_of(setter.core) == group_of(core)
    return _are_partners(setter.core, core)


def _are_partners(first: Core, second: Core) -> bool:
    return group_of(first) == group_of(second) and first.side != second.side


def group_of(core: Core) -> str:
    """`core3` for `core3.veccore1`: what a cube core shares with its vector cores."""
    match = _GROUP.match(core.name)
    return match[1] if match else ""


def _links(trace: Trace, nodes: Nodes, tolerance: Tolerance) -> Edges:
    dependencies, events = trace.dependencies, trace.events
    source, target = nodes.of_event[dependencies.link_source], nodes.of_event[dependencies.link_target]
    whole = (source != NONE) & (target != NONE)
    source, target = source[whole], target[whole]
    forward = events.end[nodes.event[source]] <= nodes.begin[target] + tolerance.handover
    return source[forward], target[forward]


def _barriers(trace: Trace, nodes: Nodes, tolerance: Tolerance) -> list[Edges]:
    """A barrier of all pipes follows the last work of each, and precedes its next."""
    edges: list[Edges] = []
    for scalar, queues in nodes.cores():
        lanes = [lane for lane in trace.cores[scalar.core].lanes if lane.name == EVERY_PIPE] if scalar else []
        for lane in lanes:
            rows = lane.first + np.flatnonzero(trace.events.kind[lane.first : lane.stop] == SYNC)
            barriers = nodes.of_event[rows]
            for queue in queues:
                work = nodes.work_in(queue)
                begun = np.searchsorted(nodes.start[work], nodes.done[barriers] - tolerance.rounding)
                before, after = np.append(work, NONE)[[begun - 1, begun]]
                held = (before != NONE) & (nodes.done[before] <= nodes.done[barriers] + tolerance.handover)
                edges += [(before[held], barriers[held]), (barriers[after != NONE], after[after != NONE])]
    return edges
