"""A source line with the lines around it."""

import re
import textwrap
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from msgspec import Struct

from npu_tui.model.text import printable

SOURCE_BYTES = 4 << 20
_SUFFIXES = frozenset(
    (".asc", ".c", ".cc", ".cce", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".inc", ".inl", ".mlir", ".pto", ".py")
)
_LINE_CHARACTERS = 400
_LINES_EACH_SIDE = 10
_PLACE = re.compile(
    r"(.+?\.\w+):([0-9]{1,9})(?::[0-9]+)?"  # add.cpp:41
    r"|(.+?\.py)\(([0-9]{1,9})\).*"  # train.py(88): forward
)


class Excerpt(Struct, frozen=True):
    path: str
    """As the capture gives it."""
    line: int
    lines: dict[int, str]
    """By number. Empty if the text was not found."""
    file: Path | None
    """Where it is on this host."""

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    def around(self, count: int) -> list[tuple[int, str]]:
        """Up to that many lines, without the indentation that they share."""
        nearest = sorted(sorted(self.lines, key=lambda number: abs(number - self.line))[:count])
        texts = textwrap.dedent("\n".join(self.lines[number] for number in nearest)).split("\n")
        return list(zip(nearest, texts, strict=False))


def find_excerpt(frame: str, embedded: Mapping[str, str]) -> Excerpt | None:
    """None if `frame` names no line. The capture's own copy of a file comes before the one on disk."""
    if (match := _PLACE.fullmatch(frame)) is None:
        return None
    path, line = match[1] or match[3], int(match[2] or match[4])
    file = find_source(path)
    # A compiler counts only newlines; `splitlines` would also break at a form feed.
    every = (embedded.get(path) or (file and read_source(file)) or "").removesuffix("\n").split("\n")
    is_there = any(every) and 0 < line <= len(every)
    numbers = range(max(1, line - _LINES_EACH_SIDE), min(len(every), line + _LINES_EACH_SIDE) + 1)
    lines = {at: printable(every[at - 1][:_LINE_CHARACTERS].rstrip().expandtabs(4)) for at in numbers}
    return Excerpt(path, line, lines if is_there else {}, file)


def find_source(path: str) -> Path | None:
    """The file at its path, or else the longest tail of that path under the working folder."""
    parts = PurePosixPath(path).parts[-32:]
    for candidate in (Path(path), *(Path(*parts[first:]) for first in range(len(parts)))):
        try:
            file = candidate.resolve() if candidate.is_file() else None
            if file and file.suffix.lower() in _SUFFIXES and file.stat().st_size <= SOURCE_BYTES:
                return file
        except (OSError, RuntimeError, ValueError):
            continue
    return None


def read_source(file: Path) -> str | None:
    try:
        return file.read_text("utf-8-sig", errors="replace")
    except OSError:
        return None
