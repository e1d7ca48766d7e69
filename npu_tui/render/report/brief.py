"""A report in at most 8 KB, for a script or a coding agent."""

from collections.abc import Sequence
from typing import NamedTuple

from npu_tui.model.abbreviation import clipped
from npu_tui.model.warnings import distinct
from npu_tui.render.application.step_json import utilisation_json
from npu_tui.render.application.steps import answer_lines
from npu_tui.render.document.blocks import plain
from npu_tui.render.document.json import to_json
from npu_tui.render.kernel.identity import traced_time
from npu_tui.render.kernel.verdict_json import budget_json
from npu_tui.render.report.brief_keys import (
    BriefAdviceJson,
    BriefEditJson,
    BriefFindingJson,
    BriefFixJson,
    BriefFloorJson,
    BriefKernelJson,
    BriefPlaceJson,
    BriefRanksJson,
    BriefRunJson,
    BriefVerdictJson,
    ReportBriefJson,
)
from npu_tui.service.assess.application import RunAssessment
from npu_tui.service.assess.fixes import Fix
from npu_tui.service.assess.source import heaviest_lines
from npu_tui.service.report.build import KernelReport, Report
from npu_tui.service.report.next_step import NextStep, leading_kernels, leading_run
from npu_tui.verdict.result import Advice, Edit, EditPlace, Finding, Verdict

MOST_BYTES = 8000
_JSON_BYTES = MOST_BYTES - 400
"""The rest is for the margins of the text form."""


class _Room(NamedTuple):
    """How much of each list is kept, and the bytes of a sentence."""

    entries: int
    kernels: int
    explained: int
    """Of a finding's edits, those that have their text."""
    sentence: int

    def text(self, text: str | None) -> str | None:
        return text and clipped(text, self.sentence)

    def name(self, text: str) -> str:
        return clipped(text, min(self.sentence, 200))


_ROOMS = (
    _Room(5, 3, 2, 900),
    _Room(4, 2, 1, 900),
    _Room(3, 1, 1, 900),
    _Room(2, 1, 1, 600),
    _Room(1, 1, 1, 120),
)
_EDITS_NAMED = 3
_PLACES_NAMED = 2
_PATH_BYTES = 300


def report_brief(report: Report, step: NextStep) -> ReportBriefJson:
    """As much as fits. The smallest room always does."""
    for room in _ROOMS:
        brief = _brief(report, step, room)
        if len(to_json(brief)) <= _JSON_BYTES:
            break
    return brief


def _brief(report: Report, step: NextStep, room: _Room) -> ReportBriefJson:
    run, kernels = leading_run(report), leading_kernels(report)[: room.kernels]
    warnings = distinct(
        (*report.warnings, *(each for one in kernels for each in one.assessment.stats.warnings))
    )
    return {
        "schema": "npu-tui.report-brief/1",
        "synthetic": any(capture.synthetic for capture in report.captures),
        "ranks": _ranks(report, room),
        "run": _run(run, room) if run else None,
        # In a model, the fixes have the findings.
        "kernels": [
            _kernel(each, room, with_findings=run is None or each.kernel.is_tested) for each in kernels
        ],
        "kernel_count": len(report.kernels),
        "warnings": [
            {"code": room.name(each.code), "message": clipped(each.message, room.sentence // 2)}
            for each in warnings[: room.entries]
        ],
        "warning_count": len(warnings),
        "next": step.command,
        "next_reason": step.reason,
    }


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 3)


def _ranks(report: Report, room: _Room) -> BriefRanksJson | None:
    if report.job is None or report.selected:
        return None
    return {
        "count": len(report.job.ranks.rows),
        "waited_for": [row.rank for row in report.job.ranks.waited_for[:16]],
        "verdict": _verdict(report.job.verdict, report.job.verdict.findings[:1], room),
    }


def _run(run: RunAssessment, room: _Room) -> BriefRunJson:
    tested = run.stats.capture.tested
    return {
        "capture": room.name(run.stats.capture.title),
        "benchmark": room.name(tested[0].label) if tested else None,
        "span_us": round(run.split.span_us, 3),
        "compute_pct": round(run.split.compute_pct, 3),
        "communication_pct": round(run.split.communication_pct, 3),
        "idle_pct": None if run.split.is_summed else round(run.split.idle_pct, 3),
        "summary": [clipped(plain(line), room.sentence) for line in answer_lines(run.stats)],
        "utilisation": utilisation_json(run.stats),
        "verdict": _verdict(run.verdict, (), room),
        "fixes": [_fix(fix, room) for fix in run.fixes[: room.entries]],
    }


def _fix(fix: Fix, room: _Room) -> BriefFixJson:
    return {
        "kernel": room.name(fix.kernel.label) if fix.kernel else None,
        "saves_us": _rounded(fix.saves_us),
        "gain": _rounded(fix.gain),
        "replace_with": fix.replace_with and room.name(fix.replace_with),
        **_finding(fix.finding, room),
    }


def _kernel(report: KernelReport, room: _Room, *, with_findings: bool) -> BriefKernelJson:
    stats, verdict = report.assessment.stats, report.assessment.verdict
    # A model's fixes have no places.
    with_findings = with_findings or any(edit.places for edit in verdict.edits)
    floor: BriefFloorJson | None = None
    if stats.floor:
        reached = _rounded(stats.floor.reached_pct)
        floor = {"us": round(stats.floor.us, 3), "bound": stats.floor.bound, "reached_pct": reached}
    traced = traced_time(report.kernel)
    return {
        "label": room.name(report.kernel.label),
        "duration_us": _rounded(report.kernel.duration_us),
        "traced": {"time": round(traced[0], 3), "unit": traced[1]} if traced else None,
        "launches": report.kernel.launches,
        "floor": floor,
        "no_floor": room.text(stats.no_floor.message) if stats.no_floor else None,
        "budget": [part | {"us": round(part["us"], 3)} for part in budget_json(verdict.budget)],
        "verdict": _verdict(verdict, verdict.findings[: room.entries] if with_findings else (), room),
        "lines": [
            {
                "line": room.name(row.frame),
                "share_pct": _rounded(share),
                "text": row.text and room.name(row.text),
            }
            for row, share in heaviest_lines(report.kernel, report.path)[: room.entries]
        ],
    }


def _verdict(verdict: Verdict, findings: Sequence[Finding], room: _Room) -> BriefVerdictJson:
    edits = verdict.edits[:_EDITS_NAMED] if findings else ()
    rooms = [room] * len(findings)
    if edits:  # They have the texts, so only the leading finding repeats one.
        rooms = [room._replace(explained=int(index == 0)) for index in range(len(findings))]
    return {
        "verdict": verdict.outcome,
        "headline": room.name(verdict.headline),
        "reason": room.text(verdict.reason),
        "findings": list(map(_finding, findings, rooms)),
        "edits": [_edit(edit, room, is_explained=index < room.explained) for index, edit in enumerate(edits)],
        "done": [
            {"lever": each.lever, "reason": room.name(each.reason)}
            for each in verdict.done[: room.entries]
            if findings
        ],
        "source_note": room.text(verdict.source_note) if findings else None,
    }


def _edit(edit: Edit, room: _Room, *, is_explained: bool) -> BriefEditJson:
    places = edit.places[: min(room.entries, _PLACES_NAMED) if is_explained else 1]
    return {
        **_advice(edit, room, is_explained=is_explained),
        "rule_id": room.name(edit.rule_id),
        "places": [_place(place, room) for place in places],
    }


def _place(place: EditPlace, room: _Room) -> BriefPlaceJson:
    return {
        "file": clipped(place.file, max(room.sentence, _PATH_BYTES)),
        "line": place.line,
        "text": room.name(place.text),
        "numbers": [room.name(each) for each in place.numbers[: room.entries]],
    }


def _advice(advice: Advice, room: _Room, *, is_explained: bool) -> BriefAdviceJson:
    text = room.text(advice.text) if is_explained else None
    return {"lever": room.name(advice.lever), "title": room.name(advice.title), "text": text}


def _finding(finding: Finding, room: _Room) -> BriefFindingJson:
    return {
        "rule_id": room.name(finding.rule_id),
        "title": room.name(finding.title),
        "sentence": clipped(finding.sentence, room.sentence),
        "severity": finding.severity,
        "confidence": finding.confidence,
        "ceiling": _rounded(finding.ceiling),
        "advice": [
            _advice(advice, room, is_explained=index < room.explained)
            for index, advice in enumerate(finding.advice[:_EDITS_NAMED])
        ],
        "doubt": room.text(finding.doubt),
    }
