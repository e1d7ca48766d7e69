"""Tables of text, and the numbers in them, as profilers write them and as people save them again."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from npu_tui.model import limits
from npu_tui.model.counters import Values
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.language import tr
from npu_tui.model.progress import Monitor
from npu_tui.model.regex import Regex
from npu_tui.model.tables import Table
from npu_tui.model.text import printable
from npu_tui.readers.tables.cells import IsHeader, TableCells, read_cells

if TYPE_CHECKING:
    import polars as pl

MISSING = ("", "na", "n/a", "#n/a", "null", "none", "nan", "-nan", "inf", "-inf", "-", "--")
BATCH_BYTES = 2 << 20
_AS_NAN = {spelling: "nan" for word in MISSING for spelling in (word, word.upper(), word.title())}
_LARGEST = 1e30
"""No profiler counts this far, or this finely. Within it, no product or quotient of figures overflows."""
_GROUPING = Regex("[ '\u00a0\u202f]")
_POINT_IS_DECIMAL = Regex(
    r"^[-+]?(\d*\.(\d{1,2}|\d{4,})|(0|\d{4,})\.\d+|\d{1,3}(,\d{3})+\.\d+|\d{1,3}(,\d{3}){2,})$"
)
_COMMA_IS_DECIMAL = Regex(
    r"^[-+]?(\d*,(\d{1,2}|\d{4,})|(0|\d{4,}),\d+|\d{1,3}(\.\d{3})+,\d+|\d{1,3}(\.\d{3}){2,})$"
)


class Sheet:
    """A table of text. Columns are found by `column_key`."""

    def __init__(self, file: DataFile, cells: TableCells) -> None:
        self.file = file
        self._columns, self._titles, self._lines, self.warnings = cells
        self.names = tuple(self._titles)

    def __len__(self) -> int:
        return len(self._lines)

    def first_of(self, *names: str) -> str | None:
        return next((name for name in names if name in self._titles), None)

    def _cells(self, name: str | None, restated: Callable[[str], str] = str) -> list[str]:
        """Stripped, and empty where missing. A column that is not there is all empty."""
        if name is None or name not in self._columns:
            return [""] * len(self)
        cells = self._columns[name]
        known = {
            cell: "" if cell.strip().lower() in MISSING else restated(cell.strip()) for cell in set(cells)
        }
        return list(map(known.__getitem__, cells))

    def texts(self, name: str | None) -> list[str]:
        """The cells as printable text, empty where missing."""
        return self._cells(name, printable)

    def numbers(self, names: Iterable[str]) -> dict[str, Values]:
        """The columns that exist, NaN where missing. Ask for all at once: they share a decimal mark."""
        wanted = [name for name in dict.fromkeys(names) if name in self._titles]
        cells = list(chain.from_iterable(map(self._columns.__getitem__, wanted)))
        try:
            values = np.fromiter(map(float, map(_AS_NAN.get, cells, cells)), np.float64, len(cells))
        except ValueError:
            values = np.array([self._parse(name, spelled) for name, spelled in self.digits(wanted).items()])
        return dict(zip(wanted, plausible(values).reshape(len(wanted), len(self)), strict=True))

    def digits(self, names: Sequence[str]) -> dict[str, list[str]]:
        """Numeric columns as text with a decimal point and no grouping; empty where missing."""
        columns = {name: self._cells(name, partial(_GROUPING.sub, "")) for name in names}
        with_comma = next((name for name in names if "," in "".join(columns[name])), None)
        if with_comma is None:
            return columns
        spellings = {cell.rstrip("%") for column in columns.values() for cell in column}
        point, comma = (any(map(proof.match, spellings)) for proof in (_POINT_IS_DECIMAL, _COMMA_IS_DECIMAL))
        if point == comma:
            row = next(row for row, cell in enumerate(columns[with_comma]) if "," in cell)
            problem = tr("may use the comma for decimals or for thousands; save it with points")
            raise self.error(row, with_comma, problem)
        grouping = "," if point else "."
        return {
            name: [cell.replace(grouping, "").replace(",", ".") for cell in column]
            for name, column in columns.items()
        }

    def error(self, row: int, name: str, problem: str) -> InputError:
        reason = tr(
            "line {line}, column {column}: {cell} {problem}",
            line=self._lines[row],
            column=self._titles[name],
            cell=repr(self._columns[name][row].strip()[:40]),
            problem=problem,
        )
        return InputError(self.file.path, reason)

    def frame(self, monitor: Monitor) -> pl.DataFrame:
        """Every cell as it was written, under its title."""
        import polars as pl

        monitor.check()
        return pl.DataFrame({self._titles[name]: _series(cells) for name, cells in self._columns.items()})

    def table(self, title: str | None = None) -> Table:
        """It keeps the cells in memory. `table_on_demand` does not."""
        return Table(printable(title or self.file.name), self.frame)

    def _parse(self, name: str, cells: list[str]) -> list[float]:
        per_cent = 1 if "(%)" in name else 100
        values = []
        for row, cell in enumerate(cells):
            try:
                values.append(float(cell[:-1]) / per_cent if cell.endswith("%") else float(cell or "nan"))
            except ValueError:
                raise self.error(row, name, tr("is not a number")) from None
        return values


def _series(cells: Sequence[str]) -> pl.Series:
    import polars as pl

    return pl.Series(values=cells, dtype=pl.String).str.strip_chars().replace("", None)


def plausible(values: Values) -> Values:
    """Changes them in place: what is too large to be true becomes NaN, and what is too small 0."""
    size = np.abs(values)
    values[size >= _LARGEST] = np.nan
    values[(size > 0) & (size < 1 / _LARGEST)] = 0
    values += 0  # Which takes the sign off a zero.
    return values


def read_sheet(file: DataFile, is_header: IsHeader, *, first_is_free_text: bool = False) -> Sheet:
    """`first_is_free_text`: the profiler does not quote the first column, which may hold commas."""
    return Sheet(file, next(read_cells(file, is_header, limits.TABLE_BYTES, first_is_free_text)))


def read_batches(
    file: DataFile, is_header: IsHeader, monitor: Monitor, *, first_is_free_text: bool = False
) -> Iterator[Sheet]:
    """A long table in runs of rows, since its cells as text take several times its size."""
    for index, cells in enumerate(read_cells(file, is_header, BATCH_BYTES, first_is_free_text)):
        monitor.step(tr("Reading {file}", file=file.name), min(1.0, index * BATCH_BYTES / file.size))
        yield Sheet(file, cells)


def table_on_demand(file: DataFile, is_header: IsHeader, *, first_is_free_text: bool = False) -> Table:
    """A raw table that takes no memory until it is shown."""
    return Table(printable(file.name), partial(_load_table, file, is_header, first_is_free_text))


def _load_table(
    file: DataFile, is_header: IsHeader, first_is_free_text: bool, monitor: Monitor
) -> pl.DataFrame:
    import polars as pl

    sheets = read_batches(file, is_header, monitor, first_is_free_text=first_is_free_text)
    return pl.concat([sheet.frame(monitor) for sheet in sheets], rechunk=True)


def text_table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> Table:
    """A raw table from something that is not CSV. Rows may be ragged."""
    return Table(printable(title), partial(_text_frame, header, rows))


def _text_frame(header: Sequence[str], rows: Sequence[Sequence[object]], monitor: Monitor) -> pl.DataFrame:
    import polars as pl

    columns = {}
    for at, name in enumerate(header):
        monitor.step(tr("Reading the table"), at / len(header))
        columns[printable(name)] = [
            printable(str(row[at])) if at < len(row) and row[at] is not None else None for row in rows
        ]
    return pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))


def number(value: object) -> float | None:
    """A finite number from a JSON value, which the profilers often write as a string or as `NA`."""
    try:
        result = float(value) if isinstance(value, str | int | float) else np.nan
    except (ValueError, OverflowError):
        return None
    if abs(result) < 1 / _LARGEST:
        return 0.0
    return result if abs(result) < _LARGEST else None
