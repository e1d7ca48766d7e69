"""What every profiler module provides, and what it is given."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Literal

from msgspec import Struct

from npu_tui.collect.host import Host, Installed
from npu_tui.collect.signs import Sign
from npu_tui.model.chips import Chip, Family
from npu_tui.model.errors import UsageError
from npu_tui.model.language import marked, tr
from npu_tui.model.recipe import Recipe
from npu_tui.model.warnings import CaptureWarning

Data = Literal["counters", "timeline"]
Scope = Literal["board", "simulator", "application"]
Environment = Mapping[str, str]

SINCE_A2: tuple[Family, ...] = ("a2", "a3", "a5")
SINCE_310P: tuple[Family, ...] = ("310p", *SINCE_A2)
EVERY_CHIP: tuple[Family, ...] = ("910a", "310b", *SINCE_310P)
LAUNCHER = "launch"
_SCRIPT = re.compile(r"python[\d.]*|(ba|z|da)?sh|env|uv|pytest|torchrun|mpirun|.*\.(py|sh)")

COUNTER_GROUPS = {
    "PipeUtilization": marked("busy time of each pipe"),
    "ArithmeticUtilization": marked("cube and vector instructions by type"),
    "Memory": marked("traffic to and from global memory, L1 and UB"),
    "MemoryL0": marked("traffic of L0A, L0B and L0C"),
    "MemoryUB": marked("traffic between UB and the vector and scalar units"),
    "L2Cache": marked("L2 hits and misses"),
    "ResourceConflictRatio": marked("bank conflicts and pipe waits"),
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
    old_name: str | None = None
    """What older releases call it."""
    unasked_on: tuple[Family, ...] = EVERY_CHIP
    """The chips on which the form may add it by itself."""

    @property
    def is_common(self) -> bool:
        """It can be chosen without knowing the chip."""
        return set(SINCE_310P) <= set(self.families)

    def spelling(self, installed: Installed | None) -> str | None:
        """The name that this release takes; None if it lacks the metric."""
        if installed is None:
            return self.name
        listed = set(re.findall(r"\w+", (installed.metrics or installed.help).lower()))
        if not (self.recent or installed.metrics) or "pipeutilization" not in listed:
            return self.name
        return next((name for name in (self.name, self.old_name) if name and name.lower() in listed), None)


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
                raise UsageError(
                    tr("the installed profiler has no {flag}: leave that out, or update CANN", flag=flag)
                )
        for option in self.recipe.options:
            flag, equals, _ = option.partition("=")
            if not (flag.startswith("--") and equals):
                raise UsageError(
                    tr("this profiler takes options only as --flag=value, not {option}", option=repr(option))
                )
            if flag in (*values, "--application", "--config", "--export"):
                raise UsageError(
                    tr("{flag} comes from the recipe, and cannot be given as an option", flag=flag)
                )
        return [*(f"{flag}={value}" for flag, value in given.items()), *self.recipe.options]


class BuiltKernel(Struct, frozen=True):
    """One that a profiler finds in a build, before anything runs."""

    name: str
    source: str
    problem: str | None = None
    """Why it cannot be profiled."""


def is_script(recipe: Recipe) -> bool:
    """Or an interpreter. It nearly always launches more than the kernel that the user wrote."""
    if _SCRIPT.fullmatch(os.path.basename(recipe.command[0])):
        return True
    path = os.path.join(recipe.folder or os.curdir, recipe.command[0])
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as program:
            return program.read(2) == b"#!"
    return False


def application_fault(recipe: Recipe, environment: Environment) -> str | None:
    """A sentence, if the application cannot be started."""
    program = recipe.command[0]
    beside = os.path.join(recipe.folder or os.curdir, program)
    if shutil.which(beside if "/" in program else program, path=environment.get("PATH")):
        return None
    if os.path.isdir(beside):
        return tr("{program} is a folder; for a PyPTO build, choose the profiler pypto.", program=program)
    if shutil.which(beside):
        return tr("{program} is not on PATH; write ./{program}.", program=program)
    if os.path.exists(beside):
        return tr("{program} is not executable.", program=program)
    return tr("{program} was not found.", program=program)


class Profiler(Struct, frozen=True, kw_only=True):
    """All that npu-tui knows of one profiler. Its texts are `marked`."""

    name: str
    about: str
    programs: tuple[tuple[str, ...], ...]
    """The ways to start it, best first. The first word is looked for on PATH and in CANN."""
    remedy: str
    """How to get it."""
    runs: Callable[[ProfileRequest], list[ProfilerRun]]
    scope: Scope
    """One kernel on the NPU, a simulation, or a whole application. Only runs of one scope compare."""
    aliases: tuple[str, ...] = ()
    families: tuple[Family, ...] = EVERY_CHIP
    takes: tuple[str, ...] = ()
    """Which of a recipe's `kernel`, `launches` and `warm_up` it has a flag for."""
    metrics: tuple[Metric, ...] = ()
    default_metrics: tuple[str, ...] = ()
    metrics_flag: str | None = None
    """The flag that lists its metrics, if `--help` does not."""
    always_gives: Data | None = None
    signs: tuple[Sign, ...] = ()
    own_statuses: tuple[int, ...] | None = None
    """If it passes the application's exit status on: those that are its own."""
    own_logs: str | None = None
    """A pattern for the files in a run's output folder that get the application's output."""
    unset: tuple[str, ...] = ()
    """Variables that it must not see."""
    result: str = "*"
    """A pattern for the captures in a run's output folder."""
    merge: Callable[[Path, Path, tuple[str, ...]], list[CaptureWarning]] | None = None
    """Folds the capture of a further run, for these metrics, into that of the first."""
    find_script: Callable[[Environment], str | None] | None = None
    """For a Python script that is no part of CANN. A recipe's `script` overrides it."""
    built_kernels: Callable[[Recipe], tuple[BuiltKernel, ...]] | None = None
    """For a profiler that takes a build in place of an application. It is used only when it is named."""
    empties_l2: Callable[[Recipe], bool | None] = lambda recipe: None
    """Whether the kernel starts with nothing in L2. Its time can then be much longer."""
    second_choice: Callable[[Recipe], bool] = lambda recipe: False
    """Whether another profiler, if there is one, suits this recipe better."""
    obstacle: Callable[[ProfileRequest, Host], str | None] = lambda request, host: None
    """Why it cannot run on this host, beyond being absent or lacking an NPU."""
    doubt: Callable[[ProfileRequest, Environment], str | None] = lambda request, environment: None
    """A sentence, if it is likely to fail in this environment. It is still started."""
    target_fault: Callable[[Recipe, Environment], str | None] = application_fault
    """A sentence, if what it is to profile is not there after the build."""

    @property
    def on_board(self) -> bool:
        """It needs an NPU, and takes a device."""
        return self.scope != "simulator"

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


def counter_metrics(l2_cache_on: tuple[Family, ...] = EVERY_CHIP) -> tuple[Metric, ...]:
    return tuple(
        Metric(name, about, l2_cache_on if name == "L2Cache" else EVERY_CHIP, "counters")
        for name, about in COUNTER_GROUPS.items()
    )


def option_value(recipe: Recipe, flag: str) -> str | None:
    """Of the last `--flag=value`, or `--flag value` in two options."""
    words = [word for option in recipe.options for word in option.split("=", 1)]
    return dict(pairwise(words)).get(flag)


def unset_variable(tool: str, name: str, environment: Environment) -> str | None:
    """A `doubt`, for a variable through which a tool finds the rest of CANN."""
    if environment.get(name):
        return None
    return tr(
        "{tool} needs {name}. Source CANN's set_env.sh, or name it in CANN_SET_ENV.", tool=tool, name=name
    )


def within(what: str, value: int | None, lowest: int, highest: int) -> int | None:
    if value is not None and not lowest <= value <= highest:
        raise UsageError(
            tr(
                "{what} must be from {lowest} to {highest}, not {value}",
                what=what,
                lowest=lowest,
                highest=highest,
                value=value,
            )
        )
    return value
