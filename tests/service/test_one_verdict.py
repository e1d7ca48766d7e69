"""A kernel has the same edits wherever it is asked about."""

import inspect

import pytest

from npu_tui import api
from npu_tui.model.abbreviation import short_command
from npu_tui.service.compare.result_entries import compare_entries, find_entries
from tests.analysis.test_benchmark import FLUSH, own
from tests.service.test_benchmarks import saved


def lines_of(edits):
    return [(edit.lever, [place.line for place in edit.places]) for edit in edits]


def reported(path, **options):
    edits = api.report(path, **options)["kernels"][0]["verdict"]["edits"]
    return [(edit["lever"], [place["line"] for place in edit["places"]]) for edit in edits]


@pytest.fixture
def single(samples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return samples / "add-single-buffer"


@pytest.mark.parametrize("marks", [{}, {"double-buffer": "tried"}])
def test_report_assess_and_compare_agree_on_edits_and_their_lines(single, samples, marks):
    expected = reported(single, marks=marks)
    assert any(lines for _, lines in expected)
    assert (expected[0][0] == "double-buffer") == (not marks)
    (capture,) = api.open_captures(single)
    assert lines_of(api.assess(capture.kernels[0], capture=capture).verdict.edits) == expected
    assert lines_of(api.assess(capture.kernels[0], source=single).verdict.edits) == expected
    (pair,) = api.compare(single, samples / "add-double-buffer").pairs
    assert lines_of(pair.base.verdict.edits) == expected


def test_a_finding_that_appeared_names_its_line(single, samples, run):
    assert "add_custom.cpp:6" in run("compare", samples / "add-double-buffer", single)[1]


def test_the_next_command_of_a_brief_keeps_the_facts_and_rules(samples, tmp_path, run, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pack = tmp_path / "team.yaml"
    pack.write_text("schema: npu-tui.rules/1\nrules: [{id: LONG, when: task_duration_us > 99999}]\n")
    options = ["--set=library=0", "--rules=team.yaml"]
    brief = run("report", samples / "matmul-near-limit", *options, "--brief", "--format", "json")[1]
    assert all(option in brief for option in options)
    assert short_command("report", "--source=" + "far/" * 99) == "npu-tui report --source=PATH"


def test_two_rows_of_results_are_compared_as_they_were_ranked(tmp_path):
    folders = [saved(tmp_path / f"took{us}", (FLUSH + own("k", us)) * 12) for us in (9, 6)]
    entries = find_entries(folders).entries
    assert len(compare_entries(*entries).pairs) == 1
    assert len(compare_entries(*entries, whole_run=True).pairs) == 2


@pytest.mark.parametrize("name", ["assess", "collect", "compare", "import_run", "open_captures", "report"])
def test_a_signature_names_progress_and_cancel(name):
    parameters = inspect.signature(getattr(api, name)).parameters
    assert {"progress", "cancel"} <= {*parameters} and "monitor" not in parameters
