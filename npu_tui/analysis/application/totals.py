"""Compute time by operator type, and by the operator, module or Python line that launched it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
from msgspec import Struct

from npu_tui.model.application import UNKNOWN, TaskClass
from npu_tui.model.capture import Capture
from npu_tui.model.trace import PS_PER_US

Caller = Literal["operator", "module", "line"]


class KernelPart(Struct, frozen=True):
    """The launches of one kernel that belong to a total."""

    kernel: int
    """Into `Capture.kernels`."""
    launches: int
    total_us: float


class LaunchTotal(Struct, frozen=True):
    """Durations are summed, so kernels that run side by side count in full. Collectives are left out."""

    name: str
    launches: int
    total_us: float
    parts: tuple[KernelPart, ...]
    """The longest first. Each kernel is one set of shapes."""


def by_operator_type(capture: Capture) -> tuple[LaunchTotal, ...]:
    """The longest first. A kernel whose type was not recorded goes under its name."""
    return _totals(
        (kernel.operator or kernel.name, KernelPart(index, kernel.launches, capture.totals_us[index]))
        for index, kernel in enumerate(capture.kernels)
        if kernel.kind != "communication"
    )


def by_caller(capture: Capture, caller: Caller) -> tuple[LaunchTotal, ...]:
    """The longest first. Launches that the host's trace does not tie to one are left out."""
    application = capture.application
    if application is None or application.launches is None or application.host is None:
        return ()
    launches, host = application.launches, application.host
    names = {"operator": host.operator, "module": host.module, "line": host.line}[caller]
    rows = launches.counted & (launches.task_class != TaskClass.COMMUNICATION)
    rows &= (names != UNKNOWN) & (launches.kernel != UNKNOWN)
    kernels = len(capture.kernels)
    pairs, which = np.unique(
        names[rows].astype(np.int64) * kernels + launches.kernel[rows], return_inverse=True
    )
    counts, sums = np.bincount(which), np.bincount(which, launches.duration[rows]) / PS_PER_US
    return _totals(
        (host.names[pair // kernels], KernelPart(pair % kernels, count, total))
        for pair, count, total in zip(pairs.tolist(), counts.tolist(), sums.tolist(), strict=True)
    )


def _totals(named: Iterable[tuple[str, KernelPart]]) -> tuple[LaunchTotal, ...]:
    by_name = defaultdict(list)
    for name, part in named:
        by_name[name].append(part)
    totals = [total_of(name, parts) for name, parts in by_name.items()]
    return tuple(sorted(totals, key=lambda total: -total.total_us))


def total_of(name: str, parts: Sequence[KernelPart]) -> LaunchTotal:
    return LaunchTotal(
        name,
        sum(part.launches for part in parts),
        sum(part.total_us for part in parts),
        tuple(sorted(parts, key=lambda part: -part.total_us)),
    )
