"""A fault in npu-tui itself: one line for the user, and the traceback in a log."""

import os
import sys
import time
import traceback
from contextlib import suppress

from npu_tui import __version__
from npu_tui.model.text import printable

EXIT_CRASH = 70


def report_crash(error: BaseException) -> int:
    """Returns the exit status."""
    import platformdirs

    log = platformdirs.user_log_path("npu-tui") / f"crash-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.log"
    details = f"npu-tui {__version__}, Python {sys.version}\n{sys.argv}\n" + "".join(
        traceback.format_exception(error)
    )
    try:
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_text(details, encoding="utf-8", errors="replace")
        where = f"details are in {log}"
    except OSError as failure:
        where = f"its log could not be written to {log.parent} ({failure.strerror})"
    with suppress(OSError):
        print(
            printable(f"npu-tui crashed ({type(error).__name__}: {str(error)[:200]}); {where}"),
            file=sys.stderr,
        )
    return EXIT_CRASH
