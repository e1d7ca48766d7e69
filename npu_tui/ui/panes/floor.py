"""The floor on the first screen. It heads the Verdict pane, which is the one that a narrow screen shows."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from npu_tui.analysis.kernel import KernelStats
from npu_tui.model.language import tr
from npu_tui.render.drawing.palette import Palette
from npu_tui.render.floor.gauge import gauge_lines
from npu_tui.ui.widgets.pane import Contents, Entry


def with_gauge(stats: KernelStats, verdict: Contents) -> Contents:
    """Without a floor, a last line says why, or how to get one."""

    def contents(palette: Palette, width: int) -> Iterator[RenderableType | Entry | None]:
        if stats.floor:
            lines = gauge_lines(stats.floor, palette, width)
            yield from lines
            yield Text() if len(lines) > 1 else None
        yield from verdict(palette, width)
        missing = stats.no_floor
        if missing and missing.needs_tensors:
            yield Text(tr("No floor: press S to give the tensors."), palette["muted"])
        elif missing and missing.cause != "not_on_cores":
            yield Text(tr("No floor. {reason}", reason=missing.message), palette["muted"])

    return contents
