"""The times that two runs are compared by: always in one unit, and of one kind where that can be had."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.core_time import counted_time_us
from npu_tui.analysis.cores import core_span
from npu_tui.model.capture import Kernel
from npu_tui.model.counters import Values
from npu_tui.model.trace import Unit

TimeKind = Literal["duration", "core", "span", "step"]
"""A task's duration; the time of its longest core, by the counters; the span of its trace; or a step."""

_COARSEST_STAMP_MHZ = 50.0
_STRETCHED = 1.25
"""Tracing slows the cores that it traces. A span this many times their counted time is not the kernel's."""


class TraceSpan(Struct, frozen=True):
    """The length of a trace. One that counts cycles has a time only if its clock is known."""

    us: float | None
    cycles: float | None


class Times(Struct, frozen=True, eq=False):
    repeats: tuple[Values, ...]
    """For each run of the same code: one time per launch, in order."""
    unit: Unit = "us"
    kind: TimeKind = "duration"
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
    stretched: bool = False
    """They are spans that the counters beside them contradict."""

    @property
    def launches(self) -> int:
        """In one repeat."""
        return len(self.repeats[0]) * self.averaged

    @property
    def shows_drift(self) -> bool:
        """Repeats whose launches all agree to the last digit are copies or replays."""
        return any(not np.array_equal(self.repeats[0], each) for each in self.repeats[1:])


Timings = Mapping[tuple[TimeKind, Unit], Times]
"""All the ways in which one kernel was timed, the most trusted first."""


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


def durations_of(launches: Sequence[Kernel]) -> Values:
    """A summary table gives one, the mean."""
    parts = []
    for kernel in launches:
        if kernel.summed_us:
            parts.append(np.array([kernel.summed_us / kernel.launches]))
        else:
            parts.append(kernel.durations_us)
    durations = np.concatenate(parts)
    return durations[(durations > 0) & (durations < np.inf)]


def timings_of(
    launches: Sequence[Kernel], typical: Kernel, durations_us: Values, *, in_model: bool
) -> Timings:
    found = []
    if len(durations_us) and typical.timing != "trace":
        found.append(_task_times(typical, durations_us, in_model=in_model))
    if traced := [kernel for kernel in launches if kernel.traces]:
        found += _trace_times(traced, simulated=typical.mode == "simulator")
    return {(times.kind, times.unit): times for times in found}


def _task_times(kernel: Kernel, durations_us: Values, *, in_model: bool) -> Times:
    times = Times(
        (durations_us,),
        method=kernel.timing or "kernel profile",
        tick=1 / ((kernel.chip and kernel.chip.stamp_mhz) or _COARSEST_STAMP_MHZ),
        simulated=kernel.mode == "simulator",
        in_model=in_model,
        level=(kernel.counters is not None, bool(kernel.blocks)),
    )
    if kernel.summed_us:
        return replace(times, method="summary table", averaged=kernel.launches)
    return times


def _trace_times(launches: Sequence[Kernel], *, simulated: bool) -> list[Times]:
    spans = list(filter(None, map(span_of, launches)))
    counted_us = [counted_time_us(kernel) for kernel in launches]
    spans_us = [span.us for span in spans]
    found, stretched = [], False
    if all(counted_us) and not simulated:
        counted = np.array(counted_us, np.float64)
        found.append(Times((counted,), "us", "core", "core counters"))
        stretched = any(span_us > _STRETCHED * counted.max() for span_us in filter(None, spans_us))
    by_unit: dict[Unit, list[float | None]] = {"cycles": [span.cycles for span in spans], "us": spans_us}
    for unit, lengths in by_unit.items():
        if lengths and all(lengths):
            values = np.array(lengths, np.float64)
            found.append(
                Times((values,), unit, "span", "trace span", simulated=simulated, stretched=stretched)
            )
    return found


def joined(repeats: Sequence[Timings], typical: Timings) -> Timings:
    """The repeats stay in their order, so that the kernels of one repeat can be added up."""
    result = {}
    for way, times in typical.items():
        values = tuple(each[way].repeats[0] for each in repeats if way in each)
        result[way] = replace(times, repeats=values)
    return result


def in_time(timings: Timings) -> Times | None:
    """The most trusted of those in microseconds."""
    return next((times for times in timings.values() if times.unit == "us"), None)
