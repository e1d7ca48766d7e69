"""Gives each kernel of a test program its role, once, when it is opened. All else reads the roles."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from npu_tui.analysis.application.steps import some_launches
from npu_tui.analysis.benchmark.chores import plain_chores
from npu_tui.analysis.benchmark.find import REPEATED, Benchmark, find_benchmark
from npu_tui.analysis.benchmark.names import read_name
from npu_tui.analysis.benchmark.program import SWEEPS_MEMORY
from npu_tui.analysis.warm_up import warm_up_launches
from npu_tui.model.application import UNKNOWN, LaunchRole
from npu_tui.model.arrays import unique
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.counters import Values
from npu_tui.model.intervals import Ticks
from npu_tui.model.trace import Indexes

_NEXT_SETTING = 1.1
"""Times as slow. Sorted by length, the launches of one setting follow each other more closely."""
_LAUNCHES_OF_A_SETTING = 3


def with_roles(capture: Capture) -> Capture:
    """A benchmark's kernels under test then come first, and its references next."""
    benchmark = find_benchmark(capture)
    if benchmark is None or not _looks_like_a_test(capture, benchmark):
        chores = plain_chores(capture)
        return replace(capture, kernels=tuple(_marked(capture.kernels, chores))) if chores else capture
    assert capture.application and capture.application.launches
    launches = capture.application.launches
    kernels, kernel_of_row = _marked(capture.kernels, benchmark.roles), launches.kernel.copy()
    for pooled, is_trial in benchmark.trials.items():
        index = capture.kernels.index(pooled)
        rows = np.flatnonzero(launches.counted & (launches.kernel == index))
        _split_settings(kernels, index, is_trial, kernel_of_row, rows)
    kernels = [_with_warm_up(kernel) for kernel in kernels]
    if any(kernel.is_set_aside for kernel in kernels):
        # The harness decides when a kernel is launched, so the gaps say nothing of the user's work.
        kernels = [replace(kernel, gaps_us=np.zeros(0)) for kernel in kernels]
    order = sorted(range(len(kernels)), key=lambda index: _place(kernels[index]))
    places = np.append(np.argsort(order), UNKNOWN).astype(kernel_of_row.dtype)
    application = replace(capture.application, launches=replace(launches, kernel=places[kernel_of_row]))
    return replace(capture, kernels=tuple(kernels[index] for index in order), application=application)


def _with_warm_up(kernel: Kernel) -> Kernel:
    if kernel.role not in (LaunchRole.TESTED, LaunchRole.REFERENCE) or not len(kernel.durations_us):
        return kernel
    return replace(kernel, warm_up=warm_up_launches(kernel.durations_us))


def _looks_like_a_test(capture: Capture, benchmark: Benchmark) -> bool:
    """A library's operator that is neither timed nor given data may be a few tasks out of a model."""
    if any(len(device.unrecorded) for device in capture.devices):
        return False
    if benchmark.kernel.launches >= REPEATED or read_name(benchmark.kernel).author == "user":
        return True
    if sum(kernel.launches for kernel in capture.kernels) == 1:
        return True
    return any(read_name(kernel).chore in ("make", "check", "flush") for kernel in capture.kernels)


def may_be_work(kernel: Kernel, capture: Capture) -> bool:
    """Whether it is taken for set-up or a check, but could as well be a part of every call."""
    if kernel.role not in (LaunchRole.SET_UP, LaunchRole.CHECK) or not capture.tested:
        return False
    name = read_name(kernel)
    if name.chore == "check" or (name.chore == "make" and name.operator not in SWEEPS_MEMORY):
        return False
    return 2 * _calls_beside(kernel, capture) > capture.tested[0].launches


def _calls_beside(kernel: Kernel, capture: Capture) -> int:
    """How many of the leading kernel's launches it runs between. A reference's casts have their own loop."""
    launches = capture.application and capture.application.launches
    if not launches:
        return kernel.launches
    calls_before = np.cumsum(launches.kernel == capture.kernels.index(capture.tested[0]))
    return len(unique(calls_before[launches.kernel == capture.kernels.index(kernel)]))


def flushed_calls(capture: Capture) -> int:
    """The calls of a test that flushes the cache before each, or 0. Triton makes more of a faster kernel."""
    launches = capture.application and capture.application.launches
    flushes = [index for index, kernel in enumerate(capture.kernels) if kernel.role == LaunchRole.FLUSH]
    if not launches or not flushes or not capture.tested:
        return 0
    flushes_before = np.cumsum(np.isin(launches.kernel, flushes))
    turns = []
    for kernel in capture.tested:
        is_own = launches.counted & (launches.kernel == capture.kernels.index(kernel))
        turn, counts = np.unique(flushes_before[is_own], return_counts=True)
        turns.append(set(turn[counts == 1].tolist()))
    whole_turns = len(set.intersection(*turns))
    calls = capture.tested[0].launches
    return calls if whole_turns >= max(REPEATED, calls / 2) else 0


def as_whole_runs(captures: Iterable[Capture]) -> tuple[Capture, ...]:
    """With nothing set aside."""
    return tuple(map(_without_roles, captures))


def _without_roles(capture: Capture) -> Capture:
    if all(kernel.role is None for kernel in capture.kernels):
        return capture
    return replace(
        capture, kernels=tuple(replace(kernel, role=None, warm_up=0) for kernel in capture.kernels)
    )


def _marked(kernels: Sequence[Kernel], roles: Mapping[Kernel, LaunchRole]) -> list[Kernel]:
    return [replace(kernel, role=roles.get(kernel)) for kernel in kernels]


def _place(kernel: Kernel) -> tuple[bool, bool, float]:
    return not kernel.is_tested, kernel.role != LaunchRole.REFERENCE, -(kernel.total_us or 0)


def _split_settings(
    kernels: list[Kernel], index: int, is_trial: NDArray[np.bool_], kernel_of_row: Indexes, rows: Ticks
) -> None:
    """The kept setting stays at `index`, and each of the others is added as a kernel."""
    pooled = kernels[index]
    kernels[index] = replace(some_launches(pooled, np.flatnonzero(~is_trial)), ordinal=pooled.ordinal or 0)
    trials = np.flatnonzero(is_trial)
    for setting in _by_length(pooled.durations_us[trials]):
        ordinal = sum(each.name == pooled.name for each in kernels)
        kernel_of_row[rows[trials[setting]]] = len(kernels)
        kernels.append(
            replace(some_launches(pooled, trials[setting]), ordinal=ordinal, role=LaunchRole.AUTOTUNE)
        )


def _by_length(durations_us: Values) -> list[Ticks]:
    """The places of those that are about as long. A stray launch goes with its neighbours."""
    order = np.argsort(durations_us, kind="stable")
    ordered_us = durations_us[order]
    cuts = [0]
    for cut in (np.flatnonzero(ordered_us[1:] > _NEXT_SETTING * ordered_us[:-1]) + 1).tolist():
        if min(cut - cuts[-1], len(order) - cut) >= _LAUNCHES_OF_A_SETTING:
            cuts.append(cut)
    return [np.sort(part) for part in np.split(order, cuts[1:])]
