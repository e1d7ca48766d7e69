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
from npu_tui.model.language import tr
from npu_tui.model.recipe import REPEAT_FOLDER

T = TypeVar("T")
Which = Literal["baseline", "new"]


class Contender(Struct, frozen=True, eq=False):
    """The launches of one kernel, with one block count, in one capture."""

    capture: Capture
    case: str
    kernels: tuple[Kernel, ...]
    repeat: str = ""
    """Names the repeat that it is part of, where the runs are known to be of one build."""
    others: tuple["Contender", ...] = ()
    """The same kernel in the other repeats."""

    @property
    def repeats(self) -> tuple["Contender", ...]:
        return (self, *self.others)

    @property
    def launches(self) -> int:
        """In one repeat."""
        return sum(kernel.launches for kernel in self.kernels)

    @property
    def total_us(self) -> float:
        return sum(kernel.total_us or 0 for kernel in self.kernels)

    @property
    def durations_us(self) -> Values:
        """A summary table gives one, the mean."""
        durations = np.concatenate(
            [
                [kernel.summed_us / kernel.launches] if kernel.summed_us else kernel.durations_us
                for kernel in self.kernels
            ]
        )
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
    def identity(self) -> Hashable:
        # A trace with no kernel name is called after its file.
        return self.name if self.kernels[0].named else None, self.shapes

    @property
    def variant(self) -> tuple[Hashable, ...]:
        kernel = self.kernels[0]
        return kernel.tensors, kernel.blocks, kernel.vector_blocks, self.device

    @property
    def device(self) -> Hashable:
        """With the rank, since the hosts of a job number their devices alike."""
        application = self.capture.application
        return self.kernels[0].device, application.rank.id if application and application.rank else None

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
    has_cases: bool


def unpaired(subject: Contender, side: Which, reason: str) -> Unpaired:
    label = subject.kernel.label if len(subject.kernels) == 1 and not subject.shapes else subject.name
    return Unpaired(side, label, subject.case, subject.shapes, reason)


def place_of(capture_path: str, root: str, stamped: re.Pattern[str]) -> tuple[str, str]:
    """The case and the repeat: the folders below a run's root, up to the first that a profiler named."""
    parts = PurePath(os.path.relpath(capture_path, root)).parts
    if ".." in parts:
        return "", ""
    stamp = next((index for index, part in enumerate(parts) if stamped.fullmatch(part)), len(parts))
    repeat = next((part for part in parts[:stamp] if REPEAT_FOLDER.fullmatch(part)), "")
    # Files get stamps too: op_summary_20250101120000.csv.
    return re.sub(r"_\d{14,}", "", "/".join(part for part in parts[:stamp] if part != repeat)), repeat


def subjects_of(
    kernels: Iterable[tuple[Capture, Kernel]], root: str, stamped: re.Pattern[str]
) -> list[Contender]:
    """Launches that a kernel-level profile keeps apart are pooled where their block counts agree."""

    def pool(entry: tuple[Capture, Kernel]) -> Hashable:
        capture, kernel = entry
        if kernel.timing == "application profile":
            return id(kernel)
        return id(capture), kernel.name, kernel.tensors, kernel.device, kernel.blocks, kernel.vector_blocks

    working = grouped(kernels, lambda entry: entry[1].failure is None)
    alive = {(id(capture), kernel.name) for capture, kernel in working[True]}
    # A failed launch is listed only if it leaves its kernel with nothing.
    kept = working[True] + [entry for entry in working[False] if (id(entry[0]), entry[1].name) not in alive]
    pools = grouped(kept, pool).values()
    places = {path: place_of(path, root, stamped) for path in {capture.path for capture, _ in kept}}
    subjects = []
    for entries in pools:
        capture = entries[0][0]
        case, repeat = places[capture.path]
        subjects.append(Contender(capture, case, tuple(kernel for _, kernel in entries), repeat))
    return subjects


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> dict[Hashable, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def pair_subjects(base: Sequence[Contender], new: Sequence[Contender]) -> Pairing:
    """A key pairs two kernels only if each is alone with it on its side. The most exact key goes first."""
    # With one case on each side, the names of their folders need not agree.
    has_cases = any(len({subject.case for subject in side}) > 1 for side in (base, new))
    partners: dict[Contender, Contender] = {}

    def match(key: Callable[[Contender], Hashable], among_all: bool) -> None:
        taken = {*partners, *partners.values()}
        left, right = (grouped((s for s in side if among_all or s not in taken), key) for side in (base, new))
        for value, ones in left.items():
            if len(ones) == len(right[value]) == 1 and not {ones[0], right[value][0]} & taken:
                partners[ones[0]] = right[value][0]

    def case(subject: Contender) -> str:
        return subject.case if has_cases else ""

    for depth in (4, 3, 1, 0):  # Of `variant`: all of it, then without the device, the blocks, the tensors.
        match(lambda s: (case(s), s.identity, s.variant[:depth]), among_all=False)  # noqa: B023
    match(lambda s: s.identity, among_all=True)  # In one case only on each side, whatever that is called.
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
    return Pairing(pairs, tuple(left_over), has_cases)


def _why_unpaired(subject: Contender, others: Sequence[Contender], has_cases: bool) -> str:
    if has_cases and not (others := [other for other in others if other.case == subject.case]):
        return tr("the other side has no such case")
    if not (others := [other for other in others if other.name == subject.name]):
        return tr("the other side has no kernel of this name")
    if not any(other.shapes == subject.shapes for other in others):
        return tr("the other side has it only with other shapes")
    return tr("no single launch of the other side matches it; choose one with --kernel NAME#N")
