"""How near a kernel is to its floor, in little room: for a pane, and for a cell of a list."""

from rich.text import Text

from npu_tui.analysis.floor.least_time import NEAR_LIMIT_PCT, Bound, Floor
from npu_tui.model.language import marked, tr
from npu_tui.model.units import UNKNOWN, figure, microseconds, percent, times
from npu_tui.render.document.blocks import Block, Drawing, Meter, Paragraph, Span
from npu_tui.render.drawing.glyphs import slim_bar
from npu_tui.render.drawing.palette import Palette

BOUND_NAMES: dict[Bound, str] = {
    "compute": marked("cube"),
    "memory": marked("memory"),
    "l2": marked("L2"),
    "launch": marked("launch"),
}
_LONGEST_GAUGE = 46
_SHARE_WIDTH = 5


def rate_words(floor: Floor | None) -> str:
    """What it reaches: operations for a matmul that the cube limits, and otherwise bytes."""
    if floor is None or floor.tb_per_s is None:
        return UNKNOWN
    if floor.bound == "compute":
        return f"{figure(floor.tflops, 4)} {floor.operations_unit}"
    if floor.tb_per_s < 0.1:
        return f"{figure(max(1000 * floor.tb_per_s, 0.001), 2)} GB/s"
    return f"{figure(floor.tb_per_s)} TB/s"


def floor_role(floor: Floor) -> str:
    """A low share proves nothing, so it gets no colour of alarm."""
    return "good" if floor.near_limit else "accent"


def floor_meter(floor: Floor | None) -> Meter:
    """A cell of a report's table."""
    if floor is None or floor.reached_pct is None:
        return Meter(UNKNOWN, None)
    return Meter(percent(floor.reached_pct), floor.reached_pct / 100, floor_role(floor))


def floor_cell(floor: Floor | None, palette: Palette, width: int = 11) -> Text:
    """The share of the floor and its bar, `width` wide. A long bar marks where little is left."""
    if floor is None or floor.reached_pct is None:
        return Text(UNKNOWN.rjust(_SHARE_WIDTH).ljust(width), palette["faint"])
    cells, colour = max(width - _SHARE_WIDTH - 1, 0), palette[floor_role(floor)]
    drawn = slim_bar(floor.reached_pct / 100, cells)[:cells]
    limit = round(cells * NEAR_LIMIT_PCT / 100) if cells >= 12 else None
    cell = Text(f"{percent(floor.reached_pct):>{_SHARE_WIDTH}} ", no_wrap=True)
    cell.append(drawn, colour)
    for index in range(len(drawn), cells):
        cell.append(*(("┊", palette["good"]) if index == limit else ("·", palette["border"])))
    return cell


def gauge_blocks(floor: Floor) -> list[Block]:
    """Three short lines: the share, what sets the floor, and what is reached and left."""
    least = tr("Floor {time} ({limit})", time=microseconds(floor.us), limit=tr(BOUND_NAMES[floor.bound]))
    if floor.reached_pct is None:
        return [Paragraph(least)]
    left = tr("at most {speedup} faster", speedup=times(floor.most_speedup))
    if floor.work.uncounted:
        left = tr("cube work is not counted")
    return [
        Drawing(lambda palette, width: floor_cell(floor, palette, min(width, _LONGEST_GAUGE))),
        Paragraph(least),
        Paragraph((Span(rate_words(floor), floor_role(floor), bold=True), Span(f" · {left}", "muted"))),
    ]
