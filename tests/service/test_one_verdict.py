"""A kernel has the same edits wherever it is asked about."""

import inspect

import pytest

from npu_tui import api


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


@pytest.mark.parametrize("name", ["assess", "collect", "compare", "import_run", "open_captures", "report"])
def test_a_signature_names_progress_and_cancel(name):
    parameters = inspect.signature(getattr(api, name)).parameters
    assert {"progress", "cancel"} <= {*parameters} and "monitor" not in parameters
