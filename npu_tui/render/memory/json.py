"""`kernels[].memory` of the JSON report. docs/memory.md explains the main keys."""

from typing import Literal

from msgspec import Struct

from npu_tui.analysis.memory import EdgeUse, MemoryUse, SideUse
from npu_tui.analysis.roofline import RooflineSource
from npu_tui.analysis.throughput import SampledPath
from npu_tui.render.document.json import copied
from npu_tui.service.assess.memory import KernelMemory

_NO_USE = MemoryUse(edges=(), sides=(), gm=None, l2=None, l2_hit_pct=None, l2_read_hit_pct=None)


class RooflineJson(Struct):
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


class MemoryJson(Struct):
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
    return copied(
        MemoryJson,
        memory.use or _NO_USE,
        roofline_source=memory.rooflines.source,
        rooflines=[
            copied(RooflineJson, line, ops_are_lower_estimate=False) for line in memory.rooflines.lines
        ],
        sampled=memory.sampled,
    )
