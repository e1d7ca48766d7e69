"""A step reads every weight once, so L2 spares the step its size once, and not each kernel."""

from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace

from npu_tui.analysis.floor.rates import rates_of
from npu_tui.analysis.floor.work import Workload
from npu_tui.analysis.floor.workload import workload_of
from npu_tui.analysis.run import is_model
from npu_tui.model.application import UNKNOWN, Launches
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.operators import operator_named

_COLD_FROM = 2
"""Times the size of L2. Below it, much of a step's weights may still be there in the next step."""


def with_cold_weights(capture: Capture) -> Capture:
    """Marks the kernels whose weights cannot stay in L2. Without steps, the run counts as one."""
    launches = capture.application.launches if capture.application else None
    if not launches:
        return capture
    weights = np.array([_weight_bytes(kernel) for kernel in capture.kernels], float)
    rates = rates_of(capture.kernels[int(weights.argmax())]) if weights.any() else None
    if rates is None or not rates.l2_bytes:
        return capture
    known = launches.kernel != UNKNOWN
    steps = launches.step[known]
    read = weights[launches.kernel[known]]
    if (steps != UNKNOWN).any():
        read, steps = read[steps != UNKNOWN], steps[steps != UNKNOWN]
    by_step = np.bincount(np.unique(steps, return_inverse=True)[1], read) / max(len(capture.devices), 1)
    exceeds_l2 = np.median(by_step) >= _COLD_FROM * rates.l2_bytes
    step_is_cold = is_model(capture) and (exceeds_l2 or _is_excerpt(launches))
    kernels = []
    for kernel, size in zip(capture.kernels, weights.tolist(), strict=True):
        # Attention is marked whatever its size, which may be known only once the context is given.
        is_cold = size > rates.l2_bytes or (step_is_cold and _may_have_weights(kernel))
        kernels.append(replace(kernel, cold_weights=True) if is_cold else kernel)
    return replace(capture, kernels=tuple(kernels))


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
