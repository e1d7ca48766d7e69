"""Before a collection: what the host has, and what a recipe would run on it."""

import os

from msgspec.structs import replace

from npu_tui.collect import toolchain
from npu_tui.collect.cases import read_cases
from npu_tui.collect.host import Host
from npu_tui.collect.plan import Plan, make_plan
from npu_tui.collect.profilers import PROFILERS, find_profiler
from npu_tui.collect.profilers.profiler import BuiltKernel
from npu_tui.collect.recipes import anchored
from npu_tui.model.errors import CollectionError, UsageError
from npu_tui.model.host import user_environment
from npu_tui.model.language import tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.recipe import Recipe

_inspected: dict[object, Host] = {}


def inspect_host(*, refresh: bool = False, monitor: Monitor = UNWATCHED) -> Host:
    """CANN, its profilers, the NPUs and the simulator's SoCs. It starts programs, so the answer is kept."""
    environment = user_environment()
    try:
        key = frozenset(environment.items()), os.getcwd()
    except FileNotFoundError:
        raise UsageError(tr("the current folder no longer exists")) from None
    if refresh or key not in _inspected:
        _inspected[key] = toolchain.inspect(environment, monitor)
    return _inspected[key]


def plan_cases(recipe: Recipe, host: Host | None = None) -> dict[str, Plan]:
    """By case id. It reads `recipe.cases`."""
    return {case.id: make_plan(case.recipe, host) for case in read_cases(anchored(recipe))}


def built_kernels(recipe: Recipe) -> tuple[BuiltKernel, ...]:
    """Of the build that a recipe gives in place of an application."""
    named = [find_profiler(recipe.tool)] if recipe.tool else PROFILERS.values()
    lister = next(filter(None, (profiler.built_kernels for profiler in named)), None)
    if lister is None:
        raise UsageError(tr("{tool} takes an application, whose kernels cannot be listed", tool=recipe.tool))
    return lister(recipe)


def settle(recipe: Recipe, host: Host | None = None, monitor: Monitor = UNWATCHED) -> tuple[Recipe, Host]:
    """Refuses what can be refused before anything runs. The recipe gains its profiler, and absolute paths.

    The next round must use the same profiler, or the two could not be compared.
    """
    host = host or inspect_host(monitor=monitor)
    if make_plan(recipe, host).obstacles:
        host = inspect_host(refresh=True, monitor=monitor)
    recipe = anchored(recipe)
    plan = make_plan(recipe, host)
    if not os.path.isdir(recipe.folder or ""):
        raise UsageError(tr("the working folder {folder} does not exist", folder=recipe.folder))
    if plan.obstacles:
        raise CollectionError(tr("cannot collect: {reasons}", reasons="; ".join(plan.obstacles)))
    recipe = replace(recipe, tool=plan.tool)
    if recipe.cases:
        plan_cases(recipe, host)
    return recipe, host
