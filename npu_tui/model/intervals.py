"""Disjoint time intervals with prefix sums, so that the time covered in any range is a binary search."""

from __future__ import annotations

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

Ticks = NDArray[np.int64]


class Intervals(Struct, frozen=True, eq=False):
    """Sorted, half-open and apart. `before[i]` is the length of the first `i` intervals."""

    start: Ticks
    end: Ticks
    before: Ticks

    @classmethod
    def disjoint(cls, start: Ticks, end: Ticks) -> Intervals:
        """From intervals that are already sorted and apart."""
        before = np.zeros(len(start) + 1, np.int64)
        np.cumsum(end - start, out=before[1:])
        return cls(start, end, before)

    @classmethod
    def merged(cls, start: Ticks, end: Ticks) -> Intervals:
        """The union of intervals in any order. Empty ones cover nothing and are left out."""
        lasting = end > start
        # Which end belongs to which start does not change the union, so each is sorted alone.
        start, end = start[lasting], end[lasting]
        start.sort(kind="stable")
        end.sort(kind="stable")
        apart = np.ones(len(start) + 1, bool)
        apart[1:-1] = start[1:] > end[:-1]
        return cls.disjoint(start[apart[:-1]], end[apart[1:]])

    def __len__(self) -> int:
        return len(self.start)

    @property
    def total(self) -> int:
        return int(self.before[-1])

    def covered_until(self, times: Ticks) -> Ticks:
        """For each time, how much lies before it."""
        if not len(self):
            return np.zeros(len(times), np.int64)
        begun = np.searchsorted(self.start, times, side="right")
        unfinished = np.where(begun > 0, np.maximum(self.end[begun - 1] - times, 0), 0)
        return self.before[begun] - unfinished

    def covered(self, start: int, end: int) -> int:
        first, last = self.covered_until(np.array([start, end], np.int64))
        return int(last - first)


NO_INTERVALS = Intervals.disjoint(np.zeros(0, np.int64), np.zeros(0, np.int64))
