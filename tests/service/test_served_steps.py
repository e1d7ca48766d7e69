"""A served model is compared and judged by its typical steps. The models are synthetic."""

from pytest import approx, raises

from npu_tui import api
from npu_tui.render.compare.callouts import cautions
from npu_tui.render.compare.words import overall_headline
from npu_tui.service.compare.result_entries import find_entries
from npu_tui.service.compare.results import build_results
from tests.readers.opening import write
from tests.readers.profiles import task_table
from tests.service.test_steps_and_layers import ATTENTION, DENSE, row, step

STEP = step([DENSE] * 4)
WORK_US = 11 * len(STEP)


def served(folder, tokens, *, pause_us=100, times_us=None, operators=STEP):
    """`times_us` gives an operator's time by the step's number and the layer's. All others take 10 us."""
    rows, start_us = [], 0
    for number, count in enumerate(tokens):
        for place, operator in enumerate(operators):
            rows.append(row(operator, start_us, count, shapes=True))
            if times_us and operator in times_us:
                rows[-1]["Task Duration(us)"] = times_us[operator](number, operators[:place].count(operator))
            start_us += rows[-1]["Task Duration(us)"] + 1
        start_us += pause_us
    return write(folder / "op_summary.csv", task_table(rows)).parent


def test_the_steps_change_is_the_headline_and_results_agrees(tmp_path):
    base, new = served(tmp_path / "a", [4] * 8, pause_us=900), served(tmp_path / "b", [4] * 8)
    comparison = api.compare(base, new)
    assert comparison.decision == "KEEP"
    assert overall_headline(comparison) == "a step of 4 tokens: 2.19x faster (1472 us -> 672 us)"
    assert any("not equal work" in text for text, _ in cautions(comparison))
    rows = build_results(find_entries([base, new]).entries).rows
    assert [(each.time_us, each.place) for each in rows] == [(WORK_US + 900, 2), (WORK_US + 100, 1)]


def test_a_slow_first_step_and_more_prefills_decide_nothing(tmp_path):
    base = served(tmp_path / "a", [4] * 8 + [900])
    slow_start = {"Cast": lambda number, _: 10 if number else 9000}
    new = served(tmp_path / "b", [4, 900, 900, 4, 4, 900, 4, 4], times_us=slow_start)
    for comparison in (api.compare(base, new), api.compare(new, base)):
        assert (comparison.decision, comparison.regressed) == ("NOISE", False)
        assert sorted(each.tokens for each in comparison.totals[0].steps.groups) == [4, 900]


def test_no_operator_is_blamed_for_the_first_step(tmp_path):
    slow_start = {"Cast": lambda number, _: 10 if number else 9000}
    base, new = served(tmp_path / "a", [4] * 6), served(tmp_path / "b", [4] * 6, times_us=slow_start)
    assert {each.change_us for each in api.compare(base, new).totals[0].operators} == {0}


def test_steps_of_other_token_counts_are_other_work(tmp_path):
    base, new = served(tmp_path / "a", [4] * 6, pause_us=900), served(tmp_path / "b", [8] * 6)
    with raises(api.IncomparableError, match="other shapes"):
        api.compare(base, new)


def test_the_fixes_leave_out_a_first_step_that_is_set_apart(tmp_path):
    slow_start = {"Cast": lambda number, _: 10 if number else 90_000}
    cold = api.report(served(tmp_path / "a", [4] * 6, pause_us=900, times_us=slow_start))["run"]
    warm = api.report(served(tmp_path / "b", [4] * 5, pause_us=900))["run"]
    assert (cold["first_step_apart"], warm["first_step_apart"]) == (True, False)
    assert cold["fixes"][0]["rule_id"] == "L3_DEVICE_IDLE"
    assert [fix["gain"] for fix in cold["fixes"]] == approx([fix["gain"] for fix in warm["fixes"]])


def test_a_fused_exchange_waits_beyond_its_shortest_launch(tmp_path):
    operators = step([f"{ATTENTION} MatMulV2 AddRmsNorm DispatchFFNCombine"] * 4)
    waits = {"DispatchFFNCombine": lambda _, layer: 50 + 200 * layer}
    path = served(tmp_path, [4] * 3, times_us=waits, operators=operators)
    run = api.report(path)["run"]
    assert (run["communication_us"], run["collectives"]["inferred_wait_us"]) == approx((3600, 3600))
    assert (run["fixes"][0]["rule_id"], run["steps"][1]["communication_us"]) == ("L3_PEER_WAIT", approx(1200))


def test_sums_alone_give_the_experts_share_and_waiting(tmp_path):
    table = (
        "OP Type,Core Type,Count,Total Time(us),Min Time(us),Avg Time(us)\n"
        "MoeDistributeDispatch,MIX_AIV,10,600,20,60\nGroupedMatmul,MIX_AIC,10,400,30,40\n"
    )
    run = api.report(write(tmp_path / "op_statistic.csv", table))["run"]
    assert run["fixes"][0]["lever"] == "balance-experts"
    assert (run["communication_pct"], run["idle_pct"]) == (approx(60), None)
    assert (run["fixes"][0]["rule_id"], run["fixes"][0]["saves_us"]) == ("L3_PEER_WAIT", approx(400))


def test_a_real_step_that_is_alone_is_not_taken_for_a_warm_up(shared):
    comparison = api.compare(shared / "runs/two-ranks-text", shared / "runs/two-ranks-db")
    assert comparison.totals[0].leading_step.outcome.drift < 0.4


def test_the_real_sums_give_the_waiting_in_each_of_99_steps(shared):
    run = api.report(shared / "serving/qwen3-moe-decode-totals")["run"]
    assert run["communication_pct"] == approx(64.3, abs=0.1)
    dispatch_us, combine_us = 22_483, 989
    assert run["collectives"]["inferred_wait_us"] / 99 == approx(dispatch_us + combine_us, abs=1)
