"""The time of one call, which may launch several kernels, or one kernel several times."""

from collections.abc import Iterable, Sequence
from statistics import median_low

import numpy as np
from msgspec.structs import replace

from npu_tui.analysis.application.steps import step_numbers
from npu_tui.analysis.compare.pairing import Contender, grouped
from npu_tui.analysis.compare.timing import Times
from npu_tui.analysis.run import is_model
from npu_tui.model.counters import Values

_COUNTS_AGREE = 1.1
"""A profiler may lose a few launches, and a benchmark may warm up a little longer."""
_SET_UP_SHARE = 0.05
_LONG_LOOP, _MOST_IN_A_LOOP, _MOST_SET_UP = 100, 4, 10
_WITNESSES = 3
"""So many kernels whose launches grew alike show a longer run, and not other code."""


def counts_agree(one: float, other: float) -> bool:
    return max(one, other) <= _COUNTS_AGREE * min(one, other)


def counts_every_launch(subjects: Sequence[Contender]) -> bool:
    """A kernel-level profiler takes as many launches as it was asked for, so its counts say nothing."""
    return all(subject.kernel.timing == "application profile" for subject in subjects)


def recorded_steps(subjects: Sequence[Contender]) -> int:
    return max((len(step_numbers(capture)) for capture in {each.capture for each in subjects}), default=0)


def set_up_kernels(subjects: Sequence[Contender]) -> list[Contender]:
    """What a benchmark runs once or twice beside its loop, such as to fill the inputs."""
    found = []
    for kernels in grouped(subjects, lambda subject: subject.capture).values():
        looped = [each.launches for each in kernels if each.launches >= _LONG_LOOP]
        others = [each for each in kernels if each.launches < _LONG_LOOP]
        is_benchmark = 0 < len(looped) <= _MOST_IN_A_LOOP and len(others) <= _MOST_SET_UP
        is_rare = all(each.launches <= 2 and each.kernel.kind != "communication" for each in others)
        if is_benchmark and is_rare and counts_every_launch(kernels) and not recorded_steps(kernels):
            found += others
    return found


def likely_calls(subjects: Sequence[Contender]) -> int:
    """The launches of the rarest kernel that takes real time. A model without steps is one call."""
    if any(map(is_model, {subject.capture for subject in subjects})):
        return int(np.gcd.reduce([subject.launches for subject in subjects]))
    least_us = _SET_UP_SHARE * max(subject.total_us for subject in subjects)
    return min(subject.launches for subject in subjects if subject.total_us >= least_us)


def count_calls(
    base: Sequence[Contender], new: Sequence[Contender], pairs: Sequence[tuple[Contender, Contender]]
) -> tuple[float, float] | None:
    """The calls that each side made, or None. Their ratio is known better than either number."""
    if not counts_every_launch((*base, *new)):
        return None
    steps = recorded_steps(base), recorded_steps(new)
    if all(steps):
        return steps
    calls = likely_calls(base)
    # What ran once on both sides may be set-up, which is the same however many calls follow.
    looped = [pair for pair in pairs if max(each.launches for each in pair) > 1] or pairs
    ratios = [theirs.launches / ours.launches for ours, theirs in looped] or [likely_calls(new) / calls]
    if 2 * sum(counts_agree(ratio, 1) for ratio in ratios) >= len(ratios):
        return calls, calls * median_low(ratio for ratio in ratios if counts_agree(ratio, 1))
    usual = median_low(ratios)
    witnesses = sum(counts_agree(ratio, usual) for ratio in ratios)
    return (calls, calls * usual) if witnesses >= max(_WITNESSES, len(ratios) / 2) else None


def call_times(parts: Sequence[Times], calls: float) -> Times:
    """The kernels' times added up for each call, as the mean launch and the launches in a call."""
    weight = sum(part.launches for part in parts) / calls
    if len(parts) == 1 and weight == 1:
        return parts[0]
    whole, averaged = max(round(calls), 1), 1
    if any(part.averaged > 1 for part in parts):
        whole, averaged = 1, whole
    repeats = zip(*([values * part.averaged for values in part.repeats] for part in parts), strict=False)
    sums = [np.sum([_by_call(values, whole) for values in repeat], axis=0) for repeat in repeats]
    means = tuple(each * whole / calls / weight for each in sums)
    return replace(parts[0], repeats=means, weight=weight, averaged=averaged)


def common_calls(counts: Iterable[int]) -> dict[int, int]:
    """For the launches of programs that do the same work: the calls that each made.

    8,400 beside 700 are taken as 700 calls of twelve launches. 700 beside 300 are no whole number per call.
    """
    calls: dict[int, int] = {}
    for count in sorted(set(counts)):
        divisors = [each for each in calls.values() if _is_multiple(count / each)]
        most = max(divisors, default=count)
        calls[count] = count if counts_agree(count, most) else most
    return calls


def _is_multiple(ratio: float) -> bool:
    return counts_agree(ratio, round(ratio))


def _by_call(values: Values, calls: int) -> Values:
    if len(values) % calls:
        return np.full(calls, np.median(values) * len(values) / calls)
    return np.asarray(values.reshape(calls, -1).sum(axis=1))
