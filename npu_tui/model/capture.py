"""A capture is one profiler run; a kernel is one thing in it to judge."""

from __future__ import annotations

from functools import cached_property
from typing import Literal

import numpy as np
from msgspec import Struct

from npu_tui.model.application import Application, LaunchRole
from npu_tui.model.arrays import median
from npu_tui.model.chips import Chip
from npu_tui.model.counters import Counters, Values
from npu_tui.model.intervals import NO_INTERVALS, Intervals
from npu_tui.model.isolation import Isolation
from npu_tui.model.kernel_names import demangled
from npu_tui.model.tables import Instruction, LineTotal, StallSite, Table
from npu_tui.model.trace import Trace
from npu_tui.model.warnings import CaptureWarning

Mode = Literal["board", "simulator"]
Timing = Literal["kernel profile", "application profile", "trace", "harness"]

_NO_VALUES: Values = np.zeros(0)
_FEW_LAUNCHES = 8
"""Python adds fewer than this in the same order as numpy, and in a fifth of the time."""


class Tensor(Struct, frozen=True, cache_hash=True):
    role: Literal["input", "output"]
    shape: str
    """Such as `8x64`; empty for a scalar or an absent input."""
    dtype: str
    format: str


class RooflinePoint(Struct, frozen=True):
    """A roofline that the profiler worked out itself."""

    title: str
    bandwidth: float
    """Bytes per second."""
    peak_ops: float
    """Operations per second."""
    intensity: float
    """Operations per byte."""
    ops: float
    """Operations per second."""


class Kernel(Struct, eq=False, kw_only=True):
    """One launch of a kernel-level profile, or all launches of one name and shape in an application's."""

    name: str
    ordinal: int | None = None
    """Tells apart the kernels of a capture that share a name, from 0; None if the name is its own."""
    named: bool = True
    """False where the files hold no name and `name` is the file's."""
    node_names: tuple[str, ...] = ()
    """Where a graph's nodes of one type and shapes were pooled under `name`: their own names."""
    own: bool = False
    """The user built or described it, so it is no library's."""
    role: LaunchRole | None = None
    """What it does in a test program. None in a model, and where that is not clear."""
    kind: str | None = None
    """`cube`, `vector`, `mix`, `aicpu`, `communication` or `other`."""
    operator: str | None = None
    """The framework's operator type, such as `MatMulV3`."""
    tensors: tuple[Tensor, ...] = ()
    allows_hf32: bool = False
    """The profiler's `HF32 Eligible`. Triton sets it for every kernel."""
    context_tokens: int | None = None
    """The mean length of a sequence in attention's cache. No capture records it, so the user gives it."""
    cold_weights: bool = False
    """Its step reads more weights than L2 holds, so its own come from memory in every launch."""

    chip: Chip | None = None
    mode: Mode | None = None
    device: int | None = None
    blocks: int | None = None
    """Block Dim. For a `mix` kernel it counts the cube side, and `vector_blocks` the other."""
    vector_blocks: int | None = None
    clock_mhz: float | None = None
    rated_mhz: float | None = None

    launches: int = 1
    durations_us: Values = _NO_VALUES
    """One per launch, in order; empty where the files give none."""
    warm_up: int = 0
    """How many of the first launches of a benchmark's kernel are slow, and stay out of its median."""
    summed_us: float | None = None
    """The time of all launches, from a summary table that does not list them."""
    shortest_us: float | None = None
    """Of those launches, where that table gives it."""
    timing: Timing | None = None
    """Where the durations come from."""
    gaps_us: Values = _NO_VALUES
    """In an application profile: how long the device ran nothing before each launch; NaN for the first."""
    beside_us: Values = _NO_VALUES
    """For how long other streams' tasks ran on the same AI cores during each launch; empty if unknown."""

    counters: Counters | None = None
    traces: tuple[Trace, ...] = ()
    """One per time origin. They are never overlaid; the first is the one that is analysed."""
    untraced_cores: tuple[str, ...] = ()
    """Cores that did work, by their instruction tables, and have no trace."""
    instructions: tuple[Instruction, ...] = ()
    lines: tuple[LineTotal, ...] = ()
    sources: dict[str, str] = {}
    """Source text that came with the capture, by its path at build time."""
    rooflines: tuple[RooflinePoint, ...] = ()
    stalls: dict[str, float] = {}
    """PC samples by the reason of the stall."""
    stall_sites: tuple[StallSite, ...] = ()
    """The same samples by instruction, where the files list them."""
    tables: tuple[Table, ...] = ()
    isolation: Isolation | None = None
    """For an MC² kernel whose halves were also run alone."""
    failure: str | None = None
    """Why the profiler has nothing for this kernel, if it failed."""
    warnings: tuple[CaptureWarning, ...] = ()

    @property
    def label(self) -> str:
        """What `--kernel` takes."""
        return self.name if self.ordinal is None else f"{self.name}#{self.ordinal}"

    @property
    def title(self) -> str:
        """The label as people read it: demangled."""
        return demangled(self.name) + self.label.removeprefix(self.name)

    @property
    def duration_us(self) -> float | None:
        """The median over launches; their mean where only the sum is known."""
        if self.summed_us is not None:
            return self.summed_us / self.launches
        return median(self.steady_us) if len(self.durations_us) else None

    @property
    def steady_us(self) -> Values:
        """The durations after the warm-up."""
        return self.durations_us[self.warm_up :]

    @property
    def total_us(self) -> float | None:
        if (launches := len(self.durations_us)) >= _FEW_LAUNCHES:
            return float(np.add.reduce(self.durations_us))
        return sum(self.durations_us.tolist(), 0.0) if launches else self.summed_us

    @property
    def is_tested(self) -> bool:
        return self.role == LaunchRole.TESTED

    @property
    def is_set_aside(self) -> bool:
        """It belongs to a test's harness, and is not the user's work."""
        return self.role not in (None, LaunchRole.TESTED)

    @property
    def runs_on_cores(self) -> bool:
        return self.kind not in ("communication", "aicpu", "other")

    @property
    def trace(self) -> Trace | None:
        return self.traces[0] if self.traces else None

    @property
    def shapes(self) -> str:
        """Such as `8x64, 64 -> 8x64`; empty where the capture has none."""
        shaped = [tensor for tensor in self.tensors if tensor.shape]
        inputs = ", ".join(tensor.shape for tensor in shaped if tensor.role == "input")
        outputs = ", ".join(tensor.shape for tensor in shaped if tensor.role == "output")
        return f"{inputs} -> {outputs}".strip() if shaped else ""


class DeviceTime(Struct, frozen=True, eq=False):
    """When one device computed and when it communicated, in picoseconds."""

    device: int | None
    compute: Intervals
    communication: Intervals
    unrecorded: Intervals = NO_INTERVALS
    """It replayed a graph whose kernels were not recorded. That is neither known work nor idle time."""


class Capture(Struct, eq=False, kw_only=True, dict=True):
    path: str
    """Its root folder, or its only file."""
    producer: str
    """The profiler, such as `msprof op`."""
    kernels: tuple[Kernel, ...]
    devices: tuple[DeviceTime, ...] = ()
    """Only a whole-application profile has them."""
    streams: Trace | None = None
    """A whole-application profile's tasks, by stream, and the host's threads where it has them."""
    application: Application | None = None
    tables: tuple[Table, ...] = ()
    provenance: dict[str, str] = {}
    """What the files say of how they were made: `profiler_version`, `cann_version`."""
    synthetic: bool = False
    warnings: tuple[CaptureWarning, ...] = ()
    run_id: str | None = None
    """Of the saved or packed run that it was opened from."""

    @property
    def name(self) -> str:
        return self.path.rstrip("/").rpartition("/")[2]

    @property
    def title(self) -> str:
        """For lists. A profiler's own folder name is only a stamp, so the user's folder above it is added."""
        is_stamp = self.name.startswith(("OPPROF_", "PROF_"))
        return "/".join(self.path.rstrip("/").split("/")[-1 - is_stamp :])

    @cached_property
    def totals_us(self) -> list[float]:
        """Each kernel's total time, or 0 where that is unknown."""
        return [kernel.total_us or 0 for kernel in self.kernels]

    @property
    def is_application(self) -> bool:
        return bool(self.devices)

    @property
    def tested(self) -> list[Kernel]:
        """A benchmark's kernels under test, the one that leads first. A model has none."""
        if not self.kernels or self.kernels[0].role is None:
            return []  # In a benchmark every kernel that ran has a role.
        return [kernel for kernel in self.kernels if kernel.is_tested]
