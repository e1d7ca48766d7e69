"""A trace: columns of events on lanes, grouped in cores, on one time axis."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from enum import IntEnum
from typing import Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from npu_tui.model.files import DataFile
from npu_tui.model.intervals import Intervals, Ticks
from npu_tui.model.pipes import Side
from npu_tui.model.regex import Regex

Indexes = NDArray[np.int32]
Unit = Literal["us", "cycles"]
LaneRole = Literal["pipe", "task", "other"]

PS_PER_US = 1_000_000
_NUMBERED_TASK = Regex(
    r"\d+(?:-\d+)+\((.+)\)"  # 0-0-7-1-2(matmul)
    r"|(.+?)\s*\((?:(?:[a-z]\d+)?t)?\d+\)"  # qk_matmul(r2t4), qk_matmul(4)
    r"|(?:r\d+)?t\d+-(.+)"  # r2t4-qk_matmul
    r"|(.+?)\s*#\d+"  # GEMM#3
)


def task_label(name: str) -> str:
    """A task's name without the id that makes it unique, so that tasks of one kind can be added up."""
    match = _NUMBERED_TASK.fullmatch(name)
    return match[match.lastindex] if match and match.lastindex else name


class Kind(IntEnum):
    """What an event is. Only work counts as busy time."""

    WORK = 0
    WAIT = 1
    """Blocked on a flag. Its end is the release; some dialects record only that last cycle."""
    SYNC = 2
    """Setting a flag, or a barrier."""
    MARK = 3


class Events(Struct, frozen=True, eq=False):
    """One row per event, sorted by lane, then by start, then by order in the file."""

    start: Ticks
    end: Ticks
    kind: NDArray[np.uint8]
    name: Indexes
    """Into `Trace.names`."""
    pc: Indexes
    """Into `Trace.pcs`; 0 is the empty string."""
    code: Indexes
    """Into `Trace.codes`; 0 is the empty string."""
    cover: Indexes
    """The event that ends last among this one and the earlier ones of its lane."""
    serial: Indexes
    """The event's position in its files, for `Trace.chunks`."""

    def __len__(self) -> int:
        return len(self.start)


class Flag(Struct, frozen=True):
    """What a set and a wait have in common. Within a core they pair first in, first out."""

    source: str | None
    """The pipe that sets it."""
    target: str | None
    """The pipe that waits for it."""
    id: str = ""
    cross_core: bool = False
    reach: Literal["side", "siblings", "partners"] | None = None
    """Whom a cross-core set signals, if it says: every core of its side, the vector cores of its group, or
    the other side of its group."""


class Dependencies(Struct, frozen=True, eq=False):
    """What the file says about who waits for whom."""

    flags: tuple[Flag, ...]
    flagged: Indexes
    """Ascending: the events that set (kind SYNC) or wait for (kind WAIT) a flag."""
    flag: Indexes
    """For each of `flagged`, its index in `flags`."""
    link_source: Indexes
    link_target: Indexes
    """Explicit edges, from flows or task lists: the source event ends before the target may."""
    loose_links: int = 0
    """Edges in the file of which an end is missing."""

    def __bool__(self) -> bool:
        return bool(len(self.flagged) or len(self.link_source))


class Lane(Struct, frozen=True, eq=False):
    """Events `first` to `stop - 1`. They may overlap. A pipe's lane bears the pipe's name."""

    name: str
    role: LaneRole
    first: int
    stop: int
    busy: Intervals
    waiting: Intervals


class Core(Struct, frozen=True, eq=False):
    """An AI core or, in a trace of tasks, any group of lanes."""

    name: str
    side: Side | None
    lanes: tuple[Lane, ...]

    @property
    def pipes(self) -> dict[str, Lane]:
        return {lane.name: lane for lane in self.lanes if lane.role == "pipe"}


class CounterTrack(Struct, frozen=True, eq=False):
    """A level over time, such as the tasks that are ready to run. Each value holds until the next time."""

    name: str
    time: Ticks
    """Ascending. Some may lie before the trace's start or after its end."""
    value: NDArray[np.float64]
    in_bytes: bool = False
    is_bandwidth: bool = False
    """The values are bytes a second."""


class Chunks(Struct, frozen=True, eq=False):
    """Where each run of events lies in its file, so that one event's arguments can be read again."""

    files: tuple[DataFile, ...]
    table: NDArray[np.int64]
    """A row per chunk: first serial, index of the file, byte offset, byte length."""


class Trace(Struct, frozen=True, eq=False, kw_only=True):
    """Times are ticks: picoseconds if `unit` is `us`, else cycles."""

    label: str
    """Tells the traces of one kernel apart, such as `replay1`; empty if there is only one."""
    dialect: str
    unit: Unit
    cores: tuple[Core, ...]
    events: Events
    names: tuple[str, ...]
    pcs: tuple[str, ...]
    codes: tuple[str, ...]
    """Call stacks: `file:line` frames joined by newlines, innermost first."""
    dependencies: Dependencies
    start: int
    end: int
    counter_tracks: tuple[CounterTrack, ...] = ()
    sampled: bool = False
    """The profiler traced only some of the cores, so their number means nothing."""
    clock_mhz: float | None = None
    chunks: Chunks | None = None
    cache_key: str | None = None

    @property
    def has_pipes(self) -> bool:
        return any(lane.role == "pipe" for _, lane in self.lanes())

    @property
    def work_span(self) -> int:
        """From the first work on any pipe or task lane to the last; 0 if there is none."""
        busy = [lane.busy for _, lane in self.lanes() if lane.role != "other" and len(lane.busy)]
        return int(max(each.end[-1] for each in busy) - min(each.start[0] for each in busy)) if busy else 0

    @property
    def cycle(self) -> float:
        """Ticks per core cycle; a typical clock stands in for an unknown one. For zoom and tolerances."""
        return 1.0 if self.unit == "cycles" else PS_PER_US / (self.clock_mhz or 1800)

    def in_unit(self, ticks: float) -> float:
        return ticks if self.unit == "cycles" else ticks / PS_PER_US

    def in_us(self, ticks: float) -> float | None:
        if self.unit == "us":
            return ticks / PS_PER_US
        return ticks / self.clock_mhz if self.clock_mhz else None

    def lanes(self) -> Iterator[tuple[Core, Lane]]:
        """Every lane, in the order of the event columns."""
        return ((core, lane) for core in self.cores for lane in core.lanes)

    def lane_numbers(self, events: NDArray[np.integer]) -> NDArray[np.intp]:
        """For each event, its lane's place in `lanes`."""
        firsts = np.array([lane.first for _, lane in self.lanes()], np.int32)
        return np.searchsorted(firsts, events, "right") - 1

    def core_named(self, name: str) -> Core:
        return next(core for core in self.cores if core.name == name)

    def lane_of(self, event: int) -> tuple[Core, Lane]:
        core = self.cores[bisect_right(self.cores, event, key=lambda core: core.lanes[0].first) - 1]
        return core, core.lanes[bisect_right(core.lanes, event, key=lambda lane: lane.first) - 1]

    def name_of(self, event: int) -> str:
        return self.names[self.events.name[event]]

    def flag_of(self, event: int) -> Flag | None:
        flagged = self.dependencies.flagged
        at = int(np.searchsorted(flagged, np.int32(event)))
        found = at < len(flagged) and flagged[at] == event
        return self.dependencies.flags[self.dependencies.flag[at]] if found else None
