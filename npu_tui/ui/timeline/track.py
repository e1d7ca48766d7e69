"""A trace as the timeline holds it, and one row of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from npu_tui.analysis.application.gaps import IdleGaps
from npu_tui.analysis.bubbles import CoreStats, Window
from npu_tui.analysis.levels import LaneLevels, Level
from npu_tui.analysis.tasks import TaskStats
from npu_tui.model.intervals import NO_INTERVALS
from npu_tui.model.language import tr
from npu_tui.model.trace import Core, CounterTrack, Lane, Trace
from npu_tui.render.drawing.task_colours import task_colours


@dataclass(frozen=True, eq=False)
class Track:
    """A trace on the axis. Compare stacks two, each shifted to start at 0."""

    trace: Trace
    stats: Mapping[str, CoreStats]
    title: str = ""
    shift: int = 0
    """Trace time minus axis time."""
    gaps: IdleGaps | None = None
    """In an application: when the device idles."""
    tasks: TaskStats | None = None
    """Of a kernel's tasks, whose colours then have a legend."""
    levels: dict[Lane, LaneLevels] = field(default_factory=dict)
    """Filled in as lanes come into view."""

    @cached_property
    def counters(self) -> dict[Lane, CounterTrack]:
        """Each counter gets a lane without events, so that the cursor and folding work on it."""
        return {
            Lane(counter.name, "other", 0, 0, NO_INTERVALS, NO_INTERVALS): counter
            for counter in self.trace.counter_tracks
        }

    @cached_property
    def cores(self) -> tuple[Core, ...]:
        counters = [Core(tr("counters"), None, tuple(self.counters))] if self.counters else []
        return *self.trace.cores, *counters

    @cached_property
    def has_pipes(self) -> bool:
        return self.trace.has_pipes

    @cached_property
    def colours(self) -> dict[str, str]:
        return task_colours(self.tasks)

    def depth(self, lane: Lane) -> int:
        """Its number of levels, as far as that is known yet."""
        return max(1, len(self.levels[lane].levels)) if lane in self.levels else 1

    def level_of(self, lane: Lane, event: int) -> int:
        return int(self.levels[lane].of_event[event - lane.first]) if self.depth(lane) > 1 else 0

    def lead_lane(self, core: Core) -> Lane:
        """The lane that stands for a core: its main pipe, else its busiest."""
        if core.name in self.stats and (main := self.stats[core.name].main_pipe):
            return core.pipes[main]
        return max(core.lanes, key=lambda lane: (lane.role != "other", lane.busy.total))

    def bubble_span(self, core: Core, lane: Lane) -> Window | None:
        """The time in which the lane's gaps are bubbles, if it is a main pipe."""
        stats = self.stats.get(core.name)
        if stats and lane.role == "pipe" and lane.name == stats.main_pipe:
            return stats.start, stats.end
        return None


class Row(NamedTuple):
    track: Track
    core: Core
    lane: Lane | None
    """None on the core's own row."""
    depths: range = range(0)
    """In an open lane: one level or, on its last row, all that are left."""

    @property
    def shown_lane(self) -> Lane:
        return self.lane or self.track.lead_lane(self.core)

    @property
    def core_title(self) -> str:
        return f"{self.track.title} {self.core.name}".strip()

    @property
    def levels(self) -> Sequence[Level]:
        return self.track.levels[self.shown_lane].levels[self.depths.start : self.depths.stop]
