"""Groups tasks into kernels, each with its launches, counters and hardware."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import zip_longest
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from npu_tui.model.application import UNKNOWN
from npu_tui.model.capture import Kernel, Tensor
from npu_tui.model.chips import Chip
from npu_tui.model.counters import Counters, Values
from npu_tui.model.language import tr
from npu_tui.model.trace import Indexes
from npu_tui.model.warnings import CaptureWarning
from npu_tui.readers.application.hardware import StatedHardware
from npu_tui.readers.application.identity import Identities, identify
from npu_tui.readers.application.task_counters import PYPTO, TaskCounters, own_columns
from npu_tui.readers.application.tasks import Mask, TaskHead, Tasks
from npu_tui.readers.dialects.application import TaskRole
from npu_tui.readers.kernel.profile import numbered
from npu_tui.readers.tables.counter_columns import is_used

_KINDS = (
    (r"^(HCCL|COMMUNICATION)$", "communication"),
    (r"AI_?CPU", "aicpu"),
    (r"MIX", "mix"),
    (r"AI_VECTOR|AIVEC|^AIV$", "vector"),
    (r"AI_?CORE", "cube"),
)


class Grouped(NamedTuple):
    kernels: tuple[Kernel, ...]
    """The largest total time first."""
    kernel: Indexes
    """For each task, as is `counted`."""
    counted: Mask


def group_kernels(
    tasks: Tasks, listed: Mask, gaps_us: Values, beside_us: Values, stated: StatedHardware, chip: Chip | None
) -> Grouped:
    """Of the `listed` tasks. Their counters move to the kernels."""
    identities = identify(tasks)
    group, counted = identities.group, listed.copy()
    gaps_us = _fold_pypto(tasks, group, counted, gaps_us)
    rows = np.flatnonzero(counted)
    if not len(rows):
        return Grouped((), np.full(len(tasks), UNKNOWN, np.int32), counted)
    rows = rows[np.argsort(group[rows], kind="stable")]
    firsts = np.flatnonzero(np.diff(group[rows], prepend=-1))
    groups, own = group[rows[firsts]], tasks.take(rows)
    counters = TaskCounters(own, firsts, stated, chip)
    kernels = _kernels(own, identities, firsts, gaps_us[rows], np.bincount(group)[groups], counters)
    if len(beside_us):
        for each, own_us in zip(kernels, np.split(beside_us[rows], firsts[1:]), strict=True):
            each.beside_us = own_us
    ranked = np.lexsort((rows[firsts], -np.add.reduceat(own.duration_us, firsts)))
    place = np.full(group.max() + 1, UNKNOWN, np.int32)
    place[groups[ranked]] = np.arange(len(ranked))
    kernel = np.where(listed, place[group], UNKNOWN).astype(np.int32)
    return Grouped(numbered([kernels[index] for index in ranked.tolist()]), kernel, counted)


def _fold_pypto(tasks: Tasks, group: Indexes, counted: Mask, gaps_us: Values) -> Values:
    """A launch is two AI CPU tasks and an AI core task that overlap. Only the last stays `counted`.

    The others join its `group`, though they may lack its tensors, and the time before them is its gap.
    """
    names = {head.name for head in tasks.heads if head.name.startswith(PYPTO)}
    if not names:
        return gaps_us
    gaps_us, on_core = gaps_us.copy(), _ran_on_core(tasks)
    for name in names:
        rows = np.flatnonzero(np.array([head.name == name for head in tasks.heads])[tasks.head])
        if not len(rows):
            continue
        is_main = on_core[rows] if on_core[rows].any() else _last_of_each_launch(tasks, rows)
        main = rows[is_main]
        group[rows] = group[main[np.searchsorted(main, rows).clip(max=len(main) - 1)]]
        counted[rows] = is_main
        if tasks.start_ns is not None:
            gaps_us[main] = np.diff(np.nancumsum(gaps_us[rows])[is_main], prepend=np.nan)
    return gaps_us


def _ran_on_core(tasks: Tasks) -> Mask:
    by_type = np.array([kind_of(head.task_type) in ("mix", "cube", "vector") for head in tasks.heads])
    by_counters = [is_used(own, len(tasks)) for own in own_columns(tasks).values()]
    return np.logical_or.reduce([by_type[tasks.head], *by_counters])


def _last_of_each_launch(tasks: Tasks, rows: NDArray[np.intp]) -> Mask:
    """Where nothing says which row ran on an AI core: it is the last of those that overlap."""
    if tasks.start_ns is None:
        return np.arange(len(rows)) % 3 == min(2, len(rows) - 1)
    start, end = tasks.span(int(tasks.start_ns[0]))
    return np.append(start[rows][1:] >= np.maximum.accumulate(end[rows])[:-1], True)


class _Range(NamedTuple):
    """Of a column, for each kernel. NaN if any of its launches lacks the value."""

    least: list[float]
    most: list[float]
    values: Values

    @classmethod
    def of(cls, values: Values, firsts: NDArray[np.intp]) -> _Range:
        return cls(
            np.minimum.reduceat(values, firsts).tolist(), np.maximum.reduceat(values, firsts).tolist(), values
        )

    def typical(self, index: int, rows: slice) -> int | None:
        middle = self.least[index]
        if middle < self.most[index]:
            middle = np.sort(self.values[rows])[(rows.stop - rows.start) // 2]
        return int(middle) if 0 < middle < 2**31 else None


def _kernels(
    tasks: Tasks,
    identities: Identities,
    firsts: NDArray[np.intp],
    gaps_us: Values,
    sizes: NDArray[np.intp],
    table: TaskCounters,
) -> list[Kernel]:
    """`sizes` also count the rows that were folded into a launch."""
    blocks, vector_blocks, devices = (
        _Range.of(tasks.number(name), firsts) for name in ("blocks", "vector_blocks", "device")
    )
    hardware, duration_us, bounds = table.hardware, tasks.duration_us, [*firsts.tolist(), len(tasks)]
    heads, roles = tasks.head[firsts].tolist(), tasks.role[firsts].tolist()
    kernels = []
    for index, size in enumerate(sizes.tolist()):
        rows, head = slice(bounds[index], bounds[index + 1]), tasks.heads[heads[index]]
        launches, device = rows.stop - rows.start, devices.least[index]
        counters, warnings = table.of_kernel(index, rows, head)
        kind = _kind(head, counters)
        if roles[index] != TaskRole.KERNEL:
            # Dispatch and combine have counters, but those mostly count their waiting.
            kind, counters, warnings = "communication", None, []
        if head.name.startswith(PYPTO):
            warnings[:0] = [_pypto_rows(size, launches)] if size > launches else []
        else:
            warnings += _level_warnings(blocks.most[index], counters)
        kernels.append(
            Kernel(
                name=identities.names[heads[index]],
                node_names=identities.node_names[heads[index]],
                kind=kind,
                operator=head.operator or None,
                tensors=_tensors("input", *head[3:6]) + _tensors("output", *head[6:9]),
                allows_hf32=head.hf32_eligible.upper() == "YES",
                chip=hardware.chip,
                mode="board",
                device=int(device) if 0 <= device == devices.most[index] else None,
                blocks=blocks.typical(index, rows),
                vector_blocks=vector_blocks.typical(index, rows)
                if "mix" in (kind, kind_of(head.task_type))
                else None,
                clock_mhz=hardware.clock_mhz,
                rated_mhz=hardware.rated_mhz,
                launches=launches,
                durations_us=duration_us[rows],
                timing="application profile",
                gaps_us=gaps_us[rows],
                counters=counters,
                warnings=tuple(warnings),
            )
        )
    return kernels


def _pypto_rows(rows: int, launches: int) -> CaptureWarning:
    message = tr(
        "PyPTO: {rows} overlapping rows are {launches} launches. The duration is the AI core task's, which "
        "includes waiting for the scheduler.",
        rows=f"{rows:,}",
        launches=f"{launches:,}",
    )
    return CaptureWarning("pypto_rows", message)


def _level_warnings(blocks: float, counters: Counters | None) -> list[CaptureWarning]:
    if counters and blocks == 0:
        message = tr(
            "Block count and pipe times are 0, as at the lowest profiling level: only ratios are known, "
            "and no core count or shape. Collect with --task-time=l1."
        )
        return [CaptureWarning("no_task_details", message)]
    return []


def _kind(head: TaskHead, counters: Counters | None) -> str | None:
    """The counters decide where there are any: an AI_CORE task may run only on vector cores."""
    if head.name.startswith(PYPTO):
        return "mix"
    if counters:
        return "mix" if len(counters.sides) > 1 else counters.sides[0].side
    return kind_of(head.task_type)


@lru_cache(256)
def kind_of(task_type: str) -> str | None:
    if task_type.lower() in ("", "other"):
        return None
    return next((kind for pattern, kind in _KINDS if re.search(pattern, task_type.upper())), "other")


@lru_cache(4096)
def _tensors(role: Literal["input", "output"], shapes: str, types: str, formats: str) -> tuple[Tensor, ...]:
    shapes = shapes.replace(" ", "").replace(",", "x")
    lists = [text.strip('"').split(";") if text else [] for text in (shapes, types, formats)]
    return tuple(
        Tensor(role, shape, dtype.removeprefix("DT_"), layout.removeprefix("FORMAT_"))
        for shape, dtype, layout in zip_longest(*lists, fillvalue="")
    )
