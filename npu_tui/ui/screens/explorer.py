"""The explorer's screen: it holds the views and the panes, and passes messages between them."""

from msgspec.structs import replace
from rich.text import Text
from textual import getters
from textual.app import ComposeResult
from textual.geometry import Size
from textual.strip import Strip

from npu_tui.analysis.range_totals import RangeTotal
from npu_tui.analysis.search import find_events, find_text
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.language import tr
from npu_tui.render.kernel.budget import is_worth_drawing
from npu_tui.render.kernel.verdict import warnings_view
from npu_tui.ui.collection import Collection, CollectionLog
from npu_tui.ui.internals.screen import QuickScreen
from npu_tui.ui.keys import bindings
from npu_tui.ui.panes.advice import advice_screen, working_screen
from npu_tui.ui.panes.column import PaneColumn
from npu_tui.ui.panes.contents import CoreBubble
from npu_tui.ui.screens.body import Body
from npu_tui.ui.screens.edit_actions import EditActions
from npu_tui.ui.screens.header import Header, Headline, Showing
from npu_tui.ui.screens.save_run import ask_to_save
from npu_tui.ui.session import Session, Subject
from npu_tui.ui.shell import Shell
from npu_tui.ui.views.budget import BudgetView
from npu_tui.ui.views.compare import CompareView
from npu_tui.ui.views.cores import CoresView
from npu_tui.ui.views.inspector import Scoped
from npu_tui.ui.views.kernels import KernelsView
from npu_tui.ui.views.memory import MemoryView
from npu_tui.ui.views.model import ModelView
from npu_tui.ui.views.results import ResultsView
from npu_tui.ui.views.source import SourceView
from npu_tui.ui.views.tables import TablesView
from npu_tui.ui.views.timeline import Explained, TimelineView
from npu_tui.ui.views.view import GoTo, ShowEvents, View
from npu_tui.ui.widgets.dialogs import Reader
from npu_tui.ui.widgets.flat import Flat
from npu_tui.ui.widgets.footer import Footer
from npu_tui.ui.widgets.pane import Pane
from npu_tui.verdict.result import Edit, Finding, Location


class ExplorerScreen(QuickScreen[None], Flat, inherit_bindings=False):
    app = getters.app(Shell)
    SCOPES = ("Explorer",)
    BINDINGS = bindings("Explorer")
    AUTO_FOCUS = ""

    def __init__(self, session: Session, collection: Collection) -> None:
        super().__init__()
        self.session, self.subject, self._collection = session, session.first, collection
        self.timeline, self.compare = TimelineView(session), CompareView(session)
        self.results, self._budget = ResultsView(session), BudgetView(session)
        views = (
            self.timeline,
            CoresView(session),
            MemoryView(session),
            SourceView(session),
            TablesView(session),
            self.compare,
            self.results,
            *([ModelView(session)] if session.leading_run else []),
            self._budget,
            KernelsView(session),
        )
        self.column, self._header, self._headline = PaneColumn(), Header(), Headline()
        self._edits = EditActions(self)
        self._body = Body(views, self.column)

    def compose(self) -> ComposeResult:
        yield from (self._header, self._headline, self._body, CollectionLog(self._collection), Footer())

    @property
    def view(self) -> View:
        return self._body.view

    def lines(self, size: Size) -> list[Strip]:
        return [Strip.blank(size.width, self.rich_style)] * size.height

    def on_mount(self) -> None:
        request, session = self.session.request, self.session
        lists = session.listed_count != 1 and not session.is_benchmark
        if request.resume_at:
            self.action_view(request.resume_at[1])
        elif request.compare_with:
            self.action_view("compare")
        elif session.has_model and request.kernel is None:
            self.action_view("model")
        elif lists and request.kernel is None and not (request.on_first_kernel and self.subject.kernel):
            self.action_view("kernels" if session.kernels else "timeline")
        elif self._has_only_streams():
            self.action_view("timeline")
        else:
            self.action_view(self._best_view())
        self.call_after_refresh(self._collection.fill_results, self)

    def _has_only_streams(self) -> bool:
        """With neither pipes nor a floor there is no budget, and the launches and their gaps say most.

        Where there are other kernels, they would fill the timeline.
        """
        judged = self.subject.assessment
        if judged is None or self.subject.capture.streams is None or len(self.session.kernels) > 1:
            return False
        return not (judged.verdict.budget and is_worth_drawing(judged.verdict.budget))

    def _best_view(self) -> str:
        kernel = self.subject.kernel
        if kernel and (
            kernel.untraced_cores or (kernel.instructions and not kernel.trace and not kernel.counters)
        ):
            return "source"
        return "timeline" if kernel and kernel.trace else "budget"

    def action_view(self, view_id: str) -> None:
        if view_id not in self._body.views:
            self.app.say(tr("This view needs the profile of a whole application."))
            return
        self._body.switch_to(view_id)
        self._present()
        self.action_leave_pane()

    def _present(self) -> None:
        has_run = self.subject.run is not None and not self.subject.capture.tested
        self.column.present(
            self.subject,
            with_run=has_run and self.view.HAS_PANES and self.view.ID != "cores",
        )
        self.view.present(self.subject)
        self._place_panes()
        views = list(self._body.views.values())
        if len(self.session.kernels) <= 1:
            views = [view for view in views if view is self.view or view.ID != "kernels"]
        if self._best_view() != "budget" and self.view is not self._budget:
            # Beside a timeline the Verdict pane has the budget, and the tabs need the room.
            views.remove(self._budget)
        self._header.showing = self._headline.showing = Showing(self.subject, views, self.view)
        self._header.repaint()
        self._headline.repaint()

    def _place_panes(self) -> None:
        self._body.place()
        self.timeline.details.set_class(self.focused in self.column.panes, "brief")
        has_own_headline = self.view in (self.compare, self.results, self._budget)
        is_of_kernel = not (self.view.is_of_whole_run or has_own_headline)
        is_verdict_hidden = self.has_class("narrow") or not self.column.display
        self._headline.display = is_of_kernel and is_verdict_hidden and self.subject.assessment is not None

    def on_resize(self) -> None:
        self.call_after_refresh(self._place_panes)

    def on_screen_resume(self) -> None:
        if self.view is self.compare:
            self.compare.present(self.subject)

    def action_enlarge(self) -> None:
        self._body.toggle_enlarged()
        self._place_panes()

    def action_leave_pane(self) -> None:
        self._body.focus_view()
        self._place_panes()

    def action_next_pane(self, step: int) -> None:
        self._body.focus_next(step)
        self._place_panes()

    # Kernels

    @property
    def kernel_number(self) -> int | None:
        """The subject's place in the list. With another of its traces in front, its kernel is a copy."""
        wanted = self.subject.capture, self.subject.kernel and self.subject.kernel.label
        for number, (capture, kernel) in enumerate(self.session.kernels):
            if (capture, kernel.label) == wanted:
                return number
        return None

    def _examine(
        self,
        capture: Capture,
        kernel: Kernel | None,
        opens: bool,
        at: Location | None = None,
        anew: bool = False,
    ) -> None:
        def examined(subject: Subject) -> None:
            self.subject = subject
            if at:
                self._go_to(at)
            elif opens:
                self.action_view(self._best_view())
            else:
                self._present()

        if kernel and kernel is self.subject.kernel and not anew:
            self.app.threads.drop(self, "examine")
            examined(self.subject)
        else:
            self.app.threads.start(
                self,
                "examine",
                lambda worker: self.session.examine(capture, kernel, worker.monitor),
                examined,
                label=tr("Judging"),
            )

    def turn_to(self, subject: Subject) -> None:
        """The same kernel, judged again with another source or other marks."""
        self.subject = subject
        self.compare.outdate()
        self._present()

    def on_kernels_view_picked(self, event: KernelsView.Picked) -> None:
        self._examine(event.capture, event.kernel, event.opens, event.location)

    def on_kernels_view_pinned(self, event: KernelsView.Pinned) -> None:
        self.compare.pin(event.capture, event.kernel)
        self.app.say(
            tr("Pick another kernel, and 6 compares it against this {kernel}.", kernel=event.kernel.label)
        )

    def action_next_trace(self) -> None:
        kernel = self.subject.kernel
        if kernel is None or len(kernel.traces) < 2:
            self.app.say(tr("This kernel has no other trace."))
        else:
            self._examine(
                self.subject.capture,
                replace(kernel, traces=kernel.traces[1:] + kernel.traces[:1]),
                opens=True,
            )

    # Evidence

    def on_scoped(self, event: Scoped) -> None:
        self.column.scope(event.core, event.window)

    def on_range_table_filled(self) -> None:
        self._place_panes()

    def on_explained(self, event: Explained) -> None:
        self.column.explain(event.title, event.contents)
        self._place_panes()

    def on_pane_chosen(self, event: Pane.Chosen) -> None:
        match event.value:
            case Finding(location=Location() as location):
                self._go_to(location)
            case Finding() | Edit():
                self.action_advice()
            case RangeTotal() as total:
                self.on_show_events(ShowEvents(total.label, lambda trace: find_events(trace, total.events)))
            case CoreBubble(core, bubble):
                self.action_view("timeline")
                self.timeline.timeline.show_bubble(core, bubble)

    def on_go_to(self, event: GoTo) -> None:
        self._go_to(event.location)

    def _go_to(self, location: Location) -> None:
        kernel, is_runs = self.subject.kernel, self.column.run.has_focus or location.window is not None
        self.action_view("cores" if location.view == "launches" else location.view)
        self.view.locate(location)
        if location.view == "timeline" and kernel and self.subject.capture.is_application and not is_runs:
            self.timeline.show_events(kernel.name, lambda trace: find_text(trace, kernel.name))

    def on_show_events(self, event: ShowEvents) -> None:
        self.action_view("timeline")
        self.timeline.show_events(event.what, event.search)

    def action_advice(self) -> None:
        (finding, is_runs), assessment = self.column.finding, self.subject.assessment
        verdict = assessment.verdict if assessment else None
        if finding and is_runs:
            self.app.push_screen(advice_screen(None, finding))
        elif verdict and verdict.findings:
            self._edits.show(None if self.view is self._budget else finding)
        else:
            self.action_working()

    def action_name_source(self) -> None:
        self._edits.ask_source()

    def action_mark_offered(self) -> None:
        self._edits.mark_offered(self.compare.comparison)

    def action_working(self) -> None:
        run, assessment = self.subject.run, self.subject.assessment
        if run and (assessment is None or self.view.is_of_whole_run or self.column.run.has_focus):
            self.app.push_screen(working_screen(run.verdict))
        elif assessment:
            self.app.push_screen(working_screen(assessment.verdict))

    def action_own(self) -> None:
        if assessment := self.subject.assessment:
            self.session.set_library(assessment.stats.kernel, not assessment.verdict.is_librarys)
            self.compare.outdate()
            self._examine(self.subject.capture, assessment.stats.kernel, opens=False, anew=True)

    def action_warnings(self) -> None:
        warnings = self.subject.warnings
        nothing = Text(tr("Nothing was dropped, repaired, guessed or implausible."))
        self.app.push_screen(
            Reader(
                tr("Warnings"),
                lambda palette, width: [warnings_view(warnings, palette) if warnings else nothing],
            )
        )

    def action_pass_on(self) -> None:
        from npu_tui.ui.screens.pass_on import PassOn

        PassOn(self.view, self.column, self.compare, self.results).ask()

    def action_save(self) -> None:
        ask_to_save(self, then=self._header.repaint)
