"""Facts on how a side's blocks lie on the chip's cores: how many work, how evenly, in how many waves."""

import math

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.cores import side_blocks
from npu_tui.analysis.occupancy import SideLoad
from npu_tui.model.capture import Kernel
from npu_tui.model.chips import CHIPS, FAMILIES, Chip
from npu_tui.model.counters import Values
from npu_tui.model.pipes import Side
from npu_tui.verdict.fact import Need
from npu_tui.verdict.facts import Facts

_BALANCE = ("time_max_us", "time_mean_us", "time_min_us", "tail_ratio", "tail_us", "imbalance_pct")
_BY_LAUNCH = Need("an application profile has no time per core; profile the kernel with msprof op")
_PARTLY_TRACED = Need("only some cores are traced, and there are no counters", ("PipeUtilization",))
_IN_WAVES = Need("blocks outnumber cores, and the files do not say which core ran which block")
_310P_CORES = (7, 8, 10)
_REPLAY_TOLERANCE = 1.05
_DECIDING_BLOCK_SHARE = 0.8


class SideTime(Struct, frozen=True):
    """A side's times for working out ceilings. Each is the least that the data allows."""

    unit: str
    """`us`, `cycles`, or `%` where the files give only ratios."""
    core: float
    """How long its slowest core runs."""
    exact: bool
    """False where a core may run several blocks, so that `core` can be far too short."""
    work: float | None
    """The time of all its blocks together."""
    busy: dict[str, float]
    """By pipe: its time on the core where that is longest."""


def _core_counts(chip: Chip | None, side: Side, *, by_block: bool = False) -> list[int]:
    """How many cores of this side the chip may have, ascending. A 310P has no counters by block."""
    if chip is None:
        families = (each for each in FAMILIES.values() if not (by_block and each.family == "310p"))
        return sorted({count for family in families for count in _core_counts(family, side)})
    listed = {each.cube_cores for each in CHIPS if each.family == chip.family and each.cube_cores}
    counts = [chip.cube_cores] if chip.cube_cores else sorted(listed or _310P_CORES)
    return [replace(chip, cube_cores=count).fewest_cores(side) for count in counts]


def _fitting(counts: list[int], blocks_us: Values, task_us: float) -> list[int]:
    """Leaves out the counts of cores that could not have run these blocks within the task."""
    total, shortest = blocks_us.sum(), blocks_us.min()
    fitting = [
        count
        for count in counts
        if max(total / count, math.ceil(len(blocks_us) / count) * shortest) <= _REPLAY_TOLERANCE * task_us
    ]
    return fitting or counts


def add_core_facts(facts: Facts, kernel: Kernel, side: Side, load: SideLoad | None) -> SideTime | None:
    by_block = load is not None and load.rows_are == "blocks"
    times = load.time[np.isfinite(load.time)] if load else np.zeros(0)
    counted = by_block and load is not None and load.source == "counters"
    blocks = side_blocks(kernel, side)
    facts.put("counters" if counted else "launches", block_dim=(len(times) if counted else blocks) or None)
    blocks = int(facts.values.get("block_dim", 0)) or None

    given = facts.values.get("physical_cores")
    counts = [max(int(given), 1)] if given else _core_counts(kernel.chip, side, by_block=counted)
    task_us = facts.values.get("task_duration_us")
    if counted and load and load.unit == "us" and task_us and len(times):
        counts = _fitting(counts, times, task_us)
    fewest, most = counts[0], counts[-1]
    fills_no_chip = counted and blocks is not None and 2 * blocks <= fewest
    if given or kernel.chip or fills_no_chip:
        facts.put(facts.sources.get("physical_cores", "chip"), physical_cores=fewest, most_cores=most)
        facts.words["core_count"] = f"{fewest} to {most}" if most > fewest else str(most)
    if blocks:
        working = int(load.working.sum()) if counted and load else blocks
        facts.put(facts.sources["block_dim"], working_cores=min(working, most))
        if blocks <= fewest:
            facts.void.add("wave_fill_pct")
        elif fewest == most:
            facts.put("chip", wave_fill_pct=100 * blocks / most / math.ceil(blocks / most))
    else:
        facts.lack(facts.need("block_dim"), "wave_fill_pct")

    if load is None or not load.longest > 0:
        return None
    if by_block:
        # Without a duration to check them against, blocks that could all run at once are taken to.
        at_once = not counted or len(times) <= (fewest if task_us else most)
        timing = _time_of_blocks(load, times, most if counted else len(times), at_once)
        partial = not counted and kernel.trace is not None and (kernel.trace.sampled or kernel.untraced_cores)
        in_waves = counted and len(times) > most
        if partial:
            facts.lack(_PARTLY_TRACED, *_BALANCE)
            timing = replace(timing, work=None)
        elif in_waves and not (
            load.unit == "us" and task_us and times.max() >= _DECIDING_BLOCK_SHARE * task_us
        ):
            facts.lack(_IN_WAVES, *_BALANCE)
        else:
            _add_balance(facts, load, times, most if in_waves else len(times))
    else:
        facts.lack(_BY_LAUNCH, *_BALANCE)
        timing = _time_of_launches(load, blocks, fewest)
    if timing.unit == "us" and blocks:
        per_block = (
            timing.work / blocks if counted and timing.work else timing.core / math.ceil(blocks / most)
        )
        facts.put(load.source, wave_us=per_block)
    return timing


def _time_of_blocks(load: SideLoad, times: Values, most: int, at_once: bool) -> SideTime:
    def slowest_core(values: Values) -> float:
        return float(max(np.fmax.reduce(values, initial=0), np.nansum(values) / most))

    busy = {pipe: slowest_core(load.time * np.minimum(load.share[pipe], 1)) for pipe in load.busy_pct}
    return SideTime(load.unit, slowest_core(times), at_once, float(times.sum()), busy)


def _time_of_launches(load: SideLoad, blocks: int | None, fewest: int) -> SideTime:
    # A launch's cycles are summed over its blocks, and so are no time of any core.
    unit, core = ("us", load.longest) if load.unit == "us" else ("%", 100.0)
    work = core * blocks / math.ceil(blocks / fewest) if blocks else None
    busy = {pipe: core * min(pct / 100, 1) for pipe, pct in load.busy_pct.items()}
    return SideTime(unit, core, True, work, busy)


def _add_balance(facts: Facts, load: SideLoad, times: Values, cores: int) -> None:
    longest, mean, shortest = float(times.max()), float(times.sum()) / cores, float(times.min())
    facts.words["slowest"] = load.labels[int(np.nanargmax(load.time))] if load.labels else "one core"
    facts.put(
        load.source,
        tail_ratio=longest / mean,
        imbalance_pct=100 * (longest - shortest) / longest,
        idle_blocks=len(times) - int(load.working.sum()),
    )
    if load.unit == "us":
        facts.put(load.source, time_max_us=longest, time_mean_us=mean, time_min_us=shortest)
    if len(times) >= 4 and (second := float(times[len(times) // 2 :].mean())):
        first = float(times[: len(times) // 2].mean())
        facts.put(load.source, two_cluster_gap_pct=100 * abs(first - second) / second)
