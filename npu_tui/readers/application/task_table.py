"""op_summary, kernel_details and task_time, in all their header variants and slices, as one table."""

import re
from collections.abc import Sequence
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from npu_tui.model import limits
from npu_tui.model.application import NO_TIME
from npu_tui.model.files import DataFile
from npu_tui.model.intervals import Ticks
from npu_tui.model.language import tr
from npu_tui.model.progress import Monitor
from npu_tui.model.text import printable
from npu_tui.model.trace import Indexes
from npu_tui.readers.application.headers import DURATION, NAME, START, is_task_table, is_task_times
from npu_tui.readers.application.long_table import NotAsWritten, WantedColumns, read_blocks
from npu_tui.readers.application.tasks import TaskHead, Tasks, plausible_tasks
from npu_tui.readers.application.times import NS_PER_US, nanoseconds
from npu_tui.readers.chrome.columns import Interner
from npu_tui.readers.streams import read_head
from npu_tui.readers.tables.cells import column_key, find_header
from npu_tui.readers.tables.counter_columns import Columns, counter_names
from npu_tui.readers.tables.sheets import MISSING, Sheet, number, plausible, read_batches
from npu_tui.readers.warning_log import WarningLog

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
_COMMA_FOR_POINT = re.compile(r"(\d{1,3},\d{3})?")

LONG_TABLE_BYTES = 256 << 10


class _Batch(NamedTuple):
    heads: list[tuple[str | None, ...]]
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
    names = (_FIELD_OF.get(name, name) for batch in batches for name in batch.numbers)
    columns = {name: np.empty(len(head)) for name in ("duration_us", *names)}
    stop = len(head)
    # Each batch is let go once it is copied, so that the numbers are in memory only once.
    while batches:
        batch = batches.pop()
        own = {_FIELD_OF.get(name, name): values for name, values in batch.numbers.items()}
        for name, values in columns.items():
            values[stop - len(batch.head) : stop] = own.get(name, np.nan)
        stop -= len(batch.head)
    numbers = {name: columns.pop(name) for name in (*_AMOUNTS, *_IDENTIFIERS) if name in columns}
    tasks = Tasks.of(list(map(task_head, heads)), head, start_ns, numbers)
    tasks.counters = columns
    return tasks


def task_head(cells: Sequence[str | None]) -> TaskHead:
    """From its cells as they are written. A task of the runtime has no name but its type."""
    head = TaskHead._make(map(_text, cells))
    is_runtime_task = not head.name and not head.operator and "_" in head.task_type
    return head._replace(name=head.task_type) if is_runtime_task else head


@lru_cache(4096)
def _text(cell: str | None) -> str:
    text = (cell or "").strip()
    return "" if text.lower() in MISSING else printable(text)


def _is_header(names: set[str]) -> bool:
    return is_task_table(names) or is_task_times(names)


def _first_of(spellings: Sequence[str], names: Sequence[str]) -> str | None:
    return next((name for name in spellings if name in names), None)


def _amount_names(names: Sequence[str]) -> list[str]:
    first_of = (_first_of(spellings, names) for spellings in _AMOUNTS.values())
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
    name = sheet.first_of(*DURATION)
    # Durations have three decimals. If all have a comma before those, other columns' points prove nothing.
    if name and (numbers[name] >= 1000).any() and all(map(_COMMA_FOR_POINT.fullmatch, sheet.texts(name))):
        raise sheet.error(0, name, tr("may use the comma for decimals or for thousands; save it with points"))
    for name in _IDENTIFIERS.values():
        texts = sheet.texts(name)
        values = {text: number(text) for text in set(texts)}
        numbers[name] = np.array([values[text] for text in texts], np.float64)
    return _Batch(list(heads), head, _start_ns("|".join(starts).encode(), len(sheet), numbers), numbers)


def _start_ns(joined: bytes, count: int, numbers: Columns) -> Ticks:
    """A spreadsheet keeps 15 digits, or shows 1.78E+15: either way tasks can no longer be placed."""
    start_ns = nanoseconds(joined, count)
    is_rounded = (
        b"." not in joined
        and count >= _FEWEST_TO_JUDGE_ROUNDING
        and ((start_ns % (10 * NS_PER_US) == 0) & (start_ns > 10**15 * NS_PER_US)).all()
        and any((numbers[name] % 1 > 0).any() for name in DURATION if name in numbers)
    )
    return np.full(count, NO_TIME) if is_rounded or b"E+" in joined.upper() else start_ns


def _as_written(file: DataFile, monitor: Monitor) -> list[_Batch]:
    """Nothing, unless the table is just as the profiler wrote it."""
    header = find_header(read_head(file), _is_header)
    if header is None or header.line != 1 or header.separator != ",":
        return []
    names = list(map(column_key, header.titles))
    texts = [_first_of(spellings, names) for spellings in _TEXTS]
    numeric = [*_amount_names(names), *(name for name in _IDENTIFIERS.values() if name in names)]
    start = _first_of(START, names)
    if start is None or not all(names) or len(set(names)) < len(names):
        return []
    present = list(filter(None, texts))
    spread = itemgetter(*(present.index(name) if name else -1 for name in texts))
    batches = []
    try:
        for block in read_blocks(file, WantedColumns(names, present, numeric, start), monitor):
            heads = block.texts if all(texts) else [spread((*cells, "")) for cells in block.texts]
            numbers = dict(zip(numeric, plausible(block.numbers), strict=True))
            start_ns = _start_ns(block.times, len(block.text_row), numbers)
            batches.append(_Batch(heads, block.text_row, start_ns, numbers))
    except NotAsWritten:
        return []
    return batches
