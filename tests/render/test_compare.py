import json

import pytest
from rich.console import Console

from npu_tui.render.compare.blocks import comparison_blocks, pair_blocks
from npu_tui.render.compare.json import comparison_json
from npu_tui.render.compare.words import gain, grounds
from npu_tui.render.document.html import to_html
from npu_tui.render.document.json import to_json
from npu_tui.render.document.markdown import to_markdown
from npu_tui.render.document.terminal import to_terminal
from npu_tui.render.drawing.palette import load_palette
from npu_tui.service.compare.two_runs import compare
from tests.workspace.tiny import capture, kernel

HOSTILE = "[red]<script>|\x1b[2J"


def text_of(renderable, width=78):
    console = Console(width=width, color_system=None)
    with console.capture() as captured:
        console.print(renderable)
    return captured.get()


def formats(comparison):
    blocks = comparison_blocks(comparison, complete=True)
    return text_of(to_terminal(blocks, load_palette())), to_markdown(blocks), to_html("", blocks)


@pytest.fixture(scope="module")
def buffered(samples):
    return compare(samples / "add-single-buffer", samples / "add-double-buffer")


@pytest.mark.parametrize(
    ("speedup", "words"),
    [
        (1.84, "1.84x faster"),
        (0.5, "2.00x slower"),
        (1 / 1.0065, "0.65% slower"),
        (1 / 0.95, "5.0% faster"),
        (1, "no change"),
    ],
)
def test_a_change_is_worded_by_its_size(speedup, words):
    assert gain(speedup) == words


@pytest.mark.parametrize("width", [78, 130])
def test_the_decision_comes_first_and_nothing_is_cut(buffered, width):
    text = text_of(to_terminal(pair_blocks(buffered.pairs[0]), load_palette("light")), width)
    assert text.splitlines()[1].split()[1:4] == ["KEEP", f"{buffered.speedup:.2f}x", "faster"]
    assert "…" not in text


def test_every_format_says_that_one_launch_is_weak_and_the_data_synthetic(buffered):
    for text in formats(buffered):
        assert all(word in text.lower() for word in ("keep", "too few launches", "synthetic", "unknown"))


@pytest.mark.parametrize(
    ("base", "new", "options", "words"),
    [
        ([1000] * 10, [1010] * 10, {}, "95% interval 0.9901x to 0.9901x. That is beyond the 0.40%"),
        ([1000] * 10, [1010] * 10, {"min_change": 0.02}, "A change under 2% is ignored"),
        ([100] * 10, [101] * 10, {}, "can differ by 1.5%. To decide, collect both runs with --repeat 5."),
        ([100], [101], {}, "can differ by 5.0%. To decide, collect both runs with --repeat 5, and with 10"),
        ([80, 120, 130], [90, 100, 125], {}, "The launches vary by that much"),
    ],
)
def test_the_grounds_of_a_decision_are_said(base, new, options, words):
    assert words in grounds(
        compare([capture(kernel(*base))], [capture(kernel(*new))], **options).pairs[0].outcome
    )


@pytest.mark.parametrize("others", [(), (kernel(3, name="other"),)])
def test_a_name_from_a_file_stays_text(others):
    sides = ([capture(kernel(time, name=HOSTILE), *others, path=f"/{HOSTILE}")] for time in (2, 1))
    text, markdown, html = formats(compare(*sides))
    assert "[red]<script>|?[2J" in text
    assert "<script>" not in markdown + html
    assert "\x1b" not in text + markdown + html


def test_a_table_of_pairs_has_its_mean_and_what_was_left_out():
    base = capture(kernel(8, name="a"), kernel(2, name="b"), kernel(1, name="lonely"))
    for text in formats(compare([base], [capture(kernel(2, name="a"), kernel(2, name="b"))])):
        assert "geometric mean 2.00x over 2 pairs" in text
        assert "4.000x" in text
        assert "lonely: the other run has no kernel of this name" in text


def test_json_has_the_promised_keys_and_null_for_the_unknown(buffered):
    document = json.loads(to_json(comparison_json(buffered)))
    (pair,) = document["pairs"]
    assert (document["schema"], document["new"]["synthetic"]) == ("npu-tui.compare/1", True)
    assert (pair["speedup"], pair["decision"], pair["interval"]) == (
        pair["base"]["median"] / pair["new"]["median"],
        "KEEP",
        None,
    )
    assert {"name": "precision", "base": None, "new": None, "status": "unknown", "strict": True} in pair[
        "conditions"
    ]
    keys = {name: [row["key"] for row in pair["changes"][name]] for name in ("cores", "bubbles")}
    assert keys["cores"] == ["blocks", "working_cores.vector", "longest_core.vector"]
    assert {"main_idle", "idle_while.MTE2", "overlap", "hidden"} <= set(keys["bubbles"])
