"""How a model's step changed. Steps are compared only with steps of as many tokens, and never the first."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from npu_tui.analysis.application.step_groups import StepGroup, StepParts
from npu_tui.analysis.compare.decision import TimeChange, decide
from npu_tui.analysis.compare.measured import MeasuredKernel, Recording
from npu_tui.analysis.compare.run_span import TICK_US, span_drift
from npu_tui.analysis.compare.timing import Times

_MOST = 0.75
_OTHER_MIX = 0.1
"""By so much a group's share of the steps may differ between two runs of one workload."""


class AlikeSteps(Struct, frozen=True, eq=False):
    """The steps of one token count in a run."""

    repeats: tuple[StepGroup, ...]
    share: float
    """Of the run's steps that are not set apart."""

    @property
    def tokens(self) -> int | None:
        return self.repeats[0].tokens

    @property
    def count(self) -> int:
        return len(self.repeats[0].steps)

    @property
    def typical(self) -> StepParts:
        steps = sorted((group.typical for group in self.repeats), key=lambda step: step.time_us)
        return steps[(len(steps) - 1) // 2]

    @property
    def times(self) -> Times:
        repeats = tuple(_times_us(group) for group in self.repeats)
        return Times(repeats, kind="step", method="application profile", in_model=True)


class StepChange(Struct, frozen=True, eq=False):
    base: AlikeSteps
    new: AlikeSteps
    outcome: TimeChange

    @property
    def tokens(self) -> int | None:
        """None where the capture has no shapes. The groups were then paired by their length."""
        return self.base.tokens or self.new.tokens


class StepChanges(Struct, frozen=True, eq=False):
    groups: tuple[StepChange, ...] = ()
    """The one with the most steps first."""
    other_mix: bool = False
    """The runs hold prefill and decode, or batch sizes, in other proportions. Their sums say nothing."""


def _times_us(group: StepGroup) -> np.ndarray:
    return np.array([step.time_us for step in group.steps])


def alike_steps(kernels: Sequence[MeasuredKernel]) -> list[AlikeSteps]:
    """Of the first rank, since ranks wait for one another. Repeats count if their steps group alike."""
    recordings: dict[Recording, None] = {}
    for kernel in kernels:
        recordings |= dict.fromkeys(each.recording for each in kernel.repeats)
    stepped = sorted((each for each in recordings if each.step_groups), key=lambda each: each.rank or 0)
    if not stepped:
        return []
    first = stepped[0]
    repeats = [each for each in stepped if each.rank == first.rank and _outline(each) == _outline(first)]
    count = sum(len(group.steps) for group in first.step_groups)
    by_group = zip(*(each.step_groups for each in repeats), strict=True)
    return [AlikeSteps(groups, len(groups[0].steps) / count) for groups in by_group]


def _outline(recording: Recording) -> list[int | None]:
    return [group.tokens for group in recording.step_groups]


def judge_steps(
    base: Sequence[MeasuredKernel], new: Sequence[MeasuredKernel], noise: float | None, min_change: float
) -> StepChanges:
    ours, theirs = alike_steps(base), alike_steps(new)
    if not (ours and theirs):
        return StepChanges()
    pairs = _paired(ours, theirs)
    changes = []
    for before, after in pairs:
        computing = max(each.typical.compute_us / (each.typical.time_us or 1) for each in (before, after))
        known = span_drift(computing) + _warm_up_share(base, before) + _warm_up_share(new, after)
        outcome = decide(before.times, after.times, noise, min_change, known=known)
        changes.append(StepChange(before, after, outcome))
    shared = sum(min(before.share, after.share) for before, after in pairs)
    is_unpaired = len(pairs) < max(len(ours), len(theirs))
    return StepChanges(tuple(changes), other_mix=is_unpaired or shared < 1 - _OTHER_MIX)


def _warm_up_share(kernels: Sequence[MeasuredKernel], steps: AlikeSteps) -> float:
    """A run's only step is also its first, and may be longer by this fraction.

    In any real step a few kernels start slowly, so it is a warm-up only if most of the work does.
    """
    own = [each for each in kernels if each.recording is kernels[0].recording and not each.is_communication]
    cold_us = sum(each.total_us for each in own if each.warm_up_us)
    if kernels[0].recording.steps > 1 or cold_us <= _MOST * sum(each.total_us for each in own):
        return 0
    warm_up_us = sum(each.warm_up_us for each in own)
    return warm_up_us / max(steps.typical.time_us - warm_up_us, TICK_US)


def _paired(ours: list[AlikeSteps], theirs: list[AlikeSteps]) -> list[tuple[AlikeSteps, AlikeSteps]]:
    if all(each.tokens for each in (*ours, *theirs)):
        by_tokens = {each.tokens: each for each in reversed(theirs)}
        return [(each, by_tokens.pop(each.tokens)) for each in ours if each.tokens in by_tokens]
    if len(ours) != len(theirs):
        return [(ours[0], theirs[0])]
    by_length = [sorted(run, key=lambda each: each.typical.compute_us) for run in (ours, theirs)]
    return sorted(zip(*by_length, strict=True), key=lambda pair: -pair[0].count)
