"""The joined metric tables of one launch, as counters."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import compress

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from npu_tui.model.arrays import highest, median
from npu_tui.model.counters import Counters, SideCounters, Values
from npu_tui.model.language import tr
from npu_tui.model.pipes import SIDES, Side
from npu_tui.model.units import microseconds
from npu_tui.readers.kernel.basics import Basics
from npu_tui.readers.kernel.block_rows import BlockRows, SubBlock
from npu_tui.readers.kernel.packed_columns import packed
from npu_tui.readers.tables import counter_columns as vocabulary
from npu_tui.readers.tables.counter_columns import Columns, own_columns, side_counters

_CORES_OF = {"cube": ("cube", "aic"), "vector": ("vec", "aiv")}
_REPLAY_SLACK_US = 1.0
_TOO_ROUNDED = 0.01
_AS_GOOD = 1e-4
_SHARE_SLACK = 1.5
"""Counters come from separate replays, so a pipe's time may pass its row's. Not by this much."""
_NOT_ONLY_OF = {
    "cube": re.compile(r"(read|write)_main_memory|gm_to_ub|ub_to_"),
    "vector": re.compile(r"(read|write)_main_memory|gm_to_l1|l1_to_|l0c_to_"),
}
"""In one row for both sides, these columns have no prefix, and would count twice."""


family_of = lru_cache(256)(vocabulary.family_of)
_sections_of = lru_cache(256)(vocabulary.sections_of)


def counters_of(rows: BlockRows, basics: Basics, *, own_ratios: bool = False) -> Counters | None:
    """None if every value is missing. `own_ratios`: ratios are known to be of each row's own time."""
    shared = not vocabulary.has_sides(rows.names) and family_of(rows.names) == "310p"
    shared = shared or (rows.blocks is None and basics.chip is not None and basics.chip.family == "310p")
    if rows.blocks is None:
        sides = [_shared_core(rows.known())] if shared else _whole_task(rows.known())
    else:
        sides = [_blocks(side, rows, basics, own_ratios) for side in SIDES]
    filled = tuple(side for side in sides if side is not None)
    if not filled:
        return None
    # Rows of nothing but zeros are a side that was not launched.
    filled = tuple(filter(_ran, filled)) or filled
    return Counters(
        rows_are="launches" if rows.blocks is None else "blocks",
        sides=tuple(map(packed, filled)),
        sections=_sections_of(tuple(compress(rows.names, np.isfinite(rows.values).sum(axis=1)))),
        shared_core=shared,
        distrust=_distrust(filled, basics.duration_us),
    )


def _ran(side: SideCounters) -> bool:
    columns = (
        side.time_us,
        side.cycles,
        *side.share.values(),
        *side.traffic.values(),
        *side.metrics.values(),
    )
    return any((values > 0).any() for values in columns)


def _shared_core(columns: Columns) -> SideCounters | None:
    own = own_columns(columns, "cube")
    return main_side(side_counters("cube", own, 1, bandwidth_us=own.get("time"))) if own else None


def _whole_task(columns: Columns) -> list[SideCounters | None]:
    owned = {side: own_columns(columns, side) for side in SIDES}
    used = [side for side in SIDES if vocabulary.is_used(owned[side], 1)[0]]
    sides: list[SideCounters | None] = []
    for side in used:
        own = owned[side]
        if len(used) > 1:
            own = {name: values for name, values in own.items() if not _NOT_ONLY_OF[side].match(name)}
        # The time is a sum or a mean over cores, depending on the version: good for shares and no more.
        sides.append(replace(side_counters(side, own, 1), time_us=np.full(1, np.nan)))
    return sides


def main_side(counters: SideCounters) -> SideCounters:
    """Where one core has both, it is named after the busier of its cube and vector pipes."""
    cube, vector = (np.nansum(counters.share.get(pipe, 0)) for pipe in ("CUBE", "VECTOR"))
    return replace(counters, side="cube" if cube > vector else "vector")


@lru_cache(256)
def _rows_named(blocks: tuple[SubBlock, ...], *prefixes: str) -> NDArray[np.bool_]:
    return np.array([sub.startswith(prefixes) for _, sub in blocks])


@lru_cache(256)
def _labels(side: Side, blocks: tuple[SubBlock, ...]) -> tuple[str, ...]:
    return tuple(f"{block}.{sub or side}" for block, sub in blocks)


def _blocks(side: Side, rows: BlockRows, basics: Basics, own_ratios: bool) -> SideCounters | None:
    blocks = rows.blocks or ()
    is_own, names_side = (
        _rows_named(blocks, *_CORES_OF[side]),
        _rows_named(blocks, "cube", "vec", "aic", "aiv"),
    )
    if not (all_named := bool(names_side.all())):
        is_own = is_own | (~names_side & vocabulary.is_used(own_columns(rows.known(), side), len(blocks)))
    chosen = np.flatnonzero(is_own)
    own = own_columns(rows.known(chosen), side, borrow=all_named) if len(chosen) else None
    if not own:
        return None
    time = own.get("time", np.full(len(chosen), np.nan))
    mix_us = basics.duration_us if basics.kind == "mix" else None
    is_a5 = basics.chip is not None and basics.chip.family == "a5"

    times, ratios = vocabulary.pipe_columns(own)
    pairs = [(own[times[pipe]], own[ratios[pipe]]) for pipe in times if pipe in ratios]
    ratio_us = _denominator(time, pairs, math.floor(mix_us) if mix_us and not is_a5 else None)
    pairs = []
    if "read_main_memory_datas" in own and "main_mem_read_bw" in own:
        us_at_1_gbs = own["read_main_memory_datas"] * (1024 / vocabulary.BYTES_PER_US_AT_1_GBS)
        pairs = [(us_at_1_gbs, own["main_mem_read_bw"])]
    bandwidth_us = _denominator(time, pairs, mix_us)
    return side_counters(
        side,
        own,
        len(chosen),
        labels=_labels(side, tuple(map(blocks.__getitem__, chosen.tolist()))),
        ratio_us=None if own_ratios else ratio_us,
        bandwidth_us=time if bandwidth_us is None else bandwidth_us,
    )


def _denominator(
    own_us: Values, pairs: Sequence[tuple[Values, Values]], assumed_us: float | None
) -> Values | None:
    """The time that a mix kernel's ratios or bandwidths were divided by; None if it is the row's own.

    It is the task's, unless KernelScale was on, which no file records. So where `pairs` has a figure both
    undivided and divided, their quotient decides.
    """
    undivided, divided = np.array(pairs).reshape(-1, 2, len(own_us)).swapaxes(0, 1)
    known = (divided > _TOO_ROUNDED) & (own_us > 0) & ~np.isnan(undivided)
    if known.any():
        implied_us = undivided[known] / divided[known]
        off_own = np.abs(implied_us / own_us[known.nonzero()[1]] - 1).mean()
        assumed_us = None
        if off_own > _AS_GOOD:
            task_us = median(implied_us)
            if np.abs(implied_us / max(task_us, 1e-9) - 1).mean() < off_own - _AS_GOOD:
                assumed_us = task_us
    return np.full(len(own_us), assumed_us, np.float64) if assumed_us else None


def _distrust(sides: Sequence[SideCounters], duration_us: float | None) -> str | None:
    longest = max(highest(side.time_us) for side in sides)
    if duration_us and longest > vocabulary.TOO_LONG * duration_us + _REPLAY_SLACK_US:
        return tr(
            "a core's time ({core}) is above the task's ({task})",
            core=microseconds(longest),
            task=microseconds(duration_us),
        )
    # A row of unknown time counts as one of the long ones.
    long_shares = [share[~(side.time_us < longest / 2)] for side in sides for share in side.share.values()]
    busiest = np.fmax.reduce(np.concatenate([[np.nan], *long_shares]))
    if busiest > _SHARE_SLACK:
        return tr("a pipe is busy for {factor} times its core's time", factor=f"{busiest:.1f}")
    return tr("every pipe's counter is 0") if busiest == 0 else None


def merge_counters(first: Counters | None, second: Counters | None) -> Counters | None:
    """`first`, with what only `second` has for the same rows."""
    if first is None or second is None:
        return first or second
    sides = []
    for side in first.sides:
        other = second.side(side.side)
        if other is None or other.labels != side.labels:
            return first
        merged = {
            part: {**getattr(other, part), **getattr(side, part)} for part in ("share", "traffic", "metrics")
        }
        sides.append(replace(side, **merged))
    return replace(first, sides=tuple(sides), sections=first.sections | second.sections)
