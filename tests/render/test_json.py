import json

import numpy as np
import pytest
from msgspec import Struct

from npu_tui.render.document.json import LazyList, as_plain_data, copied, json_pieces, to_json


@pytest.mark.parametrize("entries", [[], [1], [{"a": [1, {"b": "two\nlines"}], "c": {}}, [], None]])
def test_a_lazy_list_is_written_as_a_plain_one_would_be(entries):
    document = {"first": {"x": [1]}, "list": LazyList(len(entries), entries.__getitem__), "last": []}
    plain = {**document, "list": entries}
    assert to_json(document).decode() == json.dumps(plain, indent=2) + "\n"
    assert as_plain_data(document) == plain


def test_an_entry_is_written_before_the_next_is_built():
    built = []
    pieces = json_pieces({"list": LazyList(3, lambda index: built.append(index) or f"entry {index}")})
    next(piece for piece in pieces if b"entry 1" in piece)
    assert built == [0, 1]


def test_entries_may_hold_numpy_numbers_and_names_that_are_no_utf_8():
    entries = [np.int64(3), float("nan"), "caf\udce9"]
    document = {"list": LazyList(3, entries.__getitem__)}
    assert json.loads(to_json(document)) == as_plain_data(document) == {"list": [3, None, "caf\\udce9"]}


def test_a_copy_takes_only_its_own_fields():
    class Parts(Struct):
        real: float
        imag: float

    assert copied(Parts, 3 + 4j, imag=5) == Parts(3, 5)
