"""Textual's terminal driver, made to survive SSH: stray bytes, and a terminal that vanishes.

It replaces the input loop and the output file, which are private. tests/ui/test_terminal.py holds it to that.
"""

import codecs
import os
import select
import sys
from collections.abc import Callable
from typing import Any, cast

from textual import constants
from textual._ansi_sequences import SYNC_END, SYNC_START
from textual._xterm_parser import XTermParser
from textual.drivers.linux_driver import LinuxDriver

from npu_tui.render.drawing.glyphs import TO_ASCII
from npu_tui.ui.shell import Shell

_POLL_S = 0.1
_LEGACY_MOUSE = b"\x1b[M"
_LEGACY_MOUSE_BYTES = 6


class _Output:
    """Standard output as a file that reports a hang-up instead of raising."""

    def __init__(self, hang_up: Callable[[], None]) -> None:
        self._hang_up = hang_up
        self._encoding = cast(Any, sys.__stdout__).encoding

    def write(self, text: str) -> None:
        data = memoryview(text.encode(self._encoding, "replace"))
        while data:
            try:
                data = data[os.write(self.fileno(), data) :]
            except BlockingIOError:
                select.select([], [self.fileno()], [], _POLL_S)
            except OSError:
                return self._hang_up()
        return None

    def flush(self) -> None:
        """Nothing is buffered."""

    def fileno(self) -> int:
        return 1


class SshDriver(LinuxDriver):
    def __init__(self, app: Shell, **options: Any) -> None:
        super().__init__(app, **options)
        self._shell = app
        self._file = cast(Any, _Output(app.hang_up))
        self._frame: list[str] | None = None

    def start_application_mode(self) -> None:
        """Also after a suspension, which has cleared the screen."""
        self._shell.shown.forget()
        super().start_application_mode()  # type: ignore[no-untyped-call]

    def write(self, data: str) -> None:
        # A frame goes in one piece: the writer's thread must wait for the GIL before each.
        if data == SYNC_START:
            self._frame = []
        if self._frame is not None:
            self._frame.append(data)
            if data != SYNC_END:
                return
            data, self._frame = "".join(self._frame), None
        # Filtering what leaves catches the glyphs of borders and scroll bars too, which CSS does not.
        data = data.translate(TO_ASCII) if self._shell.ascii_only else data
        self._shell.budget.spend(len(data.encode(errors="replace")))
        super().write(data)

    def run_input_thread(self) -> None:
        parser = XTermParser(self._debug)
        # Ignoring bad bytes would turn the rest of a mouse report into keys.
        decode = codecs.getincrementaldecoder("utf-8")(errors="replace").decode
        data: bytes | None = None
        while not self.exit_event.is_set():
            # What came last may have ended in Esc, which is a key unless more follows at once.
            wait_s = constants.ESCAPE_DELAY if data else _POLL_S
            try:
                data = os.read(self.fileno, 4096) if select.select([self.fileno], [], [], wait_s)[0] else None
            except BlockingIOError:
                continue
            except OSError:
                data = b""
            if data == b"":
                self._shell.hang_up()
                return
            text = decode(_without_legacy_mouse(data or b""))
            for event in (*(parser.feed(text) if text else ()), *parser.tick()):
                self.process_message(event)


def _without_legacy_mouse(data: bytes) -> bytes:
    """Such a report ends in three raw bytes, any of which could be taken for a key."""
    while (at := data.find(_LEGACY_MOUSE)) >= 0:
        data = data[:at] + data[at + _LEGACY_MOUSE_BYTES :]
    return data
