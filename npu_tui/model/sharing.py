"""A long loop, shared among the cores."""

import pickle
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import IO, Protocol, TypeVar

from npu_tui.model import processes
from npu_tui.model.host import usable_cores
from npu_tui.model.progress import UNWATCHED, Monitor

Item = TypeVar("Item")
T = TypeVar("T")
_Given = TypeVar("_Given", contravariant=True)
_Made = TypeVar("_Made", covariant=True)

_LEAST_BATCHES_OF_A_HELPER = 3
_WORTH_INTERPRETERS_S = 1.5
"""A new interpreter takes a third of a second to start."""
_NOT_PICKLED = (pickle.PicklingError, AttributeError, TypeError)

_kept_from_helpers = 0
"""How often this process has done what a helper must not."""


class Work(Protocol[_Given, _Made]):
    def __call__(self, item: _Given, /, *, monitor: Monitor) -> _Made: ...


def in_order(
    work: Work[Item, T], items: Sequence[Item], stage: str, monitor: Monitor, *, batch: int = 1
) -> Generator[T, None, None]:
    """`work` for each item, on all cores if there is much of it. A helper takes a `batch` at a time.

    What it changes in a helper is lost. What fails there is done again here, and so raises here. A process
    that cannot fork shares only `work` that can be pickled, which a closure cannot.
    """
    count = len(items)

    def here(numbers: range) -> Iterator[T]:
        for number in numbers:
            monitor.step(stage, number / count if count > 1 else None)
            yield work(items[number], monitor=monitor.part(number, count))

    # The first batch imports and compiles what the others need.
    yield from here(range(min(batch, count)))
    batches = [range(first, min(first + batch, count)) for first in range(batch, count, batch)]
    helper_count = 0 if processes.is_helper() else _helpers_for(batches)
    if helper_count and not processes.can_fork():
        started, kept_before = time.monotonic(), _kept_from_helpers
        yield from here(batches.pop(0))
        left_s = (time.monotonic() - started) * len(batches)
        if left_s < _WORTH_INTERPRETERS_S or _kept_from_helpers > kept_before:
            helper_count = 0
    with ExitStack() as stack:
        batched = [items[numbers.start : numbers.stop] for numbers in batches]
        helpers = _start_helpers(stack, work, batched, helper_count)
        for turn, numbers in enumerate(batches):
            if helpers and (results := processes.receive(helpers[turn % len(helpers)], monitor)):
                monitor.step(stage, numbers.start / count)
                yield from results
            else:
                yield from here(numbers)


def not_in_a_helper() -> None:
    """Before work whose result could not be sent, or that leaves files to be cleared at the exit."""
    global _kept_from_helpers
    if processes.is_helper():
        raise RuntimeError("left to the parent")
    _kept_from_helpers += 1


def _helpers_for(batches: Sequence[range]) -> int:
    count = min(usable_cores(), len(batches) // _LEAST_BATCHES_OF_A_HELPER)
    return count if count > 1 else 0


def _start_helpers(
    stack: ExitStack, work: Work[Item, object], batches: Sequence[Sequence[Item]], count: int
) -> list[IO[bytes]]:
    """They take the batches in turn. None at all, if they cannot all be started."""
    jobs = [partial(_attempt_each, work, batches[first::count]) for first in range(count)]
    try:
        return [processes.start_helper(stack, job) for job in jobs]
    except (OSError, *_NOT_PICKLED):
        return []


def _attempt_each(work: Work[Item, T], batches: Sequence[Sequence[Item]]) -> Iterator[list[T] | None]:
    for batch in batches:
        try:
            yield [work(item, monitor=UNWATCHED) for item in batch]
        except Exception:
            yield None
