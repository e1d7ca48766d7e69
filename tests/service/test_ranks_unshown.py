"""Of a job's ranks, only those that are read are measured in full."""

from npu_tui.render.report.blocks import report_blocks
from npu_tui.service.assess import application
from npu_tui.service.report.build import build_report
from npu_tui.service.report.next_step import leading_run
from npu_tui.service.runs.reading import read_captures


def test_a_rank_that_is_not_shown_is_measured_when_it_is_read(samples, monkeypatch):
    measured, measure_run = [], application.measure_run

    def noted(outline, *rest):
        measured.append(outline.capture)
        return measure_run(outline, *rest)

    monkeypatch.setattr(application, "measure_run", noted)
    report = build_report(read_captures(samples / "model-two-ranks"))
    report_blocks(report)
    leading = leading_run(report)
    assert measured == [report.job.ranks.leading.capture] == [leading.capture]

    (other,) = [run for run in report.runs if run is not leading]
    assert other.stats.rank is report.job.ranks.row_of(other.capture)
    assert measured == [leading.capture, other.capture]
