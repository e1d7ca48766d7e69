"""A comparison in words and table cells, the same in the terminal, in Markdown and in HTML."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from npu_tui.analysis.compare.changes import FigureChange, PipeChange
from npu_tui.analysis.compare.conditions import Condition
from npu_tui.analysis.compare.decision import FEWEST_LAUNCHES, STURDY_LAUNCHES, Ruling, Sample
from npu_tui.model.text import counted
from npu_tui.model.units import UNKNOWN, byte_size, figure, in_unit, microseconds, percent, times
from npu_tui.service.comparison import Comparison, Origin, Pair

DECISION_ROLES = {"KEEP": "good", "REVERT": "critical", "NOISE": "light", "MIXED": "moderate"}
SYNTHETIC = "Synthetic data: these figures come from a model, not from an NPU."
PAIRS_HEADER = ("decision", "kernel", "baseline", "new", "speed-up", "time", "interval")

_DRIFT = "Whole runs can drift by more than their launches vary: repeat both to confirm a small change."
_NAMED_LANES = 8
_FORMATS: dict[str, Callable[[float | None], str]] = {
    "count": lambda value: UNKNOWN if value is None else f"{value:.0f}",
    "us": microseconds,
    "cycles": lambda value: in_unit(value, "cycles"),
    "pct": percent,
    "bytes": byte_size,
}


class Line(NamedTuple):
    lead: str
    text: str
    role: str = "muted"


def _digits(speedup: float) -> int:
    """Enough significant digits to see a small change."""
    change = abs(speedup - 1)
    return 3 if change >= 0.05 or change < 1e-5 else 4 if change >= 0.01 else 5


def ratio(value: float, like: float | None = None) -> str:
    """A speed-up, as precise as `like` needs."""
    digits = _digits(like or value)
    return times(value) if digits == 3 and value >= 0.1 else f"{figure(value, digits - (value < 1))}x"


def gain(speedup: float) -> str:
    """`1.84x faster`, `0.65% slower`: a factor if it is large, else the change of time."""
    factor, change_pct = max(speedup, 1 / speedup), abs(100 / speedup - 100)
    if change_pct < 0.005:
        return "no change"
    size = times(factor) if factor >= 1.1 else f"{change_pct:.{2 if change_pct < 1 else 1}f}%"
    return f"{size} {'faster' if speedup > 1 else 'slower'}"


def headline(pair: Pair) -> str:
    words = gain(pair.speedup)
    if pair.decision != "NOISE" or words == "no change":
        return words
    return f"no clear change (measured {words})"


def median(outcome: Ruling, sample: Sample) -> str:
    if outcome.unit == "cycles":
        return in_unit(sample.median, "cycles")
    return microseconds(sample.median, _digits(outcome.speedup))


def launches(sample: Sample) -> str:
    count = counted(len(sample.steady), "launch", "launches")
    count = count if sample.kind == "duration" else f"trace span, {count}"
    return f"{count} after {sample.warm_up} of warm-up" if sample.warm_up else count


def grounds(outcome: Ruling) -> str:
    """What the decision rests on."""
    speedup, slight = f"Speed-up {ratio(outcome.speedup)}", abs(outcome.speedup - 1) < outcome.min_change
    ignored = f"a change under {100 * outcome.min_change:g}% is ignored"
    if outcome.method == "interval" and outcome.interval and outcome.confidence:
        low, high = outcome.interval
        meaning = "more than the launches vary"
        if outcome.decision == "NOISE":
            meaning = ignored if slight and not low <= 1 <= high else "the launches vary by as much"
        bounds = f"{ratio(low, outcome.speedup)} to {ratio(high, outcome.speedup)}"
        drift = f" {_DRIFT}" if outcome.decision != "NOISE" and not outcome.beyond_band else ""
        return f"{speedup}, {math.floor(100 * outcome.confidence)}% interval {bounds}: {meaning}.{drift}"
    place = f"{'outside' if outcome.beyond_band else 'inside'} the {100 * outcome.noise:g}% noise band"
    if outcome.beyond_band and outcome.decision == "NOISE":
        place += f", but {ignored if slight else 'the launches of the two sides overlap'}"
    enough = STURDY_LAUNCHES if outcome.interval else FEWEST_LAUNCHES
    return f"{speedup}, {place}. This is weaker than an interval, which needs {enough} launches on each side."


def kernel_name(pair: Pair) -> str:
    return " -> ".join(dict.fromkeys((pair.base_kernel.name, pair.new_kernel.name)))


def pair_title(pair: Pair) -> str:
    return _title(kernel_name(pair), pair.case, pair.new_kernel.shapes)


def _title(kernel: str, case: str, shapes: str) -> str:
    return (f"{case}: " if case else "") + kernel + (f" [{shapes}]" if shapes else "")


def origin_name(origin: Origin) -> str:
    return origin.name + (f" (run {origin.run})" if origin.run not in (None, origin.name) else "")


def overview(comparison: Comparison) -> tuple[str, str]:
    """The headline of many pairs, and their tally."""
    decisions = [pair.decision for pair in comparison.pairs]
    counts = [(decisions.count(decision), decision) for decision in ("KEEP", "REVERT", "NOISE")]
    counts += [(len(comparison.refused), "refused"), (len(comparison.unpaired), "unpaired")]
    mean = f"geometric mean {ratio(comparison.speedup)} over {counted(len(decisions), 'pair')}"
    return mean, ", ".join(f"{count} {what}" for count, what in counts if count)


def pair_cells(pair: Pair) -> tuple[str, ...]:
    """A row under PAIRS_HEADER."""
    outcome = pair.outcome
    medians = (
        in_unit(each, "cycles") if outcome.unit == "cycles" else microseconds(each, 4)
        for each in (outcome.base.median, outcome.new.median)
    )
    bounds = outcome.interval if outcome.method == "interval" else None
    return (
        pair.decision + ("!" if pair.forced else ""),
        pair_title(pair),
        *medians,
        f"{outcome.speedup:.3f}x",
        f"{outcome.time_change_pct:+.2f}%",
        "{:.3f} to {:.3f}".format(*bounds) if bounds else f"{100 * outcome.noise:g}% band",
    )


def pairs_footnote(comparison: Comparison) -> str:
    notes = {
        "A band decides where launches are few, and is weaker than an interval.": any(
            pair.outcome.method == "band" for pair in comparison.pairs
        ),
        _DRIFT: any(p.decision != "NOISE" and not p.outcome.beyond_band for p in comparison.pairs),
        "Traces are compared by their spans.": any(p.outcome.new.kind == "span" for p in comparison.pairs),
        "! marks a pair that was compared by force.": any(pair.forced for pair in comparison.pairs),
    }
    return " ".join(note for note, applies in notes.items() if applies)


def left_out(comparison: Comparison) -> list[Line]:
    refused = (
        Line("refused", f"{_title(each.kernel, each.case, each.shapes)}: {each.reason}", "critical")
        for each in comparison.refused
    )
    unpaired = (
        Line(each.side, f"{_title(each.kernel, each.case, each.shapes)}: {each.reason}")
        for each in comparison.unpaired
    )
    return [*refused, *unpaired]


def change_cells(change: FigureChange) -> tuple[str, str, str, str]:
    """Name, baseline, new, and the difference."""
    show = _FORMATS[change.unit]
    return change.name, show(change.base), show(change.new), _difference(change)


def _difference(change: FigureChange) -> str:
    if change.base is None or change.new is None:
        return ""
    step = change.new - change.base
    if change.unit == "pct":
        points = round(change.new) - round(change.base)  # Of the figures as they are shown.
        return f"{points:+} pt" if points and abs(step) >= 0.5 else ""
    if change.unit == "count":
        return f"{step:+.0f}" if step else ""
    if not change.base or abs(step) <= 0.005 * change.base:
        return ""
    return times(change.new / change.base) if step > change.base else f"{100 * step / change.base:+.0f}%"


def pipe_name(pipe: PipeChange, pair: Pair) -> str:
    both_sides = len({each.side for each in pair.changes.pipes}) > 1
    return f"{pipe.side} {pipe.pipe}" if both_sides else pipe.pipe


def figure_groups(pair: Pair) -> list[tuple[str, Sequence[FigureChange]]]:
    changes = pair.changes
    groups = (
        (f"Cores ({changes.source})" if changes.source else "Cores", changes.cores),
        ("Bubbles (trace, longest core)", changes.bubbles),
        ("Bytes moved (counters)", changes.memory),
    )
    return [(title, rows) for title, rows in groups if rows]


def verdict_lines(pair: Pair) -> Iterator[Line]:
    findings = pair.findings
    yield Line("was", pair.base.verdict.headline)
    yield Line("now", pair.new.verdict.headline)
    for lead, group, remark, role in (
        ("gone", findings.went, "", "good"),
        ("new", findings.came, "", "critical"),
        ("stays", findings.stayed, "", "moderate"),
        ("unknown", findings.unjudged, ": the new run cannot be judged on it", "muted"),
        ("found", findings.newly_judged, ": the baseline could not be judged on it", "moderate"),
    ):
        yield from (Line(lead, f"{each.title} ({each.rule_id}){remark}", role) for each in group)
    if ceiling := pair.ceiling:
        got = f"This change saved {percent(ceiling.realised_pct)} of the time at stake."
        if pair.decision != "KEEP":
            got = "This change shows no gain."
        elif ceiling.realised_pct > 100:
            got = f"At {times(pair.speedup)} this change is beyond that, so more than this cause changed."
        yield Line("ceiling", f'"{ceiling.title}" could gain up to {times(ceiling.speedup)}. {got}', "accent")


def lane_lines(pair: Pair) -> Iterator[Line]:
    lone = pair.changes.lone_lanes
    for side, lanes in (("baseline", lone.base), ("new", lone.new)):
        more = f" and {len(lanes) - _NAMED_LANES} more" if len(lanes) > _NAMED_LANES else ""
        if lanes:
            yield Line(side, ", ".join(lanes[:_NAMED_LANES]) + more)


def _value(condition: Condition) -> str:
    if condition.status == "same":
        return f"{condition.name} {condition.base}"
    if condition.base == condition.new:
        return f"{condition.name} ({condition.base})" if condition.base else condition.name
    return f"{condition.name} ({condition.base or 'unknown'} against {condition.new or 'unknown'})"


def condition_lines(pairs: Sequence[Pair]) -> Iterator[Line]:
    """Over several pairs, a condition that takes many values is named without them."""
    for status, role in (
        ("failed", "critical"),
        ("differs", "moderate"),
        ("unknown", "muted"),
        ("same", "good"),
    ):
        values: dict[str, list[str]] = {}
        for condition in (each for pair in pairs for each in pair.conditions if each.status == status):
            values.setdefault(condition.name, []).append(_value(condition))
        texts = [
            (each[0] if len(set(each)) == 1 else name)
            + (f" in {counted(len(each), 'pair')}" if len(each) < len(pairs) else "")
            for name, each in values.items()
        ]
        if texts:
            yield Line(status, "; ".join(texts), role)


def warning_messages(comparison: Comparison) -> list[str]:
    """Those of the runs, then those of the pairs, each once with the pairs that it is about."""
    about: dict[str, list[Pair]] = {}
    for pair in comparison.pairs:
        for warning in pair.warnings:
            about.setdefault(warning.message, []).append(pair)

    def scope(pairs: list[Pair]) -> str:
        if len(pairs) == len(comparison.pairs):
            return ""
        return f" ({pair_title(pairs[0]) if len(pairs) == 1 else counted(len(pairs), 'pair')})"

    return [*(each.message for each in comparison.warnings), *(text + scope(p) for text, p in about.items())]
