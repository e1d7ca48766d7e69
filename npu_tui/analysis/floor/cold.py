"""A step reads every weight once, so L2 spares the step its size once, and not each kernel."""

from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace

from npu_tui.analysis.floor.rates import rates_of
from npu_tui.analysis.floor.work import Workload
from npu_tui.analysis.floor.workload import workload_of
from npu_tui.analysis.run import is_model
from npu_tui.model.application import UNKNOWN, Launches
from npu_tui.model.arrays import median
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.operators import operator_named

_COLD_FROM = 2
"""Times the size of L2. Below it, much of a step's weights may still be there in the next step."""
_LONGEST_KERNELS = 500


def with_cold_weights(capture: Capture) -> Capture:
    """Marks the kernels whose weights cannot stay in L2. Without steps, the run counts as one."""
    launches = capture.application.launches if capture.application else None
    first = next(filter(_weight_bytes, capture.kernels), None) if launches else None
    rates = rates_of(first) if first else None
    if launches is None or rates is None or not rates.l2_bytes:
        return capture
    step_is_cold = is_model(capture) and (
        _is_excerpt(launches) or _step_reads(capture, launches, _COLD_FROM * rates.l2_bytes)
    )
    kernels = []
    for kernel in capture.kernels:
        # Attention is marked whatever its size, which may be known only once the context is given.
        is_cold = _may_have_weights(kernel) if step_is_cold else _weight_bytes(kernel) > rates.l2_bytes
        kernels.append(replace(kernel, cold_weights=True) if is_cold else kernel)
    return replace(capture, kernels=tuple(kernels))


def _step_reads(capture: Capture, launches: Launches, least_bytes: int) -> bool:
    """Whether the median step reads that many weights. The longest kernels mostly settle it."""
    rows = launches.kernel != UNKNOWN
    if (launches.step[rows] != UNKNOWN).any():
        rows &= launches.step != UNKNOWN
    step, kernel = np.unique(launches.step[rows], return_inverse=True)[1], launches.kernel[rows]
    weights = np.zeros(len(capture.kernels))
    for part in (slice(_LONGEST_KERNELS), slice(_LONGEST_KERNELS, None)):
        weights[part] = list(map(_weight_bytes, capture.kernels[part]))
        if median(np.bincount(step, weights[kernel])) >= least_bytes * max(len(capture.devices), 1):
            return True
    return False


def _is_excerpt(launches: Launches) -> bool:
    """A few layers of one pass, which the capture cuts off. Their size says nothing of the whole step's."""
    in_layers = launches.layer != UNKNOWN
    if not in_layers.any() or launches.is_backward.any() or (np.diff(launches.layer[in_layers]) < 0).any():
        return False
    return bool(np.isin(launches.kernel[[0, -1]], launches.kernel[in_layers]).any())


def step_floor_us(launched: Iterable[tuple[Kernel, float]]) -> float | None:
    """The time that memory needs for a step's weights and caches, given each kernel's launches in it."""
    sizes = [(kernel, count * _weight_bytes(kernel)) for kernel, count in launched]
    rates = next((rates_of(kernel) for kernel, size in sizes if size), None)
    if rates is None or not rates.gm_bytes_per_us:
        return None
    return max(0, sum(size for _, size in sizes) - rates.l2_bytes) / rates.gm_bytes_per_us


def _may_have_weights(kernel: Kernel) -> bool:
    return bool(kernel.tensors) and operator_named(kernel.operator or "").cube is not None


def _weight_bytes(kernel: Kernel) -> int:
    work = workload_of(kernel) if _may_have_weights(kernel) else None
    return work.weight_bytes if isinstance(work, Workload) else 0
