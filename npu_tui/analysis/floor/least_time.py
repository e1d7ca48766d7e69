"""The floor: the longest of the times that the cube, memory, L2 and the launch each need at their peak."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.floor.missing import NoFloor
from npu_tui.analysis.floor.operators import Matmul, Workload, workload_of
from npu_tui.analysis.floor.rates import Rates, rates_of
from npu_tui.analysis.occupancy import counter_loads
from npu_tui.model.capture import Kernel
from npu_tui.model.language import tr
from npu_tui.model.tensors import HF32
from npu_tui.model.units import byte_size, figure, microseconds

Bound = Literal["compute", "memory", "l2", "launch"]

NEAR_LIMIT_PCT = 80
"""From here on, no tuning step that was measured on hardware gained more than 1.08x."""
LAUNCH_US = 0.9
"""The shortest task that was seen on a device took 0.92 us."""
_CLEARLY_SOONER = 0.95


class Floor(Struct, frozen=True, kw_only=True):
    us: float
    bound: Bound
    measured_us: float | None
    """The time that is set against it: the median launch or, without one, the trace's longest core."""
    terms_us: dict[Bound, float]
    """Each limit's own time. One that does not apply is absent."""
    work: Workload
    rates: Rates

    @property
    def reached_pct(self) -> float | None:
        return 100 * self.us / self.measured_us if self.measured_us else None

    @property
    def most_speedup(self) -> float | None:
        """For these shapes and types."""
        return self.measured_us / self.us if self.measured_us else None

    @property
    def firm_pct(self) -> float | None:
        """`reached_pct` without the L2 term, whose listed rate real kernels have beaten."""
        firm_us = max((us for bound, us in self.terms_us.items() if bound != "l2"), default=0)
        return 100 * firm_us / self.measured_us if self.measured_us else None

    @property
    def near_limit(self) -> bool:
        """Little is left. Never true by the L2 term alone."""
        return (self.firm_pct or 0) >= NEAR_LIMIT_PCT

    @property
    def bytes(self) -> int:
        return self.work.read_bytes + self.work.written_bytes

    @property
    def matmul(self) -> Matmul | None:
        return self.work.matmul

    @property
    def operations(self) -> int | None:
        """The cube's. Only a matmul has a count."""
        return self.matmul.operations if self.matmul else None

    @property
    def cube_us(self) -> float | None:
        """The operations at the cube's peak."""
        return self.terms_us.get("compute")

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
        return self.rates.operations_per_us(self.matmul.dtype) / 1e6 if self.matmul else None

    @property
    def operations_unit(self) -> str:
        return "TOPS" if self.matmul and "int" in self.matmul.dtype.short else "TFLOPS"

    @property
    def formula(self) -> str:
        return self.formula_of(self.bound)

    def formula_of(self, bound: Bound) -> str:
        """One of `terms_us`, with this kernel's numbers."""
        if bound == "compute" and (matmul := self.matmul):
            sides = [matmul.m, matmul.n, matmul.k]
            factors = [2, *sides] if matmul.batch == 1 else [2, matmul.batch, *sides]
            return f"{' x '.join(map(str, factors))} / {figure(self.peak_tflops, 4)} {self.operations_unit}"
        if bound == "memory":
            rate = figure((self.rates.gm_bytes_per_us or 0) / 1e6)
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
        if self.bound == "compute" and self.matmul and self.matmul.dtype.short == "fp32":
            yield tr("In HF32 mode the cube is twice as fast. For that floor, give the inputs' type as hf32.")
        if self.work.grouped:
            yield tr("All rows are counted. If the groups hold only some of them, the true floor is lower.")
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
    if work.matmul and measured_us and _runs_in_hf32(kernel, work.matmul, rates, measured_us):
        work = replace(work, matmul=replace(work.matmul, dtype=HF32))
    terms_us = _terms_us(work, rates)
    # Where memory's rate is unknown, only work for the cube that outlasts a launch says anything.
    if not terms_us or (not rates.gm_bytes_per_us and terms_us.get("compute", 0) < LAUNCH_US):
        return NoFloor("no_peaks", {"chip": kernel.chip.label if kernel.chip else rates.chip})
    if _includes_launch(kernel, measured_us):
        terms_us["launch"] = LAUNCH_US
    bound = max(terms_us, key=terms_us.__getitem__)
    us = terms_us[bound]
    if measured_us and us > measured_us:
        times = {"floor": microseconds(us), "measured": microseconds(measured_us)}
        return NoFloor("beaten", {**times, "chip": rates.chip})
    floor = Floor(us=us, bound=bound, measured_us=measured_us, terms_us=terms_us, work=work, rates=rates)
    # Its bytes alone would promise a gain that the cube does not allow.
    if work.uncounted and not floor.near_limit:
        return NoFloor("uncounted", {"operator": kernel.operator or kernel.name})
    return floor


def _includes_launch(kernel: Kernel, measured_us: float | None) -> bool:
    """A simulator's time and a trace's span begin after the launch."""
    timed_with_launch = kernel.mode != "simulator" and kernel.timing not in (None, "trace")
    return timed_with_launch and (measured_us or LAUNCH_US) >= LAUNCH_US


def _runs_in_hf32(kernel: Kernel, matmul: Matmul, rates: Rates, measured_us: float) -> bool:
    """The tensors are fp32 in that mode too. It shows where the cube is done sooner than fp32 allows.

    Without the cube's time, the profiler's flag is believed.
    """
    if matmul.dtype.short != "fp32":
        return False
    cube_pct = max((load.busy_pct.get("CUBE", 0) for load in counter_loads(kernel)), default=0)
    if not cube_pct and kernel.allows_hf32:
        return True
    fp32_us = matmul.operations / rates.operations_per_us(matmul.dtype)
    return fp32_us / 2 <= measured_us * (cube_pct or 100) / 100 < _CLEARLY_SOONER * fp32_us


def _terms_us(work: Workload, rates: Rates) -> dict[Bound, float]:
    """Inputs can be in L2 at the start, and results can stay there, so memory is spared that much."""
    moved = work.read_bytes + work.written_bytes
    terms: dict[Bound, float] = {}
    if work.matmul and work.matmul.operations:
        terms["compute"] = work.matmul.operations / rates.operations_per_us(work.matmul.dtype)
    if rates.gm_bytes_per_us and moved > rates.l2_bytes:
        terms["memory"] = (moved - rates.l2_bytes) / rates.gm_bytes_per_us
    if rates.l2_bytes_per_us and moved:
        terms["l2"] = moved / rates.l2_bytes_per_us
    return terms
