"""All that a call or a step does, whichever kernels do it. Pairs cannot show what came or went."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.compare.calls import call_times, counts_every_launch, likely_calls, recorded_steps
from npu_tui.analysis.compare.changes import FigureChange, explain_runs
from npu_tui.analysis.compare.decision import STURDY_LAUNCHES, Decision, Ruling, decide
from npu_tui.analysis.compare.drift import BAND, FEWEST_LAUNCHES, known_drift
from npu_tui.analysis.compare.pairing import Contender, grouped
from npu_tui.analysis.compare.timing import Times, times_of
from npu_tui.analysis.run import RunSplit, is_model, split_capture, split_run
from npu_tui.model.capture import DeviceTime
from npu_tui.model.trace import PS_PER_US

_LEAST_CHANGE = 0.01
_LEAST_SPAN_DRIFT = 0.1
_BENCHMARK_SPAN_DRIFT = 0.3
"""A benchmark pauses between its rounds. In a real one, like rounds of 100 launches differed by 19%."""
_WAITING_DRIFTS = 0.3
"""Time in which the device waits, for the host or for peers, is allowed to move by this share of itself."""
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
    calls: tuple[float, float] | None
    """Of the baseline and the new run. None if they cannot be counted."""
    kernels: Ruling | None
    """The sum of the compute kernels. None where one pair is all there is."""
    span: Ruling | None
    """From the first task to the last, with gaps and communication."""
    regrouped: bool
    """Some kernels are only on one side."""
    other_shapes: bool
    """Most of the time is in kernels that the other side has only with other shapes."""
    operators: tuple[OperatorChange, ...]
    """The largest change of time first."""
    figures: tuple[FigureChange, ...]

    @property
    def leading(self) -> Ruling | None:
        """A shorter span has the last word, since kernels that overlap may each take longer."""
        for ruling, decision in (
            (self.span, "KEEP"),
            (self.span, "REVERT"),
            (self.kernels, "REVERT"),
            (self.kernels, "KEEP"),
        ):
            if ruling and ruling.decision == decision:
                return ruling
        return self.kernels or self.span

    @property
    def decision(self) -> Decision:
        if self.other_shapes or (self.calls is None and self.regrouped):
            return "UNCLEAR"
        return self.leading.decision if self.leading and self.calls else "NOISE"

    @property
    def gain_moved(self) -> bool:
        """What some kernels gained, kernels that came have spent."""
        return self.regrouped and self.kernels is not None and self.kernels.speedup < 1 + _LEAST_CHANGE

    @property
    def may_be_slower(self) -> bool:
        if self.decision == "UNCLEAR" and self.kernels:
            return self.kernels.decision == "REVERT"
        return self.decision == "REVERT"


def judge_totals(
    base: Sequence[Contender],
    new: Sequence[Contender],
    lone: Sequence[Contender],
    calls: tuple[float, float] | None,
    *,
    case: str,
    noise: float | None,
    min_change: float,
) -> Totals | None:
    """`lone` are those of either side that have no partner."""
    applications = counts_every_launch((*base, *new))
    min_change = max(min_change, _LEAST_CHANGE)
    kernels = None
    if len(base) + len(new) > 2:
        kernels = _kernel_time(base, new, calls, noise, min_change)
    if not applications and not (kernels and kernels.speedup < 1 and set(lone) & set(new)):
        return None
    splits = _splits(base), _splits(new)
    shared = {subject.name for subject in base} & {subject.name for subject in new}
    reshaped_us = sum(subject.total_us for subject in lone if subject.name in shared)
    return Totals(
        case=case,
        calls=calls,
        kernels=kernels,
        span=_span(splits, calls, (base, new), noise, min_change) if calls else None,
        regrouped=bool(lone),
        other_shapes=2 * reshaped_us > sum(subject.total_us for subject in (*base, *new)),
        operators=_operators(base, new, calls or (1, 1)) if kernels and applications else (),
        figures=explain_runs(*(_typical(each) for each in splits)),
    )


def with_peers(ruling: Ruling, span: Ruling | None) -> Ruling:
    """For a collective, whose time is mostly a wait for its peers: it needs the run's span to bear it out."""
    speedup = ruling.total_speedup if ruling.basis == "total" else ruling.speedup
    is_plain = len(ruling.new.steady) >= STURDY_LAUNCHES and max(speedup, 1 / speedup) >= _PLAIN_FACTOR
    if span is None or is_plain or ruling.method == "repeats" or ruling.basis not in ("median", "total"):
        return ruling
    return (
        ruling
        if ruling.decision in ("NOISE", span.decision)
        else replace(ruling, decision="NOISE", basis="peers")
    )


def _kernel_time(
    base: Sequence[Contender],
    new: Sequence[Contender],
    calls: tuple[float, float] | None,
    noise: float | None,
    min_change: float,
) -> Ruling | None:
    """Uncounted calls are taken to be as many on both sides."""
    sides = []
    for subjects, count in zip((base, new), calls or (likely_calls(base),) * 2, strict=True):
        computing = [times_of(each) for each in subjects if each.kernel.kind != "communication"]
        parts = [times for times in computing if times and times.unit == "us"]
        if not parts:
            return None
        sides.append(call_times(parts, count))
    # The drifts of a model's many kernels partly cancel.
    of_model = max(BAND, known_drift(float(np.median(sides[0].repeats[0])), FEWEST_LAUNCHES))
    return decide(sides[0], sides[1], noise, min_change, known=of_model if sides[0].in_model else None)


def _splits(subjects: Sequence[Contender]) -> list[RunSplit]:
    """One for each repeat. Captures of one device in the same repeat are repeats too."""
    captures = {each.capture: each for subject in subjects for each in subject.repeats}
    by_device = grouped(captures.values(), lambda each: each.device).values()
    repeats = zip(
        *(sorted(each, key=lambda one: (one.repeat, one.capture.path)) for each in by_device), strict=False
    )
    splits = (
        split_run([device for each in repeat for device in each.capture.devices])
        or split_capture(repeat[0].capture)
        for repeat in repeats
    )
    return list(filter(None, splits))


def _typical(splits: Sequence[RunSplit]) -> RunSplit | None:
    return sorted(splits, key=lambda split: split.span_us)[len(splits) // 2] if splits else None


def _span_limits(base: Sequence[Contender], new: Sequence[Contender], span_us: float) -> tuple[float, float]:
    """The idle percentage above which a span is that of set-up and checks, and the span's least drift."""
    if recorded_steps(base):
        return 100, _LEAST_SPAN_DRIFT
    if is_model(base[0].capture):
        return 90, _LEAST_SPAN_DRIFT
    devices = (device for side in (base, new) for device in side[0].capture.devices)
    return 50, _BENCHMARK_SPAN_DRIFT + max(map(_warm_up_pause_us, devices), default=0) / span_us


def _warm_up_pause_us(device: DeviceTime) -> float:
    """The host is slow with its first launches: in a real benchmark 136 and 22 us, and then 1 us."""
    gaps_us = (device.compute.start[1:] - device.compute.end[:-1]) / PS_PER_US
    return float(np.maximum(gaps_us[:2] - np.median(gaps_us), 0).sum()) if len(gaps_us) else 0


def _span(
    splits: tuple[list[RunSplit], list[RunSplit]],
    calls: tuple[float, float],
    sides: tuple[Sequence[Contender], Sequence[Contender]],
    noise: float | None,
    min_change: float,
) -> Ruling | None:
    (ours, theirs), subjects = map(_typical, splits), sides[0]
    if ours is None or theirs is None:
        return None
    most_idle_pct, least_drift = _span_limits(*sides, min(ours.span_us, theirs.span_us))
    if min(ours.idle_pct, theirs.idle_pct) > most_idle_pct:
        return None
    base, new = (
        Times(tuple(np.array([split.span_us / count]) for split in each))
        for each, count in zip(splits, calls, strict=True)
    )
    launches = sum(subject.launches for subject in subjects)
    launch_us = sum(subject.total_us for subject in subjects) / launches or ours.span_us
    computing = max(ours.compute_pct, theirs.compute_pct) / 100
    of_kernels = computing * known_drift(launch_us, launches // len(subjects), unsteady=True)
    known = max(least_drift, of_kernels) + _WAITING_DRIFTS * (1 - computing)
    return decide(base, new, noise, min_change, known=known)


def _operators(
    base: Sequence[Contender], new: Sequence[Contender], calls: tuple[float, float]
) -> tuple[OperatorChange, ...]:
    """A kernel whose type was not recorded goes under its name."""
    ours, theirs = (grouped(side, lambda each: each.kernel.operator or each.name) for side in (base, new))
    changes = (
        OperatorChange(
            str(name),
            sum(each.launches for each in ours[name]) / calls[0],
            sum(each.launches for each in theirs[name]) / calls[1],
            sum(each.total_us for each in ours[name]) / calls[0],
            sum(each.total_us for each in theirs[name]) / calls[1],
        )
        for name in list(ours | theirs)
    )
    return tuple(sorted(changes, key=lambda change: -abs(change.change_us)))
