"""What is measured for a whole run, before any rule looks at it."""

from msgspec import Struct

from npu_tui.analysis.application.avoidable import AvoidableWork, find_avoidable
from npu_tui.analysis.application.collectives import CommunicationSplit, split_communication
from npu_tui.analysis.application.gaps import IdleGaps, find_gaps
from npu_tui.analysis.application.ranks import JobRanks, RankRow
from npu_tui.analysis.application.steps import StepSplit, split_steps
from npu_tui.analysis.run import RunSplit, split_capture
from npu_tui.model.capture import Capture


class RunStats(Struct, frozen=True, eq=False):
    capture: Capture
    split: RunSplit
    steps: tuple[StepSplit, ...]
    gaps: IdleGaps | None
    communication: CommunicationSplit | None
    avoidable: AvoidableWork
    job: JobRanks | None
    """The ranks that were opened with it, among which it is `rank`."""
    rank: RankRow | None
    summed_compute_us: float
    """The sum of the kernels' durations. Those that run side by side count in full."""


def measure_run(capture: Capture, job: JobRanks | None = None) -> RunStats | None:
    """None for a capture of kernels alone."""
    if (split := split_capture(capture)) is None:
        return None
    rank = job.row_of(capture) if job else None
    if job and rank and not job.shared_steps:
        communication = rank.communication
    else:
        communication = split_communication(capture, split, job.shortest_us if job else None)
    return RunStats(
        capture,
        split,
        split_steps(capture),
        find_gaps(capture),
        communication,
        find_avoidable(capture),
        job if rank else None,
        rank,
        sum(kernel.total_us or 0 for kernel in capture.kernels if kernel.kind != "communication"),
    )
