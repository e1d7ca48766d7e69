"""Folds the launches of a kernel-level profile, which are kernels of their own, into one entry for lists."""

from collections.abc import Iterable

import numpy as np
from msgspec import Struct

from npu_tui.model.arrays import median
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.counters import Values
from npu_tui.model.kernel_names import demangled


def short_label(kernel: Kernel) -> str:
    """`aclnnMatmul_MatMulV3Common_MatMulV3#2` is `aclnnMatmul…MatMulV3#2`: its call and its type."""
    call, *rest = kernel.name.split("_")
    if not call.startswith("aclnn") or len(rest) < 2 or rest[-1] != kernel.operator:
        return demangled(kernel.name) + kernel.label.removeprefix(kernel.name)
    ordinal = kernel.label.removeprefix(kernel.name)
    return call + ordinal if call.endswith(rest[-1]) else f"{call}…{rest[-1]}{ordinal}"


class LaunchGroup(Struct, frozen=True, eq=False):
    """In an application's profile a kernel holds its launches already, and is alone in its group."""

    capture: Capture
    members: list[Kernel]

    @property
    def is_folded(self) -> bool:
        return len(self.members) > 1

    @property
    def label(self) -> str:
        return self.members[0].name if self.is_folded else self.members[0].label

    @property
    def short_label(self) -> str:
        return demangled(self.label) if self.is_folded else short_label(self.members[0])

    @property
    def launches(self) -> int:
        return sum(kernel.launches for kernel in self.members)

    @property
    def durations_us(self) -> Values:
        return np.concatenate([kernel.durations_us for kernel in self.members])

    @property
    def total_us(self) -> float:
        return sum(kernel.total_us or 0 for kernel in self.members)

    @property
    def median_us(self) -> float | None:
        if not self.is_folded:
            return self.members[0].duration_us
        durations = self.durations_us
        return median(durations) if len(durations) else None

    def unfolded(self) -> list["LaunchGroup"]:
        """Each launch as a group of its own; none if there is only one."""
        return [LaunchGroup(self.capture, [kernel]) for kernel in self.members] if self.is_folded else []

    @property
    def typical(self) -> Kernel:
        """The launch of median length, which stands for the others. One that failed has no length."""
        if not self.is_folded:
            return self.members[0]
        timed = sorted(
            (kernel for kernel in self.members if kernel.total_us), key=lambda each: each.total_us or 0
        )
        return timed[(len(timed) - 1) // 2] if timed else self.members[0]


def group_launches(kernels: Iterable[tuple[Capture, Kernel]]) -> list[LaunchGroup]:
    """In the order of each group's first launch. Another Block Dim or other tensors make another group."""
    groups: list[LaunchGroup] = []
    by_key: dict[object, LaunchGroup] = {}
    for capture, kernel in kernels:
        if kernel.ordinal is None or capture.is_application:
            groups.append(LaunchGroup(capture, [kernel]))
            continue
        key = (capture, kernel.name, kernel.blocks, kernel.tensors)
        if key not in by_key:
            by_key[key] = LaunchGroup(capture, [])
            groups.append(by_key[key])
        by_key[key].members.append(kernel)
    return groups
