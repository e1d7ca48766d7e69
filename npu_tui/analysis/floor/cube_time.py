"""How long the cube was busy, which bounds the work that it can have done."""

from npu_tui.analysis.floor.rates import Rates
from npu_tui.analysis.occupancy import counter_loads
from npu_tui.model.capture import Kernel


def cube_busy_us(kernel: Kernel, measured_us: float | None) -> float | None:
    """On one working core. None without counters, and where the cube did nothing."""
    for load in counter_loads(kernel, ["CUBE"]):
        if busy_pct := load.busy_pct.get("CUBE"):
            # A core may run several blocks, so only a launch's row has a core's whole time.
            has_core_time = load.rows_are == "launches" and load.unit == "us"
            core_us = load.longest if has_core_time else measured_us
            return core_us * busy_pct / 100 if core_us else None
    return None


def working_share(kernel: Kernel, rates: Rates) -> float:
    """Of the chip's cube cores."""
    return min((kernel.blocks or rates.cube_cores) / rates.cube_cores, 1)
