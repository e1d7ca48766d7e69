"""Why the time changed: the same figures of both sides, each pair from one source and in one unit."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
from msgspec import Struct

from npu_tui.analysis.bubbles import IDLE
from npu_tui.analysis.cores import cores_at_work
from npu_tui.analysis.kernel import KernelStats
from npu_tui.analysis.memory import memory_use
from npu_tui.analysis.occupancy import SideLoad, Source
from npu_tui.analysis.run import split_run
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.pipes import BUBBLE_CAUSES, PIPES, SIDES, Side
from npu_tui.model.trace import Trace

ChangeUnit = Literal["count", "us", "cycles", "pct", "bytes"]
Figures = dict[tuple[str, ChangeUnit], float | None]

_EDGES = {
    "GM>CORE": "read by the cores",
    "CORE>GM": "written by the cores",
    "GM>L2": "read from memory, past L2",
    "L1>L0A": "L1 to L0A",
    "L1>L0B": "L1 to L0B",
}


class FigureChange(Struct, frozen=True):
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
    """Of each trace's longest core."""
    memory: tuple[FigureChange, ...]
    lone_lanes: LoneLanes


def _side_by_side(base: Figures, new: Figures) -> tuple[FigureChange, ...]:
    """A figure that is nothing on both sides is left out."""
    changes = (FigureChange(*key, base.get(key), new.get(key)) for key in base | new)
    return tuple(each for each in changes if each.base or each.new)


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
    figures: Figures = {("blocks", "count"): kernel.blocks or None}
    for side, load in _loads(stats, source).items():
        figures[f"working {side} cores", "count"] = _working_cores(kernel, load)
        row = "core" if _rows_per_core(kernel, load) == 1 else "block"
        figures[f"longest {side} {row}", load.unit] = _core_time(load)
    return figures


def _busy_time(kernel: Kernel, load: SideLoad | None, pipe: str) -> float | None:
    if load is None or not _core_time(load) or (waves := _rows_per_core(kernel, load)) is None:
        return None
    if pipe not in load.share:
        return _busy_pct(load, pipe)
    times = (load.share[pipe] * load.time)[load.working]
    if not len(times := times[np.isfinite(times)]):
        return None
    return float(np.median(times) if load.rows_are == "launches" else waves * times.mean())


def _busy_pct(load: SideLoad | None, pipe: str) -> float | None:
    # A pipe with no events did no work; one with no counter was not measured.
    return None if load is None else load.busy_pct.get(pipe, 0.0 if load.source == "trace" else None)


def _pipes(base: KernelStats, new: KernelStats, source: Source | None) -> Iterator[PipeChange]:
    for side in SIDES:
        ours, theirs = _loads(base, source).get(side), _loads(new, source).get(side)
        if (first := ours or theirs) is None:
            continue
        alike = theirs is None or (theirs.unit, theirs.rows_are) == (first.unit, first.rows_are)
        for pipe in PIPES:
            busy = FigureChange(pipe, "pct", _busy_pct(ours, pipe), _busy_pct(theirs, pipe))
            before = _busy_time(base.kernel, ours, pipe) if alike else None
            after = _busy_time(new.kernel, theirs, pipe) if alike else None
            if busy.base or busy.new:
                yield PipeChange(side, pipe, FigureChange(pipe, first.unit, before, after), busy)


def _bubble_figures(stats: KernelStats, main: str) -> Figures:
    core = stats.leading_core
    if core is None or core.main_pipe is None:
        return {}
    causes = {cause: f"while {cause} runs" for cause in BUBBLE_CAUSES} | {IDLE: "while nothing runs"}
    figures: Figures = {(f"{main} idle", "pct"): core.bubble_pct}
    for cause, name in causes.items():
        figures[name, "pct"] = 100 * core.bubbles.get(cause, 0) / core.span
    figures["overlap with MTE2", "pct"] = core.overlap_pct
    figures["hidden", "pct"] = core.hidden_pct
    return figures


def _memory_figures(kernel: Kernel) -> Figures:
    use = memory_use(kernel)
    if use is None:
        return {}
    figures: Figures = {}
    for edge, name in _EDGES.items():
        moved = [each.bytes for each in use.edges if each.edge == edge and not each.estimated]
        figures[name, "bytes"] = sum(moved) if moved else None
    figures["L2 hit rate", "pct"] = use.l2_hit_pct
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
    mains = {core.main_pipe for stats in (base, new) if (core := stats.leading_core) and core.main_pipe}
    main = mains.pop() if len(mains) == 1 else "main pipe"
    return Changes(
        source=source,
        cores=_side_by_side(_core_figures(base, source), _core_figures(new, source)),
        pipes=tuple(_pipes(base, new, source)),
        bubbles=_side_by_side(_bubble_figures(base, main), _bubble_figures(new, main)),
        memory=_side_by_side(_memory_figures(base.kernel), _memory_figures(new.kernel)),
        lone_lanes=LoneLanes(_lone(ours, theirs), _lone(theirs, ours)) if ours and theirs else LoneLanes(),
    )


def _run_figures(captures: Sequence[Capture]) -> Figures:
    split = split_run([device for capture in captures for device in capture.devices])
    if split is None:
        return {}
    return {
        ("span", "us"): split.span_us,
        ("compute", "pct"): split.compute_pct,
        ("exposed communication", "pct"): split.communication_pct,
        ("idle", "pct"): split.idle_pct,
    }


def explain_runs(base: Sequence[Capture], new: Sequence[Capture]) -> tuple[FigureChange, ...]:
    """Of two whole-application profiles; empty for anything else."""
    ours, theirs = _run_figures(base), _run_figures(new)
    return _side_by_side(ours, theirs) if ours and theirs else ()
