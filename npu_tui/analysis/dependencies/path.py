"""The critical path: the chain of work that ends last."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, TypeVar

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from npu_tui.analysis.dependencies.graph import Graph, Pause
from npu_tui.analysis.dependencies.nodes import NONE, WORK, runs_of
from npu_tui.analysis.dependencies.pairs import Matching
from npu_tui.model.intervals import NO_INTERVALS, Intervals, Ticks
from npu_tui.model.language import tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.trace import Indexes, task_label

Key = TypeVar("Key", bound=Hashable)

STEPS_PER_CHECK = 1 << 16
_LEAP_DOUBLINGS = 3


class ChainTask(Struct, frozen=True):
    event: int
    gap: int
    """Since the task before it on the chain ended; for the first, since the span began."""


class CriticalPath(Struct, frozen=True, eq=False, kw_only=True):
    """Times are in the trace's ticks. Every split is sorted, longest first."""

    start: int
    end: int
    """The span: from the first work on any core to the last."""
    cores: tuple[str, ...]
    """Those that the path runs through, in order."""
    by_pipe: dict[str, int]
    by_opcode: dict[str, int]
    by_code: dict[int, int]
    """By index into `Trace.codes`; 0 is work with no source line."""
    by_pc: dict[int, int]
    """By index into `Trace.pcs`."""
    pauses: dict[str, int]
    """The rest of the span: `sync`, `stall`, `launch`, `scheduling` and `unexplained`."""
    lanes: dict[int, Intervals]
    """The time on the path, by the lane's `first` event."""
    events: Indexes
    """The work on the path, earliest first."""
    matching: Matching
    tasks: tuple[ChainTask, ...] = ()
    """In a trace of tasks: the chain, in order."""
    cycles: int = 0
    """Circular waits that had to be cut. Only a damaged trace has any."""

    @property
    def length(self) -> int:
        """The work on the path."""
        return sum(self.by_pipe.values())

    @property
    def span(self) -> int:
        return self.end - self.start

    @property
    def explained_pct(self) -> float:
        return 100 * self.length / self.span

    def on_lane(self, first_event: int) -> Intervals:
        return self.lanes.get(first_event, NO_INTERVALS)


def find_path(graph: Graph, monitor: Monitor = UNWATCHED) -> CriticalPath:
    monitor.step(tr("Walking the critical path"))
    nodes = graph.nodes
    if not graph.trace.has_pipes:
        chain = longest_chain(graph, monitor)
        start, end = nodes.start[chain], graph.trace.events.end[nodes.event[chain]]
        start[1:] = np.clip(end[:-1], start[1:], end[1:])
        path = _summarise(
            graph, chain, start, end, {"scheduling": graph.end - graph.start - (end - start).sum()}
        )
        gaps = start - np.append(graph.start, end[:-1])
        return replace(path, tasks=tuple(map(ChainTask, nodes.event[chain].tolist(), gaps.tolist())))

    chain, cycles = walk_back(graph, graph.cause, last_work(graph, nodes.done), monitor)
    # Rounded times overlap a little, so each step gets only what it adds to those before.
    end = np.maximum.accumulate(np.clip(nodes.done[chain], graph.start, graph.end))
    ready = np.append(graph.start, end[:-1])
    begin = np.clip(nodes.begin[chain], ready, end)
    issued = np.flatnonzero(graph.issuing[chain] != NONE)
    issuing = graph.issuing[chain[issued]]
    issue_start = np.clip(nodes.begin[issuing], ready[issued], begin[issued])

    paused = begin - ready
    paused[issued] = issue_start - ready[issued]
    launch = np.clip(graph.core_start[nodes.queue_of(chain[0]).core] - graph.start, 0, paused[0])
    paused[0] -= launch
    by_pause = np.bincount(graph.pause[chain], paused, len(Pause))
    pauses = {pause.name.lower(): by_pause[pause] for pause in Pause} | {"launch": launch}
    works = nodes.kind[chain] == WORK
    pauses["sync"] += (end - begin)[~works].sum()
    start, end = np.append(begin[works], issue_start), np.append(end[works], begin[issued])
    return _summarise(graph, np.append(chain[works], issuing), start, end, pauses, cycles)


def last_work(graph: Graph, done: NDArray[Any]) -> int:
    work = np.flatnonzero(graph.nodes.spanned)
    return int(work[np.argmax(done[work])])


def walk_back(graph: Graph, causes: Indexes, node: int, monitor: Monitor) -> tuple[Indexes, int]:
    """The chain of causes that ends in `node`, earliest first, and the number of circles that were cut."""
    # Python takes only every eighth step, and numpy fills in the others.
    step = leap = np.append(causes, np.int32(NONE))
    for _ in range(_LEAP_DOUBLINGS):
        leap = leap.take(leap)
    ahead, landings = leap.data, [node]
    for _ in range((len(causes) >> _LEAP_DOUBLINGS) + 1):
        if (at := ahead[landings[-1]]) == NONE:
            break
        landings.append(at)
    else:
        return _walk_cutting_circles(graph, causes, node, monitor)
    monitor.check()
    rows = [np.array(landings, np.int32)]
    for _ in range(2**_LEAP_DOUBLINGS - 1):
        rows.append(step[rows[-1]])
    chain = np.stack(rows, axis=1).reshape(-1)[::-1]
    return chain[chain != NONE], 0


def _walk_cutting_circles(graph: Graph, causes: Indexes, node: int, monitor: Monitor) -> tuple[Indexes, int]:
    cause, previous = causes.data, graph.previous.data
    seen, chain, cycles = bytearray(len(causes)), [], 0
    while node != NONE:
        monitor.check()
        for _ in range(STEPS_PER_CHECK):
            if seen[node]:
                cycles += 1
                while node != NONE and seen[node]:
                    node = previous[node]
                break
            seen[node] = True
            chain.append(node)
            node = cause[node]
            if node == NONE:
                break
    return np.array(chain[::-1], np.int32), cycles


def longest_chain(graph: Graph, monitor: Monitor) -> Indexes:
    """Of tasks, by their work alone: a scheduler starts each when it pleases, so times name no cause."""
    nodes = graph.nodes
    length = graph.trace.events.end[nodes.event] - nodes.start
    forward = nodes.start[graph.sources] < nodes.start[graph.targets]
    sources, targets = graph.sources[forward], graph.targets[forward]
    order = np.argsort(nodes.start[targets], kind="stable")
    before, own, parent = [0] * len(nodes), length.tolist(), np.full(len(nodes), NONE, np.int32)
    for first in range(0, len(order), STEPS_PER_CHECK):
        monitor.check()
        batch = order[first : first + STEPS_PER_CHECK]
        for source, target in zip(sources[batch].tolist(), targets[batch].tolist(), strict=True):
            if before[source] + own[source] > before[target]:
                before[target], parent[target] = before[source] + own[source], source
    return walk_back(graph, parent, last_work(graph, length + before), monitor)[0]


def split(keys: Sequence[Key], index: NDArray[np.integer], time: NDArray[Any]) -> dict[Key, int]:
    """The sum of `time` for each key, longest first. `index` points into `keys`, which may repeat."""
    sums = np.bincount(index, time)
    totals: Counter[Key] = Counter()
    for number in np.flatnonzero(sums > 0).tolist():
        totals[keys[number]] += round(sums[number])
    return dict(totals.most_common())


def _summarise(
    graph: Graph, on_path: Indexes, start: Ticks, end: Ticks, pauses: dict[str, Any], cycles: int = 0
) -> CriticalPath:
    trace, nodes, lasting = graph.trace, graph.nodes, end > start
    on_path, start, end = on_path[lasting], start[lasting], end[lasting]
    event, time = nodes.event[on_path], end - start
    lanes = list(trace.lanes())
    lane = trace.lane_numbers(event)
    runs = sorted(runs_of(lane), key=lambda run: start[run].min())
    return CriticalPath(
        start=graph.start,
        end=graph.end,
        cores=tuple(dict.fromkeys(lanes[lane[run[0]]][0].name for run in runs)),
        by_pipe=split([queue.pipe for queue in nodes.queues], nodes.queue_numbers(on_path), time),
        by_opcode=split(list(map(task_label, trace.names)), trace.events.name[event], time),
        by_code=split(range(len(trace.codes)), trace.events.code[event], time),
        by_pc=split(range(len(trace.pcs)), trace.events.pc[event], time),
        pauses={name: int(ticks) for name, ticks in Counter(pauses).most_common() if ticks > 0},
        lanes={lanes[lane[run[0]]][1].first: Intervals.merged(start[run], end[run]) for run in runs},
        events=event[np.argsort(start, kind="stable")],
        matching=graph.matching,
        cycles=cycles,
    )
