import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from npu_tui.analysis.intervals import clip, gaps, shared, union
from npu_tui.model.intervals import Intervals

TIMES = st.integers(0, 60)
PAIRS = st.lists(st.tuples(TIMES, TIMES), max_size=8)


def merged(pairs):
    start, end = np.array(pairs, np.int64).reshape(-1, 2).T
    return Intervals.merged(start, end)


def ticks(pairs):
    return {tick for start, end in pairs for tick in range(start, end)}


def ticks_of(intervals):
    assert (intervals.start < intervals.end).all()
    assert (intervals.end[:-1] < intervals.start[1:]).all()
    return ticks(zip(intervals.start, intervals.end, strict=True))


@given(PAIRS, TIMES, TIMES)
def test_merging_covering_clipping_and_gaps_agree_with_sets(pairs, start, end):
    intervals, covered, window = merged(pairs), ticks(pairs), set(range(start, end))
    assert (ticks_of(intervals), intervals.total) == (covered, len(covered))
    assert intervals.covered(start, max(start, end)) == len(covered & window)
    assert ticks_of(clip(intervals, start, end)) == covered & window
    assert ticks_of(gaps(clip(intervals, start, end), start, end)) == window - covered


@given(PAIRS, PAIRS)
def test_union_and_intersection_agree_with_sets(first, second):
    assert ticks_of(union([merged(first), merged(second)])) == ticks(first) | ticks(second)
    assert shared(merged(first), merged(second)) == len(ticks(first) & ticks(second))
