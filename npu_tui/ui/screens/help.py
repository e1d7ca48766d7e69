"""`?`: the keys, from their table, and what the glyphs mean."""

import textwrap
from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.text import Text

from npu_tui import __version__
from npu_tui.model.pipes import PIPE_JOBS
from npu_tui.render.drawing.palette import Palette
from npu_tui.ui.keys import KEYS
from npu_tui.ui.screens.dialogs import Reader

_KEYS_WIDTH = 16
_GLYPHS = (
    ("███", "work; a part of a cell is drawn where it lies"),
    ("▂▄▆", "many events in one cell: its height is how busy it is"),
    ("╌╌╌", "waiting for a flag"),
    ("···", "a bubble: the main pipe, the busier of CUBE and VECTOR, is idle"),
    ("╷", "a flag being set, a barrier or a mark"),
    ("░░░", "work outside the highlight"),
)
_MOUSE = (
    ("wheel", "zoom; over the names, scroll; with Shift, pan"),
    ("click", "select; on a core's name, fold; on the strip at the top, go there"),
    ("drag", "select a range"),
)


def help_screen(first: Sequence[str]) -> Reader:
    """`first` are the scopes that apply where the user is."""

    def contents(palette: Palette, width: int) -> Iterator[RenderableType]:
        def section(title: str, rows: Sequence[tuple[str, str]]) -> Iterator[RenderableType]:
            # Plain lines, because laying out tables this long would delay the key by a tenth of a second.
            yield Text(title, "bold underline")
            for name, words in rows:
                style = f"bold {palette[name if name in PIPE_JOBS else 'accent']}"
                room = max(8, width - _KEYS_WIDTH)
                for at, line in enumerate([words] if len(words) <= room else textwrap.wrap(words, room)):
                    yield Text.assemble((("" if at else name).ljust(_KEYS_WIDTH), style), line)
            yield Text()

        for scope in dict.fromkeys((*first, *KEYS)):
            yield from section(scope, [(key.keys, key.help) for key in KEYS[scope]])
        yield from section("On the timeline", _GLYPHS)
        yield from section("The mouse", _MOUSE)
        yield from section("Pipes", list(PIPE_JOBS.items()))

    return Reader(f"Help: npu-tui {__version__}", contents)
