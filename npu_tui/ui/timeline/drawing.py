"""Draws a timeline's state as lines: the overview, the ruler and the rows, with what lies over them."""

import numpy as np
from rich.segment import Segment

from npu_tui.model.language import language, tr
from npu_tui.model.units import ticks
from npu_tui.render.drawing import lanes
from npu_tui.render.drawing.lanes import Glyphs, TimeCells
from npu_tui.render.drawing.palette import Palette
from npu_tui.ui.timeline.cells import CURSOR, FILLED, IN_RANGE, INKS, MARKED, SELECTED, SHADED, TEXT, Cells
from npu_tui.ui.timeline.connectors import draw_connectors, overlay
from npu_tui.ui.timeline.gutter import heading, line_title
from npu_tui.ui.timeline.pictures import Pictures
from npu_tui.ui.timeline.state import TimelineState
from npu_tui.ui.timeline.track import Row

HEADER_ROWS = 2


def _thicken(lines: list[Cells], gutter: int) -> None:
    """Carries the bars of the first line on to the others. A name stays on the first."""
    glyphs, looks = lines[0].glyphs[gutter:], lines[0].looks[gutter:]
    is_name = looks & TEXT > 0
    block = lanes.thickened(np.where(is_name, lanes.FULL, glyphs).astype(np.uint32), len(lines))
    glyphs[~is_name] = block[0, ~is_name]
    for line, bars in zip(lines[1:], block[1:], strict=True):
        line.glyphs[gutter:], line.looks[gutter:] = bars, looks & ~np.uint16(TEXT | FILLED)


class TimelineDrawing:
    """Keeps what a move of the cursor does not change."""

    def __init__(self, state: TimelineState) -> None:
        self._state, self._pictures = state, Pictures(state)
        self._titles_for: object = None
        self._titles: dict[range, Cells] = {}
        self._overview: Glyphs = np.zeros(0, np.uint32)
        self._segments: dict[tuple[Palette, bytes, bytes], list[Segment]] = {}
        """The lines of the last frame."""

    def lines(self, palette: Palette, gutter: int, shown: range, *, focused: bool) -> list[list[Segment]]:
        state = self._state
        frame = Cells.blank(HEADER_ROWS + len(shown), gutter + state.width)
        overview, ruler, *lines = every = list(map(Cells, *frame))
        self._write_overview(overview, gutter)
        self._write_ruler(ruler, gutter)
        self._write_rows(lines, gutter, shown)
        if (current := state.line_of[state.at]) in shown:
            lines[current - shown.start].write(0, "▌", INKS["accent" if focused else "faint"])
        body = Cells(frame.glyphs[HEADER_ROWS:, gutter:], frame.looks[HEADER_ROWS:, gutter:])
        self._mark(body, shown)

        known, self._segments = self._segments, {}
        keys = [(palette, line.glyphs.tobytes(), line.looks.tobytes()) for line in every]
        for key, line in zip(keys, every, strict=True):
            self._segments[key] = known.get(key) or line.segments(palette)
        return [self._segments[key] for key in keys]

    def _write_overview(self, line: Cells, gutter: int) -> None:
        state, whole = self._state, self._state.last - self._state.first
        if len(self._overview) != state.width:
            track = max(state.tracks, key=lambda track: track.trace.end - track.trace.start)
            every = [lane for _, lane in track.trace.lanes()]
            cells = TimeCells.across(state.first + track.shift, whole / state.width, state.width)
            shown = [lane for lane in every if lane.role != "other" and len(lane.busy)] or every
            self._overview = lanes.blended_glyphs(shown, cells, stretch=True)
        line.part(gutter).write(1, tr("whole trace"), INKS["muted"])
        line.glyphs[gutter:], line.looks[gutter:] = self._overview, INKS["faint"]
        if state.length < whole:
            first = min(int(state.width * (state.start - state.first) / whole), state.width - 2)
            stop = max(first + 2, round(state.width * (state.start + state.length - state.first) / whole))
            line.looks[gutter + first : gutter + stop] = INKS["accent"]
            line.glyphs[[gutter + first, gutter + stop - 1]] = ord("["), ord("]")

    def _write_ruler(self, line: Cells, gutter: int) -> None:
        state = self._state
        if state.length < state.last - state.first:
            line.part(gutter).write(
                1, tr("view {time}", time=ticks(state.trace, state.length)), INKS["muted"]
            )
        line.write(gutter, lanes.ruler(state.trace, state.start, state.step, state.width), INKS["muted"])
        if state.selection:
            line.looks[gutter:][self._columns(*state.selection)] = INKS["accent"] | FILLED
        elif state.is_touched:
            line.looks[gutter + state.cursor_column] = INKS["accent"] | FILLED

    def _is_heading(self, row: Row) -> bool:
        return row.lane is None and row.core in self._state.unfolded and not self._state.is_dense

    def _write_rows(self, lines: list[Cells], gutter: int, shown: range) -> None:
        state = self._state
        if (laid_out := (state.listings, gutter, state.width, language())) != self._titles_for:
            self._titles_for, self._titles = laid_out, {}
        members = [tuple(state.rows[at] for at in state.lines[number]) for number in shown]
        pictures = self._pictures.of([rows for rows in members if rows and not self._is_heading(rows[0])])
        for number, line, rows in zip(shown, lines, members, strict=True):
            if rows and self._is_heading(rows[0]):
                line.glyphs[:], line.looks[:] = self._title(number, gutter)
            elif rows:
                line.glyphs[:gutter], line.looks[:gutter] = self._title(number, gutter)
                line.glyphs[gutter:], line.looks[gutter:] = pictures[rows]
                if self._is_shaded(number, rows[0]):
                    line.looks[gutter:] |= SHADED
                if rows[0].lane and state.thickness > 1:
                    _thicken(lines[number - shown.start :][: state.thickness], gutter)

    def _title(self, number: int, gutter: int) -> Cells:
        state, line = self._state, self._state.lines[number]
        if state.at in line or line not in self._titles:
            row = state.rows[line[0]]
            if self._is_heading(row):
                title = heading(row, gutter + state.width)
            else:
                title = line_title(state, line, gutter)
            if state.at in line:
                return title
            self._titles[line] = title
        return self._titles[line]

    def _is_shaded(self, number: int, row: Row) -> bool:
        """Every other row is, where bars of one colour would run together."""
        if row.depths:
            return row.depths.start % 2 == 1
        return number % 2 == 1 and row.shown_lane.role == "task" and self._state.rows_per_line == 1

    def _columns(self, start: float, end: float) -> slice:
        """The cells that a time on the axis touches."""
        state = self._state
        first = state.column_of(start)
        stop = max(first + 1, -int((state.start - end) // state.step))
        return slice(max(0, first), max(0, stop))

    def _inner(self, start: int, end: int) -> tuple[float, float]:
        """Without the cells at its ends that belong more to a neighbour."""
        margin = min(self._state.step, end - start) / 2
        return start + margin, end - margin

    def _mark(self, body: Cells, shown: range) -> None:
        state, shift = self._state, self._state.row.track.shift
        if state.selection:
            body.looks[:, self._columns(*state.selection)] |= IN_RANGE
        marked_row = None if state.marked is None else state.place_of_event(state.marked)
        for event, row, mark in ((state.marked, marked_row, MARKED), (state.event, state.at, SELECTED)):
            if event is not None and row is not None and state.line_of[row] in shown:
                start, end = state.extent_of(event)
                top = state.line_of[row] - shown.start
                height = state.thickness if state.rows[row].lane else 1
                body.looks[top : top + height, self._columns(*self._inner(start - shift, end - shift))] |= (
                    mark
                )
        if state.is_touched:
            column = Cells(body.glyphs[:, state.cursor_column], body.looks[:, state.cursor_column])
            # Among connectors, a long cursor would look like one of them.
            is_alone = bool(state.links) or state.is_dense
            crossed = [
                number == state.line_of[state.at] if is_alone else self._is_near(number) for number in shown
            ]
            overlay(column, np.array(crossed, bool), ord("│"), CURSOR)
        draw_connectors(state, body, shown.start)

    def _is_near(self, number: int) -> bool:
        """A cursor through every core would resend the whole screen at each step."""
        state = self._state
        line = state.lines[number]
        row = state.rows[line[0] if line else line.start - 1]
        if line and self._is_heading(row):
            return False
        return row.core is state.row.core or (len(state.tracks) > 1 and row.core in state.unfolded)
