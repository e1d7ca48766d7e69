"""Moved to `model/operators.py`."""

from npu_tui.model.operators import is_mc2, operator_named

__all__ = ["is_mc2", "operator_named"]
