"""View 9: a kernel on one page. A kernel with no timeline opens on it."""

from msgspec.structs import replace
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult

from npu_tui.analysis.occupancy import SideLoad
from npu_tui.model.language import marked, tr
from npu_tui.render.application.benchmark import explorer_lines
from npu_tui.render.document.blocks import Block, Drawing, Section
from npu_tui.render.document.terminal import styled, to_terminal
from npu_tui.render.drawing.palette import Palette
from npu_tui.render.floor.gauge import floor_sentence
from npu_tui.render.kernel import figures
from npu_tui.render.kernel.budget import budget_lines, budget_title, is_worth_drawing
from npu_tui.render.kernel.verdict import finding_view, leading_findings, verdict_sections
from npu_tui.service.assess.kernel import Assessment
from npu_tui.ui.panes.contents import Parts, first_edits, verdict_opening
from npu_tui.ui.panes.floor import floor_lines
from npu_tui.ui.panes.framed import FramedPane
from npu_tui.ui.session import Session, Subject
from npu_tui.ui.views.view import View
from npu_tui.ui.widgets.pane import READABLE_WIDTH, Entry

_TWO_COLUMNS_FROM = 70
_ROOMY_FROM = 110
"""From this width on every edit has its text. Below it the first has, so that three are in sight."""
_PIPES_OF_A_SIDE = 2
_GAP = 3


def _heading(text: str, palette: Palette) -> Text:
    return Text(text, f"bold {palette['accent']}")


def _busiest_pipes(load: SideLoad) -> SideLoad:
    """Two sides' pipes would push the edits off a small screen."""
    busiest = sorted(load.busy_pct.items(), key=lambda each: -each[1])[:_PIPES_OF_A_SIDE]
    return replace(load, busy_pct=dict(busiest))


def _figures(judged: Assessment, palette: Palette, width: int) -> RenderableType:
    """The budget, and beside it the pipes."""
    budget, loads = judged.verdict.budget, figures.shown_loads(judged.stats.loads)
    beside = bool(loads) and width >= _TWO_COLUMNS_FROM
    left_width = width * 5 // 9 if beside else width
    columns: list[RenderableType] = []
    if budget and is_worth_drawing(budget):
        columns.append(
            Group(_heading(budget_title(budget), palette), *budget_lines(budget, palette, left_width))
        )
    if working := [load for load in loads if not load.idle]:
        if len(working) > 1 and width < _ROOMY_FROM:
            working = list(map(_busiest_pipes, working))
        columns.append(to_terminal(figures.occupancy_blocks(working), palette))
    if len(columns) < 2 or not beside:
        return Group(*columns)
    table = Table.grid()
    for column_width in (left_width, _GAP, width - left_width - _GAP):
        table.add_column(width=column_width)
    table.add_row(columns[0], "", columns[1])
    return table


def _floor(judged: Assessment, palette: Palette, width: int) -> list[Text]:
    """Where the budget has the floor's row, a gauge would only repeat it."""
    floor, verdict = judged.stats.floor, judged.verdict
    if floor is None or verdict.budget is None or not verdict.budget.share("floor"):
        return floor_lines(judged.stats, palette, width)
    ceiling = verdict.findings[0].ceiling if verdict.findings else None
    return [Text(floor_sentence(floor, ceiling), palette["muted"])]


def _page(judged: Assessment, palette: Palette, width: int) -> Parts:
    verdict, findings = judged.verdict, leading_findings(judged.verdict)
    yield from verdict_opening(verdict, palette)
    for finding in findings[:1]:
        yield Entry(finding_view(finding, palette), finding)
    yield Text()
    yield _figures(judged, palette, width)
    yield from _floor(judged, palette, width)
    yield from figures.block_lines(figures.shown_loads(judged.stats.loads), palette, width)
    yield from figures.launch_lines(judged.stats.kernel, palette, width)
    if verdict.edits or verdict.source_note:
        yield Text()
        yield from first_edits(verdict, palette, is_roomy=width >= _ROOMY_FROM)
    for finding in findings[1:]:
        yield Text()
        yield Entry(finding_view(finding, palette), finding)


class BudgetView(View):
    ID = "budget"
    TITLE, KEY = marked("Budget"), "9"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.pane = FramedPane()
        self.pane.widest = READABLE_WIDTH
        self.pane.set_classes("fills")

    def compose(self) -> ComposeResult:
        yield self.pane

    @classmethod
    def has_data(cls, subject: Subject) -> bool:
        return subject.assessment is not None

    def report_blocks(self) -> list[Block | None]:
        if (judged := self.subject.assessment) is None:
            return super().report_blocks()
        stats, loads = judged.stats, figures.shown_loads(judged.stats.loads)

        def draw(palette: Palette, width: int) -> RenderableType:
            return Group(
                *floor_lines(stats, palette, width),
                *figures.block_lines(loads, palette, width),
                *figures.launch_lines(stats.kernel, palette, width),
            )

        occupancy = Section(tr("Occupancy"), figures.occupancy_blocks(loads))
        return [Drawing(draw), *verdict_sections(judged.verdict), occupancy]

    def fill(self) -> None:
        if judged := self.subject.assessment:
            about_test = explorer_lines(self.subject.capture, self.subject.kernel)

            def page(palette: Palette, width: int) -> Parts:
                yield from (styled(line, palette) for line in about_test)
                yield from _page(judged, palette, width)

            self.pane.show(page)
        else:
            self.pane.show_message(tr("No kernel ran."))
