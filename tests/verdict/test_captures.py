"""Verdicts on the samples, and on real captures against their model-labelled expectations."""

import json
import re
import shutil

import pytest

from benchmarks.score import count_steps, read_trials, score
from npu_tui.service.assess.application import assess_run
from npu_tui.service.assess.assessor import Assessor
from npu_tui.service.assess.dependencies import Speedup, what_if
from npu_tui.service.assess.kernel import assess
from npu_tui.service.runs.captures import open_captures
from npu_tui.service.runs.tensors import with_tensors
from npu_tui.verdict.causes import shipped_counts
from tests.verdict.kernels import hit_ids


def only_kernel(path):
    (capture,) = open_captures(path)
    (kernel,) = capture.kernels
    return kernel


def test_the_single_buffered_sample_is_serial_and_its_twin_stays_under_the_ceiling(samples):
    single, double = (only_kernel(samples / f"add-{kind}-buffer") for kind in ("single", "double"))
    finding = assess(single).verdict.findings[0]
    assert finding.rule_id == "L1_SERIAL_NO_OVERLAP"
    assert 1.5 < single.duration_us / double.duration_us <= finding.ceiling
    assert "L1_SERIAL_NO_OVERLAP" in assess(double).verdict.passed


@pytest.mark.parametrize(
    ("sample", "rule_id"),
    [
        ("add-double-buffer", "L1_VEC_BOUND"),
        ("matmul-load-bound", "L1_MTE2_BOUND"),
        ("uneven-cores", "L2_IMBALANCE_SEVERE"),
        ("simulator-add", "L1_SERIAL_NO_OVERLAP"),
    ],
)
def test_each_sample_leads_with_the_fault_that_it_was_made_with(samples, sample, rule_id):
    assert assess(only_kernel(samples / sample)).verdict.findings[0].rule_id == rule_id


def test_real_captures_get_their_expected_verdicts(corpus):
    faults = []
    for case in json.loads((corpus / "expected.json").read_text()):
        (capture,) = open_captures(corpus / case["path"])
        if case["scope"] == "run":
            verdict = assess_run(capture).verdict
        else:
            named = [kernel for kernel in capture.kernels if case["kernel"] in (None, kernel.name)]
            assessment = assess(max(named, key=lambda kernel: kernel.launches))
            verdict = assessment.verdict
            if case["must_warn"] and not (assessment.stats.warnings or capture.warnings):
                faults.append((case["path"], "no warning"))
        first, hits = verdict.findings[0].rule_id if verdict.findings else None, hit_ids(verdict)
        if first not in case["first_finding_one_of"]:
            faults.append((case["path"], "leads with", first))
        faults += [(case["path"], "lacks", rule) for rule in set(case["must_hit"]) - hits]
        faults += [(case["path"], "has", rule) for rule in set(case["must_not_hit"]) & hits]
    assert not faults


def test_the_vendors_fixtures_get_the_vendors_results(corpus):
    folder = corpus / "ops-tune-fixtures"
    for name, case in json.loads((folder / "expected.json").read_text()).items():
        (capture,) = open_captures(folder / name, soc=case["soc"])
        (kernel,) = (kernel for kernel in capture.kernels if case["kernel"] in (None, kernel.name))
        verdict = assess(kernel, facts=case["scalars"]).verdict
        assert set(case["hit"]) <= hit_ids(verdict), name
        assert set(case["not_hit"]) <= set(verdict.passed), name


def test_the_row_major_gemv_is_load_bound_and_even(corpus):
    finding = assess(only_kernel(corpus / "opprof__gemv-fp32-rowmajor")).verdict.findings[0]
    assert (finding.rule_id, finding.measurements[0].text) == ("L1_MTE2_BOUND", "MTE2 busy 94% (> 80%)")
    assert finding.ceiling == pytest.approx(269 / 131, rel=0.01)


def test_the_column_major_gemv_leads_with_its_uneven_cores(corpus):
    finding = assess(only_kernel(corpus / "opprof__gemv-fp32-colmajor")).verdict.findings[0]
    assert (finding.rule_id, finding.ceiling) == ("L2_IMBALANCE_SEVERE", pytest.approx(3, rel=0.02))


def test_a_replay_tightens_the_ceiling_of_a_bound(corpus):
    kernel = only_kernel(corpus / "camodel__hgemv-dump2trace")
    replayed = what_if(kernel.trace, [Speedup("MTE2", 1e6)]).speedup
    # The next pipe alone, at 49% of the span, would allow 2.04x.
    assert replayed < 2
    assert assess(kernel).verdict.findings[0].ceiling == pytest.approx(replayed, rel=0.01)


def test_a_swimlanes_chain_bounds_what_scheduling_can_gain(corpus):
    (finding,) = assess(only_kernel(corpus / "swimlane__ffn-dense-small")).verdict.findings
    assert (finding.rule_id, finding.ceiling) == (
        "L2_DEPENDENCY_CHAIN",
        pytest.approx(109.5 / 87.3, rel=0.01),
    )


def test_real_kernels_get_short_headlines_and_advice(corpus):
    for folder in sorted(
        [*corpus.glob("opprof__*"), *corpus.glob("msprof__triton*"), *corpus.glob("*llm-large")]
    ):
        for kernel in (kernel for capture in open_captures(folder) for kernel in capture.kernels):
            verdict = assess(kernel).verdict
            assert 0 < len(verdict.headline) < 60
            assert all(finding.advice for finding in verdict.findings)


def test_a_swimlane_too_large_to_replay_still_has_its_chain_judged(corpus, monkeypatch):
    monkeypatch.setattr("npu_tui.service.assess.kernel._REPLAYED_EVENTS", 1)
    assert hit_ids(assess(only_kernel(corpus / "swimlane__ffn-dense-small")).verdict) == {
        "L2_DEPENDENCY_CHAIN"
    }


def test_ten_times_the_cores_gain_at_most_ten_times(corpus):
    (capture,) = open_captures(corpus / "opprof__msinsight-bin-mix")
    ceilings = {each.rule_id: each.ceiling for each in assess(capture.kernels[0]).verdict.findings}
    assert ceilings["L2_UNDERUTILIZATION"] == pytest.approx(10, abs=0.02)


def test_the_opcode_that_holds_the_critical_path_is_named(corpus):
    verdict = assess(only_kernel(corpus / "camodel__hgemv-dump2trace")).verdict
    finding = verdict.findings[0]
    assert "holds 66% of the critical path" in finding.focus
    focused = [edit for edit in verdict.edits if edit.text.startswith(finding.focus)]
    assert [edit.rule_id for edit in focused] == ["L1_MTE2_BOUND"]


def test_a_numbered_name_on_the_critical_path_keeps_its_own_pipe(samples, tmp_path):
    capture = shutil.copytree(samples / "simulator-add", tmp_path / "numbered")
    for path in capture.rglob("trace.json"):
        path.write_text(re.sub(r'"(VADD|VMULS|VCONV)"', '"compute(1)"', path.read_text()))
    facts = assess(only_kernel(capture)).facts[0]
    assert (facts.words["opcode"], facts.words["opcode_pipe"]) == ("compute", "VECTOR")


def test_a_copy_on_the_critical_path_opens_no_edit_of_other_work(samples):
    verdict = assess(only_kernel(samples / "simulator-add")).verdict
    assert verdict.findings[0].focus.startswith("MOV_OUT_TO_UB holds")
    others = [edit for edit in verdict.edits if edit.lever in ("double-buffer", "fewer-vector-ops")]
    assert len(others) == 2
    assert not any("critical path" in edit.text for edit in others)


def test_a_busy_pipe_beside_the_critical_path_gets_no_edit(corpus):
    verdict = assess(only_kernel(corpus / "camodel__hgemv-dump2trace")).verdict
    # MTE1 is busy 49% of the time, but holds 11% of the path.
    assert "l0-reuse" not in [edit.lever for edit in verdict.edits]


def test_a_trace_of_one_core_gets_no_edit_for_cores_that_hinder_each_other(corpus):
    verdict = assess(only_kernel(corpus / "camodel__hgemv-dump2trace")).verdict
    assert verdict.edits
    assert not {"stagger-addresses", "block-order"} & {edit.lever for edit in verdict.edits}


def test_the_row_major_gemv_gets_the_range_that_its_counters_allow(corpus):
    finding = assess(only_kernel(corpus / "opprof__gemv-fp32-rowmajor")).verdict.findings[0]
    assert finding.confidence == "medium"
    assert any(note.startswith("Memory runs at 31% to 80%") for note in finding.notes)


def test_a_simulation_whose_working_cores_have_no_trace_still_says_how_few_they_are(corpus):
    verdict = assess(only_kernel(corpus / "opsim__gemv-fp16-run2")).verdict
    assert (verdict.outcome, verdict.findings[0].rule_id) == ("NEEDS_OPTIMIZATION", "L2_UNDERUTILIZATION")


def test_at_most_a_quarter_of_a_real_steps_kernels_are_critical(corpus):
    (capture,) = open_captures(corpus / "torchnpu__msinsight-llm-large")
    verdicts = [Assessor().assess(capture, kernel).verdict for kernel in capture.kernels]
    critical = [each for each in verdicts if any(finding.severity == "critical" for finding in each.findings)]
    assert len(critical) <= len(verdicts) / 4


def test_the_wrong_clock_of_a_310b_is_no_launch_overhead(shared):
    for capture in open_captures(shared / "runs" / "310b-addcmul"):
        assert not any("L2_HEAD_OVERHEAD" in hit_ids(assess(each).verdict) for each in capture.kernels)


def test_the_edits_hold_against_steps_measured_on_hardware(shared):
    vendors, others = (read_trials(shared / name) for name in ("measured", "measured-independent"))
    known = [*others, *vendors]
    for trials in (vendors, others):
        result = score(trials, known)
        assert result.count("first") >= max(0.5 * result.asked["first"], result.count("lookup table first"))
        assert result.count("in three") >= 0.75 * result.asked["in three"]
        assert not any(map(result.count, ("silent", "ceiling beaten", "ceiling impossible", "false stop")))
    shipped = {name: counted.steps for name, counted in shipped_counts().items()}
    assert shipped == {name: counted.steps for name, counted in count_steps(known).items()}


def test_a_cube_kernel_with_no_cube_time_is_told_to_use_the_cube(shared):
    (capture,) = open_captures(shared / "cases" / "matmul-without-cube", soc="910B3")
    verdict = assess(capture.kernels[0]).verdict
    assert (verdict.findings[0].rule_id, verdict.edits[0].lever) == ("L1_CUBE_UNUSED", "use-cube")


def test_a_gemv_that_the_user_calls_a_matmul_stays_theirs_and_needs_no_cube(corpus):
    kernel = with_tensors(only_kernel(corpus / "opprof__gemv-fp32-colmajor"), op="MatMul")
    assert assess(kernel).verdict.edits[0].lever == "even-split"
