"""Lanes that open, the dense overview, connectors, ranges, source lines and enlarged panes."""

import json
import re

import pytest
from rich.cells import cell_len

from npu_tui.render.drawing.glyphs import TO_ASCII
from npu_tui.ui.internals.screen import screen_lines
from npu_tui.ui.timeline import layout, widget
from tests.ui.driving import SMALL, exploring
from tests.ui.traces import SERIAL, write_trace

COPIES = [("MTE2", "FIRST", 0, 600), ("MTE2", "SECOND", 200, 600), ("VECTOR", "VADD", 800, 200)]
DEEP = [("VECTOR", f"CALL{depth}", 10 * depth, 1000 - 20 * depth) for depth in range(20)]
FLAG = {"detail": "PIPE:MTE2, TRIGGER PIPE:VEC, FLAG ID:0,"}
HANDED_OVER = [
    ("MTE2", "LOAD", 0, 499),
    ("MTE2", "SET_FLAG", 498, 1),
    ("VECTOR", "WAIT_FLAG", 499, 1),
    ("VECTOR", "VADD", 500, 500),
]


@pytest.fixture(autouse=True)
def thin_bars(monkeypatch):
    """These tests read a row from one line. test_first_screen.py has the thick bars."""
    monkeypatch.setattr(layout.Layout, "_thickness", lambda self, blocks: 1)


def find(user, text):
    """The line and the column where it first is."""
    return next((y, line.index(text)) for y, line in enumerate(user.screen.splitlines()) if text in line)


def selected(user):
    return user.timeline.trace.name_of(user.timeline.event)


def colour_of(user, text):
    return next(
        part.style.color for line in screen_lines(user.app.screen) for part in line if part.text == text
    )


def write_swimlane(folder, cores, counters=()):
    """Core `n` runs `load` from `n` to `n + 20` us, and `add` from 100 to 140."""
    events = [{"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "Machine View"}}]
    for core in range(cores):
        lane = {"pid": 1, "tid": core}
        events.append({"ph": "M", "name": "thread_name", "args": {"name": f"AIV_{core}"}, **lane})
        for name, start, length in (("load", core, 20), ("add", 100, 40)):
            task = {"name": f"0-0-{core}-1-{start}({name})", "args": {"taskId": 2 * core + (name == "add")}}
            events.append({"ph": "X", "ts": start, "dur": length, "cat": "event", **lane, **task})
    events += [
        {"ph": "C", "name": "ready", "pid": 1, "ts": at, "args": {"size": size}} for at, size in counters
    ]
    (folder / "merged_swimlane.json").write_text(json.dumps({"traceEvents": events}))
    return folder / "merged_swimlane.json"


@pytest.mark.parametrize("at_once_up_to", [100, 0], ids=["at once", "in a worker"])
async def test_overlapping_copies_get_a_row_each_until_v_closes_the_lane(
    tmp_path, monkeypatch, at_once_up_to
):
    monkeypatch.setattr(widget, "_LEVELS_AT_ONCE_UP_TO", at_once_up_to)
    async with exploring(write_trace(tmp_path, COPIES)) as user:
        assert find(user, "SECOND")[0] == find(user, "FIRST")[0] + 1
        user.timeline.put_cursor(400)
        names = []
        for key in "kk":
            await user.press(key)
            names.append(selected(user))
        assert names == ["SECOND", "FIRST"]
        await user.press("v")
        assert find(user, "SECOND")[0] == find(user, "FIRST")[0] == find(user, "+1")[0]


async def test_levels_without_room_share_the_last_row_and_v_opens_them_all(tmp_path):
    async with exploring(write_trace(tmp_path, DEEP), size=SMALL) as user:
        rows = user.timeline.height - 1
        assert find(user, f"CALL{rows - 1}")[0] == find(user, f"+{20 - rows}")[0]
        await user.press("v", "pagedown", "pagedown", "pagedown")
        assert "CALL19" in user.screen


async def test_a_highlight_leaves_out_what_only_overlaps_a_match(tmp_path):
    async with exploring(write_trace(tmp_path, COPIES)) as user:
        first = find(user, "FIRST")[0]
        await user.press("/")
        await user.type("second", "enter")
        dimmed, lit = (line[:100] for line in user.screen.splitlines()[first : first + 2])
        assert ("░" in dimmed, "█" in dimmed, "░" in lit) == (True, False, False)


async def test_neighbours_in_a_row_are_told_apart_in_ascii_too(tmp_path):
    async with exploring(write_trace(tmp_path, [("VECTOR", "V", 250 * at, 250) for at in range(4)])) as user:
        line = user.screen.splitlines()[user.timeline.line_of[1] + 4][:105]
        assert len(re.findall("#+", line.translate(TO_ASCII))) == 4


async def test_tasks_take_their_colour_from_their_name(tmp_path):
    async with exploring(write_swimlane(tmp_path, 1)) as user:
        assert colour_of(user, "load") != colour_of(user, "add")


async def test_57_cores_are_in_view_at_once_on_a_small_screen(tmp_path):
    async with exploring(write_swimlane(tmp_path, 57), size=SMALL) as user:
        assert user.timeline.is_dense
        assert len(user.timeline.lines) <= user.timeline.height
        await user.press("M")
        drawn = [line for line in user.screen.splitlines() if "AIV_" in line]
        # All of them run at the end, and each has a row of two dots in a cell.
        assert sum((ord(line[75]) - 0x2800).bit_count() for line in drawn) == 2 * 57
        await user.press("V")
        assert "▾ vector cores" in user.screen


async def test_a_counter_is_drawn_as_heights_and_read_at_the_cursor(tmp_path):
    async with exploring(write_swimlane(tmp_path, 1, [(0, 7), (35, 2), (70, 0)])) as user:
        line = user.screen.splitlines()[find(user, "ready")[0]][:105]
        assert re.fullmatch(r" +ready +7 ▇+▂+ *", line)
        user.timeline.put_cursor(50e6)
        await user.press("pagedown")
        assert re.search(r"ready +2 at 50.00 us; the full height is 7", user.screen)


@pytest.mark.parametrize("key", ["b", "c"], ids=["a bubble", "the critical path"])
async def test_a_connector_runs_from_the_end_of_the_cause_to_what_waits(tmp_path, key):
    async with exploring(write_trace(tmp_path, HANDED_OVER, args=FLAG)) as user:
        await user.press(key)
        (top, column), lines = find(user, "●"), user.screen.splitlines()
        assert top == find(user, "LOAD")[0]
        bottom, begins = find(user, "VADD█")
        drawn = "".join(line[column] for line in lines[top : bottom + 1])
        assert drawn.translate(TO_ASCII) in ("*|v", "*|>")
        assert abs(column - begins) <= 2


async def test_a_range_is_added_up_and_enter_highlights_a_row(tmp_path):
    async with exploring(write_trace(tmp_path, SERIAL)) as user:
        for time in (100, 700):
            user.timeline.put_cursor(time)
            await user.press("m")
        assert re.search(r"LOAD MTE2 +2 +300 +150 +200", user.screen)
        await user.press("tab", "tab", "s")
        assert find(user, "VMUL VECTOR") < find(user, "LOAD MTE2")
        await user.press("j", "enter")
        assert "of 2. n and N step" in user.screen
        assert selected(user) == "LOAD"


async def test_a_range_is_added_up_by_source_line(samples):
    async with exploring(samples / "simulator-add") as user:
        for time in (user.timeline.first, user.timeline.last):
            user.timeline.put_cursor(time)
            await user.press("m")
        await user.press("tab", "tab", "i")
        assert re.search(
            r"add_custom.cpp:47 MTE2[\s│▐]+32 ", "\n".join(line[107:] for line in user.screen.splitlines())
        )


@pytest.mark.parametrize("size", [SMALL, (160, 45)])
async def test_an_event_shows_its_source_line_between_its_neighbours(samples, size):
    async with exploring(samples / "simulator-add", size=size) as user:
        await user.press("b", "b", "[")
        line = find(user, "add_custom.cpp:47 ▸")[0]
        assert find(user, "DataCopy(y, yGm")[0] == find(user, "DataCopy(x, xGm")[0] + 1 == line


async def test_a_small_screen_names_each_view_and_keeps_the_lanes_when_a_pane_grows(samples):
    async with exploring(samples / "simulator-add", size=SMALL) as user:
        tabs = " ".join(user.screen.splitlines()[1].split())
        assert tabs == "1 Timeline 2 Cores 3 Memory 4 Source 5 Tables 6 Compare 7 Results"
        await user.press("b", "tab")
        assert re.findall(r"^.  (\w+) +\d+%", user.screen, re.MULTILINE)[:3] == ["MTE2", "VECTOR", "MTE3"]
        await user.press("escape")
        assert "add_custom.cpp:47 ▸" in user.screen


async def test_b_goes_to_a_models_gap_and_brackets_to_its_launch_and_operator(samples):
    async with exploring(samples / "model-two-ranks") as user:
        await user.press("1", "b")
        state, application = user.timeline, user.explorer.subject.capture.application
        gap = user.explorer.subject.run.gaps.gap(0)
        assert state.start < gap.start < state.cursor < gap.end < state.start + state.length
        assert "idle before" in user.screen
        visited = []
        for key in "[[[]]":
            await user.press(key)
            visited.append(state.event)
        launch, operator = (
            application.host.launch_event[gap.launch],
            application.host.operator_event[gap.launch],
        )
        assert visited == [launch, operator, operator, launch, None]
        assert state.idle == gap


async def test_m_gives_a_pane_the_screen_and_a_focused_pane_grows(samples):
    async with exploring(samples / "simulator-add") as user:
        await user.press("c")
        path = user.explorer.column.panes[1]
        shared = path.size.height
        assert min(pane.size.height for pane in user.explorer.column.panes) >= 4
        await user.press("tab", "tab")
        assert path.size.height > shared
        await user.press("M")
        assert path.outer_size.width == 160
        await user.press("escape", "M")
        assert (user.explorer.timeline.size.width, user.explorer.column.display) == (160, False)
        await user.press("M")
        assert path.size.height == shared


@pytest.mark.parametrize(
    ("sample", "size"),
    [
        ("simulator-add", (1, 1)),
        ("simulator-add", (7, 5)),
        ("simulator-add", (120, 3)),
        ("model-two-ranks", (2, 30)),
        ("model-two-ranks", (20, 8)),
    ],
    ids=str,
)
async def test_every_view_and_dialog_survives_a_tiny_terminal(samples, sample, size):
    async with exploring(samples / sample, size=size) as user:
        await user.press(
            *"2345678K1b[cVVvmLmM", "tab", "M", "tab", *"e?q", "escape", "enter", "escape", "/", "escape"
        )
        assert user.app.failure is None
        assert {cell_len(line.text) for line in screen_lines(user.app.screen)} <= {size[0]}
