"""Text cut to fit: names that still differ in their column, and the lines of a brief."""

import re
import shlex
from collections.abc import Sequence
from functools import lru_cache

from rich.cells import cell_len

from npu_tui.model.text import printable

_COMMAND_BYTES = 300
ELLIPSIS = "…"
_WORD_END = re.compile(r"[\W_]")


def clipped(text: str, most_bytes: int) -> str:
    """One printable line of at most so many bytes of UTF-8, for output whose size is promised."""
    encoded = printable(text[: most_bytes + 1]).encode()
    if len(encoded) <= most_bytes:
        return encoded.decode()
    return encoded[: most_bytes - 3].decode(errors="ignore") + "..."


def short_command(*arguments: str) -> str:
    """An npu-tui command to paste. An argument that is too long for a brief, or unprintable, becomes PATH."""
    words = ["npu-tui"]
    for argument in arguments:
        quoted = shlex.quote(argument)
        if clipped(quoted, _COMMAND_BYTES) == quoted:
            words.append(quoted)
        elif flag := re.match("--[a-z-]+=", argument):
            words.append(f"{flag[0]}PATH")
        else:
            words.append("PATH")
    return " ".join(words)


def shorten_names(names: Sequence[str], width: int) -> list[str]:
    """Each name in at most `width` cells. What it shares with its nearest neighbour goes first.

    `ascendc_b1` and `ascendc_b16` in 8 cells are `asce…_b1` and `asc…_b16`.
    """
    shortened = _shortened(tuple(names), max(width, 1))
    return [shortened[name] for name in names]


@lru_cache(maxsize=16)
def _shortened(names: tuple[str, ...], width: int) -> dict[str, str]:
    # In sorted order, the name that begins most like another is beside it.
    ordered = ["", *sorted(set(names)), ""]
    by_text: dict[str, list[str]] = {}
    for before, name, after in zip(ordered, ordered[1:], ordered[2:], strict=False):
        shared = max(_shared_length(name, before), _shared_length(name, after))
        by_text.setdefault(_cut(name, shared, width), []).append(name)
    shortened = {name: text for text, alike in by_text.items() for name in alike}
    # Names that differ in two places, such as a variant and a case, need their start and their end.
    for alike in by_text.values():
        if len(alike) > 1:
            shortened |= _by_both_ends(alike, width)
    return shortened


def _by_both_ends(names: list[str], width: int) -> dict[str, str]:
    start = _shared_length(names[0], names[-1])
    head = ELLIPSIS if start else ""
    room = width - len(head) - 1
    if room < 2:
        return {}
    return {
        name: head + _first(name[start:], room // 2) + ELLIPSIS + _last(name, room - room // 2)
        for name in names
    }


def _shared_length(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (ours, theirs) in pairs if ours != theirs), min(len(one), len(other)))


def _cut(name: str, shared: int, width: int) -> str:
    if cell_len(name) <= width:
        return name
    # The word in which it first differs must show whole.
    word_start = max((match.start() for match in _WORD_END.finditer(name, 0, shared)), default=0)
    word_end = match.start() if (match := _WORD_END.search(name, shared + 1)) else len(name)
    if cell_len(name[:word_end]) < width:
        return _first(name, width - 1) + ELLIPSIS
    ending = ELLIPSIS if word_end < len(name) else ""
    room = width - 1 - len(ending)
    telling = name[word_start:word_end]
    if cell_len(telling) <= room:
        return _first(name[:word_start], room - cell_len(telling)) + ELLIPSIS + telling + ending
    if cell_len(name[: shared + 1]) < width or width < 3:
        return _first(name, width - 1) + ELLIPSIS
    if cell_len(name[shared:word_end]) <= room:
        return ELLIPSIS + _last(telling, room) + ending
    return ELLIPSIS + _first(name[shared:], width - 2) + ELLIPSIS


def _first(text: str, cells: int) -> str:
    text = text[: max(cells, 0)]
    while text and cell_len(text) > cells:
        text = text[:-1]
    return text


def _last(text: str, cells: int) -> str:
    return _first(text[::-1], cells)[::-1]
