"""A kernel's runs in their order: which changes were kept, and what the verdict had promised for each."""

from collections.abc import Sequence

from msgspec import Struct

from npu_tui.analysis.compare.decision import Decision, decide
from npu_tui.service.compare.promises import ceiling_of, is_promise
from npu_tui.service.compare.results import ResultRow, Results


class Promise(Struct, frozen=True):
    rule_id: str
    title: str
    ceiling: float
    addressed: bool
    """Its finding went or shrank. Otherwise it was the first finding, and the gain came from elsewhere."""


class HistoryStep(Struct, frozen=True, eq=False):
    row: ResultRow
    decision: Decision | None = None
    """Against the last run that was kept. None for the first run, and for one that failed."""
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


def history_of(rows: Sequence[ResultRow], noise: float | None = None) -> list[HistoryStep]:
    """`rows` are of one case, the oldest first."""
    steps, kept = [], None
    for row in rows:
        if row.sample is None or kept is None or kept.sample is None:
            steps.append(HistoryStep(row))
            kept = kept or (row if row.sample else None)
            continue
        ruling = decide(kept.sample.times, row.sample.times, noise)
        promise = _promise(kept, row, ruling.speedup) if ruling.decision == "KEEP" else None
        steps.append(HistoryStep(row, ruling.decision, ruling.speedup, promise))
        kept = row if ruling.decision == "KEEP" else kept
    return steps


def _promise(before: ResultRow, after: ResultRow, speedup: float) -> Promise | None:
    assert before.timed is not None
    assert after.timed is not None
    if reached := ceiling_of(before.timed.judged, after.timed.judged, speedup):
        return Promise(reached.rule_id, reached.title, reached.speedup, addressed=True)
    findings = filter(is_promise, before.timed.judged.verdict.findings)
    return next(
        (
            Promise(each.rule_id, each.title, each.ceiling, addressed=False)
            for each in findings
            if each.ceiling
        ),
        None,
    )
