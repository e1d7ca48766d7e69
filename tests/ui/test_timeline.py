import pytest
from rich.cells import cell_len

from npu_tui.ui.internals.screen import screen_lines
from tests.ui.driving import SMALL, exploring
from tests.ui.traces import SERIAL, write_trace


@pytest.fixture
def serial(tmp_path):
    return write_trace(tmp_path, SERIAL)


async def test_zoom_goes_down_to_a_cycle_and_back_to_the_whole(serial):
    async with exploring(serial) as user:
        await user.press(*"w" * 9)
        assert user.timeline.step == 1 / 8
        assert user.timeline.start < 500 < user.timeline.start + user.timeline.length
        start = user.timeline.start
        await user.press("d")
        assert user.timeline.start > start
        await user.press("a")
        assert user.timeline.start == pytest.approx(start)
        await user.press("0")
        assert (user.timeline.start, user.timeline.length) == (0, 1000)
        await user.press("backspace")
        assert user.timeline.step == 1 / 8


async def test_b_hops_through_the_bubbles_between_tiles_before_the_start_and_the_end(serial):
    async with exploring(serial) as user:
        visited = []
        for key in "bbbB":
            await user.press(key)
            visited.append(user.timeline.bubble)
        assert visited == [(400, 500), (0, 300), (800, 1000), (0, 300)]
        await user.sees("bubble of 300 cycles at cycle 0, while MTE2 runs")


async def test_an_event_hidden_under_another_is_reached(tmp_path):
    events = [("VECTOR", "LONG", 0, 1000), ("VECTOR", "TWIN", 0, 1000), ("VECTOR", "INNER", 10, 0)]
    async with exploring(write_trace(tmp_path, events)) as user:
        names = []
        for key in "...,":
            await user.press(key)
            names.append(user.timeline.trace.name_of(user.timeline.event))
        assert names == ["LONG", "TWIN", "INNER", "TWIN"]
        await user.press("enter")
        await user.sees("note     n1")


async def test_a_range_rescopes_bubbles_and_occupancy(serial):
    async with exploring(serial) as user:
        assert "VECTOR idle 60%" in user.screen
        user.timeline.put_cursor(300)
        await user.press("m")
        user.timeline.put_cursor(800)
        await user.press("m")
        assert "Bubbles: VECTOR idle 20%, 500 cycles range" in user.screen
        assert "VECTOR   80%" in user.screen
        await user.press("f")
        assert user.timeline.length == pytest.approx(650)
        await user.press("escape")
        assert "Bubbles: VECTOR idle 60%" in user.screen


async def test_find_steps_through_matches_and_wraps(serial):
    async with exploring(serial) as user:
        await user.press("/")
        await user.type("load", "enter")
        starts = [user.timeline.extent_of(user.timeline.event)[0]]
        for key in "nnN":
            await user.press(key)
            starts.append(user.timeline.extent_of(user.timeline.event)[0])
        assert starts == [0, 400, 0, 400]
        assert "░" in user.screen
        await user.press("escape", "/")
        await user.type("nothing", "enter")
        assert "No event matches 'nothing'" in user.screen
        assert "░" not in user.screen


async def test_cores_fold_and_the_list_scrolls(samples):
    async with exploring(samples / "add-single-buffer", size=SMALL) as user:
        await user.press("space")
        assert "▸ group0.veccore0" in user.screen
        assert "group5.veccore1" not in user.screen
        await user.press("pagedown", "pagedown", "space")
        assert "▾ group5.veccore1" in user.screen
        assert "group0.veccore0" not in user.screen


async def test_the_mouse_selects_drags_and_folds(serial):
    async with exploring(serial) as user:
        widget, state = user.explorer.timeline.timeline, user.timeline
        left = widget.size.width - 1 - state.width
        vector_row = 2 + state.line_of[2] + state.thickness - 1
        await user.pilot.click(widget, (left + state.width * 65 // 100, vector_row))
        await user.settle()
        assert state.trace.name_of(state.event) == "VMUL"
        await user.pilot.mouse_down(widget, (left + state.width // 10, vector_row))
        await user.pilot.hover(widget, (left + state.width // 2, vector_row))
        await user.pilot.mouse_up(widget, (left + state.width // 2, vector_row))
        await user.settle()
        assert state.window == pytest.approx((100, 500), abs=15)
        await user.pilot.click(widget, (3, 2))
        assert not state.unfolded


async def test_y_copies_the_event_and_the_finding(serial):
    async with exploring(serial) as user:
        await user.press(".", "y")
        assert "event: VADD (work)" in user.app.clipboard
        assert "duration: 100 cycles" in user.app.clipboard
        await user.press("tab", "y")
        assert "L1_SERIAL_NO_OVERLAP" in user.app.clipboard


async def test_text_from_a_file_stays_text_and_stays_aligned(tmp_path):
    names = ["tile[i]", "[/x][bold]", "加法算子", "\x1b[2Jwipe"]
    path = write_trace(
        tmp_path, [("VECTOR", name, 100 * at, 100) for at, name in enumerate(names)], "[red]核.json"
    )
    async with exploring(path) as user:
        assert all(name in user.screen for name in (*names[:3], "?[2Jwipe", "[red]核"))
        for _ in range(5):
            await user.press("L", "l")
            lines = [strip.text for strip in screen_lines(user.app.screen)]
            assert {cell_len(line) for line in lines} == {160}
            assert "\x1b" not in user.screen


async def test_a_wait_is_followed_to_its_cause_and_back(samples):
    async with exploring(samples / "simulator-add") as user:
        await user.press("b", "b")
        bubble = user.timeline.bubble
        await user.sees("VECTOR waits for MTE2's copy at add_custom.cpp:47")
        await user.press("[")
        assert user.timeline.lane.name == "MTE2"
        assert user.timeline.trace.lane_of(user.timeline.marked)[1].name == "VECTOR"
        first_cause = user.timeline.event
        await user.press("[", "]")
        assert user.timeline.event == first_cause
        await user.press("]")
        assert (user.timeline.lane.name, user.timeline.bubble) == ("VECTOR", bubble)


async def test_the_critical_path_dims_the_rest_and_what_if_predicts(samples):
    async with exploring(samples / "simulator-add") as user:
        await user.press("c")
        assert "Work on the path explains" in user.screen
        assert "░" in user.screen
        await user.press("c")
        assert "Critical path" not in user.screen
        await user.press("W")
        await user.type("MTE2=2", "enter")
        assert "MTE2=2: predicted 1.19x" in user.screen


async def test_a_trace_without_dependencies_gets_a_loop_and_no_path(samples):
    async with exploring(samples / "add-single-buffer") as user:
        await user.press("c")
        assert "there is no path" in user.screen
        assert user.timeline.spotlight is None
        await user.press("t")
        assert user.timeline.length == pytest.approx(1.2 * 1.52e6, rel=0.05)


async def test_the_bubble_that_the_cursor_starts_in_is_explained_too(tmp_path):
    async with exploring(
        write_trace(tmp_path, [("MTE2", "MOV", 0, 300), ("VECTOR", "VADD", 300, 100)])
    ) as user:
        await user.press("l")
        (line,) = (line for line in user.screen.splitlines() if "bubble of 300 cycles" in line)
        assert "while MTE2 runs" in line.partition("│")[0]
