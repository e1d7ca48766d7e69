"""Before a collection: what the host has, and what a recipe would run on it."""

import os

from msgspec.structs import replace

from npu_tui.collect import toolchain
from npu_tui.collect.case_files import read_cases
from npu_tui.collect.host import Host
from npu_tui.collect.plan import Plan, make_plan, must_find_kernel
from npu_tui.collect.profilers import PROFILERS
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
    if not must_find_kernel(recipe, PROFILERS[plan.tool]):  # Else what it launches has a say.
        recipe = replace(recipe, tool=plan.tool)
    if recipe.cases:
        plan_cases(recipe, host)
    return recipe, host
