"""A library's matmul picks its tiles by the number of rows, so a nearby number may run much faster."""

from collections import defaultdict
from collections.abc import Hashable, Mapping

from msgspec import Struct

from npu_tui.analysis.floor.least_time import Floor
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.operators import operator_named

_NEARBY = 1.5
"""Times as many rows, or as few. Beyond that a batch is simply larger."""
_CLEARLY_FASTER = 1.15
_LEAST_LAUNCHES = 3
_MOST_COMPARED = 200
"""Of one weight's shape, the longest first."""


class SlowRows(Struct, frozen=True):
    rows: int
    better_rows: int
    speedup: float
    """For each row."""
    lost_us: float
    """In all launches with `rows`."""


class _Timed(Struct, frozen=True):
    rows: int
    row_us: float
    launches: int


def slowest_row_count(capture: Capture, floors: Mapping[int, Floor]) -> SlowRows | None:
    """The one that loses the most time. Only where the cube sets the floor does time grow with the rows."""
    by_weight: dict[Hashable, list[_Timed]] = defaultdict(list)
    for index, floor in floors.items():
        kernel, matmul = capture.kernels[index], floor.matmul
        if matmul and floor.bound == "compute" and floor.measured_us and _is_comparable(kernel):
            weight = kernel.operator, matmul.batch, matmul.k, matmul.n, kernel.tensors[1]
            by_weight[weight].append(_Timed(matmul.m, floor.measured_us / matmul.m, kernel.launches))
    found = []
    for alike in by_weight.values():
        compared = alike[:_MOST_COMPARED]
        found += [slow for own in compared if (slow := _against_neighbours(own, compared))]
    return max(found, key=lambda slow: slow.lost_us, default=None)


def _is_comparable(kernel: Kernel) -> bool:
    """A grouped matmul's rows are capacity, and a fused collective's time is partly its peers'."""
    operator = operator_named(kernel.operator or "")
    return operator.family == "matmul" and operator.cube == "matmul" and kernel.launches >= _LEAST_LAUNCHES


def _against_neighbours(own: _Timed, alike: list[_Timed]) -> SlowRows | None:
    nearby = [each for each in alike if own.rows / _NEARBY <= each.rows <= own.rows * _NEARBY]
    best = min(nearby, key=lambda each: each.row_us)
    if best.rows == own.rows or own.row_us < _CLEARLY_FASTER * best.row_us:
        return None
    lost_us = (own.row_us - best.row_us) * own.rows * own.launches
    return SlowRows(own.rows, best.rows, own.row_us / best.row_us, lost_us)
