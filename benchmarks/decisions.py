"""Counts `compare`'s false and missed decisions on simulated runs: python -m benchmarks.decisions

Every launch of a run shares that run's drift. docs/compare.md holds the table that this prints.
"""

from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace

from npu_tui.analysis.compare.decision import TimeChange, allow_for_chance, decide
from npu_tui.analysis.compare.timing import Times

_TICK_US = 0.02
_LAUNCH_SPREAD_US, _LAUNCH_SPREAD = 0.1, 0.001
_LATE_CHANCE, _LATE_US = 0.02, 10
_SLOWED = (1.3, 9)
"""The least and the most factor by which a cold or disturbed repeat is slower."""
_MOST_IN_DEVIATIONS = 2.5
"""The largest of some dozens of differences lies about this many standard deviations out."""


class Setting(NamedTuple):
    us: float
    launches: int
    most_drift: float
    """The most that two runs of such a kernel were seen to differ, as a fraction."""
    in_model: bool = False
    slow_repeat: Literal["", "cold", "disturbed"] = ""
    """Cold: the first repeat of each run is slow. Disturbed: any one repeat of either run."""


SEEN = (
    Setting(5, 1, 0.43, in_model=True),
    Setting(15, 1, 0.105),
    Setting(500, 1, 0.05),
    Setting(10, 40, 0.105),
    Setting(50, 40, 0.03),
    Setting(500, 40, 0.004),
)
RESTLESS = Setting(500, 40, 0.04)
"""A host that drifts ten times as far as any that was seen."""


def simulated(random: np.random.Generator, setting: Setting, repeats: int, change: float = 0) -> Times:
    shape = repeats, setting.launches
    deviation = np.log1p(setting.most_drift) / _MOST_IN_DEVIATIONS / np.sqrt(2)
    runs_us = setting.us * (1 + change) * np.exp(random.normal(0, deviation, (repeats, 1)))
    spread_us = random.normal(0, _LAUNCH_SPREAD_US + _LAUNCH_SPREAD * setting.us, shape)
    late_us = (random.random(shape) < _LATE_CHANCE) * random.exponential(_LATE_US, shape)
    ticks = np.round((runs_us + spread_us + late_us) / _TICK_US)
    return Times(tuple(ticks * _TICK_US), tick=_TICK_US, in_model=setting.in_model)


def _with_slow_repeat(random: np.random.Generator, times: Times, index: int) -> Times:
    repeats = list(times.repeats)
    repeats[index] = repeats[index] * np.exp(random.uniform(*np.log(_SLOWED)))
    return replace(times, repeats=tuple(repeats))


def outcomes(setting: Setting, repeats: int, change: float, trials: int, among: int = 1) -> list[TimeChange]:
    random, disturbing = np.random.default_rng(0), np.random.default_rng(1)
    found = []
    for trial in range(trials):
        runs = [simulated(random, setting, repeats), simulated(random, setting, repeats, change)]
        if setting.slow_repeat == "cold":
            runs = [_with_slow_repeat(disturbing, run, 0) for run in runs]
        elif setting.slow_repeat == "disturbed":
            runs[trial % 2] = _with_slow_repeat(
                disturbing, runs[trial % 2], int(disturbing.integers(repeats))
            )
        found.append(decide(runs[0], runs[1], among=among))
    return found


def false_pct(setting: Setting, repeats: int, trials: int) -> float:
    """KEEP or REVERT on unchanged code."""
    return 100 * sum(each.decision != "NOISE" for each in outcomes(setting, repeats, 0, trials)) / trials


def missed_pct(setting: Setting, repeats: int, change: float, trials: int) -> float:
    """Anything but REVERT on code that became slower."""
    return (
        100 * sum(each.decision != "REVERT" for each in outcomes(setting, repeats, change, trials)) / trials
    )


def gate_pct(setting: Setting, kernels: int, trials: int) -> float:
    """Comparisons of many unchanged kernels in which any is REVERT."""
    found = outcomes(setting, 1, 0, kernels * trials, among=kernels)
    comparisons = (
        allow_for_chance(found[start : start + kernels]) for start in range(0, len(found), kernels)
    )
    return 100 * sum(any(each.decision == "REVERT" for each in pairs) for pairs in comparisons) / trials


def main(trials: int = 1000) -> None:
    print("| Kernel | Launches | Drift | Repeats | False | Missed: 2% slower | 10% | 50% |")
    print("|---" * 8 + "|")
    for setting in (*SEEN, RESTLESS):
        for repeats in (1, 5):
            shares = [
                false_pct(setting, repeats, trials),
                *(missed_pct(setting, repeats, change, trials) for change in (0.02, 0.1, 0.5)),
            ]
            cells = [
                f"{setting.us} us",
                setting.launches,
                f"{100 * setting.most_drift:g}%",
                repeats,
                *(f"{share:.1f}%" for share in shares),
            ]
            print("| " + " | ".join(map(str, cells)) + " |")
    print("\n| Kernel | Drift | Repeats | False | cold | disturbed | Missed: 50% | cold | disturbed |")
    print("|---" * 9 + "|")
    for setting in (SEEN[1], SEEN[3], SEEN[5], RESTLESS):
        kinds = [setting, setting._replace(slow_repeat="cold"), setting._replace(slow_repeat="disturbed")]
        for repeats in (3, 5):
            shares = [false_pct(kind, repeats, trials) for kind in kinds]
            shares += [missed_pct(kind, repeats, 0.5, trials) for kind in kinds]
            lead = f"| {setting.us} us | {100 * setting.most_drift:g}% | {repeats} | "
            print(lead + " | ".join(f"{share:.1f}%" for share in shares) + " |")
    print("\nAny REVERT among 150 unchanged kernels, in 100 comparisons:")
    for setting in SEEN:
        print(f"{setting.us} us, {setting.launches} launches: {gate_pct(setting, 150, 100):.0f}%")


if __name__ == "__main__":
    main()
