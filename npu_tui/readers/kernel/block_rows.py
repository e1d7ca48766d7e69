"""The numbers in a launch's metric CSVs, by block."""

import re
import struct
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, starmap
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from npu_tui.model import limits
from npu_tui.model.counters import Values
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.language import tr
from npu_tui.readers.streams import read_all
from npu_tui.readers.tables.cells import column_key
from npu_tui.readers.tables.counter_columns import Columns, counter_names, sections_of
from npu_tui.readers.tables.sheets import Sheet, plausible, read_sheet
from npu_tui.readers.warning_log import WarningLog

SubBlock = tuple[int, str]
"""A block's id and one of its cores, such as `vector1`."""

_PLAIN_HEADER = re.compile(rb"block_id,sub_block_id,([\w(%/),]+?),?")
_ROW_START = re.compile(rb"\n([0-9]{1,9},(?:cube|vector)[0-9])(?=,)")
_NUMBERS = msgspec.json.Decoder(list[list[float]])
_LONGEST_HEADER = 1 << 13
_LAYOUTS_KEPT = 256
"""The launches of one kernel have the same columns and blocks, so what follows from those is cached."""


class BlockRows(NamedTuple):
    blocks: tuple[SubBlock, ...] | None
    """None for one row that covers the whole task."""
    names: tuple[str, ...]
    values: Values
    """A row for each name and a column for each block. A missing value is NaN."""

    @classmethod
    def of(cls, blocks: Sequence[SubBlock] | None, columns: Columns) -> "BlockRows":
        values = np.array(list(columns.values())).reshape(len(columns), len(blocks) if blocks else 1)
        return cls(tuple(blocks) if blocks else None, tuple(columns), values)

    def known(self, rows: NDArray[np.intp] | None = None) -> Columns:
        """The columns that have a value in those rows, or in any."""
        values = self.values if rows is None else self.values.take(rows, axis=1)
        kept = np.flatnonzero(~np.isnan(values).all(axis=1))
        return dict(zip(map(self.names.__getitem__, kept.tolist()), values[kept], strict=True))


def is_metric_table(names: set[str]) -> bool:
    return bool(counter_names(names)) and ("block_id" in names or bool(sections_of(names)))


def read_rows(file: DataFile, log: WarningLog) -> BlockRows:
    return plain_rows(read_all(file, limits.TABLE_BYTES)) or rows_of(read_sheet(file, is_metric_table), log)


def rows_of(sheet: Sheet, log: WarningLog) -> BlockRows:
    log.extend(sheet.warnings)
    columns = sheet.numbers(["block_id", *counter_names(sheet.names)])
    ids = columns.pop("block_id", None)
    if not len(sheet):
        raise InputError(sheet.file.path, tr("has a header and no rows"))
    if ids is None and len(sheet) == 1:
        return BlockRows.of(None, columns)
    if ids is not None and np.isnan(ids).any() and len(sheet) > 1:
        raise sheet.error(int(np.flatnonzero(np.isnan(ids))[0]), "block_id", tr("is not a block id"))
    numbers = range(len(sheet)) if ids is None else map(int, np.nan_to_num(ids))
    return BlockRows.of(list(zip(numbers, map(str.lower, sheet.texts("sub_block_id")), strict=True)), columns)


def plain_rows(content: bytes) -> BlockRows | None:
    """A table exactly as the profilers write it, several times sooner than `rows_of`. None for any other.

    With brackets around each row it is JSON. `NA` becomes a number too large to be plausible.
    """
    missing = b",N/A" if b",N/A" in content[:_LONGEST_HEADER] else b",NA"
    header, *pieces = _ROW_START.split(content.replace(missing, b",1e99"))
    names = _counter_keys(header) if pieces and len(header) < _LONGEST_HEADER else ()
    if not (names and content.endswith(b"\n")):
        return None
    # Each row gets a 0 in place of its ids, and another after the comma that msopprof ends its lines with.
    end = b" 0]" if header.endswith(b",") else b"]"
    cells = (end + b",[0").join(pieces[1::2])[:-1]
    try:
        rows = _NUMBERS.decode(b"[[0" + cells + end + b"]")
        packed = bytearray().join(starmap(struct.Struct(f"{header.count(b',')}d").pack, rows))
    except (msgspec.MsgspecError, struct.error):
        return None
    if b"\n" in cells or 2 * len(rows) != len(pieces):
        return None
    values = plausible(np.frombuffer(packed)).reshape(len(rows), -1)
    return BlockRows(_plain_blocks(b" ".join(pieces[::2])), names, values.T[1 : 1 + len(names)])


@lru_cache(_LAYOUTS_KEPT)
def _counter_keys(header: bytes) -> tuple[str, ...]:
    """Empty unless every column after the two ids is a counter, with a name of its own."""
    match = _PLAIN_HEADER.fullmatch(header)
    keys = list(map(column_key, match[1].decode().split(","))) if match else []
    return tuple(keys) if len(set(counter_names(keys))) == len(keys) else ()


@lru_cache(_LAYOUTS_KEPT)
def _plain_blocks(ids: bytes) -> tuple[SubBlock, ...]:
    return tuple((int(block), sub) for block, sub in (each.split(",") for each in ids.decode().split()))


def join_rows(tables: Sequence[BlockRows]) -> BlockRows:
    """Rows by block make a whole task's row needless. Of two tables with one value, the first wins."""
    tables = [table for table in tables if table.blocks] or tables
    blocks = _all_blocks(tuple(table.blocks for table in tables))
    names, places = _all_names(tuple(table.names for table in tables))
    joined = np.full((len(names), len(blocks) or 1), np.nan)
    for table, place in zip(tables, places, strict=True):
        values = table.values
        if table.blocks and table.blocks != blocks:
            position = {block: index for index, block in enumerate(blocks)}
            values = np.full((len(table.names), len(blocks)), np.nan)
            values[:, [position[block] for block in table.blocks]] = table.values
        earlier = joined[place]
        joined[place] = np.where(np.isnan(earlier), values, earlier)
    return BlockRows(blocks or None, names, joined)


@lru_cache(_LAYOUTS_KEPT)
def _all_blocks(of_tables: tuple[tuple[SubBlock, ...] | None, ...]) -> tuple[SubBlock, ...]:
    return tuple(sorted({block for blocks in of_tables for block in blocks or ()}))


@lru_cache(_LAYOUTS_KEPT)
def _all_names(of_tables: tuple[tuple[str, ...], ...]) -> tuple[tuple[str, ...], list[NDArray[np.intp]]]:
    """And where each table's are among them."""
    names = tuple(dict.fromkeys(chain.from_iterable(reversed(of_tables))))
    return names, [np.array(list(map(names.index, own)), np.intp) for own in of_tables]
