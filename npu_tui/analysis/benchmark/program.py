"""A program's launches in their order, and the questions that tell a test's loop from a model's layers."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from npu_tui.analysis.benchmark.names import Chore, read_name
from npu_tui.model.arrays import unique
from npu_tui.model.capture import Kernel
from npu_tui.model.tensors import tensor_bytes
from npu_tui.model.trace import Indexes

SWEEPS_MEMORY = ("ZerosLike", "OnesLike", "Fill", "Fills", "ReduceSum", "ReduceMax")
"""Benchmarks empty L2 with one of these, over a buffer such as Triton's of 192 MiB."""
_FLUSH_BYTES = 64 << 20
_FLUSH_US = 30
"""No chip moves that many bytes in less."""
_LOOP_SHARE = 0.25


def shares_a_shape(kernel: Kernel, others: Sequence[Kernel]) -> bool:
    """Of its first tensor. It then zeroes or sums the data of the test, and no buffer of the harness."""
    first = [tensor.shape for tensor in kernel.tensors[:1] if tensor.shape]
    return any(tensor.shape in first for other in others for tensor in other.tensors)


class Program:
    """Kernels are given by their index in `kernels`."""

    def __init__(self, kernels: Sequence[Kernel], order: Indexes) -> None:
        self.kernels, self.order = kernels, order
        self.names = [read_name(kernel) for kernel in kernels]
        self.counts: list[int] = np.bincount(order, minlength=len(kernels)).tolist()
        self.launched = [index for index, count in enumerate(self.counts) if count]

    def launches_of(self, kernels: Collection[int]) -> NDArray[np.bool_]:
        return np.isin(self.order, list(kernels))

    def count(self, kernels: Collection[int]) -> int:
        return sum(self.counts[index] for index in kernels)

    def time_us(self, kernels: Collection[int]) -> float:
        return sum(self.kernels[index].total_us or 0 for index in kernels)

    def with_chore(self, *chores: Chore | None) -> list[int]:
        return [index for index in self.launched if self.names[index].chore in chores]

    def by_call(self, kernels: Collection[int]) -> dict[str, list[int]]:
        calls: dict[str, list[int]] = {}
        for index in kernels:
            calls.setdefault(self.names[index].call, []).append(index)
        return calls

    def by_shape(self, kernels: Collection[int]) -> list[list[int]]:
        """Those of one group differ only in their blocks."""
        groups: dict[object, list[int]] = {}
        for index in kernels:
            groups.setdefault((self.kernels[index].name, self.kernels[index].tensors), []).append(index)
        return list(groups.values())

    def alternate(self, groups: Collection[list[int]]) -> bool:
        """Whether they take turns, as a model's operators do. A test ends one before it starts the next."""
        group_of = np.full(len(self.kernels), -1)
        for number, group in enumerate(groups):
            group_of[group] = number
        sequence = group_of[self.order]
        turns = 1 + np.count_nonzero(np.diff(sequence[sequence >= 0]))
        return bool(turns > 2 * len(groups))

    def may_flush(self, index: int) -> bool:
        """It passes over more memory than a kernel would leave in L2, time after time."""
        kernel = self.kernels[index]
        if self.names[index].operator not in SWEEPS_MEMORY or self.counts[index] < 2:
            return False
        if largest := max((tensor_bytes(tensor) or 0 for tensor in kernel.tensors), default=0):
            return largest >= _FLUSH_BYTES
        return (kernel.duration_us or 0) >= _FLUSH_US


class Pauses:
    """The stretches between the launches of the kernels under test. The first is before them all."""

    def __init__(self, program: Program, tested: Collection[int]) -> None:
        self._program, self._tested_launches = program, program.count(tested)
        self._number = np.cumsum(program.launches_of(tested))

    def holding(self, kernels: Collection[int]) -> set[int]:
        return set(unique(self._number[self._program.launches_of(kernels)]).tolist())

    def recurs(self, kernels: Collection[int]) -> bool:
        """Whether they run in the same loop as the kernels under test."""
        return len(self.holding(kernels)) >= max(2, _LOOP_SHARE * self._tested_launches)

    def mostly_beside(self, kernels: Collection[int], chore: Chore) -> bool:
        own = self.holding(kernels)
        return 2 * len(own & self.holding(self._program.with_chore(chore))) >= len(own)
