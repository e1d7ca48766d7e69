"""Which of two cells of Results is ahead. The judge decides, and this only reads its answer."""

from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.compare.decision import TimeChange
from npu_tui.analysis.compare.judge import Criteria, NothingToCompareError, judge_runs
from npu_tui.analysis.compare.judgement import Judgement, RunDecision
from npu_tui.model.language import tr
from npu_tui.service.compare.cells import Timed


class CellComparison(Struct, frozen=True, kw_only=True):
    decision: RunDecision | None
    """None where `compare` refuses."""
    ahead: Literal["base", "new"] | None = None
    lead: float = 1
    """The factor by which that one is ahead."""
    drift: float = 0
    reason: str | None = None
    """Why nothing can be decided."""
    conditions_differ: bool = False


class CellJudge:
    """It remembers its answers, since places, standings and the history ask the same."""

    def __init__(self, noise: float | None, *, per_launch: bool, whole: bool) -> None:
        self._criteria, self._per_launch = Criteria(noise=noise, whole=whole), per_launch
        self._answers: dict[tuple[Timed, Timed], CellComparison] = {}

    def compare(self, base: Timed, new: Timed) -> CellComparison:
        if (base, new) not in self._answers:
            self._answers[base, new] = self._ask(base, new)
        return self._answers[base, new]

    def _ask(self, base: Timed, new: Timed) -> CellComparison:
        criteria = self._criteria
        if self._per_launch:
            criteria = replace(criteria, calls=(base.calls, new.calls))
        try:
            judgement = judge_runs(base.measured, new.measured, criteria)
        except NothingToCompareError as error:
            return CellComparison(decision=None, reason=error.cause, conditions_differ=error.can_force)
        if judgement.refused:
            return CellComparison(decision=None, reason=judgement.refused[0].reason, conditions_differ=True)
        return _read(judgement)


def _read(judgement: Judgement) -> CellComparison:
    totals = judgement.totals[0] if judgement.totals else None
    outcomes = [pair.outcome for pair in judgement.pairs]
    if totals and totals.leading and totals.is_decided_by_steps:
        outcomes = [totals.leading]
    elif totals and totals.leading and (totals.kernels or totals.decision != "NOISE"):
        outcomes.append(totals.leading)
    answer = CellComparison(decision=judgement.decision, drift=fmean(each.drift for each in outcomes))
    if totals and totals.other_shapes:
        return replace(answer, reason=tr("most of their kernels have other shapes"))
    if judgement.decision == "UNCLEAR":
        return replace(answer, reason=tr("the files do not say how many calls each made"))
    decision: RunDecision = judgement.decision
    if decision == "MIXED" and totals:
        decision = totals.decision  # Some kernels gained and some lost, and a user waits for the whole call.
    if decision == "KEEP":
        return replace(answer, ahead="new", lead=_lead(outcomes, "KEEP"))
    if decision == "REVERT":
        return replace(answer, ahead="base", lead=_lead(outcomes, "REVERT"))
    return answer


def _lead(outcomes: Sequence[TimeChange], decision: str) -> float:
    """By the last that was so decided: the total, if it was."""
    outcome = [each for each in outcomes if each.decision == decision][-1]
    speedup = outcome.total_speedup if outcome.basis == "total" else outcome.speedup
    return max(speedup, 1 / speedup)
