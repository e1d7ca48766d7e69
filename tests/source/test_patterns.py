import pytest

from npu_tui.model.chips import FAMILIES
from npu_tui.source import patterns
from tests.source.kernels import read, wrapped

ROWS = [(row, language) for row in patterns.PATTERNS for language in row.examples]
EMPTY = {"ascendc": "", "triton": "pass", "tilelang": "pass"}


@pytest.mark.parametrize(("row", "language"), ROWS, ids=[f"{row.find.__name__}-{each}" for row, each in ROWS])
def test_each_row_matches_its_example(row, language, monkeypatch):
    texts = wrapped(language, row.examples[language])
    if row.kind == "place":
        monkeypatch.setattr(patterns, "PATTERNS", [row])
    levers = read(texts, chip=FAMILIES["a2"], pipes_overlap=row.kind == "in-place").levers
    for lever in row.levers.split():
        found = {"place": levers[lever].places, "cue": levers[lever].cue, "in-place": levers[lever].in_place}
        assert found[row.kind]
        if row.kind != "place":
            assert found[row.kind].pattern == row.find.__name__


@pytest.mark.parametrize("language", EMPTY)
def test_an_empty_kernel_has_no_cue_and_nothing_in_place(language):
    levers = read(wrapped(language, EMPTY[language])).levers
    assert [lever for lever, found in levers.items() if found.cue or found.in_place] == []
