"""Sends only the part of a frame that the terminal does not show yet.

Textual sends whole lines, and the whole screen two or three times when a dialog or a view opens. On a slow
link that is a second for each. Its updates are private: tests/ui/test_frames.py holds this to them.
"""

from collections.abc import Iterator

from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment
from textual._compositor import ChopsUpdate, CompositorUpdate, LayoutUpdate
from textual.geometry import Size
from textual.strip import Strip

from npu_tui.ui.escapes import encode

Update = LayoutUpdate | ChopsUpdate
_Pieces = dict[int, Strip]
"""Parts of one line, by their first column."""


class Frame(CompositorUpdate):
    def __init__(self, text: str) -> None:
        self._text = text

    def render_segments(self, console: Console) -> str:
        return self._text


class Shown:
    """What is known to be on the terminal."""

    def __init__(self) -> None:
        self._lines: dict[int, _Pieces] = {}
        self._size: Size | None = None

    def forget(self) -> None:
        self._lines = {}

    def changes(self, update: Update, size: Size, console: Console) -> Frame | None:
        """What must be written to show `update` on a screen of that size. It then counts as shown."""
        if size != self._size:
            self._size, self._lines = size, {}
        text = "".join(self._replace(y, pieces, console) for y, pieces in _runs(update) if pieces)
        return Frame(text) if text else None

    def _replace(self, y: int, pieces: _Pieces, console: Console) -> str:
        first, stop = min(pieces), max(pieces) + pieces[max(pieces)].cell_length
        line = self._lines.get(y, {})
        covered = {x: old for x, old in line.items() if x < stop and x + old.cell_length > first}
        self._lines[y] = {x: old for x, old in line.items() if x not in covered} | pieces

        new = [segment for piece in pieces.values() for segment in piece]
        inside = [old for x, old in sorted(covered.items()) if first <= x <= stop - old.cell_length]
        is_known = sum(old.cell_length for old in inside) == stop - first
        same, changed = _difference([segment for old in inside for segment in old] if is_known else [], new)
        if not changed:
            return ""
        column = first + sum(cell_len(segment.text) for segment in same)
        return f"\x1b[{y + 1};{column + 1}H{encode(changed, console.color_system)}"


def _runs(update: Update) -> Iterator[tuple[int, _Pieces]]:
    """Each line's number, with pieces that touch, from left to right."""
    if isinstance(update, LayoutUpdate):
        for y, strips in enumerate(update.strips, update.region.y):
            pieces, x = {}, update.region.x
            for strip in filter(None, strips):
                pieces[x], x = strip, x + strip.cell_length
            yield y, pieces
    else:
        for y, first, stop in update.spans:
            chops = zip(update.chops[y].items(), update.chop_ends[y], strict=False)
            yield from ((y, {x: strip}) for (x, strip), end in chops if strip and x < stop and end > first)


def _difference(old: list[Segment], new: list[Segment]) -> tuple[list[Segment], list[Segment]]:
    """Of `new`, the start that `old` shares, and what follows up to their shared end. Both are as wide."""
    most = min(len(old), len(new))
    start = next((at for at in range(most) if old[at] != new[at]), most)
    end = next((at for at in range(most - start) if old[-1 - at] != new[-1 - at]), most - start)
    return new[:start], new[start : len(new) - end]
