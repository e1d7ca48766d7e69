"""View 5: every raw table, and the hardware information."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from rich.cells import cell_len
from rich.text import Text
from textual.app import ComposeResult

from npu_tui.model.language import marked, tr
from npu_tui.model.progress import Monitor
from npu_tui.model.tables import Table
from npu_tui.model.text import printable
from npu_tui.render.drawing.palette import Palette
from npu_tui.render.kernel.glossary import explain_column
from npu_tui.render.kernel.verdict import labelled
from npu_tui.ui.keys import bindings
from npu_tui.ui.session import Session, Subject
from npu_tui.ui.views.view import View
from npu_tui.ui.widgets.dialogs import Picker, Reader
from npu_tui.ui.widgets.grid import Grid
from npu_tui.ui.widgets.listing import Cell, Column, Listing, Order
from npu_tui.ui.widgets.pane import Banner

if TYPE_CHECKING:
    import polars as pl

_SAMPLED_ROWS = 200
_WIDEST = 48
_MISSING = ("NA", "N/A", "")


class FrameListing(Listing):
    """A table of text. polars sorts and filters it, so a million rows are no harder than ten."""

    def __init__(self, frame: pl.DataFrame) -> None:
        # Half of a counter table is the other side's, and empty. That half goes last.
        is_empty = {each.name: bool(each.drop_nulls().is_in(_MISSING).all()) for each in frame}
        self._frame = frame = frame.select(
            frame[name] for name in sorted(frame.columns, key=is_empty.__getitem__)
        )
        super().__init__(
            [self._column(frame[name]) for name in frame.columns], frame.height, tr("This table has no rows.")
        )

    @staticmethod
    def _column(series: pl.Series) -> Column:
        def draw(cell: Cell) -> Text:
            text = printable((series[cell.row] or "")[:500])
            return Text(text, cell.palette["faint"] if text in _MISSING else "")

        sample = series.gather_every(max(1, len(series) // _SAMPLED_ROWS)).drop_nulls()
        known = sample.filter(~sample.is_in(_MISSING))
        is_numeric = len(known) > 0 and not known.cast(float, strict=False).has_nulls()
        longest: int = series.str.len_chars().max() or 0  # type: ignore[assignment]
        width = min(_WIDEST, max(longest, *map(cell_len, sample), cell_len(series.name) + 1))
        return Column(series.name, width, draw, help=explain_column(series.name), right=is_numeric)

    def order(self, column: int, reverse: bool, palette: Palette, monitor: Monitor) -> Order:
        series, is_numeric = self._frame.to_series(column), self.columns[column].right
        keys = series.cast(float, strict=False).fill_nan(None) if is_numeric else series
        return keys.arg_sort(descending=is_numeric != reverse, nulls_last=True).to_numpy().astype(np.intp)

    def matching(self, words: str, palette: Palette, monitor: Monitor) -> NDArray[np.bool_]:
        import polars as pl

        columns = [pl.nth(index) for index in range(self._frame.width)]
        holds = (
            pl.any_horizontal(
                each.str.contains_any([word], ascii_case_insensitive=True).fill_null(False)
                for each in columns
            )
            for word in words.split()
        )
        return self._frame.select(pl.all_horizontal(holds)).to_series().to_numpy()


def _tables(subject: Subject) -> tuple[Table, ...]:
    return (*(subject.kernel.tables if subject.kernel else ()), *subject.capture.tables)


class TablesView(View):
    ID = "tables"
    TITLE, KEY = marked("Tables"), "5"
    SCOPES = ("Tables",)
    BINDINGS = bindings("Tables")

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._banner, self._grid = Banner(), Grid(help_lines=2)
        self._index = 0

    def compose(self) -> ComposeResult:
        yield from (self._banner, self._grid)

    @classmethod
    def has_data(cls, subject: Subject) -> bool:
        return bool(_tables(subject))

    def fill(self) -> None:
        titles = [table.title for table in _tables(self.subject)]
        self._show(
            next((index for index, title in enumerate(titles) if title.startswith("PipeUtilization")), 0)
        )

    def _show(self, index: int | None) -> None:
        tables = _tables(self.subject)
        if not tables:
            self._banner.show_message("")
            self._grid.show(
                Listing(
                    (),
                    0,
                    tr("This capture is only a trace. `msprof op` collects tables of counters on the NPU."),
                )
            )
        elif index is not None:
            self._index = at = index % len(tables)
            following = "".join(f"   {table.title}" for table in (*tables[at + 1 :], *tables[:at])[:12])
            self._banner.show(
                lambda palette, width: [
                    Text.assemble(
                        (f"{at + 1}/{len(tables)} ", palette["muted"]),
                        (tables[at].title, f"bold {palette['accent']}"),
                        (following, palette["faint"]),
                        no_wrap=True,
                        overflow="ellipsis",
                    )
                ]
            )
            self._grid.show(Listing((), 0))
            self.app.threads.start(
                self,
                "table",
                lambda worker: FrameListing(tables[at].load(worker.monitor)),
                self._grid.show,
                label=tr("Reading the table"),
                failed=lambda error: self._grid.show(Listing((), 0, printable(str(error)))),
            )

    def action_step(self, step: int) -> None:
        self._show(self._index + step)

    def action_pick(self) -> None:
        if tables := _tables(self.subject):
            self.app.push_screen(Picker(tr("Table"), [table.title for table in tables]), self._show)

    def on_grid_chosen(self, event: Grid.Chosen) -> None:
        listing = self._grid.listing
        cells = [
            (column.title, listing.text(event.row, at, self.app.palette))
            for at, column in enumerate(listing.columns)
        ]
        self.app.push_screen(
            Reader(
                tr("Row {number}", number=f"{event.row + 1:,}"),
                lambda palette, width: [labelled(cells, palette)],
            )
        )
