"""The split of each step, and one step as a capture of its own."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.intervals import clip
from npu_tui.analysis.run import RunSplit, split_run, split_totals
from npu_tui.model.application import UNKNOWN, Application, HostCalls, Launches, TaskClass
from npu_tui.model.arrays import unique
from npu_tui.model.capture import Capture, DeviceTime, Kernel
from npu_tui.model.counters import SideCounters, Values
from npu_tui.model.errors import UsageError
from npu_tui.model.intervals import Intervals, Ticks
from npu_tui.model.language import tr

_STEPS_NAMED = 8
_Columns = TypeVar("_Columns", Launches, HostCalls, SideCounters)


class StepSplit(Struct, frozen=True):
    """From the step's first task to its last."""

    step: int
    split: RunSplit


def split_steps(capture: Capture) -> tuple[StepSplit, ...]:
    """In order of number. Where there are no tasks with start times, the profiler's own sums are used."""
    application = capture.application or Application()
    splits = {number: split_totals([totals]) for number, totals in application.steps.items()}
    if (launches := application.launches) is not None and launches.start is not None:
        splits = {
            number: split_run(device_times(capture, launches, rows))
            for number, rows in rows_by_value(launches.step).items()
        }
    numbered = [StepSplit(number, split) for number, split in splits.items() if number is not None and split]
    return tuple(sorted(numbered, key=lambda each: each.step))


def step_numbers(capture: Capture) -> list[int]:
    application = capture.application or Application()
    if application.launches is not None:
        return [number for number in unique(application.launches.step).tolist() if number != UNKNOWN]
    return sorted(number for number in application.steps if number is not None)


def select_step(captures: tuple[Capture, ...], number: int | None) -> tuple[Capture, ...]:
    """Each capture that has the step, cut down to it. All of them whole, if `number` is None."""
    if number is None:
        return captures
    known = {capture: step_numbers(capture) for capture in captures}
    if chosen := tuple(only_steps(capture, [number]) for capture in captures if number in known[capture]):
        return chosen
    numbers = sorted({each for own in known.values() for each in own})
    if not numbers:
        raise UsageError(tr("no step {step}: the capture records no steps", step=number))
    listed = (
        ", ".join(map(str, numbers)) if len(numbers) <= _STEPS_NAMED else f"{numbers[0]} ... {numbers[-1]}"
    )
    raise UsageError(tr("no step {step}: the capture has {steps}", step=number, steps=listed))


def rows_by_value(values: np.ndarray) -> dict[int, Ticks]:
    """The rows that hold each known value, in their order."""
    order = np.argsort(values, kind="stable")
    distinct, firsts = np.unique(values[order], return_index=True)
    groups = zip(distinct.tolist(), np.split(order, firsts[1:]), strict=False)
    return {value: rows for value, rows in groups if value != UNKNOWN}


def device_times(capture: Capture, launches: Launches, rows: Ticks) -> tuple[DeviceTime, ...]:
    if launches.start is None:
        return capture.devices
    start, communicates = launches.start[rows], launches.task_class[rows] == TaskClass.COMMUNICATION
    end = start + launches.duration[rows]
    waiting = 0 if launches.waiting is None else launches.waiting[rows]
    computes_from = np.where(communicates, end, start + waiting)
    devices = []
    for index, device in enumerate(capture.devices):
        own = launches.device[rows] == index
        computes, sends = own & ~communicates, own & (computes_from > start)
        compute = Intervals.merged(computes_from[computes], end[computes])
        communication = Intervals.merged(start[sends], computes_from[sends])
        unrecorded = clip(device.unrecorded, int(start.min()), int(end.max()))
        devices.append(replace(device, compute=compute, communication=communication, unrecorded=unrecorded))
    return tuple(devices)


def only_steps(capture: Capture, numbers: Sequence[int]) -> Capture:
    """The timeline stays whole, and kernels keep their labels."""
    whole = capture.application or Application()
    application = replace(
        whole,
        steps={number: totals for number, totals in whole.steps.items() if number in numbers},
        collectives=tuple(each for each in whole.collectives if each.step in numbers),
    )
    if (launches := whole.launches) is None:
        # A summary table of kernels covers every step, and cannot be cut.
        is_whole = step_numbers(capture) == list(numbers)
        return replace(capture, application=application, kernels=capture.kernels if is_whole else ())
    is_kept = np.isin(launches.step, numbers)
    rows, kernels = np.flatnonzero(is_kept), _kept_kernels(capture, launches, is_kept)
    places = np.full(len(capture.kernels) + 1, UNKNOWN, np.int32)
    places[list(kernels)] = np.arange(len(kernels))
    collectives = [
        each if each.launch is None else replace(each, launch=int(np.searchsorted(rows, each.launch)))
        for each in application.collectives
    ]
    application = replace(
        application,
        launches=replace(_take(launches, rows), kernel=places[launches.kernel[rows]]),
        host=whole.host and _take(whole.host, rows),
        collectives=tuple(collectives),
    )
    devices = device_times(capture, launches, rows)
    return replace(capture, application=application, kernels=tuple(kernels.values()), devices=devices)


def _take(columns: _Columns, rows: Ticks) -> _Columns:
    values = msgspec.structs.asdict(columns)
    return replace(
        columns, **{name: each[rows] for name, each in values.items() if isinstance(each, np.ndarray)}
    )


def _kept_kernels(capture: Capture, launches: Launches, is_kept: np.ndarray) -> dict[int, Kernel]:
    """By their place in the whole capture, the longest first."""
    kernels = {}
    for index, rows in rows_by_value(np.where(launches.counted, launches.kernel, UNKNOWN)).items():
        if len(kept := np.flatnonzero(is_kept[rows])):
            kernels[index] = some_launches(capture.kernels[index], kept)
    return dict(sorted(kernels.items(), key=lambda each: -(each[1].total_us or 0)))


def some_launches(kernel: Kernel, kept: Ticks) -> Kernel:
    counters = kernel.counters
    if counters is not None:
        counters = replace(counters, sides=tuple(_some_rows(side, kept) for side in counters.sides))
    gaps_us = kernel.gaps_us[kept] if len(kernel.gaps_us) else kernel.gaps_us
    beside_us = kernel.beside_us[kept] if len(kernel.beside_us) else kernel.beside_us
    return replace(
        kernel,
        launches=len(kept),
        warm_up=0,
        beside_us=beside_us,
        durations_us=kernel.durations_us[kept],
        gaps_us=gaps_us,
        counters=counters,
    )


def _some_rows(side: SideCounters, kept: Ticks) -> SideCounters:
    def part(columns: Mapping[str, Values]) -> dict[str, Values]:
        return {name: values[kept] for name, values in columns.items()}

    return replace(
        _take(side, kept), share=part(side.share), traffic=part(side.traffic), metrics=part(side.metrics)
    )
