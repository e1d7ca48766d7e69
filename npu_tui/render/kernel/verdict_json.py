"""A verdict as JSON."""

from typing import TypedDict

from msgspec import Struct

from npu_tui.model.pipes import Side
from npu_tui.model.text import printable
from npu_tui.render.document.json import copied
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


class FindingJson(Struct):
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


class VerdictJson(Struct):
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
    findings = list(map(_finding_json, verdict.findings))
    return copied(VerdictJson, verdict, verdict=verdict.outcome, findings=findings)


def _finding_json(finding: Finding) -> FindingJson:
    evidence = {each.fact: each.value for each in finding.measurements}
    return copied(FindingJson, finding, evidence=evidence, counter_evidence=finding.notes)


def source_json(source: KernelSource | None) -> SourceJson | None:
    if source is None:
        return None
    files = list(map(printable, source.reading.files))
    return {"status": source.reading.status, "note": source.note, "as_built": source.as_built, "files": files}


def budget_json(budget: Budget | None) -> list[BudgetPartJson]:
    parts_us = budget.parts_us if budget else {}
    return [{"cause": cause, "us": us} for cause, us in parts_us.items()]
