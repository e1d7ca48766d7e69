"""Matmul tiles that fit L1, L0A, L0B and L0C."""

from collections import Counter
from collections.abc import Sequence
from itertools import product

from npu_tui.analysis.floor.matmul import Matmul
from npu_tui.analysis.tiles.tiling import (
    BufferUse,
    Pruned,
    Sides,
    Tiling,
    Tilings,
    overflow,
    parts,
    rounded_up,
    sorted_out,
)
from npu_tui.model.chips import Buffers

_USUAL_SIDES = (16, 32, 64, 96, 128, 192, 256, 512)
_USUAL_DEPTHS = (64, 128, 256, 512)
_USUAL_L0_DEPTHS = (32, 64, 128, 256)
_ACCUMULATOR_BYTES = 4
_DEPTHS_TRIED_FIRST = 2
"""Of each m and n. Otherwise the first ten candidates would differ only in depth."""


def side_step(matmul: Matmul) -> int:
    """A fractal's row is 32 bytes, and at least 16 elements."""
    return max(16, 256 // matmul.dtype.bits)


def matmul_tilings(
    matmul: Matmul, cores: int, room: Buffers, *, buffers: int = 2, ranges: Sequence[range] | None = None
) -> Tilings:
    """`ranges` are the values of m, n, k and k0 to try, in place of the usual ones.

    First come the tiles with which the busiest core loads the least, then multiplies the least padding.
    """
    tried = [Sides(*sides) for sides in product(*ranges)] if ranges else _usual(matmul)
    tilings = sorted((_tiling(matmul, sides, cores, room, buffers) for sides in tried), key=_order)
    found = sorted_out([_unfit(tiling) or tiling for tiling in tilings])
    seen: Counter[tuple[int, int]] = Counter()

    def round_of(tiling: Tiling) -> int:
        sides = _sides(tiling)
        seen[sides.m, sides.n] += 1
        return (seen[sides.m, sides.n] - 1) // _DEPTHS_TRIED_FIRST

    return Tilings(tuple(sorted(found.candidates, key=round_of)), found.pruned)


def _usual(matmul: Matmul) -> list[Sides]:
    """No side is longer than the matrix's own, and k0 divides k."""
    step = side_step(matmul)

    def within(sizes: Sequence[int], side: int) -> list[int]:
        return sorted({rounded_up(min(size, side), step) for size in sizes})

    depths = []
    for k in within(_USUAL_DEPTHS, matmul.k):
        l0_depths = (step, *_USUAL_L0_DEPTHS) if k % 32 else _USUAL_L0_DEPTHS
        depths += [(k, k0) for k0 in within(l0_depths, k) if k % k0 == 0]
    sides = product(within(_USUAL_SIDES, matmul.m), within(_USUAL_SIDES, matmul.n))
    return [Sides(m, n, k, k0) for m, n in sides for k, k0 in depths]


def _tiling(matmul: Matmul, tile: Sides, cores: int, room: Buffers, buffers: int) -> Tiling:
    def queued(elements: int) -> int:
        return buffers * elements * matmul.dtype.bits // 8

    count = matmul.batch * parts(matmul.m, tile.m) * parts(matmul.n, tile.n)
    uses = (
        BufferUse("L1", queued((tile.m + tile.n) * tile.k), room.l1),
        BufferUse("L0A", queued(tile.m * tile.k0), room.l0a),
        BufferUse("L0B", queued(tile.n * tile.k0), room.l0b),
        BufferUse("L0C", _ACCUMULATOR_BYTES * tile.m * tile.n, room.l0c),
    )
    return Tiling(blocks=min(count, cores), tile=tile, buffers=buffers, uses=uses, loops=parts(count, cores))


def _sides(tiling: Tiling) -> Sides:
    assert isinstance(tiling.tile, Sides)
    return tiling.tile


def _order(tiling: Tiling) -> tuple[int, ...]:
    tile = _sides(tiling)
    return tiling.loops * (tile.m + tile.n), tiling.loops * tile.m * tile.n, tile.m, -tile.k0, -tile.k


def _unfit(tiling: Tiling) -> Pruned | None:
    tile = _sides(tiling)
    return Pruned(tiling, "depth") if tile.k0 > tile.k else overflow(tiling)
