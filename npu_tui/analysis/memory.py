"""How much data moves along each edge, how fast, and how near that is to the peak that applies to it."""

import math

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.cores import side_blocks
from npu_tui.analysis.side_rows import (
    CORE_TRAFFIC,
    SideRows,
    hit_pct,
    l2_counts,
    l2_is_counted_by_side,
    working_sides,
)
from npu_tui.model.capture import Kernel
from npu_tui.model.chips import GB
from npu_tui.model.counters import SideCounters, Values
from npu_tui.model.language import marked
from npu_tui.model.pipes import EDGES, Side

EDGE_PIPES = {
    "GM>L1": "MTE2", "GM>UB": "MTE2", "L1>L0A": "MTE1", "L1>L0B": "MTE1",
    "L0C>GM": "FIXP", "L0C>L1": "FIXP", "L1>GM": "MTE3", "UB>GM": "MTE3",
}  # fmt: skip
"""The pipe that makes the copies along an edge."""

_CHIP_EDGES = {"GM>L2": "GM>CORE", "L2>GM": "CORE>GM"}
"""Traffic of the memory chips, and the cores' traffic of which it is the part that missed L2."""
_LEAST_ACTIVE_SHARE = 0.01
"""An idle pipe still shows a few cycles, and a rate over those is noise."""
_BEYOND_PEAK_PCT = 105

_CONFLICTS = {
    "vec_bankgroup_cflt_ratio": marked("bank group"), "vec_bank_cflt_ratio": marked("bank"),
    "vec_resc_cflt_ratio": marked("resource"), "vec_mte_cflt_ratio": "MTE", "vec_sfu_cflt_ratio": "SFU",
    "vec_ldu_cflt_ratio": marked("load unit"), "vec_stu_cflt_ratio": marked("store unit"),
}  # fmt: skip
_MIX = {
    "cube_fp16_ratio": "cube fp16", "cube_int8_ratio": "cube int8",
    "cube_fp_ratio": "cube float", "cube_int_ratio": "cube int",
    "vec_fp32_ratio": "vector fp32", "vec_fp16_ratio": "vector fp16", "vec_int32_ratio": "vector int32",
    "vec_int16_ratio": "vector int16", "vec_misc_ratio": "vector misc", "vec_sfu_ratio": "vector SFU",
    "vec_vf_ratio": "vector SIMD", "simd_vf_ratio": "vector SIMD",
    "vec_simt_vf_ratio": "vector SIMT", "simt_vf_ratio": "vector SIMT",
}  # fmt: skip
_MEMORY_METRICS = {"l2_requests", "vec_total_cflt_ratio", *_CONFLICTS, *_MIX}


class EdgeUse(Struct, frozen=True, kw_only=True):
    """One edge of one side or, where `side` is None, of the whole chip."""

    edge: str
    side: Side | None
    bytes: float
    """Of all cores, in one launch."""
    gbps: float | None
    """What `peak_gbps` applies to: the rate of one working core over its own time or, for the whole
    chip, `bytes` over the kernel's duration."""
    active_gbps: float | None = None
    """The rate of one working core while the edge's pipe is busy. Edges that share a pipe share its time."""
    peak_gbps: float | None = None
    peak_pct: float | None = None
    active_peak_pct: float | None = None
    peak_certain: bool = False
    estimated: bool = False
    """`bytes` were not counted, but worked out from other counters."""
    most_bytes: float | None = None
    """For the memory chips, where `bytes` are the misses of L2 and so the least. A hit can be on a line that
    a miss has just fetched, so all that the cores asked for may have come from memory."""
    most_peak_pct: float | None = None
    """`most_bytes` against the peak, and at most 100."""


class SideUse(Struct, frozen=True, kw_only=True):
    side: Side
    busy_pct: dict[str, float]
    l2_hit_pct: float | None
    """None also where the counts do not tell the sides apart."""
    copy_bytes: dict[str, float]
    """By pipe: bytes per instruction. Set-up instructions count too, so copies are at least this large."""
    conflict_pct: float | None
    """Of the cores' time: how long the vector unit stalls on conflicts of any kind."""
    conflicts_pct: dict[str, float]
    """The same by kind."""
    mix_pct: dict[str, float]
    """Of the cores' time, by type of instruction."""


class MemoryUse(Struct, frozen=True, kw_only=True):
    """Idle sides are left out. Over launches every figure is a median."""

    edges: tuple[EdgeUse, ...]
    """In the order of `pipes.EDGES`. One that was not collected is absent; one that is unused has 0 bytes."""
    sides: tuple[SideUse, ...]
    gm: EdgeUse | None
    """Reads and writes of the memory chips, against their peak."""
    l2: EdgeUse | None
    """Reads and writes of all cores, against the peak of L2."""
    l2_hit_pct: float | None
    l2_read_hit_pct: float | None

    def edge(self, edge: str, side: Side | None = None) -> EdgeUse | None:
        """Without `side`, that of the side which moves the most along it."""
        matches = (use for use in self.edges if use.edge == edge and side in (None, use.side))
        return max(matches, key=lambda use: use.bytes, default=None)

    def side(self, side: Side) -> SideUse | None:
        return next((use for use in self.sides if use.side == side), None)


def counts_bytes(kernel: Kernel) -> bool:
    """False where bytes come from an application's bandwidths, by a formula that is not certain."""
    return not (kernel.counters and any(side.traffic_uncertain for side in kernel.counters.sides))


def _has_memory_counters(kernel: Kernel) -> bool:
    """Spares the thousands of kernels of a profile that has pipe counters only."""
    sides = kernel.counters.sides if kernel.counters else ()
    return any(side.traffic or not _MEMORY_METRICS.isdisjoint(side.metrics) for side in sides)


def memory_use(kernel: Kernel) -> MemoryUse | None:
    """None if no trusted counter tells of traffic, the cache, conflicts or types of instruction."""
    if not _has_memory_counters(kernel):
        return None
    sides = working_sides(kernel)
    chip_edges = [use for edge in _CHIP_EDGES if (use := _chip_edge(kernel, sides, edge))]
    core_edges = [use for rows in sides for use in _core_edges(kernel, rows)]
    l2_by_side = l2_is_counted_by_side(sides)
    uses = tuple(_side_use(rows, l2_by_side) for rows in sides)
    l2_hit_pct = hit_pct(sides, "l2")
    if not (chip_edges or core_edges or l2_hit_pct is not None) and not any(
        use.mix_pct or use.conflict_pct is not None for use in uses
    ):
        return None
    peaks = kernel.chip.peaks if kernel.chip else None
    core_traffic = [use for use in core_edges if use.edge in CORE_TRAFFIC]
    return MemoryUse(
        edges=tuple(sorted(chip_edges + core_edges, key=lambda use: EDGES.index(use.edge))),
        sides=uses,
        gm=_level(kernel, "GM", chip_edges, peaks.gm if peaks else None),
        l2=_level(kernel, "L2", core_traffic, peaks.l2 if peaks else None),
        l2_hit_pct=l2_hit_pct,
        l2_read_hit_pct=hit_pct(sides, "l2_read"),
    )


def _sum_known(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def _rated(
    edge: str,
    side: Side | None,
    moved: float,
    rates: tuple[float | None, float | None],
    peak: float | None,
    *,
    listed: bool,
    estimated: bool,
) -> EdgeUse:
    """`rates` are bytes per microsecond: overall, and while the pipe is busy."""
    gbps, active = (None if rate is None else rate * 1e6 / GB for rate in rates)
    share, active_share = (
        100 * rate / peak if rate is not None and peak else None for rate in (gbps, active)
    )
    return EdgeUse(
        edge=edge,
        side=side,
        bytes=moved,
        gbps=gbps,
        active_gbps=active,
        peak_gbps=peak,
        peak_pct=share,
        active_peak_pct=active_share,
        # A peak that the kernel beats is evidently not this chip's.
        peak_certain=listed and peak is not None and max(share or 0, active_share or 0) <= _BEYOND_PEAK_PCT,
        estimated=estimated,
    )


def _whole_chip(kernel: Kernel, edge: str, moved: float, peak: float | None, *, estimated: bool) -> EdgeUse:
    duration = kernel.duration_us
    # The peak of GM depends on the type of memory fitted, which no capture names.
    listed = edge == "L2" and kernel.chip is not None and kernel.chip.peaks_listed and counts_bytes(kernel)
    rate = moved / duration if duration else None
    return _rated(edge, None, moved, (rate, None), peak, listed=listed, estimated=estimated)


def _level(kernel: Kernel, name: str, parts: list[EdgeUse], peak: float | None) -> EdgeUse | None:
    if not parts:
        return None
    moved = sum(part.bytes for part in parts)
    level = _whole_chip(kernel, name, moved, peak, estimated=any(part.estimated for part in parts))
    return _up_to(kernel, level, _sum_known([part.most_bytes for part in parts]))


def _up_to(kernel: Kernel, least: EdgeUse, most_bytes: float | None) -> EdgeUse:
    if most_bytes is None:
        return least
    share = _whole_chip(kernel, least.edge, most_bytes, least.peak_gbps, estimated=True).peak_pct
    capped = None if share is None else max(min(share, 100), least.peak_pct or 0)
    return replace(least, most_bytes=most_bytes, most_peak_pct=capped)


def _miss_share(sides: tuple[SideRows, ...], edge: str) -> float | None:
    reads, both = l2_counts(sides, "l2_read"), l2_counts(sides, "l2")
    if reads is None:
        return None
    hits, requests = reads
    if edge == "L2>GM":
        if both is None:
            return None
        hits, requests = both[0] - hits, both[1] - requests
    return min(max(1 - hits / requests, 0), 1) if requests > 0 else None


def _chip_edge(kernel: Kernel, sides: tuple[SideRows, ...], edge: str) -> EdgeUse | None:
    """Always an estimate: what the profiler files under these edges includes the hits in some versions."""
    asked = _sum_known([rows.total(rows.traffic(_CHIP_EDGES[edge])) for rows in sides])
    missed = _miss_share(sides, edge)
    if asked is None or missed is None:
        return None
    peaks = kernel.chip.peaks if kernel.chip else None
    least = _whole_chip(kernel, edge, asked * missed, peaks.gm if peaks else None, estimated=True)
    return _up_to(kernel, least, asked)


def _core_time_us(kernel: Kernel, counters: SideCounters, by_launch: bool) -> Values | None:
    """Per row: the time that its bytes took, summed over the cores that moved them."""
    chip, clock = kernel.chip, kernel.clock_mhz
    if not by_launch and (counters.time_us > 0).any():
        return counters.time_us
    if clock and (counters.cycles > 0).any():
        return counters.cycles / clock
    blocks = side_blocks(kernel, counters.side)
    if by_launch and blocks and chip:
        cores = chip.fewest_cores(counters.side)
        if blocks <= cores or chip.cube_cores:
            return counters.time_us * blocks / math.ceil(blocks / cores)
    return counters.cycles / chip.clock_mhz if chip and chip.clock_mhz else None


def _core_edges(kernel: Kernel, rows: SideRows) -> list[EdgeUse]:
    counters, chip = rows.counters, kernel.chip
    time_us = _core_time_us(kernel, counters, rows.load.rows_are == "launches")
    peaks = chip.peaks.edges if chip and chip.peaks else {}
    uses = []
    for edge in EDGES:
        traffic = None if edge in _CHIP_EDGES else rows.traffic(edge)
        if (moved := rows.total(traffic)) is None:
            continue
        pipe, active = EDGE_PIPES.get(edge, ""), None
        if time_us is not None and moved and rows.load.busy_pct.get(pipe, 0) >= 100 * _LEAST_ACTIVE_SHARE:
            active = rows.quotient(traffic, time_us * counters.share[pipe])
        rates = rows.quotient(traffic, time_us), active
        listed = chip is not None and chip.peaks_listed and not counters.traffic_uncertain
        # No chip counts L1>GM: the profiler derives it, and it is not 0 even on an idle cube.
        estimated = edge == "L1>GM" or edge not in counters.traffic or counters.traffic_uncertain
        uses.append(
            _rated(edge, counters.side, moved, rates, peaks.get(edge), listed=listed, estimated=estimated)
        )
    return uses


def _side_use(rows: SideRows, l2_by_side: bool) -> SideUse:
    metrics = rows.counters.metrics
    copies = {
        pipe: rows.quotient(
            rows.summed(tuple(edge for edge in EDGE_PIPES if EDGE_PIPES[edge] == pipe and edge != "L1>GM")),
            metrics.get(f"{pipe.lower()}_instructions"),
        )
        for pipe in ("MTE2", "MTE1", "MTE3")
    }
    conflicts = rows.percents(_CONFLICTS)
    total = rows.percents({"vec_total_cflt_ratio": "total"}).get("total")
    return SideUse(
        side=rows.counters.side,
        busy_pct=rows.load.busy_pct,
        l2_hit_pct=hit_pct((rows,), "l2") if l2_by_side else None,
        copy_bytes={pipe: size for pipe, size in copies.items() if size},
        conflict_pct=sum(conflicts.values()) if total is None and conflicts else total,
        conflicts_pct=conflicts,
        mix_pct=rows.percents(_MIX),
    )
