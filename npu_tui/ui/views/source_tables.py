"""The Source view's tables: lines by their time, and instructions."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any

from rich.cells import cell_len
from rich.text import Text

from npu_tui.analysis.operands.layouts import Copy
from npu_tui.analysis.source import SourceProfile
from npu_tui.model.language import tr, trn
from npu_tui.model.units import UNKNOWN, byte_size, in_unit, percent
from npu_tui.render.drawing.glyphs import slim_bar
from npu_tui.render.operands import copy_rate
from npu_tui.service.assess.dependencies import CriticalPath
from npu_tui.service.assess.instructions import SitesByAddress
from npu_tui.ui.widgets.listing import Cell, Column, Listing, shortened

_Value = Callable[[int], float | None]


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


def line_table(profile: SourceProfile, path: CriticalPath | None) -> Listing:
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


def _span(values: Iterable[int | None], show: Callable[[int], str]) -> str:
    """One value, or the smallest and the largest."""
    known = sorted({value for value in values if value is not None})
    return " - ".join(map(show, dict.fromkeys(known[:1] + known[-1:])))


class _OperandColumns:
    def __init__(self, profile: SourceProfile, decoded: SitesByAddress) -> None:
        self._profile = profile
        self._sites = [decoded.get((row.address, row.opcode), []) for row in profile.instructions]

    def _copies(self, row: int) -> list[Copy]:
        return [site.call.copy for site in self._sites[row] if site.call.copy]

    def _each_call(self, row: int) -> str:
        if repeats := _span((site.call.repeats for site in self._sites[row]), str):
            return trn("{number} repeat", "{number} repeats", 1 if repeats == "1" else 2, number=repeats)
        return _span((copy.bytes for copy in self._copies(row)), byte_size)

    def _largest(self, row: int) -> int | None:
        return max((copy.bytes for copy in self._copies(row)), default=None)

    def _speed(self, row: int) -> float | None:
        """Bytes in a unit of time. None unless the size of every call is known."""
        moved = [site.calls * site.call.copy.bytes for site in self._sites[row] if site.call.copy]
        busy = self._profile.instructions[row].busy
        return sum(moved) / busy if busy and moved and len(moved) == len(self._sites[row]) else None

    def _rate(self, row: int) -> str:
        speed = self._speed(row)
        return copy_rate(speed, 1, self._profile.unit) if speed else ""

    def _bursts(self, row: int) -> str:
        return _span((copy.bursts for copy in self._copies(row)), "{:,}".format)

    def _pitch(self, row: int) -> str:
        return _span((copy.pitch_bytes for copy in self._copies(row)), "{:,} B".format)

    def columns(self) -> list[Column]:
        """Those that have something to show."""
        about_size = tr("a copy's bytes, or a vector instruction's repeats")
        if any(site.estimated for site in chain.from_iterable(self._sites)):
            about_size = tr("a copy's bytes or a vector instruction's repeats, from only some of the calls")
        about_rate = tr("bytes over busy time; a small copy also waits behind large ones")
        columns = [
            self._column(tr("each call"), self._each_call, about_size, self._largest),
            self._column(tr("rate"), self._rate, about_rate, self._speed),
            self._column(tr("bursts"), self._bursts, tr("the contiguous pieces of one copy")),
            self._column(tr("pitch"), self._pitch, tr("from one burst to the next, in global memory")),
        ]
        return [column for column in columns if column.width]

    def _column(
        self, title: str, text: Callable[[int], str], about: str, value: _Value | None = None
    ) -> Column:
        width = max((cell_len(text(row)) for row, own in enumerate(self._sites) if own), default=0)
        return Column(title, width, lambda cell: text(cell.row), value, about, right=True)


def instruction_table(profile: SourceProfile, path: CriticalPath | None, decoded: SitesByAddress) -> Listing:
    rows = profile.instructions
    busy, heat, wait, calls = _time_columns(rows, profile)
    operands = _OperandColumns(profile, decoded).columns()
    waits = [wait] if any(row.wait is not None for row in rows) else []
    each_call, of_copies = operands[:1], operands[1:]
    columns = [
        Column(
            tr("opcode"), 16, lambda cell: rows[cell.row].opcode, help=tr("Enter shows its events"), grow=14
        ),
        Column(tr("pipe"), 8, lambda cell: Text(rows[cell.row].pipe, cell.palette[rows[cell.row].pipe])),
        busy,
        heat,
        *_path_columns(path, lambda path, row: path.by_pc.get(rows[row].pc or 0, 0)),
        calls,
        *each_call,
        *waits,
        *of_copies,
        Column(tr("address"), 11, lambda cell: rows[cell.row].address),
        _place(lambda row: rows[row].frame),
    ]
    return Listing(columns, len(rows))
