import re
from xml.etree import ElementTree

from markdown_it import MarkdownIt

from npu_tui.analysis.bubbles import trace_stats
from npu_tui.render.document.blocks import Bullets, Fields
from npu_tui.render.document.markdown import to_markdown
from npu_tui.render.drawing.pictures import core_picture
from npu_tui.service.runs.captures import open_captures
from tests.ui.traces import write_trace


def picture(folder, events):
    trace = open_captures(write_trace(folder, events))[0].kernels[0].trace
    return core_picture(trace, trace_stats(trace)[0]).svg()


def texts(svg, tag):
    return [each.text for each in ElementTree.fromstring(svg).iter(tag)]


def test_a_name_is_written_where_it_fits_and_always_on_hover(tmp_path):
    name = "</title><script>&"
    svg = picture(tmp_path, [("VECTOR", name, 0, 990), ("VECTOR", "TINY", 995, 5)])
    assert name in texts(svg, "text")
    assert "TINY" not in texts(svg, "text")
    assert {f"{name}: 990 cycles at cycle 0", "TINY: 5 cycles at cycle 995"} <= set(texts(svg, "title"))


def test_a_crowd_is_counted_by_stretches_and_its_long_events_keep_their_names(tmp_path):
    events = [("VECTOR", "VADD", 3 * at, 2) for at in range(10_000)] + [("VECTOR", "LONG", 30_000, 9000)]
    svg = picture(tmp_path, events)
    assert sum(map(int, re.findall(r">(\d+) events? starts? here", svg.replace(",", "")))) == 10_001
    assert "LONG" in texts(svg, "text")
    assert len(svg) < 20_000


def test_a_stretch_is_named_for_the_kind_with_the_most_time_not_the_longest_event(tmp_path):
    events = [("VECTOR", f"small(r0t{at})", 10 * at, 3) for at in range(4000)] + [("VECTOR", "ONE", 4, 5)]
    assert "ONE" not in picture(tmp_path, events)


def test_copies_that_overlap_both_have_their_name(tmp_path):
    svg = picture(tmp_path, [("MTE2", "FIRST", 0, 900), ("MTE2", "SECOND", 1, 900)])
    assert {"FIRST", "SECOND"} <= set(texts(svg, "text"))


def test_markdown_lists_parse_as_lists():
    blocks = [Fields([("1.", "first"), ("2.", "second"), ("+", "the rest")]), Bullets(["a"])]
    page = MarkdownIt().render(to_markdown(blocks)).replace("\n", "")
    assert page == "<ol><li>first</li><li>second</li></ol><ul><li>the rest</li></ul><ul><li>a</li></ul>"
