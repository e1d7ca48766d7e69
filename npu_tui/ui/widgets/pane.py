"""Rich renderables in a scrolling box. Entries that carry a value can be selected."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby
from typing import Any, NamedTuple

from rich.console import Group, RenderableType
from rich.text import Text
from textual import events
from textual.geometry import Size
from textual.message import Message
from textual.strip import Strip

from npu_tui.render.document.blocks import Block, Drawing
from npu_tui.render.document.terminal import Printed
from npu_tui.render.drawing.palette import Palette, load_palette
from npu_tui.ui.keys import bindings
from npu_tui.ui.widgets.canvas import Canvas, scrolled

MARGINS = 2
"""A column for the selection's mark, and one for the scroll bar."""
READABLE_WIDTH = 120
"""Longer lines of prose are hard to follow."""
_REPORT_WIDTH = 100


class Entry(NamedTuple):
    renderable: RenderableType
    value: Any


Contents = Callable[[Palette, int], Iterable[RenderableType | Entry | None]]
"""From the palette and the width. It is asked again when either changes."""


class _Choice(NamedTuple):
    first: int
    stop: int
    value: Any


def _inner(width: int) -> int:
    return max(8, width - MARGINS)


def _renderable(part: RenderableType | Entry) -> RenderableType:
    return part.renderable if isinstance(part, Entry) else part


def _as_drawn(renderable: RenderableType) -> Drawing:
    return Drawing(lambda palette, width: renderable)


class Pane(Canvas, can_focus=True):
    SCOPES: tuple[str, ...] = ("Panes",)
    BINDINGS = bindings("Panes")
    widest: int | None = None
    """Of its contents, however wide it is."""

    @dataclass
    class Chosen(Message):
        value: Any

    def __init__(self, contents: Contents | None = None, **options: Any) -> None:
        super().__init__(**options)
        self._contents: Contents = contents or (lambda palette, width: ())
        self._laid_out_for: object = None
        self._lines: list[Strip | Text] = []
        """A text that fits on one line becomes a strip only when it is scrolled into view."""
        self._choices: list[_Choice] = []
        self._top = self._selected = 0

    @property
    def selected(self) -> Any:
        return self._choices[self._selected].value if self._choices else None

    @property
    def text(self) -> str:
        """All of it as last laid out, also what is scrolled away."""
        return "\n".join(
            (line.plain if isinstance(line, Text) else line.text).rstrip() for line in self._lines
        )

    def report_blocks(self) -> list[Block | None]:
        """What was made from blocks gives those. The rest is kept as it is drawn."""
        parts = [
            _renderable(part) for part in self._contents(load_palette(), _REPORT_WIDTH) if part is not None
        ]
        blocks: list[Block | None] = []
        for is_printed, run in groupby(parts, lambda part: isinstance(part, Printed)):
            if is_printed:
                blocks += chain.from_iterable(part.blocks for part in run if isinstance(part, Printed))
            else:
                blocks.append(_as_drawn(Group(*run)))
        return blocks

    def show(self, contents: Contents) -> None:
        self._contents, self._laid_out_for, self._choices = contents, None, []
        self._top = self._selected = 0
        self.repaint()
        if self.styles.height is not None and self.styles.height.is_auto:
            self.refresh(layout=True)

    def show_message(self, message: str, role: str = "muted") -> None:
        self.show(lambda palette, width: [Text(message, palette[role])])

    def height_for(self, width: int) -> int:
        """The lines that it needs at a content width."""
        if self._laid_out_for != (width, self.rich_style):
            self._laid_out_for, self._lines, self._choices = (width, self.rich_style), [], []
            inner, console = min(_inner(width), self.widest or width), self.app.console
            options = console.options.update(width=inner, height=None, markup=False, highlight=False)
            for part in (part for part in self._contents(self.palette, inner) if part is not None):
                first, renderable = len(self._lines), _renderable(part)
                if (
                    isinstance(renderable, Text)
                    and renderable.cell_len <= inner
                    and "\n" not in renderable.plain
                ):
                    self._lines.append(renderable)
                else:
                    self._lines += map(
                        Strip, console.render_lines(renderable, options, style=self.rich_style)
                    )
                if isinstance(part, Entry):
                    self._choices.append(_Choice(first, len(self._lines), part.value))
        return len(self._lines)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return self.height_for(width)

    def draw(self, width: int, height: int) -> Iterator[Strip]:
        total = self.height_for(width)
        self._top = max(0, min(self._top, total - height))
        marked = range(*self._choices[self._selected][:2]) if self._choices and self.is_focused else range(0)
        mark, blank = (self.strip(Text(glyph, self.palette["accent"]), 1) for glyph in "▌ ")
        for line, bar in zip(
            range(self._top, total), self.scroll_bar(self._top, total, height), strict=False
        ):
            if isinstance(shown := self._lines[line], Text):
                shown = self._lines[line] = self.strip(shown, _inner(width))
            yield Strip([*(mark if line in marked else blank), *shown, *bar])

    def action_move(self, step: int) -> None:
        """To the next entry if it is near, else a line on, so that the text between entries can be read."""
        height, wanted = self.size.height, self._selected + step
        choice = self._choices[wanted] if 0 <= wanted < len(self._choices) else None
        if choice and self._top - 2 <= choice.stop and choice.first <= self._top + height + 1:
            self._selected = wanted
            self._top = scrolled(self._top, choice.first, choice.stop, len(self._lines), height)
        else:
            self._top = max(0, min(self._top + step, len(self._lines) - height))
        self.repaint()

    def action_page(self, pages: int) -> None:
        self._scroll(pages * max(1, self.size.height - 1))

    def action_choose(self) -> None:
        if self._choices:
            self.post_message(self.Chosen(self.selected))

    def _scroll(self, lines: int) -> None:
        self._top = max(0, min(self._top + lines, len(self._lines) - self.size.height))
        shown = [
            at
            for at, each in enumerate(self._choices)
            if self._top < each.stop and each.first < self._top + self.size.height
        ]
        if shown and self._selected not in shown:
            self._selected = shown[0]
        self.repaint()

    def on_mouse_scroll_down(self) -> None:
        self._scroll(2)

    def on_mouse_scroll_up(self) -> None:
        self._scroll(-2)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        for index, choice in enumerate(self._choices):
            if offset and choice.first <= self._top + offset.y < choice.stop:
                self._selected = index
                self.action_choose()
                self.repaint()


class Banner(Pane):
    """A few lines above a view. Tab stops here only if they do not all fit."""

    def allow_focus(self) -> bool:
        return len(self._lines) > self.size.height > 0
