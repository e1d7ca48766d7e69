"""After NOISE or REVERT, the edit that was offered is marked as tried, and no other."""

import json
import shlex

from npu_tui.model.recipe import Recipe
from npu_tui.service.collect.run import collect
from npu_tui.service.compare.lineage import run_to_compare


def brief(run, *arguments):
    return json.loads(run("compare", *arguments, "--brief", "--format", "json")[1])


def collected(stand_ins, duration_us):
    return collect(Recipe(command=(stand_ins.app,), environment={"STAND_IN_US": str(duration_us)})).run


def test_the_brief_gives_the_command_once_for_each_failed_run(stand_ins, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    base, same = collected(stand_ins, 32), collected(stand_ins, 32)
    command = brief(run, base.id, same.id)["mark_tried"]
    assert command == f"npu-tui report {base.id} --tried double-buffer --brief"
    assert command in run("compare", base.id, same.id, "--brief")[1]
    assert run(*shlex.split(command)[1:])[0] == 0
    assert brief(run, base.id, same.id)["mark_tried"] is None

    slower = collected(stand_ins, 64)
    second = brief(run, base.id, slower.id)["mark_tried"]
    assert "--tried" in second and "double-buffer" not in second


def test_an_edit_that_helped_is_not_marked(run, samples):
    assert brief(run, samples / "add-single-buffer", samples / "add-double-buffer")["mark_tried"] is None


def test_against_the_reference_the_next_command_runs_and_nothing_is_marked(
    stand_ins, run, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    ours, theirs = ["gelu_kernel", "gelu_kernel", 30, 48], ["aclnnGelu_Gelu_Gelu", "Gelu_1", 20, 48]
    stand_ins.set(launches=[ours] * 10 + [theirs] * 10)
    saved = collect(Recipe(command=(stand_ins.app,), tool="msprof")).run
    compared = brief(run, saved.id, "--reference")
    assert (compared["decision"], compared["mark_tried"]) == ("REVERT", None)
    assert "no edit to undo" in compared["warnings"][0]
    status, report, _ = run(*shlex.split(compared["next"])[1:])
    assert status == 0 and "gelu_kernel" in report


def test_a_run_is_not_compared_with_a_later_one(stand_ins, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second, _ = (collected(stand_ins, time_us) for time_us in (30, 31, 32))
    assert run_to_compare(first) is None
    assert run_to_compare(second).id == first.id
