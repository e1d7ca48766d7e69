"""Lanes as rows of glyphs. Every cell is a binary search, so the cost follows the width, not the events.

A screenful of lanes is drawn at once, because on rows this short numpy costs by the call.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from npu_tui.analysis.bubbles import Window
from npu_tui.model.intervals import Intervals, Ticks
from npu_tui.model.language import tr
from npu_tui.model.trace import CounterTrack, Kind, Lane, Trace
from npu_tui.render.drawing.glyphs import LEFT_EIGHTHS, LOWER_EIGHTHS

Glyphs = NDArray[np.uint32]
"""Code points."""

FULL, EVENT_EDGE, WAIT, BUBBLE, SYNC, DIMMED, BLANK = map(ord, "█▉╌·╷░ ")

_LEFT, _LOWER, _RIGHT = (
    np.array(list(map(ord, glyphs)), np.uint32) for glyphs in (LEFT_EIGHTHS, LOWER_EIGHTHS, " ▕▕▐▐▐▐██")
)
_MOST_LANES_BLENDED = 48
_HALVES = np.array(list(map(ord, " ▀▄█")), np.uint32)
_BRAILLE, _DOTS = 0x2800, np.array([[1, 8], [2, 16], [4, 32], [64, 128]])
"""The bit of each dot, by row and column."""


class TimeCells(NamedTuple):
    """The time that each cell covers, in ticks. Zoomed in below a tick, neighbours cover the same one."""

    start: Ticks
    end: Ticks

    @classmethod
    def across(cls, start: float, step: float, width: int) -> "TimeCells":
        whole = math.floor(start)
        edges = whole + np.floor(start - whole + step * np.arange(width + 1)).astype(np.int64)
        return cls(edges[:-1], np.maximum(edges[1:], edges[:-1] + 1))


class _Filling(NamedTuple):
    """By row and cell."""

    fraction: NDArray[np.float64]
    rises: NDArray[np.int64]
    """How many intervals begin inside the cell."""
    falls: NDArray[np.int64]


def _filling(rows: Sequence[Intervals], cells: TimeCells) -> _Filling:
    """From what has begun, and what still runs, at the first and the last tick of each cell."""
    times = np.stack((cells.start, cells.end - 1))
    begun, before, latest_end = np.zeros((3, len(rows), *times.shape), np.int64)
    for row, intervals in enumerate(rows):
        if len(intervals.start):
            begun[row] = count = intervals.start.searchsorted(times, "right")
            before[row], latest_end[row] = intervals.before.take(count), intervals.end.take(count - 1)
    runs = (begun > 0) & (latest_end > times)
    covered = before - (latest_end - times) * runs
    rises = begun[:, 1] - begun[:, 0]
    fraction = (covered[:, 1] + runs[:, 1] - covered[:, 0]) / (cells.end - cells.start)
    return _Filling(fraction, rises, rises + runs[:, 0] - runs[:, 1])


def coverage(rows: Sequence[Intervals], cells: TimeCells) -> NDArray[np.float64]:
    """By row, the busy fraction of each cell."""
    return _filling(rows, cells).fraction


def _gaps(spans: Sequence[Window | None], cells: TimeCells) -> Glyphs:
    glyphs = np.full((len(spans), len(cells.start)), BLANK, np.uint32)
    for row, span in enumerate(spans):
        if span is not None:
            glyphs[row, (cells.end > span[0]) & (cells.start < span[1])] = BUBBLE
    return glyphs


def lane_glyphs(
    trace: Trace, lanes: Sequence[Lane], cells: TimeCells, spans: Sequence[Window | None]
) -> Glyphs:
    """A row for each lane. A main pipe has a span, and its gaps inside that are drawn as bubbles."""
    glyphs, edges = _gaps(spans, cells), np.stack(cells)
    # An event that is too short to cover anything must still show.
    before = np.array([trace.events.start[lane.first : lane.stop].searchsorted(edges) for lane in lanes])
    begins = before[:, 1] > before[:, 0]
    first = (before[:, 0] + np.array([[lane.first] for lane in lanes]))[begins]
    glyphs[begins] = np.where(trace.events.kind.take(first) == Kind.WORK.value, _LEFT[1], SYNC)
    glyphs[coverage([lane.waiting for lane in lanes], cells) > 0.5] = WAIT
    return _with_work(glyphs, _filling([lane.busy for lane in lanes], cells))


def _with_work(glyphs: Glyphs, busy: _Filling) -> Glyphs:
    """One edge in a cell is drawn where it lies. Several become a height: how busy the cell is."""
    fraction, rises, falls = busy
    eighths = np.maximum(np.rint(8 * fraction), 1).astype(np.intp)
    # A sliver of a gap must not vanish either, unless gaps are too many to tell apart.
    work = np.where(rises + falls > 2, _LOWER[eighths], _LEFT[np.minimum(eighths, 8 - (falls > 0))])
    work = np.where((rises == 1) & (falls == 0), _RIGHT[eighths], work)
    return np.where(fraction > 0, work, glyphs)


def work_glyphs(rows: Sequence[Intervals], cells: TimeCells) -> tuple[Glyphs, NDArray[np.float64]]:
    """Work alone, and the busy fraction of each cell."""
    busy = _filling(rows, cells)
    return _with_work(np.full(busy.fraction.shape, BLANK, np.uint32), busy), busy.fraction


def is_work(glyphs: Glyphs) -> NDArray[np.bool_]:
    return glyphs >= ord("▀")


def is_solid(glyphs: Glyphs) -> NDArray[np.bool_]:
    return (glyphs == FULL) | (glyphs == EVENT_EDGE)


def thickened(glyphs: Glyphs, lines: int) -> Glyphs:
    """One row of glyphs over several lines. Heights grow with it, and what is no bar stays on the first."""
    block = np.full((lines, len(glyphs)), BLANK, np.uint32)
    block[0] = glyphs
    block[1:, is_work(glyphs)] = glyphs[is_work(glyphs)]
    is_height = np.isin(glyphs, _LOWER[1:-1])
    eighths = lines * (glyphs[is_height].astype(np.intp) - int(_LOWER[1]) + 1)
    below = 8 * np.arange(lines)[::-1, None]
    block[:, is_height] = _LOWER[np.clip(eighths - below, 0, 8)]
    return block


def dense_glyphs(busy: NDArray[np.float64]) -> Glyphs:
    """Several lanes on each line, as half blocks or dots. `busy` is by line, lane and half of a cell.

    It is NaN where a line has fewer lanes. With over four on a line, neighbours share a row of dots.
    """
    count, lanes, halves = busy.shape
    if lanes <= 2:
        cells = np.nan_to_num(busy).reshape(count, lanes, halves // 2, 2).mean(axis=3)
        glyphs = _HALVES[(cells[:, 0] >= 0.5) + 2 * (cells[:, -1] >= 0.5)]
        return np.where((glyphs == BLANK) & cells.any(axis=1), _LEFT[1], glyphs)
    rows = np.array_split(busy, len(_DOTS), axis=1)
    means = [np.nansum(row, axis=1) / np.maximum(1, np.isfinite(row).sum(axis=1)) for row in rows]
    dots = np.stack(means, axis=1).reshape(count, len(_DOTS), halves // 2, 2)
    # A short event must not vanish, so the busier half of a cell always gets its dot.
    is_on = dots >= 0.5
    is_on[..., 0] |= (dots[..., 0] > 0) & (dots[..., 0] >= dots[..., 1])
    is_on[..., 1] |= dots[..., 1] > dots[..., 0]
    bits = (is_on * _DOTS[:, None, :]).sum(axis=(1, 3))
    return np.where(bits > 0, _BRAILLE + bits, BLANK).astype(np.uint32)


def counter_heights(counter: CounterTrack, cells: TimeCells) -> NDArray[np.float64]:
    """The highest value in each cell, as a fraction of the highest of all."""
    values = np.concatenate(([0], counter.value, [0]))
    first, last = (counter.time.searchsorted(times, "right") for times in (cells.start, cells.end - 1))
    highest = np.maximum.reduceat(values, np.stack((first, last + 1), axis=1).reshape(-1))[::2]
    heights: NDArray[np.float64] = np.maximum(highest, 0) / (values.max() or 1)
    return heights


def counter_glyphs(counter: CounterTrack, cells: TimeCells) -> Glyphs:
    return _LOWER[np.ceil(7 * counter_heights(counter, cells) - 1e-9).astype(np.intp)]


def blended_glyphs(lanes: Sequence[Lane], cells: TimeCells, *, stretch: bool = False) -> Glyphs:
    """Many lanes as one row of heights: their mean. `stretch` makes the busiest cell full."""
    chosen = [lane.busy for lane in lanes if len(lane.busy)]
    chosen = chosen[:: math.ceil(len(chosen) / _MOST_LANES_BLENDED) or 1]
    mean = coverage(chosen, cells).sum(axis=0) / max(1, len(chosen))
    scale = 7 / mean.max() if stretch and mean.any() else 7
    return _LOWER[np.minimum(np.ceil(scale * mean - 1e-9), 7).astype(np.intp)]


def slim_glyphs(lanes: Sequence[Lane], cells: TimeCells, spans: Sequence[Window | None]) -> Glyphs:
    """The rows of folded cores: heights only, and lower, so that rows of one colour stay apart."""
    glyphs = _LOWER[np.ceil(6 * coverage([lane.busy for lane in lanes], cells) - 1e-9).astype(np.intp)]
    return np.where(glyphs == BLANK, _gaps(spans, cells), glyphs)


def as_text(glyphs: Glyphs) -> str:
    return glyphs.astype("<u4").tobytes().decode("utf-32-le")


def lane_role(lane: Lane) -> str:
    """Its colour in a theme. A pipe has one colour everywhere."""
    return {"pipe": lane.name, "task": "task", "other": "muted"}[lane.role]


def _time_scale(time: float) -> tuple[int, str]:
    """Ticks per unit, and the unit."""
    return (10**9, "ms") if abs(time) >= 1e10 else (10**6, "us")


def ruler_marks(trace: Trace, start: float, length: float, most: int) -> list[tuple[float, str]]:
    """Round times between `start` and `start + length`, at most about `most`, with their labels."""
    rough = max(length / max(1, most), 1)
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    farthest = max(abs(start), abs(start + length))
    scale, unit = _time_scale(farthest) if trace.unit == "us" else (1, "cy")
    decimals = max(0, round(math.log10(scale)) - math.floor(math.log10(step)))
    marks = range(math.ceil(start / step) * step, math.floor(start + length) + 1, step)
    return [(mark, f"{mark / scale:.{decimals}f} {unit}") for mark in marks]


def ruler(trace: Trace, start: float, step: float, width: int) -> str:
    longest = max(
        (len(label) for _, label in ruler_marks(trace, start, step * width, width // 10)), default=0
    )
    line = ""
    for time, label in ruler_marks(trace, start, step * width, width // max(10, longest + 3)):
        column = int((time - start) / step)
        if len(line) <= column <= width - len(label) - 1:
            line = line.ljust(column) + "▏" + label
    return line.ljust(width)


def moment(trace: Trace, time: float, resolution: float) -> str:
    """A point in time, with as many digits as `resolution` ticks tell apart."""
    if trace.unit == "cycles":
        return tr("cycle {number}", number=f"{time:.0f}")
    scale, unit = _time_scale(time)
    decimals = math.ceil(math.log10(scale / max(resolution, 1))) + 1
    return f"{time / scale:.{max(2, min(decimals, round(math.log10(scale))))}f} {unit}"
