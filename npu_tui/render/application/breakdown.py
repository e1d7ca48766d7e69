"""A table that is described once: a report prints its first rows, and the explorer lists all of them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Generic, TypeVar

from npu_tui.model.language import tr
from npu_tui.model.units import UNKNOWN, figure, percent
from npu_tui.render.document.blocks import Block, Meter, Paragraph, Rows, Span, Words

Item = TypeVar("Item")
Number = Callable[[Item], float | None]
_SAMPLED = 200
_MS_FROM_US = 1000
_WIDEST_US = 100_000
"""A longer time does not fit its column."""
_LEAST_SHOWN = 0.01


@dataclass(frozen=True)
class Heading(Generic[Item]):
    title: str
    width: int
    cell: Callable[[Item], Words | Meter]
    number: Number[Item] | None = None
    """What it sorts by. A column without one is text."""
    help: str = ""
    grow: int = 0
    """The most that it widens by, where there is room."""
    optional: bool = False
    """A narrow report leaves it out."""
    costly: bool = False
    """Its number is slow to work out for thousands of rows."""
    search: Callable[[Item], str] | None = None
    """What a filter looks in, where that is more than the cell shows."""

    def without_bar(self) -> "Heading[Item]":
        def cell(item: Item) -> Words:
            value = self.cell(item)
            return value.text if isinstance(value, Meter) else value

        return replace(self, cell=cell)

    def says_something(self, items: Iterable[Item]) -> bool:
        """A column of zeros or dashes does not."""
        return self.number is None or any(map(self.number, items))


@dataclass(frozen=True)
class Breakdown(Generic[Item]):
    items: Sequence[Item]
    headings: Sequence[Heading[Item]]
    """Text, then numbers, then text again."""
    notes: Sequence[Block | None] = ()
    """What the table says as a whole."""
    parts: Callable[[Item], Sequence[Item]] | None = None
    """The rows that an item unfolds into."""
    time_us: Callable[[Item], float] | None = None
    """Where the items' times can be added up. `of_whole` then says what a sum is a share of."""
    of_whole: Callable[[float], str] | None = None
    count: int | None = None
    """Of all there are, where `items` holds only the first."""

    def blocks(self, most: int) -> list[Block | None]:
        return [*self.notes, self.first_rows(most), self.left_out(most)]

    def first_rows(self, most: int) -> Rows:
        numeric = [place for place, heading in enumerate(self.headings) if heading.number]
        return Rows(
            [heading.title for heading in self.headings],
            [[heading.cell(item) for heading in self.headings] for item in self.items[:most]],
            numeric_from=numeric[0],
            text_from=numeric[-1] + 1,
            optional=[place for place, heading in enumerate(self.headings) if heading.optional][::-1],
        )

    def without_bars(self) -> "Breakdown[Item]":
        """For where the room is needed by text."""
        return replace(self, headings=[heading.without_bar() for heading in self.headings])

    def left_out(self, listed: int) -> Paragraph | None:
        if (count := self.count or len(self.items)) <= listed:
            return None
        return muted(
            tr("The first {listed} of {count} are listed.", listed=f"{listed:,}", count=f"{count:,}")
        )


def muted(text: str) -> Paragraph:
    return Paragraph(Span(text, "muted"))


class TimeUnit:
    """One unit for a table's times, chosen by those of its main column."""

    def __init__(self, times_us: Iterable[float | None]) -> None:
        known = sorted(each for each in islice(times_us, _SAMPLED) if each)
        is_long = bool(known) and (known[len(known) // 2] >= _MS_FROM_US or known[-1] >= _WIDEST_US)
        self._name, self._us = ("ms", 1000) if is_long else ("us", 1)

    def _figure(self, time_us: float) -> str:
        value = time_us / self._us
        if value >= 1:
            return figure(value)
        if 0 < value < _LEAST_SHOWN:
            return f"<{_LEAST_SHOWN}"
        return f"{value:.2f}" if value else "0"

    def show(self, time_us: float | None) -> str:
        return UNKNOWN if time_us is None else f"{self._figure(time_us)} {self._name}"

    def heading(
        self, title: str, time_us: Number[Item], help: str = "", *, optional: bool = False
    ) -> Heading[Item]:
        return Heading(title, 8, lambda item: self.show(time_us(item)), time_us, help, optional=optional)


def count_heading(title: str, count: Callable[[Item], int], help: str = "") -> Heading[Item]:
    return Heading(title, 6, lambda item: f"{count(item):,}", count, help, optional=True)


def share_heading(title: str, share_pct: Number[Item], help: str) -> Heading[Item]:
    def cell(item: Item) -> Meter:
        share = share_pct(item)
        return Meter(UNKNOWN, None) if share is None else Meter(fine_percent(share), share / 100)

    return Heading(title, 15, cell, share_pct, help, grow=6)


def fine_percent(share_pct: float) -> str:
    """A model's time is spread thin, so tenths matter."""
    return f"{share_pct:.1f}%" if 0.05 <= share_pct < 99.5 else percent(share_pct).replace("<1%", "<0.1%")
