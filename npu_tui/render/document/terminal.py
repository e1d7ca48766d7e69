"""Writes blocks for a terminal: for the commands, and for the explorer's panes."""

from collections.abc import Iterable, Iterator

from msgspec import Struct
from rich import box
from rich.cells import cell_len, set_cell_size
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.padding import Padding
from rich.panel import Panel
from rich.rule import Rule
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

from npu_tui.model.text import printable
from npu_tui.model.units import percent
from npu_tui.render.document.blocks import (
    Block,
    Bullets,
    Callout,
    Code,
    Drawing,
    Fields,
    Meter,
    Paragraph,
    Rows,
    Section,
    Shares,
    Span,
    Words,
    filled,
    spans,
)
from npu_tui.render.drawing.glyphs import slim_bar
from npu_tui.render.drawing.palette import Palette, load_palette

_INDENT = 2
_LONGEST_BAR = 40
_METER_BAR = 8
_COLUMN_GAP = 2
_TEXT_COLUMN = 24
"""A column of text may wrap down to this width before an optional column is left out."""
_LONGEST_NAME = 44
_DIFF_ROLES = {"+": "good", "-": "critical", "@": "accent"}


class PrintingConsole(Console):
    """A command's. The terminal wraps a long line of code by itself, so that it can still be pasted."""


class Printed(Group):
    """It keeps its blocks, so that what is on screen can be written in another format."""

    def __init__(self, blocks: Iterable[Block | None], palette: Palette) -> None:
        self.blocks = list(blocks)
        super().__init__(*_sequence(self.blocks, palette))


def to_terminal(blocks: Iterable[Block | None], palette: Palette) -> RenderableType:
    return Printed(blocks, palette)


def styled(words: Words, palette: Palette) -> Text:
    text = Text(overflow="fold")
    for span in spans(words):
        colour = "" if span.role == "text" else palette[span.role]
        text.append(printable(span.text), f"bold {colour}" if span.bold else colour)
    return text


def _sequence(blocks: Iterable[Block | None], palette: Palette) -> Iterator[RenderableType]:
    previous = None
    for block in filled(blocks):
        if previous is not None and _stands_apart(previous, block):
            yield Text()
        yield _block(block, palette)
        previous = block


def _stands_apart(previous: Block, block: Block) -> bool:
    return isinstance(previous, Section | Callout) or isinstance(block, Section | Callout | Rows | Code)


def _block(block: Block, palette: Palette) -> RenderableType:
    match block:
        case Section():
            return _section(block, palette)
        case Paragraph(text):
            return styled(text, palette)
        case Bullets(items, mark):
            return _hanging(((mark, item) for item in items), palette)
        case Fields():
            return _hanging(_labels_once(block), palette)
        case Callout():
            return _callout(block, palette)
    return _Fitted(block, palette)


def _section(section: Section, palette: Palette) -> RenderableType:
    title, body = styled(section.title, palette), to_terminal(section.blocks, palette)
    title.stylize("bold")
    if section.chapter:
        return Group(Rule(style=palette["border"]), title, body)
    return Group(title, Padding(body, (0, 0, 0, _INDENT)))


def _labels_once(fields: Fields) -> Iterator[tuple[Words, Words]]:
    previous = None
    for label, text in fields.rows:
        coloured = Span(label, "muted") if isinstance(label, str) else label
        yield "" if label == previous else coloured, text
        previous = label


def _hanging(rows: Iterable[tuple[Words, Words]], palette: Palette) -> RenderableType:
    return _Hanging([(styled(lead, palette), styled(text, palette)) for lead, text in rows])


class _Hanging(Struct):
    """Texts that wrap beside their leads. A table of two columns takes three times as long to lay out."""

    rows: list[tuple[Text, Text]]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        indent = 1 + max((lead.cell_len for lead, _ in self.rows), default=0)
        for lead, text in self.rows:
            yield from lead.render(console)
            gap = indent - lead.cell_len
            for line in text.wrap(console, max(1, options.max_width - indent)):
                yield Segment(" " * gap)
                yield from line.render(console, end="\n")
                gap = indent


def _code(code: Code, palette: Palette) -> Text:
    lines = []
    for line in code.text.expandtabs(4).splitlines():
        role = _DIFF_ROLES.get(line[:1], "text") if code.is_diff else "text"
        lines.append(styled(Span(line, role), palette))
    return Text("\n", overflow="fold").join(lines)


def _callout(callout: Callout, palette: Palette) -> Panel:
    colour = palette[callout.role]
    lead = Text.assemble(
        (f" {printable(callout.badge)} ", f"bold reverse {colour}"),
        (f"  {printable(callout.text)}", f"bold {colour}"),
    )
    return Panel(
        Group(lead, *_sequence(callout.blocks, palette)),
        box.ROUNDED,
        title=Text(printable(callout.title), f"bold {palette['text']}") if callout.title else None,
        title_align="left",
        border_style=colour,
    )


class _Fitted(Struct):
    """A block whose shape depends on the width that it gets."""

    block: Rows | Shares | Drawing | Code
    palette: Palette

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        match self.block:
            case Rows():
                yield _table(self.block, self.palette, options.max_width)
            case Shares():
                yield from share_lines(self.block, self.palette, options.max_width)
            case Drawing(draw):
                yield draw(self.palette, options.max_width)
            case Code():
                text = _code(self.block, self.palette)
                if isinstance(console, PrintingConsole) and options.max_width == console.width:
                    yield from text.render(console, end="\n")
                else:
                    yield text


def _cell(cell: Words | Meter, palette: Palette) -> Text:
    if not isinstance(cell, Meter):
        return styled(cell, palette)
    bar = "" if cell.fraction is None else slim_bar(cell.fraction, _METER_BAR)
    track = " " if cell.fraction is None else "·"
    return Text.assemble(
        f"{printable(cell.text)} ",
        (bar, palette[cell.role]),
        (track * (_METER_BAR - len(bar)), palette["border"]),
    )


def _least_width(rows: Rows, column: int, cells: list[Text]) -> int:
    """Text wraps between words. An optional column does not wrap: it is whole, or left out."""
    widest = max(cell_len(rows.header[column]), *(cell.cell_len for cell in cells))
    if rows.is_numeric(column) or column in rows.optional:
        return widest
    longest_word = max((cell_len(word) for cell in cells for word in cell.plain.split()), default=0)
    return min(widest, max(_TEXT_COLUMN, min(longest_word, _LONGEST_NAME)))


def _table(rows: Rows, palette: Palette, width: int) -> Table:
    cells = [[_cell(cell, palette) for cell in row] for row in rows.rows]
    needs = {}
    for column in range(len(rows.header)):
        needs[column] = _least_width(rows, column, [row[column] for row in cells])

    def fits() -> bool:
        return sum(needs.values()) + _COLUMN_GAP * (len(needs) - 1) <= width

    for column in rows.optional:
        if not fits():
            del needs[column]

    table = Table(box=None, pad_edge=False, header_style=f"not bold {palette['muted']}")
    for column, need in needs.items():
        head = Text(printable(rows.header[column]))
        if rows.is_numeric(column):
            table.add_column(head, justify="right", no_wrap=True)
        else:
            is_whole = fits() and all(row[column].cell_len <= need for row in cells)
            table.add_column(head, overflow="fold", no_wrap=is_whole)
    for row in cells:
        table.add_row(*(row[column] for column in needs))
    return table


def share_lines(shares: Shares, palette: Palette, width: int) -> Iterator[Text]:
    """The bars take the width that the labels and figures leave."""
    amounts = max(cell_len(row.amount) for row in shares.rows)
    room = width - len(" 99.5% ") - (amounts + 1 if amounts else 0)
    labels = min(max(cell_len(row.label) for row in shares.rows), room * 3 // 4)
    bars = max(1, min(_LONGEST_BAR, room - labels))
    for row in shares.rows:
        drawn = slim_bar(row.pct / 100, bars)
        line = Text(_fitted_label(printable(row.label), labels), no_wrap=True, overflow="crop")
        if amounts:
            line.append(" " * (1 + amounts - cell_len(row.amount)) + row.amount)
        line.append(f" {percent(row.pct):>5} ", "bold").append(drawn, palette[row.role])
        yield line.append("·" * (bars - len(drawn)), palette["border"])


def _fitted_label(label: str, width: int) -> str:
    """A `file:line` that is too long loses the start of its name, not its line."""
    if cell_len(label) <= width or width < 2:
        return set_cell_size(label, max(0, width))
    if ":" in label:
        return "…" + set_cell_size(label[::-1], width - 1)[::-1]
    return set_cell_size(label, width - 1) + "…"


def drawn_lines(block: Drawing | Shares, palette: Palette, width: int = 100) -> list[Text]:
    console = Console(width=width, markup=False, highlight=False, emoji=False, color_system=None)
    lines = []
    for segments in console.render_lines(_Fitted(block, palette), pad=False):
        lines.append(Text.assemble(*((segment.text, segment.style or "") for segment in segments)))
        lines[-1].rstrip()
    return lines


def as_characters(block: Drawing | Shares, width: int = 100) -> str:
    """Without colour, for the formats that show a drawing as text."""
    return "\n".join(line.plain for line in drawn_lines(block, load_palette(), width))
