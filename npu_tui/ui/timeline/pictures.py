"""What the rows of a timeline show in the current view: glyphs, colours, and the names that fit."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from rich.cells import cell_len

from npu_tui.analysis.bubbles import Window
from npu_tui.analysis.levels import events_on
from npu_tui.analysis.search import events_at
from npu_tui.model.intervals import Ticks
from npu_tui.model.trace import Kind, Lane, task_label
from npu_tui.render.drawing import lanes
from npu_tui.render.drawing.lanes import Glyphs, TimeCells, lane_role
from npu_tui.render.drawing.task_colours import TASK_ROLES
from npu_tui.ui.timeline.cells import FILLED, INKS, TEXT, Cells, Looks, spell
from npu_tui.ui.timeline.state import TimelineState
from npu_tui.ui.timeline.track import Row, Track

Line = tuple[Row, ...]
"""The rows that share a line."""
Events = NDArray[np.intp]
"""By line, sample and cell; -1 is none. Each cell is sampled in its middle, at its start and at its end."""

_NAME_FITS_FROM = 6
"""A longer name is shown cut short once this many of its characters fit."""
_NAME_INKS = [INKS[role] for role in (*TASK_ROLES, "task")]
"""An application has too many names for a legend, so there colours only tell neighbours apart."""
_COLOURED_FROM_CELLS = 0.5
"""Shorter events keep their lane's colour, since a colour for each cell takes four times the bytes."""
_MOST_LANES_ON_A_LINE = 16
_FUNCTION = re.compile(r".*\.py\(\d+\): (.+)|<built-in \w+ (\w+).*")


class Pictures:
    """Lines of one kind are drawn together, because on rows this short numpy costs by the call."""

    def __init__(self, state: TimelineState) -> None:
        self._state = state
        self._view: object = None
        self._spotlight = state.spotlight
        self._drawn: dict[Line, Cells] = {}
        self._undimmed: dict[Line, tuple[Glyphs, Events]] = {}
        """Of plain lanes. It serves every spotlight."""
        self._inks: dict[str, int] = {}
        """By task label, in the order in which they were first seen."""

    def of(self, lines: Sequence[Line]) -> dict[Line, Cells]:
        state = self._state
        view = (state.start, state.length, state.width, state.idle, state.rows_per_line)
        if view != self._view:
            self._view, self._undimmed, self._drawn = view, {}, {}
        if state.spotlight is not self._spotlight:
            self._spotlight, self._drawn = state.spotlight, {}
        alike = defaultdict(list)
        for line in lines:
            if line not in self._drawn:
                alike[self._painter(line[0]), line[0].track].append(line)
        for (paint, track), batch in alike.items():
            cells = TimeCells.across(state.start + track.shift, state.step, state.width)
            self._drawn |= zip(batch, map(Cells, *paint(track, batch, cells)), strict=True)
        return self._drawn

    def _painter(self, row: Row) -> Callable[[Track, Sequence[Line], TimeCells], Cells]:
        if row.shown_lane in row.track.counters:
            return self._counters
        if self._state.rows_per_line > 1:
            return self._dense
        if row.lane is None:
            return self._folded
        return self._levels if row.depths else self._lanes

    def _counters(self, track: Track, lines: Sequence[Line], cells: TimeCells) -> Cells:
        glyphs = np.array([lanes.counter_glyphs(track.counters[row.shown_lane], cells) for (row,) in lines])
        glyphs[[row.lane is None for (row,) in lines]] = lanes.BLANK
        return Cells(glyphs, np.full(glyphs.shape, INKS["SCALAR"], np.uint16))

    def _folded(self, track: Track, lines: Sequence[Line], cells: TimeCells) -> Cells:
        rows = [row for (row,) in lines]
        glyphs = lanes.slim_glyphs([row.shown_lane for row in rows], cells, list(map(self._span, rows)))
        self._dim(glyphs, lines, cells)
        for at, row in enumerate(rows):
            if (role := row.shown_lane.role) != "pipe" and len(row.core.lanes) > 1:
                glyphs[at] = lanes.blended_glyphs(
                    [each for each in row.core.lanes if each.role == role], cells
                )
        return Cells(glyphs, _lane_looks(lines, glyphs))

    def _lanes(self, track: Track, lines: Sequence[Line], cells: TimeCells) -> Cells:
        if new := [line for line in lines if line not in self._undimmed]:
            shown = [row.shown_lane for (row,) in new]
            drawn = lanes.lane_glyphs(track.trace, shown, cells, [self._span(row) for (row,) in new])
            self._undimmed |= zip(
                new, zip(drawn, _sampled_events(track, shown, cells), strict=True), strict=True
            )
        glyphs = np.array([self._undimmed[line][0] for line in lines])
        self._dim(glyphs, lines, cells)
        return self._named(track, lines, glyphs, np.array([self._undimmed[line][1] for line in lines]))

    def _levels(self, track: Track, lines: Sequence[Line], cells: TimeCells) -> Cells:
        """Where a row has several levels, each cell shows the busiest."""
        rows, columns = [row for (row,) in lines], np.arange(len(cells.start))
        levels = [level for row in rows for level in row.levels]
        every, fraction = lanes.work_glyphs([level.spans for level in levels], cells)
        if spotlight := self._state.spotlight:
            is_lit = lanes.coverage(list(map(spotlight.on_level, levels)), cells) > 0
            every[~is_lit & (fraction > 0)] = lanes.DIMMED
            fraction += is_lit
        chosen, first = np.empty((len(rows), len(columns)), np.intp), 0
        for at, row in enumerate(rows):
            chosen[at] = first + fraction[first : first + len(row.depths)].argmax(axis=0)
            first += len(row.depths)
        glyphs = every[chosen, columns]
        self._dim(glyphs, lines, cells)
        if tops := [at for at, row in enumerate(rows) if row.depths.start == 0]:
            shown, spans = [rows[at].shown_lane for at in tops], [self._span(rows[at]) for at in tops]
            whole = lanes.lane_glyphs(track.trace, shown, cells, spans)
            glyphs[tops] = np.where(lanes.is_work(whole), glyphs[tops], whole)
        events = events_on(levels, _samples(track, cells)).reshape(len(levels), -1, len(columns))
        return self._named(track, lines, glyphs, events[chosen, :, columns].transpose(0, 2, 1))

    def _dense(self, track: Track, lines: Sequence[Line], cells: TimeCells) -> Cells:
        state = self._state
        skip = -(-state.rows_per_line // _MOST_LANES_ON_A_LINE)
        shown = [row.shown_lane for line in lines for row in line[::skip]]
        per_line = -(-state.rows_per_line // skip)
        places: list[int] = []
        for number, line in enumerate(lines):
            places += range(per_line * number, per_line * number + len(line[::skip]))
        halves = TimeCells.across(state.start + track.shift, state.step / 2, 2 * state.width)
        busy = np.full((len(lines) * per_line, 2 * state.width), np.nan)
        light = state.spotlight.on_lane if state.spotlight else lambda lane: lane.busy
        busy[places] = lanes.coverage(list(map(light, shown)), halves)
        glyphs = lanes.dense_glyphs(busy.reshape(len(lines), per_line, -1))
        looks = _lane_looks(lines, glyphs)
        if state.spotlight:
            busy[places] = lanes.coverage([lane.busy for lane in shown], halves)
            dimmed = lanes.dense_glyphs(busy.reshape(len(lines), per_line, -1))
            is_lit = glyphs != lanes.BLANK
            return Cells(
                np.where(is_lit, glyphs, dimmed),
                np.where(is_lit, INKS["accent"], INKS["faint"]).astype(np.uint16),
            )
        if not track.has_pipes:
            found = _sampled_events(track, shown, cells)
            events = np.full((len(busy), *found.shape[1:]), -1)
            events[places] = found
            # Every lane's middle sample comes before any lane's edges.
            by_sample = events.reshape(len(lines), per_line, -1, state.width).swapaxes(1, 2)
            self._colour_by_name(track, lines, looks, by_sample.reshape(len(lines), -1, state.width))
        return Cells(glyphs, looks)

    def _span(self, row: Row) -> Window | None:
        """Where the row's gaps are drawn as bubbles."""
        idle = self._state.idle
        if idle and row.shown_lane.role == "task":
            return idle.start, idle.end
        return row.track.bubble_span(row.core, row.shown_lane)

    def _dim(self, glyphs: Glyphs, lines: Sequence[Line], cells: TimeCells) -> None:
        if spotlight := self._state.spotlight:
            lit = lanes.coverage([spotlight.on_lane(row.shown_lane) for (row,) in lines], cells)
            glyphs[(lit == 0) & lanes.is_work(glyphs)] = lanes.DIMMED

    def _named(self, track: Track, lines: Sequence[Line], glyphs: Glyphs, events: Events) -> Cells:
        drawn = Cells(glyphs, _lane_looks(lines, glyphs))
        if not track.has_pipes:
            self._colour_by_name(track, lines, drawn.looks, events)
        trace, stride = track.trace, glyphs.shape[1] + 1
        # The rows end to end, with an empty cell after each.
        padded = np.full((len(lines), stride), -1)
        padded[:, :-1] = np.where(glyphs == lanes.FULL, events[:, 0], -1)
        solid = padded.reshape(-1)
        stops = (solid[1:] != solid[:-1]).nonzero()[0] + 1
        firsts = np.concatenate(((0,), stops))[:-1]
        wide = (solid[firsts] >= 0) & (stops - firsts >= 2)
        firsts, stops = firsts[wide], stops[wide]
        touches = solid[stops] >= 0
        glyphs[np.divmod(stops[touches] - 1, stride)] = lanes.EVENT_EDGE

        is_work = trace.events.kind.take(solid[firsts]) == Kind.WORK.value
        firsts, rooms = firsts[is_work], (stops - firsts - touches)[is_work]
        names = trace.events.name.take(solid[firsts])
        for first, room, name in zip(firsts.tolist(), rooms.tolist(), names.tolist(), strict=True):
            at, column = divmod(first, stride)
            if trace.names[name] != lines[at][0].shown_lane.name and len(
                label := _label(trace.names[name], room)
            ):
                glyphs[at, column : column + len(label)] = label
                drawn.looks[at, column : column + len(label)] |= TEXT | FILLED
        return drawn

    def _colour_by_name(self, track: Track, lines: Sequence[Line], looks: Looks, events: Events) -> None:
        """Each cell goes by the first of its samples that is long enough."""
        trace = track.trace
        length = trace.events.end.take(events) - trace.events.start.take(events)
        is_long = events >= 0
        if track.colours:
            # A legend holds for every task, however short, and for nothing else.
            is_long &= np.array([line[0].shown_lane.role == "task" for line in lines])[:, None, None]
        else:
            is_long &= length >= _COLOURED_FROM_CELLS * self._state.step
        is_long &= trace.events.kind.take(events) == Kind.WORK.value
        chosen = np.take_along_axis(events, is_long.argmax(axis=1)[:, None], axis=1)[:, 0]
        has_name = is_long.any(axis=1)
        names, which = np.unique(trace.events.name.take(chosen[has_name]), return_inverse=True)
        inks = [self._ink(track, trace.names[name]) for name in names.tolist()]
        looks[has_name] = np.array(inks, np.uint16)[which]

    def _ink(self, track: Track, name: str) -> int:
        if track.colours:
            return INKS[track.colours.get(task_label(name), "task")]
        return self._inks.setdefault(_short_name(name), _NAME_INKS[len(self._inks) % len(_NAME_INKS)])


def _sampled_events(track: Track, shown: Sequence[Lane], cells: TimeCells) -> Events:
    """With a legend, a task that falls between the samples is found by its start."""
    events = events_at(track.trace, shown, _samples(track, cells)).reshape(len(shown), -1, len(cells.start))
    if not track.colours:
        return events
    starts = track.trace.events.start
    before = np.array([lane.first + starts[lane.first : lane.stop].searchsorted(cells) for lane in shown])
    begun = np.where(before[:, 1] > before[:, 0], before[:, 0], -1)
    return np.concatenate((events, begun[:, None]), axis=1)


def _samples(track: Track, cells: TimeCells) -> Ticks:
    """Only colours need the edges."""
    middle = (cells.start + cells.end) // 2
    return middle if track.has_pipes else np.concatenate((middle, cells.start, cells.end - 1))


def _lane_looks(lines: Sequence[Line], glyphs: Glyphs) -> Looks:
    inks = np.array([[INKS[lane_role(line[0].shown_lane)]] for line in lines], np.uint16)
    return inks.repeat(glyphs.shape[1], axis=1)


@lru_cache(maxsize=4096)
def _short_name(name: str) -> str:
    """Without a task's number, or the folders of a Python frame."""
    return task_label(name).rpartition("/")[2] if ".py(" in name else task_label(name)


@lru_cache(maxsize=4096)
def _label(name: str, room: int) -> Glyphs:
    """Empty if too little of it fits."""
    name = _short_name(name)
    if cell_len(name) > room and (match := _FUNCTION.fullmatch(name)):
        name = match[1] or match[2]
    return spell(name, room if room >= min(cell_len(name), _NAME_FITS_FROM) else 0)
