"""No finding stands above a more severe one, and no edit asks for what the capture shows to be done."""

import pytest

from npu_tui import api
from npu_tui.model.progress import UNWATCHED
from npu_tui.service.assess.application import assess_runs
from npu_tui.service.assess.assessor import Assessor
from npu_tui.verdict.result import SEVERITIES
from tests.service.kernel_sources import write_capture


def verdict_of(path):
    capture = api.open_captures(path)[0]
    return Assessor().assess(capture, (capture.tested or capture.kernels)[0]).verdict


def falls(findings):
    levels = [SEVERITIES.index(each.severity) for each in findings]
    return levels == sorted(levels, reverse=True)


@pytest.mark.parametrize("scalar", [0.05, 0.3, 0.43, 0.6])
@pytest.mark.parametrize("mte2", [0.2, 0.4, 0.5, 0.7])
def test_severity_never_rises_down_a_kernels_findings(tmp_path, scalar, mte2):
    verdict = verdict_of(write_capture(tmp_path / "op_summary.csv", busy=f"0.15,{scalar},{mte2},0.1"))
    assert verdict.findings and falls(verdict.findings)


def test_the_leading_cause_takes_the_severity_of_one_below_it(corpus):
    findings = verdict_of(corpus / "msprof__addcmul-2024").findings
    assert [each.severity for each in findings] == ["critical", "critical", "moderate"]


def test_a_fix_that_saves_more_is_no_less_severe(shared):
    captures = api.open_captures(shared / "serving/paddleocr-decode-graph")
    (run,), _ = assess_runs(captures, Assessor(), UNWATCHED)
    assert [fix.finding.severity for fix in run.fixes[:2]] == ["critical", "critical"]


def test_two_buffers_are_not_advised_where_most_of_the_load_is_hidden(corpus):
    verdict = verdict_of(corpus / "camodel__hgemv-dump2trace")
    assert "double-buffer" not in [edit.lever for edit in verdict.edits]
    assert "75%" in next(each.reason for each in verdict.done if each.lever == "double-buffer")
