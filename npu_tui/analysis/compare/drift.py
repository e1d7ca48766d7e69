"""How far the time of an unchanged kernel moves from one run to the next. docs/compare.md has the figures."""

import math
from collections.abc import Sequence
from functools import lru_cache
from statistics import NormalDist

import numpy as np

FEWEST_LAUNCHES = 5
"""For an interval: five on each side fall wholly apart by chance once in 126 times."""
BAND = 0.05
"""The most that a long kernel with fewer launches was seen to drift."""
FALSE_CHANCE = 0.01
"""Of a decision on unchanged code, which all pairs of a comparison share."""

_WIDEST = 0.43
_SHORT_US = 50
_FEW_LAUNCHES_US = BAND * _SHORT_US
_UNSTEADY_US = 10
"""In two runs of one model, a single launch of a matmul took 115 and 128 us."""
_SEEN_US, _SEEN_LEAST, _SEEN_MOST = 1.5, 0.004, 0.105
_HUNDREDS = 200
_LENIENT_CHANCE = 0.05
_NORMAL_FROM = 200
_LEAST_FREEDOM = 3


def known_drift(launch_us: float, launches: int, *, unsteady: bool = False) -> float:
    """As a fraction of the shorter time, for a user who has no repeats.

    `unsteady`: the kernel ran inside a model, or the profiling levels differ.
    """
    if launches >= FEWEST_LAUNCHES:
        most = BAND if launches >= _HUNDREDS else _SEEN_MOST
        return min(max(_SEEN_US / launch_us, _SEEN_LEAST), most)
    if unsteady:
        return _WIDEST if launch_us < _SHORT_US else max(_UNSTEADY_US / launch_us, BAND)
    return min(max(_FEW_LAUNCHES_US / launch_us, BAND), _WIDEST)


def widened(drift: float, among: int) -> float:
    """One of `among` kernels is more likely to drift far than a single one is."""
    return min(drift * _widening(among), _WIDEST)


@lru_cache(maxsize=64)
def _widening(among: int) -> float:
    normal = NormalDist()
    return normal.inv_cdf(FALSE_CHANCE / among / 2) / normal.inv_cdf(FALSE_CHANCE / 2)


def repeat_spread(*builds: Sequence[float]) -> float:
    """The standard deviation of a run's log time, from the medians of each build's repeats."""
    squares = sum(len(medians) * float(np.var(np.log(medians))) for medians in builds)
    return math.sqrt(squares / sum(len(medians) - 1 for medians in builds))


def measured_drift(builds: Sequence[Sequence[float]]) -> float | None:
    """How far two single runs may differ, from the medians of each build's repeats. None if they are few."""
    freedom = sum(len(medians) - 1 for medians in builds)
    if freedom < _LEAST_FREEDOM:
        return None
    return max(chance_change(repeat_spread(*builds) * math.sqrt(2), freedom, FALSE_CHANCE), _SEEN_LEAST)


def repeat_drift(spread: float, repeats: tuple[int, int], known: float, among: int) -> float:
    """Student's test on the repeats. It asks less of a change that is beyond the `known` drift too."""
    error, freedom = spread * math.sqrt(1 / repeats[0] + 1 / repeats[1]), sum(repeats) - 2
    strict, lenient = (
        chance_change(error, freedom, chance / among) for chance in (FALSE_CHANCE, _LENIENT_CHANCE)
    )
    return min(strict, max(known, lenient))


def chance_change(error: float, freedom: int, chance: float) -> float:
    """The change that a standard error of log times passes with this chance. No chance explains ten times."""
    return math.expm1(min(error * student_quantile(chance, freedom), math.log(10)))


@lru_cache(maxsize=1024)
def student_quantile(chance: float, freedom: int) -> float:
    """The value that Student's t passes, either way, with this chance."""
    if freedom > _NORMAL_FROM:
        return -NormalDist().inv_cdf(chance / 2)
    # With t = sqrt(freedom) * tan(angle), the angle's density is cos(angle) ** (freedom - 1).
    angles = np.linspace(math.pi / 2, 0, 20_001)
    tail = np.append(0, np.cumsum(np.cos((angles[1:] + angles[:-1]) / 2) ** (freedom - 1)))
    return math.sqrt(freedom) * math.tan(np.interp(chance, tail / tail[-1], angles))
