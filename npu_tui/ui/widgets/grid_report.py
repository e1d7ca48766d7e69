"""A grid's rows as blocks for a report, sorted and filtered as they are on screen."""

from npu_tui.model.language import tr
from npu_tui.render.document.blocks import Block, Paragraph, Rows, Span
from npu_tui.render.drawing.palette import Palette
from npu_tui.ui.widgets.listing import Listing, Order

_MOST_ROWS = 100


def grid_blocks(
    listing: Listing, order: Order | None, cursor: int, words: str, palette: Palette
) -> list[Block | None]:
    """The rows around the cursor, whose own is marked. `words` is the filter."""
    if not listing.count:
        return [Paragraph(listing.empty)]
    order = listing.plain_order() if order is None else order
    first = max(0, min(cursor - _MOST_ROWS // 2, len(order) - _MOST_ROWS))
    columns, rows = listing.columns, []
    for position, row in enumerate(order[first : first + _MOST_ROWS].tolist(), first):
        mark = Span("▶" if position == cursor else "", "accent")
        rows.append([mark, *(listing.reported(row, at, palette) for at in range(len(columns)))])
    numeric = [at for at, column in enumerate(columns, 1) if column.right] or [len(columns) + 1]
    header = ["", *(column.title for column in columns)]
    blocks: list[Block | None] = [Rows(header, rows, numeric[0], numeric[-1] + 1)]
    if words:
        blocks.insert(0, Paragraph(tr("Only the rows with {words}.", words=repr(words))))
    if len(rows) < len(order):
        place = {"first": f"{first + 1:,}", "last": f"{first + len(rows):,}", "count": f"{len(order):,}"}
        blocks.append(Paragraph(Span(tr("Rows {first} to {last} of {count}.", **place), "muted")))
    return blocks
