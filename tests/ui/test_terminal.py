"""What SSH and odd terminals do to the explorer, on a real pty."""

import base64
import re
import signal
import time
from pathlib import Path

import pytest

from npu_tui.ui import pacing
from tests.ui.terminal import Terminal
from tests.ui.traces import write_trace


@pytest.fixture
def sample(samples):
    return samples / "add-single-buffer"


def colour_codes(output):
    return {
        code
        for codes in re.findall(rb"\x1b\[([0-9;]*)m", output)
        for code in codes.split(b";")
        if code and int(code) > 29
    }


def test_stray_bytes_neither_kill_it_nor_act_as_keys(sample):
    with Terminal(sample) as terminal:
        terminal.sees("Verdict")
        legacy_clicks = b"\x1b[M \xc8q" + b"\x1b[M qq"
        terminal.send(legacy_clicks + "中文".encode("gbk") + b"\xff\xfe")
        terminal.send("b")
        terminal.sees("Bubble 1 of")
        terminal.send("q")
        terminal.sees("Quit npu-tui?")
        terminal.send("q")
        assert terminal.exit_status() == 0
        assert terminal.is_restored


def test_a_longer_delay_lets_an_arrows_code_come_in_pieces(sample):
    with Terminal(sample, environment={"ESCDELAY": "20000"}) as terminal:
        terminal.sees("Verdict")
        terminal.send("/QZ\x1b")
        terminal.sees("QZ")
        time.sleep(0.2)
        terminal.send("[CX")
        terminal.sees("QZX")


def test_arrows_are_not_taken_for_esc(sample):
    with Terminal(sample) as terminal:
        terminal.sees("Verdict")
        terminal.send("/QZ" + "\x1b[C" * 200 + "X")
        terminal.sees("QZX")
        terminal.send("\x1b")
        terminal.until(lambda: "QZX" not in terminal.text)


@pytest.mark.parametrize("controlling", [True, False], ids=["with SIGHUP", "without"])
def test_a_hang_up_in_the_middle_of_a_repaint_ends_it(sample, controlling, private_home):
    with Terminal(sample, controlling=controlling) as terminal:
        terminal.sees("Verdict")
        before = len(terminal.output)
        terminal.send("ws" * 50 + "w")
        terminal.until(lambda: len(terminal.output) > before)
        terminal.hang_up()
        assert terminal.process.wait(30) == 129
    assert not list(private_home.rglob("crash-*"))


def test_sixteen_colours_tell_work_wait_and_idle_apart_by_glyph(samples):
    with Terminal(samples / "simulator-add", environment={"TERM": "xterm", "COLORTERM": ""}) as terminal:
        terminal.sees("Verdict")
        terminal.send("b")
        terminal.until(lambda: any({"█", "╌", "·"} <= set(line) for line in terminal.text.splitlines()))
        assert colour_codes(terminal.output)
        assert not colour_codes(terminal.output) & {b"38", b"48"}


def test_no_color_sends_no_colour(sample):
    with Terminal(sample, environment={"NO_COLOR": "1"}) as terminal:
        terminal.sees("Load and compute take turns")
        terminal.send("b3")
        terminal.sees("L2 cache")
        assert colour_codes(terminal.output) <= {b"39", b"49"}


def test_ascii_leaks_no_glyph_and_no_mouse_asks_for_no_reports(samples):
    with Terminal(samples / "matmul-load-bound", "--ascii", "--no-mouse") as terminal:
        terminal.sees("Verdict")
        for keys, text in (
            ("b", "Bubble 1"),
            ("2", "block"),
            ("3", "L0A"),
            ("5", "block_id"),
            ("?", "Help"),
            ("q:", "Next pane"),
        ):
            terminal.send(keys)
            terminal.sees(text)
        assert terminal.output.isascii()
        assert b"?1000h" not in terminal.output


def test_a_held_key_is_kept_to_the_byte_budget(sample):
    with Terminal(sample, size=(200, 50)) as terminal:
        terminal.sees("Verdict")
        started, before = time.monotonic(), len(terminal.output)
        for key in "ww" + "dada" * 25:
            terminal.send(key)
            terminal.read(0.01)
        terminal.send("b")
        terminal.sees("Bubble 1 of")
        one_screen = 40_000
        allowed = pacing._BURST_BYTES + one_screen + pacing._BYTES_PER_S * (time.monotonic() - started)
        assert len(terminal.output) - before <= allowed


def test_it_survives_a_tiny_window_and_comes_back(sample):
    with Terminal(sample) as terminal:
        terminal.sees("Occupancy (counters)")
        for size, key in (((20, 5), "b"), ((3, 2), "2"), ((1, 1), "3"), ((40, 12), "1")):
            terminal.resize(*size)
            terminal.send(key)
            terminal.read(0.3)
        terminal.resize(120, 30)
        terminal.sees("Occupancy (counters)")
        terminal.sees("group0.veccore0")


def test_chinese_names_stay_aligned_and_are_copied_by_osc_52(tmp_path):
    path = write_trace(tmp_path, [("VECTOR", "向量加法", 0, 100), ("MTE2", "搬入", 100, 100)], "算子.json")
    with Terminal(path) as terminal:
        terminal.sees("向量加法")
        terminal.sees("Bubbles")
        assert {terminal.screen.buffer[y][119].data for y in range(3, 12)} <= set("│╮╯")
        terminal.send(".y")
        terminal.until(lambda: b"\x1b]52;c;" in terminal.output and "Copied" in terminal.text)
        copied = re.search(rb"\x1b\]52;c;([^\a]*)\a", terminal.output)[1]
        assert "event: 向量加法" in base64.b64decode(copied).decode()


def test_text_that_arrives_with_the_key_for_its_prompt_is_not_lost(samples):
    with Terminal(samples / "simulator-add") as terminal:
        terminal.sees("Verdict")
        terminal.send("/vadd\r")
        terminal.sees("Match 1 of 32")
        terminal.send("Iquick\r")
        terminal.sees("Saved as quick")


def test_the_keys_of_a_burst_go_where_the_keys_before_them_put_the_focus(samples):
    with Terminal(samples / "simulator-add") as terminal:
        terminal.sees("Verdict")
        terminal.send("\ty")
        terminal.sees("Copied the finding")
        terminal.send("21b")
        terminal.sees("Bubble 1 of")


def test_a_crash_restores_the_terminal_and_names_its_log(sample):
    fault = "from npu_tui.ui.timeline.state import TimelineState\nTimelineState.zoom = lambda *_: 1 / 0"
    with Terminal(sample, before=fault) as terminal:
        terminal.sees("Verdict")
        terminal.send("w")
        assert terminal.exit_status() == 70
        assert terminal.is_restored
        assert b"Traceback" not in terminal.output
        log = re.search(rb"npu-tui crashed \(ZeroDivisionError.*details are in (\S+)", terminal.output)[1]
        assert "action_zoom" in Path(log.decode()).read_text()


def test_sigterm_restores_the_terminal(sample):
    with Terminal(sample) as terminal:
        terminal.sees("Verdict")
        terminal.process.send_signal(signal.SIGTERM)
        assert terminal.exit_status() == 143
        assert terminal.is_restored


def test_an_unreadable_path_is_one_line_after_the_screen_closes(tmp_path):
    with Terminal(tmp_path / "absent") as terminal:
        assert terminal.exit_status() == 3
        assert terminal.is_restored
        assert terminal.output.rstrip().endswith(
            b"no such file or folder, and no saved run has this id or label"
        )


def test_a_collection_outlives_a_dropped_session_and_the_next_one_stops_it(sample, stand_ins):
    stand_ins.set(fault="stubborn")
    with Terminal(sample) as terminal:
        terminal.sees("Verdict")
        terminal.send("r")
        terminal.sees("add_custom")
        terminal.sees("Default")
        terminal.send(stand_ins.app)
        terminal.sees("replay passes")
        terminal.send("\r")
        terminal.until(stand_ins.alive)
        terminal.hang_up()
        assert terminal.process.wait(30) == 129
    assert stand_ins.alive()
    with Terminal(sample) as terminal:
        terminal.sees("x stop")
        terminal.send("x")
        terminal.until(lambda: not stand_ins.alive())


def test_e_hands_the_terminal_to_the_editor_and_takes_it_back(tmp_path, empty_folder):
    source, editor = empty_folder / "add.cpp", tmp_path / "my editor"
    source.write_text("one\ntwo\nthree\n")
    editor.write_text('#!/bin/sh\necho "editing $*"\nread line\nprintf "one\\n$line\\n" > "$3"\n')
    editor.chmod(0o755)
    trace = write_trace(tmp_path, [("VECTOR", "VADD", 0, 100)], args={"code": "/build/op/add.cpp:2"})
    with Terminal(trace, environment={"VISUAL": "", "EDITOR": f"'{editor}' -x"}, size=(200, 30)) as terminal:
        terminal.sees("Verdict")
        terminal.send(".")
        terminal.sees("add.cpp:2 ▸ two")
        terminal.send("E")
        terminal.until(lambda: f"editing -x +2 {source.resolve()}".encode() in terminal.output)
        terminal.send("typed\r")
        terminal.sees("add.cpp:2 ▸ typed")
        terminal.send("?")
        terminal.sees("Zoom in at the cursor")
        terminal.send("q4")
        terminal.sees("2: typed")
        terminal.send("E")
        terminal.until(lambda: terminal.output.count(b"editing -x +2") == 2)
        terminal.send("\r")


def test_an_editor_that_is_not_there_is_named(tmp_path, empty_folder):
    (empty_folder / "add.cpp").write_text("one\n")
    trace = write_trace(tmp_path, [("VECTOR", "VADD", 0, 100)], args={"code": "add.cpp:1"})
    with Terminal(trace, environment={"VISUAL": str(tmp_path / "absent")}) as terminal:
        terminal.sees("Verdict")
        terminal.send(".E")
        terminal.sees("The editor did not start; check $EDITOR")
