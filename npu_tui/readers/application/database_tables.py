"""The tables of msprof's and torch_npu's database as columns. A table is absent where it has no data."""

import sqlite3
from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np

from npu_tui.model.application import UNKNOWN
from npu_tui.model.files import DataFile
from npu_tui.model.intervals import Ticks
from npu_tui.model.language import tr
from npu_tui.model.progress import Monitor
from npu_tui.model.text import printable
from npu_tui.model.trace import Indexes
from npu_tui.readers.tables.database import table_names

Integers = dict[str, Ticks]

_STEPS_BETWEEN_CHECKS = 200_000
_ROWS_AT_ONCE = 10_000_000
"""SQLite makes no text of over 10^9 bytes."""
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


class ProfileTables:
    def __init__(self, database: sqlite3.Connection, file: DataFile, monitor: Monitor) -> None:
        self.file, self._database, self._monitor = file, database, monitor
        self.names = table_names(database)
        self.table = cache(self._table)
        database.set_progress_handler(lambda: monitor.is_cancelled, _STEPS_BETWEEN_CHECKS)

    def rows(self, table: str, columns: str, rest: str = "", source: str = "") -> sqlite3.Cursor:
        """Nothing if `table` is absent. `source` stands in for it. No argument may come from a file."""
        self._monitor.step(tr("Reading {file}", file=self.file.name))
        query = f"SELECT {columns} FROM {source or table} {rest}"
        return self._database.execute(query if table in self.names else "SELECT 1 WHERE 0")

    def _table(self, table: str) -> Integers:
        return self.integers(table, _COLUMNS[table].split())

    def integers(self, table: str, wanted: Sequence[str]) -> Integers:
        """A value or a column that is missing is `UNKNOWN`."""
        present = {name.lower() for _, name, *_ in self._database.execute(f"PRAGMA table_info({table})")}
        stored = [name for name in wanted if name.lower() in present]
        (count,) = self.rows(table, "count(*)").fetchone() or [0]
        columns = {name: np.full(count, UNKNOWN, np.int64) for name in wanted}
        # A column comes as one text, in half the time that Python takes to make a tuple of each row.
        lists = ", ".join(f"group_concat(ifnull(CAST({name} AS INTEGER), {UNKNOWN}))" for name in stored)
        for first in range(0, count if stored else 0, _ROWS_AT_ONCE):
            part = table
            if count > _ROWS_AT_ONCE:
                part = f"(SELECT {', '.join(stored)} FROM {table} LIMIT {_ROWS_AT_ONCE} OFFSET {first})"
            for name, text in zip(stored, self.rows(table, lists, source=part).fetchone(), strict=True):
                columns[name][first : first + _ROWS_AT_ONCE] = np.fromstring(text, np.int64, sep=",")
        return columns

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


def picked(columns: Integers, rows: np.ndarray) -> Integers:
    """A row that is `UNKNOWN` gives that in every column."""
    return {name: np.append(values, UNKNOWN)[rows] for name, values in columns.items()}
