"""Joins the runs of one program that each collected another group of counters.

msprof collects one group in a run. So scripts, such as the ops-tune workbench's, run the program once for
each group, into folders that differ in the group's name, such as `PROF_L2Cache_<time>`.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import filterfalse
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from npu_tui.model.arrays import median
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.counters import Counters, SideCounters, Values
from npu_tui.model.regex import Regex
from npu_tui.model.tables import Table
from npu_tui.model.warnings import distinct
from npu_tui.readers.discovery.layout import MADE_BY_PROFILER
from npu_tui.readers.tables.counter_columns import SECTIONS

_GROUPS = (*SECTIONS, "MemoryAccess", "MemoryDetail", "TaskDuration")
"""The first that is there leads: its durations and its timeline are the ones shown."""
_GROUP = Regex(rf"(?<![a-z])({'|'.join(_GROUPS)})(?![a-z0-9])", re.IGNORECASE)
_ORDER = [group.lower() for group in _GROUPS]
_TIME = Regex(r"\d{8}[_-]?\d{6,9}")
_LEVELS_NAMED = 4
"""How far above a capture its group may be named."""
_SAME_CODE_RATIO = 1.25
"""Runs whose longest kernel differs by more, and whose folders have different times, are of other code."""


class _GroupRun(NamedTuple):
    capture: Capture
    parent: str
    folder: str
    group: str

    @property
    def time(self) -> tuple[str, ...]:
        return tuple(_TIME.findall(self.folder))

    @property
    def other_words(self) -> tuple[str, ...]:
        """Its path from the group's folder down, without the group, times and the profiler's own names."""
        below = os.path.relpath(self.capture.path, os.path.join(self.parent, self.folder)).split("/")
        names = [self.folder, *filterfalse(MADE_BY_PROFILER.fullmatch, below)]
        return tuple(_TIME.sub("", _GROUP.sub("", name)) for name in names)

    @property
    def longest(self) -> Kernel:
        return max(self.capture.kernels, key=lambda kernel: kernel.total_us or 0)


def join_counter_groups(captures: Sequence[Capture]) -> list[Capture]:
    """In the same order. Each set of runs becomes one capture, in the place of its leading run."""
    programs: dict[object, list[_GroupRun]] = defaultdict(list)
    for capture in captures:
        if run := _group_run(capture):
            programs[run.parent, run.other_words, _identity(run.longest)].append(run)
    if not programs:
        return list(captures)
    kept: dict[Capture, Capture] = {capture: capture for capture in captures}
    for runs in programs.values():
        for lead, *others in _collections(runs):
            kept[lead.capture] = _joined(lead, others)
            for other in others:
                del kept[other.capture]
    return _at_their_parents(kept)


def _group_run(capture: Capture) -> _GroupRun | None:
    parent = capture.path
    for _ in range(_LEVELS_NAMED):
        parent, folder = os.path.split(parent)
        if capture.kernels and (match := _GROUP.search(folder)):
            return _GroupRun(capture, parent, folder, match[1].lower())
    return None


def _identity(kernel: Kernel) -> tuple[object, ...]:
    return kernel.name, kernel.tensors, kernel.blocks, kernel.device, kernel.timing


def _collections(runs: list[_GroupRun]) -> list[list[_GroupRun]]:
    """The sets of two or more runs that have each group once, with the leading run first."""
    runs = sorted(runs, key=lambda run: _ORDER.index(run.group))
    durations_us = [run.longest.duration_us or 0 for run in runs]
    if _has_each_group_once(runs) and max(durations_us) <= _SAME_CODE_RATIO * min(durations_us):
        return [runs]
    by_time = defaultdict(list)
    for run in runs:
        if run.time:
            by_time[run.time].append(run)
    return list(filter(_has_each_group_once, by_time.values()))


def _has_each_group_once(runs: list[_GroupRun]) -> bool:
    return len({run.group for run in runs}) == len(runs) > 1


def _at_their_parents(kept: Mapping[Capture, Capture]) -> list[Capture]:
    """A joined capture is the folder that holds its runs, unless that folder holds another capture too."""
    held = Counter(str(parent) for lead in kept for parent in PurePosixPath(lead.path).parents)
    for lead, capture in kept.items():
        if capture is not lead and (run := _group_run(lead)) and held[run.parent] == 1:
            capture.path = run.parent
    return list(kept.values())


def _joined(lead: _GroupRun, others: Sequence[_GroupRun]) -> Capture:
    kernels, tables = lead.capture.kernels, list(lead.capture.tables)
    for other in others:
        counterparts = dict(zip(_numbered(other.capture.kernels), other.capture.kernels, strict=True))
        matched = map(counterparts.get, _numbered(kernels))
        kernels = tuple(map(_with_counters_of, kernels, matched))
        tables += [Table(f"{other.folder}/{table.title}", table.load) for table in other.capture.tables]
    captures = [run.capture for run in (lead, *others)]
    return replace(
        lead.capture,
        kernels=kernels,
        tables=tuple(tables),
        synthetic=any(capture.synthetic for capture in captures),
        warnings=distinct(warning for capture in captures for warning in capture.warnings),
    )


def _numbered(kernels: Sequence[Kernel]) -> list[tuple[object, int]]:
    """A kernel profile lists each launch as a kernel, so alike ones are matched in order."""
    seen: dict[object, int] = defaultdict(int)
    keys: list[tuple[object, int]] = []
    for identity in map(_identity, kernels):
        keys.append((identity, seen[identity]))
        seen[identity] += 1
    return keys


def _with_counters_of(kernel: Kernel, other: Kernel | None) -> Kernel:
    if other is None or other.counters is None:
        return kernel
    kernel = replace(kernel, warnings=distinct((*kernel.warnings, *other.warnings)))
    if other.counters.distrust:
        return kernel
    counters = kernel.counters or _no_counters(other.counters, kernel.launches)
    sides = tuple(_with_columns_of(side, other.counters.side(side.side)) for side in counters.sides)
    return replace(
        kernel,
        chip=kernel.chip or other.chip,
        counters=replace(counters, sides=sides, sections=counters.sections | other.counters.sections),
        rooflines=kernel.rooflines or other.rooflines,
        tables=(*kernel.tables, *other.tables),
    )


def _no_counters(like: Counters, launches: int) -> Counters:
    """To add to, for a kernel whose leading run has none."""
    if like.rows_are == "blocks":
        return like
    unknown = np.full(launches, np.nan)
    sides = tuple(
        replace(side, time_us=unknown, cycles=unknown, share={}, traffic={}, metrics={})
        for side in like.sides
    )
    return replace(like, sides=sides)


def _with_columns_of(side: SideCounters, other: SideCounters | None) -> SideCounters:
    if other is None or other.labels != side.labels:
        return side

    def joined(own: Mapping[str, Values], added: Mapping[str, Values]) -> dict[str, Values]:
        return {name: _for_rows(values, len(side)) for name, values in added.items()} | dict(own)

    return replace(
        side,
        share=joined(side.share, other.share),
        traffic=joined(side.traffic, other.traffic),
        metrics=joined(side.metrics, other.metrics),
        traffic_uncertain=side.traffic_uncertain or other.traffic_uncertain,
    )


def _for_rows(values: Values, rows: int) -> Values:
    """Where the other run recorded more or fewer launches, each gets that run's median."""
    if len(values) == rows:
        return values
    known = values[~np.isnan(values)]
    return np.full(rows, median(known) if len(known) else np.nan)
