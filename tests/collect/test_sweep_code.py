"""A sweep ranks one version of the code, and the next run is compared with the code that the user had."""

import signal
import subprocess
import sys

import pytest

from npu_tui.model.recipe import Recipe
from npu_tui.service.collect.run import collect
from npu_tui.service.runs import saved_runs
from npu_tui.workspace.sweeps import list_sweeps
from tests.collect.stand_ins import wait_until
from tests.collect.test_edits import commit
from tests.collect.test_sweep import (
    HANGS_AT_200,
    MARKED,
    SOURCE,
    TIMED,
    by_variant,
    finish,
    lines,
    start,
    stuck_in_the_second_build,
    sweep,
)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tiling.h").write_bytes(SOURCE)
    return tmp_path


@pytest.mark.parametrize("has_git", [False, True])
def test_a_stopped_sweep_starts_afresh_after_an_edit_that_git_does_not_know(stand_ins, project, has_git):
    if has_git:
        commit(project)
    (project / "add.cpp").write_text("old")
    words, process = stuck_in_the_second_build(stand_ins, project)
    (project / "add.cpp").write_text("new")
    process.send_signal(signal.SIGINT)
    finish(process, 130)
    (project / "go").touch()
    assert "starts from the beginning" in finish(start(*words))[1]
    assert lines(project / "builds")[2:] == ["US=100", "US=200", "US=300"]


def test_a_header_that_the_build_writes_is_no_edit(stand_ins, project):
    (project / "made.h").write_text("from an earlier build")
    words = (*MARKED, "--build", f"echo {{US}} > made.h; {HANGS_AT_200}", "--", stand_ins.app)
    process = start(*words)
    wait_until(lambda: (project / "builds").exists() and "US=200" in lines(project / "builds"), 60)
    process.send_signal(signal.SIGINT)
    finish(process, 130)
    (project / "go").touch()
    assert "Continuing after 1 trial" in finish(start(*words))[1]


@pytest.mark.parametrize(
    ("name", "status", "trials"),
    [("add.cpp", 4, 1), ("grids.py", 4, 1), ("Makefile", 4, 1), ("plots.py", 0, 3)],
)
def test_an_edit_of_the_kernel_during_a_sweep_stops_it(stand_ins, project, name, status, trials):
    (project / "bench.py").write_text("import grids")
    (project / name).write_text("old")
    _, process = stuck_in_the_second_build(stand_ins, project)
    (project / name).write_text("new")
    (project / "go").touch()
    assert len(finish(process, status)[0]["rows"]) == len(saved_runs.list_runs().runs) == trials
    assert (project / "tiling.h").read_bytes() == SOURCE


def test_the_first_trial_is_made_again_after_an_edit_and_the_file_stays_watched(stand_ins, project):
    (project / "add.h").write_text("old\n")
    edit = "[ -e saved ] || echo new > add.h; touch saved; [ {US} != 300 ] || echo newer >> add.h"
    result = sweep(*MARKED, "--build", f"cat add.h >> builds; {edit}", "--", stand_ins.app, status=4)
    assert lines(project / "builds")[:3] == ["old", "new", "new"]
    assert list(by_variant(result, "repeats")) == ["US=100", "US=200"]
    assert len(saved_runs.list_runs().runs) == 2


@pytest.mark.parametrize(
    "build",
    ["grep -q {US} made.h || echo {US} > made.h", "date +%N > made.h"],
    ids=["only-when-it-differs", "with-the-time"],
)
def test_a_generated_header_does_not_stop_a_sweep(stand_ins, project, build):
    (project / "made.h").write_text("100\n")
    result = sweep(*MARKED, "--build", build, "--", stand_ins.app)
    assert list(by_variant(result, "repeats").values()) == [1, 1, 1]
    assert len(saved_runs.list_runs().runs) == 3


@pytest.mark.parametrize(("slow_trial", "best"), [(1, "US=50"), (3, "US=40")], ids=["cold", "disturbed"])
def test_a_setting_whose_only_trial_was_slow_is_measured_again(stand_ins, project, slow_trial, best):
    values = "50,500,510,520,200,210,220" if slow_trial == 1 else "200,210,40,220,230"
    profiler = stand_ins.bin / "msprof"
    slow = f'case "$*" in *trial-{slow_trial}/*) export STAND_IN_US=600;; esac\nexec {{}}'
    head, _, program = profiler.read_text().rpartition("exec ")
    profiler.write_text(head + slow.format(program))
    words = ("--vary", f"US={values}", "--source", "tiling.h", *TIMED, "--confirm", "1", "--kernel", "*")
    assert sweep(*words, "--", stand_ins.app)["winner"] == best


def test_a_trial_is_made_again_if_an_editor_wrote_the_original_back(stand_ins, project):
    (project / "buffer").write_bytes(SOURCE)
    build = "[ -e saved ] || cp buffer tiling.h; touch saved; grep -o '[0-9]00' tiling.h >> builds"
    result = sweep(*MARKED, "--build", build, "--", stand_ins.app)
    assert lines(project / "builds") == ["200", "100", "200", "300"]
    assert list(by_variant(result, "repeats").values()) == [1, 1, 1]
    assert len(saved_runs.list_runs().runs) == 3


def test_a_collection_during_a_sweep_builds_the_users_own_value(stand_ins, project):
    _, process = stuck_in_the_second_build(stand_ins, project)
    command = [sys.executable, "-m", "npu_tui", "collect", "--build", "cp tiling.h seen", "--", stand_ins.app]
    other = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    assert any("Waiting for another collection or sweep" in line for line in other.stderr)
    (project / "go").touch()
    finish(process)
    other.communicate(timeout=60)
    assert (other.returncode, (project / "seen").read_bytes()) == (0, SOURCE)


def edited_run(stand_ins, *arguments):
    return collect(Recipe(command=(stand_ins.app, *arguments), environment={"STAND_IN_US": "150"}))


def test_the_next_run_is_compared_with_the_users_value_and_the_sweep_is_one_row(stand_ins, run):
    sweep("--vary", "US=300,200,100", "--source", "tiling.h", *TIMED, "--confirm", "0", "--", stand_ins.app)
    (record,) = list_sweeps()
    assert edited_run(stand_ins).against.values == {"US": "200"}
    listing = run("runs")[1]
    assert "A sweep of 3 settings" in listing and f"{record.id}.1" not in listing
    assert f"{record.id}.1" in run("runs", "--trials")[1]
    run("runs", "delete", "--yes", record.id)
    assert len(saved_runs.list_runs().runs) == 1


def test_no_trial_stands_for_a_value_that_the_sweep_did_not_try(stand_ins):
    own = edited_run(stand_ins).run
    sweep("--vary", "US=300,100", "--source", "tiling.h", *TIMED, "--confirm", "0", "--", stand_ins.app)
    assert edited_run(stand_ins).against == own


def test_a_run_is_compared_with_the_trial_that_had_its_arguments(stand_ins):
    sweep("--vary", "N=1,2,3", "--env", "STAND_IN_US=150", "--confirm", "0", "--", stand_ins.app, "{N}")
    assert edited_run(stand_ins, "2").against.values == {"N": "2"}
