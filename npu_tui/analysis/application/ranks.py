"""The ranks of one job side by side, and those that the others wait for."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct

from npu_tui.analysis.application.collectives import (
    CallKey,
    CommunicationSplit,
    call_key,
    calls_of,
    split_communication,
)
from npu_tui.analysis.application.steps import step_numbers
from npu_tui.analysis.run import RunSplit, split_capture
from npu_tui.model.application import JobRank
from npu_tui.model.capture import Capture

_UNEVEN = 1.1
"""From this ratio of the most compute to the mean, the ranks' work is uneven."""
_MATTERS = 0.05
"""A difference between ranks counts from this share of the run."""
_CLOCKS_DIFFER_NS = 60 * 10**9
"""The clocks of a job's hosts are taken to agree within this."""


class RankRow(Struct, frozen=True, eq=False):
    rank: int
    capture: Capture
    split: RunSplit
    communication: CommunicationSplit | None
    stage: int | None
    """Of a pipeline, from 0."""
    late_us: float
    """How long others waited at the calls that this rank reached last, less its own waiting for them."""


def mean_compute_us(rows: Sequence[RankRow]) -> float:
    return sum(row.split.compute_us for row in rows) / len(rows)


@dataclass(frozen=True, eq=False)
class JobRanks:
    rows: tuple[RankRow, ...]
    """In order of rank."""
    stages: int | None
    world_size: int | None

    def row_of(self, capture: Capture) -> RankRow | None:
        return next((row for row in self.rows if row.capture is capture), None)

    @cached_property
    def span_us(self) -> float:
        return max(row.split.span_us for row in self.rows)

    @cached_property
    def most_compute_us(self) -> float:
        return max(row.split.compute_us for row in self.rows)

    @cached_property
    def mean_compute_us(self) -> float:
        return mean_compute_us(self.rows)

    @cached_property
    def least_compute_us(self) -> float:
        return min(row.split.compute_us for row in self.rows)

    @cached_property
    def slow(self) -> tuple[RankRow, ...]:
        """Those that compute clearly longer than the others."""
        most, mean = self.most_compute_us, self.mean_compute_us
        if most <= _UNEVEN * mean or most - self.least_compute_us < _MATTERS * self.span_us:
            return ()
        return tuple(row for row in self.rows if row.split.compute_us > (most + mean) / 2)

    @cached_property
    def late(self) -> tuple[RankRow, ...]:
        """Those that reach the collectives last, whatever holds them up."""
        latest = max(row.late_us for row in self.rows)
        if latest < _MATTERS * self.span_us:
            return ()
        return tuple(row for row in self.rows if row.late_us > latest / 2)

    @cached_property
    def waited_for(self) -> tuple[RankRow, ...]:
        return self.slow or self.late

    @cached_property
    def slow_stage(self) -> int | None:
        """The pipeline stage whose ranks, and no others, are the slow ones."""
        stages = {row.stage for row in self.slow}
        if len(stages) != 1 or len(self.slow) != sum(row.stage in stages for row in self.rows):
            return None
        return stages.pop()

    @cached_property
    def leading(self) -> RankRow:
        """The one to show first: only a rank that the others wait for can make the job faster."""
        with_kernels = (row for row in (*self.waited_for, *self.rows) if row.capture.kernels)
        return next(with_kernels, self.rows[0])

    def exposed_wait_us(self, row: RankRow) -> float | None:
        """By its collectives or, without any, what it computes less than a slow rank."""
        if row.communication and row.communication.wait_us is not None:
            return row.communication.exposed_likely_wait_us
        if not self.slow:
            return None
        return min(self.most_compute_us - row.split.compute_us, row.split.communication_us)


def compare_ranks(captures: Sequence[Capture]) -> JobRanks | None:
    """None unless the whole-application captures are two or more ranks of one job, each there once."""
    members = [(capture, split) for capture in captures if (split := split_capture(capture))]
    ranks = [rank for capture, _ in members if (rank := _rank_of(capture))]
    if (
        len(members) < 2
        or len({rank.id for rank in ranks}) < len(members)
        or not _ran_together(members, ranks)
    ):
        return None
    shortest_us, late_us = _arrivals([capture for capture, _ in members])
    rows = [
        RankRow(
            rank.id,
            capture,
            split,
            split_communication(capture, split, shortest_us),
            _pipeline(rank).index(rank.id) if _pipeline(rank) else None,
            late_us[capture],
        )
        for (capture, split), rank in zip(members, ranks, strict=True)
    ]
    stages = max(len(_pipeline(rank)) for rank in ranks) or None
    return JobRanks(tuple(sorted(rows, key=lambda row: row.rank)), stages, ranks[0].world_size)


def _rank_of(capture: Capture) -> JobRank | None:
    return capture.application.rank if capture.application else None


def _pipeline(rank: JobRank) -> tuple[int, ...]:
    """The ranks of its pipeline, in the order of the stages; empty without one."""
    groups = (group.ranks for group in rank.groups if group.name == "pp" and rank.id in group.ranks)
    return next((ranks for ranks in groups if len(ranks) > 1), ())


def _ran_together(members: Sequence[tuple[Capture, RunSplit]], ranks: Sequence[JobRank]) -> bool:
    """Ranks of different runs have other times or other steps, and say nothing of one another."""
    if len({rank.world_size for rank in ranks} - {None}) > 1:
        return False
    windows, steps = [], set()
    for capture, split in members:
        if (application := capture.application) is None:
            continue
        if application.origin_ns is not None:
            windows.append((application.origin_ns, application.origin_ns + 1000 * split.span_us))
        if numbers := step_numbers(capture):
            steps.add(tuple(numbers))
    if windows and max(start for start, _ in windows) > min(end for _, end in windows) + _CLOCKS_DIFFER_NS:
        return False
    return len(steps) <= 1


def _arrivals(captures: Sequence[Capture]) -> tuple[dict[CallKey, float], dict[Capture, float]]:
    """Each shared call's shortest time, and by how much each rank is the late one in all."""
    durations: dict[CallKey, dict[Capture, float]] = defaultdict(dict)
    for capture in captures:
        calls = calls_of(capture)
        repeats = Counter(map(call_key, calls))
        for call in calls:
            if repeats[call_key(call)] == 1:
                durations[call_key(call)][capture] = call.duration_us
    shared = {key: own for key, own in durations.items() if len(own) > 1}
    late_us = dict.fromkeys(captures, 0.0)
    for own in shared.values():
        total = sum(own.values())
        for capture, duration_us in own.items():
            late_us[capture] += (total - duration_us) / (len(own) - 1) - duration_us
    return {key: min(own.values()) for key, own in shared.items()}, late_us
