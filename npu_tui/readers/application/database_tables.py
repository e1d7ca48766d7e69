"""The tables of msprof's and torch_npu's database as columns. A table is absent where it has no data."""

import sqlite3
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from npu_tui.model.application import UNKNOWN
from npu_tui.model.files import DataFile
from npu_tui.model.host import usable_cores
from npu_tui.model.intervals import Ticks
from npu_tui.model.language import tr
from npu_tui.model.progress import Monitor
from npu_tui.model.text import printable
from npu_tui.model.trace import Indexes
from npu_tui.readers.tables.database import open_database, table_names

Integers = dict[str, Ticks]
Numbers = dict[str, NDArray[Any]]

_STEPS_BETWEEN_CHECKS = 200_000
_ROWS_AT_ONCE = 50_000
_COLUMNS = {
    "TASK": "startNs endNs deviceId streamId taskId globalTaskId connectionId taskType",
    "COMPUTE_TASK_INFO": (
        "globalTaskId name opType taskType blockNum mixBlockNum blockDim mixBlockDim inputShapes "
        "inputDataTypes inputFormats outputShapes outputDataTypes outputFormats hf32Eligible"
    ),
    "COMMUNICATION_OP": "startNs endNs opName opType groupName connectionId deviceId",
    "COMMUNICATION_TASK_INFO": "globalTaskId taskType planeId groupName",
    "CANN_API": "startNs endNs name type globalTid connectionId",
    "PYTORCH_API": "startNs endNs name type globalTid connectionId callchainId",
    "CONNECTION_IDS": "id connectionId",
    "STEP_TIME": "id startNs",
    "MSTX_EVENTS": "startNs endNs message globalTid",
    "AICORE_FREQ": "timestampNs freq",
    "RANK_DEVICE_MAP": "rankId",
}
"""Those that are kept once read. All hold whole numbers, though torch_npu stores its times as text."""
_COUNTER = "value"
"""The one column that is no whole number."""


class ProfileTables:
    def __init__(self, database: sqlite3.Connection, file: DataFile, monitor: Monitor) -> None:
        self.file, self._database, self._monitor = file, database, monitor
        self.names = table_names(database)
        self.table = cache(self._table)
        database.set_progress_handler(lambda: monitor.is_cancelled, _STEPS_BETWEEN_CHECKS)

    def rows(self, table: str, columns: str, rest: str = "") -> sqlite3.Cursor:
        """Nothing if `table` is absent. No argument may come from a file."""
        self._monitor.step(tr("Reading {file}", file=self.file.name))
        query = f"SELECT {columns} FROM {table} {rest}"
        return self._database.execute(query if table in self.names else "SELECT 1 WHERE 0")

    def _table(self, table: str) -> Integers:
        return self.columns(table, _COLUMNS[table].split())

    def columns(self, table: str, wanted: Sequence[str]) -> Numbers:
        """A value or a column that is missing is `UNKNOWN`, or NaN for a counter."""
        present = {name.lower() for _, name, *_ in self._database.execute(f"PRAGMA table_info({table})")}
        # A column comes as one text, in half the time that Python takes to make a tuple of each row.
        lists = ", ".join(f"group_concat({_as_number(name, present)})" for name in wanted)
        queries = [f"SELECT {lists} FROM {table} WHERE {rows}" for rows in self._parts(table)]
        pieces: dict[str, list[NDArray[Any]]] = {name: [np.zeros(0, _type_of(name))] for name in wanted}
        for part in self._read_parts(queries, wanted):
            for name in wanted:
                pieces[name].append(part[name])
        (count,) = self.rows(table, "count(*)").fetchone() or [0]
        if sum(map(len, pieces[wanted[0]])) != count:
            raise sqlite3.DatabaseError(tr("the rows of {table} are out of order", table=table))
        return {name: np.concatenate(pieces.pop(name)) for name in wanted}

    def _parts(self, table: str) -> Iterator[str]:
        """Conditions that each choose some rows, and together all in their order."""
        (first,) = self.rows(table, "min(_rowid_)").fetchone() or [None]
        while isinstance(first, int):
            later = f"WHERE _rowid_ > {first} ORDER BY _rowid_ LIMIT 1 OFFSET {_ROWS_AT_ONCE - 1}"
            (stop,) = self.rows(table, "_rowid_", later).fetchone() or [None]
            # In a damaged file, the numbers may fall.
            if not isinstance(stop, int) or stop <= first:
                yield f"_rowid_ >= {first}"
                return
            yield f"_rowid_ >= {first} AND _rowid_ < {stop}"
            first = stop

    def _read_parts(self, queries: Sequence[str], names: Sequence[str]) -> Iterator[Numbers]:
        """SQLite lets go of the GIL, so threads share a long table."""
        if len(queries) < 2:
            yield from (_read_part(self._database, names, query) for query in queries)
            return

        def on_its_own_connection(query: str) -> Numbers:
            with open_database(self.file) as database:
                return _read_part(database, names, query)

        with ThreadPoolExecutor(usable_cores()) as pool:
            for part in pool.map(on_its_own_connection, queries):
                self._monitor.check()
                yield part

    @cached_property
    def _strings(self) -> dict[int, str]:
        return dict(self.rows("STRING_IDS", "id, ifnull(CAST(value AS TEXT), '')"))

    def text(self, key: int) -> str:
        text = self._strings.get(key, "").strip()
        return "" if text == "N/A" else printable(text)

    def texts(self, keys: Ticks) -> tuple[list[str], Indexes]:
        """The texts of the distinct keys, and each key's place among them."""
        distinct, place = np.unique(keys, return_inverse=True)
        return list(map(self.text, distinct.tolist())), place.astype(np.int32)


def _type_of(name: str) -> type:
    return np.float64 if name == _COUNTER else np.int64


def _as_number(name: str, present: set[str]) -> str:
    """In SQL. Only `quote` writes every digit of a fraction."""
    value = name if name.lower() in present else "NULL"
    if name == _COUNTER:
        return f"CASE WHEN typeof({value}) IN ('integer', 'real') THEN quote({value}) ELSE 'nan' END"
    return f"ifnull(CAST({value} AS INTEGER), {UNKNOWN})"


def _read_part(database: sqlite3.Connection, names: Sequence[str], query: str) -> Numbers:
    texts = dict(zip(names, database.execute(query).fetchone(), strict=True))
    return {name: np.fromstring(text or "", _type_of(name), sep=",") for name, text in texts.items()}


def picked(columns: Integers, rows: np.ndarray) -> Integers:
    """A row that is `UNKNOWN` gives that in every column."""
    return {name: np.append(values, UNKNOWN)[rows] for name, values in columns.items()}
