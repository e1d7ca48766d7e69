"""Turns every failure into one line and an exit status. Status 1 is for the gates alone."""

import errno
import mmap
import os
import sys
import time
from contextlib import suppress

from npu_tui import __version__
from npu_tui.model.errors import NpuTuiError
from npu_tui.model.language import tr
from npu_tui.model.text import printable

EXIT_CRASH = 70
EXIT_OUT_OF_MEMORY = 71
EXIT_CANNOT_WRITE = 74
EXIT_INTERRUPTED = 130
EXIT_READER_LEFT = 141
"""As for a program that SIGPIPE ends."""

_LIBRARY_BYTES = 160 << 20


def check_memory() -> None:
    """numpy's OpenBLAS exits with status 1 if it cannot map its buffer, so that much is asked for first."""
    mmap.mmap(-1, _LIBRARY_BYTES, mmap.MAP_PRIVATE).close()


def report_failure(error: BaseException) -> int:
    """Returns the exit status."""
    number = error.errno if isinstance(error, OSError) else None
    if isinstance(error, NpuTuiError):
        return _say(str(error), error.exit_code)
    if number == errno.EPIPE:
        _drop_output()
        return EXIT_READER_LEFT
    if isinstance(error, OSError) and number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        _drop_output()
        where = error.filename or tr("the output")
        return _say(
            tr("{path} cannot be written: {reason}", path=where, reason=error.strerror), EXIT_CANNOT_WRITE
        )
    if isinstance(error, MemoryError) or number == errno.ENOMEM or _came_near_memory_limit():
        return _say(tr("out of memory; check `ulimit -v` and the container's limit"), EXIT_OUT_OF_MEMORY)
    return _report_crash(error)


def _came_near_memory_limit() -> bool:
    """A library that cannot map its code, or start a thread, fails in ways that do not name memory."""
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    if limit == resource.RLIM_INFINITY or not os.path.exists("/proc/self/status"):
        return False
    with open("/proc/self/status", "rb") as status:
        peak_kib = int(status.read().partition(b"VmPeak:")[2].split()[0])
    return (peak_kib << 10) + _LIBRARY_BYTES > limit


def _say(message: str, status: int) -> int:
    with suppress(OSError):
        print(f"npu-tui: {printable(message)}", file=sys.stderr, flush=True)
    return status


def _drop_output() -> None:
    """Python would try to write it again on the way out."""
    with suppress(OSError, ValueError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _report_crash(error: BaseException) -> int:
    """A fault in npu-tui itself. The traceback goes to a log."""
    import traceback

    import platformdirs

    from npu_tui.model.secrets import masked, masked_words

    log = platformdirs.user_log_path("npu-tui") / f"crash-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.log"
    details = f"npu-tui {__version__}, Python {sys.version}\n{list(masked_words(sys.argv))}\n"
    fault = f"{type(error).__name__}: {masked(str(error))[:200]}"
    try:
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_text(
            details + masked("".join(traceback.format_exception(error))), encoding="utf-8", errors="replace"
        )
        message = tr("npu-tui crashed ({fault}); details are in {log}", fault=fault, log=log)
    except OSError as failure:
        message = tr(
            "npu-tui crashed ({fault}); its log could not be written to {folder} ({reason})",
            fault=fault,
            folder=log.parent,
            reason=failure.strerror,
        )
    with suppress(OSError):
        print(printable(message), file=sys.stderr)
    return EXIT_CRASH
