"""What weakens a comparison without forbidding it."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from npu_tui.analysis.compare.calls import counts_agree, counts_every_launch
from npu_tui.analysis.compare.judgement import KernelChange
from npu_tui.analysis.compare.measured import MeasuredKernel, MeasuredRun
from npu_tui.analysis.compare.samples import Sample
from npu_tui.model.arrays import quartiles
from npu_tui.model.language import tr, trn
from npu_tui.model.units import in_unit, microseconds, percent
from npu_tui.model.warnings import CaptureWarning, distinct

_UNLIKE_LAUNCHES = 2
"""Launches whose quartiles are this many times apart are hardly the same work."""
_STALLED_SHARE = 0.1


def pair_doubts(pair: KernelChange) -> Iterator[CaptureWarning]:
    base, new, outcome = pair.base, pair.new, pair.outcome
    for condition in pair.conditions:
        if condition.refuses:
            yield CaptureWarning("forced", tr("Compared by force: {fault}.", fault=condition.fault))
    if base.name != new.name and base.named and new.named:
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
    ours, theirs = (
        _run_doubts(base, outcome.base, pair.missing[0]),
        _run_doubts(new, outcome.new, pair.missing[1]),
    )
    yield from warnings_of_both(list(ours), list(theirs))


def _run_doubts(kernel: MeasuredKernel, sample: Sample, missing: int) -> Iterator[CaptureWarning]:
    times = sample.times
    if missing and kernel.counts_every_launch:
        message = tr(
            "It has {recorded} launches where its calls should give {expected}. "
            "The profiler probably lost the others, so they do not count as time saved.",
            recorded=kernel.launches,
            expected=kernel.launches + missing,
        )
        yield CaptureWarning("launches_missing", message, missing)
    if sample.disturbed and sample.disturbed[0] < sample.median:
        message = tr(
            "1 repeat took {time}, far less than the others, and is set aside.",
            time=in_unit(sample.disturbed[0], times.unit),
        )
        yield CaptureWarning("repeat_set_aside", message)
    elif sample.disturbed:
        message = trn(
            "{count} repeat took {longest}, far longer than the others, and is set aside.",
            "{count} repeats took up to {longest}, far longer than the others, and are set aside.",
            len(sample.disturbed),
            longest=in_unit(sample.disturbed[-1], times.unit),
        )
        yield CaptureWarning("repeat_set_aside", message, len(sample.disturbed))
    if times.kind != "duration" and ("duration", "us") in kernel.timings:
        yield CaptureWarning(
            "duration_unused", tr("Its duration is not used, because the other run has none.")
        )
    if times.kind == "span" and times.unit == "us" and (cycles := kernel.timings.get(("span", "cycles"))):
        clock_mhz = cycles.repeats[0][0] / kernel.timings["span", "us"].repeats[0][0]
        message = tr("Its cycles were turned into time at {clock} MHz.", clock=f"{clock_mhz:g}")
        yield CaptureWarning("cycles_converted", message)
    yield from _launch_doubts(kernel, sample)


def _launch_doubts(kernel: MeasuredKernel, sample: Sample) -> Iterator[CaptureWarning]:
    times, steady = sample.times, sample.steady
    if not sample.warm_up and steady[-1] <= _UNLIKE_LAUNCHES * steady[0]:
        return
    low, _, high = quartiles(steady)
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
            kernel=kernel.name,
            longest=microseconds(float(stalls.max())),
            share=percent(100 * stalls.sum() / launches.sum()),
        )
        yield CaptureWarning("stalled_launches", message, len(stalls))


def presumed_repeats(run: MeasuredRun) -> list[CaptureWarning]:
    message = tr(
        "{number} captures lie in one folder and nearly agree, so they are taken as repeats of one build. "
        "If the code changed between them, give the path of one.",
        number=run.presumed_repeats,
    )
    return [CaptureWarning("taken_as_repeats", message, run.presumed_repeats)] if run.presumed_repeats else []


def warnings_of_both(
    base: Sequence[CaptureWarning], new: Sequence[CaptureWarning]
) -> tuple[CaptureWarning, ...]:
    """Each once, with the run that it is about."""
    if not (base or new):
        return ()
    ours, theirs = set(base), set(new)

    def with_its_run(warning: CaptureWarning) -> str:
        if warning not in theirs:
            return tr("Baseline: {message}", message=warning.message)
        if warning not in ours:
            return tr("New: {message}", message=warning.message)
        return tr("Both: {message}", message=warning.message)

    return tuple(replace(warning, message=with_its_run(warning)) for warning in distinct((*base, *new)))
