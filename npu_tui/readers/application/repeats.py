"""What each of a device's tasks does in a model, and which stretches of them repeat."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from npu_tui.model.arrays import unique
from npu_tui.model.capture import Kernel
from npu_tui.model.operators import operator_named
from npu_tui.model.tensors import dimensions
from npu_tui.model.trace import Indexes
from npu_tui.readers.chrome.columns import Interner

Places = NDArray[np.intp]
"""Into a `TaskSequence`, ascending."""


class Duty(IntEnum):
    OTHER = 0
    ATTENTION = 1
    """Also the linear attention that stands for it in some layers of a hybrid model."""
    ATTENTION_GRADIENT = 2
    MATMUL = 3
    NORM = 4
    EMBEDDING = 5
    SAMPLER = 6
    OPTIMIZER = 7
    BATCH_MATMUL = 8
    SOFTMAX = 9
    CONVOLUTION = 10


MATMULS = (Duty.MATMUL, Duty.BATCH_MATMUL, Duty.CONVOLUTION)


_LINEAR_ATTENTION = re.compile(r"gateddelta|selectivescan")
_GRADIENT = re.compile(r"grad|backward|bwd")
_DUTIES = tuple(
    (duty, re.compile(pattern))
    for duty, pattern in (
        (Duty.NORM, r"^(inplace)?(add|gemma)?(rms|layer)norm(?!.*(grad|backward|rope))|^rsqrt$"),
        (Duty.OTHER, r"rotary|rope|metadata|preprocess|mask$"),
        (Duty.OPTIMIZER, r"adam|^(sparse)?apply(momentum|gradient|rms|ada|lamb|keras)|sgd|^lamb(?!da)"),
        (Duty.SOFTMAX, r"^(?!log|moe).*softmax(v\d)?$"),
        (Duty.BATCH_MATMUL, r"^batchmatmul"),
        (Duty.SAMPLER, r"^argmax|multinomial|topktopp|(?<!up)(?<!down)(?<!grid)(?<!re)sampl"),
    )
)
"""The first found in the type, in lower case and without underscores. Otherwise its family tells."""
_LOOKUP = re.compile(r"(?i)(gather(v\d)?d?|embedding)")
_LEAST_VOCABULARY = 1000
_LEAST_HIDDEN_SIZE = 512
"""A table of rotary positions is narrower than this."""
_TYPES_TRIED = 200
_MOSTLY = 0.6
_LEAST_TYPES = 4
_LEAST_MATMULS = 2


def _duty(kernel: Kernel, *, names_embeddings: bool) -> Duty:
    """Shapes tell an embedding only where no name does: a long prefill's hidden state looks like a table."""
    if not kernel.runs_on_cores:
        return Duty.OTHER
    operator = kernel.operator or kernel.name
    if _LOOKUP.fullmatch(operator):
        is_embedding = _is_named_embedding(kernel) if names_embeddings else _reads_a_vocabulary(kernel)
        return Duty.EMBEDDING if is_embedding else Duty.OTHER
    duty = _duty_of_type(operator)
    if duty == Duty.SAMPLER and kernel.tensors:
        sides = dimensions(kernel.tensors[0].shape)
        if sides and sides[-1] < _LEAST_VOCABULARY:
            return Duty.OTHER
    return duty


@lru_cache(4096)
def _duty_of_type(operator: str) -> Duty:
    plain = operator.lower().replace("_", "")
    for duty, pattern in _DUTIES:
        if pattern.search(plain):
            return duty
    family = operator_named(operator).family
    if family == "attention" or _LINEAR_ATTENTION.search(plain):
        return Duty.ATTENTION_GRADIENT if _GRADIENT.search(plain) else Duty.ATTENTION
    if operator_named(operator).cube == "convolution":
        return Duty.CONVOLUTION
    return Duty.MATMUL if family in ("matmul", "mc2") else Duty.OTHER


def _is_named_embedding(kernel: Kernel) -> bool:
    name = kernel.name.lower()
    return "embedding" in name and "backward" not in name and bool(_LOOKUP.fullmatch(kernel.operator or name))


def _reads_a_vocabulary(kernel: Kernel) -> bool:
    """It picks a few rows of a long table. Experts' gathers keep or multiply their rows."""
    outputs = [each for each in kernel.tensors if each.role == "output"]
    table, picked = (dimensions(each[0].shape) if each else None for each in (kernel.tensors, outputs))
    if not table or len(table) != 2 or (picked and 2 * math.prod(picked) > math.prod(table)):
        return False
    rows, width = table
    return rows >= max(_LEAST_VOCABULARY, 2 * width) and width >= _LEAST_HIDDEN_SIZE


class TaskSequence:
    """One device's tasks in order of start, by their operator's type. All norms count as one type."""

    def __init__(self, kernels: Sequence[Kernel], kernel: Indexes) -> None:
        names_embeddings = any(map(_is_named_embedding, kernels))
        duties = [_duty(each, names_embeddings=names_embeddings) for each in kernels]
        names = [
            Duty.NORM if duty == Duty.NORM else each.operator or each.name
            for each, duty in zip(kernels, duties, strict=True)
        ]
        self.kernel = kernel
        self.types: Indexes = Interner().column(names)[kernel]
        self.duty = np.array(duties, np.uint8)[kernel]

    def __len__(self) -> int:
        return len(self.types)

    def places(self, *duties: Duty) -> Places:
        return np.flatnonzero(np.logical_or.reduce([self.duty == duty.value for duty in duties]))

    def counts_between(self, marks: Places, *duties: Duty) -> Places:
        """How many tasks of these duties lie between each mark and the next."""
        return np.diff(np.searchsorted(self.places(*duties), marks))

    def alike_before(self, first: int, second: int, most: int) -> int:
        """How many of the tasks before the two places are of the same types."""
        most = min(most, first)
        return _common_length(
            self.types[first - most : first][::-1], self.types[second - most : second][::-1]
        )

    def alike_from(self, first: int, second: int, most: int) -> int:
        most = min(most, len(self) - second)
        return _common_length(self.types[first : first + most], self.types[second : second + most])

    def period_marks(self) -> Places:
        """One task of each repeat of the shortest stretch that fills the run, whatever it is called."""
        matmuls = self.places(*MATMULS)
        if len(matmuls) < 2 * _LEAST_MATMULS:
            return matmuls[:0]
        counts = np.bincount(self.types)
        # A sum of random numbers tells stretches apart, whichever stream's task started first.
        weights = np.random.default_rng(0).integers(1, 2**31, len(counts))
        sums = np.cumsum(weights[self.types])
        by_type = np.split(np.argsort(self.types, kind="stable"), np.cumsum(counts))
        for each in np.argsort(-counts, kind="stable")[:_TYPES_TRIED].tolist():
            marks = by_type[each]
            if len(marks) > 1 and self._is_period(marks, np.diff(sums[marks]), matmuls):
                return marks
        return matmuls[:0]

    def _is_period(self, marks: Places, contents: NDArray[np.int64], matmuls: Places) -> bool:
        _, firsts, repeats = np.unique(contents, return_index=True, return_counts=True)
        usual = int(firsts[repeats.argmax()])
        first, stop = marks[usual : usual + 2].tolist()
        if repeats.max() < _MOSTLY * len(contents) or (stop - first) * len(marks) < _MOSTLY * len(self):
            return False
        if (
            len(marks) == 2
            and self.alike_before(first, stop, first) + self.alike_from(first, stop, stop) < stop - first
        ):
            return False
        own_matmuls = np.searchsorted(matmuls, stop) - np.searchsorted(matmuls, first)
        return bool(own_matmuls >= _LEAST_MATMULS and len(unique(self.types[first:stop])) >= _LEAST_TYPES)


def _common_length(ones: Indexes, others: Indexes) -> int:
    differing = np.flatnonzero(ones != others)
    return int(differing[0]) if len(differing) else len(ones)
