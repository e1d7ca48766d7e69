"""The times that two sides are compared by: always in one unit, and of one kind where that can be had."""

from typing import Literal

import numpy as np
from msgspec import Struct

from npu_tui.analysis.compare.pairing import Contender
from npu_tui.analysis.cores import core_span
from npu_tui.model.capture import Kernel
from npu_tui.model.counters import Values
from npu_tui.model.errors import IncomparableError
from npu_tui.model.trace import Unit

_COARSEST_STAMP_MHZ = 50.0


class Span(Struct, frozen=True):
    """The length of a trace. One that counts cycles has a time only if its clock is known."""

    us: float | None
    cycles: float | None


class Times(Struct, frozen=True, eq=False):
    values: Values
    """One per launch, in order."""
    unit: Unit
    kind: Literal["duration", "span"]
    method: str
    """How they were measured. Times of different methods are not alike."""
    tick: float = 0.0
    """The step of the clock that measured them."""


def span_of(kernel: Kernel) -> Span | None:
    """First work to last. A board traces only a sample of its cores, so there it is the longest core's."""
    trace = kernel.trace
    if trace is None:
        return None
    if kernel.timing == "trace" and trace.unit == "us" and kernel.duration_us:
        return Span(kernel.duration_us, None)
    by_core = kernel.mode == "board" and trace.has_pipes
    ticks = float(max(map(core_span, trace.cores)) if by_core else trace.work_span)
    if not ticks:
        return None
    return Span(trace.in_us(ticks), ticks if trace.unit == "cycles" else None)


def _durations(subject: Contender) -> Times | None:
    kernel = subject.kernel
    if kernel.timing == "trace" or not len(subject.durations_us):
        return None
    tick = 1 / ((kernel.chip and kernel.chip.stamp_mhz) or _COARSEST_STAMP_MHZ)
    return Times(subject.durations_us, "us", "duration", kernel.timing or "kernel profile", tick)


def _spans(subject: Contender) -> dict[Unit, Times]:
    spans = list(filter(None, map(span_of, subject.kernels)))
    by_unit: dict[Unit, list[float | None]] = {
        "cycles": [span.cycles for span in spans],
        "us": [span.us for span in spans],
    }
    return {
        unit: Times(np.array(values, np.float64), unit, "span", "trace span")
        for unit, values in by_unit.items()
        if values and None not in values
    }


def comparable_times(base: Contender, new: Contender) -> tuple[Times, Times]:
    """Durations if both have them, else spans; as a last resort one of each, whose `method`s then differ."""
    base_durations, new_durations = _durations(base), _durations(new)
    if base_durations and new_durations:
        return base_durations, new_durations
    base_spans, new_spans = _spans(base), _spans(new)
    for unit in base_spans:
        if unit in new_spans:
            return base_spans[unit], new_spans[unit]
    for side, subject, has_time in (
        ("baseline", base, base_durations or base_spans),
        ("new run", new, new_durations or new_spans),
    ):
        if not has_time:
            why = subject.kernel.failure or "it has neither a duration nor a trace"
            raise IncomparableError(f"the {side} has no time: {why}")
    base_us, new_us = base_durations or base_spans.get("us"), new_durations or new_spans.get("us")
    if base_us is None or new_us is None:
        side = "baseline" if base_us is None else "new run"
        raise IncomparableError(f"the {side} counts cycles of an unknown clock, and the other microseconds")
    return base_us, new_us
