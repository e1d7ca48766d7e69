"""Why the device idles: each gap between its tasks gets a cause from the task that ends it."""

from enum import IntEnum

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from npu_tui.model.application import NO_TIME, UNKNOWN, HostCalls, Launches
from npu_tui.model.capture import Capture
from npu_tui.model.intervals import Ticks
from npu_tui.model.trace import PS_PER_US


class GapCause(IntEnum):
    PYTHON_LATE = 0
    """The framework asked for the next task after the gap began."""
    LAUNCH_LATE = 1
    """It had asked, but the launch call ended after the gap began."""
    QUEUED = 2
    """The next task had been launched before the gap began, so the host is not to blame."""
    UNKNOWN = 3


class IdleGap(Struct, frozen=True):
    start: int
    """In ticks, as is `end`."""
    end: int
    length_us: float
    cause: GapCause
    launch: int
    """The row of `Launches` that ends it."""
    kernel: str | None
    """That launch's kernel, and the framework operator that asked for it."""
    operator: str | None


class IdleGaps(Struct, frozen=True, eq=False):
    """One row per gap, the longest first."""

    capture: Capture
    start: Ticks
    end: Ticks
    length: Ticks
    """Less than `end - start` where a graph replayed without a record of its kernels."""
    cause: NDArray[np.uint8]
    launch: Ticks

    def __len__(self) -> int:
        return len(self.start)

    def count(self, cause: GapCause) -> int:
        return int(np.count_nonzero(self.cause == cause))

    def total_us(self, cause: GapCause | None = None) -> float:
        lengths = self.length if cause is None else self.length[self.cause == cause]
        return int(lengths.sum()) / PS_PER_US

    def gap(self, place: int) -> IdleGap:
        application, row = self.capture.application, int(self.launch[place])
        assert application and application.launches is not None
        kernel, host = int(application.launches.kernel[row]), application.host
        return IdleGap(
            int(self.start[place]),
            int(self.end[place]),
            int(self.length[place]) / PS_PER_US,
            GapCause(int(self.cause[place])),
            row,
            None if kernel == UNKNOWN else self.capture.kernels[kernel].label,
            host.names[host.operator[row]] if host and host.operator[row] != UNKNOWN else None,
        )

    def largest(self, count: int) -> list[IdleGap]:
        return [self.gap(place) for place in range(min(count, len(self)))]


def find_gaps(capture: Capture) -> IdleGaps | None:
    """The gaps in the union of each device's tasks. None where the tasks have no start times."""
    application = capture.application
    if application is None or (launches := application.launches) is None or launches.start is None:
        return None
    if not capture.devices:
        return None
    found = [
        _device_gaps(capture, launches, launches.start, device) for device in range(len(capture.devices))
    ]
    start, length, launch = (np.concatenate(column) for column in zip(*found, strict=True))
    order = np.argsort(-length, kind="stable")[: np.count_nonzero(length > 0)]
    start, length, launch = start[order], length[order], launch[order]
    cause = _causes(application.host, start, launch)
    return IdleGaps(capture, start, launches.start[launch], length, cause, launch)


def _device_gaps(
    capture: Capture, launches: Launches, starts: Ticks, device: int
) -> tuple[Ticks, Ticks, Ticks]:
    rows = np.flatnonzero((launches.device == device) & (launches.duration > 0))
    busy_until = np.maximum.accumulate(starts[rows] + launches.duration[rows])[:-1]
    idles = starts[rows[1:]] > busy_until
    start, launch = busy_until[idles], rows[1:][idles]
    end, unrecorded = starts[launch], capture.devices[device].unrecorded
    return start, end - start - (unrecorded.covered_until(end) - unrecorded.covered_until(start)), launch


def _causes(host: HostCalls | None, start: Ticks, launch: Ticks) -> NDArray[np.uint8]:
    if host is None:
        return np.full(len(start), GapCause.UNKNOWN, np.uint8)
    called, launched = host.called[launch], host.launched[launch]
    return np.select(
        [called > start, launched > start, launched != NO_TIME],
        [GapCause.PYTHON_LATE, GapCause.LAUNCH_LATE, GapCause.QUEUED],
        GapCause.UNKNOWN,
    ).astype(np.uint8)
