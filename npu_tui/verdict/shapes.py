"""Facts from a kernel's tensors: its floor, its rows, and the rates that the shapes imply."""

import math
import re
from collections.abc import Sequence

from npu_tui.analysis.floor.attention import has_mask
from npu_tui.analysis.floor.least_time import Floor
from npu_tui.analysis.kernel import KernelStats
from npu_tui.analysis.memory import MemoryUse
from npu_tui.model.capture import Kernel, Tensor
from npu_tui.model.chips import GB
from npu_tui.model.language import in_sequence
from npu_tui.model.tensors import data_type, dimensions, tensor_bytes
from npu_tui.verdict.fact import Need
from npu_tui.verdict.facts import Facts

SHAPES = "shapes"
_LINE_BYTES = 512
"""Memory is fastest for addresses that are a multiple of this."""
_BLOCK_BYTES = 32
_PLAIN_FORMATS = ("", "ND", "NCL", "NCHW")
"""torch_npu labels a plain tensor of three or four axes with the last two."""
_MAIN_TENSOR_SHARE = 0.25
"""A tensor under this share of the largest, such as a bias or a scale, does not set the pace."""
_FLOOR_FACTS = ("floor_us", "floor_pct", "firm_floor_pct")
_CUBE_SIDE = 16
_CUBE_TILE = 128
"""The side of a usual tile of results."""
_MATRIX_PRODUCT = re.compile(r"mat_?mul|gemm(?!a)|(\b|_)bmm(\b|_)")
_LONGEST_NAME = 400
_SIMT_LEAST_BYTES = 1 << 20


def add_shape_facts(facts: Facts, stats: KernelStats, memory: MemoryUse | None) -> None:
    if tensors := _main_tensors(stats.kernel):
        _add_rows(facts, tensors)
    if facts.operators == "attention":
        facts.put(SHAPES, masked=has_mask(stats.kernel))
    floor = stats.floor
    if floor is None:
        if stats.no_floor:
            facts.lack(Need(stats.no_floor.message), *_FLOOR_FACTS)
        return
    facts.words["floor_doubt"] = doubts = in_sequence(floor.doubts())
    facts.put(
        SHAPES,
        floor_us=floor.us,
        floor_pct=floor.reached_pct,
        firm_floor_pct=floor.firm_pct,
        floor_in_doubt=bool(doubts),
        compute_floor=floor.bound == "compute",
        memory_floor=floor.bound == "memory",
        streams_weights=floor.streams_weights,
        needed_bytes=floor.bytes,
        input_bytes=floor.work.read_bytes,
        l2_bytes=floor.rates.l2_bytes or None,
    )
    if floor.measured_us and not floor.cold and floor.us < floor.cold_us <= floor.measured_us:
        facts.put(SHAPES, cold_floor_pct=100 * floor.cold_us / floor.measured_us)
    if floor.matmul:
        facts.operators = "mc2" if facts.operators == "mc2" else "matmul"
        facts.put(SHAPES, is_matmul=True, is_elementwise=False, type_bits=floor.matmul.dtype.bits)
    if floor.measured_us and (peak := floor.rates.gm_bytes_per_us):
        facts.put(SHAPES, memory_rate_pct=100 * floor.bytes / floor.measured_us / peak)
    if memory and memory.l2 and floor.bytes:
        facts.put("counters", moved_ratio=memory.l2.bytes / floor.bytes)


def _main_tensors(kernel: Kernel) -> list[Tensor]:
    """Inputs first."""
    sizes = [(tensor, tensor_bytes(tensor) or 0) for tensor in kernel.tensors]
    largest = max((size for _, size in sizes), default=0)
    return [tensor for tensor, size in sizes if size and size >= _MAIN_TENSOR_SHARE * largest]


def _is_aligned(row_bytes: float) -> bool:
    """Short rows that follow one another are copied in one piece."""
    return row_bytes % (_LINE_BYTES if row_bytes > _LINE_BYTES else _BLOCK_BYTES) == 0


def _add_rows(facts: Facts, tensors: list[Tensor]) -> None:
    """Describes the first row that is not aligned or, if all are, the first."""
    rows: list[tuple[int, int]] = []
    widest_bits = 0
    for tensor in tensors:
        sides, dtype = dimensions(tensor.shape) or (), data_type(tensor.dtype)
        if dtype is None:
            continue
        widest_bits = max(widest_bits, dtype.bits)
        # An elementwise operator sees one long row, and NZ is aligned by its making.
        has_rows = len(sides) > 1 and sides[-1] > 1 and facts.operators != "elementwise"
        if has_rows and tensor.format in _PLAIN_FORMATS:
            rows.append((sides[-1], dtype.bits))
    facts.put(SHAPES, type_bits=widest_bits or None)
    if not rows:
        if any(tensor.format == "FRACTAL_NZ" for tensor in tensors):
            facts.put(SHAPES, row_aligned=True)
        return
    elements, bits = min(rows, key=lambda row: _is_aligned(row[0] * row[1] / 8))
    per_line = 8 * _LINE_BYTES // bits
    facts.put(
        SHAPES,
        row_elements=elements,
        row_bytes=elements * bits / 8,
        row_aligned=_is_aligned(elements * bits / 8),
        padded_row_elements=math.ceil(elements / per_line) * per_line,
    )


def add_rates(facts: Facts, stats: KernelStats) -> None:
    """What one side's working cores reach, against what they could."""
    floor, known = stats.floor, facts.values
    _add_simt(facts, stats.kernel)
    # A table with no block count most likely has all cores at work.
    cores = known.get("working_cores") or known.get("physical_cores")
    if floor is None or not floor.measured_us or not cores:
        return
    _add_shares_of_a_core(facts, stats.kernel, floor)
    core_us = known.get("time_mean_us") or known.get("core_time_us") or floor.measured_us
    if (
        floor.cube_us
        and not floor.estimated
        and floor.bound == "compute"
        and (cube_pct := known.get("cube_pct"))
    ):
        ideal_us = floor.cube_us * floor.rates.cube_cores / min(cores, floor.rates.cube_cores)
        facts.put(SHAPES, cube_excess=core_us * cube_pct / 100 / ideal_us)
    # The cube's operands are loaded many times by design.
    loads_once = not (floor.work.uses_cube or floor.work.uncounted)
    peak, mte2_pct = _load_peak(stats.kernel, floor, cores), known.get("mte2_pct", 0)
    if loads_once and peak and core_us * mte2_pct > 0:
        loading_us = core_us * mte2_pct / 100
        copying_us = loading_us + core_us * known.get("mte3_pct", 0) / 100
        facts.put(
            SHAPES,
            load_rate_pct=100 * floor.work.read_bytes / loading_us / peak,
            copy_rate_pct=100 * floor.bytes / copying_us / peak,
        )
    if facts.side == "vector" and not floor.work.uses_cube and (bits := known.get("type_bits")):
        elements = 8 * max(floor.work.read_bytes, floor.work.written_bytes) / bits
        largest = max(math.prod(dimensions(tensor.shape) or ()) for tensor in stats.kernel.tensors)
        cycles = core_us * floor.rates.clock_mhz * cores
        facts.put(SHAPES, element_cycles=cycles / max(min(elements, largest), 1) or None)


def _add_shares_of_a_core(facts: Facts, kernel: Kernel, floor: Floor) -> None:
    if working := facts.values.get("working_cores"):
        facts.put(SHAPES, bytes_per_core=floor.bytes / working)
    if not (cores := facts.values.get("physical_cores")):
        return
    if matmul := floor.matmul:
        tiles = matmul.batch * math.ceil(matmul.m / _CUBE_TILE) * math.ceil(matmul.n / _CUBE_TILE)
        facts.put(SHAPES, results_per_core=tiles / cores)
    elif outputs := [each for each in kernel.tensors if each.role == "output"]:
        results = max(math.prod(dimensions(each.shape) or ()) for each in outputs)
        facts.put(SHAPES, results_per_core=results / cores)


def add_cube_use(sides: Sequence[Facts], stats: KernelStats) -> None:
    """Whether a product of matrices is worked out without the cube. A gemv gains nothing from it."""
    kernel, matmul = stats.kernel, stats.floor.matmul if stats.floor else None
    if matmul:
        multiplies = min(matmul.m, matmul.n, matmul.k) >= _CUBE_SIDE
    else:
        # A gemv has the type of a matmul too, and belongs on the vector cores.
        on_cube_cores = all(facts.side == "cube" for facts in sides)
        name = f"{kernel.operator} {kernel.name}" if on_cube_cores else kernel.name
        multiplies = bool(_MATRIX_PRODUCT.search(name[:_LONGEST_NAME].lower()))
    cube_pcts = [
        load.busy_pct.get("CUBE") for load in stats.loads if load.side == "cube" or "CUBE" in load.busy_pct
    ]
    if cube_pcts:
        is_idle = all(pct == 0 for pct in cube_pcts)
    else:
        is_idle = kernel.kind == "vector" and not (kernel.counters and kernel.counters.shared_core)
    for facts in sides:
        could_help = is_idle and (multiplies or facts.operators == "attention")
        facts.put("counters", cube_unused=multiplies and is_idle, cube_could_help=could_help)


def _load_peak(kernel: Kernel, floor: Floor, cores: float) -> float | None:
    """Bytes per microsecond: that of memory or, for a few cores, their own."""
    peaks, memory = kernel.chip.peaks if kernel.chip else None, floor.rates.gm_bytes_per_us
    return min(memory, cores * peaks.edges["GM>UB"] * GB / 1e6) if peaks and memory else None


def _add_simt(facts: Facts, kernel: Kernel) -> None:
    """On Ascend 950, what threads read from global memory counts as VECTOR time, and MTE2 shows none."""
    known = facts.values
    if any(warning.code == "simt_warps" for warning in kernel.warnings):
        facts.put("trace", simt=True)
    elif facts.family != "a5":
        facts.put("chip", simt=False)
    elif "vector_pct" not in known and "simt" in kernel.name.lower():
        facts.put("launches", simt=True)
    elif known.get("vector_pct", 0) > 60 and known.get("sides", 1) == 1 and _loads_nothing(facts):
        # A little data takes MTE2 no time to speak of, whoever loads it.
        facts.put("counters", simt=known.get("needed_bytes", math.inf) >= _SIMT_LEAST_BYTES)


def _loads_nothing(facts: Facts) -> bool:
    """An MTE2 that is not given is unknown, not idle."""
    return "mte2_pct" in facts.void or facts.values.get("mte2_pct", math.inf) < 1
