"""The one place where CSV is cut into cells: finds the header and separator, and rows that do not fit."""

from __future__ import annotations

import csv
import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from npu_tui.model import limits
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.text import counted, printable
from npu_tui.model.warnings import CaptureWarning
from npu_tui.readers.streams import BOM, foreign_kind, read_all

if TYPE_CHECKING:
    import polars as pl

IsHeader = Callable[[set[str]], bool]

LINE = "line number"
_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 50
_MOST_COLUMNS = 2000
_ROW_END = "\x01"
_TYPED_BY_HAND = 6
"""In a table this narrow a row may leave off its last cells, and no row is ever skipped."""


class TableCells(NamedTuple):
    frame: pl.DataFrame
    """`LINE`, then text under each column's key: stripped, and null where empty."""
    titles: dict[str, str]
    """By key."""
    warnings: list[CaptureWarning]


@lru_cache(4096)
def column_key(title: str) -> str:
    """`Task Duration (μs)` and `task_duration(us)` are one column."""
    plain = unicodedata.normalize("NFKC", title).strip().lower().replace("μ", "u")
    key = re.sub(r"\s*\(\s*", "(", plain)
    return re.sub(r"[\s_-]+", "_", key)


class TableHeader(NamedTuple):
    titles: list[str]
    separator: str
    line: int
    """From 1."""
    end: int
    """The offset of the first row."""

    @property
    def width(self) -> int:
        """Without the empty cells at its end."""
        return max((index for index, title in enumerate(self.titles, 1) if title), default=1)


def _unix_lines(content: bytes) -> bytes:
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content


def _cells(line: str, separator: str) -> list[str]:
    try:
        return [
            cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        ]
    except csv.Error:
        return []


def find_header(content: bytes, is_header: IsHeader) -> TableHeader | None:
    """The first line that `is_header` accepts under some separator. Titles and blank rows may precede it."""
    end = 0
    lines = _unix_lines(content[: 1 << 18].removeprefix(BOM)).split(b"\n", _HEADER_WITHIN_LINES)
    for number, line in enumerate(lines[:_HEADER_WITHIN_LINES], 1):
        end += len(line) + 1
        text = line.decode(errors="replace")
        for separator in sorted(_SEPARATORS, key=text.count, reverse=True):
            titles = _cells(text, separator) if separator in text or separator == "," else []
            if 0 < len(titles) <= _MOST_COLUMNS and is_header(set(map(column_key, titles))):
                return TableHeader(titles, separator, number, end)
    return None


def read_cells(
    file: DataFile, is_header: IsHeader, batch_bytes: int, first_is_free_text: bool = False
) -> Iterator[TableCells]:
    """At least one batch of rows."""
    content = _unix_lines(read_all(file, limits.TABLE_BYTES))
    header = find_header(content, is_header)
    if header is None:
        raise InputError(file.path, _why_no_header(content))
    start, line, stop = header.end, header.line + 1, _end_of_whole_rows(content, header)
    while True:
        end = min(stop, _end_of_batch(content, start, batch_bytes))
        rows = content[start:end]
        if first_is_free_text:
            rows = b"\n".join(_quote_overflow(row, header) for row in rows.split(b"\n"))
        cells = _fit(_parse(rows, header, file), header, line, file)
        if end == stop < len(content):
            message = f"{file.name} is cut off inside its last row, which is left out."
            cells.warnings.append(CaptureWarning("table_truncated", printable(message)))
        yield cells
        if end == stop:
            return
        start, line = end, line + rows.count(b"\n")


def _end_of_batch(content: bytes, start: int, batch_bytes: int) -> int:
    """After a line break that is not between quotes."""
    end = content.find(b"\n", start + batch_bytes) + 1
    quotes = content.count(b'"', start, end)
    while end and quotes % 2:
        start, end = end, content.find(b"\n", end) + 1
        quotes += content.count(b'"', start, end)
    return end or len(content)


def _end_of_whole_rows(content: bytes, header: TableHeader) -> int:
    start = content.rfind(b"\n") + 1
    last = content[start:].decode(errors="replace")
    if start < header.end or not last.strip():
        return len(content)
    # Where the row above ends in a separator, one that does not has lost a part of its last number.
    ends_in_separator = content[start - 2] == ord(header.separator) and header.titles[-1] == ""
    needed = header.width + (ends_in_separator and start > header.end)
    return start if len(_cells(last, header.separator)) < needed or last.count('"') % 2 else len(content)


def _parse(rows: bytes, header: TableHeader, file: DataFile) -> pl.DataFrame:
    """Columns named by position, with one more than the header has.

    A row with a cell too many or too few has its values under the wrong titles. A mark after each row's last
    cell shows where the row ends, which the parser alone would not tell.
    """
    import polars as pl

    separator = header.separator
    if separator != "\t":
        rows = rows.replace(f"\t{separator}".encode(), separator.encode())  # msprof's start times.
    may_be_padded = b" " in rows or b"\t" in rows or not rows.isascii()
    positions = separator.join(map(str, range(header.width + 1)))
    try:
        frame = pl.read_csv(
            f"{positions}\n".encode() + rows.replace(b"\n", f"{separator}{_ROW_END}\n".encode()),
            separator=separator,
            infer_schema=False,
            truncate_ragged_lines=True,
            null_values=[""],
            encoding="utf8-lossy",
        )
    except pl.exceptions.PolarsError as error:
        reason = printable(str(error).splitlines()[0][:80])
        raise InputError(file.path, f"malformed CSV, such as an unclosed quote ({reason})") from None
    stripped = pl.all().str.strip_chars()
    return frame.select(pl.when(stripped != "").then(stripped)) if may_be_padded else frame


def _fit(frame: pl.DataFrame, header: TableHeader, first_line: int, file: DataFile) -> TableCells:
    """Without empty rows, repeated headers and rows of another width."""
    import polars as pl

    columns: dict[str, int] = {}
    for index, title in enumerate(header.titles):
        if title:
            columns.setdefault(column_key(printable(title)), index)
    sampled = list(columns.values())[:3] or [0]
    positions, width, warnings = frame.columns, header.width, []
    cells, surplus = pl.col(positions[:-1]), pl.col(positions[-1])
    is_short, filled, is_long, is_header = frame.select(
        is_short=pl.any_horizontal(cells.eq_missing(_ROW_END)),
        filled=pl.sum_horizontal(pl.all() != _ROW_END),
        is_long=(surplus != _ROW_END).fill_null(False),
        is_header=pl.all_horizontal(pl.col(str(at)).eq_missing(header.titles[at]) for at in sampled),
    ).get_columns()
    if is_short.any():
        frame = frame.select(pl.when(cells != _ROW_END).then(cells))
    frame = frame.with_row_index(LINE, first_line)

    ragged = is_long | ((is_short | (filled == 1)) & (width > _TYPED_BY_HAND))
    ragged &= filled > 0
    if count := int(ragged.sum()):
        problem = f"line {frame[LINE].filter(ragged)[0]} does not have the header's {width} cells"
        if count == (filled > 0).sum() or width <= _TYPED_BY_HAND:
            raise InputError(file.path, problem)
        message = f"Left out of {file.name}: {counted(count, 'row')}; {problem}."
        warnings.append(CaptureWarning("rows_skipped", printable(message), count))

    kept = (filled > 0) & ~ragged & ~is_header
    frame = frame if kept.all() else frame.filter(kept)
    frame = pl.DataFrame({LINE: frame[LINE]} | {key: frame[str(index)] for key, index in columns.items()})
    return TableCells(
        frame, {key: printable(header.titles[index]) for key, index in columns.items()}, warnings
    )


def _why_no_header(content: bytes) -> str:
    if kind := foreign_kind(content[:1000]):
        return kind
    if b"\0" in content[:1000]:
        return "it is not UTF-8 text (UTF-16, or binary); save it as UTF-8"
    return f"none of its first {_HEADER_WITHIN_LINES} lines is the header that this table should have"


def _quote_overflow(line: bytes, header: TableHeader) -> bytes:
    separator = header.separator.encode()
    first, *rest = line.rsplit(separator, len(header.titles) - 1)
    # A demangled name or a path holds the comma; a row with surplus separators at its end does not.
    if separator not in first or b'"' in line or not re.search(rb"[<(/]", first):
        return line
    return separator.join((b'"' + first + b'"', *rest))
