"""Lines from work to what waits for it: down or up from where it ends, then along to where that begins."""

from collections.abc import Iterator

import numpy as np

from npu_tui.analysis.dependencies.links import Hops, Link
from npu_tui.model.trace import Kind
from npu_tui.render.drawing import lanes
from npu_tui.render.drawing.lanes import TimeCells
from npu_tui.ui.timeline.cells import FILLED, LINK, MINOR, TEXT, Cells
from npu_tui.ui.timeline.state import TimelineState

_UP, _DOWN, _LEFT, _RIGHT = 1, 2, 4, 8
_JOINTS = np.array(list(map(ord, " │││─╯╮┤─╰╭├─┴┬┼")), np.uint32)
"""By the arms of the cell that a line leaves through."""
_CELLS_PER_HOP = 3
"""A path that changes lanes more often than this would hide the work. Its highlight alone shows it."""


def _hops_in_view(state: TimelineState, hops: Hops) -> Iterator[Link]:
    """Several in one cell are drawn as one, from the first lane to the last."""
    cells = TimeCells.across(state.start, state.step, state.width)
    before = hops.time.searchsorted(np.append(cells.start, cells.end[-1]))
    crossed = np.flatnonzero(before[1:] > before[:-1])
    if len(crossed) * _CELLS_PER_HOP <= state.width:
        sources, targets = hops.source[before[crossed]], hops.target[before[crossed + 1] - 1]
        yield from map(Link, sources.tolist(), targets.tolist())
        if before[0]:
            yield Link(int(hops.source[before[0] - 1]), int(hops.target[before[0] - 1]))


def _times(state: TimelineState, link: Link) -> tuple[int, int]:
    """When the line leaves its source, and when it arrives. Where the two overlap, it is upright."""
    leaves, (begins, ends) = state.extent_of(link.source)[1] - 1, state.extent_of(link.target)
    if state.trace.events.kind[link.target] == Kind.WAIT.value:
        return min(leaves, ends), ends
    if leaves >= ends:
        return begins, begins
    return leaves, max(leaves, begins)


def draw_connectors(state: TimelineState, picture: Cells, top: int) -> None:
    """`picture` has the lines from `top` on. What leads out of it runs to its edge."""
    links = list(state.links)
    if state.spotlight and state.spotlight.hops:
        links += _hops_in_view(state, state.spotlight.hops)
    if not links:
        return
    height, width = picture.glyphs.shape
    # With a margin, which takes the ends that are out of view.
    arms, ends = np.zeros((2, height + 2, width + 2), np.uint32)
    is_major = np.zeros(arms.shape, bool)
    for link in sorted(links, key=lambda link: not link.is_minor):
        source, target = state.place_of_event(link.source), state.place_of_event(link.target)
        if source is None or target is None:
            continue
        y0, y1 = (max(0, min(state.line_of[row] - top + 1, height + 1)) for row in (source, target))
        x0, arrival = (max(0, min(state.column_of(time) + 1, width + 2)) for time in _times(state, link))
        x1 = max(x0, arrival - 1)
        if x0 > width or (y0, x0) == (y1, x1):
            continue
        low, high = sorted((y0, y1))
        arms[low:high, x0] |= _DOWN
        arms[low + 1 : high + 1, x0] |= _UP
        arms[y1, x0:x1] |= _RIGHT
        arms[y1, x0 + 1 : x1 + 1] |= _LEFT
        upright = "▼" if y1 > y0 else "▲"
        ends[y0, x0], ends[y1, x1] = ord("●"), ord("▶" if arrival > x0 else upright)
        if not link.is_minor:
            is_major[low : high + 1, x0] = is_major[y1, x0 : x1 + 1] = True
    glyphs = np.where(ends > 0, ends, _JOINTS[arms])[1:-1, 1:-1]
    is_drawn = glyphs != lanes.BLANK
    picture.looks[is_drawn & ~is_major[1:-1, 1:-1]] |= MINOR
    overlay(picture, is_drawn, glyphs, LINK)


def overlay(picture: Cells, where: np.ndarray, glyphs: np.ndarray | int, mark: int) -> None:
    """A bar goes on behind the line. A wide character cannot be split, so it stays, as all text does."""
    picture.looks[where & lanes.is_solid(picture.glyphs)] |= FILLED
    picture.looks[where] |= mark
    np.copyto(picture.glyphs, glyphs, "unsafe", where & (picture.looks & TEXT == 0))
