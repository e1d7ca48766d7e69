"""The blocks that every readable output is built from. They hold plain text, which each writer escapes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct
from rich.console import RenderableType

from npu_tui.render.drawing.palette import Palette


class Span(Struct, frozen=True):
    """Text in one of the theme's colours, where there is colour."""

    text: str
    role: str = "text"
    bold: bool = False


Words = str | Span | tuple[str | Span, ...]
"""A line of text. The parts of a tuple are joined as they are, with nothing between them."""


class Meter(Struct, frozen=True):
    """A table cell with a bar beside its text."""

    text: str
    fraction: float | None
    role: str = "accent"


class Paragraph(Struct):
    text: Words


class Bullets(Struct):
    items: Sequence[Words]
    mark: Span = Span("-")
    """What stands before each item in a terminal."""


class Fields(Struct):
    """Labelled lines. In a terminal, a label that repeats is written once."""

    rows: Sequence[tuple[str | Span, Words]]


class Rows(Struct):
    header: Sequence[str]
    rows: Sequence[Sequence[Words | Meter]]
    numeric_from: int = 1
    """Columns from this one on are aligned right, and never wrap."""
    text_from: int | None = None
    """Columns from this one on are text again."""
    optional: Sequence[int] = ()
    """Columns that a narrow terminal leaves out, in this order."""

    def is_numeric(self, column: int) -> bool:
        return self.numeric_from <= column < (self.text_from or len(self.header))


class Share(Struct, frozen=True):
    label: str
    pct: float
    role: str = "accent"
    amount: str = ""
    """Such as the time that the share stands for."""


class Shares(Struct):
    """Labelled bars, each a percentage of one whole."""

    rows: Sequence[Share]


class Code(Struct):
    """Lines to paste, or a diff. They are never wrapped."""

    text: str
    is_diff: bool = False


class Drawing(Struct):
    """Drawn in characters for a palette and a width. Markdown, and HTML without `svg`, show those."""

    draw: Callable[[Palette, int], RenderableType]
    svg: Callable[[], str] | None = None
    """Markup that its maker has escaped. `var(--ROLE)` gives a theme's colour."""


class Callout(Struct):
    """A conclusion that must not be missed, in a box."""

    badge: str
    text: str
    role: str
    blocks: Sequence[Block | None] = ()
    title: str = ""


class Section(Struct):
    """Its depth in the tree gives its heading's level. One with nothing in it is left out."""

    title: Words
    blocks: Sequence[Block | None]
    chapter: bool = False
    """A terminal starts it with a rule, and does not indent what is in it."""


Block = Section | Paragraph | Bullets | Fields | Rows | Shares | Code | Drawing | Callout


def spans(words: Words) -> list[Span]:
    parts = words if isinstance(words, tuple) else (words,)
    return [Span(part) if isinstance(part, str) else part for part in parts]


def plain(words: Words | Meter) -> str:
    return words.text if isinstance(words, Meter) else "".join(span.text for span in spans(words))


def filled(blocks: Iterable[Block | None]) -> list[Block]:
    """Those with something to show."""
    return [block for block in blocks if block is not None and not _is_empty(block)]


def _is_empty(block: Block) -> bool:
    match block:
        case Section():
            return not filled(block.blocks)
        case Paragraph() | Code():
            return not plain(block.text)
        case Bullets():
            return not block.items
        case Fields() | Rows() | Shares():
            return not block.rows
    return False


def section_titles(blocks: Iterable[Block | None]) -> Iterator[str]:
    """In the order that every writer gives them."""
    for block in filled(blocks):
        if isinstance(block, Section):
            yield plain(block.title)
            yield from section_titles(block.blocks)
