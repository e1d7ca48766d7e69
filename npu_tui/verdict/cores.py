"""Facts on how a side's blocks lie on the chip's cores: how many work, how evenly, in how many waves."""

import math

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.cores import calls_by_core, side_blocks, simulated_side
from npu_tui.analysis.floor.least_time import LAUNCH_US
from npu_tui.analysis.occupancy import WORKING_SHARE, SideLoad
from npu_tui.model.arrays import highest
from npu_tui.model.capture import Kernel
from npu_tui.model.chips import CHIPS, possible_chips
from npu_tui.model.counters import Values
from npu_tui.model.language import marked
from npu_tui.model.pipes import SIDES, Side
from npu_tui.verdict.fact import Need
from npu_tui.verdict.facts import Facts

_BALANCE = ("time_max_us", "time_mean_us", "time_min_us", "tail_ratio", "tail_us", "imbalance_pct")
_BY_LAUNCH = Need(marked("an application profile has no time per core; profile the kernel with msprof op"))
_PARTLY_TRACED = Need(marked("only some cores are traced, and there are no counters"), ("PipeUtilization",))
_IN_WAVES = Need(marked("blocks outnumber cores, and the files do not say which core ran which block"))
_CUT_SHORT = Need(marked("the counters have rows for only some of the blocks"))
_ROUNDING_CORES = 0.2
"""The clock is only roughly known, so a little more than a whole number of cores is that number."""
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


class _CoreRange(Struct, frozen=True):
    """How many cores of one side the chip may have."""

    fewest: int
    most: int


def _core_counts(kernel: Kernel, side: Side) -> list[int]:
    """How many cores of this side the chip may have, ascending. Its rated clock narrows the choice."""
    chip, clock_mhz = kernel.chip, kernel.rated_mhz or kernel.clock_mhz
    if chip and chip.cube_cores:
        return [chip.fewest_cores(side)]
    if chip:
        chips = possible_chips(chip.family, None, chip.clock_mhz or clock_mhz)
    else:
        # Only chips with separate vector cores have counters by block, or cores that are named by side.
        chips = tuple(each for each in CHIPS if each.clock_mhz == clock_mhz) or CHIPS
    return sorted({each.fewest_cores(side) for each in chips})


def _fitting(counts: list[int], blocks_us: Values, task_us: float) -> list[int]:
    """Leaves out the counts of cores that could not have run these blocks within the task."""
    total, shortest = blocks_us.sum(), blocks_us.min()
    fitting = [
        count
        for count in counts
        if max(total / count, math.ceil(len(blocks_us) / count) * shortest) <= _REPLAY_TOLERANCE * task_us
    ]
    return fitting or counts


def sides_in_tables(kernel: Kernel) -> list[Side]:
    """The sides that work, by a simulator's tables of instructions."""
    return [side for side in SIDES if _simulated_cores(kernel, side)[0]]


def _simulated_cores(kernel: Kernel, side: Side) -> tuple[int, int]:
    """How many cores of this side work, and how many have a table."""
    calls = calls_by_core(kernel)
    least = WORKING_SHARE * max(calls.values(), default=0)
    own = [count for core, count in calls.items() if simulated_side(core) == side]
    return sum(count > least for count in own), len(own)


def _is_counted_by_block(load: SideLoad) -> bool:
    return load.rows_are == "blocks" and load.source == "counters"


def add_core_facts(facts: Facts, kernel: Kernel, side: Side, load: SideLoad | None) -> SideTime | None:
    by_block, times = None, np.zeros(0)
    if load and _is_counted_by_block(load):
        by_block, times = load, load.time[np.isfinite(load.time)]
    launched = side_blocks(kernel, side) or 0
    whole = by_block if len(times) >= launched else None
    if whole:
        facts.put("counters", block_dim=len(times) or None)
    else:
        facts.put("launches", block_dim=launched or None)

    given, task_us = facts.values.get("physical_cores"), facts.values.get("task_duration_us")
    counts = [max(int(given), 1)] if given else _core_counts(kernel, side)
    if whole and whole.unit == "us" and task_us and len(times):
        counts = _fitting(counts, times, task_us)
    cores = _CoreRange(counts[0], counts[-1])
    _add_working_cores(facts, kernel, side, load, cores)
    _add_chip_cores(facts, kernel, cores)
    if by_block and not whole:
        facts.values.pop("working_cores", None)
        facts.lack(_CUT_SHORT, "working_cores")
    _add_shown_cores(facts, load)

    timing = _side_time(facts, kernel, load, cores) if load and load.longest > 0 else None
    _add_waves(facts, timing, cores, counted=whole is not None)
    return timing


def _add_working_cores(
    facts: Facts, kernel: Kernel, side: Side, load: SideLoad | None, cores: _CoreRange
) -> None:
    if blocks := facts.values.get("block_dim"):
        working = blocks
        if load and _is_counted_by_block(load):
            working = int(load.working.sum())
        facts.put(facts.sources["block_dim"], working_cores=min(working, cores.most))
    elif kernel.instructions:
        working, listed = _simulated_cores(kernel, side)
        # Where every listed core works, --core-id may have left others out.
        if working and (working < listed or kernel.chip):
            facts.put(
                "trace", working_cores=working, idle_blocks=listed - working, cores_inferred=working == listed
            )
    elif load and (busy_cores := _cores_from_cycles(facts, kernel, load)):
        facts.put("counters", working_cores=min(busy_cores, cores.most), cores_inferred=True)


def _add_shown_cores(facts: Facts, load: SideLoad | None) -> None:
    """A trace may leave cores out. It then says nothing about how they get in each other's way."""
    if working := facts.values.get("working_cores"):
        facts.put(facts.sources["working_cores"], shown_cores=working)
    elif load and load.source == "trace":
        facts.put("trace", shown_cores=int(load.working.sum()))


def _cores_from_cycles(facts: Facts, kernel: Kernel, load: SideLoad) -> int | None:
    """Profiling level 0 gives no block count, but a launch's cycles are summed over its cores."""
    rows, task_us = kernel.counters and kernel.counters.side(load.side), facts.values.get("task_duration_us")
    if not (rows and kernel.chip and task_us and load.rows_are == "launches"):
        return None
    chips = possible_chips(kernel.chip.family, kernel.chip.cube_cores, None)
    clock_mhz = kernel.clock_mhz or kernel.chip.clock_mhz or min(each.clock_mhz or math.inf for each in chips)
    cycles = load.pool(rows.cycles)
    if not cycles or task_us <= LAUNCH_US:
        return None
    return math.ceil(cycles / clock_mhz / (task_us - LAUNCH_US) - _ROUNDING_CORES) or None


def _add_chip_cores(facts: Facts, kernel: Kernel, cores: _CoreRange) -> None:
    """Without a chip, only where the work would fill none."""
    used = facts.values.get("block_dim") or facts.values.get("working_cores", math.inf)
    split_in_sides = facts.sources.get("working_cores") in ("counters", "trace")
    if "physical_cores" in facts.values or kernel.chip or (split_in_sides and 2 * used <= cores.fewest):
        source = facts.sources.get("physical_cores", "chip")
        facts.put(source, physical_cores=cores.fewest, most_cores=cores.most)
        facts.words["core_count"] = str(cores.most)
        if cores.most > cores.fewest:
            facts.words["core_count"] = f"{cores.fewest}-{cores.most}"


def _add_waves(facts: Facts, timing: SideTime | None, cores: _CoreRange, *, counted: bool) -> None:
    blocks = facts.values.get("block_dim")
    if not blocks:
        facts.lack(facts.need("block_dim"), "wave_fill_pct")
        return
    waves = math.ceil(blocks / cores.most)
    if blocks <= cores.fewest:
        facts.void.add("wave_fill_pct")
    elif cores.fewest == cores.most:
        facts.put("chip", wave_fill_pct=100 * blocks / cores.most / waves)
    if timing and timing.unit == "us" and counted and timing.work:
        facts.put("counters", wave_us=timing.work / blocks)
    elif timing and timing.unit == "us":
        facts.put("counters", wave_us=timing.core / waves)
    elif task_us := facts.values.get("task_duration_us"):
        facts.put("launches", wave_us=task_us / waves)


def _side_time(facts: Facts, kernel: Kernel, load: SideLoad, cores: _CoreRange) -> SideTime:
    """Also adds how evenly the cores are loaded, where their times show it."""
    blocks = int(facts.values.get("block_dim", 0))
    if load.rows_are == "launches":
        facts.lack(_BY_LAUNCH, *_BALANCE)
        return _time_of_launches(load, blocks, cores.fewest)
    times = load.time[np.isfinite(load.time)]
    if load.source == "trace":
        used_cores = len(times)
        timing = _time_of_blocks(load, times, used_cores, at_once=True)
        partial = kernel.trace is not None and (kernel.trace.sampled or kernel.untraced_cores)
        lacking = _PARTLY_TRACED if partial else None
    else:
        used_cores = min(len(times), cores.most)
        # Without a duration to check them against, blocks that could all run at once are taken to.
        task_us = facts.values.get("task_duration_us")
        at_once = len(times) >= blocks and len(times) <= (cores.fewest if task_us else cores.most)
        timing = _time_of_blocks(load, times, cores.most, at_once=at_once)
        lacking = _CUT_SHORT if len(times) < (side_blocks(kernel, load.side) or 0) else None
        if not lacking and len(times) > cores.most and not _one_block_decides(load, times, task_us):
            facts.lack(_IN_WAVES, *_BALANCE)
            return timing
    if lacking:
        facts.lack(lacking, *_BALANCE)
        return replace(timing, work=None)
    _add_balance(facts, load, times, used_cores)
    return timing


def _one_block_decides(load: SideLoad, times: Values, task_us: float | None) -> bool:
    return bool(load.unit == "us" and task_us and times.max() >= _DECIDING_BLOCK_SHARE * task_us)


def _time_of_blocks(load: SideLoad, times: Values, most: int, *, at_once: bool) -> SideTime:
    def slowest_core(values: Values) -> float:
        return float(max(highest(values), np.nansum(values) / most))

    busy = {pipe: slowest_core(load.time * np.minimum(load.share[pipe], 1)) for pipe in load.busy_pct}
    return SideTime(load.unit, slowest_core(times), at_once, float(times.sum()), busy)


def _time_of_launches(load: SideLoad, blocks: int, fewest: int) -> SideTime:
    # A launch's cycles are summed over its blocks, and so are no time of any core.
    unit, core = ("us", load.longest) if load.unit == "us" else ("%", 100.0)
    work = core * blocks / math.ceil(blocks / fewest) if blocks else None
    busy = {pipe: core * min(pct / 100, 1) for pipe, pct in load.busy_pct.items()}
    return SideTime(unit, core, True, work, busy)


def _add_balance(facts: Facts, load: SideLoad, times: Values, cores: int) -> None:
    longest, mean, shortest = float(times.max()), float(times.sum()) / cores, float(times.min())
    if load.labels:
        facts.words["slowest"] = load.labels[int(np.nanargmax(load.time))]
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
