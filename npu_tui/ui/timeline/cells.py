"""The timeline as a matrix of cells. Each has a glyph and a look: an ink, with marks as bits."""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from npu_tui.model.pipes import PIPES
from npu_tui.render.drawing.lanes import BLANK, Glyphs, as_text
from npu_tui.render.drawing.palette import Palette
from npu_tui.render.drawing.task_colours import TASK_ROLES

Looks = NDArray[np.uint16]

_ROLES = ("muted", "faint", "text", "accent", "task", *TASK_ROLES, *PIPES)
INKS = {role: number for number, role in enumerate(_ROLES)}
_INK_BITS = 15
TEXT, FILLED, BOLD, SHADED, SELECTED, MARKED, IN_RANGE, CURSOR, LINK, MINOR = (16 << bit for bit in range(10))
"""A TEXT cell keeps its glyph under a line. A FILLED one has its ink as the background."""
_SHADE, _UNDER_A_LINE = 0.76, 0.4


class Cells(NamedTuple):
    """One line, or several."""

    glyphs: Glyphs
    looks: Looks

    @classmethod
    def blank(cls, *shape: int) -> "Cells":
        return cls(np.full(shape, BLANK, np.uint32), np.zeros(shape, np.uint16))

    def part(self, width: int) -> "Cells":
        """The first cells of a line. Writing to them writes to it."""
        return Cells(self.glyphs[:width], self.looks[:width])

    def write(self, column: int, text: str, look: int) -> int:
        """As much as fits on the line. Returns the column after it."""
        glyphs = spell(text, max(0, len(self.glyphs) - column))
        stop = column + len(glyphs)
        self.glyphs[column:stop], self.looks[column:stop] = glyphs, look | TEXT
        return stop

    def segments(self, palette: Palette) -> list[Segment]:
        text, looks = as_text(self.glyphs), self.looks
        starts = [0, *((looks[1:] != looks[:-1]).nonzero()[0] + 1).tolist()]
        return [
            Segment(text[first:stop].replace("\0", ""), _style(palette, look))
            for (first, stop), look in zip(
                pairwise([*starts, len(text)]), looks[starts].tolist(), strict=True
            )
        ]


@lru_cache(maxsize=4096)
def spell(text: str, room: int) -> Glyphs:
    """With an ellipsis if it does not fit. A wide character's second cell is 0, so a line keeps its width."""
    glyphs: list[int] = []
    for character in text[: 2 * room + 1]:
        glyphs += (ord(character), 0)[: cell_len(character)]
    if len(glyphs) > room > 0:
        glyphs[room - 1 if glyphs[room - 1] else room - 2 :] = [ord("…")]
    return np.array(glyphs[:room], np.uint32)


@lru_cache(maxsize=2048)
def _style(palette: Palette, look: int) -> Style:
    role = _ROLES[look & _INK_BITS]
    if look & (SELECTED | MARKED):
        role, look = "text" if look & SELECTED else "accent", look & ~SHADED
    if look & (CURSOR | LINK):
        behind = palette["selection" if look & (CURSOR | IN_RANGE) else "background"]
        return Style(
            color=palette["muted" if look & MINOR and not look & (CURSOR | FILLED) else "text"],
            bgcolor=palette.tint(role, _UNDER_A_LINE) if look & FILLED else behind,
            bold=not look & MINOR,
        )
    return Style(
        color=palette.tint(role, _SHADE) if look & SHADED else palette[role],
        bgcolor=palette["selection" if look & IN_RANGE and not look & FILLED else "background"],
        reverse=bool(look & FILLED),
        bold=bool(look & BOLD),
    )
