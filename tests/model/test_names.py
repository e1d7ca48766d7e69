"""Chips, pipes, text and numbers as people write and read them."""

import pytest

from npu_tui.model import units
from npu_tui.model.chips import find_chip, parse_soc
from npu_tui.model.errors import UsageError
from npu_tui.model.pipes import pipe_named
from npu_tui.model.text import natural_key, printable


@pytest.mark.parametrize(
    ("name", "family", "vector_cores"),
    [
        ("Ascend910B3", "a2", 40),
        ("910b1", "a2", 48),
        ("A2", "a2", None),
        ("Ascend910_9391", "a3", 48),
        ("Ascend 950PR", "a5", None),
        ("910A5", "a5", None),
        ("Ascend310P3", "310p", 8),
    ],
)
def test_chips_are_found_however_they_are_spelled(name, family, vector_cores):
    chip = find_chip(name)
    assert (chip.family, chip.cores("vector")) == (family, vector_cores)


def test_an_unknown_chip_is_a_usage_error():
    with pytest.raises(UsageError, match="unknown SoC 'h100'"):
        parse_soc("h100")


def test_sub_lanes_fold_into_their_pipe():
    names = ("PIPE_V", "RVECLD", "scalar_ldst", "Fixpipe", "mac", "FLOWCTRL", "PUSHQ")
    assert list(map(pipe_named, names)) == ["VECTOR", "VECTOR", "SCALAR", "FIXP", "CUBE", None, None]


def test_text_is_one_harmless_line():
    assert printable("a\x1b[0m\n核\u202e") == "a?[0m 核?"
    assert sorted(["core10", "core2", "core"], key=natural_key) == ["core", "core2", "core10"]


@pytest.mark.parametrize(
    ("format_", "value", "text"),
    [
        (units.percent, 0.2, "<1%"),
        (units.percent, 99.97, "99.9%"),
        (units.percent, None, "-"),
        (units.microseconds, 0.05, "50.0 ns"),
        (units.microseconds, 41.24, "41.2 us"),
        (units.microseconds, 810_000, "810 ms"),
        (units.microseconds, float("nan"), "-"),
        (units.times, 1.845001, "1.85x"),
        (units.byte_size, 1536, "1.50 KiB"),
    ],
)
def test_figures_never_claim_none_or_all_by_rounding(format_, value, text):
    assert format_(value) == text
