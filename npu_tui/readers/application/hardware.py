"""The clock and the core count, which a task table does not state and its formulas give away.

time = cycles / MHz x ceil(blocks / cores) / blocks, and cube_utilization = cycles / (MHz x cores x duration).
"""

import numpy as np
from msgspec.structs import replace

from npu_tui.model.chips import CHIPS, FAMILIES, Chip
from npu_tui.model.counters import SideCounters, Values
from npu_tui.readers.application.tasks import Tasks
from npu_tui.readers.tables.counter_columns import divide

_SHORTEST_US = 2.0
"""Times have two or three decimals, too few below this."""
_LOWEST_CLOCK_MHZ = 1200
"""Two waves look like half the clock, so a lower rate proves nothing."""
_AGREEING = 0.9


def infer_hardware(tasks: Tasks, sides: list[SideCounters]) -> tuple[Chip | None, float | None]:
    """The chip and its clock, on chips with separate cube and vector cores."""
    # Mix kernels count their blocks in two ways, and are left out.
    blocks = np.where(tasks.numbers["vector_blocks"] > 0, np.nan, tasks.numbers["blocks"])
    rates = [divide(side.cycles, blocks * side.time_us * (side.time_us > _SHORTEST_US)) for side in sides]
    cube = next((side for side in sides if side.side == "cube"), None)
    mix_rates = divide(cube.cycles, tasks.numbers["blocks"] * cube.time_us) if cube else np.zeros(0)
    one_wave = np.concatenate(
        [rate[(rate > _LOWEST_CLOCK_MHZ) & (rate < 1e4)] for rate in (*rates, mix_rates)]
    )
    mhz = float(np.round(np.median(one_wave), -1)) if len(one_wave) else None

    cores = None
    if mhz:
        cores = (_by_utilization(tasks, cube, mhz) if cube else None) or _by_waves(sides, rates, blocks, mhz)
    families = {chip.family for chip in CHIPS if chip.cube_cores == cores} if cores else set()
    if families == {"a5"}:
        return replace(FAMILIES["a5"], cube_cores=cores), mhz
    # The A5's tables add an MTE3 column to the cube side, but so do some of the A2's.
    is_a2 = "a2" in families or not any(name.startswith("aic_mte3") for name in tasks.counters)
    return replace(FAMILIES["a2"], cube_cores=cores) if is_a2 else None, mhz


def _by_utilization(tasks: Tasks, cube: SideCounters, mhz: float) -> int | None:
    utilization = tasks.numbers["cube_utilization"]
    counts = divide(cube.cycles * 100, mhz * tasks.duration_us * utilization * (utilization > 1))
    counts = counts[counts > 0]
    median = float(np.median(counts)) if len(counts) else 0
    return round(median) if 1 <= median <= 1024 and abs(median - round(median)) < 0.2 else None


def _by_waves(sides: list[SideCounters], rates: list[Values], blocks: Values, mhz: float) -> int | None:
    def fits(cube_cores: int) -> bool:
        agree = []
        for side, rate in zip(sides, rates, strict=True):
            known = rate > 0
            waves = np.ceil(blocks[known] / (cube_cores * (2 if side.side == "vector" else 1)))
            agree.append(np.abs(divide(mhz / rate[known], waves) - 1) < 0.02)
        rows = np.concatenate(agree)
        return bool(len(rows)) and rows.mean() >= _AGREEING

    fitting = [count for count in {chip.cube_cores or 0 for chip in CHIPS} if count and fits(count)]
    return fitting[0] if len(fitting) == 1 else None
