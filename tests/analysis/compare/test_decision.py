import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from npu_tui.analysis.compare.decision import decide, median_rank, warm_up_launches
from npu_tui.analysis.compare.timing import Times

series = st.lists(st.floats(0.01, 1e6), min_size=1, max_size=40)


def outcome(base, new, noise=0.05, tick=0.0):
    return decide(*(Times(np.array(each, float), "us", "duration", "", tick) for each in (base, new)), noise)


def jittered(median, count, spread=0.001, seed=0):
    return median * (1 + spread * np.random.default_rng(seed).standard_normal(count))


@pytest.mark.parametrize(
    ("base", "decision"), [(106, "KEEP"), (105, "NOISE"), (100, "NOISE"), (95, "NOISE"), (94, "REVERT")]
)
def test_one_launch_is_judged_by_the_band(base, decision):
    result = outcome([base], [100])
    assert (result.decision, result.method, result.interval) == (decision, "band", None)
    assert result.speedup == pytest.approx(base / 100)


def test_the_band_can_be_narrowed():
    assert outcome([102], [100], noise=0.01).decision == "KEEP"


def test_tight_launches_prove_a_change_far_inside_the_band():
    result = outcome(jittered(3268, 48), jittered(3268 * 1.0065, 48, seed=1))
    assert (result.decision, result.method) == ("REVERT", "interval")
    assert result.time_change_pct == pytest.approx(0.65, abs=0.05)


def test_scattered_launches_do_not_prove_a_change_outside_the_band():
    result = outcome(np.linspace(70, 150, 12), np.linspace(60, 140, 12))
    assert (result.decision, result.speedup) == ("NOISE", pytest.approx(1.1))


def test_the_interval_is_made_of_order_statistics():
    # Of 10 values, the 2nd and the 9th hold the median with chance 1 - 2 * 11 / 1024.
    result = outcome(range(200, 210), range(100, 110))
    assert result.interval == pytest.approx((201 / 108, 208 / 101))
    assert result.confidence == 0.95


def test_five_launches_own_up_to_their_lower_confidence():
    result = outcome(range(200, 205), range(100, 105))
    assert result.confidence == pytest.approx((30 / 32) ** 2)


@pytest.mark.parametrize("count", [5, 6, 7, 9, 10, 11, 48, 700, 2001])
def test_the_rank_is_the_innermost_that_keeps_the_confidence(count):
    def coverage(rank):
        return 1 - 2 * sum(math.comb(count, below) for below in range(rank + 1)) / 2**count

    rank, chance = median_rank(count)
    assert chance == pytest.approx(coverage(rank))
    assert coverage(rank + 1) ** 2 < 0.95
    assert rank == 0 or chance**2 >= 0.95


@pytest.mark.parametrize(
    ("values", "warm_up"),
    [
        ([10], 0),
        ([30, 10], 1),
        ([30, 20, 10, 10.1, 10, 9.9], 2),
        ([10, 30, 10, 10], 0),
        ([30, 30, 30, 30, 10, 10, 10, 10], 4),
        ([10.2, 10, 10, 10], 0),
        ([5, 10, 10, 10], 0),
    ],
)
def test_only_a_slow_start_is_warm_up(values, warm_up):
    assert warm_up_launches(np.array(values, float)) == warm_up


def test_warm_up_on_one_side_is_no_change():
    result = outcome(jittered(100, 12), [400, 300, 200, 150, *jittered(100, 8, seed=1)])
    assert (result.decision, result.new.warm_up) == ("NOISE", 4)


@pytest.mark.parametrize("count", [3, 5, 9, 10, 30])
def test_one_disturbed_launch_does_not_hide_a_gain(count):
    new = jittered(50, count)
    new[-1] = 900
    assert outcome(jittered(100, count), new).decision == "KEEP"


def test_few_launches_that_overlap_are_noise_even_outside_the_band():
    assert outcome([80, 120, 130], [90, 100, 125]).decision == "NOISE"


def test_a_median_that_rounds_to_the_next_tick_is_noise():
    base, new = [2.56, 2.56, 2.58] * 300, [2.56, 2.58, 2.58] * 300
    assert outcome(base, new, tick=0.02).decision == "NOISE"
    assert outcome(base, [2.60] * 900, tick=0.02).decision == "REVERT"


def test_a_proven_change_too_small_to_matter_is_noise():
    assert outcome([1000] * 50, [1000.5] * 50).decision == "NOISE"


@given(series)
def test_a_run_against_itself_is_noise(values):
    result = outcome(values, values, noise=0)
    assert (result.decision, result.speedup) == ("NOISE", 1)


@given(series, series)
def test_the_interval_holds_the_speedup(base, new):
    result = outcome(base, new, tick=0.02)
    low, high = result.interval or (result.speedup, result.speedup)
    assert 0 < low <= result.speedup <= high


@pytest.mark.parametrize(("count", "most_pct"), [(5, 8), (10, 1), (48, 1)])
def test_unchanged_code_rarely_gets_a_decision(count, most_pct):
    random = np.random.default_rng(0)
    trials = [outcome(*(100 + random.exponential(10, (2, count)))) for _ in range(500)]
    assert sum(each.decision != "NOISE" for each in trials) <= most_pct * 5
