"""One row of the table of patterns."""

from collections.abc import Callable, Iterable, Mapping
from typing import Literal

from msgspec import Struct

from npu_tui.source.evidence import SourcePlace, WrittenIn
from npu_tui.source.outline import Outline

Finder = Callable[[Outline], Iterable[SourcePlace]]


class SourcePattern(Struct, frozen=True):
    kind: Literal["place", "cue", "in-place"]
    levers: str
    """Their ids, with spaces between."""
    find: Finder
    """Gives the places, the best first, or nothing. Its name is the pattern's id."""
    reason: str
    """Marked for the catalogue. A plain place needs none."""
    examples: Mapping[WrittenIn, str]
    """The body of a kernel that matches, in each language that the row is for. The host's code follows `---`.

    tests/source/kernels.py has what stands around it.
    """


def place(levers: str, find: Finder, **examples: str) -> SourcePattern:
    return SourcePattern("place", levers, find, "", _by_language(examples))


def cue(levers: str, find: Finder, reason: str, **examples: str) -> SourcePattern:
    return SourcePattern("cue", levers, find, reason, _by_language(examples))


def in_place(levers: str, find: Finder, reason: str, **examples: str) -> SourcePattern:
    """It hides the edit, so it must hold on every path through the kernel, and never rest on an unknown."""
    return SourcePattern("in-place", levers, find, reason, _by_language(examples))


def _by_language(examples: Mapping[str, str]) -> dict[WrittenIn, str]:
    languages: tuple[WrittenIn, ...] = ("ascendc", "triton", "tilelang")
    return {language: examples[language] for language in languages if language in examples}
