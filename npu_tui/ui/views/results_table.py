"""The rows of Results as a listing."""

from collections.abc import Callable, Sequence

from rich.cells import cell_len
from rich.text import Text

from npu_tui.model.abbreviation import shorten_names
from npu_tui.model.language import marked, tr
from npu_tui.model.text import printable
from npu_tui.render.document.blocks import Words, plain
from npu_tui.render.document.terminal import styled
from npu_tui.render.results.blocks import ranking_columns
from npu_tui.service.compare.results import ResultRow
from npu_tui.ui.widgets.listing import Cell, Column, Listing

_HELP = {
    "place": marked("Within its case. =1 shares the first place: compare cannot tell it from the fastest"),
    "time": marked("Of one call: the median, without the warm-up"),
    "speedup": marked("Over the reference; b makes this variant the reference"),
    "floor": marked("The least time for these shapes on this chip, as a share of the measured time"),
    "calls": marked("How many calls were measured; 3 x 20 is three repeats of twenty"),
}
_KEYS_HELP = marked("Enter opens the run. Mark two with Space to compare them")
_SORTED_BY: dict[str, Callable[[ResultRow], float | None]] = {
    "place": lambda row: row.place and -row.place,
    "time": lambda row: -row.time if row.sample else None,
    "speedup": lambda row: row.speedup,
    "floor": lambda row: row.timed.floor_pct if row.timed else None,
}
_TEXT_WIDTH = 22


def results_listing(rows: Sequence[ResultRow], is_marked: Callable[[ResultRow], bool]) -> Listing:
    def column(key: str, title: str, cells: Sequence[Words]) -> Column:
        texts = [printable(plain(cell)) for cell in cells]
        widest, is_name, sort = max(map(cell_len, texts)), key in ("variant", "case"), _SORTED_BY.get(key)

        def draw(cell: Cell) -> Text:
            if not is_name:
                return styled(cells[cell.row], cell.palette)
            style = f"bold reverse {cell.palette['accent']}" if is_marked(rows[cell.row]) else ""
            return Text(shorten_names(texts, cell.width)[cell.row], style)

        width = min(widest, _TEXT_WIDTH) if is_name or key == "verdict" else widest + 1
        return Column(
            title,
            width,
            draw,
            (lambda row: sort(rows[row])) if sort else None,
            tr(_HELP.get(key, _KEYS_HELP)),
            right=key in _HELP,
            grow=max(widest - width, 0),
        )

    table = ranking_columns(rows, by_case=len({row.case for row in rows}) > 1)
    # A narrow terminal shows the first columns, so the verdict goes before the details.
    keys = sorted(table, key=lambda key: {"pipes": 1, "calls": 2}.get(key, 0))
    return Listing(
        [column(key, *table[key]) for key in keys], len(rows), tr("Nothing has been measured yet.")
    )
