import os
import signal
import subprocess
import sys

import pytest

from npu_tui.collect.sweep import source_file
from npu_tui.collect.sweep.source_file import EditedMeanwhile, edited_in_place, recover
from npu_tui.model.errors import CollectionError
from tests.collect.stand_ins import wait_until

ORIGINAL = b"int A = 1; // tunable\r\n\xff"
HOLDER = """
import subprocess, sys, time
from pathlib import Path
from npu_tui.collect.sweep.source_file import edited_in_place
if sys.argv[3] == "unguarded":
    subprocess.Popen = lambda *words, **options: open("/dev/null")
with edited_in_place(Path(sys.argv[1]), Path(sys.argv[2])) as write:
    write(b"edited")
    print(flush=True)
    time.sleep(60)
"""


@pytest.fixture
def source(tmp_path):
    (tmp_path / "kernel.cpp").write_bytes(ORIGINAL)
    return tmp_path / "kernel.cpp"


def killed_while_editing(source, guarded):
    command = [sys.executable, "-c", HOLDER, source, source.parent / "journals", guarded]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as holder:
        holder.stdout.readline()
        assert source.read_bytes() == b"edited"
        os.killpg(holder.pid, signal.SIGKILL)


def test_the_same_file_is_given_back_after_an_error(source, tmp_path):
    (link := tmp_path / "link.cpp").symlink_to(source)
    source.chmod(0o640)
    before = source.stat()
    with pytest.raises(KeyError), edited_in_place(link, tmp_path / "journals") as write:
        write(b"a much longer text than the original one was")
        write(b"short")
        assert source.read_bytes() == b"short"
        raise KeyError
    assert source.read_bytes() == ORIGINAL
    assert (source.stat().st_ino, source.stat().st_mode) == (before.st_ino, before.st_mode)
    assert link.is_symlink()


def test_the_guard_restores_it_after_a_kill(source):
    killed_while_editing(source, "guarded")
    wait_until(lambda: source.read_bytes() == ORIGINAL)


def test_the_next_sweep_restores_it_if_the_guard_died_too(source, tmp_path):
    killed_while_editing(source, "unguarded")
    recover(source, tmp_path / "journals")
    assert source.read_bytes() == ORIGINAL


def test_an_edit_by_the_user_is_never_overwritten(source, tmp_path):
    with pytest.raises(EditedMeanwhile) as raised, edited_in_place(source, tmp_path / "journals") as write:
        write(b"ours")
        source.write_bytes(b"theirs")
        write(b"ours again")
    assert source.read_bytes() == b"theirs"
    (kept,) = tmp_path.glob("journals/*/*-kernel.cpp")
    assert kept.read_bytes() == ORIGINAL
    assert str(kept) in str(raised.value)


def test_an_edit_after_a_kill_is_reported_once_and_kept(source, tmp_path):
    killed_while_editing(source, "unguarded")
    source.write_bytes(b"theirs")
    with pytest.raises(EditedMeanwhile):
        recover(source, tmp_path / "journals")
    recover(source, tmp_path / "journals")
    assert source.read_bytes() == b"theirs"


def test_two_sweeps_cannot_edit_one_file(source, tmp_path, monkeypatch):
    monkeypatch.setattr(source_file, "_GUARD_NEEDS_S", 0)
    with (
        edited_in_place(source, tmp_path / "journals"),
        pytest.raises(CollectionError, match="another sweep"),
    ):
        recover(source, tmp_path / "journals")
