"""Hardware counters, in one vocabulary whichever profiler and chip they came from."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from npu_tui.model.pipes import Side

Values = NDArray[np.float64]
"""One value per row. A missing one is NaN, never 0."""


class SideCounters(Struct, frozen=True, eq=False, kw_only=True):
    """The rows of the cube cores, or of the vector cores. A key is absent where it was not collected."""

    side: Side
    labels: tuple[str, ...]
    """One per row where rows are blocks, such as `7.vector0`; else empty."""
    time_us: Values
    """The row's own time. For a launch: how long one core ran, over all its waves of blocks."""
    cycles: Values
    share: Mapping[str, Values]
    """By pipe: busy time as a fraction of the row's own time."""
    traffic: Mapping[str, Values]
    """By edge (`pipes.EDGES`): bytes moved. For a launch they are summed over its blocks."""
    metrics: Mapping[str, Values]
    """Everything else, under the profiler's column name in lower case, without the side's prefix and
    without the unit: `icache_miss_rate`, `vec_fp32_ratio`, `mte2_instructions`, `vec_fops`.

    Every `_ratio` and `_rate` is a fraction, and a `_ratio` is of the row's own time. The readers add
    `l2_hits` and `l2_requests` (reads and writes; pool these, not the rates), `l2_read_hits`,
    `l2_read_requests`, and `cube_ops`, the operations really done, which `cube_fops` is not. Where a file
    has only a rate, `l2_requests` is a weight of 1 per row, and `l2_read_requests` is absent.
    """
    traffic_uncertain: bool = False
    """`traffic` comes from bandwidths, and the profiler leaves open what time it divided them by."""

    def __len__(self) -> int:
        return len(self.time_us)


class Counters(Struct, frozen=True, eq=False, kw_only=True):
    rows_are: Literal["blocks", "launches"]
    """Blocks of one launch can be compared for balance. Launches cannot: each already sums its cores."""
    sides: tuple[SideCounters, ...]
    sections: frozenset[str]
    """The metric groups that were collected, such as `PipeUtilization` and `L2Cache`."""
    shared_core: bool = False
    """Cube and vector are pipes of one core (310P, 910A), so there is one side with all the pipes."""
    distrust: str | None = None
    """Why these counters cannot support a verdict on pipes, if they cannot."""

    def side(self, side: Side) -> SideCounters | None:
        return next((counters for counters in self.sides if counters.side == side), None)
