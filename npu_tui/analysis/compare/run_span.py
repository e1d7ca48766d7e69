"""The time from a run's first task to its last, with gaps and communication, and how far that may drift."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
from msgspec import Struct

from npu_tui.analysis.compare.calls import Calls
from npu_tui.analysis.compare.decision import TimeChange, decide
from npu_tui.analysis.compare.drift import known_drift
from npu_tui.analysis.compare.measured import MeasuredKernel, Recording
from npu_tui.analysis.compare.pairing import grouped
from npu_tui.analysis.compare.timing import Times
from npu_tui.analysis.run import RunSplit, split_run
from npu_tui.model.capture import DeviceTime
from npu_tui.model.trace import PS_PER_US

TICK_US = 0.02
_LEAST_DRIFT = 0.1
_BENCHMARK_DRIFT = 0.3
"""A benchmark pauses between its rounds. In a real one, like rounds of 100 launches differed by 19%."""
_WAITING_DRIFTS = 0.3
"""Time in which the device waits, for the host or for peers, is allowed to move by this share of itself."""


class RunSpan(Struct, frozen=True, eq=False, kw_only=True):
    kernels: Sequence[MeasuredKernel]
    typical: RunSplit
    """Of the repeat of median length."""
    warm_us: tuple[float, ...]
    """For each repeat: its span, less what its warm-up cost."""
    unsure: float
    """By this fraction they may be off, because launches are missing or cold ones ran beside others."""


def run_span(kernels: Sequence[MeasuredKernel], missing: Mapping[MeasuredKernel, int]) -> RunSpan | None:
    """Captures of one device in the same repeat are repeats too."""
    every: list[MeasuredKernel] = []
    for kernel in kernels:
        every += kernel.repeats
    held = grouped(every, lambda each: each.recording)
    by_device = grouped(held, lambda recording: held[recording][-1].device).values()
    in_order = [sorted(each, key=lambda recording: (recording.repeat, recording.path)) for each in by_device]
    splits, warm_us, unsure = [], [], 0.0
    for repeat in zip(*in_order, strict=False):
        if split := _split(repeat):
            cost_us, hidden_us = max(_warm_up_cost(held[recording], recording) for recording in repeat)
            splits.append(split)
            least_us = max(split.span_us - cost_us, max(each.median_us for each in held[repeat[0]]), TICK_US)
            warm_us.append(min(least_us + hidden_us, split.span_us))
            unsure = max(unsure, hidden_us / least_us)
    if not splits:
        return None
    unsure += _share_missing(kernels, missing)
    typical = sorted(splits, key=lambda split: split.span_us)[(len(splits) - 1) // 2]
    return RunSpan(kernels=kernels, typical=typical, warm_us=tuple(warm_us), unsure=unsure)


def _split(repeat: Sequence[Recording]) -> RunSplit | None:
    if len(repeat) == 1:
        return repeat[0].split
    devices: list[DeviceTime] = []
    for recording in repeat:
        devices += recording.devices
    return split_run(devices) or repeat[0].split


def _warm_up_cost(kernels: Sequence[MeasuredKernel], recording: Recording) -> tuple[float, float]:
    """On the device where it is largest; and how much of it may have been hidden beside other tasks."""
    by_device: dict[Hashable, float] = {}
    for kernel in kernels:
        by_device[kernel.device] = by_device.get(kernel.device, 0) + kernel.warm_up_us
    cost_us = max(by_device.values())
    split = recording.split
    if split is None:
        return cost_us, 0
    busy_us = (split.compute_us + split.communication_us) * split.devices
    overlap_us = max(sum(kernel.total_us for kernel in kernels) - busy_us, 0)
    return cost_us, min(cost_us, overlap_us)


def _share_missing(kernels: Sequence[MeasuredKernel], missing: Mapping[MeasuredKernel, int]) -> float:
    """Of the launches or of their time, whichever is more."""
    lost = sum(missing.get(each, 0) for each in kernels)
    if not lost:
        return 0
    lost_us = sum(missing.get(each, 0) * each.median_us for each in kernels)
    return max(
        lost / sum(each.launches for each in kernels), lost_us / sum(each.total_us for each in kernels)
    )


def judge_span(
    base: RunSpan, new: RunSpan, calls: Calls, noise: float | None, min_change: float
) -> TimeChange | None:
    """None for runs that idle so much that their span is that of set-up and checks."""
    most_idle_pct, least_drift = _limits(base, new)
    if min(base.typical.idle_pct, new.typical.idle_pct) > most_idle_pct:
        return None
    launches = sum(each.launches for each in base.kernels)
    launch_us = sum(each.total_us for each in base.kernels) / launches or base.typical.span_us
    computing = max(base.typical.compute_pct, new.typical.compute_pct) / 100
    of_kernels = computing * known_drift(launch_us, launches // len(base.kernels), unsteady=True)
    known = span_drift(computing, max(least_drift, of_kernels))
    unsure = base.unsure + new.unsure
    ours, theirs = _per_call(base, calls[0]), _per_call(new, calls[1])
    # Repeats measure the drift anew, and they may all lack the same launches.
    min_change = max(min_change, unsure * (1 + _LEAST_DRIFT))
    return decide(ours, theirs, noise, min_change, known=known + unsure)


def span_drift(computing: float, least: float = _LEAST_DRIFT) -> float:
    """Of a stretch of time in which the device computes for this fraction."""
    return least + _WAITING_DRIFTS * (1 - computing)


def _per_call(span: RunSpan, calls: float) -> Times:
    return Times(tuple(np.array([span_us / calls]) for span_us in span.warm_us))


def _limits(base: RunSpan, new: RunSpan) -> tuple[float, float]:
    """The most idle percentage at which a span is judged, and its least drift."""
    ours, theirs = base.kernels[0].recording, new.kernels[0].recording
    if ours.steps:
        return 100, _LEAST_DRIFT
    if ours.is_model:
        return 90, _LEAST_DRIFT
    pause_us = max(map(_first_pause_us, (*ours.devices, *theirs.devices)), default=0)
    return 50, _BENCHMARK_DRIFT + pause_us / min(base.typical.span_us, new.typical.span_us)


def _first_pause_us(device: DeviceTime) -> float:
    """The host is slow with its first launches: in a real benchmark 136 and 22 us, and then 1 us."""
    gaps_us = (device.compute.start[1:] - device.compute.end[:-1]) / PS_PER_US
    if not len(gaps_us):
        return 0
    return float(np.maximum(gaps_us[:2] - np.median(gaps_us), 0).sum())
