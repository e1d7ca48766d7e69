"""A whole application's time, split into compute, exposed communication and idle."""

from collections.abc import Sequence

from msgspec import Struct

from npu_tui.analysis.intervals import union
from npu_tui.model.application import StepTotals
from npu_tui.model.capture import Capture, DeviceTime
from npu_tui.model.trace import PS_PER_US

_KERNELS_OF_A_MODEL = 5
_TEST_PROGRAM_IDLE_PCT = 90
"""A program that sets up, waits and checks between its launches leaves the device more idle than this."""


class RunSplit(Struct, frozen=True):
    """Percentages of the time from the first task's start to the last one's end.

    With `unrecorded_pct`, they add up to 100.
    """

    span_us: float
    compute_pct: float
    communication_pct: float
    """Communication with no compute beside it."""
    idle_pct: float
    devices: int = 1
    is_summed: bool = False
    """The span is only the sum of the tasks' durations, so idle time is not known."""

    @property
    def unrecorded_pct(self) -> float:
        """A graph replayed and its kernels were not recorded. That is neither known work nor idle time."""
        return max(0.0, round(100 - self.compute_pct - self.communication_pct - self.idle_pct, 9))

    @property
    def compute_us(self) -> float:
        return self.span_us * self.compute_pct / 100

    @property
    def communication_us(self) -> float:
        return self.span_us * self.communication_pct / 100

    @property
    def idle_us(self) -> float:
        return self.span_us * self.idle_pct / 100


def split_run(devices: Sequence[DeviceTime]) -> RunSplit | None:
    """Each device is measured over its own span. The shares pool the devices; the span is the longest."""
    spans, compute, active, occupied = [], 0, 0, 0
    for device in devices:
        both = union((device.compute, device.communication))
        if len(everything := union((both, device.unrecorded))):
            spans.append(int(everything.end[-1] - everything.start[0]))
            compute += device.compute.total
            active += both.total
            occupied += everything.total
    if not spans:
        return None
    total = sum(spans)
    return RunSplit(
        max(spans) / PS_PER_US,
        100 * compute / total,
        100 * (active - compute) / total,
        100 * (total - occupied) / total,
        len(spans),
    )


def split_totals(steps: Sequence[StepTotals]) -> RunSplit | None:
    """From the profiler's own sums."""
    compute = sum(step.compute_us for step in steps)
    communication = sum(step.exposed_communication_us for step in steps)
    idle = sum(step.idle_us for step in steps)
    span = compute + communication + idle
    if not span > 0:
        return None
    return RunSplit(span, 100 * compute / span, 100 * communication / span, 100 * idle / span)


def split_capture(capture: Capture) -> RunSplit | None:
    """From its tasks or, where it has only summary tables, from those."""
    steps = capture.application.steps if capture.application else {}
    return split_run(capture.devices) or split_totals(list(steps.values()))


def is_model(capture: Capture) -> bool:
    """Whether it is a whole model's run, and not a benchmark of a few kernels."""
    if not capture.is_application or capture.tested:
        return False
    communicates = any(len(device.communication) for device in capture.devices)
    return communicates or not 0 < len(capture.kernels) < _KERNELS_OF_A_MODEL


def model_span_us(capture: Capture) -> float | None:
    """The time that a kernel's gain is a share of. A test program's says nothing of its kernels."""
    split = split_capture(capture) if is_model(capture) else None
    return split.span_us if split and split.idle_pct <= _TEST_PROGRAM_IDLE_PCT else None
