"""The trials of autotune, which tries each setting of a kernel and goes on with the fastest."""

import numpy as np
from numpy.typing import NDArray

from npu_tui.analysis.benchmark.program import Program

_AS_FAST = 1.05
_LAUNCHES_OF_A_TRIAL = 5
_OTHER_SETTING = 1.3
"""Times as slow. Launches of one setting differ by less."""
_STEADY = 1.1


def trial_kernels(program: Program, settings: list[int]) -> list[int]:
    """Of kernels that differ only in their blocks. Other blocks may also mean other sizes."""
    sequence = program.order[program.launches_of(settings)]
    last = int(sequence[-1])
    others = [index for index in settings if index != last]
    if not others:
        return []
    best_other_us = min(program.kernels[index].duration_us or 0 for index in others)
    is_fastest = (program.kernels[last].duration_us or 0) <= _AS_FAST * best_other_us
    is_same_work = bool(program.kernels[last].tensors)
    was_tried_before = bool((sequence[np.argmax(sequence == last) :] != last).any())
    is_used_most = program.counts[last] > max(program.counts[index] for index in others)
    takes_turns = program.alternate([[index] for index in settings])
    if is_fastest and not takes_turns and (is_same_work or was_tried_before or is_used_most):
        return others
    return []


def trial_launches(program: Program, index: int) -> NDArray[np.bool_] | None:
    """For each duration of a kernel whose settings share their blocks. Only steps in its time show them."""
    kernel = program.kernels[index]
    rows, durations_us = np.flatnonzero(program.order == index), kernel.durations_us
    if not kernel.tensors or program.names[index].author != "user" or len(rows) != len(durations_us):
        return None
    # A launch after a flush is slower too, so only those that follow the same kernel are compared.
    before = program.order[np.maximum(rows - 1, 0)]
    alike_us = durations_us[before == np.bincount(before).argmax()]
    if len(alike_us) < 2 * _LAUNCHES_OF_A_TRIAL:
        return None
    stretches = np.lib.stride_tricks.sliding_window_view(alike_us, _LAUNCHES_OF_A_TRIAL)
    levels_us = stretches.max(axis=1)[stretches.max(axis=1) <= _STEADY * stretches.min(axis=1)]
    if not len(levels_us) or levels_us.max() < _OTHER_SETTING * levels_us.min():
        return None
    is_slower: NDArray[np.bool_] = durations_us > _STEADY * levels_us.min()
    return None if is_slower[-1] else is_slower
