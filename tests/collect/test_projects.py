"""The recipe, the baseline and earlier runs belong to a project, and its builds take turns."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from npu_tui.collect import session
from npu_tui.collect.full_disk import full_folder
from npu_tui.collect.locks import hold_projects
from npu_tui.model.project import project_of
from npu_tui.model.recipe import Recipe
from npu_tui.service.collect.run import CollectionFailed, collect
from npu_tui.service.compare.lineage import best_before
from npu_tui.service.runs import saved_runs
from npu_tui.service.runs.saved_code import run_source
from tests.collect.stand_ins import wait_until
from tests.collect.test_cases import recipe_for, stop_at_the_last_case


@pytest.fixture
def two(tmp_path, monkeypatch):
    for folder in ("a/.git", "a/src", "b/build"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "a")
    return tmp_path / "a", tmp_path / "b"


def timed(stand_ins, us, **choices):
    return collect(Recipe(command=(stand_ins.app,), environment={"STAND_IN_US": str(us)}, **choices))


def test_a_project_is_the_repository_or_else_the_folder(two):
    a, b = two
    assert [project_of(each) for each in (None, a / "src", b / "build")] == [str(a), str(a), str(b / "build")]


def test_nothing_of_one_project_is_used_in_another(stand_ins, two, run):
    a, b = two
    fast = timed(stand_ins, 10).run
    saved_runs.set_baseline(fast)
    os.chdir(b)
    status, _, err = run("collect", "--again")
    assert status == 2 and f"nothing has been collected in {b}" in err
    first, second = timed(stand_ins, 50, folder="build"), timed(stand_ins, 40, folder="build")
    assert (first.against, second.against, best_before(second.run)) == (None, first.run, first.run)
    assert (saved_runs.baseline(), saved_runs.last_recipe()) == (None, second.run.recipe)
    os.chdir(a / "src")
    assert (saved_runs.baseline(), saved_runs.last_recipe()) == (fast, fast.recipe)


def test_what_was_stored_for_the_whole_workspace_goes_to_its_own_project(stand_ins, two):
    a, b = two
    runs = {folder: timed(stand_ins, 10, folder=str(folder)).run for folder in (a, b)}
    workspace = saved_runs.workspace_folder()
    (workspace / "projects").rename(workspace / "unknown")
    for path in workspace.glob("runs/*/run.json"):
        record = json.loads(path.read_text())
        del record["project"]
        path.write_text(json.dumps(record))
    last = json.loads((workspace / "runs" / runs[b].id / "run.json").read_text())["recipe"]
    (workspace / "recipe.json").write_text(json.dumps({"version": 1, "recipe": last}))
    (workspace / "baseline.json").write_text(json.dumps({"version": 1, "run": runs[b].id}))

    assert (saved_runs.last_recipe(), saved_runs.baseline()) == (runs[a].recipe, None)
    os.chdir(b)
    assert (saved_runs.last_recipe(), saved_runs.baseline().id) == (runs[b].recipe, runs[b].id)
    saved_runs.set_baseline(None)
    assert saved_runs.baseline() is None


def test_a_second_collection_does_not_build_while_the_first_runs(stand_ins, two):
    def start(name, check, folder):
        words = (
            "--folder",
            folder,
            "--build",
            f"echo {name} > {built}",
            "--check",
            check,
            "--",
            stand_ins.app,
        )
        command = [sys.executable, "-m", "npu_tui", "collect", *words]
        return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)

    built = two[0] / "built"
    first = start("first", "touch checking; until [ -e go ]; do sleep .1; done; grep first built", ".")
    wait_until(Path("checking").exists, 60)
    second = start("second", "true", "src")
    assert any("Waiting for another collection" in line for line in second.stderr)
    assert built.read_text() == "first\n"
    Path("go").touch()
    for process in (first, second):
        errors = process.communicate(timeout=60)[1]
        assert process.returncode == 0, errors
    assert built.read_text() == "second\n"


@pytest.mark.parametrize(
    ("first", "second", "waits"),
    [
        (("a", False), ("a/src", False), False),
        (("a", False), ("a/src", True), True),
        (("a/src", True), ("a", False), True),
        (("a", True), ("b", True), False),
        (("b", True), ("b/build", False), True),
    ],
)
def test_who_waits_for_whom(stand_ins, two, tmp_path, first, second, waits):
    def give_up(folder):
        raise TimeoutError

    def hold(folder, alone):
        return hold_projects([str(tmp_path / folder)], give_up, alone=alone)

    try:
        with hold(*first), hold(*second):
            assert not waits
    except TimeoutError:
        assert waits


def test_a_run_keeps_the_source_from_before_its_build(stand_ins, two):
    source = two[0] / "add.cpp"
    source.write_text("as built")
    collected = collect(
        Recipe(command=(stand_ins.app,), check="echo later > add.cpp"), source_files=["add.cpp"]
    )
    assert run_source(collected.run).files == {str(source): "as built"}


def test_a_failed_application_fails_the_command_and_keeps_its_run(stand_ins, two, run):
    words = ("--tool", "msopprof", "--env", "APP_STATUS=2", "--env", "APP_RAN=1", "--", stand_ins.app)
    status, out, err = run("collect", *words)
    assert status == 4 and "Saved run" in out and "the stream was lost" in err.splitlines()[-1]


def test_a_build_that_fills_the_disk_is_named_as_that(stand_ins, two):
    with pytest.raises(CollectionFailed, match="disk is full"):
        collect(Recipe(command=(stand_ins.app,), build="LC_ALL=C cp /bin/sh /dev/full || kill -KILL $$"))


def test_a_profiler_that_dies_on_a_full_disk_is_named_as_that(stand_ins, two, monkeypatch):
    stand_ins.set(fault="nothing")
    monkeypatch.setattr(session, "full_folder", lambda folders: "/data")
    with pytest.raises(CollectionFailed, match="The disk of /data is full"):
        collect(Recipe(command=(stand_ins.app,)))


@pytest.mark.parametrize(
    ("blocks", "free", "files", "free_files", "is_full"),
    [(1000, 1, 10, 5, True), (1000, 900, 10, 0, True), (1000, 900, 10, 5, False), (0, 0, 0, 0, False)],
)
def test_a_disk_is_full_without_space_or_inodes(monkeypatch, blocks, free, files, free_files, is_full):
    disk = os.statvfs_result((4096, 4096, blocks, free, free, files, free_files, free_files, 0, 255))
    monkeypatch.setattr(os, "statvfs", lambda folder: disk)
    assert (full_folder(["here"]) == "here") == is_full


def test_again_skips_launches_only_for_the_same_kernel(stand_ins, two, run):
    options = ("--launch-skip-before-match=41",)
    saved_runs.remember_recipe(
        Recipe(command=(stand_ins.app,), tool="msopprof", kernel="add", options=options)
    )
    assert options[0] in run("collect", "--again", "--dry-run")[1]
    assert options[0] not in run("collect", "--again", "--dry-run", "--kernel", "mul")[1]


def test_a_stopped_batch_is_measured_again_after_an_edit(stand_ins, two):
    (two[0] / "src" / "kernel.py").write_text("old")
    recipe = recipe_for(two[0], stand_ins.app, tool="msopprof", kernel="add", metrics=("BasicInfo",))
    stop_at_the_last_case(recipe)
    (two[0] / "src" / "kernel.py").write_text("new")
    assert "cases_resumed" not in [warning.code for warning in collect(recipe).warnings]
