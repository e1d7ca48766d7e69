"""Styled text as terminal codes. Only what differs from the style before is sent, which halves the bytes."""

from collections.abc import Iterable
from functools import lru_cache

from rich.color import Color, ColorSystem
from rich.segment import Segment
from rich.style import Style

_SYSTEMS = {
    "standard": ColorSystem.STANDARD,
    "256": ColorSystem.EIGHT_BIT,
    "truecolor": ColorSystem.TRUECOLOR,
}
_ATTRIBUTES = {"bold": "1", "dim": "2", "italic": "3", "underline": "4", "reverse": "7", "strike": "9"}
_PLAIN = Style.null()


def encode(segments: Iterable[Segment], colour_system: str | None) -> str:
    """It begins and ends in the terminal's own style."""
    parts, current = [], _PLAIN
    for text, style, _ in segments:
        if (wanted := style or _PLAIN) is not current:
            parts.append(_change(current, wanted, colour_system))
            current = wanted
        parts.append(text)
    return "".join(parts) + _change(current, _PLAIN, colour_system)


def _colour(colour: Color | None, system: ColorSystem, *, foreground: bool) -> str:
    return ";".join(colour.downgrade(system).get_ansi_codes(foreground)) if colour else ""


@lru_cache(maxsize=1024)
def _codes(style: Style, system: ColorSystem) -> tuple[str, ...]:
    """Each attribute and colour has its place, which is empty if it is not set."""
    attributes = (code if getattr(style, name) else "" for name, code in _ATTRIBUTES.items())
    colours = _colour(style.color, system, foreground=True), _colour(style.bgcolor, system, foreground=False)
    return *attributes, *colours


@lru_cache(maxsize=8192)
def _change(before: Style, after: Style, colour_system: str | None) -> str:
    if (system := _SYSTEMS.get(colour_system or "")) is None:
        return ""
    pairs = list(zip(_codes(before, system), _codes(after, system), strict=True))
    codes = [new for old, new in pairs if new != old]
    if "" in codes:
        codes = ["0", *(new for _, new in pairs if new)]
    return f"\x1b[{';'.join(codes)}m" if codes else ""
