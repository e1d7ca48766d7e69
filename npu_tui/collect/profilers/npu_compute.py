"""npu-compute: counters and a pipe timeline of one operator on Ascend950."""

import math
import os
import re
from contextlib import suppress

from npu_tui.collect.profilers.profiler import (
    Metric,
    Profiler,
    ProfileRequest,
    ProfilerRun,
    counter_metrics,
    option_value,
)
from npu_tui.collect.signs import Sign
from npu_tui.model.language import marked, tr
from npu_tui.model.recipe import Recipe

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
_LATER_SECTIONS = {
    "SourceCounter": marked("counts by source line"),
    "Roofline": marked("the profiler's own roofline"),
    "occupancy": marked("load by physical core"),
    "Communication": marked("traffic between NPUs"),
}
_SCRIPT = re.compile(r"python[\d.]*|(ba|z|da)?sh|env|uv|pytest|torchrun|mpirun|.*\.(py|sh)")


def _second_choice(recipe: Recipe) -> bool:
    """It supports one operator that is launched once, and a script nearly always launches more."""
    asked = {name.strip().lower() for name in recipe.metrics}
    if asked & set(map(str.lower, _LATER_SECTIONS)) or _SCRIPT.fullmatch(os.path.basename(recipe.command[0])):
        return True
    path = os.path.join(recipe.folder or os.curdir, recipe.command[0])
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as program:
            return program.read(2) == b"#!"
    return False


def _runs(request: ProfileRequest) -> list[ProfilerRun]:
    sections = request.metrics
    request.notes.append(tr("npu-compute supports an application that launches one operator once."))
    chosen = [word for name in sections for word in ("--section", name)]
    if set(sections) == set(_BASIC_SET):
        chosen = ["--set", "basic"]
    report = request.output() / "capture.npu-rep"
    argv = (*request.installed.program, *chosen, *request.recipe.options, "--export", str(report))
    events = len(set(sections) - _OWN_PASS) * _MOST_EVENTS_PER_SECTION
    passes = math.ceil(events / _EVENTS_PER_PASS) + len(_OWN_PASS.intersection(sections))
    bound = None if _LATER_SECTIONS.keys() & set(sections) else passes
    argv += ("--", *request.recipe.command)
    return [ProfilerRun(argv, request.output(), sections, bound, at_most=events > 0)]


PROFILER = Profiler(
    name="npu-compute",
    about=marked("one operator on an Ascend950: counters by block and a timeline"),
    programs=(("npu-compute",),),
    remedy=marked("It comes with CANN releases for Ascend950."),
    runs=_runs,
    scope="board",
    families=("a5",),
    metrics=(
        Metric("Pipeline", marked("a timeline of the pipes, for up to 6 core groups"), gives="timeline"),
        *counter_metrics(),
        Metric(
            "PmSampling", marked("warp sampling"), caution=marked("PmSampling works only on SIMT kernels.")
        ),
        *(Metric(name, about, recent=True, unasked_on=()) for name, about in _LATER_SECTIONS.items()),
    ),
    default_metrics=_BASIC_SET,
    metrics_flag="--list-sections",
    signs=(
        Sign(
            "collection incomplete", "collection_incomplete", marked("The profiler's report is incomplete.")
        ),
    ),
    own_statuses=(2, 3, 4, 5, 126, 127),
    empties_l2=lambda recipe: option_value(recipe, "--cache-control") == "all",
    result="*.npu-rep",
    second_choice=_second_choice,
)
