"""An operator such as DispatchFFNCombine exchanges tokens and multiplies them in one task.

What a launch lasts beyond the shortest of its shapes is taken as waiting for other ranks, as in a dispatch.
"""

from collections import Counter

import numpy as np
from msgspec.structs import replace

from npu_tui.analysis.application.steps import device_times
from npu_tui.model.application import UNKNOWN, Collective, Launches
from npu_tui.model.capture import Capture
from npu_tui.model.intervals import Ticks
from npu_tui.model.operators import holds_exchange
from npu_tui.model.trace import PS_PER_US


def with_fused_waiting(capture: Capture) -> Capture:
    """That waiting becomes communication. The rest of each launch stays compute."""
    application = capture.application
    launches = application and application.launches
    if not application or not launches or launches.start is None:
        return capture
    waiting = np.zeros(len(launches), np.int64)
    is_fused = np.zeros(len(launches), bool)
    for index, kernel in enumerate(capture.kernels):
        # Without shapes, a longer launch may have more tokens.
        if kernel.tensors and holds_exchange(kernel.operator or kernel.name):
            is_own = launches.kernel == index
            waiting[is_own] = launches.duration[is_own] - launches.duration[is_own].min()
            is_fused |= is_own
    if not waiting.any():
        return capture
    launches = replace(launches, waiting=waiting)
    calls = (*application.collectives, *_waits(capture, launches, np.flatnonzero(is_fused)))
    in_order = tuple(sorted(calls, key=lambda call: call.start or 0))
    devices = device_times(capture, launches, np.arange(len(launches)))
    return replace(
        capture, devices=devices, application=replace(application, launches=launches, collectives=in_order)
    )


def _waits(capture: Capture, launches: Launches, rows: Ticks) -> list[Collective]:
    assert launches.start is not None
    assert launches.waiting is not None
    calls = []
    seen: Counter[int] = Counter()
    for row in rows.tolist():
        kernel, step = capture.kernels[launches.kernel[row]], int(launches.step[row])
        call = Collective(
            name=kernel.name,
            kind=kernel.operator or kernel.name,
            step=None if step == UNKNOWN else step,
            sequence=seen[step],
            launch=row,
            start=int(launches.start[row]),
            duration_us=float(launches.waiting[row]) / PS_PER_US,
        )
        calls.append(call)
        seen[step] += 1
    return calls
