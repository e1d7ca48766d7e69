"""Other processes that share a list of tasks with this one. Each takes the next task when it is free.

Cores differ in speed, from moment to moment on a shared host, so equal shares would leave some waiting.
"""

import os
import pickle
import select
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any

from npu_tui.model.host import capped_environment, usable_cores
from npu_tui.model.progress import Monitor

MOST_TASKS = 256
"""A task is one byte in a pipe."""
_POLL_S = 0.05
_FORKS_PER_INTERPRETER = 4
"""A fork starts at once, so it pays with that much less work."""


def worth_starting(work_bytes: int, bytes_per_process: int) -> int:
    """How many processes should share the work, this one included."""
    if _has_one_thread():
        work_bytes *= _FORKS_PER_INTERPRETER
    return max(1, min(work_bytes // bytes_per_process, usable_cores()))


def task_pipe(stack: ExitStack, count: int) -> int:
    """A descriptor from which each of the numbers below `count` can be taken once."""
    reading, writing = os.pipe()
    stack.callback(os.close, reading)
    os.write(writing, bytes(range(count)))
    os.close(writing)
    return reading


def take(tasks: int) -> Iterator[int]:
    while task := os.read(tasks, 1):
        yield task[0]


def start(stack: ExitStack, work: Callable[[], Any], command: Sequence[str], tasks: int) -> IO[bytes] | None:
    """Runs `work` in another process, until `stack` closes. Returns where its result arrives, if it started.

    A fork starts at once, but is safe only without threads. Otherwise `python -m` runs `command`, which must
    do the same work with the tasks on its standard input, and `send` the result to its standard output.
    """
    with suppress(OSError):
        return _fork(stack, work) if _has_one_thread() else _spawn(stack, command, tasks)
    return None


def send(result: Any, stream: IO[bytes]) -> None:
    pickle.dump(result, stream, 5)


def receive(stream: IO[bytes], monitor: Monitor) -> Any:
    """None if the process failed."""
    while not select.select([stream], [], [], _POLL_S)[0]:
        monitor.check()
    try:
        return pickle.load(stream)
    except (EOFError, pickle.UnpicklingError):
        return None


def _has_one_thread() -> bool:
    """The kernel is asked, because Python does not know of the threads that libraries start."""
    return os.path.isdir("/proc/self/task") and len(os.listdir("/proc/self/task")) == 1


def _fork(stack: ExitStack, work: Callable[[], Any]) -> IO[bytes]:
    reading, writing = os.pipe()
    results = stack.enter_context(open(reading, "rb"))  # noqa: SIM115
    with open(writing, "wb") as stream:
        if not (child := os.fork()):
            try:
                results.close()
                send(work(), stream)
                stream.flush()
            finally:
                os._exit(0)
    stack.callback(_end, child)
    return results


def _end(child: int) -> None:
    # A program that ignores SIGCHLD has no children to wait for.
    with suppress(ChildProcessError):
        if not os.waitpid(child, os.WNOHANG)[0]:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


def _spawn(stack: ExitStack, command: Sequence[str], tasks: int) -> IO[bytes] | None:
    import subprocess

    process = subprocess.Popen(
        [sys.executable, "-m", *command],
        # `-m` imports from the working folder, which must not be a stranger's capture.
        cwd=Path(__file__).resolve().parents[3],
        env=capped_environment(),
        stdin=tasks,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    stack.enter_context(process)
    stack.callback(process.kill)
    return process.stdout
