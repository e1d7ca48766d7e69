"""Which kernel of the new run stands for which of the baseline."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from pathlib import PurePath
from typing import TypeVar

from msgspec import Struct

from npu_tui.analysis.compare.measured import MeasuredKernel, Which
from npu_tui.model.language import tr
from npu_tui.model.recipe import REPEAT_FOLDER

T = TypeVar("T")
Key = TypeVar("Key", bound=Hashable)

_EXACTNESS = (4, 3, 1, 0)
"""How much of `variant` must agree: all of it, then without the device, the blocks, the tensors."""


class Unpaired(Struct, frozen=True):
    side: Which
    kernel: str
    case: str
    shapes: str
    reason: str


class Pairing(Struct, frozen=True, eq=False):
    pairs: tuple[tuple[MeasuredKernel, MeasuredKernel], ...]
    unpaired: tuple[Unpaired, ...]
    has_cases: bool


def unpaired(kernel: MeasuredKernel, which: Which, reason: str) -> Unpaired:
    return Unpaired(which, kernel.label, kernel.case, kernel.shapes, reason)


def place_of(capture_path: str, root: str, stamped: re.Pattern[str]) -> tuple[str, str]:
    """The case and the repeat: the folders below a run's root, up to the first that a profiler named."""
    parts = PurePath(os.path.relpath(capture_path, root)).parts
    if ".." in parts:
        return "", ""
    stamp = next((index for index, part in enumerate(parts) if stamped.fullmatch(part)), len(parts))
    repeat = next((part for part in parts[:stamp] if REPEAT_FOLDER.fullmatch(part)), "")
    # Files get stamps too: op_summary_20250101120000.csv.
    return re.sub(r"_\d{14,}", "", "/".join(part for part in parts[:stamp] if part != repeat)), repeat


def grouped(items: Iterable[T], key: Callable[[T], Key]) -> dict[Key, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def pair_kernels(base: Sequence[MeasuredKernel], new: Sequence[MeasuredKernel]) -> Pairing:
    """A key pairs two kernels only if each is alone with it in its run. The most exact key goes first."""
    # With one case in each run, the names of their folders need not agree.
    has_cases = any(len({kernel.case for kernel in run}) > 1 for run in (base, new))
    partners: dict[MeasuredKernel, MeasuredKernel] = {}
    taken: set[MeasuredKernel] = set()

    def case(kernel: MeasuredKernel) -> str:
        return kernel.case if has_cases else ""

    def exact(depth: int, kernel: MeasuredKernel) -> Hashable:
        return case(kernel), kernel.identity, kernel.variant[:depth]

    def free(run: Sequence[MeasuredKernel]) -> list[MeasuredKernel]:
        return [kernel for kernel in run if kernel not in taken]

    def match(
        key: Callable[[MeasuredKernel], Hashable],
        ours: Sequence[MeasuredKernel],
        theirs: Sequence[MeasuredKernel],
    ) -> None:
        if len(partners) == min(len(base), len(new)):
            return
        candidates = grouped(theirs, key)
        for value, ones in grouped(ours, key).items():
            others = candidates[value]
            if len(ones) == len(others) == 1 and taken.isdisjoint(ones + others):
                partners[ones[0]] = others[0]
                taken.update(ones + others)

    for depth in _EXACTNESS:
        match(partial(exact, depth), free(base), free(new))
    match(lambda kernel: kernel.identity, base, new)  # In one case only of each run, whatever that is called.
    match(case, base, new)  # A lone kernel in each run, whatever its name.

    pairs = tuple((kernel, partners[kernel]) for kernel in base if kernel in partners)
    left = (*_with_reasons(free(base), "baseline", new, case), *_with_reasons(free(new), "new", base, case))
    return Pairing(pairs, left, has_cases)


def _with_reasons(
    kernels: Sequence[MeasuredKernel],
    which: Which,
    others: Sequence[MeasuredKernel],
    case: Callable[[MeasuredKernel], str],
) -> list[Unpaired]:
    if not kernels:
        return []
    cases = set(map(case, others))
    names = {(case(other), other.name) for other in others}
    shapes = {(case(other), other.name, other.shapes) for other in others}

    def reason(kernel: MeasuredKernel) -> str:
        if others and case(kernel) not in cases:
            return tr("the other run has no such case")
        if (case(kernel), kernel.name) not in names:
            return tr("the other run has no kernel of this name")
        if (case(kernel), kernel.name, kernel.shapes) not in shapes:
            return tr("the other run has it only with other shapes")
        return tr("no single launch of the other run matches it; choose one with --kernel NAME#N")

    return [unpaired(kernel, which, reason(kernel)) for kernel in kernels]
