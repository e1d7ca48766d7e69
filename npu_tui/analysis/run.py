"""A whole application's time, split into compute, exposed communication and idle."""

from collections.abc import Sequence

from msgspec import Struct

from npu_tui.analysis.intervals import union
from npu_tui.model.capture import DeviceTime
from npu_tui.model.trace import PS_PER_US


class RunSplit(Struct, frozen=True):
    """Percentages of the time from the first task's start to the last one's end. They add up to 100."""

    span_us: float
    compute_pct: float
    communication_pct: float
    """Communication with no compute beside it."""
    idle_pct: float
    devices: int = 1


def split_run(devices: Sequence[DeviceTime]) -> RunSplit | None:
    """Each device is measured over its own span. The shares pool the devices; the span is the longest."""
    spans, compute, active = [], 0, 0
    for device in devices:
        both = union((device.compute, device.communication))
        if len(both):
            spans.append(int(both.end[-1] - both.start[0]))
            compute += device.compute.total
            active += both.total
    if not spans:
        return None
    total = sum(spans)
    return RunSplit(
        max(spans) / PS_PER_US,
        100 * compute / total,
        100 * (active - compute) / total,
        100 * (total - active) / total,
        len(spans),
    )
