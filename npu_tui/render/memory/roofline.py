"""The roofline plot: operations per second against operations per byte, both logarithmic."""

import math
from collections.abc import Iterator

from rich.cells import cell_len
from rich.text import Text

from npu_tui.analysis.roofline import Roofline, Rooflines
from npu_tui.model.language import marked, tr
from npu_tui.model.units import figure
from npu_tui.render.document.blocks import Drawing, Paragraph, Rows, Section, Span
from npu_tui.render.drawing.palette import Palette
from npu_tui.render.memory.canvas import CharacterGrid
from npu_tui.render.memory.figures import ESTIMATED, UNCERTAIN, magnitude, of_peak, ops_rate

_ROWS = 9
_AXIS = 5
"""The column of the vertical axis."""
_NARROWEST, _WIDEST = 16, 64
_LISTED = 6
_ROOFS = {"memory": marked("memory"), "compute": marked("compute")}


def _tick_label(exponent: float) -> str:
    multiple, prefix = magnitude(10.0**exponent)
    return f"{multiple:g}{prefix}" if -2 <= exponent < 18 else f"{10.0**exponent:.0e}".replace("e-0", "e-")


class _Plot:
    """Its x and y are logarithms: of operations per byte, and of operations per second."""

    def __init__(self, line: Roofline, palette: Palette, width: int) -> None:
        self.line, self.palette, self.width = line, palette, width
        self.canvas, self.columns = CharacterGrid(width, _ROWS + 2), width - _AXIS - 1
        self.x_point, self.x_ridge = math.log10(line.intensity), math.log10(line.ridge)
        self.y_point, self.y_peak = math.log10(line.ops), math.log10(line.peak_ops)
        self.x_low = min(self.x_point, self.x_ridge - 0.5) - 0.7
        self.x_high = max(self.x_point + 0.5, self.x_ridge + 1)
        self.y_low = min(self.y_point - 0.3, self._roof(self.x_low))
        self.y_high = max(self.y_point, self.y_peak)

    def _roof(self, x: float) -> float:
        return self.y_peak + min(0, x - self.x_ridge)

    def _column(self, x: float) -> int:
        return _AXIS + 1 + round((x - self.x_low) / (self.x_high - self.x_low) * (self.columns - 1))

    def _level(self, y: float) -> int:
        """In half rows from the bottom. The highest value lies in the lower half of the top row."""
        return round((y - self.y_low) / (self.y_high - self.y_low) * (2 * _ROWS - 2))

    def _roof_level(self, column: int) -> int:
        share = (column - _AXIS - 1) / (self.columns - 1)
        return self._level(self._roof(self.x_low + share * (self.x_high - self.x_low)))

    def draw_roof(self) -> None:
        """It is half a row thick, and what lies under it is shaded."""
        colour, shade = self.palette["accent"], f"on {self.palette.tint('accent', 0.12)}"
        for column in range(_AXIS + 1, self.width):
            below, upper_half = divmod(self._roof_level(column), 2)
            for row in range(_ROWS - below, _ROWS):
                self.canvas.put(column, row, " ", shade)
            self.canvas.put(
                column, _ROWS - 1 - below, *(("▀", f"{colour} {shade}") if upper_half else ("▄", colour))
            )

    def draw_axes(self) -> None:
        canvas, faint, muted = self.canvas, self.palette["faint"], self.palette["muted"]
        for row in range(_ROWS):
            canvas.put(_AXIS, row, "│", faint)
        canvas.put(_AXIS, _ROWS, "└" + "─" * self.columns, faint)
        for y in _ticks(self.y_low, self.y_high, _ROWS // 2 + 1):
            row = _ROWS - 1 - self._level(y) // 2
            canvas.put(0, row, _tick_label(y).rjust(_AXIS - 1), muted)
            canvas.put(_AXIS, row, "┤", faint)
        for x in _ticks(self.x_low, self.x_high, self.columns // 7):
            column = self._column(x)
            canvas.put(column, _ROWS, "┬", faint)
            if column < self.width - 7:
                canvas.centre(column, column + 1, _ROWS + 1, (_tick_label(x), muted))
        canvas.put(self.width - 4, _ROWS + 1, "op/B", muted)

    def draw_point(self) -> None:
        canvas, palette, column = self.canvas, self.palette, self._column(self.x_point)
        # Measured from the roof as it is drawn, so that rounding never puts the point on its wrong side.
        roof_level = self._roof_level(column)
        level = roof_level + self._level(self.y_point) - self._level(self._roof(self.x_point))
        row = _ROWS - 1 - min(max(level // 2, 0), _ROWS - 1)
        for between in range(_ROWS - roof_level // 2, row):
            canvas.overlay(column, between, "┊", palette["muted"])
        achieved = _achieved(self.line)
        label_at = column + 2 if column + 2 + len(achieved) <= self.width else column - 1 - len(achieved)
        canvas.overlay(label_at, max(row, 1), achieved, palette["moderate"])
        canvas.overlay(column, row, "●", f"bold {palette['moderate']}")


def roofline_plot(line: Roofline, palette: Palette, width: int) -> Text:
    plot = _Plot(line, palette, max(width, _NARROWEST))
    plot.draw_roof()
    plot.draw_axes()
    plot.draw_point()
    peak = tr("peak {rate}", rate=("" if line.peak_certain else UNCERTAIN) + ops_rate(line.peak_ops))
    heading = " " * (width - cell_len(peak)) + peak
    return Text.assemble((heading, palette["accent"]), "\n", plot.canvas.text(), no_wrap=True)


def _achieved(line: Roofline) -> str:
    if line.ops_are_upper_estimate:
        return f"<= {ops_rate(line.ops)}"
    return ops_rate(line.ops)


def _ticks(low: float, high: float, most: int) -> list[float]:
    """Logarithms: of powers of ten and, if there is room, of three times them."""
    step = max(1, math.ceil((high - low) / max(most, 1)))
    offsets = (0, math.log10(3)) if 2 * (high - low) <= most else (0,)
    decades = range(math.floor(low / step) * step, math.ceil(high) + 1, step)
    return [decade + offset for decade in decades for offset in offsets if low <= decade + offset <= high]


def roofline_section(rooflines: Rooflines) -> Section:
    """The plot of the roofline that the kernel is nearest to, and a list of the nearest few."""
    if not rooflines.lines:
        return Section(tr("Roofline"), [Paragraph(Span(tr(rooflines.missing or ""), "muted"))])
    nearest = rooflines.lines[0]
    rows = [
        (
            (Span("● ", "moderate"), line.title) if line is nearest else Span(f"  {line.title}", "muted"),
            figure(line.intensity) + (ESTIMATED if line.bytes_estimated else ""),
            of_peak(line.roof_pct, certain=line.peak_certain),
            tr(_ROOFS[line.limit]),
            ops_rate(line.ops),
        )
        for line in rooflines.lines[:_LISTED]
    ]
    return Section(
        tr("Roofline"),
        [
            Drawing(lambda palette, width: roofline_plot(nearest, palette, min(width, _WIDEST))),
            Rows((tr("Roofline of"), "op/B", tr("reached"), tr("roof"), tr("rate")), rows, optional=(4,)),
            *(Paragraph(Span(note, "muted")) for note in _notes(rooflines)),
        ],
    )


def _notes(rooflines: Rooflines) -> Iterator[str]:
    if rooflines.source == "profiler":
        yield tr("As the profiler worked them out.")
    if rooflines.source == "shapes":
        yield tr("From the shapes. The memory roof is the floor's.")
    if any(line.bytes_estimated for line in rooflines.lines):
        yield tr("For GM only the misses of L2 are counted, so it may reach more.")
    if any(line.ops_are_upper_estimate for line in rooflines.lines):
        yield tr("Vector operations count every lane of every instruction: an upper estimate.")
