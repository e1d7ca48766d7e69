"""A kernel's time budget as a picture: a bar for each part, each starting where the one before ends."""

from collections.abc import Iterator

from rich.cells import cell_len, set_cell_size
from rich.console import Group
from rich.text import Text

from npu_tui.model.language import marked, tr
from npu_tui.model.units import in_unit, in_unit_of, percent
from npu_tui.render.document.blocks import Drawing
from npu_tui.render.drawing.palette import Palette
from npu_tui.verdict.budget import MOST_LAUNCH_US
from npu_tui.verdict.result import Budget, BudgetPart, Part

_PARTS: dict[Part, tuple[str, str]] = {
    "floor": (marked("floor"), "good"),
    "busiest-pipe": (marked("{pipe} works"), "accent"),
    "unexplained": (marked("not explained"), "faint"),
    "pipes-wait": (marked("pipes wait"), "light"),
    "sides-wait": (marked("sides wait"), "light"),
    "scalar": (marked("scalar code"), "SCALAR"),
    "block-starts": (marked("starting blocks"), "task"),
    "unused-cores": (marked("unused cores"), "critical"),
    "uneven-cores": (marked("uneven cores"), "critical"),
    "slow-cores": (marked("slowest cores"), "critical"),
    "shared-cores": (marked("other streams"), "moderate"),
    "launch": (marked("launch cost"), "task"),
}
"""The label and the colour of each."""
_LEAST_SHOWN = 0.005
_LONGEST_BAR = 60


def part_label(budget: Budget, part: Part) -> str:
    if part == "busiest-pipe" and budget.share("floor"):
        return tr("extra {pipe} time", pipe=budget.pipe)
    if part == "launch" and budget.parts_us.get(part, 0) > MOST_LAUNCH_US:
        return tr("outside the cores")
    return tr(_PARTS[part][0], pipe=budget.pipe)


def budget_title(budget: Budget) -> str:
    if budget.total is None:
        return tr("Where the time goes")
    return tr("Where the {time} go", time=in_unit(budget.total, budget.unit))


def _is_shown(part: BudgetPart) -> bool:
    return part.share >= _LEAST_SHOWN or part.cause == "floor"


def _amount(budget: Budget, part: BudgetPart) -> str:
    """All in the unit that the title has."""
    if not budget.total or budget.unit != "us":
        return ""
    return in_unit_of(budget.total, part.share * budget.total)


def budget_lines(budget: Budget, palette: Palette, width: int) -> Iterator[Text]:
    shown = [part for part in budget.parts if _is_shown(part)]
    labels = max(cell_len(part_label(budget, part.cause)) for part in shown)
    amounts = max(cell_len(_amount(budget, part)) for part in shown)
    cells = max(min(width - labels - amounts - len("  99.5% "), _LONGEST_BAR), 1)
    below = 0.0
    for part in budget.parts:
        start, below = min(round(below * cells), cells - 1), below + part.share
        if not _is_shown(part):
            continue
        role = budget.pipe if part.cause == "busiest-pipe" and budget.pipe else _PARTS[part.cause][1]
        drawn = "▆" * (round(below * cells) - start) or "▖"
        line = Text(set_cell_size(part_label(budget, part.cause), labels), no_wrap=True, overflow="crop")
        line.append(" " + _amount(budget, part).rjust(amounts), palette["muted"])
        line.append(f" {percent(100 * part.share):>5} ", "bold")
        line.append("·" * start, palette["border"]).append(drawn, palette[role])
        yield line.append("·" * (cells - start - len(drawn)), palette["border"])


def budget_picture(budget: Budget) -> Drawing:
    return Drawing(lambda palette, width: Group(*budget_lines(budget, palette, width)))


def is_worth_drawing(budget: Budget) -> bool:
    """With neither a floor nor a pipe, it would show only that nothing is known."""
    return budget.share("unexplained", "launch") < 1 - _LEAST_SHOWN or bool(budget.share("floor"))
