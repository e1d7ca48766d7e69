"""The run against the chip: how much of the cube's peak, and of memory's, its kernels' floors add up to."""

from collections.abc import Mapping

from msgspec import Struct

from npu_tui.analysis.floor.least_time import Floor, kernel_floor
from npu_tui.analysis.run import RunSplit
from npu_tui.model.capture import Capture

_KERNELS_COUNTED = 3000
"""The longest ones. The rest count as having no floor."""


class Utilisation(Struct, frozen=True):
    """Work that is done twice, as in recomputation, counts twice."""

    cube_pct: float
    memory_pct: float
    counted_pct: float
    """Of the compute time: the kernels that have a floor. The others add nothing to the two shares."""


def kernel_floors(capture: Capture) -> dict[int, Floor]:
    """By the kernel's place in the capture."""
    floors = map(kernel_floor, capture.kernels[:_KERNELS_COUNTED])
    return {index: floor for index, floor in enumerate(floors) if isinstance(floor, Floor)}


def measure_utilisation(
    capture: Capture, split: RunSplit, floors: Mapping[int, Floor], compute_us: float
) -> Utilisation | None:
    """`compute_us` is the sum of the kernels' durations."""
    cube_us = memory_us = counted_us = 0.0
    for index, floor in floors.items():
        kernel = capture.kernels[index]
        cube_us += kernel.launches * (floor.cube_us or 0)
        memory_us += kernel.launches * floor.memory_us
        counted_us += kernel.total_us or 0
    if not counted_us:
        return None
    run_us = split.span_us * split.devices
    return Utilisation(100 * cube_us / run_us, 100 * memory_us / run_us, 100 * counted_us / compute_us)
