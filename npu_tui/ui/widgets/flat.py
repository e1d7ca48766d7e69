"""Spares a widget the work that Textual would repeat for it in every frame."""

from functools import cached_property
from typing import Any

from rich.style import Style
from textual.color import Color
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget


class Flat(Widget):
    """Has no tint, opacity or links. Unless `lines` gives some, what is behind it shows.

    As a second base class, it leaves a container its own CSS.
    """

    _rendered: tuple[Region, Size, list[Strip]] | None = None
    """Textual asks every widget for its lines, whichever of them has changed."""

    @cached_property
    def _colours(self) -> tuple[Style, Color]:
        return super().rich_style, self.background_colors[1]

    @property
    def rich_style(self) -> Style:
        return self._colours[0]

    def notify_style_update(self) -> None:
        self.__dict__.pop("_colours", None)
        self._rendered = None
        super().notify_style_update()

    def refresh(self, *regions: Region, **options: Any) -> Any:
        self._rendered = None
        return super().refresh(*regions, **options)

    def watch_has_focus(self, _has_focus: bool) -> None:
        """Only a class gives one of these a border, which is all that the focus restyles."""
        if self.classes:
            super().watch_has_focus(_has_focus)

    def lines(self, size: Size) -> list[Strip]:
        return []

    def render_lines(self, crop: Region) -> list[Strip]:
        if self._rendered is None or self._rendered[:2] != (crop, self.outer_size):
            self._rendered = (crop, self.outer_size, self._lines_within(crop))
        return self._rendered[2]

    def _framed(self, strips: list[Strip], crop: Region) -> list[Strip]:
        """Textual draws the first two lines and the last. The others reuse the sides of the second."""
        (width, height), (top, right, bottom, left) = self.outer_size, self.styles.gutter
        if crop != Region(0, 0, width, height) or (top, bottom) != (1, 1) or height < 4 or self.app.no_color:
            return super().render_lines(crop)
        first, second = super().render_lines(Region(0, 0, width, 2))
        before, after = second.crop(0, left), second.crop(width - right, width)
        middle = [Strip([*before, *strip, *after], width) for strip in strips[1:]] or [second] * (height - 3)
        return [first, second, *middle, *super().render_lines(Region(0, height - 1, width, 1))]

    def _lines_within(self, crop: Region) -> list[Strip]:
        size = self.size
        strips = self.lines(size)
        if any(self.styles.gutter):
            return self._framed(strips, crop)
        strips = strips[crop.y : crop.bottom]
        # Every colour is already a true one, so only NO_COLOR has anything to filter.
        for line_filter in self.get_line_filters() if self.app.no_color else ():
            strips = [strip.apply_filter(line_filter, self._colours[1]) for strip in strips]
        return strips if crop.width == size.width else [strip.crop(crop.x, crop.right) for strip in strips]
