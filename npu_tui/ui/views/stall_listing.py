"""The Source view's rows for a kernel that has sampled stalls instead of times."""

from collections.abc import Sequence

from rich.text import Text

from npu_tui.analysis.stalls import StalledLine
from npu_tui.model.language import tr
from npu_tui.model.units import percent
from npu_tui.render.drawing.glyphs import slim_bar
from npu_tui.ui.widgets.listing import Cell, Column, Listing, shortened


def stall_listing(lines: Sequence[StalledLine]) -> Listing:
    most = max((line.samples for line in lines), default=1)

    def samples(row: int) -> float:
        return lines[row].samples

    def place(cell: Cell) -> str:
        return shortened(lines[cell.row].place.rpartition("/")[2], cell.width)

    def heat(cell: Cell) -> Text:
        return Text(slim_bar(samples(cell.row) / most, cell.width), cell.palette["VECTOR"])

    def share(cell: Cell) -> str:
        return percent(lines[cell.row].share_pct)

    columns = [
        Column(tr("line"), 17, place, lambda row: lines[row].place, grow=8),
        Column(tr("stalls"), 7, share, samples, tr("its share of the stalled samples"), right=True),
        Column("", 4, heat, samples, grow=10),
        Column(tr("most often"), 22, lambda cell: lines[cell.row].reason, lambda row: lines[row].reason),
        Column(tr("samples"), 9, lambda cell: f"{samples(cell.row):,.0f}", samples, right=True),
    ]
    return Listing(columns, len(lines))
