"""KEEP, REVERT or NOISE, from two series of launch times. docs/compare.md explains the method."""

import math
from typing import Literal

import numpy as np
from msgspec import Struct

from npu_tui.analysis.compare.timing import Times
from npu_tui.model.counters import Values
from npu_tui.model.trace import Unit

Decision = Literal["KEEP", "REVERT", "NOISE"]

CONFIDENCE = 0.95
FEWEST_LAUNCHES = 5
"""For an interval: five on each side fall wholly apart by chance once in 126 times."""
STURDY_LAUNCHES = 10
"""From here on the interval no longer rests on the slowest launch."""
MIN_CHANGE = 0.001
"""Thousands of launches can prove a difference that no one would act on."""

_WARM_UP_DEVIATIONS = 5
_WARM_UP_EXCESS = 0.05
_ROUNDING = 1e-9


class Sample(Struct, frozen=True, eq=False):
    """One side's times."""

    values: Values
    """Of every launch, in order."""
    warm_up: int
    """How many of the first are set aside."""
    kind: Literal["duration", "span"]

    @property
    def steady(self) -> Values:
        return self.values[self.warm_up :]

    @property
    def median(self) -> float:
        return float(np.median(self.steady))


class Ruling(Struct, frozen=True, eq=False, kw_only=True):
    decision: Decision
    speedup: float
    """The baseline's median over the new one."""
    method: Literal["interval", "band"]
    """What the decision rests on. The band is the weaker."""
    interval: tuple[float, float] | None
    """Of the speed-up, where both sides have enough launches."""
    confidence: float | None
    """The least chance that `interval` holds the true speed-up."""
    noise: float
    min_change: float
    unit: Unit
    base: Sample
    new: Sample

    @property
    def time_change_pct(self) -> float:
        """Above 0 is slower."""
        return 100 * (1 / self.speedup - 1)

    @property
    def beyond_band(self) -> bool:
        return abs(self.speedup - 1) > self.noise + _ROUNDING


def warm_up_launches(values: Values) -> int:
    """The first launches, at most half, for as long as each is far slower than the later half."""
    later = values[len(values) // 2 :]
    median = np.median(later)
    fence = median + max(_WARM_UP_DEVIATIONS * np.median(np.abs(later - median)), _WARM_UP_EXCESS * median)
    return int(np.argmin(np.append(values[: len(values) // 2] > fence, False)))


def median_rank(count: int) -> tuple[int, float]:
    """A 0-based rank, and the chance that the true median lies between it and its mirror image.

    Each value falls below the true median like a tossed coin, whatever the distribution. The rank is the
    innermost for which two such ranges hold together with CONFIDENCE, or the outermost if none does.
    """
    below = np.arange(1, count // 2 + 1)
    log_ways = np.append(0, np.cumsum(np.log((count - below + 1) / below)))
    coverage = 1 - 2 * np.cumsum(np.exp(log_ways - count * math.log(2)))
    rank = max(int((coverage >= math.sqrt(CONFIDENCE)).sum()) - 1, 0)
    return rank, float(coverage[rank])


def _median_range(sample: Sample, tick: float) -> tuple[float, float, float]:
    """Half a tick wider, or a median that merely rounds the other way would count as a change."""
    ordered = np.sort(sample.steady)
    rank, coverage = median_rank(len(ordered))
    low, high = float(ordered[rank]), float(ordered[-1 - rank])
    return max(low - tick / 2, low / 2), high + tick / 2, coverage


def _apart(faster: Values, slower: Values) -> bool:
    """Whether at most a tenth overlap. Disturbances make a launch slow, so that end rounds up."""
    outliers = math.ceil(len(faster) / 10) if len(faster) > 2 else 0
    return bool(np.sort(faster)[-1 - outliers] < np.sort(slower)[len(slower) // 10])


def decide(base_times: Times, new_times: Times, noise: float, min_change: float = MIN_CHANGE) -> Ruling:
    base, new = (Sample(t.values, warm_up_launches(t.values), t.kind) for t in (base_times, new_times))
    speedup, launches = base.median / new.median, min(len(base.steady), len(new.steady))
    interval, confidence, proven = None, None, False
    if launches >= FEWEST_LAUNCHES:
        base_low, base_high, base_coverage = _median_range(base, base_times.tick)
        new_low, new_high, new_coverage = _median_range(new, new_times.tick)
        interval = base_low / new_high, base_high / new_low
        confidence = min(base_coverage * new_coverage, CONFIDENCE)
        proven = interval[0] > 1 + _ROUNDING or interval[1] < 1 - _ROUNDING

    by_interval = proven or launches >= STURDY_LAUNCHES
    faster, slower = (new, base) if speedup > 1 else (base, new)
    by_band = (
        not by_interval and abs(speedup - 1) > noise + _ROUNDING and _apart(faster.steady, slower.steady)
    )
    decided = (proven or by_band) and abs(speedup - 1) >= min_change
    return Ruling(
        decision=("KEEP" if speedup > 1 else "REVERT") if decided else "NOISE",
        speedup=speedup,
        method="band" if by_band or interval is None else "interval",
        interval=interval,
        confidence=confidence,
        noise=noise,
        min_change=min_change,
        unit=base_times.unit,
        base=base,
        new=new,
    )
