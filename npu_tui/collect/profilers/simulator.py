"""`msprof op simulator`: one kernel, cycle by cycle, with no NPU."""

import re

from npu_tui.collect.host import Host
from npu_tui.collect.profilers.msopprof import SIGNS, is_before_26_1, kernel_filter, worker_doubt
from npu_tui.collect.profilers.op_flags import checked_options
from npu_tui.collect.profilers.profiler import (
    SINCE_310P,
    SINCE_A2,
    Environment,
    Metric,
    Profiler,
    ProfileRequest,
    ProfilerRun,
    unset_variable,
    within,
)
from npu_tui.model.chips import CHIPS, device_chip
from npu_tui.model.language import marked, tr

_SERIES = re.compile("Ascend(950(PR|DT)?|310P)")
_USUAL_SOC = {
    "310b": "Ascend310B1",
    "310p": "Ascend310P3",
    "a2": "Ascend910B1",
    "a3": "Ascend910_9391",
    "a5": "Ascend950PR_9599",
}
_USUAL_950DT = "Ascend950DT_9591"
_NAMED_SINCE_26_1 = ("Ascend950PR_957bx", "Ascend950DT_9581x")


def _installed(host: Host | None, family: str | None) -> list[str]:
    chips = ((name, device_chip(name)) for name in (host.simulator_socs if host else ()))
    return [
        name for name, chip in chips if chip and chip.family in _USUAL_SOC and family in (None, chip.family)
    ]


def simulated_soc(request: ProfileRequest) -> str:
    """The SoC that was named, else the first of its family that is installed, else a usual one."""
    installed = _installed(request.host, request.family)
    named = request.chip.name if request.chip else None
    for name in (*installed, *(chip.label for chip in CHIPS)):
        if named and name.lower() == named.lower():
            return name
    if named and not _SERIES.fullmatch(named):
        typed = request.recipe.soc or ""
        return typed if typed.startswith("Ascend") else named
    # A folder such as `dav_3510` serves every SoC of its family, and the tool wants one of their names.
    first = device_chip(installed[0]) if installed else None
    family = request.family or (first.family if first else "a2")
    known = (*_installed(request.host, family), _USUAL_SOC[family], _USUAL_950DT)
    return next(name for name in known if name.startswith(named or "Ascend"))


def _obstacle(request: ProfileRequest, host: Host) -> str | None:
    soc = simulated_soc(request)
    if soc in _NAMED_SINCE_26_1 and soc not in host.simulator_socs and is_before_26_1(request.installed):
        return tr("msopprof knows {soc} from release 26.1; name {near}", soc=soc, near=soc.removesuffix("x"))
    shared = soc.startswith("Ascend950") and _installed(host, "a5")
    if not host.cann_home or shared or soc in host.simulator_socs:
        return None
    present = ", ".join(host.simulator_socs) or tr("none")
    return tr(
        "{cann} has no simulator for {soc} (it has {present})", cann=host.cann_home, soc=soc, present=present
    )


def _doubt(request: ProfileRequest, environment: Environment) -> str | None:
    return unset_variable("msopprof simulator", "ASCEND_HOME_PATH", environment) or worker_doubt(
        request, environment
    )


def _runs(request: ProfileRequest) -> list[ProfilerRun]:
    checked_options(request, "simulator")
    soc = simulated_soc(request)
    if not request.chip or request.chip.name != soc:
        request.notes.append(tr("Simulating {soc}; name a SoC to choose another.", soc=soc))
    metrics = tuple(dict.fromkeys(("PipeUtilization", *request.metrics)))
    if "ResourceConflictRatio" not in metrics:
        request.notes.append(
            tr("Without ResourceConflictRatio the trace has no flags, so no waits or critical path.")
        )
    flags = request.flags(
        {
            "--soc-version": soc,
            "--output": request.output(),
            "--aic-metrics": None if metrics == PROFILER.default_metrics else ",".join(metrics),
            "--kernel-name": kernel_filter(request),
            "--launch-count": within("launches", request.recipe.launches, 1, 5000),
        }
    )
    return [
        ProfilerRun(
            (*request.installed.program, *flags, *request.application()), request.output(), metrics, soc=soc
        )
    ]


PROFILER = Profiler(
    name="simulator",
    about=marked("one kernel in the simulator: every instruction, flag and source line; needs no NPU"),
    programs=(("msprof", "op", "simulator"), ("msopprof", "simulator")),
    remedy=marked("It is part of the CANN toolkit, from release 8."),
    runs=_runs,
    scope="simulator",
    families=("310b", *SINCE_310P),
    takes=("kernel", "launches"),
    metrics=(
        Metric("PipeUtilization", marked("the timeline of instructions; always collected")),
        Metric("ResourceConflictRatio", marked("set and wait flags, for the critical path")),
        Metric("PMSampling", marked("memory throughput over time"), SINCE_A2, recent=True),
        Metric("Overhead", marked("scalar overhead of each instruction"), ("a2", "a3"), recent=True),
    ),
    default_metrics=("PipeUtilization", "ResourceConflictRatio"),
    always_gives="timeline",
    signs=SIGNS,
    result="OPPROF_*",
    obstacle=_obstacle,
    doubt=_doubt,
)
