"""Why an instruction started when it did: the chain of waits behind it, in words."""

from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Literal

import numpy as np
from msgspec import Struct

from npu_tui.analysis.dependencies.graph import Graph, Pause, Why
from npu_tui.analysis.dependencies.nodes import NONE, SCALAR, SYNC, WAIT, WORK
from npu_tui.analysis.dependencies.path import STEPS_PER_CHECK, longest_chain
from npu_tui.analysis.source import user_frame
from npu_tui.model.language import in_sequence, marked, tr
from npu_tui.model.pipes import COMPUTE_PIPES, PIPES
from npu_tui.model.progress import Monitor
from npu_tui.model.trace import Core
from npu_tui.model.units import ticks

Reason = Literal["data", "buffer", "barrier", "issue", "backlog", "queue"]

MOST_STEPS = 8
_STEPS_IN_SENTENCE = 2
_COPYING_PIPES = ("MTE1", "MTE2", "MTE3", "FIXP")
_PHRASES: dict[Reason, tuple[str, str]] = {
    # By itself, and after a clause that ends in the one who waits.
    "data": (marked("{waiter} waits for {work}"), marked("{clause}, which waited for {work}")),
    "buffer": (
        marked("{waiter} waits for {pipe} to free its buffer"),
        marked("{clause}, which waited for {pipe} to free its buffer"),
    ),
    "barrier": (
        marked("{waiter} waits at a barrier for {work}"),
        marked("{clause}, which waited at a barrier for {work}"),
    ),
    "issue": (
        marked("{waiter} waits for the scalar unit to issue it"),
        marked("{clause}, which waited for the scalar unit to issue it"),
    ),
    "backlog": (
        marked("{waiter} stalls, probably on a full queue, behind {work}"),
        marked("{clause}, which stalled, probably on a full queue, behind {work}"),
    ),
    "queue": (
        marked("{waiter} queues behind earlier work, back to {work}"),
        marked("{clause}, which queued behind earlier work, back to {work}"),
    ),
}


class Step(Struct, frozen=True):
    """`waiting` could not go on until `cause` had. Both are events."""

    waiting: int
    cause: int
    reason: Reason
    phrase: str
    """Such as `VECTOR waits for MTE2's copy at add.cpp:41`."""


class WaitChain(Struct, frozen=True):
    """Latest first: each step's cause is the one that waits in the next."""

    steps: tuple[Step, ...]
    sentence: str


def short_frame(code: str) -> str:
    """The user's `file:line` of a stack, without the folder."""
    return user_frame(code).replace("\\", "/").rpartition("/")[2]


def explain_event(graph: Graph, event: int, monitor: Monitor) -> WaitChain | None:
    node = int(graph.nodes.of_event[event])
    if node == NONE:
        return None
    idle_from = int(graph.nodes.done[graph.previous[node]])
    return _Teller(graph, monitor).tell(node, idle_from)


def explain_gap(graph: Graph, core: Core, start: int, end: int, monitor: Monitor) -> WaitChain | None:
    """A gap is explained by the main pipe's next work or, if there is none, by the core's last."""
    nodes, teller = graph.nodes, _Teller(graph, monitor)
    working = {pipe: lane.busy for pipe, lane in core.pipes.items() if len(lane.busy)}
    main = max((p for p in COMPUTE_PIPES if p in working), key=lambda p: working[p].total, default=None)
    if main is None:
        return None
    queues = {queue.pipe: queue for queue in nodes.queues if graph.trace.cores[queue.core] is core}
    work = nodes.work_in(queues[main])
    work = work[nodes.done[work] > nodes.begin[work]]
    following = np.searchsorted(nodes.start[work], (start + end + 1) // 2)
    if following < len(work):
        return teller.tell(int(work[following]), start)
    work = nodes.work_in(queues[max(working, key=lambda pipe: working[pipe].end[-1])])
    last = int(work[np.argmax(nodes.done[work])])
    return teller.tell(last, start, finished=main)


def _leading(reasons: list[Reason]) -> Reason:
    """A flag that was set as soon as it was issued says nothing about its own pipe."""
    if reasons[-1] == "issue" and reasons[0] != "barrier":
        return "issue"
    return "barrier" if "barrier" in reasons else reasons[0]


class _Teller:
    def __init__(self, graph: Graph, monitor: Monitor) -> None:
        self._graph, self._nodes, self._monitor = graph, graph.nodes, monitor
        chain = [] if graph.trace.has_pipes else longest_chain(graph, monitor).tolist()
        self._before_on_chain = {later: earlier for earlier, later in pairwise(chain)}

    def tell(self, node: int, since: int, finished: str = "") -> WaitChain:
        """The chain behind `node`, as far back as bears on the time from `since`.

        `finished` is the main pipe, where `node` is the core's last work after that pipe's.
        """
        graph, event, home = self._graph, self._nodes.event, self._nodes.queue_of(node).core
        steps, clause, told = [], "", 0
        if finished:
            work = self._work(node, home)
            clause, told = (
                tr("{pipe} has finished, and the core ends with {work}", pipe=finished, work=work),
                1,
            )
        for waiting, cause, reason in islice(self._hops(node, since), MOST_STEPS):
            alone, continued = _PHRASES[reason]
            phrase = self._phrase(alone, reason, cause, home, waiter=self._subject(waiting, home))
            steps.append(Step(int(event[waiting]), int(event[cause]), reason, phrase))
            # Work that ran back to back, all of it while the first was waiting, is told as one.
            is_one_run = reason == "queue" and self._nodes.start[cause] >= since - graph.tolerance.handover
            if not clause:
                clause, told = phrase, 1
            elif told < _STEPS_IN_SENTENCE and not is_one_run:
                clause, told = self._phrase(continued, reason, cause, home, clause=clause), told + 1
        sentences = [tr("{clause}.", clause=clause or self._no_cause(node, home))]
        if self._nodes.kind[node] == WAIT and graph.release[node] not in (NONE, graph.cause[node]):
            sentences.insert(0, tr("This wait does not block, as its flag is already set."))
        if steps:
            sentences.append(self._later_input(node, home) or self._unexplained(node))
        return WaitChain(tuple(steps), in_sequence(sentences))

    def _phrase(self, message: str, reason: Reason, cause: int, home: int, **opening: str) -> str:
        phrase = tr(message, work=self._work(cause, home), pipe=self._pipe(cause, home), **opening)
        line = self._line(cause) if reason in ("buffer", "issue") else ""
        return tr("{clause} (after {line})", clause=phrase, line=line) if line else phrase

    def _later_input(self, node: int, home: int) -> str:
        """On the critical chain a task leads to the one before it, which need not be its last input."""
        last = int(self._graph.release[node])
        if self._before_on_chain.get(node, last) == last:
            return ""
        return tr("That is its step on the critical chain; {work} ended later.", work=self._work(last, home))

    def _hops(self, node: int, since: int) -> Iterator[tuple[int, int, Reason]]:
        seen = {node}
        while hop := self._hop(node):
            cause, reason = hop
            if cause in seen:
                return
            yield node, cause, reason
            seen.add(node := cause)
            is_earlier = self._nodes.start[cause] < since - self._graph.tolerance.handover
            if reason == "issue" or (is_earlier and len(seen) > _STEPS_IN_SENTENCE):
                return

    def _hop(self, node: int) -> tuple[int, Reason] | None:
        """The work that held `node` up. Sets and waits on the way only pass it on, and give the reason."""
        graph, nodes = self._graph, self._nodes
        if not graph.trace.has_pipes and graph.release[node] != NONE:
            return self._before_on_chain.get(node, int(graph.release[node])), "data"
        reasons: list[Reason] = []
        seen: set[int] = set()
        signal = NONE
        while node not in seen:
            seen.add(node)
            cause, why = int(graph.cause[node]), graph.why[node]
            if graph.pause[node] == Pause.UNEXPLAINED and why != Why.RELEASE:
                break
            if why == Why.RELEASE and nodes.queue_of(cause).core != nodes.queue_of(node).core:
                # The scalar unit waits for another core on behalf of all the pipes that it feeds.
                reasons.clear()
            if why != Why.ORDER:
                reasons.append(self._reason(node, cause))
                signal = cause if why == Why.RELEASE else signal
            if graph.issuing[node] != NONE:
                cause = int(graph.issuing[node])
            if cause == NONE:
                break
            if nodes.kind[cause] == WORK:
                if not reasons:
                    return self._head_of_run(cause), "queue"
                return cause, _leading(reasons)
            node = cause
        return None if signal == NONE else (signal, "data")

    def _reason(self, node: int, cause: int) -> Reason:
        graph, nodes = self._graph, self._nodes
        if graph.why[node] != Why.RELEASE:
            return "issue" if graph.why[node] == Why.ISSUE else "backlog"
        if nodes.kind[node] == SYNC or (nodes.kind[node] == WORK and nodes.kind[cause] == SYNC):
            return "barrier"
        source, target = nodes.queue_of(cause), nodes.queue_of(node)
        # A flag against the flow of data hands a buffer back.
        is_upstream = (
            nodes.kind[node] == WAIT
            and source.core == target.core
            and SCALAR not in (source.pipe, target.pipe)
            and {source.pipe, target.pipe} <= set(PIPES)
            and PIPES.index(source.pipe) > PIPES.index(target.pipe)
        )
        return "buffer" if is_upstream else "data"

    def _head_of_run(self, node: int) -> int:
        """The first of the instructions that one pipe ran back to back up to `node`."""
        graph, head = self._graph, node
        cause, why, pause, kind = graph.cause.data, graph.why.data, graph.pause.data, self._nodes.kind.data
        in_order, unexplained = Why.ORDER.value, Pause.UNEXPLAINED.value
        while why[node] == in_order and pause[node] != unexplained and NONE < cause[node] < node:
            node = cause[node]
            if kind[node] == WORK:
                head = node
            if not node % STEPS_PER_CHECK:
                self._monitor.check()
        return head

    def _pipe(self, node: int, home: int) -> str:
        queue = self._nodes.queue_of(node)
        return (
            queue.pipe if queue.core == home else f"{self._graph.trace.cores[queue.core].name} {queue.pipe}"
        )

    def _subject(self, node: int, home: int) -> str:
        return self._pipe(node, home) if self._graph.trace.has_pipes else self._work(node, home)

    def _line(self, node: int) -> str:
        trace = self._graph.trace
        return short_frame(trace.codes[trace.events.code[self._nodes.event[node]]])

    def _work(self, node: int, home: int) -> str:
        trace, event = self._graph.trace, int(self._nodes.event[node])
        name, lane = trace.name_of(event), trace.lane_of(event)[1]
        if lane.role == "task":
            return tr("{task} on {core}", task=name, core=lane.name)
        # MOV_SPR_XN and its like only set a register.
        if lane.name in _COPYING_PIPES and self._nodes.kind[node] == WORK and "SPR" not in name:
            name = tr("copy")
        work = tr("{pipe}'s {opcode}", pipe=self._pipe(node, home), opcode=name or tr("work"))
        return tr("{work} at {line}", work=work, line=line) if (line := self._line(node)) else work

    def _no_cause(self, node: int, home: int) -> str:
        graph, waiter = self._graph, self._subject(node, home)
        wait = node if self._nodes.kind[node] == WAIT else int(graph.cause[node])
        if wait != NONE and self._nodes.kind[wait] == WAIT and graph.pause[wait] == Pause.UNEXPLAINED:
            flag = graph.trace.flag_of(int(self._nodes.event[wait]))
            source = flag and (tr("another core") if flag.cross_core else flag.source)
            return tr(
                "{waiter} waits for {source}, but the trace does not show what released it",
                waiter=waiter,
                source=source or tr("a flag"),
            )
        if graph.pause[node] == Pause.UNEXPLAINED:
            return tr("Nothing in the trace explains why {waiter} starts only then", waiter=waiter)
        return tr("{waiter} waits for nothing: no work comes before it", waiter=waiter)

    def _unexplained(self, node: int) -> str:
        """A remark on how long after its cause `node` went on, where the trace does not account for that."""
        graph, nodes = self._graph, self._nodes
        wait = int(graph.cause[node])
        if graph.pause[node] != Pause.UNEXPLAINED and wait != NONE and nodes.kind[wait] == WAIT:
            node = wait
        if graph.pause[node] != Pause.UNEXPLAINED or graph.cause[node] == NONE:
            return ""
        pause = int(nodes.begin[node] - nodes.done[graph.cause[node]])
        return tr("The trace does not explain the last {time}.", time=ticks(graph.trace, pause))
