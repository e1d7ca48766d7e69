"""Why the time changed: the same figures of both runs, each pair from one source and in one unit."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from msgspec import Struct

from npu_tui.analysis.bubbles import IDLE
from npu_tui.analysis.cores import cores_at_work
from npu_tui.analysis.kernel import KernelStats
from npu_tui.analysis.memory import MemoryUse
from npu_tui.analysis.occupancy import SideLoad, Source
from npu_tui.analysis.run import RunSplit
from npu_tui.model.arrays import known_median
from npu_tui.model.capture import Kernel
from npu_tui.model.language import marked, tr
from npu_tui.model.pipes import BUBBLE_CAUSES, PIPES, SIDES, Side
from npu_tui.model.trace import Trace

ChangeUnit = Literal["count", "us", "cycles", "pct", "bytes"]
_EDGES = {
    "GM>CORE": ("read", marked("read by the cores")),
    "CORE>GM": ("written", marked("written by the cores")),
    "GM>L2": ("read_past_l2", marked("read from memory, past L2")),
    "L1>L0A": ("l1_to_l0a", marked("L1 to L0A")),
    "L1>L0B": ("l1_to_l0b", marked("L1 to L0B")),
}
CAUSE_KEY = "idle_while."
"""Begins the keys of the rows that add up to the main pipe's idle share."""


class _Figure(Struct, frozen=True):
    name: str
    unit: ChangeUnit
    value: float | None


Figures = dict[str, _Figure]


class FigureChange(Struct, frozen=True):
    key: str
    """The same for any data, and in every language."""
    name: str
    unit: ChangeUnit
    base: float | None
    new: float | None


class PipeChange(Struct, frozen=True):
    side: Side
    pipe: str
    time: FigureChange
    """The mean busy time of a working core."""
    busy_pct: FigureChange


class LoneLanes(Struct, frozen=True):
    """A lane is `core/lane`; a core that the other trace lacks is named alone."""

    base: tuple[str, ...] = ()
    new: tuple[str, ...] = ()


class Changes(Struct, frozen=True, kw_only=True):
    source: Source | None
    """Of `cores` and `pipes`."""
    cores: tuple[FigureChange, ...]
    pipes: tuple[PipeChange, ...]
    bubbles: tuple[FigureChange, ...]
    """Of the core that `report` explains."""
    memory: tuple[FigureChange, ...]
    lone_lanes: LoneLanes
    bubble_cores: tuple[str | None, str | None]
    """Whose `bubbles` they are, in the baseline and the new run."""


def _side_by_side(base: Figures, new: Figures) -> tuple[FigureChange, ...]:
    """A figure that is nothing on both runs is left out."""
    changes = []
    for key, figure in (base | new).items():
        ours, theirs = (
            side[key].value if key in side and side[key].unit == figure.unit else None for side in (base, new)
        )
        if ours or theirs:
            changes.append(FigureChange(key, figure.name, figure.unit, ours, theirs))
    return tuple(changes)


def _loads(stats: KernelStats, source: Source | None) -> dict[Side, SideLoad]:
    counters = stats.kernel.counters
    if source is None or (source == "counters" and counters and counters.distrust):
        return {}
    return {load.side: load for load in stats.active(source)}


def _shared_source(base: KernelStats, new: KernelStats) -> Source | None:
    sources: tuple[Source, ...] = ("counters", "trace")
    sides_with = {source: sum(bool(_loads(stats, source)) for stats in (base, new)) for source in sources}
    best = max(sources, key=lambda source: sides_with[source])
    return best if sides_with[best] else None


def _working_cores(kernel: Kernel, load: SideLoad) -> float | None:
    sampled = load.source == "trace" and kernel.trace and (kernel.trace.sampled or kernel.untraced_cores)
    cores = None if sampled else cores_at_work(kernel, load)
    return None if cores is None else float(cores)


def _rows_per_core(kernel: Kernel, load: SideLoad) -> float | None:
    """Above 1 where blocks run in waves: a row's time is then not a core's."""
    if load.rows_are == "launches":
        return 1
    cores = cores_at_work(kernel, load)
    return int(load.working.sum()) / cores if cores else None


def _core_time(load: SideLoad) -> float | None:
    """A launch's cycles are a sum over its cores, and so are no time of any core."""
    return None if (load.rows_are, load.unit) == ("launches", "cycles") else load.longest or None


def _core_figures(stats: KernelStats, source: Source | None) -> Figures:
    kernel = stats.kernel
    figures = {"blocks": _Figure(tr("blocks"), "count", kernel.blocks or None)}
    for side, load in _loads(stats, source).items():
        name = tr("working {side} cores", side=side)
        figures[f"working_cores.{side}"] = _Figure(name, "count", _working_cores(kernel, load))
        if _rows_per_core(kernel, load) == 1:
            key, name = f"longest_core.{side}", tr("longest {side} core", side=side)
        else:
            key, name = f"longest_block.{side}", tr("longest {side} block", side=side)
        figures[key] = _Figure(name, load.unit, _core_time(load))
    return figures


def _busy_time(kernel: Kernel, load: SideLoad | None, pipe: str) -> float | None:
    if load is None or not _core_time(load) or (waves := _rows_per_core(kernel, load)) is None:
        return None
    if pipe not in load.share:
        return _busy_pct(load, pipe)
    times = load.share[pipe] * load.time
    if load.rows_are == "launches":
        return known_median(times)
    known = times[load.working & np.isfinite(times)]
    return float(waves * known.mean()) if len(known) else None


def _busy_pct(load: SideLoad | None, pipe: str) -> float | None:
    # A pipe with no events did no work; one with no counter was not measured.
    return None if load is None else load.busy_pct.get(pipe, 0.0 if load.source == "trace" else None)


def _pipes(base: KernelStats, new: KernelStats, source: Source | None) -> Iterator[PipeChange]:
    base_loads, new_loads = _loads(base, source), _loads(new, source)
    for side in SIDES:
        ours, theirs = base_loads.get(side), new_loads.get(side)
        if (first := ours or theirs) is None:
            continue
        alike = theirs is None or (theirs.unit, theirs.rows_are) == (first.unit, first.rows_are)
        for pipe in PIPES:
            busy = FigureChange(
                f"busy_pct.{side}.{pipe}", pipe, "pct", _busy_pct(ours, pipe), _busy_pct(theirs, pipe)
            )
            if not (busy.base or busy.new):
                continue
            before = _busy_time(base.kernel, ours, pipe) if alike else None
            after = _busy_time(new.kernel, theirs, pipe) if alike else None
            time = FigureChange(f"time.{side}.{pipe}", pipe, first.unit, before, after)
            yield PipeChange(side, pipe, time, busy)


def _bubble_figures(stats: KernelStats, idle: str) -> Figures:
    core = stats.shown_core
    if core is None or core.main_pipe is None:
        return {}
    causes = {cause: tr("while {pipe} runs", pipe=cause) for cause in BUBBLE_CAUSES} | {
        IDLE: tr("while nothing runs")
    }
    figures = {"main_idle": _Figure(idle, "pct", core.bubble_pct)}
    for cause, name in causes.items():
        figures[CAUSE_KEY + cause] = _Figure(name, "pct", 100 * core.bubbles.get(cause, 0) / core.span)
    figures["overlap"] = _Figure(tr("overlap with MTE2"), "pct", core.overlap_pct)
    figures["hidden"] = _Figure(tr("hidden"), "pct", core.hidden_pct)
    return figures


def _memory_figures(use: MemoryUse | None) -> Figures:
    if use is None:
        return {}
    figures = {}
    for edge, (key, name) in _EDGES.items():
        moved = [each.bytes for each in use.edges if each.edge == edge and not each.estimated]
        figures[key] = _Figure(tr(name), "bytes", sum(moved) if moved else None)
    figures["l2_hit"] = _Figure(tr("L2 hit rate"), "pct", use.l2_hit_pct)
    return figures


def _lone(trace: Trace, other: Trace) -> tuple[str, ...]:
    theirs = {core.name: {lane.name for lane in core.lanes} for core in other.cores}
    return tuple(
        dict.fromkeys(
            f"{core.name}/{lane.name}" if core.name in theirs else core.name
            for core, lane in trace.lanes()
            if lane.name not in theirs.get(core.name, ())
        )
    )


def explain(base: KernelStats, new: KernelStats) -> Changes:
    source, ours, theirs = _shared_source(base, new), base.kernel.trace, new.kernel.trace
    first, second = base.shown_core, new.shown_core
    mains = {core.main_pipe for core in (first, second) if core and core.main_pipe}
    idle = tr("{pipe} idle", pipe=mains.pop()) if len(mains) == 1 else tr("main pipe idle")
    return Changes(
        source=source,
        cores=_side_by_side(_core_figures(base, source), _core_figures(new, source)),
        pipes=tuple(_pipes(base, new, source)),
        bubbles=_side_by_side(_bubble_figures(base, idle), _bubble_figures(new, idle)),
        bubble_cores=(first.name if first else None, second.name if second else None),
        memory=_side_by_side(_memory_figures(base.memory), _memory_figures(new.memory)),
        lone_lanes=LoneLanes(_lone(ours, theirs), _lone(theirs, ours)) if ours and theirs else LoneLanes(),
    )


def _run_figures(split: RunSplit) -> Figures:
    return {
        "span": _Figure(tr("span"), "us", split.span_us),
        "compute": _Figure(tr("compute"), "pct", split.compute_pct),
        "exposed_communication": _Figure(tr("exposed communication"), "pct", split.communication_pct),
        "idle": _Figure(tr("idle"), "pct", split.idle_pct),
    }


def explain_runs(base: RunSplit | None, new: RunSplit | None) -> tuple[FigureChange, ...]:
    return _side_by_side(_run_figures(base), _run_figures(new)) if base and new else ()
