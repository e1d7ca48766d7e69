import json
import sys

import pytest

from npu_tui.cli import main
from npu_tui.service.runs.saved_runs import workspace_folder
from tests.workspace.tiny import write_profile


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that holds the captures `slow` and `fast`."""
    write_profile(tmp_path / "slow", add=[20], mul=[7])
    write_profile(tmp_path / "fast", add=[10], mul=[7])
    monkeypatch.chdir(tmp_path)

    def invoke(line):
        monkeypatch.setattr(sys, "argv", ["npu-tui", *line.split()])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capsys.readouterr()

    return invoke


def test_from_import_through_baseline_to_compare(run):
    status, printed, _ = run("import slow --label before")
    assert status == 0
    assert run("baseline before")[1].startswith(f"{printed.strip()}  before")
    assert all(word in run("runs")[1] for word in (printed.strip(), "before", "baseline", "20.0 us"))
    pairs = json.loads(run("compare fast --format json")[1])["pairs"]
    assert [(pair["speedup"], pair["decision"]) for pair in pairs] == [(2, "KEEP"), (1, "NOISE")]
    assert "Already saved as before" in run("import slow")[2]


def test_a_damaged_baseline_is_not_taken_for_none(run):
    run_id = run("import slow --baseline")[1].strip()
    (workspace_folder() / "runs" / run_id / "run.json").write_text("{")
    for line in ("baseline", "compare fast"):
        status, _, message = run(line)
        assert status == 3
        assert "the baseline cannot be read: run.json: damaged" in message
    assert run("baseline --clear")[0] == 0


def test_a_run_is_renamed_starred_and_deleted_only_when_confirmed(run):
    run("baseline slow")
    run("import slow --label a --set dtype=fp16")
    assert [run(line)[0] for line in ("runs rename a b", "runs star b", "runs set b precision=pass")] == [
        0,
        0,
        0,
    ]
    (listed,) = json.loads(run("runs --format json")[1])["runs"]
    assert (listed["label"], listed["starred"]) == ("b", True)
    assert listed["conditions"] == {"dtype": "fp16", "precision": "pass"}
    assert "fp16" in run("runs show b")[1]
    assert run("runs delete b")[0] == 2
    assert run("runs delete b --yes")[0] == 0
    assert "No saved runs" in run("runs")[2]


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("compare fast slow", 0),
        ("compare fast slow --fail-on-regression", 1),
        ("compare fast slow --fail-on-regression --noise 60%", 0),
        ("compare fast slow --fail-on-regression --kernel mul", 0),
        ("compare slow fast --fail-on-regression --format html", 0),
        ("compare fast", 2),
        ("compare fast slow slow", 2),
        ("compare fast slow --noise 5", 2),
        ("compare fast slow --noise nan", 2),
        ("compare fast slow --noise some", 2),
        ("compare fast slow --soc h100", 2),
        ("compare fast absent", 3),
        ("import absent", 3),
        ("import fast slow --label both", 2),
        ("baseline absent", 2),
    ],
)
def test_exit_status(run, line, status):
    assert run(line)[0] == status


def test_failed_precision_is_refused_in_one_line(run):
    run("import fast --label wrong --set precision=fail")
    status, printed, error = run("compare slow wrong")
    assert (status, printed, error.count("\n")) == (3, "", 1)
    assert "precision failed in the new run" in error
    assert "Compared by force" in run("compare slow wrong --force")[1]


def test_one_refused_case_fails_the_command_and_the_rest_are_shown(run):
    run("import . --label all --set fast/precision=fail")
    status, printed, _ = run("compare . all")
    assert status == 3
    assert "2 NOISE, 2 refused" in printed
