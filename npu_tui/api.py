"""The public Python API. docs/api.md describes it; what is not named here may change in any release."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from npu_tui.analysis.compare.decision import MIN_CHANGE
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.errors import (
    Cancelled,
    CollectionError,
    IncomparableError,
    InputError,
    NpuTuiError,
    UsageError,
)
from npu_tui.model.host import seldom_collecting
from npu_tui.model.progress import CancelToken, Monitor, Progress
from npu_tui.model.recipe import Recipe
from npu_tui.render.document.json import as_plain_data
from npu_tui.render.report.json import report_json
from npu_tui.service.assess.application import assess_run
from npu_tui.service.assess.assessor import Assessor
from npu_tui.service.assess.dependencies import parse_change
from npu_tui.service.assess.kernel import Assessment, load_rules
from npu_tui.service.collect.run import collect as _collect
from npu_tui.service.collect.run_maker import Collected
from npu_tui.service.compare.comparison import Comparison
from npu_tui.service.compare.opening import Comparable
from npu_tui.service.compare.two_runs import compare as _compare
from npu_tui.service.report.build import build_report
from npu_tui.service.runs.captures import open_captures as _open_captures
from npu_tui.service.runs.captures import open_described
from npu_tui.service.runs.saved_runs import import_run as _import_run
from npu_tui.verdict.result import Finding, Language, Mark, Verdict
from npu_tui.verdict.rules import Rules
from npu_tui.workspace.record import SavedRun

__all__ = [
    "Cancelled",
    "Capture",
    "CollectionError",
    "Comparison",
    "Finding",
    "IncomparableError",
    "InputError",
    "Kernel",
    "NpuTuiError",
    "Recipe",
    "UsageError",
    "Verdict",
    "assess",
    "assess_run",
    "collect",
    "compare",
    "import_run",
    "load_rules",
    "open_captures",
    "report",
]


@seldom_collecting()
def open_captures(
    path: str | os.PathLike[str],
    *,
    soc: str | None = None,
    use_cache: bool = True,
    progress: Progress | None = None,
    cancel: CancelToken | None = None,
) -> tuple[Capture, ...]:
    """Every capture at `path`: a file, a folder, or a saved run's id or label."""
    return _open_captures(path, soc=soc, use_cache=use_cache, monitor=Monitor(progress, cancel))


def assess(
    kernel: Kernel,
    *,
    capture: Capture | None = None,
    facts: Mapping[str, float] | None = None,
    rules: Rules | None = None,
    written_in: Language | None = None,
    source: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    cancel: CancelToken | None = None,
) -> Assessment:
    """The verdict on a kernel. With its `capture` it is the report's, which knows the run around it."""
    capture = capture or Capture(path="", producer="", kernels=(kernel,))
    assessor = Assessor(facts, rules, written_in, source=source)
    return assessor.assess(capture, kernel, monitor=Monitor(progress, cancel))


@seldom_collecting()
def compare(
    base: Comparable,
    new: Comparable,
    *,
    kernel: str | None = None,
    noise: float | None = None,
    min_change: float = MIN_CHANGE,
    force: bool = False,
    soc: str | None = None,
    calls: tuple[float, float] | None = None,
    whole_run: bool = False,
    progress: Progress | None = None,
    cancel: CancelToken | None = None,
) -> Comparison:
    """Whether a change helped. Each run is a path, a saved run or open captures."""
    return _compare(
        base,
        new,
        kernel=kernel,
        noise=noise,
        min_change=min_change,
        force=force,
        soc=soc,
        calls=calls,
        whole_run=whole_run,
        monitor=Monitor(progress, cancel),
    )


def import_run(
    path: str | os.PathLike[str],
    *,
    label: str | None = None,
    link: bool = False,
    conditions: Mapping[str, str] | None = None,
    progress: Progress | None = None,
    cancel: CancelToken | None = None,
) -> SavedRun:
    """Saves the captures at `path` as a run. With `link`, they are not copied."""
    return _import_run(path, label=label, link=link, conditions=conditions, monitor=Monitor(progress, cancel))


def collect(
    recipe: Recipe,
    *,
    label: str | None = None,
    log: Callable[[str], None] | None = None,
    progress: Progress | None = None,
    cancel: CancelToken | None = None,
) -> Collected:
    """Builds and profiles as the recipe says, and saves the run. `log` is called with each line."""
    return _collect(recipe, label=label, log=log, monitor=Monitor(progress, cancel))


@seldom_collecting()
def report(
    *paths: str | os.PathLike[str],
    kernel: str | None = None,
    step: int | None = None,
    whole_run: bool = False,
    soc: str | None = None,
    tensors: str | None = None,
    op: str | None = None,
    context: int | None = None,
    compute_only: str | None = None,
    comm_only: str | None = None,
    facts: Mapping[str, float] | None = None,
    rules: Rules | None = None,
    written_in: Language | None = None,
    source: str | os.PathLike[str] | None = None,
    marks: Mapping[str, Mark | None] = {},
    what_if: Sequence[str] = (),
    use_cache: bool = True,
    progress: Progress | None = None,
    cancel: CancelToken | None = None,
) -> dict[str, Any]:
    """What `npu-tui report --format json` prints, as plain dictionaries and lists."""
    monitor = Monitor(progress, cancel)
    changes = [parse_change(change) for change in what_if]
    captures = open_described(
        paths,
        kernel=kernel,
        step=step,
        whole_run=whole_run,
        tensors=tensors,
        op=op,
        context=context,
        compute_only=compute_only,
        comm_only=comm_only,
        soc=soc,
        use_cache=use_cache,
        monitor=monitor,
    )
    built = build_report(
        captures,
        kernel=kernel,
        facts=facts,
        rules=rules,
        written_in=written_in,
        source=source,
        marks=marks,
        changes=changes,
        monitor=monitor,
    )
    return as_plain_data(report_json(built, monitor))
