"""Why an instruction started when it did: the chain of waits behind it, in words."""

from collections.abc import Iterator
from itertools import islice
from typing import Literal

import numpy as np
from msgspec import Struct

from npu_tui.analysis.dependencies.graph import Graph, Pause, Why
from npu_tui.analysis.dependencies.nodes import NONE, SCALAR, SYNC, WAIT, WORK
from npu_tui.analysis.dependencies.path import STEPS_PER_CHECK
from npu_tui.analysis.source import user_frame
from npu_tui.model.pipes import COMPUTE_PIPES, PIPES
from npu_tui.model.progress import Monitor
from npu_tui.model.trace import Core
from npu_tui.model.units import ticks

Reason = Literal["data", "buffer", "barrier", "issue", "backlog", "queue"]

MOST_STEPS = 8
_STEPS_IN_SENTENCE = 2
_COPYING_PIPES = ("MTE1", "MTE2", "MTE3", "FIXP")
_PHRASES: dict[Reason, tuple[str, str, str]] = {
    # The verb now, the verb earlier in the chain, and its object.
    "data": ("waits for", "waited for", "{work}"),
    "buffer": ("waits for", "waited for", "{pipe} to free its buffer{place}"),
    "barrier": ("waits at", "waited at", "a barrier for {work}"),
    "issue": ("waits for", "waited for", "the scalar unit to issue it{place}"),
    "backlog": ("stalls,", "stalled,", "probably on a full queue, behind {work}"),
    "queue": ("queues behind", "queued behind", "earlier work, back to {work}"),
}


class Step(Struct, frozen=True):
    """`waiting` could not go on until `cause` had. Both are events."""

    waiting: int
    cause: int
    reason: Reason
    phrase: str
    """Such as `VECTOR waits for MTE2's copy at add.cpp:41`."""


class Chain(Struct, frozen=True):
    """Latest first: each step's cause is the one that waits in the next."""

    steps: tuple[Step, ...]
    sentence: str


def short_frame(code: str) -> str:
    """The user's `file:line` of a stack, without the folder."""
    return user_frame(code).replace("\\", "/").rpartition("/")[2]


def explain_event(graph: Graph, event: int, monitor: Monitor) -> Chain | None:
    node = int(graph.nodes.of_event[event])
    if node == NONE:
        return None
    idle_from = int(graph.nodes.done[graph.previous[node]])
    return _Teller(graph, monitor).tell(node, idle_from)


def explain_gap(graph: Graph, core: Core, start: int, end: int, monitor: Monitor) -> Chain | None:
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
    return teller.tell(last, start, opening=f"{main} has finished, and the core ends with")


class _Teller:
    def __init__(self, graph: Graph, monitor: Monitor) -> None:
        self._graph, self._nodes, self._monitor = graph, graph.nodes, monitor

    def tell(self, node: int, since: int, opening: str = "") -> Chain:
        """The chain behind `node`, as far back as bears on the time from `since`."""
        event, home = self._nodes.event, self._nodes.queue_of(node).core
        steps, clauses = [], []
        for waiting, cause, reason in islice(self._hops(node, since), MOST_STEPS):
            now, earlier, target = _PHRASES[reason]
            target = target.format(
                work=self._work(cause, home), pipe=self._pipe(cause, home), place=self._place(cause)
            )
            steps.append(
                Step(
                    int(event[waiting]),
                    int(event[cause]),
                    reason,
                    f"{self._subject(waiting, home)} {now} {target}",
                )
            )
            # Work that ran back to back, all of it while the first was waiting, is told as one.
            is_one_run = (
                reason == "queue" and self._nodes.start[cause] >= since - self._graph.tolerance.handover
            )
            if len(steps) == 1 and not opening:
                clauses.append(steps[0].phrase)
            elif not is_one_run:
                clauses.append(f"which {earlier} {target}")
        if opening:
            clauses.insert(0, f"{opening} {self._work(node, home)}")
        sentence = ", ".join(clauses[:_STEPS_IN_SENTENCE]) or self._no_cause(node, home)
        graph, remark = self._graph, self._unexplained(node) if steps else ""
        if self._nodes.kind[node] == WAIT and graph.release[node] not in (NONE, graph.cause[node]):
            sentence = f"This wait does not block, as its flag is already set. {sentence}"
        return Chain(tuple(steps), f"{sentence}.{remark}")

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
            return int(graph.release[node]), "data"
        reasons: list[Reason] = []
        seen: set[int] = set()
        signal = NONE
        while node not in seen:
            seen.add(node)
            cause, why = int(graph.cause[node]), graph.why[node]
            if graph.pause[node] == Pause.UNEXPLAINED and why != Why.RELEASE:
                break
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
                # A flag that was set as soon as it was issued says nothing about its own pipe.
                is_issue = reasons[-1] == "issue" and reasons[0] != "barrier"
                return cause, "issue" if is_issue else "barrier" if "barrier" in reasons else reasons[0]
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

    def _place(self, node: int) -> str:
        trace = self._graph.trace
        frame = short_frame(trace.codes[trace.events.code[self._nodes.event[node]]])
        return f" (after {frame})" if frame else ""

    def _work(self, node: int, home: int) -> str:
        trace, event = self._graph.trace, int(self._nodes.event[node])
        name, lane = trace.name_of(event), trace.lane_of(event)[1]
        if lane.role == "task":
            return f"{name} on {lane.name}"
        # MOV_SPR_XN and its like only set a register.
        if lane.name in _COPYING_PIPES and self._nodes.kind[node] == WORK and "SPR" not in name:
            name = "copy"
        frame = short_frame(trace.codes[trace.events.code[event]])
        return f"{self._pipe(node, home)}'s {name or 'work'}{f' at {frame}' if frame else ''}"

    def _no_cause(self, node: int, home: int) -> str:
        graph, subject = self._graph, self._subject(node, home)
        wait = node if self._nodes.kind[node] == WAIT else int(graph.cause[node])
        if wait != NONE and self._nodes.kind[wait] == WAIT and graph.pause[wait] == Pause.UNEXPLAINED:
            flag = graph.trace.flag_of(int(self._nodes.event[wait]))
            source = flag and ("another core" if flag.cross_core else flag.source)
            return f"{subject} waits for {source or 'a flag'}, but the trace does not show what released it"
        if graph.pause[node] == Pause.UNEXPLAINED:
            return f"Nothing in the trace explains why {subject} starts only then"
        return f"{subject} waits for nothing: no work comes before it"

    def _unexplained(self, node: int) -> str:
        """A remark on how long after its cause `node` went on, where the trace does not account for that."""
        graph, nodes = self._graph, self._nodes
        wait = int(graph.cause[node])
        if graph.pause[node] != Pause.UNEXPLAINED and wait != NONE and nodes.kind[wait] == WAIT:
            node = wait
        if graph.pause[node] != Pause.UNEXPLAINED or graph.cause[node] == NONE:
            return ""
        pause = int(nodes.begin[node] - nodes.done[graph.cause[node]])
        return f" The trace does not explain the last {ticks(graph.trace, pause)}."
