"""The Cores view's rows for a simulation in which working cores have tables and no trace."""

from collections.abc import Sequence

from rich.text import Text

from npu_tui.analysis.operands.core_totals import CoreTotal
from npu_tui.model.language import tr
from npu_tui.model.pipes import PIPES
from npu_tui.model.units import UNKNOWN, byte_size, microseconds
from npu_tui.render.drawing.glyphs import slim_bar
from npu_tui.ui.widgets.listing import Cell, Column, Listing


def tabled_cores_listing(cores: Sequence[CoreTotal]) -> Listing:
    most = max(core.calls for core in cores) or 1

    def calls(row: int) -> int:
        return cores[row].calls

    def bar(cell: Cell) -> Text:
        drawn = slim_bar(calls(cell.row) / most, max(1, cell.width - 5))
        if cores[cell.row].works:
            return Text(drawn, cell.palette["accent"])
        return Text(f"{drawn} {tr('idle')}", cell.palette["moderate"])

    def pipe_column(pipe: str) -> Column:
        def busy_us(row: int) -> float | None:
            return cores[row].least_busy_us.get(pipe)

        def draw(cell: Cell) -> Text:
            time, role = busy_us(cell.row), "text" if cores[cell.row].works else "faint"
            return Text(f"≥{microseconds(time)}" if time else UNKNOWN, cell.palette[role])

        about = tr("the time of its longest instruction; others may add to it")
        return Column(pipe, 9, draw, busy_us, about, right=True, role=pipe)

    def loaded(row: int) -> float | None:
        return cores[row].loaded_bytes

    used = [pipe for pipe in PIPES if any(pipe in core.least_busy_us for core in cores if core.works)]
    about_loads = tr("bytes from global memory, if every call is like the first at its address")
    columns = [
        Column(tr("core"), max(len(core.name) for core in cores), lambda cell: cores[cell.row].name),
        Column(tr("calls"), 7, lambda cell: f"{calls(cell.row):,}", calls, tr("instructions executed"), True),
        Column("", 8, bar, calls, grow=34),
        Column(tr("loaded"), 8, lambda cell: byte_size(loaded(cell.row)), loaded, about_loads, right=True),
        *map(pipe_column, used),
    ]
    return Listing(columns, len(cores))
