"""How busy each pipe is on each side, and how evenly the cores are loaded."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from npu_tui.analysis.bubbles import CoreStats
from npu_tui.model.arrays import highest, known_median
from npu_tui.model.capture import Kernel
from npu_tui.model.counters import Values
from npu_tui.model.pipes import PIPES, SIDES, Side
from npu_tui.model.trace import Trace

Source = Literal["counters", "trace"]

WORKING_SHARE = 0.10
"""A core works if its time is at least this share of the longest on its side."""
IDLE_SIDE_SHARE = 0.05
"""A side is idle if its longest core is under this share of the duration."""


class SideLoad(Struct, frozen=True, eq=False, kw_only=True):
    """The cube cores or the vector cores of a kernel, from one source."""

    side: Side
    source: Source
    rows_are: Literal["blocks", "launches"]
    labels: tuple[str, ...]
    time: Values
    """Of every row, in `unit`."""
    longest: float
    """The time of the longest core or, over launches, the median."""
    unit: Literal["us", "cycles"]
    share: Mapping[str, Values]
    """By pipe: the fraction of each row's time."""
    working: NDArray[np.bool_]
    idle: bool
    """The side was launched and does next to nothing. No rule looks at it."""
    busy_pct: dict[str, float]
    """By pipe, in data-flow order: pooled over the working cores, or the median over launches."""

    @property
    def busiest(self) -> str | None:
        return max(self.busy_pct, key=lambda pipe: self.busy_pct[pipe], default=None)

    def pool(self, values: Values) -> float | None:
        """A per-row ratio as one figure, weighted like `busy_pct`."""
        return _pool(values, self.time, self.working, self.rows_are == "launches")


def _pool(values: Values, time: Values, working: NDArray[np.bool_], by_median: bool) -> float | None:
    if by_median:  # Every launch works.
        return known_median(values)
    known = working & np.isfinite(values)
    if not known.any():
        return None
    values, weights = values[known], time[known]
    if (weights > 0).all():
        return float((values * weights).sum() / weights.sum())
    return float(values.mean())


@lru_cache(maxsize=64)
def _every_row(count: int) -> NDArray[np.bool_]:
    """It cannot be written, so that kernels can share it."""
    return np.broadcast_to(True, count)


def _longest(time: Values, rows_are: Literal["blocks", "launches"]) -> float:
    if rows_are == "launches":
        return known_median(time) or 0.0
    return float(time[np.isfinite(time)].max(initial=0))


def _load(
    side: Side,
    source: Source,
    rows_are: Literal["blocks", "launches"],
    labels: tuple[str, ...],
    time: Values,
    unit: Literal["us", "cycles"],
    share: Mapping[str, Values],
    most: float,
    duration: float | None,
) -> SideLoad:
    """`most` is `highest(time)`."""
    judged = rows_are == "blocks" and most > 0
    working = time >= WORKING_SHARE * most if judged else _every_row(len(time))
    busy_pct = {}
    for pipe, values in share.items():
        if (pooled := _pool(values, time, working, rows_are == "launches")) is not None:
            busy_pct[pipe] = 100 * pooled
    return SideLoad(
        side=side,
        source=source,
        rows_are=rows_are,
        labels=labels,
        time=time,
        longest=_longest(time, rows_are),
        unit=unit,
        share=share,
        working=working,
        idle=duration is not None and 0 < most < IDLE_SIDE_SHARE * duration,
        busy_pct=busy_pct,
    )


def counter_loads(kernel: Kernel, pipes: Sequence[str] = PIPES) -> tuple[SideLoad, ...]:
    """None from counters that cannot be trusted: a bar would lend them weight."""
    counters = kernel.counters
    if counters is None or counters.distrust:
        return ()
    times = [side.time_us for side in counters.sides]
    most = list(map(highest, times))
    unit: Literal["us", "cycles"] = "us"
    duration = kernel.duration_us
    if not all(most):
        times, unit, duration = [side.cycles for side in counters.sides], "cycles", None
        most = list(map(highest, times))
    # With many waves of blocks, or much overhead, every block is short: a side is then idle only
    # beside the other one.
    longest = max(most, default=0)
    if not duration or longest < duration / 2:
        duration = longest
    loads = []
    for side, time, own_most in zip(counters.sides, times, most, strict=True):
        share = {pipe: side.share[pipe] for pipe in pipes if pipe in side.share}
        loads.append(
            _load(
                side.side, "counters", counters.rows_are, side.labels, time, unit, share, own_most, duration
            )
        )
    return tuple(loads)


def trace_loads(trace: Trace, stats: Sequence[CoreStats]) -> tuple[SideLoad, ...]:
    duration = trace.in_unit(max((core.span for core in stats), default=0))
    loads = []
    for side in SIDES:
        # A core whose name tells no side and that computes nothing is shown with the vector cores.
        if cores := [core for core in stats if (core.side or "vector") == side]:
            pipes = [pipe for pipe in PIPES if any(pipe in core.busy for core in cores)]
            share = {pipe: np.array([core.busy_pct(pipe) / 100 for core in cores]) for pipe in pipes}
            time = np.array([trace.in_unit(core.span) for core in cores], np.float64)
            labels = tuple(core.name for core in cores)
            loads.append(
                _load(side, "trace", "blocks", labels, time, trace.unit, share, highest(time), duration)
            )
    return tuple(loads)


def working_cores(stats: Sequence[CoreStats], loads: Sequence[SideLoad]) -> tuple[CoreStats, ...]:
    """The traced cores that pipe figures pool."""
    names = {
        label
        for load in loads
        if load.source == "trace" and not load.idle
        for label, works in zip(load.labels, load.working, strict=True)
        if works
    }
    return tuple(core for core in stats if core.name in names)
