"""A widget drawn as lines, which sends only those that changed and no faster than the link allows."""

from collections.abc import Iterable

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import getters
from textual.geometry import Region, Size
from textual.strip import Strip

from npu_tui.render.document.blocks import Block
from npu_tui.render.drawing.palette import Palette
from npu_tui.ui.shell import Shell
from npu_tui.ui.widgets.flat import Flat


class Canvas(Flat):
    app = getters.app(Shell)

    _strips: list[Strip] = []
    _drawn_for: object = None
    _is_due = False

    @property
    def palette(self) -> Palette:
        return self.app.palette

    @property
    def is_focused(self) -> bool:
        """Known at once. `has_focus` follows a frame later, which would draw the widget twice."""
        return self.screen.focused is self

    def draw(self, width: int, height: int) -> Iterable[Strip]:
        raise NotImplementedError

    def report_blocks(self) -> list[Block | None]:
        """What it shows now, for a report."""
        return []

    def repaint(self) -> None:
        """Calls that come before the frame is due make one frame."""
        if self._is_due or not self.is_running:
            return
        self._is_due = True
        if wait_s := self.app.budget.wait_s():
            self.set_timer(wait_s, self._paint)
        else:
            self.call_later(self._paint)

    def _paint(self) -> None:
        self._is_due = False
        if not self.size or not all(node.display for node in self.ancestors_with_self):
            self._drawn_for = None
            self.refresh()
            return
        before, self._strips, width = self._strips, self._draw(), self.size.width
        changed = []
        for y, strip in enumerate(self._strips):
            if y < len(before) and strip == before[y]:
                self._strips[y] = before[y]  # It remembers its filtered and rendered forms.
            else:
                changed.append(Region(0, y, width, 1))
        if changed:
            self.refresh(*changed)

    def _draw(self) -> list[Strip]:
        (width, height), style = self.size, self.rich_style
        self._drawn_for = (self.size, style, self.is_focused)
        strips = [strip.adjust_cell_length(width, style) for strip in self.draw(width, height)][:height]
        return strips + [Strip.blank(width, style)] * (height - len(strips))

    def lines(self, size: Size) -> list[Strip]:
        if size and self._drawn_for != (size, self.rich_style, self.is_focused):
            self._strips = self._draw()
        return self._strips

    def render_line(self, y: int) -> Strip:
        return self._strips[y] if y < len(self._strips) else Strip.blank(self.size.width)

    def strip(self, text: Text, width: int | None = None, style: Style | None = None) -> Strip:
        """One line of text on the widget's background, ending in an ellipsis if it is too long."""
        width = self.size.width if width is None else width
        return Strip(self.segments(text, width, self.rich_style + style), max(0, width))

    def segments(self, text: Text | str, width: int, base: Style, *, right: bool = False) -> list[Segment]:
        """Exactly that wide."""
        if width < 1:
            return []
        if (spare := width - cell_len(str(text))) < 0:
            text, spare = Text.assemble(text), 0
            text.truncate(width, overflow="ellipsis", pad=True)
        if isinstance(text, Text):
            base += self.app.console.get_style(text.style) if text.style else None
            if text.spans:
                parts, padding = self._styled_parts(text, base), Segment(" " * spare, base)
                return [padding, *parts] if right else [*parts, padding]
        return [Segment(" " * spare + str(text) if right else str(text) + " " * spare, base)]

    def _styled_parts(self, text: Text, base: Style) -> list[Segment]:
        """Spans nearly always follow one another. Rich takes three times as long, to allow for overlaps."""
        console, plain, parts, done = self.app.console, text.plain, [], 0
        for start, end, style in text.spans:
            if start < done:
                return list(Segment.apply_style(text.render(console), base))
            if start > done:
                parts.append(Segment(plain[done:start], base))
            parts.append(Segment(plain[start:end], base + console.get_style(style)))
            done = end
        if done < len(plain):
            parts.append(Segment(plain[done:], base))
        return parts

    def scroll_bar(self, top: int, total: int, height: int) -> list[Strip]:
        """A column of cells, blank if everything fits."""
        thumb = range(0)
        if total > height > 0:
            length = max(1, height * height // total)
            first = round((height - length) * top / (total - height))
            thumb = range(first, first + length)
        style = self.rich_style + Style(color=self.palette["muted"])
        track, bar = (Strip([Segment(glyph, style)], 1) for glyph in " ▐")
        return [bar if y in thumb else track for y in range(height)]

    def on_focus(self) -> None:
        if self._drawn_for != (self.size, self.rich_style, self.is_focused):
            Canvas.repaint(self)  # What a subclass keeps of its lines still holds.

    def on_blur(self) -> None:
        self.on_focus()


def scrolled(top: int, first: int, stop: int, total: int, height: int) -> int:
    """The top line that is nearest to `top` and shows the lines from `first` to `stop`."""
    return max(0, min(max(top, stop - height), first, total - height))
