"""The public Python API. docs/api.md describes it; what is not named here may change in any release."""

from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.errors import (
    Cancelled,
    CollectionError,
    IncomparableError,
    InputError,
    NpuTuiError,
    UsageError,
)
from npu_tui.model.recipe import Recipe
from npu_tui.service.application import assess_run
from npu_tui.service.assess import assess, load_rules
from npu_tui.service.captures import open_captures
from npu_tui.service.collect import collect
from npu_tui.service.compare import compare
from npu_tui.service.runs import import_run

__all__ = [
    "Cancelled",
    "Capture",
    "CollectionError",
    "IncomparableError",
    "InputError",
    "Kernel",
    "NpuTuiError",
    "Recipe",
    "UsageError",
    "assess",
    "assess_run",
    "collect",
    "compare",
    "import_run",
    "load_rules",
    "open_captures",
]
