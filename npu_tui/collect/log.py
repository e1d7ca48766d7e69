"""A collection's log: printable, masked lines, in a file and to a listener, both bounded under a flood."""

import re
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from npu_tui.model.language import trn
from npu_tui.model.secrets import masked
from npu_tui.model.text import printable

LINE_CHARACTERS = 2000
HEAD_CHARACTERS = 2 << 20
TAIL_LINES = 1000
"""Past its head, the file gets only the last lines of each program: that is where the reason is."""
SHOWN_AT_ONCE = 1000
SHOWN_PER_SECOND = 100
_SHOWN_TAIL_LINES = 20

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")


class _Overflow:
    """The lines that did not fit: how many, and the last few."""

    def __init__(self, keep: int) -> None:
        self.count = 0
        self.last: deque[str] = deque(maxlen=keep)

    def add(self, lines: list[str]) -> None:
        self.count += len(lines)
        self.last.extend(lines)

    def take(self) -> list[str]:
        lost = self.count - len(self.last)
        lines = list(self.last)
        if lost:
            lines.insert(0, trn("[{count} line left out]", "[{count} lines left out]", lost))
        self.count = 0
        self.last.clear()
        return lines


class CollectLog:
    def __init__(
        self, path: Path, listener: Callable[[str], None] | None, mask: Callable[[str], str] = masked
    ) -> None:
        self.path, self._mask = path, mask
        self.recent: deque[str] = deque(maxlen=200)
        """The last lines of the current program."""
        self._listener = listener or (lambda line: None)
        self._unfinished = b""
        self._room = HEAD_CHARACTERS
        self._unwritten = _Overflow(TAIL_LINES)
        self._unshown = _Overflow(_SHOWN_TAIL_LINES)
        self._allowance = float(SHOWN_AT_ONCE)
        self._refilled = time.monotonic()

    def say(self, message: str) -> None:
        """A line of our own, which is never left out."""
        message = self._mask(message)
        self._write([message])
        self._show([message])

    def feed(self, chunk: bytes) -> str:
        """Takes a program's output, and returns the whole lines that it completes."""
        whole, _, self._unfinished = (self._unfinished + chunk.replace(b"\r", b"\n")).rpartition(b"\n")
        if len(self._unfinished) > 4 * LINE_CHARACTERS:
            whole, self._unfinished = whole + b"\n" + self._unfinished, b""
        text = self._mask(_ESCAPE.sub("", whole.decode(errors="replace")))
        lines = [line[:LINE_CHARACTERS] for line in text.split("\n") if line.strip()]
        self.recent.extend(lines)

        self._room -= sum(map(len, lines)) + len(lines)
        (self._write if self._room >= 0 else self._unwritten.add)(lines)

        now = time.monotonic()
        self._allowance = min(SHOWN_AT_ONCE, self._allowance + (now - self._refilled) * SHOWN_PER_SECOND)
        self._refilled = now
        if self._unshown.count and self._allowance >= SHOWN_PER_SECOND:
            self._show(self._unshown.take())
        shown = 0 if self._unshown.count else max(0, int(self._allowance))
        self._show(lines[:shown])
        self._unshown.add(lines[shown:])
        return text

    def finish(self) -> str:
        """Ends a program's output, and returns its last line if that had no line end."""
        text = self.feed(b"\n")
        self._write(self._unwritten.take())
        self._show(self._unshown.take())
        return text

    def _write(self, lines: list[str]) -> None:
        if lines:
            # A full disk must not end the relay of output: the profiler will report it too.
            with suppress(OSError), self.path.open("a", encoding="utf-8") as file:
                file.writelines(printable(line) + "\n" for line in lines)

    def _show(self, lines: list[str]) -> None:
        self._allowance -= len(lines)
        for line in lines:
            self._listener(printable(line))
