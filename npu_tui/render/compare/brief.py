"""A comparison in a few lines, for a script or a coding agent. Every list and text in it has a limit."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from npu_tui.analysis.compare.decision import Decision
from npu_tui.model.abbreviation import clipped, short_command
from npu_tui.model.language import tr
from npu_tui.model.units import in_unit
from npu_tui.render.compare import words
from npu_tui.render.compare.blocks import warning_messages
from npu_tui.render.compare.callouts import cautions
from npu_tui.render.document.blocks import Block, Code, Fields, Paragraph, Span
from npu_tui.service.compare.comparison import Comparison, Pair
from npu_tui.service.compare.offered import failed_pair, is_within_a_capture, offered_edit
from npu_tui.verdict.result import Edit

_PAIRS, _OPERATORS, _NOTES, _FINDINGS = 4, 3, 4, 3
_NAME_BYTES, _RULE_BYTES, _SENTENCE_BYTES = 80, 32, 240


class BriefPairJson(TypedDict):
    kernel: str
    decision: Decision
    speedup: float
    base: float
    new: float
    unit: str
    went: list[str]
    came: list[str]
    verdict: str
    budget: str | None


class BriefOperatorJson(TypedDict):
    name: str
    change_us: float


class ComparisonBriefJson(TypedDict):
    schema: Literal["npu-tui.compare-brief/1"]
    decision: Decision | Literal["MIXED"]
    regressed: bool
    geometric_mean: float
    headline: str
    grounds: str
    synthetic: bool
    pairs: list[BriefPairJson]
    pairs_left_out: int
    operators: list[BriefOperatorJson]
    warnings: list[str]
    mark_tried: str | None
    next: str


def comparison_brief(comparison: Comparison, options: Sequence[str] = ()) -> ComparisonBriefJson:
    """`options` say how the runs were read. The commands that it gives repeat them."""
    pairs = sorted(
        comparison.pairs, key=lambda pair: (not pair.outcome.may_be_slower, pair.decision == "NOISE")
    )
    operators = [each for totals in comparison.totals for each in totals.operators if each.change_us]
    notes = [*(text for text, _ in cautions(comparison)), *(each.reason for each in comparison.refused[:1])]
    if aside := words.set_aside_sentence(comparison):
        notes.append(aside)
    return {
        "schema": "npu-tui.compare-brief/1",
        "decision": comparison.decision,
        "regressed": comparison.regressed,
        "geometric_mean": comparison.speedup,
        "headline": words.overall_headline(comparison),
        "grounds": words.grounds(pairs[0].outcome) if comparison.lone_pair else words.tally(comparison),
        "synthetic": comparison.base.synthetic or comparison.new.synthetic,
        "pairs": list(map(_pair, pairs[:_PAIRS])),
        "pairs_left_out": len(pairs[_PAIRS:]),
        "operators": [
            {"name": clipped(each.name, _NAME_BYTES), "change_us": each.change_us}
            for each in operators[:_OPERATORS]
        ],
        "warnings": [
            clipped(text, _SENTENCE_BYTES) for text in (*notes, *warning_messages(comparison))[:_NOTES]
        ],
        "mark_tried": _mark_command(comparison, options),
        "next": _next_command(comparison, options),
    }


def _pair(pair: Pair) -> BriefPairJson:
    went, came = (
        [clipped(each.rule_id, _RULE_BYTES) for each in group[:_FINDINGS]]
        for group in (pair.findings.went, pair.findings.came)
    )
    return {
        "kernel": clipped(words.pair_title(pair), _NAME_BYTES),
        "decision": pair.decision,
        "speedup": pair.speedup,
        "base": pair.outcome.base.per_call,
        "new": pair.outcome.new.per_call,
        "unit": pair.outcome.unit,
        "went": went,
        "came": came,
        "verdict": clipped(pair.new.verdict.headline, 2 * _NAME_BYTES),
        "budget": words.budget_sentence(pair),
    }


def _mark_command(comparison: Comparison, options: Sequence[str]) -> str | None:
    """Where one kernel's edit did not help. An edit that broke the kernel was not given a fair try."""
    names = {pair.new_kernel.name for pair in comparison.pairs}
    if comparison.fault or len(names) != 1 or not (pair := failed_pair(comparison, names.pop())):
        return None
    if not isinstance(edit := offered_edit(pair), Edit):
        return None
    capture, kernel = pair.base_launch
    chosen = ("--kernel", kernel.label) if len(capture.kernels) > 1 else ()
    return short_command("report", comparison.base.name, *chosen, *options, "--tried", edit.lever, "--brief")


def _next_command(comparison: Comparison, options: Sequence[str]) -> str:
    """The verdict on the run that stays, or what would settle an open decision."""
    base, new = comparison.base.name, comparison.new.name
    if comparison.pairs and is_within_a_capture(pair := comparison.pairs[0]):
        return short_command(
            "report", comparison.new.path, "--kernel", pair.new_kernel.label, *options, "--brief"
        )
    if comparison.behind_best and comparison.best:
        return short_command("report", comparison.best.base.name, *options, "--brief")
    if comparison.decision == "UNCLEAR" and not comparison.fault:
        return short_command("compare", base, new, *options, "--brief", "--calls", "BASE_CALLS,NEW_CALLS")
    needed = [pair.outcome.repeats_needed for pair in comparison.pairs]
    if comparison.decision == "NOISE" and len(needed) == 1 and needed[0]:
        return short_command("collect", "--repeat", str(needed[0]), "--", "APP")
    kept = new if comparison.decision in ("KEEP", "MIXED") else base
    return short_command("report", kept, *options, "--brief")


def brief_blocks(brief: ComparisonBriefJson) -> list[Block]:
    rows = [(tr("grounds"), brief["grounds"])]
    for pair in brief["pairs"]:
        base, new = (in_unit(each, pair["unit"]) for each in (pair["base"], pair["new"]))
        rows.append((pair["decision"], f"{pair['kernel']}: {base} -> {new}, {words.ratio(pair['speedup'])}"))
        rows += [
            (lead, ", ".join(rules))
            for lead, rules in ((tr("gone"), pair["went"]), (tr("appeared"), pair["came"]))
            if rules
        ]
        if pair["budget"]:
            rows.append((tr("budget"), pair["budget"]))
        rows.append((tr("now"), pair["verdict"]))
    rows += [(tr("operator"), f"{each['name']}: {each['change_us']:+.1f} us") for each in brief["operators"]]
    rows += [(tr("warning"), text) for text in brief["warnings"]]
    if brief["synthetic"]:
        rows.append((tr("warning"), tr(words.SYNTHETIC)))
    lead = Span(
        f"{brief['decision']}: {brief['headline']}", words.DECISION_ROLES[brief["decision"]], bold=True
    )
    blocks: list[Block] = [Paragraph(lead), Fields(rows)]
    if command := brief["mark_tried"]:
        blocks += [
            Paragraph(tr("If you made the first edit that was offered, mark it as tried:")),
            Code(command),
        ]
    return [*blocks, Paragraph(tr("Next:")), Code(brief["next"])]
