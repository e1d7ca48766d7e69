"""Application-level msprof: every task of a program, with one counter group per run."""

from npu_tui.collect.merge import merge_summaries
from npu_tui.collect.profilers.profiler import (
    Metric,
    Profiler,
    ProfileRequest,
    ProfilerRun,
    Sign,
    counter_metrics,
)

_BY_CHIP = "is not offered on every chip"


def _runs(request: ProfileRequest) -> list[ProfilerRun]:
    runs = []
    for index, group in enumerate(request.metrics):
        flags = request.flags(
            {
                "--output": request.output(index),
                "--ai-core": "on",
                "--aic-mode": "task-based",
                "--aic-metrics": group,
                "--task-time": "on",
            }
        )
        argv = (*request.installed.program, *flags, *request.application())
        runs.append(ProfilerRun(argv, request.output(index), (group,)))
    return runs


PROFILER = Profiler(
    name="msprof",
    about="a whole application on the NPU: every launch, with counters summed over its cores",
    programs=(("msprof",),),
    remedy="It is part of the CANN toolkit.",
    runs=_runs,
    on_board=True,
    metrics=(
        *counter_metrics(),
        Metric("MemoryAccess", "bytes moved by each task", caution=_BY_CHIP, recent=True),
        Metric("PipelineExecuteUtilization", "execution time of each pipe", caution=_BY_CHIP, recent=True),
    ),
    default_metrics=("PipeUtilization",),
    signs=(
        Sign("An exception has occurred in process", "application_failed", "the application failed"),
        Sign("Failed to find profiling data", "no_data", "the application ran nothing on the NPU"),
    ),
    result="PROF_*",
    merge=merge_summaries,
)
