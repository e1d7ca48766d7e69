"""op_summary, kernel_details and task_time, in all their header variants and slices, as one table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from npu_tui.model import limits
from npu_tui.model.application import NO_TIME
from npu_tui.model.counters import Values
from npu_tui.model.files import DataFile
from npu_tui.model.intervals import Ticks
from npu_tui.model.language import tr
from npu_tui.model.progress import Monitor
from npu_tui.model.text import printable
from npu_tui.model.trace import Indexes
from npu_tui.readers.application.headers import DURATION, NAME, START, is_task_table, is_task_times
from npu_tui.readers.application.tasks import TaskHead, Tasks, plausible_tasks
from npu_tui.readers.application.times import NS_PER_US, nanoseconds
from npu_tui.readers.chrome.columns import Interner
from npu_tui.readers.streams import BOM, open_bytes, read_head
from npu_tui.readers.tables.cells import column_key, find_header
from npu_tui.readers.tables.counter_columns import Columns, counter_names
from npu_tui.readers.tables.sheets import MISSING, Sheet, number, plausible, read_batches
from npu_tui.readers.warning_log import WarningLog

if TYPE_CHECKING:
    import polars as pl

_TEXTS = (
    NAME,
    ("op_type", "type"),
    ("task_type", "accelerator_core", "kernel_type"),
    *((name,) for name in TaskHead._fields[3:]),
)
"""The columns of a `TaskHead`."""
_IDENTIFIERS = {"device": "device_id", "stream": "stream_id", "task": "task_id", "step": "step_id"}
_AMOUNTS = {
    "duration_us": DURATION,
    "blocks": ("block_dim", "block_num"),
    "vector_blocks": ("mix_block_dim", "mix_block_num"),
    "cube_utilization": ("cube_utilization(%)",),
}
_FIELD_OF = {name: field for field, names in _AMOUNTS.items() for name in names} | {
    name: field for field, name in _IDENTIFIERS.items()
}
_FEWEST_TO_JUDGE_ROUNDING = 8

LONG_TABLE_BYTES = 3 << 20
"""From this size, polars saves more time than its import takes."""
BLOCK_BYTES = 8 << 20


class _Batch(NamedTuple):
    heads: list[tuple[str, ...]]
    head: Indexes
    start_ns: Ticks
    numbers: Columns
    """By column key."""


def read_tasks(files: Sequence[DataFile], monitor: Monitor, log: WarningLog) -> Tasks | None:
    """The slices of one table. None if none of them can be read."""
    tasks = _joined([batch for file in files for batch in log.attempt(_batches, file, monitor, log) or ()])
    return None if tasks is None else plausible_tasks(tasks, files[0].path, log)


def add_task_types(tasks: Tasks, files: Sequence[DataFile], monitor: Monitor) -> None:
    """At the lowest profiling level only task_time.csv knows where a task ran."""
    typed = _joined([batch for file in files for batch in _batches(file, monitor, WarningLog())])
    if typed is None:
        return
    runs_kernel = np.array([head.task_type.startswith("KERNEL") for head in typed.heads], bool)[typed.head]
    rows = np.flatnonzero(runs_kernel)[::-1]
    head_at = dict(zip(_places(typed)[rows].tolist(), typed.head[rows].tolist(), strict=True))
    _, firsts = np.unique(tasks.head, return_index=True)
    for index, place in zip(tasks.head[firsts].tolist(), _places(tasks)[firsts].tolist(), strict=True):
        if not tasks.heads[index].task_type and place in head_at:
            tasks.heads[index] = tasks.heads[index]._replace(task_type=typed.heads[head_at[place]].task_type)


def _places(tasks: Tasks) -> Ticks:
    return (tasks.identifier("stream").astype(np.int64) << 32) + tasks.identifier("task")


def _joined(batches: list[_Batch]) -> Tasks | None:
    if not batches:
        return None
    heads = Interner()
    head = np.concatenate([heads.column(batch.heads)[batch.head] for batch in batches])
    start_ns = np.concatenate([batch.start_ns for batch in batches])
    fields = [
        {_FIELD_OF.get(name, name): batch.numbers.pop(name) for name in list(batch.numbers)}
        for batch in batches
    ]

    def column(name: str) -> Values:
        pieces = zip(fields, batches, strict=True)
        return np.concatenate(
            [own.pop(name) if name in own else np.full(len(batch.head), np.nan) for own, batch in pieces]
        )

    numbers = {name: column(name) for name in (*_AMOUNTS, *_IDENTIFIERS)}
    tasks = Tasks.of(list(map(task_head, heads)), head, start_ns, numbers)
    tasks.counters = {name: column(name) for name in dict.fromkeys(name for own in fields for name in own)}
    return tasks


def task_head(cells: Sequence[str | None]) -> TaskHead:
    """From its cells as they are written. A task of the runtime has no name but its type."""
    head = TaskHead(*map(_text, cells))
    is_runtime_task = not head.name and not head.operator and "_" in head.task_type
    return head._replace(name=head.task_type) if is_runtime_task else head


@lru_cache(4096)
def _text(cell: str | None) -> str:
    text = (cell or "").strip()
    return "" if text.lower() in MISSING else printable(text)


def _is_header(names: set[str]) -> bool:
    return is_task_table(names) or is_task_times(names)


def _amount_names(names: Sequence[str]) -> list[str]:
    first_of = (next((name for name in spellings if name in names), None) for spellings in _AMOUNTS.values())
    return [*filter(None, first_of), *(name for name in counter_names(names) if name not in _FIELD_OF)]


def _batches(file: DataFile, monitor: Monitor, log: WarningLog) -> list[_Batch]:
    if LONG_TABLE_BYTES <= file.size <= limits.TABLE_BYTES and (batches := _as_written(file, monitor)):
        return batches
    batches = []
    for sheet in read_batches(file, _is_header, monitor):
        log.extend(sheet.warnings)
        batches.append(_batch_of_sheet(sheet))
    return batches


def _batch_of_sheet(sheet: Sheet) -> _Batch:
    heads = Interner()
    head = heads.column(zip(*(sheet.texts(sheet.first_of(*names)) for names in _TEXTS), strict=True))
    starts = [""] * len(sheet)
    if name := sheet.first_of(*START):
        starts = sheet.digits([name, sheet.first_of(*DURATION) or name])[name]
    numbers = sheet.numbers(_amount_names(sheet.names))
    for name in _IDENTIFIERS.values():
        texts = sheet.texts(name)
        values = {text: number(text) for text in set(texts)}
        numbers[name] = np.array([values[text] for text in texts], np.float64)
    return _Batch(list(heads), head, _start_ns("|".join(starts).encode(), numbers), numbers)


def _start_ns(joined: bytes, numbers: Columns) -> Ticks:
    """A spreadsheet keeps 15 digits, or shows 1.78E+15: either way tasks can no longer be placed."""
    count = len(next(iter(numbers.values())))
    start_ns = nanoseconds(joined, count)
    is_rounded = (
        b"." not in joined
        and count >= _FEWEST_TO_JUDGE_ROUNDING
        and ((start_ns % (10 * NS_PER_US) == 0) & (start_ns > 10**15 * NS_PER_US)).all()
        and any((numbers[name] % 1 > 0).any() for name in DURATION if name in numbers)
    )
    return np.full(count, NO_TIME) if is_rounded or b"E+" in joined.upper() else start_ns


def _as_written(file: DataFile, monitor: Monitor) -> list[_Batch] | None:
    """The quick way, for a table just as the profiler wrote it. None at the first sign that it is not."""
    import polars as pl

    header = find_header(read_head(file), _is_header)
    if header is None or header.line != 1 or header.separator != ",":
        return None
    names = list(map(column_key, header.titles))
    numeric = [*_amount_names(names), *(name for name in _IDENTIFIERS.values() if name in names)]
    schema = {name: pl.Float64 if name in numeric else pl.String for name in names}
    # A row that is too short shows as an empty last cell, so that column has no other missing value.
    schema[names[-1]] = pl.String
    missing = dict.fromkeys(set(numeric) - {names[-1]}, "N/A")
    batches = []
    try:
        for block in _blocks(file, monitor):
            frame = pl.read_csv(block, has_header=False, schema=schema, null_values=missing)
            if len(schema) < len(names) or frame[names[-1]].has_nulls() or not block.endswith(b"\n"):
                return None
            batches.append(_batch_of_frame(frame, numeric))
    except pl.exceptions.PolarsError:
        return None
    return batches


def _blocks(file: DataFile, monitor: Monitor) -> Iterator[bytes]:
    """Runs of whole lines, after the header. A packed file has none: its size is checked the slow way."""
    with open_bytes(file) as stream:
        first = stream.readline(BLOCK_BYTES).removeprefix(BOM)
        while (
            b"\r" not in first[:-2] and not hasattr(stream, "fileobj") and (block := stream.read(BLOCK_BYTES))
        ):
            monitor.step(tr("Reading {file}", file=file.name), stream.tell() / file.size)
            yield block + stream.readline(BLOCK_BYTES)


def _batch_of_frame(frame: pl.DataFrame, numeric: Sequence[str]) -> _Batch:
    import polars as pl

    def text(spellings: Sequence[str]) -> pl.Expr:
        name = next((name for name in spellings if name in frame.schema), None)
        return pl.col(name) if name else pl.repeat("", pl.len())

    texts = frame.select(text(names).alias(names[0]) for names in _TEXTS)
    _, firsts, head = np.unique(texts.hash_rows().to_numpy(), return_index=True, return_inverse=True)
    in_file_order = np.argsort(firsts)
    starts = frame.select(text(START).fill_null("").str.join("|").cast(pl.Binary)).item()
    if (last := frame.columns[-1]) in numeric:
        frame = frame.with_columns(pl.col(last).replace("N/A", None).cast(pl.Float64))
    numbers = {name: plausible(frame[name].to_numpy(writable=True)) for name in numeric}
    return _Batch(
        texts[firsts[in_file_order]].rows(),
        np.argsort(in_file_order).astype(np.int32)[head],
        _start_ns(starts, numbers),
        numbers,
    )
