"""Lines through points, in characters and as SVG."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from msgspec import Struct
from rich.cells import cell_len
from rich.console import Group
from rich.text import Text

from npu_tui.model.abbreviation import shorten_names
from npu_tui.model.text import printable
from npu_tui.model.units import in_unit
from npu_tui.render.document.blocks import Drawing
from npu_tui.render.document.html import colour_of, html_text
from npu_tui.render.drawing.palette import Palette

STYLES = (("●", "accent"), ("■", "MTE2"), ("▲", "VECTOR"), ("×", "FIXP"), ("○", "CUBE"), ("▼", "MTE1"))
"""A mark and a colour for each line. The marks differ in ASCII too."""
BEST = "★"

_ROWS, _WIDEST = 11, 90
_LOGARITHMIC_FROM = 4
_SVG_WIDTH, _SVG_HEIGHT, _SVG_LEFT, _SVG_MARGIN = 720, 260, 80, 24


class Series(Struct, frozen=True):
    name: str
    points: Sequence[tuple[float, float]]
    """Places from 0 to 1 along the x axis, and times."""
    best: float | None = None
    """The place of a point to mark."""


class Plot(Struct, frozen=True):
    series: Sequence[Series]
    ticks: Sequence[tuple[float, str]]
    unit: str

    @property
    def bounds(self) -> tuple[float, float]:
        """Times far apart get a logarithmic axis. Others start at 0, so that noise looks small."""
        times = [time for each in self.series for _, time in each.points]
        return (min(times) if max(times) >= _LOGARITHMIC_FROM * min(times) else 0), max(times)

    def height_of(self, time: float) -> float:
        low, high = self.bounds
        return math.log(time / low) / math.log(high / low) if low else time / high

    def label_at(self, height: float) -> str:
        low, high = self.bounds
        return in_unit(low * (high / low) ** height if low else high * height, self.unit)


def plot_drawing(plot: Plot) -> Drawing:
    return Drawing(lambda palette, width: _characters(plot, palette, width), lambda: _svg(plot))


def _characters(plot: Plot, palette: Palette, width: int) -> Group:
    labels = {row: plot.label_at(row / (_ROWS - 1)) for row in (0, _ROWS // 2, _ROWS - 1)}
    margin = max(map(cell_len, labels.values()))
    columns = max(min(width, _WIDEST) - margin - 3, 4)
    cells = _cells(plot, columns)
    lines = []
    for row in reversed(range(_ROWS)):
        label = labels.get(row, "")
        line = Text(" " * (margin - cell_len(label)) + label, palette["muted"], no_wrap=True)
        line.append(" ┤" if label else " │", palette["border"])
        for column in range(columns):
            glyph, role = cells.get((column, row), (" ", "text"))
            line.append(glyph, palette[role])
        lines.append(line)
    lines.append(Text(" " * margin + " └" + "─" * columns, palette["border"], no_wrap=True))
    lines.append(Text(" " * (margin + 2) + _tick_line(plot, columns), palette["muted"], no_wrap=True))
    if len(plot.series) > 1:
        names = shorten_names([printable(each.name) for each in plot.series], 30)
        legend = (
            Text(f"{glyph} {name}", palette[role]) for name, (glyph, role) in zip(names, STYLES, strict=False)
        )
        lines.append(Text("   ").join(legend))
    return Group(*lines)


def _cells(plot: Plot, columns: int) -> dict[tuple[int, int], tuple[str, str]]:
    """By column and row: a glyph and its colour. A mark whose cell is taken moves aside."""
    lines: dict[tuple[int, int], tuple[str, str]] = {}
    marks: dict[tuple[int, int], tuple[str, str]] = {}
    for series, (glyph, role) in zip(plot.series, STYLES, strict=False):
        points = [(round(x * (columns - 1)), plot.height_of(time) * (_ROWS - 1)) for x, time in series.points]
        for (left, low), (right, high) in pairwise(points):
            for column in range(left + 1, right):
                lines[column, round(low + (high - low) * (column - left) / (right - left))] = "·", role
        taken = set(marks)
        for (x, _), (column, height) in zip(series.points, points, strict=True):
            near = (
                (column + step, round(height)) for step in (0, 1, -1, 2, -2) if 0 <= column + step < columns
            )
            cell = next((each for each in near if each not in taken), (column, round(height)))
            if x == series.best:
                marks[cell] = BEST, "good"
            marks.setdefault(cell, (glyph, role))
    return lines | marks


def _tick_line(plot: Plot, columns: int) -> str:
    names = shorten_names([printable(name) for _, name in plot.ticks], max(columns // len(plot.ticks) - 1, 6))
    line = ""
    for (x, _), name in zip(plot.ticks, names, strict=True):
        start = max(min(round(x * (columns - 1)) - cell_len(name) // 2, columns - cell_len(name)), 0)
        if not line or start > cell_len(line):
            line += " " * (start - cell_len(line)) + name
    return line


def _svg(plot: Plot) -> str:
    height = _SVG_HEIGHT + 18 * len(plot.series) if len(plot.series) > 1 else _SVG_HEIGHT
    return svg_picture(_SVG_WIDTH, height, _shapes(plot))


def svg_picture(width: int, height: int, shapes: Iterable[str]) -> str:
    return f'<svg viewBox="0 0 {width} {height}" width="{width}" role="img">{"".join(shapes)}</svg>'


def svg_text(x: float, y: float, text: str, role: str = "muted", anchor: str = "middle") -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"'
    return f'<text {place} fill="{colour_of(role)}">{html_text(text)}</text>'


def _shapes(plot: Plot) -> Iterator[str]:
    bottom, right = _SVG_HEIGHT - 2 * _SVG_MARGIN, _SVG_WIDTH - 2 * _SVG_MARGIN

    def across(x: float) -> float:
        return _SVG_LEFT + x * (right - _SVG_LEFT)

    def up(height: float) -> float:
        return bottom - height * (bottom - _SVG_MARGIN)

    for height in (0, 0.25, 0.5, 0.75, 1):
        yield f'<path d="M{_SVG_LEFT} {up(height):.1f}H{right}" stroke="{colour_of("panel")}"/>'
        yield svg_text(_SVG_LEFT - 10, up(height) + 4, plot.label_at(height), anchor="end")
    ticks = plot.ticks[:: math.ceil(len(plot.ticks) / 12)]
    for (x, _), name in zip(
        ticks, shorten_names([name for _, name in ticks], min(80 // len(ticks), 12)), strict=True
    ):
        yield svg_text(across(x), bottom + 20, name)
    for index, (series, (_, role)) in enumerate(zip(plot.series, STYLES, strict=False)):
        points = [(across(x), up(plot.height_of(time))) for x, time in series.points]
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        yield f'<polyline points="{path}" fill="none" stroke="{colour_of(role)}" stroke-width="2"/>'
        for (place, time), (x, y) in zip(series.points, points, strict=True):
            radius, fill = (7, "good") if place == series.best else (4, role)
            tip = html_text(f"{series.name} {in_unit(time, plot.unit)}")
            circle = f'cx="{x:.1f}" cy="{y:.1f}" r="{radius}"'
            yield f'<circle {circle} fill="{colour_of(fill)}"><title>{tip}</title></circle>'
        if len(plot.series) > 1:
            yield svg_text(_SVG_LEFT, _SVG_HEIGHT + 18 * index, f"● {series.name}", role, "start")
