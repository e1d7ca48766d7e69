"""Patterns of how the work is spread over the cores."""

import re

from npu_tui.model.chips import FAMILIES
from npu_tui.model.language import marked
from npu_tui.source.evidence import SourcePlace
from npu_tui.source.outline import KernelStep, Outline, origin_place, with_name
from npu_tui.source.patterns.row import cue, in_place, place
from npu_tui.source.patterns.sizes import places_of, settings_of, tile_settings, tile_shapes
from npu_tui.source.values import Value, ValueOrigin
from npu_tui.source.vocabulary import CORE_COUNT, CORE_INDEX

Places = list[SourcePlace]

_A_SHAPE = re.compile(r"=\s*[\w.]+\.(shape|size|numel|symbolic)\b[^*/]*$")
_COUNT_NAME = re.compile(r"(?i)grid|core|bl(oc)?k|prog|kernel|dim$|ai[cv]")
_BLOCK_COUNT_NAME = re.compile(r"(?i)block_?dim|num_?blocks|core_?num|num_?cores")
_ADJUSTS = re.compile(r"--|\+\+|[-+]=")
_MOST_CORES = 72
_SUB_BLOCK = frozenset(("vid", "GetSubBlockIdx", "get_subblockid", "sub_vec_id"))


def _fewest_cores(kernel: Outline) -> int:
    """In blocks, which are cube cores unless the kernel runs on vector cores alone."""
    in_pairs = kernel.written_in == "tilelang" or with_name(kernel.steps, "GetTaskRation|GetSubBlock.*")
    chip = kernel.sought.chip or FAMILIES["a2"]
    return chip.fewest_cores("cube" if in_pairs or kernel.hottest("cube", "matmul-api") else "vector")


def _starts_every_core(launch: KernelStep, kernel: Outline) -> bool:
    blocks = launch.argument(0)
    if blocks.numbers:
        return blocks.at_least(_fewest_cores(kernel)) and blocks.below(_MOST_CORES + 1)
    return blocks.within_cores or any(CORE_COUNT.fullmatch(each.name) for each in blocks.origins[:1])


def _launch_lines(launches: list[KernelStep], kernel: Outline) -> Places:
    """A count that is a constant is changed where it is set, and any other where it is worked out."""
    found = []
    for launch in launches:
        origins = launch.subject.origins or launch.argument(0).origins
        nearest = [each for each in origins if not _ADJUSTS.search(each.node.text)][:1]
        given = [origin_place(each) for each in nearest if not _is_the_problem(each)]
        if kernel.written_in == "ascendc":
            found += [*_count_settings(launch.argument(0), kernel.sought.blocks)[:1], *given, launch.place]
        elif "grid" in launch.node.text:
            found += [*given, launch.place]
        else:
            found += [launch.place, *given]
    return found


def _count_settings(blocks: Value, measured: int | None) -> Places:
    """Of a count that is unknown, a default such as `blockDim = 20` may still be the thing to change."""
    if blocks.numbers:
        return settings_of([blocks])
    defaults = [each for each in blocks.origins if each.literal and min(each.numbers, default=0) > 1]
    defaults = [each for each in defaults if measured is None or measured in each.numbers]
    return [origin_place(each) for each in defaults if _BLOCK_COUNT_NAME.search(each.name)]


def _is_the_problem(origin: ValueOrigin) -> bool:
    """Its size is not the user's to edit."""
    if origin.literal and origin.numbers:
        return not _COUNT_NAME.search(origin.name)
    return bool(_A_SHAPE.search(origin.node.text))


def _shared_tiles(kernel: Outline) -> Places:
    """The sizes that decide how many tiles there are for the cores to share."""
    counts: list[Value] = []
    for step in kernel.hottest("load", "store", "matmul-api"):
        if step.loops:
            counts += step.loops[0].bounds
    return places_of(tile_shapes(kernel))[:1] or tile_settings(counts)[:1]


def _shares(kernel: Outline) -> Places:
    """Where a core works out its part."""
    uses = [step for step in kernel.steps if step.role == "arithmetic" and step.name in ("*", "//", "%", "<")]
    return places_of(step for step in uses if any(CORE_INDEX & value.sources for value in step.arguments))


def block_count(kernel: Outline) -> Places:
    return _launch_lines(kernel.launches, kernel) or _shares(kernel)


def work_per_core(kernel: Outline) -> Places:
    """With every core started, only smaller tiles or another split give the idle ones work."""
    launches = kernel.launches
    all_started = all(_starts_every_core(launch, kernel) for launch in launches)
    if launches and all_started and (tiles := _shared_tiles(kernel)):
        return tiles + _shares(kernel)[:1]
    sizes = tile_settings(launch.argument(0) for launch in launches)
    return _launch_lines(launches, kernel)[:2] + sizes[:1] + _shares(kernel)[:1] + _shared_tiles(kernel)


def split(kernel: Outline) -> Places:
    divisions = [
        origin_place(origin)
        for step in with_name(kernel.steps, "SetGlobalBuffer")
        for origin in step.argument(0).origins
        if any(part.kind == "binary" and part.name == "//" for part in origin.node.descendants())
    ]
    return work_per_core(kernel)[:1] + divisions[:1] + _shares(kernel)[:1] + work_per_core(kernel)


def few_blocks(kernel: Outline) -> Places:
    launches, cores = kernel.launches, _fewest_cores(kernel)
    is_few = all(launch.argument(0).below(cores) for launch in launches)
    return _launch_lines(launches, kernel) if is_few else []


def block_per_tile(kernel: Outline) -> Places:
    many = [step for step in kernel.launches if step.argument(0).at_least(2 * _MOST_CORES)]
    return _launch_lines([step for step in many if not step.argument(0).capped], kernel)


def persistent(kernel: Outline) -> Places:
    """The count is the platform's, or the smaller of that and the number of tiles."""
    is_held = all(launch.argument(0).within_cores for launch in kernel.launches)
    has_loop = kernel.looped("load") or any(step.in_threads for step in kernel.looped("element"))
    return places_of(kernel.launches) if is_held and has_loop else []


def reductions(kernel: Outline) -> Places:
    sums = kernel.hottest("vector", named=r"(?i).*(reduce|sum|argm).*|max|min")
    sums += kernel.hottest("cube") + kernel.hottest("matmul-api", named="Iterate.*")
    return _launch_lines(kernel.launches, kernel)[:1] + [step.loop_place for step in sums[:2]] if sums else []


def _uses_second_core(kernel: Outline) -> bool:
    used = any(_SUB_BLOCK & (value.sources | step.guards) for step in kernel.steps for value in step.values)
    bound = any("bind_sub_block" in loop.options for step in kernel.steps for loop in step.loops)
    return used or bound or any(value.number == 2 for value, _ in kernel.option("threads"))


def vector_side(kernel: Outline) -> Places:
    loops = [step.loop_place for step in kernel.hottest("vector")[:2]]
    return places_of(kernel.launches) + loops if kernel.written_in == "tilelang" else loops


def one_to_one(kernel: Outline) -> Places:
    """The kernel's type gives each cube core one vector core."""
    if kernel.sought.uses_both_vector_cores:
        return []
    types = kernel.hottest("setting", named="KERNEL_TASK_TYPE.*")
    if qualifier := kernel.macros.get("__mix__(1,1)"):
        return [qualifier]
    return places_of(types) if all(step.argument(-1).name.endswith("AIC_1_1") for step in types) else []


def one_vector_core(kernel: Outline) -> Places:
    is_mixed = kernel.hottest("cube") and kernel.hottest("vector")
    return vector_side(kernel) if is_mixed and not _uses_second_core(kernel) else []


def both_vector_cores(kernel: Outline) -> Places:
    """A core's number in a condition alone may just switch the second core off."""
    shared = [
        step
        for step in kernel.hottest("store")
        if any(_SUB_BLOCK & value.sources for value in step.arguments)
    ]
    if kernel.written_in == "tilelang":
        variants = {store.branches[:1] for store in shared}
        return places_of(shared) if all(each.branches[:1] in variants for each in kernel.launches) else []
    comparisons = kernel.looped("arithmetic", named="==|!=")
    return places_of(shared + [step for step in comparisons if _deals_out_turns(step)])


def _deals_out_turns(comparison: KernelStep) -> bool:
    """`turn % 2 != GetSubBlockIdx()`."""
    if any(value.numbers for value in comparison.arguments):
        return False
    return any(_SUB_BLOCK & value.sources for value in comparison.arguments)


def entry(kernel: Outline) -> Places:
    start = kernel.hottest("setting", named="KERNEL_TASK.*") + kernel.hottest("declare", named="TPipe")
    return [*places_of(start + with_name(kernel.steps, "GET_TILING_DATA.*")), kernel.entry]


_LAUNCH = {"ascendc": "--- k<<<%s, nullptr, stream>>>(p, n);", "triton": "pass --- k[(%s,)](p, n, 128)"}
_LAUNCH["tilelang"] = "pass --- blocks = %s"
_MIXED = "T.gemm_v0(a, a, a); T.tile.exp(a, a)"


def _launched(count: object) -> dict[str, str]:
    return {language: example % count for language, example in _LAUNCH.items()}


PATTERNS = (
    cue(
        "more-blocks",
        few_blocks,
        marked("The launch starts fewer blocks than the chip has cores."),
        **_launched(8),
    ),
    cue(
        "block-per-core",
        block_per_tile,
        marked("The launch starts many blocks for each core."),
        **_launched(4096),
    ),
    in_place(
        "block-per-core",
        persistent,
        marked("The launch takes the number of cores from the platform."),
        ascendc="for (int i = 0; i < n; i++) DataCopy(a, gm[i], 8); "
        + _LAUNCH["ascendc"] % "GetCoreNumAiv()",
        triton='for j in range(n): tl.load(p + j) --- k[(properties["num_vectorcore"],)](p, n, 128)',
        tilelang="for j in T.serial(n): T.copy(A[j, 0], a) --- blocks = get_aicore_num()",
    ),
    place("more-blocks", work_per_core, **_launched("n")),
    place("even-split", split, **_launched("n")),
    place("block-per-core fewer-blocks", block_count, **_launched("n")),
    place(
        "split-reduction",
        reductions,
        ascendc="ReduceSum(a, a, b, n);",
        triton="tl.sum(i)",
        tilelang="T.reduce_max(a, a)",
    ),
    cue(
        "split-vector-cores",
        one_vector_core,
        marked("The vector side never uses its core's number."),
        tilelang=_MIXED,
    ),
    cue(
        "split-vector-cores more-blocks",
        one_to_one,
        marked("The kernel's type uses only one of the two vector cores."),
        ascendc="KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_1);",
    ),
    in_place(
        "split-vector-cores",
        both_vector_cores,
        marked("Each of the two vector cores stores its own part."),
        ascendc="DataCopy(gm[GetSubBlockIdx() * n], a, n);",
        tilelang="T.copy(a, A[vid * 64, 0])",
    ),
    place("split-vector-cores", vector_side, ascendc="Exp(a, a, n);", triton="tl.exp(i)", tilelang=_MIXED),
    place("lighter-start smaller-code", entry, ascendc="", triton="pass", tilelang="pass"),
)
