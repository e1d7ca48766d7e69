"""Runs the explorer on the real terminal, and leaves the terminal and the process clean."""

import os
import signal
import sys
from contextlib import suppress

from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr
from npu_tui.render.drawing.palette import theme_names
from npu_tui.ui import garbage
from npu_tui.ui.app import ExplorerApp
from npu_tui.ui.internals.driver import SshDriver
from npu_tui.ui.request import Request
from npu_tui.ui.settings import load_settings, save_settings

_SWITCH_INTERVAL_S = 0.0005
"""Each numpy call gives up the GIL, and by default would wait 5 ms to get it back from a loading worker."""
_WORKERS_STOP_WITHIN_S = 0.3


def explore(request: Request, *, theme: str | None, ascii_only: bool, mouse: bool) -> int:
    """Returns the exit status. Raises what ended the explorer, if anything did."""
    settings = load_settings()
    if theme is not None:
        settings.theme = theme.lower().replace("color", "colour").replace("-", "")
        if settings.theme not in theme_names():
            raise UsageError(
                tr(
                    "unknown theme {theme}; there are {themes}",
                    theme=repr(theme),
                    themes=", ".join(theme_names()),
                )
            )
        save_settings(settings)
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    is_unicode = sys.stdout.encoding.lower().startswith("utf")
    app = ExplorerApp(
        request,
        settings,
        ascii_only=ascii_only or not is_unicode,
        imported=garbage.before_a_load,
        driver_class=SshDriver,
    )
    signal.signal(signal.SIGHUP, lambda *_: app.hang_up())
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: app.leave(128 + received))
    try:
        app.run(mouse=mouse)
    finally:
        stopped = app.threads.stop(_WORKERS_STOP_WITHIN_S)
    if app.failure is not None:
        raise app.failure
    if not stopped:
        # A worker deep in a library cannot be interrupted, and none holds anything that must be written.
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(app.return_code or 0)
    return app.return_code or 0
