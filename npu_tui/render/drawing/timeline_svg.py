"""A timeline as SVG. Events are named where they fit, and on hover. Its size does not grow with the trace."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby

import numpy as np
from numpy.typing import NDArray
from rich.cells import cell_len, set_cell_size

from npu_tui.model.intervals import Intervals
from npu_tui.model.language import tr, trn
from npu_tui.model.trace import CounterTrack, Kind, Lane, Trace, task_label
from npu_tui.model.units import ticks
from npu_tui.render.document.html import colour_of, html_text
from npu_tui.render.drawing.lanes import counter_heights, coverage, lane_role, moment, ruler_marks
from npu_tui.render.drawing.scene import Scene, SceneRow
from npu_tui.render.drawing.task_colours import task_colours, task_legend

MOST_ROWS = 100
_MOST_BOXES = 3000
"""Of the whole picture. The other events are shaded, and named by stretches."""
_WIDTH, _GUTTER, _ROW = 960, 140, 20
"""Pixels, as are all places here."""
_PIXELS = _WIDTH - _GUTTER
_BAR = _ROW - 4
_CHARACTER = 7.3
_LEAST_BOX, _LEAST_BOX_IN_A_CROWD, _STRETCH = 0.5, 3, 41
_LEAST_CHARACTERS, _MOST_CHARACTERS = 4, 200
_SHADES = 5

Events = NDArray[np.intp]


def timeline_svg(scene: Scene) -> str:
    rows = scene.rows[:MOST_ROWS]
    boxes_per_row, labels = _MOST_BOXES // len(rows), cache(_label_numbers)
    lines = [_ruler(scene), *("".join(_Row(scene, row, labels).shapes(boxes_per_row)) for row in rows)]
    selection = _selection(scene, len(lines))
    if len(scene.rows) > len(rows):
        lines.append(_text(0, tr("... more lanes in the explorer"), "muted"))
    if legend := task_legend(scene.tasks, int(_PIXELS / _CHARACTER)):
        parts = (f'<tspan fill="{colour_of(span.role)}">{html_text(span.text)}</tspan>' for span in legend)
        lines.append(f'<text x="{_GUTTER}" y="14">{"".join(parts)}</text>')
    placed = (f'<g transform="translate(0 {at * _ROW})">{line}</g>' for at, line in enumerate(lines))
    height = len(lines) * _ROW
    size = f'viewBox="0 0 {_WIDTH} {height}" width="{_WIDTH}" height="{height}"'
    return (
        f'<svg {size} role="img" aria-label="{html_text(tr("Timeline"))}">{"".join(placed)}{selection}</svg>'
    )


def _label_numbers(trace: Trace) -> Events:
    """By name. Tasks that differ only in their id have one number."""
    return np.unique(list(map(task_label, trace.names)), return_inverse=True)[1]


def _x(scene: Scene, time: float) -> float:
    return _GUTTER + min(max((time - scene.start) / scene.length, 0), 1) * _PIXELS


def _text(x: float, text: str, role: str) -> str:
    return f'<text x="{x:.0f}" y="14" fill="{colour_of(role)}">{html_text(text)}</text>'


def _box(x: float, width: float, look: str, hover: str = "") -> str:
    title = f"<title>{html_text(hover)}</title>" if hover else ""
    return f'<rect x="{x:.1f}" y="2" width="{width:.1f}" height="{_BAR}" {look}>{title}</rect>'


def _cut(text: str, room: int) -> str:
    return text if cell_len(text) <= room else set_cell_size(text, room - 1) + "…"


def _ruler(scene: Scene) -> str:
    labels = []
    for time, label in ruler_marks(scene.rows[0].trace, scene.start, scene.length, 7):
        if (x := _x(scene, time)) + (len(label) + 1) * _CHARACTER <= _WIDTH:
            labels.append(_text(x, f"▏{label}", "muted"))
    return "".join(labels)


def _selection(scene: Scene, lines: int) -> str:
    if scene.selection is None:
        return ""
    left, right = (_x(scene, time) for time in scene.selection)
    return f'<rect class="range" x="{left:.1f}" width="{right - left:.1f}" height="{lines * _ROW}"/>'


def _strokes(is_on: NDArray[np.bool_], y: float) -> str:
    """The path of a level line through the pixels that are on."""
    edges = np.flatnonzero(np.diff(is_on, prepend=False, append=False)).reshape(-1, 2).tolist()
    return "".join(f"M{_GUTTER + first} {y:g}h{stop - first}" for first, stop in edges)


class _Row:
    def __init__(self, scene: Scene, row: SceneRow, labels: Callable[[Trace], Events]) -> None:
        self._labels = labels
        self._scene, self._row, self._trace = scene, row, row.trace
        self._pixels, self._colours = scene.cells(row, _PIXELS), task_colours(scene.tasks)

    def shapes(self, most_boxes: int) -> Iterator[str]:
        row, lane = self._row, self._row.lane
        if lane is None:
            yield _text(0, _cut(row.label, int(_WIDTH / _CHARACTER)), "text")
            return
        yield _text(0, _cut(row.label, int(_GUTTER / _CHARACTER) - 1), "muted")
        yield _box(_GUTTER, _PIXELS, f'fill="{colour_of("surface")}"')
        if row.counter:
            yield self._counter(row.counter)
            return
        yield from self._bubbles_and_waits(lane)
        yield from self._work(lane, most_boxes)
        if row.lit is not None:
            yield f'<path class="lit" d="{_strokes(self._covered(row.lit) > 0, _ROW - 1)}"/>'
        if row.selected is not None:
            left, right = self._ends(row.selected)
            yield _box(left, max(right - left, 1), 'class="selected"', self._about(row.selected))

    def _covered(self, intervals: Intervals) -> NDArray[np.float64]:
        covered: NDArray[np.float64] = coverage([intervals], self._pixels)[0]
        return covered

    def _ends(self, event: int) -> tuple[float, float]:
        events, shift = self._trace.events, self._row.shift
        return _x(self._scene, events.start[event] - shift), _x(self._scene, events.end[event] - shift)

    def _counter(self, counter: CounterTrack) -> str:
        heights = np.rint(_BAR * counter_heights(counter, self._pixels)).astype(int).tolist()
        steps = "".join(f"V{_ROW - 2 - height}h{len(list(run))}" for height, run in groupby(heights))
        return f'<path d="M{_GUTTER} {_ROW - 2}{steps}V{_ROW - 2}" fill="{colour_of("muted")}"/>'

    def _bubbles_and_waits(self, lane: Lane) -> Iterator[str]:
        if not self._row.has_waits:
            return
        is_free = self._covered(lane.busy) == 0
        waits = is_free & (self._covered(lane.waiting) > 0.5)
        if waits.any():
            title = f"<title>{html_text(tr('wait'))}</title>"
            yield f'<path class="wait" d="{_strokes(waits, _ROW / 2)}">{title}</path>'
        if span := self._row.bubble_span:
            idles = is_free & ~waits & (self._pixels.end > span[0]) & (self._pixels.start < span[1])
            title = f"<title>{html_text(tr('bubble'))}</title>"
            yield f'<path class="bubble" d="{_strokes(idles, _ROW / 2)}">{title}</path>'

    def _in_view(self, lane: Lane) -> Events:
        """The row's work, in the order in which it starts."""
        events, levels = self._trace.events, self._row.levels
        own = np.arange(lane.first, lane.stop)
        if levels:
            own = np.sort(np.concatenate([level.events for level in levels]))
        shown = (events.end[own] >= self._pixels.start[0]) & (events.start[own] < self._pixels.end[-1])
        return own[shown & (events.kind[own] == Kind.WORK.value)]

    def _work(self, lane: Lane, most_boxes: int) -> Iterator[str]:
        events, boxed = self._trace.events, self._in_view(lane)
        if len(boxed) > most_boxes:
            yield from self._shading(lane, boxed)
            length = events.end[boxed] - events.start[boxed]
            longest = np.argsort(-length, kind="stable")[:most_boxes]
            is_wide = length[longest] >= _LEAST_BOX_IN_A_CROWD * self._scene.length / _PIXELS
            boxed = np.sort(boxed[longest[is_wide]])
        places = {event: self._ends(event) for event in boxed.tolist()}
        for event, (left, right) in places.items():
            look = f'fill="{colour_of(self._role(lane, event))}"'
            if self._is_dimmed(event):
                look += ' class="unlit"'
            elif right - left >= _LEAST_BOX_IN_A_CROWD:
                look += ' class="event"'
            yield _box(left, max(right - left, _LEAST_BOX), look, self._about(event))
        # Where events overlap, the later one lies on top, so a name has room until the next one starts.
        covered_from = float(_WIDTH)
        for event, (left, right) in reversed(places.items()):
            room = int((min(right, covered_from) - left - 3) / _CHARACTER)
            name = task_label(self._trace.name_of(event))
            if room >= min(cell_len(name), _LEAST_CHARACTERS):
                yield _text(left + 2, _cut(name, room), "text" if self._is_dimmed(event) else "background")
            covered_from = left

    def _is_dimmed(self, event: int) -> bool:
        if self._row.lit is None:
            return False
        events = self._trace.events
        before, after = self._row.lit.covered_until(np.array([events.start[event], events.end[event]]))
        return bool(before == after)

    def _role(self, lane: Lane, event: int) -> str:
        if lane.role == "task":
            return self._colours.get(task_label(self._trace.name_of(event)), "task")
        return lane_role(lane)

    def _about(self, event: int) -> str:
        trace = self._trace
        start, length = (
            int(trace.events.start[event]),
            int(trace.events.end[event] - trace.events.start[event]),
        )
        at = moment(trace, start, min(length, self._scene.length / _PIXELS))
        name = _cut(trace.name_of(event), _MOST_CHARACTERS)
        return tr("{name}: {time} at {start}", name=name, time=ticks(trace, length), start=at)

    def _shading(self, lane: Lane, crowd: Events) -> Iterator[str]:
        """How busy each pixel is. A stretch has the colour of the name that takes the most time in it."""
        events = self._trace.events
        shades = np.ceil(_SHADES * self._covered(self._row.busy(lane)))
        parts = np.split(crowd, events.start[crowd].searchsorted(self._pixels.start[_STRETCH::_STRETCH]))
        role = lane_role(lane)
        for number, own in enumerate(parts):
            hover, is_own = "", np.arange(_PIXELS) // _STRETCH == number
            if len(own):
                labels = self._labels(self._trace)[events.name[own]]
                leading = np.bincount(labels, events.end[own] - events.start[own] + 1).argmax()
                example = int(own[(labels == leading).argmax()])
                role = self._role(lane, example)
                hover = trn(
                    "{count} event starts here: {name}",
                    "{count} events start here. Most of their time: {name}",
                    len(own),
                    name=_cut(task_label(self._trace.name_of(example)), _MOST_CHARACTERS),
                )
            yield f'<g stroke="{colour_of(role)}" stroke-width="{_BAR}">'
            for shade in range(1, _SHADES + 1):
                if path := _strokes(is_own & (shades == shade), _ROW / 2):
                    yield f'<path d="{path}" opacity="{shade / _SHADES:g}"/>'
            yield "</g>"
            if hover:
                yield _box(_GUTTER + number * _STRETCH, _STRETCH, 'fill="transparent"', hover)
