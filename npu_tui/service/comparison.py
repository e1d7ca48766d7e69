"""What a comparison concludes."""

from statistics import geometric_mean
from typing import Literal

from msgspec import Struct

from npu_tui.analysis.compare.changes import Changes, FigureChange
from npu_tui.analysis.compare.conditions import Condition
from npu_tui.analysis.compare.decision import Decision, Ruling
from npu_tui.analysis.compare.pairing import Unpaired
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.warnings import CaptureWarning
from npu_tui.service.assess import Assessment
from npu_tui.verdict.result import Finding, Verdict
from npu_tui.workspace.record import SavedRun


class Opened(Struct, frozen=True, eq=False):
    """One side of a comparison: its captures, and the saved run that they are, if any."""

    captures: tuple[Capture, ...]
    run: SavedRun | None = None
    path: str | None = None
    """What was opened. Cases are the sub-folders of this; by default, of the folder that holds them all."""


class Origin(Struct, frozen=True):
    """Where a side came from."""

    name: str
    path: str
    run: str | None
    """The id of the saved run."""
    synthetic: bool


class FindingChanges(Struct, frozen=True):
    went: tuple[Finding, ...]
    came: tuple[Finding, ...]
    stayed: tuple[Finding, ...]
    """As the new run has them."""
    unjudged: tuple[Finding, ...]
    """The baseline's, where the new run lacks the data to say whether they went."""
    newly_judged: tuple[Finding, ...]
    """The new run's, where the baseline lacks the data to say whether they came."""


class CeilingReached(Struct, frozen=True):
    """The most that the baseline's verdict said one fix could gain."""

    rule_id: str
    title: str
    speedup: float
    realised_pct: float
    """The time saved, as a share of the time that the ceiling would save."""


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
    """At least one. Cases are in their own order; otherwise the largest change of time is first."""
    refused: tuple[Refusal, ...] = ()
    unpaired: tuple[Unpaired, ...] = ()
    run_changes: tuple[FigureChange, ...] = ()
    """Of two whole-application profiles."""
    warnings: tuple[CaptureWarning, ...] = ()

    @property
    def speedup(self) -> float:
        """The geometric mean: every pair counts alike, whatever its decision."""
        return geometric_mean(pair.speedup for pair in self.pairs)

    @property
    def decision(self) -> Decision | Literal["MIXED"]:
        decided = {pair.decision for pair in self.pairs} - {"NOISE"}
        return "MIXED" if len(decided) > 1 else decided.pop() if decided else "NOISE"

    @property
    def regressed(self) -> bool:
        return any(pair.decision == "REVERT" for pair in self.pairs)


def _absent(ours: Verdict, theirs: Verdict) -> tuple[tuple[Finding, ...], tuple[Finding, ...]]:
    """Our findings that they lack: those whose rule they judged, and those whose rule they could not."""
    fired = {rule for finding in theirs.findings for rule in (finding.rule_id, *finding.related)}
    judged = {*theirs.passed, *(watch.rule_id for watch in theirs.watches)}
    absent = [finding for finding in ours.findings if finding.rule_id not in fired]
    return (
        tuple(finding for finding in absent if finding.rule_id in judged),
        tuple(finding for finding in absent if finding.rule_id not in judged),
    )


def finding_changes(base: Verdict, new: Verdict) -> FindingChanges:
    (went, unjudged), (came, newly_judged) = _absent(base, new), _absent(new, base)
    stayed = tuple(finding for finding in new.findings if finding not in came + newly_judged)
    return FindingChanges(went, came, stayed, unjudged, newly_judged)


def ceiling_of(base: Verdict, changes: FindingChanges, speedup: float) -> CeilingReached | None:
    """Of the finding that went, since that is the one that was worked on; else of the first that has one."""
    for finding in (*changes.went, *base.findings):
        if finding.ceiling is not None and finding.ceiling > 1:
            realised_pct = 100 * (1 - 1 / speedup) / (1 - 1 / finding.ceiling)
            return CeilingReached(finding.rule_id, finding.title, finding.ceiling, realised_pct)
    return None
