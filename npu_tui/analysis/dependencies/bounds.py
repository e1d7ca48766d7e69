"""What a change can do at best and at worst, from busy times alone.

At every instant the critical path runs through one of the pipes that are busy then: at best always the one
that gains most, at worst the one that gains least. A core with no busy pipe may be waiting for another core.
No pipe can finish in less than its own work.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from npu_tui.analysis.dependencies.nodes import Nodes
from npu_tui.analysis.dependencies.pairs import group_of
from npu_tui.analysis.intervals import gaps, shared, union
from npu_tui.model.arrays import unique
from npu_tui.model.intervals import NO_INTERVALS, Intervals
from npu_tui.model.progress import Monitor
from npu_tui.model.trace import Trace

ByScale = dict[float, Intervals]


def span_bounds(
    trace: Trace, nodes: Nodes, scale: NDArray[np.float64], monitor: Monitor
) -> tuple[int, float, float]:
    """The longest span of a team of cores as recorded, and the least and the most that it can become."""
    teams, shortest = [], 0.0
    for lanes in _teams(trace, nodes):
        monitor.check()
        times = (((nodes.done[lane] - nodes.begin[lane]) * scale[lane]).sum() for lane in lanes)
        shortest = max(shortest, *map(float, times))
        work = np.concatenate(lanes)
        classes = {each: work[scale[work] == each] for each in unique(scale[work]).tolist()}
        teams.append(
            {each: Intervals.merged(nodes.begin[of], nodes.done[of]) for each, of in classes.items()}
        )

    scales = sorted({each for team in teams for each in team})
    anywhere = {each: union(team.get(each, NO_INTERVALS) for team in teams) for each in scales if each != 1}
    faster = _cumulative(anywhere, [each for each in scales if each < 1])
    slower = _cumulative(anywhere, [each for each in reversed(scales) if each > 1])
    recorded, longest = 0, 0.0
    for team in teams:
        monitor.check()
        busy = union(team.values())
        if not len(busy):
            continue
        start, end = int(busy.start[0]), int(busy.end[-1])
        idle = gaps(busy, start, end)
        best = _growth(_cumulative(team, scales), busy) + _growth(faster, idle)
        worst = _growth(_cumulative(team, scales[::-1]), busy) + _growth(slower, idle)
        recorded = max(recorded, end - start)
        shortest, longest = max(shortest, end - start + best), max(longest, end - start + worst)
    return recorded, min(shortest, longest), longest


def _teams(trace: Trace, nodes: Nodes) -> Iterator[list[NDArray[np.intp]]]:
    """The work of each lane of a team: a core, or a group whose cube and vector cores may feed each other."""
    mixed = {group_of(core) for core in trace.cores if core.side == "cube"}
    teams: dict[str | int, list[NDArray[np.intp]]] = defaultdict(list)
    for queue in nodes.queues:
        group = group_of(trace.cores[queue.core])
        teams[group if group in mixed else queue.core].append(
            np.flatnonzero(nodes.spanned[queue.nodes]) + queue.first
        )
    return iter(teams.values())


def _cumulative(work: ByScale, precedence: Sequence[float]) -> ByScale:
    """For each scale, when it or one before it is at work."""
    covered, result = NO_INTERVALS, {}
    for each in precedence:
        result[each] = covered = union((covered, work.get(each, NO_INTERVALS)))
    return result


def _growth(cumulative: ByScale, within: Intervals) -> float:
    """How much longer `within` gets if each instant is scaled by the first scale that is at work in it."""
    totals = [shared(covered, within) for covered in cumulative.values()]
    return float(np.dot(np.diff(totals, prepend=0), np.array(list(cumulative)) - 1))
