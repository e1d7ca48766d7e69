"""What the panes beside a view say."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.console import RenderableType
from rich.text import Text

from npu_tui.analysis.bubbles import Bubble, CoreStats, inner_first
from npu_tui.analysis.occupancy import SideLoad
from npu_tui.analysis.tasks import TaskStats
from npu_tui.model.language import tr
from npu_tui.model.trace import Trace
from npu_tui.model.units import ticks
from npu_tui.render.document.blocks import Fields
from npu_tui.render.document.terminal import styled, to_terminal
from npu_tui.render.drawing.palette import Palette
from npu_tui.render.kernel import figures
from npu_tui.render.kernel.budget import budget_lines, is_worth_drawing
from npu_tui.render.kernel.edits import edit_rows, edits_note
from npu_tui.render.kernel.verdict import finding_view, headline, leading_findings, outcome_words
from npu_tui.ui.widgets.pane import Contents, Entry
from npu_tui.verdict.result import Verdict

_BUBBLES_LISTED = 4
_EDITS_SHOWN = 3

Parts = Iterator[RenderableType | Entry | None]


class CoreBubble(NamedTuple):
    core: str
    bubble: Bubble


def verdict_opening(verdict: Verdict, palette: Palette) -> Parts:
    # The first finding's title is usually the headline itself.
    if not verdict.findings or verdict.findings[0].title != verdict.headline:
        yield headline(verdict, palette)
    if verdict.outcome != "NEEDS_OPTIMIZATION":
        yield Text(outcome_words(verdict).capitalize(), palette["muted"])
    yield Text(verdict.reason) if verdict.reason else None


def verdict_contents(verdict: Verdict) -> Contents:
    def contents(palette: Palette, width: int) -> Parts:
        yield from verdict_opening(verdict, palette)
        for index, finding in enumerate(leading_findings(verdict)):
            yield Text() if index else None
            yield Entry(finding_view(finding, palette, ("try",) if index else ("try", "where")), finding)
            if index == 0 and verdict.budget and is_worth_drawing(verdict.budget):
                yield Text()
                yield from budget_lines(verdict.budget, palette, width)

    return contents


def first_edits(verdict: Verdict, palette: Palette, *, is_roomy: bool) -> Parts:
    """With little room only the first has its text. The others and the checks are behind `e`."""
    yield Text(tr("What to change"), f"bold {palette['accent']}")
    for number, edit in enumerate(verdict.edits[:_EDITS_SHOWN], 1):
        rows = edit_rows(number, edit, with_text=is_roomy or number == 1, with_check=False, most_places=1)
        yield Entry(to_terminal([Fields(rows)], palette), edit)
        yield Text() if is_roomy else None
    yield to_terminal([edits_note(verdict, with_keys=True)], palette)


def bubble_contents(trace: Trace, core: CoreStats) -> Contents:
    def contents(palette: Palette, width: int) -> Parts:
        yield to_terminal(figures.bubble_blocks(core), palette)
        if core.largest:
            yield Text()
            count, span = f"{core.bubble_count:,}", ticks(trace, core.span)
            title = tr("Largest of {count} in {span} on {core}", count=count, span=span, core=core.name)
            yield Text(title, palette["muted"])
        for bubble in inner_first(core.largest[:_BUBBLES_LISTED]):
            yield Entry(styled(figures.bubble_line(trace, bubble), palette), CoreBubble(core.name, bubble))
        yield figures.overlap_view(core, palette)

    return contents


def occupancy_contents(loads: Sequence[SideLoad]) -> Contents:
    return lambda palette, width: [to_terminal(figures.occupancy_blocks(loads), palette)]


def task_contents(trace: Trace, tasks: TaskStats) -> Contents:
    return lambda palette, width: [to_terminal(figures.task_blocks(trace, tasks), palette)]
