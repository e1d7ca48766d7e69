"""Work in other processes.

A fork starts at once, and has all that this process has loaded. Where threads make a fork unsafe, as in the
explorer, a new interpreter runs this module and is sent its job.
"""

import fcntl
import gc
import os
import pickle
import select
import signal
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any

from npu_tui.model.host import OBJECTS_BETWEEN_COLLECTIONS, capped_environment
from npu_tui.model.language import language, use_language
from npu_tui.model.progress import Monitor

Job = Callable[[], Iterable[object]]

_POLARS_THREADS = ("polars", "jemalloc", "async-executor", "tokio")
"""They sleep until polars is called, which a fork cannot do."""
_POLL_S = 0.05
_PIPE_BYTES = 1 << 20
"""How far a helper can get ahead of its reader."""

_is_helper = False


def is_helper() -> bool:
    """A helper starts no helpers of its own."""
    return _is_helper


def can_fork() -> bool:
    """A fork could deadlock on a lock that another thread holds.

    The kernel is asked, because Python does not know of the threads that libraries start.
    """
    try:
        names = [(thread / "comm").read_bytes() for thread in Path("/proc/self/task").iterdir()]
    except OSError:
        return False
    return sum(not os.fsdecode(name).startswith(_POLARS_THREADS) for name in names) == 1


def start_helper(stack: ExitStack, job: Job, descriptors: Sequence[int] = ()) -> IO[bytes]:
    """Another process sends each result of `job` to what this returns, until `stack` closes. Raises OSError.

    Unless this process can fork, `job` is pickled, and only the `descriptors` are open for it.
    """
    reading, writing = os.pipe()
    arrivals = stack.enter_context(open(reading, "rb"))  # noqa: SIM115
    with suppress(OSError):  # A user's pipes have a limit together.
        fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    with open(writing, "wb") as results:
        if can_fork():
            _fork(stack, job, results, arrivals)
        else:
            _spawn(stack, job, results, descriptors)
    return arrivals


def receive(arrivals: IO[bytes], monitor: Monitor) -> Any:
    """None if the helper failed."""
    while not select.select([arrivals], [], [], _POLL_S)[0]:
        monitor.check()
    try:
        return pickle.load(arrivals)
    except (EOFError, pickle.UnpicklingError):
        return None


def _fork(stack: ExitStack, job: Job, results: IO[bytes], arrivals: IO[bytes]) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # Python counts the threads of polars too.
        child = os.fork()
    if child:
        stack.callback(_end, child)
        return
    try:
        arrivals.close()
        gc.freeze()  # A collection would touch, and so copy, every object's page.
        if "polars" in sys.modules:
            # It would wait for ever for its threads. This makes its import fail instead.
            sys.modules["polars"] = None  # type: ignore[assignment]
        _help(job, results)
    finally:
        os._exit(0)


def _end(child: int) -> None:
    # A program that ignores SIGCHLD has no children to wait for.
    with suppress(ChildProcessError):
        if not os.waitpid(child, os.WNOHANG)[0]:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


def _spawn(stack: ExitStack, job: Job, results: IO[bytes], descriptors: Sequence[int]) -> None:
    import subprocess
    import tempfile

    # A pipe would make this process wait until the other has started and reads it.
    with tempfile.TemporaryFile() as order:
        pickle.dump((os.getcwd(), language(), job), order)
        order.seek(0)
        process = subprocess.Popen(
            [sys.executable, "-m", __name__],
            # `-m` imports from the working folder, which must not be a stranger's capture.
            cwd=Path(__file__).resolve().parents[2],
            env=capped_environment(),
            stdin=order,
            stdout=results,
            stderr=subprocess.DEVNULL,
            pass_fds=descriptors,
        )
    stack.enter_context(process)
    stack.callback(process.kill)


def _help(job: Job, results: IO[bytes]) -> None:
    global _is_helper
    _is_helper = True
    for result in job():
        pickle.dump(result, results, 5)
        results.flush()


def _follow_the_order() -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    folder, code, job = pickle.load(sys.stdin.buffer)
    os.chdir(folder)
    use_language(code)
    _help(job, sys.stdout.buffer)


if __name__ == "__main__":
    # The job asks the module of this name whether it runs in a helper.
    from npu_tui.model import processes

    processes._follow_the_order()
