"""Patterns of copies and tiles."""

from itertools import combinations

from npu_tui.model.chips import KIB
from npu_tui.model.language import marked
from npu_tui.source.evidence import SourcePlace
from npu_tui.source.outline import KernelStep, Outline, with_name
from npu_tui.source.patterns.row import cue, in_place, place
from npu_tui.source.patterns.sizes import (
    capacity,
    copy_bytes,
    extents,
    global_side,
    hot,
    local_side,
    most_bytes,
    operand_bytes,
    places_of,
    settings_of,
    tile_settings,
    tile_shapes,
)
from npu_tui.source.values import ELEMENT_BYTES, multiplied
from npu_tui.source.vocabulary import CORE_INDEX

Places = list[SourcePlace]
LARGE_COPY_BYTES = 16 * KIB
"""From here on a copy reaches the full rate, by the vendor's guide."""
_BLOCK_BYTES = 32
_BANK_ROW_BYTES = 512
_BANK_SET_BYTES = 64 * KIB
_ON_THE_CUBE = ("A1", "B1", "A2", "B2", "CO1", "C1", "C2")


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
    stores = [step for step in kernel.looped("store") if len(step.loops) > deepest]
    short = loads + [store for store in stores if most_bytes(store, kernel).below(KIB)]
    if kernel.written_in == "ascendc":
        short = [copy for copy in short if copy.loops]
    return _sized_by(short, kernel)[:1] + places_of(short)


def large_copies(kernel: Outline) -> Places:
    copies = _copies(kernel)
    if (measured := kernel.sought.load_bytes) is not None:
        return places_of(kernel.hottest("load")) if measured >= LARGE_COPY_BYTES else []
    # A compiler or a strided copy may still split a large tile, so only a plain count is proof.
    plain = kernel.written_in == "ascendc" and all(copy.argument(2).numbers for copy in copies)
    sizes = [copy_bytes(copy, kernel, unknown_element=1) for copy in copies]
    return (
        places_of(copies)
        if plain and kernel.whole and all(size.at_least(LARGE_COPY_BYTES) for size in sizes)
        else []
    )


def narrow_rows(kernel: Outline) -> Places:
    narrow = []
    for copy in hot(_copies(kernel)):
        shape, size = extents(copy, kernel), local_side(copy, kernel).element_bytes or 4
        if len(shape) > 1 and shape[-1].at_least(2) and shape[-1].below(_BLOCK_BYTES // size):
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
    split = with_name(kernel.host, "SetFixSplit")
    settings = places_of(tile_shapes(kernel)) or [
        *settings_of(each for step in split for each in step.arguments)
    ]
    settings += places_of(split) + _tile_values(kernel)[:2]
    if kernel.written_in == "triton" and not kernel.looped("load"):
        # A program that takes one row takes several by a change of the grid.
        settings += places_of(kernel.launches)
    return settings + places_of(kernel.hottest("queue", "buffer", "range")[:1] + _copies(kernel)[:1])


def small_tiles(kernel: Outline) -> Places:
    return tiles(kernel) if short_copy(kernel) and _tile_values(kernel) else []


def _placed(kernel: Outline) -> list[KernelStep]:
    """`LocalTensor<half> x(position, address, elements)`."""
    return [step for step in kernel.hottest("declare", named="LocalTensor") if len(step.arguments) == 3]


def _least_bytes(tensor: KernelStep) -> int:
    element = ELEMENT_BYTES.get(tensor.templates[0].name, 1) if tensor.templates else 1
    return min(tensor.argument(2).numbers, default=0) * element


def full_l0c(kernel: Outline) -> Places:
    half = capacity(kernel, "l0c") // 2
    results = [step for step in _placed(kernel) if step.argument(0).name == "CO1"]
    return places_of(results) if all(_least_bytes(step) > half for step in results) else []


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


def addresses(kernel: Outline) -> Places:
    copies = _copies(kernel)
    origins = [origin for copy in copies[:8] for origin in global_side(copy, kernel).origins]
    shares = [
        step for step in with_name(kernel.steps, "SetGlobalBuffer") if CORE_INDEX & step.argument(0).sources
    ]
    offsets = [origin.node.place for origin in origins if "offset" in origin.name.lower()]
    return places_of(copies[:1] + shares[:1]) + offsets[:1] + places_of(copies)


def loads(kernel: Outline) -> Places:
    return places_of(kernel.hottest("load"))


def stores(kernel: Outline) -> Places:
    return places_of(kernel.hottest("store"))


def same_load_again(kernel: Outline) -> Places:
    repeated, written = [], {global_side(store, kernel).variable for store in kernel.hottest("store")} - {""}
    for load in kernel.looped("load"):
        source, loop = global_side(load, kernel), load.loops[-1]
        is_fixed = loop.mark not in load.guards and not any(loop.mark in each.sources for each in load.values)
        if (
            is_fixed
            and source.variable not in written
            and loop.trips.number != 1
            and loop.kind
            and (source.space or source.shape)
        ):
            repeated.append(load)
    return places_of(repeated)


def global_tensors(kernel: Outline) -> Places:
    hints = kernel.hottest("setting", named="SetL2CacheHint")
    return places_of(hints + with_name(kernel.steps, "SetGlobalBuffer"))


def l2_bypassed(kernel: Outline) -> Places:
    hints = kernel.hottest("setting", named="SetL2CacheHint")
    hints = [hint for hint in hints if hint.argument(0).name == "CACHE_MODE_DISABLE"]
    for load in kernel.hottest("load"):
        if not any(
            hint.covers(load) and hint.subject.variable == load.argument(1).variable for hint in hints
        ):
            return []
    return places_of(hints) if kernel.hottest("load") else []


def tile_order(kernel: Outline) -> Places:
    swizzles = [step for step in kernel.anywhere(r"(?i).*swizzle.*") if step.node.file == kernel.entry.file]
    splits = [
        step for step in kernel.hottest("arithmetic", named="//|%") if CORE_INDEX & step.argument(0).sources
    ]
    return places_of(swizzles + splits)


def swizzled(kernel: Outline) -> Places:
    calls = with_name(kernel.steps, "swizzle2d|use_swizzle")
    return (
        places_of(calls)
        if all(any(call.covers(load) for call in calls) for load in kernel.hottest("load"))
        else []
    )


def ub_layout(kernel: Outline) -> Places:
    placed = [step for step in _placed(kernel) if step.argument(0).name not in _ON_THE_CUBE]
    shifted = [origin.node.place for step in placed[1:] for origin in step.argument(1).origins[:1]]
    return shifted + places_of(placed + kernel.hottest("queue", "buffer"))


def _is_apart(result: KernelStep | None, operands: list[KernelStep]) -> bool:
    """A write collides with a read in the same bank."""
    addresses = [step.argument(1).number for step in (result, *operands) if step]
    sets = [address // _BANK_SET_BYTES for address in addresses if address is not None]
    return len(sets) > len(operands) and sets[0] not in sets[1:]


def banks_shifted(kernel: Outline) -> Places:
    """Buffers that follow each other lie in other banks by chance, so those do not count."""
    placed = {step.subject.variable: step for step in _placed(kernel)}
    found = []
    for call in hot(kernel.hottest("vector")):
        operands = [placed[each.variable] for each in call.arguments[1:] if each.variable in placed]
        if len(operands) < 2 or not _is_apart(placed.get(call.argument(0).variable), operands):
            return []
        for first, second in combinations(operands, 2):
            one, other = first.argument(1).number, second.argument(1).number
            if one is None or other is None or abs(one - other) == _least_bytes(first):
                return []
            if (one - other) % _BANK_ROW_BYTES == 0:
                return []
            found += [origin.node.place for origin in second.argument(1).origins[:1]] + [second.place]
    return found


_LOOP = "for (int i = 0; i < n; i++)"
_TILE = f"constexpr int TILE = %d; {_LOOP} DataCopy(a, gm[i * TILE], TILE);"
_SMALL = {"ascendc": _TILE % 256, "triton": "tl.load(p + i)", "tilelang": "T.copy(A[0, 0], a)"}
_PLACED = "LocalTensor<half> x(VECCALC, 0, 512); LocalTensor<half> y(VECCALC, 1056, 512);"
_PLACED += "LocalTensor<half> z(VECCALC, 65536, 512); Add(z, x, y, 512);"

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
    place("align-copies stagger-addresses", addresses, **_SMALL),
    cue(
        "fewer-bytes",
        same_load_again,
        marked("Every turn of the loop loads the same data."),
        ascendc=f"{_LOOP} DataCopy(a, gm, 256);",
        triton="for j in range(n): tl.load(p + i)",
        tilelang="for j in T.serial(n): T.copy(A[0, 0], a)",
    ),
    in_place(
        "l2-bypass",
        l2_bypassed,
        marked("Every tensor that is loaded bypasses L2."),
        ascendc="gm.SetL2CacheHint(CacheMode::CACHE_MODE_DISABLE); DataCopy(a, gm, 256);",
    ),
    place("l2-bypass l2-hints", global_tensors, ascendc="gm.SetGlobalBuffer(p);"),
    in_place(
        "block-order",
        swizzled,
        marked("The tiles are taken in a swizzled order."),
        triton="tl.swizzle2d(0, 0, n, n, 4)",
        tilelang="T.use_swizzle(cid, n, n)",
    ),
    place(
        "block-order l2-hints",
        tile_order,
        ascendc="int row = GetBlockIdx() / n;",
        triton="row = tl.program_id(0) // n",
        tilelang="row = cid // n",
    ),
    place("fewer-bytes l2-bypass l2-hints block-order", loads, **_SMALL),
    place(
        "stay-on-chip accumulate-in-l0c",
        stores,
        ascendc="DataCopy(gm, a, 256);",
        triton="tl.store(p + i, i)",
        tilelang="T.copy(a, A[0, 0])",
    ),
    in_place(
        "bank-conflicts",
        banks_shifted,
        marked("The operands are placed in different banks."),
        ascendc=_PLACED,
    ),
    place("bank-conflicts", ub_layout, ascendc=_PLACED, tilelang="pass"),
)
