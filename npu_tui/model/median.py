"""numpy's own median imports its masked arrays, and is slow on the few launches that most kernels have."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def median(values: NDArray[Any]) -> float:
    """Of at least one value, none of which is NaN."""
    ordered = np.sort(values) if len(values) > 1 else values
    return (float(ordered[(len(values) - 1) // 2]) + float(ordered[len(values) // 2])) / 2
