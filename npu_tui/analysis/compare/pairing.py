"""Which kernel of the new run stands for which of the baseline."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import PurePath
from typing import Literal, TypeVar

import numpy as np
from msgspec import Struct

from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.counters import Values
from npu_tui.model.text import natural_key

T = TypeVar("T")
Which = Literal["baseline", "new"]


class Contender(Struct, frozen=True, eq=False):
    """The launches of one kernel, with one block count, in one capture."""

    capture: Capture
    case: str
    kernels: tuple[Kernel, ...]

    @property
    def durations_us(self) -> Values:
        durations = np.concatenate([kernel.durations_us for kernel in self.kernels])
        return durations[np.isfinite(durations) & (durations > 0)]

    @property
    def kernel(self) -> Kernel:
        """The launch that stands for all: of those with the most data, the nearest to the median."""
        if len(self.kernels) == 1:
            return self.kernels[0]
        median = float(np.median(durations)) if len(durations := self.durations_us) else 0
        return min(
            self.kernels,
            key=lambda k: (k.trace is None, k.counters is None, abs((k.duration_us or 0) - median)),
        )

    @property
    def name(self) -> str:
        return self.kernels[0].name

    @property
    def shapes(self) -> str:
        return self.kernels[0].shapes


class Unpaired(Struct, frozen=True):
    side: Which
    kernel: str
    case: str
    shapes: str
    reason: str


class Pairing(Struct, frozen=True, eq=False):
    pairs: tuple[tuple[Contender, Contender], ...]
    unpaired: tuple[Unpaired, ...]


def unpaired(subject: Contender, side: Which, reason: str) -> Unpaired:
    label = subject.kernel.label if len(subject.kernels) == 1 and not subject.shapes else subject.name
    return Unpaired(side, label, subject.case, subject.shapes, reason)


def case_of(capture_path: str, root: str, stamped: re.Pattern[str]) -> str:
    """The folders between a run's root and a capture, up to the first that a profiler named."""
    parts = PurePath(os.path.relpath(capture_path, root)).parts
    if ".." in parts:
        return ""
    stamp = next((index for index, part in enumerate(parts) if stamped.fullmatch(part)), len(parts))
    # Files get stamps too: op_summary_20250101120000.csv.
    return re.sub(r"_\d{14,}", "", "/".join(parts[:stamp]))


def subjects_of(
    kernels: Iterable[tuple[Capture, Kernel]], root: str, stamped: re.Pattern[str]
) -> list[Contender]:
    """Launches that a kernel-level profile keeps apart are pooled where their block counts agree."""

    def pool(entry: tuple[Capture, Kernel]) -> Hashable:
        capture, kernel = entry
        if kernel.timing == "application profile":
            return id(kernel)
        return id(capture), kernel.name, kernel.tensors, kernel.device, kernel.blocks, kernel.vector_blocks

    working = _grouped(kernels, lambda entry: entry[1].failure is None)
    alive = {(id(capture), kernel.name) for capture, kernel in working[True]}
    # A failed launch is listed only if it leaves its kernel with nothing.
    kept = working[True] + [entry for entry in working[False] if (id(entry[0]), entry[1].name) not in alive]
    pools = _grouped(kept, pool).values()
    cases = {path: case_of(path, root, stamped) for path in {capture.path for capture, _ in kept}}
    return [
        Contender(each[0][0], cases[each[0][0].path], tuple(kernel for _, kernel in each)) for each in pools
    ]


def _grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> dict[Hashable, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _identity(subject: Contender) -> Hashable:
    # A trace with no kernel name is called after its file.
    return subject.name if subject.kernel.named else None, subject.shapes


def _variant(subject: Contender) -> tuple[Hashable, ...]:
    kernel = subject.kernel
    return kernel.tensors, kernel.blocks, kernel.vector_blocks, kernel.device


def _latest(subjects: Sequence[Contender], side: Which) -> tuple[list[Contender], list[Unpaired]]:
    """An output folder gathers a capture per attempt. They are different code, so they are not pooled."""
    kept, passed_over = [], []
    for group in _grouped(subjects, lambda s: (s.case, _identity(s), s.kernel.device)).values():
        last = max((subject.capture for subject in group), key=_stamp_order)
        kept += [subject for subject in group if subject.capture is last]
        passed_over += [
            unpaired(subject, side, f"{subject.capture.name} is earlier than {last.name}")
            for subject in group
            if subject.capture is not last
        ]
    return kept, passed_over


def _stamp_order(capture: Capture) -> tuple[list[str], tuple[str | int, ...]]:
    return re.findall(r"\d{14,}", capture.path)[-1:], natural_key(capture.path)


def pair_subjects(base: Sequence[Contender], new: Sequence[Contender]) -> Pairing:
    """A key pairs two kernels only if each is alone with it on its side. The most exact key goes first."""
    (base, earlier_base), (new, earlier_new) = _latest(base, "baseline"), _latest(new, "new")
    # With one case on each side, the names of their folders need not agree.
    has_cases = any(len({subject.case for subject in side}) > 1 for side in (base, new))
    partners: dict[Contender, Contender] = {}

    def match(key: Callable[[Contender], Hashable], among_all: bool) -> None:
        taken = {*partners, *partners.values()}
        left, right = (
            _grouped((s for s in side if among_all or s not in taken), key) for side in (base, new)
        )
        for value, ones in left.items():
            if len(ones) == len(right[value]) == 1 and not {ones[0], right[value][0]} & taken:
                partners[ones[0]] = right[value][0]

    def case(subject: Contender) -> str:
        return subject.case if has_cases else ""

    for depth in (4, 3, 1, 0):  # Of `_variant`: all of it, then without the device, the blocks, the tensors.
        match(lambda s: (case(s), _identity(s), _variant(s)[:depth]), among_all=False)  # noqa: B023
    match(_identity, among_all=True)  # In one case only on each side, whatever that is called.
    match(case, among_all=True)  # A lone kernel on each side, whatever its name.

    paired = {*partners, *partners.values()}
    sides: tuple[tuple[Which, Sequence[Contender], Sequence[Contender]], ...] = (
        ("baseline", base, new),
        ("new", new, base),
    )
    left_over = [
        unpaired(subject, which, _why_unpaired(subject, others, has_cases))
        for which, subjects, others in sides
        for subject in subjects
        if subject not in paired
    ]
    pairs = tuple((subject, partners[subject]) for subject in base if subject in partners)
    return Pairing(pairs, (*left_over, *earlier_base, *earlier_new))


def _why_unpaired(subject: Contender, others: Sequence[Contender], has_cases: bool) -> str:
    if has_cases and not (others := [other for other in others if other.case == subject.case]):
        return "the other side has no such case"
    if not (others := [other for other in others if other.name == subject.name]):
        return "the other side has no kernel of this name"
    if not any(other.shapes == subject.shapes for other in others):
        return "the other side has it only with other shapes"
    return "no single launch of the other side matches it; choose one with --kernel NAME#N"
