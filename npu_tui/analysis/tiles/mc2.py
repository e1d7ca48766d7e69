"""Chunkings of an MC² kernel, ordered for trial by a model: chunks pass through two stages in order."""

import math
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.floor.matmul import Matmul
from npu_tui.analysis.tiles.tiling import (
    Chunking,
    Pruned,
    Sides,
    Tiling,
    Tilings,
    parts,
    rounded_up,
    sorted_out,
)

_ROW_STEP = 16
_LEAST_SHORT_ROWS = 128
_SIZES_TRIED = 4096
"""Of the long chunk. With more rows than that allows, the sizes go in larger steps."""


class Stages(Struct, frozen=True, kw_only=True):
    """The time of each half alone, for all rows."""

    compute_us: float
    comm_us: float
    comm_first: bool = True
    """As in an AllGather and then a matmul. An AllReduce or a ReduceScatter comes second."""

    @property
    def most_chunks(self) -> int:
        """The more unequal the halves are, the more chunks it takes to hide the shorter."""
        ratio = round(max(self.compute_us / self.comm_us, self.comm_us / self.compute_us), 6)
        return min(math.ceil(ratio) + 2, 8 if self.compute_us >= self.comm_us else 16)

    @property
    def least_core_share(self) -> float:
        """Idle cores cost less where the compute is the half that is hidden."""
        return 0.8 if self.compute_us >= self.comm_us else 0.5

    def model_us(self, chunks: Sequence[int]) -> float:
        """A chunk costs nothing here beyond its rows, so this orders trials and predicts no time."""
        halves = (self.comm_us, self.compute_us)
        first_us, second_us = halves if self.comm_first else halves[::-1]
        all_rows, first_end, second_end = sum(chunks), 0.0, 0.0
        for rows in chunks:
            first_end += first_us * rows / all_rows
            second_end = max(second_end, first_end) + second_us * rows / all_rows
        return second_end


def chunkings(
    matmul: Matmul, base: Tiling, cores: int, stages: Stages, most_chunks: int | None = None
) -> Tilings:
    """`base` is the matmul's tile on a core."""
    tile, most = base.tile, most_chunks or stages.most_chunks
    assert isinstance(tile, Sides)

    def tiles(rows: int) -> int:
        return parts(rows, tile.m) * parts(matmul.n, tile.n)

    def judged(chunking: Chunking) -> Tiling | Pruned:
        used = min(tiles(chunking.long_rows), cores)
        tiling = replace(
            base,
            blocks=used,
            loops=sum(parts(tiles(rows), cores) for rows in chunking.rows),
            chunking=chunking,
            model_us=stages.model_us(chunking.rows),
        )
        if 0 < chunking.first_rows + chunking.last_rows < _LEAST_SHORT_ROWS:
            return Pruned(tiling, "short_chunk", {"rows": _LEAST_SHORT_ROWS})
        if len(chunking.rows) > most:
            return Pruned(tiling, "chunk_count", {"most": most})
        if used < stages.least_core_share * cores:
            return Pruned(tiling, "idle_cores", {"used": used, "cores": cores})
        return tiling

    cuts = sorted(_cuts(matmul.batch * matmul.m, most), key=lambda cut: round(stages.model_us(cut.rows), 6))
    return sorted_out([judged(cut) for cut in cuts])


def _cuts(rows: int, most_chunks: int) -> Iterator[Chunking]:
    """Those with one long chunk too many are included, to show what the limit costs. The fewest first."""
    step = rounded_up(parts(rows, _SIZES_TRIED), _ROW_STEP)
    for long_rows in range(rows // 2 // step * step, rows // (most_chunks + 2), -step):
        count, short_rows = divmod(rows, long_rows)
        yield Chunking(long_rows, count, first_rows=short_rows)
        if short_rows:
            yield Chunking(long_rows, count, last_rows=short_rows)
