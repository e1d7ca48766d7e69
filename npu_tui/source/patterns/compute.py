"""Patterns of work on the vector and cube units."""

from collections import Counter
from itertools import pairwise

from npu_tui.model.language import marked
from npu_tui.source.evidence import SourcePlace
from npu_tui.source.outline import KernelStep, Outline, origin_place
from npu_tui.source.patterns.row import cue, in_place, place
from npu_tui.source.patterns.sizes import hot, places_of, settings_of
from npu_tui.source.values import ELEMENT

Places = list[SourcePlace]
_LONG_CHAIN = 16
_MANY_CASTS = 4
_SLOW = r"(?i)v?(div|exp2?|ln|log2?|r?sqrt|tanh|erf|pow(er)?|sin|cos)|/"
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=", "and", "or")
_PER_THREAD = frozenset((ELEMENT, "threadIdx"))


def on_data(kernel: Outline, operators: str = "") -> list[KernelStep]:
    """Operators that work on tiles or in threads, and not on addresses."""
    steps = kernel.hottest("arithmetic", named=operators)
    if kernel.written_in == "triton":
        return [step for step in steps if any("load" in value.sources for value in step.arguments)]
    steps = [step for step in steps if any(_PER_THREAD & value.sources for value in step.arguments)]
    if kernel.written_in == "tilelang":
        return [step for step in steps if step.loops and step.loops[-1].kind == "Parallel"]
    return [step for step in steps if step.in_threads and (operators or ELEMENT in step.argument(0).sources)]


def _vector_work(kernel: Outline) -> list[KernelStep]:
    work = kernel.hottest("vector") + [step for step in on_data(kernel) if step.name not in _COMPARISONS]
    slow = set(kernel.hottest("vector", "arithmetic", named=_SLOW))
    return sorted(work, key=lambda step: (-step.heat * (2 if step in slow else 1), step.node.line))


def vector_work(kernel: Outline) -> Places:
    work = _vector_work(kernel)
    return places_of(work[:2]) + [step.loop_place for step in work[:1]] + places_of(work)


def division_by_one_number(kernel: Outline) -> Places:
    divisions = on_data(kernel, "//|%|/")
    varying = _PER_THREAD | {"load"}
    fixed = [step for step in divisions if not varying & step.argument(1).sources]
    if kernel.written_in == "triton":
        fixed = [step for step in fixed if step.argument(0).shape]
    return places_of(step for step in fixed if not _is_power_of_two(step.argument(1).number))


def _is_power_of_two(number: int | None) -> bool:
    return number is not None and number & (number - 1) == 0


def long_chain(kernel: Outline) -> Places:
    work = hot(kernel.hottest("vector"))
    paths = Counter((step.loops, step.branches) for step in work)
    longest = [step for step in work if paths[step.loops, step.branches] >= _LONG_CHAIN]
    return places_of(longest[:1] + longest[len(longest) // 2 :][:1] + longest[-1:])


def in_registers(kernel: Outline) -> Places:
    work = hot(kernel.hottest("vector"))
    return places_of(work) if all(step.subject.name in ("Reg", "MicroAPI") for step in work) else []


def long_chain_in_ub(kernel: Outline) -> Places:
    return [] if in_registers(kernel) else long_chain(kernel)


def filled_for_one_call(kernel: Outline) -> Places:
    """`Duplicate` and then `Mul` is `Muls`."""
    calls = [step for step in kernel.steps if step.role == "vector" and step.loops]
    found = []
    for fill, use in pairwise(calls):
        filled = fill.argument(0).variable
        is_operand = filled and any(each.variable == filled for each in use.arguments[1:3])
        if fill.name == "Duplicate" and use.name in ("Mul", "Add", "Sub", "Div") and is_operand:
            found.append(fill)
    return places_of(found)


def casts(kernel: Outline) -> Places:
    return places_of(kernel.hottest("cast"))


def many_casts(kernel: Outline) -> Places:
    looped = hot(kernel.looped("cast"))
    copies = len(hot(kernel.hottest("load", "store")))
    return places_of(looped) if len(looped) >= max(_MANY_CASTS, copies + 2) else []


def sums_of_products(kernel: Outline) -> Places:
    sums = kernel.looped("vector", named=r"(?i).*(axpy|mla|muladd|mul_add|sum).*")
    return places_of(sums or kernel.hottest("vector", named=r"(?i)v?muls?|.*sum"))


def _thread_accesses(kernel: Outline, space: str) -> list[KernelStep]:
    return [step for step in kernel.hottest("element") if step.in_threads and step.subject.space == space]


def threads_on_global_memory(kernel: Outline) -> Places:
    return [] if _thread_accesses(kernel, "local") else places_of(_thread_accesses(kernel, "global"))


def staged(kernel: Outline) -> Places:
    """By a copy before the threads start, or by the threads themselves in an array."""
    if not any(step.in_threads for step in kernel.steps):
        return []
    if _thread_accesses(kernel, "local") and (arrays := kernel.hottest("buffer", named=r"\[\]")):
        return places_of(arrays)
    starts = kernel.hottest("threads")
    passes_global = any(each.space == "global" for step in starts for each in step.arguments)
    return places_of(kernel.hottest("load")) if starts and not passes_global else []


def thread_counts(kernel: Outline) -> Places:
    if starts := kernel.hottest("threads"):
        return settings_of(step.argument(0) for step in starts)[:1] + places_of(starts)
    launches = kernel.launches if any(step.in_threads for step in kernel.steps) else []
    counts = [origin_place(origin) for launch in launches for origin in launch.argument(1).origins[:1]]
    return counts + places_of(launches)


_LOOP = "for (int i = 0; i < n; i++)"
_VECTOR = {"ascendc": "Exp(a, a, n);", "triton": "tl.load(p + i) * 2", "tilelang": "T.tile.exp(a, a)"}
_THREADS = "asc_vf_call<threads>(dim3(1024), %s, n);"

PATTERNS = (
    cue(
        "fewer-vector-ops",
        division_by_one_number,
        marked("Every element is divided by the same number."),
        ascendc=_THREADS % "p",
        triton="tl.load(p + i) / n",
        tilelang="for j in T.Parallel(64): a[0, j] = a[0, j] / n",
    ),
    cue(
        "fewer-vector-ops",
        filled_for_one_call,
        marked("A tensor is filled with one number for a single call."),
        ascendc=f"{_LOOP} {{ Duplicate(b, 2, n); Mul(a, a, b, n); }}",
    ),
    cue(
        "fewer-vector-ops",
        long_chain,
        marked("Each tile goes through a long chain of vector calls."),
        ascendc="Add(a, a, b, n); " * _LONG_CHAIN,
        tilelang="T.vadd(a, a, a); " * _LONG_CHAIN,
    ),
    cue(
        "registers",
        long_chain_in_ub,
        marked("Each tile goes through a long chain of vector calls."),
        ascendc="Add(a, a, b, n); " * _LONG_CHAIN,
    ),
    in_place(
        "registers",
        in_registers,
        marked("The vector work is done in registers."),
        ascendc="Reg::Add(x, x, y, mask);",
    ),
    place("fewer-vector-ops registers bank-conflicts", vector_work, **_VECTOR),
    cue(
        "fewer-casts",
        many_casts,
        marked("The loop converts more often than it loads and stores."),
        ascendc=f"{_LOOP} {{ {'Cast(a, b, 0, n); ' * 4} }}",
        triton="for j in range(n): i.to(f).to(h).to(f).to(h)",
        tilelang="for j in T.serial(n): " + "T.vcast(a, a); " * 4,
    ),
    place(
        "fewer-casts", casts, ascendc="Cast(a, b, 0, n);", triton="i.to(tl.float32)", tilelang="T.vcast(a, a)"
    ),
    place(
        "use-cube",
        sums_of_products,
        ascendc="Mul(a, a, b, n);",
        triton="tl.sum(i)",
        tilelang="T.reduce_sum(a, a)",
    ),
    cue(
        "stage-in-ub",
        threads_on_global_memory,
        marked("The threads work on global memory."),
        ascendc=_THREADS % "p",
    ),
    in_place(
        "stage-in-ub",
        staged,
        marked("The input is copied to UB before the threads read it."),
        ascendc="DataCopy(a, gm, n); " + _THREADS % "a",
    ),
    place("simt-threads", thread_counts, ascendc=_THREADS % "p"),
)
