"""Many runs as one table of variants by cases, ranked by the judge that `compare` asks."""

from collections.abc import Sequence

from msgspec.structs import replace

from npu_tui.analysis.compare.calls import call_times, common_calls, with_every_call
from npu_tui.analysis.compare.pairing import grouped
from npu_tui.analysis.compare.samples import sample_of
from npu_tui.model.errors import InputError, UsageError
from npu_tui.model.language import tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.warnings import CaptureWarning
from npu_tui.service.compare.cell_judge import CellJudge
from npu_tui.service.compare.cells import Timed, case_doubts, time_cases
from npu_tui.service.compare.history import history_of, is_history
from npu_tui.service.compare.opening import Opened, measure_run, open_repeats
from npu_tui.service.compare.ranking import CaseRanking, standings_of
from npu_tui.service.compare.swept_drift import SweptDrifts
from npu_tui.service.compare.table import ResultEntry, ResultRow, Results, ResultStatus, Standing
from npu_tui.service.runs.saved_runs import SavedRun

__all__ = ["Known", "ResultEntry", "ResultRow", "ResultStatus", "Results", "Standing", "build_results"]

Known = dict[object, dict[str, Timed | str] | str]
"""What was read before. Pass the same dict again, with the same options, and only new runs are read."""


def build_results(
    entries: Sequence[ResultEntry],
    *,
    kernel: str | None = None,
    reference: str | None = None,
    noise: float | None = None,
    soc: str | None = None,
    per_launch: bool = False,
    whole_run: bool = False,
    history: bool = False,
    known: Known | None = None,
    monitor: Monitor = UNWATCHED,
) -> Results:
    """A time is that of `kernel`, a model's step, or the sum over the kernels of a call.

    `reference` is a variant; by default the first that has a time. With `per_launch`, a variant with
    more launches than another only ran for longer. With `whole_run`, a benchmark's harness counts too.
    """
    if known is None:
        known = {}
    rows, drifts = [], SweptDrifts()
    for index, entry in enumerate(entries):
        monitor.step(tr("Reading runs"), index / len(entries))
        chosen = entry.kernel or kernel
        rows.append(_read(entry, chosen, soc, known, drifts, monitor.silent(), whole_run=whole_run))
    reference = reference or next((row.variant for row in rows if row.timed), None)
    judge = CellJudge(noise, per_launch=per_launch, whole=not kernel)
    rankings = []
    warnings: list[CaptureWarning] = []
    for in_case in grouped(rows, lambda row: row.case).values():
        sampled = None if kernel else _sampled_by_step(in_case)
        ranking = CaseRanking(sampled or _sampled(in_case, per_launch=per_launch), reference, judge, monitor)
        timed = [(row.variant, row.timed, row.sample) for row in ranking.rows if row.timed and row.sample]
        warnings += [*ranking.doubts, *case_doubts(timed, per_launch=per_launch)]
        rankings.append(ranking)
    ranked: dict[ResultEntry, ResultRow] = {}
    for ranking in rankings:
        ranked |= {row.entry: row for row in ranking.rows}
    cases_guessed = any(entry.case_guessed for entry in entries)
    if cases_guessed:
        message = tr(
            "The folders do not say which level is the case. Give --names {one} or {other}.",
            one="'{variant}/{case}'",
            other="'{case}/{variant}'",
        )
        warnings.insert(0, CaptureWarning("cases_unknown", message))
    results = Results(
        rows=tuple(ranked[entry] for entry in entries),
        standings=standings_of(rankings),
        reference=reference,
        judge=judge,
        is_unclear=cases_guessed or any(ranking.doubts for ranking in rankings),
        is_mixed=any(ranking.is_mixed for ranking in rankings),
        warnings=tuple(dict.fromkeys(warnings)),
    )
    if history or is_history(results):
        for case in results.cases:
            history_of(results, case, monitor)  # The judge keeps its answers for whoever shows them.
    return results


def _read(
    entry: ResultEntry,
    kernel: str | None,
    soc: str | None,
    known: Known,
    drifts: SweptDrifts,
    monitor: Monitor,
    *,
    whole_run: bool,
) -> ResultRow:
    if entry.status != "ok" or not entry.runs:
        return ResultRow(
            entry=entry, status="failed" if entry.status == "ok" else entry.status, reason=entry.reason
        )
    key = kernel, *(run.id if isinstance(run, SavedRun) else run for run in entry.runs)
    if key not in known:
        try:
            repeats = open_repeats(entry.runs, soc, monitor)
            run = measure_run(repeats, kernel, drifts, whole_run=whole_run, monitor=monitor)
            known[key] = time_cases(run, monitor)
        except (InputError, UsageError) as error:
            known[key] = str(error)
    timed = _of_case(known[key], entry)
    if isinstance(timed, str):
        return ResultRow(entry=entry, status="failed", reason=timed)
    if fault := next(iter(timed.measured.faults.values()), None):
        return ResultRow(
            entry=entry, status="check_failed" if fault.is_check else "failed", reason=fault.reason
        )
    return ResultRow(entry=entry, status="ok", timed=timed)


def _folder(entry: ResultEntry) -> str:
    """Captures that were picked out of a run keep their own sub-folder, whatever the case is called."""
    first = entry.runs[0]
    return (first.case if isinstance(first, Opened) else None) or entry.case


def _of_case(cases: dict[str, Timed | str] | str, entry: ResultEntry) -> Timed | str:
    if isinstance(cases, str):
        return cases
    case = _folder(entry)
    if case in cases:
        return cases[case]
    if len(cases) == 1 and (not case or "" in cases):
        return next(iter(cases.values()))
    warnings = entry.saved_run.warnings if entry.saved_run else ()
    failures = (
        each.message for each in warnings if each.code == "case_failed" and f" {case} " in each.message
    )
    return next(failures, tr("it holds no kernel for this case"))


def _sampled_by_step(rows: list[ResultRow]) -> list[ResultRow] | None:
    """Where all are models with steps: the commonest kind of step that all of them have."""
    kinds = [{each.tokens: each for each in reversed(row.timed.steps)} for row in rows if row.timed]
    first = next((row.timed.steps for row in rows if row.timed), ())
    shared = [each.tokens for each in first if all(each.tokens in kind for kind in kinds)]
    if not shared:
        return None
    samples = (sample_of(kind[shared[0]].times) for kind in kinds)
    return [replace(row, sample=next(samples)) if row.timed else row for row in rows]


def _sampled(rows: list[ResultRow], *, per_launch: bool) -> list[ResultRow]:
    timed = [row.timed for row in rows if row.timed]
    common = common_calls(each.calls for each in timed if each.calls_guessed)
    in_time = any(each.parts[0].unit == "us" for each in timed)

    def sampled(row: ResultRow) -> ResultRow:
        if row.timed is None:
            return row
        if in_time and row.timed.parts[0].unit != "us":
            return ResultRow(
                entry=row.entry, status="failed", reason=tr("it counts cycles of an unknown clock")
            )
        calls = common[row.timed.calls] if row.timed.calls_guessed and not per_launch else row.timed.calls
        parts = [with_every_call(part, calls) for part in row.timed.parts]
        for name, times in row.timed.in_each_call.items():
            if any(name not in each.in_each_call for each in timed):
                parts += times
        return replace(row, sample=sample_of(call_times(parts, calls)))

    return list(map(sampled, rows))
