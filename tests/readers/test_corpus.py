"""Real captures."""

import json
import shutil

import numpy as np
import pytest
from msgspec.structs import replace

from npu_tui.analysis.run import split_run
from npu_tui.model.progress import UNWATCHED
from npu_tui.service.assess.measure import measure
from npu_tui.service.runs.captures import open_captures
from npu_tui.service.runs.reading import find_captures
from tests.readers.opening import capture_at, kernel_at


def test_durations_launches_and_warnings_are_the_expected(corpus):
    for case in json.loads((corpus / "expected.json").read_text()):
        if case["scope"] == "kernel":
            capture = capture_at(corpus / case["path"])
            kernel = next(each for each in capture.kernels if case["kernel"] in (None, each.name))
            assert kernel.launches == case["launches"], case["path"]
            duration = case["duration_us"] and pytest.approx(case["duration_us"], rel=1e-3)
            # The labels are medians of all launches, with the warm-up that a benchmark leaves out.
            assert replace(kernel, warm_up=0).duration_us == duration, case["path"]
            assert measure(kernel).warnings or not case["must_warn"], case["path"]


def test_every_folder_opens_and_every_table_loads(corpus):
    for capture in open_captures(corpus):
        assert "file_unreadable" not in [warning.code for warning in capture.warnings], capture.path
        for kernel in capture.kernels[:3]:
            assert all(
                table.load(UNWATCHED).width for table in (*capture.tables, *measure(kernel).kernel.tables)[:9]
            )


def test_any_file_leads_to_its_capture(corpus):
    for found in find_captures(corpus).found:
        for file in found.files[:: max(1, len(found.files) // 4)]:
            assert find_captures(file).found == (found,)


def test_the_older_simulators_figures(corpus):
    (core,) = measure(kernel_at(corpus / "camodel__hgemv-dump2trace")).cores
    assert (core.span, *(core.busy[pipe] for pipe in ("MTE2", "MTE1", "CUBE"))) == (9971, 6954, 4894, 1376)
    assert core.hidden_pct == pytest.approx(75, abs=1)


def test_a_load_bound_kernel_with_an_idle_cube(corpus):
    (load,) = measure(kernel_at(corpus / "opprof__gemv-fp32-rowmajor")).active("counters")
    assert (load.side, load.busiest, round(load.busy_pct["MTE2"])) == ("vector", "MTE2", 94)


def test_a_training_step(corpus):
    split = split_run(capture_at(corpus / "torchnpu__msinsight-llm-large").devices)
    figures = (split.span_us / 1000, split.compute_pct, split.communication_pct, split.idle_pct)
    assert figures == pytest.approx((810, 29, 52, 20), abs=0.7)


@pytest.mark.parametrize("name", ["opprof__gemv-fp32-rowmajor", "opprof__gemv-fp32-colmajor"])
def test_a_bin_agrees_with_the_tables_beside_it(corpus, tmp_path, name):
    (root,) = (corpus / name).iterdir()
    for file in root.iterdir():
        (tmp_path / file.suffix[1:]).mkdir(exist_ok=True)
        shutil.copy(file, tmp_path / file.suffix[1:])
    from_bin, from_tables = (kernel_at(tmp_path / kind).counters.side("vector") for kind in ("bin", "csv"))
    assert from_bin.labels == from_tables.labels
    assert set(from_bin.share) == set(from_tables.share)
    for pipe, share in from_tables.share.items():
        np.testing.assert_allclose(from_bin.share[pipe], share, atol=0.001, err_msg=pipe)
    for edge in ("GM>UB", "UB>GM", "UB>VECTOR", "VECTOR>UB"):
        assert from_bin.traffic[edge].sum() == pytest.approx(from_tables.traffic[edge].sum(), rel=0.01), edge
