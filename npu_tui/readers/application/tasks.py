"""op_summary and kernel_details, in all their header variants and slices, as one table of tasks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from npu_tui.model.counters import Values
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.intervals import Ticks
from npu_tui.model.text import counted
from npu_tui.model.trace import PS_PER_US
from npu_tui.readers.counter_columns import Columns, counter_names
from npu_tui.readers.isolation import Log
from npu_tui.readers.sheets import Sheet, read_sheet

if TYPE_CHECKING:
    import polars as pl

_NAME, _DURATION = ("op_name", "name"), ("task_duration(us)", "duration(us)")
_START = ("task_start_time(us)", "start_time(us)")
_TEXTS = {
    "name": _NAME,
    "operator": ("op_type", "type"),
    "task_type": ("task_type", "accelerator_core"),
    "stream": ("stream_id",),
    "task": ("task_id",),
    **{
        f"{way}_{what}": (f"{way}_{what}",)
        for way in ("input", "output")
        for what in ("shapes", "data_types", "formats")
    },
}
TEXT_COLUMNS = tuple(_TEXTS)
_NUMBERS = {
    "duration_us": _DURATION,
    "device": ("device_id",),
    "blocks": ("block_dim", "block_num"),
    "vector_blocks": ("mix_block_dim", "mix_block_num"),
    "cube_utilization": ("cube_utilization(%)",),
}
_FARTHEST_US = 30 * 86400 * 10**6
_FEWEST_TO_JUDGE_ROUNDING = 8


@dataclass
class Tasks:
    texts: pl.DataFrame
    """`TEXT_COLUMNS`, null where missing."""
    numbers: Columns
    """`duration_us`, `device`, `blocks`, `vector_blocks`, `cube_utilization`; NaN where missing."""
    counters: Columns
    start: Ticks | None
    """From the first task. None where the file's start times cannot be used."""

    def __len__(self) -> int:
        return self.texts.height

    @property
    def duration_us(self) -> Values:
        return self.numbers["duration_us"]

    @property
    def length(self) -> Ticks:
        return np.rint(self.duration_us * PS_PER_US).astype(np.int64)

    def take(self, rows: Ticks) -> Tasks:
        """Empties this table's numbers as it goes, so that they are in memory only once."""
        numbers, counters = (
            {name: columns.pop(name)[rows] for name in list(columns)}
            for columns in (self.numbers, self.counters)
        )
        return Tasks(self.texts[rows], numbers, counters, None if self.start is None else self.start[rows])


def is_task_table(names: set[str]) -> bool:
    has_tasks = names & {*_START, "task_type", "accelerator_core", "task_id"}
    return bool(names & set(_NAME) and names & set(_DURATION) and has_tasks and "block_id" not in names)


def read_tasks(sheets: Sequence[Sheet], log: Log) -> Tasks:
    import polars as pl

    texts = pl.concat(
        pl.DataFrame({key: sheet.column(sheet.first_of(*names)) for key, names in _TEXTS.items()})
        for sheet in sheets
    )
    parsed = [
        sheet.numbers([*(name for names in _NUMBERS.values() for name in names), *counter_names(sheet.names)])
        for sheet in sheets
    ]

    def joined(*names: str) -> Values:
        own = [next((each.pop(name) for name in names if name in each), None) for each in parsed]
        return np.concatenate(
            [np.full(len(s), np.nan) if v is None else v for s, v in zip(sheets, own, strict=True)]
        )

    numbers = {key: joined(*names) for key, names in _NUMBERS.items()}
    counters = {name: joined(name) for name in dict.fromkeys(name for each in parsed for name in each)}
    start, is_timed = _start_times(sheets, log)
    tasks = Tasks(texts, numbers, counters, start)
    usable = (
        (tasks.duration_us >= 0)
        & (tasks.duration_us < _FARTHEST_US)
        & texts["name"].is_not_null().to_numpy()
        & is_timed
    )
    if not usable.any():
        raise InputError(sheets[0].file.path, "lists no task with a name and a duration")
    if dropped := int((~usable).sum()):
        log.warn(
            "tasks_dropped",
            f"Left out: {counted(dropped, 'task')} without a name or a plausible time.",
            dropped,
        )
        return tasks.take(np.flatnonzero(usable))
    return tasks


def _start_times(sheets: Sequence[Sheet], log: Log) -> tuple[Ticks | None, np.ndarray | bool]:
    """Epoch microseconds lose their fraction as floats, so the digits are parsed as integers."""
    import polars as pl

    columns = []
    for sheet in sheets:
        name = sheet.first_of(*_START)
        spelled = sheet.plain_digits([name, sheet.first_of(*_DURATION) or name]) if name else {}
        columns.append(spelled[name].alias("start") if name else sheet.column(None).alias("start"))
    parts = pl.concat(columns).str.extract_groups(r"^(\d{1,18})(?:\.(\d*))?$").struct.unnest()
    whole = parts["1"].cast(pl.Int64)
    fraction = parts["2"].fill_null("").str.pad_end(6, "0").str.slice(0, 6).cast(pl.Int64)
    # A spreadsheet keeps 15 digits, or shows 1.78E+15: either way tasks can no longer be placed.
    rounded = (
        len(whole) >= _FEWEST_TO_JUDGE_ROUNDING
        and ((whole % 10 == 0) & (whole > 10**15) & (fraction == 0)).all()
    )
    if whole.null_count() > len(whole) / 2 or rounded:
        message = "Start times are missing or were rounded, as by a spreadsheet: there is no timeline, and no idle time."
        log.warn("start_times_unusable", message)
        return None, True
    offset = (whole - whole.drop_nulls().sort()[whole.count() // 2]).fill_null(2 * _FARTHEST_US).to_numpy()
    is_timed = np.abs(offset) < _FARTHEST_US
    start = np.where(is_timed, offset, 0) * PS_PER_US + fraction.to_numpy()
    return start - start[is_timed].min(), is_timed


def with_task_types(tasks: Tasks, file: DataFile) -> None:
    """At the lowest profiling level only task_time.csv knows where a task ran."""
    import polars as pl

    sheet = read_sheet(file, lambda names: {"kernel_type", "stream_id", "task_id"} <= names)
    known = pl.DataFrame(
        {
            "stream": sheet.column("stream_id"),
            "task": sheet.column("task_id"),
            "known": sheet.column("kernel_type"),
        }
    )
    known = known.filter(pl.col("known").str.starts_with("KERNEL")).unique(["stream", "task"], keep="first")
    joined = tasks.texts.join(known, on=["stream", "task"], how="left", maintain_order="left")
    tasks.texts = joined.with_columns(pl.coalesce("task_type", "known")).drop("known")
