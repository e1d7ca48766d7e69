"""The public Python API. docs/api.md describes it; what is not named here may change in any release."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.errors import (
    Cancelled,
    CollectionError,
    IncomparableError,
    InputError,
    NpuTuiError,
    UsageError,
)
from npu_tui.model.progress import CancelToken, Progress
from npu_tui.model.recipe import Recipe
from npu_tui.render.document.json import to_json
from npu_tui.render.report.json import report_json
from npu_tui.service.application import assess_run
from npu_tui.service.assess import assess, load_rules
from npu_tui.service.captures import open_captures, open_described
from npu_tui.service.collect import collect
from npu_tui.service.compare import compare
from npu_tui.service.comparison import Comparison
from npu_tui.service.dependencies import parse_change
from npu_tui.service.report import build_report
from npu_tui.service.runs import import_run
from npu_tui.verdict.result import Finding, Verdict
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


def report(
    *paths: str | os.PathLike[str],
    kernel: str | None = None,
    step: int | None = None,
    soc: str | None = None,
    tensors: str | None = None,
    op: str | None = None,
    compute_only: str | None = None,
    comm_only: str | None = None,
    facts: Mapping[str, float] | None = None,
    rules: Rules | None = None,
    what_if: Sequence[str] = (),
    use_cache: bool = True,
    progress: Progress | None = None,
    cancel: CancelToken | None = None,
) -> dict[str, Any]:
    """What `npu-tui report --format json` prints, as plain dictionaries and lists."""
    changes = [parse_change(change) for change in what_if]
    captures = open_described(
        paths,
        kernel=kernel,
        step=step,
        tensors=tensors,
        op=op,
        compute_only=compute_only,
        comm_only=comm_only,
        soc=soc,
        use_cache=use_cache,
        progress=progress,
        cancel=cancel,
    )
    built = build_report(
        captures,
        kernel=kernel,
        facts=facts,
        rules=rules,
        changes=changes,
        every_kernel=True,
        progress=progress,
        cancel=cancel,
    )
    return msgspec.json.decode(to_json(report_json(built), compact=True))
