"""A verdict as JSON."""

from typing import Any

from npu_tui.verdict.result import Verdict


def verdict_json(verdict: Verdict) -> dict[str, Any]:
    return {
        "verdict": verdict.outcome,
        "headline": verdict.headline,
        "reason": verdict.reason,
        "findings": [
            {
                "rule_id": finding.rule_id,
                "title": finding.title,
                "sentence": finding.sentence,
                "severity": finding.severity,
                "confidence": finding.confidence,
                "side": finding.side,
                "ceiling": finding.ceiling,
                "formula": finding.formula,
                "evidence": {each.fact: each.value for each in finding.measurements},
                "measurements": finding.measurements,
                "counter_evidence": finding.notes,
                "first_step": finding.first_step,
                "related": finding.related,
            }
            for finding in verdict.findings
        ],
        "watches": verdict.watches,
        "skipped": verdict.skipped,
        "passed": verdict.passed,
    }
