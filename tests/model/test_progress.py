from threading import Event

import pytest

from npu_tui.model.errors import Cancelled
from npu_tui.model.progress import Monitor


def test_a_parts_progress_is_that_of_the_whole_and_it_can_be_cancelled():
    seen, cancel = [], Event()
    third_of_four = Monitor(lambda *step: seen.append(step), cancel).part(2, 4)
    third_of_four.step("Sorting")
    third_of_four.step("Reading", 0.5)
    assert seen == [("Sorting", 0.5), ("Reading", 0.625)]
    cancel.set()
    with pytest.raises(Cancelled):
        third_of_four.check()


def test_going_along_many_items_shows_progress_and_stops_soon():
    seen, cancel, done = [], Event(), []

    def stop_at_half(stage, fraction):
        seen.append(fraction)
        if fraction >= 0.5:
            cancel.set()

    with pytest.raises(Cancelled):
        done.extend(Monitor(stop_at_half, cancel).along(range(10_000), "Sorting"))
    assert done == list(range(len(done)))
    assert 5000 <= len(done) <= 5100
    assert seen == sorted(seen)
