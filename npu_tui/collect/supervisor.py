"""The parent of every program that a collection starts. It outlives npu-tui, and nothing outlives it.

It runs as a script in a session of its own, on the standard library alone. Its order arrives on stdin. After
that, a byte on stdin asks for a stop, and the end of stdin means that npu-tui is gone, however it died.
"""

import ctypes
import marshal
import os
import select
import signal
import sys
import time
from contextlib import suppress

_PR_SET_CHILD_SUBREAPER = 36
_POLL_S = 0.02
_ABANDONED_GRACE_S = 2.0
_TERM_GRACE_S = 1.5
"""npu-compute takes 1 s to pass a signal on to its application's own process group."""
_CANNOT_START = 127


def descendants() -> list[int]:
    """Every process below this one, whichever group or session it has moved to."""
    children: dict[int, list[int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as stat:
            parent = int(stat.read().rpartition(b")")[2].split()[1])
            children.setdefault(parent, []).append(int(name))
    found = [os.getpid()]
    for pid in found:
        found += children.pop(pid, [])
    return found[1:]


class Family:
    """The program and all that it starts. Orphans are handed to this process, so none is missed."""

    def __init__(self, leader: int) -> None:
        self.leader = leader
        self.status: int | None = None

    def reap(self) -> bool:
        """Collects those that have ended, and says whether any is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self.leader:
                    self.status = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            return False
        return True

    def signal(self, number: int) -> None:
        for pid in descendants():
            with suppress(OSError):
                os.kill(pid, number)

    def wait(self, grace_s: float, signals: list[int]) -> None:
        """Until the leader ends or, once a stop is asked for, until all end or the grace is over."""
        deadline: float | None = None
        # `msprof op` may die of the SIGINT while its worker is still parsing, so a stop waits for all.
        while self.reap() and (self.status is None if deadline is None else time.monotonic() < deadline):
            asked = bool(select.select([0], [], [], _POLL_S)[0])
            abandoned = asked and not os.read(0, 1)
            if deadline is None and (asked or signals):
                # Once only, and to the group: msopprof forwards nothing, and a second one kills it.
                with suppress(OSError):
                    os.killpg(self.leader, signal.SIGINT)
                deadline = time.monotonic() + grace_s
            if deadline is not None and abandoned:
                deadline = min(deadline, time.monotonic() + _ABANDONED_GRACE_S)
                time.sleep(_POLL_S)

    def sweep(self) -> None:
        if self.reap():
            self.signal(signal.SIGTERM)
        deadline = time.monotonic() + _TERM_GRACE_S
        while self.reap():
            if time.monotonic() > deadline:
                self.signal(signal.SIGKILL)
            time.sleep(_POLL_S)


def main() -> int:
    with open(0, "rb", buffering=0, closefd=False) as orders:
        size, program = int(orders.readline()), b""
        while len(program) < size and (part := orders.read(size - len(program))):
            program += part
    argv, environment, grace_s, held = marshal.loads(program)
    for descriptor in held:
        os.set_inheritable(descriptor, False)
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1), 0, 0, 0)
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: signals.append(number))
    # posix_spawnp searches this process's PATH, not that of the environment it is given.
    os.environb[b"PATH"] = environment.get(b"PATH", os.fsencode(os.defpath))
    try:
        leader = os.posix_spawnp(
            argv[0],
            argv,
            environment,
            file_actions=[(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)],
            setpgroup=0,
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
            setsigmask=(),
        )
    except OSError as error:
        os.write(2, b"cannot start %s: %s\n" % (argv[0], str(error.strerror).encode()))
        return _CANNOT_START
    family = Family(leader)
    family.wait(grace_s, signals)
    family.sweep()
    status = family.status or 0
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main())
