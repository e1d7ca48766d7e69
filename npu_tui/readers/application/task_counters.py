"""The counters of a table of tasks, normalised once. A kernel's are then slices of them."""

import dataclasses
from collections.abc import Iterator, Mapping

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from npu_tui.model.chips import Chip
from npu_tui.model.counters import Counters, SideCounters, Values
from npu_tui.model.language import tr
from npu_tui.model.pipes import SIDES, Side
from npu_tui.model.warnings import CaptureWarning
from npu_tui.readers.application.hardware import Hardware, StatedHardware, settle_hardware
from npu_tui.readers.application.tasks import Mask, TaskHead, Tasks
from npu_tui.readers.kernel.blocks import main_side
from npu_tui.readers.tables import counter_columns as vocabulary
from npu_tui.readers.tables.counter_columns import Columns

PYPTO = "PYPTO_"
_ROUNDING_SLACK_US = 0.5
_ROWS_SAMPLED = 20_000
"""For the chip and its clock, which every launch of a kernel shows alike."""


def own_columns(tasks: Tasks) -> dict[Side, Columns]:
    """Where cube and vector are pipes of one core, everything is the cube side's."""
    sides = SIDES if vocabulary.has_sides(tasks.counters) else SIDES[:1]
    return {side: vocabulary.own_columns(tasks.counters, side) for side in sides if tasks.counters}


class TaskCounters:
    """For tasks in order of kernel. `firsts` is where each kernel's begin."""

    def __init__(
        self, tasks: Tasks, firsts: NDArray[np.intp], stated: StatedHardware, chip: Chip | None
    ) -> None:
        columns = own_columns(tasks)
        sample = _sample(tasks, firsts)
        self.hardware = settle_hardware(sample, own_columns(sample), stated, chip)
        self._shared, self._sections = len(columns) == 1, vocabulary.sections_of(tasks.counters)
        tasks.counters.clear()
        self._sides: list[SideCounters] = []
        self._used: list[Mask] = []
        self._garbage = np.zeros(len(tasks), bool)
        longest_us = vocabulary.TOO_LONG * tasks.duration_us + _ROUNDING_SLACK_US
        for side in list(columns):
            own = columns.pop(side)
            self._used.append(vocabulary.is_used(own, len(tasks)))
            self._sides.append(_side_counters(side, own, tasks, self.hardware))
            self._garbage |= self._used[-1] & (self._sides[-1].time_us > longest_us)

        def by_kernel(rows: Mask) -> list[int]:
            return np.add.reduceat(rows, firsts, dtype=np.int64).tolist()

        self._spoiled, self._uses = by_kernel(self._garbage), [by_kernel(used) for used in self._used]
        self._run_warnings = tuple(_run_warnings(self.hardware, self._sides))

    def of_kernel(
        self, index: int, rows: slice, head: TaskHead
    ) -> tuple[Counters | None, list[CaptureWarning]]:
        warnings, distrust = [], None
        launches, spoiled = rows.stop - rows.start, self._spoiled[index]
        if spoiled:
            reason = tr(
                "a core's time is above the task's in {spoiled} of {launches} launches",
                spoiled=f"{spoiled:,}",
                launches=f"{launches:,}",
            )
            distrust = reason if 2 * spoiled >= launches else None
            message = tr("Counters that cannot be true: {reason}.", reason=reason)
            warnings.append(CaptureWarning("counters_implausible", message, spoiled))
        sides = self._slices(index, rows, leaves_out_garbage=bool(spoiled) and not distrust)
        if not sides:
            return None, warnings
        if head.name.startswith(PYPTO):
            distrust = tr("PyPTO's counters cover its runtime and miss the kernel's work; open its swimlane")
            warnings.append(
                CaptureWarning("pypto_counters", tr("No pipe is judged: {reason}.", reason=distrust))
            )
        counters = Counters(
            rows_are="launches",
            sides=(main_side(sides[0]),) if self._shared else tuple(sides),
            sections=self._sections,
            shared_core=self._shared,
            distrust=distrust,
        )
        return counters, [*warnings, *self._run_warnings]

    def _slices(self, index: int, rows: slice, leaves_out_garbage: bool) -> list[SideCounters]:
        sides = []
        for side, used, uses in zip(self._sides, self._used, self._uses, strict=True):
            if uses[index] == rows.stop - rows.start and not leaves_out_garbage:
                sides.append(_slice(side, rows))
            elif uses[index]:
                kept = used[rows] & ~self._garbage[rows] if leaves_out_garbage else used[rows]
                sides += [_slice(side, rows, kept)] if kept.any() else []
        return sides


def _sample(tasks: Tasks, firsts: NDArray[np.intp]) -> Tasks:
    """All of a short table. Of a long one, each kernel's first launch and an even share of the others."""
    if len(tasks) < _ROWS_SAMPLED:
        return tasks
    is_chosen = np.zeros(len(tasks), bool)
    is_chosen[:: len(tasks) // _ROWS_SAMPLED + 1] = is_chosen[firsts] = True
    return dataclasses.replace(tasks, counters=dict(tasks.counters)).take(np.flatnonzero(is_chosen))


def _side_counters(side: Side, own: Columns, tasks: Tasks, hardware: Hardware) -> SideCounters:
    if hardware.assumed_mhz and hardware.clock_mhz:
        slower = hardware.assumed_mhz / hardware.clock_mhz
        own |= {name: values * slower for name, values in own.items() if name.endswith("time")}
    core_us = _core_time_us(own, tasks, hardware) if any("_bw" in name for name in own) else None
    counters = vocabulary.side_counters(
        side, own, len(tasks), bandwidth_us=core_us, task_us=tasks.duration_us
    )
    # msprof's exporter has shown its formula on an A2's counters, and on no other chip's.
    if hardware.chip and hardware.chip.family in ("a2", "a3"):
        return counters
    is_open = core_us is not None and bool(counters.traffic) and not any("_datas" in name for name in own)
    return replace(counters, traffic_uncertain=is_open)


def _core_time_us(own: Columns, tasks: Tasks, hardware: Hardware) -> Values | None:
    """What a bandwidth is divided by: the time of all cores together, so that it is the rate of one."""
    cycles, time_us = own.get("total_cycles"), own.get("time")
    # The exporter takes the rated clock here, even where the chip ran slower.
    stated_mhz = hardware.assumed_mhz or hardware.rated_mhz or hardware.clock_mhz
    mhz = stated_mhz or (hardware.chip and hardware.chip.clock_mhz)
    if cycles is None:
        return None
    if not mhz and time_us is not None:
        # The launch with the fewest waves of blocks comes nearest to the clock.
        mhz = np.fmax.reduce(vocabulary.divide(cycles, tasks.number("blocks") * time_us), initial=0)
    return cycles / mhz if mhz else None


def _run_warnings(hardware: Hardware, sides: list[SideCounters]) -> list[CaptureWarning]:
    warnings = []
    if hardware.assumed_mhz:
        message = tr(
            "The profiler assumed a clock of {assumed} MHz, but the durations show the {real} MHz of an "
            "Ascend310B4. Core and pipe times are corrected.",
            assumed=f"{hardware.assumed_mhz:.0f}",
            real=f"{hardware.clock_mhz:.0f}",
        )
        warnings.append(CaptureWarning("clock_corrected", message))
    if any(side.traffic_uncertain for side in sides):
        message = tr(
            "Bytes and rates are uncertain. The table's bandwidths are taken to be those of one core, but "
            "msprof may mean the whole task. `msprof op` counts the bytes."
        )
        warnings.append(CaptureWarning("traffic_uncertain", message))
    return warnings


class _Rows(Mapping[str, Values]):
    """Some rows of each column, cut when they are read: of thousands of kernels, few are ever looked at."""

    __slots__ = ("_columns", "_kept", "_rows")

    def __init__(self, columns: Mapping[str, Values], rows: slice, kept: Mask | None) -> None:
        self._columns, self._rows, self._kept = columns, rows, kept

    def __getitem__(self, name: str) -> Values:
        return _cut(self._columns[name], self._rows, self._kept)

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)


def _cut(values: Values, rows: slice, kept: Mask | None) -> Values:
    """Launches that are not `kept` keep their row, with every value missing."""
    return values[rows] if kept is None else np.where(kept, values[rows], np.nan)


def _slice(side: SideCounters, rows: slice, kept: Mask | None = None) -> SideCounters:
    return replace(
        side,
        share=_Rows(side.share, rows, kept),
        traffic=_Rows(side.traffic, rows, kept),
        metrics=_Rows(side.metrics, rows, kept),
        time_us=_cut(side.time_us, rows, kept),
        cycles=_cut(side.cycles, rows, kept),
    )
