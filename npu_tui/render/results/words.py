"""Results in words and table cells, the same for the command and the explorer."""

from npu_tui.model.language import marked, tr, trn
from npu_tui.model.text import first_few
from npu_tui.model.units import UNKNOWN, in_unit, percent, times
from npu_tui.render.compare.words import SYNTHETIC
from npu_tui.render.document.blocks import Span
from npu_tui.render.kernel.verdict import verdict_role
from npu_tui.service.compare.results import ResultRow, Results, Standing

STATUS_WORDS = {
    "build_failed": marked("build failed"),
    "check_failed": marked("check failed"),
    "failed": marked("failed"),
}
_OPEN_QUESTIONS = ("cases_unknown", "conditions_differ", "undecided")
"""The warnings that leave the table without a winner."""
_IN_ONE_CASE = marked("{variant} is {speedup} as fast as {reference}.")
_OVER_CASES = marked("Over all cases, {variant} is {speedup} as fast as {reference}.")


def place(ranked: ResultRow | Standing) -> Span:
    """`=1` shares the first place."""
    if ranked.place is None:
        return Span(UNKNOWN, "muted")
    if ranked.place > 1:
        return Span(str(ranked.place))
    return Span("=1" if ranked.tied else "1", "good", bold=True)


def time(row: ResultRow) -> Span:
    if row.sample is None:
        return Span(tr(STATUS_WORDS[row.status]), "critical")
    text = in_unit(row.time, row.sample.times.unit)
    return Span(text, "good", bold=True) if row.place == 1 else Span(text)


def speedup(ranked: ResultRow | Standing) -> str:
    return times(ranked.speedup) if ranked.speedup else ""


def floor(row: ResultRow) -> str:
    return percent(row.timed.floor_pct) if row.timed and row.timed.floor_pct else ""


def pipes(row: ResultRow) -> tuple[Span, ...]:
    busiest = row.timed.busiest if row.timed else ()
    return tuple(Span(f"{pipe} {percent(pct)} ", pipe) for pipe, pct in busiest)


def verdict(row: ResultRow) -> Span:
    """For a row that has no place, the reason."""
    if row.timed is None:
        return Span(row.reason or "", "critical")
    if row.reason:
        return Span(row.reason, "moderate")
    if row.timed.timing == "harness":
        return Span(tr("timed by a harness, with no profile"), "muted")
    judged = row.timed.judged.verdict
    return Span(judged.headline, "muted" if verdict_role(judged) == "muted" else "text")


def source(row: ResultRow) -> str:
    """Where a time does not come from a profile on a board."""
    if row.timed and row.timed.timing == "harness":
        return tr("harness")
    if row.timed and row.timed.synthetic:
        return tr("synthetic")
    return tr("simulator") if row.sample and row.sample.times.simulated else ""


def measured(row: ResultRow) -> str:
    """`3 x 20` is three repeats of twenty calls."""
    if row.sample is None or row.sample.times.method == "harness":
        return ""
    repeats, calls = len(row.sample.medians), row.sample.times.launches
    return f"{repeats} x {calls}" if repeats > 1 else str(calls)


def conclusion(results: Results) -> tuple[str, str, str]:
    """A badge, a line and a colour."""
    winner = results.winner
    if results.is_unclear:
        return tr("UNCLEAR"), tr("no variant can be named the best"), "moderate"
    if winner is None:
        timed = any(row.sample for row in results.rows)
        return (
            tr("NO WINNER"),
            tr("no variant has a time in every case") if timed else tr("no variant has a time"),
            "moderate",
        )
    if len(results.cases) > 1 and winner.wins < len({row.case for row in results.rows if row.sample}):
        return tr("MIXED"), tr("no variant is the fastest in every case"), "moderate"
    if results.is_mixed:
        return tr("MIXED"), tr("{variant} leads, but not in every kernel", variant=winner.variant), "moderate"
    first = [each.variant for each in results.standings if each.place == 1]
    if len(first) > 1:
        return (
            tr("TIE"),
            tr("{number} share the first place: {variants}", number=len(first), variants=first_few(first, 3)),
            "light",
        )
    return tr("BEST"), winner.variant, "good"


def findings(results: Results) -> list[str]:
    """What stands under the conclusion."""
    winner = results.winner
    lines = [each.message for each in results.warnings if each.code in _OPEN_QUESTIONS][:1]
    if winner and winner.speedup and winner.speedup >= 1 and winner.variant != results.reference:
        gain = f"{winner.speedup:#.4g}x"
        wording = _OVER_CASES if len(results.cases) > 1 else _IN_ONE_CASE
        lines.append(
            tr(
                wording,
                variant=winner.variant,
                speedup=gain,
                reference=results.reference,
            )
        )
    if len(results.cases) > 1 and not results.is_unclear:
        lines += _leaders(results)
    if winner and winner.tied:
        lines.append(
            tr("Those that share the first place are within the drift of a run. Repeats can tell them apart.")
        )
    if failed := sum(row.status != "ok" for row in results.rows):
        lines.append(
            trn("{count} run failed, and is not ranked.", "{count} runs failed, and are not ranked.", failed)
        )
    return lines


def _leaders(results: Results) -> list[str]:
    won: dict[str | None, list[str]] = {}
    for case in results.cases:
        if (best := results.ranked(case)[0]).place:
            won.setdefault(None if best.tied else best.variant, []).append(case)
    said = []
    for variant, cases in list(won.items())[:4]:
        if variant:
            said.append(tr("{variant} is fastest in: {cases}.", variant=variant, cases=first_few(cases, 8)))
        else:
            said.append(tr("A tie for first in: {cases}.", cases=first_few(cases, 8)))
    return said


def provenance(results: Results) -> list[str]:
    notes = [tr(SYNTHETIC)] if any(row.timed and row.timed.synthetic for row in results.rows) else []
    if any(row.sample and row.sample.times.simulated for row in results.rows):
        notes.append(tr("Simulator times: a board may rank these otherwise."))
    if any(row.timed and row.timed.timing == "harness" for row in results.rows):
        notes.append(
            tr("Harness times are means that the workbench reports. They do not compare with a profile's.")
        )
    return notes
