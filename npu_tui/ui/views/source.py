"""View 4: the kernel's source with its times and edits, and the tables by line and by instruction."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from textual.app import ComposeResult

from npu_tui.analysis.search import find_address, find_codes
from npu_tui.analysis.source import LineRow, split_frame
from npu_tui.model.language import in_sequence, marked, tr
from npu_tui.model.text import first_few, printable
from npu_tui.render.document.blocks import Paragraph
from npu_tui.render.document.terminal import to_terminal
from npu_tui.render.kernel.edits import edit_words
from npu_tui.service.assess.dependencies import CriticalPath, critical_path
from npu_tui.service.assess.excerpt import find_excerpt
from npu_tui.service.assess.instructions import SitesByAddress, decode_addresses
from npu_tui.service.assess.listed_files import ListedFile
from npu_tui.service.assess.source import SourceTimes, source_view
from npu_tui.ui.editor import edit
from npu_tui.ui.keys import bindings
from npu_tui.ui.session import Session, Subject
from npu_tui.ui.views.source_listing import FileListing, SourceGrid, SourceLine, notable_lines
from npu_tui.ui.views.source_tables import instruction_table, line_table
from npu_tui.ui.views.stall_listing import stall_listing
from npu_tui.ui.views.syntax import tokens_by_line
from npu_tui.ui.views.view import ShowEvents, View
from npu_tui.ui.widgets.dialogs import Picker, Reader
from npu_tui.ui.widgets.grid import Grid
from npu_tui.ui.widgets.listing import Listing
from npu_tui.ui.widgets.pane import Banner
from npu_tui.ui.workers import Worker
from npu_tui.verdict.result import Edit, Location

_Page = Literal["listing", "lines", "stalls", "instructions"]
_TITLES: dict[_Page, str] = {
    "lines": marked("By line."),
    "stalls": marked("Sampled stalls by line."),
    "instructions": marked("By instruction."),
}


class _Loaded(NamedTuple):
    times: SourceTimes
    path: CriticalPath | None
    decoded: SitesByAddress

    @property
    def pages(self) -> list[_Page]:
        times = self.times
        contents: dict[_Page, Sequence[object]] = {
            "listing": times.files,
            "lines": times.profile.lines,
            "stalls": times.stalls,
            "instructions": times.profile.instructions,
        }
        return [page for page, rows in contents.items() if rows]


class SourceView(View):
    ID = "source"
    TITLE, KEY = marked("Source"), "4"
    SCOPES = ("Source",)
    BINDINGS = bindings("Source")

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._banner, self._grid = Banner(), SourceGrid()
        self._loaded: _Loaded | None = None
        self._page: _Page | None = None
        self._place: SourceLine | None = None
        """Where the listing opens next."""

    def compose(self) -> ComposeResult:
        yield from (self._grid, self._banner)

    @classmethod
    def has_data(cls, subject: Subject) -> bool:
        if subject.assessment is None:
            return False
        kernel, source = subject.assessment.stats.kernel, subject.assessment.source
        has_addresses = kernel.trace is not None and len(kernel.trace.pcs) > 1
        is_profiled = bool(kernel.instructions or kernel.lines or kernel.stall_sites or has_addresses)
        return is_profiled or (source is not None and source.is_read)

    @property
    def _edits(self) -> tuple[Edit, ...]:
        return self.subject.assessment.verdict.edits if self.subject.assessment else ()

    @property
    def _listing(self) -> FileListing | None:
        return self._grid.listing if isinstance(self._grid.listing, FileListing) else None

    def fill(self) -> None:
        self._page = self._place = None
        self._load(None)

    def locate(self, location: Location) -> None:
        if location.file is not None and location.line is not None:
            self._page, self._place = "listing", SourceLine(location.file, location.line)
            self._show()

    def _load(self, core: str | None) -> None:
        assessment, self._loaded = self.subject.assessment, None
        self._grid.show(Listing((), 0))
        if assessment is None:
            self._banner.show_message(tr("No kernel ran."))
            return
        self._banner.show_message(tr("Adding up the source lines"))

        def load(worker: Worker) -> _Loaded:
            kernel, source, monitor = assessment.stats.kernel, assessment.source, worker.monitor
            read, written_in = source.texts if source else None, assessment.verdict.written_in
            times = source_view(kernel, core=core, read=read, written_in=written_in, monitor=monitor)
            trace = kernel.trace if times.profile.source == "trace" else None
            path = critical_path(trace, monitor=monitor) if trace else None
            return _Loaded(times, path, decode_addresses(kernel, core, from_trace=trace is not None))

        def loaded(result: _Loaded) -> None:
            self._loaded = result
            self._show()

        self.app.threads.start(self, "source", load, loaded, label=tr("Adding up the source lines"))

    def _show(self) -> None:
        if (loaded := self._loaded) is None:
            return
        if self._page not in loaded.pages:
            self._page = next(iter(loaded.pages), None)
        times = loaded.times
        self._banner.show_message(in_sequence(self._notes(times)))
        if self._page is None:
            self.move_child(self._banner, before=self._grid)
        else:
            self.move_child(self._banner, after=self._grid)
        if self._page == "listing":
            self._show_file(times)
        elif self._page == "lines":
            self._grid.show(line_table(times.profile, loaded.path))
        elif self._page == "stalls":
            self._grid.show(stall_listing(times.stalls))
        elif self._page == "instructions":
            self._grid.show(instruction_table(times.profile, loaded.path, loaded.decoded))

    def _notes(self, times: SourceTimes) -> Iterator[str | None]:
        source = self.subject.assessment.source if self.subject.assessment else None
        if self._page in _TITLES:
            yield tr(_TITLES[self._page])
        elif self._page == "listing":
            names = first_few([printable(file.name) for file in times.files])
            if source and source.is_read and not source.as_built:
                yield tr("Read {files}, which may have changed since the build.", files=names)
            else:
                yield tr("Read {files}.", files=names)
        if source and source.reading.message and (self._page == "listing" or not source.is_read):
            yield printable(source.reading.message)
        if not times.files and not times.profile.lines:
            yield tr("No source was found. Press C to give its path.")
        yield times.missing
        yield from times.notes

    def _show_file(self, times: SourceTimes) -> None:
        place = (
            self._place or next(iter(notable_lines(times, self._edits)), None) or self._entry(times.files[0])
        )
        file = next((file for file in times.files if file.path == place.path), None)
        if file is None:
            file, place = times.files[0], SourceLine(times.files[0].path, 1)
        self._place, edits = place, self._edits
        if self._listing and self._listing.file is file:
            self._grid.show_in_context(self._listing.row_of(place.line))
            return

        def colour(worker: Worker) -> FileListing:
            return FileListing(
                file, tokens_by_line(file.path, file.lines), times.profile, times.stalls, edits
            )

        def coloured(listing: FileListing) -> None:
            if self._page == "listing":
                self._grid.show(listing)
                self._grid.show_in_context(listing.row_of(place.line))

        self._grid.show(Listing((), 0))
        self.app.threads.start(self, "file", colour, coloured, label=tr("Reading sources"))

    def _entry(self, file: ListedFile) -> SourceLine:
        source = self.subject.assessment.source if self.subject.assessment else None
        entry = source.reading.entry if source else None
        if entry and entry.file == file.path:
            return SourceLine(file.path, entry.line)
        return SourceLine(file.path, 1)

    def _at_cursor(self) -> SourceLine | None:
        if self._loaded is None or (row := self._grid.row) is None:
            return None
        if listing := self._listing:
            return SourceLine(listing.file.path, listing.rows[row].line)
        times = self._loaded.times
        if self._page == "stalls":
            path, line = split_frame(times.stalls[row].place)
        elif self._page == "lines":
            path, line = split_frame(times.profile.lines[row].frame)
        else:
            path, line = split_frame(times.profile.instructions[row].frame)
        path = next((file.path for file in times.files if file.captured_path == path), path)
        return SourceLine(path, line) if line else None

    def _keep_place(self) -> None:
        if self._listing:
            self._place = self._at_cursor()

    def action_switch(self) -> None:
        if self._loaded and self._page:
            self._keep_place()
            pages = self._loaded.pages
            self._page = pages[(pages.index(self._page) + 1) % len(pages)]
            self._show()

    def action_next_place(self, step: int) -> None:
        stops = notable_lines(self._loaded.times, self._edits) if self._loaded else []
        if not stops:
            self.app.say(tr("No line has an edit or a time."))
            return
        at = stops.index(self._place) + step if self._place in stops else 0
        self._page, self._place = "listing", stops[at % len(stops)]
        self._show()

    def action_file(self) -> None:
        files = self._loaded.times.files if self._loaded else []

        def picked(index: int | None) -> None:
            if index is not None and self._loaded:
                own = (
                    stop
                    for stop in notable_lines(self._loaded.times, self._edits)
                    if stop.path == files[index].path
                )
                self._page, self._place = "listing", next(own, self._entry(files[index]))
                self._show()

        if files:
            self.app.push_screen(Picker(tr("File"), [printable(file.path) for file in files]), picked)

    def action_core(self) -> None:
        if self._loaded is not None and (cores := self._loaded.times.cores):
            self._keep_place()
            choices = (None, *cores)
            picker = Picker(tr("Core"), [choice or tr("All cores") for choice in choices])
            self.app.push_screen(picker, lambda index: None if index is None else self._load(choices[index]))

    def action_edit(self) -> None:
        place = self._at_cursor()
        edit(self.app, find_excerpt(f"{place.path}:{place.line}", {}) if place else None)

    def on_grid_chosen(self, event: Grid.Chosen) -> None:
        if self._loaded is None:
            return
        profile = self._loaded.times.profile
        if listing := self._listing:
            self._choose_in_listing(listing, event.row)
        elif self._page == "lines":
            self._show_line_events(profile.lines[event.row])
        elif self._page == "instructions" and self._has_events():
            row = profile.instructions[event.row]
            self.post_message(ShowEvents(row.address, lambda trace: find_address(trace, row.pc or 0)))

    def _choose_in_listing(self, listing: FileListing, row: int) -> None:
        line, index = listing.rows[row]
        if index is None and line in listing.times:
            self._show_line_events(listing.times[line])
            return
        if index is None and row + 1 < listing.count:
            index = listing.rows[row + 1].edit
        if index is None:
            self.app.say(tr("This line has no events and no edit. n goes to one that has."))
        else:
            words = Paragraph(edit_words(self._edits[index]))
            title = f"{printable(listing.file.name)}:{line}"
            self.app.push_screen(Reader(title, lambda palette, width: [to_terminal([words], palette)]))

    def _has_events(self) -> bool:
        """Says why, if not."""
        if self._loaded and self._loaded.times.profile.source == "trace":
            return True
        self.app.say(
            tr("These are the profiler's totals: this core has no events on the timeline."), "moderate"
        )
        return False

    def _show_line_events(self, line: LineRow) -> None:
        if self._has_events():
            self.post_message(ShowEvents(line.frame, lambda trace: find_codes(trace, line.codes)))
