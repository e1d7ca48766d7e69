"""Text from a file, made safe to show."""

import re
from collections.abc import Sequence

from npu_tui.model.regex import Regex

# Control characters, lone surrogates (file names that are not UTF-8) and the marks that reorder text.
_UNPRINTABLE = Regex("[\x00-\x1f\x7f-\x9f\ud800-\udfff\u2028-\u202e\u2066-\u2069]")
# An underscore inside a word is no emphasis, and kernel names are full of them.
_MARKDOWN_SYNTAX = Regex(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]|(?<=^\d)[.)](?= )|:(?=//)|@")


def printable(text: str) -> str:
    """One line with nothing in it that a terminal would act on."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub(lambda match: " " if match[0].isspace() else "?", text)


def markdown_text(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", printable(text).strip())


def first_few(names: Sequence[str], most: int = 5) -> str:
    """`a, b, ...`."""
    return ", ".join([*names[:most], "..."] if len(names) > most else names)


def natural_key(text: str) -> tuple[str | int, ...]:
    """Sorts `core2` before `core10`."""
    parts = re.split(r"([0-9]{1,18})", text)
    return tuple(int(part) if index % 2 else part for index, part in enumerate(parts))
