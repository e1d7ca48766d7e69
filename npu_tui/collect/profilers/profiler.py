"""What every profiler module provides, and what it is given."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from npu_tui.collect.host import Host, Installed
from npu_tui.model.chips import Chip, Family
from npu_tui.model.errors import UsageError
from npu_tui.model.recipe import Recipe
from npu_tui.model.warnings import CaptureWarning

Data = Literal["counters", "timeline"]

EVERY_CHIP: tuple[Family, ...] = ("310p", "a2", "a3", "a5")
SINCE_A2: tuple[Family, ...] = ("a2", "a3", "a5")
LAUNCHER = "launch"

COUNTER_GROUPS = {
    "PipeUtilization": "busy time of each pipe",
    "ArithmeticUtilization": "cube and vector instructions by type",
    "Memory": "traffic to and from global memory, L1 and UB",
    "MemoryL0": "traffic of L0A, L0B and L0C",
    "MemoryUB": "traffic between UB and the vector and scalar units",
    "L2Cache": "L2 hits and misses",
    "ResourceConflictRatio": "bank conflicts and pipe waits",
}


class Metric(Struct, frozen=True):
    name: str
    about: str
    families: tuple[Family, ...] = EVERY_CHIP
    gives: Data | None = None
    """What must be in the capture if it worked."""
    implies: tuple[str, ...] = ()
    caution: str | None = None
    recent: bool = False
    """Older releases lack it, so the installed `--help` decides."""


class Sign(Struct, frozen=True):
    """Words in a profiler's log that its exit status does not tell."""

    pattern: str
    code: str
    meaning: str
    """A clause: the reason if the run has no data, and a warning if it has."""


class ProfilerRun(Struct, frozen=True):
    """One start of a profiler."""

    argv: tuple[str, ...]
    output: Path
    metrics: tuple[str, ...] = ()
    passes: int | None = None
    """How often the kernel is replayed; None where it is not, or the number is unknown."""
    at_most: bool = False
    soc: str | None = None
    """The one that a simulator is told to be."""

    @property
    def launcher(self) -> Path | None:
        """The script that must be written first, if the run starts the application through one."""
        path = self.output.with_name(LAUNCHER)
        return path if str(path) in self.argv else None


class ProfileRequest(Struct, frozen=True):
    """A recipe whose names are checked. A profiler's module adds what the user should know to `notes`."""

    recipe: Recipe
    chip: Chip | None
    metrics: tuple[str, ...]
    installed: Installed
    host: Host | None
    scratch: Path
    notes: list[str]

    @property
    def family(self) -> Family | None:
        return self.chip.family if self.chip else None

    @property
    def launcher(self) -> str:
        """A script that starts the application with its arguments as they are."""
        return str(self.scratch / LAUNCHER)

    def output(self, index: int = 0) -> Path:
        return self.scratch / f"run{index + 1}"

    def application(self) -> tuple[str, ...]:
        """For the profilers that join the application's words and split them again at spaces."""
        survives = all(re.fullmatch(r"[^\s'\"\\]+", word) for word in self.recipe.command)
        return self.recipe.command if survives else (self.launcher,)

    def flags(self, values: dict[str, object]) -> list[str]:
        """`--flag=value` for each value that is given, then the recipe's own options."""
        given = {flag: value for flag, value in values.items() if value not in (None, "")}
        for flag in given:
            if "--output" in self.installed.help and flag not in self.installed.help:
                raise UsageError(f"the installed profiler has no {flag}: leave that out, or update CANN")
        for option in self.recipe.options:
            flag, equals, _ = option.partition("=")
            if not (flag.startswith("--") and equals):
                raise UsageError(f"this profiler takes options only as --flag=value, not {option!r}")
            if flag in (*values, "--application", "--config", "--export"):
                raise UsageError(f"{flag} comes from the recipe, and cannot be given as an option")
        return [*(f"{flag}={value}" for flag, value in given.items()), *self.recipe.options]


class Profiler(Struct, frozen=True, kw_only=True):
    name: str
    about: str
    programs: tuple[tuple[str, ...], ...]
    """The ways to start it, best first."""
    remedy: str
    """How to get it."""
    runs: Callable[[ProfileRequest], list[ProfilerRun]]
    on_board: bool
    families: tuple[Family, ...] = EVERY_CHIP
    takes: tuple[str, ...] = ()
    """Which of a recipe's `kernel`, `launches` and `warm_up` it has a flag for."""
    metrics: tuple[Metric, ...] = ()
    default_metrics: tuple[str, ...] = ()
    always_gives: Data | None = None
    signs: tuple[Sign, ...] = ()
    result: str = "*"
    """A pattern for the captures in a run's output folder."""
    merge: Callable[[Path, Path, tuple[str, ...]], list[CaptureWarning]] | None = None
    """Folds the capture of a further run, for these metrics, into that of the first."""
    obstacle: Callable[[ProfileRequest, Host], str | None] = lambda request, host: None
    """Why it cannot run on this host, beyond being absent or lacking an NPU."""

    def metric(self, name: str) -> Metric | None:
        return next((metric for metric in self.metrics if metric.name.lower() == name.lower()), None)

    def covered(self, names: Iterable[str]) -> set[str]:
        """The metrics with all that they imply."""
        found = set(names)
        for metric in filter(None, map(self.metric, tuple(found))):
            found |= self.covered(metric.implies)
        return found

    def gives(self, names: Iterable[str]) -> set[Data]:
        metrics = filter(None, map(self.metric, self.covered(names)))
        return {data for data in (self.always_gives, *(metric.gives for metric in metrics)) if data}


def counter_metrics() -> tuple[Metric, ...]:
    return tuple(Metric(name, about, gives="counters") for name, about in COUNTER_GROUPS.items())


def within(what: str, value: int | None, lowest: int, highest: int) -> int | None:
    if value is not None and not lowest <= value <= highest:
        raise UsageError(f"{what} must be from {lowest} to {highest}, not {value}")
    return value
