"""The box that a comparison opens with: the decision, and what must be read with it."""

from collections.abc import Iterator, Sequence

from npu_tui.analysis.compare.totals import Totals
from npu_tui.model.language import tr
from npu_tui.render.compare import words
from npu_tui.render.compare.words import DECISION_ROLES
from npu_tui.render.document.blocks import (
    Block,
    Callout,
    Paragraph,
    Share,
    Shares,
    Span,
)
from npu_tui.service.compare.comparison import Comparison, Pair
from npu_tui.service.compare.offered import is_within_a_capture


def decision_callout(comparison: Comparison) -> Callout:
    decision, pairs, alone = comparison.decision, comparison.pairs, comparison.lone_pair
    text = words.overall_headline(comparison)
    blocks: list[Block | None] = [
        Paragraph(Span(line, role, bold=True)) for line, role in cautions(comparison)
    ]
    if alone:
        blocks += _evidence(alone)
    else:
        mean = words.mean_of_pairs(comparison)
        blocks.append(Paragraph(words.tally(comparison) + (f"; {mean}" if pairs and mean != text else "")))
    if aside := words.set_aside_sentence(comparison):
        blocks.append(Paragraph(Span(aside, "muted")))
    if comparison.base.synthetic or comparison.new.synthetic:
        blocks.append(Paragraph(Span(tr(words.SYNTHETIC), "moderate")))
    title = words.pair_title(alone) if alone else ""
    return Callout(decision, text, DECISION_ROLES[decision], blocks, title)


def cautions(comparison: Comparison) -> Iterator[tuple[str, str]]:
    """What must be read with the decision, and its colour."""
    if comparison.fault:
        yield comparison.fault.reason, "critical"
    if comparison.decision == "REVERT" and comparison.pairs and is_within_a_capture(comparison.pairs[0]):
        yield (
            tr("Both ran in one program, so there is no edit to undo. The baseline is just faster."),
            "light",
        )
    if best := comparison.best:
        text = tr(
            "Against the best run so far, {name}: {change}.",
            name=best.base.name,
            change=words.overall_headline(best),
        )
        yield text, DECISION_ROLES[best.decision]
    for totals in comparison.totals:
        if doubt := _doubt(totals, comparison.pairs):
            yield doubt, "moderate"
    if any(each.new.recording.has_paged_attention for each in comparison.judgement.pairs):
        text = tr(
            "Paged attention with equal shapes is not equal work: it grows with the context. "
            "Compare runs of the same requests."
        )
        yield text, "light"


def _doubt(totals: Totals, pairs: Sequence[Pair]) -> str | None:
    if totals.steps.other_mix and totals.steps.groups:
        return tr("The runs have other mixes of steps, so only steps with equal token counts decide.")
    if totals.steps.other_mix:
        return tr("No steps of the two runs have equal token counts, so their work differs.")
    if totals.other_shapes and not totals.is_decided_by_steps:
        return tr("Most kernels have other shapes now, so the two runs may not do the same work.")
    if totals.decision == "UNCLEAR":
        return tr(
            "Kernels were added or removed, and the files do not say how many calls each run made. "
            "To decide, give --calls BASE,NEW."
        )
    if totals.gain_moved and any(pair.decision == "KEEP" for pair in pairs):
        return tr("Other kernels lost the time that some gained.")
    return None


def pair_callout(pair: Pair) -> Callout:
    synthetic = Paragraph(Span(tr(words.SYNTHETIC), "moderate")) if pair.synthetic else None
    role = DECISION_ROLES[pair.decision]
    return Callout(
        pair.decision,
        words.headline(pair.outcome),
        role,
        [*_evidence(pair), synthetic],
        words.pair_title(pair),
    )


def _evidence(pair: Pair) -> list[Block]:
    outcome = pair.outcome
    longest = max(outcome.base.per_call, outcome.new.per_call)
    runs = ((tr("baseline"), outcome.base, "faint"), (tr("new"), outcome.new, DECISION_ROLES[pair.decision]))
    bars = [
        Share(
            f"{name}: {words.launches(sample)}",
            100 * sample.per_call / longest,
            role,
            words.median(outcome, sample),
        )
        for name, sample, role in runs
    ]
    forced = [
        Paragraph(Span(each.message, "critical", bold=True))
        for each in pair.warnings
        if each.code == "forced"
    ]
    return [
        *forced,
        Shares(bars),
        Paragraph(words.grounds(outcome)),
        Paragraph(words.budget_sentence(pair) or ""),
    ]
