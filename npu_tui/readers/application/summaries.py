"""The profilers' own sums: by operator type, and by step."""

import re

import numpy as np
from numpy.typing import NDArray

from npu_tui.model.application import StepSums, StepTotals
from npu_tui.model.capture import Kernel
from npu_tui.model.chips import Chip
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.language import tr, trn
from npu_tui.model.operators import operator_named
from npu_tui.readers.application.headers import (
    MINDSPORE_MEAN_MS,
    MINDSPORE_NAME,
    STEP_SPLIT,
    is_operator_totals,
    is_step_totals,
)
from npu_tui.readers.application.kernels import kind_of
from npu_tui.readers.dialects.application import TaskRole, task_role
from npu_tui.readers.kernel.profile import numbered
from npu_tui.readers.tables.sheets import Sheet, number, read_sheet
from npu_tui.readers.warning_log import WarningLog

StepRow = tuple[object, object, object, object, object]
"""The step, then its compute, exposed communication, idle time and overlapped communication, in us."""

_STEP_COLUMNS = (*STEP_SPLIT, "overlapped")
_US_PER_MS = 1000
_FAR_TOO_SMALL = 500
_NO_OPERATOR = ("", "total", "sum", "合计", "总计")
"""A spreadsheet's last row may add up the others."""


def read_operator_totals(file: DataFile, chip: Chip | None, log: WarningLog) -> tuple[Kernel, ...]:
    """op_statistic, or MindSpore's aicore_intermediate_detail. The largest total time first."""
    sheet = read_sheet(file, is_operator_totals)
    log.extend(sheet.warnings)
    name_column = sheet.first_of(*MINDSPORE_NAME, "op_type")
    rows = zip(
        sheet.texts(name_column),
        sheet.texts(sheet.first_of("core_type", "task_type")),
        map(number, sheet.texts("device_id")),
        *_counts_and_sums(sheet),
        sheet.numbers(("min_time(us)",)).get("min_time(us)", np.full(len(sheet), np.nan)).tolist(),
        strict=True,
    )
    kernels = [
        Kernel(
            name=name,
            kind=_kind(name, core),
            operator=name if name_column == "op_type" else None,
            chip=chip,
            mode="board",
            device=None if device is None else int(device),
            launches=int(count),
            summed_us=total_us,
            shortest_us=shortest_us if shortest_us >= 0 else None,
            timing="application profile",
        )
        for name, core, device, count, total_us, shortest_us in rows
        if name.lower() not in _NO_OPERATOR and 1 <= count < 2**53 and total_us >= 0
    ]
    if not kernels:
        raise InputError(file.path, tr("lists no operator with a count and a time"))
    warn_of_dropped(len(sheet) - len(kernels), file, log)
    return numbered(sorted(kernels, key=lambda kernel: -(kernel.summed_us or 0)))


def _kind(name: str, core: str) -> str | None:
    if task_role(name, core) != TaskRole.KERNEL or operator_named(name).family == "experts_exchange":
        return "communication"
    return kind_of(core)


def _counts_and_sums(sheet: Sheet) -> tuple[list[float], list[float]]:
    numbers = sheet.numbers(
        ("count", "total_time(us)", "avg_time(us)", "execution_frequency", *MINDSPORE_MEAN_MS)
    )
    if (mean := sheet.first_of(*MINDSPORE_MEAN_MS)) is None:
        by_mean = numbers["count"] * numbers.get("avg_time(us)", np.nan)
        _refuse_grouped(sheet, "total_time(us)", numbers["total_time(us)"] * _FAR_TOO_SMALL < by_mean)
        return numbers["count"].tolist(), numbers["total_time(us)"].tolist()
    counts = numbers.get("execution_frequency", np.ones(len(sheet)))
    return counts.tolist(), (numbers[mean] * _US_PER_MS * counts).tolist()


def _refuse_grouped(sheet: Sheet, column: str, is_too_small: NDArray[np.bool_]) -> None:
    """`6.000` can be six or six thousand. The sums' other columns tell."""
    for row, cell in enumerate(sheet.texts(column)):
        if is_too_small[row] and re.fullmatch(r"\d{1,3}\.\d{3}", cell):
            problem = tr("does not fit the rest of its row; save it without a point between thousands")
            raise sheet.error(row, column, problem)


def read_step_totals(file: DataFile, log: WarningLog) -> StepSums:
    sheet = read_sheet(file, is_step_totals)
    log.extend(sheet.warnings)
    rows = step_rows(sheet)
    steps = step_sums(rows, file, log)
    _check_one_device(sheet, rows, file, log)
    return steps


def _check_one_device(sheet: Sheet, rows: list[StepRow], file: DataFile, log: WarningLog) -> None:
    by_step: dict[tuple[float | None, str], set[float | None]] = {}
    for device, (step, compute, *_) in zip(sheet.texts("device_id"), rows, strict=True):
        if number(compute) is not None:
            by_step.setdefault((number(step), device), set()).add(number(compute))
    if any(len(times) > 1 for times in by_step.values()):
        raise InputError(file.path, tr("has several rows for one step, and no Index column with their ranks"))
    devices = {device for _, device in by_step if number(device) is not None}
    if len(devices) > 1:
        message = tr("The step times are the mean of {count} devices.", count=len(devices))
        log.warn("devices_averaged", message)


def step_rows(sheet: Sheet) -> list[StepRow]:
    numbers = sheet.numbers((*_STEP_COLUMNS, "communication"))
    if {"overlapped", "communication"} <= numbers.keys():
        _refuse_grouped(sheet, "communication", numbers["communication"] < numbers["overlapped"] / 2)
    columns = (numbers.get(name, np.full(len(sheet), np.nan)).tolist() for name in _STEP_COLUMNS)
    return list(zip(sheet.texts("step"), *columns, strict=True))


def step_sums(rows: list[StepRow], file: DataFile, log: WarningLog) -> StepSums:
    """A step that has a row for each of several devices gets their mean."""
    by_step: dict[int | None, list[list[float]]] = {}
    for step, *figures in rows:
        compute, exposed, idle, overlapped = (
            np.nan if (us := number(each)) is None else us for each in figures
        )
        if compute >= 0 and exposed >= 0 and idle >= 0:
            value = number(step)
            by_step.setdefault(None if value is None else int(value), []).append(
                [compute, exposed, idle, overlapped]
            )
    if len(by_step) > 1:
        by_step.pop(None, None)  # A row that adds up the steps.
    if not by_step:
        raise InputError(file.path, tr("lists no step with its times"))
    warn_of_dropped(len(rows) - sum(map(len, by_step.values())), file, log)
    means = {step: np.mean(figures, axis=0).tolist() for step, figures in by_step.items()}
    return {
        step: StepTotals(
            compute_us=compute,
            exposed_communication_us=exposed,
            idle_us=idle,
            overlapped_us=number(overlapped),
        )
        for step, (compute, exposed, idle, overlapped) in means.items()
    }


def warn_of_idle_tail(steps: StepSums, file: DataFile, log: WarningLog) -> None:
    """For sums with no tasks beside them. Without steps, `Free` lasts until profiling stops."""
    if None in steps:
        message = tr(
            "{file} has no step numbers, so its idle time includes the wait from the last kernel until "
            "profiling stopped.",
            file=file.name,
        )
        log.warn("idle_includes_tail", message)


def warn_of_dropped(count: int, file: DataFile, log: WarningLog) -> None:
    if count:
        message = trn(
            "Left out of {file}: {count} row without plausible figures.",
            "Left out of {file}: {count} rows without plausible figures.",
            count,
            file=file.name,
        )
        log.warn("rows_skipped", message, count)
