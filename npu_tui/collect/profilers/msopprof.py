"""`msprof op`: one kernel on the NPU, replayed for its counters."""

import re

from npu_tui.collect.host import Installed
from npu_tui.collect.merge import merge_launches
from npu_tui.collect.profilers.op_flags import SKIP_FLAG, checked_options, suits_run
from npu_tui.collect.profilers.profiler import (
    COUNTER_GROUPS,
    SINCE_310P,
    SINCE_A2,
    Environment,
    Metric,
    Profiler,
    ProfileRequest,
    ProfilerRun,
    counter_metrics,
    option_value,
    unset_variable,
    within,
)
from npu_tui.collect.signs import APPLICATION_FAILED, Sign
from npu_tui.model.errors import UsageError
from npu_tui.model.language import marked, tr, trn
from npu_tui.model.text import natural_key

_METRICS = (
    Metric("Default", marked("the seven counter groups below"), implies=tuple(COUNTER_GROUPS)),
    *counter_metrics(),
    Metric(
        "MemoryDetail",
        marked("more memory paths, and bandwidth while active"),
        SINCE_A2,
        implies=("Default",),
        recent=True,
    ),
    Metric(
        "PipeTimeline",
        marked("a timeline of the pipes, for up to 6 cores"),
        ("a5",),
        "timeline",
        recent=True,
        old_name="Timeline",
    ),
    Metric(
        "TimelineDetail",
        marked("a simulated timeline of instructions; slow"),
        SINCE_A2,
        "timeline",
        recent=True,
        unasked_on=("a2", "a3"),
    ),
    Metric("Roofline", marked("the profiler's own roofline"), SINCE_310P, implies=("Default",)),
    Metric("Occupancy", marked("load by physical core"), SINCE_A2),
    Metric(
        "Source",
        marked("counts by source line"),
        SINCE_A2,
        caution=marked("Source needs a kernel built with -g."),
    ),
    Metric("PCSampling", marked("stall reasons by instruction"), ("a5",), implies=("Source",), recent=True),
    Metric(
        "KernelScale",
        marked("counters of marked code only"),
        SINCE_A2,
        caution=marked("KernelScale measures only the code between MetricsProfStart and MetricsProfStop."),
    ),
    Metric("BasicInfo", marked("only name, blocks and duration"), SINCE_310P),
    Metric(
        "InstrTimeline",
        marked("a timeline of instructions, in a run of its own"),
        ("a5",),
        "timeline",
        recent=True,
        # It has gaps, and PipeTimeline serves.
        unasked_on=(),
    ),
)

SIGNS = (
    Sign(
        "Cannot find msopprof|does not exist or permission denied",
        "no_worker",
        marked("msopprof is missing."),
    ),
    Sign(
        "Failed to load simulator so",
        "no_simulator",
        marked("The simulator for this SoC could not be loaded."),
    ),
    # `status` is the wording up to 26.0. As an [ERROR], the same words are about msopprof's own programs.
    Sign(
        r"\[WARN\].*Child process (?:exited with (?:return value|status):? *-?[1-9]|killed by signal)"
        r"(?!.*manually stopped)",
        APPLICATION_FAILED,
        marked("The application failed."),
    ),
    Sign(
        "(?i)failed to create memory snapshot",
        "no_memory_for_replay",
        marked(
            "The device has no room for the copy of all its tensors that kernel replay makes. Launch this "
            "shape from a small script, or add --option=--replay-mode=application, which starts the "
            "application again for each pass."
        ),
    ),
    Sign(
        "No profiling data|Profiling results are empty",
        "no_data",
        marked("The profiler found no kernel to measure."),
    ),
    Sign("Profiling data parse failed", "parse_failed", marked("The profiler could not parse its data.")),
    Sign(
        r"result is: \d+ success, [1-9]\d* failed",
        "kernels_failed",
        marked("Some kernels could not be profiled."),
    ),
    Sign(
        "The timeout has reached",
        "profiler_timeout",
        marked("The profiler's own timeout stopped the run early."),
    ),
    Sign("is incomplete because", "timeline_incomplete", marked("The timeline lacks instructions.")),
    Sign(
        "Failed to parse pc to code|Generate hot spot function failed",
        "no_source_mapping",
        marked("Instructions were not mapped to source lines; build with -g."),
    ),
)

_KERNEL_REPLAY_PASSES = {"310p": 7, "a2": 10, "a3": 10, "a5": 6}
"""Kernel replay loads the whole event list, whichever metrics are named."""
_GROUPS_PER_RUN = 8
"""Measured by one user on A5: eight groups work, and eleven report success with every cell NA."""
_NOT_WITH_RANGE = {"TimelineDetail", "Source", "MemoryDetail"}
_NOT_WITH_RANGE_ON_A5 = {"PCSampling", "Roofline", "PipeTimeline", "InstrTimeline"}


def kernel_filter(request: ProfileRequest) -> str | None:
    wanted = request.recipe.kernel
    if wanted and not (re.fullmatch(r"[\w*]+(\|[\w*]+)*", wanted, re.ASCII) and len(wanted) < 1023):
        raise UsageError(
            tr(
                "the kernel filter {text} may hold only letters, digits, _ and *, with | between names",
                text=repr(wanted[:60]),
            )
        )
    return wanted


def _split(request: ProfileRequest) -> list[list[str]]:
    """As few runs as work. The first has the counters, because its files win when the runs are merged."""
    groups: list[list[str]] = []
    for name in request.metrics:
        fitting = (group for group in groups if _work_together([*group, name], request))
        group = next(fitting, None)
        if group is None:
            groups.append([name])
        else:
            group.append(name)
    if "KernelScale" in request.metrics:
        # It changes what the counters cover, so every run that counts must have it.
        groups = [[name for name in group if name != "KernelScale"] for group in groups]
        groups = [group if group == ["InstrTimeline"] else [*group, "KernelScale"] for group in groups]
    return groups


def _work_together(names: list[str], request: ProfileRequest) -> bool:
    if "InstrTimeline" in names:
        return False  # Refused with PipeTimeline, and reported to hang with the counter groups.
    groups = PROFILER.covered(names) - {"Default", "BasicInfo", "KernelScale"}
    return request.family not in ("a5", None) or len(groups) <= _GROUPS_PER_RUN


def _replay_mode(request: ProfileRequest, options: dict[str, str]) -> str:
    mode = options.get("--replay-mode", "kernel")
    refused = {
        "kernel": set(),
        "application": {"TimelineDetail"},
        "range": _NOT_WITH_RANGE | (_NOT_WITH_RANGE_ON_A5 if request.family == "a5" else set()),
    }
    if clash := refused[mode] & PROFILER.covered(request.metrics):
        raise UsageError(
            tr("{metric} cannot be collected with --replay-mode={mode}", metric=min(clash), mode=mode)
        )
    if mode == "range" and (options.get("--mstx") != "on" or request.family in ("310p", "310b")):
        raise UsageError(tr("--replay-mode=range needs --mstx=on, and a chip other than an Ascend310"))
    return mode


def is_before_26_1(installed: Installed) -> bool:
    """Those releases have no `--version`."""
    return "--output" in installed.help and natural_key(installed.version or "0") < natural_key("26.1")


def _check_timeline_detail(request: ProfileRequest) -> None:
    """On an Ascend950."""
    if is_before_26_1(request.installed):
        raise UsageError(tr("TimelineDetail on Ascend950 needs msopprof 26.1; PipeTimeline works"))
    request.notes.append(tr("TimelineDetail has been reported to fail on Ascend950; PipeTimeline works."))


def _spelled(names: list[str], request: ProfileRequest) -> str:
    metrics = filter(None, map(PROFILER.metric, names))
    return ",".join(metric.spelling(request.installed) or metric.name for metric in metrics)


def _runs(request: ProfileRequest) -> list[ProfilerRun]:
    recipe, runs = request.recipe, []
    options = checked_options(request, "msopprof")
    replays_kernel = _replay_mode(request, options) != "application"
    if skipped := int(options.get(SKIP_FLAG, 0)):
        request.notes.append(
            trn(
                "The application's first launch is skipped, whatever its name.",
                "The application's first {count} launches are skipped, whatever their names.",
                skipped,
            )
        )
    if request.family == "a5" and "TimelineDetail" in request.metrics:
        _check_timeline_detail(request)
    for index, metrics in enumerate(_split(request)):
        flags = request.flags(
            {
                "--output": request.output(index),
                "--aic-metrics": _spelled(metrics, request),
                "--kernel-name": kernel_filter(request),
                "--launch-count": within("launches", recipe.launches, 1, 5000),
                "--warm-up": within("warm-up", recipe.warm_up, 0, 500),
            }
        )
        flags = [flag for flag in flags if suits_run(flag, metrics)]
        passes = 1 if metrics == ["BasicInfo"] else _KERNEL_REPLAY_PASSES.get(request.family or "")
        runs.append(
            ProfilerRun(
                (*request.installed.program, *flags, *request.application()),
                request.output(index),
                tuple(metrics),
                (passes or max(_KERNEL_REPLAY_PASSES.values())) if replays_kernel else None,
                at_most=passes is None,
            )
        )
    return runs


def worker_doubt(request: ProfileRequest, environment: Environment) -> str | None:
    """`msprof op` finds msopprof through this variable."""
    is_wrapped = "op" in request.installed.program
    return unset_variable("msprof op", "ASCEND_TOOLKIT_HOME", environment) if is_wrapped else None


PROFILER = Profiler(
    name="msopprof",
    about=marked("one kernel on the NPU: counters by block; on Ascend950 also a timeline"),
    # The wrapper first: some timeline files have been seen to appear only through it.
    programs=(("msprof", "op"), ("msopprof",)),
    remedy=marked("It is part of the CANN toolkit, from release 8."),
    runs=_runs,
    scope="board",
    families=("310b", *SINCE_310P),
    takes=("kernel", "launches", "warm_up"),
    metrics=_METRICS,
    default_metrics=("Default",),
    signs=SIGNS,
    empties_l2=lambda recipe: option_value(recipe, "--replay-mode") != "application",
    result="OPPROF_*",
    merge=merge_launches,
    doubt=worker_doubt,
)
