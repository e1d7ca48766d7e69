"""Why a pair's time changed, and under which conditions it was measured."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from npu_tui.analysis.compare.changes import CAUSE_KEY, FigureChange, PipeChange
from npu_tui.analysis.compare.conditions import Condition
from npu_tui.analysis.compare.pairing import grouped
from npu_tui.model.language import in_sequence, marked, tr, trn
from npu_tui.model.text import first_few
from npu_tui.model.units import UNKNOWN, byte_size, in_unit, microseconds, percent, times
from npu_tui.render.document.blocks import Block, Fields, Meter, Rows, Section, Span, Words
from npu_tui.render.kernel.budget import part_label
from npu_tui.render.kernel.edits import place_words
from npu_tui.render.kernel.figures import source_words
from npu_tui.service.compare.comparison import Pair
from npu_tui.verdict.result import Edit, Finding, Verdict

_NAMED_LANES = 8
_LEAST_PART = 0.005
_FORMATS: dict[str, Callable[[float | None], str]] = {
    "count": lambda value: UNKNOWN if value is None else f"{value:.0f}",
    "us": microseconds,
    "cycles": lambda value: in_unit(value, "cycles"),
    "pct": percent,
    "bytes": byte_size,
}
_STATUSES = {
    "failed": (marked("failed"), "critical"),
    "differs": (marked("differs"), "moderate"),
    "unknown": (marked("unknown"), "muted"),
    "same": (marked("same"), "good"),
}


def reason_sections(pair: Pair) -> list[Block]:
    changes = pair.changes
    source = source_words(changes.source) if changes.source else ""
    cores = " -> ".join(dict.fromkeys(filter(None, changes.bubble_cores)))
    lanes = ((tr("baseline"), changes.lone_lanes.base), (tr("new"), changes.lone_lanes.new))
    return [
        _budget_section(pair),
        findings_section(pair),
        Section(tr("Pipe time per working core ({source})", source=source), [_pipes(changes.pipes)]),
        figures_section(tr("Cores ({source})", source=source) if source else tr("Cores"), changes.cores),
        figures_section(tr("Bubbles (trace of {core})", core=cores), changes.bubbles),
        figures_section(tr("Bytes moved (counters)"), changes.memory),
        Section(
            tr("Lanes that only one run has"),
            [Fields([(run, first_few(names, _NAMED_LANES)) for run, names in lanes if names])],
        ),
    ]


def _budget_section(pair: Pair) -> Section:
    """The largest saving first, each with a bar of its size."""
    before, after = pair.base.verdict.budget, pair.new.verdict.budget
    rows: list[tuple[Words | Meter, ...]] = []
    if pair.budget and before and after:
        longest_us = max(sum(before.parts_us.values()), sum(after.parts_us.values()))
        for part in pair.budget:
            if max(part.base_us, part.new_us) < _LEAST_PART * longest_us:
                continue
            labels = dict.fromkeys(
                part_label(budget, part.cause) for budget in (before, after) if budget.share(part.cause)
            )
            times_us = microseconds(part.base_us), microseconds(part.new_us)
            rows.append((" -> ".join(labels), *times_us, _saving(part.saved_us, longest_us)))
    return Section(tr("Time budget"), [Rows((tr("part"), tr("baseline"), tr("new"), tr("change")), rows)])


def _saving(saved_us: float, whole_us: float) -> Meter:
    share = abs(saved_us) / whole_us
    if share < _LEAST_PART:
        return Meter("", None)
    if saved_us > 0:
        return Meter(microseconds(-saved_us), share, "good")
    return Meter(f"+{microseconds(-saved_us)}", share, "critical")


def findings_section(pair: Pair) -> Section:
    findings = pair.findings
    rows: list[tuple[str | Span, Words]] = [
        (tr("was"), pair.base.verdict.headline),
        (tr("now"), pair.new.verdict.headline),
    ]
    for lead, role, group, wording in (
        (tr("gone"), "good", findings.went, None),
        (tr("appeared"), "critical", findings.came, None),
        (tr("stays"), "moderate", findings.stayed, None),
        (
            tr("unchanged"),
            "moderate",
            findings.unchanged,
            marked("{finding}: only one run reports it, but its cause is the same"),
        ),
        (tr("unknown"), "muted", findings.unjudged, marked("{finding}: the new run cannot be judged on it")),
        (
            tr("found"),
            "moderate",
            findings.newly_judged,
            marked("{finding}: the baseline could not be judged on it"),
        ),
    ):
        for finding in group:
            name = f"{finding.title} ({finding.rule_id})"
            rows.append((Span(lead, role), tr(wording, finding=name) if wording else name))
            if finding in pair.new.verdict.findings:
                rows += _first_line_to_edit(pair.new.verdict, finding)
    if ceiling := pair.ceiling:
        promise = tr(
            '"{title}" could gain up to {speedup}.', title=ceiling.title, speedup=times(ceiling.speedup)
        )
        got = tr(
            "This change saved {share} of what its ceiling allowed.", share=percent(ceiling.realised_pct)
        )
        if pair.decision != "KEEP":
            got = tr("This change shows no gain.")
        elif ceiling.realised_pct > 100:
            got = tr(
                "At {speedup} this change gains more than that, so another cause changed too.",
                speedup=times(pair.speedup),
            )
        rows.append((Span(tr("ceiling"), "accent"), in_sequence((promise, got))))
    return Section(tr("Findings"), [Fields(rows)])


def _first_line_to_edit(verdict: Verdict, finding: Finding) -> list[tuple[str, Words]]:
    for edit in verdict.edits_for(finding):
        if isinstance(edit, Edit) and edit.places:
            return [("", Span(edit.title, "muted")), ("", place_words(edit.places[0]))]
    return []


def _pipes(pipes: Sequence[PipeChange]) -> Rows:
    both_sides = len({each.side for each in pipes}) > 1

    def meter(busy_pct: float | None, role: str) -> Meter:
        return Meter(percent(busy_pct), None if busy_pct is None else busy_pct / 100, role)

    rows = []
    for each in pipes:
        base, new, step = change_cells(each.time)
        name = Span(f"{each.side} {each.pipe}" if both_sides else each.pipe, each.pipe)
        rows.append(
            (
                name,
                base,
                new,
                Span(step, bold=True),
                meter(each.busy_pct.base, "faint"),
                meter(each.busy_pct.new, each.pipe),
            )
        )
    header = (tr("pipe"), tr("baseline"), tr("new"), tr("change"), tr("was busy"), tr("now busy"))
    return Rows(header, rows, optional=(3,))


def figures_section(title: str, changes: Sequence[FigureChange]) -> Section:
    rows = []
    for change in changes:
        base, new, step = change_cells(change)
        name = f"  {change.name}" if change.key.startswith(CAUSE_KEY) else change.name
        rows.append((name, base, new, Span(step, bold=True)))
    return Section(title, [Rows((tr("figure"), tr("baseline"), tr("new"), tr("change")), rows)])


def change_cells(change: FigureChange) -> tuple[str, str, str]:
    """Baseline, new, and the difference."""
    show = _FORMATS[change.unit]
    return show(change.base), show(change.new), _difference(change)


def _difference(change: FigureChange) -> str:
    if change.base is None or change.new is None:
        return ""
    step = change.new - change.base
    if change.unit == "pct":
        points = round(change.new) - round(change.base)  # Of the figures as they are shown.
        return tr("{points} pt", points=f"{points:+}") if points and abs(step) >= 0.5 else ""
    if change.unit == "count":
        return f"{step:+.0f}" if step else ""
    if not change.base or abs(step) <= 0.005 * change.base:
        return ""
    return times(change.new / change.base) if step > change.base else f"{100 * step / change.base:+.0f}%"


def conditions_section(pairs: Sequence[Pair]) -> Section:
    return Section(tr("Conditions"), [Fields(list(_condition_lines(pairs)))])


def _condition_lines(pairs: Sequence[Pair]) -> Iterator[tuple[Span, str]]:
    """Over several pairs, a condition that takes many values is named without them."""
    counts: Counter[Condition] = Counter()
    for pair in pairs:
        counts.update(pair.conditions)
    for status, (lead, role) in _STATUSES.items():
        texts = []
        with_status = [each for each in counts if each.status == status]
        for name, alike in grouped(with_status, lambda each: each.name).items():
            text = _value(alike[0]) if len(alike) == 1 else tr(name)
            count = sum(counts[each] for each in alike)
            if count < len(pairs):
                text = trn(
                    "{condition} in {count} pair", "{condition} in {count} pairs", count, condition=text
                )
            texts.append(text)
        if texts:
            yield Span(tr(lead), role), "; ".join(texts)


def _value(condition: Condition) -> str:
    name = tr(condition.name)
    if condition.status == "same":
        return f"{name} {condition.base}"
    if condition.base == condition.new:
        return f"{name} ({condition.base})" if condition.base else name
    base, new = condition.base or tr("unknown"), condition.new or tr("unknown")
    return tr("{condition} ({base} against {new})", condition=name, base=base, new=new)
