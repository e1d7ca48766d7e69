"""Writes blocks as Markdown. All text is escaped here."""

import re
from collections.abc import Iterable

from npu_tui.model.text import markdown_text, printable
from npu_tui.render.document.blocks import (
    Block,
    Bullets,
    Callout,
    Code,
    Fields,
    Paragraph,
    Rows,
    Section,
    Span,
    Words,
    filled,
    plain,
    spans,
)
from npu_tui.render.document.terminal import as_characters


def to_markdown(blocks: Iterable[Block | None]) -> str:
    return _sequence(blocks, 1) + "\n"


def _sequence(blocks: Iterable[Block | None], level: int) -> str:
    return "\n\n".join(_block(block, level) for block in filled(blocks))


def _block(block: Block, level: int) -> str:
    match block:
        case Section(title, blocks):
            return f"{'#' * min(level, 6)} {markdown_text(plain(title))}\n\n{_sequence(blocks, level + 1)}"
        case Paragraph(text):
            return _words(text)
        case Bullets(items):
            return "\n".join(f"- {_words(item)}" for item in items)
        case Fields(rows):
            return "\n".join(_field(plain(label), text) for label, text in rows)
        case Rows():
            return _table(block)
        case Code(text, is_diff):
            lines = "\n".join(map(printable, text.expandtabs(4).splitlines()))
            return _fenced(lines, "diff" if is_diff else "")
        case Callout(badge, text, _, blocks, title):
            lead = Paragraph(Span(f"{badge}: {text}", bold=True))
            return _sequence([Paragraph(title), lead, *blocks], level)
    return _fenced(as_characters(block))


def _words(words: Words) -> str:
    """Only a bold opening stays bold. The rest is escaped whole, since syntax could form across spans."""
    first, *rest = spans(words) or [Span("")]
    if first.bold and first.text.strip():
        return f"**{markdown_text(first.text)}** {markdown_text(plain(tuple(rest)))}".rstrip()
    return markdown_text(plain(words))


def _field(label: str, text: Words) -> str:
    """A label such as `1.` or `+` marks an item of a list. A row with no label belongs to the one above."""
    if not label:
        return f"   - {_words(text)}"
    if label == "+" or (label.endswith(".") and label[:-1].isdecimal()):
        return f"{label} {_words(text)}"
    return f"- {markdown_text(label)}: {_words(text)}"


def _table(rows: Rows) -> str:
    lines = [[markdown_text(plain(cell)) for cell in row] for row in (rows.header, *rows.rows)]
    lines.insert(1, ["---:" if rows.is_numeric(column) else "---" for column in range(len(rows.header))])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _fenced(text: str, syntax: str = "") -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{syntax}\n{text}\n{fence}"
