"""How a step of a collection fails."""

from npu_tui.model.errors import CollectionError
from npu_tui.model.language import in_sequence
from npu_tui.model.recipe import CollectFailure, FailureKind
from npu_tui.model.text import printable


class StepFailed(CollectionError):
    """Its reason is one or more whole sentences."""

    def __init__(self, kind: FailureKind, *sentences: str) -> None:
        self.failure = CollectFailure(kind, printable(in_sequence(sentences)))
        super().__init__(self.failure.reason)
