"""What a change can do at best and at worst, from busy times alone."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from npu_tui.analysis.dependencies.nodes import Nodes
from npu_tui.model.intervals import Intervals, Ticks
from npu_tui.model.progress import Monitor


def span_bounds(nodes: Nodes, scale: NDArray[np.float64], monitor: Monitor) -> tuple[int, float, float]:
    """The longest core's span as recorded, and the least and the most that it can become.

    At every instant the critical path runs through one of the pipes that are busy then. At best that is
    always the one that gains most, and at worst the one that gains least. Idle time stays, and no pipe can
    finish in less than its own work.
    """
    recorded, shortest, longest = 0, 0.0, 0.0
    for scalar, queues in nodes.cores():
        monitor.check()
        by_queue = [np.flatnonzero(nodes.spanned[q.nodes]) + q.first for q in filter(None, (scalar, *queues))]
        work = np.concatenate(by_queue)
        if not len(work):
            continue
        begin, done, own_scale = nodes.begin[work], nodes.done[work], scale[work]
        span, scales = int(done.max() - begin.min()), np.unique(own_scale).tolist()
        busiest = max(
            float(((nodes.done[each] - nodes.begin[each]) * scale[each]).sum()) for each in by_queue
        )
        recorded = max(recorded, span)
        shortest = max(shortest, busiest, span + _growth(begin, done, own_scale, scales))
        longest = max(longest, span + _growth(begin, done, own_scale, scales[::-1]))
    return recorded, min(shortest, longest), longest


def _growth(begin: Ticks, done: Ticks, scale: NDArray[np.float64], precedence: Sequence[float]) -> float:
    """The change in length if each instant is scaled by the first of `precedence` that is at work in it."""
    growth, covered, chosen = 0.0, 0, np.zeros(len(scale), bool)
    for each in precedence:
        chosen |= scale == each
        total = Intervals.merged(begin[chosen], done[chosen]).total
        growth, covered = growth + (total - covered) * (each - 1), total
    return growth
