"""A table whose kernels are judged on several cores gives what one core gives."""

import json
import os

import pytest

from npu_tui.model import forks
from sample_data.big import write_op_summary


@pytest.fixture
def tables(tmp_path):
    paths = [tmp_path / name / "op_summary_20260105100000.csv" for name in ("base", "new")]
    for seed, path in enumerate(paths):
        write_op_summary(path, 480, kernels=240, seed=seed)
    return paths


@pytest.fixture
def on_one_core_and_two(run, monkeypatch):
    def both(*arguments):
        monkeypatch.setattr(forks, "can_fork", lambda: False)
        alone, started, fork = run(*arguments), [], forks.fork
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(2))
        monkeypatch.setattr(forks, "can_fork", lambda: True)
        monkeypatch.setattr(forks, "fork", lambda *given: started.append(1) or fork(*given))
        assert run(*arguments) == alone
        assert len(started) == 2
        return alone

    return both


def test_the_json_report(on_one_core_and_two, tables):
    _, out, _ = on_one_core_and_two("report", tables[0], "--format", "json")
    assert len(json.loads(out)["kernels"]) == 240


def test_the_json_comparison(on_one_core_and_two, tables):
    _, out, _ = on_one_core_and_two("compare", *tables, "--format", "json")
    assert len(json.loads(out)["pairs"]) == 240


@pytest.mark.parametrize(("least_us", "status"), [(100, 1), (1e9, 0)])
def test_the_gate(on_one_core_and_two, tables, tmp_path, least_us, status):
    pack = tmp_path / "pack.yaml"
    rule = {"id": "LONG", "when": f"task_duration_us > {least_us:.0f}", "severity": "critical"}
    pack.write_text(json.dumps({"schema": "npu-tui.rules/1", "rules": [rule]}))
    assert on_one_core_and_two("report", tables[0], "--rules", pack, "--fail-on", "critical")[0] == status
