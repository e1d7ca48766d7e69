"""The time of one call, which may launch several kernels, or one kernel several times."""

import math
from collections.abc import Iterable, Sequence
from statistics import median_low

import numpy as np
from msgspec.structs import replace

from npu_tui.analysis.compare.measured import MeasuredKernel
from npu_tui.analysis.compare.timing import Times
from npu_tui.analysis.warm_up import warm_up_launches
from npu_tui.model.arrays import median
from npu_tui.model.counters import Values

Calls = tuple[float, float]
"""Of the baseline and the new run."""

_COUNTS_AGREE = 1.1
"""A profiler may lose a few launches, and a benchmark may warm up a little longer."""
_SET_UP_SHARE = 0.05
_ROUNDING = 1e-9
_WITNESSES = 3
"""So many kernels whose launches grew by one factor show a longer run, and not other code."""


def counts_agree(one: float, other: float) -> bool:
    return max(one, other) <= _COUNTS_AGREE * min(one, other)


def counts_every_launch(kernels: Sequence[MeasuredKernel]) -> bool:
    return all(each.counts_every_launch for each in kernels)


def marked_calls(kernels: Sequence[MeasuredKernel]) -> int:
    """The calls that a run marks: by its steps, or else by a cache flush before each."""
    return max((each.recording.steps or each.recording.flushed_calls for each in kernels), default=0)


def likely_calls(kernels: Sequence[MeasuredKernel]) -> int:
    """The launches of the rarest kernel that takes real time. A model without steps is one call."""
    if any(each.recording.is_model for each in kernels):
        return math.gcd(*(each.launches for each in kernels))
    least_us = _SET_UP_SHARE * max(each.total_us for each in kernels)
    return min(each.launches for each in kernels if each.total_us >= least_us)


def count_calls(
    base: Sequence[MeasuredKernel],
    new: Sequence[MeasuredKernel],
    pairs: Sequence[tuple[MeasuredKernel, MeasuredKernel]],
) -> Calls | None:
    """The calls that each run made, or None. Their ratio is known better than either number."""
    if not counts_every_launch((*base, *new)):
        return None
    steps = marked_calls(base), marked_calls(new)
    if all(steps):
        return steps
    calls = likely_calls(base)
    # What ran once in both runs may be set-up, which is the same however many calls follow.
    looped = [pair for pair in pairs if max(each.launches for each in pair) > 1] or pairs
    ratios = [theirs.launches / ours.launches for ours, theirs in looped] or [likely_calls(new) / calls]
    if 2 * sum(counts_agree(ratio, 1) for ratio in ratios) >= len(ratios):
        return calls, calls * median_low(ratio for ratio in ratios if counts_agree(ratio, 1))
    usual = median_low(ratios)
    witnesses = sum(counts_agree(ratio, usual) for ratio in ratios)
    return (calls, calls * usual) if witnesses >= max(_WITNESSES, len(ratios) / 2) else None


def launches_made(base: MeasuredKernel, new: MeasuredKernel, calls: Calls) -> tuple[int, int]:
    """With those that the profiler lost. A call launches a kernel a whole number of times.

    So 9 launches in 12 calls are 12 if the other run has one in each call, and not time that was saved.
    """
    recorded = base.launches, new.launches
    per_call = base.launches / calls[0], new.launches / calls[1]
    if math.isclose(*per_call):
        return recorded
    if not counts_every_launch((base, new)):
        # A kernel-level profiler stops after the launches that it was asked for.
        return max(base.launches, round(calls[0])), max(new.launches, round(calls[1]))
    return _filled(base.launches, calls[0], per_call[1]), _filled(new.launches, calls[1], per_call[0])


def _filled(launches: int, calls: float, others_per_call: float) -> int:
    per_call = launches / calls
    if per_call < 1:
        # It may truly run in few calls, such as only in the first.
        is_in_every_call = 2 * max(per_call, others_per_call) > 1
        return round(calls) if is_in_every_call else launches
    whole = math.ceil(per_call - _ROUNDING)
    # More than a whole number may be a longer warm-up, so the other run must bear it out.
    if math.isclose(others_per_call, whole):
        return max(round(whole * calls), launches)
    return launches


def with_launches(times: Times, missing: int) -> Times:
    """As if the launches that the profiler lost had taken the median time."""
    if not missing:
        return times
    if times.averaged > 1:
        return replace(times, averaged=times.averaged + missing)
    repeats = tuple(np.append(values, np.full(missing, median(values))) for values in times.repeats)
    return replace(times, repeats=repeats)


def with_every_call(times: Times, calls: int) -> Times:
    """Of one run alone: a kernel that is in most calls was in all of them."""
    return with_launches(times, _filled(times.launches, calls, 0) - times.launches)


def call_times(parts: Sequence[Times], calls: float) -> Times:
    """The kernels' times added up for each call, as the mean launch and the launches in a call."""
    weight = sum(part.launches for part in parts) / calls
    if len(parts) == 1 and weight == 1:
        return parts[0]
    whole, averaged = max(round(calls), 1), 1
    if any(part.averaged > 1 for part in parts):
        whole, averaged = 1, whole
    sums = [np.zeros(whole) for _ in range(min(len(part.repeats) for part in parts))]
    for part in parts:
        for repeat, values in enumerate(part.repeats[: len(sums)]):
            sums[repeat] += _by_call(values, whole) * part.averaged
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


def _by_call(values: Values, calls: int) -> Values | float:
    if len(values) == calls:
        return values
    if len(values) % calls:
        return median(values) * len(values) / calls
    if cold := warm_up_launches(values):
        # Inside a sum, the warm-up could no longer be set aside.
        values = np.append(np.full(cold, median(values[cold:])), values[cold:])
    return np.asarray(values.reshape(calls, -1).sum(axis=1))
