"""The verdicts on a whole application's run and on the ranks of a job, and what to fix first."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.application.gaps import IdleGaps
from npu_tui.analysis.application.ranks import JobRanks, compare_ranks
from npu_tui.analysis.application.stats import RunStats, measure_run
from npu_tui.analysis.launch_groups import short_label
from npu_tui.model.capture import Capture
from npu_tui.model.language import tr
from npu_tui.service.assess.assessor import Assessor
from npu_tui.service.assess.fixes import Fix, list_fixes
from npu_tui.verdict.application_evidence import job_evidence, run_evidence
from npu_tui.verdict.application_facts import RANK_FACTS
from npu_tui.verdict.engine import judge
from npu_tui.verdict.result import Verdict
from npu_tui.verdict.rules import Rules

_LEAST_GAIN_OF_A_STALL = 1.1


class RunAssessment:
    def __init__(self, stats: RunStats, assessor: Assessor) -> None:
        self.stats, self.split, self._assessor = stats, stats.split, assessor
        chip = next((kernel.chip for kernel in stats.capture.kernels if kernel.chip), None)
        self._own_verdict = _led_by_severe(judge(assessor.rules, run_evidence(stats, assessor.facts), chip))

    @property
    def gaps(self) -> IdleGaps | None:
        return self.stats.gaps

    @cached_property
    def verdict(self) -> Verdict:
        """A device is not busy in any useful sense while one of its launches stalls."""
        first = next(iter(self.fixes), None) if self._own_verdict.outcome == "NO_BOUND_FOUND" else None
        if first is None or first.kernel is None or first.finding.rule_id != "L2_STALLED_LAUNCH":
            return self._own_verdict
        if (first.gain or 1) < _LEAST_GAIN_OF_A_STALL:
            return self._own_verdict
        headline = f"{short_label(first.kernel)}: {first.finding.title}"
        return replace(
            self._own_verdict, outcome="NEEDS_OPTIMIZATION", headline=headline, reason=first.finding.sentence
        )

    @cached_property
    def fixes(self) -> tuple[Fix, ...]:
        """The most valuable first. The longest kernels are judged when this is first read."""
        return list_fixes(self.stats, self._own_verdict, self._assessor)


class JobAssessment(Struct, frozen=True):
    ranks: JobRanks
    verdict: Verdict


def assess_run(
    capture: Capture, *, facts: Mapping[str, float] | None = None, rules: Rules | None = None
) -> RunAssessment | None:
    """Where a whole application's time goes; None for a capture of kernels alone."""
    return assess_runs([capture], Assessor(facts, rules))[0][0]


def assess_runs(
    captures: Sequence[Capture], assessor: Assessor
) -> tuple[tuple[RunAssessment | None, ...], JobAssessment | None]:
    """One for each capture, and one for all of them if they are the ranks of one job."""
    ranks = compare_ranks(captures)
    measured = (measure_run(capture, ranks) for capture in captures)
    runs = tuple(RunAssessment(stats, assessor) if stats else None for stats in measured)
    return runs, JobAssessment(ranks, _judge_job(ranks, assessor)) if ranks else None


def _judge_job(ranks: JobRanks, assessor: Assessor) -> Verdict:
    on_ranks = [
        rule for rule in assessor.rules.rules if all(test.fact in RANK_FACTS for test in rule.when.tests())
    ]
    verdict = judge(Rules(tuple(on_ranks), assessor.rules.declared), job_evidence(ranks, assessor.facts))
    return verdict if verdict.findings else replace(verdict, headline=tr("No rank holds the others up"))


def _led_by_severe(verdict: Verdict) -> Verdict:
    """A rule that only informs still gives the headline once it is the first finding, and not a light one."""
    first = next(iter(verdict.findings), None)
    if first is None or first.severity == "light" or verdict.outcome == "INSUFFICIENT_DATA":
        return verdict
    return replace(verdict, outcome="NEEDS_OPTIMIZATION", headline=first.title)
