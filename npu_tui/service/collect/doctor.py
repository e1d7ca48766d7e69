"""What this host and terminal offer, what is missing, and how to fix it. It works without polars."""

import os
import platform
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, version
from typing import Literal

from msgspec import Struct

from npu_tui import __version__
from npu_tui.collect import toolchain
from npu_tui.collect.host import Host
from npu_tui.collect.locks import lock_folder
from npu_tui.collect.plan import NO_NPU, make_plan
from npu_tui.collect.profilers import PROFILERS
from npu_tui.collect.profilers.profiler import Profiler
from npu_tui.model.errors import UsageError
from npu_tui.model.host import capped_environment, user_environment
from npu_tui.model.language import marked, tr, trn
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.recipe import Recipe
from npu_tui.model.units import UNKNOWN, byte_size
from npu_tui.workspace import collection_folders
from npu_tui.workspace.disk import workspace_folder

Status = Literal["ok", "note", "missing"]

_ANY_APPLICATION = ("./app",)
_SIDE_PANES_COLUMNS = 110
_LITTLE_SPACE = 1 << 30
_POLARS_TRIAL = "import sys; sys.path[:] = sys.argv[1:]; import polars; polars.Series([1, 2]).sum()"
_POLARS_LIMIT_S = 60


class Check(Struct, frozen=True):
    name: str
    """`marked`, like the names of the sections."""
    status: Status
    found: str
    fix: str | None = None


class Diagnosis(Struct, frozen=True):
    headline: str
    can_collect: bool
    sections: dict[str, tuple[Check, ...]]


def diagnose(*, monitor: Monitor = UNWATCHED) -> Diagnosis:
    if not os.path.isdir(os.curdir) or not os.stat(os.curdir).st_nlink:
        raise UsageError(tr("the current folder no longer exists"))
    host, polars = toolchain.inspect(user_environment(), monitor), _polars()
    plan = make_plan(Recipe(command=_ANY_APPLICATION), host)
    if polars.status == "missing":
        headline = tr("polars does not work here, so most captures cannot be read.")
    elif plan.obstacles:
        headline = tr(
            "This host cannot collect. Opening and comparing captures needs none of what is missing."
        )
    elif plan.doubt:
        headline = tr("{tool} was found, but it may fail: see its note below.", tool=plan.tool)
    else:
        headline = tr("Ready to collect with {tool}.", tool=plan.tool)
    sections = {
        marked("Host"): (_cann(host), _npu(host), *_host_remarks(host)),
        marked("Profilers"): tuple(_profiler(profiler, host) for profiler in PROFILERS.values()),
        marked("Terminal"): (_terminal_kind(), _size(), _colours(), _glyphs()),
        "npu-tui": (_versions(), _workspace(), polars, *_workspace_remarks()),
    }
    return Diagnosis(headline, not plan.obstacles and polars.status != "missing", sections)


def _cann(host: Host) -> Check:
    if host.cann_home:
        where = {"version": host.cann_version or tr("unknown version"), "folder": host.cann_home}
        if host.sourced:
            return Check(
                "CANN", "ok", tr("{version} in {folder}, by sourcing {script}", script=host.set_env, **where)
            )
        return Check("CANN", "ok", tr("{version} in {folder}", **where))
    if any(not PROFILERS[name].find_script for name in host.tools):
        found = tr("there are profilers on PATH, but ASCEND_HOME_PATH and ASCEND_TOOLKIT_HOME are not set")
        return Check("CANN", "note", found, tr("Source CANN's set_env.sh, or name it in CANN_SET_ENV."))
    found = tr(
        "no profiler on PATH, and no usable set_env.sh under {folders}",
        folders=", ".join(toolchain.INSTALL_ROOTS),
    )
    return Check(
        "CANN", "missing", found, tr("Install the CANN toolkit, or set CANN_SET_ENV to its set_env.sh.")
    )


def _npu(host: Host) -> Check:
    count = len(host.devices)
    if not count:
        fix = tr("Install the driver; in a container, pass /dev/davinci<N> in. The simulators need no NPU.")
        return Check("NPU", "missing", tr(NO_NPU), fix)
    if host.chip is None:
        found = trn("{count} device, of an unknown chip", "{count} devices, of an unknown chip", count)
        return Check("NPU", "note", found, tr("Give --soc, so that metrics can be checked."))
    found = trn("{count} device, {chip}", "{count} devices, {chip}", count, chip=host.chip.label)
    if any(one.scope == "board" and host.chip.family in one.families for one in PROFILERS.values()):
        return Check("NPU", "ok", found)
    fix = tr(
        "The profilers of single kernels do not support this chip. msprof profiles whole applications on it."
    )
    return Check("NPU", "note", tr("{devices}: unsupported for kernel profiles", devices=found), fix)


def _host_remarks(host: Host) -> Iterator[Check]:
    if host.simulator_socs:
        yield Check(marked("Simulated"), "ok", ", ".join(host.simulator_socs))
    for problem in host.problems:
        yield Check(marked("Problem"), "note", problem)


def _profiler(profiler: Profiler, host: Host) -> Check:
    name, installed = profiler.name, host.tools.get(profiler.name)
    if installed is None:
        return Check(name, "missing", tr("not found"), tr(profiler.remedy))
    found = " ".join(installed.program) + (f" ({installed.version})" if installed.version else "")
    try:
        plan = make_plan(Recipe(command=_ANY_APPLICATION, tool=name), host)
    except UsageError as refusal:
        return Check(name, "note", found, tr("It cannot run here: {reason}.", reason=refusal))
    if plan.obstacles:
        return Check(name, "note", found, tr("It cannot run here: {reason}.", reason=plan.obstacles[0]))
    return Check(name, "note" if plan.doubt else "ok", found, plan.doubt)


def _terminal_kind() -> Check:
    name, term = marked("Kind"), os.environ.get("TERM") or "unset"
    layers = {"SSH": "SSH_CONNECTION", "tmux": "TMUX", "screen": "STY"}
    kind = tr("TERM is {term}", term=term)
    if through := [layer for layer, variable in layers.items() if variable in os.environ]:
        kind = tr("TERM is {term}, through {layers}", term=term, layers=", ".join(through))
    if not sys.stdout.isatty():
        found = tr("{kind}; the output is no terminal", kind=kind)
        return Check(name, "note", found, tr("The explorer needs one: use ssh -t."))
    if term in ("unset", "dumb"):
        return Check(name, "missing", kind, tr("Set TERM, for example to xterm-256color."))
    return Check(name, "ok", kind)


def _size() -> Check:
    name, (columns, lines) = marked("Size"), shutil.get_terminal_size()
    if columns >= _SIDE_PANES_COLUMNS:
        return Check(name, "ok", f"{columns} x {lines}")
    fix = tr("From {columns} columns, all side panes show at once.", columns=_SIDE_PANES_COLUMNS)
    return Check(name, "note", f"{columns} x {lines}", fix)


def _colours() -> Check:
    name = marked("Colours")
    if os.environ.get("NO_COLOR"):
        return Check(name, "note", tr("none, because NO_COLOR is set"))
    if os.environ.get("COLORTERM", "").lower() in ("truecolor", "24bit"):
        return Check(name, "ok", tr("24-bit"))
    if os.environ.get("TERM", "").endswith(("256color", "kitty")):
        return Check(
            name, "ok", "256", tr("SSH drops COLORTERM; set it to truecolor if your terminal has that.")
        )
    return Check(name, "note", "16", tr("Set TERM to xterm-256color if your terminal has 256."))


def _glyphs() -> Check:
    name, encoding = marked("Glyphs"), sys.stdout.encoding or "ascii"
    if encoding.lower().startswith("utf"):
        found = tr(
            "{encoding}; these should be equally wide: {samples}", encoding=encoding, samples="[█▌▁─] [abcd]"
        )
        return Check(name, "ok", found, tr("If not, use --ascii."))
    return Check(name, "note", tr("{encoding}, so ASCII only", encoding=encoding), tr("Set LANG to C.UTF-8."))


def _installed_version(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:
        return UNKNOWN


def _versions() -> Check:
    system = tr(
        "Python {version} on {machine}", version=platform.python_version(), machine=platform.machine()
    )
    libraries = f"Textual {_installed_version('textual')}, polars {_installed_version('polars')}"
    return Check(marked("Version"), "ok", f"{__version__}, {system}, {libraries}")


def _polars() -> Check:
    """In a child: on a processor or a page size that it was not built for, polars kills its process."""
    argv = [sys.executable, "-c", _POLARS_TRIAL, *sys.path]
    try:
        trial = subprocess.run(
            argv, capture_output=True, env=capped_environment(), timeout=_POLARS_LIMIT_S, check=False
        )
    except subprocess.TimeoutExpired:
        return Check("polars", "note", tr("it did not load within {seconds} s", seconds=_POLARS_LIMIT_S))
    said = trial.stderr.decode(errors="replace").strip()
    lacks_features = trial.returncode == -signal.SIGILL or "CPU features" in said
    if trial.returncode == 0 and not lacks_features:
        return Check("polars", "ok", tr("it loads and computes"))
    if lacks_features:
        found = tr("this processor lacks instructions that it needs, such as AVX2")
        return Check(
            "polars",
            "missing",
            found,
            tr("Install its build for older processors: pip install 'polars[rtcompat]'"),
        )
    found = tr(
        "it fails with status {status}: {output}",
        status=trial.returncode,
        output=said.rpartition("\n")[2][:200],
    )
    if "page size" in said.lower():
        return Check(
            "polars",
            "missing",
            found,
            tr("This release needs smaller memory pages: pip install --upgrade polars"),
        )
    fix = tr(
        "Try `PYTHONPATH= npu-tui`, or reinstall it. On an older processor: pip install 'polars[rtcompat]'"
    )
    return Check("polars", "missing", found, fix)


def _workspace() -> Check:
    name, workspace = marked("Workspace"), workspace_folder()
    nearest = next(folder for folder in (workspace, *workspace.parents) if os.path.exists(folder))
    fix = tr("Set NPU_TUI_WORKSPACE to another folder.")
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        return Check(name, "missing", tr("{folder} cannot be written", folder=workspace), fix)
    free = shutil.disk_usage(nearest).free
    if free < _LITTLE_SPACE:
        return Check(
            name, "note", tr("{folder}, only {size} free", folder=workspace, size=byte_size(free)), fix
        )
    return Check(name, "ok", tr("{folder}, {size} free", folder=workspace, size=byte_size(free)))


def _workspace_remarks() -> Iterator[Check]:
    if left := [
        each for each in collection_folders.read_folders() if each.state not in ("running", "finished")
    ]:
        found = trn(
            "{count} failed or stopped collection", "{count} failed or stopped collections", len(left)
        )
        fix = tr("`npu-tui runs` lists them, and `npu-tui runs delete --unsaved` deletes them.")
        yield Check(marked("Unsaved"), "note", found, fix)
    if not os.access(lock_folder(), os.W_OK):
        fix = tr("Set NPU_TUI_LOCKS to a folder that all users can write to.")
        yield Check(marked("Locks"), "missing", tr("{folder} cannot be written", folder=lock_folder()), fix)
