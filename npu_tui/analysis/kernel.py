"""What is measured for every kernel, before any rule looks at it."""

from functools import cached_property

from msgspec import Struct

from npu_tui.analysis.bubbles import CoreStats
from npu_tui.analysis.core_time import counted_time_us
from npu_tui.analysis.floor.least_time import Floor, kernel_floor
from npu_tui.analysis.floor.missing import NoFloor
from npu_tui.analysis.memory import MemoryUse, memory_use
from npu_tui.analysis.occupancy import SideLoad, Source, counter_loads, trace_loads, working_cores
from npu_tui.analysis.operands.summary import InstructionStats
from npu_tui.model.capture import Kernel
from npu_tui.model.language import tr
from npu_tui.model.units import microseconds, ticks
from npu_tui.model.warnings import CaptureWarning

_SOURCES_DISAGREE = 0.25
_ABOUT_THE_LONGEST = 0.9


class KernelStats(Struct, frozen=True, eq=False, dict=True):
    kernel: Kernel
    cores: tuple[CoreStats, ...]
    """Of `kernel.trace`: every core on which a pipe works."""
    loads: tuple[SideLoad, ...]
    """From the counters, then from the trace. Idle sides are included, and marked."""
    warnings: tuple[CaptureWarning, ...]
    """The kernel's own, and those that only measuring finds."""
    trace_mismatch: bool = False
    """The trace is too unlike the counters or the duration to describe the same execution."""
    floor: Floor | None = None
    no_floor: NoFloor | None = None
    """Why `floor` is None."""
    instructions: InstructionStats = InstructionStats()

    @cached_property
    def memory(self) -> MemoryUse | None:
        return memory_use(self.kernel)

    def active(self, source: Source) -> tuple[SideLoad, ...]:
        """The sides that are not idle."""
        return tuple(load for load in self.loads if load.source == source and not load.idle)

    @property
    def working_cores(self) -> tuple[CoreStats, ...]:
        return working_cores(self.cores, self.loads)

    @property
    def leading_core(self) -> CoreStats | None:
        """The longest working core, preferring one that computes."""
        return max(self.working_cores, key=lambda core: (core.main_pipe is not None, core.span), default=None)

    @property
    def shown_core(self) -> CoreStats | None:
        """The core to draw first: on the side with the busiest pipe, the first that is about the longest."""

        def pressure(load: SideLoad) -> float:
            return max((share for pipe, share in load.busy_pct.items() if pipe != "SCALAR"), default=0)

        side = max(self.active("trace"), key=pressure, default=None)
        cores = [core for core in self.working_cores if side and core.name in side.labels]
        cores = [core for core in cores if core.main_pipe] or cores
        longest = max((core.span for core in cores), default=0)
        return next((core for core in cores if core.span >= _ABOUT_THE_LONGEST * longest), None)


def measure_kernel(kernel: Kernel, cores: tuple[CoreStats, ...]) -> KernelStats:
    """`cores` is `trace_stats` of the kernel's trace, which the caller may have cached."""
    loads = counter_loads(kernel) + (trace_loads(kernel.trace, cores) if kernel.trace else ())
    mismatch = _mismatch(kernel, cores)
    floor = kernel_floor(
        kernel, kernel.duration_us or _stretched_from(kernel, cores) or _span_us(kernel, cores)
    )
    return KernelStats(
        kernel,
        cores,
        loads,
        kernel.warnings + mismatch,
        trace_mismatch=bool(mismatch),
        floor=floor if isinstance(floor, Floor) else None,
        no_floor=floor if isinstance(floor, NoFloor) else None,
    )


def _span_us(kernel: Kernel, cores: tuple[CoreStats, ...]) -> float | None:
    return kernel.trace.in_us(max(core.span for core in cores)) if kernel.trace and cores else None


def _stretched_from(kernel: Kernel, cores: tuple[CoreStats, ...]) -> float | None:
    """The counters' time, where the trace is longer. A shorter one may only have missed the slowest core."""
    span_us = _span_us(kernel, cores)
    counted_us = counted_time_us(kernel) if span_us else None
    return counted_us if span_us and counted_us and span_us > (1 + _SOURCES_DISAGREE) * counted_us else None


def _mismatch(kernel: Kernel, cores: tuple[CoreStats, ...]) -> tuple[CaptureWarning, ...]:
    trace, duration = kernel.trace, kernel.duration_us or _stretched_from(kernel, cores)
    if trace is None or not cores or not duration or kernel.timing == "trace":
        return ()
    span = max(core.span for core in cores)
    span_us = trace.in_us(span)
    if span_us is None or abs(span_us - duration) <= _SOURCES_DISAGREE * duration:
        return ()
    converted = f" ({microseconds(span_us)})" if trace.unit == "cycles" else ""
    message = tr(
        "The trace spans {span} but the kernel lasts {duration}. "
        "Trace and counters come from different replays and may not describe the same execution.",
        span=ticks(trace, span) + converted,
        duration=microseconds(duration),
    )
    return (CaptureWarning("trace_mismatch", message),)
