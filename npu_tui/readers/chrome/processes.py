"""Other processes that share a list of tasks with this one. Each takes the next task when it is free.

Cores differ in speed, from moment to moment on a shared host, so equal shares would leave some waiting.
"""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any

from npu_tui.model import forks
from npu_tui.model.host import capped_environment, usable_cores

MOST_TASKS = 256
"""A task is one byte in a pipe."""
_FORKS_PER_INTERPRETER = 4
"""A fork starts at once, so it pays with that much less work."""


def worth_starting(work_bytes: int, bytes_per_process: int) -> int:
    """How many processes should share the work, this one included."""
    if forks.can_fork():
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

    Where a fork is not safe, `python -m` runs `command`. That must do the same work with the tasks on its
    standard input, and `send` the result to its standard output.
    """
    with suppress(OSError):
        if forks.can_fork():
            return forks.fork(stack, (work() for _ in range(1)))
        return _spawn(stack, command, tasks)
    return None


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
