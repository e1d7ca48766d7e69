"""Results as JSON and CSV. docs/results.md explains the main keys."""

import csv
import io
import re
from typing import Literal, TypedDict

from npu_tui.analysis.compare.judgement import RunDecision
from npu_tui.model.text import printable
from npu_tui.model.warnings import CaptureWarning
from npu_tui.render.sweep import SweepJson
from npu_tui.service.compare.history import Promise, history_of, is_history
from npu_tui.service.compare.results import ResultRow, Results, ResultStatus, Standing
from npu_tui.verdict.result import Outcome

_FORMULA = re.compile(r"^\s*[=+@-](?![0-9.]+$)")
"""A spreadsheet would run a cell that starts like this."""


class ResultRowJson(TypedDict):
    variant: str
    case: str | None
    values: dict[str, str]
    time_us: float | None
    cycles: float | None
    status: ResultStatus
    reason: str | None
    place: int | None
    tied: bool
    speedup: float | None
    floor_pct: float | None
    verdict: Outcome | None
    headline: str | None
    busy_pct: dict[str, float]
    kernel: str | None
    launches_per_call: float | None
    repeats: int | None
    simulated: bool
    synthetic: bool
    run: str | None
    timing: str | None


class HistoryStepJson(TypedDict):
    variant: str
    case: str | None
    decision: RunDecision | None
    speedup: float | None
    promise: Promise | None


class ResultsJson(TypedDict):
    schema: Literal["npu-tui.results/1"]
    winner: str | None
    reference: str | None
    rows: list[ResultRowJson]
    standings: list[Standing]
    history: list[HistoryStepJson]
    sweep: SweepJson | None
    warnings: list[CaptureWarning]


def results_json(results: Results, *, history: bool = False, sweep: SweepJson | None = None) -> ResultsJson:
    cases = results.cases if history or is_history(results) else []
    steps = []
    for case in cases:
        steps += history_of(results, case)
    return {
        "schema": "npu-tui.results/1",
        "winner": results.winner.variant if results.winner else None,
        "reference": results.reference,
        "rows": list(map(_row_json, results.rows)),
        "standings": list(results.standings),
        "history": [
            {
                "variant": step.row.variant,
                "case": step.row.case or None,
                "decision": step.decision,
                "speedup": step.speedup,
                "promise": step.promise,
            }
            for step in steps
        ],
        "sweep": sweep,
        "warnings": list(results.warnings),
    }


def _row_json(row: ResultRow) -> ResultRowJson:
    timed, sample, run = row.timed, row.sample, row.entry.saved_run
    return {
        "variant": row.variant,
        "case": row.case or None,
        "values": row.entry.values,
        "time_us": row.time_us,
        "cycles": row.time if sample and sample.times.unit == "cycles" else None,
        "status": row.status,
        "reason": row.reason,
        "place": row.place,
        "tied": row.tied,
        "speedup": row.speedup,
        "floor_pct": timed.floor_pct if timed else None,
        "verdict": timed.judged.verdict.outcome if timed else None,
        "headline": timed.judged.verdict.headline if timed else None,
        "busy_pct": dict(timed.busiest) if timed else {},
        "kernel": timed.kernel if timed else None,
        "launches_per_call": sample.times.weight if sample else None,
        "repeats": len(sample.medians) if sample else None,
        "simulated": bool(sample and sample.times.simulated),
        "synthetic": bool(timed and timed.synthetic),
        "run": run.id if run else None,
        "timing": timed.timing if timed else None,
    }


def results_csv(results: Results) -> str:
    """The JSON rows, with a column for each of the values."""
    names = list(dict.fromkeys(name for row in results.rows for name in row.entry.values))
    keys = [key for key in ResultRowJson.__annotations__ if key not in ("values", "busy_pct")]
    table: list[list[object]] = [[*keys, *(f"values.{name}" if name in keys else name for name in names)]]
    for row in results.rows:
        cells = dict(_row_json(row))
        table.append([*(cells[key] for key in keys), *(row.entry.values.get(name) for name in names)])
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [_FORMULA.sub(r"'\g<0>", printable(cell)) if isinstance(cell, str) else cell for cell in line]
        for line in table
    )
    return text.getvalue()
