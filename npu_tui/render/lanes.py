"""Lanes as rows of glyphs. Every cell is a binary search, so the cost follows the width, not the events."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from npu_tui.model.intervals import Intervals, Ticks
from npu_tui.model.trace import Kind, Lane, Trace
from npu_tui.render.glyphs import LEFT_EIGHTHS, LOWER_EIGHTHS

Glyphs = NDArray[np.uint32]
"""Code points."""

FULL, WAIT, BUBBLE, SYNC, DIMMED, BLANK = map(ord, "█╌·╷░ ")

_LEFT, _LOWER, _RIGHT = (
    np.array(list(map(ord, glyphs)), np.uint32) for glyphs in (LEFT_EIGHTHS, LOWER_EIGHTHS, " ▕▕▐▐▐▐██")
)
_MOST_LANES_BLENDED = 48


class Cells(NamedTuple):
    """The time that each cell covers, in ticks. Zoomed in below a tick, neighbours cover the same one."""

    start: Ticks
    end: Ticks

    @classmethod
    def across(cls, start: float, step: float, width: int) -> "Cells":
        whole = math.floor(start)
        edges = whole + np.floor(start - whole + step * np.arange(width + 1)).astype(np.int64)
        return cls(edges[:-1], np.maximum(edges[1:], edges[:-1] + 1))


def coverage(intervals: Intervals, cells: Cells) -> NDArray[np.float64]:
    """The busy fraction of each cell."""
    covered = intervals.covered_until(np.concatenate(cells)).reshape(2, -1)
    return (covered[1] - covered[0]) / (cells.end - cells.start)


def lane_glyphs(trace: Trace, lane: Lane, cells: Cells, span: tuple[int, int] | None = None) -> Glyphs:
    """`span` is given for a main pipe, whose gaps inside it are drawn as bubbles."""
    glyphs = np.full(len(cells.start), BLANK, np.uint32)
    if span is not None:
        glyphs[(cells.end > span[0]) & (cells.start < span[1])] = BUBBLE
    starts = trace.events.start[lane.first : lane.stop]
    first = starts.searchsorted(cells.start)
    # An event that is too short to cover anything must still show.
    begins = np.flatnonzero(starts.searchsorted(cells.end) > first)
    glyphs[begins] = np.where(
        trace.events.kind[lane.first + first[begins]] == Kind.WORK.value, _LEFT[1], SYNC
    )
    if len(lane.waiting):
        glyphs[coverage(lane.waiting, cells) > 0.5] = WAIT
    return _with_work(glyphs, lane.busy, cells) if len(lane.busy) else glyphs


def _with_work(glyphs: Glyphs, busy: Intervals, cells: Cells) -> Glyphs:
    """One edge in a cell is drawn where it lies. Several become a height: how busy the cell is."""
    fraction = coverage(busy, cells)
    eighths = np.maximum(np.rint(8 * fraction), 1).astype(np.intp)
    rises = busy.start.searchsorted(cells.end) - busy.start.searchsorted(cells.start, "right")
    falls = busy.end.searchsorted(cells.end) - busy.end.searchsorted(cells.start, "right")
    # A sliver of a gap must not vanish either, unless gaps are too many to tell apart.
    work = np.where(rises + falls > 2, _LOWER[eighths], _LEFT[np.minimum(eighths, 8 - (falls > 0))])
    work = np.where((rises == 1) & (falls == 0), _RIGHT[eighths], work)
    return np.where(fraction > 0, work, glyphs)


def blended_glyphs(lanes: Sequence[Lane], cells: Cells, *, stretch: bool = False) -> Glyphs:
    """Many lanes as one row of heights: their mean. `stretch` makes the busiest cell full."""
    chosen = [lane for lane in lanes if len(lane.busy)]
    chosen = chosen[:: math.ceil(len(chosen) / _MOST_LANES_BLENDED) or 1]
    mean = sum((coverage(lane.busy, cells) for lane in chosen), np.zeros(len(cells.start))) / max(
        1, len(chosen)
    )
    scale = 7 / mean.max() if stretch and mean.any() else 7
    return _LOWER[np.minimum(np.ceil(scale * mean - 1e-9), 7).astype(np.intp)]


def slim_glyphs(lane: Lane, cells: Cells, span: tuple[int, int] | None) -> Glyphs:
    """A folded core's lane: heights only, and lower, so that rows of one colour stay apart."""
    glyphs = _LOWER[np.ceil(6 * coverage(lane.busy, cells) - 1e-9).astype(np.intp)]
    if span is not None:
        glyphs[(glyphs == BLANK) & (cells.end > span[0]) & (cells.start < span[1])] = BUBBLE
    return glyphs


def as_text(glyphs: Glyphs) -> str:
    return glyphs.astype("<u4").tobytes().decode("utf-32-le")


def lane_role(lane: Lane) -> str:
    """Its colour in a theme. A pipe has one colour everywhere."""
    return lane.name if lane.role == "pipe" else "task" if lane.role == "task" else "muted"


def ruler_marks(trace: Trace, start: float, length: float, most: int) -> list[tuple[float, str]]:
    """Round times between `start` and `start + length`, at most about `most`, with their labels."""
    rough = max(length / max(1, most), 1)
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    farthest = max(abs(start), abs(start + length))
    scale, unit = (
        (1, "cy") if trace.unit == "cycles" else (10**9, "ms") if farthest >= 1e10 else (10**6, "us")
    )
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
        return f"cycle {time:.0f}"
    scale, unit = (1e9, "ms") if abs(time) >= 1e10 else (1e6, "us")
    decimals = math.ceil(math.log10(scale / max(resolution, 1))) + 1
    return f"{time / scale:.{max(2, min(decimals, round(math.log10(scale))))}f} {unit}"
