"""KEEP, REVERT or NOISE, from two series of launch times. docs/compare.md explains the method."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.compare import drift
from npu_tui.analysis.compare.drift import BAND, FALSE_CHANCE, FEWEST_LAUNCHES
from npu_tui.analysis.compare.timing import Times
from npu_tui.model.counters import Values
from npu_tui.model.trace import Unit

Decision = Literal["KEEP", "REVERT", "NOISE", "UNCLEAR"]
Basis = Literal["median", "total", "count", "peers", "chance", "check", "failure"]

CONFIDENCE = 0.95
STURDY_LAUNCHES = 10
"""From here on the interval no longer rests on the slowest launch."""
MIN_CHANGE = 0.001
"""Thousands of launches can prove a difference that no one would act on."""
ADVISED_REPEATS = 5

_MOST_REPEATS = 30
_WARM_UP_DEVIATIONS = 5
_WARM_UP_EXCESS = 0.05
_LEAST_TOTAL_CHANGE = 0.1
_STALL_US = 50
"""Real runs of short kernels hold lone launches that are 20 us late."""
_BY_CHANCE, _SLIGHT_SHARE = 0.05, 0.01
_ROUNDING = 1e-9


class Sample(Struct, frozen=True, eq=False, kw_only=True):
    """One side's times."""

    times: Times
    steady: Values
    """The launches of all repeats, without the warm-up of each."""
    medians: tuple[float, ...]
    """One for each repeat."""
    median: float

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
        return float(self.steady.mean()) * self.times.weight

    @property
    def total(self) -> float:
        """Of one repeat, with its warm-up."""
        return float(np.mean([values.sum() for values in self.times.repeats])) * self.times.averaged

    @property
    def stall_from(self) -> float:
        return 2 * self.median + _STALL_US

    @property
    def stalls(self) -> Values:
        """The launches, after the warm-up, that took far longer than the others."""
        return self.steady[self.steady > self.stall_from]


class Ruling(Struct, frozen=True, eq=False, kw_only=True):
    decision: Decision
    basis: Basis = "median"
    """What had the last word."""
    speedup: float
    """The baseline's median over the new one; per call, where a call's launches differ in number."""
    method: Literal["repeats", "interval", "band"]
    """How the medians were told apart. The band is the weakest."""
    interval: tuple[float, float] | None
    """Of the speed-up, where both sides have enough launches, or there are repeats."""
    confidence: float | None
    """The least chance that `interval` holds the true speed-up."""
    drift: float
    """By this fraction of the shorter time, two runs of unchanged code may differ."""
    repeats_needed: int | None = None
    """For NOISE: the repeats of each side that could decide a change of this size."""
    noise: float
    min_change: float
    base: Sample
    new: Sample

    @property
    def unit(self) -> Unit:
        return self.base.times.unit

    @property
    def change(self) -> float:
        """As a fraction of the shorter time."""
        return _change(self.speedup)

    @property
    def time_change_pct(self) -> float:
        """Above 0 is slower."""
        return 100 * (1 / self.speedup - 1)

    @property
    def beyond_drift(self) -> bool:
        return self.change > self.drift + _ROUNDING

    @property
    def total_speedup(self) -> float:
        """Of all launches. Where the calls were not counted, as if both sides made as many."""
        if self.basis == "count":
            return self.base.total / self.new.total
        return self.base.mean_per_call / self.new.mean_per_call

    @property
    def may_be_slower(self) -> bool:
        """It is REVERT, or one reading of an UNCLEAR result would be."""
        if self.decision == "UNCLEAR":
            return self.basis == "failure" or min(self.speedup, self.total_speedup) * (1 + self.drift) < 1
        return self.decision == "REVERT"


def _change(speedup: float) -> float:
    return max(speedup, 1 / speedup) - 1


def sample_of(times: Times) -> Sample:
    steady = [values[warm_up_launches(values) :] for values in times.repeats]
    medians = tuple(float(np.median(values)) for values in steady)
    return Sample(
        times=times, steady=np.concatenate(steady), medians=medians, median=float(np.median(medians))
    )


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


def _median_range(sample: Sample) -> tuple[float, float, float]:
    """Half a tick wider, or a median that merely rounds the other way would count as a change."""
    ordered, tick, weight = np.sort(sample.steady), sample.times.tick, sample.times.weight
    rank, coverage = median_rank(len(ordered))
    low, high = float(ordered[rank]), float(ordered[-1 - rank])
    return weight * max(low - tick / 2, low / 2), weight * (high + tick / 2), coverage


def _apart(base: Sample, new: Sample) -> bool:
    """Whether at most a tenth overlap. Disturbances make a launch slow, so that end rounds up."""
    ordered = sorted((base, new), key=lambda sample: sample.per_call)
    faster, slower = (np.sort(sample.steady) * sample.times.weight for sample in ordered)
    outliers = math.ceil(len(faster) / 10) if len(faster) > 2 else 0
    return bool(faster[-1 - outliers] < slower[len(slower) // 10])


def _expected_drift(base: Sample, new: Sample, noise: float | None) -> float:
    launches = min((each.launches - each.warm_up) // len(each.medians) for each in (base, new))
    few = launches < FEWEST_LAUNCHES
    if few and noise is not None:
        return noise
    if base.times.unit == "cycles" or base.times.simulated:
        return BAND if few else 0
    unsteady = base.times.in_model or new.times.in_model or base.times.level != new.times.level
    known = drift.known_drift(min(base.median, new.median), launches, unsteady=unsteady)
    return known if noise is None else min(known, noise)


def _scatter(base: Sample, new: Sample, among: int) -> float:
    """How far the medians of one among many kernels fall apart by the spread of its launches alone."""
    freedom = len(base.steady) + len(new.steady) - 2
    if among == 1 or freedom < 4:
        return 0
    variance = 0.0
    for sample in (base, new):
        # Without the slowest tenth, since a disturbed launch does not move a median.
        kept = np.sort(sample.steady)[: len(sample.steady) - round(len(sample.steady) / 10)]
        variance += math.pi / 2 * float(np.var(np.log(kept))) / len(kept)
    return drift.chance_change(math.sqrt(variance), freedom, FALSE_CHANCE / among)


def _by_launches(ruling: Ruling, among: int) -> tuple[Ruling, bool]:
    """The ruling with its grounds, and whether they show a change."""
    base, new = ruling.base, ruling.new
    launches = min(len(base.steady), len(new.steady))
    ruling = replace(
        ruling, drift=max(ruling.drift, _scatter(base, new, among)), repeats_needed=ADVISED_REPEATS
    )
    if launches >= FEWEST_LAUNCHES:
        (base_low, base_high, ours), (new_low, new_high, theirs) = _median_range(base), _median_range(new)
        low, high = base_low / new_high, base_high / new_low
        ruling = replace(
            ruling, method="interval", interval=(low, high), confidence=min(ours * theirs, CONFIDENCE)
        )
        proven = low > 1 + _ROUNDING or high < 1 - _ROUNDING
        if proven or launches >= STURDY_LAUNCHES:
            return ruling, proven
    if abs(ruling.speedup - 1) > ruling.noise + _ROUNDING and _apart(base, new):
        return replace(ruling, method="band"), True
    return ruling, False


def _by_repeats(ruling: Ruling, among: int) -> tuple[Ruling, bool]:
    base, new = ruling.base, ruling.new
    # Repeats cannot agree more closely than the clock can show.
    spread = max(drift.repeat_spread(base.medians, new.medians), base.times.tick / base.median / 2)

    def allowed(repeats: tuple[int, int]) -> float:
        return drift.repeat_drift(spread, repeats, ruling.drift, among)

    limit, most = allowed((len(base.medians), len(new.medians))), max(len(base.medians), len(new.medians))
    enough = (
        count for count in range(most + 1, _MOST_REPEATS + 1) if allowed((count, count)) < ruling.change
    )
    ours, theirs = (np.exp(np.log(each.medians).mean()) * each.times.weight for each in (base, new))
    shown = _change(ours / theirs) > limit and (ours > theirs) == (ruling.speedup > 1)
    judged = replace(
        ruling,
        method="repeats",
        interval=(ruling.speedup / (1 + limit), ruling.speedup * (1 + limit)),
        confidence=CONFIDENCE,
        drift=limit,
        repeats_needed=next(enough, None),
    )
    return judged, bool(shown)


def _with_total(ruling: Ruling) -> Ruling:
    """A median does not see a few launches that stall, or a minority that became slow."""
    base, new, longer = ruling.base, ruling.new, 1 / ruling.total_speedup - 1
    if ruling.decision == "REVERT" or longer <= 0:
        return ruling
    error = math.sqrt(
        sum(float(np.var(each.steady / each.steady.mean())) / len(each.steady) for each in (base, new))
    )
    stalled = new.stalls.sum() > max(2 * _STALL_US, new.steady.sum() * longer / (1 + longer) / 2)
    widespread = (
        min(len(base.steady), len(new.steady)) >= STURDY_LAUNCHES and longer / (1 + longer) > 4 * error
    )
    beyond = min(ruling.drift, 1) if stalled else 2 * ruling.drift
    if (stalled or widespread) and longer > max(_LEAST_TOTAL_CHANGE, ruling.min_change, beyond):
        return replace(ruling, decision="REVERT", basis="total", repeats_needed=None)
    if ruling.decision == "KEEP" and (stalled or longer > ruling.drift):
        return replace(ruling, decision="NOISE", basis="total", repeats_needed=ADVISED_REPEATS)
    return ruling


def decide(
    base_times: Times,
    new_times: Times,
    noise: float | None = None,
    min_change: float = MIN_CHANGE,
    *,
    among: int = 1,
    known: float | None = None,
) -> Ruling:
    """`noise` replaces the known drift where launches are few. `among` pairs are being decided together.

    `known` is the drift of times that are not a single kernel's.
    """
    base, new = sample_of(base_times), sample_of(new_times)
    expected = _expected_drift(base, new, noise) if known is None else max(known, noise or 0)
    ruling = Ruling(
        decision="NOISE",
        speedup=base.per_call / new.per_call,
        method="band",
        interval=None,
        confidence=None,
        drift=drift.widened(expected, among) if noise is None and known is None else expected,
        noise=BAND if noise is None else noise,
        min_change=min_change,
        base=base,
        new=new,
    )
    judge = _by_repeats if base_times.shows_drift or new_times.shows_drift else _by_launches
    ruling, shown = judge(ruling, among)
    if abs(ruling.speedup - 1) < max(min_change, _ROUNDING):
        ruling = replace(ruling, repeats_needed=None)
    elif shown and ruling.beyond_drift:
        ruling = replace(ruling, decision="KEEP" if ruling.speedup > 1 else "REVERT", repeats_needed=None)
    return _with_total(ruling)


def with_calls_unknown(ruling: Ruling) -> Ruling:
    """For launches that differ in number. What is slower both per launch and in total is still REVERT."""
    if ruling.decision == "REVERT" and ruling.new.total > ruling.base.total:
        return ruling
    return replace(ruling, decision="UNCLEAR", basis="count")


def allow_for_chance(rulings: Sequence[Ruling]) -> list[Ruling]:
    """Among many kernels, some have a launch that is late. Such changes count if they are large, or many."""
    whole = sum(ruling.base.total for ruling in rulings)

    def is_slight(ruling: Ruling) -> bool:
        at_stake = abs(ruling.new.total - ruling.base.total)
        if ruling.basis == "total":
            return at_stake < _SLIGHT_SHARE * whole
        return (ruling.basis, ruling.method, ruling.unit) == ("median", "band", "us") and at_stake < _STALL_US

    slight = Counter(ruling.decision for ruling in rulings if is_slight(ruling))
    return [
        replace(ruling, decision="NOISE", basis="chance", repeats_needed=ADVISED_REPEATS)
        if ruling.decision != "NOISE"
        and is_slight(ruling)
        and slight[ruling.decision] <= _BY_CHANCE * len(rulings)
        else ruling
        for ruling in rulings
    ]
