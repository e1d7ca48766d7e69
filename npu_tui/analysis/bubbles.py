"""Busy time, bubbles and overlap of each core of a trace. docs/definitions.md defines the figures."""

from collections.abc import Iterable
from itertools import combinations
from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.intervals import clip, gaps, shared, union
from npu_tui.model.intervals import Intervals, Ticks
from npu_tui.model.language import tr
from npu_tui.model.pipes import BUBBLE_CAUSES, COMPUTE_PIPES, Side
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.trace import Core, Indexes, Kind, Lane, Trace

Window = tuple[int, int]
IDLE = "idle"
OTHER_CORE = "another core"
LARGEST_KEPT = 100
_SIDE_OF: dict[str | None, Side] = {"CUBE": "cube", "VECTOR": "vector"}


class Bubble(Struct, frozen=True):
    """One gap of the main pipe."""

    start: int
    end: int
    phase: Literal["fill", "inner", "drain"]
    cause: str
    """The pipe that takes the most of it, in the order of `BUBBLE_CAUSES`, or `idle`. An inference."""
    waits_for: str | None
    """The pipe that the main pipe's last wait in it names, where the trace has flags."""

    @property
    def length(self) -> int:
        return self.end - self.start


def inner_first(bubbles: Iterable[Bubble]) -> list[Bubble]:
    """Every pipeline has to fill and drain. A gap between two tiles is what shows a fault."""
    return sorted(bubbles, key=lambda bubble: bubble.phase != "inner")


class CoreStats(Struct, frozen=True, kw_only=True):
    """Times are in the trace's ticks."""

    name: str
    side: Side | None
    start: int
    end: int
    busy: dict[str, int]
    """By pipe, in data-flow order; only pipes that work."""
    active: dict[str, int]
    """By pipe: from its first work to its last."""
    main_pipe: str | None
    bubbles: dict[str, int] = {}
    waits: dict[str, int] | None = None
    bubble_count: int = 0
    largest: tuple[Bubble, ...] = ()
    """The longest bubbles, longest first."""
    overlaps: dict[str, dict[str, int]] = {}
    """For two pipes, in either order: how long both work."""

    @property
    def span(self) -> int:
        return self.end - self.start

    @property
    def bubble_pct(self) -> float | None:
        return None if self.main_pipe is None else 100 * (self.span - self.busy[self.main_pipe]) / self.span

    @property
    def overlap_pct(self) -> float | None:
        if self.main_pipe is None or self.hidden_pct is None:
            return None
        both = self.overlaps[self.main_pipe]["MTE2"]
        return 100 * both / (self.busy[self.main_pipe] + self.busy["MTE2"] - both)

    @property
    def hidden_pct(self) -> float | None:
        return None if self.main_pipe is None else self.hidden_between(self.main_pipe, "MTE2")

    def hidden_between(self, first: str, second: str) -> float | None:
        """The share of the less busy pipe's work that runs beside the other's."""
        if first == second or not self.busy.get(first) or not self.busy.get(second):
            return None
        return 100 * self.overlaps[first][second] / min(self.busy[first], self.busy[second])

    def busy_pct(self, pipe: str) -> float:
        return 100 * self.busy.get(pipe, 0) / self.span


def trace_stats(
    trace: Trace, window: Window | None = None, monitor: Monitor = UNWATCHED
) -> tuple[CoreStats, ...]:
    """The cores on which a pipe works. A window narrows each core's span to the part inside it."""
    stats = []
    for index, core in enumerate(trace.cores):
        monitor.step(tr("Finding bubbles"), index / len(trace.cores))
        if each := core_stats(trace, core, window):
            stats.append(each)
    return tuple(stats)


def core_stats(trace: Trace, core: Core, window: Window | None = None) -> CoreStats | None:
    whole = {pipe: lane.busy for pipe, lane in core.pipes.items() if len(lane.busy)}
    if not whole:
        return None
    start, end = min(int(b.start[0]) for b in whole.values()), max(int(b.end[-1]) for b in whole.values())
    span = (start, end)
    # The main pipe is the core's, so that a range over a bubble still calls it one.
    main = max((pipe for pipe in COMPUTE_PIPES if pipe in whole), key=lambda p: whole[p].total, default=None)
    busy = whole
    if window is not None:
        start, end = max(start, window[0]), min(end, window[1])
        if end <= start:
            return None
        clipped = {pipe: clip(intervals, start, end) for pipe, intervals in whole.items()}
        busy = {pipe: intervals for pipe, intervals in clipped.items() if len(intervals) or pipe == main}

    stats = CoreStats(
        name=core.name,
        side=core.side or _SIDE_OF.get(main),
        start=start,
        end=end,
        busy={pipe: intervals.total for pipe, intervals in busy.items()},
        active={pipe: int(b.end[-1] - b.start[0]) if len(b) else 0 for pipe, b in busy.items()},
        main_pipe=main,
        overlaps=_overlaps(busy),
    )
    if main is None:
        return stats
    idle = _Idle(trace, core, main, busy, (start, end), span)
    return replace(
        stats,
        bubbles=idle.by_cause(),
        waits=idle.by_wait(),
        bubble_count=len(idle.gaps),
        largest=idle.largest(),
    )


def _overlaps(busy: dict[str, Intervals]) -> dict[str, dict[str, int]]:
    overlaps: dict[str, dict[str, int]] = {pipe: {} for pipe in busy}
    for first, second in combinations(busy, 2):
        overlaps[first][second] = overlaps[second][first] = shared(busy[first], busy[second])
    return overlaps


class _Idle:
    """The gaps of a main pipe, and what happens in them."""

    def __init__(
        self, trace: Trace, core: Core, pipe: str, busy: dict[str, Intervals], window: Window, span: Window
    ) -> None:
        self._main = main = core.pipes[pipe]
        self.gaps = gaps(busy[main.name], *window)
        # Each cause takes what it adds to the union of the main pipe and the causes before it.
        self._taken: dict[str, Ticks] = {}
        covered, taken_before = busy[main.name], np.zeros(len(self.gaps), np.int64)
        for cause in (cause for cause in BUBBLE_CAUSES if cause in busy):
            covered = union((covered, busy[cause]))
            taken = covered.covered_until(self.gaps.end) - covered.covered_until(self.gaps.start)
            self._taken[cause], taken_before = taken - taken_before, taken
        self._taken[IDLE] = self.gaps.end - self.gaps.start - taken_before
        # A bubble that the window cuts is still ended by the wait that ends all of it.
        whole = gaps(main.busy, *span)
        first = int(np.searchsorted(whole.end, window[0], "right"))
        own = slice(first, first + len(self.gaps))
        start, end = whole.start[own], whole.end[own]
        self._sources, self._awaited = _awaited_pipes(trace, main, start, end)
        if OTHER_CORE in self._sources:
            # A wait for another core holds up the whole core, and its own pipes then end the gap.
            held = _waits_for_other_cores(trace, core)
            mostly_held = 2 * (held.covered_until(end) - held.covered_until(start)) > end - start
            self._awaited[mostly_held] = self._sources.index(OTHER_CORE)

    def by_cause(self) -> dict[str, int]:
        totals = {cause: int(taken.sum()) for cause, taken in self._taken.items()}
        return {cause: total for cause, total in totals.items() if total}

    def by_wait(self) -> dict[str, int] | None:
        if not self._sources:
            return None
        lengths = self.gaps.end - self.gaps.start
        totals = {
            pipe: int(lengths[self._awaited == index].sum()) for index, pipe in enumerate(self._sources)
        }
        return {pipe: total for pipe, total in totals.items() if total}

    def largest(self) -> tuple[Bubble, ...]:
        longest_first = np.argsort(self.gaps.start - self.gaps.end, kind="stable")[:LARGEST_KEPT]
        return tuple(map(self._bubble, longest_first.tolist()))

    def _phase(self, start: int, end: int) -> Literal["fill", "inner", "drain"]:
        work = self._main.busy
        if end <= work.start[0]:
            return "fill"
        return "drain" if start >= work.end[-1] else "inner"

    def _bubble(self, index: int) -> Bubble:
        start, end = int(self.gaps.start[index]), int(self.gaps.end[index])
        return Bubble(
            start,
            end,
            self._phase(start, end),
            max(self._taken, key=lambda cause: self._taken[cause][index]),
            self._sources[self._awaited[index]] if self._awaited[index] >= 0 else None,
        )


def _waits_for_other_cores(trace: Trace, core: Core) -> Intervals:
    """On any of the core's lanes: A2 records them on FLOWCTRL, which is no pipe."""
    dependencies, events = trace.dependencies, trace.events
    bounds = np.array([core.lanes[0].first, core.lanes[-1].stop], np.int32)
    own = slice(*np.searchsorted(dependencies.flagged, bounds))
    crosses = np.array([flag.cross_core for flag in dependencies.flags])[dependencies.flag[own]]
    waits = dependencies.flagged[own][crosses]
    waits = waits[events.kind[waits] == Kind.WAIT.value]
    return Intervals.merged(events.start[waits], events.end[waits])


def _waits_of(trace: Trace, main: Lane) -> tuple[list[str], Indexes, Ticks]:
    """The pipes that waits can name, the lane's waits, and the index of each one's pipe."""
    dependencies = trace.dependencies
    named = [OTHER_CORE if flag.cross_core else flag.source or "" for flag in dependencies.flags]
    lanes = [lane for _, lane in trace.lanes()] if len(dependencies.link_source) else []
    sources = sorted({*named, *(lane.name for lane in lanes)})
    index = {pipe: at for at, pipe in enumerate(sources)}

    first, stop = np.searchsorted(dependencies.flagged, np.array([main.first, main.stop], np.int32))
    waits = dependencies.flagged[first:stop]
    source = np.array([index[pipe] for pipe in named], np.int64)[dependencies.flag[first:stop]]
    if lanes:
        linked = (dependencies.link_target >= main.first) & (dependencies.link_target < main.stop)
        of_lane = np.searchsorted([lane.first for lane in lanes], dependencies.link_source[linked], "right")
        waits = np.append(waits, dependencies.link_target[linked])
        source = np.append(source, np.array([index[lane.name] for lane in lanes])[of_lane - 1])
    blocked = trace.events.kind[waits] == Kind.WAIT.value
    # Edges that join only work, as the viewer's do, say nothing of waiting.
    return sources if named or blocked.any() else [], waits[blocked], source[blocked]


def _awaited_pipes(trace: Trace, main: Lane, start: Ticks, end: Ticks) -> tuple[list[str], Ticks]:
    """The pipes that waits can name, and for each gap the index of its last wait's pipe, or -1."""
    sources, waits, source = _waits_of(trace, main)
    awaited = np.full(len(start), -1)
    if len(waits):
        order = np.argsort(trace.events.end[waits], kind="stable")
        released = trace.events.end[waits][order]
        last = np.searchsorted(released, end, "right") - 1
        inside = (last >= 0) & (released[last] > start)
        if trace.unit == "us":
            # Rounded times can put a release just after the work that it lets start.
            late = np.minimum(last + 1, len(released) - 1)
            is_late = (late > last) & (released[late] <= end + 2 * int(trace.cycle))
            is_late &= trace.events.start[waits][order][late] <= end
            last, inside = np.where(is_late, late, last), inside | is_late
        awaited[inside] = source[order][last[inside]]
    return sources, awaited
