"""The metric CSVs of one launch, joined by block, as counters."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from npu_tui.model.counters import Counters, SideCounters, Values
from npu_tui.model.errors import InputError
from npu_tui.model.pipes import SIDES, Side
from npu_tui.model.units import microseconds
from npu_tui.readers.kernel.basics import Basics
from npu_tui.readers.tables import counter_columns as vocabulary
from npu_tui.readers.tables.counter_columns import Columns, divide, own_columns, side_counters
from npu_tui.readers.tables.sheets import Sheet

Block = tuple[int, str]
"""A block id and a sub-block, such as `vector1`."""

_REPLAY_SLACK_US = 1.0
_SHARE_SLACK = 1.5
"""Counters come from separate replays, so a pipe's time may pass its row's. Not by this much."""
_NOT_ONLY_OF = {
    "cube": re.compile(r"(read|write)_main_memory|gm_to_ub|ub_to_"),
    "vector": re.compile(r"(read|write)_main_memory|gm_to_l1|l1_to_|l0c_to_"),
}
"""In one row for both sides, these columns have no prefix, and would count twice."""


class Rows(NamedTuple):
    blocks: list[Block] | None
    """None for one row that covers the whole task."""
    columns: Columns


def is_metric_table(names: set[str]) -> bool:
    return len(vocabulary.counter_names(names)) >= 1 and (
        "block_id" in names or bool(vocabulary.sections_of(names))
    )


def rows_of(sheet: Sheet) -> Rows:
    columns = sheet.numbers(["block_id", *vocabulary.counter_names(sheet.names)])
    ids = columns.pop("block_id", None)
    if not len(sheet):
        raise InputError(sheet.file.path, "has a header and no rows")
    if ids is None and len(sheet) == 1:
        return Rows(None, columns)
    if ids is not None and np.isnan(ids).any() and len(sheet) > 1:
        raise sheet.error(int(np.flatnonzero(np.isnan(ids))[0]), "block_id", "is not a block id")
    numbers = range(len(sheet)) if ids is None else map(int, np.nan_to_num(ids))
    return Rows(list(zip(numbers, map(str.lower, sheet.texts("sub_block_id")), strict=True)), columns)


def join_rows(tables: Sequence[Rows]) -> Rows:
    """Where two tables have a column, the first that has a value wins."""
    by_block = [table for table in tables if table.blocks is not None]
    if not by_block:
        columns: Columns = {}
        for table in reversed(tables):
            columns |= {
                name: v for name, v in table.columns.items() if name not in columns or np.isfinite(v[0])
            }
        return Rows(None, columns)
    blocks = sorted({block for table in by_block for block in table.blocks or ()})
    position = {block: index for index, block in enumerate(blocks)}
    columns = {}
    for table in reversed(by_block):
        rows = np.array([position[block] for block in table.blocks or ()], np.intp)
        for name, values in table.columns.items():
            known = np.isfinite(values)
            columns.setdefault(name, np.full(len(blocks), np.nan))[rows[known]] = values[known]
    return Rows(blocks, columns)


def counters_of(rows: Rows, basics: Basics, *, own_ratios: bool = False) -> Counters | None:
    """None if every value is missing. `own_ratios`: ratios are known to be of each row's own time."""
    shared = not vocabulary.has_sides(rows.columns) and vocabulary.family_of(rows.columns) == "310p"
    shared = shared or (rows.blocks is None and basics.chip is not None and basics.chip.family == "310p")
    if rows.blocks is None:
        sides = [_shared_core(rows.columns)] if shared else _whole_task(rows.columns)
    else:
        sides = [_blocks(side, rows.blocks, rows.columns, basics, own_ratios) for side in SIDES]
    filled = tuple(side for side in sides if side is not None)
    if not filled:
        return None
    # Rows of nothing but zeros are a side that was not launched.
    filled = tuple(filter(_ran, filled)) or filled
    known = [name for name, values in rows.columns.items() if np.isfinite(values).any()]
    return Counters(
        rows_are="launches" if rows.blocks is None else "blocks",
        sides=filled,
        sections=vocabulary.sections_of(known),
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


def _blocks(
    side: Side, blocks: list[Block], columns: Columns, basics: Basics, own_ratios: bool
) -> SideCounters | None:
    named = np.array(
        [sub.startswith(("cube", "aic") if side == "cube" else ("vec", "aiv")) for _, sub in blocks]
    )
    unnamed = np.array([not re.match("cube|vec|ai[cv]", sub) for _, sub in blocks])
    chosen = np.flatnonzero(named | (unnamed & vocabulary.is_used(own_columns(columns, side), len(blocks))))
    own = own_columns(
        {name: values[chosen] for name, values in columns.items()}, side, borrow=not unnamed.any()
    )
    if not own:
        return None
    time = own.get("time", np.full(len(chosen), np.nan))
    mix_us = basics.duration_us if basics.kind == "mix" else None
    is_a5 = basics.chip is not None and basics.chip.family == "a5"

    times, ratios = vocabulary.pipe_columns(own)
    implied = [divide(own[times[p]], own[ratios[p]] * (own[ratios[p]] > 0.01)) for p in times if p in ratios]
    ratio_us = _denominator(time, implied, math.floor(mix_us) if mix_us and not is_a5 else None)
    implied = []
    if "read_main_memory_datas" in own and "main_mem_read_bw" in own:
        rate = own["main_mem_read_bw"] * (own["main_mem_read_bw"] > 0.01) * vocabulary.BYTES_PER_US_AT_1_GBS
        implied = [divide(own["read_main_memory_datas"] * 1024, rate)]
    bandwidth_us = _denominator(time, implied, mix_us)
    return side_counters(
        side,
        own,
        len(chosen),
        labels=tuple(f"{blocks[row][0]}.{blocks[row][1] or side}" for row in chosen),
        ratio_us=None if own_ratios else ratio_us,
        bandwidth_us=time if bandwidth_us is None else bandwidth_us,
    )


def _denominator(own_us: Values, implied_us: list[Values], assumed_us: float | None) -> Values | None:
    """The time that a mix kernel's ratios or bandwidths were divided by; None if it is the row's own.

    It is the task's, unless KernelScale was on, which no file records. So where a figure is there both
    divided and undivided, their quotient decides.
    """
    implied = np.array(implied_us).reshape(-1, len(own_us))
    known = np.isfinite(implied) & (own_us > 0)
    if known.any():
        task_us = float(np.median(implied[known]))
        off_own = np.abs(implied[known] / np.broadcast_to(own_us, implied.shape)[known] - 1).mean()
        assumed_us = (
            task_us if np.abs(implied[known] / max(task_us, 1e-9) - 1).mean() < off_own - 1e-4 else None
        )
    return np.full(len(own_us), assumed_us, np.float64) if assumed_us else None


def _distrust(sides: Sequence[SideCounters], duration_us: float | None) -> str | None:
    longest = max(float(np.fmax.reduce(side.time_us, initial=0)) for side in sides)
    if duration_us and longest > vocabulary.TOO_LONG * duration_us + _REPLAY_SLACK_US:
        return f"a core's time ({microseconds(longest)}) is above the task's ({microseconds(duration_us)})"
    # A row of unknown time counts as one of the long ones.
    long_shares = [share[~(side.time_us < longest / 2)] for side in sides for share in side.share.values()]
    busiest = np.fmax.reduce(np.concatenate([[np.nan], *long_shares]))
    if busiest > _SHARE_SLACK:
        return f"a pipe is busy for {busiest:.1f} times its core's time"
    return "every pipe's counter is 0" if busiest == 0 else None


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
            part: getattr(other, part) | getattr(side, part) for part in ("share", "traffic", "metrics")
        }
        sides.append(replace(side, **merged))
    return replace(first, sides=tuple(sides), sections=first.sections | second.sections)
