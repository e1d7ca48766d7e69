"""The panes beside a view. They share a column's height or, on a narrow screen, are tabs of one box."""

from collections.abc import Sequence

from textual import events, getters
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content

from npu_tui.analysis.bubbles import CoreStats, Window
from npu_tui.analysis.occupancy import SideLoad
from npu_tui.model.language import tr
from npu_tui.model.units import ticks
from npu_tui.render.document.blocks import Block, Section
from npu_tui.render.kernel.figures import bubble_title, shown_loads
from npu_tui.service.assess.measure import measure_range
from npu_tui.ui.panes import contents
from npu_tui.ui.panes.floor import with_gauge
from npu_tui.ui.panes.framed import FramedPane
from npu_tui.ui.panes.range_table import RangeTable
from npu_tui.ui.session import Subject
from npu_tui.ui.shell import Shell
from npu_tui.ui.widgets.flat import Flat
from npu_tui.ui.widgets.listing import shortened
from npu_tui.ui.widgets.pane import Contents
from npu_tui.verdict.result import Finding

_BORDER = 2
_LEAST_HEIGHT = _BORDER + 2
_NAME_WIDTH = 28


def share_out(needs: Sequence[int], room: int, first: int, claim: int) -> list[int]:
    """Heights that add up to at most `room`: the small ones whole, and the rest alike.

    The pane at `first` gets up to `claim` lines before the others get more than their least.
    """
    heights = [min(need, _LEAST_HEIGHT, room // len(needs)) for need in needs]
    heights[first] = max(heights[first], min(needs[first], claim, room - sum(heights) + heights[first]))
    while sum(heights) < room and (short := [at for at, need in enumerate(needs) if heights[at] < need]):
        heights[min(short, key=lambda at: heights[at])] += 1
    return heights


class PaneColumn(Vertical, Flat):
    app = getters.app(Shell)

    def __init__(self) -> None:
        super().__init__()
        self.run, self.verdict, self._explained, self._bubbles, self._occupancy = (
            FramedPane() for _ in range(5)
        )
        self._totals = RangeTable()
        self._panes = [self.run, self.verdict, self._totals, self._explained, self._bubbles, self._occupancy]
        self._subject: Subject | None = None
        self._tab = self.verdict
        self._is_enlarged = False
        self._described: object = None
        self._range: tuple[Window, tuple[CoreStats, ...], tuple[SideLoad, ...]] | None = None

    def compose(self) -> ComposeResult:
        yield from self._panes

    @property
    def panes(self) -> list[FramedPane]:
        """Those with something to say, in the order that Tab visits them."""
        return [pane for pane in self._panes if pane.title]

    @property
    def finding(self) -> tuple[Finding | None, bool]:
        """The selected finding, and whether it is the run's."""
        pane = self.run if self._tab is self.run else self.verdict
        return pane.selected if isinstance(pane.selected, Finding) else None, pane is self.run

    def report_blocks(self) -> list[Block | None]:
        """Of the range, the explanation and the cursor's core. A report has its own form of a verdict."""
        shown = [pane for pane in self.panes if pane not in (self.run, self.verdict)]
        return [Section(pane.long_title, pane.report_blocks()) for pane in shown]

    def present(self, subject: Subject, *, with_run: bool) -> None:
        """`with_run` adds the verdict on a whole application."""
        is_new = subject is not self._subject
        if is_new:
            self._subject, self._range = subject, None
            self._fill_verdict(subject)
            self._explained.fill()
            self.scope(None, None)
        if with_run != bool(self.run.title) or (with_run and is_new):
            run = subject.run if with_run else None
            self.run.fill(tr("Whole run"), contents.verdict_contents(run.verdict) if run else None)
            self._tab = self.run if run else self.verdict
        self._lay_out()

    def _fill_verdict(self, subject: Subject) -> None:
        if (judged := subject.assessment) is None:
            self.verdict.fill()
            return
        named = tr("Verdict on {kernel}", kernel=shortened(judged.stats.kernel.title, _NAME_WIDTH))
        shown = with_gauge(judged.stats, contents.verdict_contents(judged.verdict))
        self.verdict.fill(tr("Verdict"), shown, named if subject.run else "")

    def explain(self, title: str, shown: Contents | None) -> None:
        self._explained.fill(title, shown)
        self._tab = self._explained
        self._lay_out()

    def scope(self, core: str | None, window: Window | None) -> None:
        """Describe one core, over a range or the whole trace."""
        subject = self._subject
        self.app.threads.drop(self)
        self._totals.measure(subject.trace if subject else None, window, core)
        trace = subject and subject.kernel and subject.kernel.trace
        if window and trace and trace.has_pipes and not (self._range and self._range[0] == window):

            def measured(result: tuple[tuple[CoreStats, ...], tuple[SideLoad, ...]]) -> None:
                self._range = (window, *result)
                self._describe(core, window)

            self.app.threads.start(
                self,
                "range",
                lambda worker: measure_range(trace, window, monitor=worker.monitor),
                measured,
                label=tr("Measuring the range"),
            )
        else:
            self._describe(core, window)

    def _describe(self, name: str | None, window: Window | None) -> None:
        subject = self._subject
        if subject is None or subject.assessment is None:
            self._described = None
            self._bubbles.fill()
            self._occupancy.fill()
            self._lay_out()
            return
        stats = subject.assessment.stats
        trace, cores, loads, scope = stats.kernel.trace, stats.cores, stats.loads, []
        if window and self._range and trace:
            _, cores, loads = self._range
            scope = [tr("{time} range", time=ticks(trace, window[1] - window[0]))]
        core = next((core for core in cores if core.name == name), None) if name else stats.shown_core
        if (described := (subject, core and core.name, window if scope else None)) == self._described:
            self._lay_out()
            return
        self._described = described
        if trace and core:
            title = tr("Bubbles: {idle}", idle=", ".join([bubble_title(core), *scope]))
            self._bubbles.fill(tr("Bubbles"), contents.bubble_contents(trace, core), title)
        elif trace and subject.tasks:
            self._bubbles.fill(tr("Tasks"), contents.task_contents(trace, subject.tasks))
        else:
            self._bubbles.fill()
        if shown := shown_loads(loads):
            title = tr("Occupancy ({source})", source=", ".join([tr(shown[0].source), *scope]))
            self._occupancy.fill(tr("Occupancy"), contents.occupancy_contents(shown), title)
        else:
            self._occupancy.fill()
        self._lay_out()

    def enlarge(self, is_enlarged: bool) -> None:
        """It then has the place of the view too, and shows one pane at a time."""
        self._is_enlarged = is_enlarged
        self.styles.width = self.styles.height = "100%" if is_enlarged else None
        self._lay_out()

    def bring(self, pane: FramedPane) -> None:
        self._tab = pane
        pane.display = True
        self.screen.set_focus(pane)
        self._lay_out()

    def _lay_out(self) -> None:
        panes, (width, height) = self.panes, self.size
        has_tabs = self._is_enlarged or self.screen.has_class("narrow")
        if self._tab not in panes and panes:
            self._tab = panes[0]
        for pane in self._panes:
            pane.display = pane in panes and (pane is self._tab or not has_tabs)
        if has_tabs:
            self._tab.styles.height, self._tab.border_title = "1fr", self._tabs(panes, width)
        elif panes and width > _BORDER:
            needs = [pane.height_for(width - _BORDER) + _BORDER for pane in panes]
            claim = height if self.screen.focused is self._tab else height // 2
            for pane, own in zip(panes, share_out(needs, height, panes.index(self._tab), claim), strict=True):
                pane.styles.height, pane.border_title = own, Content(pane.long_title)

    def _tabs(self, panes: Sequence[FramedPane], width: int) -> Content:
        """Those on the left give way, where the one in front would not fit."""
        tabs = []
        for pane in panes:
            if pane is self._tab:
                tabs.append(Content(pane.long_title))
            else:
                tabs.append(Content.styled(pane.title, "not bold $role-muted"))
        front = panes.index(self._tab) if panes else 0
        while front and sum(tab.cell_length + 2 for tab in tabs[: front + 1]) > width - 4:
            tabs, front = tabs[1:], front - 1
        return Content("  ").join(tabs)

    def on_range_table_filled(self) -> None:
        self._tab = self._totals
        self._lay_out()

    def on_resize(self) -> None:
        self._lay_out()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if isinstance(event.widget, FramedPane) and event.widget is not self._tab:
            self.bring(event.widget)

    def on_descendant_blur(self) -> None:
        self._lay_out()
