"""A way to cut a kernel's work into tiles, and why one is left out."""

from typing import Literal

from msgspec import Struct

from npu_tui.model.language import marked, tr
from npu_tui.model.units import byte_size

PruneCause = Literal[
    "overflow", "one_loop", "past_share", "depth", "short_chunk", "chunk_count", "idle_cores"
]

_REASONS: dict[PruneCause, str] = {
    "overflow": marked("{buffer} needs {need} and has {capacity}"),
    "one_loop": marked("a core has one tile, so a second buffer has nothing to overlap"),
    "past_share": marked("the tile is larger than a core's share"),
    "depth": marked("k0 is deeper than k"),
    "short_chunk": marked("the short chunk has under {rows} rows"),
    "chunk_count": marked("it has more than {most} chunks"),
    "idle_cores": marked("a long chunk has tiles for only {used} of {cores} cores"),
}


class BufferUse(Struct, frozen=True):
    buffer: str
    bytes: int
    capacity_bytes: int

    @property
    def pct(self) -> float:
        return 100 * self.bytes / self.capacity_bytes


class Sides(Struct, frozen=True):
    """A matmul's tile in L1, and its depth in L0."""

    m: int
    n: int
    k: int
    k0: int


class Patch(Struct, frozen=True):
    """Rows and columns of elements. Where rows do not matter, there is one."""

    rows: int
    columns: int

    @property
    def elements(self) -> int:
        return self.rows * self.columns


class Chunking(Struct, frozen=True):
    """The rows of an MC² kernel, cut into equal long chunks and at most one short one."""

    long_rows: int
    long_count: int
    first_rows: int = 0
    last_rows: int = 0

    @property
    def rows(self) -> tuple[int, ...]:
        chunks = (self.first_rows, *[self.long_rows] * self.long_count, self.last_rows)
        return tuple(rows for rows in chunks if rows)


class Tiling(Struct, frozen=True, kw_only=True):
    blocks: int
    """Those that have work."""
    tile: Patch | Sides
    buffers: int
    """Of each queue: 2 is double buffering."""
    uses: tuple[BufferUse, ...]
    loops: int
    """The tiles of the busiest core."""
    share: Patch | None = None
    """One core's part of the work, where cores take equal parts."""
    last_share: Patch | None = None
    combines: bool = False
    """Several cores reduce into one result, so their partial results need a second pass."""
    chunking: Chunking | None = None
    model_us: float | None = None
    """Of `chunking`, by the two-stage model."""

    @property
    def tile_words(self) -> str:
        tile = self.tile
        if isinstance(tile, Sides):
            return f"{tile.m}x{tile.n}x{tile.k}, k0 {tile.k0}"
        return str(tile.columns) if tile.rows == 1 else f"{tile.rows}x{tile.columns}"

    @property
    def use_words(self) -> str:
        return ", ".join(f"{use.buffer} {byte_size(use.bytes)}" for use in self.uses)


class Pruned(Struct, frozen=True):
    tiling: Tiling
    cause: PruneCause
    values: dict[str, str | int] = {}

    @property
    def reason(self) -> str:
        if self.cause != "overflow":
            return tr(_REASONS[self.cause], **self.values)
        return "; ".join(
            tr(
                _REASONS["overflow"],
                buffer=use.buffer,
                need=_kib(use.bytes),
                capacity=_kib(use.capacity_bytes),
            )
            for use in self.tiling.uses
            if use.bytes > use.capacity_bytes
        )


class Tilings(Struct, frozen=True):
    candidates: tuple[Tiling, ...]
    """The one to try first is first."""
    pruned: tuple[Pruned, ...]


def overflow(tiling: Tiling) -> Pruned | None:
    return Pruned(tiling, "overflow") if any(use.bytes > use.capacity_bytes for use in tiling.uses) else None


def sorted_out(judged: list[Tiling | Pruned]) -> Tilings:
    """Each kind keeps its order."""
    candidates = tuple(each for each in judged if isinstance(each, Tiling))
    return Tilings(candidates, tuple(each for each in judged if isinstance(each, Pruned)))


def parts(whole: int, part: int) -> int:
    """How many of `part` it takes to cover `whole`."""
    return -(-whole // part)


def rounded_up(value: int, step: int) -> int:
    return parts(value, step) * step


def _kib(size: int) -> str:
    """Exact enough that a need never reads the same as the capacity that it passes."""
    return f"{size / 1024:.2f}".rstrip("0").rstrip(".") + " KiB"
