"""The times that two sides are compared by: always in one unit, and of one kind where that can be had."""

from typing import Literal

import numpy as np
from msgspec import Struct

from npu_tui.analysis.compare.pairing import Contender
from npu_tui.analysis.cores import core_span
from npu_tui.analysis.run import is_model
from npu_tui.model.capture import Kernel
from npu_tui.model.counters import Values
from npu_tui.model.errors import IncomparableError
from npu_tui.model.language import tr
from npu_tui.model.trace import Unit

_COARSEST_STAMP_MHZ = 50.0


class TraceSpan(Struct, frozen=True):
    """The length of a trace. One that counts cycles has a time only if its clock is known."""

    us: float | None
    cycles: float | None


class Times(Struct, frozen=True, eq=False):
    repeats: tuple[Values, ...]
    """For each run of the same code: one time per launch, in order."""
    unit: Unit = "us"
    kind: Literal["duration", "span"] = "duration"
    method: str = ""
    """How they were measured. Times of different methods are not alike."""
    tick: float = 0.0
    """The step of the clock that measured them."""
    weight: float = 1.0
    """The launches in one call, where calls are compared and not launches."""
    averaged: int = 1
    """Each time is the mean of so many launches, where a summary table lists none."""
    simulated: bool = False
    in_model: bool = False
    level: tuple[bool, ...] = ()
    """What else the profiler recorded. Recording more slows a short kernel."""

    @property
    def launches(self) -> int:
        """In one repeat."""
        return len(self.repeats[0]) * self.averaged

    @property
    def shows_drift(self) -> bool:
        """Repeats whose launches all agree to the last digit are copies or replays."""
        return any(not np.array_equal(self.repeats[0], each) for each in self.repeats[1:])


def span_of(kernel: Kernel) -> TraceSpan | None:
    """First work to last. A board traces only a sample of its cores, so there it is the longest core's."""
    trace = kernel.trace
    if trace is None:
        return None
    if kernel.timing == "trace" and trace.unit == "us" and kernel.duration_us:
        return TraceSpan(kernel.duration_us, None)
    by_core = kernel.mode == "board" and trace.has_pipes
    ticks = float(max(map(core_span, trace.cores)) if by_core else trace.work_span)
    if not ticks:
        return None
    return TraceSpan(trace.in_us(ticks), ticks if trace.unit == "cycles" else None)


def _durations(subject: Contender) -> Times | None:
    kernel = subject.kernel
    repeats = tuple(values for each in subject.repeats if len(values := each.durations_us))
    if kernel.timing == "trace" or not repeats:
        return None
    return Times(
        repeats,
        method="summary table" if kernel.summed_us else kernel.timing or "kernel profile",
        averaged=kernel.launches if kernel.summed_us else 1,
        tick=1 / ((kernel.chip and kernel.chip.stamp_mhz) or _COARSEST_STAMP_MHZ),
        simulated=kernel.mode == "simulator",
        in_model=is_model(subject.capture),
        level=(kernel.counters is not None, bool(kernel.blocks)),
    )


def _spans(subject: Contender) -> dict[Unit, Times]:
    repeats = [spans for each in subject.repeats if (spans := list(filter(None, map(span_of, each.kernels))))]
    by_unit: dict[Unit, list[list[float | None]]] = {
        "cycles": [[span.cycles for span in spans] for spans in repeats],
        "us": [[span.us for span in spans] for spans in repeats],
    }
    simulated = subject.kernel.mode == "simulator"
    return {
        unit: Times(
            tuple(np.array(each, np.float64) for each in values),
            unit,
            "span",
            "trace span",
            simulated=simulated,
        )
        for unit, values in by_unit.items()
        if values and not any(None in each for each in values)
    }


def times_of(subject: Contender) -> Times | None:
    """Of one side alone: its durations, or else its spans, in time where that is known."""
    if durations := _durations(subject):
        return durations
    spans = {} if subject.kernel.untraced_cores else _spans(subject)
    return spans.get("us") or spans.get("cycles")


def comparable_times(base: Contender, new: Contender) -> tuple[Times, Times]:
    """Durations if both have them, else spans; as a last resort one of each, whose `method`s then differ."""
    base_durations, new_durations = _durations(base), _durations(new)
    if base_durations and new_durations:
        return base_durations, new_durations
    base_spans, new_spans = _spans(base), _spans(new)
    for unit in base_spans:
        if unit in new_spans:
            return base_spans[unit], new_spans[unit]
    if not (base_durations or base_spans):
        raise IncomparableError(tr("the baseline has no time: {reason}", reason=why_untimed(base)))
    if not (new_durations or new_spans):
        raise IncomparableError(tr("the new run has no time: {reason}", reason=why_untimed(new)))
    base_us, new_us = base_durations or base_spans.get("us"), new_durations or new_spans.get("us")
    if base_us is None:
        raise IncomparableError(
            tr("the baseline counts cycles of an unknown clock, and the other microseconds")
        )
    if new_us is None:
        raise IncomparableError(
            tr("the new run counts cycles of an unknown clock, and the other microseconds")
        )
    return base_us, new_us


def why_untimed(subject: Contender) -> str:
    return subject.kernel.failure or tr("it has neither a duration nor a trace")
