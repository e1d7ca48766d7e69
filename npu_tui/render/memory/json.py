"""`kernels[].memory` of the JSON report. docs/memory.md lists the keys."""

from typing import Literal, TypedDict

from npu_tui.analysis.memory import EdgeUse, MemoryUse, SideUse
from npu_tui.analysis.roofline import Roofline, RooflineSource
from npu_tui.analysis.throughput import SampledPath
from npu_tui.service.assess.memory import KernelMemory

_NO_USE = MemoryUse(edges=(), sides=(), gm=None, l2=None, l2_hit_pct=None, l2_read_hit_pct=None)


class RooflineJson(TypedDict):
    title: str
    bandwidth: float
    peak_ops: float
    intensity: float
    ops: float
    peak_certain: bool
    ops_are_upper_estimate: bool
    ops_are_lower_estimate: bool
    bytes_estimated: bool
    limit: Literal["memory", "compute"]
    roof_pct: float


class MemoryJson(TypedDict):
    edges: list[EdgeUse]
    sides: list[SideUse]
    gm: EdgeUse | None
    l2: EdgeUse | None
    l2_hit_pct: float | None
    l2_read_hit_pct: float | None
    roofline_source: RooflineSource | None
    rooflines: list[RooflineJson]
    sampled: list[SampledPath]


def memory_json(memory: KernelMemory) -> MemoryJson | None:
    """None if nothing is known."""
    if memory.use is None and not (memory.rooflines.lines or memory.sampled):
        return None
    use = memory.use or _NO_USE
    return {
        "edges": list(use.edges),
        "sides": list(use.sides),
        "gm": use.gm,
        "l2": use.l2,
        "l2_hit_pct": use.l2_hit_pct,
        "l2_read_hit_pct": use.l2_read_hit_pct,
        "roofline_source": memory.rooflines.source,
        "rooflines": [_roofline(line) for line in memory.rooflines.lines],
        "sampled": list(memory.sampled),
    }


def _roofline(line: Roofline) -> RooflineJson:
    return {
        "title": line.title,
        "bandwidth": line.bandwidth,
        "peak_ops": line.peak_ops,
        "intensity": line.intensity,
        "ops": line.ops,
        "peak_certain": line.peak_certain,
        "ops_are_upper_estimate": line.ops_are_upper_estimate,
        "ops_are_lower_estimate": False,
        "bytes_estimated": line.bytes_estimated,
        "limit": line.limit,
        "roof_pct": line.roof_pct,
    }
