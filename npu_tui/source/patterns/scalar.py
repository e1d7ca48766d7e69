"""Patterns of work that the scalar unit ends up doing."""

from npu_tui.model.language import marked
from npu_tui.source.evidence import SourcePlace
from npu_tui.source.outline import KernelStep, Outline
from npu_tui.source.patterns.compute import on_data
from npu_tui.source.patterns.row import cue, in_place, place
from npu_tui.source.patterns.sizes import hot, places_of
from npu_tui.source.values import ELEMENT, GATHERED, VARIES, Value

Places = list[SourcePlace]
_LONG_LOOP = 16
_INTEGERS = frozenset(("arange", "int32", "int64"))


def _element_accesses(kernel: Outline) -> list[KernelStep]:
    steps = [step for step in kernel.hottest("element") if not step.in_threads]
    return [step for step in steps if not step.loops or step.loops[-1].kind != "Parallel"]


def element_accesses(kernel: Outline) -> Places:
    single = [step for step in kernel.looped("load", "store") if kernel.written_in == "triton"]
    return places_of(_element_accesses(kernel) + [step for step in single if not step.argument(0).shape])


def loop_over_elements(kernel: Outline) -> Places:
    """A loop that also copies or computes whole tiles reads only an index or a parameter."""
    tiled = [
        step
        for step in kernel.looped("vector", "load", "store", "cube", "cast")
        if step.name != "if_then_else"
    ]
    if kernel.written_in == "triton":
        tiled = [step for step in kernel.looped("load", "store") if step.argument(0).shape]
    over_tiles = {loop for step in tiled for loop in step.loops}
    found = _element_accesses(kernel)
    if kernel.written_in == "triton":
        found += kernel.looped("load", "store")
    found = [step for step in found if step.loops and step.loops[-1] not in over_tiles]
    return places_of(step for step in found if not step.loops[-1].trips.below(_LONG_LOOP))


def no_elements(kernel: Outline) -> Places:
    """Outside the loops, only a parameter is read."""
    work = kernel.hottest("vector", "cube")
    return places_of(work) if kernel.whole and not kernel.looped("element") else []


def _is_wide(value: Value) -> bool:
    return "int64" in value.sources and bool(value.shape)


def _lowers_on_this_chip(kernel: Outline) -> bool:
    return kernel.sought.chip is None or kernel.sought.chip.family != "a5"


def scalar_operators(kernel: Outline) -> Places:
    """On A2 and A3, the compiler has no vector code for these."""
    tiles = [step for step in kernel.hottest("arithmetic") if any(value.shape for value in step.arguments)]
    data = set(on_data(kernel))
    found = [step for step in tiles if step in data and any(map(_is_wide, step.arguments))]
    found += [step for step in tiles if step.name == "%" and _INTEGERS & step.argument(0).sources]
    found += [step for step in tiles if step.name == ">>" and step.argument(1).shape]
    found += [step for step in kernel.hottest("vector", named="cum(sum|prod)") if _is_along_last_axis(step)]
    found += kernel.hottest("vector", named="umulhi")
    return places_of(sorted(found, key=lambda step: -step.heat)) if _lowers_on_this_chip(kernel) else []


def _is_along_last_axis(scan: KernelStep) -> bool:
    return len(scan.argument(0).shape) == 1 or scan.options.get("axis", scan.argument(1)).number == -1


def gathered(kernel: Outline) -> Places:
    """An address that is itself a loaded tile."""
    copies = kernel.hottest("load", "store")
    found = [step for step in copies if GATHERED in step.argument(0).sources]
    return places_of(found) if _lowers_on_this_chip(kernel) else []


def compares_in_conditions(kernel: Outline) -> Places:
    """A mask of a load or a store is exempt, but not the condition of `tl.where`."""
    choices = kernel.hottest("vector", named="where")
    found = [
        step
        for step in choices
        if "arange" in step.argument(0).sources and "load" not in step.argument(0).sources
    ]
    return places_of(found + kernel.hottest("vector", named="argm(ax|in)|cum.*"))


def unvectorised(kernel: Outline) -> Places:
    choices = [step for step in kernel.hottest("vector", named="if_then_else") if len(step.loops) > 0]
    found = [step for step in choices if step.loops[-1].kind == "Parallel" and len(step.loops[-1].bounds) > 1]
    found = [step for step in found if any(ELEMENT in value.sources for value in step.arguments)]
    shifts = [step for step in kernel.hottest("vector", named="vsh[lr]") if step.argument(1).space]
    ranges = [step for step in kernel.hottest("vector", named="arange") if len(step.argument(0).shape) > 1]
    return [place for step in found[:2] for place in (step.loop_place, step.place)] + places_of(
        shifts + ranges
    )


def parallel_loops(kernel: Outline) -> Places:
    steps = [step for step in kernel.looped("element") if step.loops[-1].kind == "Parallel"]
    return places_of(kernel.hottest("vector", named="vsh[lr]|arange|cumsum")) + [
        step.loop_place for step in steps[:6]
    ]


def _scalar_arithmetic(kernel: Outline, operators: str) -> list[KernelStep]:
    steps = [step for step in kernel.hottest("arithmetic", named=operators) if not step.in_threads]
    steps = [step for step in steps if not any(value.shape for value in step.arguments)]
    return [step for step in steps if not any({ELEMENT, "load"} & value.sources for value in step.arguments)]


def _divisions(kernel: Outline) -> list[KernelStep]:
    """By a number that the compiler does not know."""
    return [step for step in _scalar_arithmetic(kernel, "//|%") if not step.argument(1).numbers]


def division_in_loop(kernel: Outline) -> Places:
    depth = max((len(step.loops) for step in kernel.steps), default=0)
    return places_of(step for step in _divisions(kernel) if step.loops and len(step.loops) == depth)


def scalar_work(kernel: Outline) -> Places:
    fixed = [step for step in _scalar_arithmetic(kernel, r"\*") if step.loops]
    fixed = [step for step in fixed if not any(VARIES in value.sources for value in step.arguments)]
    busiest = hot(kernel.looped("load", "store", "vector", "cube", "element"))
    return [step.loop_place for step in busiest[:1]] + places_of(
        _divisions(kernel) + fixed + _scalar_arithmetic(kernel, "")
    )


_LOOP = "for (int i = 0; i < n; i++)"
_ELEMENTS = {
    "ascendc": f"{_LOOP} a.SetValue(i, b.GetValue(i));",
    "triton": "for j in range(n): tl.store(p + j, tl.load(p + j))",
    "tilelang": "for j in T.serial(64): a[0, j] = 0",
}
_DIVISION = {
    "ascendc": f"{_LOOP} DataCopy(a, gm[i / n], 8);",
    "triton": "for j in range(n): tl.load(p + j // n + i)",
    "tilelang": "for j in T.serial(n): T.copy(A[j // n, 0], a)",
}
_BOTH = "avoid-scalar-lowering no-element-access"

PATTERNS = (
    cue(
        "no-element-access", loop_over_elements, marked("A loop handles one element at a time."), **_ELEMENTS
    ),
    in_place(
        "no-element-access",
        no_elements,
        marked("No loop reads or writes single elements."),
        ascendc="Exp(a, a, n);",
    ),
    cue(
        _BOTH,
        scalar_operators,
        marked("The compiler turns this operation on a tile into a scalar loop."),
        triton="tl.load(p + i).to(tl.int64) * n",
    ),
    cue(
        _BOTH,
        gathered,
        marked("The addresses are not contiguous, so they are read one at a time."),
        triton="tl.load(p + tl.load(p + i))",
    ),
    cue(
        _BOTH,
        unvectorised,
        marked("The compiler may turn this operation on a tile into a scalar loop."),
        tilelang="for r, c in T.Parallel(64, 64): a[r, c] = T.if_then_else(a[r, c] > 0, c, 0)",
    ),
    place(_BOTH, element_accesses, **_ELEMENTS),
    place(_BOTH, compares_in_conditions, triton="tl.where(i < n, 1, 0)"),
    place(_BOTH, parallel_loops, tilelang="for j in T.Parallel(64): a[0, j] = 0"),
    cue("hoist-scalar", division_in_loop, marked("The innermost loop divides by a variable."), **_DIVISION),
    place("hoist-scalar smaller-code", scalar_work, **_DIVISION),
)
