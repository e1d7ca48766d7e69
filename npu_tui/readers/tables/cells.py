"""The one place where CSV is cut into cells: finds the header and separator, and rows that do not fit."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

from npu_tui.model import limits
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.language import tr, trn
from npu_tui.model.text import printable
from npu_tui.model.warnings import CaptureWarning
from npu_tui.readers.streams import BOM, foreign_kind, read_all

IsHeader = Callable[[set[str]], bool]

_SEPARATORS = ",;\t|"
_LAST_ROW = "\x01"
_TYPED_BY_HAND = 6
"""In a table this narrow a row may leave off its last cells, and no row is ever skipped."""


class TableCells(NamedTuple):
    columns: dict[str, Sequence[str]]
    """By key. A cell may still have space around it."""
    titles: dict[str, str]
    """By key."""
    lines: Sequence[int]
    """Where each row is in its file."""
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
    lines = _unix_lines(content[: 1 << 18].removeprefix(BOM)).split(b"\n", limits.HEADER_LINES)
    for number, line in enumerate(lines[: limits.HEADER_LINES], 1):
        end += len(line) + 1
        text = line.decode(errors="replace")
        for separator in sorted(_SEPARATORS, key=text.count, reverse=True):
            titles = _cells(text, separator) if separator in text or separator == "," else []
            if titles and is_header(set(map(column_key, titles))):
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
    if header.width > limits.TABLE_COLUMNS:
        limit = f"{limits.TABLE_COLUMNS:,}"
        raise InputError(file.path, tr("has more than the limit of {limit} columns", limit=limit))
    start, line, stop = header.end, header.line + 1, _end_of_whole_rows(content, header)
    while True:
        end = min(stop, _end_of_batch(content, start, batch_bytes))
        rows = content[start:end]
        if first_is_free_text:
            rows = b"\n".join(_quote_overflow(row, header) for row in rows.split(b"\n"))
        # Bytes that are not UTF-8 become escapes, so that different names stay different.
        text = rows.decode(errors="backslashreplace")
        cells = _fit(_parse(text, header, line, file), header, file)
        if not rows.isascii() and text.count("\\x") > rows.count(b"\\x"):
            cells.warnings.append(not_utf8(file))
        if end == stop < len(content):
            message = tr("{file} is cut off inside its last row, which is left out.", file=file.name)
            cells.warnings.append(CaptureWarning("table_truncated", printable(message)))
        yield cells
        if end == stop:
            return
        start, line = end, line + rows.count(b"\n")


def not_utf8(file: DataFile) -> CaptureWarning:
    message = tr(
        "{file} is not UTF-8, so some names are shown as byte codes. If it is GBK, convert it with "
        "`iconv -f GBK -t UTF-8`.",
        file=file.name,
    )
    return CaptureWarning("not_utf8", printable(message))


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


def _parse(text: str, header: TableHeader, first_line: int, file: DataFile) -> dict[int, list[str]]:
    """The rows that are not empty, by line. A quote that is never closed swallows the row added last."""
    reader = csv.reader(
        io.StringIO(f"{text}\n{_LAST_ROW}"), delimiter=header.separator, skipinitialspace=True
    )
    rows = {}
    try:
        for row in reader:
            if "".join(row).strip():
                rows[first_line + reader.line_num - 1] = row
    except csv.Error:
        reason = tr(
            "line {line} has a NUL, an unclosed quote, or a cell longer than the limit of {limit} characters",
            line=first_line + reader.line_num - 1,
            limit=f"{csv.field_size_limit():,}",
        )
        raise InputError(file.path, reason) from None
    if rows.popitem()[1] != [_LAST_ROW]:
        raise InputError(file.path, tr("malformed CSV, such as an unclosed quote"))
    return rows


def _fit(rows: dict[int, list[str]], header: TableHeader, file: DataFile) -> TableCells:
    """Without repeated headers, or rows of another width, whose values are under the wrong titles."""
    positions: dict[str, int] = {}
    for index, title in enumerate(header.titles):
        if title:
            positions.setdefault(column_key(printable(title)), index)
    width, warnings = header.width, []
    ragged = [line for line, row in rows.items() if _is_ragged(row, width)]
    if ragged:
        problem = tr("line {line} does not have the header's {width} cells", line=ragged[0], width=width)
        if len(ragged) == len(rows) or width <= _TYPED_BY_HAND:
            raise InputError(file.path, problem)
        message = trn(
            "Left out of {file}: {count} row; {problem}.",
            "Left out of {file}: {count} rows; {problem}.",
            len(ragged),
            file=file.name,
            problem=problem,
        )
        warnings.append(CaptureWarning("rows_skipped", printable(message), len(ragged)))
    first_titles = header.titles[: min(3, width)]
    repeats = [
        line
        for line, row in rows.items()
        if row[0].strip() == first_titles[0]
        and list(map(str.strip, row[: len(first_titles)])) == first_titles
    ]
    for line in {*ragged, *repeats}:
        del rows[line]
    columns = list(zip_longest(*rows.values(), fillvalue=""))
    columns += [("",) * len(rows)] * (width - len(columns))
    return TableCells(
        {key: columns[index] for key, index in positions.items()},
        {key: printable(header.titles[index]) for key, index in positions.items()},
        list(rows),
        warnings,
    )


def _is_ragged(row: list[str], width: int) -> bool:
    if len(row) > width and "".join(row[width:]).strip():
        return True
    if width <= _TYPED_BY_HAND:
        return False
    # A row with one cell is a title or a note.
    return len(row) < width or (not (row[0] and row[1]) and len(row) - row.count("") == 1)


def _why_no_header(content: bytes) -> str:
    if kind := foreign_kind(content[:1000]):
        return kind
    if b"\0" in content[:1000]:
        return tr("it is not UTF-8 text (UTF-16, or binary); save it as UTF-8")
    return tr(
        "the header that this table should have is not within the limit of its first {count} lines",
        count=limits.HEADER_LINES,
    )


def _quote_overflow(line: bytes, header: TableHeader) -> bytes:
    separator = header.separator.encode()
    first, *rest = line.rsplit(separator, len(header.titles) - 1)
    # A demangled name or a path holds the comma; a row with surplus separators at its end does not.
    if separator not in first or b'"' in line or not re.search(rb"[<(/]", first):
        return line
    return separator.join((b'"' + first + b'"', *rest))
