"""npu-compute's summary.db: a table for each metric CSV. Its source counters are not read.

The columns are the CSV's in lower case and without their unit, which `FieldUnitMap` holds.
"""

import sqlite3
from collections.abc import Collection, Sequence

from npu_tui.model import limits
from npu_tui.model.files import DataFile
from npu_tui.model.text import printable
from npu_tui.readers.streams import too_large
from npu_tui.readers.tables.cells import TableCells, column_key
from npu_tui.readers.tables.counter_columns import SECTIONS
from npu_tui.readers.tables.database import open_database, table_names
from npu_tui.readers.tables.sheets import Sheet

_UNITS = "FieldUnitMap"


def read_sections(file: DataFile, besides: Collection[str]) -> list[Sheet]:
    """The tables of the sections, other than those in `besides`, which are in lower case."""
    return _read_tables(file, [section for section in SECTIONS if section.lower() not in besides])


def read_table(file: DataFile, name: str) -> Sheet | None:
    """Under its own column names."""
    return next(iter(_read_tables(file, [name], with_units=False)), None)


def _read_tables(file: DataFile, wanted: Sequence[str], with_units: bool = True) -> list[Sheet]:
    if file.size > limits.TABLE_BYTES:
        raise too_large(file, limits.TABLE_BYTES)
    with open_database(file) as database:
        names, units = table_names(database), {}
        if with_units and _UNITS in names:
            units = dict(database.execute(f"SELECT field_name, unit FROM {_UNITS}"))
        return [_sheet(database, name, units, file) for name in wanted if name in names]


def _sheet(database: sqlite3.Connection, section: str, units: dict[str, str], file: DataFile) -> Sheet:
    cursor = database.execute(f"SELECT * FROM {section}")
    titles = [printable(_title(name, units.get(name))) for name, *_ in cursor.description]
    rows = [["NA" if value is None else str(value) for value in row] for row in cursor]
    cells = TableCells(
        {column_key(title): [row[at] for row in rows] for at, title in enumerate(titles)},
        {column_key(title): title for title in titles},
        range(1, len(rows) + 1),
        [],
    )
    return Sheet(file.part(section, 0, 0), cells)


def _title(name: str, unit: str | None) -> str:
    """Without its `%`, a rate would be read as a fraction."""
    unit = unit or ("%" if name.endswith(("_hit_rate", "_usage_rate")) else None)
    return f"{name}({unit})" if unit else name
