"""`?`: the keys, from their table, and what the glyphs mean."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from npu_tui import __version__
from npu_tui.model.language import marked, tr
from npu_tui.model.pipes import PIPE_JOBS
from npu_tui.render.drawing.palette import Palette
from npu_tui.ui.keys import KEYS
from npu_tui.ui.widgets.dialogs import Reader

_KEYS_WIDTH = 16
_GLYPHS = (
    ("███", marked("work; a part of a cell is drawn where it lies")),
    ("▂▄▆", marked("many events in one cell: its height is how busy it is")),
    ("╌╌╌", marked("waiting for a flag")),
    ("···", marked("a bubble: the main pipe, the busier of CUBE and VECTOR, is idle")),
    ("╷", marked("a flag being set, a barrier or a mark")),
    ("░░░", marked("work outside the highlight")),
    ("●─▶", marked("from work to what waits for it")),
    ("+3", marked("beside a lane: more levels of overlap, which v opens")),
    ("⣿⠶⣤", marked("every core at once: each row of dots is a core, or a few")),
)
_MOUSE = (
    (marked("wheel"), marked("zoom; over the names, scroll; with Shift, pan")),
    (marked("click"), marked("select; on a name, fold or open; on the strip at the top, go there")),
    (marked("drag"), marked("select a range")),
)


def help_screen(first: Sequence[str], console: Console) -> Reader:
    """`first` are the scopes that apply where the user is."""

    def contents(palette: Palette, width: int) -> Iterator[Text]:
        def section(title: str, rows: Sequence[tuple[str, str]]) -> Iterator[Text]:
            # Plain lines, because laying out tables this long would delay the key by a tenth of a second.
            yield Text(title, "bold underline")
            room = max(8, width - _KEYS_WIDTH)
            for name, english in rows:
                style, words = f"bold {palette[name if name in PIPE_JOBS else 'accent']}", tr(english)
                line, *rest = [words] if cell_len(words) <= room else Text(words).wrap(console, room)
                yield Text.assemble((name, style), " " * (_KEYS_WIDTH - cell_len(name)), line)
                yield from (Text.assemble(" " * _KEYS_WIDTH, line) for line in rest)
            yield Text()

        for scope in dict.fromkeys((*first, *KEYS)):
            yield from section(tr(scope), [(key.keys, key.help) for key in KEYS[scope]])
        yield from section(tr("On the timeline"), _GLYPHS)
        yield from section(tr("The mouse"), [(tr(name), words) for name, words in _MOUSE])
        yield from section(tr("Pipes"), list(PIPE_JOBS.items()))

    return Reader(tr("Help: npu-tui {version}", version=__version__), contents)
