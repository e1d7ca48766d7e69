"""Groups a table of tasks into kernels: the launches of one name, with the same shapes and types."""

from __future__ import annotations

import re
from itertools import zip_longest
from typing import Any, Literal

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from npu_tui.model.capture import Kernel, Tensor
from npu_tui.model.chips import Chip
from npu_tui.model.counters import Counters, SideCounters, Values
from npu_tui.model.intervals import Ticks
from npu_tui.model.pipes import SIDES
from npu_tui.model.text import printable
from npu_tui.model.trace import PS_PER_US
from npu_tui.readers.application.hardware import infer_hardware
from npu_tui.readers.application.tasks import Tasks
from npu_tui.readers.kernel.blocks import main_side
from npu_tui.readers.kernel.profile import numbered
from npu_tui.readers.tables import counter_columns as vocabulary
from npu_tui.readers.warning_log import WarningLog

COMMUNICATION = r"(?i)^(HCCL|COMMUNICATION)$"
_KINDS = (
    (COMMUNICATION, "communication"),
    (r"(?i)AI_?CPU", "aicpu"),
    (r"(?i)MIX", "mix"),
    (r"(?i)AI_VECTOR|AIVEC", "vector"),
    (r"(?i)AI_?CORE", "cube"),
)
_GROUPED_BY = ("name", "input_shapes", "output_shapes", "input_data_types", "output_data_types")
_PYPTO = "PYPTO_"
_ROUNDING_SLACK_US = 0.5


def is_communication(tasks: Tasks) -> NDArray[np.bool_]:
    by_type = tasks.texts["task_type"].str.contains(COMMUNICATION)
    return by_type.fill_null(tasks.texts["name"].str.starts_with("hcom_")).to_numpy()


def kernels_of(tasks: Tasks, chip: Chip | None) -> tuple[Kernel, ...]:
    """The largest total time first. Consumes `tasks`."""
    import polars as pl

    # Every call of a collective has a name of its own: hcom_allReduce__868_0_1.
    stem = pl.col("name").str.replace(r"_+\d+(_\d+)*$", "")
    texts = tasks.texts.with_columns(pl.when(pl.Series(is_communication(tasks))).then(stem).otherwise("name"))
    is_pypto = pl.col("name").str.starts_with(_PYPTO)
    if texts.select(is_pypto.any()).item():
        # A launch's AI CPU rows may lack the tensors of its AI core row.
        tensors = pl.col(_GROUPED_BY[1:])
        filled = tensors.backward_fill().forward_fill().over("name")
        texts = texts.with_columns(pl.when(is_pypto).then(filled).otherwise(tensors))
    group = texts.with_row_index().select(pl.col("index").min().over(_GROUPED_BY)).to_series().to_numpy()
    tasks.texts, tasks.numbers["gap_us"] = texts, _gaps_us(tasks)
    order = np.argsort(group, kind="stable") if tasks.start is None else np.lexsort((tasks.start, group))
    tasks = tasks.take(order)
    firsts = np.flatnonzero(np.diff(group[order].astype(np.int64), prepend=-1))

    builder = _Builder(tasks, chip)
    bounds = zip(
        firsts.tolist(),
        [*firsts[1:].tolist(), len(tasks)],
        tasks.texts[firsts].iter_rows(named=True),
        strict=True,
    )
    kernels = [builder.kernel(slice(first, stop), fields) for first, stop, fields in bounds]
    return numbered(sorted(kernels, key=lambda kernel: -kernel.durations_us.sum()))


def _gaps_us(tasks: Tasks) -> Values:
    """How long its device had run nothing when each task began."""
    gaps = np.full(len(tasks), np.nan)
    if tasks.start is not None:
        end = tasks.start + tasks.length
        for rows in rows_by_device(tasks).values():
            rows = rows[np.argsort(tasks.start[rows], kind="stable")]
            gaps[rows[1:]] = (
                np.maximum(tasks.start[rows[1:]] - np.maximum.accumulate(end[rows])[:-1], 0) / PS_PER_US
            )
    return gaps


def rows_by_device(tasks: Tasks) -> dict[int | None, Ticks]:
    device = np.nan_to_num(tasks.numbers["device"], nan=-1)
    numbers = np.unique(device).tolist()
    if len(numbers) <= 2 and numbers[0] < 0:  # Rows that name no device belong to the only one.
        return {int(numbers[-1]) if numbers[-1] >= 0 else None: np.arange(len(tasks))}
    return {int(number) if number >= 0 else None: np.flatnonzero(device == number) for number in numbers}


class _Builder:
    """Normalises the whole table once; a kernel's counters are then slices of it."""

    def __init__(self, tasks: Tasks, chip: Chip | None) -> None:
        self._tasks, self._duration_us = tasks, tasks.duration_us
        self._shared = bool(tasks.counters) and not vocabulary.has_sides(tasks.counters)
        self._sections = vocabulary.sections_of(tasks.counters)
        self._sides, self._used = [], []
        self._garbage = np.zeros(len(tasks), bool)
        for side in SIDES[:1] if self._shared else SIDES:
            own = vocabulary.own_columns(tasks.counters, side)
            counters = vocabulary.side_counters(side, own, len(tasks))
            used = vocabulary.is_used(own, len(tasks))
            longest_us = vocabulary.TOO_LONG * self._duration_us + _ROUNDING_SLACK_US
            self._garbage |= used & (counters.time_us > longest_us)
            self._sides.append(counters)
            self._used.append(used)
        has_sides = tasks.counters and not self._shared
        inferred, self._mhz = infer_hardware(tasks, self._sides) if has_sides else (None, None)
        self._chip = chip or inferred
        if chip and inferred and not chip.cube_cores:
            self._chip = replace(chip, cube_cores=inferred.cube_cores)

    def kernel(self, rows: slice, fields: dict[str, Any]) -> Kernel:
        log, numbers = WarningLog(), self._tasks.numbers
        chosen: slice | Ticks = rows
        gaps = numbers["gap_us"][rows]
        is_pypto = fields["name"].startswith(_PYPTO)
        if is_pypto:
            chosen, gaps = self._pypto_launches(rows, log)
            fields = self._tasks.texts.row(int(chosen[0]), named=True)
        counters = self._counters(chosen, is_pypto, log)
        blocks, vector_blocks, devices = (
            numbers[name][chosen] for name in ("blocks", "vector_blocks", "device")
        )
        if blocks.min() < blocks.max():
            log.warn("blocks_vary", f"Its launches use from {blocks.min():.0f} to {blocks.max():.0f} blocks.")
        if counters and not is_pypto and blocks.max() == 0:
            log.warn(
                "no_task_details",
                "Block count and pipe times are 0, as at the lowest profiling level: only ratios are known, "
                "and no core count or shape. Collect with --task-time=l1.",
            )
        durations = self._duration_us[chosen]
        kind = "mix" if is_pypto else _kind(fields["task_type"], fields["name"], counters)
        return Kernel(
            name=printable(fields["name"]),
            kind=kind,
            operator=fields["operator"] and printable(fields["operator"]),
            tensors=_tensors("input", fields) + _tensors("output", fields),
            chip=self._chip,
            mode="board",
            device=int(devices[0]) if devices.min() == devices.max() else None,
            blocks=_typical(blocks),
            vector_blocks=_typical(vector_blocks) if kind == "mix" else None,
            clock_mhz=self._mhz,
            launches=len(durations),
            durations_us=durations,
            timing="application profile",
            gaps_us=gaps,
            counters=counters,
            warnings=log.warnings,
        )

    def _pypto_launches(self, rows: slice, log: WarningLog) -> tuple[Ticks, Values]:
        """A launch is two AI CPU tasks and an AI core task that overlap. The last stands for it."""
        tasks, indexes = self._tasks, np.arange(rows.start, rows.stop)
        on_core = np.logical_or.reduce([used[rows] for used in self._used])
        if not on_core.any():
            on_core = tasks.texts["task_type"][rows].str.contains("(?i)MIX|CORE").fill_null(False).to_numpy()
        if not on_core.any():
            on_core = self._last_of_each_launch(rows)
        chosen = indexes[on_core]
        if len(chosen) < len(indexes):
            log.warn(
                "pypto_rows",
                f"PyPTO: {len(indexes):,} overlapping rows are {len(chosen):,} launches. The duration is "
                "the AI core task's, which includes waiting for the scheduler.",
            )
        if tasks.start is None:
            return chosen, np.full(len(chosen), np.nan)
        # The device's idle time before a launch is that before the first of its rows.
        idle = np.nancumsum(tasks.numbers["gap_us"][rows])[on_core]
        return chosen, np.diff(idle, prepend=np.nan)

    def _last_of_each_launch(self, rows: slice) -> NDArray[np.bool_]:
        """Where nothing says which row ran on an AI core: it is the last of those that overlap."""
        count = rows.stop - rows.start
        if self._tasks.start is None:
            return np.arange(count) % 3 == min(2, count - 1)
        start = self._tasks.start[rows]
        end = np.maximum.accumulate(start + self._duration_us[rows] * PS_PER_US)
        return np.append(start[1:] >= end[:-1], True)

    def _counters(self, rows: slice | Ticks, is_pypto: bool, log: WarningLog) -> Counters | None:
        garbage, distrust = self._garbage[rows], None
        if spoiled := int(garbage.sum()):
            reason = f"a core's time is above the task's in {spoiled:,} of {len(garbage):,} launches"
            distrust = reason if 2 * spoiled >= len(garbage) else None
            log.warn("counters_implausible", f"Counters that cannot be true: {reason}.", spoiled)
        sides = []
        for side, used in zip(self._sides, self._used, strict=True):
            kept = used[rows] if distrust else used[rows] & ~garbage
            if kept.any():
                sides.append(_slice(side, rows, None if kept.all() else kept))
        if not sides:
            return None
        if is_pypto:
            distrust = "PyPTO's counters cover its runtime and miss the kernel's work; open its swimlane"
            log.warn("pypto_counters", f"No pipe is judged: {distrust}.")
        return Counters(
            rows_are="launches",
            sides=(main_side(sides[0]),) if self._shared else tuple(sides),
            sections=self._sections,
            shared_core=self._shared,
            distrust=distrust,
        )


def _slice(side: SideCounters, rows: slice | Ticks, kept: NDArray[np.bool_] | None) -> SideCounters:
    """Launches that are not `kept` keep their row, with every value missing."""

    def part(values: Values) -> Values:
        return values[rows] if kept is None else np.where(kept, values[rows], np.nan)

    groups = {
        name: {key: part(v) for key, v in getattr(side, name).items()}
        for name in ("share", "traffic", "metrics")
    }
    return replace(side, time_us=part(side.time_us), cycles=part(side.cycles), **groups)


def _typical(values: Values) -> int | None:
    middle = np.sort(values)[len(values) // 2]
    return int(middle) if 0 < middle < 2**31 else None


def _kind(task_type: str | None, name: str, counters: Counters | None) -> str | None:
    """The counters decide where there are any: an AI_CORE task may run only on vector cores."""
    if counters:
        return "mix" if len(counters.sides) > 1 else counters.sides[0].side
    if task_type is None:
        return "communication" if name.startswith("hcom_") else None
    return next((kind for pattern, kind in _KINDS if re.search(pattern, task_type)), "other")


def _tensors(role: Literal["input", "output"], fields: dict[str, Any]) -> tuple[Tensor, ...]:
    lists = [
        printable(text).strip('"').split(";") if (text := fields[f"{role}_{what}"]) else []
        for what in ("shapes", "data_types", "formats")
    ]
    return tuple(
        Tensor(
            role,
            shape.replace(" ", "").replace(",", "x"),
            dtype.removeprefix("DT_"),
            layout.removeprefix("FORMAT_"),
        )
        for shape, dtype, layout in zip_longest(*lists, fillvalue="")
    )
