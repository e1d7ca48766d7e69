"""How the explorer feels on a pty: its first frame, its keys, and what it does when left alone."""

import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.inputs import Input
from benchmarks.loading import NPU_TUI
from benchmarks.processes import fresh_home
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
_OPEN_LANE = "┊".encode()
_COLUMNS_SORTED = 5
_SCROLLED = rb"(?i)(?:zoom|Verdict).*" + FRAME_END
_ZOOM_IN, _KEYS = "ww", "wdljahks"
"""From two steps in, each of these keys changes the screen, and together they return to the start."""
_MODEL_VIEWS = "12345679K8"
_ESCAPE, _CTRL_T = "\x1b", "\x14"
OPENINGS = {
    "opening help": [("?", "q")],
    "opening a dialog": [("e", "q"), ("/", _ESCAPE), ("!", "q"), (":", _ESCAPE)],
    "opening an event's details": [("\r", "q")],
    "opening a view": [(key, "1") for key in "234567K"],
    "enlarging a pane": [("M", "M")],
    "opening the form of a collection": [("r", _ESCAPE)],
    "showing the critical path": [("c", "c")],
    "changing the theme": [(_CTRL_T, _CTRL_T)],
}
"""Pairs of keys: there, and back. Both count."""
_QUIET_S = 0.2
"""Ends a repaint."""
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


def _opened(terminal: Terminal) -> Output:
    return terminal.read_until("the views", b"Timeline", _LOAD_TIMEOUT_S)


def measure_first_frame(results: Results, source: Input, folder: Path) -> None:
    with (
        results.attempt("empty Textual app", "first frame"),
        fresh_home(folder) as environment,
        on_terminal([sys.executable, "-c", _EMPTY_APP], environment) as terminal,
    ):
        results.add("empty Textual app", "first frame", "s", _first_frame(terminal).ended - terminal.started)
    with results.attempt(source, "first frame"), _explorer(source, folder) as terminal:
        results.add(source, "first frame", "s", _first_frame(terminal).ended - terminal.started)


class Response(NamedTuple):
    painted_ms: float
    """Until the end of the first frame that the key causes."""
    settled_ms: float
    """Until the last byte: the details of a newly selected event follow, from a worker."""
    size: int


def _press(terminal: Terminal, key: str) -> Response:
    pressed = terminal.press(key)
    frame = terminal.read_until(f"a frame for the key {key}", FRAME_END, _PAINT_TIMEOUT_S)
    rest = terminal.read_burst(_QUIET_S, _QUIET_S)
    settled, data = rest.ended if rest.data else frame.ended, frame.data + rest.data
    return Response(1000 * (frame.ended - pressed), 1000 * (settled - pressed), len(data))


def _measure_openings(results: Results, source: Input, terminal: Terminal, rounds: int) -> None:
    _press(terminal, ".")
    for measure, pairs in OPENINGS.items():
        keys = [key for pair in pairs for key in pair] * math.ceil(2 * rounds / len(pairs))
        responses = [_press(terminal, key) for key in keys]
        results.add(source, f"{measure}, p95", "ms", percentile_95([each.painted_ms for each in responses]))
        results.add(source, measure, "KB", max(each.size for each in responses) / 1000)


def _press_keys(terminal: Terminal, rounds: int, once: bytes = _LOADED) -> tuple[list[Response], float]:
    """The responses, and the heaviest key's KB. It begins `once` that is on the screen."""
    terminal.read_until("the timeline", once, _LOAD_TIMEOUT_S)
    terminal.read_burst(1, 1)
    for key in _ZOOM_IN:
        _press(terminal, key)
    responses = [_press(terminal, key) for key in _KEYS * rounds]
    sizes = (median(each.size for each in responses[at :: len(_KEYS)]) for at in range(len(_KEYS)))
    return responses, max(sizes) / 1000


def measure_keys(results: Results, source: Input, folder: Path, effort: Effort) -> None:
    with results.attempt(source, "keys and idling"), _explorer(source, folder) as terminal:
        responses, size_kb = _press_keys(terminal, effort.key_rounds)
        results.add(source, "key to paint, p95", "ms", percentile_95([each.painted_ms for each in responses]))
        results.add(
            source, "key to details, p95", "ms", percentile_95([each.settled_ms for each in responses])
        )
        results.add(source, "heaviest key", "KB", size_kb)
        _measure_openings(results, source, terminal, effort.key_rounds)
        terminal.read_for(1)
        before_s = terminal.session.processor_s()
        results.add(source, "idle output", "B", len(terminal.read_for(effort.idle_s)))
        results.add(
            source, "idle CPU", "%", 100 * (terminal.session.processor_s() - before_s) / effort.idle_s
        )


def measure_open_lanes(results: Results, source: Input, folder: Path, effort: Effort) -> None:
    with results.attempt(source, "keys with lanes open"), _explorer(source, folder) as terminal:
        responses, size_kb = _press_keys(terminal, effort.key_rounds, once=_OPEN_LANE)
        results.add(source, "key to paint, p95", "ms", percentile_95([each.painted_ms for each in responses]))
        results.add(source, "heaviest key", "KB", size_kb)


def measure_sorting(results: Results, source: Input, folder: Path, effort: Effort) -> None:
    """Each column of the kernel list, both ways. A column that is slow to fill first paints its progress."""
    with results.attempt(source, "sorting"), _explorer(source, folder) as terminal:
        _opened(terminal)
        _press(terminal, "K")
        terminal.read_for(effort.idle_s)
        responses = [_press(terminal, key) for key in "ssl" * _COLUMNS_SORTED]
        sorts = [response.painted_ms for at, response in enumerate(responses) if at % 3 < 2]
        results.add(source, "sorting the kernels, p95", "ms", percentile_95(sorts))


def measure_first_sort(results: Results, source: Input, folder: Path) -> None:
    """By the floor, which is the third column, before any floor is known."""
    with results.attempt(source, "the first sort"), _explorer(source, folder) as terminal:
        opened = _opened(terminal)
        for key in "Kll":
            _press(terminal, key)
        pressed = terminal.press("s")
        frame = terminal.read_until("the sorted column's mark", FRAME_END, _PAINT_TIMEOUT_S)
        progress = terminal.read_burst(1, 1)
        ended = progress.ended if progress.data else frame.ended
        results.add(source, "opening", "s", opened.ended - terminal.started)
        results.add(source, "the first sort by floor, to paint", "ms", 1000 * (frame.ended - pressed))
        results.add(source, "the first sort by floor", "s", ended - pressed)


def measure_opening(results: Results, source: Input, folder: Path) -> None:
    with results.attempt(source, "opening"), _explorer(source, folder) as terminal:
        opened = _opened(terminal)
        results.add(source, "opening", "s", opened.ended - terminal.started)


def measure_model_views(results: Results, source: Input, folder: Path, effort: Effort) -> None:
    """Every view of a model, from the first time that it opens."""
    with results.attempt(source, "views"), _explorer(source, folder) as terminal:
        _opened(terminal)
        terminal.read_burst(1, 1)
        delays_ms = [_press(terminal, key).painted_ms for key in _MODEL_VIEWS * effort.key_rounds]
        results.add(source, "opening a view, p95", "ms", percentile_95(delays_ms))


def measure_ascii_keys(results: Results, source: Input, folder: Path) -> None:
    with results.attempt(source, "keys in ASCII"), _explorer(source, folder, "--ascii") as terminal:
        results.add(source, "heaviest key, ASCII", "KB", _press_keys(terminal, rounds=2)[1])


def measure_keys_during_load(results: Results, source: Input, folder: Path, effort: Effort) -> None:
    """Opens help over the progress bar, and scrolls it until the load ends."""
    with results.attempt(source, "keys during a load"), _explorer(source, folder) as terminal:
        _first_frame(terminal)
        pressed = terminal.press("?")
        opened = terminal.read_until("help", _HELP, _PAINT_TIMEOUT_S)
        shown = opened.data + terminal.read_burst(_QUIET_S, _QUIET_S / 2).data
        delays_ms: list[float] = []
        # The explorer replaces help when the load ends. A press counts only if the load outlasts it.
        while _LOADED not in shown and len(delays_ms) < effort.key_rounds * len(_KEYS):
            scrolled = terminal.press("jk"[len(delays_ms) % 2])
            frame = terminal.read_until("a scrolled frame", _SCROLLED, _PAINT_TIMEOUT_S)
            shown = frame.data + terminal.read_for(_QUIET_S)
            if _LOADED not in shown:
                delays_ms.append(1000 * (frame.ended - scrolled))
        if delays_ms:
            results.add(source, "opening help during a load", "ms", 1000 * (opened.ended - pressed))
            results.add(source, "key to paint during a load, p95", "ms", percentile_95(delays_ms))
            results.add(source, "keys pressed during a load", "keys", len(delays_ms))
