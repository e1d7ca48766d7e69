"""How to collect a run again, and what can come of it."""

import re
from typing import Literal

from msgspec import Struct

REPEAT_FOLDER = re.compile(r"repeat-([0-9]+)")
"""Holds one of a run's repeats. It lies below the case's folder, and above the profiler's own."""
SCRATCH_PREFIX = "npu-tui-out-"
"""Starts the name of the folder in which a profiler writes, until the run is saved."""

FailureKind = Literal["build", "check", "application", "time_limit", "profiler"]


class CollectFailure(Struct, frozen=True):
    """Why a collection's time cannot be trusted, or why it has none."""

    kind: FailureKind
    reason: str
    """Whole sentences, with the line of the log that explains it."""


class Recipe(Struct, frozen=True, kw_only=True):
    """Stored with saved runs: a new field needs a default. None leaves the choice to the profiler."""

    command: tuple[str, ...]
    """The application and its arguments; for PyPTO, the build folder."""
    tool: str | None = None
    """None picks the best profiler that the host and chip support."""
    folder: str | None = None
    environment: dict[str, str] = {}
    build: str | None = None
    """A shell command, run first."""
    soc: str | None = None
    kernel: str | None = None
    metrics: tuple[str, ...] = ()
    launches: int | None = None
    warm_up: int | None = None
    device: int | None = None
    time_limit_s: float | None = None
    options: tuple[str, ...] = ()
    """More flags for the profiler, such as `--launch-skip-before-match=2`."""
    cases: str | None = None
    """A cases.csv. Its columns fill the `{name}` placeholders of the command, once per row."""
    script: str | None = None
    """PyPTO's `incore_profile.py`, where it is not found by itself."""
    offered: tuple[str, ...] = ()
    """Metrics that were suggested before. One that the user took out again is not suggested twice."""
    tensors: str | None = None
    """The kernel's inputs and outputs, as `--tensors` takes them."""
    op: str | None = None
    check: str | None = None
    """A shell command, run after the profiler, that fails if the kernel's output is wrong."""
    repeat: int | None = None
    """How often to start the profiler on the one build. The repeats are saved as one run."""
    isolate: bool = False
    """For MC²: also collect the communication alone, and the compute alone."""
    diff: bool = True
    """Keep the uncommitted edit with the run."""
    kernel_source: str | None = None
    """The file or folder with the kernel's source. By default, the project."""
