"""What a whole-application profile holds beside its kernels: launches, host calls, steps and collectives.

Ticks are picoseconds on the axis of `Capture.streams`. An index that is not known is `UNKNOWN`.
"""

from __future__ import annotations

from enum import IntEnum

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from npu_tui.model.intervals import Ticks
from npu_tui.model.language import marked
from npu_tui.model.trace import Indexes

UNKNOWN = -1
NO_TIME = int(np.iinfo(np.int64).min)
"""In a column of ticks: the files do not say."""


class TaskClass(IntEnum):
    """Where a task ran. All but `COMMUNICATION` count as compute."""

    AI_CORE = 0
    """Cube or vector cores. Also a task of which the files say nothing."""
    AI_CPU = 1
    OTHER = 2
    """Another unit, such as the random number generator."""
    COMMUNICATION = 3


class LaunchRole(IntEnum):
    """What a kernel does in a test program. The numbers are stored."""

    TESTED = 0
    REFERENCE = 1
    SET_UP = 2
    FLUSH = 4
    AUTOTUNE = 5
    CHECK = 6


ROLE_WORDS = {
    LaunchRole.TESTED: marked("under test"),
    LaunchRole.REFERENCE: marked("reference"),
    LaunchRole.SET_UP: marked("set-up"),
    LaunchRole.FLUSH: marked("cache flush"),
    LaunchRole.AUTOTUNE: marked("autotune"),
    LaunchRole.CHECK: marked("check"),
}


class Launches(Struct, frozen=True, eq=False, kw_only=True):
    """One row per task of a kernel or collective, in order of start.

    Waits, markers, copies and a collective's helper tasks are not among them.
    """

    start: Ticks | None
    """None where the files' start times cannot be used. The rows are then in the files' order."""
    duration: Ticks
    kernel: Indexes
    """Into `Capture.kernels`."""
    counted: NDArray[np.bool_]
    """Whether it is in its kernel's `durations_us`. The AI CPU tasks beside a PyPTO launch are not."""
    task_class: NDArray[np.uint8]
    device: Indexes
    """Into `Capture.devices`."""
    stream: Indexes
    """The stream's number."""
    step: Indexes
    """The step's number."""
    steps_inferred: bool = False
    """No marker gave the steps. They were found from what repeats, and are numbered from 1."""
    layer: Indexes
    """Which layer of its pass through the model it is in, from 0. Layers are always inferred."""
    is_backward: NDArray[np.bool_]
    """Whether that pass is a backward one."""
    event: Indexes
    """Into `Capture.streams.events`."""
    waiting: Ticks | None = None
    """For how long a task that computes first waits for other ranks. None where none does."""

    def __len__(self) -> int:
        return len(self.duration)


class HostCalls(Struct, frozen=True, eq=False, kw_only=True):
    """What the host did for each row of `Launches`."""

    called: Ticks
    """When the framework asked for the task: the start of its `async_npu` flow. Or `NO_TIME`."""
    launched: Ticks
    """When its launch call (`Node@launch`) ended. Or `NO_TIME`."""
    operator: Indexes
    """Into `names`: the outermost framework operator, such as `aten::mm`."""
    module: Indexes
    """Into `names`: the innermost module, such as `Linear_0`."""
    line: Indexes
    """Into `names`: the user's innermost Python frame, such as `train.py(88): forward`."""
    names: tuple[str, ...]
    operator_event: Indexes
    """Into `Capture.streams.events`, as is `launch_event`."""
    launch_event: Indexes


class StepTotals(Struct, frozen=True, kw_only=True):
    """The profiler's own split of a step. The first three add up to its span on the device."""

    compute_us: float
    exposed_communication_us: float
    idle_us: float
    overlapped_us: float | None = None
    """Communication that ran beside compute."""


StepSums = dict[int | None, StepTotals]
"""By the step's number. Totals that name no step cover the whole run."""


def is_point_to_point(name: str) -> bool:
    return any(word in name.lower() for word in ("send", "recv", "receive"))


class Collective(Struct, frozen=True, kw_only=True):
    """One call. Its waiting and its transfer do not overlap; what is left of its duration is neither."""

    name: str
    """Such as `hcom_allReduce__170_1_1`. The members of a group give one call the same name."""
    kind: str
    """Such as `allReduce` or `batchSendRecv`."""
    group: str | None = None
    """The group's hash, or as much of it as the name has."""
    step: int | None = None
    sequence: int = 0
    """Among the calls of its name in its step, from 0. An operator that communicates has one name for all."""
    launch: int | None = None
    """Its row of `Launches`."""
    start: int | None = None
    """In ticks."""
    duration_us: float
    wait_us: float | None = None
    """Waiting for a peer. None, as is `transfer_us`, where the files do not show its parts."""
    transfer_us: float | None = None
    bytes: int | None = None

    @property
    def is_point_to_point(self) -> bool:
        return is_point_to_point(self.kind)


class ParallelGroup(Struct, frozen=True):
    name: str
    """The framework's, such as `pp`, `dp` or `tp`."""
    ranks: tuple[int, ...]


class JobRank(Struct, frozen=True, kw_only=True):
    """A capture's place in a job of several processes."""

    id: int
    world_size: int | None = None
    groups: tuple[ParallelGroup, ...] = ()
    """Those that it is a member of. The ranks of `pp` are in the order of the stages."""


class Application(Struct, frozen=True, eq=False, kw_only=True):
    launches: Launches | None = None
    """None where there are only summary tables. `steps` and `collectives` then hold what is known."""
    host: HostCalls | None = None
    """None where no task is tied to a call on the host."""
    steps: StepSums = {}
    collectives: tuple[Collective, ...] = ()
    """In order of start."""
    rank: JobRank | None = None
    origin_ns: int | None = None
    """Tick 0 on the profiler's clock, for laying ranks side by side. Hosts' clocks may differ."""
