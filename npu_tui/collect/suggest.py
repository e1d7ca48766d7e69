"""What the form for a new collection starts with."""

from collections.abc import Iterator

from msgspec.structs import replace

from npu_tui.collect.check import matches
from npu_tui.collect.host import Host
from npu_tui.collect.kernel_alone import known_tensors, name_filter
from npu_tui.collect.metrics import offered_metrics
from npu_tui.collect.plan import Plan, make_plan
from npu_tui.collect.profilers import PROFILERS
from npu_tui.collect.profilers.op_flags import SKIP_FLAG
from npu_tui.collect.profilers.profiler import Metric, Scope
from npu_tui.model.capture import Kernel
from npu_tui.model.chips import Chip
from npu_tui.model.errors import UsageError
from npu_tui.model.recipe import Recipe
from npu_tui.verdict.result import Verdict

_TIMELINES = ("Pipeline", "PipeTimeline", "InstrTimeline", "TimelineDetail")
_SECTIONS_OF_VIEWS = ("PipeUtilization", "Memory")


def suggest(
    kernel: Kernel | None,
    verdict: Verdict | None,
    saved: Recipe | None,
    last: Recipe | None,
    host: Host | None,
) -> Recipe:
    """The run's own recipe, or else the last one aimed at this kernel, with the metrics that are lacking."""
    recipe = saved or last or Recipe(command=())
    if kernel is None:
        return recipe
    if saved is None:
        recipe = _aimed_at(kernel, recipe, host)
    if kernel.tensors and kernel.timing != "application profile" and not recipe.cases:
        recipe = replace(recipe, tensors=known_tensors(kernel), op=kernel.operator)
    plan = _try_plan(recipe, host)
    return recipe if plan is None else _with_needed_metrics(recipe, plan, list(_needs(kernel, verdict)), host)


def _with_needed_metrics(
    recipe: Recipe, plan: Plan, needs: list[tuple[str, ...]], host: Host | None
) -> Recipe:
    profiler = PROFILERS[plan.tool]
    offered = offered_metrics(profiler, plan.chip, host)
    usable = {metric.name.lower(): metric.name for metric in offered if _is_safe(metric, plan.chip)}
    metrics, added = plan.metrics, []
    for choices in needs:
        names = [usable[choice.lower()] for choice in choices if choice.lower() in usable]
        settled = {*profiler.covered(metrics), *recipe.offered}
        if not names or settled.intersection((*names, *choices)):
            continue
        if _try_plan(replace(recipe, tool=plan.tool, metrics=(*metrics, names[0])), host):
            metrics += (names[0],)
            added.append(names[0])
    if not added:
        return recipe
    # Metric names belong to one profiler, so with them the choice of profiler is made.
    return replace(recipe, tool=plan.tool, metrics=metrics, offered=(*recipe.offered, *added))


def _is_safe(metric: Metric, chip: Chip | None) -> bool:
    return chip.family in metric.unasked_on if chip else metric.is_common and bool(metric.unasked_on)


def _try_plan(recipe: Recipe, host: Host | None) -> Plan | None:
    try:
        return make_plan(replace(recipe, command=recipe.command or ("./app",)), host)
    except UsageError:
        return None


def _aimed_at(kernel: Kernel, last: Recipe, host: Host | None) -> Recipe:
    """The last recipe for this kernel and chip, with as much of it kept as still holds for them."""
    soc = (kernel.chip.name or kernel.chip.family) if kernel.chip else last.soc
    aimed = replace(last, soc=soc, offered=(), tensors=None, op=None)
    if kernel.named and not (last.kernel and matches(kernel.name, last.kernel)):
        options = tuple(option for option in last.options if not option.startswith(SKIP_FLAG))
        aimed = replace(aimed, kernel=name_filter(kernel.name), options=options)
    aimed = _in_scope(aimed, "application" if kernel.timing == "application profile" else kernel.mode)
    plain = replace(aimed, metrics=(), options=())
    fallbacks = (aimed, plain, replace(plain, tool=None, launches=None, warm_up=None))
    return next((recipe for recipe in fallbacks if _try_plan(recipe, host)), aimed)


def _in_scope(recipe: Recipe, scope: Scope | None) -> Recipe:
    """Only a run of its own scope can be compared with a capture. No profiler means one on the NPU."""
    used = PROFILERS.get(recipe.tool or "")
    if scope in (None, used.scope if used else "board"):
        return recipe
    alike = [one for one in PROFILERS.values() if one.scope == scope and not one.built_kernels]
    tool = None if scope == "board" else alike[0].name
    return replace(recipe, tool=tool, metrics=(), launches=None, warm_up=None, options=(), isolate=False)


def _needs(kernel: Kernel, verdict: Verdict | None) -> Iterator[tuple[str, ...]]:
    """Each need as the metrics that would meet it, best first."""
    if verdict:
        lacking = [each.collect for each in verdict.findings] + [each.collect for each in verdict.skipped]
        yield from (_TIMELINES if name in _TIMELINES else (name,) for names in lacking for name in names)
    # Whether this capture has them or not, the next one's views need these.
    yield _TIMELINES
    collected = sorted(kernel.counters.sections) if kernel.counters else ()
    yield from ((name,) for name in (*_SECTIONS_OF_VIEWS, *collected))
    if not (kernel.instructions or kernel.lines):
        yield ("Source",)
