"""The seven metric sections of an on-board profile, worked out from a run's events.

Each section is a function from one side of a row to its columns. `*` stands for the side's prefix.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from npu_tui.model.pipes import SIDES, Side
from sample_data.runs import Core, Run

Columns = dict[str, float | None]

_PREFIXES = {"cube": "aic", "vector": "aiv"}
_PIPES = {
    "cube": {
        "CUBE": "cube",
        "SCALAR": "scalar",
        "MTE1": "mte1",
        "MTE2": "mte2",
        "MTE3": "mte3",
        "FIXP": "fixpipe",
    },
    "vector": {"VECTOR": "vec", "SCALAR": "scalar", "MTE2": "mte2", "MTE3": "mte3"},
}
_CARRIES = {
    "MTE1": ("L1>L0A", "L1>L0B"),
    "MTE2": ("GM>L1", "GM>UB"),
    "MTE3": ("UB>GM",),
    "FIXP": ("L0C>GM",),
}
_READS, _WRITES = ("GM>L1", "GM>UB"), ("UB>GM", "L0C>GM")

# The model has no caches or banks. These are plausible for data that fits in L2 and a loop that fits in
# the instruction cache.
_L2_MISS_RATE = 0.12
_ICACHE_MISS_RATE = 2e-3
_CONFLICT_SHARE = 0.01


def _sum(counters: Iterable[Counter[str]]) -> Counter[str]:
    return sum(counters, Counter())


class Row:
    """The counters of one core or, in a summary, of all the cores of a side."""

    def __init__(self, run: Run, side: Side, cores: Sequence[Core]) -> None:
        self.side, self.is_a5, self.chip, self._mhz = side, run.chip.family == "a5", run.chip, run.clock_mhz
        self.cycles = sum(core.cycles for core in cores)
        self.busy, self.waited = _sum(core.busy for core in cores), _sum(core.waited for core in cores)
        self.issued, self._traffic = _sum(core.issued for core in cores), _sum(core.traffic for core in cores)
        # A mix kernel's bandwidths are over the whole task; any other's are over the row's own time.
        self._window_us = run.duration_us if run.kind == "mix" else self.us(self.cycles)

    def us(self, cycles: int) -> float:
        return cycles / self._mhz

    def ratio(self, cycles: float) -> float:
        return cycles / self.cycles

    def moved(self, *edges: str) -> int:
        return sum(self._traffic[edge] for edge in edges)

    def bandwidth(self, *edges: str) -> float:
        return _gb_per_second(self.moved(*edges), self._window_us)


def _gb_per_second(size: int, us: float) -> float:
    return size / 2**30 / (us / 1e6) if us else 0.0


def _pipes(row: Row) -> Columns:
    columns: Columns = {}
    for pipe, name in _PIPES[row.side].items():
        busy_us = row.us(row.busy[pipe])
        columns |= {f"*_{name}_time(us)": busy_us, f"*_{name}_ratio": row.ratio(row.busy[pipe])}
        if pipe in _CARRIES and (row.is_a5 or row.side == "vector" or pipe in ("MTE3", "FIXP")):
            columns[f"*_{name}_active_bw(GB/s)"] = _gb_per_second(row.moved(*_CARRIES[pipe]), busy_us)
    return columns | {"*_icache_miss_rate": _ICACHE_MISS_RATE}


def _arithmetic(row: Row) -> Columns:
    cube, vector, count = row.ratio(row.busy["CUBE"]), row.ratio(row.busy["VECTOR"]), row.issued["CUBE"]
    if row.side == "cube":
        kinds: Columns = {"fp_ratio": cube, "int_ratio": 0.0}
        if not row.is_a5:
            kinds = {"fp16_ratio": cube, "int8_ratio": 0.0, "fops": count * 8192}
        counts: Columns = {"total_instr_number": count, "fp_instr_number": count, "int_instr_number": 0}
        return {"*_cube_ratio": cube} | {f"*_cube_{name}": value for name, value in (kinds | counts).items()}
    repeats = row.moved("VECTOR>UB") // 256
    if row.is_a5:
        return {
            "*_vec_ratio": vector,
            "*_simd_vf_ratio": vector,
            "*_vec_sfu_ratio": 0.0,
            "*_simt_vf_ratio": 0.0,
            "*_simd_vf_time": row.us(row.busy["VECTOR"]),
            "*_simt_vf_time": 0.0,
            "*_simd_vf_ipc": repeats / max(row.busy["VECTOR"], 1),
            "*_simt_vf_ipc": 0.0,
        }
    unused: Columns = {f"*_vec_{kind}_ratio": 0.0 for kind in ("fp16", "int32", "int16", "misc")}
    return {
        "*_vec_ratio": vector,
        "*_vec_fp32_ratio": row.ratio(repeats),
        **unused,
        "*_vec_fops": 64 * repeats,
    }


def _l2_cache(row: Row) -> Columns:
    """Requests go evenly to the two halves of the cache."""
    requests = {"read": row.moved(*_READS) // 128, "write": row.moved(*_WRITES) // 512}
    misses = {way: 2 * round(count * _L2_MISS_RATE / 2) for way, count in requests.items()}
    hits = {way: requests[way] - misses[way] for way in requests}
    rates: Columns = {f"*_{way}_hit_rate(%)": 100 * hits[way] / max(requests[way], 1) for way in requests}
    columns: Columns = {}
    if row.is_a5:
        for way in requests:
            for half in ("close", "far"):
                counts = {"hit": hits[way] // 2, "miss": misses[way] // 2, "victim": 0}
                columns |= {f"*_{way}_{half}_{outcome}": count for outcome, count in counts.items()}
        return columns | rates
    for port, way, share in (("write", "write", 1), ("r0_read", "read", 2), ("r1_read", "read", 2)):
        columns[f"*_{port}_cache_hit"] = hits[way] // share
        columns[f"*_{port}_cache_miss_allocate"] = misses[way] // share
    return (
        columns | rates | {"*_total_hit_rate(%)": 100 * sum(hits.values()) / max(sum(requests.values()), 1)}
    )


def _bandwidths(row: Row, edges: dict[str, tuple[str, ...]]) -> Columns:
    return {f"*_{name}(GB/s)": row.bandwidth(*summed) for name, summed in edges.items()}


def _memory(row: Row) -> Columns:
    edges: dict[str, tuple[str, ...]]
    if row.side == "cube":
        edges = {"l1_read_bw": _CARRIES["MTE1"], "l1_write_bw": ("GM>L1",)}
        pipes, sized = ["MTE1", "MTE2", "MTE3"], ["GM>L1", "L0C>L1", "L0C>GM"]
    else:
        edges = {"ub_to_gm_bw": ("UB>GM",), "gm_to_ub_bw": ("GM>UB",)}
        pipes, sized = ["MTE2", "MTE3"], ["GM>UB", "UB>GM"]
    columns = _bandwidths(row, edges | {"main_mem_read_bw": _READS, "main_mem_write_bw": _WRITES})
    for pipe in pipes:
        columns[f"*_{pipe.lower()}_instructions"] = row.issued[pipe]
        columns[f"*_{pipe.lower()}_ratio"] = row.ratio(row.busy[pipe])
    columns["read_main_memory_datas(KB)"] = row.moved(*_READS) / 1024
    columns["write_main_memory_datas(KB)"] = row.moved(*_WRITES) / 1024
    if row.side == "cube" and not row.is_a5:
        columns |= {"L1_to_GM_datas(KB)(estimate)": 0.0, "L1_to_GM_bw_usage_rate(%)(estimate)": 0.0}
    peaks = row.chip.peaks.edges if row.chip.peaks else {}
    for edge in sized:
        name, peak = edge.replace(">", "_to_"), peaks.get(edge)
        columns[f"{name}_datas(KB)"] = row.moved(edge) / 1024
        columns[f"{name}_bw_usage_rate(%)"] = 100 * row.bandwidth(edge) / peak if peak else 0.0
    return columns


def _memory_l0(row: Row) -> Columns:
    edges: dict[str, tuple[str, ...]] = {
        "l0a_read_bw": ("L0A>CUBE",),
        "l0a_write_bw": ("L1>L0A",),
        "l0b_read_bw": ("L0B>CUBE",),
        "l0b_write_bw": ("L1>L0B",),
        "l0c_read_bw_cube": ("L0C>CUBE",),
        "l0c_write_bw_cube": ("CUBE>L0C",),
    }
    return _bandwidths(row, edges) if row.side == "cube" else {}


def _memory_ub(row: Row) -> Columns:
    edges: dict[str, tuple[str, ...]] = {
        "ub_read_bw_vector": ("UB>VECTOR",),
        "ub_write_bw_vector": ("VECTOR>UB",),
    }
    if row.is_a5:
        edges |= {"ub_read_bw_gm": ("UB>GM",), "ub_write_bw_gm": ("GM>UB",)}
    else:
        edges |= {"ub_read_bw_scalar": (), "ub_write_bw_scalar": ()}
    return _bandwidths(row, edges) if row.side == "vector" else {}


def _conflicts(row: Row) -> Columns:
    waits: Columns = {
        f"*_{name}_wait_ratio": row.ratio(row.waited[pipe])
        for pipe, name in _PIPES[row.side].items()
        if pipe not in ("SCALAR", "FIXP")
    }
    if row.side == "cube":
        return waits
    conflict = row.ratio(row.busy["VECTOR"] * _CONFLICT_SHARE)
    shares = {"stu": 1, "ldu": 1, "sfu": 0}
    if not row.is_a5:
        shares = {"total": 2, "bankgroup": 1, "bank": 1, "resc": 0, "mte": 0}
    conflicts: Columns = {f"*_vec_{kind}_cflt_ratio": conflict * share for kind, share in shares.items()}
    return conflicts | waits


SECTIONS: dict[str, Callable[[Row], Columns]] = {
    "ArithmeticUtilization": _arithmetic,
    "L2Cache": _l2_cache,
    "Memory": _memory,
    "MemoryL0": _memory_l0,
    "MemoryUB": _memory_ub,
    "PipeUtilization": _pipes,
    "ResourceConflictRatio": _conflicts,
}


def measure(section: str, run: Run, cores: Sequence[Core]) -> Columns:
    """A section's columns over `cores`. Those of a side that has none of them are None."""
    columns: Columns = {}
    for side in SIDES:
        own = [core for core in cores if core.seat.side == side]
        row = Row(run, side, own or cores)
        values = {"*_time(us)": row.us(row.cycles), "*_total_cycles": row.cycles} | SECTIONS[section](row)
        for pattern, value in values.items():
            name = pattern.replace("*", _PREFIXES[side])
            if own and value is not None:
                columns[name] = (columns.get(name) or 0) + value
            else:
                columns.setdefault(name, None)
    return columns
