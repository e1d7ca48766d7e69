"""What was dropped, repaired, guessed or implausible."""

from collections.abc import Iterable

from msgspec import Struct

from npu_tui.model.language import tr


class CaptureWarning(Struct, frozen=True):
    """`code` is stable and for programs; `message` is a sentence; `count` is how many things it covers."""

    code: str
    message: str
    count: int = 1

    def translated(self) -> "CaptureWarning":
        """For a constant, whose message is `marked`."""
        return CaptureWarning(self.code, tr(self.message), self.count)


def distinct(warnings: Iterable[CaptureWarning]) -> tuple[CaptureWarning, ...]:
    """The warnings in order, each once."""
    return tuple(dict.fromkeys(warnings))
