"""A sortable, filterable table of any length, with a line that explains the selected column."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.actions import SkipAction
from textual.geometry import Size
from textual.message import Message
from textual.strip import Strip

from npu_tui.model.errors import NpuTuiError
from npu_tui.model.language import tr
from npu_tui.render.document.blocks import Block
from npu_tui.ui.keys import bindings
from npu_tui.ui.widgets.canvas import Canvas, scrolled
from npu_tui.ui.widgets.dialogs import Prompt
from npu_tui.ui.widgets.grid_report import grid_blocks
from npu_tui.ui.widgets.listing import Cell, Listing, Order
from npu_tui.ui.workers import Worker

T = TypeVar("T")

_LEAST_OF_A_TEXT = 7
"""Cells. A figure before a bar stays whole in them."""


class Grid(Canvas, can_focus=True):
    SCOPES: tuple[str, ...] = ("Lists",)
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
        self._at = self._top = self._column = self._left = self._width = self._fitted_rows = 0
        self._sorted: tuple[int, bool] | None = None
        self._words = self._summary = ""
        self._in_force: tuple[tuple[int, bool] | None, str] = (None, "")
        """The sort and the filter that `_order` follows. Those above run ahead of it."""
        self._plain_rows: dict[object, list[Segment]] = {}
        """Those of the last frame, while only the cursor moves."""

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
        self.app.threads.drop(self)
        self.listing, self._order, self._in_force = listing, None, (None, "")
        if keep:
            self._at = max(0, min(self._at, listing.count - 1))
            if self._sorted or self._words:
                self._arrange(stay=True)
        else:
            self._at = self._top = self._column = self._left = 0
            self._sorted, self._words = None, ""
        self.repaint()

    def repaint(self) -> None:
        self._plain_rows = {}
        super().repaint()
        if self.has_class("fits") and self._fitted_rows != self.shown:
            self._fitted_rows = self.shown
            self.refresh(layout=True)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        """With the class `fits`, it leaves the room that its rows do not need."""
        return min(max(self.shown, 1) + 1 + self._help_lines, viewport.height)

    def go_to(self, row: int) -> None:
        if self._order is not None and row not in self._order:
            self._order = self.listing.plain_order()
            self._sorted, self._words = self._in_force = None, ""
        self._at = row if self._order is None else int(np.flatnonzero(self._order == row)[0])
        self.repaint()

    def report_blocks(self) -> list[Block | None]:
        return grid_blocks(self.listing, self._order, self._at, self._words, self.palette)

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
            if room < (widths[index] if columns[index].right else min(widths[index], _LEAST_OF_A_TEXT)):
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
            for words in Text(listing.empty, palette["muted"]).wrap(self.app.console, max(1, width - 4)):
                yield self.strip(Text.assemble("  ", words))
            return
        placed, self._width = self._layout(width - 2), width
        self._top = scrolled(self._top, self._at, self._at + 1, self.shown, body)
        bars = self.scroll_bar(0, 0, 1) + self.scroll_bar(self._top, self.shown, body)
        titles = [self._title(index) for index, _ in placed]
        lines = [self._line(" ", placed, titles, self.rich_style)]
        known, self._plain_rows, look = self._plain_rows, {}, (tuple(placed), width, self.rich_style)
        for position in range(self._top, self._top + body):
            if position == self._at:
                lines.append(self._row_line(position, placed))
            else:
                lines.append(known.get((position, look)) or self._row_line(position, placed))
                self._plain_rows[position, look] = lines[-1]
        for line, bar in zip(lines, bars, strict=True):
            yield Strip([*line, *bar], max(width, 2))
        explanation = self._explanation(not placed or placed[-1][0] < len(listing.columns) - 1)
        notes = (
            explanation.wrap(self.app.console, max(1, width - 1)) if self._help_lines > 1 else [explanation]
        )
        yield from (self.strip(Text.assemble(" ", note)) for note in notes)

    def _title(self, index: int) -> Text:
        column, is_current = self.listing.columns[index], index == self._column and self.is_focused
        title = Text(column.title, f"bold {self.palette[column.role]}")
        title.stylize("underline" if is_current else "")
        if self._sorted and self._sorted[0] == index:
            title.append("▴" if self._sorted[1] else "▾", self.palette["accent"])
        return title

    def _row_line(self, position: int, placed: list[tuple[int, int]]) -> list[Segment]:
        if position >= self.shown:
            return self._line(" ", [], [], self.rich_style)
        row, columns, palette = self._row_at(position), self.listing.columns, self.palette
        cells = [
            columns[index].draw(Cell(row, size - self._is_indented(index), palette)) for index, size in placed
        ]
        if position != self._at:
            return self._line(" ", placed, cells, self.rich_style)
        highlight = Style(bgcolor=palette["selection" if self.is_focused else "surface"])
        return self._line("▌", placed, cells, self.rich_style + highlight)

    def _line(
        self, mark: str, placed: list[tuple[int, int]], cells: Sequence[Text | str], style: Style
    ) -> list[Segment]:
        """Up to the scroll bar. Made of segments, since joining texts takes several times as long."""
        line, used = self.segments(Text(mark, self.palette["accent"]), 1, style), 1
        for (index, size), cell in zip(placed, cells, strict=True):
            indent = self._is_indented(index)
            gap = indent + 1 if index else 0
            line.append(Segment(" " * gap, style))
            line += self.segments(cell, size - indent, style, right=self.listing.columns[index].right)
            used += gap + size - indent
        return [*line, Segment(" " * (self._width - 1 - used), style)]

    def _explanation(self, has_more_columns: bool) -> Text:
        column = self.listing.columns[self._column]
        status = Text(style=self.palette["muted"])
        status.append(f"{min(self._at + 1, self.shown):,}/{self.shown:,}", self.palette["text"])
        if self._words:
            status.append(" " + tr("with {words}", words=repr(self._words)), self.palette["accent"])
        if self._words and self._summary:
            status.append(f": {self._summary}", f"bold {self.palette['text']}")
        if has_more_columns:
            status.append(" ▸")
        if column.help:
            status.append(f"  {column.title}: {column.help}")
        return status

    def action_move(self, step: int) -> None:
        self._at = max(0, min(self._at + step, self.shown - 1))
        if self.row is not None:
            self.post_message(self.Highlighted(self.row))
        super().repaint()

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(1, self._body_height))

    def action_column(self, step: int) -> None:
        self._column = max(0, min(self._column + step, len(self.listing.columns) - 1))
        super().repaint()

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

    def _arrange(self, *, stay: bool = False, on_row: int | None = None) -> None:
        listing, sorting, words, palette = self.listing, self._sorted, self._words, self.palette

        def arrange(worker: Worker) -> tuple[Order, str]:
            order = listing.order(*sorting, palette, worker.monitor) if sorting else listing.plain_order()
            if not words:
                return order, ""
            order = order[listing.matching(words, palette, worker.monitor)[order]]
            return order, listing.summary(order)

        def arranged(result: tuple[Order, str]) -> None:
            (self._order, self._summary), self._at = result, self._at if stay else 0
            self._in_force = sorting, words
            if on_row is not None and on_row in self._order:
                self.go_to(on_row)
            self.repaint()
            self.action_move(0)

        self._start_sorting(arrange, arranged)

    def _start_sorting(self, work: Callable[[Worker], T], done: Callable[[T], object]) -> None:
        def cancelled(error: NpuTuiError) -> None:
            self._sorted, self._words = self._in_force
            self.repaint()

        self.app.threads.start(self, "arrange", work, done, label=tr("Sorting"), failed=cancelled)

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
