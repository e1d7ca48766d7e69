"""Set operations on intervals."""

from collections.abc import Iterable

import numpy as np

from npu_tui.model.intervals import NO_INTERVALS, Intervals


def union(parts: Iterable[Intervals]) -> Intervals:
    filled = [part for part in parts if len(part)]
    if len(filled) < 2:
        return filled[0] if filled else NO_INTERVALS
    return Intervals.merged(
        np.concatenate([part.start for part in filled]), np.concatenate([part.end for part in filled])
    )


def shared(first: Intervals, second: Intervals) -> int:
    """The length of the intersection."""
    fewer, more = sorted((first, second), key=len)
    return int((more.covered_until(fewer.end) - more.covered_until(fewer.start)).sum())


def clip(intervals: Intervals, start: int, end: int) -> Intervals:
    first = np.searchsorted(intervals.end, start, side="right")
    stop = np.searchsorted(intervals.start, end, side="left") if end > start else first
    return Intervals.disjoint(
        np.maximum(intervals.start[first:stop], start), np.minimum(intervals.end[first:stop], end)
    )


def gaps(intervals: Intervals, start: int, end: int) -> Intervals:
    """What `intervals`, which lie between `start` and `end`, leave uncovered there."""
    opens, closes = np.append(start, intervals.end), np.append(intervals.start, end)
    lasting = closes > opens
    return Intervals.disjoint(opens[lasting], closes[lasting])
