"""What a timeline shows now, as blocks for a report."""

from collections.abc import Sequence

from npu_tui.analysis.intervals import union
from npu_tui.model.intervals import Intervals
from npu_tui.model.language import tr
from npu_tui.model.trace import Trace
from npu_tui.model.units import percent, ticks
from npu_tui.render.document.blocks import Block, Fields
from npu_tui.render.drawing.lanes import moment
from npu_tui.render.drawing.pictures import timeline_picture
from npu_tui.render.drawing.scene import Scene, SceneRow
from npu_tui.render.drawing.timeline_svg import MOST_ROWS
from npu_tui.ui.timeline.spotlight import Spotlight
from npu_tui.ui.timeline.state import TimelineState
from npu_tui.ui.timeline.track import Row


def still_blocks(state: TimelineState, lines: Sequence[int]) -> list[Block | None]:
    rows = [state.rows[at] for line in lines for at in state.lines[line]]
    scene = Scene(
        [_scene_row(state, row) for row in rows],
        state.start,
        state.length,
        state.selection,
        state.row.track.tasks,
    )
    facts = [(tr("shown"), _stretch(state.trace, state.start, state.start + state.length))]
    if state.selection:
        facts.append((tr("range"), _stretch(state.trace, *state.selection)))
    if state.spotlight:
        facts.append((tr("highlight"), tr("Work that is not found, or not on the critical path, is dimmed.")))
    return [timeline_picture(scene, MOST_ROWS), Fields(facts)]


def _stretch(trace: Trace, start: float, end: float) -> str:
    first, last = (moment(trace, time, (end - start) / 100) for time in (start, end))
    return tr("{time}, from {start} to {end}", time=ticks(trace, end - start), start=first, end=last)


def _scene_row(state: TimelineState, row: Row) -> SceneRow:
    track, lane = row.track, row.shown_lane
    if row.lane is None and row.core in state.unfolded and not state.is_dense:
        return SceneRow(row.core_title, track.trace, None)
    return SceneRow(
        _label(row),
        track.trace,
        lane,
        track.shift,
        row.levels if row.depths else (),
        has_waits=not row.depths.start,
        bubble_span=track.bubble_span(row.core, lane),
        counter=track.counters.get(lane),
        lit=_lit(state.spotlight, row) if state.spotlight else None,
        selected=state.event if row is state.row else None,
    )


def _lit(spotlight: Spotlight, row: Row) -> Intervals:
    if row.depths:
        return union(map(spotlight.on_level, row.levels))
    return spotlight.on_lane(row.shown_lane)


def _label(row: Row) -> str:
    if row.lane is None:
        return row.core_title
    if row.depths.start:
        return ""
    stats = row.track.stats.get(row.core.name)
    if stats and row.lane.role == "pipe":
        return f" {row.lane.name:<6} {percent(stats.busy_pct(row.lane.name)):>5}"
    return f" {row.lane.name}"
