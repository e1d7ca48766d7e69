import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from npu_tui.analysis import levels
from npu_tui.analysis.levels import event_on, events_on, find_levels
from npu_tui.analysis.range_totals import range_totals
from npu_tui.service.runs.captures import open_captures
from tests.ui.traces import write_trace

SPANS = st.lists(st.tuples(st.integers(0, 60), st.integers(1, 30)), min_size=1, max_size=25)


def traced(folder, events):
    return open_captures(write_trace(folder, events))[0].kernels[0].trace


def vector_levels(folder, spans):
    trace = traced(folder, [("VECTOR", "V", *span) for span in spans])
    return trace, find_levels(trace, trace.cores[0].lanes[0])


@given(SPANS)
def test_each_event_takes_the_first_free_level(tmp_path_factory, spans):
    trace, found = vector_levels(tmp_path_factory.mktemp("levels"), spans)
    start, end = trace.events.start.tolist(), trace.events.end.tolist()
    free_from, expected = [], {}
    for event in sorted(range(len(start)), key=lambda event: (start[event], -end[event])):
        level = next((at for at, free in enumerate(free_from) if free <= start[event]), len(free_from))
        free_from[level : level + 1], expected[event] = [end[event]], level
    assert len(found.levels) == (len(free_from) if len(free_from) > 1 else 0)
    assert all(expected[event] == at for at, level in enumerate(found.levels) for event in level.events)
    assert found.of_event.tolist() == [expected[event] for event in range(len(found.of_event))]


def test_a_callee_written_before_its_caller_lies_under_it(tmp_path):
    _, found = vector_levels(tmp_path, [(0, 10), (0, 100), (20, 30), (25, 5)])
    assert found.of_event.tolist() == [1, 0, 1, 2]
    assert events_on(found.levels, np.array([5, 15, 27])).tolist() == [[1, 1, 1], [0, -1, 2], [-1, -1, 3]]
    assert event_on(found.levels[1:], 12, 22, near=15) == 2
    assert event_on(found.levels[2:], 12, 22, near=15) is None


def test_the_last_level_takes_all_that_is_deeper(tmp_path, monkeypatch):
    monkeypatch.setattr(levels, "MOST_LEVELS", 2)
    _, found = vector_levels(tmp_path, [(0, 100), (10, 80), (20, 10)])
    assert found.of_event.tolist() == [0, 1, 1]
    assert found.levels[1].spans.end.tolist() == [20, 30]


def test_a_range_adds_up_its_work_cut_at_its_ends(tmp_path):
    trace = traced(
        tmp_path,
        [
            ("MTE2", "LOAD", 0, 100),
            ("MTE2", "LOAD", 50, 200),
            ("MTE2", "LOAD", 200, 50),
            ("MTE2", "LOAD", 400, 10),
            ("VECTOR", "WAIT_FLAG", 100, 100),
            ("VECTOR", "VADD", 370, 100),
        ],
    )
    totals = range_totals(trace, (100, 400), "name", trace.cores)
    rows = [(each.place, each.label, each.count, each.total, each.mean, each.longest) for each in totals]
    assert rows == [("MTE2", "LOAD", 2, 200, 100, 150), ("VECTOR", "VADD", 1, 30, 30, 30)]
    assert trace.events.start[totals[0].events].tolist() == [50, 200]
    assert range_totals(trace, (260, 300), "name", trace.cores) == []
