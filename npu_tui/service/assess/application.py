"""The verdicts on a whole application's run and on the ranks of a job, and what to fix first."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.application.gaps import IdleGaps
from npu_tui.analysis.application.ranks import JobRanks, compare_jobs, of_whole_captures
from npu_tui.analysis.application.stats import RunOutline, RunStats, measure_run, outline_run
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


class _Jobs(Struct, frozen=True):
    """The sets of ranks among the captures that are open."""

    whole: Sequence[JobRanks]
    later: Sequence[JobRanks] = ()
    """Without the first steps that are set apart."""
    shown: Sequence[JobRanks] = ()
    """The figures of `later`, for the whole captures. Empty where those of `whole` are shown."""


class RunAssessment:
    """Each part is worked out when it is first read. Of a job's many ranks, few are ever shown."""

    def __init__(self, outline: RunOutline, later: Capture | None, jobs: _Jobs, assessor: Assessor) -> None:
        self.capture, self.split = outline.capture, outline.split
        self._outline, self._later, self._jobs, self._assessor = outline, later, jobs, assessor

    @cached_property
    def stats(self) -> RunStats:
        return self._measure_whole()

    def prepare(self) -> None:
        """Measures it now, where that can show progress and be cancelled."""
        self.stats = self._measure_whole()

    def _measure_whole(self) -> RunStats:
        stats = self._measure(self._outline, self._jobs.whole)
        if job := _job_of(stats.capture, self._jobs.shown):
            stats = replace(stats, job=job, rank=job.row_of(stats.capture))
        if self._later_stats:
            return replace(stats, utilisation=self._later_stats.utilisation, first_apart=True)
        return stats

    @property
    def judged(self) -> RunStats:
        """What the verdict, the fixes and the use of the chip are of: it lacks a first step set apart."""
        return self._later_stats or self.stats

    @cached_property
    def _later_stats(self) -> RunStats | None:
        outline = outline_run(self._later) if self._later else None
        return self._measure(outline, self._jobs.later) if outline else None

    def _measure(self, outline: RunOutline, jobs: Sequence[JobRanks]) -> RunStats:
        return measure_run(outline, _job_of(outline.capture, jobs), self._assessor.rules.chains)

    @cached_property
    def verdict(self) -> Verdict:
        """A benchmark's idle time is its harness's."""
        if tested := self.capture.tested:
            own = self._assessor.assess(self.capture, tested[0]).verdict
            headline = tr("{kernel}: {headline}", kernel=tested[0].title, headline=own.headline)
            return Verdict(outcome=own.outcome, headline=headline, reason=own.reason)
        chip = next((kernel.chip for kernel in self.capture.kernels if kernel.chip), None)
        return judge(self._assessor.rules, run_evidence(self.judged, self._assessor.facts), chip)

    @property
    def gaps(self) -> IdleGaps | None:
        return self.stats.gaps

    @cached_property
    def fixes(self) -> tuple[Fix, ...]:
        """The most valuable first. The longest kernels are judged when this is first read."""
        if self.capture.tested:
            return ()
        fixes = list_fixes(self.judged, self.verdict, self._assessor)
        if self.judged is self.stats:
            return fixes
        whole = {kernel.label: kernel for kernel in self.capture.kernels}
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
    outlines = []
    for capture in captures:
        monitor.step(tr("Judging"))
        outlines.append(outline_run(capture))
    jobs = _Jobs(compare_jobs(captures))
    if later := _without_first_steps(filter(None, outlines), jobs.whole):
        jobs = _with_later_steps(jobs, captures, later)
    runs = tuple(
        RunAssessment(outline, later.get(outline.capture), jobs, assessor) if outline else None
        for outline in outlines
    )
    job = _assess_jobs(jobs, assessor)
    unshown = job.unshown if job else set()
    shown = [run for run in runs if run and run.capture not in unshown]
    for index, run in enumerate(shown):
        monitor.step(tr("Judging"), index / len(shown))
        run.prepare()
    return runs, job


def _job_of(capture: Capture, jobs: Sequence[JobRanks]) -> JobRanks | None:
    return next((job for job in jobs if job.row_of(capture)), None)


def _with_later_steps(jobs: _Jobs, captures: Sequence[Capture], later: Mapping[Capture, Capture]) -> _Jobs:
    later_jobs = compare_jobs([later.get(each, each) for each in captures])
    if len(later_jobs) != len(jobs.whole):
        return _Jobs(jobs.whole, later_jobs)
    wholes = {part: whole for whole, part in later.items()}
    return _Jobs(jobs.whole, later_jobs, [of_whole_captures(job, wholes) for job in later_jobs])


def _assess_jobs(jobs: _Jobs, assessor: Assessor) -> JobAssessment | None:
    if not jobs.whole:
        return None
    shown, judged = (jobs.shown, jobs.later) if jobs.shown else (jobs.whole, jobs.whole)
    first, *others = [
        JobAssessment(job, _judge_job(steady, assessor)) for job, steady in zip(shown, judged, strict=True)
    ]
    return replace(first, others=tuple(others))


def _without_first_steps(outlines: Iterable[RunOutline], jobs: Sequence[JobRanks]) -> dict[Capture, Capture]:
    """The ranks of a job wait for one another, so they all keep the same steps."""
    kept = {outline.capture: steps for outline in outlines if (steps := outline.later_steps())}
    for job in jobs:
        ranks = [row.capture for row in job.rows]
        if steps := next((kept[rank] for rank in ranks if rank in kept), []):
            kept |= {rank: steps for rank in ranks if set(steps) & set(step_numbers(rank))}
    return {capture: only_steps(capture, steps) for capture, steps in kept.items()}


def _judge_job(ranks: JobRanks, assessor: Assessor) -> Verdict:
    return judge(rules_on(RANK_FACTS, assessor.rules), job_evidence(ranks, assessor.facts))
