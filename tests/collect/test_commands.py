"""`npu-tui collect` and `npu-tui doctor`."""

import json
import subprocess
import sys

import pytest

from npu_tui.collect.profilers import PROFILERS
from npu_tui.collect.profilers.profiler import Profiler, ProfilerRun
from npu_tui.model.recipe import Recipe
from npu_tui.service.collect.run import collect
from npu_tui.service.runs import saved_runs
from tests.collect.stand_ins import write_executable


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


def doctors_checks(run):
    diagnosis = json.loads(run("doctor", "--format", "json")[1])
    return diagnosis, {
        check["name"]: check for section in diagnosis["sections"].values() for check in section
    }


def test_the_doctor_doubts_profilers_that_cannot_find_the_rest_of_cann(run, stand_ins, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    diagnosis, checks = doctors_checks(run)
    needs = {"msopprof": "ASCEND_TOOLKIT_HOME", "simulator": "ASCEND_HOME_PATH", "pypto": "PTO_ISA_ROOT"}
    assert all(
        checks[tool]["status"] == "note" and name in checks[tool]["fix"] for tool, name in needs.items()
    )
    assert (checks["CANN"]["status"], checks["polars"]["status"], diagnosis["can_collect"]) == (
        "note",
        "ok",
        True,
    )


def test_a_first_generation_chip_gets_only_application_profiles(run, stand_ins):
    stand_ins.set(npu="910B", devices=2)
    diagnosis, checks = doctors_checks(run)
    assert diagnosis["headline"] == "Ready to collect with msprof."
    assert checks["NPU"]["found"].startswith("2 devices, Ascend910 (first generation): unsupported")


@pytest.mark.parametrize(
    ("code", "remedy"),
    [
        ("import os, signal; os.kill(os.getpid(), signal.SIGILL)", "polars[rtcompat]"),
        ("import sys; sys.exit('<jemalloc>: Unsupported system page size')", "--upgrade polars"),
    ],
)
def test_the_doctor_survives_a_polars_that_kills_its_process(
    run, bare_host, tmp_path, monkeypatch, code, remedy
):
    (tmp_path / "polars.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    diagnosis, checks = doctors_checks(run)
    assert (checks["polars"]["status"], diagnosis["can_collect"]) == ("missing", False)
    assert remedy in checks["polars"]["fix"]


def test_the_doctors_own_process_does_not_load_polars(bare_host):
    code = "import sys; sys.modules['polars'] = None; from npu_tui.cli import main; main()"
    assert (
        subprocess.run([sys.executable, "-c", code, "doctor"], capture_output=True, check=False).returncode
        == 0
    )


def test_one_record_adds_a_profiler_everywhere(run, stand_ins, samples, monkeypatch):
    write_executable(
        stand_ins.bin / "newprof", f'#!/bin/sh\n[ $# = 1 ] || cp -r {samples}/uneven-cores "$1"\n'
    )
    record = Profiler(
        name="newprof",
        about="a profiler of tomorrow",
        programs=(("newprof",),),
        remedy="Wait for it.",
        scope="board",
        runs=lambda asked: [
            ProfilerRun((*asked.installed.program, str(asked.output()), *asked.application()), asked.output())
        ],
    )
    monkeypatch.setitem(PROFILERS, record.name, record)

    assert "|newprof]" in run("collect", "--help")[1]
    assert "newprof: a profiler of tomorrow" in run("collect", "--list-metrics")[1]
    assert run("collect", "--dry-run", "--tool", "NewProf", "./app")[1].endswith(
        "/newprof npu-tui-out/run1 ./app\n"
    )
    assert doctors_checks(run)[1]["newprof"]["status"] == "ok"
    collected = collect(Recipe(command=(stand_ins.app,), tool="newprof"))
    assert (collected.run.summary.kernel, saved_runs.last_recipe().tool) == ("add_ragged", "newprof")


def test_again_with_other_arguments_drops_the_tensors(run, bare_host):
    run("collect", "--tensors", "8:fp16->8:fp16", "./app", "8")
    run("collect", "--again", "--launches", "2")
    assert saved_runs.last_recipe().tensors == "8:fp16->8:fp16"
    run("collect", "--again", "./app", "16")
    assert saved_runs.last_recipe().tensors is None


def test_a_failed_check_is_never_keep_and_fails_the_command(run, stand_ins):
    collect(Recipe(command=(stand_ins.app,)))
    stand_ins.set(capture="add-double-buffer")
    status, out, err = run("collect", "--again", "--check", "echo 3 values mismatch; exit 1")
    assert (status, "KEEP" in out, "check failed" in out) == (4, False, True)
    assert "The log says: 3 values mismatch" in err


def test_a_run_is_held_against_the_best_so_far(run, stand_ins):
    for label, time_us in (("first", "270"), ("second", "340")):
        collect(Recipe(command=(stand_ins.app,), environment={"STAND_IN_US": time_us}), label=label)
    out = run("collect", "--again", "--env", "STAND_IN_US=300")[1]
    assert "KEEP" not in out
    assert "first: 1.11x slower" in out
