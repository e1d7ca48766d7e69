"""Runs the graph again with other costs.

Kept from the recording are the work, the short pauses of synchronisation, stalls no longer than a fetch, and
when each core started. Time that the graph cannot explain is left out, so an unchanged replay falls short of
the recorded span by as much as the graph misses.
"""

import math
from collections import defaultdict
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from npu_tui.analysis.dependencies.graph import Graph, Pause, latest_sources
from npu_tui.analysis.dependencies.issue import issuers
from npu_tui.analysis.dependencies.nodes import NONE, WAIT, WORK
from npu_tui.analysis.dependencies.path import STEPS_PER_CHECK, last_work, split, walk_back
from npu_tui.model.language import tr
from npu_tui.model.progress import Monitor
from npu_tui.model.trace import Indexes

Times = NDArray[np.float64]


class Replayed(Struct, frozen=True):
    span: float
    by_pipe: dict[str, int]
    """The work on the replay's critical path."""
    cycles: int


class Replay:
    """Everything about a graph that no change of speed alters. Times count from the trace's start."""

    def __init__(self, graph: Graph, monitor: Monitor) -> None:
        self._graph = graph
        nodes, everything = graph.nodes, slice(None)
        self._issuer = issuers(graph, monitor)
        # At one instant work ends, then sets fire, then waits are released.
        turn = 4 * (nodes.done[:-1] - graph.trace.start) + (nodes.kind != WORK) + (nodes.kind == WAIT)
        self._order = np.argsort(turn, kind="stable").astype(np.int32)

        ready = graph.ready(everything)
        latest = np.maximum.reduce([ready, *(nodes.done[edge] for edge in self._edges(graph.release))])
        # Rounding can put a node before what it follows. Unless that is taken off, the errors add up.
        self._overlap = np.maximum(latest - nodes.begin, 0)
        self._issued = np.flatnonzero(graph.issuing != NONE)
        issue_start = np.maximum(nodes.begin[graph.issuing[self._issued]], ready[self._issued])
        self._issue_time = nodes.begin[self._issued] - issue_start
        pause = nodes.begin + self._overlap - ready
        pause[self._issued] -= self._issue_time
        pause[graph.pause == Pause.UNEXPLAINED] = 0
        self._pause = pause + np.where(graph.cause == NONE, ready - graph.trace.start, 0)

        extra = graph.sources != graph.release[graph.targets]
        self._extra: dict[int, list[int]] = defaultdict(list)
        for source, target in zip(graph.sources[extra].tolist(), graph.targets[extra].tolist(), strict=True):
            self._extra[target].append(source)

    def _edges(self, release: Indexes) -> tuple[Indexes, ...]:
        return self._graph.previous, self._graph.gate, release, self._issuer

    def run(self, scale: Times | None, monitor: Monitor) -> Replayed:
        graph, nodes = self._graph, self._graph.nodes
        own, pause = (nodes.done[:-1] - nodes.begin).astype(float), self._pause.astype(float)
        issue_time = self._issue_time.astype(float)
        floor = np.minimum(own - self._overlap, 0)
        if scale is not None:
            own *= scale
            issue_time *= scale[graph.issuing[self._issued]]
        pause[self._issued] += issue_time
        done, cycles = self._settle(np.maximum(own - self._overlap, floor), pause, monitor)

        cause, latest = graph.cause.copy(), done[graph.cause] + pause
        for edge in self._edges(latest_sources(graph.sources, graph.targets, done)):
            reached = done[edge]
            np.copyto(cause, edge, where=reached > latest)
            np.maximum(latest, reached, out=latest)
        last = last_work(graph, done)
        chain, _ = walk_back(graph, cause, last, monitor)
        work = chain[nodes.kind[chain] == WORK]
        by_pipe = split([queue.pipe for queue in nodes.queues], nodes.queue_numbers(work), own[work])
        first = (done[:-1] - own)[nodes.spanned & (own > 0)].min(initial=done[last])
        return Replayed(float(done[last] - first), by_pipe, cycles)

    def _settle(self, cost: Times, pause: Times, monitor: Monitor) -> tuple[Times, int]:
        """When each node is done. The recorded order suits nearly all; the others take the slow way."""
        graph, size = self._graph, len(cost)
        unknown, never_known = math.inf, size
        done = [unknown] * (size + 1) + [0.0]
        release = graph.release.copy()
        release[list(self._extra)] = never_known
        inputs: list[NDArray[Any]] = [graph.cause, pause, cost, *self._edges(release)]
        cycles = 0
        for first in range(0, size, STEPS_PER_CHECK):
            monitor.step(tr("Replaying"), first / size)
            batch = self._order[first : first + STEPS_PER_CHECK]
            columns = [column[batch].tolist() for column in inputs]
            for node, cause, lag, own, a, b, c, d in zip(batch.tolist(), *columns, strict=True):
                # Written out, this is twice as fast as max().
                time = done[cause] + lag
                if done[a] > time:
                    time = done[a]
                if done[b] > time:
                    time = done[b]
                if done[c] > time:
                    time = done[c]
                if done[d] > time:
                    time = done[d]
                if time < unknown:
                    done[node] = time + own
                else:
                    cycles += self._settle_depth_first(node, done, cost, pause)
        del done[never_known]
        return np.array(done), cycles

    def _settle_depth_first(self, root: int, done: list[float], cost: Times, pause: Times) -> int:
        """Settles a node and all that it follows. Returns the number of edges that closed a circle."""
        graph, stack, entered, cycles = self._graph, [root], set(), 0
        while stack:
            node = stack[-1]
            cause = graph.cause.item(node)
            before = {
                cause,
                *(edge.item(node) for edge in self._edges(graph.release)),
                *self._extra.get(node, ()),
            }
            if node not in entered:
                entered.add(node)
                stack += [each for each in before if done[each] == math.inf and each not in entered]
                continue
            stack.pop()
            if done[node] == math.inf:
                known = [
                    done[each] + (pause.item(node) if each == cause else 0)
                    for each in before
                    if done[each] < math.inf
                ]
                cycles += len(before) - len(known)
                done[node] = max(known, default=0.0) + cost.item(node)
        return cycles
