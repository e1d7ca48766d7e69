"""What weakens a comparison without forbidding it."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from npu_tui.analysis.compare.calls import counts_agree, counts_every_launch
from npu_tui.analysis.compare.conditions import Condition
from npu_tui.analysis.compare.decision import Ruling, Sample
from npu_tui.analysis.compare.pairing import Contender
from npu_tui.analysis.compare.repeats import Pooled
from npu_tui.model.language import tr, trn
from npu_tui.model.units import microseconds, percent
from npu_tui.model.warnings import CaptureWarning, distinct

_UNLIKE_LAUNCHES = 2
"""Launches whose quartiles are this many times apart are hardly the same work."""
_STALLED_SHARE = 0.1


def pair_doubts(
    base: Contender, new: Contender, outcome: Ruling, conditions: Sequence[Condition]
) -> Iterator[CaptureWarning]:
    for condition in conditions:
        if condition.refuses:
            yield CaptureWarning("forced", tr("Compared by force: {fault}.", fault=condition.fault))
    if base.name != new.name and base.kernel.named and new.kernel.named:
        yield CaptureWarning(
            "names_differ", tr("The kernels' names differ: {base} and {new}.", base=base.name, new=new.name)
        )
    if base.case and new.case and base.case != new.case:
        yield CaptureWarning(
            "cases_differ", tr("The sub-folders differ: {base} and {new}.", base=base.case, new=new.case)
        )
    per_launch = outcome.base.times.weight == outcome.new.times.weight == 1
    if per_launch and not counts_every_launch((base, new)) and not counts_agree(base.launches, new.launches):
        message = tr(
            "The profiler took {base} and {new} launches, and single launches are compared. "
            "If a call now launches the kernel more often, give --calls.",
            base=base.launches,
            new=new.launches,
        )
        yield CaptureWarning("counts_differ", message)
    yield from warnings_of_both(list(_side_doubts(base, outcome.base)), list(_side_doubts(new, outcome.new)))


def _side_doubts(subject: Contender, sample: Sample) -> Iterator[CaptureWarning]:
    times, trace = sample.times, subject.kernel.trace
    if times.kind == "span" and subject.kernel.timing not in (None, "trace"):
        yield CaptureWarning(
            "duration_unused", tr("Its duration is not used, because the other side has only a trace.")
        )
    if times.kind == "span" and trace and trace.unit != times.unit:
        yield CaptureWarning(
            "cycles_converted",
            tr("Its cycles were turned into time at {clock} MHz.", clock=f"{trace.clock_mhz:g}"),
        )
    low, high = np.percentile(sample.steady, (25, 75))
    if high > _UNLIKE_LAUNCHES * low:
        message = tr(
            "The launches are very unequal, and may not all do the same work: their median says little."
        )
        yield CaptureWarning("unlike_launches", message)
    launches = np.concatenate(times.repeats)
    stalls = launches[launches > sample.stall_from]
    if times.unit == "us" and stalls.sum() > _STALLED_SHARE * launches.sum():
        message = trn(
            "{count} stalled launch of {kernel} took {longest}, which is {share} of its time.",
            "{count} stalled launches of {kernel} took up to {longest}, and {share} of its time.",
            len(stalls),
            kernel=subject.name,
            longest=microseconds(float(stalls.max())),
            share=percent(100 * stalls.sum() / launches.sum()),
        )
        yield CaptureWarning("stalled_launches", message, len(stalls))


def presumed_repeats(pooled: Pooled) -> list[CaptureWarning]:
    message = tr(
        "{number} captures lie in one folder and nearly agree, so they are taken as repeats of one build. "
        "If the code changed between them, give the path of one.",
        number=pooled.presumed,
    )
    return [CaptureWarning("taken_as_repeats", message, pooled.presumed)] if pooled.presumed else []


def warnings_of_both(
    base: Sequence[CaptureWarning], new: Sequence[CaptureWarning]
) -> tuple[CaptureWarning, ...]:
    """Each once, with the side that it is about."""
    ours, theirs = set(base), set(new)

    def sided(warning: CaptureWarning) -> str:
        if warning not in theirs:
            return tr("Baseline: {message}", message=warning.message)
        if warning not in ours:
            return tr("New: {message}", message=warning.message)
        return tr("Both: {message}", message=warning.message)

    return tuple(replace(warning, message=sided(warning)) for warning in distinct((*base, *new)))
