import io
import json
import re

import msgspec
import pytest
from rich.console import Console

from npu_tui.render.dependencies.blocks import loop_blocks, path_blocks, what_if_blocks
from npu_tui.render.dependencies.json import path_json, what_if_json
from npu_tui.render.document.html import to_html
from npu_tui.render.document.terminal import to_terminal
from npu_tui.render.drawing.palette import load_palette
from npu_tui.service.assess.dependencies import Speedup, critical_path, find_loop, what_if
from tests.analysis.dependencies.handmade import TWO_TILES, Op, pipe_trace, trace_of

FASTER = [Speedup("MTE2", 2)]
PALETTE = load_palette()


def _text(blocks, width=42):
    console = Console(file=io.StringIO(), width=width)
    console.print(to_terminal(blocks, PALETTE))
    return console.file.getvalue()


def _words(blocks, width=42):
    return " ".join(_text(blocks, width).split())


@pytest.fixture
def trace(tmp_path):
    return trace_of(tmp_path, TWO_TILES)


@pytest.fixture
def looping(tmp_path):
    ops = [
        Op(pipe, "", n + at, n + at + 400)
        for n in range(0, 5000, 1000)
        for pipe, at in (("MTE2", 0), ("VECTOR", 400))
    ]
    return pipe_trace(tmp_path, ops)


@pytest.mark.parametrize("width", [42, 78, 130])
def test_the_path_shows_each_time_whole_at_any_width(trace, width):
    lines = _text(path_blocks(trace, critical_path(trace)), width).splitlines()
    rows = {line.split()[0]: line.split()[1:4] for line in lines if "% " in line}
    assert rows["MTE2"] == rows["MOV_OUT_TO_UB"] == rows["add.cpp:41"] == ["2000", "cycles", "71%"]
    assert "Matched 3 flag pairs." in lines


def test_unmatched_flags_are_shown(tmp_path):
    trace = trace_of(tmp_path, TWO_TILES[:8] + TWO_TILES[9:])
    assert "(!) 1 set without a wait." in _words(path_blocks(trace, critical_path(trace)))


def test_a_what_if_says_whether_it_is_a_prediction(tmp_path, trace, looping):
    broken = trace_of(tmp_path, TWO_TILES[:6] + TWO_TILES[8:])
    predicted, bounded, refused = (
        _words(what_if_blocks(t, what_if(t, FASTER))) for t in (trace, looping, broken)
    )
    assert predicted.startswith("MTE2=2: predicted 1.55x Recorded 2803 cycles Predicted 1803 cycles")
    assert "shared bandwidth and caches" in predicted
    assert bounded.startswith("MTE2=2: bounds 1.26x to 1.26x")
    assert refused.startswith("MTE2=2: no prediction")


def test_a_loop_is_shown_with_its_parts(looping):
    loop = find_loop(looping, looping.cores[0].name)
    shown = _words(loop_blocks(looping, loop))
    assert shown.startswith("5 iterations, one every 1.00 us")
    assert re.search(r"prologue 0.400 us 8% \S+ steady state 4.40 us 92%", shown)


def test_json_is_in_the_unit_of_the_trace(tmp_path):
    trace = trace_of(tmp_path, TWO_TILES, "begin-end")
    path = json.loads(json.dumps(path_json(trace, critical_path(trace))))
    assert path["length"] == pytest.approx(2800 / 1800, abs=1e-5)
    assert path["by_line"] == pytest.approx(
        {"/src/add.cpp:41": 2000 / 1800, "/src/add.cpp:52": 800 / 1800}, abs=1e-5
    )
    result = json.loads(msgspec.json.encode(what_if_json(trace, what_if(trace, FASTER))))
    assert result["speedup"] == pytest.approx(2803 / 1803, rel=1e-4)


def test_bounds_are_never_a_speedup(looping):
    result = what_if_json(looping, what_if(looping, FASTER))
    assert (result["kind"], result["speedup"], result["speedup_bounds"]) == ("bounds", None, [48 / 38] * 2)
    assert path_json(looping, None) is None


def test_names_from_the_file_stay_text(tmp_path):
    name = "[red]<b>\x1b[2J"
    trace = trace_of(tmp_path, [op._replace(name=name) if op.name == "VADD" else op for op in TWO_TILES])
    path = critical_path(trace)
    assert "[red]<b>?[2J" in _text(path_blocks(trace, path))
    page = to_html("", path_blocks(trace, path) + what_if_blocks(trace, what_if(trace, FASTER)))
    assert "[red]&lt;b&gt;?[2J" in page
    assert "predicted 1.55x" in page
