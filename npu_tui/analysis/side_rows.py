"""Makes one figure of a counter's rows, for each side that works."""

import numpy as np
from msgspec import Struct

from npu_tui.analysis.occupancy import SideLoad, counter_loads
from npu_tui.model.arrays import median
from npu_tui.model.capture import Kernel
from npu_tui.model.counters import SideCounters, Values

CORE_TRAFFIC = {"GM>CORE": ("GM>L1", "GM>UB"), "CORE>GM": ("L0C>GM", "UB>GM")}
"""All of a core's reads and all of its writes, each with its parts."""


class SideRows(Struct, frozen=True, eq=False):
    """The counters of a side that works, and the ways to make one figure of a column."""

    counters: SideCounters
    load: SideLoad

    def total(self, values: Values | None) -> float | None:
        """A count, for all cores in one launch."""
        if values is None or not len(known := values[np.isfinite(values)]):
            return None
        return float(median(known) if self.load.rows_are == "launches" else known.sum())

    def quotient(self, above: Values | None, below: Values | None) -> float | None:
        """One count per another, over the working cores."""
        if above is None or below is None:
            return None
        known = self.load.working & np.isfinite(above) & np.isfinite(below) & (below > 0)
        if not known.any():
            return None
        if self.load.rows_are == "launches":
            return median(above[known] / below[known])
        return float(above[known].sum() / below[known].sum())

    def percents(self, labels: dict[str, str]) -> dict[str, float]:
        """Those of some `_ratio` metrics that were collected, by label."""
        metrics = self.counters.metrics
        pooled = {label: self.load.pool(metrics[name]) for name, label in labels.items() if name in metrics}
        return {label: 100 * value for label, value in pooled.items() if value is not None}

    def traffic(self, edge: str) -> Values | None:
        """Where all of a core's reads or writes were not counted, the sum of their parts stands in."""
        traffic = self.counters.traffic
        if edge in traffic and np.isfinite(traffic[edge]).any():
            return traffic[edge]
        return self.summed(CORE_TRAFFIC.get(edge, ()))

    def summed(self, edges: tuple[str, ...]) -> Values | None:
        parts = [part for edge in edges if (part := self.traffic(edge)) is not None]
        return np.sum(parts, axis=0) if parts else None


def working_sides(kernel: Kernel) -> tuple[SideRows, ...]:
    """Empty if there are no counters, or none to be trusted."""
    if kernel.counters is None or kernel.counters.distrust:
        return ()
    pairs = zip(kernel.counters.sides, counter_loads(kernel), strict=True)
    return tuple(SideRows(counters, load) for counters, load in pairs if not load.idle)


def l2_counts(sides: tuple[SideRows, ...], kind: str) -> tuple[float, float] | None:
    """Hits and requests, of the working cores that have both. `kind` is `l2` or `l2_read`.

    Where only hit rates were collected every row has one request, so an idle core would weigh as much.
    """
    totals = []
    for rows in sides:
        hits, requests = (rows.counters.metrics.get(f"{kind}_{what}") for what in ("hits", "requests"))
        if hits is not None and requests is not None:
            known = rows.load.working & np.isfinite(hits) & np.isfinite(requests)
            if known.any():
                totals.append((rows.total(hits[known]) or 0, rows.total(requests[known]) or 0))
    if not totals:
        return None
    return sum(hits for hits, _ in totals), sum(asked for _, asked in totals)


def hit_pct(sides: tuple[SideRows, ...], kind: str) -> float | None:
    hits, requests = l2_counts(sides, kind) or (0, 0)
    return min(100 * hits / requests, 100) if requests else None


def l2_is_counted_by_side(sides: tuple[SideRows, ...]) -> bool:
    """visualize_data.bin counts whole blocks: one core of each has all the requests, and the others none."""
    if len(sides) == 1:
        return True
    for rows in sides:
        requests = rows.counters.metrics.get("l2_requests")
        if requests is not None and (requests[rows.load.working] == 0).any():
            return False
    return True
