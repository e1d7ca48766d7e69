"""The tiling to name in advice on a kernel."""

from contextlib import suppress

from npu_tui.analysis.floor.missing import NoFloor
from npu_tui.analysis.floor.operators import workload_of
from npu_tui.analysis.floor.rates import resolve_chip
from npu_tui.analysis.tiles.matmul import matmul_tilings
from npu_tui.analysis.tiles.planes import plane_of
from npu_tui.analysis.tiles.tiling import Tiling
from npu_tui.analysis.tiles.vector import VectorTiler
from npu_tui.model.capture import Kernel
from npu_tui.model.errors import UsageError


def tile_that_fits(kernel: Kernel) -> Tiling | None:
    """The first that `tiles` would list. A vector kernel's leaves no room for temporaries.

    None without shapes or a chip, and where the shapes are of no family that can be tiled.
    """
    work = workload_of(kernel)
    room = kernel.chip.buffers if kernel.chip else None
    if isinstance(work, NoFloor) or work.uncounted or kernel.chip is None or room is None:
        return None
    chip, _ = resolve_chip(kernel.chip, kernel.rated_mhz or kernel.clock_mhz)
    if work.matmul and (kernel.kind == "vector" or 1 in (work.matmul.m, work.matmul.n)):
        return None  # A gemv mostly runs on the vector cores, where the cube's tiles mean nothing.
    if work.matmul:
        return next(iter(matmul_tilings(work.matmul, chip.fewest_cores("cube"), room).candidates), None)
    if kernel.kind == "cube":
        return None
    for family in ("elementwise", "broadcast", "reduction"):
        with suppress(UsageError):
            tiler = VectorTiler(plane_of(family, kernel.tensors), chip.fewest_cores("vector"), room.ub)
            return next(iter(tiler.tilings().candidates), None)
    return None
