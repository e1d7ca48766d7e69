"""op_summary and kernel_details, in all their header variants and slices, as one table of tasks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from npu_tui.model import limits
from npu_tui.model.counters import Values
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.intervals import Ticks
from npu_tui.model.progress import Monitor
from npu_tui.model.text import counted
from npu_tui.model.trace import PS_PER_US
from npu_tui.readers.tables.counter_columns import Columns, counter_names
from npu_tui.readers.tables.sheets import Sheet, read_batches, read_sheet
from npu_tui.readers.warning_log import WarningLog

if TYPE_CHECKING:
    import polars as pl

Mask = NDArray[np.bool_]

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


class _Batch(NamedTuple):
    texts: pl.DataFrame
    start: pl.DataFrame
    """Whole microseconds, and the picoseconds after them or null where no fraction is written."""
    numbers: Columns


def read_tasks(files: Sequence[DataFile], monitor: Monitor, log: WarningLog) -> Tasks | None:
    """The slices of one table. None if none of them can be read."""
    import polars as pl

    batches = [batch for file in files for batch in log.attempt(_batches, file, monitor, log) or ()]
    if not batches:
        return None

    def joined(*names: str) -> Values:
        pieces = []
        for batch in batches:
            name = next((name for name in names if name in batch.numbers), None)
            pieces.append(batch.numbers.pop(name) if name else np.full(batch.texts.height, np.nan))
        return np.concatenate(pieces)

    numbers = {key: joined(*names) for key, names in _NUMBERS.items()}
    counters = {name: joined(name) for name in dict.fromkeys(n for batch in batches for n in batch.numbers)}
    duration = numbers["duration_us"]
    start, is_timed = _start_times(pl.concat(batch.start for batch in batches), duration, log)
    tasks = Tasks(pl.concat(batch.texts for batch in batches), numbers, counters, start)
    is_named = tasks.texts["name"].is_not_null().to_numpy()
    usable = is_named & is_timed & (duration >= 0) & (duration < _FARTHEST_US)
    if not usable.any():
        raise InputError(files[0].path, "lists no task with a name and a duration")
    if dropped := int((~usable).sum()):
        message = f"Left out: {counted(dropped, 'task')} without a name or a plausible time."
        log.warn("tasks_dropped", message, dropped)
        tasks = tasks.take(np.flatnonzero(usable))
    if (devices := len(np.unique(tasks.numbers["device"]))) > limits.DEVICES:
        raise InputError(files[0].path, f"names {devices:,} devices, more than the limit of {limits.DEVICES}")
    return tasks


def _batches(file: DataFile, monitor: Monitor, log: WarningLog) -> list[_Batch]:
    import polars as pl

    batches = []
    for sheet in read_batches(file, is_task_table, monitor):
        log.extend(sheet.warnings)
        texts = pl.DataFrame({key: sheet.column(sheet.first_of(*names)) for key, names in _TEXTS.items()})
        wanted = [*(name for names in _NUMBERS.values() for name in names), *counter_names(sheet.names)]
        batches.append(_Batch(texts, _start_digits(sheet), sheet.numbers(wanted)))
    return batches


def _start_digits(sheet: Sheet) -> pl.DataFrame:
    """Epoch microseconds lose their fraction as floats, so the digits are parsed as integers."""
    import polars as pl

    name = sheet.first_of(*_START)
    text = (
        sheet.plain_digits([name, sheet.first_of(*_DURATION) or name])[name] if name else sheet.column(None)
    )
    parts = pl.col("text").str.split_exact(".", 1).struct
    is_plain = pl.col("text").str.contains(r"^[0-9]{1,18}(\.[0-9]*)?$")
    return pl.DataFrame({"text": text}).select(
        whole=pl.when(is_plain).then(parts[0]).cast(pl.Int64),
        fraction=pl.when(is_plain).then(parts[1]).str.pad_end(6, "0").str.slice(0, 6).cast(pl.Int64),
    )


def _start_times(digits: pl.DataFrame, duration_us: Values, log: WarningLog) -> tuple[Ticks | None, Mask]:
    """From the first task, and which rows have one."""
    whole, fraction = digits["whole"], digits["fraction"]
    # A spreadsheet keeps 15 digits, or shows 1.78E+15: either way tasks can no longer be placed.
    is_rounded = (
        len(whole) >= _FEWEST_TO_JUDGE_ROUNDING
        and not fraction.count()
        and ((whole % 10 == 0) & (whole > 10**15)).all()
        and (duration_us % 1 > 0).any()
    )
    if whole.count() <= whole.null_count() or is_rounded:
        log.warn(
            "start_times_unusable",
            "Start times are missing or were rounded, as by a spreadsheet: there is no timeline, and no idle "
            "time.",
        )
        return None, np.ones(len(whole), bool)
    median = whole.drop_nulls().sort()[whole.count() // 2]
    offset = (whole - median).fill_null(2 * _FARTHEST_US).to_numpy()
    is_timed = np.abs(offset) < _FARTHEST_US
    start = np.where(is_timed, offset, 0) * PS_PER_US + fraction.fill_null(0).to_numpy()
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
