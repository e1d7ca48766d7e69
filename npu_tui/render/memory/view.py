"""The explorer's memory view: the blocks of the Memory section, in two columns where there is room."""

from collections.abc import Sequence

from rich.console import RenderableType
from rich.table import Table

from npu_tui.render.document.blocks import Block
from npu_tui.render.document.terminal import to_terminal
from npu_tui.render.drawing.palette import Palette
from npu_tui.render.drawing.spacing import spaced
from npu_tui.render.memory.diagram import MIN_WIDTH
from npu_tui.render.memory.report import memory_blocks
from npu_tui.service.assess.memory import KernelMemory

_GUTTER = 3
_NARROWEST_PLOT, _WIDEST_PLOT = 44, 58
_FACTS_WIDTH = 29

Column = Sequence[Block | None]


def memory_view(
    memory: KernelMemory,
    palette: Palette,
    width: int,
    highlight: str | None = None,
    floor: Block | None = None,
) -> RenderableType:
    """`highlight` is one of `pipes.EDGES`. `floor` is the kernel's Floor section."""
    picture, traffic, roofline, facts = memory_blocks(memory, highlight)

    def beside(left_width: int, left: Column, right: Column) -> Table:
        grid = Table.grid()
        for column_width in (left_width, _GUTTER, width - left_width - _GUTTER):
            grid.add_column(width=column_width)
        grid.add_row(to_terminal(left, palette), "", to_terminal(right, palette))
        return grid

    is_drawn = memory.missing is None
    if width >= MIN_WIDTH + _GUTTER + _NARROWEST_PLOT:
        plot_width = min(_WIDEST_PLOT, max(_NARROWEST_PLOT, width // 3))
        main = [picture, traffic, floor] if is_drawn else [floor, picture]
        return beside(width - _GUTTER - plot_width, main, [roofline, *facts])
    if not is_drawn:
        return to_terminal([floor, roofline, *facts, picture], palette)
    if width < _NARROWEST_PLOT + _GUTTER + _FACTS_WIDTH:
        return to_terminal([*facts, traffic, roofline, floor], palette)
    plot_width = min(_WIDEST_PLOT, width - _GUTTER - _FACTS_WIDTH)
    return spaced(
        to_terminal([picture], palette),
        beside(plot_width, [roofline], facts),
        to_terminal([traffic, floor], palette),
    )
