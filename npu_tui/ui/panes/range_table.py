"""The pane that adds up what is in a range of the timeline."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

from rich.cells import cell_len, set_cell_size
from rich.text import Text
from textual.message import Message

from npu_tui.analysis.bubbles import Window
from npu_tui.analysis.range_totals import Grouping, RangeTotal, range_totals
from npu_tui.model.language import marked, tr
from npu_tui.model.trace import Trace, task_label
from npu_tui.model.units import ticks
from npu_tui.render.drawing.palette import Palette
from npu_tui.ui.keys import bindings
from npu_tui.ui.panes.framed import FramedPane
from npu_tui.ui.widgets.pane import Entry
from npu_tui.ui.workers import Worker

_GROUPINGS: dict[Grouping, str] = {"opcode": marked("opcode"), "name": marked("name"), "line": marked("line")}
_COLUMNS = {
    "count": marked("count"),
    "total": marked("total"),
    "mean": marked("mean"),
    "longest": marked("longest"),
}
_MOST_ROWS = 100
_NAMES_LOOKED_AT = 200
_LEAST_FOR_A_NAME = 24
_ROOMY_FROM = 60
_ONE_MORE_DECIMAL_BELOW_US = (1e6, 1e4, 1e3)


def _groupings(trace: Trace) -> list[Grouping]:
    """Those that differ on this trace."""
    is_numbered = any(task_label(name) != name for name in trace.names[:_NAMES_LOOKED_AT])
    applies = {"opcode": is_numbered or trace.has_pipes, "name": is_numbered or not trace.has_pipes}
    return [by for by in _GROUPINGS if applies.get(by, len(trace.codes) > 1)]


class RangeTable(FramedPane):
    SCOPES = ("Range", "Panes")
    BINDINGS = bindings("Range")

    class Filled(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self._asked: tuple[Trace, Window, str | None] | None = None
        self._grouping, self._column, self._is_one_core = 0, "total", False

    def measure(self, trace: Trace | None, window: Window | None, core: str | None) -> None:
        """`core` is the cursor's."""
        before, self._asked = self._asked, (trace, window, core) if trace and window else None
        if self._asked is None:
            self.app.threads.drop(self)
            self.fill()
        elif before is None or before[:2] != self._asked[:2] or self._is_one_core:
            self._add_up()

    def _add_up(self) -> None:
        if self._asked is None:
            return
        (trace, window, name), column = self._asked, self._column
        groupings = _groupings(trace)
        by = groupings[self._grouping % len(groupings)]
        cores = [core for core in trace.cores if core.name == name or not self._is_one_core]
        length = ticks(trace, window[1] - window[0])
        title = tr("Range: {time}", time=length)
        if self._is_one_core:
            title = tr("Range: {time} on {core}", time=length, core=name)

        def add_up(worker: Worker) -> list[RangeTotal]:
            totals = range_totals(trace, window, by, cores, worker.monitor)
            return sorted(totals, key=attrgetter(column), reverse=True)

        def show(totals: list[RangeTotal]) -> None:
            self.fill(
                tr("Range"), lambda palette, width: self._table(trace, totals, by, palette, width), title
            )
            self.post_message(self.Filled())

        self.app.threads.start(self, "totals", add_up, show, label=tr("Measuring the range"))

    def _table(
        self, trace: Trace, totals: Sequence[RangeTotal], by: Grouping, palette: Palette, width: int
    ) -> Iterator[Text | Entry]:
        shown = totals[:_MOST_ROWS]
        titles = [tr(title) + ("▾" if column == self._column else "") for column, title in _COLUMNS.items()]
        largest = trace.in_unit(max((each.total for each in shown), default=0))
        decimals = (
            0 if trace.unit == "cycles" else sum(largest < limit for limit in _ONE_MORE_DECIMAL_BELOW_US)
        )
        rows = [_figures(trace, total, decimals) for total in shown]
        gap = 2 if width > _ROOMY_FROM else 1
        widths = [max(map(cell_len, column)) + gap for column in zip(titles, *rows, strict=True)]
        room = max(1, width - sum(widths))

        def aligned(cells: Sequence[str]) -> str:
            return "".join(
                " " * (size - cell_len(cell)) + cell for cell, size in zip(cells, widths, strict=True)
            )

        unit = tr("cycles") if trace.unit == "cycles" else "us"
        yield Text(set_cell_size(f"{tr(_GROUPINGS[by])} ({unit})", room) + aligned(titles), palette["muted"])
        for total, row in zip(shown, rows, strict=True):
            label = total.label.rpartition("/")[2] if by == "line" or ".py(" in total.label else total.label
            name = Text.assemble(label or tr("(no line)"), " ", (total.place, palette[total.place]))
            if name.cell_len <= room or room >= _LEAST_FOR_A_NAME:
                name.truncate(room, overflow="ellipsis", pad=True)
            else:
                name.truncate(width, overflow="ellipsis")
                name.append("\n" + " " * room)
            yield Entry(name.append(aligned(row)), total)
        if len(totals) > len(shown):
            yield Text(tr("{count} more", count=f"{len(totals) - len(shown):,}"), palette["muted"])
        note = tr("Work is cut at the range's ends. Overlapping events all count.")
        yield Text(note if totals else tr("No work is in the range."), palette["muted"])

    def action_group(self) -> None:
        self._grouping += 1
        self._add_up()

    def action_sort(self) -> None:
        columns = list(_COLUMNS)
        self._column = columns[(columns.index(self._column) + 1) % len(columns)]
        self._add_up()

    def action_core(self) -> None:
        self._is_one_core = not self._is_one_core
        self._add_up()


def _figures(trace: Trace, total: RangeTotal, decimals: int) -> list[str]:
    times = (trace.in_unit(time) for time in (total.total, total.mean, total.longest))
    return [
        f"{total.count:,}",
        *(f"{time:.{decimals}f}" for time in times),
    ]
