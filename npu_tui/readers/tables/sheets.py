"""Tables of text, and the numbers in them, as profilers write them and as people save them again."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from npu_tui.model import limits
from npu_tui.model.counters import Values
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.progress import Monitor
from npu_tui.model.tables import Table
from npu_tui.model.text import printable
from npu_tui.readers.tables.cells import LINE, IsHeader, TableCells, read_cells

if TYPE_CHECKING:
    import polars as pl

MISSING = ("", "na", "n/a", "#n/a", "null", "none", "nan", "-nan", "inf", "-inf", "-", "--")
BATCH_BYTES = 8 << 20
_LONGEST_MISSING = max(map(len, MISSING))
_LARGEST = 1e30
"""No profiler counts this far, or this finely. Within it, no product or quotient of figures overflows."""
_GROUPING = "[ '\u00a0\u202f]"
_POINT_IS_DECIMAL = (
    r"^[-+]?(\d*\.(\d{1,2}|\d{4,})|(0|\d{4,})\.\d+|\d{1,3}(,\d{3})+\.\d+|\d{1,3}(,\d{3}){2,})$"
)
_COMMA_IS_DECIMAL = r"^[-+]?(\d*,(\d{1,2}|\d{4,})|(0|\d{4,}),\d+|\d{1,3}(\.\d{3})+,\d+|\d{1,3}(\.\d{3}){2,})$"


class Sheet:
    """A table of text. Columns are found by `column_key`."""

    def __init__(self, file: DataFile, cells: TableCells) -> None:
        self.file = file
        self._frame, self._titles, self.warnings = cells
        self.names = tuple(self._titles)

    def __len__(self) -> int:
        return self._frame.height

    def first_of(self, *names: str) -> str | None:
        return next((name for name in names if name in self._titles), None)

    def column(self, name: str | None) -> pl.Series:
        """The cells, null where missing. A column that is not there is all null."""
        import polars as pl

        if name is None or name not in self._titles:
            return pl.repeat(None, len(self), dtype=pl.String, eager=True)
        cells = self._frame[name]
        short = cells.filter(cells.str.len_bytes() <= _LONGEST_MISSING).unique().drop_nulls().to_list()
        missing = [text for text in short if text.lower() in MISSING]
        return cells.set(cells.is_in(missing).fill_null(False), None) if missing else cells

    def texts(self, name: str | None) -> list[str]:
        """The cells as printable text, empty where missing."""
        cells = self._frame[name].to_list() if name in self._titles else [None] * len(self)
        return ["" if cell is None or cell.lower() in MISSING else printable(cell) for cell in cells]

    def numbers(self, names: Iterable[str]) -> dict[str, Values]:
        """The columns that exist, NaN where missing. Ask for all at once: they share a decimal mark."""
        import polars as pl

        wanted = [name for name in dict.fromkeys(names) if name in self._titles]
        if not wanted:
            return {}
        # As one long column: on a table of a few rows, the time goes into calling polars at all.
        cells = pl.concat([self._frame[name] for name in wanted])
        parsed = cells.cast(pl.Float64, strict=False)
        if _first_unparsed(cells, parsed) is not None:
            spelled = self.plain_digits(wanted)
            parsed = pl.concat([self._parse(name, spelled[name]) for name in wanted])
        columns = parsed.to_numpy().reshape(len(wanted), -1)
        return {name: _plausible(column) for name, column in zip(wanted, columns, strict=True)}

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
        where = f"line {self._frame[LINE][row]}, column {self._titles[name]}"
        return InputError(self.file.path, f"{where}: {(self._frame[name][row] or '')[:40]!r} {problem}")

    def table(self, title: str | None = None) -> Table:
        return Table(printable(title or self.file.name), lambda: self._frame.drop(LINE).rename(self._titles))

    def _parse(self, name: str, cells: pl.Series) -> pl.Series:
        import polars as pl

        parsed = cells.str.strip_chars_end("%").cast(pl.Float64, strict=False)
        if (row := _first_unparsed(self._frame[name], parsed)) is not None:
            raise self.error(row, name, "is not a number")
        if "(%)" not in name:
            parsed = parsed / (1 + 99 * cells.str.ends_with("%").cast(pl.Float64))
        return parsed


def _first_unparsed(cells: pl.Series, parsed: pl.Series) -> int | None:
    """The first row that holds something other than a number or a word for missing."""
    if parsed.null_count() == cells.null_count():
        return None
    spellings = cells.filter(parsed.is_null()).unique().drop_nulls().to_list()
    wrong = [text for text in spellings if text.lower() not in MISSING]
    return int(cells.is_in(wrong).arg_true()[0]) if wrong else None


def _plausible(values: Values) -> Values:
    size = np.abs(values)
    return np.where(size < _LARGEST, np.where(size < 1 / _LARGEST, 0, values), np.nan)


def read_sheet(file: DataFile, is_header: IsHeader, *, first_is_free_text: bool = False) -> Sheet:
    """`first_is_free_text`: the profiler does not quote the first column, which may hold commas."""
    return Sheet(file, next(read_cells(file, is_header, limits.TABLE_BYTES, first_is_free_text)))


def read_batches(file: DataFile, is_header: IsHeader, monitor: Monitor) -> Iterator[Sheet]:
    """A long table in runs of rows, since its cells as text take several times its size."""
    for index, cells in enumerate(read_cells(file, is_header, BATCH_BYTES)):
        monitor.step(f"Reading {file.name}", min(1.0, index * BATCH_BYTES / file.size))
        yield Sheet(file, cells)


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
    return (result if abs(result) >= 1 / _LARGEST else 0.0) if abs(result) < _LARGEST else None
