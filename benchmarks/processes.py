"""Times a command, and watches the memory and processor time of every process that it starts."""

import os
import resource
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

_SAMPLE_EVERY_S = 0.05


class MeasurementError(Exception):
    """A program failed, or never showed what was waited for. The message is one line."""


class Cost(NamedTuple):
    wall_s: float
    processor_s: float
    """With that of the children that it waited for."""
    peak_mb: float
    """In millions of bytes."""


class Session:
    """The processes of the session that `leader` started."""

    def __init__(self, leader: int) -> None:
        self._leader = leader

    def _stats(self) -> Iterator[list[bytes]]:
        """The fields of /proc/PID/stat that follow the name."""
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError):
                if os.getsid(int(pid)) == self._leader:
                    yield Path("/proc", pid, "stat").read_bytes().rpartition(b")")[2].split()

    def resident_bytes(self) -> int:
        return sum(int(fields[21]) for fields in self._stats()) * os.sysconf("SC_PAGE_SIZE")

    def processor_s(self) -> float:
        return sum(int(fields[11]) + int(fields[12]) for fields in self._stats()) / os.sysconf("SC_CLK_TCK")

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._leader, signal.SIGKILL)


@contextmanager
def fresh_home(folder: Path) -> Iterator[dict[str, str]]:
    """An environment with an empty cache, and none of the user's settings or saved runs."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix="home-") as home:
        places = {f"XDG_{kind}_HOME": f"{home}/{kind}" for kind in ("CACHE", "CONFIG", "DATA")}
        # The state folder outlives the run, since a crash leaves its log there.
        places |= {"XDG_STATE_HOME": str(folder / "state"), "NPU_TUI_WORKSPACE": f"{home}/workspace"}
        yield {**os.environ, **places}


def measure_command(
    command: Sequence[str],
    environment: Mapping[str, str] | None = None,
    *,
    folder: Path | None = None,
    also_fine: int = 0,
) -> Cost:
    """The peak is the larger of the kernel's figure for one process and the sampled sum over all.

    `also_fine` is an exit status that is no failure.
    """
    samples, finished = [0], threading.Event()

    def watch(session: Session) -> None:
        while not finished.wait(_SAMPLE_EVERY_S):
            samples.append(session.resident_bytes())

    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        started = time.perf_counter()
        try:
            process = subprocess.Popen(
                command,
                env=environment,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
                start_new_session=True,
            )
        except OSError as error:
            raise MeasurementError(f"{command[0]}: {error.strerror}") from error
        session = Session(process.pid)
        threading.Thread(target=watch, args=(session,), daemon=True).start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
            wall_s = time.perf_counter() - started
        finally:
            finished.set()
            session.kill()
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, also_fine):
            errors.seek(0)
            last_line = errors.read().strip().rpartition("\n")[2]
            raise MeasurementError(f"exit {process.returncode}: {last_line}")
    # A child starts with its parent's high-water mark, so only a higher one is the child's own.
    if usage.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss:
        samples.append(usage.ru_maxrss * 1024)
    return Cost(wall_s, usage.ru_utime + usage.ru_stime, max(samples) / 1e6)
