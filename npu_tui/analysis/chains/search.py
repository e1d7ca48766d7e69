"""Finds the places of a spelling among a run's tasks, in time that grows with their number."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from npu_tui.analysis.chains.patterns import ANY_TYPE, ChainStep, Pattern, plain_type
from npu_tui.analysis.chains.shapes import BARRIER_TYPE, ChainMatch, TaskShape, has_type, longest_match
from npu_tui.model.application import UNKNOWN, Launches, TaskClass
from npu_tui.model.capture import Kernel, Tensor
from npu_tui.model.tensors import SizedTensor, sized_tensors

Places = NDArray[np.int64]
Flags = NDArray[np.bool_]

_COPIES = (
    "Cast", "Slice", "StridedSlice", "AsStrided", "Split", "Transpose", "TransData", "TensorMove",
    "BroadcastTo", "Reshape", "OnesLike", "Fill",
)  # fmt: skip
"""They may stand anywhere in a chain, and are then a part of it."""
_UNRELATED = re.compile(r"memset|gen(bit)?mask")
"""These may stand in a chain too, but stay when it is replaced."""
_BARRIER = 0
_MOST_AT_AN_EDGE = 2
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)


class ChainPlaces(Struct, frozen=True, eq=False):
    """The places of one spelling."""

    rows: Places
    """Into `Launches`, repeat after repeat."""
    repeat: Places
    """For each row, its repeat's number."""
    mains: list[SizedTensor | None]
    """For each repeat."""


def type_of(kernel: Kernel) -> str:
    return kernel.operator or kernel.name


def _task_shape(task_type: str, tensors: tuple[Tensor, ...]) -> TaskShape:
    inputs, outputs = sized_tensors(tensors, "input"), sized_tensors(tensors, "output")
    return TaskShape(task_type, bool(tensors), tuple(inputs), tuple(outputs))


class ChainSearch:
    """The compute tasks, stream after stream, with a barrier around each stream."""

    def __init__(self, kernels: Sequence[Kernel], launches: Launches) -> None:
        numbers: dict[tuple[str, tuple[Tensor, ...]], int] = {(BARRIER_TYPE, ()): _BARRIER}
        keys = [(plain_type(type_of(each)), each.tensors) for each in kernels]
        of_kernel = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
        distinct = list(numbers)
        # Sizes are worked out only where the types match.
        self._shape = cache(lambda task: _task_shape(*distinct[task]))
        self._types: dict[str, int] = {}
        self._type = np.array([self._types.setdefault(name, len(self._types)) for name, _ in distinct])
        """For each distinct task: its type's number in `_types`."""
        unrelated = self._of_types(filter(_UNRELATED.search, self._types))
        rows = np.flatnonzero((launches.task_class != TaskClass.COMMUNICATION) & (launches.kernel != UNKNOWN))
        rows = rows[~unrelated[of_kernel[launches.kernel[rows]]]]
        lane = launches.device[rows].astype(np.int64) << 32 | launches.stream[rows].astype(np.uint32)
        order = np.argsort(lane, kind="stable")
        rows = rows[order]
        edges = [0, *(np.flatnonzero(np.diff(lane[order])) + 1), len(rows)]
        self._rows = np.insert(rows, edges, UNKNOWN)
        self._tasks = np.insert(of_kernel[launches.kernel[rows]], edges, _BARRIER)
        """The numbers of distinct tasks. Those of one type and the same tensors share one."""

    def take(self, pattern: Pattern, steps: Sequence[ChainStep]) -> ChainPlaces | None:
        """The places of a spelling. No later one can have their tasks."""
        present = {*self._types, ANY_TYPE}
        if any(step.times[0] and not step.types & present for step in steps):
            return None
        named = frozenset().union(*(step.types for step in steps))
        is_copy = self._of_types(set(map(plain_type, _COPIES)) - named)
        places = np.flatnonzero(~is_copy[self._tasks])
        firsts, matches = self._matches(steps, self._tasks[places], needs_shapes=pattern.needs_shapes)
        if not matches:
            return None
        lasts = places[firsts + np.array([match.length for match in matches]) - 1]
        firsts, lasts = self._with_edges(pattern, places[firsts], lasts)
        lengths = lasts - firsts + 1
        repeat = np.repeat(np.arange(len(firsts)), lengths)
        taken = np.arange(len(repeat)) + (firsts - np.cumsum(lengths) + lengths)[repeat]
        apart = self._of_types(name for step in steps if step.apart for name in step.types)
        replaced = ~apart[self._tasks[taken]]
        self._tasks[taken[replaced]] = _BARRIER
        return ChainPlaces(self._rows[taken[replaced]], repeat[replaced], [match.main for match in matches])

    def _of_types(self, types: Iterable[str]) -> Flags:
        """For each distinct task."""
        wanted = frozenset(types)
        return np.array([has_type(wanted, name) for name in self._types])[self._type]

    def _matches(
        self, steps: Sequence[ChainStep], tasks: Places, *, needs_shapes: bool
    ) -> tuple[Places, list[ChainMatch]]:
        """Their first places in `tasks`, with no two overlapping. Shapes are checked once for equal tasks."""
        starts = np.flatnonzero(self._types_match(steps, tasks))
        longest = sum(step.times[1] for step in steps)
        hashes = np.zeros(len(starts), np.uint64)
        for offset in range(longest):
            hashes = hashes * _HASH_FACTOR + tasks.take(starts + offset, mode="clip").astype(np.uint64)
        checked: dict[int, ChainMatch | None] = {}
        firsts, matches, free_from = [], [], 0
        for start, key in zip(starts.tolist(), hashes.tolist(), strict=True):
            if start < free_from:
                continue
            if key not in checked:
                window = [self._shape(task) for task in tasks[start : start + longest].tolist()]
                checked[key] = (
                    longest_match(steps, window) if window[0].has_shapes or not needs_shapes else None
                )
            if match := checked[key]:
                firsts.append(start)
                matches.append(match)
                free_from = start + match.length
        return np.array(firsts, np.int64), matches

    def _types_match(self, steps: Sequence[ChainStep], tasks: Places) -> Flags:
        """For each place: whether the steps' types follow from it. The last task is a barrier."""
        follows = np.ones(len(tasks), bool)
        for step in reversed(steps):
            fits = self._of_types(step.types)[tasks]
            rest, follows = follows, np.zeros(len(tasks), bool)
            for count in range(step.times[1] + 1):
                if count:
                    rest = fits & np.roll(rest, -1)
                if count >= step.times[0]:
                    follows |= rest
                if not rest.any():
                    break
        return follows

    def _with_edges(self, pattern: Pattern, firsts: Places, lasts: Places) -> tuple[Places, Places]:
        """Widened by the copies that belong to each repeat, as far as its neighbours leave room."""
        before = self._of_types(map(plain_type, pattern.before))
        after = self._of_types(map(plain_type, pattern.after))
        for _ in range(_MOST_AT_AN_EDGE):
            lasts = lasts + (after[self._tasks[lasts + 1]] & (lasts + 1 != np.roll(firsts, -1)))
            firsts = firsts - (before[self._tasks[firsts - 1]] & (firsts - 1 != np.roll(lasts, 1)))
        return firsts, lasts
