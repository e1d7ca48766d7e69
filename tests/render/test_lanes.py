import pytest
from hypothesis import given
from hypothesis import strategies as st

from npu_tui.model.units import byte_size, microseconds, percent
from npu_tui.render.drawing.glyphs import TO_ASCII, sparkline
from npu_tui.render.drawing.lanes import TimeCells, as_text, lane_glyphs, ruler
from npu_tui.render.drawing.palette import load_palette, theme_names
from npu_tui.service.runs.captures import open_captures
from tests.ui.traces import write_trace


def vector_lane(folder, events):
    trace = open_captures(write_trace(folder, [("VECTOR", *event) for event in events]))[0].kernels[0].trace
    return trace, trace.cores[0].lanes[0]


def test_a_cell_shows_edges_density_waits_and_bubbles(tmp_path):
    dense = [("V", 240 + 20 * at, 10) for at in range(4)]
    events = [("V", 40, 160), *dense, ("WAIT_FLAG", 320, 80), ("SET_FLAG", 490, 1), ("V", 570, 0)]
    trace, lane = vector_lane(tmp_path, events)
    assert as_text(lane_glyphs(trace, [lane], TimeCells.across(0, 80, 9), [(0, 480)])) == "▐█▌▄╌·╷▏ "


@given(
    st.lists(st.tuples(st.integers(0, 9999), st.integers(0, 3)), min_size=1, max_size=5), st.integers(5, 200)
)
def test_a_short_event_never_vanishes(tmp_path_factory, events, width):
    trace, lane = vector_lane(tmp_path_factory.mktemp("short"), [("V", *event) for event in events])
    cells = TimeCells.across(0, 10_004 / width, width)
    drawn = as_text(lane_glyphs(trace, [lane], cells, [None]))
    assert all(drawn[cells.end.searchsorted(start, "right")] != " " for start, _ in events)


def test_the_ruler_puts_round_times_where_they_are(tmp_path):
    trace, _ = vector_lane(tmp_path, [("V", 0, 1000)])
    assert ruler(trace, 150, 10, 30) == "     ▏200 cy   ▏300 cy        "


def test_rounding_never_claims_none_or_all():
    assert list(map(percent, (0, 0.2, 49.6, 99.97, 100, None))) == ["0%", "<1%", "50%", "99.9%", "100%", "-"]
    assert list(map(microseconds, (0.0005, 41.23, 25_000, None))) == ["0.500 ns", "41.2 us", "25.0 ms", "-"]
    assert byte_size(1536) == "1.50 KiB"


def test_a_sparkline_keeps_the_peak_of_what_a_cell_covers():
    assert sparkline([1, 1, 1, 8, 1, 1], 3) == "▁█▁"


def test_ascii_tells_work_wait_and_bubble_apart():
    assert "█╌· ".translate(TO_ASCII) == "#-. "


@pytest.mark.parametrize("name", theme_names())
def test_a_theme_has_every_role_and_a_colour_for_each_pipe(name):
    colours = load_palette(name).colours
    assert set(colours) == set(load_palette().colours)
    assert len({colour for role, colour in colours.items() if role.isupper()}) == 7
