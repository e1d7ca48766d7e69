"""Work in forked processes. They start at once, and have all that this one has loaded."""

import fcntl
import os
import pickle
import select
import signal
import warnings
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any, TypeVar

from npu_tui.model.host import usable_cores
from npu_tui.model.progress import Monitor

T = TypeVar("T")

_POLARS_THREADS = ("polars", "jemalloc", "async-executor", "tokio")
"""They sleep unless polars is called, which forked work never does."""
_POLL_S = 0.05
_PIPE_BYTES = 1 << 20
"""How far a fork can get ahead of its reader."""
_BATCH = 16
_LEAST_PER_FORK = 100
"""A fork takes about as long as judging ten kernels, and then copies the pages that it touches."""


def can_fork() -> bool:
    """A fork could deadlock on a lock that another thread holds.

    The kernel is asked, because Python does not know of the threads that libraries start.
    """
    try:
        names = [(thread / "comm").read_bytes() for thread in Path("/proc/self/task").iterdir()]
    except OSError:
        return False
    return sum(not os.fsdecode(name).startswith(_POLARS_THREADS) for name in names) == 1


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
                for result in results:
                    send(result, stream)
            finally:
                os._exit(0)
    stack.callback(_end, child)
    return arrivals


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


def in_order(work: Callable[[int], T], count: int, stage: str, monitor: Monitor) -> Generator[T, None, None]:
    """`work` for each number below `count`, on all cores if there is much of it.

    What it changes in a fork is lost. What fails there is done again here, and so raises here.
    """
    batches = [range(first, min(first + _BATCH, count)) for first in range(0, count, _BATCH)]
    with ExitStack() as stack:
        forks = _share_out(stack, work, batches, min(usable_cores(), count // _LEAST_PER_FORK))
        for number, batch in enumerate(batches):
            done = receive(forks[number % len(forks)], monitor) if forks else None
            for place, index in enumerate(batch):
                monitor.step(stage, index / count)
                yield done[place] if done else work(index)


def _share_out(
    stack: ExitStack, work: Callable[[int], object], batches: list[range], count: int
) -> list[IO[bytes]]:
    """`count` forks that take the batches in turn. None at all, if they cannot all be started."""
    if count < 2 or not can_fork():
        return []
    shares = [batches[first::count] for first in range(count)]
    try:
        return [fork(stack, (list(map(work, batch)) for batch in share)) for share in shares]
    except OSError:
        return []
