"""Draws a timeline's state as strips: the overview, the ruler and the rows."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import numpy as np
from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from npu_tui.analysis.search import events_at
from npu_tui.model.intervals import NO_INTERVALS
from npu_tui.model.trace import Kind, Lane
from npu_tui.model.units import percent, ticks
from npu_tui.render import lanes
from npu_tui.render.figures import bubble_title
from npu_tui.render.lanes import Cells, Glyphs, as_text, lane_role
from npu_tui.render.palette import Palette
from npu_tui.ui.timeline.state import Row, TimelineState, Track
from npu_tui.ui.widgets.listing import shortened

HEADER_ROWS = 2
_NAME_FITS_FROM = 9
"""A longer name is shown cut short once this many of its characters fit."""
_SHARE_WIDTH = 6
_EVENT_EDGE, _CURSOR = ord("▉"), ord("│")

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
        self._rows: dict[Row, tuple[Glyphs, dict[int, str]]] = {}
        self._overview: tuple[int, str] = (0, "")

    def strips(
        self, palette: Palette, gutter: int, rows: range, pitch: int, focused: bool
    ) -> Iterator[Strip]:
        """`pitch` is the lines per row: 2 leaves a blank one after each."""
        state = self._state
        view = (state.start, state.length, state.width, id(state.spotlight))
        if view != self._view:
            self._view, self._rows = view, {}
            self._cells = {
                track: Cells.across(state.start + track.shift, state.step, state.width)
                for track in state.tracks
            }
        yield self._overview_strip(palette, gutter)
        yield self._ruler_strip(palette, gutter)
        for index in rows:
            is_current = index == state.at
            mark = Segment("▌" if is_current else " ", _style(palette, "accent" if focused else "faint"))
            yield Strip(
                [mark, *self._row(state.rows[index], palette, gutter - 1, is_current)], gutter + state.width
            )
            if pitch > 1:
                blank = self._segments(
                    state.rows[index], palette, "faint", np.full(state.width, lanes.BLANK, np.uint32), {}, {}
                )
                yield Strip([Segment(" " * gutter, _style(palette, "faint")), *blank], gutter + state.width)

    def _overview_strip(self, palette: Palette, gutter: int) -> Strip:
        state, whole = self._state, self._state.last - self._state.first
        if self._overview[0] != state.width:
            track = max(state.tracks, key=lambda track: track.trace.end - track.trace.start)
            every = [lane for _, lane in track.trace.lanes()]
            cells = Cells.across(state.first + track.shift, whole / state.width, state.width)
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
        return Strip(
            [Segment(text, _style(palette, role)) for text, role in [(label, "muted"), *parts] if text]
        )

    def _ruler_strip(self, palette: Palette, gutter: int) -> Strip:
        state = self._state
        is_zoomed = state.length < state.last - state.first
        label = set_cell_size(f" view {ticks(state.trace, state.length)}" if is_zoomed else "", gutter)
        line = lanes.ruler(state.trace, state.start, state.step, state.width)
        first, stop = self._range_columns()
        if state.is_touched and not state.selection:
            first, stop = state.cursor_column, state.cursor_column + 1
        parts = ((label + line[:first], 0), (line[first:stop], _LABEL), (line[stop:], 0))
        return Strip(
            [
                Segment(text, _style(palette, "accent" if marks else "muted", marks))
                for text, marks in parts
                if text
            ]
        )

    def _range_columns(self) -> tuple[int, int]:
        selection = self._state.selection
        return self._columns(*selection) if selection else (0, 0)

    def _columns(self, start: float, end: float) -> tuple[int, int]:
        """The cells that a time on the axis touches."""
        state = self._state
        first = state.column_of(start)
        stop = max(first + 1, -int((state.start - end) // state.step))
        return max(0, min(first, state.width)), max(0, min(stop, state.width))

    def _row(self, row: Row, palette: Palette, gutter: int, is_current: bool) -> Iterator[Segment]:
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
        yield from self._track(row, palette, is_current)

    def _track(self, row: Row, palette: Palette, is_current: bool) -> Iterator[Segment]:
        state = self._state
        lane = row.lane or row.track.lead_lane(row.core)
        if row not in self._rows:
            self._rows[row] = self._glyphs(row, lane)
        glyphs, labels = self._rows[row]
        extents = {
            mark: self._columns(*(time - row.track.shift for time in state.extent_of(event)))
            for event, mark in ((state.event if is_current else None, _SELECTED), (state.marked, _MARKED))
            if row.track is state.row.track and event is not None and lane.first <= event < lane.stop
        }
        return self._segments(row, palette, lane_role(lane), glyphs, labels, extents)

    def _segments(
        self,
        row: Row,
        palette: Palette,
        role: str,
        glyphs: Glyphs,
        labels: dict[int, str],
        extents: dict[int, tuple[int, int]],
    ) -> Iterator[Segment]:
        """With the range and the cursor over them. `extents` has the columns of further marks."""
        state = self._state
        marks = np.zeros(state.width, np.uint8)
        marks[list(labels)] = _LABEL
        for mark, (first, stop) in {_IN_RANGE: self._range_columns(), **extents}.items():
            marks[first:stop] |= mark
        # A line through every core would resend the whole screen at each step of the cursor.
        is_near = row.core is state.row.core or (len(state.tracks) > 1 and row.core in state.unfolded)
        if state.is_touched and is_near:
            column, glyphs = state.cursor_column, glyphs.copy()
            marks[column] |= _AT_CURSOR | (_LABEL if glyphs[column] in (lanes.FULL, _EVENT_EDGE) else 0)
            glyphs[column] = _CURSOR
        cells: list[str] | str = as_text(glyphs)
        if labels:
            cells = [labels.get(column, glyph) for column, glyph in enumerate(cells)]
        edges = [0, *(np.flatnonzero(marks[1:] != marks[:-1]) + 1).tolist(), state.width]
        for first, stop in pairwise(edges):
            yield Segment("".join(cells[first:stop]), _style(palette, role, int(marks[first])))

    def _glyphs(self, row: Row, lane: Lane) -> tuple[Glyphs, dict[int, str]]:
        track, cells, spotlight = row.track, self._cells[row.track], self._state.spotlight
        if row.lane is None and lane.role != "pipe" and len(row.core.lanes) > 1:
            return lanes.blended_glyphs(
                [each for each in row.core.lanes if each.role == lane.role], cells
            ), {}
        span = track.bubble_span(row.core, lane)
        glyphs = (
            lanes.lane_glyphs(track.trace, lane, cells, span)
            if row.lane
            else lanes.slim_glyphs(lane, cells, span)
        )
        if spotlight is not None:
            unlit = lanes.coverage(spotlight.get(lane.first, NO_INTERVALS), cells) == 0
            glyphs[unlit & (glyphs > ord("▀"))] = lanes.DIMMED
        return glyphs, _name_events(track, lane, cells, glyphs) if row.lane else {}


def _name_events(track: Track, lane: Lane, cells: Cells, glyphs: Glyphs) -> dict[int, str]:
    """By column, the characters of the names that fit. Also parts events that touch, in `glyphs`."""
    is_solid = glyphs == lanes.FULL
    if not is_solid.any():
        return {}
    trace = track.trace
    events = np.where(is_solid, events_at(trace, lane, (cells.start + cells.end) // 2), -1)
    firsts = np.flatnonzero(np.diff(events, prepend=-2))
    lengths = np.diff(firsts, append=len(events))
    wide = (events[firsts] >= 0) & (lengths >= 2)
    labels: dict[int, str] = {}
    for first, length in zip(firsts[wide].tolist(), lengths[wide].tolist(), strict=True):
        if first + length < len(events) and events[first + length] >= 0:
            glyphs[first + length - 1] = _EVENT_EDGE
        name = trace.name_of(int(events[first]))
        is_work = trace.events.kind[events[first]] == Kind.WORK.value
        if is_work and name != lane.name and length - 1 >= min(cell_len(name), _NAME_FITS_FROM):
            labels |= _spell(name, first, length - 1)
    return labels


def _spell(name: str, first: int, room: int) -> dict[int, str]:
    """A wide character's second cell is empty, so that the row keeps its width."""
    text = name if cell_len(name) <= room else set_cell_size(name, room - 1) + "…"
    cells = [part for character in text for part in (character, "")[: cell_len(character)]]
    return dict(enumerate(cells[:room], first))
