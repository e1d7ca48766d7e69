"""Counter columns, under every profiler's and chip's names, to the model's one vocabulary."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from npu_tui.model.chips import Family
from npu_tui.model.counters import SideCounters, Values
from npu_tui.model.pipes import PIPES, Side, pipe_named

Columns = dict[str, Values]

PREFIXES: dict[Side, str] = {"cube": "aic_", "vector": "aiv_"}
TOO_LONG = 1.05
"""No core can run this much longer than its task."""

_PIPE = r"(?:vec|vector|cube|mac|scalar|mte[123]|fixpipe|fixp)"
_IS_COUNTER = re.compile(
    rf"ai[cv]?_|aicore_time|total_cycles|{_PIPE}_|{_PIPE}(utilization)?\(%\)|icache_|l2_|l[01][abc]?_|ub_|"
    r"gm_|main_mem_|(read|write)_main_memory|(r\d_)?(read|write)_cache_"
)
_PIPE_TIME = re.compile(rf"({_PIPE})(?:_exe)?_time")
_PIPE_RATIO = re.compile(rf"({_PIPE})(?:(?:_exe)?_ratio|utilization)?")
_UNIT = re.compile(r"\(.*")
_ALIASES = {"aicore_time(us)": "aic_time(us)"}

# The names are the profiler's: "read" leaves the named memory and "write" enters it. L1 to GM is left
# out, since the profiler's estimate of it is above zero even on an idle cube.
_EDGE_COLUMNS = {
    "GM>CORE": ("read_main_memory_datas", "main_mem_read_bw", "l2_read_bw"),
    "CORE>GM": ("write_main_memory_datas", "main_mem_write_bw", "l2_write_bw"),
    "GM>L1": ("gm_to_l1_datas", "l1_write_bw"),
    "L1>L0A": ("l0a_write_bw",),
    "L1>L0B": ("l0b_write_bw",),
    "L0A>CUBE": ("l0a_read_bw",),
    "L0B>CUBE": ("l0b_read_bw",),
    "CUBE>L0C": ("l0c_write_bw_cube",),
    "L0C>CUBE": ("l0c_read_bw_cube",),
    "L0C>GM": ("l0c_to_gm_datas", "l0c_to_gm_bw"),
    "L0C>L1": ("l0c_to_l1_datas", "l0c_to_l1_bw"),
    "GM>UB": ("gm_to_ub_datas", "gm_to_ub_bw", "ub_write_bw_gm", "ub_write_bw_mte"),
    "UB>GM": ("ub_to_gm_datas", "ub_to_gm_bw", "ub_read_bw_gm", "ub_read_bw_mte"),
    "UB>VECTOR": ("ub_read_bw_vector",),
    "VECTOR>UB": ("ub_write_bw_vector",),
    "UB>SCALAR": ("ub_read_bw_scalar",),
    "SCALAR>UB": ("ub_write_bw_scalar",),
    "L0C>VECTOR": ("fixp2ub_write_bw", "l0c_read_bw"),
    "VECTOR>L0C": ("l0c_write_bw",),
}
BYTES_PER_US_AT_1_GBS = 2**30 / 1e6

_SECTION_SIGNS = {
    "PipeUtilization": r"scalar(_exe)?_ratio|scalar(utilization)?\(%\)",
    "ArithmeticUtilization": r"_fops|_fp(16|32)?_ratio|_vf_ratio|instr_number",
    "L2Cache": r"hit_rate|cache_hit|local_l2_hit",
    "Memory": r"main_mem",
    "MemoryL0": r"l0[ab]_",
    "MemoryUB": r"ub_(read|write)_bw_(vector|scalar)",
    "ResourceConflictRatio": r"cflt",
}
SECTIONS = tuple(_SECTION_SIGNS)

_FAMILY_SIGNS: tuple[tuple[Family, str], ...] = (
    ("a5", r"aic_cube_fp_ratio|_close_hit|_stu_cflt_ratio|aiv_ub_read_bw_gm|_vf_ratio|_local_l2_|fixp2ub"),
    ("310p", r"aic_vec_|aic_ub_"),
    (
        "a2",
        r"aic_cube_fp16_ratio|_r1_read_cache_hit|\(estimate\)|aiv_vec_total_cflt|_scalar_single|ub_read_bw_scalar",
    ),
)


def counter_names(names: Iterable[str]) -> list[str]:
    return [name for name in names if _IS_COUNTER.match(name)]


def sections_of(names: Iterable[str]) -> frozenset[str]:
    joined = " ".join(names)
    return frozenset(section for section, sign in _SECTION_SIGNS.items() if re.search(sign, joined))


def family_of(names: Iterable[str]) -> Family | None:
    """The chips differ in their columns. The files name no SoC."""
    joined = " ".join(names)
    return next((family for family, sign in _FAMILY_SIGNS if re.search(sign, joined)), None)


def has_sides(names: Iterable[str]) -> bool:
    """False on chips where cube and vector are pipes of one core."""
    return any(name.startswith("aiv_") for name in names)


def own_columns(columns: Columns, side: Side, *, borrow: bool = False) -> Columns:
    """A side's columns without prefix and unit, with percentages as fractions.

    `borrow`: each row is one side's, so a value under the other side's prefix is also this side's.
    """
    own: Columns = {}
    for name, key, is_foreign, is_percent in _own_names(tuple(columns), side):
        values = columns[name]
        if key in own or (is_foreign and not (borrow and (values > 0).any())):
            continue
        # A first value that is known settles it, which for many small tables is much quicker.
        if len(values) and not (math.isnan(values[0]) and np.isnan(values).all()):
            own[key] = values / 100 if is_percent else values
    return own


@lru_cache(256)
def _own_names(names: tuple[str, ...], side: Side) -> list[tuple[str, str, bool, bool]]:
    """Each name, its key, whether it is the other side's, and whether it is in percent; its own first."""
    described = []
    for written in sorted(
        names, key=lambda name: not (_ALIASES.get(name) or name).startswith(PREFIXES[side])
    ):
        name = _ALIASES.get(written, written)
        prefix = match[0] if (match := re.match(r"ai[cv]?_", name)) else ""
        key = _UNIT.sub("", name.removeprefix(prefix))
        is_foreign = prefix in PREFIXES.values() and prefix != PREFIXES[side]
        if not (is_foreign and key in ("time", "total_cycles")):
            # The vendor's rule engine has a table of its own, whose miss rate alone is in percent.
            described.append((written, key, is_foreign, "(%)" in name or name == "ai_icache_miss_rate"))
    return described


@lru_cache(1024)
def _matching(pattern: str | re.Pattern[str], names: tuple[str, ...]) -> list[re.Match[str]]:
    """Cached, since every launch of a profile has the same columns."""
    return [match for name in names if (match := re.fullmatch(pattern, name))]


def is_used(own: Columns, rows: int) -> NDArray[np.bool_]:
    """The rows on which this side ran. An unused side is 0 or missing; old files give it a time even so."""
    sign = own.get("total_cycles", own.get("time"))
    signs = own.values() if sign is None else [sign]
    return np.logical_or.reduce([np.zeros(rows, bool), *(values > 0 for values in signs)])


def divide(top: Values, bottom: Values) -> Values:
    """NaN where `bottom` is not positive."""
    with np.errstate(over="ignore"):
        quotient = top / np.where(bottom > 0, bottom, np.nan)
    quotient[np.isinf(quotient)] = np.nan
    return quotient


def pipe_columns(own: Columns) -> tuple[dict[str, str], dict[str, str]]:
    """By pipe, the names of its time column and of its ratio column."""
    times, ratios = (
        {pipe_named(match[1]) or "": match[0] for match in _matching(pattern, tuple(own))}
        for pattern in (_PIPE_TIME, _PIPE_RATIO)
    )
    return times, ratios


def side_counters(
    side: Side,
    own: Columns,
    rows: int,
    *,
    labels: tuple[str, ...] = (),
    ratio_us: Values | None = None,
    bandwidth_us: Values | None = None,
    task_us: Values | None = None,
) -> SideCounters:
    """`ratio_us` and `bandwidth_us` are the times that the profiler divided by. Without the first, ratios
    are of the row's own time; without the second, bandwidths give no bytes. `task_us` is the most that a
    core can have run, for pipe times that come with neither a ratio nor the core's time."""
    missing = np.full(rows, np.nan)
    time = own.get("time", missing)
    time = np.where(time > 0, time, np.nan)
    if ratio_us is not None:
        scale = divide(ratio_us, time)
        own = {name: values * scale if name.endswith("_ratio") else values for name, values in own.items()}

    times, ratios = pipe_columns(own)
    likely_us = None
    share = {}
    for pipe in (pipe for pipe in PIPES if pipe in times or pipe in ratios):
        by_time = divide(own[times[pipe]], time) if pipe in times else missing
        fraction = np.where(np.isnan(by_time), own[ratios[pipe]] if pipe in ratios else missing, by_time)
        if task_us is not None and pipe in times and (np.isnan(fraction) & (own[times[pipe]] >= 0)).any():
            if likely_us is None:
                likely_us = _likely_core_us(own, task_us)
            fraction = np.where(np.isnan(fraction), divide(own[times[pipe]], likely_us), fraction)
        share[pipe] = np.where(fraction >= 0, fraction, np.nan)

    traffic = {}
    for edge, names in _EDGE_COLUMNS.items():
        name = next((name for name in names if name in own), "")
        if name.endswith("_datas"):
            traffic[edge] = own[name] * 1024
        elif name and bandwidth_us is not None:
            traffic[edge] = own[name] * bandwidth_us * BYTES_PER_US_AT_1_GBS

    used = {"time", "total_cycles", *times.values(), *ratios.values()}
    metrics = {name.replace("mac_", "cube_"): values for name, values in own.items() if name not in used}
    if "vector_fops" in metrics:
        metrics["vec_fops"] = metrics.pop("vector_fops")
    return SideCounters(
        side=side,
        labels=labels,
        time_us=time,
        cycles=own.get("total_cycles", missing),
        share=share,
        traffic=traffic,
        metrics=metrics | _l2_counts(own, rows) | _cube_ops(own, traffic),
    )


def _likely_core_us(own: Columns, task_us: Values) -> Values:
    """By the pipe that has both a time and the largest ratio, which is rounded least. Else the task's."""
    times, ratios = pipe_columns(own)
    core_us, largest = task_us, np.zeros(len(task_us))
    for pipe in times:
        if pipe in ratios:
            time, ratio = own[times[pipe]], own[ratios[pipe]]
            is_better = (ratio > largest) & (time > 0)
            core_us = np.where(is_better, divide(time, ratio), core_us)
            largest = np.where(is_better, ratio, largest)
    return np.fmin(core_us, task_us)


def _l2_counts(own: Columns, rows: int) -> Columns:
    counts: Columns = {}
    for way in ("read", "write"):
        hits, misses = (
            [
                own[match[0]]
                for match in _matching(rf"(r\d_)?{way}_(cache|close|far|local_l2)_{what}", tuple(own))
            ]
            for what in ("hit", "(miss(_allocate)?|victim)")
        )
        if hits and misses:
            # The rate counts misses that have no column of their own.
            implied = divide(np.sum(hits, axis=0), own.get(f"{way}_hit_rate", np.zeros(rows)))
            counts[f"{way}_hits"] = np.sum(hits, axis=0)
            counts[f"{way}_requests"] = np.fmax(np.sum(hits + misses, axis=0), np.rint(implied))
    if "read_hits" in counts:
        return {
            **{f"l2_read_{what}": counts[f"read_{what}"] for what in ("hits", "requests")},
            **{
                f"l2_{what}": counts[f"read_{what}"] + counts.get(f"write_{what}", 0)
                for what in ("hits", "requests")
            },
        }
    # With a rate and no counts, every row weighs the same.
    rate = next(
        (own[name] for name in ("l2_cache_hit_rate", "total_hit_rate", "read_hit_rate") if name in own), None
    )
    return {} if rate is None else {"l2_hits": rate, "l2_requests": np.ones(rows)}


def _cube_ops(own: Columns, traffic: Columns) -> Columns:
    """As the vendor's roofline does: each 512-byte read of L0B feeds 8192 operations, twice that on integers.

    That is not established for the A5, which `cube_fp_ratio` gives away.
    """
    floats, integers = own.get("cube_fp_instr_number"), own.get("cube_int_instr_number")
    if "L0B>CUBE" not in traffic or "cube_fp_ratio" in own:
        return {}
    doubled = 0 if floats is None or integers is None else np.nan_to_num(divide(integers, floats + integers))
    return {"cube_ops": traffic["L0B>CUBE"] / 512 * 8192 * (1 + doubled)}
