"""`msprof op`: one kernel on the NPU, replayed for its counters."""

import re

from npu_tui.collect.merge import merge_launches
from npu_tui.collect.profilers.op_flags import checked_options, suits_run
from npu_tui.collect.profilers.profiler import (
    COUNTER_GROUPS,
    SINCE_A2,
    Metric,
    Profiler,
    ProfileRequest,
    ProfilerRun,
    Sign,
    counter_metrics,
    within,
)
from npu_tui.model.errors import UsageError

_METRICS = (
    Metric("Default", "the seven counter groups below", implies=tuple(COUNTER_GROUPS)),
    *counter_metrics(),
    Metric("MemoryDetail", "more memory paths, and bandwidth while active", SINCE_A2, implies=("Default",)),
    Metric("PipeTimeline", "a timeline of the pipes, for up to 6 cores", ("a5",), "timeline", recent=True),
    Metric("TimelineDetail", "a simulated timeline of instructions; slow", SINCE_A2, "timeline"),
    Metric("Roofline", "the profiler's own roofline", implies=("Default",)),
    Metric("Occupancy", "load by physical core", SINCE_A2),
    Metric("Source", "counts by source line", SINCE_A2, caution="needs a kernel built with -g"),
    Metric("PCSampling", "stall reasons by instruction", ("a5",), implies=("Source",), recent=True),
    Metric(
        "KernelScale",
        "counters of marked code only",
        SINCE_A2,
        caution="measures only the code between MetricsProfStart and MetricsProfStop",
    ),
    Metric("BasicInfo", "only name, blocks and duration"),
    Metric(
        "InstrTimeline", "a timeline of instructions, in a run of its own", ("a5",), "timeline", recent=True
    ),
)

SIGNS = (
    Sign("Cannot find msopprof|does not exist or permission denied", "no_worker", "msopprof is missing"),
    Sign("Failed to load simulator so", "no_simulator", "the simulator for this SoC could not be loaded"),
    Sign(
        "Child process (?:exited with return value|killed by signal)",
        "application_failed",
        "the application failed",
    ),
    Sign(
        "No profiling data|Profiling results are empty", "no_data", "the profiler found no kernel to measure"
    ),
    Sign("Profiling data parse failed", "parse_failed", "the profiler could not parse its data"),
    Sign(r"result is: \d+ success, [1-9]\d* failed", "kernels_failed", "some kernels could not be profiled"),
    Sign("The timeout has reached", "profiler_timeout", "the profiler's own timeout cut the run short"),
    Sign("is incomplete because", "timeline_incomplete", "the timeline lacks instructions"),
    Sign(
        "Failed to parse pc to code|Generate hot spot function failed",
        "no_source_mapping",
        "instructions were not mapped to source lines; build with -g",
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
            f"the kernel filter {wanted[:60]!r} may hold only letters, digits, _ and *, with | between names"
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
        groups = [group + ["KernelScale"] * (group != ["InstrTimeline"]) for group in groups]
    return groups


def _work_together(names: list[str], request: ProfileRequest) -> bool:
    if "InstrTimeline" in names:
        return False  # Refused with PipeTimeline, and reported to hang with the counter groups.
    groups = PROFILER.covered(names) - {"Default", "BasicInfo", "KernelScale"}
    return request.family not in ("a5", None) or len(groups) <= _GROUPS_PER_RUN


def _replay_mode(request: ProfileRequest) -> str:
    options = checked_options(request, "msopprof")
    mode = options.get("--replay-mode", "kernel")
    refused = {
        "kernel": set(),
        "application": {"TimelineDetail"},
        "range": _NOT_WITH_RANGE | (_NOT_WITH_RANGE_ON_A5 if request.family == "a5" else set()),
    }
    if clash := refused[mode] & PROFILER.covered(request.metrics):
        raise UsageError(f"{min(clash)} cannot be collected with --replay-mode={mode}")
    if mode == "range" and (options.get("--mstx") != "on" or request.family == "310p"):
        raise UsageError("--replay-mode=range needs --mstx=on, and a chip other than Ascend310P")
    return mode


def _runs(request: ProfileRequest) -> list[ProfilerRun]:
    recipe, runs = request.recipe, []
    replays_kernel = _replay_mode(request) != "application"
    if not recipe.kernel:
        request.notes.append("With no kernel filter, the first kernel that is launched is measured.")
    if request.family == "a5" and "TimelineDetail" in request.metrics:
        request.notes.append("TimelineDetail has been reported to fail on Ascend950; PipeTimeline works.")
    for index, metrics in enumerate(_split(request)):
        flags = request.flags(
            {
                "--output": request.output(index),
                "--aic-metrics": ",".join(metrics),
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


PROFILER = Profiler(
    name="msopprof",
    about="one kernel on the NPU: counters by block; on Ascend950 also a timeline",
    # The wrapper first: some timeline files have been seen to appear only through it.
    programs=(("msprof", "op"), ("msopprof",)),
    remedy="It is part of the CANN toolkit, from release 8.",
    runs=_runs,
    on_board=True,
    takes=("kernel", "launches", "warm_up"),
    metrics=_METRICS,
    default_metrics=("Default",),
    signs=SIGNS,
    result="OPPROF_*",
    merge=merge_launches,
)
