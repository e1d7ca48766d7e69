import gc
from threading import Event

import pytest

from npu_tui import api
from npu_tui.model.errors import Cancelled
from npu_tui.model.progress import Monitor
from npu_tui.render.document.json import to_json
from npu_tui.render.report.json import report_json
from npu_tui.service.report.build import build_report
from npu_tui.service.runs.captures import open_captures
from npu_tui.verdict.result import Verdict
from sample_data.big import write_op_summary


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "op_summary_20260105100000.csv"
    write_op_summary(path, 400, 200)
    return path


def verdicts_in_memory():
    gc.collect()
    return sum(type(each) is Verdict for each in gc.get_objects())


def test_json_keeps_no_verdict_of_the_kernels_that_it_has_written(table):
    report = build_report(open_captures(table))
    document = report_json(report)
    before = verdicts_in_memory()
    assert to_json(document).count(b'"duration_source"') == len(report.kernels) == 200
    assert verdicts_in_memory() <= before


def test_judging_all_kernels_shows_progress_and_can_be_stopped(table):
    cancel, seen = Event(), []

    def progress(stage, done):
        if stage == "Judging" and done == 101 / 200:
            cancel.set()
        seen.append(done)

    with pytest.raises(Cancelled):
        api.report(table, progress=progress, cancel=cancel)
    assert seen[-3:] == [99 / 200, 100 / 200, 101 / 200]
    with pytest.raises(Cancelled):
        build_report(open_captures(table)).first_with_finding("critical", Monitor(cancel=cancel))


def test_the_gate_names_what_tripped_it(run, samples):
    (kernel,) = open_captures(samples / "uneven-cores")[0].kernels
    status, _, err = run("report", samples / "uneven-cores", "--fail-on", "moderate")
    assert (status, err) == (1, f"npu-tui: {kernel.label} has a finding at or above moderate\n")
