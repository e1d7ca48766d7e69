"""How long a kernel's longest core worked, by its counters. It checks a trace that has no task duration."""

from npu_tui.analysis.cores import cores_at_work
from npu_tui.analysis.occupancy import counter_loads
from npu_tui.model.capture import Kernel


def counted_time_us(kernel: Kernel) -> float | None:
    """Where blocks outnumber the cores, a core's share of all blocks, if that is longer."""
    times_us = []
    for load in counter_loads(kernel):
        if load.unit != "us" or load.rows_are != "blocks" or not load.longest:
            continue
        cores = cores_at_work(kernel, load) or len(load.time)
        times_us.append(max(load.longest, float(load.time[load.working].sum()) / cores))
    return max(times_us, default=None)
