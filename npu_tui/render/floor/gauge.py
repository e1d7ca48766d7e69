"""How near a kernel is to its floor, in little room: for a pane, and for a cell of a list."""

from rich.text import Text

from npu_tui.analysis.floor.least_time import NEAR_LIMIT_PCT, Bound, Floor
from npu_tui.model.language import in_sequence, marked, tr
from npu_tui.model.units import UNKNOWN, figure, microseconds, percent, times
from npu_tui.render.document.blocks import Meter
from npu_tui.render.drawing.glyphs import slim_bar
from npu_tui.render.drawing.palette import Palette

_OF_THE_LIMIT: dict[Bound, str] = {
    "compute": marked("of the cube's limit"),
    "memory": marked("of memory's limit"),
    "l2": marked("of L2's limit"),
    "launch": marked("of the launch limit"),
}
_SETS_THE_FLOOR: dict[Bound, str] = {
    "compute": marked("The cube sets the floor."),
    "memory": marked("Memory sets the floor."),
    "l2": marked("L2 sets the floor."),
    "launch": marked("The launch sets the floor."),
}
_SHORTEST_GAUGE, _LONGEST_GAUGE = 14, 40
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


def _share_words(floor: Floor) -> str:
    if floor.estimated and floor.reached_pct is not None:
        return f"~{floor.reached_pct:.0f}%"
    return percent(floor.reached_pct)


def floor_meter(floor: Floor | None) -> Meter:
    """A cell of a report's table."""
    if floor is None or floor.reached_pct is None:
        return Meter(UNKNOWN, None)
    return Meter(_share_words(floor), floor.reached_pct / 100, floor_role(floor))


def floor_cell(floor: Floor | None, palette: Palette, width: int = 11) -> Text:
    """The share of the floor and its bar, `width` wide. A long bar marks where little is left."""
    if floor is None or floor.reached_pct is None:
        return Text(UNKNOWN.rjust(_SHARE_WIDTH).ljust(width), palette["faint"])
    cells, colour = max(width - _SHARE_WIDTH - 1, 0), palette[floor_role(floor)]
    drawn = slim_bar(floor.reached_pct / 100, cells)[:cells]
    limit = round(cells * NEAR_LIMIT_PCT / 100) if cells >= 12 else None
    cell = Text(f"{_share_words(floor):>{_SHARE_WIDTH}} ", no_wrap=True)
    cell.append(drawn, colour)
    for index in range(len(drawn), cells):
        cell.append(*(("┊", palette["good"]) if index == limit else ("·", palette["border"])))
    return cell


def floor_sentence(floor: Floor, ceiling: float | None) -> str:
    """For under a budget, whose first row is the floor. `ceiling` is the speed-up that stands beside it."""
    said = [tr(_SETS_THE_FLOOR[floor.bound])]
    if floor.estimated:
        said.append(tr("It is an estimate."))
    if ceiling and times(ceiling) == times(floor.most_speedup):
        said.append(tr("Reaching it gives the {gain}.", gain=times(ceiling)))
    if floor.tb_per_s is not None:
        said.append(tr("Now: {rate}.", rate=rate_words(floor)))
    return in_sequence(said)


def gauge_lines(floor: Floor, palette: Palette, width: int) -> list[Text]:
    """The share of the floor, what sets it and the rate that is reached: on one line if they fit."""
    muted, least = palette["muted"], tr("floor {time}", time=microseconds(floor.us))
    if floor.estimated:
        least = tr("floor about {time}", time=microseconds(floor.us))
    if floor.reached_pct is None:
        return [Text(least, muted)]
    limit = Text(f" {tr(_OF_THE_LIMIT[floor.bound])}", muted)
    figures = Text.assemble((rate_words(floor), f"bold {palette[floor_role(floor)]}"), (f"  {least}", muted))

    def gauge(room: int) -> Text:
        return floor_cell(floor, palette, min(room - limit.cell_len, _LONGEST_GAUGE)) + limit

    if (room := width - figures.cell_len - 2) - limit.cell_len >= _SHORTEST_GAUGE:
        return [Text.assemble(gauge(room), "  ", figures)]
    return [gauge(width), Text("  ") + figures]
