"""The profilers, one module each. With no choice made, the first that fits the host and chip is taken."""

from npu_tui.collect.profilers import msopprof, msprof, npu_compute, npusim, pypto, simulator
from npu_tui.collect.profilers.profiler import Profiler
from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr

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
