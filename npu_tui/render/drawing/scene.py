"""What a still picture of a timeline shows: some rows, over a stretch of time."""

from collections.abc import Sequence
from typing import NamedTuple

from npu_tui.analysis.bubbles import CoreStats, Window
from npu_tui.analysis.intervals import union
from npu_tui.analysis.levels import Level, find_levels
from npu_tui.analysis.tasks import TaskStats
from npu_tui.model.intervals import Intervals
from npu_tui.model.progress import UNWATCHED
from npu_tui.model.trace import CounterTrack, Lane, Trace
from npu_tui.model.units import percent
from npu_tui.render.drawing.lanes import TimeCells

_MOST_LEVELS = 4
_OPENED_UP_TO_EVENTS = 5_000


class SceneRow(NamedTuple):
    label: str
    trace: Trace
    lane: Lane | None
    """None for a heading."""
    shift: int = 0
    """Trace time minus axis time."""
    levels: Sequence[Level] = ()
    """Where the row shows only some of its lane's overlapping work."""
    has_waits: bool = True
    bubble_span: Window | None = None
    counter: CounterTrack | None = None
    lit: Intervals | None = None
    """What a search or the critical path highlights."""
    selected: int | None = None
    """An event."""

    def busy(self, lane: Lane) -> Intervals:
        return union(level.spans for level in self.levels) if self.levels else lane.busy


class Scene(NamedTuple):
    rows: Sequence[SceneRow]
    start: float
    length: float
    selection: Window | None = None
    tasks: TaskStats | None = None
    """For the legend."""

    def cells(self, row: SceneRow, count: int) -> TimeCells:
        return TimeCells.across(self.start + row.shift, self.length / count, count)


def core_scene(trace: Trace, core: CoreStats) -> Scene:
    pipes, rows = trace.core_named(core.name).pipes, []
    for pipe in core.busy:
        span = (core.start, core.end) if pipe == core.main_pipe else None
        label = f"{pipe:<6} {percent(core.busy_pct(pipe)):>5}"
        rows.append(SceneRow(label, trace, pipes[pipe], bubble_span=span))
    return Scene(rows, core.start, core.span)


def opened(scene: Scene) -> Scene:
    """Overlapping work of a pipe gets several rows, so that one copy's name does not hide another's."""
    rows = []
    for row in scene.rows:
        lane = row.lane
        levels: Sequence[Level] = ()
        if lane and lane.name != "SCALAR" and lane.stop - lane.first <= _OPENED_UP_TO_EVENTS:
            levels = find_levels(row.trace, lane, UNWATCHED).levels
        last = min(len(levels), _MOST_LEVELS) - 1
        groups = [*([level] for level in levels[:last]), levels[last:]]
        rows.append(row._replace(levels=groups[0]))
        rows += [row._replace(label="", levels=group, has_waits=False) for group in groups[1:]]
    return scene._replace(rows=rows)


def task_scene(trace: Trace, tasks: TaskStats | None) -> Scene:
    """The lanes of tasks or, without any, every lane."""
    rows = [
        SceneRow(lane.name if len(core.lanes) > 2 else core.name, trace, lane)
        for core, lane in trace.lanes()
        if lane.role == "task"
    ]
    rows = rows or [SceneRow(lane.name, trace, lane) for _, lane in trace.lanes()]
    return Scene(rows, trace.start, max(1, trace.end - trace.start), tasks=tasks)
