"""numpy's own median imports its masked arrays, and is slow on the few launches that most kernels have."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

_FEW = 32
"""Python handles this many numbers in less time than a few calls of numpy take."""


def median(values: NDArray[Any]) -> float:
    """Of at least one value, none of which is NaN."""
    return _middle(sorted(values.tolist()) if len(values) <= _FEW else np.sort(values))


def known_median(values: NDArray[Any]) -> float | None:
    """Of the finite values; None if there are none."""
    if len(values) <= _FEW:
        return _middle(ordered) if (ordered := sorted(filter(math.isfinite, values.tolist()))) else None
    known = values[np.isfinite(values)]
    return median(known) if len(known) else None


def _middle(ordered: list[float] | NDArray[Any]) -> float:
    return (float(ordered[(len(ordered) - 1) // 2]) + float(ordered[len(ordered) // 2])) / 2
