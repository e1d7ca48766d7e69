"""All that a call or a step does, whichever kernels do it. Pairs cannot show what came or went."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.compare.calls import Calls, call_times, counts_every_launch, likely_calls, with_launches
from npu_tui.analysis.compare.changes import FigureChange, explain_runs
from npu_tui.analysis.compare.decision import STURDY_LAUNCHES, Decision, TimeChange, decide
from npu_tui.analysis.compare.drift import BAND, FEWEST_LAUNCHES, known_drift
from npu_tui.analysis.compare.measured import MeasuredKernel
from npu_tui.analysis.compare.run_span import judge_span, run_span
from npu_tui.analysis.compare.steps import StepChange, StepChanges
from npu_tui.analysis.compare.timing import Times

_LEAST_CHANGE = 0.01
_PLAIN_FACTOR = 1.5


class OperatorChange(Struct, frozen=True):
    """The kernels of one operator type, in one call; in the whole run if the calls were not counted."""

    name: str
    base_launches: float
    new_launches: float
    base_us: float
    new_us: float

    @property
    def change_us(self) -> float:
        return self.new_us - self.base_us


class Totals(Struct, frozen=True, eq=False, kw_only=True):
    case: str
    calls: Calls | None
    """None if they cannot be counted."""
    kernels: TimeChange | None
    """The sum of the compute kernels. None where one pair is all there is."""
    span: TimeChange | None
    """From the first task to the last, with gaps and communication."""
    steps: StepChanges
    """Where both runs have steps, these take the place of the span."""
    regrouped: bool
    """Some kernels are only in one run."""
    other_shapes: bool
    """Most of the time is in kernels that the other run has only with other shapes."""
    operators: tuple[OperatorChange, ...]
    """The largest change of time first."""
    figures: tuple[FigureChange, ...]

    @property
    def leading_step(self) -> StepChange | None:
        """The commonest kind of step that changed, or else the commonest."""
        changed = [each for each in self.steps.groups if each.outcome.decision != "NOISE"]
        return next(iter(changed or self.steps.groups), None)

    @property
    def wall_time(self) -> TimeChange | None:
        """With gaps and communication: of a step, or else of the whole run."""
        return self.leading_step.outcome if self.leading_step else self.span

    @property
    def step_decisions(self) -> set[Decision]:
        return {each.outcome.decision for each in self.steps.groups} - {"NOISE"}

    @property
    def is_decided_by_steps(self) -> bool:
        """A user waits for the step, whichever of its kernels gained or lost."""
        return bool(self.steps.groups) and (self.steps.other_mix or bool(self.step_decisions))

    @property
    def leading(self) -> TimeChange | None:
        """A shorter span has the last word, since kernels that overlap may each take longer."""
        if self.is_decided_by_steps:
            return self.wall_time
        for outcome, decision in (
            (self.span, "KEEP"),
            (self.span, "REVERT"),
            (self.kernels, "REVERT"),
            (self.kernels, "KEEP"),
        ):
            if outcome and outcome.decision == decision:
                return outcome
        return self.kernels or self.wall_time

    @property
    def decision(self) -> Decision:
        if self.is_decided_by_steps and self.wall_time:
            return self.wall_time.decision
        if self.other_shapes or (self.calls is None and self.regrouped):
            return "UNCLEAR"
        return self.leading.decision if self.leading and self.calls else "NOISE"

    @property
    def gain_moved(self) -> bool:
        """What some kernels gained, kernels that came have spent."""
        if self.is_decided_by_steps:
            return False
        return self.regrouped and self.kernels is not None and self.kernels.speedup < 1 + _LEAST_CHANGE

    @property
    def spoils_gains(self) -> bool:
        """A kernel that gained is no gain for a call that did not."""
        return self.decision in ("REVERT", "UNCLEAR") or self.gain_moved

    @property
    def may_excuse_losses(self) -> bool:
        """A kernel that became slower may have taken over the work of kernels that went."""
        return self.decision == "UNCLEAR" and self.kernels is not None and self.kernels.decision == "KEEP"

    @property
    def may_be_slower(self) -> bool:
        if self.is_decided_by_steps:
            return "REVERT" in self.step_decisions
        if self.decision == "UNCLEAR" and self.kernels:
            return self.kernels.decision == "REVERT"
        return self.decision == "REVERT"


def judge_totals(
    base: Sequence[MeasuredKernel],
    new: Sequence[MeasuredKernel],
    missing: Mapping[MeasuredKernel, int],
    calls: Calls | None,
    steps: StepChanges,
    *,
    case: str,
    with_span: bool,
    noise: float | None,
    min_change: float,
    pairs_only_lost: bool,
) -> Totals | None:
    """`missing` has every kernel that has a partner, with the launches that the profiler lost of it."""
    applications = counts_every_launch((*base, *new))
    min_change = max(min_change, _LEAST_CHANGE)
    went = [each for each in base if each not in missing]
    came = [each for each in new if each not in missing]
    kernels = None
    if len(base) + len(new) > 2:
        kernels = _kernel_time(base, new, missing, calls, noise, min_change)
    if not applications:
        # A filter may hide kernels, so the sum counts only where it speaks against the pairs.
        if kernels is None:
            return None
        spent_elsewhere = bool(came) and kernels.speedup < 1
        took_work_over = bool(went) and kernels.speedup > 1 and pairs_only_lost
        if missing and not (spent_elsewhere or took_work_over):
            return None
    spans = (run_span(base, missing), run_span(new, missing)) if with_span else (None, None)
    span = None
    if calls and spans[0] and spans[1] and not (steps.groups or steps.other_mix):
        span = judge_span(spans[0], spans[1], calls, noise, min_change)
    shared = {each.name for each in base} & {each.name for each in new}
    reshaped_us = sum(each.total_us for each in (*went, *came) if each.name in shared)
    other_shapes = 2 * reshaped_us > sum(each.total_us for each in (*base, *new))
    if steps.other_mix:
        other_shapes = not steps.groups
    lists_operators = kernels and applications and not steps.other_mix
    return Totals(
        case=case,
        calls=calls,
        kernels=kernels,
        span=span,
        steps=steps,
        regrouped=bool(went or came),
        other_shapes=other_shapes,
        operators=_operators(base, new, missing, calls or (1, 1)) if lists_operators else (),
        figures=explain_runs(*(each.typical if each else None for each in spans)),
    )


def with_peers(outcome: TimeChange, span: TimeChange | None) -> TimeChange:
    """For a collective, whose time is mostly a wait for its peers: it needs the run's span to bear it out."""
    speedup = outcome.total_speedup if outcome.basis == "total" else outcome.speedup
    is_plain = len(outcome.new.steady) >= STURDY_LAUNCHES and max(speedup, 1 / speedup) >= _PLAIN_FACTOR
    if span is None or is_plain or outcome.method == "repeats" or outcome.basis not in ("median", "total"):
        return outcome
    if outcome.decision in ("NOISE", span.decision):
        return outcome
    return replace(outcome, decision="NOISE", basis="peers")


def _time_of_a_call(
    kernels: Sequence[MeasuredKernel], calls: float, missing: Mapping[MeasuredKernel, int]
) -> Times | None:
    """The sum of the compute kernels."""
    parts = []
    for kernel in kernels:
        times = kernel.times
        if times and times.unit == "us" and not kernel.is_communication:
            parts.append(with_launches(times, missing.get(kernel, 0)))
    return call_times(parts, calls) if parts else None


def _kernel_time(
    base: Sequence[MeasuredKernel],
    new: Sequence[MeasuredKernel],
    missing: Mapping[MeasuredKernel, int],
    calls: Calls | None,
    noise: float | None,
    min_change: float,
) -> TimeChange | None:
    """Uncounted calls are taken to be as many in both runs."""
    calls = calls or (likely_calls(base), likely_calls(base))
    ours, theirs = _time_of_a_call(base, calls[0], missing), _time_of_a_call(new, calls[1], missing)
    if ours is None or theirs is None:
        return None
    known = None
    if ours.in_model:
        # The drifts of a model's many kernels partly cancel.
        known = max(BAND, known_drift(float(np.median(ours.repeats[0])), FEWEST_LAUNCHES))
    return decide(ours, theirs, noise, min_change, known=known)


def _operators(
    base: Sequence[MeasuredKernel],
    new: Sequence[MeasuredKernel],
    missing: Mapping[MeasuredKernel, int],
    calls: Calls,
) -> tuple[OperatorChange, ...]:
    """A kernel whose type was not recorded goes under its name."""

    def sums(kernels: Sequence[MeasuredKernel]) -> tuple[Counter[str], dict[str, float]]:
        launches: Counter[str] = Counter()
        times_us: dict[str, float] = {}
        for kernel in kernels:
            name, lost = kernel.operator or kernel.name, missing.get(kernel, 0)
            launches[name] += kernel.launches + lost
            times_us[name] = times_us.get(name, 0) + kernel.total_us + lost * kernel.median_us
        return launches, times_us

    (base_launches, base_us), (new_launches, new_us) = sums(base), sums(new)
    changes = [
        OperatorChange(
            name,
            base_launches[name] / calls[0],
            new_launches[name] / calls[1],
            base_us.get(name, 0) / calls[0],
            new_us.get(name, 0) / calls[1],
        )
        for name in base_us | new_us
    ]
    return tuple(sorted(changes, key=lambda change: -abs(change.change_us)))
