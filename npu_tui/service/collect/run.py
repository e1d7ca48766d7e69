"""Collecting: from a recipe to a saved run."""

import shlex
import socket
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime, timezone
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from npu_tui import __version__
from npu_tui.collect.case_files import read_cases
from npu_tui.collect.cases import Ledger, batch_key, profile_cases
from npu_tui.collect.commands import recipe_environment
from npu_tui.collect.failure import StepFailed
from npu_tui.collect.folder import scratch_folder
from npu_tui.collect.full_disk import DiskFull, full_folder, is_disk_full
from npu_tui.collect.host import Host
from npu_tui.collect.log import CollectLog
from npu_tui.collect.plan import make_plan
from npu_tui.collect.process import Stop
from npu_tui.collect.recipes import anchored, check_recipe, isolated_halves
from npu_tui.collect.session import CollectSession, ProfiledData
from npu_tui.model.errors import Cancelled, CollectionError, InputError, NpuTuiError, UsageError
from npu_tui.model.language import tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.recipe import CollectFailure, FailureKind, Recipe
from npu_tui.model.secrets import Secrets, masked_recipe
from npu_tui.model.text import printable
from npu_tui.model.warnings import CaptureWarning
from npu_tui.service.collect.background import Background, start_in_background
from npu_tui.service.collect.kernel_choice import with_kernel
from npu_tui.service.collect.measured_code import MeasuredCode, hold_code, read_measured_code
from npu_tui.service.collect.planning import settle
from npu_tui.service.compare.lineage import run_to_compare
from npu_tui.service.runs import saved_runs
from npu_tui.service.runs.reading import read_captures
from npu_tui.workspace import store, unsaved
from npu_tui.workspace.disk import failures_reported
from npu_tui.workspace.record import LABEL_CHARACTERS, IsolationRuns, SavedRun
from npu_tui.workspace.unsaved import CollectionFolder

KIND = "collect"
_PRECISION = {True: "pass", False: "fail", None: ""}


class Collected(Struct, frozen=True):
    run: SavedRun
    warnings: tuple[CaptureWarning, ...]
    """The collection's own. They are also saved with the run."""
    log: Path
    against: SavedRun | None
    """What to compare it with: the baseline, or else the previous run of this application or kernel."""
    stopped: Stop | None = None
    failed_cases: tuple[str, ...] = ()

    @property
    def failure(self) -> CollectFailure | None:
        """Its check or its application failed, or it met its time limit."""
        return self.run.failure


class CollectionFailed(CollectionError):
    """A collection that started and saved nothing."""

    def __init__(self, reason: str, log: Path, kind: FailureKind = "profiler") -> None:
        super().__init__(reason, log, kind)
        self.reason, self.log, self.kind = reason, log, kind

    @property
    def is_disk_full(self) -> bool:
        return is_disk_full(self.__cause__)

    def __str__(self) -> str:
        return tr("collection failed. {reason} (The log is {log})", reason=self.reason, log=self.log)


def collect(
    recipe: Recipe,
    *,
    label: str | None = None,
    log: Callable[[str], None] | None = None,
    monitor: Monitor = UNWATCHED,
    folder: Path | None = None,
    build: bool = True,
    restart: bool = False,
    host: Host | None = None,
    sweep: str | None = None,
    values: Mapping[str, str] | None = None,
    source_files: Sequence[str] = (),
) -> Collected:
    """Builds, profiles, checks and saves, in this process. The callbacks are called on this thread.

    After cancelling or the time limit, readable data is still saved, with a warning. With none, the first
    raises Cancelled and the second CollectionFailed. A batch of cases that is cancelled or killed saves
    nothing; called again, it goes on after the finished cases unless `restart`.

    `folder` holds the log and the profiler's output, and is the caller's to remove. `build=False` skips the
    recipe's build. A run of a `sweep` keeps its `values`, and its recipe is not remembered as the last one.
    The run keeps the kernel's `source_files` as they are before the build.

    It waits while another collection builds in the project. With a build, it waits for any other there.
    """
    monitor.step(tr("Looking for CANN"))
    recipe, host = _prepare(recipe, label, host, monitor, in_sweep=sweep is not None)
    with ExitStack() as stack:
        folder = stack.enter_context(_own_folder(folder))
        session = stack.enter_context(_session(folder, recipe, host, log, monitor))
        if sweep is None:  # A sweep holds the project from its first trial to its last.
            held = hold_code(
                [recipe.folder or ""], session.stage, monitor, alone=build and bool(recipe.build)
            )
            session.project_locks = stack.enter_context(held)
        code = read_measured_code(recipe, source_files)
        maker = _RunMaker(session, folder, code, restart, sweep, dict(values or {}))
        session.time_suffices = sweep is not None
        session.start_clock(recipe.time_limit_s)
        if build:
            session.build(recipe)
        recipe = with_kernel(session, recipe, folder, in_sweep=sweep is not None)
        return maker.make(recipe, label, maker.make_halves(recipe, label))


def start_collection(recipe: Recipe, *, label: str | None = None, restart: bool = False) -> CollectionFolder:
    """`collect` in the background. Its result is a `Collected`. What can be refused is refused here."""
    recipe, host = _prepare(recipe, label, None, UNWATCHED, in_sweep=False)
    title = label or shlex.join(masked_recipe(recipe).command)
    return start_in_background(
        _work, (recipe, label, restart, host), kind=KIND, title=title, label=label, recipe=recipe
    )


def _work(order: tuple[Recipe, str | None, bool, Host], background: Background) -> Collected:
    recipe, label, restart, host = order
    collected = collect(
        recipe,
        label=label,
        log=background.log,
        monitor=background.monitor,
        folder=background.folder,
        restart=restart,
        host=host,
    )
    background.progress(tr("Saved as {name}.", name=collected.run.name))
    return collected


def _prepare(
    recipe: Recipe, label: str | None, host: Host | None, monitor: Monitor, *, in_sweep: bool
) -> tuple[Recipe, Host]:
    if label is not None and not in_sweep:  # A trial takes the next free label.
        saved_runs.check_label(label)
    check_recipe(recipe)
    try:
        recipe, host = settle(recipe, host, monitor)
    except CollectionError:  # The recipe is sound, so it need not be typed again once the host is ready.
        if not in_sweep:
            saved_runs.remember_recipe(anchored(recipe))
        raise
    if not in_sweep:
        saved_runs.remember_recipe(recipe)
    return recipe, host


@contextmanager
def _own_folder(given: Path | None, name: str | None = None) -> Iterator[Path]:
    """One that is not given is made among the unsaved collections, and stays there after a failure."""
    if given is not None:
        with failures_reported():
            given.mkdir(mode=0o700, parents=True, exist_ok=True)
        yield given
        return
    folder = unsaved.make_folder(name)
    with ExitStack() as stack:
        if unsaved.claim(folder, stack) is None:
            raise CollectionError(tr("Another npu-tui is collecting these cases."))
        try:
            yield folder
        except NpuTuiError as error:
            with suppress(InputError):
                unsaved.write_part(folder, unsaved.CollectionEnd(error.exit_code, str(error)))
            raise
        unsaved.remove_folder(folder)


@contextmanager
def _session(
    folder: Path, recipe: Recipe, host: Host, listener: Callable[[str], None] | None, monitor: Monitor
) -> Iterator[CollectSession]:
    """Every failure inside it names the log."""
    secrets = Secrets([recipe], host.environment | recipe_environment(recipe, host))
    log = CollectLog(folder / store.LOG, listener, secrets.mask)
    try:
        yield CollectSession(host, log, monitor, lambda path: read_captures(path, use_cache=False))
    except Cancelled:
        log.say(tr("Cancelled, and no run was saved. The log is {log}", log=log.path))
        raise
    except (CollectionError, InputError, UsageError, OSError) as error:
        reason = str(error)
        if is_disk_full(error) and not isinstance(error, DiskFull):
            reason = str(DiskFull(full_folder([folder])))
        log.say("== " + tr("Failed: {reason}", reason=reason))
        kind = error.failure.kind if isinstance(error, StepFailed) else "profiler"
        raise CollectionFailed(printable(secrets.mask(reason)), log.path, kind) from error


class _RunMaker(Struct):
    """Makes the runs of one build."""

    session: CollectSession
    folder: Path
    code: MeasuredCode
    restart: bool
    sweep: str | None
    values: dict[str, str]

    def make_halves(self, recipe: Recipe, label: str | None) -> IsolationRuns | None:
        halves, ids = isolated_halves(recipe), {}
        for index, (name, half) in enumerate(halves.items()):
            suffix = "-" + name.replace("_", "-")
            with self.session.part(suffix[1:], index, len(halves) + 1):
                own_label = label and saved_runs.free_label(label[: LABEL_CHARACTERS - len(suffix)] + suffix)
                ids[name] = self.make(half, own_label).run.id
            self.session.monitor.check()
            self.session.start_clock(recipe.time_limit_s)
        return IsolationRuns(**ids) if ids else None

    def make(self, recipe: Recipe, label: str | None, isolation: IsolationRuns | None = None) -> Collected:
        origin = saved_runs.RunOrigin(tensors=recipe.tensors, op=recipe.op, isolation=isolation)
        if recipe.cases:
            return self._make_batch(recipe, label, origin)
        with scratch_folder(self.folder) as scratch:
            profiled = self.session.measure(recipe, scratch)
            return self._save(
                profiled, recipe, label, origin, {"precision": _PRECISION[profiled.check_passed]}
            )

    def _make_batch(self, recipe: Recipe, label: str | None, origin: saved_runs.RunOrigin) -> Collected:
        """One run with a sub-folder per case. A case that fails becomes a warning."""
        cases = read_cases(recipe)
        # Two settings of a sweep may differ only in a source file.
        with _own_folder(None, f"cases-{batch_key(recipe, self.values)}") as folder:
            batch = profile_cases(self.session, cases, Ledger(folder), restart=self.restart)
            conditions: dict[str, str] = {}
            tensors: dict[str, str] = {}
            for case in (case for case in cases if case.id in batch.finished):
                stated = {name: case.values.get(name, "") for name in ("dtype", "format")}
                stated["shape"] = case.shape
                stated["precision"] = _PRECISION[batch.finished[case.id].check_passed]
                conditions |= {f"{case.id}/{name}": value for name, value in stated.items()}
                if case.recipe.tensors:
                    tensors[case.id] = case.recipe.tensors
            origin = replace(origin, tensors=None, case_tensors=tensors)
            return replace(
                self._save(batch.profiled, recipe, label, origin, conditions),
                failed_cases=tuple(batch.failed),
            )

    def _save(
        self,
        profiled: ProfiledData,
        recipe: Recipe,
        label: str | None,
        origin: saved_runs.RunOrigin,
        conditions: dict[str, str],
    ) -> Collected:
        host = self.session.host
        plan, began = make_plan(recipe, host), datetime.now(timezone.utc)
        installed = host.tools.get(plan.tool)
        self.session.stage(tr("Saving"))
        provenance = {
            "profiler": plan.tool,
            "profiler_version": installed.version if installed else None,
            "cann_version": host.cann_version,
            "host": socket.gethostname(),
            "commands": "\n".join(plan.commands),
            "npu_tui_version": __version__,
        }
        # Most profilers' files name no SoC, and without one there are no peaks or core counts to judge by.
        measured_with = {
            "soc": plan.soc or "",
            "warmup": "" if recipe.warm_up is None else str(recipe.warm_up),
        }
        origin = replace(
            origin,
            check_passed=profiled.check_passed,
            failure=profiled.failure,
            repeats=profiled.repeats,
            sweep=self.sweep,
            values=self.values,
            edit=self.code.edit,
        )
        # No cancel token: after a stop it is set, and the partial data is worth saving.
        run = saved_runs.import_run(
            profiled.capture,
            # Another run may have taken the label while this one was collected.
            label=label and saved_runs.free_label(label),
            recipe=recipe,
            provenance={name: value for name, value in provenance.items() if value},
            warnings=profiled.warnings,
            conditions=measured_with | conditions,
            log=self.session.log.path,
            origin=origin,
            beside=self.code.files,
        )
        warnings = profiled.warnings
        if run.saved < began:
            message = tr(
                "The data is identical to that of run {name}, so no new run was added.", name=run.name
            )
            warnings += (CaptureWarning("same_data", message),)
        log = saved_runs.run_log(run) or self.session.log.path
        against = None if self.sweep else run_to_compare(run)
        return Collected(run, warnings, log, against, profiled.stopped)
