"""Work in forked processes. They start at once, and have all that this one has loaded."""

import fcntl
import gc
import os
import pickle
import select
import signal
import sys
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any, TypeVar

from npu_tui.model.host import usable_cores
from npu_tui.model.progress import UNWATCHED, Monitor

T = TypeVar("T")

_POLARS_THREADS = ("polars", "jemalloc", "async-executor", "tokio")
"""They sleep until polars is called, which a fork cannot do."""
_POLL_S = 0.05
_PIPE_BYTES = 1 << 20
"""How far a fork can get ahead of its reader."""
_LEAST_BATCHES_OF_A_FORK = 3

_is_fork = False


def can_fork() -> bool:
    """A fork could deadlock on a lock that another thread holds.

    The kernel is asked, because Python does not know of the threads that libraries start.
    """
    try:
        names = [(thread / "comm").read_bytes() for thread in Path("/proc/self/task").iterdir()]
    except OSError:
        return False
    return not _is_fork and sum(not os.fsdecode(name).startswith(_POLARS_THREADS) for name in names) == 1


def fork(stack: ExitStack, results: Iterable[object]) -> IO[bytes]:
    """Another process works out the `results` and sends each, until `stack` closes. Raises OSError."""
    reading, writing = os.pipe()
    arrivals = stack.enter_context(open(reading, "rb"))  # noqa: SIM115
    with suppress(OSError):  # A user's pipes have a limit together.
        fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    with open(writing, "wb") as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # Python counts the threads of polars too.
        if not (child := os.fork()):
            try:
                arrivals.close()
                _become_a_fork()
                for result in results:
                    send(result, stream)
            finally:
                os._exit(0)
    stack.callback(_end, child)
    return arrivals


def _become_a_fork() -> None:
    global _is_fork
    _is_fork = True
    gc.freeze()  # A collection would touch, and so copy, every object's page.
    if "polars" in sys.modules:
        # It would wait for ever for its threads. This makes its import fail instead.
        sys.modules["polars"] = None  # type: ignore[assignment]


def _end(child: int) -> None:
    # A program that ignores SIGCHLD has no children to wait for.
    with suppress(ChildProcessError):
        if not os.waitpid(child, os.WNOHANG)[0]:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


def send(result: object, stream: IO[bytes]) -> None:
    pickle.dump(result, stream, 5)
    stream.flush()


def receive(stream: IO[bytes], monitor: Monitor) -> Any:
    """None if the process failed."""
    while not select.select([stream], [], [], _POLL_S)[0]:
        monitor.check()
    try:
        return pickle.load(stream)
    except (EOFError, pickle.UnpicklingError):
        return None


def in_order(
    work: Callable[[int, Monitor], T], count: int, stage: str, monitor: Monitor, *, batch: int = 1
) -> Generator[T, None, None]:
    """`work` for each number below `count`, on all cores if there is much of it. `batch` go to one at a time.

    What it changes in a fork is lost. What fails there is done again here, and so raises here.
    """

    def here(numbers: range) -> Iterator[T]:
        for number in numbers:
            monitor.step(stage, number / count if count > 1 else None)
            yield work(number, monitor.part(number, count))

    # The first batch imports and compiles what the others need.
    yield from here(range(min(batch, count)))
    batches = [range(first, min(first + batch, count)) for first in range(batch, count, batch)]
    with ExitStack() as stack:
        forks = _share_out(stack, work, batches)
        for turn, numbers in enumerate(batches):
            if forks and (results := receive(forks[turn % len(forks)], monitor)):
                monitor.step(stage, numbers.start / count)
                yield from results
            else:
                yield from here(numbers)


def _share_out(
    stack: ExitStack, work: Callable[[int, Monitor], object], batches: list[range]
) -> list[IO[bytes]]:
    """Forks that take the batches in turn. None at all, if they cannot all be started."""

    def attempt(numbers: range) -> list[object] | None:
        with suppress(Exception):
            return [work(number, UNWATCHED) for number in numbers]
        return None

    count = min(usable_cores(), len(batches) // _LEAST_BATCHES_OF_A_FORK)
    if count < 2 or not can_fork():
        return []
    try:
        return [fork(stack, map(attempt, batches[first::count])) for first in range(count)]
    except OSError:
        return []


def not_in_a_fork() -> None:
    """Before work whose result could not be sent, or that leaves files to be cleared at the exit."""
    if _is_fork:
        raise RuntimeError("left to the parent")
