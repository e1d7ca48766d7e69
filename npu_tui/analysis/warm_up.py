"""The first launches of a kernel, which are slow while caches and clocks settle."""

import numpy as np

from npu_tui.model.counters import Values

_DEVIATIONS = 5
_EXCESS = 0.05


def warm_up_launches(values: Values) -> int:
    """The first launches, at most half, for as long as each is far slower than the later half."""
    later = values[len(values) // 2 :]
    median = np.median(later)
    fence = median + max(_DEVIATIONS * np.median(np.abs(later - median)), _EXCESS * median)
    return int(np.argmin(np.append(values[: len(values) // 2] > fence, False)))
