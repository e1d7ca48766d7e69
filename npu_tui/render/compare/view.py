"""A comparison in the terminal."""

from rich.console import RenderableType

from npu_tui.render.compare.blocks import comparison_blocks
from npu_tui.render.document.terminal import to_terminal
from npu_tui.render.drawing.palette import Palette
from npu_tui.service.comparison import Comparison


def comparison_view(comparison: Comparison, palette: Palette) -> RenderableType:
    return to_terminal(comparison_blocks(comparison), palette)
