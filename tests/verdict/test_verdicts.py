"""Ceilings, outcomes, ranking, and the cases in which a rule must keep quiet."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.errors import UsageError
from npu_tui.model.pipes import PIPES
from npu_tui.service.assess.application import assess_run
from npu_tui.service.assess.kernel import assess, load_rules
from npu_tui.service.runs.tensors import with_tensors
from npu_tui.verdict.vocabulary import AFTERWARDS, FACTS
from tests.verdict.kernels import (
    assert_is_sound,
    finding_of,
    hit_ids,
    kernel,
    launched,
    pipe_trace,
    rows,
    traced,
    verdict_of,
)

GB = 2**30


def loading(gbps, cores=40, **more):
    """Cores that load at this rate for 90 of their 100 us."""
    return rows(times=[100] * cores, MTE2=90, VECTOR=40, traffic={"GM>UB": gbps * GB * 90e-6}, **more)


def skipped(verdict):
    return {each.rule_id: each for each in verdict.skipped}


def test_a_bound_gains_at_most_down_to_the_next_pipe_plus_the_launch():
    finding = finding_of(kernel(rows(MTE2=90, VECTOR=40), task_us=110), "L1_MTE2_BOUND")
    assert finding.ceiling == pytest.approx(110 / (40 + 10))
    assert finding.formula == "110 us / (40.0 us of VECTOR + 10.0 us launch)"
    assert [(each.text, each.source) for each in finding.measurements] == [
        ("MTE2 busy 90% (> 80%)", "counters")
    ]


def test_a_bound_cannot_save_more_than_the_pipes_own_time():
    assert finding_of(kernel(rows(MTE2=73, VECTOR=5)), "L1_MTE2_BOUND").ceiling == pytest.approx(100 / 27)


def test_the_other_side_limits_a_ceiling():
    mixed = kernel(rows("cube", CUBE=90, MTE2=30), rows(VECTOR=60))
    assert finding_of(mixed, "L1_CUBE_BOUND").ceiling == pytest.approx(100 / 60)


def test_a_lone_pipe_has_no_ceiling_and_still_leads():
    verdict = verdict_of(kernel(rows(VECTOR=99), clock_mhz=1500, rated_mhz=1800))
    assert [(each.rule_id, each.ceiling) for each in verdict.findings] == [
        ("L1_VEC_BOUND", None),
        ("L2_CLOCK_THROTTLED", pytest.approx(1.2)),
    ]


def test_a_value_that_rounds_to_its_threshold_shows_more_digits():
    assert (
        finding_of(kernel(rows(MTE2=80.2)), "L1_MTE2_BOUND").measurements[0].text
        == "MTE2 busy 80.20% (> 80%)"
    )


def test_uneven_cores_make_one_finding_that_points_at_the_slowest():
    finding = verdict_of(kernel(rows(times=[100] * 9 + [200] + [2] * 30, VECTOR=60))).findings[0]
    assert (finding.rule_id, *finding.related) == (
        "L2_IMBALANCE_SEVERE",
        "L2_CORE_TAIL",
        "L2_UNDERUTILIZATION",
    )
    assert finding.ceiling == pytest.approx(200 / (1160 / 40))
    assert (finding.location.view, finding.location.core) == ("cores", "9.vector0")


def test_findings_are_ordered_by_what_they_can_gain():
    subject = kernel(rows(times=[100] * 10, MTE2=90, VECTOR=45), clock_mhz=1200, rated_mhz=1800)
    assert [each.ceiling for each in verdict_of(subject).findings] == pytest.approx([4, 100 / 45, 1.5])


def test_a_long_gap_in_a_benchmark_does_not_outrank_the_kernels_own_limit():
    first, second = verdict_of(launched(300, 40, gap_us=5000, MTE2=90, VECTOR=60)).findings
    assert (first.rule_id, second.rule_id, second.confidence) == (
        "L1_MTE2_BOUND",
        "L2_HOST_DISPATCH_BLOCK",
        "low",
    )


def test_an_idle_side_is_ignored():
    verdict = verdict_of(kernel(rows("cube", [1, 4] * 10, SCALAR=99), rows(MTE2=90)))
    assert hit_ids(verdict) == {"L1_MTE2_BOUND"}


def test_a_side_that_waits_for_a_busy_one_raises_nothing():
    waiting = rows(times=[100, 1] * 20, VECTOR=25, MTE2=20, MTE3=10)
    assert hit_ids(verdict_of(kernel(rows("cube", CUBE=98), waiting))) == {"L1_CUBE_BOUND"}


def test_a_scalar_unit_that_polls_beside_a_real_bound_is_no_finding_and_no_floor():
    verdict = verdict_of(kernel(rows("cube", CUBE=90, MTE2=50), rows(SCALAR=99)))
    (finding,) = verdict.findings
    assert (finding.rule_id, finding.related) == ("L1_CUBE_BOUND", ())
    assert finding.ceiling == pytest.approx(2)


def test_waves_of_blocks_are_neither_overhead_nor_imbalance():
    verdict = verdict_of(kernel(rows(times=[10, 30] * 80, MTE2=90, VECTOR=50), task_us=82))
    assert hit_ids(verdict) == {"L1_MTE2_BOUND"}
    assert {"L2_HEAD_OVERHEAD", "L2_CORE_TAIL"} <= set(skipped(verdict))
    assert verdict.findings[0].ceiling == pytest.approx(82 / 40)


def test_one_block_that_outlasts_all_waves_is_imbalance():
    subject = kernel(rows(times=[300] + [10] * 130, VECTOR=60))
    assert finding_of(subject, "L2_IMBALANCE_SEVERE").ceiling == pytest.approx(300 / (1600 / 40))


def test_launches_are_not_compared_as_cores():
    subject = kernel(rows(times=[50, 100, 400], VECTOR=60), rows_are="launches", blocks=40, task_us=100)
    assert "msprof op" in skipped(verdict_of(subject))["L2_CORE_TAIL"].reason


def test_a_long_wait_beside_the_mean_core_is_not_called_launch_overhead():
    finding = finding_of(launched(300, 40, task_us=600, VECTOR=60), "L2_HEAD_OVERHEAD")
    assert "average core" in finding.title
    assert "profile-kernel" in finding.levers and "fuse-launches" not in finding.levers


def test_an_unknown_core_count_tests_the_fewest_and_bounds_by_the_most():
    finding = finding_of(launched(100, 12, soc="a2", VECTOR=60), "L2_UNDERUTILIZATION")
    assert (finding.ceiling, finding.confidence) == (pytest.approx(48 / 12), "medium")
    assert "40-48" in finding.sentence
    assert "L2_UNDERUTILIZATION" in verdict_of(launched(100, 28, soc="a2", VECTOR=60)).passed
    assert "--soc" in skipped(verdict_of(launched(100, 2, soc=None)))["L2_UNDERUTILIZATION"].reason


def test_cores_are_never_counted_from_a_trace():
    subject = replace(traced(VECTOR=[(0, 90)], MTE2=[(0, 100)]), chip=kernel(rows()).chip)
    assert "L2_UNDERUTILIZATION" in skipped(verdict_of(subject))


def test_a_tiny_kernels_symptoms_are_one_finding():
    (finding,) = verdict_of(launched(2, 40, SCALAR=90)).findings
    assert (finding.rule_id, finding.related, finding.ceiling) == (
        "L2_TINY_KERNEL",
        ("L1_SCALAR_BOUND",),
        None,
    )


def test_a_short_simulation_is_judged_by_its_pipes():
    subject = traced(MTE2=[(0, 1), (2, 3)], VECTOR=[(1, 2), (3, 4)])
    subject = replace(subject, mode="simulator", durations_us=np.array([4.0]), timing="trace")
    assert hit_ids(verdict_of(subject)) == {"L1_SERIAL_NO_OVERLAP", "L1_BUSIEST_PIPE"}


def test_serial_pipes_point_at_the_worst_bubble_between_tiles():
    finding = finding_of(
        traced(MTE2=[(0, 30), (55, 75)], VECTOR=[(30, 55), (75, 100)]), "L1_SERIAL_NO_OVERLAP"
    )
    assert (finding.ceiling, finding.confidence) == (pytest.approx(2), "high")
    assert (finding.location.core, finding.location.window) == ("core0", (55_000_000, 75_000_000))


def test_a_trace_with_overlap_overrules_sums_that_suggest_none_unless_it_is_of_another_run():
    def with_trace(scale):
        trace = pipe_trace(MTE2=[(0, 45 * scale)], VECTOR=[(0, 45 * scale)], MTE3=[(95 * scale, 100 * scale)])
        return hit_ids(verdict_of(kernel(rows(MTE2=45, VECTOR=45, MTE3=5), traces=(trace,))))

    assert "L1_SERIAL_NO_OVERLAP" not in with_trace(1)
    assert "L1_SERIAL_NO_OVERLAP" in with_trace(3)


def test_near_limit_needs_a_peak_of_this_very_chip():
    # 180 GB/s is 84% of the 214 GB/s of a 910B3's core.
    assert verdict_of(kernel(loading(180))).outcome == "NEAR_LIMIT"
    assert verdict_of(kernel(loading(150))).outcome == "NEEDS_OPTIMIZATION"
    assert verdict_of(kernel(loading(180), soc="a2")).outcome == "NEEDS_OPTIMIZATION"
    assert verdict_of(kernel(rows(MTE2=99, VECTOR=40))).outcome == "NEEDS_OPTIMIZATION"


def test_a_core_at_its_peak_on_a_mostly_unused_chip_is_not_near_the_limit():
    assert verdict_of(kernel(loading(180, cores=20))).outcome == "NEEDS_OPTIMIZATION"


def test_counter_evidence_chooses_the_first_step():
    saturated, sharing, slow = (finding_of(kernel(loading(gbps)), "L1_MTE2_BOUND") for gbps in (180, 35, 10))
    assert saturated.levers[0] == "fewer-bytes" and "larger-copies" not in saturated.levers
    # 40 cores at 35 GB/s each are held back by the memory that they share, not by small copies.
    assert sharing.levers[0] == "fewer-bytes"
    assert slow.first_step == "Make copies larger"
    assert (slow.location.view, slow.location.edge) == ("memory", "GM>UB")


def test_a_pipe_under_its_threshold_is_still_the_largest_cause():
    verdict = verdict_of(kernel(rows(VECTOR=60)))
    assert (verdict.outcome, verdict.headline) == ("NEEDS_OPTIMIZATION", "VECTOR has the most work")
    assert [watch.note for watch in verdict.watches] == ["VECTOR is busy 60%."]
    assert skipped(verdict)["L0_L2_LOW_HIT"].collect == ("L2Cache",)


@pytest.mark.parametrize(
    "subject",
    [
        Kernel(name="k"),
        Kernel(name="k", failure="the profiler wrote only NA"),
        kernel(task_us=100),
        kernel(task_us=2, kind="communication"),
        kernel(task_us=2, kind="aicpu"),
        kernel(rows(MTE2=99), distrust="core time exceeds the task's"),
    ],
)
def test_too_little_or_corrupt_data_is_insufficient(subject):
    verdict = verdict_of(subject)
    assert (verdict.outcome, verdict.findings) == ("INSUFFICIENT_DATA", ())
    assert verdict.reason
    assert {"L1_MTE2_BOUND", "L1_LATENCY_SYNC_SUSPECT"} <= set(skipped(verdict))


def test_a_given_fact_overrides_the_capture_and_what_follows_from_it():
    subject = kernel(rows(MTE2=20, VECTOR=40))
    assert verdict_of(subject).findings[0].rule_id == "L1_SERIAL_NO_OVERLAP"
    (finding,) = verdict_of(subject, mte2_ratio=90).findings
    assert (finding.rule_id, finding.measurements[0].source) == ("L1_MTE2_BOUND", "--set")
    assert finding_of(subject, "L2_HEAD_OVERHEAD", task_duration_us=400).ceiling == 4


def test_communication_can_explain_away_a_busy_mte2():
    facts = {"mte2_ratio_full": 90, "mte2_ratio_pure": 50, "t_compute_us": 40, "t_comm_us": 60}
    (finding,) = verdict_of(kernel(rows(MTE2=90)), **facts).findings
    assert (finding.rule_id, finding.related) == ("L3_MC2_COMM_BOUND", ("L3_MTE2_POLLUTED",))
    assert finding.ceiling == pytest.approx(100 / 60)


def test_balanced_communication_is_no_fault():
    verdict = verdict_of(kernel(rows(VECTOR=60)), t_compute_us=99, t_comm_us=99)
    assert "L3_MC2_BALANCED" in hit_ids(verdict) and verdict.headline == "VECTOR has the most work"


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ({"t_com_us": 1}, "did you mean t_comm_us"),
        ({"t_comm_us": math.nan}, "finite"),
        ({"t_comm_us": -1}, "negative"),
        ({"ceiling": 2}, "unknown"),
    ],
)
def test_a_bad_fact_is_a_usage_error(facts, message):
    with pytest.raises(UsageError, match=message):
        assess(kernel(rows()), facts=facts)


def test_a_capture_of_kernels_has_no_run():
    assert assess_run(Capture(path="p", producer="msprof op", kernels=())) is None


_NUMBERS = st.sampled_from([0, 0.01, 1, 7, 50, 75, 99, 130, 1e6])
_SIDE = st.tuples(
    st.lists(_NUMBERS | st.just(math.nan), min_size=1, max_size=60),
    st.dictionaries(st.sampled_from(PIPES), _NUMBERS | st.just(math.nan)),
)


@given(
    st.dictionaries(st.sampled_from(["cube", "vector"]), _SIDE),
    st.sampled_from(["blocks", "launches"]),
    st.sampled_from([None, "310p", "a5", "910B3"]),
    st.sampled_from([None, 0, 1, 500]),
    _NUMBERS,
    st.sampled_from(
        ["1:fp16", "->7x9:int4", "4096x4096:fp16,4096x4096:fp16->4096x4096:fp16", "():fp32->():bool"]
    ),
    st.sampled_from([None, "MatMul", "Gather", "Add"]),
    st.dictionaries(st.sampled_from(sorted(set(FACTS) - set(AFTERWARDS))), _NUMBERS, max_size=6),
)
def test_any_counters_and_facts_give_every_rule_one_status(
    sides, rows_are, soc, blocks, task_us, tensors, op, facts
):
    built = [rows(side, times, **busy) for side, (times, busy) in sides.items()]
    subject = kernel(
        *built, task_us=1, durations_us=np.array([task_us]), soc=soc, rows_are=rows_are, blocks=blocks
    )
    verdict = verdict_of(with_tensors(subject, tensors, op), **facts)
    statuses = [*hit_ids(verdict), *verdict.passed, *skipped(verdict)]
    assert sorted(statuses) == sorted(rule.id for rule in load_rules().rules if rule.scope != "run")
    assert all(each.ceiling is None or 1 <= each.ceiling < math.inf for each in verdict.findings)
    assert_is_sound(verdict)


def through_l2(gbps, hit_pct):
    counts = {"l2_hits": hit_pct, "l2_requests": 100, "l2_read_hits": hit_pct, "l2_read_requests": 100}
    return kernel(loading(gbps, metrics=counts))


def test_loads_that_hit_l2_are_not_held_back_by_the_memory():
    # 40 cores at 35 GB/s ask for 77% of the memory's peak. With 95% of hits, it serves 4%.
    hitting, missing = (finding_of(through_l2(35, hit_pct), "L1_MTE2_BOUND") for hit_pct in (95, 0))
    assert hitting.first_step == "Make copies larger"
    assert missing.first_step == "Load fewer bytes"
    assert "up to 77% of memory's peak" in missing.advice[0].text


def test_near_limit_rests_on_what_reaches_the_memory():
    assert verdict_of(through_l2(42, 0)).outcome == "NEAR_LIMIT"
    assert verdict_of(through_l2(42, 95)).outcome == "NEEDS_OPTIMIZATION"
    assert verdict_of(kernel(loading(42))).outcome == "NEEDS_OPTIMIZATION"
    assert verdict_of(kernel(rows(MTE2=90, VECTOR=40)), gm_peak_pct=90).outcome == "NEAR_LIMIT"


@pytest.mark.parametrize(("task_us", "outcome"), [(100, "NEEDS_OPTIMIZATION"), (10_000, "NEAR_LIMIT")])
def test_stores_that_fit_in_l2_do_not_use_up_the_memory(task_us, outcome):
    # 93% of the memory's peak: 155 MiB in the short task, and 15 GiB in the long one.
    missed = {"l2_hits": 0, "l2_requests": 101, "l2_read_hits": 0, "l2_read_requests": 1}
    stored = {"UB>GM": 38 * GB * task_us * 1e-6}
    subject = kernel(rows(times=[task_us] * 40, MTE3=90, VECTOR=40, traffic=stored, metrics=missed))
    assert verdict_of(subject).outcome == outcome


def test_the_unused_half_of_a_chip_is_not_hidden_behind_the_uneven_half():
    finding = verdict_of(kernel(rows(times=[100, 200] * 10, VECTOR=60))).findings[0]
    assert (finding.rule_id, finding.related) == (
        "L2_UNDERUTILIZATION",
        ("L2_IMBALANCE_SEVERE", "L2_CORE_TAIL"),
    )
    assert finding.ceiling == pytest.approx(200 / (3000 / 40))


def test_time_outside_cores_that_were_all_timed_does_not_shrink_with_a_pipe():
    first, second = verdict_of(kernel(rows("vector", [40] * 40, VECTOR=90, MTE2=30), task_us=100)).findings
    assert (first.rule_id, first.ceiling) == ("L2_HEAD_OVERHEAD", pytest.approx(100 / 40))
    assert (second.rule_id, second.ceiling) == ("L1_VEC_BOUND", pytest.approx(100 / (12 + 60)))


@pytest.mark.parametrize(("blocks", "unused"), [(4, True), (5, False)])
def test_blocks_that_would_fill_no_chip_need_no_chip_to_be_named(blocks, unused):
    verdict = verdict_of(kernel(rows("vector", [100] * blocks, VECTOR=90), soc=None))
    assert ("L2_UNDERUTILIZATION" in hit_ids(verdict)) == unused


@pytest.mark.parametrize(("period", "rule_id"), [(10, "L1_SERIAL_NO_OVERLAP"), (20, "L1_SCALAR_BOUND")])
def test_a_busy_scalar_unit_is_no_limit_while_other_pipes_fill_the_time_by_turns(period, rule_id):
    starts = range(0, 8 * period, period)
    loads, adds = [(at, at + 5) for at in starts], [(at + 5, at + 9) for at in starts]
    finding = verdict_of(traced(SCALAR=[(0, 8 * period)], MTE2=loads, VECTOR=adds)).findings[0]
    assert (finding.rule_id, finding.related) == (rule_id, ())


def test_a_small_share_of_a_long_task_outside_the_cores_shrinks_in_step_with_them():
    subject = kernel(rows("vector", [250] * 40, VECTOR=90, MTE2=30), task_us=300)
    assert verdict_of(subject).findings[0].ceiling == pytest.approx(250 / 75)
