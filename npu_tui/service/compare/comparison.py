"""What a comparison concludes."""

from statistics import geometric_mean
from typing import Literal

from msgspec import Struct

from npu_tui.analysis.compare.changes import Changes, FigureChange
from npu_tui.analysis.compare.conditions import Condition
from npu_tui.analysis.compare.decision import Decision, Ruling
from npu_tui.analysis.compare.pairing import Unpaired
from npu_tui.analysis.compare.totals import Totals
from npu_tui.model.capture import Kernel
from npu_tui.model.warnings import CaptureWarning
from npu_tui.service.assess.kernel import Assessment
from npu_tui.service.compare.edits import RunDiff
from npu_tui.service.compare.opening import Origin, RunFault
from npu_tui.service.compare.promises import CeilingReached, FindingChanges


class Pair(Struct, frozen=True, eq=False, kw_only=True):
    case: str
    """The sub-folder, where the runs have several; else empty."""
    outcome: Ruling
    base: Assessment
    new: Assessment
    """Where launches were pooled, these are of the launch nearest to the median."""
    changes: Changes
    findings: FindingChanges
    ceiling: CeilingReached | None
    conditions: tuple[Condition, ...]
    warnings: tuple[CaptureWarning, ...]
    synthetic: bool

    @property
    def base_kernel(self) -> Kernel:
        return self.base.stats.kernel

    @property
    def new_kernel(self) -> Kernel:
        return self.new.stats.kernel

    @property
    def decision(self) -> Decision:
        return self.outcome.decision

    @property
    def speedup(self) -> float:
        return self.outcome.speedup

    @property
    def forced(self) -> bool:
        """It would have been refused."""
        return any(condition.refuses for condition in self.conditions)


class Refusal(Struct, frozen=True):
    """Two kernels that pair, and whose conditions of measurement forbid a speed-up."""

    kernel: str
    case: str
    shapes: str
    reason: str


class Comparison(Struct, frozen=True, eq=False, kw_only=True):
    base: Origin
    new: Origin
    pairs: tuple[Pair, ...]
    """Cases are in their own order; otherwise the largest change of time is first.

    Empty only for two applications that share no kernel.
    """
    totals: tuple[Totals, ...] = ()
    """For each case that has more to it than its pairs."""
    refused: tuple[Refusal, ...] = ()
    unpaired: tuple[Unpaired, ...] = ()
    fault: RunFault | None = None
    """Of the new run."""
    best: "Comparison | None" = None
    """The same new run against the best run so far, where that is not the baseline."""
    edit: RunDiff | None = None
    """Of two runs that were collected in a git repository."""
    warnings: tuple[CaptureWarning, ...] = ()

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
    def speedup(self) -> float:
        """The geometric mean: every pair counts alike, whatever its decision. Or that of the totals."""
        rulings = [pair.outcome for pair in self.pairs] or [
            each.kernels for each in self.totals if each.kernels
        ]
        return geometric_mean(ruling.speedup for ruling in rulings)

    @property
    def behind_best(self) -> bool:
        return self.best is not None and self.best.decision == "REVERT"

    @property
    def decision(self) -> Decision | Literal["MIXED"]:
        if self.fault:
            return "REVERT" if self.fault.is_check else "UNCLEAR"
        decided = {totals.decision for totals in self.totals}
        # A kernel that gained is no gain for a call that did not.
        spoilt = {
            each.case for each in self.totals if each.decision in ("REVERT", "UNCLEAR") or each.gain_moved
        }
        decided |= {
            pair.decision for pair in self.pairs if pair.decision != "KEEP" or pair.case not in spoilt
        }
        if "REVERT" in decided:
            return "MIXED" if "KEEP" in decided else "REVERT"
        if "UNCLEAR" in decided:
            return "UNCLEAR"
        if "KEEP" in decided:
            return "MIXED" if self.behind_best else "KEEP"
        return "NOISE"

    @property
    def regressed(self) -> bool:
        """Something became slower or wrong, or may have and cannot be cleared."""
        slower = (
            *(pair.outcome.may_be_slower for pair in self.pairs),
            *(each.may_be_slower for each in self.totals),
        )
        return any(slower) or self.fault is not None
