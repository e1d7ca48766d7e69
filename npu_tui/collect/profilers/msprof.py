"""Application-level msprof: every task of a program, with one counter group per run."""

from npu_tui.collect.merge import merge_summaries
from npu_tui.collect.profilers.profiler import (
    SINCE_A2,
    Metric,
    Profiler,
    ProfileRequest,
    ProfilerRun,
    counter_metrics,
)
from npu_tui.collect.signs import APPLICATION_FAILED, Sign
from npu_tui.model.language import marked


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
    about=marked("a whole application on the NPU: every launch, with counters summed over its cores"),
    programs=(("msprof",),),
    remedy=marked("It is part of the CANN toolkit."),
    runs=_runs,
    scope="application",
    metrics=(
        *counter_metrics(l2_cache_on=("310b", *SINCE_A2)),
        Metric("MemoryAccess", marked("bytes moved by each task"), ("a2", "a3"), recent=True),
        Metric("PipelineExecuteUtilization", marked("execution time of each pipe"), ("310b",), recent=True),
    ),
    default_metrics=("PipeUtilization",),
    signs=(
        # The one warning names whichever process failed, and most of them are msprof's own.
        Sign(
            r"An exception has occurred in process App\b",
            APPLICATION_FAILED,
            marked("The application failed."),
        ),
        Sign(
            "An exception has occurred in process (?:Export|Query|Parse)"
            "|No analysis script found|Analysis script permission denied",
            "export_failed",
            marked(
                "msprof collected raw data, but its export failed. The export runs the python3 on PATH, or "
                "the one in --python-path. To export again: msprof --export=on --output={output}"
            ),
        ),
        Sign("Failed to find profiling data", "no_data", marked("The application ran nothing on the NPU.")),
    ),
    empties_l2=lambda recipe: False,
    result="PROF_*",
    merge=merge_summaries,
)
