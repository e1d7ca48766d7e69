"""A grid of a breakdown, whose rows unfold into their parts."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Generic

import numpy as np
from numpy.typing import NDArray
from rich.text import Text

from npu_tui.model.language import tr
from npu_tui.model.progress import Monitor
from npu_tui.model.text import natural_key
from npu_tui.model.units import microseconds
from npu_tui.render.application.breakdown import Breakdown, Heading, Item
from npu_tui.render.document.blocks import Meter, Words, plain
from npu_tui.render.document.terminal import styled
from npu_tui.render.drawing.glyphs import slim_bar
from npu_tui.render.drawing.palette import Palette
from npu_tui.ui.keys import bindings
from npu_tui.ui.widgets.grid import Grid
from npu_tui.ui.widgets.listing import Cell, Column, Listing, Order, shortened
from npu_tui.ui.workers import Worker

_PREPARED_FROM_ROWS = 2000
_METER_TEXT = 6
_MARK_WIDTH = 2
_NARROW_BELOW = 110
_LONG_TEXT = 24


def _searched(heading: Heading[Item], item: Item) -> str:
    return (heading.search(item) if heading.search else plain(heading.cell(item))).lower()


def _sort_keys(heading: Heading[Item], items: Iterable[Item]) -> NDArray[np.float64]:
    """The lowest goes first: the largest number, or the first text. Missing values are NaN."""
    if heading.number:
        return -np.array([heading.number(item) for item in items], np.float64)
    texts = [natural_key(plain(heading.cell(item)).lower()) for item in items]
    return np.argsort(sorted(range(len(texts)), key=texts.__getitem__)).astype(np.float64)


def _in_order(keys: NDArray[np.float64], *, reverse: bool) -> Order:
    return np.argsort(-keys if reverse else keys, kind="stable")


class FoldListing(Listing, Generic[Item]):
    """The items' rows come first, so that a row's number stays while others fold and unfold."""

    def __init__(self, breakdown: Breakdown[Item], empty: str = "") -> None:
        self.breakdown, self.rows = breakdown, list(breakdown.items)
        self._parts: dict[int, range] = {}
        """The rows of the parts of each item that was ever unfolded."""
        self._parents: dict[int, int] = {}
        self._unfolded: set[int] = set()
        self._orders: dict[tuple[int, bool], Order] = {}
        self._texts: list[str] = []
        columns = [self._column(place, heading) for place, heading in enumerate(breakdown.headings)]
        super().__init__(columns, len(self.rows), empty)

    def _column(self, place: int, heading: Heading[Item]) -> Column:
        is_number = bool(heading.number and self.rows and not isinstance(heading.cell(self.rows[0]), Meter))
        folds = place == 0 and self.breakdown.parts is not None
        draw = partial(self._draw_with_mark if folds else self._draw, heading)
        width = heading.width + (_MARK_WIDTH if folds else 0)
        return Column(heading.title, width, draw, help=heading.help, right=is_number, grow=heading.grow)

    def _draw(self, heading: Heading[Item], cell: Cell) -> Text:
        value, palette = heading.cell(self.rows[cell.row]), cell.palette
        if isinstance(value, Meter):
            cells = 0 if value.fraction is None else min(cell.width - _METER_TEXT - 1, 20)
            bar = slim_bar(value.fraction or 0, cells)[:cells]
            track = ("·" * (cells - len(bar)), palette["border"])
            return Text.assemble(f"{value.text:>{_METER_TEXT}} ", (bar, palette[value.role]), track)
        is_name = isinstance(value, str) and heading is self.breakdown.headings[0]
        return styled(shortened(plain(value), cell.width) if is_name else value, palette)

    def _draw_with_mark(self, heading: Heading[Item], cell: Cell) -> Text:
        if cell.row in self._parents:
            mark = "    "
        elif cell.row in self._unfolded:
            mark = "▾ "
        else:
            mark = "▸ " if self.parts_of(cell.row) else "  "
        text = self._draw(heading, cell._replace(width=cell.width - len(mark)))
        return Text.assemble((mark, cell.palette["accent"]), text)

    def reported(self, row: int, column: int, palette: Palette) -> Words | Meter:
        cell = self.breakdown.headings[column].cell(self.rows[row])
        if column == 0 and row in self._parents:
            return f"· {plain(cell)}"
        return cell

    def parts_of(self, row: int) -> Sequence[Item]:
        return self.breakdown.parts(self.rows[row]) if self.breakdown.parts else ()

    def toggle(self, row: int) -> int:
        """Folds or unfolds the item that the row belongs to, and gives that item's row."""
        row = self._parents.get(row, row)
        if row not in self._parts and (parts := self.parts_of(row)):
            self._parts[row] = range(len(self.rows), len(self.rows) + len(parts))
            self._parents.update(dict.fromkeys(self._parts[row], row))
            self.rows += parts
            self.count = len(self.rows)
        if row in self._parts:
            self._unfolded ^= {row}
        return row

    def prepare(self, worker: Worker) -> None:
        """Does ahead of time what would make the first sort of a long list slow."""
        for column, _ in sorted(enumerate(self.breakdown.headings), key=lambda each: each[1].costly):
            self.sort_items(column, worker.monitor)

    def is_sorted(self, column: int) -> bool:
        return (column, True) in self._orders

    def sort_items(self, column: int, monitor: Monitor) -> None:
        if not self.is_sorted(column):
            keys = _sort_keys(
                self.breakdown.headings[column], monitor.along(self.breakdown.items, tr("Sorting"))
            )
            for reverse in (False, True):
                self._orders[column, reverse] = _in_order(keys, reverse=reverse)

    def plain_order(self) -> Order:
        parts = {row: np.array(self._parts[row]) for row in self._unfolded}
        return self._with_parts(np.arange(len(self.breakdown.items)), parts)

    def order(self, column: int, reverse: bool, palette: Palette, monitor: Monitor) -> Order:
        self.sort_items(column, monitor)
        heading, parts = self.breakdown.headings[column], {}
        for row in set(self._unfolded):
            keys = _sort_keys(heading, [self.rows[part] for part in self._parts[row]])
            parts[row] = self._parts[row].start + _in_order(keys, reverse=reverse)
        return self._with_parts(self._orders[column, reverse], parts)

    @staticmethod
    def _with_parts(items: Order, parts: dict[int, Order]) -> Order:
        for row, own in parts.items():
            items = np.insert(items, np.flatnonzero(items == row)[0] + 1, own)
        return items

    def matching(self, words: str, palette: Palette, monitor: Monitor) -> NDArray[np.bool_]:
        """A part has its item's words too. In a long list, columns that are slow to fill are not searched."""
        is_long = self.count >= _PREPARED_FROM_ROWS
        headings = [each for each in self.breakdown.headings if not (is_long and each.number)]
        texts = list(self._texts)
        for row in monitor.along(range(len(texts), self.count), tr("Sorting")):
            inherited = texts[self._parents[row]] if row in self._parents else ""
            texts.append(" ".join([inherited, *(_searched(each, self.rows[row]) for each in headings)]))
        self._texts, wanted = texts, words.lower().split()
        return np.array([all(word in text for word in wanted) for text in texts], bool)

    def summary(self, shown: Order) -> str:
        if (time_us := self.breakdown.time_us) is None:
            return ""
        rows = set(shown.tolist())
        total_us = sum(time_us(self.rows[row]) for row in rows if self._parents.get(row) not in rows)
        total = tr("sum {time}", time=microseconds(total_us))
        return f"{total}, {self.breakdown.of_whole(total_us)}" if self.breakdown.of_whole else total


class FoldGrid(Grid):
    SCOPES = ("Folds", "Lists")
    BINDINGS = bindings("Folds")

    listing: FoldListing[Any]

    def __init__(self) -> None:
        super().__init__()
        self.listing = FoldListing(Breakdown((), ()))

    def show_breakdown(self, breakdown: Breakdown[Any], empty: str = "") -> None:
        if self.app.size.width < _NARROW_BELOW:
            # A sliver of a text says nothing, and takes the first column's room.
            kept = [each for each in breakdown.headings if not (each.optional and each.width >= _LONG_TEXT)]
            breakdown = replace(breakdown, headings=kept)
        listing = FoldListing(breakdown, empty)
        self.show(listing)
        self._prepare()

    def _prepare(self) -> None:
        if self.listing.count >= _PREPARED_FROM_ROWS:
            self.app.threads.start(self, "prepare", self.listing.prepare, lambda done: None)

    @property
    def item(self) -> Any:
        """The one under the cursor."""
        return None if self.row is None else self.listing.rows[self.row]

    @property
    def idle_actions(self) -> tuple[str, ...]:
        return () if self.listing.breakdown.parts else ("fold",)

    def action_sort(self) -> None:
        listing, column = self.listing, self._column
        if listing.count < _PREPARED_FROM_ROWS or listing.is_sorted(column):
            super().action_sort()
            return
        self._sorted = (column, self._sorted == (column, False))
        self.repaint()
        threads = self.app.threads

        def sort(worker: Worker) -> None:
            threads.wait_for_the_frame()
            listing.sort_items(column, worker.monitor)

        def arrange(done: None) -> None:
            self._arrange()
            self._prepare()

        # Two threads would each run at half speed, so the other columns wait.
        threads.drop(self, "prepare")
        self._start_sorting(sort, arrange)

    def action_fold(self) -> None:
        if self.row is not None:
            self._arrange(on_row=self.listing.toggle(self.row))
