"""The tilings to try for some tensors on a chip."""

import math
import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.floor.matmul import Matmul, matmul_of
from npu_tui.analysis.floor.rates import resolve_chip
from npu_tui.analysis.tiles.matmul import matmul_tilings, side_step
from npu_tui.analysis.tiles.mc2 import Stages, chunkings
from npu_tui.analysis.tiles.planes import VECTOR_FAMILIES, plane_of
from npu_tui.analysis.tiles.tiling import Patch, Tilings
from npu_tui.analysis.tiles.vector import VectorTiler
from npu_tui.model.capture import Tensor
from npu_tui.model.chips import Buffers, Chip, parse_soc
from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr
from npu_tui.model.operators import operator_named
from npu_tui.model.tensors import EXAMPLE_SPEC, parse_tensors

_MOST_TRIED = 50_000
_LARGEST_TENSOR = 2**40
"""Elements. No chip's memory holds more."""


class TilesRequest(Struct, frozen=True, kw_only=True):
    soc: str
    op: str
    tensors: str
    tile: str | None = None
    """Tiles to check in place of the usual ones, as `--tile` takes them."""
    buffers: int | None = None
    scratch_bytes: int = 0
    compute_us: float | None = None
    comm_us: float | None = None
    comm_first: bool = True
    most_chunks: int | None = None


class TileList(Struct, frozen=True, kw_only=True):
    request: TilesRequest
    tensors: tuple[Tensor, ...]
    chip: Chip
    chip_assumed: bool
    """Only a family was named, and `chip` is its largest."""
    cores: int
    tilings: Tilings
    stages: Stages | None = None
    """Of an MC² kernel, where its halves were measured."""


def tiled_family(op: str) -> str:
    """The family of `--op`, which is a family's name or an operator's type."""
    operator, families = operator_named(op), (*VECTOR_FAMILIES, "matmul", "mc2")
    if operator.family is None or operator.family not in families or operator.cube == "convolution":
        raise UsageError(
            tr(
                "no tilings are known for {op}: give one of {families}, or a type such as Add or MatMul",
                op=repr(op),
                families=", ".join(families),
            )
        )
    return operator.family


def list_tiles(request: TilesRequest) -> TileList:
    """Raises `UsageError` for a chip without known buffers, and for tensors that do not suit the family."""
    request = replace(request, op=tiled_family(request.op))
    named, tensors = parse_soc(request.soc), parse_tensors(request.tensors)
    chip, basis = resolve_chip(named)
    if (room := chip.buffers) is None:
        raise UsageError(tr("the buffer sizes of {chip} are not known", chip=named.label))
    if any(math.prod(map(int, filter(None, each.shape.split("x")))) > _LARGEST_TENSOR for each in tensors):
        raise UsageError(tr("a tensor has more than 2^40 elements"))
    stages = _stages(request) if request.op == "mc2" else None
    if request.op in VECTOR_FAMILIES:
        cores = chip.fewest_cores("vector")
        tiler = VectorTiler(plane_of(request.op, tensors), cores, room.ub, request.scratch_bytes)
        tilings = tiler.tilings([request.buffers] if request.buffers else (2, 1), _patches(request.tile))
    else:
        cores = chip.fewest_cores("cube")
        tilings = _cube_tilings(request, _matmul(tensors, request.op), cores, room, stages)
    return TileList(
        request=request,
        tensors=tensors,
        chip=chip,
        chip_assumed=basis != "named",
        cores=cores,
        tilings=tilings,
        stages=stages,
    )


def halves_us(compute_only: str | None, comm_only: str | None) -> tuple[float, float]:
    """The times in the two isolation runs of an MC² kernel."""
    from npu_tui.analysis.mc2 import measure_halves
    from npu_tui.service.runs.captures import open_captures
    from npu_tui.service.runs.isolation import open_halves

    compute, comm = measure_halves(*open_halves(compute_only, comm_only, open_captures))
    return compute.us, comm.us


def _cube_tilings(
    request: TilesRequest, matmul: Matmul, cores: int, room: Buffers, stages: Stages | None
) -> Tilings:
    ranges = _ranges(request.tile, side_step(matmul)) if request.tile else None
    tilings = matmul_tilings(matmul, cores, room, buffers=request.buffers or 2, ranges=ranges)
    if request.op != "mc2" or not tilings.candidates:
        return tilings
    equal = Stages(compute_us=1, comm_us=1, comm_first=request.comm_first)
    return chunkings(matmul, tilings.candidates[0], cores, stages or equal, request.most_chunks)


def _matmul(tensors: Sequence[Tensor], op: str) -> Matmul:
    if matmul := matmul_of(tuple(tensors)):
        return matmul
    if op == "mc2":
        raise UsageError(
            tr("give the tensors of the matmul on one rank, with all the rows that it multiplies")
        )
    raise UsageError(
        tr("these are not a matmul's tensors: write MxK,KxN->MxN, as in {example}", example=EXAMPLE_SPEC)
    )


def _stages(request: TilesRequest) -> Stages | None:
    compute_us, comm_us = request.compute_us, request.comm_us
    if compute_us is None and comm_us is None:
        return None
    if compute_us is None or comm_us is None or not all(1e-3 <= us <= 1e12 for us in (compute_us, comm_us)):
        raise UsageError(tr("give the times of both halves, each from 0.001 to 1e12 us"))
    return Stages(compute_us=compute_us, comm_us=comm_us, comm_first=request.comm_first)


def _patches(text: str | None) -> list[Patch]:
    patches = []
    for part in text.split(",") if text else ():
        written = re.fullmatch(r"(?:([1-9][0-9]{0,11})x)?([1-9][0-9]{0,11})", part.strip().lower())
        if written is None:
            raise UsageError(tr("{text} is no tile: write ELEMENTS or ROWSxCOLUMNS", text=repr(part)))
        patches.append(Patch(int(written[1] or 1), int(written[2])))
    return patches


def _ranges(text: str, step: int) -> list[range]:
    """Of m, n, k and k0."""
    sides = [
        re.fullmatch(r"([0-9]{1,6})(?:\.\.([0-9]{1,6}))?", part.strip()) for part in text.lower().split("x")
    ]
    ranges = [range(int(side[1]), int(side[2] or side[1]) + 1, step) for side in sides if side]
    if not (len(sides) == len(ranges) == 4 and all(ranges)):
        raise UsageError(tr("{text} is no tile: write MxNxKxK0, each a number or LOW..HIGH", text=repr(text)))
    if any(each.start == 0 or each.start % step for each in ranges):
        raise UsageError(tr("a tile's sides must be multiples of {step} for this type", step=step))
    if (count := math.prod(map(len, ranges))) > _MOST_TRIED:
        raise UsageError(tr("that is {count} tiles, and the limit is {most}", count=count, most=_MOST_TRIED))
    return ranges
