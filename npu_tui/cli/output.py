"""Where a command writes: results to stdout, progress and remarks to stderr."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.text import printable

if TYPE_CHECKING:
    from rich.console import RenderableType

    from npu_tui.render.document.blocks import Block

_PIPED_WIDTH = 110
_PROGRESS_EVERY_S = 0.2


def show(renderable: RenderableType, *, ascii_only: bool = False) -> None:
    """Print to stdout, in colour on a terminal. Strings are never read as markup."""
    from npu_tui.render.document.terminal import PrintingConsole
    from npu_tui.render.drawing.glyphs import TO_ASCII

    console = PrintingConsole(markup=False, highlight=False, emoji=False)
    console.width = min(console.width, 130) if console.is_terminal else _PIPED_WIDTH
    with console.capture() as capture:
        console.print(renderable, crop=False)
    text = "".join(line.rstrip(" ") + "\n" for line in capture.get().splitlines())
    sys.stdout.write(
        text.translate(TO_ASCII) if ascii_only or not console.encoding.startswith("utf") else text
    )


def write_document(
    title: str, blocks: Sequence[Block | None], output: str, *, ascii_only: bool = False
) -> None:
    """Print to stdout as `text`, `md` or `html`."""
    from npu_tui.render.document.terminal import to_terminal
    from npu_tui.render.drawing.palette import load_palette

    if output == "text":
        show(to_terminal(blocks, load_palette()), ascii_only=ascii_only)
    else:
        from npu_tui.render.document.html import to_html
        from npu_tui.render.document.markdown import to_markdown

        page = to_html(title, blocks) if output == "html" else to_markdown(blocks)
        click.echo(page.encode(), nl=False)


def write_json(document: object) -> None:
    from npu_tui.render.document.json import json_pieces

    for piece in json_pieces(document):
        click.echo(piece, nl=False)


def remark(message: str) -> None:
    click.echo(printable(message), err=True)


@contextmanager
def progress_line(*, beside_output: bool = False) -> Iterator[Monitor]:
    """One line on stderr that is rewritten and then cleared; nothing if stderr is no terminal.

    With `beside_output`, stdout is written meanwhile. If that is a terminal too, the line would cut into it.
    """
    if not sys.stderr.isatty() or (beside_output and sys.stdout.isatty()):
        yield UNWATCHED
        return
    shown = started = time.monotonic()

    def draw(stage: str, fraction: float | None) -> None:
        nonlocal shown
        if time.monotonic() - shown >= _PROGRESS_EVERY_S:
            shown = time.monotonic()
            done = "" if fraction is None else f" {fraction:.0%}"
            click.echo(f"\r\x1b[K{printable(stage)[:60]}{done}", err=True, nl=False)

    try:
        yield Monitor(draw)
    finally:
        if shown != started:
            click.echo("\r\x1b[K", err=True, nl=False)
