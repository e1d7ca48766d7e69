"""The time budget, and the one list of edits that comes from it."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from npu_tui import api
from npu_tui.model.errors import UsageError
from npu_tui.model.pipes import PIPES
from npu_tui.service.assess.kernel import assess, assess_evidence, gather_evidence, load_rules
from npu_tui.service.assess.measure import measure
from npu_tui.service.runs.saved_runs import open_run
from npu_tui.service.runs.tensors import with_tensors
from npu_tui.verdict.advice import levers
from npu_tui.verdict.causes import remedies, shipped_counts
from npu_tui.verdict.clues import clues
from npu_tui.verdict.ranking import Hint
from npu_tui.verdict.result import EditPlace
from npu_tui.verdict.vocabulary import FACTS
from npu_tui.verdict.wording import placeholders
from tests.verdict.kernels import (
    MATMUL_FLOOR_US,
    assert_is_sound,
    kernel,
    launched,
    matmul,
    rows,
    shaped,
    traced,
    verdict_of,
)


def parts_us(subject):
    return verdict_of(subject).budget.parts_us


def edits(subject, **options):
    return [edit.lever for edit in assess(subject, **options).verdict.edits]


def only(side, **busy_pct):
    """A side of which the other pipes are not given."""
    whole = rows(side, **busy_pct)
    return replace(whole, share={pipe: whole.share[pipe] for pipe in busy_pct})


def test_pipes_that_take_turns():
    # No pipe runs for 5 us, of which SCALAR gets its share of the work: 15 of 95.
    subject = kernel(rows(MTE2=40, VECTOR=30, MTE3=10, SCALAR=15), task_us=104)
    assert parts_us(subject) == pytest.approx(
        {"busiest-pipe": 40, "pipes-wait": 40 + 5 * 80 / 95, "scalar": 15 + 5 * 15 / 95, "launch": 4}
    )


def test_the_floor_is_the_lowest_part_and_comes_out_of_the_busiest_pipe():
    floor = MATMUL_FLOOR_US
    found = parts_us(matmul(4 * floor, MTE2=75, CUBE=25, SCALAR=0))
    assert list(found) == ["floor", "busiest-pipe", "pipes-wait"]
    assert list(found.values()) == pytest.approx([floor, 2 * floor, floor])


def test_unused_and_uneven_cores_share_all_but_a_cores_start():
    # The mean of 20 cores is 150 us, and 40 would need 75. Of the slowest one's 200 us, 2 are its start.
    found = parts_us(kernel(rows(times=[100, 200] * 10, VECTOR=100)))
    assert found == pytest.approx({"busiest-pipe": 76.25, "unused-cores": 74.25, "uneven-cores": 49.5})


def test_a_pipe_that_is_not_given_is_unknown_not_idle():
    assert parts_us(kernel(only("vector", VECTOR=30))) == pytest.approx(
        {"busiest-pipe": 30, "unexplained": 70}
    )
    assert parts_us(kernel(rows(VECTOR=30, SCALAR=0))) == pytest.approx(
        {"busiest-pipe": 30, "pipes-wait": 70}
    )


def test_a_missing_mte2_makes_no_simt_kernel():
    subject = kernel(only("vector", VECTOR=90), soc="950PR_9589")
    assert "SIMT" not in verdict_of(subject).headline


def test_sides_that_are_both_half_idle_are_told_to_overlap():
    subject = kernel(rows("cube", MTE2=35, CUBE=20), rows(VECTOR=40, MTE2=30, MTE3=15))
    assert parts_us(subject)["sides-wait"] == pytest.approx(57)
    assert edits(subject)[0] == "overlap-sides"


def test_time_beside_another_stream_is_no_launch_and_no_pipes_to_gain():
    subject = replace(launched(100, 40, task_us=220, MTE2=85, VECTOR=10), beside_us=np.full(5, 120.0))
    shared, loads = verdict_of(subject).findings[:2]
    assert (shared.rule_id, shared.ceiling) == ("L2_SHARED_CORES", pytest.approx(2.2))
    assert loads.ceiling == pytest.approx(220 / 135)


def test_a_scalar_loop_under_every_threshold_still_leads():
    subject = shaped("vector", "6144:fp16->6144:fp16", None, 976, SCALAR=69, VECTOR=0.5)
    assert verdict_of(subject).findings[0].rule_id == "L1_SCALAR_WORK"
    assert edits(subject)[0] == "no-element-access"
    assert edits(subject, written_in="triton")[0] == "avoid-scalar-lowering"


def test_a_busy_scalar_unit_beside_busy_pipes_means_small_calls():
    assert edits(kernel(rows(SCALAR=70, VECTOR=35, MTE2=25, MTE3=15)))[0] == "larger-tiles"


def test_a_short_kernel_on_half_of_the_cores_is_told_so():
    verdict = verdict_of(launched(7, 20, task_us=8, VECTOR=80, MTE2=50))
    assert "L2_UNDERUTILIZATION" in [each.rule_id for each in verdict.findings]
    assert "more-blocks" in [edit.lever for edit in verdict.edits[:2]]


def test_fewer_tiles_of_results_than_cores_bring_in_the_split_of_k():
    subject = shaped("cube", "32x65536:fp16,65536x32:fp16->32x32:fp16", "MatMul", 300, blocks=1, MTE2=90)
    assert set(edits(subject)[:2]) == {"split-reduction", "more-blocks"}


def test_what_the_counters_show_to_be_done_is_left_out_with_the_reason():
    verdict = verdict_of(kernel(rows(MTE2=90)), copy_bytes=27 * 1024)
    assert "larger-copies" not in [edit.lever for edit in verdict.edits]
    assert ("larger-copies", "A copy moves 27.0 KiB on average already.") in [
        (each.lever, each.reason) for each in verdict.done
    ]


def test_outside_evidence_moves_places_and_removes_edits():
    subject, place = kernel(rows(MTE2=90, VECTOR=20)), EditPlace("add.cpp", 12, "BUFFER_NUM = 1")
    hints = [
        Hint("double-buffer", 20, "One buffer.", (place,)),
        Hint("larger-copies", reason="Tried.", done=True),
    ]
    stats, rules = measure(subject), load_rules()
    verdict = assess_evidence(stats, gather_evidence(stats, {}, rules, hints=hints), rules).verdict
    assert (verdict.edits[0].lever, verdict.edits[0].places) == ("double-buffer", (place,))
    assert verdict.edits[0].text.startswith("One buffer.")
    assert [(each.lever, each.reason) for each in verdict.done] == [("larger-copies", "Tried.")]


@pytest.mark.parametrize(("written_in", "named"), [("ascendc", True), ("triton", False), (None, False)])
def test_an_api_is_named_only_in_its_own_language(written_in, named):
    verdict = assess(kernel(rows(MTE2=45, VECTOR=45)), written_in=written_in).verdict
    assert any("`InitBuffer" in edit.text for edit in verdict.edits) == named
    assert verdict.written_in == written_in


def test_an_unknown_language_is_refused():
    with pytest.raises(UsageError, match="triton"):
        assess(kernel(rows()), written_in="cuda")


@pytest.mark.parametrize(("soc", "named"), [("910B3", True), ("310b", False)])
def test_an_api_that_the_chip_lacks_is_not_named(soc, named):
    subject = kernel(rows(SCALAR=95), soc=soc, name="softmax_custom")
    assert any("`Brcb`" in edit.text for edit in verdict_of(subject).edits) == named


def test_two_budgets_tell_which_part_an_edit_removed():
    before, after = (verdict_of(traced(MTE2=[(0, 40)], VECTOR=[(at, at + 50)])).budget for at in (40, 0))
    assert next(iter(after.saved_since(before).items())) == ("pipes-wait", pytest.approx(40))


def test_the_tables_name_only_levers_and_facts_that_exist():
    named = {lever for chances in remedies().values() for lever in chances}
    assert named | {lever for clue in clues() for lever in clue.levers} <= set(levers())
    assert {name for clue in clues() for name in clue.causes} | set(shipped_counts()) <= set(remedies())
    for clue in clues():
        assert {clue.fact or "launches", *placeholders(clue.text)} <= set(FACTS)
        assert clue.text or max(clue.levers.values()) < 1


def test_every_samples_budget_adds_up_to_its_duration(samples):
    for path in sorted(each for each in samples.iterdir() if each.is_dir()):
        for each in api.report(path)["kernels"]:
            if each["duration_us"] and each["budget"]:
                assert sum(part["us"] for part in each["budget"]) == pytest.approx(each["duration_us"])


_PCT = st.floats(0, 120) | st.just(math.nan)
_SIDE = st.tuples(
    st.lists(st.floats(0.1, 500), min_size=1, max_size=70), st.dictionaries(st.sampled_from(PIPES), _PCT)
)


@given(
    st.dictionaries(st.sampled_from(["cube", "vector"]), _SIDE, min_size=1),
    st.sampled_from(["blocks", "launches"]),
    st.sampled_from([None, 1, 33, 4000]),
    st.floats(1, 3),
    st.sampled_from([None, "64:fp16->64:fp16", "4096x4096:fp16->4096x4096:fp16"]),
    st.sampled_from(["k", "aclnnAdd_Add"]),
)
def test_any_counters_add_up_and_get_an_edit_or_a_stop(sides, rows_are, blocks, stretch, tensors, name):
    built = [rows(side, times, **busy) for side, (times, busy) in sides.items()]
    task_us = stretch * max(side.time_us.max() for side in built)
    subject = kernel(*built, task_us=task_us, rows_are=rows_are, blocks=blocks, name=name)
    verdict = verdict_of(with_tensors(subject, tensors))
    assert_is_sound(verdict)
    assert sum(verdict.budget.parts_us.values()) == pytest.approx(task_us)
    assert verdict.edits or verdict.outcome == "NEAR_LIMIT"


_SPAN = st.tuples(st.integers(0, 100), st.integers(1, 60)).map(lambda span: [(span[0], sum(span))])


@given(st.dictionaries(st.sampled_from(PIPES), _SPAN, min_size=1))
def test_any_trace_adds_up_and_gets_an_edit(work_us):
    verdict = verdict_of(traced(**work_us))
    assert_is_sound(verdict)
    assert verdict.budget and verdict.edits


@pytest.mark.parametrize(("build", "is_own"), [("make", True), (None, False)])
def test_a_kernel_that_the_recipe_builds_is_the_users(samples, build, is_own):
    run = api.import_run(samples / "add-single-buffer")
    (capture,) = open_run(replace(run, recipe=api.Recipe(command=("./add",), build=build)))
    assert capture.kernels[0].own == is_own
