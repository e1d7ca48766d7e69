"""Bars and sparklines, and the ASCII stand-in for every glyph that is drawn."""

from collections.abc import Sequence

import numpy as np

LEFT_EIGHTHS = " ▏▎▍▌▋▊▉█"
LOWER_EIGHTHS = " ▁▂▃▄▅▆▇█"

_STAND_INS = {
    "#": "█▊▋▇▆■▓",
    "=": "▌▐▍▅▄▀▒═",
    "|": "▉▏▎▕│┃║╎┆┊╷╵",
    "-": "─━╌┄▃▔—–╴╶╸╺",
    "_": "▁▂▖",
    ":": "░",
    ".": "·…∙",
    "+": "┌┐└┘├┤┬┴┼╭╮╯╰┏┓┗┛┣┫┳┻╋┡┩╇╔╗╚╝╱╲╳",
    ">": "▸▶►→❯»≥",
    "<": "◂◀◄←«",
    "v": "▾▼↓",
    "^": "▴▲↑",
    "*": "●•★◆✓✔",
    "o": "○☆◇",
    "x": "×✗✘",
}
TO_ASCII = {
    # Whatever else there is in the arrow, box, block and shape ranges.
    **dict.fromkeys((*range(0x2190, 0x2200), *range(0x2500, 0x25FD)), "+"),
    **{0x2800 + dots: " ..::==##"[dots.bit_count()] for dots in range(256)},
    **{ord(glyph): ascii for ascii, glyphs in _STAND_INS.items() for glyph in glyphs},
}
"""For `str.translate`. It keeps widths, so a finished line can be filtered."""


def bar(fraction: float, width: int) -> str:
    """A bar padded to `width` cells. Anything above zero shows."""
    eighths = max(round(8 * width * min(fraction, 1)), 1) if fraction > 0 and width > 0 else 0
    return ("█" * (eighths // 8) + LEFT_EIGHTHS[eighths % 8].strip()).ljust(width)


def slim_bar(fraction: float, width: int) -> str:
    """A bar in whole cells that leaves room above it, so that a column of them does not run together."""
    if not fraction > 0:
        return ""
    return "▆" * round(width * min(fraction, 1)) or "▖"


def sparkline(values: Sequence[float] | np.ndarray, width: int) -> str:
    """From the lowest value to the highest. Where a cell covers several, it shows their largest."""
    series = np.asarray(values, np.float64)
    if not len(series) or width < 1:
        return ""
    if len(series) > width:
        series = np.maximum.reduceat(series, np.arange(width) * len(series) // width)
    low, spread = series.min(), np.ptp(series)
    levels = 1 + np.rint(7 * (series - low) / spread) if spread > 0 else np.full(len(series), 4)
    return "".join(LOWER_EIGHTHS[int(level)] for level in levels)
