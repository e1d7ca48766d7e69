"""Whole models on real captures. The values were worked out from their files with exact decimals."""

from collections import Counter

import numpy as np
import pytest
from pytest import approx

from npu_tui import api
from tests.service.steps import finding


def run_at(path):
    return api.report(path)["run"]


def totals(rows, count):
    return [(row["name"], row["launches"], approx(row["total_us"], abs=0.011)) for row in rows[:count]]


def assert_fixes_add_up(run):
    saved = [fix["saves_us"] or 0 for fix in run["fixes"]]
    assert saved == sorted(saved, reverse=True)
    assert sum(saved) < run["span_us"]


def test_most_idle_time_of_a_step_with_a_full_queue_is_not_the_hosts(corpus):
    run = run_at(corpus / "torchnpu__msinsight-level1-older")
    gaps = run["gaps"]
    assert (run["span_us"], run["compute_us"], run["idle_us"]) == approx(
        (83642.835, 9847.645, 7268.635), abs=0.02
    )
    assert totals(run["operators"], 3) == [
        ("TransData", 86, 1792.52),
        ("AxpyV2", 32, 1466.29),
        ("Cast", 74, 1419.93),
    ]
    assert totals(run["callers"], 3) == [
        ("aten::convolution_backward", 63, 1510.72),
        ("aten::mm", 38, 1380.08),
        ("aten::add_", 34, 1363.95),
    ]
    assert totals(run["modules"], 1) == [("Linear_0", 9, 425.89)]
    assert gaps["count"] == 198
    assert (gaps["python_late_us"], gaps["launch_late_us"], gaps["queued_us"]) == approx(
        (1461.13, 469.65, 5337.87), abs=0.05
    )
    assert (gaps["largest"][0]["length_us"], gaps["largest"][0]["operator"]) == (approx(624.326), "aten::mul")
    assert (run["collectives"]["total_us"], run["collectives"]["wait_us"]) == approx(
        (70787.35, 58992.05), abs=0.05
    )
    assert [each["step"] for each in run["steps"]] == [50]
    assert {"L3_PEER_WAIT", "L3_CONVERSIONS"} <= {fix["rule_id"] for fix in run["fixes"]}
    assert (run["fixes"][1]["title"], run["fixes"][1]["saves_us"]) == (
        "The device idles although its next task is queued",
        approx(7268.635),
    )
    assert finding(run, "L3_CONVERSIONS")["evidence"]["conversion_share_pct"] == approx(32.3, abs=0.05)
    assert_fixes_add_up(run)


def test_a_pipeline_stage_is_told_to_even_the_stages_and_its_kernels_gain_little(corpus):
    run = run_at(corpus / "torchnpu__msinsight-llm-large")
    assert (run["span_us"], run["communication_us"], run["idle_us"]) == approx(
        (810022.36, 420174.26, 158558), abs=0.02
    )
    assert totals(run["operators"], 2) == [
        ("FlashAttentionScoreGrad", 28, 63128.66),
        ("MatMulV3", 280, 48000.78),
    ]
    assert (run["fixes"][0]["rule_id"], run["fixes"][0]["lever"]) == ("L3_PEER_WAIT", "even-stages")
    assert finding(run, "L3_PEER_WAIT")["related"] == ["L3_EXPOSED_COMM"]
    assert "host" not in finding(run, "L3_DEVICE_IDLE")["title"]
    gradient = next(fix for fix in run["fixes"] if "FlashAttentionScoreGrad" in (fix["kernel"] or ""))
    assert 1 < gradient["gain"] < 1.05
    assert_fixes_add_up(run)


def test_the_matmuls_of_a_language_model_reach_69_percent_of_the_peak(corpus):
    kernels = api.report(corpus / "torchnpu__msinsight-llm-large")["kernels"]
    matmuls = [each for each in kernels if "_MatMulV" in each["name"]]
    operations = sum(each["launches"] * each["floor"]["operations"] for each in matmuls)
    total_us = sum(each["total_us"] for each in matmuls)
    assert (sum(each["launches"] for each in matmuls), operations) == (336, 10_823_317_585_920)
    assert operations / total_us / 1e6 == approx(186.5, abs=0.05)
    reached_pct = {round(each["duration_us"], 2): each["floor"]["reached_pct"] for each in matmuls}
    assert (reached_pct[238.77], reached_pct[187.49]) == approx((215.9 / 2.703, 137.4 / 2.703), abs=0.5)


@pytest.mark.parametrize(
    ("operator", "period"), [("FlashAttentionScore", 31), ("FlashAttentionScoreGrad", 36)]
)
def test_the_launches_keep_the_order_of_the_layers(corpus, operator, period):
    (capture,) = api.open_captures(corpus / "torchnpu__msinsight-llm-large")
    operators = np.array([kernel.operator for kernel in capture.kernels])[capture.application.launches.kernel]
    assert Counter(np.diff(np.flatnonzero(operators == operator)).tolist())[period] == 26


def test_a_loop_of_short_kernels_waits_for_python(corpus):
    run = run_at(next((corpus / "torchnpu__as-strided-traces").rglob("trace_pipe_utilization.json")))
    assert (run["gaps"]["count"], run["gaps"]["python_late_us"]) == (19, approx(1528.66, abs=0.02))
    assert totals(run["callers"], 2) == [("aten::contiguous", 20, 258.49)]
    assert (run["benchmark"], run["verdict"]["findings"]) == ("aclnnInplaceCopy_SliceAiCore_Slice", [])


def test_casts_on_the_ai_cpu_and_small_kernels_are_listed(corpus):
    report = api.report(corpus / "torchnpu__advisor-kernel-details")
    run, kernels = report["run"], report["kernels"]
    assert (run["span_us"], run["compute_us"], run["idle_us"]) == approx(
        (516885.54, 49171.58, 122308.56), abs=0.5
    )
    on_ai_cpu = [each for each in kernels if each["kind"] == "aicpu" and "Cast" in each["name"]]
    assert sum(each["launches"] for each in on_ai_cpu) == 7
    assert sum(each["total_us"] for each in on_ai_cpu) == approx(785.18)
    assert run["collectives"]["largest"][0]["duration_us"] == approx(308926.68)
    assert {"L3_AI_CPU", "L3_CONVERSIONS", "L3_SMALL_KERNELS"} <= {fix["rule_id"] for fix in run["fixes"]}
    assert_fixes_add_up(run)


def test_the_scheduler_of_a_pypto_kernel_is_no_operator_on_the_ai_cpu(corpus):
    assert finding(run_at(corpus / "msprof__add-pypto"), "L3_AI_CPU") is None


def test_the_second_stage_is_named_from_its_summary_tables(shared):
    report = api.report(shared / "runs" / "pipeline-four-ranks")
    ranks = report["ranks"]
    assert [row["compute_us"] for row in ranks["rows"]] == approx(
        [231290.10, 230903.72, 400448.26, 401131.70]
    )
    assert (ranks["waited_for"], [row["stage"] for row in ranks["rows"]]) == ([2, 3], [0, 0, 1, 1])
    assert ranks["verdict"]["headline"] == "The other ranks wait for stage 2 of 2 (ranks 2, 3)"
    assert {capture["run"]["fixes"][0]["lever"] for capture in report["captures"]} == {"even-stages"}


@pytest.mark.parametrize("export", ["two-ranks-text", "two-ranks-db"])
def test_both_exports_of_a_job_answer_every_question(shared, export):
    report = api.report(shared / "runs" / export)
    assert [row["rank"] for row in report["ranks"]["rows"]] == [0, 1]
    assert report["ranks"]["verdict"]["headline"] != "No rank delays the others"
    for run in (capture["run"] for capture in report["captures"]):
        calls, gaps = run["collectives"], run["gaps"]
        assert calls["wait_us"] + calls["transfer_us"] == approx(calls["total_us"])
        assert gaps["python_late_us"] + gaps["launch_late_us"] + gaps["queued_us"] == approx(run["idle_us"])
        assert "aten::mm" in {each["name"] for each in run["callers"]}
        assert_fixes_add_up(run)
