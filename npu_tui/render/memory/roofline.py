"""The roofline plot: operations per second against operations per byte, both logarithmic."""

import math

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from npu_tui.analysis.roofline import Roofline, Rooflines
from npu_tui.model.text import printable
from npu_tui.model.units import figure
from npu_tui.render.drawing.palette import Palette
from npu_tui.render.memory.canvas import CharacterGrid
from npu_tui.render.memory.figures import ESTIMATED, UNCERTAIN, magnitude, of_peak, ops_rate

_ROWS = 9
_AXIS = 5
"""The column of the vertical axis."""
_LISTED = 6


def _tick_label(exponent: float) -> str:
    multiple, prefix = magnitude(10.0**exponent)
    return f"{multiple:g}{prefix}" if -2 <= exponent < 18 else f"{10.0**exponent:.0e}".replace("e-0", "e-")


def roofline_plot(line: Roofline, palette: Palette, width: int) -> Text:
    canvas, columns = CharacterGrid(width, _ROWS + 2), width - _AXIS - 1
    x_point, x_ridge, y_point, y_peak = map(math.log10, (line.intensity, line.ridge, line.ops, line.peak_ops))
    x_low, x_high = min(x_point, x_ridge - 0.5) - 0.7, max(x_point + 0.5, x_ridge + 1)
    y_low = min(y_point - 0.3, y_peak - (x_ridge - x_low))
    y_high = max(y_point, y_peak)

    def column_of(x: float) -> int:
        return _AXIS + 1 + round((x - x_low) / (x_high - x_low) * (columns - 1))

    def level_of(y: float) -> int:
        """In half rows from the bottom. The highest value lies in the lower half of the top row."""
        return round((y - y_low) / (y_high - y_low) * (2 * _ROWS - 2))

    def row_of(y: float) -> int:
        return _ROWS - 1 - level_of(y) // 2

    def roof_level(column: int) -> int:
        x = x_low + (column - _AXIS - 1) / (columns - 1) * (x_high - x_low)
        return level_of(y_peak + min(0, x - x_ridge))

    def cell(column: int, row: int) -> tuple[str, str]:
        """The roof is half a row thick, and what lies under it is shaded."""
        above, shade = roof_level(column) - 2 * (_ROWS - 1 - row), f"on {palette.tint('accent', 0.12)}"
        roof = {0: ("▄", palette["accent"]), 1: ("▀", f"{palette['accent']} {shade}")}
        return roof.get(above, (" ", shade if above > 1 else ""))

    for row in range(_ROWS):
        canvas.put(_AXIS, row, "│", palette["faint"])
        for column in range(_AXIS + 1, width):
            canvas.put(column, row, *cell(column, row))
    canvas.put(_AXIS, _ROWS, "└" + "─" * columns, palette["faint"])
    for exponent in _ticks(y_low, y_high, _ROWS // 2 + 1):
        canvas.put(0, row_of(exponent), _tick_label(exponent).rjust(_AXIS - 1), palette["muted"])
        canvas.put(_AXIS, row_of(exponent), "┤", palette["faint"])
    for exponent in _ticks(x_low, x_high, columns // 7):
        column = column_of(exponent)
        canvas.put(column, _ROWS, "┬", palette["faint"])
        if column < width - 7:
            canvas.centre(column, column + 1, _ROWS + 1, (_tick_label(exponent), palette["muted"]))
    canvas.put(width - 4, _ROWS + 1, "op/B", palette["muted"])

    # Measured from the roof as it is drawn, so that rounding never puts the point on its wrong side.
    column = column_of(x_point)
    level = roof_level(column) + level_of(y_point) - level_of(y_peak + min(0, x_point - x_ridge))
    row = _ROWS - 1 - min(max(level // 2, 0), _ROWS - 1)
    for between in range(_ROWS - roof_level(column) // 2, row):
        canvas.overlay(column, between, "┊", palette["muted"])
    achieved = ("<= " if line.ops_are_upper_estimate else "") + ops_rate(line.ops)
    label_at = column + 2 if column + 2 + len(achieved) <= width else column - 1 - len(achieved)
    canvas.overlay(label_at, max(row, 1), achieved, palette["moderate"])
    canvas.overlay(column, row, "●", f"bold {palette['moderate']}")
    peak = f"peak {'' if line.peak_certain else UNCERTAIN}{ops_rate(line.peak_ops)}"
    return Text.assemble((peak.rjust(width), palette["accent"]), "\n", canvas.text(), no_wrap=True)


def _ticks(low: float, high: float, most: int) -> list[float]:
    """Logarithms: of powers of ten and, if there is room, of three times them."""
    step = max(1, math.ceil((high - low) / max(most, 1)))
    offsets = (0, math.log10(3)) if 2 * (high - low) <= most else (0,)
    decades = range(math.floor(low / step) * step, math.ceil(high) + 1, step)
    return [decade + offset for decade in decades for offset in offsets if low <= decade + offset <= high]


def roofline_row(line: Roofline) -> tuple[str, str, str, str]:
    """Title, intensity, share of the roof, and which roof that is."""
    intensity = figure(line.intensity) + (ESTIMATED if line.bytes_estimated else "")
    return printable(line.title), intensity, of_peak(line.roof_pct, line.peak_certain), line.limit


def roofline_notes(rooflines: Rooflines) -> list[str]:
    lines = rooflines.lines
    notes = {
        "As the profiler worked them out.": rooflines.source == "profiler",
        "Vector operations count every lane of every instruction: an upper estimate.": any(
            line.ops_are_upper_estimate for line in lines
        ),
    }
    return [note for note, applies in notes.items() if applies]


def roofline_view(rooflines: Rooflines, palette: Palette, width: int) -> RenderableType:
    """The plot of the roofline that the kernel is nearest to, and a list of the nearest few."""
    muted = palette["muted"]
    if not rooflines.lines:
        return Text(f"None: {rooflines.missing}. `msprof op --aic-metrics=Roofline` collects one.", muted)
    nearest = rooflines.lines[0]
    table = Table(box=None, pad_edge=False, header_style=muted, expand=True, padding=(0, 0, 0, 2))
    table.add_column("", no_wrap=True, ratio=1)
    for header in ("op/B", "reached", "roof"):
        table.add_column(header, justify="right", no_wrap=True)
    for line in rooflines.lines[:_LISTED]:
        title, *figures = roofline_row(line)
        mark = ("● " if line is nearest else "  ", palette["moderate"])
        style = palette["text"] if line is nearest else muted
        table.add_row(Text.assemble(mark, title), *map(Text, figures), style=style)
    notes = (Text(note, muted) for note in roofline_notes(rooflines))
    return Group(roofline_plot(nearest, palette, width), Text(), table, *notes)
