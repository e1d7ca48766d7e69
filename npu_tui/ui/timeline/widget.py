"""The timeline widget: keys and the mouse move its state, and it says when they have."""

from collections.abc import Iterable
from typing import Any

from textual import events
from textual.message import Message
from textual.strip import Strip

from npu_tui.analysis.bubbles import Bubble
from npu_tui.model.units import ticks
from npu_tui.render.kernel.figures import bubble_words
from npu_tui.ui.keys import bindings
from npu_tui.ui.settings import save_settings
from npu_tui.ui.timeline.drawing import HEADER_ROWS, Drawing, gutter_width
from npu_tui.ui.timeline.state import TimelineState
from npu_tui.ui.widgets.canvas import Canvas, scrolled

_PAN_SHARE = 1 / 6
_WHEEL_ZOOM = 0.7


class Timeline(Canvas, can_focus=True):
    SCOPES = ("Timeline",)
    BINDINGS = bindings("Timeline")

    class Moved(Message):
        """The cursor, the lane or the selection has changed."""

    class RangeDragged(Message):
        pass

    state: TimelineState

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._drawing: Drawing | None = None
        self._top, self._gutter, self._pitch = 0, 0, 1
        self._laid_out_for: int | None = None
        self._fills = False
        self._hop: tuple[str, int] | None = None
        """The core, and the rank of the bubble that was last hopped to."""
        self._pressed_at: int | None = None

    def show(self, state: TimelineState, *, fill: bool = True) -> None:
        """`fill` unfolds as many cores as there is room for."""
        self.state, self._drawing, self._fills = state, Drawing(state), fill
        self._top, self._laid_out_for, self._hop = 0, None, None
        self.repaint()

    @property
    def idle_actions(self) -> tuple[str, ...]:
        return () if self._drawing and self.state.row.track.stats else ("bubble",)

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
        if self._fills:
            self._fills = False
            state.unfold_to_fill(body)
        # Show the whole of the cursor's core if it fits, since a lane means little without its neighbours.
        lanes = state.lanes_of(state.row.core) if state.row.core in state.unfolded else []
        first = state.at - (lanes.index(state.row.lane) + 1 if state.row.lane else 0)
        if len(lanes) < body:
            self._top = scrolled(self._top, first, first + len(lanes) + 1, len(state.rows), body)
        self._top = scrolled(self._top, state.at, state.at + 1, len(state.rows), body)
        self._pitch = 2 if 2 * len(state.rows) <= body else 1
        rows = range(self._top, min(len(state.rows), self._top + body))
        lines = self._drawing.lines(self.palette, self._gutter, rows, self._pitch, self.has_focus)
        bars = self.scroll_bar(0, 0, HEADER_ROWS) + self.scroll_bar(self._top, len(state.rows), body)
        return [Strip([*line, *bar]) for line, bar in zip(lines, bars, strict=False)]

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
        self.action_lane(pages * max(1, self.size.height - HEADER_ROWS))

    def action_event(self, step: int) -> None:
        if not self.state.step_event(step):
            self.app.say(f"That is the {'last' if step > 0 else 'first'} event of {self.state.lane.name}.")
        self.changed()

    def action_bubble(self, step: int) -> None:
        track, core, _ = self.state.row
        stats = track.stats.get(core.name)
        if stats is None or not stats.largest:
            self.app.say("This core has no bubbles: those are gaps of CUBE or VECTOR.")
            return
        last = self._hop[1] if self._hop and self._hop[0] == core.name else min(0, -step)
        rank = (last + step) % len(stats.largest)
        bubble = stats.largest[rank]
        self.show_bubble(core.name, bubble)
        self._hop = (core.name, rank)
        described = f"{ticks(track.trace, bubble.length)}, {bubble_words(bubble)}"
        self.app.say(f"Bubble {rank + 1} of {stats.bubble_count:,}: {described}")

    def show_bubble(self, core_name: str, bubble: Bubble) -> None:
        track = self.state.row.track
        core = track.trace.core_named(core_name)
        self.state.show_gap(core, track.lead_lane(core), bubble.start, bubble.end)
        self.changed()

    def action_fit(self) -> None:
        state = self.state
        extent = state.selection or (state.bubble if state.event is None else state.extent_of(state.event))
        if extent is None:
            self.app.say("There is no range, event or bubble at the cursor to fit.")
        else:
            state.fit(*extent)
            self.changed()

    def action_fit_all(self) -> None:
        self.state.fit_all()
        self.changed()

    def action_back(self) -> None:
        if not self.state.back():
            self.app.say("There is no earlier view.")
        self.changed()

    def action_fold(self) -> None:
        self.state.fold()
        self.changed()

    def action_fold_all(self) -> None:
        self.state.fold_all()
        self.changed()

    def action_other_lanes(self) -> None:
        self.state.show_other_lanes(not self.state.other_lanes)
        self.app.settings.other_lanes = self.state.other_lanes
        save_settings(self.app.settings)
        self.app.say(f"Lanes that are no pipe or task are {'shown' if self.state.other_lanes else 'hidden'}.")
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
        elif y >= HEADER_ROWS and (row := self._top + (y - HEADER_ROWS) // self._pitch) < len(state.rows):
            state.move_row(row - state.at)
            if column < 0 and state.row.lane is None:
                state.fold()
        if y > 0 and 0 <= column < state.width:
            self._pressed_at = column
            self.capture_mouse()
            self._put_cursor(column)
        self.changed()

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
