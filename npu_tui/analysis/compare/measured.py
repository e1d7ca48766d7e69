"""What a run measured. It holds no traces or counters, so hundreds fit in memory."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Literal

import numpy as np
from msgspec import Struct

from npu_tui.analysis.application.first_step import steps_after_odd_first
from npu_tui.analysis.application.step_groups import StepGroup, group_steps
from npu_tui.analysis.application.steps import only_steps, step_numbers
from npu_tui.analysis.benchmark.roles import flushed_calls
from npu_tui.analysis.compare.conditions import RunSetup, Setup, setup_of
from npu_tui.analysis.compare.timing import Times, Timings, durations_of, in_time, timings_of
from npu_tui.analysis.floor.attention import is_paged
from npu_tui.analysis.run import RunSplit, is_model, split_capture
from npu_tui.analysis.warm_up import warm_up_launches
from npu_tui.model.application import LaunchRole
from npu_tui.model.arrays import median
from npu_tui.model.capture import Capture, DeviceTime, Kernel
from npu_tui.model.counters import Values
from npu_tui.model.errors import IncomparableError
from npu_tui.model.language import tr

Which = Literal["baseline", "new"]


class Recording(Struct, frozen=True, eq=False, kw_only=True):
    """What a decision needs of one capture."""

    path: str
    name: str
    case: str
    repeat: str
    """Names the repeat that it is part of, where the captures are known to be of one build."""
    setup: RunSetup
    is_model: bool
    steps: int
    flushed_calls: int
    step_groups: tuple[StepGroup, ...]
    """Of a model, without the steps that are set apart."""
    has_paged_attention: bool
    rank: int | None
    devices: tuple[DeviceTime, ...]
    split: RunSplit | None


class MeasuredKernel(Struct, frozen=True, eq=False, kw_only=True):
    """The launches of one kernel, with one block count, in one capture."""

    recording: Recording
    name: str
    named: bool
    label: str
    shapes: str
    operator: str | None
    is_communication: bool
    role: LaunchRole | None
    may_be_work: bool
    """It looks like set-up or a check, but runs in every call, as work that an edit moved would."""
    counts_every_launch: bool
    """A kernel-level profiler takes as many launches as it was asked for, so its counts say nothing."""
    variant: tuple[Hashable, ...]
    """Its tensors, blocks, vector blocks and device."""
    launches: int
    """In one repeat."""
    total_us: float
    median_us: float
    warm_up_us: float
    """How much longer the run took because the first launches were cold."""
    timings: Timings
    """Of all repeats."""
    setup: Setup
    failure: str | None
    key: int
    """Finds the launch that stands for all, for whoever kept the captures."""
    others: tuple["MeasuredKernel", ...] = ()
    """The same kernel in the other repeats."""

    @property
    def case(self) -> str:
        return self.recording.case

    @property
    def is_set_aside(self) -> bool:
        return self.role not in (None, LaunchRole.TESTED)

    @property
    def repeats(self) -> tuple["MeasuredKernel", ...]:
        return (self, *self.others)

    @property
    def identity(self) -> Hashable:
        # A trace with no kernel name is called after its file.
        return self.name if self.named else None, self.shapes

    @property
    def device(self) -> Hashable:
        return self.variant[-1]

    @property
    def times(self) -> Times | None:
        """The most trusted. The span of a trace that lacks the cores that did the work is no time."""
        times = in_time(self.timings) or next(iter(self.timings.values()), None)
        if times and times.kind == "span" and self.setup.has_untraced_cores:
            return None
        return times

    @property
    def why_untimed(self) -> str:
        return self.failure or tr("it has neither a duration nor a trace")


class RunFault(Struct, frozen=True):
    """Why a run's time must not win."""

    is_check: bool
    reason: str


class KnownDrift(Struct, frozen=True):
    """How far the trials of one setting fell apart in a sweep."""

    kernel: str
    duration_us: float
    fraction: float

    def at(self, duration_us: float) -> float:
        """Part of the drift is a fixed time, so it is a larger share of a kernel that became shorter."""
        return self.fraction * max(self.duration_us / duration_us, 1)


class MeasuredRun(Struct, frozen=True, eq=False, kw_only=True):
    """One build, with its repeats pooled. `judge.judge_runs` decides between two."""

    kernels: tuple[MeasuredKernel, ...]
    """Each is the repeat of median time, with the rest in `others`."""
    earlier_attempts: tuple[tuple[MeasuredKernel, Recording], ...] = ()
    """Each with the capture that replaces it."""
    presumed_repeats: int = 0
    """How many captures are taken as repeats only because they lie in one folder and agree."""
    faults: Mapping[str, RunFault] = {}
    """By case."""
    drift: KnownDrift | None = None


def steady_part(capture: Capture) -> tuple[Capture, tuple[StepGroup, ...]]:
    """A model without a first step that is unlike the others, and its steps that are not set apart."""
    groups = group_steps(capture) if is_model(capture) else ()
    if later := steps_after_odd_first(groups):
        capture = only_steps(capture, later)
    return capture, tuple(group for group in groups if group.apart is None)


def recording_of(
    capture: Capture, step_groups: tuple[StepGroup, ...], case: str, repeat: str, setup: RunSetup
) -> Recording:
    rank = capture.application.rank if capture.application else None
    return Recording(
        path=capture.path,
        name=capture.name,
        case=case,
        repeat=repeat,
        setup=setup,
        is_model=is_model(capture),
        steps=len(step_numbers(capture)),
        flushed_calls=flushed_calls(capture),
        step_groups=step_groups,
        has_paged_attention=any(map(is_paged, capture.kernels)),
        rank=rank.id if rank else None,
        devices=capture.devices,
        split=split_capture(capture),
    )


def pool_launches(kernels: Sequence[Kernel]) -> list[list[Kernel]]:
    """Of one capture. Launches that a kernel-level profile keeps apart are pooled if their blocks agree."""
    working = [kernel for kernel in kernels if kernel.failure is None]
    alive = {kernel.name for kernel in working}
    # A failed launch is listed only if it leaves its kernel with nothing.
    failed = [kernel for kernel in kernels if kernel.name not in alive]
    pools: dict[Hashable, list[Kernel]] = {}
    for kernel in (*working, *failed):
        key: Hashable = kernel
        if kernel.timing != "application profile":
            key = kernel.name, kernel.tensors, kernel.device, kernel.blocks, kernel.vector_blocks
        pools.setdefault(key, []).append(kernel)
    return list(pools.values())


def measure_launches(
    launches: Sequence[Kernel], recording: Recording, key: int, *, may_be_work: bool = False
) -> tuple[MeasuredKernel, Kernel]:
    """Also the launch that stands for all: of those with the most data, the nearest to the median."""
    durations_us = durations_of(launches)
    median_us = median(durations_us) if len(durations_us) else 0

    def distance(kernel: Kernel) -> tuple[bool, bool, float]:
        return kernel.trace is None, kernel.counters is None, abs((kernel.duration_us or 0) - median_us)

    kernel = min(launches, key=distance) if len(launches) > 1 else launches[0]
    setup = setup_of(kernel, recording.setup)
    measured = MeasuredKernel(
        recording=recording,
        name=kernel.name,
        named=kernel.named,
        label=kernel.label if len(launches) == 1 and not setup.shapes else kernel.name,
        shapes=setup.shapes,
        operator=kernel.operator,
        is_communication=kernel.kind == "communication",
        role=kernel.role,
        may_be_work=may_be_work,
        counts_every_launch=kernel.timing == "application profile",
        # With the rank, since the hosts of a cluster number their devices alike.
        variant=(kernel.tensors, kernel.blocks, kernel.vector_blocks, (kernel.device, recording.rank)),
        launches=sum(each.launches for each in launches),
        total_us=sum(each.total_us or 0 for each in launches),
        median_us=median_us,
        warm_up_us=_warm_up_us(durations_us, kernel.gaps_us),
        timings=timings_of(launches, kernel, durations_us, in_model=recording.is_model),
        setup=setup,
        failure=kernel.failure,
        key=key,
    )
    return measured, kernel


def _warm_up_us(durations_us: Values, gaps_us: Values) -> float:
    """The excess of the warm-up launches, and of the gaps around them."""
    cold = warm_up_launches(durations_us) if len(durations_us) else 0
    if not cold:
        return 0
    excess_us = float(durations_us[:cold].sum()) - cold * median(durations_us[cold:])
    later_gaps_us = np.nan_to_num(gaps_us[cold + 1 :])
    if len(later_gaps_us):
        excess_us += float(np.fmax(gaps_us[: cold + 1] - median(later_gaps_us), 0).sum())
    return excess_us


def comparable_times(base: MeasuredKernel, new: MeasuredKernel) -> tuple[Times, Times]:
    """The most trusted that both have; as a last resort one of each, whose `method`s then differ."""
    for way, times in base.timings.items():
        if way in new.timings:
            return times, new.timings[way]
    if not base.timings:
        raise IncomparableError(tr("the baseline has no time: {reason}", reason=base.why_untimed))
    if not new.timings:
        raise IncomparableError(tr("the new run has no time: {reason}", reason=new.why_untimed))
    base_us, new_us = in_time(base.timings), in_time(new.timings)
    if base_us is None:
        raise IncomparableError(
            tr("the baseline counts cycles of an unknown clock, and the other microseconds")
        )
    if new_us is None:
        raise IncomparableError(
            tr("the new run counts cycles of an unknown clock, and the other microseconds")
        )
    return base_us, new_us
