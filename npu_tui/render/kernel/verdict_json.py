"""A verdict as JSON."""

from typing import TypedDict

from npu_tui.model.pipes import Side
from npu_tui.model.text import printable
from npu_tui.service.assess.kernel_source import KernelSource
from npu_tui.source.evidence import SourceStatus
from npu_tui.verdict.result import (
    Advice,
    Budget,
    Confidence,
    Done,
    Edit,
    Finding,
    Measurement,
    Outcome,
    Part,
    Severity,
    Skipped,
    Verdict,
    Watch,
)


class BudgetPartJson(TypedDict):
    cause: Part
    us: float


class SourceJson(TypedDict):
    status: SourceStatus
    note: str | None
    as_built: bool
    files: list[str]


class FindingJson(TypedDict):
    rule_id: str
    title: str
    sentence: str
    severity: Severity
    confidence: Confidence
    side: Side | None
    ceiling: float | None
    formula: str | None
    saves_us: float | None
    step_gain: float | None
    evidence: dict[str, float]
    measurements: list[Measurement]
    counter_evidence: list[str]
    first_step: str | None
    levers: list[str]
    advice: list[Advice]
    doubt: str | None
    collect: list[str]
    related: list[str]


class VerdictJson(TypedDict):
    verdict: Outcome
    headline: str
    reason: str | None
    findings: list[FindingJson]
    edits: list[Edit]
    done: list[Done]
    watches: list[Watch]
    skipped: list[Skipped]
    passed: list[str]


def verdict_json(verdict: Verdict) -> VerdictJson:
    return {
        "verdict": verdict.outcome,
        "headline": verdict.headline,
        "reason": verdict.reason,
        "findings": [_finding_json(finding) for finding in verdict.findings],
        "edits": list(verdict.edits),
        "done": list(verdict.done),
        "watches": list(verdict.watches),
        "skipped": list(verdict.skipped),
        "passed": list(verdict.passed),
    }


def _finding_json(finding: Finding) -> FindingJson:
    return {
        "rule_id": finding.rule_id,
        "title": finding.title,
        "sentence": finding.sentence,
        "severity": finding.severity,
        "confidence": finding.confidence,
        "side": finding.side,
        "ceiling": finding.ceiling,
        "formula": finding.formula,
        "saves_us": finding.saves_us,
        "step_gain": finding.step_gain,
        "evidence": {each.fact: each.value for each in finding.measurements},
        "measurements": list(finding.measurements),
        "counter_evidence": list(finding.notes),
        "first_step": finding.first_step,
        "levers": list(finding.levers),
        "advice": list(finding.advice),
        "doubt": finding.doubt,
        "collect": list(finding.collect),
        "related": list(finding.related),
    }


def source_json(source: KernelSource | None) -> SourceJson | None:
    if source is None:
        return None
    files = list(map(printable, source.reading.files))
    return {"status": source.reading.status, "note": source.note, "as_built": source.as_built, "files": files}


def budget_json(budget: Budget | None) -> list[BudgetPartJson]:
    parts_us = budget.parts_us if budget else {}
    return [{"cause": cause, "us": us} for cause, us in parts_us.items()]
