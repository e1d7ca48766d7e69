"""One source file as rows: each line with its times, and under a line the edits that belong there."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from rich.text import Text

from npu_tui.analysis.source import LineRow, SourceProfile, split_frame
from npu_tui.analysis.stalls import StalledLine
from npu_tui.model.language import tr
from npu_tui.model.text import printable
from npu_tui.model.units import in_unit, percent
from npu_tui.render.drawing.glyphs import slim_bar
from npu_tui.render.drawing.palette import Palette
from npu_tui.service.assess.listed_files import ListedFile
from npu_tui.service.assess.source import SourceTimes
from npu_tui.ui.views.syntax import Token, coloured
from npu_tui.ui.widgets.grid import Grid
from npu_tui.ui.widgets.listing import Cell, Column, Listing
from npu_tui.verdict.result import Edit

_LINES_ABOVE = 5


class SourceLine(NamedTuple):
    path: str
    line: int


def notable_lines(times: SourceTimes, edits: Sequence[Edit]) -> list[SourceLine]:
    """The edits' lines in their order, and then the lines with the most time."""
    notable = []
    for edit in edits:
        notable += [SourceLine(place.file, place.line) for place in edit.places]
    paths = {file.captured_path: file.path for file in times.files}
    frames = [row.frame for row in times.profile.lines if row.busy] + [each.place for each in times.stalls]
    for path, line in map(split_frame, frames):
        if line and path in paths:
            notable.append(SourceLine(paths[path], line))
    return list(dict.fromkeys(notable))


class ListingRow(NamedTuple):
    line: int
    edit: int | None = None
    """For the note under a line: the edit's index in the verdict."""


class FileListing(Listing):
    def __init__(
        self,
        file: ListedFile,
        tokens: Sequence[Sequence[Token]],
        profile: SourceProfile,
        stalls: Sequence[StalledLine],
        edits: Sequence[Edit],
    ) -> None:
        self.file, self._tokens, self._edits = file, tokens, edits
        self.times = {row.line: row for row in profile.lines if row.line and row.path == file.captured_path}
        self._edits_at = _edits_by_line(file, edits)
        self.rows: list[ListingRow] = []
        for line in range(1, len(file.lines) + 1):
            self.rows.append(ListingRow(line))
            self.rows += [ListingRow(line, edit) for edit in self._edits_at.get(line, ())]
        stalled = _stalls_by_line(file, stalls)
        columns = [
            Column("", len(str(len(file.lines))), self._number, lambda row: -row, right=True),
            *self._time_columns(profile),
            *self._stall_columns(stalled),
            Column(printable(file.name), 24, self._code, grow=400),
        ]
        super().__init__(columns, len(self.rows))

    def row_of(self, line: int) -> int:
        return self.rows.index(ListingRow(max(1, min(line, len(self.file.lines)))))

    def in_full(self, row: int, palette: Palette) -> Text:
        """Without the gutter and the indentation, so that more of a long line shows."""
        line, edit = self.rows[row]
        if edit is not None:
            return Text(self._edits[edit].text.replace("`", ""), palette["muted"])
        return Text.assemble((f"{line}: ", palette["text"]), (self._stripped(line), palette["muted"]))

    def _stripped(self, line: int) -> str:
        return "".join(token.text for token in self._tokens[line - 1]).strip()

    def _code_line(self, row: int) -> int:
        """0 for a note."""
        return self.rows[row].line if self.rows[row].edit is None else 0

    def _number(self, cell: Cell) -> Text:
        line = self._code_line(cell.row)
        if line in self._edits_at:
            return Text(str(line), f"bold {cell.palette['moderate']}")
        return Text(str(line or ""), cell.palette["faint"])

    def _code(self, cell: Cell) -> Text:
        line, edit = self.rows[cell.row]
        code = coloured(self._tokens[line - 1], cell.palette)
        if edit is None:
            return code
        indent = min(len(code.plain) - len(code.plain.lstrip()), cell.width // 6)
        style = f"bold {cell.palette['moderate']} on {cell.palette.tint('moderate', 0.12)}"
        return Text.assemble(" " * indent, (f"└ {edit + 1}. {self._edits[edit].title} ", style))

    def _time_columns(self, profile: SourceProfile) -> list[Column]:
        if not self.times:
            return []
        longest = max(row.busy or 0 for row in profile.lines) or 1

        def timed(title: str, time_of: Callable[[LineRow], float | None], about: str, role: str) -> Column:
            def value(row: int) -> float | None:
                times = self.times.get(self._code_line(row))
                return time_of(times) if times else None

            def draw(cell: Cell) -> Text:
                time = value(cell.row)
                return Text(in_unit(time, profile.unit) if time else "", cell.palette[role])

            width = max(len(in_unit(time_of(row), profile.unit)) for row in self.times.values())
            return Column(title, width, draw, value, about, right=True)

        def heat(cell: Cell) -> Text:
            times = self.times.get(self._code_line(cell.row))
            if times is None or not times.busy:
                return Text()
            pipe = next((pipe for pipe in times.pipes if pipe != "SCALAR"), "SCALAR")
            return Text(slim_bar(times.busy / longest, cell.width), cell.palette[pipe])

        busy = timed(tr("busy"), lambda row: row.busy, tr("how long its work runs"), "text")
        columns = [busy, Column("", 3, heat, busy.value, tr("busy time against the longest row"), grow=20)]
        if any(row.wait for row in self.times.values()):
            about = tr("how long it is blocked on flags")
            columns.append(timed(tr("wait"), lambda row: row.wait, about, "muted"))
        return columns

    def _stall_columns(self, stalled: Mapping[int, StalledLine]) -> list[Column]:
        def share(row: int) -> float | None:
            line = stalled.get(self._code_line(row))
            return line.share_pct if line else None

        def draw(cell: Cell) -> str:
            return percent(share(cell.row)) if share(cell.row) else ""

        about = tr("its share of the stalled samples")
        return [Column(tr("stalls"), 6, draw, share, about, right=True)] if stalled else []


def _edits_by_line(file: ListedFile, edits: Sequence[Edit]) -> dict[int, list[int]]:
    at: dict[int, list[int]] = {}
    for index, edit in enumerate(edits):
        for line in {place.line for place in edit.places if place.file == file.path}:
            at.setdefault(line, []).append(index)
    return at


def _stalls_by_line(file: ListedFile, stalls: Sequence[StalledLine]) -> dict[int, StalledLine]:
    at = {}
    for stalled in stalls:
        path, line = split_frame(stalled.place)
        if line and path == file.captured_path:
            at[line] = stalled
    return at


class SourceGrid(Grid):
    def show_in_context(self, row: int) -> None:
        self.go_to(row)
        self._top = max(0, self._at - _LINES_ABOVE)

    def _explanation(self, has_more_columns: bool) -> Text:
        is_plain = not self._column and not self._words
        if isinstance(self.listing, FileListing) and self.row is not None and is_plain:
            return self.listing.in_full(self.row, self.palette)
        return super()._explanation(has_more_columns)
