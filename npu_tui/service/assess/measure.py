"""Measuring a kernel, with the results for a big trace kept in the cache."""

from msgspec.structs import replace

from npu_tui.analysis.bubbles import Bubble, CoreStats, Window, core_stats, trace_stats
from npu_tui.analysis.kernel import KernelStats, measure_kernel
from npu_tui.analysis.occupancy import SideLoad, trace_loads
from npu_tui.analysis.tasks import TaskStats, task_stats
from npu_tui.model.capture import Kernel
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.trace import Trace
from npu_tui.readers.chrome.arguments import event_arguments
from npu_tui.readers.traces.cache import remember
from npu_tui.service.assess.instructions import measure_instructions

__all__ = ["describe_gap", "event_arguments", "measure", "measure_range", "measure_tasks"]


def measure(kernel: Kernel, *, monitor: Monitor = UNWATCHED) -> KernelStats:
    """Busy time, bubbles, overlap and occupancy."""
    cores: tuple[CoreStats, ...] = ()
    if trace := kernel.trace:
        cores = remember(trace, "cores", tuple[CoreStats, ...], lambda: trace_stats(trace, None, monitor))
    stats = measure_kernel(kernel, cores)
    if kernel.trace or kernel.instructions:
        return replace(stats, instructions=measure_instructions(kernel))
    return stats


def measure_tasks(trace: Trace) -> TaskStats | None:
    """None for a trace without task lanes."""
    return remember(trace, "tasks", TaskStats | None, lambda: task_stats(trace))


def measure_range(
    trace: Trace, window: Window, *, monitor: Monitor = UNWATCHED
) -> tuple[tuple[CoreStats, ...], tuple[SideLoad, ...]]:
    """The figures of a trace between two times, in ticks."""
    cores = trace_stats(trace, window, monitor)
    return cores, trace_loads(trace, cores)


def describe_gap(trace: Trace, core_name: str, gap: Window) -> Bubble | None:
    """What runs in one gap of a core's main pipe, and what it waits for."""
    stats = core_stats(trace, trace.core_named(core_name), gap)
    return stats.largest[0] if stats and stats.largest else None
