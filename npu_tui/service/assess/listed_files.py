"""The files of a kernel's listing: those that were read for its advice, and those that its capture names."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from pathlib import PurePosixPath

from msgspec import Struct

from npu_tui.model.language import tr
from npu_tui.model.progress import Monitor
from npu_tui.service.assess.excerpt import find_source, read_source

MOST_FILES = 200


class ListedFile(Struct, frozen=True, eq=False):
    path: str
    lines: list[str]
    captured_path: str | None
    """What the capture calls it. None if it has no line of this file."""
    from_disk: bool = False
    """Found by the capture's path alone, so it may be newer than the build."""

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name


def _lines(text: str) -> list[str]:
    # A compiler counts only newlines; `splitlines` would also break at a form feed.
    return [line.rstrip() for line in text.removesuffix("\n").split("\n")]


def _shared_tail(one: str, other: str) -> int:
    pairs = zip(reversed(PurePosixPath(one).parts), reversed(PurePosixPath(other).parts), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _nearest(path: str, others: Iterable[str]) -> str | None:
    """The one whose path ends most like it. None if two end equally so."""
    name = path.rpartition("/")[2]
    tails = {other: _shared_tail(path, other) for other in others if other.rpartition("/")[2] == name}
    longest = max(tails.values(), default=0)
    best = [other for other, tail in tails.items() if tail == longest]
    return best[0] if len(best) == 1 else None


def listed_files(
    read: Mapping[str, str], captured_paths: Sequence[str], embedded: Mapping[str, str], monitor: Monitor
) -> list[ListedFile]:
    """`read` comes first. A build's paths differ from this host's, so the two are paired by their ends."""
    unpaired = list(dict.fromkeys(filter(None, captured_paths)))[:MOST_FILES]
    captured = tuple(unpaired)
    files = []
    for path, text in read.items():
        lines, twin = _lines(text), _nearest(path, captured)
        # Where the capture's own copy has other lines, its times belong beside that copy.
        has_moved = twin in embedded and not _has_same_lines(lines, _lines(embedded[twin or ""]))
        if twin is None or has_moved or _nearest(twin, read) != path:
            files.append(ListedFile(path, lines, None))
        else:
            unpaired.remove(twin)
            files.append(ListedFile(path, lines, twin))
    for path in unpaired:
        monitor.step(tr("Reading sources"))
        if path in embedded:
            files.append(ListedFile(path, _lines(embedded[path]), path))
        elif (file := find_source(path)) and (found := read_source(file)) is not None:
            files.append(ListedFile(str(file), _lines(found), path, from_disk=True))
    return files


def _has_same_lines(one: list[str], other: list[str]) -> bool:
    """A line that was edited in place, or masked, moves no other."""
    return len(one) == len(other) and 10 * sum(map(str.__ne__, one, other)) <= len(one)
