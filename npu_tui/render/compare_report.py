"""A comparison as JSON, Markdown and HTML."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec

from npu_tui.analysis.compare.changes import Change
from npu_tui.analysis.compare.decision import Sample
from npu_tui.model.units import percent
from npu_tui.render import compare_words as words
from npu_tui.render.document import Block, Bullets, Grid, Heading, Paragraph, to_html, to_markdown
from npu_tui.service.assess import Assessment
from npu_tui.service.comparison import Comparison, Pair

SCHEMA = "npu-tui.compare/1"


def comparison_json(comparison: Comparison) -> str:
    """docs/compare.md lists the keys."""
    document = {
        "schema": SCHEMA,
        "decision": comparison.decision,
        "geometric_mean": comparison.speedup,
        "base": comparison.base,
        "new": comparison.new,
        "pairs": list(map(_pair_json, comparison.pairs)),
        "refused": comparison.refused,
        "unpaired": comparison.unpaired,
        "run": comparison.run_changes,
        "warnings": comparison.warnings,
    }
    # The standard json module, since msgspec's cannot carry a file name that is not UTF-8.
    return json.dumps(msgspec.to_builtins(document), indent=2, allow_nan=False) + "\n"


def _pair_json(pair: Pair) -> dict[str, Any]:
    outcome = pair.outcome
    findings = msgspec.structs.asdict(pair.findings)
    return {
        "kernel": pair.new_kernel.name,
        "case": pair.case or None,
        "decision": outcome.decision,
        "speedup": outcome.speedup,
        "time_change_pct": outcome.time_change_pct,
        "method": outcome.method,
        "interval": outcome.interval,
        "confidence": outcome.confidence,
        "noise": outcome.noise,
        "min_change": outcome.min_change,
        "unit": outcome.unit,
        "forced": pair.forced,
        "base": _side_json(pair.base, outcome.base),
        "new": _side_json(pair.new, outcome.new),
        "changes": pair.changes,
        "findings": {name: [finding.rule_id for finding in group] for name, group in findings.items()},
        "ceiling": pair.ceiling,
        "conditions": pair.conditions,
        "warnings": pair.warnings,
    }


def _side_json(assessment: Assessment, sample: Sample) -> dict[str, Any]:
    kernel = assessment.stats.kernel
    return {
        "name": kernel.name,
        "shapes": kernel.shapes or None,
        "measure": sample.kind,
        "median": sample.median,
        "launches": len(sample.values),
        "warm_up": sample.warm_up,
        "verdict": assessment.verdict.outcome,
        "headline": assessment.verdict.headline,
    }


def comparison_markdown(comparison: Comparison) -> str:
    return to_markdown(list(_blocks(comparison)))


def comparison_html(comparison: Comparison) -> str:
    title = f"{comparison.decision}: {comparison.new.name} against {comparison.base.name}"
    return to_html(title, list(_blocks(comparison)))


def _blocks(comparison: Comparison) -> Iterator[Block]:
    pairs, role = comparison.pairs, words.DECISION_ROLES[comparison.decision]
    if len(pairs) == 1:
        yield Heading(1, words.pair_title(pairs[0]))
        yield from _decision(pairs[0])
    else:
        yield Heading(1, "Comparison")
        yield Paragraph("{}: {}.".format(*words.overview(comparison)), comparison.decision, role)
        yield Grid(words.PAIRS_HEADER, list(map(words.pair_cells, pairs)), 2)
        yield Paragraph(words.pairs_footnote(comparison))
    if comparison.base.synthetic or comparison.new.synthetic:
        yield Paragraph("", words.SYNTHETIC, "moderate")
    yield Bullets(
        [f"Baseline: {words.origin_name(comparison.base)}", f"New: {words.origin_name(comparison.new)}"]
    )
    if len(pairs) == 1:
        yield from _reasons(pairs[0], 2)
    yield from _figures("Whole run", comparison.run_changes, 2)
    yield from _section("Not compared", words.left_out(comparison), 2)
    yield from _section("Conditions", words.condition_lines(pairs), 2)
    if messages := words.warning_messages(comparison):
        yield from (Heading(2, "Warnings"), Bullets(messages))
    for pair in pairs if len(pairs) > 1 else ():
        if pair.decision != "NOISE":
            yield Heading(2, words.pair_title(pair))
            yield from _decision(pair)
            yield from _reasons(pair, 3)


def _decision(pair: Pair) -> Iterator[Block]:
    outcome = pair.outcome
    role = words.DECISION_ROLES[pair.decision]
    yield Paragraph(words.grounds(outcome), f"{pair.decision}: {words.headline(pair)}.", role)
    yield from (Paragraph("", each.message, "critical") for each in pair.warnings if each.code == "forced")
    sides = (("baseline", outcome.base), ("new", outcome.new))
    rows = [(name, words.launches(sample), words.median(outcome, sample)) for name, sample in sides]
    yield Grid(("side", "measured", "median"), rows, 2)


def _reasons(pair: Pair, level: int) -> Iterator[Block]:
    yield from _section("Findings", words.verdict_lines(pair), level)
    if pair.changes.pipes:
        rows = [
            (
                words.pipe_name(pipe, pair),
                *words.change_cells(pipe.time)[1:],
                percent(pipe.busy_pct.base),
                percent(pipe.busy_pct.new),
            )
            for pipe in pair.changes.pipes
        ]
        yield Heading(level, f"Pipe time per working core ({pair.changes.source})")
        yield Grid(("pipe", "baseline", "new", "change", "was busy", "now busy"), rows)
    for title, changes in words.figure_groups(pair):
        yield from _figures(title, changes, level)
    yield from _section("Lanes that only one side has", words.lane_lines(pair), level)


def _figures(title: str, changes: Sequence[Change], level: int) -> Iterator[Block]:
    if changes:
        yield Heading(level, title)
        yield Grid(("figure", "baseline", "new", "change"), list(map(words.change_cells, changes)))


def _section(title: str, lines: Iterable[words.Line], level: int) -> Iterator[Block]:
    if items := [f"{line.lead}: {line.text}" for line in lines]:
        yield from (Heading(level, title), Bullets(items))
