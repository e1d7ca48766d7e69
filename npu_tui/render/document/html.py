"""Writes blocks as one offline HTML page. All text is escaped here."""

import html
from collections.abc import Iterable, Sequence

from rich.style import Style

from npu_tui.model.language import language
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
    plain,
    spans,
)
from npu_tui.render.document.terminal import drawn_lines
from npu_tui.render.drawing.palette import load_palette

_STYLE = """
body { margin: 2rem auto; max-width: 62rem; padding: 0 1rem; background: var(--background);
  color: var(--text); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere }
h1, h2, h3, h4, h5, h6 { line-height: 1.2; margin: 1.6em 0 .5em }
h2 { border-top: 1px solid var(--border); padding-top: 1em }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin: .6em 0 }
th, td { padding: .2em .8em; border-bottom: 1px solid var(--panel); text-align: left; vertical-align: top }
.rows td { overflow-wrap: break-word; max-width: 28em }
div.wide { overflow-x: auto }
th { color: var(--muted); white-space: nowrap }
.fields th, .fields td, .shares td { border: 0; font-weight: normal; padding: .1em .8em .1em 0 }
.number { text-align: right; white-space: nowrap }
.track { display: inline-block; width: 5em; height: .8em; margin-left: .5em; background: var(--panel) }
.shares .track { width: min(28em, 40vw) }
.track span { display: block; height: 100% }
aside { border: 1px solid; border-radius: .5em; padding: 0 1em; margin: 1em 0 }
pre { overflow-x: auto; font: 13px/1.25 ui-monospace, monospace }
svg { display: block; max-width: 100%; height: auto; margin: 1em 0; font: 12px ui-monospace, monospace }
svg text { white-space: pre; pointer-events: none }
svg .event { stroke: var(--background); stroke-width: .6 }
svg .event:hover, svg .selected { stroke: var(--text); stroke-width: 2 }
svg .selected { fill: none }
svg .wait { stroke: var(--muted); stroke-width: 2; stroke-dasharray: 5 3 }
svg .bubble { stroke: var(--muted); stroke-width: 2; stroke-dasharray: 1.5 4 }
svg .unlit { opacity: .3 }
svg .lit { stroke: var(--text); stroke-width: 2 }
svg .range { fill: var(--accent); fill-opacity: .14; stroke: var(--accent); pointer-events: none }
"""
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def html_text(text: str) -> str:
    return html.escape(printable(text))


def to_html(title: str, blocks: Iterable[Block | None]) -> str:
    """A page that runs no script and loads nothing. It follows the reader's light or dark setting."""
    colours = f"{_variables('light')}@media (prefers-color-scheme: dark) {{{_variables('dark')}}}"
    return (
        f'<!doctype html>\n<html lang="{language()}">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{html_text(title)}</title>\n<style>\n{colours}{_STYLE}</style>\n</head>\n"
        f"<body>\n{_sequence(blocks, 1)}\n</body>\n</html>\n"
    )


def _variables(theme: str) -> str:
    colours = load_palette(theme).colours
    return ":root {" + "".join(f"--{role}: {colour};" for role, colour in colours.items()) + "}\n"


def colour_of(role: str) -> str:
    """As CSS. A role can be a pipe's name from a file, so only the theme's own are written."""
    return f"var(--{role if role in load_palette().colours else 'muted'})"


def _sequence(blocks: Iterable[Block | None], level: int) -> str:
    return "\n".join(_block(block, level) for block in filled(blocks))


def _block(block: Block, level: int) -> str:
    match block:
        case Section(title, blocks):
            tag = f"h{min(level, 6)}"
            return f"<{tag}>{_words(title)}</{tag}>\n{_sequence(blocks, level + 1)}"
        case Paragraph(text):
            return f"<p>{_words(text)}</p>"
        case Bullets(items):
            return "<ul>" + "".join(f"<li>{_words(item)}</li>" for item in items) + "</ul>"
        case Fields() | Rows() | Shares():
            return _table(block)
        case Callout(badge, text, role, blocks, title):
            lead = Paragraph(Span(f"{badge}: {text}", role, bold=True))
            body = _sequence([Paragraph(title), lead, *blocks], level)
            return f'<aside style="border-color: {colour_of(role)}">{body}</aside>'
        case Code(text):
            return _preformatted(text)
        case Drawing(_, svg):
            return svg() if svg else _drawn(block)


def _drawn(drawing: Drawing) -> str:
    """Its characters. Each colour is traced back to its role, so that it follows the reader's setting."""
    palette, lines = load_palette(), []
    roles = {Style(color=colour).color: role for role, colour in palette.colours.items()}
    for line in drawn_lines(drawing, palette):
        parts = []
        edges = {span.start for span in line.spans} | {span.end for span in line.spans}
        for piece in line.divide(sorted(edges)):
            style = piece.spans[0].style if piece.spans else None
            role = roles.get(style.color, "text") if isinstance(style, Style) else "text"
            parts.append(Span(piece.plain, role))
        lines.append(_words(tuple(part for part in parts if part.text)))
    return "<pre>" + "\n".join(lines) + "</pre>"


def _preformatted(text: str) -> str:
    return "<pre>" + "\n".join(map(html_text, text.expandtabs(4).splitlines())) + "</pre>"


def _words(words: Words) -> str:
    return "".join(map(_span, spans(words)))


def _span(span: Span) -> str:
    text = f"<strong>{html_text(span.text)}</strong>" if span.bold else html_text(span.text)
    return text if span.role == "text" else f'<span style="color: {colour_of(span.role)}">{text}</span>'


def _cell(cell: Words | Meter) -> str:
    if not isinstance(cell, Meter):
        return _words(cell)
    if cell.fraction is None:
        return html_text(cell.text)
    style = f"width: {100 * min(max(cell.fraction, 0), 1):.1f}%; background: {colour_of(cell.role)}"
    return f'{html_text(cell.text)}<span class="track"><span style="{style}"></span></span>'


def _table(block: Fields | Rows | Shares) -> str:
    match block:
        case Fields(fields):
            lines = [f"<th>{html_text(plain(label))}</th><td>{_words(text)}</td>" for label, text in fields]
        case Shares(shares):
            cells = [
                (row.label, row.amount, Meter(percent(row.pct), row.pct / 100, row.role)) for row in shares
            ]
            lines = [_row("td", row, (False, True, True)) for row in cells]
        case Rows(header, rows):
            numeric = [block.is_numeric(column) for column in range(len(header))]
            lines = [_row("th", header, numeric), *(_row("td", row, numeric) for row in rows)]
    body = "\n".join(f"<tr>{line}</tr>" for line in lines)
    return f'<div class="wide"><table class="{type(block).__name__.lower()}">\n{body}\n</table></div>'


def _row(tag: str, cells: Sequence[Words | Meter], numeric: Sequence[bool]) -> str:
    openings = [f'<{tag} class="number">' if each else f"<{tag}>" for each in numeric]
    return "".join(f"{opening}{_cell(cell)}</{tag}>" for opening, cell in zip(openings, cells, strict=True))
