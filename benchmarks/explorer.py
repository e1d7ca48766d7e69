"""How the explorer feels on a pty: its first frame, its keys, and what it does when left alone."""

import math
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.inputs import Input
from benchmarks.loading import NPU_TUI
from benchmarks.processes import MeasurementError, fresh_home
from benchmarks.results import Results
from benchmarks.terminal import FRAME_END, Output, Terminal, on_terminal

_EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("npu-tui")
Empty().run()
"""
_FIRST_FRAME = rb"\[\?1049h(?:(?!\[\?1049l).)*(?:npu-tui|Timeline)"
"""On the alternate screen, because an error message names the program too."""
_LOADED, _HELP = b"Verdict", rb"(?i)zoom.*" + FRAME_END
_ZOOM_IN, _KEYS = "ww", "wdljahks"
"""From two steps in, each of these keys changes the screen, and together they return to the start."""
_QUIET_S = 0.2
"""Ends a repaint. It also outlasts the wait that tells Esc from an escape sequence."""
_PAINT_TIMEOUT_S, _LOAD_TIMEOUT_S = 10, 600


class Effort(NamedTuple):
    key_rounds: int
    idle_s: float


def percentile_95(values: Sequence[float]) -> float:
    return sorted(values)[math.ceil(0.95 * len(values)) - 1]


@contextmanager
def _explorer(source: Input, folder: Path, *options: str) -> Iterator[Terminal]:
    path = str(source.prepare(folder))
    with fresh_home(folder) as environment, on_terminal([*NPU_TUI, path, *options], environment) as terminal:
        yield terminal


def _first_frame(terminal: Terminal) -> Output:
    return terminal.read_until("the first frame", _FIRST_FRAME, _PAINT_TIMEOUT_S)


def measure_first_frame(results: Results, source: Input, folder: Path) -> None:
    with (
        results.attempt("empty Textual app", "first frame"),
        fresh_home(folder) as environment,
        on_terminal([sys.executable, "-c", _EMPTY_APP], environment) as terminal,
    ):
        results.add("empty Textual app", "first frame", "s", _first_frame(terminal).ended - terminal.started)
    with results.attempt(source, "first frame"), _explorer(source, folder) as terminal:
        results.add(source, "first frame", "s", _first_frame(terminal).ended - terminal.started)


def _press_keys(terminal: Terminal, rounds: int) -> tuple[float, float]:
    """The 95th percentile of the time to a repaint's last byte in ms, and the heaviest key's KB."""
    terminal.read_until("the verdict", _LOADED, _LOAD_TIMEOUT_S)
    terminal.read_burst(1, 1)
    for key in _ZOOM_IN:
        terminal.press(key)
        terminal.read_burst(_PAINT_TIMEOUT_S, _QUIET_S)
    delays_ms, sizes = [], defaultdict(list)
    for key in _KEYS * rounds:
        pressed = terminal.press(key)
        repaint = terminal.read_burst(_PAINT_TIMEOUT_S, _QUIET_S)
        if not repaint.data:
            raise MeasurementError(f"the key {key} painted nothing")
        delays_ms.append(1000 * (repaint.ended - pressed))
        sizes[key].append(len(repaint.data))
    return percentile_95(delays_ms), max(median(repaints) for repaints in sizes.values()) / 1000


def measure_keys(results: Results, source: Input, folder: Path, effort: Effort) -> None:
    with results.attempt(source, "keys and idling"), _explorer(source, folder) as terminal:
        delay_ms, size_kb = _press_keys(terminal, effort.key_rounds)
        results.add(source, "key to paint, p95", "ms", delay_ms)
        results.add(source, "heaviest key", "KB", size_kb)
        terminal.read_for(1)
        before_s = terminal.session.processor_s()
        results.add(source, "idle output", "B", len(terminal.read_for(effort.idle_s)))
        results.add(
            source, "idle CPU", "%", 100 * (terminal.session.processor_s() - before_s) / effort.idle_s
        )


def measure_ascii_keys(results: Results, source: Input, folder: Path) -> None:
    with results.attempt(source, "keys in ASCII"), _explorer(source, folder, "--ascii") as terminal:
        results.add(source, "heaviest key, ASCII", "KB", _press_keys(terminal, rounds=2)[1])


def measure_keys_during_load(results: Results, source: Input, folder: Path, effort: Effort) -> None:
    """Opens and closes help until the load ends. A press counts only if the load outlasts it."""
    with results.attempt(source, "keys during a load"), _explorer(source, folder) as terminal:
        shown = _first_frame(terminal).data + terminal.read_for(_QUIET_S)
        delays_ms: list[float] = []
        while _LOADED not in shown and len(delays_ms) < effort.key_rounds * len(_KEYS):
            pressed = terminal.press("?")
            painted = terminal.read_until("help", _HELP, _PAINT_TIMEOUT_S).ended
            terminal.read_for(_QUIET_S / 2)
            terminal.press("\x1b")
            shown = terminal.read_for(2 * _QUIET_S)
            if _LOADED not in shown:
                delays_ms.append(1000 * (painted - pressed))
        if delays_ms:
            results.add(source, "key to paint during a load, p95", "ms", percentile_95(delays_ms))
            results.add(source, "keys pressed during a load", "keys", len(delays_ms))
