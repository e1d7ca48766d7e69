"""A comparison as JSON, Markdown and HTML."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec

from npu_tui.analysis.compare.changes import FigureChange
from npu_tui.analysis.compare.decision import Sample
from npu_tui.model.units import percent
from npu_tui.render.compare import words
from npu_tui.render.document.blocks import (
    Block,
    Bullets,
    Callout,
    Fields,
    Paragraph,
    Rows,
    Section,
    Span,
)
from npu_tui.render.document.html import to_html
from npu_tui.render.document.markdown import to_markdown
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
    blocks: list[Block] = []
    if len(pairs) == 1:
        title = words.pair_title(pairs[0])
        blocks += _decision(pairs[0])
    else:
        title = "Comparison"
        blocks.append(Callout(comparison.decision, "{}: {}.".format(*words.overview(comparison)), role))
        blocks.append(Rows(words.PAIRS_HEADER, list(map(words.pair_cells, pairs)), 2))
        blocks.append(Paragraph(words.pairs_footnote(comparison)))
    if comparison.base.synthetic or comparison.new.synthetic:
        blocks.append(Paragraph(Span(words.SYNTHETIC, "moderate", bold=True)))
    blocks.append(
        Fields([("Baseline", words.origin_name(comparison.base)), ("New", words.origin_name(comparison.new))])
    )
    if len(pairs) == 1:
        blocks += _reasons(pairs[0])
    blocks += [
        _figures("Whole run", comparison.run_changes),
        _section("Not compared", words.left_out(comparison)),
        _section("Conditions", words.condition_lines(pairs)),
        Section("Warnings", [Bullets(words.warning_messages(comparison))]),
    ]
    for pair in pairs if len(pairs) > 1 else ():
        if pair.decision != "NOISE":
            blocks.append(Section(words.pair_title(pair), [*_decision(pair), *_reasons(pair)]))
    yield Section(title, blocks)


def _decision(pair: Pair) -> Iterator[Block]:
    outcome = pair.outcome
    yield Callout(
        pair.decision,
        f"{words.headline(pair)}.",
        words.DECISION_ROLES[pair.decision],
        [Paragraph(words.grounds(outcome))],
    )
    yield from (
        Paragraph(Span(each.message, "critical", bold=True))
        for each in pair.warnings
        if each.code == "forced"
    )
    sides = (("baseline", outcome.base), ("new", outcome.new))
    rows = [(name, words.launches(sample), words.median(outcome, sample)) for name, sample in sides]
    yield Rows(("side", "measured", "median"), rows, 2)


def _reasons(pair: Pair) -> Iterator[Block]:
    yield _section("Findings", words.verdict_lines(pair))
    rows = [
        (
            words.pipe_name(pipe, pair),
            *words.change_cells(pipe.time)[1:],
            percent(pipe.busy_pct.base),
            percent(pipe.busy_pct.new),
        )
        for pipe in pair.changes.pipes
    ]
    header = ("pipe", "baseline", "new", "change", "was busy", "now busy")
    yield Section(f"Pipe time per working core ({pair.changes.source})", [Rows(header, rows)])
    for title, changes in words.figure_groups(pair):
        yield _figures(title, changes)
    yield _section("Lanes that only one side has", words.lane_lines(pair))


def _figures(title: str, changes: Sequence[FigureChange]) -> Section:
    return Section(
        title, [Rows(("figure", "baseline", "new", "change"), list(map(words.change_cells, changes)))]
    )


def _section(title: str, lines: Iterable[words.Line]) -> Section:
    return Section(title, [Fields([(line.lead, line.text) for line in lines])])
