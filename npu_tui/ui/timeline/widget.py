"""The timeline widget: keys and the mouse move its state, and it says when they have."""

from collections.abc import Iterable
from typing import Any

from textual import events
from textual.message import Message
from textual.strip import Strip

from npu_tui.analysis.bubbles import Bubble, Window
from npu_tui.analysis.levels import LaneLevels, find_levels
from npu_tui.model.language import tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.render.document.blocks import Block
from npu_tui.ui.keys import bindings
from npu_tui.ui.settings import save_settings
from npu_tui.ui.timeline.drawing import HEADER_ROWS, TimelineDrawing
from npu_tui.ui.timeline.gap_walk import GapWalk
from npu_tui.ui.timeline.gutter import gutter_width
from npu_tui.ui.timeline.state import TimelineState
from npu_tui.ui.timeline.still import still_blocks
from npu_tui.ui.widgets.canvas import Canvas, scrolled

_PAN_SHARE = 1 / 6
_WHEEL_ZOOM = 0.7
_LEVELS_AT_ONCE_UP_TO = 5_000
"""Events. More are sorted into levels by a worker, and their lanes open a moment later."""


class Timeline(Canvas, can_focus=True):
    SCOPES = ("Timeline",)
    BINDINGS = bindings("Timeline")

    class Moved(Message):
        """The cursor, the lane or the selection has changed."""

    class RangeDragged(Message):
        pass

    state: TimelineState
    _gaps: GapWalk

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._drawing: TimelineDrawing | None = None
        self._top = self._gutter = 0
        self._laid_out_for: int | None = None
        self._fills = False
        self._pressed_at: int | None = None

    def show(self, state: TimelineState, *, fill: bool = True) -> None:
        """`fill` unfolds as many cores as there is room for."""
        self.app.threads.drop(self)
        self.state, self._drawing, self._fills = state, TimelineDrawing(state), fill
        self._top, self._laid_out_for, self._gaps = 0, None, GapWalk(state)
        self.repaint()

    @property
    def idle_actions(self) -> tuple[str, ...]:
        if self._drawing is None:
            return "bubble", "open_lane", "dense"
        state, track = self.state, self.state.row.track
        applies = {
            "bubble": track.stats or track.gaps or track.tasks,
            "open_lane": any(levels.levels for levels in track.levels.values()),
            "dense": state.is_dense or (state.row.core.side and len(state.lines) > state.height),
        }
        return tuple(action for action, is_of_use in applies.items() if not is_of_use)

    def changed(self) -> None:
        self.repaint()
        self.post_message(self.Moved())

    def draw(self, width: int, height: int) -> Iterable[Strip]:
        if self._drawing is None:
            return ()
        state, body = self.state, max(1, height - HEADER_ROWS)
        if self._laid_out_for != width:
            self._laid_out_for, self._gutter = width, gutter_width(state, width)
            state.width = max(2, width - self._gutter - 1)
        if state.height != body or self._fills:
            state.height = body
            state.list_rows()
            if self._fills:
                state.fill()
            self._fills = False
            self.post_message(self.Moved())
        self._find_levels(self._scroll(body))
        shown = self._scroll(body)
        lines = self._drawing.lines(self.palette, self._gutter, shown, focused=self.is_focused)
        cells = self._gutter + state.width + 1
        bars = self.scroll_bar(0, 0, HEADER_ROWS) + self.scroll_bar(self._top, len(state.lines), body)
        return [Strip([*line, *bar], cells) for line, bar in zip(lines, bars, strict=False)]

    def report_blocks(self) -> list[Block | None]:
        return still_blocks(self.state, self._scroll(self.state.height)) if self._drawing else []

    def _scroll(self, height: int) -> range:
        """The lines in view: the cursor's whole core if it fits, and what the selection waits for."""
        state = self.state
        first = stop = state.place(state.row.track, state.row.core, None) or 0
        while stop < len(state.rows) and state.rows[stop].core is state.row.core and stop - first <= height:
            stop += 1
        linked = [state.place_of_event(link.source) for link in state.links[:1]]
        for rows in ((first, stop - 1), *((at, state.at) for at in linked if at is not None), (state.at,)):
            top, bottom = state.line_of[min(rows)], state.line_of[max(rows)] + 1
            if bottom - top <= height:
                self._top = scrolled(self._top, top, bottom, len(state.lines), height)
        return range(self._top, min(len(state.lines), self._top + height))

    def _find_levels(self, shown: range) -> None:
        state = self.state
        rows = [state.rows[at] for line in shown for at in state.lines[line]]
        wanted = [(row.track, row.lane) for row in rows if row.lane and row.lane not in row.track.levels]
        if state.is_dense or not wanted or self.app.threads.is_running(self, "levels"):
            return

        def find(monitor: Monitor) -> list[LaneLevels]:
            return [find_levels(track.trace, lane, monitor) for track, lane in wanted]

        def found(results: list[LaneLevels]) -> None:
            for (track, lane), levels in zip(wanted, results, strict=True):
                track.levels[lane] = levels
            state.list_rows()
            if state.event is not None:
                state.at = state.place_of_event(state.event) or state.at
            self.app.status_changed.publish(None)

        def arrived(results: list[LaneLevels]) -> None:
            found(results)
            self.repaint()

        if sum(lane.stop - lane.first for _, lane in wanted) <= _LEVELS_AT_ONCE_UP_TO:
            found(find(UNWATCHED))
        else:
            self.app.threads.start(self, "levels", lambda worker: find(worker.monitor), arrived)

    def action_zoom(self, factor: float) -> None:
        if not self.state.is_touched:
            self.state.put_cursor(self.state.start + self.state.length / 2)
        self.state.zoom(factor)
        self.changed()

    def action_pan(self, direction: int) -> None:
        self.state.pan(direction * max(1, round(self.state.width * _PAN_SHARE)))
        self.changed()

    def action_move(self, cells: int) -> None:
        self._put_cursor(self.state.cursor_column + cells)

    def action_lane(self, step: int) -> None:
        self.state.move_row(step)
        self.changed()

    def action_page(self, pages: int) -> None:
        self.action_lane(pages * self.state.height * self.state.rows_per_line)

    def action_event(self, step: int) -> None:
        if not self.state.step_event(step):
            end = tr("That is the last event of {lane}.", lane=self.state.lane.name)
            self.app.say(
                end if step > 0 else tr("That is the first event of {lane}.", lane=self.state.lane.name)
            )
        self.changed()

    def action_bubble(self, step: int) -> None:
        self.app.say(self._gaps.step(step))
        self.changed()

    def show_window(self, window: Window) -> None:
        if said := self._gaps.show_window(window):
            self.app.say(said)
        self.changed()

    def show_bubble(self, core_name: str, bubble: Bubble) -> None:
        self._gaps.show_bubble(core_name, bubble)
        self.changed()

    def action_fit(self) -> None:
        state = self.state
        extent = state.selection or (state.bubble if state.event is None else state.extent_of(state.event))
        if extent is None:
            self.app.say(tr("There is no range, event or bubble at the cursor to fit."))
        else:
            state.fit(*extent)
            self.changed()

    def action_fit_all(self) -> None:
        self.state.fit_all()
        self.changed()

    def action_back(self) -> None:
        if not self.state.back():
            self.app.say(tr("There is no earlier view."))
        self.changed()

    def action_fold(self) -> None:
        self.state.fold()
        self.changed()

    def action_fold_all(self) -> None:
        self.state.fold_all()
        self.changed()

    def action_open_lane(self) -> None:
        state = self.state
        if state.lane in state.row.track.levels and state.row.track.depth(state.lane) == 1:
            self.app.say(tr("No work overlaps on {lane}, so one row shows it all.", lane=state.lane.name))
        else:
            state.open_lane()
            self.changed()

    def action_dense(self) -> None:
        self.state.toggle_dense()
        self.changed()

    def action_other_lanes(self) -> None:
        self.state.show_other_lanes(not self.state.other_lanes)
        self.app.settings.other_lanes = self.state.other_lanes
        save_settings(self.app.settings)
        if self.state.other_lanes:
            self.app.say(tr("Lanes that are no pipe or task are shown."))
        else:
            self.app.say(tr("Lanes that are no pipe or task are hidden."))
        self.changed()

    def _put_cursor(self, column: int) -> None:
        self.state.put_cursor(self.state.start + (column + 0.5) * self.state.step)
        self.changed()

    def _column(self, event: events.MouseEvent) -> int:
        return event.get_content_offset_capture(self).x - self._gutter

    def on_mouse_down(self, event: events.MouseDown) -> None:
        state, column, y = self.state, self._column(event), event.get_content_offset_capture(self).y
        if y == 0 and column >= 0:
            state.centre(state.first + (state.last - state.first) * (column + 0.5) / state.width)
        elif y >= HEADER_ROWS and (line := self._top + y - HEADER_ROWS) < len(state.lines):
            self._click_line(state.lines[line], on_name=column < 0)
        if y > 0 and 0 <= column < state.width:
            self._pressed_at = column
            self.capture_mouse()
            self._put_cursor(column)
        self.changed()

    def _click_line(self, rows: range, *, on_name: bool) -> None:
        state = self.state
        state.move_row((rows[0] if rows else rows.start - 1) - state.at)
        if on_name and state.row.lane is None:
            state.fold()
        elif on_name and state.row.track.depth(state.lane) > 1:
            state.open_lane()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._pressed_at is not None and self._column(event) != self._pressed_at:
            self.state.anchor = self.state.start + (self._pressed_at + 0.5) * self.state.step
            self._put_cursor(max(0, min(self._column(event), self.state.width - 1)))

    def on_mouse_up(self, event: events.MouseUp) -> None:
        if self._pressed_at is not None:
            self.release_mouse()
            if self._column(event) != self._pressed_at and self.state.anchor is not None:
                self.post_message(self.RangeDragged())
            self._pressed_at = None

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._wheel(event, 1)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._wheel(event, -1)

    def _wheel(self, event: events.MouseEvent, direction: int) -> None:
        if event.shift:
            self.action_pan(direction)
        elif self._column(event) < 0:
            self.action_lane(2 * direction)
        else:
            self._put_cursor(min(self._column(event), self.state.width - 1))
            self.action_zoom(_WHEEL_ZOOM**-direction)
