"""The fuzzers' checks, on a fixed set of mutations."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fuzz.targets import TARGETS, check

VALUES = [b"", b"0", b"-1", b"1e308", b"1e-308", b"9e29", b"1e999", b"9" * 25, b"NaN", b"null", b"NA", b"[]"]
PIECES = st.sampled_from([*VALUES, b'"', b"\\", b",", b"},{", b"]", b"\n", b"\xff", b"\0"]) | st.binary(
    max_size=3
)
EDITS = st.lists(st.tuples(st.integers(0, 10**4), st.booleans(), PIECES), min_size=1, max_size=4)


def mutated(content, edits):
    """Each edit replaces a number, or overwrites bytes in place, which keeps binary framing intact."""
    for position, is_number, piece in edits:
        spans = [match.span() for match in re.finditer(rb"[0-9.]+", content)]
        at = position % len(content)
        start, end = spans[position % len(spans)] if is_number and spans else (at, at + len(piece))
        content = content[:start] + piece + content[end:]
    return content


@pytest.mark.parametrize("name", TARGETS)
@settings(max_examples=60)
@given(seed=st.integers(0, 99), edits=EDITS)
def test_mutated_input_opens_or_is_refused(name, tmp_path, seed, edits):
    seeds = TARGETS[name].seeds
    check(name, mutated(seeds[seed % len(seeds)], edits), tmp_path)
