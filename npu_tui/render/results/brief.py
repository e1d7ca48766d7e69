"""Results in a few lines, for a script or a coding agent. Every list and text in it has a limit."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from npu_tui.model.abbreviation import clipped, short_command
from npu_tui.model.language import in_sequence, tr
from npu_tui.model.units import microseconds, times
from npu_tui.render.document.blocks import Block, Code, Fields, Paragraph, Span
from npu_tui.render.results import words
from npu_tui.service.compare.results import Results, ResultStatus, Standing

_LEADERS, _FAILURES, _NOTES = 5, 3, 3
_NAME_BYTES, _SENTENCE_BYTES = 100, 200


class LeaderJson(TypedDict):
    variant: str
    place: int
    tied: bool
    speedup: float | None
    time_us: float | None
    verdict: str | None


class FailureJson(TypedDict):
    variant: str
    status: ResultStatus
    reason: str


class ResultsBriefJson(TypedDict):
    schema: Literal["npu-tui.results-brief/1"]
    winner: str | None
    headline: str
    summary: str
    variants: int
    cases: int
    leaders: list[LeaderJson]
    failures: list[FailureJson]
    warnings: list[str]
    next: str


def results_brief(results: Results, options: Sequence[str] = ()) -> ResultsBriefJson:
    """`options` say how the runs were read. The next command repeats them."""
    badge, line, _ = words.conclusion(results)
    failed = [row for row in results.rows if row.status != "ok"]
    notes = (*words.provenance(results), *(each.message for each in results.warnings))
    return {
        "schema": "npu-tui.results-brief/1",
        "winner": clipped(results.winner.variant, _NAME_BYTES) if results.winner else None,
        "headline": clipped(f"{badge}: {line}", _SENTENCE_BYTES),
        "summary": clipped(in_sequence(words.findings(results)), 2 * _SENTENCE_BYTES),
        "variants": len(results.variants),
        "cases": len(results.cases),
        "leaders": [_leader(results, each) for each in results.standings[:_LEADERS]],
        "failures": [
            {
                "variant": clipped(row.variant, _NAME_BYTES),
                "status": row.status,
                "reason": clipped(row.reason or "", _NAME_BYTES),
            }
            for row in failed[:_FAILURES]
        ],
        "warnings": [clipped(note, _SENTENCE_BYTES) for note in notes[:_NOTES]],
        "next": _next_command(results, options),
    }


def _leader(results: Results, standing: Standing) -> LeaderJson:
    """Its time is there if there is one case, and its verdict is that of its longest."""
    rows = [row for row in results.rows if row.variant == standing.variant and row.sample]
    return {
        "variant": clipped(standing.variant, _NAME_BYTES),
        "place": standing.place,
        "tied": standing.tied,
        "speedup": standing.speedup,
        "time_us": rows[0].time_us if len(rows) == 1 else None,
        "verdict": clipped(words.verdict(max(rows, key=lambda row: row.time)).text, _NAME_BYTES),
    }


def _next_command(results: Results, options: Sequence[str]) -> str:
    winner = results.winner
    rows = [row for row in results.rows if winner and row.variant == winner.variant and row.sample]
    if not rows:
        return short_command("runs")
    return short_command("report", max(rows, key=lambda row: row.time).entry.target, *options, "--brief")


def brief_blocks(brief: ResultsBriefJson) -> list[Block]:
    rows = []
    for each in brief["leaders"]:
        figures = (
            each["time_us"] and microseconds(each["time_us"]),
            each["speedup"] and times(each["speedup"]),
            each["verdict"],
        )
        rows.append(
            (
                "=1" if each["tied"] else str(each["place"]),
                f"{each['variant']}: {', '.join(map(str, filter(None, figures)))}",
            )
        )
    rows += [
        (tr(words.STATUS_WORDS[each["status"]]), f"{each['variant']}: {each['reason']}")
        for each in brief["failures"]
    ]
    rows += [(tr("warning"), text) for text in brief["warnings"]]
    lead = Paragraph(Span(brief["headline"], bold=True))
    return [lead, Paragraph(brief["summary"]), Fields(rows), Paragraph(tr("Next:")), Code(brief["next"])]
