"""What is measured for a whole run, before any rule looks at it."""

from collections.abc import Sequence

from msgspec import Struct

from npu_tui.analysis.application.avoidable import AvoidableWork, find_avoidable
from npu_tui.analysis.application.collectives import CommunicationSplit, split_communication
from npu_tui.analysis.application.first_step import steps_after_odd_first
from npu_tui.analysis.application.gaps import IdleGaps, find_gaps
from npu_tui.analysis.application.host_waits import HostWait, longest_host_wait
from npu_tui.analysis.application.layers import TypicalLayer, typical_layer
from npu_tui.analysis.application.operator_sums import split_sums, summed_communication
from npu_tui.analysis.application.ranks import JobRanks, RankRow
from npu_tui.analysis.application.serving import WeightStream, streaming_kernels, weight_stream
from npu_tui.analysis.application.step_groups import StepGroup, group_steps
from npu_tui.analysis.application.steps import StepSplit, split_steps
from npu_tui.analysis.application.utilisation import Utilisation, kernel_floors, measure_utilisation
from npu_tui.analysis.chains.find import Chain, find_chains
from npu_tui.analysis.chains.patterns import Pattern
from npu_tui.analysis.floor.least_time import Floor
from npu_tui.analysis.run import RunSplit, split_capture
from npu_tui.model.capture import Capture
from npu_tui.model.operators import trains


class RunOutline(Struct, frozen=True, eq=False):
    """The little that is measured of every rank, be it shown or not."""

    capture: Capture
    split: RunSplit
    step_groups: tuple[StepGroup, ...]

    @property
    def usual_steps(self) -> list[int]:
        return [each.step for each in self.step_groups[0].steps] if self.step_groups else []

    def later_steps(self) -> list[int]:
        """Where a served model's first step is unlike a typical one: all the others."""
        later = steps_after_odd_first(self.step_groups)
        if later and _serves(self.capture, typical_layer(self.capture, self.usual_steps)):
            return later
        return []


class RunStats(Struct, frozen=True, eq=False, kw_only=True):
    capture: Capture
    split: RunSplit
    steps: tuple[StepSplit, ...]
    step_groups: tuple[StepGroup, ...]
    """The one with the most steps first. Empty without steps, or without the tasks' start times."""
    layer: TypicalLayer | None
    """Of the first group's steps, as is `backward_layer`."""
    backward_layer: TypicalLayer | None
    floors: dict[int, Floor]
    """By the kernel's place in the capture."""
    utilisation: Utilisation | None
    chains: tuple[Chain, ...]
    weights: WeightStream | None
    gaps: IdleGaps | None
    host_wait: HostWait | None
    communication: CommunicationSplit | None
    avoidable: AvoidableWork
    job: JobRanks | None
    """The ranks that were opened with it, among which it is `rank`."""
    rank: RankRow | None
    summed_compute_us: float
    """The sum of the kernels' durations. Those that run side by side count in full."""
    first_apart: bool = False
    """`utilisation` is of the steps after the first."""

    @property
    def steps_inferred(self) -> bool:
        launches = self.capture.application and self.capture.application.launches
        return bool(launches and launches.steps_inferred)

    @property
    def serves(self) -> bool:
        return _serves(self.capture, self.layer)


def _serves(capture: Capture, layer: TypicalLayer | None) -> bool:
    """It runs a model of layers, and does not train it."""
    return layer is not None and not trains(capture.kernels)


def outline_run(capture: Capture) -> RunOutline | None:
    """None for a capture of kernels alone."""
    if (split := split_capture(capture) or split_sums(capture.kernels)) is None:
        return None
    return RunOutline(capture, split, group_steps(capture))


def measure_run(outline: RunOutline, job: JobRanks | None, patterns: Sequence[Pattern]) -> RunStats:
    """`patterns` are the user's own chains."""
    capture, split = outline.capture, outline.split
    rank = job.row_of(capture) if job else None
    communication: CommunicationSplit | None
    if split.is_summed:
        communication = summed_communication(capture.kernels)
    elif job and rank and not job.shared_steps:
        communication = rank.communication
    else:
        communication = split_communication(capture, split, job.shortest_us if job else None)
    timed = zip(capture.kernels, capture.totals_us, strict=True)
    compute_us = sum(total_us for kernel, total_us in timed if kernel.kind != "communication")
    gaps, floors = find_gaps(capture), kernel_floors(capture)
    chains = find_chains(capture, patterns)
    avoidable = find_avoidable(capture, chains, streaming_kernels(capture, floors))
    return RunStats(
        capture=capture,
        split=split,
        steps=split_steps(capture),
        step_groups=outline.step_groups,
        layer=typical_layer(capture, outline.usual_steps),
        backward_layer=typical_layer(capture, outline.usual_steps, backward=True),
        floors=floors,
        utilisation=measure_utilisation(capture, split, floors, compute_us),
        chains=chains,
        weights=weight_stream(capture, avoidable.weights, floors),
        gaps=gaps,
        host_wait=longest_host_wait(gaps) if gaps else None,
        communication=communication,
        avoidable=avoidable,
        job=job if rank else None,
        rank=rank,
        summed_compute_us=compute_us,
    )
