"""View 6: what is open against the baseline, with both timelines on one axis."""

from collections.abc import Sequence

from msgspec.structs import replace
from rich.text import Text
from textual.actions import SkipAction
from textual.app import ComposeResult

from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.errors import IncomparableError, NpuTuiError, UsageError
from npu_tui.model.language import marked
from npu_tui.model.text import printable
from npu_tui.render.compare import view as drawn
from npu_tui.render.compare.words import PAIRS_HEADER
from npu_tui.render.runs import summary_cells
from npu_tui.service import runs
from npu_tui.service.compare import compare
from npu_tui.service.comparison import Comparison, Opened, Pair
from npu_tui.ui.jobs import Job
from npu_tui.ui.keys import bindings
from npu_tui.ui.screens.dialogs import Picker
from npu_tui.ui.session import Session, Subject
from npu_tui.ui.timeline.state import TimelineState, Track
from npu_tui.ui.timeline.widget import Timeline
from npu_tui.ui.views.timeline import first_core
from npu_tui.ui.views.view import View
from npu_tui.ui.widgets.grid import Grid
from npu_tui.ui.widgets.listing import Cell, Column, Listing, shortened
from npu_tui.ui.widgets.pane import Banner, Pane

_NO_BASELINE = (
    "There is nothing to compare against yet. o lists the runs, and b there makes one the baseline; "
    "p picks a saved run for now; and b in the kernel list (K) picks one of the open kernels."
)


def _alone(capture: Capture, kernel: Kernel) -> Opened:
    return Opened((replace(capture, kernels=(kernel,)),))


def _pairs(pairs: Sequence[Pair]) -> Listing:
    """The first row is the overview."""

    def column(index: int, title: str) -> Column:
        is_name = title == "kernel"

        def draw(cell: Cell) -> Text | str:
            if not cell.row:
                return "all pairs, in full" * is_name
            text = drawn.pair_row(pairs[cell.row - 1], cell.palette)[index]
            return shortened(text.plain, cell.width) if is_name else text

        return Column(
            title,
            {"kernel": 20, "interval": 14}.get(title, 8),
            draw,
            (lambda row: pairs[row - 1].speedup if row else None) if title == "speed-up" else None,
            "Enter opens the pair, and Esc comes back",
            right=index > 1,
            grow=50 * is_name,
        )

    return Listing([column(*each) for each in enumerate(PAIRS_HEADER)], len(pairs) + 1)


class CompareView(View):
    ID = "compare"
    TITLE, KEY = marked("Compare"), "6"
    SCOPES = ("Compare",)
    BINDINGS = bindings("Compare")

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._summary = Banner()
        self._grid, self._pane, self._timeline = Grid(), Pane(classes="fills"), Timeline(classes="ruled")
        self._against: str | Opened | None = session.request.compare_with
        """None means the baseline."""
        self._compared: object = None
        self._baseline: runs.SavedRun | None = None
        """As the last comparison found it."""
        self.comparison: Comparison | None = None

    def compose(self) -> ComposeResult:
        yield from (self._summary, self._grid, self._pane, self._timeline)

    def pin(self, capture: Capture, kernel: Kernel) -> None:
        self._against = _alone(capture, kernel)

    def present(self, subject: Subject) -> None:
        def found(baseline: runs.SavedRun | None) -> None:
            if baseline != self._baseline:
                self._compare(force=False)

        self.subject = subject
        compared = (self._against, subject if self._is_one_kernel() else None)
        if compared != self._compared:
            self._compared = compared
            self._compare(force=False)
        elif self._against is None:
            # The baseline can change while another screen is in front.
            self.app.jobs.start(self, "baseline", lambda job: runs.baseline(), found)

    def _is_one_kernel(self) -> bool:
        """Unrelated captures that were opened together are compared one at a time."""
        return isinstance(self._against, Opened) or (
            len(self.session.captures) > 1 and self.session.saved is None
        )

    def _compare(self, force: bool) -> None:
        session, subject, against = self.session, self.subject, self._against
        new = Opened(session.captures, session.saved)
        if isinstance(against, Opened) and subject.kernel:
            new = _alone(subject.capture, subject.kernel)
        elif self._is_one_kernel():
            new = Opened((subject.capture,))

        def work(job: Job) -> Comparison:
            base: str | Opened | runs.SavedRun | None = against
            if base is None:
                base = self._baseline = runs.baseline()
            if base is None:
                runs.check_baseline()
                raise UsageError(_NO_BASELINE)
            return compare(base, new, force=force, soc=session.request.soc, **job.watch)

        def failed(error: NpuTuiError) -> None:
            message = printable(str(error))
            if isinstance(error, IncomparableError):
                keys = "F compares them anyway, and " * error.can_force + "p picks another run."
                self._pane.show_message(f"\n{message}\n\n{keys}", "moderate")
            else:
                self._pane.show_message(f"\n{message}")

        self.app.jobs.drop(self, "baseline")
        self.comparison = None
        self._pane.show_message("\nComparing")
        self._turn_to(self._pane)
        self.app.jobs.start(self, "compare", work, self._show, label="Comparing", failed=failed)

    def _turn_to(self, page: Grid | Pane) -> None:
        """The list of pairs, or one page of figures."""
        self._summary.display = self._grid.display = page is self._grid
        self._pane.display, self._timeline.display = page is self._pane, False
        if self.display:
            self.screen.set_focus(page)

    def _show(self, comparison: Comparison) -> None:
        self.comparison = comparison
        if len(comparison.pairs) > 1:
            self._summary.show(lambda palette, width: [drawn.overview_panel(comparison, palette)])
            self._grid.show(_pairs(comparison.pairs))
            self._turn_to(self._grid)
        else:
            self._pane.show(lambda palette, width: [drawn.comparison_view(comparison, palette)])
            self._stack(comparison.pairs[0])

    def on_grid_chosen(self, event: Grid.Chosen) -> None:
        if (comparison := self.comparison) is None:
            return
        self._turn_to(self._pane)
        if event.row == 0:
            self._pane.show(lambda palette, width: [drawn.comparison_view(comparison, palette)])
        else:
            pair = comparison.pairs[event.row - 1]
            self._pane.show(lambda palette, width: [drawn.pair_view(pair, palette)])
            self._stack(pair)

    def action_list(self) -> None:
        if self.comparison is None or len(self.comparison.pairs) < 2:
            raise SkipAction
        self._turn_to(self._grid)

    def _stack(self, pair: Pair) -> None:
        sides = {"base": pair.base.stats, "new": pair.new.stats}
        traced = [(title, stats, trace) for title, stats in sides.items() if (trace := stats.kernel.trace)]
        # Cycles and microseconds cannot share an axis.
        self._timeline.display = len({trace.unit for _, _, trace in traced}) == 1
        if self._timeline.display:
            tracks, cores = [], []
            for title, stats, trace in traced:
                core = first_core(trace, stats)
                tracks.append(Track(trace, {each.name: each for each in stats.cores}, title, trace.start))
                cores.append(core)
            self._timeline.show(TimelineState(tracks, cores, other_lanes=False), fill=False)

    def action_force(self) -> None:
        self._compare(force=True)

    def action_pick(self) -> None:
        def offer(listed: runs.RunList) -> None:
            def picked(index: int | None) -> None:
                if index is not None:
                    self._against = (None, *(run.id for run in listed.runs))[index]
                    self.present(self.subject)

            choices = [
                "The baseline",
                *("   ".join((run.name, *summary_cells(run.summary)[:3])) for run in listed.runs),
            ]
            self.app.push_screen(Picker("Compare against", choices), picked)

        self.app.jobs.start(self, "runs", lambda job: runs.list_runs(), offer)
