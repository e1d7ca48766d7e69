"""The verdicts on a whole application's run and on the ranks of a job, and what to fix first."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.application.gaps import IdleGaps
from npu_tui.analysis.application.ranks import JobRanks, compare_jobs
from npu_tui.analysis.application.stats import RunStats, measure_run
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
    def __init__(self, stats: RunStats, assessor: Assessor) -> None:
        self.stats, self.split, self._assessor = stats, stats.split, assessor

    @cached_property
    def verdict(self) -> Verdict:
        """Of a job's many ranks, few are ever shown. A benchmark's idle time is its harness's."""
        if tested := self.stats.capture.tested:
            own = self._assessor.assess(self.stats.capture, tested[0]).verdict
            headline = tr("{kernel}: {headline}", kernel=tested[0].title, headline=own.headline)
            return Verdict(outcome=own.outcome, headline=headline, reason=own.reason)
        chip = next((kernel.chip for kernel in self.stats.capture.kernels if kernel.chip), None)
        return judge(self._assessor.rules, run_evidence(self.stats, self._assessor.facts), chip)

    @property
    def gaps(self) -> IdleGaps | None:
        return self.stats.gaps

    @cached_property
    def fixes(self) -> tuple[Fix, ...]:
        """The most valuable first. The longest kernels are judged when this is first read."""
        if self.stats.capture.tested:
            return ()
        return list_fixes(self.stats, self.verdict, self._assessor)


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
    jobs = compare_jobs(captures)
    runs = []
    for index, capture in enumerate(captures):
        monitor.step(tr("Judging"), index / len(captures))
        own_job = next((job for job in jobs if job.row_of(capture)), None)
        stats = measure_run(capture, own_job, assessor.rules.chains)
        runs.append(RunAssessment(stats, assessor) if stats else None)
    if not jobs:
        return tuple(runs), None
    first, *others = [JobAssessment(job, _judge_job(job, assessor)) for job in jobs]
    return tuple(runs), replace(first, others=tuple(others))


def _judge_job(ranks: JobRanks, assessor: Assessor) -> Verdict:
    verdict = judge(rules_on(RANK_FACTS, assessor.rules), job_evidence(ranks, assessor.facts))
    return verdict if verdict.findings else replace(verdict, headline=tr("No rank holds the others up"))
