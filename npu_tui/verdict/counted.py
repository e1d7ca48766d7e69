"""Facts from the counters beyond the pipes: caches, conflicts, and rates against their peaks."""

import re
from collections.abc import Mapping
from functools import cache

from msgspec import Struct

from npu_tui.analysis.kernel import KernelStats
from npu_tui.analysis.memory import EDGE_PIPES, MemoryUse, SideUse
from npu_tui.analysis.occupancy import SideLoad
from npu_tui.analysis.roofline import rooflines
from npu_tui.model.capture import Kernel
from npu_tui.model.counters import SideCounters, Values
from npu_tui.model.pipes import pipe_named
from npu_tui.verdict.facts import Facts
from npu_tui.verdict.vocabulary import PEAK_FACTS

_LARGEST_L2_BYTES = 192 << 20
"""That of the larger A2 and A3 chips."""
_OTHER_SIDES_PREFIX = {"cube": "aiv_", "vector": "aic_"}


class CounterColumn(Struct, frozen=True):
    """A fact that a pack reads from the counters: the first of `names` that was collected."""

    names: tuple[str, ...]
    as_percent: bool


_OWN_COLUMNS = {"icache_miss_pct": CounterColumn(("icache_miss_rate",), as_percent=True)}


def add_chip_traffic(facts: Facts, kernel: Kernel, memory: MemoryUse) -> None:
    peaks, gm, l2 = kernel.chip.peaks if kernel.chip else None, memory.gm, memory.l2
    facts.put(
        "counters",
        l2_hit_pct=memory.l2_hit_pct,
        gm_peak_pct=gm.peak_pct if gm else None,
        l2_peak_pct=l2.peak_pct if l2 else None,
    )
    if gm and gm.peak_pct is not None:
        least_pct = gm.peak_pct * _share_past_l2(memory)
        facts.put("counters", gm_least_pct=least_pct, traffic_pct=gm.most_peak_pct or gm.peak_pct)
    elif l2 and l2.gbps is not None and peaks:
        # Without a hit rate all of the cores' traffic may reach the memory, up to what that can serve.
        facts.put("counters", traffic_pct=min(100 * l2.gbps / peaks.gm, 100))


def _share_past_l2(memory: MemoryUse) -> float:
    """The least share of the estimated traffic that reaches memory: a write that misses can stay in L2."""
    written = memory.edge("L2>GM")
    if not (memory.gm and memory.gm.bytes and written):
        return 1
    return 1 - min(written.bytes, _LARGEST_L2_BYTES) / memory.gm.bytes


def add_counter_facts(
    facts: Facts, stats: KernelStats, memory: MemoryUse | None, columns: Mapping[str, CounterColumn]
) -> None:
    counters = stats.kernel.counters
    load = next((load for load in stats.active("counters") if load.side == facts.side), None)
    if counters is None or counters.distrust or load is None or (rows := counters.side(load.side)) is None:
        return
    for name, column in {**_OWN_COLUMNS, **columns}.items():
        for written in column.names:
            if not counters.shared_core and written.lower().startswith(_OTHER_SIDES_PREFIX[load.side]):
                continue
            values = _column(rows, load, written)
            if values is not None and (pooled := load.pool(values)) is not None:
                scale = 100 if column.as_percent or written.endswith("(%)") else 1
                facts.put("counters", **{name: scale * pooled})
                facts.rows[name] = scale, values
                break
    if memory is not None and (use := memory.side(load.side)):
        _add_side_traffic(facts, stats.kernel, memory, use)


@cache
def _key_and_pipe(written: str) -> tuple[str, str | None]:
    """A column's name without its side and unit, and the pipe that it is about."""
    key = re.sub(r"^ai(?:[cv]|core)?_|\(.*\)$", "", written.lower())
    return key, pipe_named(re.sub("_ratio$|_time$|utilization$", "", key))


def _column(rows: SideCounters, load: SideLoad, written: str) -> Values | None:
    """The readers keep times and pipes apart from the other metrics."""
    key, pipe = _key_and_pipe(written)
    if (share := load.share.get(pipe or "")) is not None:
        return share * rows.time_us if key.endswith("_time") else share
    if key in rows.metrics:
        return rows.metrics[key]
    return {"time": rows.time_us, "total_cycles": rows.cycles}.get(key)


def _add_side_traffic(facts: Facts, kernel: Kernel, memory: MemoryUse, use: SideUse) -> None:
    facts.put(
        "counters",
        conflict_pct=use.conflict_pct,
        fp32_pct=use.mix_pct.get("vector fp32"),
        mte2_copy_bytes=use.copy_bytes.get("MTE2"),
        mte3_copy_bytes=use.copy_bytes.get("MTE3"),
    )
    facts.put("counters", copy_bytes=_copy_bytes(facts.pipes, use.copy_bytes))
    if facts.values.get("cube_pct"):
        roofs = (line for line in rooflines(kernel, memory).lines if line.side == "cube")
        shares = [100 * line.ops / line.peak_ops for line in roofs if line.peak_certain]
        facts.put("counters", cube_peak_pct=max(shares, default=None))
    for pipe, name in PEAK_FACTS.items():
        # Edges of one pipe share its time, so their shares of their peaks add up.
        edges = [edge for edge in memory.edges if edge.side == use.side and EDGE_PIPES.get(edge.edge) == pipe]
        if shares := [edge.active_peak_pct for edge in edges if edge.active_peak_pct is not None]:
            facts.put("counters", **{name: sum(shares)})


def _copy_bytes(busy_pct: Mapping[str, float], copy_bytes: Mapping[str, float]) -> float | None:
    """The size of the copy that takes the time: that of loads or of stores, whichever are busier."""
    return copy_bytes.get("MTE3" if busy_pct.get("MTE3", 0) > busy_pct.get("MTE2", 0) else "MTE2")
