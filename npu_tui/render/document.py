"""A report as a list of blocks, written as Markdown or as one offline HTML page. All text is escaped here."""

import html
import re
from collections.abc import Sequence

from msgspec import Struct

from npu_tui.model.text import markdown_text, printable
from npu_tui.render.palette import Palette, load_palette


class Heading(Struct):
    level: int
    text: str


class Paragraph(Struct):
    text: str
    lead: str = ""
    """In bold, before the text."""
    role: str = "text"
    """The theme's colour for `lead`, where there is colour."""


class Bullets(Struct):
    items: Sequence[str]


class Grid(Struct):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric_from: int = 1
    """Columns from this one on are aligned right."""


class Picture(Struct):
    svg: str
    """Markup that its maker has escaped. `var(--ROLE)` gives a theme's colour."""
    text: str = ""
    """The same in characters, for Markdown."""


Block = Heading | Paragraph | Bullets | Grid | Picture


def html_text(text: str) -> str:
    return html.escape(printable(text))


def to_markdown(blocks: Sequence[Block]) -> str:
    return "\n\n".join(filter(None, map(_markdown, blocks))) + "\n"


def _markdown(block: Block) -> str:
    match block:
        case Heading(level, text):
            return f"{'#' * level} {markdown_text(text)}"
        case Paragraph(text, lead):
            return ((f"**{markdown_text(lead)}** " if lead else "") + markdown_text(text)).strip()
        case Bullets(items):
            return "\n".join(f"- {markdown_text(item)}" for item in items)
        case Grid(header, rows, numeric_from):
            lines = [list(map(markdown_text, row)) for row in (header, *rows)]
            lines.insert(1, ["---:" if index >= numeric_from else "---" for index in range(len(header))])
            return "\n".join(f"| {' | '.join(line)} |" for line in lines)
        case Picture(_, text):
            fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
            return f"{fence}\n{text}\n{fence}" if text else ""


_STYLE = """
body { margin: 2rem auto; max-width: 62rem; padding: 0 1rem; background: var(--background);
  color: var(--text); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere }
h1, h2, h3, h4 { line-height: 1.2; margin: 1.6em 0 .5em }
h2 { border-top: 1px solid var(--border); padding-top: 1em }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2em .8em; border-bottom: 1px solid var(--panel); text-align: left }
th { color: var(--muted) }
.number { text-align: right; white-space: nowrap }
svg { display: block; max-width: 100%; height: auto; margin: 1em 0; font: 12px ui-monospace, monospace }
"""


def to_html(title: str, blocks: Sequence[Block]) -> str:
    """A page that runs no script and loads nothing. It follows the reader's light or dark setting."""
    light, dark = (_variables(load_palette(name)) for name in ("light", "dark"))
    colours = f"{light}@media (prefers-color-scheme: dark) {{{dark}}}"
    policy = "default-src 'none'; style-src 'unsafe-inline'"
    return (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{html_text(title)}</title>\n<style>\n{colours}{_STYLE}</style>\n</head>\n<body>\n"
        + "\n".join(map(_html, blocks))
        + "\n</body>\n</html>\n"
    )


def _variables(palette: Palette) -> str:
    return ":root {" + "".join(f"--{role}: {colour};" for role, colour in palette.colours.items()) + "}\n"


def _html(block: Block) -> str:
    match block:
        case Heading(level, text):
            return f"<h{level}>{html_text(text)}</h{level}>"
        case Paragraph(text, lead, role):
            bold = f'<strong style="color: var(--{role})">{html_text(lead)}</strong> ' if lead else ""
            return f"<p>{bold}{html_text(text)}</p>"
        case Bullets(items):
            return "<ul>" + "".join(f"<li>{html_text(item)}</li>" for item in items) + "</ul>"
        case Grid(header, rows, numeric_from):
            lines = [
                _html_row("th", header, numeric_from),
                *(_html_row("td", row, numeric_from) for row in rows),
            ]
            return "<table>\n" + "\n".join(lines) + "\n</table>"
        case Picture(svg):
            return svg


def _html_row(tag: str, cells: Sequence[str], numeric_from: int) -> str:
    opening = [f"<{tag}>"] * numeric_from + [f'<{tag} class="number">'] * len(cells)
    return (
        "<tr>"
        + "".join(f"{a}{html_text(cell)}</{tag}>" for a, cell in zip(opening, cells, strict=False))
        + "</tr>"
    )
