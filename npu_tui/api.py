"""The public Python API. docs/api.md describes it; what is not named here may change in any release."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, TypeVar

from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.errors import (
    Cancelled,
    CollectionError,
    IncomparableError,
    InputError,
    NpuTuiError,
    UsageError,
)
from npu_tui.model.progress import CancelToken, Monitor, Progress
from npu_tui.model.recipe import Recipe
from npu_tui.render.document.json import as_plain_data
from npu_tui.render.report.json import report_json
from npu_tui.service.assess.application import assess_run
from npu_tui.service.assess.dependencies import parse_change
from npu_tui.service.assess.kernel import assess as _assess
from npu_tui.service.assess.kernel import load_rules
from npu_tui.service.collect.run import collect as _collect
from npu_tui.service.compare.comparison import Comparison
from npu_tui.service.compare.two_runs import compare as _compare
from npu_tui.service.report.build import build_report
from npu_tui.service.runs.captures import open_captures as _open_captures
from npu_tui.service.runs.captures import open_described
from npu_tui.service.runs.saved_runs import import_run as _import_run
from npu_tui.verdict.result import Finding, Language, Mark, Verdict
from npu_tui.verdict.rules import Rules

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

_Result = TypeVar("_Result")


def _watched(function: Callable[..., _Result]) -> Callable[..., _Result]:
    """The API takes `progress` and `cancel`, where the package passes one monitor."""

    @wraps(function)
    def call(
        *arguments: Any, progress: Progress | None = None, cancel: CancelToken | None = None, **options: Any
    ) -> _Result:
        return function(*arguments, monitor=Monitor(progress, cancel), **options)

    return call


assess = _watched(_assess)
collect = _watched(_collect)
compare = _watched(_compare)
import_run = _watched(_import_run)
open_captures = _watched(_open_captures)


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
        paths=paths,
        marks=marks,
        changes=changes,
        monitor=monitor,
    )
    return as_plain_data(report_json(built, monitor))
