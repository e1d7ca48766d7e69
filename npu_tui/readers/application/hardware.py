"""The chip and its clock: as the files state them, or as a task table's formulas give them away.

time = cycles / MHz x ceil(blocks / cores) / blocks, and cube_utilization = cycles / (MHz x cores x duration).
"""

from typing import TypeVar

import numpy as np
from msgspec import Struct, field
from msgspec.structs import asdict, replace

from npu_tui.model.arrays import median
from npu_tui.model.chips import CHIPS, FAMILIES, SHARED_CORE_CHIPS, Chip, Family, parse_soc
from npu_tui.model.counters import Values
from npu_tui.model.files import DataFile
from npu_tui.model.intervals import Ticks
from npu_tui.model.pipes import Side
from npu_tui.readers.application.tasks import Tasks
from npu_tui.readers.streams import read_json
from npu_tui.readers.tables.counter_columns import Columns, divide, family_of, has_sides
from npu_tui.readers.tables.sheets import number

T = TypeVar("T")

_SHORTEST_US = 2.0
"""Times have two or three decimals, too few below this."""
_LOWEST_CLOCK_MHZ = 1200
"""Two waves look like half the clock, so a lower rate proves nothing."""
_AGREEING = 0.9
_PLATFORMS: dict[str, Family] = {"1": "910a", "4": "310p", "5": "a2", "7": "310b", "15": "a5"}
"""msprof's numbers for the chips."""
_ASSUMED_310B_MHZ = 1250
_SLOW_310B = parse_soc("Ascend310B4")
_LAUNCH_US = 3.0
"""A task outlasts its core's own time by less than this."""


class StatedHardware(Struct, frozen=True, kw_only=True):
    family: Family | None = None
    cube_cores: int | None = None
    rated_mhz: float | None = None
    clock_mhz: float | None = None
    """As measured while the tasks ran."""

    def completed(self, other: "StatedHardware") -> "StatedHardware":
        return replace(other, **{name: value for name, value in asdict(self).items() if value})


class Hardware(Struct, frozen=True):
    chip: Chip | None
    clock_mhz: float | None
    rated_mhz: float | None = None
    assumed_mhz: float | None = None
    """The clock that the profiler turned cycles into time with, if that was the wrong one."""


class _Info(Struct):
    platform_version: object = None
    devices: list[dict[str, object]] = field(default_factory=list, name="DeviceInfo")


def read_device_info(file: DataFile) -> StatedHardware:
    info = read_json(file, _Info)
    device = info.devices[0] if info.devices else {}
    cores, mhz = (number(device.get(name)) or 0 for name in ("ai_core_num", "aic_frequency"))
    family = _PLATFORMS.get(str(info.platform_version))
    if family is None and number(device.get("aiv_num")) == 2 * cores:
        family = _family_with(int(cores), mhz)
    return StatedHardware(
        family=family,
        cube_cores=int(cores) if 1 <= cores <= 1024 else None,
        rated_mhz=mhz if 100 <= mhz < 1e4 else None,
    )


def clock_during(times: Ticks, mhz: Values, task_starts: Ticks) -> float | None:
    """The clock at which most tasks began. Each value holds from its time on; an idle chip slows down."""
    is_real = (mhz >= 100) & (mhz < 1e4)
    times, mhz = times[is_real], mhz[is_real]
    if not len(times) or not len(task_starts):
        return None
    order = np.argsort(times, kind="stable")
    in_force = mhz[order][(np.searchsorted(times[order], task_starts, "right") - 1).clip(min=0)]
    return float(np.sort(in_force)[len(in_force) // 2])


def settle_hardware(
    tasks: Tasks, sides: dict[Side, Columns], stated: StatedHardware, chosen: Chip | None
) -> Hardware:
    """`chosen` is the user's chip. It goes before what is stated, and that before what is inferred."""
    mhz = stated.clock_mhz or stated.rated_mhz
    rated_mhz = stated.rated_mhz if stated.clock_mhz else None
    family, cores = stated.family, stated.cube_cores
    if has_sides(tasks.counters):
        implied_mhz, implied_cores = _by_formulas(tasks, sides, mhz, family)
        mhz, cores = mhz or implied_mhz, cores or implied_cores
        family = family or _family_by_columns(tasks, cores, mhz)
    elif sides and _is_310b(tasks, sides["cube"], chosen.family if chosen else family):
        return _of_310b(tasks, sides["cube"], chosen)
    elif sides and (implied := _shared_core_chip(tasks, sides["cube"])):
        family, cores, mhz = family or implied.family, cores or implied.cube_cores, mhz or implied.clock_mhz
    found = replace(FAMILIES[family], cube_cores=cores) if family else None
    if chosen and not chosen.cube_cores:
        chosen = replace(chosen, cube_cores=cores)
    return Hardware(chosen or found, mhz, rated_mhz)


def _family_with(cube_cores: int | None, mhz: float | None) -> Family | None:
    """The family of all chips with these cores or, if those are not known, with this clock."""
    if cube_cores:
        chips = [chip for chip in CHIPS if chip.cube_cores == cube_cores]
    else:
        chips = [chip for chip in CHIPS if chip.clock_mhz == mhz]
    families: set[Family] = {"a5" if chip.family == "a5" else "a2" for chip in chips}
    return families.pop() if len(families) == 1 else None


def _family_by_columns(tasks: Tasks, cube_cores: int | None, mhz: float | None) -> Family | None:
    if family_of(tasks.counters) == "a5":
        return "a5"
    # An A5's pipe counters add an MTE3 column to the cube side, but so do some of the A2's.
    names = " ".join(tasks.counters)
    has_a2_pipes = "_scalar_" in names and "aic_mte3" not in names
    is_a2 = has_a2_pipes or "_fp16_ratio" in names or "_miss_allocate" in names
    if family := _family_with(cube_cores, mhz):
        return family
    return "a2" if is_a2 else None


def _by_formulas(
    tasks: Tasks, sides: dict[Side, Columns], stated_mhz: float | None, family: Family | None
) -> tuple[float | None, int | None]:
    """The clock and the number of cube cores, on chips with separate cube and vector cores."""
    timed = {side: own for side, own in sides.items() if {"time", "total_cycles"} <= own.keys()}
    # Mix kernels count their blocks in two ways, and only their cube side is used.
    blocks = np.where(tasks.number("vector_blocks") > 0, np.nan, tasks.number("blocks"))
    rates = {
        side: divide(own["total_cycles"], blocks * own["time"] * (own["time"] > _SHORTEST_US))
        for side, own in timed.items()
    }
    seen = list(rates.values())
    if cube := timed.get("cube"):
        seen.append(divide(cube["total_cycles"], tasks.number("blocks") * cube["time"]))
    one_wave = np.concatenate(
        [np.zeros(0), *(rate[(rate > _LOWEST_CLOCK_MHZ) & (rate < 1e4)] for rate in seen)]
    )
    implied_mhz = round(median(one_wave), -1) if len(one_wave) else None
    if (mhz := implied_mhz or stated_mhz) is None:
        return None, None
    by_utilization = _by_utilization(tasks, cube["total_cycles"], mhz) if cube else None
    return implied_mhz, by_utilization or _by_waves(rates, blocks, mhz, family)


def _by_utilization(tasks: Tasks, cycles: Values, mhz: float) -> int | None:
    utilization = tasks.number("cube_utilization")
    counts = divide(cycles * 100, mhz * tasks.duration_us * utilization * (utilization > 1))
    counts = counts[counts > 0]
    if not len(counts):
        return None
    typical = median(counts)
    return round(typical) if 1 <= typical <= 1024 and abs(typical - round(typical)) < 0.2 else None


def _by_waves(rates: dict[Side, Values], blocks: Values, mhz: float, family: Family | None) -> int | None:
    counts = {chip.cube_cores for chip in CHIPS if family in (None, chip.family)}
    return _best({count: _agreement(rates, blocks, mhz, count) for count in counts})


def _best(agreement: dict[T, float]) -> T | None:
    """The one that explains the most rows, if that is nearly all and no other explains as many."""
    most = max(agreement.values(), default=0)
    best = [key for key, share in agreement.items() if share == most]
    return best[0] if len(best) == 1 and most >= _AGREEING else None


def _agreement(rates: dict[Side, Values], blocks: Values, mhz: float | None, cube_cores: int | None) -> float:
    """The share of rows that fit. A rate, in cycles per block and us, is the clock over the waves."""
    if not mhz or not cube_cores:
        return 0
    agree = [np.zeros(0, bool)]
    for side, rate in rates.items():
        rows = np.flatnonzero(rate > 0)
        waves = np.ceil(blocks[rows] / (cube_cores * (2 if side == "vector" else 1)))
        agree.append(np.abs(divide(mhz / rate[rows], waves) - 1) < 0.02)
    agreeing = np.concatenate(agree)
    return float(agreeing.mean()) if len(agreeing) else 0


def _shared_core_chip(tasks: Tasks, own: Columns) -> Chip | None:
    """Where cube and vector are pipes of one core: the only chip whose cores and clock give the times."""
    if not {"time", "total_cycles"} <= own.keys():
        return None
    blocks = tasks.number("blocks")
    rates = divide(own["total_cycles"], blocks * own["time"] * (own["time"] > _SHORTEST_US))
    chips = dict(enumerate(SHARED_CORE_CHIPS))
    shares = {
        key: _agreement({"cube": rates}, blocks, chip.clock_mhz, chip.cube_cores)
        for key, chip in chips.items()
    }
    return None if (best := _best(shares)) is None else chips[best]


def _single_core_mhz(own: Columns) -> float | None:
    if not {"time", "total_cycles"} <= own.keys():
        return None
    rates = divide(own["total_cycles"], own["time"])
    return median(rates[rates > 0]) if (rates > 0).any() else None


def _is_310b(tasks: Tasks, own: Columns, family: Family | None) -> bool:
    if family is not None:
        return family == "310b"
    is_its_clock = abs((_single_core_mhz(own) or 0) / _ASSUMED_310B_MHZ - 1) < 0.01
    return is_its_clock or any("_exe_" in name for name in tasks.counters)


def _of_310b(tasks: Tasks, own: Columns, chosen: Chip | None) -> Hardware:
    """The profiler takes every 310B for a fast one. On a slow one, that looks like 60% of launch overhead."""
    chip, assumed_mhz = chosen or replace(FAMILIES["310b"], cube_cores=1), _single_core_mhz(own)
    slow_mhz = _SLOW_310B.clock_mhz or 0
    if assumed_mhz is None or assumed_mhz < 2 * slow_mhz or chip.clock_mhz not in (None, slow_mhz):
        return Hardware(chip, chip.clock_mhz)
    ran = own["total_cycles"] > 0
    duration_us, cycles = tasks.duration_us[ran], own["total_cycles"][ran]
    left_us = duration_us - cycles / slow_mhz
    fits = (left_us > -0.02 * duration_us) & (left_us < _LAUNCH_US + 0.05 * duration_us)
    is_unexplained = (duration_us - cycles / assumed_mhz).max() > _LAUNCH_US
    if chip.clock_mhz or (fits.mean() >= _AGREEING and is_unexplained):
        return Hardware(_SLOW_310B, slow_mhz, assumed_mhz=float(np.round(assumed_mhz, -1)))
    return Hardware(chip, None)
