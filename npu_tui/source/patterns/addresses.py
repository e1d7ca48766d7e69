"""Patterns of where data lies, and of the order in which it is taken."""

from itertools import combinations

from npu_tui.model.chips import KIB
from npu_tui.model.language import marked
from npu_tui.source.evidence import SourcePlace
from npu_tui.source.outline import KernelStep, Outline, SourceLoop, origin_place, with_name
from npu_tui.source.patterns.row import cue, in_place, place
from npu_tui.source.patterns.sizes import global_side, hot, least_bytes, placed_tensors, places_of
from npu_tui.source.vocabulary import CORE_INDEX

Places = list[SourcePlace]
_MOST_LOADS = 32
_BANK_ROW_BYTES = 512
_BANK_SET_BYTES = 64 * KIB
_ON_THE_CUBE = ("A1", "B1", "A2", "B2", "CO1", "C1", "C2")


def addresses(kernel: Outline) -> Places:
    copies = kernel.hottest("load", "store")
    origins = [origin for copy in copies[:8] for origin in global_side(copy, kernel).origins]
    shares = [
        step for step in with_name(kernel.steps, "SetGlobalBuffer") if CORE_INDEX & step.argument(0).sources
    ]
    offsets = [origin.node.place for origin in origins if "offset" in origin.name.lower()]
    return places_of(copies[:1] + shares[:1]) + offsets[:1] + places_of(copies)


def loads(kernel: Outline) -> Places:
    return places_of(kernel.hottest("load") or kernel.hottest("matmul-api", named="SetTensor[AB]"))


def stores(kernel: Outline) -> Places:
    return places_of(kernel.hottest("matmul-api", named="GetTensorC|IterateAll") + kernel.hottest("store"))


def _repeats_in(loop: SourceLoop, load: KernelStep, kernel: Outline) -> bool:
    source = global_side(load, kernel)
    if not loop.kind or loop.trips.number == 1 or not (source.space or source.shape):
        return False
    if loop.mark in load.guards or any(loop.mark in value.sources for value in load.values):
        return False
    written = {global_side(store, kernel).variable for store in kernel.hottest("store")}
    return not source.variable or source.variable not in written


def same_load_again(kernel: Outline) -> Places:
    return places_of(
        load for load in kernel.looped("load")[:_MOST_LOADS] if _repeats_in(load.loops[-1], load, kernel)
    )


def same_load_in_outer_loop(kernel: Outline) -> Places:
    """Such as weights. They may be too large to keep, so this is no cue."""
    loads = kernel.looped("load")[:_MOST_LOADS]
    return places_of(load for load in loads if any(_repeats_in(loop, load, kernel) for loop in load.loops))


def global_tensors(kernel: Outline) -> Places:
    hints = kernel.hottest("setting", named="SetL2CacheHint")
    return places_of(hints + with_name(kernel.steps, "SetGlobalBuffer"))


def _bypasses_l2(load: KernelStep, hints: list[KernelStep]) -> bool:
    """By a hint on its tensor or, in the C API, by an argument."""
    for value in load.arguments:
        if "CACHE_MODE_DISABLE" in [value.name, *(origin.name for origin in value.origins[:1])]:
            return True
    return any(hint.covers(load) and hint.subject.variable == load.argument(1).variable for hint in hints)


def l2_bypassed(kernel: Outline) -> Places:
    hints = kernel.hottest("setting", named="SetL2CacheHint")
    hints = [hint for hint in hints if hint.argument(0).name == "CACHE_MODE_DISABLE"]
    loads = kernel.looped("load") or kernel.hottest("load")
    if loads and all(_bypasses_l2(load, hints) for load in loads):
        return places_of(hints or loads)
    return []


def tile_order(kernel: Outline) -> Places:
    swizzles = [step for step in kernel.anywhere(r"(?i).*swizzle.*") if step.node.file == kernel.entry.file]
    splits = [
        step for step in kernel.hottest("arithmetic", named="//|%") if CORE_INDEX & step.argument(0).sources
    ]
    return places_of(swizzles + splits)


def swizzled(kernel: Outline) -> Places:
    calls = with_name(kernel.steps, "swizzle2d|use_swizzle")
    for load in kernel.hottest("load"):
        if not any(call.covers(load) for call in calls):
            return []
    return places_of(calls)


def _strides(call: KernelStep) -> Places:
    """The lines that make a vector call step over blocks."""
    found = []
    for members in filter(None, (each.members for each in call.arguments)):
        for name, value in members.values.items():
            if name.endswith(("BlkStride", "Stride")) and value.number not in (0, 1):
                found += [origin_place(origin) for origin in value.origins[:2][::-1]]
    return found


def ub_layout(kernel: Outline) -> Places:
    calls = hot(kernel.hottest("vector"))[:8]
    strides = [stride for call in calls for stride in _strides(call)]
    placed = [step for step in placed_tensors(kernel) if step.argument(0).name not in _ON_THE_CUBE]
    shifted = [origin.node.place for step in placed[1:] for origin in step.argument(1).origins[:1]]
    by_threads = [step for step in kernel.hottest("element") if step.in_threads]
    in_ub = [step for step in by_threads if step.subject.space == "local"]
    return strides[:2] + shifted + places_of(placed + kernel.hottest("queue", "buffer") + in_ub)


def _is_apart(result: KernelStep | None, operands: list[KernelStep]) -> bool:
    """A write collides with a read in the same bank."""
    addresses = [step.argument(1).number for step in (result, *operands) if step]
    sets = [address // _BANK_SET_BYTES for address in addresses if address is not None]
    return len(sets) > len(operands) and sets[0] not in sets[1:]


def banks_shifted(kernel: Outline) -> Places:
    """Buffers that follow each other lie in other banks by chance, so those do not count."""
    placed = {step.subject.variable: step for step in placed_tensors(kernel)}
    found = []
    for call in hot(kernel.hottest("vector")):
        operands = [placed[each.variable] for each in call.arguments[1:] if each.variable in placed]
        if len(operands) < 2 or not _is_apart(placed.get(call.argument(0).variable), operands):
            return []
        for first, second in combinations(operands, 2):
            one, other = first.argument(1).number, second.argument(1).number
            if one is None or other is None or abs(one - other) == least_bytes(first):
                return []
            if (one - other) % _BANK_ROW_BYTES == 0:
                return []
            found += [origin.node.place for origin in second.argument(1).origins[:1]] + [second.place]
    return found


_LOOP = "for (int i = 0; i < n; i++)"
_SMALL = {"ascendc": "DataCopy(a, gm, 256);", "triton": "tl.load(p + i)", "tilelang": "T.copy(A[0, 0], a)"}
_PLACED = "LocalTensor<half> x(VECCALC, 0, 512); LocalTensor<half> y(VECCALC, 1056, 512);"
_PLACED += "LocalTensor<half> z(VECCALC, 65536, 512); Add(z, x, y, 512);"

PATTERNS = (
    place("align-copies stagger-addresses", addresses, **_SMALL),
    cue(
        "fewer-bytes",
        same_load_again,
        marked("Every iteration of the loop loads the same data."),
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
    place(
        "fewer-bytes",
        same_load_in_outer_loop,
        ascendc=f"for (int j = 0; j < n; j++) {_LOOP} DataCopy(a, gm[i], 256);",
        triton="for k in range(n):\n  for j in range(n): tl.load(p + j + i)",
        tilelang="for k in T.serial(n):\n  for j in T.serial(n): T.copy(A[j, 0], a)",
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
