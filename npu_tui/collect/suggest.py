"""What the form for a new collection starts with."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from npu_tui.collect.check import matches
from npu_tui.collect.host import Host
from npu_tui.collect.plan import Plan, make_plan, offered_metrics
from npu_tui.collect.profilers import PROFILERS
from npu_tui.model.capture import Kernel
from npu_tui.model.errors import UsageError
from npu_tui.model.recipe import Recipe
from npu_tui.verdict.result import Verdict

_TIMELINES = ("Pipeline", "PipeTimeline", "InstrTimeline", "TimelineDetail")
_SECTIONS_OF_VIEWS = ("PipeUtilization", "Memory")
TOOLS_OF_KIND: dict[str, tuple[str | None, ...]] = {
    "board": (None, "msopprof", "npu-compute"),
    "simulator": ("simulator", "npusim", "pypto"),
    "application": ("msprof",),
}
_NEVER_SUGGESTED = {("a5", "TimelineDetail"), ("a5", "InstrTimeline")}
"""The first is reported to fail. The second has gaps, and PipeTimeline serves."""


def suggest(
    kernel: Kernel | None,
    verdict: Verdict | None,
    saved: Recipe | None,
    last: Recipe | None,
    host: Host | None,
) -> Recipe:
    recipe = saved or last or Recipe(command=())
    if kernel is None:
        return recipe
    if saved is None:
        recipe = _aimed_at(kernel, recipe, host)
    plan = _try_plan(recipe, host)
    if plan is None:
        return recipe
    profiler, family = PROFILERS[plan.tool], plan.chip.family if plan.chip else None
    usable = {
        metric.name.lower(): metric.name
        for metric in offered_metrics(profiler, plan.chip, host)
        if (family, metric.name) not in _NEVER_SUGGESTED and (family or "310p") in metric.families
    }
    metrics, added = plan.metrics, []
    for choices in _needs(kernel, verdict):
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


def _try_plan(recipe: Recipe, host: Host | None) -> Plan | None:
    try:
        return make_plan(replace(recipe, command=recipe.command or ("./app",)), host)
    except UsageError:
        return None


def _aimed_at(kernel: Kernel, last: Recipe, host: Host | None) -> Recipe:
    """The last recipe for this kernel and chip, with as much of it kept as still holds for them."""
    soc = (kernel.chip.name or kernel.chip.family) if kernel.chip else last.soc
    aimed = replace(last, soc=soc, offered=())
    if kernel.named and not (last.kernel and matches(kernel.name, last.kernel)):
        aimed = replace(aimed, kernel=_filter_for(kernel.name))
    # Only a run by the same kind of profiler can be compared with this capture.
    kind = "application" if kernel.timing == "application profile" else kernel.mode
    if kind and last.tool not in TOOLS_OF_KIND[kind]:
        tool = TOOLS_OF_KIND[kind][0]
        aimed = replace(aimed, tool=tool, metrics=(), launches=None, warm_up=None, options=())
    plain = replace(aimed, metrics=(), options=())
    fallbacks = (aimed, plain, replace(plain, tool=None, launches=None, warm_up=None))
    return next((recipe for recipe in fallbacks if _try_plan(recipe, host)), aimed)


def _filter_for(name: str) -> str | None:
    """A filter takes only letters, digits and `_`, and a demangled name has more."""
    if re.fullmatch(r"\w+", name, re.ASCII):
        return name
    words = re.findall(r"\w+", re.split(r"[<(]", name)[0], re.ASCII)
    if not words:
        return None
    return f"*{words[-1]}*" if re.search(r"[<( :]", name) else "*".join(words)


def _needs(kernel: Kernel, verdict: Verdict | None) -> Iterator[tuple[str, ...]]:
    """Each need as the metrics that would meet it, best first."""
    for skipped in verdict.skipped if verdict else ():
        for name in skipped.collect:
            yield _TIMELINES if name in _TIMELINES else (name,)
    # Whether this capture has them or not, the next one's views need these.
    yield _TIMELINES
    collected = sorted(kernel.counters.sections) if kernel.counters else ()
    yield from ((name,) for name in (*_SECTIONS_OF_VIEWS, *collected))
    if not (kernel.instructions or kernel.lines):
        yield ("Source",)
