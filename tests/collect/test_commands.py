"""`npu-tui collect` and `npu-tui doctor`."""

import json
import sys

import pytest

from npu_tui.cli import main


@pytest.fixture
def run(monkeypatch, capsys):
    def npu_tui(*arguments):
        monkeypatch.setattr(sys, "argv", ["npu-tui", *arguments])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capsys.readouterr()

    return npu_tui


@pytest.fixture
def bare_host(stand_ins):
    for program in stand_ins.bin.iterdir():
        program.unlink()


def test_a_dry_run_needs_no_tools_and_no_npu(run, bare_host):
    status, out, err = run("collect", "--dry-run", "--metrics", "l2cache", "--", "./app", "--dry-run")
    assert (status, out) == (0, "msprof op --output=npu-tui-out/run1 --aic-metrics=L2Cache ./app --dry-run\n")
    assert "at most 10 replay passes" in err
    assert "no NPU was found" in err


@pytest.mark.parametrize(
    ("arguments", "expected", "reason"),
    [
        (("--", "./app"), 4, "msopprof was not found"),
        (("--metrics", "L2Cash", "--", "./app"), 2, "did you mean L2Cache"),
        (("--env", "X", "--", "./app"), 2, "NAME=VALUE"),
        (("--again",), 2, "no last recipe"),
        ((), 2, "no application"),
    ],
)
def test_a_refusal_is_one_line_and_an_exit_status(run, bare_host, arguments, expected, reason):
    status, out, err = run("collect", *arguments)
    assert (status, out, err.count("\n")) == (expected, "", 1)
    assert reason in err


def test_the_second_round_is_compared_with_the_first(run, stand_ins):
    status, out, _ = run("collect", "--tool", "msopprof", "--label", "before", "--", stand_ins.app)
    assert status == 0
    assert out.startswith("Saved run before: add")
    assert "synthetic" in out
    stand_ins.set(capture="add-double-buffer")
    status, out, _ = run("collect", "--again")
    assert status == 0
    assert "KEEP" in out


def test_again_with_another_profiler_drops_what_only_the_last_one_takes(run, bare_host):
    run("collect", "--tool", "msopprof", "--metrics", "Roofline", "--warm-up", "2", "--kernel", "k", "./app")
    assert "--warm-up=2" in run("collect", "--again", "--dry-run", "--tool", "msopprof")[1]
    status, out, _ = run("collect", "--again", "--dry-run", "--tool", "simulator")
    assert status == 0
    assert out.endswith("--output=npu-tui-out/run1 --kernel-name=k ./app\n")


def test_metrics_are_listed_for_a_chip(run, bare_host):
    _, out, _ = run("collect", "--list-metrics", "--tool", "msopprof", "--soc", "a2")
    assert "Occupancy" in out
    assert "PipeTimeline" not in out
    assert "L2Cache" not in run("collect", "--list-metrics", "--tool", "npu-compute", "--soc", "a2")[1]


def test_the_doctor_says_what_it_found(run, stand_ins, monkeypatch):
    monkeypatch.setenv("ASCEND_TOOLKIT_HOME", str(stand_ins.root))
    stand_ins.set(npu="910B4", devices=2)
    diagnosis = json.loads(run("doctor", "--format", "json")[1])
    checks = {check["name"]: check for section in diagnosis["sections"].values() for check in section}
    assert diagnosis["headline"] == "Ready to collect with msopprof."
    assert checks["NPU"]["found"] == "2 devices, Ascend910B4"
    assert "does not support Ascend910B4" in checks["npu-compute"]["fix"]


def test_the_doctor_says_how_to_fix_what_is_missing(run, bare_host):
    status, out, _ = run("doctor")
    assert status == 0
    assert all(
        words in out for words in ("cannot collect", "CANN_SET_ENV", "PYPTO_INCORE_PROFILE", "Colours")
    )
