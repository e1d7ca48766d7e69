"""What is in sight before a key is pressed."""

import json
import re
from collections import Counter

import numpy as np
import pytest

from npu_tui.model.language import tr, use_language
from npu_tui.model.pipes import PIPES
from npu_tui.render.drawing.lanes import as_text, thickened
from npu_tui.render.drawing.palette import load_palette, theme_names
from npu_tui.render.drawing.task_colours import TASK_ROLES
from npu_tui.ui.internals.screen import screen_lines
from npu_tui.ui.keys import active_keys
from tests.ui.driving import SMALL, exploring
from tests.ui.traces import SERIAL, write_trace


def written(folder, events):
    (folder / "trace.json").write_text(json.dumps({"traceEvents": events}))
    return folder / "trace.json"


def swimlane(folder, tasks):
    """Tasks are (lane, name, start, length), in us."""
    lanes = sorted({lane for lane, *_ in tasks})
    events = [{"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "Worker View"}}]
    for tid, lane in enumerate(lanes):
        events.append({"ph": "M", "name": "thread_name", "pid": 1, "tid": tid, "args": {"name": lane}})
    for at, (lane, name, start, length) in enumerate(tasks):
        place = {"pid": 1, "tid": lanes.index(lane), "ts": start, "dur": length}
        events.append({"ph": "X", "name": f"{name}(r0t{at})", **place})
    return written(folder, events)


@pytest.mark.parametrize("slow", [3, 22])
async def test_the_slow_core_of_a_trace_is_in_sight(tmp_path, slow):
    events = [
        {"ph": "X", "pid": f"core{core}_veccore0", "tid": "VECTOR", "name": "VADD", "ts": 0, "dur": length}
        for core, length in enumerate(90_000 if core == slow else 20_000 for core in range(24))
    ]
    async with exploring(written(tmp_path, events), size=SMALL) as user:
        assert "unevenly" in user.screen
        assert f"▾ core{slow}_veccore0" in user.screen
        await user.press("2")
        assert f"▌core{slow}_veccore0" in user.screen


async def test_cores_opens_on_the_slowest_block(samples):
    async with exploring(samples / "uneven-cores", size=SMALL) as user:
        await user.press("2")
        assert "▌26.vector0" in user.screen


@pytest.mark.parametrize("copies", [1, 3])
async def test_scalar_gets_no_more_rows_than_a_working_pipe(tmp_path, copies):
    events = [("SCALAR", "ADD", start, 500) for start in range(15)] + [("VECTOR", "VADD", 600, 100)]
    events += [("MTE2", "LOAD", start, 500) for start in range(copies)]
    async with exploring(write_trace(tmp_path, events)) as user:
        rows = Counter(row.lane.name for row in user.timeline.rows if row.lane)
    assert rows == {"MTE2": copies, "VECTOR": 1, "SCALAR": copies}


async def test_a_few_lanes_fill_a_tall_screen(tmp_path):
    async with exploring(write_trace(tmp_path, SERIAL)) as user:
        assert sum("████" in line[:105] for line in user.screen.splitlines()) == 3 * 5


def test_thick_bars_keep_their_heights_and_edges():
    block = thickened(np.array(list(map(ord, "█▌▄▂·")), np.uint32), 2)
    assert list(map(as_text, block)) == ["█▌  ·", "█▌█▄ "]


async def test_the_legend_names_the_colour_of_each_task(tmp_path):
    lengths = {"a": 10, "load": 50, "mul": 40, "exp": 30, "sum": 20}
    tasks = [(f"AIC_{at}", name, 0, length) for at, (name, length) in enumerate(lengths.items())]
    async with exploring(swimlane(tmp_path, tasks), size=SMALL) as user:
        assert "█ load  █ mul  █ exp  █ sum  █ others" in user.screen
        lines = screen_lines(user.app.screen)
        legend = next(line for line in lines if "█ load" in line.text)
        inks = [each.style.color.triplet.hex for each in legend if "█" in each.text]
        bar = next(each for line in lines if "AIC_1" in line.text for each in line if "██" in each.text)
    assert inks == [load_palette()[role] for role in (*TASK_ROLES, "task")]
    assert bar.style.color.triplet.hex == inks[0]


@pytest.mark.parametrize("theme", theme_names())
def test_no_task_has_the_colour_of_a_pipe(theme):
    roles = (*PIPES, *TASK_ROLES, "task")
    assert len({load_palette(theme).colours[role] for role in roles}) == len(roles)


async def test_b_goes_to_the_gaps_of_a_swimlane_and_no_what_if_is_offered(tmp_path):
    tasks = [("AIV_2", "cast", 0, 50), ("AIC_0", "mm", 50, 20), ("AIC_1", "mm", 60, 20)]
    tasks += [("AIC_0", "mm", 85, 60), ("AIC_1", "last", 175, 10)]
    async with exploring(swimlane(tmp_path, tasks)) as user:
        assert "what_if" not in [key.action for _, key in active_keys(user.app.focused)]
        for number, length in enumerate(("30.0", "5.00", "50.0"), 1):
            await user.press("b")
            assert f"Gap {number} of 3: no task on cube cores for {length} us" in user.screen
        await user.press("b")
        assert user.timeline.trace.name_of(user.timeline.event).startswith("last")


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("sample", ["model-two-ranks", "uneven-cores"])
async def test_no_tab_loses_its_label_at_80_columns(samples, sample, language):
    use_language(language)
    async with exploring(samples / sample, size=SMALL) as user:
        for key in "1257K":
            await user.press(key)
            tabs = user.screen.splitlines()[1]
            whole = [
                f"{view.KEY} {title}"
                for view in user.explorer._header.showing.views
                for title in (view.title, tr(view.TITLE))
            ]
            assert f"{key} " in tabs
            assert not re.sub("|".join(whole), "", tabs).strip()
            assert "…" not in tabs


async def test_a_tab_with_nothing_to_show_gives_way_and_its_key_still_works(samples):
    async with exploring(samples / "model-decode", size=SMALL) as user:
        assert "Source" not in user.screen.splitlines()[1]
        await user.press("4")
        assert "4 Source" in user.screen.splitlines()[1]


async def test_the_room_under_a_short_fix_list_has_the_edit_and_where_the_time_goes(samples):
    async with exploring(samples / "model-decode") as user:
        assert "1. Quantise the weights. Half the bits" in user.screen
        assert re.search(r"By operator type\n.*\n +MatMulV2", user.screen)
        await user.press("j")
        assert "1. Prepare the next step while this one runs." in user.screen
        assert "Why the device idles" in user.screen


async def test_the_budget_shows_three_edits_and_keeps_their_checks_behind_a_key(samples):
    async with exploring(samples / "uneven-cores") as user:
        await user.press("9")
        assert len(user.explorer.subject.assessment.verdict.edits) > 3
        assert re.findall(r"^.(\d)\. ", user.screen, re.MULTILINE) == ["1", "2", "3"]
        assert "Afterwards" not in user.screen
        await user.press("e")
        assert "Afterwards" in user.screen


async def test_a_short_list_of_kernels_has_the_selected_one_s_edits_below_it(samples):
    async with exploring(samples / "add-single-buffer", samples / "uneven-cores") as user:
        for key in "kj":
            await user.press(key)
            assert f"1. {user.explorer.subject.assessment.verdict.edits[0].title}" in user.screen
