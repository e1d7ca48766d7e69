"""The explorer as a process on a real pty, with pyte as the terminal."""

import fcntl
import os
import pty
import select
import signal
import struct
import subprocess
import sys
import termios
import time

import pyte

_PATIENCE_S = 30
_CONTROLLING = "import fcntl, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0)\n"


class Terminal:
    """Without `controlling`, closing it sends no SIGHUP. `before` is Python that runs first."""

    def __init__(self, *arguments, environment=None, controlling=True, before="", size=(120, 30)):
        self.master, slave = pty.openpty()
        self.output = b""
        self.screen = pyte.Screen(*size)
        self._stream = pyte.ByteStream(self.screen)
        self._set_size(*size)
        self.modes = termios.tcgetattr(self.master)
        inherited = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
        self.process = subprocess.Popen(
            [
                sys.executable,
                "-c",
                f"{_CONTROLLING if controlling else ''}{before}\nfrom npu_tui.cli import main; main()",
                *map(str, arguments),
            ],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
            env={
                **inherited,
                "TERM": "xterm-256color",
                "COLORTERM": "truecolor",
                "LC_ALL": "C.UTF-8",
                **(environment or {}),
            },
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.hang_up()

    @property
    def text(self):
        return "\n".join(
            "".join(row[x].data for x in range(self.screen.columns))
            for row in map(self.screen.buffer.__getitem__, range(self.screen.lines))
        )

    def _set_size(self, columns, lines):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", lines, columns, 0, 0))

    def resize(self, columns, lines):
        self.screen.resize(lines, columns)
        self.screen.reset()
        self._set_size(columns, lines)
        self.process.send_signal(signal.SIGWINCH)

    def send(self, keys):
        os.write(self.master, keys if isinstance(keys, bytes) else keys.encode())

    def read(self, wait_s=0.05):
        try:
            data = os.read(self.master, 65536) if select.select([self.master], [], [], wait_s)[0] else b""
        except OSError:
            data = b""
        self.output += data
        # pyte prints the tail of the keyboard protocol's sequences as text.
        self._stream.feed(data.replace(b"\x1b[<u", b""))
        return data

    def until(self, condition):
        deadline = time.monotonic() + _PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline, f"it did not happen; the screen is\n{self.text}"
            if not self.read() and self.process.poll() is not None:
                assert condition(), f"it exited with {self.process.returncode}:\n{self.output[-600:]!r}"

    def sees(self, text):
        self.until(lambda: text in self.text)

    def exit_status(self):
        self.until(lambda: self.process.poll() is not None)
        while self.read():
            pass
        return self.process.returncode

    def hang_up(self):
        if self.master is not None:
            os.close(self.master)
            self.master = None

    @property
    def is_restored(self):
        """The main screen, the cursor, no mouse reports, and the line discipline as it was."""
        modes = ((b"?1049l", b"?1049h"), (b"?25h", b"?25l"), (b"?1000l", b"?1000h"))
        is_reset = all(self.output.rfind(off) > self.output.rfind(on) for off, on in modes)
        return is_reset and termios.tcgetattr(self.master) == self.modes
