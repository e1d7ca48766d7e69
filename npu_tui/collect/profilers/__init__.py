"""The profilers, one module each. With no choice made, the first that fits the host and chip is taken."""

from npu_tui.collect.profilers import msopprof, msprof, npu_compute, npusim, pypto, simulator

PROFILERS = {
    module.PROFILER.name: module.PROFILER
    for module in (npu_compute, msopprof, simulator, npusim, msprof, pypto)
}
