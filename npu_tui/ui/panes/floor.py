"""The floor on the first screen. It heads the Verdict pane, and how to get one follows the first finding."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from npu_tui.analysis.floor.missing import Cause
from npu_tui.analysis.kernel import KernelStats
from npu_tui.model.language import marked, tr
from npu_tui.model.text import printable
from npu_tui.render.drawing.palette import Palette
from npu_tui.render.floor.gauge import gauge_lines
from npu_tui.ui.widgets.pane import Contents, Entry

_PROMPTS: dict[Cause, str] = {
    "no_tensors": marked("No floor yet: press S to give the tensors."),
    "no_shapes_recorded": marked("No floor yet: press S to give the tensors."),
    "no_context": marked("No floor yet: press S to give the context length."),
    "shapes_disagree": marked("No floor: not a matmul's shapes. S corrects them."),
    "beaten": marked("No floor: it is faster than its tensors allow. S corrects them."),
}
"""What `S` cannot help is said after all findings."""


def floor_lines(stats: KernelStats, palette: Palette, width: int) -> list[Text]:
    """The gauge, or how to get one."""
    if stats.floor:
        return gauge_lines(stats.floor, palette, width)
    if stats.no_floor and stats.no_floor.cause in _PROMPTS:
        return [Text(tr(_PROMPTS[stats.no_floor.cause]), palette["muted"])]
    return []


def with_gauge(stats: KernelStats, verdict: Contents) -> Contents:
    def contents(palette: Palette, width: int) -> Iterator[RenderableType | Entry | None]:
        missing, muted = stats.no_floor, palette["muted"]
        lines = floor_lines(stats, palette, width)
        if stats.floor:
            yield from lines
            yield Text() if len(lines) > 1 else None
            lines = []
        for part in verdict(palette, width):
            yield part
            if isinstance(part, Entry):
                yield from lines
                lines = []
        yield from lines
        if missing and missing.cause not in (*_PROMPTS, "not_on_cores"):
            yield Text(tr("No floor. {reason}", reason=printable(missing.message)), muted)

    return contents
