import json
import re
import shutil
from threading import Event

import pytest

from npu_tui.model.errors import InputError
from npu_tui.model.host import sample_paths
from npu_tui.service.runs import saved_runs
from npu_tui.ui import session
from npu_tui.ui.internals.screen import screen_lines
from npu_tui.ui.keys import KEYS
from npu_tui.ui.settings import load_settings
from npu_tui.ui.widgets import folds
from sample_data.big import write_op_summary
from tests.conftest import CORPUS
from tests.ui.driving import LARGE, SMALL, exploring
from tests.ui.traces import write_trace

OP_SUMMARY = '''Op Name,OP Type,Task Type,Task Start Time(us),Task Duration(us),Block Dim,Stream ID,Input Shapes,Input Data Types,Input Formats,aiv_time(us),aiv_total_cycles,aiv_mte2_ratio
big,Add,AI_VECTOR_CORE,1000,20,40,1,"""8,64""",FLOAT,ND,19,1368000,0.9
big,Add,AI_VECTOR_CORE,1020,30,40,1,"""8,64""",FLOAT,ND,29,2088000,0.9
hcom_allReduce__1_0,hcom,HCCL,1050,30,0,N/A,N/A,N/A,N/A,N/A,N/A,N/A
ant,Abs,AI_VECTOR_CORE,1095,5,40,1,"""4""",FLOAT,ND,4,288000,0.2
'''  # noqa: E501


async def test_a_capture_without_a_trace_opens_on_its_budget_and_enter_finds_the_slow_one(samples):
    async with exploring(samples / "uneven-cores", size=SMALL) as user:
        assert user.explorer.view.ID == "budget"
        await user.press("enter")
        assert "--aic-metrics=PipeTimeline" in user.screen
        assert "slow" in next(line for line in user.screen.splitlines() if line.startswith("▌"))


async def test_enter_on_a_serial_finding_zooms_to_the_worst_bubble(samples):
    async with exploring(samples / "add-single-buffer") as user:
        await user.press("2", "tab", "enter")
        state = user.timeline
        worst = state.row.track.stats[state.row.core.name].largest[0]
        assert user.explorer.view.ID == "timeline"
        assert state.bubble == (worst.start, worst.end)
        await user.press("e")
        assert "What to change" in user.screen


async def test_enter_on_a_source_line_shows_its_events(samples):
    async with exploring(samples / "simulator-add") as user:
        await user.press("4", "i", "/")
        await user.type("yGm", "enter", "enter")
        trace = user.timeline.trace
        assert "add_custom.cpp:47" in trace.codes[trace.events.code[user.timeline.event]]
        assert "Match 1 of 32" in user.screen


async def test_instructions_show_their_time_on_the_critical_path(tmp_path):
    flag = {"detail": "PIPE:MTE2, TRIGGER PIPE:VEC, FLAG ID:0,"}
    path = write_trace(
        tmp_path,
        [
            ("MTE2", "LOAD", 0, 299),
            ("MTE2", "SET_FLAG", 298, 1),
            ("VECTOR", "WAIT_FLAG", 299, 1),
            ("VECTOR", "VADD", 300, 100),
            ("MTE3", "HIDDEN", 0, 350),
        ],
        args=flag,
    )
    async with exploring(path) as user:
        await user.press("4")
        shares = {
            line.strip("▌ ").split()[0]: re.findall(r"\d+%", line)
            for line in user.screen.splitlines()[3:]
            if line.strip()
        }
        assert (shares["LOAD"], shares["VADD"], shares["HIDDEN"]) == (["75%"], ["25%"], ["0%"])


async def test_tables_sort_filter_and_explain(samples):
    async with exploring(samples / "uneven-cores") as user:
        await user.press("5", "s")
        assert user.screen.splitlines()[5].split()[:2] == ["▌", "39"]
        await user.press("l", "l")
        assert "aiv_time(us): " in user.screen
        await user.press("/")
        await user.type("no-such-cell", "enter")
        assert "0/0 with 'no-such-cell'" in user.screen
        await user.press("escape", "]")
        assert "1/40" in user.screen


async def test_an_application_lists_its_kernels_under_the_split(tmp_path):
    (tmp_path / "op_summary.csv").write_text(OP_SUMMARY)
    async with exploring(tmp_path / "op_summary.csv") as user:
        assert "compute 55%" in user.screen
        assert "exposed communication 30%" in user.screen
        await user.press("K", "s")
        assert user.explorer.subject.kernel.name == "ant"
        await user.press("j", "enter")
        assert "8x64 FLOAT ND" in user.screen
        assert "launches ▁█ 20.0 us to 30.0 us" in user.screen
        await user.press("1")
        assert "Stream 1" in user.screen


async def test_two_open_kernels_are_compared_from_the_list():
    async with exploring(*sample_paths()[:2], on_first_kernel=True) as user:
        await user.press("K", "b", "j", "6")
        assert "KEEP" in user.screen
        assert "1.84x faster" in user.screen
        assert user.screen.index("▾ base group0") < user.screen.index("▾ new group0")


async def test_a_mix_kernel_opens_on_the_side_that_limits_it(samples):
    async with exploring(samples / "matmul-load-bound", size=SMALL) as user:
        assert user.timeline.row.core.name == "group0.cubecore"
        await user.press("W")
        assert user.app.focused.value == "MTE2=2"


async def test_many_pairs_are_listed_and_enter_opens_one(tmp_path):
    (tmp_path / "old.csv").write_text(OP_SUMMARY)
    (tmp_path / "new.csv").write_text(OP_SUMMARY.replace("1095,5,", "1095,10,"))
    saved_runs.set_baseline(saved_runs.import_run(tmp_path / "old.csv"))
    async with exploring(tmp_path / "new.csv", size=SMALL) as user:
        await user.press("6", "/")
        await user.type("ant", "enter", "enter")
        assert "REVERT" in user.screen
        assert "all pairs" not in user.screen
        await user.press("escape", "escape")
        assert "all pairs" in user.screen


async def test_warnings_are_counted_and_listed(samples, tmp_path):
    capture = shutil.copytree(samples / "add-single-buffer", tmp_path / "capture")
    trace = capture / "PipeTrace.json"
    trace.write_bytes(trace.read_bytes()[:-30])
    async with exploring(capture) as user:
        assert "1 warning (!)" in user.screen
        await user.press("!")
        assert "PipeTrace.json is cut off" in user.screen


async def test_help_lists_every_key_and_the_palette_runs_one(samples):
    async with exploring(samples / "add-single-buffer") as user:
        await user.press("?")
        listed = " ".join(user.app.screen.query_one("Pane").text.split())
        assert all(key.help in listed for keys in KEYS.values() for key in keys)
        await user.press("escape", "ctrl+p")
        await user.type("View: Memory")
        await user.until(lambda: "Next bubble" not in user.screen and "View: Memory  3" in user.screen)
        await user.press("enter")
        await user.until(lambda: user.explorer.view.ID == "memory")


async def test_the_theme_is_remembered(samples):
    async with exploring(samples / "uneven-cores") as user:
        await user.press("ctrl+t")
        assert user.app.palette.dark is False
    async with exploring(samples / "uneven-cores", settings=load_settings()) as user:
        assert user.app.theme == "light"


@pytest.mark.parametrize(
    ("before", "after"),
    [("", ""), ("21", "2"), ("", "3"), ("?q", "?"), ("", "e"), ("", "r"), ("c", "")],
)
async def test_a_change_of_theme_looks_as_a_start_in_it_whether_shown_hidden_or_new(samples, before, after):
    async def looks(*keys):
        async with exploring(samples / "simulator-add", settings=load_settings()) as user:
            await user.press(*keys)
            assert user.app.theme == "light"
            lines = screen_lines(user.app.screen)[:-1]  # The last line holds the latest message.
            return [
                [(part.text, part.style and str(part.style)) for part in line.simplify()] for line in lines
            ]

    assert await looks(*before, "ctrl+t", *after) == await looks(*before, *after)


async def test_a_long_sort_can_be_stopped_and_then_marks_no_column(empty_folder, monkeypatch):
    def slow_keys(heading, items):
        stopped.wait(30)
        return sort_keys(heading, items)

    write_op_summary(table := empty_folder / "op_summary.csv", 200, kernels=200)
    stopped, sort_keys = Event(), folds._sort_keys
    monkeypatch.setattr(folds, "_PREPARED_FROM_ROWS", 100)
    monkeypatch.setattr(folds.FoldGrid, "_prepare", lambda grid: None)
    monkeypatch.setattr(folds, "_sort_keys", slow_keys)
    async with exploring(table) as user:
        await user.press("K", "l", "l")
        before = user.screen
        await user.pilot.press("s")
        await user.sees("x cancel")
        assert "of floor▾" in user.screen
        await user.pilot.press("x")
        stopped.set()
        await user.until(lambda: user.screen == before)
        await user.press("s")
        assert "of floor▾" in user.screen


async def test_quitting_asks_first(samples):
    async with exploring(samples / "uneven-cores") as user:
        await user.press("q", "w")
        assert "Quit npu-tui?" not in user.screen
        assert user.app.return_code is None
        await user.pilot.press("q", "q")
        assert user.app.return_code == 0


async def test_a_load_shows_progress_answers_keys_and_can_be_cancelled(monkeypatch, samples):
    cancelled = Event()

    def slow(path, monitor, **options):
        monitor.step("Reading trace.json", 0.4)
        monitor.cancel.wait(60)
        cancelled.set()
        raise InputError(path, "never seen")

    async with exploring(samples / "uneven-cores") as user:
        monkeypatch.setattr(session, "open_described", slow)
        user.app.open_paths("big")
        await user.sees("Reading trace.json")
        assert "40%" in user.screen
        await user.pilot.press("?")
        await user.sees("Zoom in at the cursor")
        await user.pilot.press("escape", "escape")
        await user.until(cancelled.is_set)
        await user.settle()
        assert user.app.screen is user.explorer
        assert "never seen" not in user.screen


async def test_time_stamps_can_hide_the_built_in_ones(tmp_path):
    stamps = [(0x30, 100), (70000, 150), (0x31, 200), (70001, 650)]
    (tmp_path / "run.log").write_text(
        "".join(f"descId is {id}, rsv is 0, timeStamp is {at}, pcPtr is 0.\n" for id, at in stamps)
    )
    async with exploring(tmp_path / "run.log", soc="a2") as user:
        assert "70000 > 70001" in user.screen
        assert "BUFFER > 70001" in user.screen
        await user.press("z")
        assert "BUFFER" not in user.screen


def corpus_folders():
    return sorted(path.name for path in CORPUS.iterdir() if path.is_dir()) if CORPUS.is_dir() else ["absent"]


@pytest.mark.parametrize("folder", corpus_folders())
async def test_every_view_draws_on_a_real_capture(corpus, folder):
    expected = [
        case for case in json.loads((corpus / "expected.json").read_text()) if case["path"].startswith(folder)
    ]
    async with exploring(corpus / folder, size=SMALL) as user:
        for key, view_id in zip(
            "234561", ("cores", "memory", "source", "tables", "compare", "timeline"), strict=True
        ):
            await user.press(key, "j")
            assert view_id == user.explorer.view.ID
            assert any(line.strip() for line in user.screen.splitlines()[3:12])
        await user.pilot.resize_terminal(*LARGE)
        await user.press("b", "[", "c", "K")
        names = {kernel.name for _, kernel in user.explorer.session.kernels}
        assert {case["kernel"] for case in expected if case["kernel"]} <= names
