import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import decisions
from npu_tui.analysis.compare.decision import allow_for_chance, decide, median_rank
from npu_tui.analysis.compare.drift import student_quantile
from npu_tui.analysis.compare.timing import Times
from npu_tui.analysis.warm_up import warm_up_launches

series = st.lists(st.floats(0.01, 1e6), min_size=1, max_size=40)


def outcome(base, new, noise=None, tick=0.0):
    return decide(*(Times((np.array(each, float),), tick=tick) for each in (base, new)), noise)


def repeated(*medians, launches=20):
    return Times(tuple(jittered(median, launches, seed=seed) for seed, median in enumerate(medians)))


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
    new[-1] = 140
    assert outcome(jittered(100, count), new).decision == "KEEP"


def test_few_launches_that_overlap_are_noise_even_outside_the_band():
    assert outcome([80, 120, 130], [90, 100, 125]).decision == "NOISE"


def test_a_median_that_rounds_to_the_next_tick_is_noise():
    base, new = [2.56, 2.56, 2.58] * 300, [2.56, 2.58, 2.58] * 300
    assert outcome(base, new, noise=0, tick=0.02).decision == "NOISE"
    assert outcome(base, [2.60] * 900, noise=0, tick=0.02).decision == "REVERT"


def test_a_proven_change_too_small_to_matter_is_noise():
    assert outcome([1000] * 50, [1000.5] * 50, noise=0).decision == "NOISE"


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


@pytest.mark.parametrize(
    ("base", "new", "launches", "decision"),
    [
        (8.9, 9.76, 41, "NOISE"),
        (8.9, 10, 41, "REVERT"),
        (36.3, 37.3, 41, "NOISE"),
        (315, 314.2, 41, "NOISE"),
        (2.76, 2.14, 700, "KEEP"),
        (3.0, 2.8, 700, "KEEP"),
        (15.671, 14.982, 1, "NOISE"),
        (17.637, 14.982, 1, "KEEP"),
        (4, 5.5, 1, "NOISE"),
    ],
)
def test_a_change_must_pass_the_drift_known_for_its_length_and_launches(base, new, launches, decision):
    result = outcome([base] * launches, [new] * launches)
    assert result.decision == decision
    assert (result.repeats_needed is not None) == (decision == "NOISE")


@pytest.mark.parametrize("unsteady", [{"in_model": True}, {"level": (True,)}])
def test_one_launch_in_a_model_or_at_another_profiling_level_drifts_more(unsteady):
    base, new = Times((np.array([20.0]),)), Times((np.array([27.0]),), **unsteady)
    assert (decide(base, new).decision, outcome([20], [27]).decision) == ("NOISE", "REVERT")


@pytest.mark.parametrize(
    ("chance", "freedom", "printed"),
    [(0.05, 1, 12.706), (0.05, 2, 4.303), (0.01, 4, 4.604), (0.001, 10, 4.587), (0.05, 1000, 1.962)],
)
def test_student_s_quantiles_are_those_of_the_printed_tables(chance, freedom, printed):
    assert student_quantile(chance, freedom) == pytest.approx(printed, rel=2e-3)


def test_steady_repeats_decide_a_change_inside_the_known_drift():
    assert decide(repeated(10.3), repeated(10)).decision == "NOISE"
    result = decide(repeated(10.3, 10.32, 10.28), repeated(10, 10.02, 9.98))
    assert (result.decision, result.method) == ("KEEP", "repeats")
    assert result.speedup == pytest.approx(1.03, abs=0.001)


def test_restless_repeats_undo_a_change_beyond_the_known_drift_and_ask_for_more():
    assert decide(repeated(1000), repeated(1030)).decision == "REVERT"
    result = decide(repeated(980, 1000, 1020), repeated(1010, 1030, 1050))
    # With a deviation of 2%, five a side allow 2.306 * 2% * sqrt(2 / 5) = 2.9%, and four allow 3.5%.
    assert (result.decision, result.repeats_needed) == ("NOISE", 5)


def test_repeats_that_agree_to_the_last_digit_say_nothing_of_the_drift():
    base, new = (Times((np.array([time]),) * 3, tick=0.02) for time in (15.671, 14.982))
    assert decide(base, new).decision == "NOISE"


@pytest.mark.parametrize("usual", [30, 20])
def test_a_stalled_launch_is_a_regression_whatever_the_median_did(usual):
    result = outcome([30] * 20, [usual] * 19 + [1e6])
    assert (result.decision, result.basis, result.speedup) == ("REVERT", "total", 30 / usual)
    assert result.total_speedup == pytest.approx(600 / (19 * usual + 1e6))


def test_a_stall_in_the_baseline_is_no_gain():
    assert outcome([30] * 19 + [1e6], [30] * 20).decision == "NOISE"


def test_a_minority_of_launches_that_became_slow_is_a_regression():
    result = outcome([10] * 300, [10, 10, 20] * 100)
    assert (result.decision, result.basis) == ("REVERT", "total")


@pytest.mark.parametrize(("late", "slower_us", "reverted"), [(3, 10, 0), (30, 10, 30), (1, 90, 1)])
def test_among_many_kernels_a_few_small_changes_are_chance(late, slower_us, reverted):
    changes = [outcome([10], [10 + slower_us * (index < late)]) for index in range(150)]
    assert sum(each.decision == "REVERT" for each in allow_for_chance(changes)) == reverted


@pytest.mark.parametrize("setting", decisions.SEEN)
def test_simulated_drift_gets_few_decisions_and_hides_no_doubling(setting):
    assert decisions.false_pct(setting, repeats=1, trials=1000) <= 5
    assert decisions.missed_pct(setting, repeats=1, change=1, trials=50) <= 5


def test_repeats_keep_false_decisions_rare_on_a_host_that_drifts_more_than_any_known():
    assert decisions.false_pct(decisions.RESTLESS, repeats=5, trials=200) <= 5


def test_repeats_whose_medians_fall_on_one_tick_still_count():
    base, new = (
        Times(tuple(np.array([time] * 50 + [late]) for late in (3, 4, 5)), tick=0.02) for time in (2.24, 2.14)
    )
    assert decide(base, new).decision == "KEEP"


def test_among_many_kernels_a_stall_counts_if_it_costs_the_run_something():
    quiet = [outcome([10] * 40, [10] * 40)] * 149
    late, stuck = (outcome([10] * 40, [10] * 39 + [stall]) for stall in (200, 5000))
    assert [allow_for_chance([each, *quiet])[0].decision for each in (late, stuck)] == ["NOISE", "REVERT"]


@pytest.mark.parametrize(
    ("base", "new", "decision", "set_aside"),
    [
        ((900, 100, 101, 99, 100), (300, 301, 299, 302, 298), "REVERT", 1),
        ((140, 100, 101), (150, 151, 152), "REVERT", 1),
        ((900, 100), (300, 301), "REVERT", 1),
        ((700, 200, 202, 450, 199), (100, 900, 101), "KEEP", 3),
        ((100, 101, 900), (101, 99, 100), "NOISE", 1),
        ((60, 61, 59), (20, 120, 121, 119), "REVERT", 1),
        ((100, 101, 99), (100, 40, 101, 99, 100), "NOISE", 1),
        ((100, 130, 170), (120, 150, 200), "NOISE", 0),
    ],
)
def test_a_disturbed_repeat_neither_hides_a_change_nor_makes_one(base, new, decision, set_aside):
    result = decide(repeated(*base), repeated(*new))
    assert (result.decision, len(result.base.disturbed + result.new.disturbed)) == (decision, set_aside)


@pytest.mark.parametrize("slow_repeat", ["cold", "disturbed"])
@pytest.mark.parametrize("setting", decisions.SEEN[3:])
def test_simulated_slow_repeats_get_few_decisions_and_hide_no_change(setting, slow_repeat):
    setting = setting._replace(slow_repeat=slow_repeat)
    assert decisions.false_pct(setting, repeats=5, trials=200) <= 2.5
    assert decisions.missed_pct(setting, repeats=5, change=0.5, trials=100) <= 5
