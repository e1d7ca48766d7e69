"""View 6: what is open against the baseline, with both timelines on one axis."""

from collections.abc import Callable, Sequence

from rich.text import Text
from textual.actions import SkipAction
from textual.app import ComposeResult

from npu_tui.analysis.benchmark.reference import Reference, reference_of
from npu_tui.model.abbreviation import shorten_names
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.errors import IncomparableError, NpuTuiError, UsageError
from npu_tui.model.language import marked, tr
from npu_tui.model.text import printable
from npu_tui.render.compare.blocks import (
    comparison_blocks,
    pair_blocks,
    pair_cells,
    pairs_header,
)
from npu_tui.render.compare.callouts import decision_callout
from npu_tui.render.compare.words import pair_title
from npu_tui.render.document.blocks import Block
from npu_tui.render.document.terminal import styled, to_terminal
from npu_tui.render.runs import summary_cells
from npu_tui.service.compare.comparison import Comparison, Pair
from npu_tui.service.compare.lineage import best_before, run_to_compare
from npu_tui.service.compare.offered import failed_pair
from npu_tui.service.compare.opening import Opened, some_kernels
from npu_tui.service.compare.reference import compare_with_reference
from npu_tui.service.compare.two_runs import compare
from npu_tui.service.runs import saved_runs
from npu_tui.ui.keys import bindings
from npu_tui.ui.session import Session, Subject
from npu_tui.ui.timeline.state import TimelineState
from npu_tui.ui.timeline.track import Track
from npu_tui.ui.timeline.widget import Timeline
from npu_tui.ui.views.timeline import first_core
from npu_tui.ui.views.view import View
from npu_tui.ui.widgets.dialogs import Picker
from npu_tui.ui.widgets.grid import Grid
from npu_tui.ui.widgets.listing import Cell, Column, Listing
from npu_tui.ui.widgets.pane import Banner, Pane
from npu_tui.ui.workers import Worker

_WIDTHS = (8, 21, 8, 8, 8, 7, 5)
_NAME, _SPEEDUP = 1, 4
"""Places in `pairs_header`."""
_NO_BASELINE = marked(
    "There is nothing to compare against yet. o lists the runs, and b there makes one the baseline; "
    "p picks a saved run for now; and b in the kernel list (K) picks one of the open kernels."
)


def show_blocks(pane: Pane, blocks: Callable[[], Sequence[Block | None]]) -> None:
    pane.show(lambda palette, width: [to_terminal(blocks(), palette)])


def _pairs(pairs: Sequence[Pair]) -> Listing:
    """The first row is the overview."""
    names = [printable(pair_title(pair)) for pair in pairs]

    def column(index: int, title: str) -> Column:
        is_name = index == _NAME

        def draw(cell: Cell) -> Text | str:
            if not cell.row:
                return tr("totals, and all pairs") if is_name else ""
            text = styled(pair_cells(pairs[cell.row - 1])[index], cell.palette)
            return shorten_names(names, cell.width)[cell.row - 1] if is_name else text

        def speedup(row: int) -> float | None:
            return pairs[row - 1].speedup if row else None

        return Column(
            title,
            _WIDTHS[index],
            draw,
            speedup if index == _SPEEDUP else None,
            tr("Enter opens the pair, and Esc comes back"),
            right=index > _NAME,
            grow=50 if is_name else 0,
        )

    return Listing([column(*each) for each in enumerate(pairs_header())], len(pairs) + 1)


def _previous_run(run: saved_runs.SavedRun | None) -> saved_runs.SavedRun:
    """With no baseline, it is the one that `collect` compared it with."""
    saved_runs.check_baseline()
    if run and run.recipe and (previous := run_to_compare(run)):
        return previous
    raise UsageError(tr(_NO_BASELINE))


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
        self._baseline: saved_runs.SavedRun | None = None
        """As the last comparison found it."""
        self._wants_reference = False
        self.comparison: Comparison | None = None

    def compose(self) -> ComposeResult:
        yield from (self._summary, self._grid, self._pane, self._timeline)

    def pin(self, capture: Capture, kernel: Kernel) -> None:
        self._against, self._wants_reference = some_kernels(capture, [kernel]), False

    def outdate(self) -> None:
        """Its verdicts are worked out again when it is next opened. What is in view stays."""
        if not self.display:
            self._compared = None

    @property
    def _reference(self) -> Reference | None:
        """With no baseline, a test's kernel is compared with it unasked."""
        kernel = self.subject.kernel
        return reference_of(self.subject.capture, kernel) if kernel else None

    @property
    def idle_actions(self) -> tuple[str, ...]:
        idle = [] if self._reference else ["reference"]
        kernel = self.subject.kernel
        if not (self.comparison and kernel and failed_pair(self.comparison, kernel.name)):
            idle.append("screen.mark_offered")
        return tuple(idle)

    def action_reference(self) -> None:
        if self._reference is None:
            self.app.say(tr("No reference operator was found beside this kernel."))
            return
        self._wants_reference = not self._wants_reference
        self._compare(force=False)

    def present(self, subject: Subject) -> None:
        def found(baseline: saved_runs.SavedRun | None) -> None:
            if baseline != self._baseline:
                self._compare(force=False)

        self.subject = subject
        compared = (self._against, subject if self._is_one_kernel() or self._reference else None)
        if compared != self._compared:
            self._compared = compared
            self._compare(force=False)
        elif self._against is None:
            # The baseline can change while another screen is in front.
            self.app.threads.start(self, "baseline", lambda worker: saved_runs.baseline(), found)

    def _is_one_kernel(self) -> bool:
        """Unrelated captures that were opened together are compared one at a time."""
        return isinstance(self._against, Opened) or (
            len(self.session.captures) > 1 and self.session.saved is None
        )

    def _compare(self, force: bool) -> None:
        session, subject, against = self.session, self.subject, self._against
        new = Opened(session.captures, session.saved)
        if isinstance(against, Opened) and subject.kernel:
            new = some_kernels(subject.capture, [subject.kernel])
        elif self._is_one_kernel():
            new = Opened((subject.capture,))

        def work(worker: Worker) -> Comparison:
            base: str | Opened | saved_runs.SavedRun | None = against
            if base is None:
                base = self._baseline = saved_runs.baseline()
            if self._reference and (base is None or self._wants_reference):
                label = self._reference.tested.label
                return compare_with_reference(
                    [subject.capture], kernel=label, assessor=session.assessor, monitor=worker.monitor
                )
            if base is None:
                base = _previous_run(new.run)
            best = best_before(new.run) if new.run else None
            return compare(
                base,
                new,
                best=best,
                force=force,
                soc=session.request.soc,
                whole_run=session.request.whole_run,
                assessor=session.assessor,
                monitor=worker.monitor,
            )

        def failed(error: NpuTuiError) -> None:
            message = printable(str(error))
            if isinstance(error, IncomparableError):
                keys = tr("p picks another run.")
                if error.can_force:
                    keys = tr("F compares them anyway, and p picks another run.")
                self._pane.show_message(f"\n{message}\n\n{keys}", "moderate")
            else:
                self._pane.show_message(f"\n{message}")

        self.app.threads.drop(self, "baseline")
        self.comparison = None
        self._pane.show_message("\n" + tr("Comparing"))
        self._turn_to(self._pane)
        self.app.threads.start(self, "compare", work, self._show, label=tr("Comparing"), failed=failed)

    def _turn_to(self, page: Grid | Pane) -> None:
        """The list of pairs, or one page of figures."""
        self._summary.display = self._grid.display = page is self._grid
        self._pane.display, self._timeline.display = page is self._pane, False
        if self.display:
            self.screen.set_focus(page)

    def _show(self, comparison: Comparison) -> None:
        self.comparison = comparison
        if len(comparison.pairs) > 1:
            show_blocks(self._summary, lambda: [decision_callout(comparison)])
            self._grid.show(_pairs(comparison.pairs))
            self._turn_to(self._grid)
        else:
            show_blocks(self._pane, lambda: comparison_blocks(comparison))
            for pair in comparison.pairs:
                self._stack(pair)

    def on_grid_chosen(self, event: Grid.Chosen) -> None:
        if (comparison := self.comparison) is None:
            return
        self._turn_to(self._pane)
        if event.row == 0:
            show_blocks(self._pane, lambda: comparison_blocks(comparison))
        else:
            pair = comparison.pairs[event.row - 1]
            show_blocks(self._pane, lambda: pair_blocks(pair))
            self._stack(pair)

    def action_list(self) -> None:
        if self.comparison is None or len(self.comparison.pairs) < 2:
            raise SkipAction
        self._turn_to(self._grid)

    def _stack(self, pair: Pair) -> None:
        runs = {tr("base"): pair.base.stats, tr("new"): pair.new.stats}
        traced = [(title, stats, trace) for title, stats in runs.items() if (trace := stats.kernel.trace)]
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
        def offer(listed: saved_runs.RunList) -> None:
            def picked(index: int | None) -> None:
                if index is not None:
                    self._against = (None, *(run.id for run in listed.runs))[index]
                    self._wants_reference, self._compared = False, None
                    self.present(self.subject)

            choices = [
                tr("The baseline"),
                *("   ".join((run.name, *summary_cells(run.summary)[:3])) for run in listed.runs),
            ]
            self.app.push_screen(Picker(tr("Compare against"), choices), picked)

        self.app.threads.start(self, "runs", lambda worker: saved_runs.list_runs(), offer)
