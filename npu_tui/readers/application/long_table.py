"""The quick way through a long table that is just as the profiler wrote it. It gives up at any other."""

import gzip
import io
import mmap
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from npu_tui.model.counters import Values
from npu_tui.model.files import DataFile
from npu_tui.model.language import tr
from npu_tui.model.progress import Monitor
from npu_tui.model.trace import Indexes
from npu_tui.readers.chrome.columns import Interner
from npu_tui.readers.streams import open_bytes

POLARS_BYTES = 10 << 20
"""polars parses five times as fast as numpy, but its import takes 0.2 s and 50 MB."""
BLOCK_BYTES = 4 << 20
_BLOCKS_AT_ONCE = 2
_MISSING = "N/A"


class NotAsWritten(Exception):
    """The table needs the careful reader, which also names what is wrong with it."""


class WantedColumns(NamedTuple):
    names: Sequence[str]
    """Of all columns, in order."""
    texts: Sequence[str]
    numbers: Sequence[str]
    time: str


class RowBlock(NamedTuple):
    texts: list[tuple[str | None, ...]]
    """The distinct rows of the text columns."""
    text_row: Indexes
    times: bytes
    """With `|` between them."""
    numbers: Values
    """A row for each wanted column."""


def read_blocks(file: DataFile, columns: WantedColumns, monitor: Monitor) -> Iterator[RowBlock]:
    """The rows after the first line. Raises `NotAsWritten`."""
    if file.size < POLARS_BYTES:
        yield from (_with_numpy(block, columns) for block in _lines(file, monitor))
        return
    # polars and numpy both let go of the GIL, so one block's columns are made while the next is parsed.
    with ThreadPoolExecutor(_BLOCKS_AT_ONCE) as pool:
        pending: deque[Future[RowBlock]] = deque()
        for block in _lines(file, monitor):
            pending.append(pool.submit(_with_polars, block, columns))
            if len(pending) > _BLOCKS_AT_ONCE:
                yield pending.popleft().result()
        yield from (each.result() for each in pending)


def _lines(file: DataFile, monitor: Monitor) -> Iterator[bytes]:
    with open_bytes(file) as stream:
        if isinstance(stream, gzip.GzipFile) or b"\r" in stream.readline(BLOCK_BYTES)[:-2]:
            raise NotAsWritten
        while (start := stream.tell()) < file.size:
            monitor.step(tr("Reading {file}", file=file.name), start / file.size)
            stream.seek(min(start + BLOCK_BYTES, file.size))
            length = stream.tell() + len(stream.readline(BLOCK_BYTES)) - start
            stream.seek(start)
            block = stream.read(length)
            if not block[:1].strip() or b', "' in block[:4096]:
                raise NotAsWritten
            yield block


def _stacked(columns: Sequence[Values]) -> Values:
    """In memory that goes back to the system when it is let go, which an allocator's would not."""
    memory = mmap.mmap(-1, 8 * len(columns) * len(columns[0]), mmap.MAP_PRIVATE)
    return np.stack(columns, out=np.frombuffer(memory).reshape(len(columns), -1))


def _with_numpy(block: bytes, columns: WantedColumns) -> RowBlock:
    types = dict.fromkeys(columns.names, "U1") | dict.fromkeys(columns.numbers, "f8")
    types |= dict.fromkeys((*columns.texts, columns.time), "O")
    try:
        if block.count(b'"') % 2:
            raise NotAsWritten
        text = io.StringIO(block.decode().replace(f",{_MISSING}", ",nan"))
        rows = np.loadtxt(
            text, list(types.items()), comments=None, delimiter=",", quotechar='"', ndmin=1, encoding=None
        )
    except ValueError:
        raise NotAsWritten from None
    texts = Interner()
    text_row = texts.column(zip(*(rows[name].tolist() for name in columns.texts), strict=True))
    times = "|".join(rows[columns.time].tolist()).encode()
    return RowBlock(list(texts), text_row, times, _stacked([rows[name] for name in columns.numbers]))


def _with_polars(block: bytes, columns: WantedColumns) -> RowBlock:
    import polars as pl

    # A row that is too short shows as an empty last cell, so that column is read as text at first.
    last = columns.names[-1]
    missing = dict.fromkeys(set(columns.numbers) - {last}, _MISSING)
    schema = {name: pl.Float64 if name in missing else pl.String for name in columns.names}
    try:
        frame = pl.read_csv(block, has_header=False, schema=schema, null_values=missing)
        if frame[last].has_nulls():
            raise NotAsWritten
        if last in columns.numbers:
            frame = frame.with_columns(frame[last].replace(_MISSING, None).cast(pl.Float64))
    except pl.exceptions.PolarsError:
        raise NotAsWritten from None
    texts = frame.select(columns.texts)
    _, firsts, text_row = np.unique(texts.hash_rows().to_numpy(), return_index=True, return_inverse=True)
    in_file_order = np.argsort(firsts)
    distinct = texts[firsts[in_file_order]]
    return RowBlock(
        list(zip(*(column.to_list() for column in distinct), strict=True)),
        np.argsort(in_file_order).astype(np.int32)[text_row],
        frame[columns.time].fill_null("").str.join("|").item().encode(),
        _stacked([frame[name].to_numpy() for name in columns.numbers]),
    )
