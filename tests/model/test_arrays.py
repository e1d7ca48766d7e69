import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from npu_tui.model.arrays import highest, known_median, median, quartiles, unique

NUMBERS = st.lists(st.floats(0, 1e9), min_size=1, max_size=70)


@given(NUMBERS)
def test_they_agree_with_numpy(numbers):
    values = np.array(numbers)
    assert median(values) == known_median(np.append(values, [np.nan, np.inf])) == np.median(values)
    assert quartiles(values) == pytest.approx(np.percentile(values, [25, 50, 75]))
    assert highest(np.concatenate([[np.nan], values, [np.nan]])) == values.max()
    assert unique(values).tolist() == sorted(set(numbers))


@pytest.mark.parametrize("count", [0, 3, 100])
def test_unknown_values_have_no_median(count):
    assert known_median(np.full(count, np.nan)) is None
