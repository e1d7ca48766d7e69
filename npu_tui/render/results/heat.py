"""A grid of two parameters as a heat map, in characters and as SVG."""

import math
from collections.abc import Iterator, Sequence

from msgspec import Struct
from rich.cells import cell_len
from rich.console import Group
from rich.text import Text

from npu_tui.model.abbreviation import shorten_names
from npu_tui.model.language import tr
from npu_tui.model.text import natural_key, printable
from npu_tui.model.units import figure
from npu_tui.render.document.blocks import Drawing
from npu_tui.render.document.html import colour_of
from npu_tui.render.drawing.palette import Palette
from npu_tui.render.results.plot import BEST, svg_picture, svg_text
from npu_tui.service.compare.results import ResultRow

_MOST_VALUES = 32
_CELL, _LABEL = 9, 18
_SVG_CELL, _SVG_ROW, _SVG_LEFT = 84, 26, 140


class HeatGrid(Struct, frozen=True):
    names: tuple[str, str]
    """Of the parameter down the side, and of the one along the top."""
    down: list[str]
    across: list[str]
    rows: dict[tuple[str, str], ResultRow]

    def cell(self, down: str, across: str) -> tuple[str, str, float]:
        """Its text, its colour and that colour's strength."""
        row = self.rows.get((down, across))
        if row is None or row.sample is None:
            return tr("failed") if row else "", "panel", 1
        if row.place == 1:
            return f"{BEST} {figure(row.time)}", "good", 0.5
        times = [each.time for each in self.rows.values() if each.sample]
        slowness = math.log(row.time / min(times)) / (math.log(max(times) / min(times)) or 1)
        return figure(row.time), "critical" if slowness > 0.5 else "moderate", 0.1 + 0.4 * slowness


def heat_grid(rows: Sequence[ResultRow]) -> HeatGrid | None:
    """Of one case. Parameters that move together count as one."""
    rows = [row for row in rows if row.entry.values]
    axes: dict[tuple[int, ...], list[str]] = {}
    for name in dict.fromkeys(name for row in rows for name in row.entry.values):
        values = [row.entry.values.get(name, "") for row in rows]
        if len(places := {value: place for place, value in enumerate(dict.fromkeys(values))}) > 1:
            axes.setdefault(tuple(places[value] for value in values), []).append(name)
    if len(axes) != 2:
        return None
    # The parameter with more values goes down the side, where there is room.
    first, second = (names for _, names in sorted(axes.items(), key=lambda axis: -max(axis[0])))

    def spelt(row: ResultRow, names: list[str]) -> str:
        return printable(",".join(row.entry.values.get(name, "") for name in names))

    cells = {(spelt(row, first), spelt(row, second)): row for row in rows}
    down, across = (sorted(set(values), key=natural_key) for values in zip(*cells, strict=True))
    if len(down) > _MOST_VALUES:
        return None
    return HeatGrid((printable(",".join(first)), printable(",".join(second))), down, across, cells)


def heat_drawing(grid: HeatGrid) -> Drawing:
    return Drawing(lambda palette, width: Group(*_lines(grid, palette, width)), lambda: _svg(grid))


def _right(text: str, width: int) -> str:
    return " " * (width - cell_len(text)) + text


def _lines(grid: HeatGrid, palette: Palette, width: int) -> Iterator[Text]:
    """Columns that do not fit go into further blocks below."""
    title, *labels = shorten_names([grid.names[0], *grid.down], _LABEL)
    margin = max(map(cell_len, (title, *labels)))
    heads = dict(zip(grid.across, shorten_names(grid.across, _CELL), strict=True))
    fitting = max((width - margin - 1) // (_CELL + 1), 1)
    yield Text(" " * (margin + 1) + grid.names[1], palette["muted"], no_wrap=True)
    for start in range(0, len(grid.across), fitting):
        across = grid.across[start : start + fitting]
        yield Text(
            _right(title, margin) + "".join(_right(heads[each], _CELL) + " " for each in across),
            palette["muted"],
        )
        for down, label in zip(grid.down, labels, strict=True):
            line = Text(_right(label, margin) + " ", no_wrap=True)
            for each in across:
                text, role, strength = grid.cell(down, each)
                line.append(
                    _right(text, _CELL - 1) + "  ", f"{palette['text']} on {palette.tint(role, strength)}"
                )
            yield line


def _svg(grid: HeatGrid) -> str:
    shapes = [
        svg_text(_SVG_LEFT, 16, grid.names[1], anchor="start"),
        svg_text(_SVG_LEFT - 10, 42, grid.names[0], anchor="end"),
    ]
    for row, label in enumerate(shorten_names(grid.down, _LABEL), 2):
        shapes.append(svg_text(_SVG_LEFT - 10, row * _SVG_ROW + 16, label, "text", "end"))
    for column, (across, head) in enumerate(zip(grid.across, shorten_names(grid.across, _CELL), strict=True)):
        left = _SVG_LEFT + column * _SVG_CELL
        shapes.append(svg_text(left + _SVG_CELL / 2, 42, head, "text"))
        for row, down in enumerate(grid.down, 2):
            text, role, strength = grid.cell(down, across)
            place = f'x="{left}" y="{row * _SVG_ROW}" width="{_SVG_CELL - 2}" height="{_SVG_ROW - 2}"'
            shapes.append(f'<rect {place} fill="{colour_of(role)}" fill-opacity="{strength:.2f}"/>')
            shapes.append(svg_text(left + _SVG_CELL / 2, row * _SVG_ROW + 16, text, "text"))
    width, height = _SVG_LEFT + _SVG_CELL * len(grid.across), _SVG_ROW * (len(grid.down) + 2)
    return svg_picture(width, height, shapes)
