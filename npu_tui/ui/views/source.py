"""View 4: time by source line and by instruction."""

from collections.abc import Callable, Sequence
from typing import Any

from rich.text import Text
from textual.app import ComposeResult

from npu_tui.analysis.search import find_address, find_codes
from npu_tui.analysis.source import SourceProfile
from npu_tui.model.language import in_sequence, marked, tr
from npu_tui.model.units import UNKNOWN, in_unit, percent
from npu_tui.render.drawing.glyphs import slim_bar
from npu_tui.service.assess.dependencies import CriticalPath, critical_path
from npu_tui.service.assess.excerpt import find_excerpt
from npu_tui.service.assess.source import KernelSource, source_view
from npu_tui.ui.editor import edit
from npu_tui.ui.keys import bindings
from npu_tui.ui.screens.dialogs import Picker
from npu_tui.ui.session import Session, Subject
from npu_tui.ui.views.view import ShowEvents, View
from npu_tui.ui.widgets.grid import Grid
from npu_tui.ui.widgets.listing import Cell, Column, Listing, shortened
from npu_tui.ui.widgets.pane import Banner
from npu_tui.ui.workers import Worker


def _time_columns(rows: Sequence[Any], profile: SourceProfile) -> list[Column]:
    """Lines and instructions both have `busy`, `wait` and `calls`."""
    longest = max((row.busy or 0 for row in rows), default=0) or 1
    width = 8 if profile.unit == "us" else 13

    def timed(field: str, title: str, about: str) -> Column:
        def value(row: int) -> float | None:
            return getattr(rows[row], field)

        def draw(cell: Cell) -> str:
            return in_unit(value(cell.row), profile.unit) if value(cell.row) != 0 else ""

        return Column(title, width, draw, value, about, right=True)

    def heat(cell: Cell) -> Text:
        row = rows[cell.row]
        pipe = row.pipes[0] if getattr(row, "pipes", None) else getattr(row, "pipe", "")
        return Text(slim_bar((row.busy or 0) / longest, cell.width), cell.palette[pipe])

    def calls(row: int) -> int | None:
        return rows[row].calls

    def count(cell: Cell) -> str:
        return UNKNOWN if (number := calls(cell.row)) is None else f"{number:,}"

    return [
        timed("busy", tr("busy"), tr("how long its work runs; rows overlap in time, so they do not add up")),
        Column("", 4, heat, lambda row: rows[row].busy, tr("busy time against the longest row"), grow=10),
        timed("wait", tr("wait"), tr("how long it is blocked on flags")),
        Column(tr("calls"), 6, count, calls, tr("instructions executed"), right=True),
    ]


def _place(frame: Callable[[int], str]) -> Column:
    def draw(cell: Cell) -> str:
        return shortened(frame(cell.row).rpartition("/")[2], cell.width) or UNKNOWN

    return Column(
        tr("line"),
        17,
        draw,
        frame,
        tr("the user's line, with vendor headers folded in; Enter shows its events"),
        grow=8,
    )


def _path_columns(path: CriticalPath | None, time_on: Callable[[CriticalPath, int], int]) -> list[Column]:
    if path is None or not path.span:
        return []

    def share(row: int) -> float:
        return 100 * time_on(path, row) / path.span

    about = tr("its share of the critical path; a busy row with none is hidden behind other work")
    return [Column(tr("on path"), 7, lambda cell: percent(share(cell.row)), share, about, right=True)]


def _lines(profile: SourceProfile, path: CriticalPath | None) -> Listing:
    rows = profile.lines

    def pipes(cell: Cell) -> Text:
        return Text(" ").join(Text(pipe, cell.palette[pipe]) for pipe in rows[cell.row].pipes)

    busy, heat, wait, calls = _time_columns(rows, profile)
    columns = [
        _place(lambda row: rows[row].frame),
        busy,
        heat,
        *_path_columns(path, lambda path, row: sum(path.by_code.get(code, 0) for code in rows[row].codes)),
        wait,
        Column(
            tr("text"),
            24,
            lambda cell: (rows[cell.row].text or "").strip(),
            help=tr("the line, where its file was found"),
            grow=70,
        ),
        Column(tr("pipes"), 13, pipes, help=tr("the pipes that it works on")),
        calls,
    ]
    return Listing(columns, len(rows))


def _instructions(profile: SourceProfile, path: CriticalPath | None) -> Listing:
    rows = profile.instructions
    busy, heat, wait, calls = _time_columns(rows, profile)
    columns = [
        Column(
            tr("opcode"), 16, lambda cell: rows[cell.row].opcode, help=tr("Enter shows its events"), grow=14
        ),
        Column(tr("pipe"), 8, lambda cell: Text(rows[cell.row].pipe, cell.palette[rows[cell.row].pipe])),
        busy,
        heat,
        *_path_columns(path, lambda path, row: path.by_pc.get(rows[row].pc or 0, 0)),
        wait,
        calls,
        Column(tr("address"), 11, lambda cell: rows[cell.row].address),
        _place(lambda row: rows[row].frame),
    ]
    return Listing(columns, len(rows))


class SourceView(View):
    ID = "source"
    TITLE, KEY = marked("Source"), "4"
    SCOPES = ("Source",)
    BINDINGS = bindings("Source")

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._banner, self._grid = Banner(), Grid()
        self._source: KernelSource | None = None
        self._path: CriticalPath | None = None
        self._by_line = True

    def compose(self) -> ComposeResult:
        yield from (self._banner, self._grid)

    @classmethod
    def has_data(cls, subject: Subject) -> bool:
        kernel = subject.kernel
        return bool(
            kernel and (kernel.instructions or kernel.lines or (kernel.trace and len(kernel.trace.pcs) > 1))
        )

    def fill(self) -> None:
        self._load(None)

    def _load(self, core: str | None) -> None:
        kernel, self._source = self.subject.kernel, None
        self._grid.show(Listing((), 0))
        self._banner.show_message(tr("Adding up the source lines") if kernel else tr("No kernel ran."))
        if kernel is None:
            return

        def load(worker: Worker) -> tuple[KernelSource, CriticalPath | None]:
            source = source_view(kernel, core=core, monitor=worker.monitor)
            trace = kernel.trace if source.profile.source == "trace" else None
            return source, critical_path(trace, monitor=worker.monitor) if trace else None

        def loaded(result: tuple[KernelSource, CriticalPath | None]) -> None:
            self._source, self._path = result
            self._by_line = bool(self._source.profile.lines)
            self._show()

        self.app.threads.start(self, "source", load, loaded, label=tr("Adding up the source lines"))

    def _show(self) -> None:
        if (source := self._source) is None:
            return
        profile = source.profile
        listing = _lines(profile, self._path) if self._by_line else _instructions(profile, self._path)
        title = tr("By line.") if self._by_line else tr("By instruction.")
        parts = (title if listing.count else None, source.missing, *source.notes)
        self._banner.show_message(in_sequence(parts))
        self._grid.show(listing)

    def action_switch(self) -> None:
        self._by_line = not self._by_line
        self._show()

    def action_core(self) -> None:
        if self._source is not None and (cores := self._source.cores):
            choices = (None, *cores)
            picker = Picker(tr("Core"), [choice or tr("All cores") for choice in choices])
            self.app.push_screen(picker, lambda index: None if index is None else self._load(choices[index]))

    def action_edit(self) -> None:
        if self._source and (row := self._grid.row) is not None:
            profile = self._source.profile
            frame = profile.lines[row].frame if self._by_line else profile.instructions[row].frame
            edit(self.app, find_excerpt(frame, {}))

    def on_grid_chosen(self, event: Grid.Chosen) -> None:
        if self._source is None:
            return
        profile = self._source.profile
        if profile.source != "trace":
            self.app.say(
                tr("These are the profiler's totals: this core has no events on the timeline."), "moderate"
            )
        elif self._by_line:
            line = profile.lines[event.row]
            self.post_message(ShowEvents(line.frame, lambda trace: find_codes(trace, line.codes)))
        else:
            instruction = profile.instructions[event.row]
            self.post_message(
                ShowEvents(instruction.address, lambda trace: find_address(trace, instruction.pc or 0))
            )
