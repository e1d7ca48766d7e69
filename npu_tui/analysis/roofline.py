"""Where a kernel stands under its roofs: by the profiler's own rooflines, its counters or its shapes."""

import math
from typing import Literal

from msgspec import Struct

from npu_tui.analysis.floor.least_time import Floor, kernel_floor
from npu_tui.analysis.floor.missing import NoFloor
from npu_tui.analysis.memory import MemoryUse
from npu_tui.analysis.side_rows import SideRows, working_sides
from npu_tui.model.capture import Kernel
from npu_tui.model.chips import CHIPS, GB, Chip
from npu_tui.model.language import marked
from npu_tui.model.pipes import SIDES, Side

RooflineSource = Literal["profiler", "counters", "shapes"]

_OPERATIONS: dict[Side, str] = {"cube": "cube_ops", "vector": "vec_fops"}
_OPS_PER_CYCLE: dict[Side, dict[str, int]] = {
    "cube": {"cube_fp_instr_number": 8192, "cube_int_instr_number": 16384},
    "vector": {
        "vec_fp16_ratio": 128, "vec_fp32_ratio": 64, "vec_int32_ratio": 64,
        "vec_int16_ratio": 128, "vec_misc_ratio": 32,
    },
}  # fmt: skip
"""Of one core, by the metric that tells how much of a type was run. The first is for an unknown mix."""


class Roofline(Struct, frozen=True, kw_only=True):
    title: str
    side: Side | None = None
    bandwidth: float
    """Bytes per second."""
    peak_ops: float
    """Operations per second, like `ops`."""
    intensity: float
    """Operations per byte."""
    ops: float
    peak_certain: bool = True
    ops_are_upper_estimate: bool = False
    bytes_estimated: bool = False

    @property
    def ridge(self) -> float:
        """The intensity at which the two roofs meet."""
        return self.peak_ops / self.bandwidth

    @property
    def limit(self) -> Literal["memory", "compute"]:
        """The roof above the kernel. It limits the kernel only if `roof_pct` is high."""
        return "memory" if self.intensity < self.ridge else "compute"

    @property
    def roof_pct(self) -> float:
        return 100 * self.ops / self.roof_at(self.intensity)

    def roof_at(self, intensity: float) -> float:
        return min(self.peak_ops, self.bandwidth * intensity)


class Rooflines(Struct, frozen=True):
    lines: tuple[Roofline, ...]
    """The one nearest to its roof first."""
    source: RooflineSource | None = None
    missing: str | None = None
    """Why there are none. It is translated where it is shown."""


def rooflines(kernel: Kernel, memory: MemoryUse | None, floor: Floor | NoFloor | None = None) -> Rooflines:
    """`floor` is `kernel_floor(kernel)`, where the caller has it."""
    written = [
        Roofline(
            title=point.title,
            side=next((side for side in SIDES if side in point.title.lower()), None),
            bandwidth=point.bandwidth,
            peak_ops=point.peak_ops,
            intensity=point.intensity,
            ops=point.ops,
        )
        for point in kernel.rooflines
    ]
    if lines := _ranked(written):
        return Rooflines(lines, "profiler")
    if lines := _ranked(_from_counters(kernel, memory)):
        return Rooflines(lines, "counters")
    floor = floor or kernel_floor(kernel)
    if isinstance(floor, Floor) and (lines := _ranked(_from_shapes(floor))):
        return Rooflines(lines, "shapes")
    return Rooflines((), missing=_why_none(kernel, floor))


def _why_none(kernel: Kernel, floor: Floor | NoFloor) -> str:
    if kernel.chip is None or kernel.chip.peaks is None:
        return marked("This chip's peaks are not known.")
    if isinstance(floor, NoFloor) and floor.needs_tensors and kernel.kind != "vector":
        return marked("Give --tensors for one, or collect with `msprof op --aic-metrics=Roofline`.")
    return marked("Its operations are not known. `msprof op --aic-metrics=Roofline` counts them.")


def _from_counters(kernel: Kernel, memory: MemoryUse | None) -> list[Roofline]:
    chip = _with_cores(kernel.chip)
    if memory is None or chip is None or not kernel.duration_us:
        return []
    return [
        line
        for rows in working_sides(kernel)
        for side, metric in _OPERATIONS.items()
        if (ops := rows.total(rows.counters.metrics.get(metric)))
        for line in _counted(kernel, chip, memory, side, rows, ops)
    ]


def _from_shapes(floor: Floor) -> list[Roofline]:
    """Its roofs are the floor's. Only the cube's operations can be counted from shapes."""
    cube, terms_us = floor.work.cube, floor.terms_us
    if cube is None or cube.estimate or not floor.measured_us or "l2" not in terms_us:
        return []
    memory_us = max(floor.memory_us, terms_us["l2"])
    line = Roofline(
        title="Cube, L2" if memory_us == terms_us["l2"] else "Cube, GM + L2",
        side="cube",
        bandwidth=1e6 * floor.bytes / memory_us,
        peak_ops=1e6 * floor.rates.operations_per_us(cube.dtype),
        intensity=cube.operations / floor.bytes,
        ops=1e6 * cube.operations / floor.measured_us,
        peak_certain=floor.rates.basis == "named" and floor.bound == "compute",
    )
    return [line]


def _ranked(lines: list[Roofline]) -> tuple[Roofline, ...]:
    """Without those that have no place on logarithmic axes."""
    drawable = [
        line
        for line in lines
        if all(1e-30 < value < 1e30 for value in (line.bandwidth, line.peak_ops, line.intensity, line.ops))
    ]
    return tuple(sorted(drawable, key=lambda line: -line.roof_pct))


def _with_cores(chip: Chip | None) -> Chip | None:
    """The chip or, where only its family is known, the largest of those whose peaks it borrows."""
    if chip is None or chip.peaks is None:
        return None
    siblings = (each for each in CHIPS if each.peaks == chip.peaks)
    return chip if chip.cube_cores else max(siblings, key=lambda each: each.cube_cores or 0, default=None)


def _ops_per_cycle(side: Side, rows: SideRows) -> float | None:
    """The mean over the types that were run."""
    metrics, widths = rows.counters.metrics, _OPS_PER_CYCLE[side]
    weights = {name: rows.load.pool(metrics[name]) or 0 for name in widths if name in metrics}
    total = sum(weights.values())
    return sum(widths[name] * weight for name, weight in weights.items()) / total if total > 0 else None


def _counted(
    kernel: Kernel, chip: Chip, memory: MemoryUse, side: Side, rows: SideRows, ops: float
) -> list[Roofline]:
    width = _ops_per_cycle(side, rows)
    clock_hz = 1e6 * (kernel.clock_mhz or chip.clock_mhz or math.nan)
    peak_ops = (width or next(iter(_OPS_PER_CYCLE[side].values()))) * clock_hz * chip.fewest_cores(side)
    compute_certain = width is not None and chip is kernel.chip
    # Both sides draw on the same memory, so each is set against the bytes of the whole kernel.
    return [
        Roofline(
            title=f"{side.capitalize()}, {level.edge}",
            side=side,
            bandwidth=level.peak_gbps * GB,
            peak_ops=peak_ops,
            intensity=ops / level.bytes,
            ops=ops / (kernel.duration_us or math.nan) * 1e6,
            peak_certain=compute_certain
            and (level.peak_certain or ops / level.bytes * level.peak_gbps * GB >= peak_ops),
            ops_are_upper_estimate=side == "vector",
            bytes_estimated=level.estimated,
        )
        for level in (memory.gm, memory.l2)
        if level and level.bytes and level.peak_gbps
    ]
