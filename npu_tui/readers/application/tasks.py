"""A device's tasks as columns, whichever file they came from, and those of them that are work."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from npu_tui.model import limits
from npu_tui.model.application import NO_TIME, UNKNOWN
from npu_tui.model.arrays import unique
from npu_tui.model.counters import Values
from npu_tui.model.errors import InputError
from npu_tui.model.intervals import Intervals, Ticks
from npu_tui.model.language import tr, trn
from npu_tui.model.trace import PS_PER_US, Indexes
from npu_tui.readers.application.times import NS_PER_US, PS_PER_NS
from npu_tui.readers.dialects.application import TaskRole, task_role
from npu_tui.readers.tables.counter_columns import Columns
from npu_tui.readers.warning_log import WarningLog

Mask = NDArray[np.bool_]

LONGEST_NS = 30 * 86400 * 10**9
"""No run lasts this long, and twice as much still fits in ticks."""
_SHORTEST_UPTIME_NS = 60 * 10**9


class TaskHead(NamedTuple):
    """What many tasks have in common, as it is written. What is missing is empty."""

    name: str
    operator: str = ""
    task_type: str = ""
    input_shapes: str = ""
    input_data_types: str = ""
    input_formats: str = ""
    output_shapes: str = ""
    output_data_types: str = ""
    output_formats: str = ""
    hf32_eligible: str = ""


@dataclass
class Tasks:
    heads: list[TaskHead]
    head: Indexes
    role: NDArray[np.uint8]
    start_ns: Ticks | None
    """On the profiler's clock. None where the file's start times cannot be used."""
    numbers: Columns
    """`duration_us` and, where known: `device`, `stream`, `task`, `step`, `blocks`, `vector_blocks`,
    `cube_utilization`, and the `event` of a timeline."""
    counters: Columns

    @classmethod
    def of(cls, heads: list[TaskHead], head: Indexes, start_ns: Ticks, numbers: Columns) -> Tasks:
        roles = np.array([task_role(each.name, each.task_type) for each in heads], np.uint8)
        return cls(heads, head, roles[head], start_ns, numbers, {})

    def __len__(self) -> int:
        return len(self.head)

    @property
    def duration_us(self) -> Values:
        return self.numbers["duration_us"]

    @property
    def length(self) -> Ticks:
        return np.rint(self.duration_us * PS_PER_US).astype(np.int64)

    def number(self, name: str) -> Values:
        """NaN where missing."""
        return self.numbers[name] if name in self.numbers else np.full(len(self), np.nan)

    def identifier(self, name: str) -> Indexes:
        """`UNKNOWN` where missing, which the profiler also writes as 2^32 - 1."""
        values = self.number(name)
        return np.where((values >= 0) & (values < 2**31), values, UNKNOWN).astype(np.int32)

    def span(self, origin_ns: int) -> tuple[Ticks, Ticks]:
        """Starts and ends, in ticks. Only for tasks with start times."""
        assert self.start_ns is not None
        start = (self.start_ns - origin_ns) * PS_PER_NS
        return start, start + self.length

    def writable(self) -> Tasks:
        """With its own copy of what readers change in place. The cache's arrays are read-only."""
        return replace(
            self,
            role=self.role.copy(),
            numbers={name: values.copy() for name, values in self.numbers.items()},
            counters={name: values.copy() for name, values in self.counters.items()},
        )

    def take(self, rows: NDArray[np.intp]) -> Tasks:
        """The counters move to the result, so that they are in memory only once."""
        if np.array_equal(rows, np.arange(len(self))):
            return self
        return replace(
            self,
            head=self.head[rows],
            role=self.role[rows],
            start_ns=None if self.start_ns is None else self.start_ns[rows],
            numbers={name: values[rows] for name, values in self.numbers.items()},
            counters={name: self.counters.pop(name)[rows] for name in list(self.counters)},
        )


def plausible_tasks(tasks: Tasks, path: str, log: WarningLog) -> Tasks:
    """Those with a name and a time that can be true, in order of start."""
    is_timed = timed_rows(tasks.start_ns)
    if is_timed is None:
        message = tr(
            "Start times are missing or were rounded, as by a spreadsheet: there is no timeline, and no idle "
            "time."
        )
        log.warn("start_times_unusable", message)
        tasks.start_ns, is_timed = None, np.ones(len(tasks), bool)
    is_named = np.array([bool(head.name) for head in tasks.heads], bool)[tasks.head]
    rows = np.flatnonzero(
        is_named & is_timed & (tasks.duration_us >= 0) & (tasks.duration_us < LONGEST_NS / NS_PER_US)
    )
    if not len(rows):
        raise InputError(path, tr("lists no task with a name and a duration"))
    if dropped := len(tasks) - len(rows):
        message = trn(
            "Left out: {count} task without a name or a plausible time.",
            "Left out: {count} tasks without a name or a plausible time.",
            dropped,
        )
        log.warn("tasks_dropped", message, dropped)
    if (devices := len(unique(tasks.identifier("device")))) > limits.DEVICES:
        reason = tr(
            "names {count} devices, more than the limit of {limit}", count=devices, limit=limits.DEVICES
        )
        raise InputError(path, reason)
    if tasks.start_ns is not None:
        rows = rows[np.argsort(tasks.start_ns[rows], kind="stable")]
    return tasks.take(rows)


def timed_rows(start: Ticks | None) -> Mask | None:
    """Which of these nanoseconds are real start times. None if too few are."""
    if start is None or not len(start):
        return None
    is_timed, later = start != NO_TIME, start[start > 0]
    # A task whose start was lost has 0. The clock may count from 1970, or from when the host was started.
    if len(later) and later.min() > max(_SHORTEST_UPTIME_NS, int(np.ptp(later))):
        is_timed &= start != 0
    known = start[is_timed]
    is_constant = len(known) > 1 and not known.any()
    if 2 * len(known) < len(start) or is_constant:
        return None
    median = np.partition(known, len(known) // 2)[len(known) // 2]
    return is_timed & (np.abs(np.where(is_timed, start, median) - median) < LONGEST_NS)


def working_tasks(tasks: Tasks) -> Tasks:
    """Kernels and collectives. Where no collective is recorded, its helper or its transfers stand for it."""
    role = tasks.role
    is_transfer = _is_transfer(tasks)
    stands_in = (role == TaskRole.HELPER) | is_transfer
    if stands_in.any() and tasks.start_ns is not None:
        start, end = tasks.span(int(tasks.start_ns[0]))
        collectives = Intervals.merged(start[role == TaskRole.COLLECTIVE], end[role == TaskRole.COLLECTIVE])
        stands_in &= collectives.covered_until(end) == collectives.covered_until(start)
        # Transfers that lie between recorded collectives are not a collective's.
        stands_in &= ~is_transfer | (not len(collectives))
    elif (role == TaskRole.COLLECTIVE).any():
        stands_in[:] = False
    role[stands_in & is_transfer] = TaskRole.LINK
    role[stands_in & ~is_transfer] = TaskRole.COLLECTIVE
    return tasks.take(np.flatnonzero(stands_in | (role <= TaskRole.COLLECTIVE)))


def _is_transfer(tasks: Tasks) -> Mask:
    """A plain copy is a collective's if it is on a stream of such transfers, where no kernel runs."""
    is_link, stream = tasks.role == TaskRole.LINK, tasks.identifier("stream")
    if not is_link.any():
        return is_link
    own_streams = np.setdiff1d(stream[is_link], stream[tasks.role == TaskRole.KERNEL])
    return is_link | ((tasks.role == TaskRole.COPY) & np.isin(stream, own_streams))


def device_indexes(tasks: Tasks) -> tuple[list[int | None], Indexes]:
    """The devices' numbers, and each task's place among them."""
    device = tasks.identifier("device")
    numbers = unique(device)
    known: list[int | None] = [number for number in numbers.tolist() if number != UNKNOWN]
    if len(known) <= 1:  # Rows that name no device belong to the only one.
        return known or [None], np.zeros(len(tasks), np.int32)
    return [None] * (len(numbers) - len(known)) + known, np.searchsorted(numbers, device).astype(np.int32)
