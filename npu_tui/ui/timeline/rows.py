"""What the rows of a timeline show in the current view: their glyphs, and the names that fit."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from rich.cells import cell_len, set_cell_size

from npu_tui.analysis.search import events_at
from npu_tui.model.intervals import NO_INTERVALS
from npu_tui.model.trace import Kind, Lane, Trace
from npu_tui.render.drawing import lanes
from npu_tui.render.drawing.lanes import Glyphs, TimeCells, as_text
from npu_tui.ui.timeline.state import Row, TimelineState, Track

EVENT_EDGE = ord("▉")
_NAME_FITS_FROM = 9
"""A longer name is shown cut short once this many of its characters fit."""

Label = tuple[int, Sequence[str]]
"""The first column, and what is in each cell from there."""


class RowPicture(NamedTuple):
    glyphs: str
    labels: Sequence[Label]


def pictures(state: TimelineState, rows: Sequence[Row]) -> dict[Row, RowPicture]:
    """`rows` are lanes and folded cores."""
    drawn: dict[Row, RowPicture] = {}
    alike: dict[tuple[Track, bool], dict[Row, Lane]] = defaultdict(dict)
    for row in rows:
        lane = row.lane or row.track.lead_lane(row.core)
        if row.lane is None and lane.role != "pipe" and len(row.core.lanes) > 1:
            members = [each for each in row.core.lanes if each.role == lane.role]
            drawn[row] = RowPicture(as_text(lanes.blended_glyphs(members, _cells(state, row.track))), ())
        else:
            alike[row.track, row.lane is None][row] = lane

    for (track, is_folded), lane_of in alike.items():
        cells, shown = _cells(state, track), list(lane_of.values())
        spans = [track.bubble_span(row.core, lane) for row, lane in lane_of.items()]
        if is_folded:
            glyphs = lanes.slim_glyphs(shown, cells, spans)
        else:
            glyphs = lanes.lane_glyphs(track.trace, shown, cells, spans)
        if state.spotlight is not None:
            lit = lanes.coverage([state.spotlight.get(lane.first, NO_INTERVALS) for lane in shown], cells)
            glyphs[(lit == 0) & (glyphs > ord("▀"))] = lanes.DIMMED
        labels = {} if is_folded else _name_events(track.trace, shown, cells, glyphs)
        drawn |= {row: RowPicture(as_text(glyphs[at]), labels.get(at, ())) for at, row in enumerate(lane_of)}
    return drawn


def _cells(state: TimelineState, track: Track) -> TimeCells:
    return TimeCells.across(state.start + track.shift, state.step, state.width)


def _name_events(
    trace: Trace, shown: Sequence[Lane], cells: TimeCells, glyphs: Glyphs
) -> dict[int, list[Label]]:
    """By row, the names that fit. Also parts events that touch, in `glyphs`."""
    is_solid, stride = glyphs == lanes.FULL, glyphs.shape[1] + 1
    if not is_solid.any():
        return {}
    # The rows end to end, with an empty cell after each.
    padded = np.full((len(shown), stride), -1)
    padded[:, :-1] = np.where(is_solid, events_at(trace, shown, (cells.start + cells.end) // 2), -1)
    events = padded.reshape(-1)
    stops = (events[1:] != events[:-1]).nonzero()[0] + 1
    firsts = np.concatenate(((0,), stops))[:-1]
    wide = (events[firsts] >= 0) & (stops - firsts >= 2)
    firsts, stops = firsts[wide], stops[wide]
    glyphs[np.divmod(stops[events[stops] >= 0] - 1, stride)] = EVENT_EDGE

    is_work = trace.events.kind.take(events[firsts]) == Kind.WORK.value
    firsts, rooms = firsts[is_work], (stops - firsts - 1)[is_work]
    names = trace.events.name.take(events[firsts])
    labels = defaultdict(list)
    for first, room, name in zip(firsts.tolist(), rooms.tolist(), names.tolist(), strict=True):
        if (label := _spell(trace.names[name], room)) and trace.names[name] != shown[first // stride].name:
            labels[first // stride].append((first % stride, label))
    return labels


@lru_cache(maxsize=4096)
def _spell(name: str, room: int) -> Sequence[str]:
    """Nothing if it does not fit. A wide character's second cell is empty, so the row keeps its width."""
    if room < min(cell_len(name), _NAME_FITS_FROM):
        return ()
    text = name if cell_len(name) <= room else set_cell_size(name, room - 1) + "…"
    return [part for character in text for part in (character, "")[: cell_len(character)]][:room]
