"""A kernel's runs in their order: which changes were kept, and what the verdict had promised for each."""

from msgspec import Struct

from npu_tui.analysis.compare.judgement import RunDecision
from npu_tui.model.language import tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.service.compare.cell_judge import CellComparison
from npu_tui.service.compare.promises import ceiling_of, is_promise
from npu_tui.service.compare.table import ResultRow, Results


class Promise(Struct, frozen=True):
    rule_id: str
    title: str
    ceiling: float
    addressed: bool
    """Its finding went or shrank. Otherwise it was the first finding, and the gain came from elsewhere."""


class HistoryStep(Struct, frozen=True, eq=False):
    row: ResultRow
    decision: RunDecision | None = None
    """Against the last run that was kept. None for the first run, for one that failed, and where
    `compare` refuses."""
    speedup: float | None = None
    promise: Promise | None = None
    """Only for KEEP: by the verdict on the run that it replaced."""


def is_history(results: Results) -> bool:
    """Whether its variants are saved runs of one kernel, or of one application, that followed each other."""
    timed = [row.timed for row in results.rows if row.timed]
    runs = [run for each in timed for run in each.runs]
    if (
        len(results.variants) < 2
        or not all(each.runs for each in timed)
        or any(run.sweep or run.values for run in runs)
    ):
        return False
    return len({each.kernel for each in timed}) == 1 or all(run.recipe for run in runs)


def history_of(results: Results, case: str, monitor: Monitor = UNWATCHED) -> list[HistoryStep]:
    """The rows must be in the order of their runs."""
    steps = []
    kept: ResultRow | None = None
    rows = [each for each in results.rows if each.case == case]
    for index, row in enumerate(rows):
        monitor.step(tr("Comparing"), index / len(rows))
        if row.timed is None or kept is None or kept.timed is None:
            steps.append(HistoryStep(row))
            if row.timed:
                kept = row
            continue
        answer = results.judge.compare(kept.timed, row.timed)
        speedup = _speedup(kept, row, answer)
        promise = _promise(kept, row, speedup) if speedup and answer.decision == "KEEP" else None
        steps.append(HistoryStep(row, answer.decision, speedup, promise))
        if answer.ahead == "new":
            kept = row
    return steps


def _speedup(before: ResultRow, after: ResultRow, answer: CellComparison) -> float | None:
    """Of the times that are shown, unless gaps or stalls decided against them."""
    if answer.decision is None:
        return None
    speedup = before.time / after.time
    if answer.ahead == "new" and speedup <= 1:
        return answer.lead
    if answer.ahead == "base" and speedup >= 1:
        return 1 / answer.lead
    return speedup


def _promise(before: ResultRow, after: ResultRow, speedup: float) -> Promise | None:
    assert before.timed is not None
    assert after.timed is not None
    if reached := ceiling_of(before.timed.judged, after.timed.judged, speedup):
        return Promise(reached.rule_id, reached.title, reached.speedup, addressed=True)
    for finding in before.timed.judged.verdict.findings:
        if finding.ceiling and is_promise(finding):
            return Promise(finding.rule_id, finding.title, finding.ceiling, addressed=False)
    return None
