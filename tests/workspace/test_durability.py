import itertools
import shutil
import signal
import subprocess
import sys

import pytest

from npu_tui.model.progress import UNWATCHED
from npu_tui.workspace import contents, store
from npu_tui.workspace.disk import staging, workspace_folder
from tests.workspace import writer
from tests.workspace.tiny import tree


@pytest.fixture
def source(tmp_path):
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_text(name * 1000)
    return tmp_path


def start(*arguments):
    command = [sys.executable, "-B", writer.__file__, *map(str, arguments)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def finish(process):
    output, _ = process.communicate("", timeout=60)
    return process.returncode, output


def whole_runs():
    """The labels of each run, having checked that it is all there."""
    listed = store.read_runs()
    assert not listed.unreadable
    for run in listed.runs:
        assert not contents.changed_files(store.data_root(run), run.files, UNWATCHED)
    return [set(run.names[1:]) for run in listed.runs]


def abandoned():
    return list(workspace_folder().glob("staging/*/*"))


@pytest.mark.parametrize(
    ("saved_as", "action", "trouble", "before", "after"),
    [
        (None, "copy", "kill", [], [{"new"}]),
        ("link", "copy", "kill", [{"old"}], [{"old", "new"}]),
        ("copy", "delete", "kill", [{"old"}], []),
        ("link", "copy", "full", [{"old"}], [{"old", "new"}]),
    ],
)
def test_trouble_at_any_step_leaves_the_state_before_or_after(
    source, saved_as, action, trouble, before, after
):
    original = tree(source)
    for step in itertools.count():
        shutil.rmtree(workspace_folder(), ignore_errors=True)
        if saved_as:
            writer.save(source, "old", link=saved_as == "link")
        status, output = finish(start(action, source, "old" if action == "delete" else "new", trouble, step))
        if status == 0:
            break
        assert status == -signal.SIGKILL if trouble == "kill" else "No space left on device" in output
        assert whole_runs() in (before, after)
        writer.save(source, "again")
        assert len(whole_runs()) == 1
        assert not abandoned()
        assert len(list(workspace_folder().glob("runs/*/*"))) == 2
    assert step > 3
    assert whole_runs() == after
    assert tree(source) == original


@pytest.mark.parametrize(("action", "most_bytes"), [("copy", 2000), ("link", 100)])
def test_a_write_that_runs_out_of_room_halfway_changes_nothing(source, action, most_bytes):
    writer.save(source, "old", link=True)
    before = tree(workspace_folder())
    status, output = finish(start(action, source, "new", "quota", most_bytes))
    assert status == 3
    assert "cannot write to the workspace" in output
    assert tree(workspace_folder()) == before


def test_instances_that_save_the_same_data_at_once_make_one_run_with_every_label(source):
    labels = {f"label{index}" for index in range(6)}
    processes = [start("copy", source, label, "none", 0) for label in labels]
    for process in processes:
        process.stdin.close()
    assert [process.wait(60) for process in processes] == [0] * 6
    assert whole_runs() == [labels]
    assert not abandoned()


def test_what_another_writer_is_staging_is_not_cleared(source):
    with staging() as stage:
        assert finish(start("copy", source, "new", "none", 0))[0] == 0
        writer.save(source, "thread")
        assert stage.is_dir()
