"""A grid of styled characters to draw on."""

from itertools import groupby

from rich.cells import cell_len
from rich.text import Text


class CharacterGrid:
    """Whatever falls outside it is cut off."""

    def __init__(self, width: int, height: int) -> None:
        self.width = width
        self._rows = [[(" ", "")] * width for _ in range(height)]

    def put(self, x: int, y: int, text: str, style: str = "") -> None:
        """A double-width character leaves its second cell empty."""
        cells = [cell for character in text for cell in (character, "")[: cell_len(character)]]
        if 0 <= y < len(self._rows):
            for column, cell in enumerate(cells, x):
                if 0 <= column < self.width:
                    self._rows[y][column] = (cell, style)

    def overlay(self, x: int, y: int, text: str, style: str) -> None:
        """Like `put`, but keeps the background of what lies under it."""
        for column, character in enumerate(text, x):
            if 0 <= column < self.width and 0 <= y < len(self._rows):
                _, on, ground = self._rows[y][column][1].partition("on ")
                self._rows[y][column] = (character, f"{style} {on}{ground}".strip())

    def centre(self, left: int, right: int, y: int, *spans: tuple[str, str]) -> None:
        """Pieces of text with their styles, centred on the columns `left` to `right`."""
        x = left + (right - left + 1 - sum(cell_len(text) for text, _ in spans)) // 2
        for text, style in spans:
            self.put(x, y, text, style)
            x += cell_len(text)

    def text(self) -> Text:
        lines = (
            Text.assemble(
                *(
                    ("".join(character for character, _ in run), style)
                    for style, run in groupby(row, key=lambda cell: cell[1])
                )
            )
            for row in self._rows
        )
        return Text("\n", no_wrap=True, overflow="crop").join(lines)
