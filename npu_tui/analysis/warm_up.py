"""The first launches of a kernel, which are slow while caches and clocks settle."""

import numpy as np

from npu_tui.model.arrays import median
from npu_tui.model.counters import Values

_DEVIATIONS = 5
_EXCESS = 0.05


def warm_up_launches(values: Values) -> int:
    """The first launches, at most half, for as long as each is far slower than the later half."""
    half = len(values) // 2
    usual = median(values[half:])
    fence = usual * (1 + _EXCESS)
    if values[0] <= fence:
        return 0
    fence = max(fence, usual + _DEVIATIONS * median(np.abs(values[half:] - usual)))
    return int(np.argmin(np.append(values[:half] > fence, False)))
