"""The verdicts on a whole application's run and on the ranks of a job, and what to fix first."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.application.gaps import IdleGaps
from npu_tui.analysis.application.ranks import JobRanks, compare_jobs, of_whole_captures
from npu_tui.analysis.application.stats import RunStats, measure_run
from npu_tui.analysis.application.steps import only_steps, step_numbers
from npu_tui.model.capture import Capture
from npu_tui.model.language import tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.service.assess.assessor import Assessor
from npu_tui.service.assess.fixes import Fix, list_fixes, rules_on
from npu_tui.verdict.application_evidence import job_evidence, run_evidence
from npu_tui.verdict.application_facts import RANK_FACTS
from npu_tui.verdict.engine import judge
from npu_tui.verdict.result import Verdict
from npu_tui.verdict.rules import Rules


class RunAssessment:
    def __init__(self, stats: RunStats, assessor: Assessor, judged: RunStats | None = None) -> None:
        self.stats, self.split, self._assessor = stats, stats.split, assessor
        self.judged = stats
        """What the verdict, the fixes and the use of the chip are of: it lacks a first step set apart."""
        if judged and judged.capture is not stats.capture:
            self.stats, self.judged = replace(stats, utilisation=judged.utilisation, first_apart=True), judged

    @cached_property
    def verdict(self) -> Verdict:
        """Of a job's many ranks, few are ever shown. A benchmark's idle time is its harness's."""
        if tested := self.stats.capture.tested:
            own = self._assessor.assess(self.stats.capture, tested[0]).verdict
            headline = tr("{kernel}: {headline}", kernel=tested[0].title, headline=own.headline)
            return Verdict(outcome=own.outcome, headline=headline, reason=own.reason)
        chip = next((kernel.chip for kernel in self.stats.capture.kernels if kernel.chip), None)
        return judge(self._assessor.rules, run_evidence(self.judged, self._assessor.facts), chip)

    @property
    def gaps(self) -> IdleGaps | None:
        return self.stats.gaps

    @cached_property
    def fixes(self) -> tuple[Fix, ...]:
        """The most valuable first. The longest kernels are judged when this is first read."""
        if self.stats.capture.tested:
            return ()
        fixes = list_fixes(self.judged, self.verdict, self._assessor)
        if self.judged is self.stats:
            return fixes
        whole = {kernel.label: kernel for kernel in self.stats.capture.kernels}
        return tuple(replace(fix, kernel=whole[fix.kernel.label]) if fix.kernel else fix for fix in fixes)


class JobAssessment(Struct, frozen=True):
    ranks: JobRanks
    verdict: Verdict
    others: tuple["JobAssessment", ...] = ()
    """Further sets of captures of these ranks: other stages of a trainer, or other windows."""

    @property
    def unshown(self) -> set[Capture]:
        """Of each set, only the leading rank is shown in full."""
        jobs = [job.ranks for job in (self, *self.others)]
        every = {row.capture for job in jobs for row in job.rows}
        return every - {job.leading.capture for job in jobs}


def assess_run(
    capture: Capture, *, facts: Mapping[str, float] | None = None, rules: Rules | None = None
) -> RunAssessment | None:
    """Where a whole application's time goes; None for a capture of kernels alone."""
    return assess_runs([capture], Assessor(facts, rules))[0][0]


def assess_runs(
    captures: Sequence[Capture], assessor: Assessor, monitor: Monitor = UNWATCHED
) -> tuple[tuple[RunAssessment | None, ...], JobAssessment | None]:
    """One for each capture, and one for all of them if they are the ranks of one job."""
    measured, jobs = _measure_runs(captures, assessor, monitor)
    judged, judged_jobs = measured, jobs
    if later := _without_first_steps(measured, jobs):
        judged, later_jobs = _measure_runs([later.get(each, each) for each in captures], assessor, monitor)
        if len(later_jobs) == len(jobs):
            wholes = {part: whole for whole, part in later.items()}
            judged_jobs, jobs = later_jobs, [of_whole_captures(job, wholes) for job in later_jobs]
            measured = [stats and _in_job(stats, jobs) for stats in measured]
    runs = tuple(
        RunAssessment(stats, assessor, steady) if stats else None
        for stats, steady in zip(measured, judged, strict=True)
    )
    if not jobs:
        return runs, None
    first, *others = [
        JobAssessment(job, _judge_job(steady, assessor))
        for job, steady in zip(jobs, judged_jobs, strict=True)
    ]
    return runs, replace(first, others=tuple(others))


def _in_job(stats: RunStats, jobs: Sequence[JobRanks]) -> RunStats:
    for job in jobs:
        if row := job.row_of(stats.capture):
            return replace(stats, job=job, rank=row)
    return stats


def _measure_runs(
    captures: Sequence[Capture], assessor: Assessor, monitor: Monitor
) -> tuple[list[RunStats | None], Sequence[JobRanks]]:
    jobs = compare_jobs(captures)
    measured = []
    for index, capture in enumerate(captures):
        monitor.step(tr("Judging"), index / len(captures))
        own_job = next((job for job in jobs if job.row_of(capture)), None)
        measured.append(measure_run(capture, own_job, assessor.rules.chains))
    return measured, jobs


def _without_first_steps(
    measured: Sequence[RunStats | None], jobs: Sequence[JobRanks]
) -> dict[Capture, Capture]:
    """The ranks of a job wait for one another, so they all keep the same steps."""
    kept = {stats.capture: stats.later_steps for stats in measured if stats and stats.later_steps}
    for job in jobs:
        ranks = [row.capture for row in job.rows]
        if steps := next((kept[rank] for rank in ranks if rank in kept), None):
            kept |= {rank: steps for rank in ranks if set(steps) & set(step_numbers(rank))}
    return {capture: only_steps(capture, steps) for capture, steps in kept.items()}


def _judge_job(ranks: JobRanks, assessor: Assessor) -> Verdict:
    return judge(rules_on(RANK_FACTS, assessor.rules), job_evidence(ranks, assessor.facts))
