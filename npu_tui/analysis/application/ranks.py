"""The ranks of one job side by side, and those that the others wait for."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from msgspec import Struct, structs

from npu_tui.analysis.application.collectives import (
    CallKey,
    CommunicationSplit,
    call_key,
    calls_of,
    split_communication,
)
from npu_tui.analysis.application.steps import only_steps, step_numbers
from npu_tui.analysis.rank_groups import RankCapture, group_ranks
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
    """Of the steps that are compared, as is `communication`."""
    communication: CommunicationSplit | None
    stage: int | None
    """Of a pipeline, from 0."""
    late_us: float
    """How long others waited at the calls that this rank reached last, less its own waiting for them."""


def _mean_compute_us(rows: Sequence[RankRow]) -> float:
    return sum(row.split.compute_us for row in rows) / len(rows)


@dataclass(frozen=True, eq=False)
class JobRanks:
    rows: tuple[RankRow, ...]
    """In order of rank."""
    stages: int | None
    world_size: int | None
    shortest_us: dict[CallKey, float]
    """Each call's time on the rank that reached it last."""
    shared_steps: list[int]
    """Those that are compared. Empty unless some ranks have more, or the first step is left out."""
    name: str = ""
    """Tells it from other captures of the same ranks: `actor_update`, or `#2` for a second window."""

    def row_of(self, capture: Capture) -> RankRow | None:
        return self._rows_by_capture.get(capture)

    @cached_property
    def _rows_by_capture(self) -> dict[Capture, RankRow]:
        return {row.capture: row for row in self.rows}

    @cached_property
    def waits_us(self) -> list[float]:
        """Each rank's exposed waiting."""
        return [self.exposed_wait_us(row) for row in self.rows]

    @cached_property
    def latest_us(self) -> float:
        return max(row.late_us for row in self.rows)

    @cached_property
    def knows_waiting(self) -> bool:
        return any(row.communication and row.communication.wait_us is not None for row in self.rows)

    @cached_property
    def slow_compute_us(self) -> float | None:
        """The mean of the slow ranks, as `other_compute_us` is that of the rest."""
        return _mean_compute_us(self.slow) if self.slow else None

    @cached_property
    def other_compute_us(self) -> float:
        slow = set(self.slow)
        return _mean_compute_us([row for row in self.rows if row not in slow])

    @cached_property
    def span_us(self) -> float:
        return max(row.split.span_us for row in self.rows)

    @cached_property
    def most_compute_us(self) -> float:
        return max(row.split.compute_us for row in self.rows)

    @cached_property
    def mean_compute_us(self) -> float:
        return _mean_compute_us(self.rows)

    @cached_property
    def spread(self) -> float:
        """The most compute less the least, as a share of the run."""
        splits = [row.split for row in self.rows]
        spread = (self.most_compute_us - min(split.compute_us for split in splits)) / self.span_us
        if not all(split.communication_us for split in splits):
            return spread
        # Collectives keep ranks in step. One that was only recorded for longer has the same shares.
        shares_pct = [split.compute_pct for split in splits]
        return min(spread, (max(shares_pct) - min(shares_pct)) / 100)

    @cached_property
    def slow(self) -> tuple[RankRow, ...]:
        """Those that compute clearly longer than the others."""
        most, mean = self.most_compute_us, self.mean_compute_us
        if most <= _UNEVEN * mean or self.spread < _MATTERS:
            return ()
        return tuple(row for row in self.rows if row.split.compute_us > (most + mean) / 2)

    @cached_property
    def late(self) -> tuple[RankRow, ...]:
        """Those that reach the collectives last, whatever holds them up."""
        latest = self.latest_us
        if latest < _MATTERS * self.span_us:
            return ()
        return tuple(row for row in self.rows if row.late_us > latest / 2)

    @cached_property
    def waited_for(self) -> tuple[RankRow, ...]:
        return self.slow or self.late

    @cached_property
    def lost_us(self) -> float:
        """About how long the others wait for the ranks in `waited_for`."""
        if self.slow:
            return self.most_compute_us - self.mean_compute_us
        return max((row.late_us for row in self.late), default=0.0)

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

    def exposed_wait_us(self, row: RankRow) -> float:
        """By its collectives. Where they do not tell, at least what it computes less than a slow rank."""
        calls = row.communication
        wait_us = calls.exposed_likely_wait_us if calls else 0.0
        if not self.slow or (calls and calls.wait_us is not None):
            return wait_us
        return max(wait_us, min(self.most_compute_us - row.split.compute_us, row.split.communication_us))


def compare_jobs(captures: Sequence[Capture]) -> list[JobRanks]:
    """Each set of two or more ranks that ran together. The one that loses the most time comes first."""
    groups = group_ranks(_rank_captures(captures))
    jobs = [job for name, members in groups if (job := _compare(members, name))]
    return sorted(jobs, key=lambda job: -job.lost_us)


def of_whole_captures(job: JobRanks, wholes: Mapping[Capture, Capture]) -> JobRanks:
    """A job that was compared on some steps of each capture, with rows that lead to the whole ones."""
    if not any(row.capture in wholes for row in job.rows):
        return job
    rows = tuple(structs.replace(row, capture=wholes.get(row.capture, row.capture)) for row in job.rows)
    return replace(job, rows=rows, shared_steps=job.shared_steps or list(step_numbers(job.rows[0].capture)))


def _compare(members: list[RankCapture], name: str) -> JobRanks | None:
    if len(members) < 2 or not _ran_together(members):
        return None
    whole = [member.capture for member in members]
    steps = [set(member.steps) for member in members]
    shared_steps = []
    if len({frozenset(own) for own in steps if own}) > 1:
        if not (shared_steps := sorted(set.intersection(*steps))):
            return None
        members = _rank_captures([only_steps(capture, shared_steps) for capture in whole])
        if len(members) < len(whole):
            return None
    shortest_us, late_us = _arrivals([member.capture for member in members])
    if not any(map(calls_of, whole)):
        late_us = _late_by_sums(members)
    rows = [
        RankRow(
            rank.id,
            capture,
            split,
            split_communication(compared, split, shortest_us),
            _pipeline(rank).index(rank.id) if _pipeline(rank) else None,
            late_us[compared],
        )
        for capture, (compared, split, rank, *_) in zip(whole, members, strict=True)
    ]
    return JobRanks(
        rows=tuple(sorted(rows, key=lambda row: row.rank)),
        stages=max(len(_pipeline(member.rank)) for member in members) or None,
        world_size=members[0].rank.world_size,
        shortest_us=shortest_us,
        shared_steps=shared_steps,
        name=name,
    )


def _rank_captures(captures: Sequence[Capture]) -> list[RankCapture]:
    """Those that are a whole application's, and name their rank."""
    members = []
    for capture in captures:
        application = capture.application
        if application and application.rank and (split := split_capture(capture)):
            steps = step_numbers(capture)
            members.append(RankCapture(capture, split, application.rank, application.origin_ns, steps))
    return members


def _pipeline(rank: JobRank) -> tuple[int, ...]:
    """The ranks of its pipeline, in the order of the stages; empty without one."""
    groups = (group.ranks for group in rank.groups if group.name == "pp" and rank.id in group.ranks)
    return next((ranks for ranks in groups if len(ranks) > 1), ())


def _ran_together(members: Sequence[RankCapture]) -> bool:
    """Ranks of different runs say nothing of one another."""
    if len({member.rank.world_size for member in members} - {None}) > 1:
        return False
    windows = [member.window_ns for member in members if member.window_ns]
    last_start_ns = max((start for start, _ in windows), default=0)
    return all(last_start_ns <= end + _CLOCKS_DIFFER_NS for _, end in windows)


def _late_by_sums(members: Sequence[RankCapture]) -> dict[Capture, float]:
    """Without the calls: the rank that arrives last spends the least time in collectives."""
    times_us = {member.capture: member.split.communication_us for member in members}
    if not all(times_us.values()):
        return dict.fromkeys(times_us, 0.0)
    total_us = sum(times_us.values())
    return {
        capture: (total_us - own_us) / (len(members) - 1) - own_us for capture, own_us in times_us.items()
    }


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
