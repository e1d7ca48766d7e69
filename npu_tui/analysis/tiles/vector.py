"""Tiles that fit UB, for the kernels that run on the vector cores."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from npu_tui.analysis.tiles.planes import Plane
from npu_tui.analysis.tiles.tiling import (
    BufferUse,
    Patch,
    Pruned,
    Tiling,
    Tilings,
    overflow,
    parts,
    rounded_up,
    sorted_out,
)

_VECTOR_BITS = 2048
"""One repeat of a vector instruction takes 256 bytes, so a piece of a row is a multiple of that."""
_LEAST_SHARE_BYTES = 4096
"""Less than this is not worth a core's start."""
_SHARE_STEP = 512
"""Elements. Cores that share a row then start on addresses that are aligned to 512 bytes."""
_TRANSPOSED_ROWS = (32, 64, 128, 256)
_HALVINGS = 3


class VectorTiler(Struct, frozen=True):
    plane: Plane
    cores: int
    ub_bytes: int
    scratch_bytes: int = 0
    """Of temporaries, for each element of a tile."""

    def tilings(self, buffer_counts: Sequence[int] = (2, 1), tiles: Sequence[Patch] = ()) -> Tilings:
        """First come those with the most buffers, then the largest. `tiles` replace the usual ones."""
        tilings = []
        for buffers in buffer_counts:
            sizes = tiles or dict.fromkeys(self._usual(buffers))
            tilings += [self._tiling(tile, buffers) for tile in sizes]
        if len(buffer_counts) > 1 and not tiles and self._fits(self._share, 1):
            # Where one tile holds a core's whole share, cutting it only makes the copies smaller.
            tilings.sort(key=lambda tiling: tiling.loops > 1)
        return sorted_out([self._unfit(each, may_choose=len(buffer_counts) > 1) or each for each in tilings])

    @property
    def _step(self) -> int:
        return _VECTOR_BITS // min(operand.bits for operand in self.plane.operands)

    @property
    def _share(self) -> Patch:
        """Cores take whole rows. Only where there are fewer rows than cores do they share one."""
        plane, whole = self.plane, self.plane.whole
        if plane.is_transpose:
            return whole
        row_bytes = parts(whole.columns * max(operand.bits for operand in plane.operands), 8)
        worth = parts(whole.rows * row_bytes, _LEAST_SHARE_BYTES)
        cores = max(1, min(self.cores // plane.count, worth))
        sharing = max(1, cores // whole.rows)
        if plane.reduces == "rows" and whole.columns >= cores * _SHARE_STEP:
            sharing = cores
        columns = min(whole.columns, rounded_up(parts(whole.columns, sharing), _SHARE_STEP))
        return Patch(parts(whole.rows, cores // sharing), columns)

    def _ub_bytes(self, tile: Patch, buffers: int) -> int:
        queued = sum(operand.tile_bytes(tile) for operand in self.plane.operands)
        return buffers * queued + self.scratch_bytes * tile.elements

    def _fits(self, tile: Patch, buffers: int) -> bool:
        return self._ub_bytes(tile, buffers) <= self.ub_bytes

    def _most(self, sizes: range, tile: Callable[[int], Patch], buffers: int) -> int:
        """The largest of `sizes` that fits, or the first if none does."""
        fitting = bisect_right(sizes, self.ub_bytes, key=lambda size: self._ub_bytes(tile(size), buffers))
        return sizes[max(fitting - 1, 0)]

    def _widest(self, rows: int, step: int, buffers: int) -> Patch:
        columns = self._share.columns
        sizes = range(step, rounded_up(columns, step) + 1, step)
        return Patch(rows, min(columns, self._most(sizes, lambda size: Patch(rows, size), buffers)))

    def _usual(self, buffers: int) -> Iterator[Patch]:
        """The largest that fits, then the powers of two around it."""
        share = self._share
        if self.plane.is_transpose:
            tiles = [self._widest(min(rows, share.rows), 32, buffers) for rows in _TRANSPOSED_ROWS]
            yield from sorted(tiles, key=lambda tile: (-min(tile.rows, tile.columns), -tile.elements))
        elif share.rows > 1 and self._fits(Patch(1, share.columns), buffers):
            most = self._most(range(1, share.rows + 1), lambda rows: Patch(rows, share.columns), buffers)
            yield from (Patch(rows, share.columns) for rows in _around(most, 1, share.rows))
        else:
            most = self._widest(1, self._step, buffers).columns
            yield from (Patch(1, columns) for columns in _around(most, self._step, share.columns))

    def _tiling(self, tile: Patch, buffers: int) -> Tiling:
        plane, whole = self.plane, self.plane.whole
        # The cores of a transpose take whole tiles in turn.
        share = tile if plane.is_transpose else self._share
        down, across = parts(whole.rows, share.rows), parts(whole.columns, share.columns)
        shares = plane.count * down * across
        last = Patch(whole.rows - (down - 1) * share.rows, whole.columns - (across - 1) * share.columns)
        tiles = parts(share.rows, tile.rows) * parts(share.columns, tile.columns)
        is_one_each = shares <= self.cores and not plane.is_transpose
        return Tiling(
            blocks=min(shares, self.cores),
            tile=tile,
            buffers=buffers,
            uses=(BufferUse("UB", self._ub_bytes(tile, buffers), self.ub_bytes),),
            loops=tiles * parts(shares, self.cores),
            share=share if is_one_each else None,
            last_share=last if is_one_each else None,
            combines={"rows": down, "columns": across, None: 1}[plane.reduces] > 1,
        )

    def _unfit(self, tiling: Tiling, *, may_choose: bool) -> Pruned | None:
        tile, share = tiling.tile, self._share
        assert isinstance(tile, Patch)
        if too_large := overflow(tiling):
            return too_large
        if tile.rows > share.rows or tile.columns > rounded_up(share.columns, self._step):
            return Pruned(tiling, "past_share")
        if may_choose and tiling.loops == 1 and tiling.buffers > 1:
            return Pruned(tiling, "one_loop")
        return None


def _around(most: int, least: int, share: int) -> list[int]:
    """`most`, the powers of two below it, and the next above, which users reach for and which overflows."""
    power = 1 << (most.bit_length() - 1)
    below = [size for halving in range(_HALVINGS) if (size := power >> halving) >= least]
    return [most, *below, min(2 * power, share)]
