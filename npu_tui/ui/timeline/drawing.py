"""Draws a timeline's state as lines: the overview, the ruler and the rows."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style

from npu_tui.model.units import percent, ticks
from npu_tui.render.drawing import lanes
from npu_tui.render.drawing.lanes import TimeCells, as_text, lane_role
from npu_tui.render.drawing.palette import Palette
from npu_tui.render.kernel.figures import bubble_title
from npu_tui.ui.timeline.rows import EVENT_EDGE, RowPicture, pictures
from npu_tui.ui.timeline.state import Row, TimelineState
from npu_tui.ui.widgets.listing import shortened

Line = list[Segment]
"""As wide as the gutter and the cells together."""

HEADER_ROWS = 2
_SHARE_WIDTH = 6
_SOLID, _CURSOR = (chr(lanes.FULL), chr(EVENT_EDGE)), "│"
_RUN = re.compile(rb"(.)\1*", re.DOTALL)

# What a cell is, as bits. Each combination is one style, so a row is a few long runs.
_LABEL, _SELECTED, _MARKED, _IN_RANGE, _AT_CURSOR = 1, 2, 4, 8, 16


def gutter_width(state: TimelineState, width: int) -> int:
    cores = [(track, core) for track in state.tracks for core in track.trace.cores[:200]]
    names = (cell_len(f"{track.title} {core.name}".strip()) + 4 for track, core in cores)
    lane_names = (cell_len(lane.name) + 4 + _SHARE_WIDTH for _, core in cores for lane in core.lanes[:50])
    return max(4, min(max(*names, *lane_names), 26, width // 3))


@lru_cache(maxsize=1024)
def _style(palette: Palette, role: str, marks: int = 0, bold: bool = False) -> Style:
    colour = palette["text"] if marks & _SELECTED else palette["accent"] if marks & _MARKED else palette[role]
    if marks & _AT_CURSOR:
        # The cursor is a line through the cell. Where it crosses a name, the name stays.
        return Style(
            color=palette["text"],
            bgcolor=palette.tint(role, 0.45) if marks & _LABEL else palette["selection"],
            bold=True,
        )
    background = palette["selection" if marks & _IN_RANGE and not marks & _LABEL else "background"]
    return Style(color=colour, bgcolor=background, reverse=bool(marks & _LABEL), bold=bold)


class Drawing:
    """Keeps what a move of the cursor does not change."""

    def __init__(self, state: TimelineState) -> None:
        self._state = state
        self._view: object = None
        self._pictures: dict[Row, RowPicture] = {}
        self._overview: tuple[int, str] = (0, "")
        self._look: object = None
        self._titles: dict[tuple[Row, bool, bool], list[Segment]] = {}

    def lines(self, palette: Palette, gutter: int, rows: range, pitch: int, focused: bool) -> Iterator[Line]:
        """`pitch` is the lines per row: 2 leaves a blank one after each."""
        state = self._state
        if (view := (state.start, state.length, state.width, id(state.spotlight))) != self._view:
            self._view, self._pictures = view, {}
        if (look := (palette, gutter, state.width)) != self._look:
            self._look, self._titles = look, {}
        shown = state.rows[rows.start : rows.stop]
        drawn = [row for row in shown if row.lane or row.core not in state.unfolded]
        self._pictures |= pictures(state, [row for row in drawn if row not in self._pictures])

        yield self._overview_line(palette, gutter)
        yield self._ruler_line(palette, gutter)
        mark, blank = _style(palette, "accent" if focused else "faint"), RowPicture(" " * state.width, ())
        for index, row in zip(rows, shown, strict=True):
            is_current, is_open = index == state.at, row.core in state.unfolded
            if (key := (row, is_current, is_open)) not in self._titles:
                self._titles[key] = list(self._title(row, palette, gutter - 1, is_current))
            line = [Segment("▌" if is_current else " ", mark), *self._titles[key]]
            yield [*line, *self._track(row, palette, is_current)] if row.lane or not is_open else line
            if pitch > 1:
                spacer = self._segments(row, palette, "faint", blank, {})
                yield [Segment(" " * gutter, _style(palette, "faint")), *spacer]

    def _overview_line(self, palette: Palette, gutter: int) -> Line:
        state, whole = self._state, self._state.last - self._state.first
        if self._overview[0] != state.width:
            track = max(state.tracks, key=lambda track: track.trace.end - track.trace.start)
            every = [lane for _, lane in track.trace.lanes()]
            cells = TimeCells.across(state.first + track.shift, whole / state.width, state.width)
            shown = [lane for lane in every if lane.role != "other"] or every
            self._overview = (state.width, as_text(lanes.blended_glyphs(shown, cells, stretch=True)))
        glyphs = self._overview[1]
        first = min(int(state.width * (state.start - state.first) / whole), state.width - 2)
        stop = max(first + 2, round(state.width * (state.start + state.length - state.first) / whole))
        parts = [(glyphs, "faint")]
        if state.length < whole:
            parts = [
                (glyphs[:first], "faint"),
                (f"[{glyphs[first + 1 : stop - 1]}]", "accent"),
                (glyphs[stop:], "faint"),
            ]
        label = set_cell_size(" whole trace", gutter)
        return [Segment(text, _style(palette, role)) for text, role in [(label, "muted"), *parts] if text]

    def _ruler_line(self, palette: Palette, gutter: int) -> Line:
        state = self._state
        is_zoomed = state.length < state.last - state.first
        label = set_cell_size(f" view {ticks(state.trace, state.length)}" if is_zoomed else "", gutter)
        line = lanes.ruler(state.trace, state.start, state.step, state.width)
        first, stop = self._range_columns()
        if state.is_touched and not state.selection:
            first, stop = state.cursor_column, state.cursor_column + 1
        parts = ((label + line[:first], 0), (line[first:stop], _LABEL), (line[stop:], 0))
        return [
            Segment(text, _style(palette, "accent" if marks else "muted", marks))
            for text, marks in parts
            if text
        ]

    def _range_columns(self) -> tuple[int, int]:
        selection = self._state.selection
        return self._columns(*selection) if selection else (0, 0)

    def _columns(self, start: float, end: float) -> tuple[int, int]:
        """The cells that a time on the axis touches."""
        state = self._state
        first = state.column_of(start)
        stop = max(first + 1, -int((state.start - end) // state.step))
        return max(0, min(first, state.width)), max(0, min(stop, state.width))

    def _title(self, row: Row, palette: Palette, gutter: int, is_current: bool) -> Iterator[Segment]:
        state, (track, core, lane) = self._state, row
        stats, is_open = track.stats.get(core.name), core in state.unfolded
        if lane is not None:
            share = percent(stats.busy_pct(lane.name)) if stats and lane.role == "pipe" else ""
            room = gutter - (_SHARE_WIDTH if share else 1)
            name = set_cell_size(f"  {shortened(lane.name, room - 2)}", max(0, room))
            yield Segment(name, _style(palette, lane_role(lane), bold=is_current))
            yield Segment(
                f"{share} ".rjust(gutter - cell_len(name))[: gutter - cell_len(name)],
                _style(palette, "muted"),
            )
        else:
            name = f"{track.title} {core.name}".strip()
            if is_open:
                extra = f"  {ticks(track.trace, stats.span)}, {bubble_title(stats)}" if stats else ""
                title = f"▾ {name}"[: gutter + state.width]
                yield Segment(title, _style(palette, "text", bold=True))
                yield Segment(
                    set_cell_size(extra, max(0, gutter + state.width - cell_len(title))),
                    _style(palette, "muted"),
                )
                return
            yield Segment(
                set_cell_size(f"▸ {shortened(name, gutter - 3)}", gutter),
                _style(palette, "text", bold=is_current),
            )

    def _track(self, row: Row, palette: Palette, is_current: bool) -> Iterator[Segment]:
        state = self._state
        lane = row.lane or row.track.lead_lane(row.core)
        extents = {
            mark: self._columns(*(time - row.track.shift for time in state.extent_of(event)))
            for event, mark in ((state.event if is_current else None, _SELECTED), (state.marked, _MARKED))
            if row.track is state.row.track and event is not None and lane.first <= event < lane.stop
        }
        return self._segments(row, palette, lane_role(lane), self._pictures[row], extents)

    def _segments(
        self, row: Row, palette: Palette, role: str, picture: RowPicture, extents: dict[int, tuple[int, int]]
    ) -> Iterator[Segment]:
        """With the range and the cursor over them. `extents` has the columns of further marks."""
        state, marks = self._state, bytearray(self._state.width)
        cells: list[str] | str = picture.glyphs
        # A line through every core would resend the whole screen at each step of the cursor.
        is_near = row.core is state.row.core or (len(state.tracks) > 1 and row.core in state.unfolded)
        if state.is_touched and is_near:
            column = state.cursor_column
            marks[column] = _AT_CURSOR | (_LABEL if cells[column] in _SOLID else 0)
            cells = f"{cells[:column]}{_CURSOR}{cells[column + 1 :]}"
        spans = [(*columns, mark) for mark, columns in {_IN_RANGE: self._range_columns(), **extents}.items()]
        if picture.labels:
            cells = list(cells)
            for first, label in picture.labels:
                cells[first : first + len(label)] = label
                spans.append((first, first + len(label), _LABEL))
        for first, stop, mark in spans:
            marks[first:stop] = marks[first:stop].translate(_adding(mark))
        for run in _RUN.finditer(marks):
            yield Segment("".join(cells[run.start() : run.end()]), _style(palette, role, marks[run.start()]))


@cache
def _adding(mark: int) -> bytes:
    """A table for `translate` that sets this bit."""
    return bytes(marks | mark for marks in range(256))
