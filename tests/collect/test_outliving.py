"""A collection runs on without its terminal, and whatever it leaves is listed. Terminals are real ptys."""

import json
import os
import signal
from pathlib import Path

import pytest

from npu_tui.model.errors import Cancelled
from npu_tui.model.progress import Monitor
from npu_tui.model.recipe import Recipe
from npu_tui.service.collect import unfinished
from npu_tui.service.collect.background import (
    BackgroundFailed,
    follow_collection,
    result_of,
    start_in_background,
    stop_collection,
)
from npu_tui.service.collect.run import Collected, CollectionFailed, collect, start_collection
from npu_tui.service.runs import saved_runs
from tests.collect.stand_ins import wait_until
from tests.ui.terminal import Terminal

HANGING = "[INFO] hanging"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def states(run):
    return [each["state"] for each in json.loads(run("runs", "--format", "json")[1])["collections"]]


def hanging_job(stand_ins, **fields):
    stand_ins.set(fault="hang")
    collection = start_collection(Recipe(command=(stand_ins.app,), **fields), label="late")
    wait_until(lambda: HANGING in collection.log.read_text(), 60)
    return collection


@pytest.mark.parametrize("controlling", [True, False], ids=["with SIGHUP", "without"])
def test_a_collection_from_the_explorer_is_saved_after_a_hang_up(run, stand_ins, controlling):
    stand_ins.set(fault="hang")
    saved_runs.remember_recipe(Recipe(command=(stand_ins.app,)))
    with Terminal(controlling=controlling) as terminal:
        terminal.sees("No saved runs")
        terminal.send("r")
        terminal.sees("$ ")
        terminal.send("\r")
        terminal.sees(HANGING)
        terminal.hang_up()
        terminal.process.wait(30)
    assert states(run) == ["running"]
    stand_ins.release()
    follow_collection(unfinished.running_collection(unfinished.list_unsaved()[0].id))
    (saved,) = saved_runs.list_runs().runs
    assert (saved.warnings, states(run)) == ((), ["finished"])
    with Terminal() as terminal:
        terminal.sees(f"Saved as {saved.name}")
    assert states(run) == []


def test_the_next_explorer_follows_a_command_that_lost_its_terminal_and_x_stops_it(stand_ins):
    stand_ins.set(fault="hang")
    with Terminal("collect", "--label", "cut", stand_ins.app) as terminal:
        terminal.sees(HANGING)
        terminal.hang_up()
        terminal.process.wait(30)
    with Terminal() as terminal:
        terminal.sees(HANGING)
        terminal.sees("running")
        terminal.send("x")
        terminal.sees("What to change")
    assert ([warning.code for warning in saved_runs.find_run("cut").warnings], stand_ins.alive()) == (
        ["stopped"],
        [],
    )


def test_a_terminal_that_no_one_reads_holds_nothing_up(stand_ins):
    stand_ins.set(fault="flood")
    with Terminal("collect", stand_ins.app):
        wait_until(lambda: saved_runs.list_runs().runs, 90)


def test_the_time_limit_holds_with_no_one_watching(stand_ins):
    stand_ins.set(fault="hang")
    collection = start_collection(Recipe(command=(stand_ins.app,), time_limit_s=3))
    assert result_of(follow_collection(collection), Collected).failure.kind == "time_limit"


def test_a_detached_collection_is_followed_or_stopped_from_the_command_line(run, stand_ins):
    collection = hanging_job(stand_ins)
    assert run("runs", "delete", "--yes", collection.id)[0] == 2
    assert "running" in run("runs")[1]
    assert "Saved as late." in run("runs", "stop")[2]
    stand_ins.set(fault="")
    name = run("collect", "--again", "--detach")[1].strip()
    status, out, err = run("runs", "follow", name)
    assert (status, out.startswith("Saved run"), "== Profiling" in err) == (0, True, True)


def job_process(stand_ins):
    """The parent of the supervisor of the program that is running."""
    pid = stand_ins.alive()[0]
    for _ in range(2):
        pid = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])
    assert b"collect.background" in Path(f"/proc/{pid}/cmdline").read_bytes()
    return pid


@pytest.mark.parametrize("workspace", ["plain", "Jo's runs"])
def test_what_a_killed_collection_left_is_listed_and_can_be_imported(
    run, stand_ins, tmp_path, monkeypatch, workspace
):
    monkeypatch.setenv("NPU_TUI_WORKSPACE", str(tmp_path / workspace))
    check = f"echo $$ > {stand_ins.root}/pids; echo checking $$; exec sleep 60"
    collection = start_collection(Recipe(command=(stand_ins.app,), check=check), label="late")
    wait_until(lambda: "\nchecking" in collection.log.read_text(), 60)
    os.kill(job_process(stand_ins), signal.SIGKILL)
    wait_until(lambda: not stand_ins.alive())
    data = follow_collection(collection).data()
    assert (states(run), "It left data in" in run("runs")[1]) == (["interrupted"], True)
    assert run("import", collection.id)[0] == 0
    saved = saved_runs.find_run("late")
    assert (saved.recipe.command, saved.failure.kind) == ((stand_ins.app,), "profiler")
    assert (states(run), data.exists()) == ([], False)


def test_what_a_failed_collection_left_can_be_deleted(run, stand_ins):
    stand_ins.set(fault="all-na")
    with pytest.raises(CollectionFailed):
        collect(Recipe(command=(stand_ins.app,)))
    (left,) = unfinished.list_unsaved()
    assert (left.state, left.data() is None) == ("failed", False)
    assert run("runs", "delete", "--unsaved", "--yes")[0] == 0
    assert not left.folder.exists()


def divide(numbers, collection):
    collection.log("dividing\x1b[2J")
    collection.progress("half way", 0.5)
    while numbers[1] < 0:
        collection.cancel.wait(0.02)  # It ignores a stop.
    return {"quotient": numbers[0] / numbers[1]}


def test_any_function_can_be_a_job():
    lines = []
    collection = follow_collection(
        start_in_background(divide, (6, 3), kind="sum", title="6/3"), log=lines.append
    )
    assert (result_of(collection, dict[str, float]), lines, collection.message) == (
        {"quotient": 2},
        ["dividing?[2J"],
        "half way",
    )
    crashed = follow_collection(start_in_background(divide, (6, 0), kind="sum", title="6/0"))
    with pytest.raises(BackgroundFailed, match="ZeroDivisionError") as failure:
        result_of(crashed, object)
    assert (failure.value.exit_code, "Traceback" in crashed.log.read_text()) == (70, True)


def test_giving_up_ends_a_collection_that_does_not_stop():
    collection = start_in_background(divide, (6, -1), kind="sum", title="for ever")
    with pytest.raises(Cancelled):
        result_of(
            follow_collection(
                collection, monitor=Monitor(lambda *_: stop_collection(collection, give_up=True))
            ),
            object,
        )
