"""Work that is shared among processes gives what one process gives, and leaves nothing behind."""

import os
import subprocess
import sys
from pathlib import Path
from threading import Event, Thread

import pytest

from npu_tui.model import processes, sharing
from npu_tui.model.errors import Cancelled, UsageError
from npu_tui.model.language import language, use_language
from npu_tui.model.progress import UNWATCHED, Monitor

HERE = os.getpid()


@pytest.fixture
def three_cores(monkeypatch):
    """The test runner has threads of its own, which the forks never use."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(3))
    monkeypatch.setattr(processes, "can_fork", lambda: True)


def in_order(work, count, monitor=UNWATCHED):
    return list(
        sharing.in_order(lambda index, monitor: work(index), range(count), "Judging", monitor, batch=10)
    )


def held():
    children = "".join(path.read_text() for path in Path("/proc/self/task").glob("*/children"))
    return len(children.split()), len(os.listdir("/proc/self/fd"))


@pytest.mark.parametrize(("count", "started"), [(0, 0), (60, 1), (61, 3), (1003, 4)])
def test_much_work_is_shared_and_comes_back_in_order(three_cores, count, started):
    results = in_order(lambda index: (index, os.getpid()), count)
    assert [index for index, _ in results] == list(range(count))
    assert len({process for _, process in results}) == started


def test_progress_is_told_here_and_only_rises(three_cores):
    steps = []
    in_order(str, 400, Monitor(lambda *step: steps.append(step)))
    assert steps == [("Judging", index / 400) for index in (*range(10), *range(10, 400, 10))]


def test_the_work_of_a_fork_that_dies_is_done_here(three_cores):
    def work(index):
        if index == 150 and os.getpid() != HERE:
            os._exit(1)
        return index

    assert in_order(work, 500) == list(range(500))


def test_an_error_is_raised_here_after_all_that_precedes_it(three_cores):
    def work(index, monitor):
        if index == 250:
            raise UsageError("no such pipe")
        return index

    got = []
    with pytest.raises(UsageError, match="no such pipe"):
        got.extend(sharing.in_order(work, range(500), "Judging", UNWATCHED))
    assert got == list(range(250))


def test_what_a_fork_must_not_do_is_left_to_this_process_alone(three_cores):
    def work(index):
        if index == 55:
            sharing.not_in_a_helper()
        return os.getpid()

    here = [index for index, process in enumerate(in_order(work, 200)) if process == HERE]
    assert here == [*range(10), *range(50, 60)]


def test_a_result_that_cannot_be_sent_is_worked_out_here(three_cores):
    assert [each() for each in in_order(lambda index: lambda: index, 200)] == list(range(200))


def test_a_fork_never_waits_for_the_threads_of_polars(three_cores):
    def work(index):
        import polars

        return polars.Series([index, 1]).sum(), os.getpid()

    assert in_order(work, 100) == [(index + 1, HERE) for index in range(100)]


def test_where_no_process_can_be_started_all_is_done_here(three_cores, monkeypatch):
    def refuse():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", refuse)
    assert in_order(lambda index: os.getpid(), 300) == [HERE] * 300


def test_cancelling_leaves_no_process_and_no_descriptor(three_cores):
    before, cancel = held(), Event()
    with pytest.raises(Cancelled):
        in_order(
            lambda index: bytes(100_000), 10_000, Monitor(lambda _, done: done > 0.1 and cancel.set(), cancel)
        )
    assert all(now <= then for now, then in zip(held(), before, strict=True))


def test_a_process_with_threads_is_never_forked():
    done = Event()
    thread = Thread(target=done.wait)
    thread.start()
    assert not processes.can_fork()
    done.set()


def test_the_threads_that_polars_leaves_do_not_count():
    program = """
import time, polars
from npu_tui.model.processes import can_fork
polars.read_csv(b"a\\n1\\n2").hash_rows()
time.sleep(0.1)
print(can_fork())
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "True\n"


@pytest.fixture
def with_threads(monkeypatch):
    """As in the explorer, where any work is long enough for new interpreters."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(2))
    monkeypatch.setattr(processes, "can_fork", lambda: False)
    monkeypatch.setattr(sharing, "_WORTH_INTERPRETERS_S", 0)


def surroundings(item, monitor):
    if item == "an archive":
        sharing.not_in_a_helper()
    return item, os.getcwd(), language(), os.getpid()


def shared(items, work=surroundings):
    return list(sharing.in_order(work, items, "Opening", UNWATCHED))


def test_new_interpreters_work_in_this_folder_and_language(with_threads, tmp_path, monkeypatch):
    (tmp_path / "pytest.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    use_language("zh")
    items = [*range(9), "an archive"]
    try:
        results = shared(items)
    finally:
        use_language(None)
    assert [each[:3] for each in results] == [(item, str(tmp_path), "zh") for item in items]
    assert [each[3] == HERE for each in results] == [True, True, *[False] * 7, True]


def test_no_interpreter_is_started_for_little_work(with_threads, monkeypatch):
    monkeypatch.setattr(sharing, "_WORTH_INTERPRETERS_S", 3600)
    assert {each[3] for each in shared(range(20))} == {HERE}


def test_no_interpreter_is_started_for_work_that_it_would_refuse(with_threads, monkeypatch):
    monkeypatch.delattr(processes, "start_helper")
    assert len(shared(["an archive"] * 20)) == 20


def test_a_closure_stays_in_a_process_that_cannot_fork(with_threads):
    assert shared(range(20), lambda item, monitor: os.getpid()) == [HERE] * 20
