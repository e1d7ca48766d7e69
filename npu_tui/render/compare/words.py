"""A comparison's conclusions in words, and its figures as table cells."""

import math

from npu_tui.analysis.compare.decision import STURDY_LAUNCHES, TimeChange
from npu_tui.analysis.compare.samples import Sample
from npu_tui.analysis.compare.steps import StepChange
from npu_tui.analysis.compare.totals import Totals
from npu_tui.model.abbreviation import clipped
from npu_tui.model.kernel_names import demangled
from npu_tui.model.language import in_sequence, marked, tr, trn
from npu_tui.model.units import figure, in_unit, microseconds, times
from npu_tui.render.kernel.budget import part_label
from npu_tui.service.compare.comparison import Comparison, Pair
from npu_tui.service.compare.opening import Origin

DECISION_ROLES = {
    "KEEP": "good",
    "REVERT": "critical",
    "NOISE": "light",
    "MIXED": "moderate",
    "UNCLEAR": "moderate",
}
SYNTHETIC = marked("Synthetic data: these figures come from a model, not from an NPU.")

_NAME_BYTES = 80
_KINDS = {"span": marked("trace span"), "core": marked("longest core")}


def _digits(speedup: float) -> int:
    """Enough significant digits to see a small change."""
    change = abs(speedup - 1)
    if change >= 0.05 or change < 1e-5:
        return 3
    return 4 if change >= 0.01 else 5


def ratio(value: float, like: float | None = None) -> str:
    """A speed-up, as precise as `like` needs."""
    digits = _digits(like or value)
    return times(value) if digits == 3 and value >= 0.1 else f"{figure(value, digits - (value < 1))}x"


def share(fraction: float) -> str:
    return f"{figure(100 * fraction, 2)}%"


def gain(speedup: float) -> str:
    """`1.84x faster`, `0.65% slower`: a factor if it is large, else the change of time."""
    factor, change_pct = max(speedup, 1 / speedup), abs(100 / speedup - 100)
    if change_pct < 0.005:
        return tr("no change")
    decimals = 2 if change_pct < 1 else 1
    size = times(factor) if factor >= 1.1 else f"{change_pct:.{decimals}f}%"
    return tr("{size} faster", size=size) if speedup > 1 else tr("{size} slower", size=size)


def headline(outcome: TimeChange) -> str:
    change, total = gain(outcome.speedup), gain(outcome.total_speedup)
    match outcome.basis:
        case "check":
            return tr("the output is wrong")
        case "failure":
            return tr("the new run did not finish")
        case "count":
            return tr("per launch {change}; in total {total}", change=change, total=total)
        case "total":
            return tr("in total {total}; by the median {change}", change=change, total=total)
    if outcome.decision == "NOISE" and outcome.change >= 5e-5:
        return tr("no clear change (measured {change})", change=change)
    if outcome.base.times.weight != outcome.new.times.weight:
        return tr("{change} per call", change=change)
    return change


def median(outcome: TimeChange, sample: Sample) -> str:
    if outcome.unit == "cycles":
        return in_unit(sample.per_call, "cycles")
    return microseconds(sample.per_call, _digits(outcome.speedup))


def launches(sample: Sample) -> str:
    parts = [tr(_KINDS[sample.times.kind])] if sample.times.kind in _KINDS else []
    parts.append(trn("{count} launch", "{count} launches", sample.launches - sample.warm_up))
    if sample.times.weight != 1:
        parts.append(tr("{number} per call", number=f"{sample.times.weight:.3g}"))
    if len(sample.medians) > 1:
        parts.append(trn("{count} repeat", "{count} repeats", len(sample.medians)))
    if sample.warm_up:
        parts.append(tr("after {number} of warm-up", number=sample.warm_up))
    return ", ".join(parts)


def grounds(outcome: TimeChange) -> str:
    """What the decision rests on and, if it is open, what would decide it."""
    match outcome.basis:
        case "check" | "failure":
            return tr("Its time does not count (measured {change}).", change=gain(outcome.speedup))
        case "count":
            return tr(
                "The baseline has {base} launches and the new run {new}. "
                "The files do not say how many make up one call. "
                "To decide, give the number of calls of each run with --calls BASE,NEW.",
                base=outcome.base.times.launches,
                new=outcome.new.times.launches,
            )
        case "chance":
            return tr("Among so many kernels, a few change this much by chance.") + f" {remedy(outcome)}"
        case "peers":
            return tr("A collective mostly waits for its peers, and the whole run did not change with it.")
        case "total":
            return tr(
                "The mean launch went from {base} to {new}: some launches are far slower than the median. "
                "If that was chance, a second collection will show it.",
                base=in_unit(outcome.base.mean, outcome.unit),
                new=in_unit(outcome.new.mean, outcome.unit),
            )
    return in_sequence((_measured(outcome), _meaning(outcome), remedy(outcome)))


def _measured(outcome: TimeChange) -> str:
    if outcome.method == "band" and outcome.new.times.averaged > 1:
        return tr("Speed-up {speedup}, from the means of a summary table.", speedup=ratio(outcome.speedup))
    if outcome.method == "band" or not (outcome.interval and outcome.confidence):
        return tr(
            "Speed-up {speedup}, from too few launches for an interval.", speedup=ratio(outcome.speedup)
        )
    low, high = (ratio(bound, outcome.speedup) for bound in outcome.interval)
    return tr(
        "Speed-up {speedup}, {confidence}% interval {low} to {high}.",
        speedup=ratio(outcome.speedup),
        confidence=math.floor(100 * outcome.confidence),
        low=low,
        high=high,
    )


def _meaning(outcome: TimeChange) -> str:
    if abs(outcome.speedup - 1) < outcome.min_change:
        return tr("A change under {least} is ignored.", least=f"{100 * outcome.min_change:g}%")
    drift = share(outcome.drift)
    if outcome.method == "repeats":
        return tr("By the repeats, the drift may be {drift}.", drift=drift)
    if outcome.drift_from_sweep:
        return tr("The last sweep measured {drift} of drift for this kernel.", drift=drift)
    if outcome.decision != "NOISE":
        return (
            tr("That is beyond the {drift} by which such runs drift.", drift=drift) if outcome.drift else ""
        )
    if outcome.beyond_drift:
        return tr("The launches vary by that much themselves.")
    return tr("Two runs of unchanged code can differ by {drift}.", drift=drift)


def remedy(outcome: TimeChange) -> str:
    if outcome.repeats_needed is None:
        return ""
    if outcome.new.times.launches < STURDY_LAUNCHES and outcome.method != "repeats":
        return tr(
            "To decide, collect both runs with --repeat {repeats}, and with {launches} launches or more.",
            repeats=outcome.repeats_needed,
            launches=STURDY_LAUNCHES,
        )
    return tr("To decide, collect both runs with --repeat {repeats}.", repeats=outcome.repeats_needed)


def pair_title(pair: Pair) -> str:
    name = " -> ".join(dict.fromkeys(demangled(each.name) for each in (pair.base_kernel, pair.new_kernel)))
    return kernel_title(name, pair.case, pair.new_kernel.shapes)


def kernel_title(kernel: str, case: str, shapes: str) -> str:
    title = demangled(kernel)
    if case:
        title = f"{case}: {title}"
    return f"{title} [{clipped(shapes, _NAME_BYTES)}]" if shapes else title


def origin_name(origin: Origin) -> str:
    if origin.run in (None, origin.name):
        return origin.name
    return tr("{name} (run {id})", name=origin.name, id=origin.run)


def totals_headline(totals: Totals) -> str:
    outcome = totals.leading
    assert outcome is not None
    change = gain(outcome.speedup)
    if totals.calls is None:
        return tr("all kernels together: {change}, if the number of calls is equal", change=change)
    if outcome is totals.span:
        return tr("the whole run, with its gaps: {change}", change=change)
    return tr("all kernels together: {change}", change=change)


def step_name(change: StepChange) -> str:
    if change.tokens is None:
        return tr("a step")
    return trn("a step of {count} token", "a step of {count} tokens", change.tokens)


def step_headline(change: StepChange) -> str:
    outcome = change.outcome
    return tr(
        "{step}: {change} ({base} -> {new})",
        step=step_name(change),
        change=headline(outcome),
        base=microseconds(outcome.base.per_call),
        new=microseconds(outcome.new.per_call),
    )


def overall_headline(comparison: Comparison) -> str:
    """What had the last word."""
    if comparison.fault:
        return tr("the output is wrong") if comparison.fault.is_check else tr("the new run did not finish")
    totals = comparison.totals[0] if len(comparison.totals) == 1 else None
    if totals and totals.leading_step:
        step = step_headline(totals.leading_step)
        if totals.is_decided_by_steps or comparison.decision == "NOISE":
            return step
        return f"{step}; {_kernels_headline(comparison, totals)}"
    return _kernels_headline(comparison, totals)


def _kernels_headline(comparison: Comparison, totals: Totals | None) -> str:
    alone = comparison.lone_pair
    if alone and alone.decision == comparison.decision != "NOISE":
        return headline(alone.outcome)
    if (
        totals
        and totals.leading
        and (totals.decision != "NOISE" or totals.gain_moved or not comparison.pairs)
    ):
        return totals_headline(totals)
    if alone:
        return headline(alone.outcome)
    decided = [pair for pair in comparison.pairs if pair.decision != "NOISE"]
    if len(decided) == 1:
        name = kernel_title(decided[0].new_kernel.name, decided[0].case, "")
        return f"{clipped(name, _NAME_BYTES)}: {headline(decided[0].outcome)}"
    return mean_of_pairs(comparison)


def mean_of_pairs(comparison: Comparison) -> str:
    return trn(
        "geometric mean {speedup} over {count} pair",
        "geometric mean {speedup} over {count} pairs",
        len(comparison.pairs) or len(comparison.totals),
        speedup=ratio(comparison.speedup),
    )


def tally(comparison: Comparison) -> str:
    decisions = [pair.decision for pair in comparison.pairs]
    counts = [(decisions.count(decision), decision) for decision in ("KEEP", "REVERT", "UNCLEAR", "NOISE")]
    counts += [(len(comparison.refused), tr("refused")), (len(comparison.unpaired), tr("unpaired"))]
    return ", ".join(f"{count} {what}" for count, what in counts if count)


def set_aside_sentence(comparison: Comparison) -> str | None:
    roles = list(dict.fromkeys(each.reason for each in comparison.set_aside))
    if not roles:
        return None
    return tr("Set aside: {roles}. --whole-run counts all launches.", roles=", ".join(roles))


def budget_sentence(pair: Pair) -> str | None:
    """The part that explains most of a change that was decided."""
    parts, before, after = pair.budget, pair.base.verdict.budget, pair.new.verdict.budget
    if not (parts and before and after):
        return None
    if pair.decision == "KEEP" and parts[0].saved_us > 0:
        sentence, part, budget = (
            marked('The part that shrank most is "{part}": {base} -> {new}.'),
            parts[0],
            before,
        )
    elif pair.decision == "REVERT" and parts[-1].saved_us < 0:
        sentence, part, budget = (
            marked('The part that grew most is "{part}": {base} -> {new}.'),
            parts[-1],
            after,
        )
    else:
        return None
    label = part_label(budget, part.cause)
    return tr(sentence, part=label, base=microseconds(part.base_us), new=microseconds(part.new_us))
