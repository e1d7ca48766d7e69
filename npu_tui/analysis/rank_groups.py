"""Sorts several captures of each rank into the sets that were recorded together.

A trainer with stages gives each stage a folder. A profiler's schedule writes its windows side by side.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from npu_tui.analysis.run import RunSplit
from npu_tui.model.application import JobRank
from npu_tui.model.capture import Capture
from npu_tui.model.text import natural_key

_STAMP = re.compile(r"\d{14,17}")


class RankCapture(NamedTuple):
    capture: Capture
    split: RunSplit
    rank: JobRank
    origin_ns: int | None
    steps: list[int]

    @property
    def window_ns(self) -> tuple[float, float] | None:
        if self.origin_ns is None:
            return None
        return self.origin_ns, self.origin_ns + 1000 * self.split.span_us


_Parts = list[tuple[str, list[RankCapture]]]
"""Each with its name."""


def group_ranks(members: list[RankCapture], name: str = "") -> Iterator[tuple[str, list[RankCapture]]]:
    """Sets that have each rank once. A name is what tells its folder apart, with `#2` for a second window."""
    if _count_ranks(members) == len(members):
        yield name, members
        return
    for split in (_by_folder, _by_own_name, _by_steps, _by_time):
        parts = split(members)
        if len(parts) > 1 and any(_count_ranks(part) > 1 for _, part in parts):
            for part_name, part in parts:
                yield from group_ranks(part, f"{name} {part_name}".strip())
            return


def _count_ranks(members: Sequence[RankCapture]) -> int:
    return len({member.rank.id for member in members})


def _by_rank(members: Sequence[RankCapture]) -> list[list[RankCapture]]:
    by_id = defaultdict(list)
    for member in members:
        by_id[member.rank.id].append(member)
    return list(by_id.values())


def _by_folder(members: list[RankCapture]) -> _Parts:
    return _by_path(members, lambda member: member.capture.path.split("/")[:-1])


def _by_own_name(members: list[RankCapture]) -> _Parts:
    return _by_path(members, lambda member: member.capture.path.split("/"))


def _by_path(members: list[RankCapture], folders_of: Callable[[RankCapture], list[str]]) -> _Parts:
    """By the levels at which one rank's captures differ. Other levels only tell hosts or ranks apart."""
    levels = set()
    for own in _by_rank(members):
        for level, names in enumerate(zip_longest(*map(folders_of, own))):
            if len(set(names)) > 1:
                levels.add(level)
    parts = defaultdict(list)
    for member in members:
        names = tuple(name for level, name in enumerate(folders_of(member)) if level in levels)
        parts["/".join(names)].append(member)
    return list(parts.items())


def _by_steps(members: list[RankCapture]) -> _Parts:
    def first_and_last(member: RankCapture) -> tuple[float, float] | None:
        return (member.steps[0], member.steps[-1]) if member.steps else None

    return _numbered(_overlapping(members, first_and_last))


def _by_time(members: list[RankCapture]) -> _Parts:
    """Where the hosts' clocks disagree, each rank's first capture goes with the others' first."""
    windows = _overlapping(members, lambda member: member.window_ns)
    by_rank = _by_rank(members)
    clocks_agree = any(len(window) == _count_ranks(window) == len(by_rank) for window in windows)
    if clocks_agree or len({len(own) for own in by_rank}) > 1:
        return _numbered(windows)
    in_order = [sorted(own, key=_begun) for own in by_rank]
    return _numbered([list(window) for window in zip(*in_order, strict=True)])


def _begun(member: RankCapture) -> tuple[object, ...]:
    return member.origin_ns or 0, _STAMP.findall(member.capture.name), natural_key(member.capture.path)


def _overlapping(
    members: list[RankCapture], range_of: Callable[[RankCapture], tuple[float, float] | None]
) -> list[list[RankCapture]]:
    """Those whose ranges overlap go together, in order. Nothing does if one has no range."""
    ranged = [(found, member) for member in members if (found := range_of(member))]
    if len(ranged) < len(members):
        return []
    parts: list[list[RankCapture]] = []
    reached = float("-inf")
    for (first, last), member in sorted(ranged, key=lambda each: each[0]):
        if first > reached:
            parts.append([])
        parts[-1].append(member)
        reached = max(reached, last)
    return parts


def _numbered(parts: list[list[RankCapture]]) -> _Parts:
    return [(f"#{number}", part) for number, part in enumerate(parts, 1)]
