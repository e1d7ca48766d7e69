"""What stays lit on the timeline while the rest is dimmed."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from npu_tui.analysis.dependencies.links import Hops
from npu_tui.analysis.levels import Level
from npu_tui.model.intervals import NO_INTERVALS, Intervals
from npu_tui.model.trace import Lane


class Spotlight:
    def __init__(
        self, lanes: Mapping[int, Intervals], events: NDArray[np.integer], hops: Hops | None = None
    ) -> None:
        """`lanes` is by `Lane.first`. A path has `hops`. Sorts the events, so a worker makes it."""
        self._lanes, self._events, self.hops = lanes, np.sort(events).astype(np.int32), hops
        self._levels: dict[Level, Intervals] = {}

    def on_lane(self, lane: Lane) -> Intervals:
        return self._lanes.get(lane.first, NO_INTERVALS)

    def on_level(self, level: Level) -> Intervals:
        """The whole of each lit event."""
        if level not in self._levels:
            first, stop = self._events.searchsorted(
                np.array([level.events[0], level.events[-1] + 1], np.int32)
            )
            is_lit = np.isin(level.events, self._events[first:stop], kind="table")
            self._levels[level] = Intervals.disjoint(level.spans.start[is_lit], level.spans.end[is_lit])
        return self._levels[level]
