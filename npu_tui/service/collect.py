"""Collecting: from a recipe to a saved run."""

import os
import shutil
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from npu_tui import __version__
from npu_tui.collect import toolchain
from npu_tui.collect.cases import Ledger, batch_key, profile_cases, read_cases
from npu_tui.collect.folder import LOG, collection_folder, scratch_folder
from npu_tui.collect.host import Host
from npu_tui.collect.locks import try_lock
from npu_tui.collect.log import CollectLog
from npu_tui.collect.plan import Plan, find_profiler, make_plan, offered_metrics
from npu_tui.collect.process import Stop
from npu_tui.collect.profilers import PROFILERS, pypto
from npu_tui.collect.profilers.profiler import Metric
from npu_tui.collect.profilers.pypto import PyptoKernel
from npu_tui.collect.session import CollectSession
from npu_tui.collect.suggest import TOOLS_OF_KIND, suggest
from npu_tui.model.capture import Kernel
from npu_tui.model.chips import Chip
from npu_tui.model.errors import Cancelled, CollectionError, InputError, UsageError
from npu_tui.model.host import user_environment
from npu_tui.model.progress import CancelToken, Monitor, Progress
from npu_tui.model.recipe import Recipe
from npu_tui.model.text import printable
from npu_tui.model.warnings import CaptureWarning
from npu_tui.service import runs
from npu_tui.service.captures import open_captures
from npu_tui.service.runs import SavedRun
from npu_tui.verdict.result import Verdict

__all__ = [
    "TOOLS", "Collected", "CollectionFailed", "Host", "Metric", "Plan", "PyptoKernel", "Tool", "collect",
    "collect_cases", "inspect_host", "list_pypto_kernels", "plan_cases", "plan_collection", "suggest_recipe",
    "tool_metrics",
]  # fmt: skip


class Tool(Struct, frozen=True):
    about: str
    on_board: bool
    """It needs an NPU, and takes a device."""
    takes: tuple[str, ...]
    """Which of a recipe's `kernel`, `launches` and `warm_up` it has a flag for."""


TOOLS = {name: Tool(one.about, one.on_board, one.takes) for name, one in PROFILERS.items()}


class Collected(Struct, frozen=True):
    run: SavedRun
    warnings: tuple[CaptureWarning, ...]
    """The collection's own. They are also saved with the run."""
    log: Path
    against: SavedRun | None
    """What to compare it with: the baseline, or else the previous run of this application or kernel."""
    stopped: Stop | None = None
    failed_cases: tuple[str, ...] = ()


class CollectionFailed(CollectionError):
    """A collection that started and saved nothing."""

    def __init__(self, reason: str, log: Path) -> None:
        super().__init__(reason, log)
        self.reason, self.log = reason, log

    def __str__(self) -> str:
        return f"collection failed: {self.reason}. The log is {self.log}"


_inspected: dict[object, Host] = {}


def inspect_host(*, refresh: bool = False, cancel: CancelToken | None = None) -> Host:
    """CANN, its profilers, the NPUs and the simulator's SoCs. It starts programs, so the answer is kept."""
    environment = user_environment()
    try:
        key = frozenset(environment.items()), os.getcwd()
    except FileNotFoundError:
        raise UsageError("the current folder no longer exists") from None
    if refresh or key not in _inspected:
        _inspected[key] = toolchain.inspect(environment, cancel)
    return _inspected[key]


def tool_metrics(tool: str, chip: Chip | None = None, host: Host | None = None) -> tuple[Metric, ...]:
    """What a profiler offers on a chip, or on any, and in the release that the host has."""
    return offered_metrics(find_profiler(tool), chip, host)


def suggest_recipe(
    kernel: Kernel | None,
    verdict: Verdict | None,
    saved: Recipe | None,
    last: Recipe | None,
    host: Host | None = None,
) -> Recipe:
    """The run's own recipe, or else the last one aimed at this kernel, with the metrics that are lacking."""
    return suggest(kernel, verdict, saved, last, host)


def plan_collection(recipe: Recipe, host: Host | None = None) -> Plan:
    """Runs nothing. UsageError if the recipe is invalid; what the host lacks is in `Plan.obstacles`."""
    return make_plan(recipe, host)


def plan_cases(recipe: Recipe, host: Host | None = None) -> dict[str, Plan]:
    """By case id. It reads `recipe.cases`."""
    return {case.id: make_plan(case.recipe, host) for case in read_cases(_anchored(recipe))}


def list_pypto_kernels(build: str | PathLike[str], folder: str | None = None) -> tuple[PyptoKernel, ...]:
    """Of a build, or of the newest that matches a pattern. It needs neither CANN nor PyPTO."""
    return pypto.list_kernels(pypto.build_folder(Recipe(command=(os.fspath(build),), folder=folder)))


def collect(
    recipe: Recipe,
    *,
    label: str | None = None,
    log: Callable[[str], None] | None = None,
    progress: Progress | None = None,
    cancel: CancelToken | None = None,
) -> Collected:
    """Builds, profiles, reads the data and saves it. A recipe with cases goes to `collect_cases`.

    After `cancel` or the time limit, readable data is still saved, with a warning. With none, the first
    raises Cancelled and the second CollectionFailed. The callbacks are called on this thread.
    """
    if recipe.cases:
        return collect_cases(recipe, label=label, log=log, progress=progress, cancel=cancel)
    recipe, plan, host = _prepare(recipe, label, Monitor(progress, cancel))
    folder = _folder(None)
    with _session(folder, host, log, Monitor(progress, cancel)) as session, scratch_folder(folder) as scratch:
        session.start_clock(recipe.time_limit_s)
        session.build(recipe)
        outcome = session.profile(recipe, scratch)
        collected = _save(session, outcome.capture, recipe, plan, label, outcome.warnings, {})
    shutil.rmtree(folder, ignore_errors=True)
    return replace(collected, stopped=outcome.stopped)


def collect_cases(
    recipe: Recipe,
    *,
    restart: bool = False,
    label: str | None = None,
    log: Callable[[str], None] | None = None,
    progress: Progress | None = None,
    cancel: CancelToken | None = None,
) -> Collected:
    """Builds once, profiles each row of `recipe.cases`, and saves one run with a sub-folder per case.

    A case that fails becomes a warning. A batch that is cancelled or killed saves nothing; called again, it
    goes on after the finished cases unless `restart`. The time limit holds for the build and for each case.
    """
    if not recipe.cases:
        raise UsageError("the recipe names no file of cases")
    recipe, plan, host = _prepare(recipe, label, Monitor(progress, cancel))
    cases = read_cases(recipe)
    folder = _folder(f"cases-{batch_key(recipe)}")
    with ExitStack() as stack, _session(folder, host, log, Monitor(progress, cancel)) as session:
        if try_lock(folder / "lock", stack) is None:
            raise CollectionError("another npu-tui is collecting these cases")
        ledger = Ledger(folder)
        session.start_clock(recipe.time_limit_s)
        session.build(recipe)
        warnings, failed = profile_cases(session, cases, ledger, restart)
        conditions = {
            f"{case.id}/{name}": case.values.get(name, "")
            for case in cases
            for name in ("shape", "dtype", "format")
            if case.id not in failed
        }
        collected = _save(session, ledger.data, recipe, plan, label, warnings, conditions)
    shutil.rmtree(folder, ignore_errors=True)
    return replace(collected, failed_cases=tuple(failed))


def _anchored(recipe: Recipe) -> Recipe:
    """With absolute paths, so that it means the same from any folder."""
    folder = os.path.abspath(os.path.expanduser(recipe.folder or os.curdir))
    cases = recipe.cases and os.path.normpath(os.path.join(folder, os.path.expanduser(recipe.cases)))
    return replace(recipe, folder=folder, cases=cases)


def _prepare(recipe: Recipe, label: str | None, monitor: Monitor) -> tuple[Recipe, Plan, Host]:
    """Refuses what can be refused before anything runs."""
    if label is not None:
        runs.check_label(label)
    monitor.step("Looking for CANN")
    host = inspect_host(cancel=monitor.cancel)
    if make_plan(recipe, host).obstacles:
        host = inspect_host(refresh=True, cancel=monitor.cancel)
    recipe = _anchored(recipe)
    plan = make_plan(recipe, host)
    if not os.path.isdir(recipe.folder or ""):
        raise UsageError(f"the working folder {recipe.folder} does not exist")
    runs.remember_recipe(recipe)
    if plan.obstacles:
        raise CollectionError(f"cannot collect: {'; '.join(plan.obstacles)}")
    # The next round must use the same profiler, or the two could not be compared.
    return replace(recipe, tool=plan.tool), plan, host


def _folder(name: str | None) -> Path:
    try:
        return collection_folder(runs.workspace_folder(), name)
    except OSError as error:
        reason = f"cannot write to the workspace: {error.strerror} (NPU_TUI_WORKSPACE moves it)"
        raise InputError(runs.workspace_folder(), reason) from error


@contextmanager
def _session(
    folder: Path, host: Host, listener: Callable[[str], None] | None, monitor: Monitor
) -> Iterator[CollectSession]:
    """Every failure inside it names the log."""
    log = CollectLog(folder / LOG, listener)
    try:
        yield CollectSession(host, log, monitor, lambda path: open_captures(path, use_cache=False))
    except Cancelled:
        log.say(f"Cancelled, and no run was saved. The log is {log.path}")
        raise
    except (CollectionError, InputError, UsageError, OSError) as error:
        log.say(f"== Failed: {error}")
        raise CollectionFailed(printable(str(error)).rstrip("."), log.path) from error


def _save(
    session: CollectSession,
    path: Path,
    recipe: Recipe,
    plan: Plan,
    label: str | None,
    warnings: Sequence[CaptureWarning],
    conditions: dict[str, str],
) -> Collected:
    host, earlier = session.host, runs.list_runs().runs
    installed = host.tools.get(plan.tool)
    session.stage("Saving")
    provenance = {
        "profiler": plan.tool,
        "profiler_version": installed.version if installed else None,
        "cann_version": host.cann_version,
        "host": socket.gethostname(),
        "commands": "\n".join(plan.commands),
        "npu_tui_version": __version__,
    }
    # Most profilers' files name no SoC, and without one there are no peaks or core counts to judge by.
    measured_with = {"soc": plan.soc or "", "warmup": "" if recipe.warm_up is None else str(recipe.warm_up)}
    # No cancel token: after a stop it is set, and the partial data is worth saving.
    run = runs.import_run(
        path,
        label=label,
        recipe=recipe,
        provenance={name: value for name, value in provenance.items() if value},
        warnings=warnings,
        conditions=measured_with | conditions,
        log=session.log.path,
    )
    if any(each.id == run.id for each in earlier):
        message = f"The data is identical to that of run {run.name}, so no new run was added."
        warnings = (*warnings, CaptureWarning("same_data", message))
    against = _against(run, [each for each in earlier if each.id != run.id])
    return Collected(run, tuple(warnings), runs.run_log(run) or session.log.path, against)


def _against(run: SavedRun, earlier: Sequence[SavedRun]) -> SavedRun | None:
    def likeness(other: SavedRun) -> tuple[bool, ...]:
        """Runs by another kind of profiler, or of other cases, seldom compare, so they come last."""
        ours, theirs = run.recipe, other.recipe
        assert ours is not None
        return (
            bool(theirs and theirs.cases) == bool(ours.cases),
            theirs is None or any({ours.tool, theirs.tool} <= set(kind) for kind in TOOLS_OF_KIND.values()),
            other.summary.kernel == run.summary.kernel,
            bool(theirs and (ours.command, ours.folder) == (theirs.command, theirs.folder)),
        )

    baseline = runs.baseline()
    if baseline and baseline.id != run.id:
        return baseline
    return max((other for other in earlier if any(likeness(other)[2:])), key=likeness, default=None)
