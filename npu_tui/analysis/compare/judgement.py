"""What the judge concludes of two runs."""

from collections.abc import Sequence
from statistics import geometric_mean
from typing import Literal

from msgspec import Struct

from npu_tui.analysis.compare.conditions import Condition
from npu_tui.analysis.compare.decision import Decision, TimeChange
from npu_tui.analysis.compare.measured import MeasuredKernel, RunFault
from npu_tui.analysis.compare.pairing import Unpaired, grouped
from npu_tui.analysis.compare.totals import Totals

RunDecision = Decision | Literal["MIXED"]


class KernelChange(Struct, frozen=True, eq=False):
    base: MeasuredKernel
    new: MeasuredKernel
    case: str
    """The sub-folder, where the runs have several; else empty."""
    outcome: TimeChange
    conditions: tuple[Condition, ...]
    missing: tuple[int, int]
    """The launches that the profiler seems to have lost, in the baseline and the new run."""


class Refusal(Struct, frozen=True):
    """Two kernels that pair, and whose conditions of measurement forbid a speed-up."""

    kernel: str
    case: str
    shapes: str
    reason: str


class Judgement(Struct, frozen=True, eq=False, kw_only=True):
    pairs: tuple[KernelChange, ...]
    """Cases are in their own order, and in each the largest change of time is first.

    Empty only for two applications that share no kernel.
    """
    totals: tuple[Totals, ...]
    """For each case that has more to it than its pairs."""
    refused: tuple[Refusal, ...]
    unpaired: tuple[Unpaired, ...]
    set_aside: tuple[Unpaired, ...]
    """The kernels of a test's harness. The reason is their role."""
    fault: RunFault | None
    """Of the new run."""
    decision: RunDecision

    @property
    def speedup(self) -> float:
        """The geometric mean: every pair counts alike, whatever its decision. Or that of the totals."""
        outcomes = [pair.outcome for pair in self.pairs]
        outcomes = outcomes or [each.kernels for each in self.totals if each.kernels]
        return geometric_mean(outcome.speedup for outcome in outcomes)

    @property
    def regressed(self) -> bool:
        """Something became slower or wrong, or may have and cannot be cleared."""
        if self.fault or any(each.may_be_slower for each in self.totals):
            return True
        by_steps = {each.case for each in self.totals if each.is_decided_by_steps}
        return any(pair.outcome.may_be_slower for pair in self.pairs if pair.case not in by_steps)


def overall_decision(
    pairs: Sequence[KernelChange], totals: Sequence[Totals], fault: RunFault | None
) -> RunDecision:
    if fault:
        return "REVERT" if fault.is_check else "UNCLEAR"
    decided = {each.decision for each in totals}
    of_case = {each.case: each for each in totals}
    for case, in_case in grouped(pairs, lambda pair: pair.case).items():
        decisions = {pair.outcome.decision for pair in in_case}
        total = of_case.get(case)
        if total and total.is_decided_by_steps:
            decisions = total.step_decisions
        if total and total.may_excuse_losses and "KEEP" not in decisions:
            decisions.discard("REVERT")
        if total and total.spoils_gains and not total.is_decided_by_steps:
            decisions.discard("KEEP")
        decided |= decisions
    if {"KEEP", "REVERT"} <= decided:
        return "MIXED"
    in_order: tuple[Decision, ...] = ("REVERT", "UNCLEAR", "KEEP")
    return next((decision for decision in in_order if decision in decided), "NOISE")
