"""The tiling to name in advice on a kernel."""

from contextlib import suppress
from functools import lru_cache

from npu_tui.analysis.floor.matmul import Matmul
from npu_tui.analysis.floor.missing import NoFloor
from npu_tui.analysis.floor.rates import resolve_chip
from npu_tui.analysis.floor.workload import workload_of
from npu_tui.analysis.tiles.matmul import matmul_tilings
from npu_tui.analysis.tiles.planes import plane_of
from npu_tui.analysis.tiles.tiling import Tiling
from npu_tui.analysis.tiles.vector import VectorTiler
from npu_tui.model.capture import Kernel
from npu_tui.model.chips import Buffers
from npu_tui.model.errors import UsageError


def tile_that_fits(kernel: Kernel) -> Tiling | None:
    """The largest with two buffers. A vector kernel's leaves no room for temporaries.

    None without shapes or a chip, and where the shapes are of no family that can be tiled.
    """
    work = workload_of(kernel)
    room = kernel.chip.buffers if kernel.chip else None
    if isinstance(work, NoFloor) or kernel.chip is None or room is None:
        return None
    chip, _ = resolve_chip(kernel.chip, kernel.rated_mhz or kernel.clock_mhz)
    if work.matmul is None:
        if work.uses_cube or kernel.kind == "cube":
            return None
        return _vector_tile(kernel, chip.fewest_cores("vector"), room.ub)
    # A gemv mostly runs on the vector cores, where the cube's tiles mean nothing.
    if kernel.kind == "vector" or 1 in (work.matmul.m, work.matmul.n):
        return None
    return _matmul_tile(work.matmul, chip.fewest_cores("cube"), room)


@lru_cache(maxsize=1024)
def _matmul_tile(matmul: Matmul, cores: int, room: Buffers) -> Tiling | None:
    return next(iter(matmul_tilings(matmul, cores, room).candidates), None)


def _vector_tile(kernel: Kernel, cores: int, ub_bytes: int) -> Tiling | None:
    """For the cores that it uses now, so that the tile is not cut down to a share that it does not have."""
    used = kernel.vector_blocks or kernel.blocks or (len(kernel.trace.cores) if kernel.trace else cores)
    for family in ("elementwise", "broadcast", "reduction"):
        with suppress(UsageError):
            tiler = VectorTiler(plane_of(family, kernel.tensors), max(1, min(cores, used)), ub_bytes)
            return next(iter(tiler.tilings([2]).candidates), None)
    return None
