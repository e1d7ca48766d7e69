"""View 7: many runs as one table of variants by cases."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.console import RenderableType
from rich.text import Text
from textual.actions import SkipAction
from textual.app import ComposeResult
from textual.message import Message

from npu_tui.model.errors import NpuTuiError
from npu_tui.model.language import marked, tr
from npu_tui.model.progress import Monitor
from npu_tui.model.text import printable
from npu_tui.render.compare.blocks import comparison_blocks, warnings_section
from npu_tui.render.document.blocks import Block, Paragraph
from npu_tui.render.document.terminal import to_terminal
from npu_tui.render.drawing.glyphs import slim_bar
from npu_tui.render.drawing.palette import Palette
from npu_tui.render.results import words
from npu_tui.render.results.blocks import drawings, winner_callout
from npu_tui.render.sweep import sweep_blocks
from npu_tui.service.collect.sweep.outcome import SweepOutcome, baseline_variant, sweep_entries, sweep_outcome
from npu_tui.service.compare.comparison import Comparison
from npu_tui.service.compare.opening import Openable, Opened
from npu_tui.service.compare.related import related_runs, sweep_among
from npu_tui.service.compare.result_entries import compare_entries, find_entries
from npu_tui.service.compare.results import Known, ResultEntry, ResultRow, Results, build_results
from npu_tui.ui.keys import bindings
from npu_tui.ui.session import Session, Subject
from npu_tui.ui.views.compare import show_blocks
from npu_tui.ui.views.results_table import results_listing
from npu_tui.ui.views.view import View
from npu_tui.ui.widgets.dialogs import Prompt
from npu_tui.ui.widgets.grid import Grid
from npu_tui.ui.widgets.pane import Banner, Pane
from npu_tui.ui.workers import Worker

_ALONE = marked(
    "Results ranks many runs. Open a folder that holds several, select several in the list of runs (o), "
    "or collect again with r."
)
_PROGRESS_BAR = 20
_GRID_FRAME = 3
"""Lines of the grid that are no row. The plots get the height that it does not need."""


class ResultsView(View):
    ID = "results"
    TITLE, KEY = marked("Results"), "7"
    SCOPES = ("Results",)
    BINDINGS = bindings("Results")

    @dataclass
    class Chosen(Message):
        target: str
        sources: tuple[str, ...]
        """What this table was made from, so that it is still there afterwards."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._summary, self._grid, self._pane = Banner(), Grid(), Pane(classes="fills")
        self._entries: Sequence[ResultEntry] | None = None
        self._known: Known = {}
        self._kernel = session.request.kernel
        self._reference: str | None = None
        self._names: str | None = None
        self._progress: tuple[float, str] | None = None
        self._rows: list[ResultRow] = []
        self._marked: tuple[str, str] | None = None
        """The variant and the case of the first of two rows to compare."""
        self._comparison: Comparison | None = None
        self._sweep: SweepOutcome | None = None
        self.results: Results | None = None

    def compose(self) -> ComposeResult:
        yield from (self._summary, self._grid, self._pane)

    def present(self, subject: Subject) -> None:
        """The table is the same whichever kernel is being looked at."""
        self.subject = subject
        if self.results is None and not self.app.threads.is_running(self, "rank"):
            self._say(tr("Reading runs"))
            self._rank()

    def show_entries(
        self,
        entries: Sequence[ResultEntry],
        *,
        reference: str | None = None,
        kernel: str | None = None,
        progress: tuple[float, str] | None = None,
    ) -> None:
        """Call it whenever they grow. `progress` is the fraction done, and words such as the time left."""
        self._entries, self._kernel, self._progress = tuple(entries), kernel, progress
        self._reference = self._reference or reference
        self._show_summary()
        self._rank()

    def _sources(self) -> Sequence[Openable]:
        session, request = self.session, self.session.request
        if request.results_of or len(request.paths) > 1:
            return request.results_of or request.paths
        if session.saved and len(related := related_runs(session.saved)) > 1:
            return related
        return [session.saved or Opened(session.captures, path=request.paths[0])]

    def _find(self, names: str | None, monitor: Monitor) -> Sequence[ResultEntry]:
        saved = self.session.saved
        if saved and saved.sweep and not names and (record := sweep_among([saved.sweep])):
            self._reference = self._reference or baseline_variant(record)
            return sweep_entries(record)
        return find_entries(
            self._sources(), names=names, soc=self.session.request.soc, monitor=monitor
        ).entries

    def _rank(self) -> None:
        given, names, is_running = self._entries, self._names, self._progress is not None

        def work(worker: Worker) -> tuple[Results, SweepOutcome | None]:
            entries = self._find(names, worker.monitor) if given is None else given
            soc = self.session.request.soc
            results = build_results(
                entries,
                kernel=self._kernel,
                reference=self._reference,
                soc=soc,
                whole_run=self.session.request.whole_run,
                known=self._known,
                monitor=worker.monitor,
            )
            sweeps = {run.sweep for entry in entries if (run := entry.saved_run) and run.sweep}
            record = sweep_among(list(sweeps)) if sweeps and not is_running else None
            return results, sweep_outcome(record) if record else None

        def failed(error: NpuTuiError) -> None:
            self._say(printable(str(error)))

        label = None if self._progress else tr("Ranking")
        self.app.threads.start(self, "rank", work, lambda done: self._show(*done), label=label, failed=failed)

    def _say(self, message: str) -> None:
        self._pane.show_message(f"\n{message}")
        self._turn_to(self._pane)

    def _turn_to(self, page: Grid | Pane) -> None:
        """The table, with the plots below it where there is room; or the pane alone."""
        on_table = page is self._grid
        self.set_class(on_table, "table")
        self.set_class(bool(self._sweep or (self.results and drawings(self.results))), "plotted")
        self._grid.display = on_table
        self._summary.display = on_table or self._progress is not None
        if self.display:
            self.screen.set_focus(page)

    def _show(self, results: Results, sweep: SweepOutcome | None) -> None:
        before = self._current
        is_first = not self._rows
        self._entries, self.results, self._sweep = [row.entry for row in results.rows], results, sweep
        if len(results.rows) < 2 and self._progress is None:
            self._say(tr(_ALONE))
            return
        self._rows = [row for case in results.cases for row in results.ranked(case)]
        listing = results_listing(self._rows, self._is_marked)
        self._grid.show(listing, keep=len(listing.columns) == len(self._grid.listing.columns))
        self._grid.styles.max_height = len(self._rows) + _GRID_FRAME
        for index, row in enumerate(self._rows):
            if before and (row.variant, row.case) == (before.variant, before.case):
                self._grid.go_to(index)
        self._show_summary()
        if self._comparison is None:
            show_blocks(self._pane, self._plots)
        if is_first or self._grid.display:
            self._turn_to(self._grid)

    def _plots(self) -> list[Block]:
        assert self.results is not None
        nothing = Paragraph(tr("There is no plot: one needs several cases, two parameters, or saved runs."))
        return [*drawings(self.results), *(sweep_blocks(self._sweep) if self._sweep else ())] or [nothing]

    def _show_summary(self) -> None:
        def contents(palette: Palette, width: int) -> Iterator[RenderableType]:
            if self._progress:
                bar = slim_bar(self._progress[0], _PROGRESS_BAR)
                rest = "·" * (_PROGRESS_BAR - len(bar))
                yield Text.assemble(
                    (bar, palette["accent"]), (rest, palette["border"]), " ", printable(self._progress[1])
                )
            if (results := self.results) and results.rows:
                warnings = [each.message for each in results.warnings]
                yield to_terminal([winner_callout(results, finished=self._progress is None)], palette)
                yield to_terminal(warnings_section(warnings, None).blocks, palette)

        self._summary.show(contents)

    @property
    def _current(self) -> ResultRow | None:
        row = self._grid.row
        return self._rows[row] if row is not None and row < len(self._rows) else None

    def _is_marked(self, row: ResultRow) -> bool:
        return (row.variant, row.case) == self._marked

    def on_grid_chosen(self, event: Grid.Chosen) -> None:
        row, request = self._rows[event.row], self.session.request
        if not row.entry.runs:
            self._say(printable(f"{row.variant}: {words.verdict(row).text}"))
        elif self._progress:
            self.app.say(tr("A run can be opened when the sweep has ended."))
        else:
            self.post_message(
                self.Chosen(
                    row.entry.target, request.results_of or (() if self.session.saved else request.paths)
                )
            )

    def action_mark(self) -> None:
        row = self._current
        if row is None or not self._grid.display:
            return
        first = next((each for each in self._rows if self._is_marked(each)), None)
        self._marked = (row.variant, row.case) if first is None else None
        self._grid.repaint()
        if first is None:
            self.app.say(tr("Marked as the baseline. Space on another row compares the two."))
        elif first is not row:
            self._compare(first, row)

    def _compare(self, base: ResultRow, new: ResultRow) -> None:
        def work(worker: Worker) -> Comparison:
            return compare_entries(
                base.entry,
                new.entry,
                kernel=self._kernel,
                soc=self.session.request.soc,
                whole_run=self.session.request.whole_run,
                assessor=self.session.assessor,
                monitor=worker.monitor,
            )

        def compared(comparison: Comparison) -> None:
            self._comparison = comparison
            show_blocks(self._pane, lambda: comparison_blocks(comparison))
            self._turn_to(self._pane)

        self.app.threads.start(self, "compare", work, compared, label=tr("Comparing"))

    def action_plots(self) -> None:
        if self._rows and self._grid.display:
            self._turn_to(self._pane)
        elif self._rows:
            self.action_table()

    def action_table(self) -> None:
        if self._grid.display or not self._rows:
            raise SkipAction
        if self._comparison is not None:
            self._comparison = None
            show_blocks(self._pane, self._plots)
        self._turn_to(self._grid)

    def action_reference(self) -> None:
        if row := self._current:
            self._reference = row.variant
            self._rank()

    def action_names(self) -> None:
        def typed(names: str | None) -> None:
            if names is not None and self._progress is None:
                self._names, self._entries, self._reference, self._rows = (
                    names.strip() or None,
                    None,
                    None,
                    [],
                )
                self._rank()

        hint = tr(
            "How the names hold the variant and the case, such as {example}", example="{variant}_b{case}"
        )
        self.app.push_screen(Prompt(tr("Names"), self._names or "", hint), typed)
