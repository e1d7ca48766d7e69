"""Sending only what has changed leaves the terminal as sending everything does."""

from itertools import pairwise

import pyte
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from textual._compositor import ChopsUpdate, LayoutUpdate
from textual.geometry import Region, Size
from textual.strip import Strip

from npu_tui.ui.escapes import encode
from npu_tui.ui.internals.frames import Shown
from tests.ui.terminal import Terminal

SIZE = Size(12, 2)
CONSOLE = Console(color_system="truecolor")
RED, BLUE = Style(color="#ff0000"), Style(color="#0000ff")
# Every segment is two cells wide.
SEGMENTS = st.sampled_from(
    [Segment(text, style) for text in ("ab", "cd", "█·", "中") for style in (RED, BLUE)]
)


@st.composite
def updates(draw):
    chops, ends = [], []
    for _ in range(SIZE.height):
        segments = draw(st.lists(SEGMENTS, min_size=6, max_size=6))
        cuts = [0, *sorted(draw(st.sets(st.integers(1, 5), max_size=2))), 6]
        chops.append({2 * a: Strip(segments[a:b]) for a, b in pairwise(cuts)})
        ends.append([2 * cut for cut in cuts[1:]])
    if draw(st.booleans()):
        return LayoutUpdate([list(line.values()) for line in chops], Region(0, 0, *SIZE))
    y = draw(st.integers(0, SIZE.height - 1))
    x, end = draw(st.sampled_from(list(zip(chops[y], ends[y], strict=True))))
    return ChopsUpdate(chops, [(y, x, end)], ends)


def cells(screen):
    return [[screen.buffer[y][x] for x in range(screen.columns)] for y in range(screen.lines)]


def sent(shown, update, size=SIZE):
    frame = shown.changes(update, size, CONSOLE)
    return frame.render_segments(CONSOLE) if frame else ""


def one_line(*texts):
    return LayoutUpdate([[Strip([Segment(text) for text in texts])]], Region(0, 0, 12, 1))


@given(st.lists(updates(), max_size=8))
def test_the_changes_draw_what_the_whole_updates_draw(sequence):
    shown, ours, theirs = Shown(), pyte.Screen(*SIZE), pyte.Screen(*SIZE)
    for update in sequence:
        pyte.Stream(ours).feed(sent(shown, update))
        pyte.Stream(theirs).feed(update.render_segments(CONSOLE))
        assert cells(ours) == cells(theirs)


def test_only_the_changed_middle_of_a_line_is_sent():
    shown = Shown()
    assert sent(shown, one_line("中文", "same", "tail")) == "\x1b[1;1H中文sametail"
    assert sent(shown, one_line("中文", "new!", "tail")) == "\x1b[1;5Hnew!"
    assert sent(shown, one_line("中文", "new!", "tail")) == ""


def test_everything_is_sent_after_a_resize():
    shown = Shown()
    sent(shown, one_line("twelve cells"))
    assert "twelve cells" in sent(shown, one_line("twelve cells"), Size(12, 3))


def settled(terminal):
    while terminal.read(1):
        pass
    return cells(terminal.screen)


def test_after_many_keys_a_redraw_changes_nothing_and_repairs_the_screen(samples):
    with Terminal(samples / "simulator-add") as terminal:
        terminal.sees("Verdict")
        for key in "wwdlj?jq2\x1431bZ":
            terminal.send(key)
            terminal.read(0.1)
        terminal.send("/")
        terminal.sees("Part of an event")
        terminal.send("vadd\r")
        terminal.sees("Match ")
        terminal.send("l")
        terminal.until(lambda: "Match " not in terminal.text)
        before = settled(terminal)
        terminal.screen.reset()
        terminal.send("\x0c")
        terminal.until(lambda: cells(terminal.screen) == before)


STYLES = st.builds(
    Style,
    color=st.sampled_from([None, "#ff0000", "#123456"]),
    bgcolor=st.sampled_from([None, "#00ff00"]),
    bold=st.booleans(),
    reverse=st.booleans(),
)


@given(st.lists(STYLES, max_size=8))
def test_sending_only_what_differs_between_styles_looks_the_same(styles):
    segments, ours, theirs = [Segment("x", style) for style in styles], pyte.Screen(*SIZE), pyte.Screen(*SIZE)
    pyte.Stream(ours).feed(encode(segments, "truecolor") + "!")
    pyte.Stream(theirs).feed(Strip(segments).render(CONSOLE) + "!")
    assert cells(ours) == cells(theirs)
