"""A comparison as JSON. docs/compare.md explains the main keys."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from msgspec import Struct

from npu_tui.analysis.compare.changes import Changes, FigureChange
from npu_tui.analysis.compare.conditions import Condition
from npu_tui.analysis.compare.decision import Basis, Decision, TimeChange
from npu_tui.analysis.compare.judgement import Refusal, RunDecision
from npu_tui.analysis.compare.pairing import Unpaired
from npu_tui.analysis.compare.samples import Sample
from npu_tui.analysis.compare.steps import StepChange
from npu_tui.analysis.compare.timing import TimeKind
from npu_tui.analysis.compare.totals import OperatorChange, Totals
from npu_tui.model.language import tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.trace import Unit
from npu_tui.model.warnings import CaptureWarning
from npu_tui.render.compare.words import overall_headline
from npu_tui.render.document.json import LazyList, copied
from npu_tui.service.assess.kernel import Assessment
from npu_tui.service.compare.comparison import BudgetChange, Comparison, Pair
from npu_tui.service.compare.edits import RunDiff
from npu_tui.service.compare.opening import Origin
from npu_tui.service.compare.promises import CeilingReached, FindingChanges
from npu_tui.verdict.result import Finding, Outcome


class PairRunJson(TypedDict):
    name: str
    shapes: str | None
    measure: TimeKind
    median: float
    total: float
    launches: int
    launches_per_call: float | None
    repeats: int
    repeats_set_aside: int
    warm_up: int
    verdict: Outcome
    headline: str


class FindingChangesJson(TypedDict):
    went: list[str]
    came: list[str]
    stayed: list[str]
    unchanged: list[str]
    unjudged: list[str]
    newly_judged: list[str]


class PairJson(Struct):
    kernel: str
    case: str | None
    decision: Decision
    basis: Basis
    speedup: float
    total_speedup: float
    time_change_pct: float
    method: Literal["repeats", "interval", "band"]
    interval: tuple[float, float] | None
    confidence: float | None
    drift: float
    repeats_needed: int | None
    noise: float
    min_change: float
    unit: Unit
    forced: bool
    base: PairRunJson
    new: PairRunJson
    changes: Changes
    budget: list[BudgetChange]
    findings: FindingChangesJson
    ceiling: CeilingReached | None
    conditions: list[Condition]
    warnings: list[CaptureWarning]


class CallTimeJson(TypedDict):
    decision: Decision
    speedup: float
    base_us: float
    new_us: float
    drift: float


class StepChangeJson(CallTimeJson):
    tokens: int | None
    base_steps: int
    new_steps: int


class TotalsJson(TypedDict):
    case: str | None
    decision: Decision
    calls: tuple[float, float] | None
    kernels: CallTimeJson | None
    span: CallTimeJson | None
    steps: list[StepChangeJson]
    operators: list[OperatorChange]


class BestJson(TypedDict):
    base: Origin
    decision: RunDecision
    geometric_mean: float


class ComparisonJson(TypedDict):
    schema: Literal["npu-tui.compare/1"]
    decision: RunDecision
    regressed: bool
    headline: str
    geometric_mean: float
    base: Origin
    new: Origin
    failure: str | None
    best: BestJson | None
    edit: RunDiff | None
    pairs: Sequence[PairJson]
    totals: list[TotalsJson]
    refused: list[Refusal]
    unpaired: list[Unpaired]
    set_aside: list[Unpaired]
    run: list[FigureChange]
    warnings: list[CaptureWarning]


def comparison_json(comparison: Comparison, monitor: Monitor = UNWATCHED) -> ComparisonJson:
    """The kernels of a pair get their verdicts as its entry is read."""
    pairs = comparison.pairs

    def pair_at(index: int) -> PairJson:
        return _pair_json(pairs[index].without_advice(monitor.silent()))

    return {
        "schema": "npu-tui.compare/1",
        "decision": comparison.decision,
        "regressed": comparison.regressed,
        "headline": overall_headline(comparison),
        "geometric_mean": comparison.speedup,
        "base": comparison.base,
        "new": comparison.new,
        "failure": comparison.fault.reason if comparison.fault else None,
        "best": _best_json(comparison.best) if comparison.best else None,
        "edit": comparison.edit,
        "pairs": LazyList(len(pairs), pair_at, tr("Comparing"), monitor),
        "totals": list(map(_totals_json, comparison.totals)),
        "refused": list(comparison.refused),
        "unpaired": list(comparison.unpaired),
        "set_aside": list(comparison.set_aside),
        "run": list(comparison.run_changes),
        "warnings": list(comparison.warnings),
    }


def _best_json(best: Comparison) -> BestJson:
    return {"base": best.base, "decision": best.decision, "geometric_mean": best.speedup}


def _pair_json(pair: Pair) -> PairJson:
    outcome = pair.outcome
    by_call = outcome.base.times.weight != outcome.new.times.weight
    return copied(
        PairJson,
        outcome,
        kernel=pair.new_kernel.name,
        case=pair.case or None,
        forced=pair.forced,
        base=_run_json(pair.base, outcome.base, by_call=by_call),
        new=_run_json(pair.new, outcome.new, by_call=by_call),
        changes=pair.changes,
        budget=pair.budget,
        findings=_findings_json(pair.findings),
        ceiling=pair.ceiling,
        conditions=pair.conditions,
        warnings=pair.warnings,
    )


def _findings_json(changes: FindingChanges) -> FindingChangesJson:
    return {
        "went": _rule_ids(changes.went),
        "came": _rule_ids(changes.came),
        "stayed": _rule_ids(changes.stayed),
        "unchanged": _rule_ids(changes.unchanged),
        "unjudged": _rule_ids(changes.unjudged),
        "newly_judged": _rule_ids(changes.newly_judged),
    }


def _rule_ids(findings: tuple[Finding, ...]) -> list[str]:
    return [finding.rule_id for finding in findings]


def _run_json(assessment: Assessment, sample: Sample, *, by_call: bool) -> PairRunJson:
    kernel = assessment.stats.kernel
    return {
        "name": kernel.name,
        "shapes": kernel.shapes or None,
        "measure": sample.times.kind,
        "median": sample.median,
        "total": sample.total,
        "launches": sample.launches,
        "launches_per_call": sample.times.weight if by_call else None,
        "repeats": len(sample.medians),
        "repeats_set_aside": len(sample.disturbed),
        "warm_up": sample.warm_up,
        "verdict": assessment.verdict.outcome,
        "headline": assessment.verdict.headline,
    }


def _totals_json(totals: Totals) -> TotalsJson:
    return {
        "case": totals.case or None,
        "decision": totals.decision,
        "calls": totals.calls,
        "kernels": _total_json(totals.kernels) if totals.kernels else None,
        "span": _total_json(totals.wall_time) if totals.wall_time else None,
        "steps": list(map(_step_json, totals.steps.groups)),
        "operators": list(totals.operators),
    }


def _step_json(change: StepChange) -> StepChangeJson:
    return {
        **_total_json(change.outcome),
        "tokens": change.tokens,
        "base_steps": change.base.count,
        "new_steps": change.new.count,
    }


def _total_json(outcome: TimeChange) -> CallTimeJson:
    return {
        "decision": outcome.decision,
        "speedup": outcome.speedup,
        "base_us": outcome.base.per_call,
        "new_us": outcome.new.per_call,
        "drift": outcome.drift,
    }
