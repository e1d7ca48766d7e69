"""Running one program under the supervisor: its output as it comes, and a stop on request."""

import marshal
import math
import os
import select
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct

from npu_tui.model.errors import Cancelled
from npu_tui.model.progress import UNWATCHED, Monitor

Stop = Literal["cancelled", "time limit"]

_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_POLL_S = 0.05
_UNKILLABLE_S = 10.0
"""A process that is stuck in the NPU driver survives SIGKILL. The supervisor waits for it; we do not."""
_PROBE_LIMIT_S = 20.0
_PROBE_BYTES = 1 << 20


class Limits(Struct, frozen=True):
    """When to stop: when cancelled, or at a time on the monotonic clock."""

    monitor: Monitor = UNWATCHED
    deadline: float = math.inf

    def reached(self) -> Stop | None:
        if self.monitor.is_cancelled:
            return "cancelled"
        return "time limit" if time.monotonic() >= self.deadline else None


class Ended(Struct, frozen=True):
    status: int | None
    """128 + the signal for a program that was killed; None if it could not be."""
    stopped: Stop | None


def run_program(
    argv: Sequence[str],
    *,
    folder: str,
    environment: Mapping[str, str],
    on_output: Callable[[bytes], None],
    limits: Limits,
    grace_s: float = 0.0,
    terminal: bool = False,
    held: Sequence[int] = (),
) -> Ended:
    """Returns once the program and everything that it started have ended.

    `on_output` gets stdout and stderr together, and no bytes in every quiet moment. `terminal` makes them a
    pty, on which C programs flush each line. A stop is SIGINT, then SIGTERM after `grace_s`, then SIGKILL.
    The descriptors in `held` stay open for as long as any of the processes lives, even if this one dies.
    """
    encoded = {os.fsencode(name): os.fsencode(value) for name, value in environment.items()}
    program = marshal.dumps(([os.fsencode(word) for word in argv], encoded, grace_s, list(held)))
    ours, theirs = os.openpty() if terminal else os.pipe()
    with open(ours, "rb", buffering=0):
        with open(theirs, "wb", buffering=0):
            supervisor = subprocess.Popen(
                [sys.executable, "-I", "-S", str(_SUPERVISOR)],
                stdin=subprocess.PIPE,
                stdout=theirs,
                stderr=theirs,
                cwd=folder,
                pass_fds=held,
                start_new_session=True,
            )
        try:
            _order(supervisor, b"%d\n%s" % (len(program), program))
            stopped = _relay(supervisor, ours, on_output, limits, grace_s)
        finally:
            _release(supervisor)
    return Ended(supervisor.returncode, stopped)


def _order(supervisor: "subprocess.Popen[bytes]", order: bytes) -> None:
    assert supervisor.stdin is not None
    with suppress(BrokenPipeError):
        supervisor.stdin.write(order)
        supervisor.stdin.flush()


def _release(supervisor: "subprocess.Popen[bytes]") -> None:
    assert supervisor.stdin is not None
    with suppress(BrokenPipeError):
        supervisor.stdin.close()
    with suppress(subprocess.TimeoutExpired):
        supervisor.wait(_UNKILLABLE_S)


def _relay(
    supervisor: "subprocess.Popen[bytes]",
    output: int,
    on_output: Callable[[bytes], None],
    limits: Limits,
    grace_s: float,
) -> Stop | None:
    stopped, give_up = None, math.inf
    poll = select.poll()
    poll.register(output, select.POLLIN)
    while time.monotonic() < give_up:
        if stopped is None and (stopped := limits.reached()):
            _order(supervisor, b"s")
            give_up = time.monotonic() + grace_s + _UNKILLABLE_S
        chunk = b""
        ended = supervisor.poll() is not None
        if poll.poll(1000 * _POLL_S):
            with suppress(OSError):  # A pty ends with EIO where a pipe gives no bytes.
                chunk = os.read(output, 1 << 16)
            if not chunk:
                break
        elif ended:
            break
        on_output(chunk)
    return stopped


def probe(
    argv: Sequence[str], environment: Mapping[str, str], monitor: Monitor = UNWATCHED
) -> tuple[bool, bytes]:
    """Asks a program a quick question: whether it succeeded, and the end of what it printed."""
    output = bytearray()

    def keep(chunk: bytes) -> None:
        output.extend(chunk)
        del output[:-_PROBE_BYTES]

    limits = Limits(monitor, time.monotonic() + _PROBE_LIMIT_S)
    ended = run_program(argv, folder=os.curdir, environment=environment, on_output=keep, limits=limits)
    if ended.stopped == "cancelled":
        raise Cancelled
    return ended.status == 0 and not ended.stopped, bytes(output)
