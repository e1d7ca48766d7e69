"""KEEP, REVERT or NOISE, from two series of launch times. docs/compare.md explains the method."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.compare import drift
from npu_tui.analysis.compare.drift import BAND, FALSE_CHANCE, FEWEST_LAUNCHES
from npu_tui.analysis.compare.samples import STALL_US, Sample, sample_of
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
_LEAST_TOTAL_CHANGE = 0.1
_BY_CHANCE, _SLIGHT_SHARE = 0.05, 0.01
_ROUNDING = 1e-9


class TimeChange(Struct, frozen=True, eq=False, kw_only=True):
    """How one time changed between two runs, and whether that is more than chance."""

    decision: Decision
    basis: Basis = "median"
    """What had the last word."""
    speedup: float
    """The baseline's median over the new one; per call, where a call's launches differ in number."""
    method: Literal["repeats", "interval", "band"]
    """How the medians were told apart. The band is the weakest."""
    interval: tuple[float, float] | None
    """Of the speed-up, where both runs have enough launches, or there are repeats."""
    confidence: float | None
    """The least chance that `interval` holds the true speed-up."""
    drift: float
    """By this fraction of the shorter time, two runs of unchanged code may differ."""
    drift_from_sweep: bool = False
    repeats_needed: int | None = None
    """For NOISE: the repeats of each run that could decide a change of this size."""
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
        """Of all launches. Where the calls were not counted, as if both runs made as many."""
        if self.basis == "count":
            return self.base.warm_total / self.new.warm_total
        return self.base.mean_per_call / self.new.mean_per_call

    @property
    def may_be_slower(self) -> bool:
        """It is REVERT, or one reading of an UNCLEAR result would be."""
        if self.decision == "UNCLEAR":
            return self.basis == "failure" or min(self.speedup, self.total_speedup) * (1 + self.drift) < 1
        return self.decision == "REVERT"


def _change(speedup: float) -> float:
    return max(speedup, 1 / speedup) - 1


@lru_cache(maxsize=1024)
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
    ordered, tick, weight = sample.steady, sample.times.tick, sample.times.weight
    rank, coverage = median_rank(len(ordered))
    low, high = float(ordered[rank]), float(ordered[-1 - rank])
    return weight * max(low - tick / 2, low / 2), weight * (high + tick / 2), coverage


def _apart(base: Sample, new: Sample) -> bool:
    """Whether at most a tenth overlap. Disturbances make a launch slow, so that end rounds up."""
    ordered = sorted((base, new), key=lambda sample: sample.per_call)
    faster, slower = (sample.steady * sample.times.weight for sample in ordered)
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


def _variance(values: Values) -> float:
    """Several times quicker than numpy's on the few launches that most kernels have."""
    deviations = values - values.sum() / len(values)
    return float(deviations @ deviations) / len(values)


def _scatter(base: Sample, new: Sample, among: int) -> float:
    """How far the medians of one among many kernels fall apart by the spread of its launches alone."""
    freedom = len(base.steady) + len(new.steady) - 2
    if among == 1 or freedom < 4:
        return 0
    variance = 0.0
    for sample in (base, new):
        # Without the slowest tenth, since a disturbed launch does not move a median.
        kept = sample.steady[: len(sample.steady) - round(len(sample.steady) / 10)]
        variance += math.pi / 2 * _variance(np.log(kept)) / len(kept)
    return drift.chance_change(math.sqrt(variance), freedom, FALSE_CHANCE / among)


def _by_launches(outcome: TimeChange, among: int) -> tuple[TimeChange, bool]:
    """The outcome with its grounds, and whether they show a change."""
    base, new = outcome.base, outcome.new
    launches = min(len(base.steady), len(new.steady))
    outcome = replace(
        outcome, drift=max(outcome.drift, _scatter(base, new, among)), repeats_needed=ADVISED_REPEATS
    )
    if launches >= FEWEST_LAUNCHES:
        (base_low, base_high, ours), (new_low, new_high, theirs) = _median_range(base), _median_range(new)
        low, high = base_low / new_high, base_high / new_low
        outcome = replace(
            outcome, method="interval", interval=(low, high), confidence=min(ours * theirs, CONFIDENCE)
        )
        proven = low > 1 + _ROUNDING or high < 1 - _ROUNDING
        if proven or launches >= STURDY_LAUNCHES:
            return outcome, proven
    if abs(outcome.speedup - 1) > outcome.noise + _ROUNDING and _apart(base, new):
        return replace(outcome, method="band"), True
    return outcome, False


def _by_repeats(outcome: TimeChange, among: int) -> tuple[TimeChange, bool]:
    base, new = outcome.base, outcome.new
    # Repeats cannot agree more closely than the clock can show.
    spread = max(drift.repeat_spread(base.medians, new.medians), base.times.tick / base.median / 2)

    if base.disturbed or new.disturbed:
        among *= 2  # The repeats that are left were chosen for their agreement, so more is asked of them.

    def allowed(repeats: tuple[int, int]) -> float:
        return drift.repeat_drift(spread, repeats, outcome.drift, among)

    limit, most = allowed((len(base.medians), len(new.medians))), max(len(base.medians), len(new.medians))
    enough = (
        count for count in range(most + 1, _MOST_REPEATS + 1) if allowed((count, count)) < outcome.change
    )
    ours, theirs = (np.exp(np.log(each.medians).mean()) * each.times.weight for each in (base, new))
    shown = _change(ours / theirs) > limit and (ours > theirs) == (outcome.speedup > 1)
    judged = replace(
        outcome,
        method="repeats",
        interval=(outcome.speedup / (1 + limit), outcome.speedup * (1 + limit)),
        confidence=CONFIDENCE,
        drift=limit,
        drift_from_sweep=False,
        repeats_needed=next(enough, None),
    )
    return judged, bool(shown)


def _with_total(outcome: TimeChange) -> TimeChange:
    """A median does not see a few launches that stall, or a minority that became slow."""
    base, new, longer = outcome.base, outcome.new, 1 / outcome.total_speedup - 1
    if outcome.decision == "REVERT" or longer <= 0:
        return outcome
    if outcome.decision == "NOISE" and longer <= _LEAST_TOTAL_CHANGE:
        return outcome
    error = math.sqrt(sum(_variance(each.steady / each.mean) / len(each.steady) for each in (base, new)))
    stalled = new.stalls.sum() > max(2 * STALL_US, new.steady.sum() * longer / (1 + longer) / 2)
    widespread = (
        min(len(base.steady), len(new.steady)) >= STURDY_LAUNCHES and longer / (1 + longer) > 4 * error
    )
    beyond = min(outcome.drift, 1) if stalled else 2 * outcome.drift
    if (stalled or widespread) and longer > max(_LEAST_TOTAL_CHANGE, outcome.min_change, beyond):
        return replace(outcome, decision="REVERT", basis="total", repeats_needed=None)
    if outcome.decision == "KEEP" and (stalled or longer > outcome.drift):
        return replace(outcome, decision="NOISE", basis="total", repeats_needed=ADVISED_REPEATS)
    return outcome


def decide(
    base_times: Times,
    new_times: Times,
    noise: float | None = None,
    min_change: float = MIN_CHANGE,
    *,
    among: int = 1,
    known: float | None = None,
    swept: float | None = None,
) -> TimeChange:
    """`noise` replaces the known drift where launches are few. `among` pairs are being decided together.

    `known` is the drift of times that are not a single kernel's. `swept` is the drift that a sweep measured.
    """
    base, new = sample_of(base_times), sample_of(new_times)
    band = BAND if noise is None else noise
    from_sweep = False
    if known is not None:
        expected = max(known, noise or 0)
    elif noise is not None:
        expected = _expected_drift(base, new, noise)
    elif swept is not None:
        expected, band, from_sweep = drift.widened(swept, among), swept, True
    else:
        expected = drift.widened(_expected_drift(base, new, None), among)
    outcome = TimeChange(
        decision="NOISE",
        speedup=base.per_call / new.per_call,
        method="band",
        interval=None,
        confidence=None,
        drift=expected,
        drift_from_sweep=from_sweep,
        noise=band,
        min_change=min_change,
        base=base,
        new=new,
    )
    judge = _by_repeats if base.times.shows_drift or new.times.shows_drift else _by_launches
    outcome, shown = judge(outcome, among)
    if abs(outcome.speedup - 1) < max(min_change, _ROUNDING):
        outcome = replace(outcome, repeats_needed=None)
    elif shown and outcome.beyond_drift:
        outcome = replace(outcome, decision="KEEP" if outcome.speedup > 1 else "REVERT", repeats_needed=None)
    return _with_total(outcome)


def with_calls_unknown(outcome: TimeChange) -> TimeChange:
    """For launches that differ in number. What is slower both per launch and in total is still REVERT."""
    if outcome.decision == "REVERT" and outcome.new.warm_total > outcome.base.warm_total:
        return outcome
    return replace(outcome, decision="UNCLEAR", basis="count")


def allow_for_chance(outcomes: Sequence[TimeChange]) -> list[TimeChange]:
    """Among many kernels, some have a launch that is late. Such changes count if they are large, or many."""
    whole = sum(outcome.base.warm_total for outcome in outcomes)

    def is_slight(outcome: TimeChange) -> bool:
        at_stake = abs(outcome.new.warm_total - outcome.base.warm_total)
        if outcome.basis == "total":
            return at_stake < _SLIGHT_SHARE * whole
        by_band_alone = outcome.basis == "median" and outcome.method == "band"
        return by_band_alone and outcome.unit == "us" and at_stake < STALL_US

    slight = [outcome for outcome in outcomes if outcome.decision != "NOISE" and is_slight(outcome)]
    counts = Counter(outcome.decision for outcome in slight)
    by_chance = {outcome for outcome in slight if counts[outcome.decision] <= _BY_CHANCE * len(outcomes)}
    settled = list(outcomes)
    for index, outcome in enumerate(outcomes):
        if outcome in by_chance:
            settled[index] = replace(
                outcome, decision="NOISE", basis="chance", repeats_needed=ADVISED_REPEATS
            )
    return settled
