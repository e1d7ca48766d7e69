"""The profilers, one module each. With no choice made, the first that fits the host and chip is taken."""

from npu_tui.collect.profilers import msopprof, msprof, npu_compute, npusim, pypto, simulator
from npu_tui.collect.profilers.profiler import Profiler
from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr
from npu_tui.model.recipe import Recipe

PROFILERS = {
    module.PROFILER.name: module.PROFILER
    for module in (npu_compute, msopprof, simulator, npusim, msprof, pypto)
}
"""`--tool`, the form, `doctor` and the planner know of a profiler from this table alone."""


def find_profiler(name: str) -> Profiler:
    for profiler in PROFILERS.values():
        if name.lower() in (profiler.name, *profiler.aliases):
            return profiler
    raise UsageError(
        tr("unknown profiler {name}: choose from {names}", name=repr(name), names=", ".join(PROFILERS))
    )


def empties_l2(recipe: Recipe) -> bool | None:
    """Whether the profiler emptied L2 before it measured. None if that is not known, or it simulates."""
    profiler = PROFILERS.get(recipe.tool or "")
    return profiler.empties_l2(recipe) if profiler else None
