"""npu-compute: counters and a pipe timeline of one operator on Ascend950."""

import math
import re

from npu_tui.collect.profilers.profiler import (
    Metric,
    Profiler,
    ProfileRequest,
    ProfilerRun,
    counter_metrics,
    is_script,
    option_value,
)
from npu_tui.collect.signs import Sign
from npu_tui.model.errors import UsageError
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


def _second_choice(recipe: Recipe) -> bool:
    """It supports one operator that is launched once."""
    asked = {name.strip().lower() for name in recipe.metrics}
    return bool(asked & set(map(str.lower, _LATER_SECTIONS))) or is_script(recipe)


def _section_flags(request: ProfileRequest) -> list[str]:
    """Early revisions have no sets."""
    if set(request.metrics) == set(_BASIC_SET) and re.search(r"--set\b", request.installed.help):
        return ["--set", "basic"]
    flags = [word for name in request.metrics for word in ("--section", name)]
    if "Communication" not in request.metrics:
        return flags
    mode = option_value(request.recipe, "--replay-mode")
    if len(request.metrics) > 1 or mode not in (None, "application"):
        raise UsageError(tr("Communication is collected alone, and with --replay-mode application"))
    return flags if mode else [*flags, "--replay-mode", "application"]


def _runs(request: ProfileRequest) -> list[ProfilerRun]:
    sections, recipe = request.metrics, request.recipe
    request.notes.append(tr("npu-compute supports an application that launches one operator once."))
    report = request.output() / "capture.npu-rep"
    flags = (*_section_flags(request), *recipe.options, "--export", str(report))
    # No `--` before the program: early revisions refuse it.
    argv = (*request.installed.program, *flags, *recipe.command)
    events = len(set(sections) - _OWN_PASS) * _MOST_EVENTS_PER_SECTION
    passes = math.ceil(events / _EVENTS_PER_PASS) + len(_OWN_PASS.intersection(sections))
    bound = None if _LATER_SECTIONS.keys() & set(sections) else passes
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
