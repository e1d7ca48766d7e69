"""A program on a real pty of 200 x 50 cells, with the time at which its output arrives."""

import fcntl
import os
import re
import select
import struct
import subprocess
import termios
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from benchmarks.processes import MeasurementError, Session

COLUMNS, ROWS = 200, 50

# A terminal that admits to synchronized output is told where each frame ends.
_SYNC_QUERY, _SYNC_REPLY, FRAME_END = b"\x1b[?2026$p", b"\x1b[?2026;2$y", re.escape(b"\x1b[?2026l")
_TITLE = re.compile(rb"\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)")
_ESCAPE = re.compile(rb"\x1b\[[0-?]*[ -/]*[@-~]")
_LONGEST_BURST_S = 10


class Output(NamedTuple):
    data: bytes
    ended: float
    """When its last byte arrived, by `time.perf_counter`."""


class Terminal:
    def __init__(self, descriptor: int, session: Session, started: float) -> None:
        self._descriptor, self.session, self.started = descriptor, session, started
        self._recent = b""

    def press(self, key: str) -> float:
        """Returns the time of the press."""
        now = time.perf_counter()
        os.write(self._descriptor, key.encode())
        return now

    def _read(self, timeout_s: float) -> bytes:
        if not select.select([self._descriptor], [], [], max(0, timeout_s))[0]:
            return b""
        try:
            data = os.read(self._descriptor, 1 << 16)
        except OSError:
            data = b""
        if not data:
            last_line = _ESCAPE.sub(b"", self._recent).decode(errors="replace").strip().rpartition("\n")[2]
            raise MeasurementError(f"the program ended: {last_line[-200:]}")
        if _SYNC_QUERY in self._recent[1 - len(_SYNC_QUERY) :] + data:
            os.write(self._descriptor, _SYNC_REPLY)
        self._recent = (self._recent + data)[-1024:]
        return data

    def read_until(self, what: str, pattern: bytes, timeout_s: float) -> Output:
        """Up to the first match that is on the screen, and not merely in the window's title."""
        deadline, data = time.perf_counter() + timeout_s, b""
        while time.perf_counter() < deadline:
            data += self._read(deadline - time.perf_counter())
            arrived = time.perf_counter()
            if re.search(pattern, _TITLE.sub(b"", data), re.DOTALL):
                return Output(data, arrived)
        raise MeasurementError(f"{what} did not appear within {timeout_s:g} s")

    def read_for(self, duration_s: float) -> bytes:
        deadline, data = time.perf_counter() + duration_s, b""
        while (left_s := deadline - time.perf_counter()) > 0:
            data += self._read(left_s)
        return data

    def read_burst(self, patience_s: float, quiet_s: float) -> Output:
        """What starts within `patience_s` and runs until a pause of `quiet_s`; it may be nothing."""
        data = self._read(patience_s)
        began = ended = time.perf_counter()
        while data and ended - began < _LONGEST_BURST_S and (more := self._read(quiet_s)):
            data, ended = data + more, time.perf_counter()
        return Output(data, ended)


@contextmanager
def on_terminal(command: Sequence[str], environment: Mapping[str, str]) -> Iterator[Terminal]:
    """Runs `command` in true colour, its costliest mode, and ends it on leaving."""
    ours, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", ROWS, COLUMNS, 0, 0))
    settings = {name: value for name, value in environment.items() if name != "NO_COLOR"} | {
        "TERM": "xterm-256color",
        "COLORTERM": "truecolor",
        "LC_ALL": "C.UTF-8",
        "COLUMNS": str(COLUMNS),
        "LINES": str(ROWS),
    }
    started = time.perf_counter()
    process = subprocess.Popen(
        command, env=settings, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True
    )
    os.close(theirs)
    session = Session(process.pid)
    try:
        yield Terminal(ours, session, started)
    finally:
        session.kill()
        process.wait()
        os.close(ours)
