"""Kernels that are judged, and captures that are read, on several cores give what one core gives."""

import json
import os
import pickle
import shutil
import tempfile

import pytest

from benchmarks.kernel_inputs import write_launches
from npu_tui.model import processes, sharing
from npu_tui.model.progress import UNWATCHED
from npu_tui.readers.context import ReadContext
from npu_tui.readers.opening import read_path
from sample_data.big import write_op_summary


@pytest.fixture
def tables(tmp_path):
    paths = [tmp_path / name / "op_summary_20260105100000.csv" for name in ("base", "new")]
    for seed, path in enumerate(paths):
        write_op_summary(path, 480, kernels=240, seed=seed)
    return paths


def noted(seen, value):
    seen.append(value)
    return value


@pytest.fixture
def on_one_core_and_two(run, monkeypatch):
    def both(*arguments, can_fork=True):
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(1))
        alone, started, start = run(*arguments), [], processes.start_helper
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(2))
        monkeypatch.setattr(processes, "can_fork", lambda: can_fork)
        monkeypatch.setattr(sharing, "_WORTH_INTERPRETERS_S", 0)
        monkeypatch.setattr(processes, "start_helper", lambda *given: noted(started, start(*given)))
        assert run(*arguments) == alone
        assert started
        return alone

    return both


def test_the_json_report(on_one_core_and_two, tables):
    _, out, _ = on_one_core_and_two("report", tables[0], "--format", "json")
    assert len(json.loads(out)["kernels"]) == 240


def test_the_json_comparison(on_one_core_and_two, tables):
    _, out, _ = on_one_core_and_two("compare", *tables, "--format", "json")
    assert len(json.loads(out)["pairs"]) == 240


@pytest.mark.parametrize(("below_us", "status"), [(9, 1), (1, 0)])
def test_the_gate(on_one_core_and_two, tables, tmp_path, below_us, status):
    """The shortest kernels are judged last."""
    pack = tmp_path / "pack.yaml"
    rule = {"id": "SHORT", "when": f"task_duration_us < {below_us}", "severity": "critical"}
    pack.write_text(json.dumps({"schema": "npu-tui.rules/1", "rules": [rule]}))
    assert on_one_core_and_two("report", tables[0], "--rules", pack, "--fail-on", "critical")[0] == status


@pytest.fixture
def folder_of_runs(tmp_path, samples):
    """Every kind of sample, an archive, and a run that cannot be read."""
    folder = shutil.copytree(samples, tmp_path / "runs")
    shutil.make_archive(folder / "packed", "zip", samples / "uneven-cores")
    (folder / "damaged").mkdir()
    (folder / "damaged" / "trace.json").write_text('{"traceEvents": []}')
    return folder


@pytest.mark.parametrize("can_fork", [True, False])
@pytest.mark.parametrize("pattern", ["../runs", "[!d]*"])
def test_a_report_on_many_captures(on_one_core_and_two, folder_of_runs, pattern, can_fork):
    paths = sorted(each for each in folder_of_runs.glob(pattern) if each.is_dir())
    _, out, _ = on_one_core_and_two("report", *paths, "--format", "json", can_fork=can_fork)
    report = json.loads(out)
    assert len(report["captures"]) > 8
    assert ("file_unreadable" in [each["code"] for each in report["warnings"]]) == (len(paths) == 1)


def test_results_of_many_sources_leave_no_folder_that_nothing_clears(
    on_one_core_and_two, folder_of_runs, tmp_path, monkeypatch
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    _, out, _ = on_one_core_and_two("results", *sorted(folder_of_runs.iterdir()), "--format", "json")
    assert "packed" in out
    assert len(list(tmp_path.glob("npu-tui*"))) == 1


@pytest.mark.parametrize("can_fork", [True, False])
def test_a_profile_of_many_launches(on_one_core_and_two, tmp_path, can_fork):
    write_launches(tmp_path / "OPPROF_20260105100000_SYNTHETICLAUNCHS", 30)
    _, out, _ = on_one_core_and_two("report", tmp_path, "--format", "json", can_fork=can_fork)
    assert len(json.loads(out)["kernels"]) == 30


def test_every_real_capture_can_be_sent_with_its_raw_tables(shared):
    sent = 0
    for path in (*shared.glob("corpus/*__*"), *shared.glob("runs/*-db")):
        for capture in pickle.loads(pickle.dumps(read_path(str(path), ReadContext()))):
            tables = [*capture.tables, *(table for kernel in capture.kernels[:1] for table in kernel.tables)]
            assert all(table.load(UNWATCHED).width for table in tables)
            sent += 1
    assert sent > 20
