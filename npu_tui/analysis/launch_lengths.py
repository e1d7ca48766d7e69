"""Whether one median can stand for a kernel's launches: a few may stall, or they may be of several sizes."""

import numpy as np

from npu_tui.model.arrays import highest, median
from npu_tui.model.capture import Kernel
from npu_tui.model.counters import Values
from npu_tui.model.language import tr
from npu_tui.model.units import microseconds
from npu_tui.model.warnings import CaptureWarning

_STALL_RATIO = 5
_STALL_US = 50
"""A launch stalls if it takes this much longer than the median, and `_STALL_RATIO` times as long."""
_STALLED_SHARE = 0.1
"""If more of the launches are that long, they are larger work and not stalls."""
_BEYOND_ANY_INPUT = 100
_MOST_STALLS_WITHOUT_SHAPES = 3
"""Without shapes, an output head shares its name with the layers' matmuls, as a prefill does with a decode.
Only a few launches, of `_BEYOND_ANY_INPUT` times the median, are then neither."""
_MIXED_RATIO = 1.8
_JITTER_US = 3
"""Unchanged short kernels drift by up to 1.5 us, and by more when there are few launches."""


def stalled_launches(durations_us: Values) -> Values:
    """The durations of the few launches that take far longer than the others."""
    if len(durations_us) < 3 or highest(durations_us) < _STALL_US:
        return durations_us[:0]
    usual_us = median(durations_us)
    stalled = durations_us[durations_us > max(_STALL_RATIO * usual_us, usual_us + _STALL_US)]
    return stalled if len(stalled) <= max(1, _STALLED_SHARE * len(durations_us)) else durations_us[:0]


def stalls_of(kernel: Kernel) -> Values:
    """A model calls a library's operator on inputs of many sizes, so its stalls must be sure."""
    is_operator = (kernel.operator or "")[:1].isupper() and kernel.runs_on_cores
    if is_operator and not kernel.is_tested:
        return sure_stalls(kernel)
    return stalled_launches(kernel.steady_us)


def sure_stalls(kernel: Kernel) -> Values:
    """Its stalled launches, less those that a larger input may explain."""
    stalled = stalled_launches(kernel.steady_us)
    if kernel.tensors or not len(stalled):
        return stalled
    stalled = stalled[stalled >= _BEYOND_ANY_INPUT * (kernel.duration_us or 0)]
    return stalled if len(stalled) <= _MOST_STALLS_WITHOUT_SHAPES else stalled[:0]


def mixed_lengths(kernel: Kernel) -> CaptureWarning | None:
    """Without shapes, launches on inputs of different sizes share one name."""
    if kernel.tensors or not kernel.runs_on_cores or len(kernel.steady_us) < 3:
        return None
    # The first launch is often cold, and a stall has a finding of its own.
    durations = kernel.steady_us
    usual = np.sort(durations[1:] if durations.argmax() == 0 else durations)
    usual = usual[usual < stalls_of(kernel).min(initial=np.inf)]
    outliers = int(_STALLED_SHARE * len(usual) / 2)
    short, long = float(usual[outliers]), float(usual[-1 - outliers])
    if long < max(_MIXED_RATIO * short, short + _JITTER_US):
        return None
    message = tr(
        "Its launches take from {short} to {long}, so they may work on inputs of different sizes. "
        "The verdict describes the median, {median}. To judge each size, collect with shapes "
        "(--task-time=l1; in torch_npu, Level1).",
        short=microseconds(short),
        long=microseconds(long),
        median=microseconds(kernel.duration_us),
    )
    return CaptureWarning("mixed_launches", message)
