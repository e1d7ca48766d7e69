"""Sweeps against the stand-in profiler, which takes its duration from STAND_IN_US."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from npu_tui.collect.check import check_data
from npu_tui.collect.sweep.source_file import recover_all
from npu_tui.model.errors import NpuTuiError
from npu_tui.model.recipe import Recipe
from npu_tui.model.sweep import SweepOrder
from npu_tui.service.collect.background import follow_collection
from npu_tui.service.collect.sweep.outcome import sweep_outcome
from npu_tui.service.collect.sweep.plan import plan_sweep
from npu_tui.service.collect.sweep.run import start_sweep, sweep_of
from npu_tui.service.runs import saved_runs
from npu_tui.service.runs.captures import open_captures
from npu_tui.workspace.collection_folders import read_folders
from npu_tui.workspace.sweeps import journals_folder, list_sweeps
from sample_data.stand_in import write_project
from tests.collect.stand_ins import wait_until

TIMED = ("--env", "STAND_IN_US={US}")
SOURCE = b"// \xb7\xd6\xbf\xe9\r\nconstexpr int US = 200; // tunable\r\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tiling.h").write_bytes(SOURCE)
    return tmp_path


def start(*words):
    command = [sys.executable, "-m", "npu_tui", "sweep", "--format", "json", *words]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process, status=0):
    out, err = process.communicate(timeout=120)
    assert process.returncode == status, err
    return json.loads(out) if out else None, err


def sweep(*words, status=0):
    return finish(start(*words), status)[0]


def by_variant(result, key):
    return {row["variant"]: row[key] for row in result["rows"]}


def lines(path):
    return path.read_text().split()


def test_a_stored_sweep_opens_whole():
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "workspace-v2", saved_runs.workspace_folder())
    (record,) = list_sweeps()
    outcome = sweep_outcome(record)
    assert (record.order.vary, record.order.recipe.check) == (("tile=64,128,256",), "./check")
    assert [(row.variant, row.status) for row in outcome.results.rows] == [
        ("tile=64", "ok"),
        ("tile=128", "check_failed"),
        ("tile=256", "build_failed"),
    ]
    assert outcome.best.values == {"tile": "64"}


def test_a_stored_journal_gives_its_file_back(project):
    edited, journal = project / "tiling.h", journals_folder() / "0123456789abcdef"
    edited.write_bytes(b"a trial's values")
    journal.mkdir(parents=True)
    for name, content in {"path": bytes(edited), "original": SOURCE, "written": edited.read_bytes()}.items():
        (journal / name).write_bytes(content)
    assert list(recover_all(journals_folder())) == [edited]
    assert edited.read_bytes() == SOURCE


def test_twelve_measured_tilings_have_three_winners(stand_ins):
    """The times are those in the user guide of Ascend's mskl."""
    times = [
        "22.562",
        "22.109",
        "17.778",
        "15.378",
        "14.982",
        "15.671",
        "19.592",
        "18.340",
        "18.541",
        "20.652",
        "17.728",
        "17.637",
    ]
    result = sweep("--vary", "US=" + ",".join(times), *TIMED, "--", stand_ins.app)
    assert [row["time_us"] for row in result["rows"]] == pytest.approx(list(map(float, times)))
    assert [row["values"]["US"] for row in result["rows"] if row["tied"]] == times[3:6]
    assert by_variant(result, "speedup")["US=14.982"] == pytest.approx(1.506, abs=5e-4)
    again = [row["values"]["US"] for row in result["rows"] if row["repeats"] == 3]
    assert again == [times[0], *times[3:6]]
    assert result["sweep"]["best"] == {"US": "14.982"}


def test_values_reach_the_program_as_one_word_and_a_build_is_shared(stand_ins, project):
    odd = "a b;touch x $(touch y) 'q'"
    varied = ("--vary", "ARG=1,2", "--vary", f"FLAG=plain,{odd}", "--confirm", "0")
    sweep(*varied, "--build", 'printf "%s\\n" {FLAG} >> builds', "--", stand_ins.app, "{ARG}-{FLAG}")
    assert (project / "builds").read_text().splitlines() == ["plain", odd]
    started = [launch["argv"] for launch in stand_ins.recorded("launches")]
    assert started == [["1-plain"], ["2-plain"], [f"1-{odd}"], [f"2-{odd}"]]
    assert sorted(os.listdir(project)) == ["builds", "tiling.h"]


def test_failures_are_rows_and_never_ranked(stand_ins):
    overflow = "error: ub overflow, requires 2097152 bits while 1572864 bits available"
    build = f"[ {{US}} != 10 ] || {{ echo {overflow}; exit 1; }}; [ {{US}} != 40 ] || sleep 60"
    result = sweep(
        *("--vary", "US,STATUS=200:0,10:0,20:0,30:3,40:0,100:0", *TIMED, "--env", "APP_STATUS={STATUS}"),
        *("--build", build, "--check", "[ {US} != 20 ]", "--time-limit", "8", "--confirm", "0"),
        *("--", stand_ins.app),
    )
    assert [(row["status"], row["place"]) for row in result["rows"]] == [
        ("ok", 2),
        ("build_failed", None),
        ("check_failed", None),
        ("failed", None),
        ("failed", None),
        ("ok", 1),
    ]
    assert "256 KiB" in result["rows"][1]["reason"] and "192 KiB" in result["rows"][1]["reason"]
    assert "time limit" in result["rows"][4]["reason"]
    shown = subprocess.check_output([sys.executable, "-m", "npu_tui", "results", "--format", "json"])
    assert json.loads(shown)["rows"] == result["rows"]


def test_a_sweep_in_which_all_fail_exits_4(stand_ins):
    result = sweep("--vary", "A=1,2", "--build", "false", "--", stand_ins.app, "{A}", status=4)
    assert [row["status"] for row in result["rows"]] == ["build_failed"] * 2


def test_cases_are_ranked_each_and_together_against_a_reference(stand_ins, project):
    (project / "cases.csv").write_text("case_id,zeros\nsmall,0\nlarge,00\n")
    result = sweep(
        *("--vary", "US=40,20", "--env", "STAND_IN_US={US}{zeros}", "--cases", "cases.csv", "--confirm", "0"),
        *("--reference", f"{stand_ins.app} --theirs", "--", stand_ins.app),
    )
    found = {(row["variant"], row["case"]): (row["time_us"], row["place"]) for row in result["rows"]}
    assert found["US=20", "small"] == (200, 1) and found["US=20", "large"] == (2000, 1)
    assert result["reference"] == "reference"
    assert result["standings"][0]["speedup"] == pytest.approx(2)
    assert stand_ins.recorded("launches")[-1]["argv"] == ["--theirs"]


MARKED = ("--vary", "US=100,200,300", "--source", "tiling.h", *TIMED, "--confirm", "0")
HANGS_AT_200 = (
    "grep -o 'US = [0-9]*' tiling.h | tr -d ' ' >> builds; while [ {US} = 200 -a ! -e go ]; do sleep .1; done"
)


def stuck_in_the_second_build(stand_ins, project):
    words = (*MARKED, "--build", f"echo $PPID > supervisor; {HANGS_AT_200}", "--", stand_ins.app)
    process = start(*words)
    wait_until(lambda: (project / "builds").exists() and len(lines(project / "builds")) == 2, 60)
    return words, process


def parent_of(pid):
    with open(f"/proc/{pid}/stat") as stat:
        return int(stat.read().rpartition(")")[2].split()[1])


@pytest.mark.parametrize("end", ["ctrl-c", "kill"])
def test_a_stopped_sweep_gives_the_file_back_and_goes_on(stand_ins, project, end):
    words, process = stuck_in_the_second_build(stand_ins, project)
    if end == "kill":
        os.kill(parent_of(int(lines(project / "supervisor")[0])), signal.SIGKILL)
    else:
        process.send_signal(signal.SIGINT)
    partial, _ = finish(process, 4 if end == "kill" else 130)
    assert list(by_variant(partial, "status")) == ["US=100"] and not partial["sweep"]["finished"]
    wait_until(lambda: (project / "tiling.h").read_bytes() == SOURCE)

    (project / "go").touch()
    result = sweep(*words)
    assert lines(project / "builds") == ["US=100", "US=200", "US=200", "US=300"]
    assert by_variant(result, "time_us") == {"US=100": 100, "US=200": 200, "US=300": 300}
    assert result["sweep"]["start"] == {"US": "200"} and result["reference"] == "US=200"
    assert (project / "tiling.h").read_bytes() == SOURCE


def test_killing_the_command_stops_the_sweep_and_gives_the_file_back(stand_ins, project):
    words, process = stuck_in_the_second_build(stand_ins, project)
    process.kill()
    process.communicate()
    wait_until(lambda: (project / "tiling.h").read_bytes() == SOURCE and not read_folders()[0].is_running)
    (project / "go").touch()
    assert len(sweep(*words)["rows"]) == 3
    assert lines(project / "builds") == ["US=100", "US=200", "US=200", "US=300"]


@pytest.mark.parametrize("command", ["runs", "results"])
@pytest.mark.parametrize("edit", [b"", b"// mine"])
def test_a_later_command_gives_the_file_back_after_a_power_cut(run, project, command, edit):
    tried, journal = SOURCE.replace(b"200", b"100"), journals_folder() / "dead"
    journal.mkdir(parents=True)
    for name, content in {"path": bytes(project / "tiling.h"), "original": SOURCE, "written": tried}.items():
        (journal / name).write_bytes(content)
    (project / "tiling.h").write_bytes(tried + edit)
    assert ("is restored" in run(command)[2]) == (not edit)
    assert (project / "tiling.h").read_bytes() == (tried + edit if edit else SOURCE)


def test_a_time_without_counters_is_enough_for_a_sweep(project):
    (project / "OpBasicInfo.csv").write_text("Op Name,Op Type,Task Duration(us),Block Dim\nmm,cube,15,20\n")
    warnings = check_data(open_captures(project), None, {"counters"}, time_suffices=True)
    assert [warning.code for warning in warnings] == ["no_counters"]


def test_it_outlives_a_hang_up_and_the_same_command_follows_it(stand_ins, project):
    words, process = stuck_in_the_second_build(stand_ins, project)
    process.send_signal(signal.SIGHUP)
    process.communicate()
    follower = start(*words)
    assert "still running" in follower.stderr.readline()
    (project / "go").touch()
    assert len(finish(follower)[0]["rows"]) == 3
    assert lines(project / "builds") == ["US=100", "US=200", "US=300"]
    assert (project / "tiling.h").read_bytes() == SOURCE


def test_one_that_ended_after_a_hang_up_is_shown_and_not_measured_again(stand_ins, project):
    words, process = stuck_in_the_second_build(stand_ins, project)
    process.send_signal(signal.SIGHUP)
    process.communicate()
    (project / "go").touch()
    follow_collection(read_folders()[0])
    assert len(sweep(*words)["rows"]) == 3
    assert lines(project / "builds") == ["US=100", "US=200", "US=300"]


def test_an_edit_meanwhile_stays_and_the_next_sweep_starts_afresh(stand_ins, project):
    words, process = stuck_in_the_second_build(stand_ins, project)
    edited = SOURCE + b"// mine\n"
    (project / "tiling.h").write_bytes(edited)
    (project / "go").touch()
    partial, errors = finish(process, 4)
    assert list(by_variant(partial, "status")) == ["US=100"] and "was edited during a sweep" in errors
    assert (project / "tiling.h").read_bytes() == edited
    assert "starts from the beginning" in finish(start(*words))[1]
    assert len(list_sweeps()) == 2


@pytest.mark.parametrize(
    ("recipe", "order", "reason"),
    [
        ({}, {"vary": ("A=1", "B=1")}, "nothing uses B"),
        ({"check": "x {B}"}, {"vary": ("A=1", "B=1")}, "nothing uses B"),
        ({}, {"vary": ("A=1", "us=1"), "source": "tiling.h"}, "marks only US"),
        ({}, {"source": "tiling.h"}, "gives no name that"),
        ({}, {"source": "absent.h"}, "no such file"),
        ({"environment": {"X": "{B}"}}, {}, "no --vary gives a value for {b}"),
        ({"isolate": True}, {}, "--isolate"),
        ({}, {"confirm": -1}, "--confirm"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(recipe, order, reason):
    order = SweepOrder(recipe=Recipe(command=("app", "{A}"), **recipe), **{"vary": ("A=1",)} | order)
    with pytest.raises(NpuTuiError, match=reason):
        plan_sweep(order)
    assert not list_sweeps()


def test_the_synthetic_project_prefers_two_buffers(stand_ins, project, monkeypatch):
    write_project(project / "demo")
    monkeypatch.setenv("PATH", f"{project / 'demo' / 'bin'}:{os.environ['PATH']}")
    recipe = Recipe(command=("./add_kernel",), folder="demo", build="./build", check="./check")
    vary = ("TILE,BUFFERS=12288:1,12288:2,16384:2,12000:2",)
    collection, _ = start_sweep(
        plan_sweep(SweepOrder(recipe=recipe, vary=vary, source="tiling.h", confirm=0))
    )
    outcome = sweep_outcome(sweep_of(follow_collection(collection)))
    assert [row.status for row in outcome.results.rows] == ["ok", "ok", "build_failed", "check_failed"]
    assert outcome.best.values == {"TILE": "12288", "BUFFERS": "2"}
    assert outcome.explanation.decision == "KEEP"
    assert all(run.summary.synthetic for run in saved_runs.list_runs().runs)
