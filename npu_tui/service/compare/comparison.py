"""What a comparison concludes, and why. A kernel gets its verdict only when someone asks for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from msgspec import Struct

from npu_tui.analysis.compare.changes import Changes, FigureChange, explain
from npu_tui.analysis.compare.conditions import Condition
from npu_tui.analysis.compare.decision import Decision, TimeChange
from npu_tui.analysis.compare.doubts import pair_doubts, warnings_of_both
from npu_tui.analysis.compare.judgement import Judgement, KernelChange, Refusal, RunDecision
from npu_tui.analysis.compare.measured import RunFault
from npu_tui.analysis.compare.pairing import Unpaired
from npu_tui.analysis.compare.totals import Totals
from npu_tui.analysis.launch_lengths import mixed_lengths
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.language import tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.warnings import CaptureWarning
from npu_tui.service.assess.assessor import Assessor
from npu_tui.service.assess.kernel import Assessment
from npu_tui.service.compare.edits import RunDiff
from npu_tui.service.compare.opening import Origin
from npu_tui.service.compare.promises import (
    CeilingReached,
    FindingChanges,
    Judged,
    ceiling_of,
    finding_changes,
    judged,
)
from npu_tui.verdict.result import Budget, Part


class BudgetChange(Struct, frozen=True):
    cause: Part
    base_us: float
    new_us: float
    saved_us: float
    """Below 0 where the part grew."""


@dataclass(eq=False)
class Pair:
    change: KernelChange
    base_launch: tuple[Capture, Kernel]
    new_launch: tuple[Capture, Kernel]
    """Where launches were pooled, these are the launches nearest to the median."""
    _assessor: Assessor
    _assessments: tuple[Assessment, Assessment] | None = None

    def assessed(self, monitor: Monitor = UNWATCHED) -> tuple[Assessment, Assessment]:
        if self._assessments is None:
            base = self._assessor.assess(*self.base_launch, keep=False, monitor=monitor)
            new = self._assessor.assess(*self.new_launch, keep=False, monitor=monitor)
            self._assessments = base, new
        return self._assessments

    def without_advice(self, monitor: Monitor) -> "Pair":
        """A copy with findings and no edits, to read once. This one keeps nothing of it."""
        if self._assessments is not None:
            return self
        base = self._assessor.assess_without_advice(*self.base_launch, monitor)
        new = self._assessor.assess_without_advice(*self.new_launch, monitor)
        return replace(self, _assessments=(base, new))

    @property
    def base_kernel(self) -> Kernel:
        return self.base_launch[1]

    @property
    def new_kernel(self) -> Kernel:
        return self.new_launch[1]

    @property
    def base(self) -> Assessment:
        return self.assessed()[0]

    @property
    def new(self) -> Assessment:
        return self.assessed()[1]

    @property
    def case(self) -> str:
        return self.change.case

    @property
    def outcome(self) -> TimeChange:
        return self.change.outcome

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return self.change.conditions

    @property
    def decision(self) -> Decision:
        return self.change.outcome.decision

    @property
    def speedup(self) -> float:
        return self.outcome.speedup

    @property
    def synthetic(self) -> bool:
        return self.change.base.setup.run.synthetic or self.change.new.setup.run.synthetic

    @property
    def forced(self) -> bool:
        """It would have been refused."""
        return any(condition.refuses for condition in self.conditions)

    @property
    def has_trace(self) -> bool:
        return bool(self.base_kernel.traces or self.new_kernel.traces)

    @cached_property
    def changes(self) -> Changes:
        return explain(self.base.stats, self.new.stats)

    @property
    def budget(self) -> list[BudgetChange]:
        """Each part of either kernel's time budget, the largest saving first."""
        before, after = self.base.verdict.budget, self.new.verdict.budget
        if before is None or after is None or not _tell_as_much(before, after):
            return []
        base_us, new_us = before.parts_us, after.parts_us
        return [
            BudgetChange(cause, base_us.get(cause, 0), new_us.get(cause, 0), saved_us)
            for cause, saved_us in after.saved_since(before).items()
        ]

    @cached_property
    def _verdicts(self) -> tuple[Judged, Judged]:
        return judged(self.base), judged(self.new)

    @cached_property
    def findings(self) -> FindingChanges:
        return finding_changes(*self._verdicts)

    @property
    def ceiling(self) -> CeilingReached | None:
        return ceiling_of(*self._verdicts, self.speedup)

    @cached_property
    def warnings(self) -> tuple[CaptureWarning, ...]:
        if self.has_trace:
            ours, theirs = self.base.stats.warnings, self.new.stats.warnings
        else:
            ours, theirs = _untraced_warnings(self.base_kernel), _untraced_warnings(self.new_kernel)
        return (*pair_doubts(self.change), *warnings_of_both(ours, theirs))


def _tell_as_much(before: Budget, after: Budget) -> bool:
    """A part that only one capture can show would seem to have come or gone."""
    has_floors = {bool(each.share("floor")) for each in (before, after)}
    return len(has_floors) == 1 and bool(before.pipe) and bool(after.pipe)


def _untraced_warnings(kernel: Kernel) -> tuple[CaptureWarning, ...]:
    if mixed := mixed_lengths(kernel):
        return (*kernel.warnings, mixed)
    return kernel.warnings


def assess_pairs(pairs: Sequence[Pair], monitor: Monitor) -> None:
    """Ahead of showing many, or long traces, so that it shows progress and can be stopped."""
    for index, pair in enumerate(pairs):
        monitor.step(tr("Comparing"), index / len(pairs))
        pair.assessed(monitor.silent())


class Comparison(Struct, frozen=True, eq=False, kw_only=True):
    base: Origin
    new: Origin
    judgement: Judgement
    pairs: tuple[Pair, ...]
    """One for each of the judgement's."""
    best: "Comparison | None" = None
    """The same new run against the best run so far, where that is not the baseline."""
    edit: RunDiff | None = None
    """Of two runs that were collected in a git repository."""
    warnings: tuple[CaptureWarning, ...] = ()

    @property
    def totals(self) -> tuple[Totals, ...]:
        return self.judgement.totals

    @property
    def refused(self) -> tuple[Refusal, ...]:
        return self.judgement.refused

    @property
    def unpaired(self) -> tuple[Unpaired, ...]:
        return self.judgement.unpaired

    @property
    def set_aside(self) -> tuple[Unpaired, ...]:
        return self.judgement.set_aside

    @property
    def fault(self) -> RunFault | None:
        return self.judgement.fault

    @property
    def speedup(self) -> float:
        return self.judgement.speedup

    @property
    def regressed(self) -> bool:
        return self.judgement.regressed

    @property
    def lone_pair(self) -> Pair | None:
        """The pair that is all there is to it, with no other kernel in the call."""
        is_alone = len(self.pairs) == 1 and not any(totals.kernels for totals in self.totals)
        return self.pairs[0] if is_alone else None

    @property
    def run_changes(self) -> tuple[FigureChange, ...]:
        """Of two whole-application profiles."""
        return self.totals[0].figures if len(self.totals) == 1 and not self.totals[0].case else ()

    @property
    def behind_best(self) -> bool:
        return self.best is not None and self.best.decision == "REVERT"

    @property
    def decision(self) -> RunDecision:
        if self.judgement.decision == "KEEP" and self.behind_best:
            return "MIXED"
        return self.judgement.decision
