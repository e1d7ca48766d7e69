"""A sortable, filterable table of any length, with a line that explains the selected column."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from rich.cells import cell_len
from rich.style import Style
from rich.text import Text
from textual import events
from textual.actions import SkipAction
from textual.message import Message
from textual.strip import Strip

from npu_tui.model.language import tr
from npu_tui.ui.keys import bindings
from npu_tui.ui.screens.dialogs import Prompt
from npu_tui.ui.widgets.canvas import Canvas, scrolled
from npu_tui.ui.widgets.listing import Cell, Listing, Order


class Grid(Canvas, can_focus=True):
    SCOPES = ("Lists",)
    BINDINGS = bindings("Lists")

    @dataclass
    class Highlighted(Message):
        row: int

    @dataclass
    class Chosen(Message):
        row: int

    def __init__(self, help_lines: int = 1, **options: Any) -> None:
        super().__init__(**options)
        self._help_lines = help_lines
        self.listing = Listing((), 0)
        self._order: Order | None = None
        """The rows shown, if they are sorted or filtered."""
        self._at = self._top = self._column = self._left = 0
        self._sorted: tuple[int, bool] | None = None
        self._words = ""

    @property
    def shown(self) -> int:
        return self.listing.count if self._order is None else len(self._order)

    @property
    def row(self) -> int | None:
        """The listing's row under the cursor."""
        return self._row_at(self._at) if self._at < self.shown else None

    @property
    def _body_height(self) -> int:
        return max(0, self.size.height - 1 - self._help_lines)

    def _row_at(self, position: int) -> int:
        return position if self._order is None else int(self._order[position])

    def show(self, listing: Listing, *, keep: bool = False) -> None:
        """`keep` the sort and the filter, for a listing with the same columns."""
        self.app.jobs.drop(self)
        self.listing, self._order = listing, None
        if keep:
            self._at = max(0, min(self._at, listing.count - 1))
            if self._sorted or self._words:
                self._arrange(stay=True)
        else:
            self._at = self._top = self._column = self._left = 0
            self._sorted, self._words = None, ""
        self.repaint()

    def go_to(self, row: int) -> None:
        if self._order is not None and row not in self._order:
            self._order, self._sorted, self._words = None, None, ""
        self._at = row if self._order is None else int(np.flatnonzero(self._order == row)[0])
        self.repaint()

    def _layout(self, width: int) -> list[tuple[int, int]]:
        """The columns in view, with their widths. The first stays while the others scroll."""
        columns = self.listing.columns
        widths = [max(column.width, cell_len(column.title) + 1) for column in columns]
        widths = [min(each + self._is_indented(at), max(4, width // 2)) for at, each in enumerate(widths)]
        self._left = max(1, min(self._left, self._column))
        while (
            self._left < self._column
            and widths[0] + sum(w + 1 for w in widths[self._left : self._column + 1]) > width
        ):
            self._left += 1
        spare = width - sum(widths) - len(widths) + 1
        growth = sum(column.grow for column in columns)
        if spare > 0 and growth:
            widths = [
                each + column.grow * min(spare, growth) // growth
                for each, column in zip(widths, columns, strict=True)
            ]
        placed, room = [], width
        for index in (0, *range(self._left, len(columns))):
            # A number that is cut short is a wrong number.
            if room < (widths[index] if columns[index].right else min(widths[index], 6)):
                break
            placed.append((index, min(widths[index], room)))
            room -= widths[index] + 1
        return placed

    def _is_indented(self, index: int) -> bool:
        """Text would otherwise crowd the numbers before it."""
        columns = self.listing.columns
        return index > 0 and columns[index - 1].right and not columns[index].right

    def draw(self, width: int, height: int) -> Iterator[Strip]:
        palette, listing, body = self.palette, self.listing, self._body_height
        if not listing.count:
            yield Strip.blank(width, self.rich_style)
            for line in Text(listing.empty, palette["muted"]).wrap(self.app.console, max(1, width - 4)):
                yield self.strip(Text.assemble("  ", line))
            return
        placed = self._layout(width - 2)
        self._top = scrolled(self._top, self._at, self._at + 1, self.shown, body)
        yield self.strip(self._joined(" ", [(index, size, self._title(index)) for index, size in placed]))
        for position, bar in zip(
            range(self._top, self._top + body), self.scroll_bar(self._top, self.shown, body), strict=True
        ):
            line, style = Text(), None
            if position < self.shown:
                row, is_current = self._row_at(position), position == self._at
                cells = [
                    (
                        index,
                        size,
                        listing.columns[index].draw(Cell(row, size - self._is_indented(index), palette)),
                    )
                    for index, size in placed
                ]
                line = self._joined("▌" if is_current else " ", cells)
                if is_current:
                    style = Style(bgcolor=palette["selection" if self.has_focus else "surface"])
            yield Strip.join((self.strip(line, width - 1, style), bar))
        explanation = self._explanation(not placed or placed[-1][0] < len(listing.columns) - 1)
        lines = (
            explanation.wrap(self.app.console, max(1, width - 1)) if self._help_lines > 1 else [explanation]
        )
        yield from (self.strip(Text.assemble(" ", line)) for line in lines)

    def _title(self, index: int) -> Text:
        column, is_current = self.listing.columns[index], index == self._column and self.has_focus
        title = Text(column.title, f"bold {self.palette[column.role]}")
        title.stylize("underline" if is_current else "")
        if self._sorted and self._sorted[0] == index:
            title.append("▴" if self._sorted[1] else "▾", self.palette["accent"])
        return title

    def _joined(self, mark: str, cells: list[tuple[int, int, Text | str]]) -> Text:
        line = Text.assemble((mark, self.palette["accent"]))
        for index, size, cell in cells:
            text = Text.assemble(" " * self._is_indented(index), cell)
            text.truncate(size, overflow="ellipsis")
            padding = " " * (size - text.cell_len)
            line += (
                Text.assemble(padding, text, " ")
                if self.listing.columns[index].right
                else Text.assemble(text, padding, " ")
            )
        line.right_crop(1)
        return line

    def _explanation(self, has_more_columns: bool) -> Text:
        column = self.listing.columns[self._column]
        return Text.assemble(
            (f"{min(self._at + 1, self.shown):,}/{self.shown:,}", self.palette["text"]),
            (
                " " + tr("with {words}", words=repr(self._words)) if self._words else "",
                self.palette["accent"],
            ),
            " ▸" if has_more_columns else "",
            f"  {column.title}: {column.help}" if column.help else "",
            style=self.palette["muted"],
        )

    def action_move(self, step: int) -> None:
        self._at = max(0, min(self._at + step, self.shown - 1))
        if self.row is not None:
            self.post_message(self.Highlighted(self.row))
        self.repaint()

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(1, self._body_height))

    def action_column(self, step: int) -> None:
        self._column = max(0, min(self._column + step, len(self.listing.columns) - 1))
        self.repaint()

    def action_sort(self) -> None:
        if self.listing.count:
            self._sorted = (self._column, self._sorted == (self._column, False))
            self._arrange()

    def action_filter(self) -> None:
        self.app.push_screen(
            Prompt(tr("Filter"), self._words, tr("Keeps the rows that hold every word.")), self._filter
        )

    def action_clear(self) -> None:
        if not self._words:
            raise SkipAction
        self._filter("")

    def action_choose(self) -> None:
        if self.row is not None:
            self.post_message(self.Chosen(self.row))

    def action_copy(self) -> None:
        if (row := self.row) is not None:
            columns = enumerate(self.listing.columns)
            self.app.copy(
                "\n".join(
                    f"{each.title}: {self.listing.text(row, at, self.palette)}" for at, each in columns
                ),
                tr("the row"),
            )

    def _filter(self, words: str | None) -> None:
        if words is not None:
            self._words = words.strip()
            self._arrange()

    def _arrange(self, *, stay: bool = False) -> None:
        listing, sorting, words, palette = self.listing, self._sorted, self._words, self.palette

        def arrange(job: object) -> Order:
            order = listing.order(*sorting, palette) if sorting else np.arange(listing.count)
            return order[listing.matching(words, palette)[order]] if words else order

        def arranged(order: Order) -> None:
            self._order, self._at = order, self._at if stay else 0
            self.action_move(0)

        self.app.jobs.start(self, "arrange", arrange, arranged, label=tr("Sorting"))

    def on_mouse_scroll_down(self) -> None:
        self.action_move(3)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-3)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None or not self.listing.count:
            return
        left = 1
        for index, size in self._layout(self.size.width - 2):
            self._column, left = index if offset.x >= left else self._column, left + size + 1
        if offset.y == 0:
            self.action_sort()
        elif offset.y <= self._body_height and self._top + offset.y <= self.shown:
            self.action_move(self._top + offset.y - 1 - self._at)
            if event.chain > 1:
                self.action_choose()
