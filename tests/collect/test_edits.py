"""A run remembers the edit that it measured."""

import shutil
import subprocess

import pytest

from npu_tui.collect.git import DIFF_BYTES, read_checkout
from npu_tui.model.recipe import Recipe
from npu_tui.service.collect.run import collect
from npu_tui.service.compare.edits import diff_between
from tests.workspace.tiny import tree

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="git is absent")


def commit(folder):
    for words in (
        ("init",),
        ("add", "."),
        ("-c", "user.name=A", "-c", "user.email=a@example.org", "commit", "-m."),
    ):
        subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "build").mkdir()
    (tmp_path / "the kernel.cpp").write_text("int tile = 64;\n")
    (tmp_path / "input.bin").write_bytes(b"\0")
    commit(tmp_path)
    return tmp_path


def changed_lines(diff):
    return [line for line in diff.text.splitlines() if line[0] in "+-" and line[1] not in "+-"]


def test_the_diff_between_two_runs_spans_commits_and_leaves_the_repository_alone(stand_ins, project):
    def measure():
        return collect(Recipe(command=(stand_ins.app,), folder=str(project / "build"))).run

    (project / "the kernel.cpp").write_text("int tile = 128;\n")
    base = measure()
    commit(project)
    same = measure()
    (project / "the kernel.cpp").write_text("int tile = 256;\x1b[2J\n")
    (project / "build" / "tiling.h").write_text("int buffers = 2; // tunable\n")
    (project / "build" / "secrets.txt").write_text("not source\n")
    (project / "input.bin").write_bytes(b"\0\0")
    before = tree(project / ".git")
    new = measure()

    diff = diff_between(base, new)
    assert changed_lines(diff) == ["+int buffers = 2; // tunable", "-int tile = 128;", "+int tile = 256;?[2J"]
    assert diff.notes == ("Not shown, since they are not tracked source or build files: input.bin.",)
    assert (diff_between(base, same).text, base.edit.commit == same.edit.commit) == ("", False)
    assert tree(project / ".git") == before

    shutil.rmtree(project / ".git")
    assert "uncommitted edit" in diff_between(base, new).notes[0]
    assert diff_between(new, measure()) is None


def test_a_file_past_the_size_limit_is_named_and_the_others_are_kept(project):
    (project / "a_table.h").write_text("__aicore__\n" + "1,\n" * DIFF_BYTES)
    (project / "the kernel.cpp").unlink()
    checkout = read_checkout(str(project))
    assert (checkout.changed, checkout.left_out) == (("the kernel.cpp", "a_table.h"), ("a_table.h",))
    assert b"-int tile = 64;" in checkout.patch
