"""Results as a document: the winner, the ranking, and the plots."""

import math
import re
from collections.abc import Sequence

from npu_tui.model.language import in_sequence, tr
from npu_tui.model.units import times
from npu_tui.render.compare.blocks import warnings_section
from npu_tui.render.compare.words import DECISION_ROLES
from npu_tui.render.document.blocks import Block, Callout, Paragraph, Rows, Section, Span, Words, filled
from npu_tui.render.results import words
from npu_tui.render.results.heat import heat_drawing, heat_grid
from npu_tui.render.results.plot import BEST, STYLES, Plot, Series, plot_drawing
from npu_tui.service.compare.history import HistoryStep, history_of, is_history
from npu_tui.service.compare.results import ResultRow, Results

_COLUMNS = 5
"""Variants that stand side by side. More of them get a table for each case."""
_DRAWN_CASES = 4


def results_blocks(results: Results, *, history: bool = False) -> list[Block]:
    """`history` takes the variants as successive changes, as saved runs of one kernel always are."""
    cases = results.cases
    blocks: list[Block | None] = [winner_callout(results)]
    if len(cases) == 1:
        blocks.append(Section(cases[0] or tr("Ranking"), [_ranking(results.ranked(cases[0]))]))
    else:
        blocks += [
            Section(tr("Time by case"), [_grid(results)]),
            Section(tr("Over all cases"), [_standings(results)]),
        ]
    blocks += drawings(results, history=history)
    if len(cases) > 1:
        rows = [row for case in cases for row in results.ranked(case)]
        blocks.append(Section(tr("Ranking in each case"), [_ranking(rows, by_case=True)]))
    note = tr(
        "A speed-up is over {reference}. =1 shares the first place, by the test of compare.",
        reference=results.reference,
    )
    blocks.append(Paragraph(Span(note, "muted")) if results.reference else None)
    return filled([*blocks, warnings_section([each.message for each in results.warnings], None)])


def winner_callout(results: Results, *, finished: bool = True) -> Callout:
    lines = [
        Paragraph(in_sequence(words.findings(results))),
        *(Paragraph(Span(note, "moderate")) for note in words.provenance(results)),
    ]
    badge, text, role = words.conclusion(results)
    return Callout(badge if finished else tr("SO FAR"), text, role, lines)


def drawings(results: Results, *, history: bool = False) -> list[Block]:
    """Of many cases, the last few get a heat map or a history: they are usually the largest."""
    blocks: list[Block | None] = [_size_plot(results)]
    for case in results.cases[-_DRAWN_CASES:]:
        rows = [row for row in results.rows if row.case == case]
        suffix = f": {case}" if case else ""
        unit = next((row.sample.times.unit for row in rows if row.sample), None)
        if unit and (grid := heat_grid(rows)):
            title = tr("Time in us") if unit == "us" else tr("Time in cycles")
            blocks.append(Section(title + suffix, [heat_drawing(grid)]))
        if unit and len(rows) > 1 and (history or is_history(results)):
            blocks.append(Section(tr("History") + suffix, _history(history_of(results, case), unit)))
    return filled(blocks)


def ranking_columns(rows: Sequence[ResultRow], *, by_case: bool) -> dict[str, tuple[str, Sequence[Words]]]:
    """By key: a title and the cells. A column that would be empty is left out."""
    sources = {words.source(row) for row in rows if row.sample}
    columns: dict[str, tuple[str, Sequence[Words]]] = {
        "case": (tr("case"), [row.case if by_case else "" for row in rows]),
        "variant": (tr("variant"), [row.variant for row in rows]),
        "place": (tr("place"), [words.place(row) for row in rows]),
        "time": (tr("time"), [words.time(row) for row in rows]),
        "speedup": (tr("speed-up"), [words.speedup(row) for row in rows]),
        "floor": (tr("of floor"), [words.floor(row) for row in rows]),
        "calls": (tr("calls"), [words.measured(row) for row in rows]),
        "source": (tr("measured by"), [words.source(row) if len(sources) > 1 else "" for row in rows]),
        "pipes": (tr("busiest pipes"), [words.pipes(row) for row in rows]),
        "verdict": (tr("verdict"), [words.verdict(row) for row in rows]),
    }
    return {key: (title, cells) for key, (title, cells) in columns.items() if any(cells)}


def _ranking(rows: Sequence[ResultRow], *, by_case: bool = False) -> Rows:
    columns = ranking_columns(rows, by_case=by_case)
    keys = list(columns)
    return Rows(
        [columns[key][0] for key in keys],
        list(zip(*(columns[key][1] for key in keys), strict=True)),
        numeric_from=keys.index("place"),
        text_from=keys.index("pipes" if "pipes" in keys else "verdict"),
        optional=[keys.index(key) for key in ("calls", "pipes", "floor") if key in keys],
    )


def _grid(results: Results) -> Rows | None:
    variants, cells = results.variants, {(row.variant, row.case): row for row in results.rows}
    if len(variants) > _COLUMNS or sum(map(len, variants)) > 60:
        return None

    def cell(row: ResultRow | None) -> Words:
        if row is None or row.place is None:
            return words.time(row) if row else ""
        return words.time(row), Span(f" {words.place(row).text:>2}", "muted")

    return Rows(
        (tr("case"), *variants),
        [(case, *(cell(cells.get((each, case))) for each in variants)) for case in results.cases],
    )


def _standings(results: Results) -> Rows:
    header = (tr("variant"), tr("place"), tr("speed-up"), tr("behind the best"), tr("cases won"))
    return Rows(
        header,
        [
            (each.variant, words.place(each), words.speedup(each), times(each.behind), str(each.wins))
            for each in results.standings
        ],
    )


def case_size(case: str) -> float | None:
    """The number in its name, or the product of a shape such as `8x2048`."""
    found = re.search(r"[0-9]{1,12}(?:[x*][0-9]{1,12}){0,7}(?:[kKM](?![a-z]))?", case)
    if found is None:
        return None
    scale = {"k": 1024, "K": 1024, "M": 1024**2}.get(found[0][-1], 1)
    return float(scale * math.prod(map(int, re.findall("[0-9]+", found[0]))))


def _size_plot(results: Results) -> Section | None:
    """Cases lie along a logarithmic axis where each has a size of its own, and else side by side."""
    timed = [row for row in results.rows if row.time_us]
    cases = list(dict.fromkeys(row.case for row in timed))
    if len(cases) < 2 or len({row.variant for row in timed}) == len(timed):
        return None
    sizes = [math.log(size) for size in map(case_size, cases) if size]
    steps = sizes if len(set(sizes)) == len(cases) else list(range(len(cases)))
    places = {
        case: (step - min(steps)) / (max(steps) - min(steps)) for case, step in zip(cases, steps, strict=True)
    }
    best_first = dict.fromkeys(
        [*(each.variant for each in results.standings), *(row.variant for row in timed)]
    )
    series = [
        Series(variant, sorted((places[row.case], row.time) for row in timed if row.variant == variant))
        for variant in list(best_first)[: len(STYLES)]
    ]
    plot = Plot(series, sorted((place, case) for case, place in places.items()), "us")
    return Section(tr("Time against the case"), [plot_drawing(plot)])


def _history(steps: Sequence[HistoryStep], unit: str) -> list[Block]:
    places = {step: index / (len(steps) - 1) for index, step in enumerate(steps)}
    best = min(steps, key=lambda step: step.row.time)
    series = Series("", [(places[step], step.row.time) for step in steps if step.row.sample], places[best])
    plot = Plot([series], [(place, step.row.variant) for step, place in places.items()], unit)
    header = (tr("run"), tr("time"), tr("decision"), tr("gained"), tr("promised"), tr("for the finding"))
    rows = [_history_row(step, is_best=step is best) for step in steps]
    note = tr("Each run is compared with the last one that was kept. {mark} is the best.", mark=BEST)
    return [plot_drawing(plot), Rows(header, rows, text_from=5), Paragraph(Span(note, "muted"))]


def _history_row(step: HistoryStep, *, is_best: bool) -> tuple[Words, ...]:
    name: Words = (step.row.variant, Span(f" {BEST}", "good")) if is_best else step.row.variant
    decision = Span(step.decision, DECISION_ROLES[step.decision]) if step.decision else ""
    gained = times(step.speedup) if step.speedup else ""
    if step.promise is None:
        return name, words.time(step.row), decision, gained, "", ""
    finding = step.promise.title
    if not step.promise.addressed:
        finding = tr("{finding} (its cause stays)", finding=finding)
    return name, words.time(step.row), decision, gained, times(step.promise.ceiling), finding
