"""What this host and terminal offer, what is missing, and how to fix it."""

import os
import platform
import shutil
import sys
from collections.abc import Iterator
from importlib.metadata import version
from typing import Literal

from msgspec import Struct

from npu_tui import __version__
from npu_tui.collect.host import Host
from npu_tui.collect.locks import lock_folder
from npu_tui.collect.plan import NO_NPU, make_plan
from npu_tui.collect.profilers import PROFILERS
from npu_tui.collect.toolchain import INSTALL_ROOTS
from npu_tui.model.errors import UsageError
from npu_tui.model.progress import CancelToken
from npu_tui.model.recipe import Recipe
from npu_tui.model.text import counted
from npu_tui.model.units import byte_size
from npu_tui.service.collect import inspect_host
from npu_tui.service.runs import workspace_folder

__all__ = ["Check", "Diagnosis", "diagnose"]

Status = Literal["ok", "note", "missing"]

_ANY_APPLICATION = ("./app",)
_SIDE_PANES_COLUMNS = 110
_LITTLE_SPACE = 1 << 30


class Check(Struct, frozen=True):
    name: str
    status: Status
    found: str
    fix: str | None = None


class Diagnosis(Struct, frozen=True):
    headline: str
    can_collect: bool
    sections: dict[str, tuple[Check, ...]]


def diagnose(*, cancel: CancelToken | None = None) -> Diagnosis:
    host = inspect_host(refresh=True, cancel=cancel)
    plan = make_plan(Recipe(command=_ANY_APPLICATION), host)
    headline = f"Ready to collect with {plan.tool}."
    if plan.obstacles:
        headline = "This host cannot collect. Opening and comparing captures needs none of what is missing."
    sections = {
        "Host": _host(host),
        "Profilers": (_profiler(name, host) for name in PROFILERS),
        "Terminal": _terminal(),
        "npu-tui": _installation(),
    }
    return Diagnosis(headline, not plan.obstacles, {name: tuple(checks) for name, checks in sections.items()})


def _host(host: Host) -> Iterator[Check]:
    if host.cann_home:
        how = f", by sourcing {host.set_env}" if host.sourced else ""
        yield Check("CANN", "ok", f"{host.cann_version or 'unknown version'} in {host.cann_home}{how}")
    elif host.tools.keys() - {"pypto"}:
        yield Check("CANN", "ok", "ASCEND_HOME_PATH is not set, and the profilers on PATH are enough")
    else:
        found = f"no profiler on PATH, and no usable set_env.sh under {', '.join(INSTALL_ROOTS)}"
        yield Check(
            "CANN", "missing", found, "Install the CANN toolkit, or set CANN_SET_ENV to its set_env.sh."
        )
    npus = counted(len(host.devices), "device")
    if not host.devices:
        fix = "Install the driver; in a container, pass /dev/davinci<N> in. The simulators need no NPU."
        yield Check("NPU", "missing", NO_NPU, fix)
    elif host.chip is None:
        yield Check(
            "NPU", "note", f"{npus}, of an unknown chip", "Give --soc, so that metrics can be checked."
        )
    else:
        yield Check("NPU", "ok", f"{npus}, {host.chip.label}")
    if host.simulator_socs:
        yield Check("Simulated", "ok", ", ".join(host.simulator_socs))
    for problem in host.problems:
        yield Check("Problem", "note", problem)


def _profiler(name: str, host: Host) -> Check:
    installed, profiler = host.tools.get(name), PROFILERS[name]
    if installed is None:
        return Check(name, "missing", "not found", profiler.remedy)
    found = " ".join(installed.program) + (f" ({installed.version})" if installed.version else "")
    try:
        obstacles = make_plan(Recipe(command=_ANY_APPLICATION, tool=name), host).obstacles
    except UsageError as refusal:
        obstacles = (str(refusal),)
    return (
        Check(name, "note", found, f"It cannot run here: {obstacles[0]}.")
        if obstacles
        else Check(name, "ok", found)
    )


def _terminal() -> Iterator[Check]:
    term = os.environ.get("TERM") or "unset"
    through = [
        name
        for name, key in (("SSH", "SSH_CONNECTION"), ("tmux", "TMUX"), ("screen", "STY"))
        if key in os.environ
    ]
    kind = f"TERM is {term}" + (f", through {' and '.join(through)}" if through else "")
    if not sys.stdout.isatty():
        yield Check(
            "Kind", "note", f"{kind}; the output is no terminal", "The explorer needs one: use ssh -t."
        )
    elif term in ("unset", "dumb"):
        yield Check("Kind", "missing", kind, "Set TERM, for example to xterm-256color.")
    else:
        yield Check("Kind", "ok", kind)

    columns, lines = shutil.get_terminal_size()
    fix = (
        None
        if columns >= _SIDE_PANES_COLUMNS
        else f"From {_SIDE_PANES_COLUMNS} columns, all side panes show at once."
    )
    yield Check("Size", "note" if fix else "ok", f"{columns} x {lines}", fix)

    if os.environ.get("NO_COLOR"):
        yield Check("Colours", "note", "none, because NO_COLOR is set")
    elif os.environ.get("COLORTERM", "").lower() in ("truecolor", "24bit"):
        yield Check("Colours", "ok", "24-bit")
    elif term.endswith(("256color", "kitty")):
        yield Check(
            "Colours", "ok", "256", "SSH drops COLORTERM; set it to truecolor if your terminal has that."
        )
    else:
        yield Check("Colours", "note", "16", "Set TERM to xterm-256color if your terminal has 256.")

    encoding = sys.stdout.encoding or "ascii"
    if encoding.lower().startswith("utf"):
        yield Check(
            "Glyphs", "ok", f"{encoding}; these should be equally wide: [█▌▁─] [abcd]", "If not, use --ascii."
        )
    else:
        yield Check("Glyphs", "note", f"{encoding}, so ASCII only", "Set LANG to C.UTF-8.")


def _installation() -> Iterator[Check]:
    system = f"Python {platform.python_version()} on {platform.machine()}"
    yield Check(
        "Version", "ok", f"{__version__}, {system}, Textual {version('textual')}, polars {version('polars')}"
    )
    workspace = workspace_folder()
    nearest = next(folder for folder in (workspace, *workspace.parents) if os.path.exists(folder))
    fix = "Set NPU_TUI_WORKSPACE to another folder."
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        yield Check("Workspace", "missing", f"{workspace} cannot be written", fix)
    elif (free := shutil.disk_usage(nearest).free) < _LITTLE_SPACE:
        yield Check("Workspace", "note", f"{workspace}, only {byte_size(free)} free", fix)
    else:
        yield Check("Workspace", "ok", f"{workspace}, {byte_size(free)} free")
    if unsaved := list(workspace.glob("collections/*")):
        found = f"{counted(len(unsaved), 'failed, stopped or running collection')} in {unsaved[0].parent}"
        yield Check("Unsaved", "note", found, "Delete those whose logs and output you no longer need.")
    if not os.access(lock_folder(), os.W_OK):
        fix = "Set NPU_TUI_LOCKS to a folder that all users can write to."
        yield Check("Locks", "missing", f"{lock_folder()} cannot be written", fix)
