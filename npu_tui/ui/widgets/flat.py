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

    def lines(self, size: Size) -> list[Strip]:
        return []

    def render_lines(self, crop: Region) -> list[Strip]:
        if self._rendered is None or self._rendered[:2] != (crop, self.outer_size):
            self._rendered = (crop, self.outer_size, self._lines_within(crop))
        return self._rendered[2]

    def _lines_within(self, crop: Region) -> list[Strip]:
        size = self.size
        strips = self.lines(size)[crop.y : crop.bottom]
        if any(self.styles.gutter):
            return super().render_lines(crop)
        for line_filter in self.get_line_filters():
            strips = [strip.apply_filter(line_filter, self._colours[1]) for strip in strips]
        return strips if crop.width == size.width else [strip.crop(crop.x, crop.right) for strip in strips]
