"""Rows and columns for a grid. Cells are made only for the rows in view."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rich.text import Text

from npu_tui.model.language import tr
from npu_tui.model.progress import Monitor
from npu_tui.model.text import natural_key
from npu_tui.render.document.blocks import Meter, Words
from npu_tui.render.drawing.palette import Palette

Order = NDArray[np.intp]


class Cell(NamedTuple):
    """What a column's function is told."""

    row: int
    width: int
    palette: Palette


@dataclass(frozen=True)
class Column:
    title: str
    width: int
    draw: Callable[[Cell], Text | str]
    value: Callable[[int], Any] | None = None
    """What it sorts by: numbers or text, None where missing. By default, what it shows."""
    help: str = ""
    right: bool = False
    grow: int = 0
    """The most that it widens by, where there is room."""
    role: str = "muted"
    """The colour of its title."""


class Listing:
    """`order` and `matching` look at every row, so a grid calls them in a worker."""

    def __init__(self, columns: Sequence[Column], count: int, empty: str = "") -> None:
        self.columns, self.count, self.empty = columns, count, empty

    def text(self, row: int, column: int, palette: Palette) -> str:
        return str(self.columns[column].draw(Cell(row, 200, palette))).strip()

    def reported(self, row: int, column: int, palette: Palette) -> Words | Meter:
        """A cell for a report."""
        own = self.columns[column]
        return str(own.draw(Cell(row, own.width + own.grow, palette))).strip()

    def plain_order(self) -> Order:
        """The rows that are shown while nothing is sorted."""
        return np.arange(self.count)

    def summary(self, shown: Order) -> str:
        """What the rows that a filter keeps add up to."""
        return ""

    def order(self, column: int, reverse: bool, palette: Palette, monitor: Monitor) -> Order:
        """Numbers start with the largest, text with the first. Missing values come last either way."""
        value = self.columns[column].value or (lambda row: self.text(row, column, palette))
        values = [value(row) for row in monitor.along(range(self.count), tr("Sorting"))]
        known = [row for row, each in enumerate(values) if each is not None and each == each]
        known.sort(
            key=lambda row: natural_key(each.lower()) if isinstance(each := values[row], str) else -each,
            reverse=reverse,
        )
        return np.array([*known, *sorted(set(range(self.count)) - set(known))], np.intp)

    def matching(self, words: str, palette: Palette, monitor: Monitor) -> NDArray[np.bool_]:
        """The rows that hold every word, in any case."""
        wanted, columns = words.lower().split(), range(len(self.columns))
        lines = (
            " ".join(self.text(row, column, palette) for column in columns).lower()
            for row in monitor.along(range(self.count), tr("Sorting"))
        )
        return np.fromiter((all(word in line for word in wanted) for line in lines), bool, self.count)


def shortened(name: str, width: int) -> str:
    """A long name keeps its end, which is what tells `..._MatMulV3#0` from `..._MatMulV3#1`."""
    if len(name) <= width or width < 8 or not name.isascii():
        return name
    tail = (width - 1) // 2
    return f"{name[: width - 1 - tail]}…{name[-tail:]}"
