"""Progress and cancellation for work that takes a while."""

from collections.abc import Callable, Iterator, Sequence
from threading import Event
from typing import TypeVar

from msgspec import Struct

from npu_tui.model.errors import Cancelled

T = TypeVar("T")
_ITEMS_BETWEEN_STEPS = 50

Progress = Callable[[str, float | None], None]
"""Called with the stage, and the fraction of it that is done or None where that is unknown."""

CancelToken = Event
"""Set it from any thread, and the work raises `Cancelled` at its next step."""


def _nothing() -> None:
    """Unlike a lambda, it can be sent to another process."""


class Monitor(Struct, frozen=True):
    """A progress callback and a cancel token, passed down together."""

    progress: Progress | None = None
    cancel: CancelToken | None = None
    meanwhile: Callable[[], object] = _nothing
    """What the caller can get done while other processes read a big trace, if they do."""

    @property
    def is_cancelled(self) -> bool:
        return self.cancel is not None and self.cancel.is_set()

    def silent(self) -> "Monitor":
        """For a part of some work whose caller reports the progress. It can still be cancelled."""
        return Monitor(cancel=self.cancel)

    def part(self, index: int, count: int) -> "Monitor":
        """For one of `count` like parts of some work. Its fractions become those of the whole."""
        if count == 1:
            return self
        return Monitor(lambda stage, done: self.step(stage, (index + (done or 0)) / count), self.cancel)

    def along(self, items: Sequence[T], stage: str) -> Iterator[T]:
        """Goes through many small items, with a step now and then."""
        for index, item in enumerate(items):
            if index % _ITEMS_BETWEEN_STEPS == _ITEMS_BETWEEN_STEPS - 1:
                self.step(stage, index / len(items))
            yield item

    def check(self) -> None:
        if self.is_cancelled:
            raise Cancelled

    def step(self, stage: str, fraction: float | None = None) -> None:
        self.check()
        if self.progress is not None:
            self.progress(stage, fraction)


UNWATCHED = Monitor()
