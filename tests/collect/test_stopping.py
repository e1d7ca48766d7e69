"""However a collection ends, no process is left and no device is shared."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from npu_tui.model.errors import Cancelled
from npu_tui.model.progress import Monitor
from npu_tui.model.recipe import Recipe
from npu_tui.service.collect.run import CollectionFailed, collect
from npu_tui.service.runs import saved_runs
from tests.collect.stand_ins import wait_until

HANGING = "[INFO] hanging"


def cancel_once_hanging(recipe):
    """The line is not flushed, so this also shows that such lines arrive."""
    cancel = Event()
    return collect(recipe, monitor=Monitor(cancel=cancel), log=lambda line: line == HANGING and cancel.set())


def start_command(*arguments):
    process = subprocess.Popen(
        [sys.executable, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    assert any(line.strip() == HANGING for line in process.stderr)
    return process


def test_cancelling_keeps_the_partial_data_and_skips_further_runs(stand_ins):
    stand_ins.set(fault="hang")
    collected = cancel_once_hanging(Recipe(command=(stand_ins.app,), metrics=("Default", "InstrTimeline")))
    assert (collected.stopped, collected.failure.reason) == ("cancelled", "The collection was cancelled.")
    assert [warning.code for warning in collected.run.warnings] == ["stopped", "metrics_lost"]
    assert (len(stand_ins.recorded("calls")), stand_ins.alive()) == (1, [])


def test_processes_that_ignore_signals_are_killed_even_in_another_session(stand_ins, monkeypatch):
    monkeypatch.setenv("NPU_TUI_STOP_GRACE", "0.1")
    stand_ins.set(fault="stubborn")
    with pytest.raises(Cancelled):
        cancel_once_hanging(Recipe(command=(stand_ins.app,), tool="npu-compute"))
    assert (len(stand_ins.recorded("pids")), stand_ins.alive()) == (2, [])
    assert saved_runs.list_runs().runs == ()


def test_the_time_limit_keeps_partial_data_and_fails_without_any(stand_ins):
    recipe = Recipe(command=(stand_ins.app,), tool="msopprof", time_limit_s=1.5)
    stand_ins.set(fault="hang")
    assert collect(recipe).stopped == "time limit"
    with pytest.raises(CollectionFailed, match="time limit was reached"):
        collect(Recipe(command=(stand_ins.app,), build="sleep 60", time_limit_s=0.2))
    assert stand_ins.alive() == []


def test_what_an_application_leaves_running_is_ended(stand_ins):
    daemon = f"setsid sleep 60 & echo $! >> {stand_ins.root}/pids"
    collect(Recipe(command=("bash", "-c", daemon), kernel="add"))
    assert (len(stand_ins.recorded("pids")), stand_ins.alive()) == (2, [])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_command_saves_the_partial_run(stand_ins, number):
    stand_ins.set(fault="hang")
    with start_command("-m", "npu_tui", "collect", "--tool", "msopprof", "--", stand_ins.app) as process:
        process.send_signal(number)
        assert process.stdout.read().startswith("Saved run")
    assert stand_ins.alive() == []
    assert [warning.code for warning in saved_runs.list_runs().runs[0].warnings] == ["stopped"]
    assert process.returncode == 130


def test_a_killed_collection_leaves_no_process_and_holds_the_device_until_they_are_gone(stand_ins):
    stand_ins.set(fault="stubborn")
    code = (
        "import sys; from npu_tui.api import Recipe, collect; "
        "collect(Recipe(command=(sys.argv[1],)), log=lambda line: print(line, file=sys.stderr))"
    )
    with start_command("-c", code, stand_ins.app) as process:
        doomed = stand_ins.alive()
        process.kill()
    stand_ins.set(fault="")
    survivors = []
    collect(
        Recipe(command=(stand_ins.app,)),
        monitor=Monitor(lambda stage, _: stage == "Profiling" and survivors.append(stand_ins.alive())),
    )
    assert (len(doomed), survivors) == (2, [[]])


def test_two_collections_take_turns_on_a_device_and_share_a_host(stand_ins):
    stand_ins.set(fault="hang", devices=2)
    lines = []
    with ThreadPoolExecutor() as pool:
        started = [pool.submit(collect, Recipe(command=(stand_ins.app,), device=each)) for each in (0, 1)]
        try:
            wait_until(lambda: len(stand_ins.recorded("device")) == 2)
            started.append(pool.submit(collect, Recipe(command=(stand_ins.app,), device=1), log=lines.append))
            wait_until(lambda: any("Waiting for device 1" in line for line in lines))
        finally:
            stand_ins.release()
    assert len({future.result().run.id for future in started}) == 3
    assert [what for what, device in stand_ins.recorded("device") if device == "1"] == ["start", "end"] * 2
