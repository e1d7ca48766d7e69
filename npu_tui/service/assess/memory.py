"""What the memory view shows of a kernel."""

from msgspec import Struct

from npu_tui.analysis.kernel import KernelStats
from npu_tui.analysis.memory import MemoryUse, counts_bytes, memory_use
from npu_tui.analysis.roofline import Rooflines, rooflines
from npu_tui.analysis.throughput import SampledPath, sampled_paths
from npu_tui.model.capture import Kernel
from npu_tui.model.language import tr


class KernelMemory(Struct, frozen=True):
    use: MemoryUse | None
    rooflines: Rooflines
    missing: str | None
    """Why no traffic is known, and how to collect it."""
    moved_bytes: float | None
    """All that the cores read from global memory and wrote to it, whether L2 served it or not."""
    sampled: tuple[SampledPath, ...] = ()
    """A simulator's throughput."""


def kernel_memory(kernel: Kernel, stats: KernelStats | None = None) -> KernelMemory:
    """Traffic, the cache and the rooflines. The kernel's `stats` spare working some of it out again."""
    use, sampled = stats.memory if stats else memory_use(kernel), sampled_paths(kernel)
    # Without a duration, that floor is set against a trace, which a roofline is not.
    floor = (stats.floor or stats.no_floor) if stats and kernel.duration_us else None
    return KernelMemory(
        use,
        rooflines(kernel, use, floor),
        missing=None if sampled or (use and use.edges) else _why_no_traffic(kernel),
        moved_bytes=use.l2.bytes if use and use.l2 and counts_bytes(kernel) else None,
        sampled=sampled,
    )


def _why_no_traffic(kernel: Kernel) -> str:
    if kernel.counters and kernel.counters.distrust:
        return tr("The counters cannot be trusted: {reason}.", reason=kernel.counters.distrust.rstrip("."))
    if kernel.mode == "simulator":
        return tr(
            "A simulator has no memory counters, but the metric PMSampling samples its throughput. "
            "On the device, `msprof op` collects them by default."
        )
    if kernel.timing == "application profile":
        return tr(
            "No memory counters for this kernel. msprof collects one group per run, such as "
            "--aic-metrics=Memory; `msprof op` collects them all for one kernel."
        )
    return tr(
        "No memory counters. `msprof op` collects them by default, or with "
        "--aic-metrics=Memory,MemoryL0,MemoryUB,L2Cache; npu-compute with --section Memory."
    )
