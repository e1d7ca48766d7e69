"""Patterns of copies and tiles."""

from npu_tui.model.chips import KIB
from npu_tui.model.language import marked
from npu_tui.source.evidence import SourcePlace
from npu_tui.source.outline import KernelStep, Outline
from npu_tui.source.patterns.row import cue, in_place, place
from npu_tui.source.patterns.sizes import (
    BLOCK_BYTES,
    bursts,
    capacity,
    element_bytes,
    extents,
    hot,
    least_bytes,
    local_side,
    most_bytes,
    operand_bytes,
    placed_tensors,
    places_of,
    settings_of,
    tile_settings,
    tile_shapes,
)
from npu_tui.source.values import multiplied

Places = list[SourcePlace]
LARGE_COPY_BYTES = 16 * KIB
"""From here on a copy reaches the full rate, by the vendor's guide."""
_LONG_BURST_BYTES = 512
"""A line of L2."""


def _copies(kernel: Outline) -> list[KernelStep]:
    return kernel.hottest("load", "store")


def _sized_by(copies: list[KernelStep], kernel: Outline) -> Places:
    return tile_settings(value for copy in copies[:8] for value in extents(copy, kernel))


def copy_sizes(kernel: Outline) -> Places:
    copies = _copies(kernel)
    return places_of(tile_shapes(kernel))[:1] + _sized_by(copies, kernel)[:1] + places_of(copies)


def short_copy(kernel: Outline) -> Places:
    if (kernel.sought.load_bytes or 0) >= LARGE_COPY_BYTES:
        return []
    loads = hot(kernel.hottest("load"))
    if not all(most_bytes(load, kernel).below(LARGE_COPY_BYTES) for load in loads):
        # Beside a large load, a small one is a scale or a bias.
        loads = []
    deepest = max((len(load.loops) for load in kernel.hottest("load")), default=0)
    stores = [step for step in kernel.looped("store") if len(step.loops) >= deepest]
    short = loads + [store for store in stores if most_bytes(store, kernel).below(KIB)]
    if kernel.written_in == "ascendc":
        short = [copy for copy in short if copy.loops]
    return _sized_by(short, kernel)[:1] + places_of(short)


def _is_large(copy: KernelStep, kernel: Outline) -> bool:
    count, length = bursts(copy, element_bytes(copy, kernel) or 1)
    return length.at_least(_LONG_BURST_BYTES) and multiplied([count, length]).at_least(LARGE_COPY_BYTES)


def large_copies(kernel: Outline) -> Places:
    if (measured := kernel.sought.load_bytes) is not None:
        return places_of(kernel.hottest("load")) if measured >= LARGE_COPY_BYTES else []
    # The other languages' compilers may split a large tile.
    if kernel.written_in != "ascendc" or not kernel.whole:
        return []
    copies = kernel.looped("load", "store") or _copies(kernel)
    return places_of(copies) if all(_is_large(copy, kernel) for copy in copies) else []


def narrow_rows(kernel: Outline) -> Places:
    narrow = []
    for copy in hot(_copies(kernel)):
        shape, size = extents(copy, kernel), local_side(copy, kernel).element_bytes or 4
        if len(shape) > 1 and shape[-1].at_least(2) and shape[-1].below(BLOCK_BYTES // size):
            narrow.append(copy)
    return places_of(narrow) + settings_of(extents(copy, kernel)[-1] for copy in narrow)


def _tile_values(kernel: Outline) -> Places:
    buffers = [step.argument(-1) for step in kernel.hottest("queue", "buffer")]
    if kernel.written_in == "tilelang":
        buffers = [step.argument(0) for step in kernel.hottest("buffer")]
    cube = [
        each for step in kernel.hottest("cube") for value in step.values for each in (value, *value.shape)
    ]
    return _sized_by(_copies(kernel), kernel) + tile_settings([*buffers, *cube])


def tiles(kernel: Outline) -> Places:
    settings = places_of(tile_shapes(kernel)) + _tile_values(kernel)[:2]
    if kernel.written_in == "triton" and not kernel.looped("load"):
        # A program that takes one row takes several by a change of the grid.
        settings += places_of(kernel.launches)
    return settings + places_of(kernel.hottest("queue", "buffer", "range")[:1] + _copies(kernel)[:1])


def small_tiles(kernel: Outline) -> Places:
    return tiles(kernel) if short_copy(kernel) and _tile_values(kernel) else []


def full_l0c(kernel: Outline) -> Places:
    half = capacity(kernel, "l0c") // 2
    results = [step for step in placed_tensors(kernel) if step.argument(0).name == "CO1"]
    return places_of(results) if all(least_bytes(step) > half for step in results) else []


def full_ub(kernel: Outline) -> Places:
    """Twice the tile would not fit."""
    half = capacity(kernel, "ub") // 2
    shapes = [step for step in tile_shapes(kernel) if step.subject.variable.startswith("UB")]
    if shapes:
        stages = 2 if kernel.anywhere(r"\w*Pingpong\w*") else 1
        sizes = [min(multiplied(step.templates).numbers, default=0) for step in shapes]
        return places_of(shapes) if min(sizes) * operand_bytes(kernel) * stages >= half else []
    queues = [step for step in kernel.hottest("queue") if not step.branches]
    total = sum(min(multiplied(step.arguments[1:]).numbers, default=0) for step in queues)
    is_used = not kernel.hottest("cube", "matmul-api") and large_copies(kernel)
    return places_of(queues) if total > half and is_used else []


_LOOP = "for (int i = 0; i < n; i++)"
_TILE = f"constexpr int TILE = %d; {_LOOP} DataCopy(a, gm[i * TILE], TILE);"
_SMALL = {"ascendc": _TILE % 256, "triton": "tl.load(p + i)", "tilelang": "T.copy(A[0, 0], a)"}

PATTERNS = (
    cue(
        "larger-copies align-copies",
        narrow_rows,
        marked("A row of the tile is shorter than 32 B."),
        tilelang='b = T.alloc_ub((64, 4), "float16"); T.copy(A[0, 0], b)',
    ),
    cue("larger-copies", short_copy, marked("A copy moves less than 16 KiB."), **_SMALL),
    cue("larger-tiles", small_tiles, marked("A tile is smaller than 16 KiB."), **_SMALL),
    in_place(
        "larger-copies", large_copies, marked("The copies move 16 KiB or more each."), ascendc=_TILE % 8192
    ),
    in_place(
        "larger-tiles l0-reuse",
        full_l0c,
        marked("The tile of results fills L0C."),
        ascendc="LocalTensor<float> c(TPosition::CO1, 0, 256 * 256);",
    ),
    in_place(
        "larger-tiles",
        full_ub,
        marked("Tiles of twice the size would not fit in UB."),
        ascendc=f"pipe.InitBuffer(que, 2, 80 * 1024); {_TILE % 40960}",
    ),
    place("larger-copies", copy_sizes, **_SMALL),
    place("larger-tiles l0-reuse cube-shapes", tiles, **_SMALL),
)
