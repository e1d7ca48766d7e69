"""npu-compute: counters and a pipe timeline of one operator on Ascend950."""

import math

from npu_tui.collect.profilers.profiler import (
    Metric,
    Profiler,
    ProfileRequest,
    ProfilerRun,
    Sign,
    counter_metrics,
)

_BASIC_SET = (
    "Pipeline",
    "PipeUtilization",
    "ArithmeticUtilization",
    "Memory",
    "MemoryL0",
    "MemoryUB",
    "L2Cache",
)
_OWN_PASS = {"Pipeline", "PmSampling"}
_EVENTS_PER_PASS = 10
_MOST_EVENTS_PER_SECTION = 24
"""Sections share events, and which ones is not published, so only a bound on the passes is known."""


def _runs(request: ProfileRequest) -> list[ProfilerRun]:
    sections = request.metrics
    request.notes.append("npu-compute supports an application that launches one operator once.")
    chosen = [word for name in sections for word in ("--section", name)]
    if set(sections) == set(_BASIC_SET):
        chosen = ["--set", "basic"]
    report = request.output() / "capture.npu-rep"
    argv = (*request.installed.program, *chosen, *request.recipe.options, "--export", str(report))
    events = len(set(sections) - _OWN_PASS) * _MOST_EVENTS_PER_SECTION
    passes = math.ceil(events / _EVENTS_PER_PASS) + len(_OWN_PASS.intersection(sections))
    return [
        ProfilerRun(
            (*argv, "--", *request.recipe.command), request.output(), sections, passes, at_most=events > 0
        )
    ]


PROFILER = Profiler(
    name="npu-compute",
    about="one operator on an Ascend950: counters by block and a timeline",
    programs=(("npu-compute",),),
    remedy="It comes with CANN releases for Ascend950.",
    runs=_runs,
    on_board=True,
    families=("a5",),
    metrics=(
        Metric("Pipeline", "a timeline of the pipes, for up to 6 core groups", gives="timeline"),
        *counter_metrics(),
        Metric("PmSampling", "warp sampling", caution="works only on SIMT kernels"),
    ),
    default_metrics=_BASIC_SET,
    signs=(Sign("collection incomplete", "collection_incomplete", "the profiler's report is incomplete"),),
    result="*.npu-rep",
)
