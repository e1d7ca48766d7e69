"""The floor on the first screen. It heads the Verdict pane, which is the one that a narrow screen shows."""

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
    "shapes_disagree": marked("No floor: not a matmul's shapes. S corrects them."),
    "beaten": marked("No floor: it is faster than its tensors allow. S corrects them."),
}
"""They stand in the gauge's place. What `S` cannot help is said after the findings."""


def with_gauge(stats: KernelStats, verdict: Contents) -> Contents:
    def contents(palette: Palette, width: int) -> Iterator[RenderableType | Entry | None]:
        missing, muted = stats.no_floor, palette["muted"]
        if stats.floor:
            lines = gauge_lines(stats.floor, palette, width)
            yield from lines
            yield Text() if len(lines) > 1 else None
        elif missing and missing.cause in _PROMPTS:
            yield Text(tr(_PROMPTS[missing.cause]), muted)
        yield from verdict(palette, width)
        if missing and missing.cause not in (*_PROMPTS, "not_on_cores"):
            yield Text(tr("No floor. {reason}", reason=printable(missing.message)), muted)

    return contents
