"""The floor: the longest of the times that the cube, memory, L2 and the launch each need at their peak."""

import math
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.floor.cube_time import cube_busy_us, working_share
from npu_tui.analysis.floor.matmul import Matmul
from npu_tui.analysis.floor.missing import NoFloor
from npu_tui.analysis.floor.rates import Rates, rates_of
from npu_tui.analysis.floor.work import ESTIMATE_REASONS, CubeWork, Estimate, Workload
from npu_tui.analysis.floor.workload import workload_of
from npu_tui.model.capture import Kernel
from npu_tui.model.language import in_sequence, tr
from npu_tui.model.operators import operator_named
from npu_tui.model.tensors import FP16, HF32
from npu_tui.model.units import byte_size, figure, microseconds

Bound = Literal["compute", "memory", "l2", "launch"]

NEAR_LIMIT_PCT = 80
"""From here on, no tuning step that was measured on hardware gained more than 1.08x."""
LAUNCH_US = 0.9
"""The shortest task that was seen on a device took 0.92 us."""
_CLEARLY_SOONER = 0.95
"""Counters and clocks are rounded, so a time above this share of another may be the same."""


class Floor(Struct, frozen=True, kw_only=True):
    us: float
    bound: Bound
    measured_us: float | None
    """The time that is set against it: the median launch or, without one, the trace's longest core."""
    terms_us: dict[Bound, float]
    """Each limit's own time. One that does not apply is absent."""
    work: Workload
    rates: Rates
    cold: bool = False
    """The memory term is that of weights which start in memory, and not in L2."""

    @property
    def estimates(self) -> tuple[Estimate, ...]:
        """What the limit that sets the floor rests on, beside the shapes and the chip."""
        if self.bound == "compute":
            reasons = [self.work.cube.estimate if self.work.cube else None]
        elif self.bound == "launch":
            reasons = []
        else:
            reasons = [self.work.bytes_estimate, "cold" if self.streams_weights else None]
        return tuple(filter(None, reasons))

    @property
    def estimated(self) -> bool:
        """A kernel may beat such a floor."""
        return bool(self.estimates)

    @property
    def estimate_words(self) -> str:
        """Why it is an estimate; empty if it is none."""
        return in_sequence(tr(ESTIMATE_REASONS[estimate]) for estimate in self.estimates)

    @property
    def streams_weights(self) -> bool:
        """Reading its weights, or attention's cache, from memory sets the floor."""
        return self.cold and self.bound == "memory"

    @property
    def reached_pct(self) -> float | None:
        return 100 * self.us / self.measured_us if self.measured_us else None

    @property
    def most_speedup(self) -> float | None:
        """For these shapes and types."""
        return self.measured_us / self.us if self.measured_us else None

    @property
    def firm_pct(self) -> float | None:
        """`reached_pct` without estimates, and without L2, whose listed rate real kernels have beaten."""
        firm_us = self.terms_us.get("launch", 0)
        if self.work.cube and not self.work.cube.estimate:
            firm_us = max(firm_us, self.cube_us or 0)
        if not self.work.bytes_estimate:
            firm_us = max(firm_us, terms_of(self.work, self.rates).get("memory", 0))
        return 100 * firm_us / self.measured_us if self.measured_us else None

    @property
    def near_limit(self) -> bool:
        """Little is left. Never true by the L2 term alone, or by an estimate."""
        return (self.firm_pct or 0) >= NEAR_LIMIT_PCT

    @property
    def bytes(self) -> int:
        return self.work.read_bytes + self.work.written_bytes

    @property
    def matmul(self) -> Matmul | None:
        return self.work.matmul

    @property
    def operations(self) -> int | None:
        """The cube's. Matmuls, attention and convolutions have a count."""
        return self.work.cube.operations if self.work.cube else None

    @property
    def cube_us(self) -> float | None:
        """The operations at the cube's peak."""
        return self.terms_us.get("compute")

    @property
    def memory_us(self) -> float:
        """The bytes that L2 cannot serve, at memory's peak."""
        return self.terms_us.get("memory", 0)

    @property
    def cold_us(self) -> float:
        """The floor if no input starts in L2: an estimate for a kernel that runs alone, never a bound."""
        rate = self.rates.gm_bytes_per_us
        moved = self.work.read_bytes + max(0, self.work.written_bytes - self.rates.l2_bytes)
        return max(self.us, moved / rate if rate else 0)

    @property
    def tb_per_s(self) -> float | None:
        """The bytes that it needs, over its time."""
        return self.bytes / self.measured_us / 1e6 if self.measured_us else None

    @property
    def tflops(self) -> float | None:
        return self.operations / self.measured_us / 1e6 if self.operations and self.measured_us else None

    @property
    def peak_tflops(self) -> float | None:
        return self.rates.operations_per_us(self.work.cube.dtype) / 1e6 if self.work.cube else None

    @property
    def operations_unit(self) -> str:
        return "TOPS" if self.work.cube and "int" in self.work.cube.dtype.short else "TFLOPS"

    @property
    def formula(self) -> str:
        return self.formula_of(self.bound)

    def formula_of(self, bound: Bound) -> str:
        """One of `terms_us`, with this kernel's numbers."""
        if bound == "compute" and self.work.cube:
            if self.work.cube.estimate == "cube_time":
                return tr("the cube's busy time")
            factors = " x ".join(f"{factor:.1f}".removesuffix(".0") for factor in self.work.cube.factors)
            return f"{factors} / {figure(self.peak_tflops, 4)} {self.operations_unit}"
        if bound == "memory":
            rate = figure((self.rates.gm_bytes_per_us or 0) / 1e6)
            if self.cold and self.work.experts > 1:
                each = byte_size(self.work.weight_bytes / self.work.experts)
                return f"{self.work.experts} x {each} / {rate} TB/s"
            if self.cold:
                return f"{byte_size(self.work.weight_bytes)} / {rate} TB/s"
            return f"({byte_size(self.bytes)} - {byte_size(self.rates.l2_bytes)} L2) / {rate} TB/s"
        if bound == "l2":
            return f"{byte_size(self.bytes)} / {figure((self.rates.l2_bytes_per_us or 0) / 1e6)} TB/s"
        return tr("the shortest launch")

    def doubts(self) -> Iterator[str]:
        """Why the true floor may be lower."""
        rates = self.rates
        if self.bound == "memory" and (rates.other_gm_bytes_per_us or 0) > (rates.gm_bytes_per_us or 0):
            rate = figure((rates.other_gm_bytes_per_us or 0) / 1e6)
            yield tr("Some chips like this one have memory of {rate} TB/s, and a lower floor.", rate=rate)
        if self.bound == "compute" and self.work.cube and self.work.cube.dtype.short == "fp32":
            yield tr("In HF32 mode the cube is twice as fast. For that floor, give the inputs' type as hf32.")
        if self.estimated:
            yield tr("This floor is an estimate. {reason}", reason=self.estimate_words)
        if rates.borrowed and self.bound in ("memory", "l2"):
            yield tr("The memory figures are those of a similar chip.")


def kernel_floor(kernel: Kernel, measured_us: float | None = None) -> Floor | NoFloor:
    """Needs no counters and no trace. `measured_us` stands in for the kernel's duration."""
    if not kernel.runs_on_cores:
        return NoFloor("not_on_cores")
    work, rates = workload_of(kernel), rates_of(kernel)
    if isinstance(work, NoFloor):
        return work
    if rates is None:
        return NoFloor("no_chip")
    measured_us = measured_us or kernel.duration_us or None
    work = _with_cube_time(kernel, work, rates, measured_us)
    terms_us = terms_of(work, rates)
    cold_us = _cold_weights_us(kernel, work, rates)
    # A prefetch can beat the cold time. The floor is then the one that allows for L2.
    cold = terms_us.get("memory", 0) < cold_us <= (measured_us or cold_us)
    if cold:
        terms_us["memory"] = cold_us
    # Where memory's rate is unknown, only work for the cube that outlasts a launch says anything.
    if not terms_us or (not rates.gm_bytes_per_us and terms_us.get("compute", 0) < LAUNCH_US):
        return NoFloor("no_peaks", {"chip": kernel.chip.label if kernel.chip else rates.chip})
    if _includes_launch(kernel, measured_us):
        terms_us["launch"] = LAUNCH_US
    bound = max(terms_us, key=terms_us.__getitem__)
    floor = Floor(
        us=terms_us[bound],
        bound=bound,
        measured_us=measured_us,
        terms_us=terms_us,
        work=work,
        rates=rates,
        cold=cold,
    )
    if measured_us and floor.us > measured_us:
        times = {"floor": microseconds(floor.us), "measured": microseconds(measured_us)}
        if floor.estimated:
            return NoFloor("estimate_beaten", {**times, "reason": floor.estimate_words})
        return NoFloor("beaten", {**times, "chip": rates.chip})
    # Its bytes alone would promise a gain that the cube does not allow.
    if work.uncounted and not floor.near_limit:
        return NoFloor("uncounted", {"operator": kernel.operator or kernel.name})
    return floor


def _includes_launch(kernel: Kernel, measured_us: float | None) -> bool:
    """A simulator's time and a trace's span begin after the launch."""
    timed_with_launch = kernel.mode != "simulator" and kernel.timing not in (None, "trace")
    return timed_with_launch and (measured_us or LAUNCH_US) >= LAUNCH_US


def _cold_weights_us(kernel: Kernel, work: Workload, rates: Rates) -> float:
    if not (kernel.cold_weights and rates.gm_bytes_per_us):
        return 0
    return work.weight_bytes / rates.gm_bytes_per_us


def _with_cube_time(kernel: Kernel, work: Workload, rates: Rates, measured_us: float | None) -> Workload:
    """The cube cannot have done more than its busy time allows, whatever the shapes suggest."""
    if not work.uses_cube or not measured_us:
        return work
    busy_us = cube_busy_us(kernel, measured_us)
    cube = work.cube
    if cube and _runs_in_hf32(kernel, cube, rates, busy_us, measured_us):
        cube = replace(cube, dtype=HF32)
        work = replace(work, cube=cube, matmul=work.matmul and replace(work.matmul, dtype=HF32))
    counted_us = cube.operations / rates.operations_per_us(cube.dtype) if cube else math.inf
    if counted_us <= min(measured_us, (busy_us or math.inf) / _CLEARLY_SOONER):
        return work
    if cube and cube.estimate == "rows":
        # A grouped matmul's rows were only its capacity. Its weights still give a floor.
        return replace(work, cube=None)
    is_attention = operator_named(kernel.operator or "").cube == "attention"
    # A count that should be exact, and exceeds the whole time, shows wrong tensors or a wrong chip.
    if busy_us is None or (counted_us > measured_us and not is_attention):
        return work
    dtype = cube.dtype if cube else FP16
    operations = busy_us * working_share(kernel, rates) * rates.operations_per_us(dtype)
    done = CubeWork((round(operations),), dtype, "cube_time")
    return replace(work, cube=done, uncounted=False)


def _runs_in_hf32(
    kernel: Kernel, cube: CubeWork, rates: Rates, busy_us: float | None, measured_us: float
) -> bool:
    """The tensors are fp32 in that mode too. It shows where the cube is done sooner than fp32 allows.

    Without the cube's time, the profiler's flag is believed.
    """
    if cube.dtype.short != "fp32":
        return False
    if busy_us is None and kernel.allows_hf32:
        return True
    fp32_us = cube.operations / rates.operations_per_us(cube.dtype)
    return fp32_us / 2 <= (busy_us or measured_us) < _CLEARLY_SOONER * fp32_us


def terms_of(work: Workload, rates: Rates) -> dict[Bound, float]:
    """Inputs can be in L2 at the start, and results can stay there, so memory is spared that much."""
    moved = work.read_bytes + work.written_bytes
    terms: dict[Bound, float] = {}
    if work.cube and work.cube.operations:
        terms["compute"] = work.cube.operations / rates.operations_per_us(work.cube.dtype)
    if rates.gm_bytes_per_us and moved > rates.l2_bytes:
        terms["memory"] = (moved - rates.l2_bytes) / rates.gm_bytes_per_us
    if rates.l2_bytes_per_us and moved:
        terms["l2"] = moved / rates.l2_bytes_per_us
    return terms
