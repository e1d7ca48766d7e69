"""Workers pause until a key has been answered, unless they are its answer."""

from threading import Event
from unittest.mock import Mock

import pytest

from npu_tui.ui import workers


@pytest.mark.parametrize(("label", "pauses"), [("Sorting", False), (None, True)])
def test_a_labelled_worker_does_not_wait_for_the_frame_of_the_key_that_started_it(monkeypatch, label, pauses):
    monkeypatch.setattr(workers, "_ANSWER_WITHIN_S", 60)
    running, ended = workers.Workers(Mock(), Mock()), Event()

    def work(worker):
        worker.monitor.step("half", 0.5)
        ended.set()

    running.note_key()
    running.start(Mock(), "work", work, Mock(), label=label)
    assert ended.wait(0.1 if pauses else 30) != pauses
    running.note_frame()
    assert ended.wait(30)
