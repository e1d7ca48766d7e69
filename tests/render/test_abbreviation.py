import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from npu_tui.model.abbreviation import clipped, shorten_names


@pytest.mark.parametrize("width", [8, 9, 12])
def test_names_that_begin_alike_still_differ_when_cut(width):
    names = [f"{variant}_b{batch}" for variant in ("ascendc", "pytorch_npu") for batch in (1, 16, 2, 32)]
    assert len(set(shorten_names(names, width))) == len(names)


@given(st.lists(st.text("ab_1算", max_size=12), max_size=6), st.integers(1, 14))
def test_a_name_fits_its_column_and_is_whole_where_it_can_be(names, width):
    for name, short in zip(names, shorten_names(names, width), strict=True):
        assert cell_len(short) <= width
        assert short == name or cell_len(name) > width


@given(st.text(), st.integers(4, 40))
def test_clipped_text_keeps_to_its_bytes(text, most):
    assert len(clipped(text, most).encode()) <= most
