"""The one place where CSV is read, as profilers write it and as people save it again."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from npu_tui.model import limits
from npu_tui.model.counters import Values
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.tables import Table
from npu_tui.model.text import counted, printable
from npu_tui.model.warnings import CaptureWarning
from npu_tui.readers.streams import BOM, read_all

if TYPE_CHECKING:
    import polars as pl

IsHeader = Callable[[set[str]], bool]

MISSING = ("", "na", "n/a", "#n/a", "null", "none", "nan", "-nan", "inf", "-inf", "-", "--")
_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 50
_MOST_COLUMNS = 2000
_LINE = "line number"
_ROW_END = "\x01"
_TYPED_BY_HAND = 6
"""In a table this narrow a row may leave off its last cells, and no row is ever skipped."""
_GROUPING = "[ '\u00a0\u202f]"
_POINT_IS_DECIMAL = (
    r"^[-+]?(\d*\.(\d{1,2}|\d{4,})|(0|\d{4,})\.\d+|\d{1,3}(,\d{3})+\.\d+|\d{1,3}(,\d{3}){2,})$"
)
_COMMA_IS_DECIMAL = r"^[-+]?(\d*,(\d{1,2}|\d{4,})|(0|\d{4,}),\d+|\d{1,3}(\.\d{3})+,\d+|\d{1,3}(\.\d{3}){2,})$"


def column_key(title: str) -> str:
    """`Task Duration (μs)` and `task_duration(us)` are one column."""
    key = re.sub(r"\s*\(\s*", "(", title.strip().lower().replace("μ", "u").replace("µ", "u"))
    return re.sub(r"[\s_-]+", "_", key)


class Header(NamedTuple):
    titles: list[str]
    separator: str
    line: int
    """From 1."""
    end: int
    """The offset of the first row."""


def _unix_lines(content: bytes) -> bytes:
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content


def _cells(line: str, separator: str) -> list[str]:
    try:
        return [
            cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        ]
    except csv.Error:
        return []


def find_header(content: bytes, is_header: IsHeader) -> Header | None:
    """The first line that `is_header` accepts under some separator. Titles and blank rows may precede it."""
    end = 0
    lines = _unix_lines(content[: 1 << 18].removeprefix(BOM)).split(b"\n", _HEADER_WITHIN_LINES)
    for number, line in enumerate(lines[:_HEADER_WITHIN_LINES], 1):
        end += len(line) + 1
        text = line.decode(errors="replace")
        for separator in sorted(_SEPARATORS, key=text.count, reverse=True):
            titles = _cells(text, separator) if separator in text or separator == "," else []
            if 0 < len(titles) <= _MOST_COLUMNS and is_header(set(map(column_key, titles))):
                return Header(titles, separator, number, end)
    return None


class Sheet:
    """A table of text. Columns are found by `column_key`."""

    def __init__(
        self, file: DataFile, frame: pl.DataFrame, titles: dict[str, str], warnings: list[CaptureWarning]
    ):
        self.file = file
        self.names = tuple(titles)
        self.warnings = warnings
        self._frame, self._titles = frame, titles

    def __len__(self) -> int:
        return self._frame.height

    def first_of(self, *names: str) -> str | None:
        return next((name for name in names if name in self._titles), None)

    def column(self, name: str | None) -> pl.Series:
        """The cells, null where missing. A column that is not there is all null."""
        import polars as pl

        if name is None or name not in self._titles:
            return pl.repeat(None, len(self), dtype=pl.String, eager=True)
        cell = pl.col(name)
        return self._frame.select(pl.when(~cell.str.to_lowercase().is_in(MISSING)).then(cell)).to_series()

    def texts(self, name: str | None) -> list[str]:
        """The cells as printable text, empty where missing."""
        return [printable(cell or "") for cell in self.column(name)]

    def numbers(self, names: Iterable[str]) -> dict[str, Values]:
        """Those of the columns that exist, NaN where missing. Ask for all at once: they share a decimal mark."""
        import polars as pl

        wanted = [name for name in dict.fromkeys(names) if name in self._titles]
        parsed = self._frame.select(pl.col(name).cast(pl.Float64, strict=False) for name in wanted)
        if any(self._unparsed(name, parsed[name]) is not None for name in wanted if parsed[name].has_nulls()):
            spelled = self.plain_digits(wanted)
            parsed = pl.DataFrame([self._parse(name, spelled[name]) for name in wanted])
        values = {name: parsed[name].to_numpy() for name in wanted}
        return {name: np.where(np.isfinite(column), column, np.nan) for name, column in values.items()}

    def plain_digits(self, names: Sequence[str]) -> dict[str, pl.Series]:
        """Numeric columns as text with a decimal point and no grouping."""
        cells = {name: self.column(name).str.replace_all(_GROUPING, "") for name in names}
        with_comma = next((name for name in names if cells[name].str.contains(",", literal=True).any()), None)
        if with_comma is None:
            return cells
        point, comma = (
            any(column.str.strip_chars_end("%").str.contains(proof).any() for column in cells.values())
            for proof in (_POINT_IS_DECIMAL, _COMMA_IS_DECIMAL)
        )
        if point == comma:
            row = int(cells[with_comma].str.contains(",", literal=True).arg_true()[0])
            raise self.error(
                row, with_comma, "may use the comma for decimals or for thousands; save it with points"
            )
        grouping = "," if point else "."
        return {
            name: column.str.replace_all(grouping, "", literal=True).str.replace(",", ".", literal=True)
            for name, column in cells.items()
        }

    def error(self, row: int, name: str, problem: str) -> InputError:
        where = f"line {self._frame[_LINE][row]}, column {self._titles[name]}"
        return InputError(self.file.path, f"{where}: {(self._frame[name][row] or '')[:40]!r} {problem}")

    def table(self, title: str | None = None) -> Table:
        return Table(printable(title or self.file.name), lambda: self._frame.drop(_LINE).rename(self._titles))

    def _parse(self, name: str, cells: pl.Series) -> pl.Series:
        import polars as pl

        parsed = cells.str.strip_chars_end("%").cast(pl.Float64, strict=False)
        if (row := self._unparsed(name, parsed)) is not None:
            raise self.error(row, name, "is not a number")
        if "(%)" not in name:
            parsed = parsed / (1 + 99 * cells.str.ends_with("%").cast(pl.Float64))
        return parsed.alias(name)

    def _unparsed(self, name: str, parsed: pl.Series) -> int | None:
        """The first row that holds something other than a number or a word for missing."""
        rows = parsed.is_null().arg_true()
        rows = rows.filter(~self._frame[name].gather(rows).fill_null("").str.to_lowercase().is_in(MISSING))
        return int(rows[0]) if len(rows) else None


def read_sheet(file: DataFile, is_header: IsHeader, *, first_is_free_text: bool = False) -> Sheet:
    """`first_is_free_text`: the profiler does not quote the first column, which may hold commas."""
    import polars as pl

    content = _unix_lines(read_all(file, limits.TABLE_BYTES))
    header = find_header(content, is_header)
    if header is None:
        raise InputError(file.path, _why_no_header(content))
    content, warnings = _without_cut_row(content[header.end :], header, file)
    if first_is_free_text:
        content = b"\n".join(_quote_overflow(line, header) for line in content.split(b"\n"))
    columns: dict[str, int] = {}
    for index, title in enumerate(header.titles):
        if title:
            columns.setdefault(column_key(printable(title)), index)
    width = 1 + max(index for index, title in enumerate(header.titles) if title)

    # A row with a cell too many or too few has its values under the wrong titles. A mark after each
    # row's last cell shows where the row ends, which the parser alone would not tell.
    numbers = [str(index) for index in range(width + 1)]
    content = content.replace(b"\n", f"{header.separator}{_ROW_END}\n".encode())
    content = header.separator.join(numbers).encode() + b"\n" + content
    try:
        frame = pl.read_csv(
            content,
            separator=header.separator,
            infer_schema=False,
            truncate_ragged_lines=True,
            encoding="utf8-lossy",
        )
    except pl.exceptions.PolarsError as error:
        reason = str(error).splitlines()[0][:80]
        raise InputError(file.path, f"malformed CSV, such as an unclosed quote ({reason})") from None
    del content
    is_short = frame.select(pl.any_horizontal(pl.col(numbers[:-1]).eq_missing(_ROW_END))).to_series()
    cells = pl.all().str.strip_chars()
    frame = frame.select(pl.when(~cells.is_in(("", _ROW_END))).then(cells)).with_row_index(_LINE, header.line + 1)

    filled = frame.select(pl.sum_horizontal(pl.col(numbers).is_not_null())).to_series()
    ragged = frame[numbers[-1]].is_not_null() | ((is_short | (filled == 1)) & (width > _TYPED_BY_HAND))
    ragged &= filled > 0
    if count := int(ragged.sum()):
        problem = f"line {frame[_LINE].filter(ragged)[0]} does not have the header's {width} cells"
        if count == (filled > 0).sum() or width <= _TYPED_BY_HAND:
            raise InputError(file.path, problem)
        message = f"Left out of {file.name}: {counted(count, 'row')}; {problem}."
        warnings.append(CaptureWarning("rows_skipped", printable(message), count))
    repeats_header = pl.all_horizontal(pl.col(str(i)).eq_missing(header.titles[i]) for i in columns.values())
    kept = (filled > 0) & ~ragged & ~frame.select(repeats_header).to_series()
    frame = frame if kept.all() else frame.filter(kept)
    frame = frame.select(_LINE, *(frame[str(index)].alias(key) for key, index in columns.items()))
    return Sheet(file, frame, {key: printable(header.titles[i]) for key, i in columns.items()}, warnings)


def _why_no_header(content: bytes) -> str:
    if not content.strip():
        return "the file is empty"
    if b"\0" in content[:1000]:
        return "it is not UTF-8 text (UTF-16, or binary); save it as UTF-8"
    return f"none of its first {_HEADER_WITHIN_LINES} lines is the header that this table should have"


def _without_cut_row(body: bytes, header: Header, file: DataFile) -> tuple[bytes, list[CaptureWarning]]:
    start = body.rfind(b"\n") + 1
    last = body[start:].decode(errors="replace")
    needed = len(header.titles) - (header.titles[-1] == "")
    if last.strip() and (len(_cells(last, header.separator)) < needed or last.count('"') % 2):
        return body[:start], [
            CaptureWarning(
                "table_truncated",
                f"{printable(file.name)} is cut off inside its last row, which is left out.",
            )
        ]
    return body, []


def _quote_overflow(line: bytes, header: Header) -> bytes:
    separator = header.separator.encode()
    first, *rest = line.rsplit(separator, len(header.titles) - 1)
    # A demangled name or a path holds the comma; a row with surplus separators at its end does not.
    if separator not in first or b'"' in line or not re.search(rb"[<(/]", first):
        return line
    return separator.join((b'"' + first + b'"', *rest))


def text_table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> Table:
    """A raw table from something that is not CSV. Rows may be ragged."""

    def load() -> pl.DataFrame:
        import polars as pl

        columns = {
            printable(name): [
                printable(str(row[at])) if at < len(row) and row[at] is not None else None for row in rows
            ]
            for at, name in enumerate(header)
        }
        return pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))

    return Table(printable(title), load)


def number(value: object) -> float | None:
    """A finite number from a JSON value, which the profilers often write as a string or as `NA`."""
    try:
        result = float(value) if isinstance(value, str | int | float) else np.nan
    except (ValueError, OverflowError):
        return None
    return result if np.isfinite(result) else None
