"""A run's times, without what says nothing of its code: warm-up launches, and repeats that were disturbed."""

import math
import statistics
from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.compare.drift import BAND, known_drift
from npu_tui.analysis.compare.timing import Times
from npu_tui.analysis.warm_up import warm_up_launches
from npu_tui.model.arrays import median
from npu_tui.model.counters import Values

STALL_US = 50
"""Real runs of short kernels hold lone launches that are 20 us late."""

_AGAINST_A_FAST_ONE = 3
_DISTURBED_DEVIATIONS = 6
_DISTURBED_EXCESS = {1: 0.25, 2: 0.1}
"""By the number of repeats that are left. The fewer they are, the less they say of the usual spread."""


class Sample(Struct, frozen=True, eq=False, kw_only=True):
    times: Times
    """Without the disturbed repeats."""
    steady: Values
    """The launches of those repeats without the warm-up of each, the shortest first."""
    medians: tuple[float, ...]
    """One for each repeat."""
    median: float
    mean: float
    disturbed: tuple[float, ...] = ()
    """The medians of the repeats that were set aside."""

    @property
    def launches(self) -> int:
        return sum(map(len, self.times.repeats)) * self.times.averaged

    @property
    def warm_up(self) -> int:
        return self.launches - len(self.steady) * self.times.averaged

    @property
    def per_call(self) -> float:
        return self.median * self.times.weight

    @property
    def mean_per_call(self) -> float:
        return self.mean * self.times.weight

    @property
    def total(self) -> float:
        """Of one repeat, with its warm-up."""
        return sum(float(each.sum()) for each in self.times.repeats) * self.times.averaged / len(self.medians)

    @property
    def warm_total(self) -> float:
        """Of one repeat, if its warm-up launches had been as fast as the others."""
        return self.mean * self.launches / len(self.medians)

    @property
    def stall_from(self) -> float:
        return 2 * self.median + STALL_US

    @property
    def stalls(self) -> Values:
        """The launches, after the warm-up, that took far longer than the others."""
        return self.steady[self.steady > self.stall_from]


def sample_of(times: Times) -> Sample:
    steady = [values[warm_up_launches(values) :] for values in times.repeats]
    medians = [median(values) for values in steady]
    disturbed = disturbed_repeats(medians, times.launches)
    if disturbed:
        kept = [index for index, each in enumerate(medians) if each not in disturbed]
        times = replace(times, repeats=tuple(times.repeats[index] for index in kept))
        steady = [steady[index] for index in kept]
        medians = [medians[index] for index in kept]
    launches = np.concatenate(steady)
    launches.sort()
    return Sample(
        times=times,
        steady=launches,
        medians=tuple(medians),
        median=statistics.median(medians),
        mean=float(launches.sum()) / len(launches),
        disturbed=disturbed,
    )


def disturbed_repeats(medians: Sequence[float], launches: int) -> tuple[float, ...]:
    """In order: the few that are far slower than the rest, or else one that is far faster."""
    if len(medians) < 2:
        return ()
    ordered = sorted(medians)
    return _slow_repeats(ordered, launches) or _fast_repeat(ordered, launches)


def _fast_repeat(ordered: Sequence[float], launches: int) -> tuple[float, ...]:
    """A cold or busy device never makes one fast, so more must agree against it than against a slow one."""
    fastest, *others = ordered
    if len(others) < _AGAINST_A_FAST_ONE:
        return ()
    usual = max(_slowest_usual(others, launches) / others[0], 1 + _DISTURBED_EXCESS[1])
    return (fastest,) if fastest * usual < others[0] else ()


def _slow_repeats(ordered: Sequence[float], launches: int) -> tuple[float, ...]:
    most = max((len(ordered) - 1) // 2, 1)
    for left in range(len(ordered) - most, len(ordered)):
        if ordered[left] > _slowest_usual(ordered[:left], launches):
            return tuple(ordered[left:])
    return ()


def _slowest_usual(ordered: Sequence[float], launches: int) -> float:
    excess = max(_DISTURBED_EXCESS.get(len(ordered), BAND), known_drift(ordered[0], launches))
    if len(ordered) > 1:
        deviation = float(np.std(np.log(ordered), ddof=1))
        excess = max(excess, math.expm1(min(_DISTURBED_DEVIATIONS * deviation, 1)))
    return ordered[-1] * (1 + excess)
