"""A comparison as a document: the decision, then why, then how far to trust it."""

from collections.abc import Sequence
from typing import TypeVar

from npu_tui.analysis.compare.decision import TimeChange
from npu_tui.analysis.compare.judgement import Refusal
from npu_tui.analysis.compare.pairing import Unpaired
from npu_tui.analysis.compare.steps import StepChange
from npu_tui.analysis.compare.totals import OperatorChange, Totals
from npu_tui.model.language import in_sequence, tr, trn
from npu_tui.model.units import in_unit, microseconds
from npu_tui.render.compare import words
from npu_tui.render.compare.callouts import decision_callout, pair_callout
from npu_tui.render.compare.reasons import conditions_section, figures_section, reason_sections
from npu_tui.render.compare.words import DECISION_ROLES
from npu_tui.render.document.blocks import (
    Block,
    Bullets,
    Code,
    Fields,
    Paragraph,
    Rows,
    Section,
    Span,
    Words,
    filled,
)
from npu_tui.service.compare.comparison import Comparison, Pair
from npu_tui.service.compare.edits import RunDiff

T = TypeVar("T")

LISTED = 25
"""Lines of a long list that a terminal shows. JSON, Markdown and HTML have them all."""


def comparison_title(comparison: Comparison) -> str:
    return tr(
        "{decision}: {new} against {base}",
        decision=comparison.decision,
        new=comparison.new.name,
        base=comparison.base.name,
    )


def comparison_blocks(comparison: Comparison, *, complete: bool = False) -> list[Block]:
    """One pair in full, or a table of many. `complete` cuts no list short, and explains each change."""
    pairs, most = comparison.pairs, None if complete else LISTED
    runs = [
        (tr("baseline"), words.origin_name(comparison.base)),
        (tr("new"), words.origin_name(comparison.new)),
    ]
    blocks: list[Block | None] = [decision_callout(comparison), Fields(runs)]
    totals = [block for each in comparison.totals for block in _totals(each, most)]
    reasons = reason_sections(pairs[0]) if len(pairs) == 1 else []
    if comparison.lone_pair is None:
        blocks += [*totals, _pairs_section(pairs, most), *reasons]
    elif comparison.decision != comparison.lone_pair.decision:
        blocks += [*totals, *reasons]
    else:
        blocks += [*reasons, *totals]
    blocks += [
        _edit(comparison.edit, most) if comparison.edit else None,
        _not_compared(comparison, most),
        _set_aside(comparison, most),
        conditions_section(pairs),
        warnings_section(warning_messages(comparison), most),
    ]
    if complete and len(pairs) > 1:
        changed = (pair for pair in pairs if pair.decision != "NOISE")
        blocks += [
            Section(words.pair_title(pair), [pair_callout(pair), *reason_sections(pair)]) for pair in changed
        ]
    return filled(blocks)


def pair_blocks(pair: Pair) -> list[Block]:
    warnings = warnings_section([warning.message for warning in pair.warnings], None)
    return filled([pair_callout(pair), *reason_sections(pair), conditions_section([pair]), warnings])


def pairs_header() -> tuple[str, ...]:
    return tr("decision"), tr("kernel"), tr("baseline"), tr("new"), tr("speed-up"), tr("time"), tr("drift")


def pair_cells(pair: Pair) -> tuple[Words, ...]:
    """A row under `pairs_header`."""
    return _outcome_cells(pair.outcome, words.pair_title(pair), "!" if pair.forced else "")


def _outcome_cells(outcome: TimeChange, name: str, mark: str = "") -> tuple[Words, ...]:
    role, stressed = DECISION_ROLES[outcome.decision], outcome.decision != "NOISE"
    base, new = (
        in_unit(each.per_call, "cycles") if outcome.unit == "cycles" else microseconds(each.per_call, 4)
        for each in (outcome.base, outcome.new)
    )
    change = (
        f"{outcome.time_change_pct:+.2f}%" if outcome.change < 0.1 else f"{outcome.time_change_pct:+.0f}%"
    )
    if outcome.basis != "median":
        mark += "*"
    speedup = Span(f"{outcome.speedup:.3f}x", role, stressed)
    return (
        Span(outcome.decision + mark, role, stressed),
        name,
        base,
        new,
        speedup,
        change,
        Span(words.share(outcome.drift), "muted"),
    )


def _pairs_section(pairs: Sequence[Pair], most: int | None) -> Section:
    decided = sum(pair.decision != "NOISE" for pair in pairs)
    has_cases = any(pair.case for pair in pairs)
    shown, more = _first(pairs, None if most is None or has_cases else max(most, decided))
    outcomes = [pair.outcome for pair in pairs]
    notes = {
        tr("A change within the drift is NOISE: collect --repeat measures the drift."): any(
            each.repeats_needed for each in outcomes
        ),
        tr("* marks a decision that the medians alone would not give."): any(
            each.basis != "median" for each in outcomes
        ),
        tr("Traces are compared by their spans."): any(each.new.times.kind == "span" for each in outcomes),
        tr("Without durations, the longest cores are compared."): any(
            each.new.times.kind == "core" for each in outcomes
        ),
        tr("! marks a pair that was compared by force."): any(pair.forced for pair in shown),
        tr("--kernel NAME says why one changed."): bool(pairs),
    }
    footnote = Paragraph(Span(in_sequence(note for note, applies in notes.items() if applies), "muted"))
    return Section(
        tr("Kernels"),
        [Rows(pairs_header(), list(map(pair_cells, shown)), 2, optional=(6, 5)), more, footnote],
    )


def _totals(totals: Totals, most: int | None) -> list[Block]:
    outcomes = [_outcome_cells(each.outcome, _steps_name(each)) for each in totals.steps.groups]
    if totals.calls and not totals.steps.other_mix:
        named = ((tr("all compute kernels"), totals.kernels), (tr("first task to last"), totals.span))
        outcomes += [_outcome_cells(outcome, name) for name, outcome in named if outcome]
    header = (tr("decision"), tr("one call or step"), *pairs_header()[2:])
    figures = figures_section("", totals.figures).blocks
    operators, more = _first(totals.operators, most and most // 2)
    operators_header = (tr("operator type"), tr("launches"), tr("baseline"), tr("new"), tr("change"))
    operators_title = tr("By operator type, in the whole run")
    if totals.calls:
        operators_title = tr("By operator type, in one call or step")
    sections: list[Block] = [
        Section(tr("Whole run"), [Rows(header, outcomes, 2, optional=(6, 5)), _steps_note(totals), *figures]),
        Section(operators_title, [Rows(operators_header, list(map(operator_cells, operators))), more]),
    ]
    if not totals.case:
        return sections
    return [] if totals.decision == "NOISE" else [Section(totals.case, sections)]


def _steps_name(change: StepChange) -> str:
    return tr(
        "{step} ({base} and {new} of them)",
        step=words.step_name(change),
        base=change.base.count,
        new=change.new.count,
    )


def _steps_note(totals: Totals) -> Paragraph | None:
    if not totals.steps.groups:
        return None
    notes = [tr("A step's time is the median, with its gaps. Of several steps, the first is set apart.")]
    if any(each.tokens is None for each in totals.steps.groups):
        notes.append(tr("The token counts are not known, and are taken to be equal."))
    return Paragraph(Span(in_sequence(notes), "muted"))


def operator_cells(change: OperatorChange) -> tuple[Words, ...]:
    counts = dict.fromkeys(f"{round(each, 1):g}" for each in (change.base_launches, change.new_launches))
    step = microseconds(change.change_us)
    moved = Span(f"+{step}", "critical") if change.change_us > 0 else Span(step, "good")
    return (
        change.name,
        " -> ".join(counts),
        microseconds(change.base_us),
        microseconds(change.new_us),
        moved if change.change_us else "",
    )


def _edit(edit: RunDiff, most: int | None) -> Section:
    commits = " -> ".join(dict.fromkeys(commit[:8] for commit in (edit.base_commit, edit.new_commit)))
    lines, more = _first(edit.text.splitlines(), most and 2 * most)
    notes = edit.notes or (() if lines else (tr("The files that git tracks were the same for both runs."),))
    return Section(
        tr("Edit (commit {commits})", commits=commits),
        [Code("\n".join(lines), is_diff=True), more, *map(Paragraph, notes)],
    )


def _not_compared(comparison: Comparison, most: int | None) -> Section:
    def why(left_out: Refusal | Unpaired) -> str:
        return f"{words.kernel_title(left_out.kernel, left_out.case, left_out.shapes)}: {left_out.reason}"

    rows = [(Span(tr("refused"), "critical"), why(each)) for each in comparison.refused]
    rows += [(Span(tr(each.side), "muted"), why(each)) for each in comparison.unpaired]
    shown, more = _first(rows, most)
    return Section(tr("Not compared"), [Fields(shown), more])


def _set_aside(comparison: Comparison, most: int | None) -> Section:
    named = dict.fromkeys(
        (each.reason, words.kernel_title(each.kernel, "", "")) for each in comparison.set_aside
    )
    shown, more = _first(list(named), most)
    return Section(tr("Set aside"), [Fields(shown), more])


def warnings_section(messages: Sequence[str], most: int | None) -> Section:
    shown, more = _first(messages, most)
    return Section(tr("Warnings"), [Bullets(shown, Span("!", "moderate")), more])


def _first(items: Sequence[T], most: int | None) -> tuple[Sequence[T], Paragraph | None]:
    if most is None or len(items) <= most:
        return items, None
    text = trn(
        "and {count} more; --format md lists them all",
        "and {count} more; --format md lists them all",
        len(items) - most,
    )
    return items[:most], Paragraph(Span(text, "muted"))


def warning_messages(comparison: Comparison) -> list[str]:
    """Those of the runs, then those of the pairs, each once with the pairs that it is about."""
    about: dict[str, list[Pair]] = {}
    for pair in comparison.pairs:
        for warning in pair.warnings:
            about.setdefault(warning.message, []).append(pair)

    def scoped(message: str, pairs: list[Pair]) -> str:
        if len(pairs) == len(comparison.pairs):
            return message
        scope = trn("{count} pair", "{count} pairs", len(pairs))
        if len(pairs) == 1:
            scope = words.pair_title(pairs[0])
        return f"{message} ({scope})"

    return [*(each.message for each in comparison.warnings), *(scoped(*each) for each in about.items())]
