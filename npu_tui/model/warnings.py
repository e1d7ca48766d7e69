"""What was dropped, repaired, guessed or implausible."""

from collections.abc import Iterable

from msgspec import Struct


class CaptureWarning(Struct, frozen=True):
    """`code` is stable and for programs; `message` is a sentence; `count` is how many things it covers."""

    code: str
    message: str
    count: int = 1


def distinct(warnings: Iterable[CaptureWarning]) -> tuple[CaptureWarning, ...]:
    """The warnings in order, each once."""
    return tuple(dict.fromkeys(warnings))
