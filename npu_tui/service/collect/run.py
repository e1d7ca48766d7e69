"""Collecting: from a recipe to a saved run."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from npu_tui.collect.commands import recipe_environment
from npu_tui.collect.failure import StepFailed
from npu_tui.collect.full_disk import DiskFull, full_folder, is_disk_full
from npu_tui.collect.host import Host
from npu_tui.collect.log import CollectLog
from npu_tui.collect.recipes import anchored, check_recipe
from npu_tui.collect.session import CollectSession
from npu_tui.model.errors import Cancelled, CollectionError, InputError, UsageError
from npu_tui.model.language import tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.recipe import FailureKind, Recipe
from npu_tui.model.secrets import Secrets, masked_recipe
from npu_tui.model.text import printable
from npu_tui.service.collect.background import Background, start_in_background
from npu_tui.service.collect.kernel_choice import with_kernel
from npu_tui.service.collect.measured_code import hold_code, read_measured_code
from npu_tui.service.collect.planning import settle
from npu_tui.service.collect.run_maker import Collected, RunMaker, own_folder
from npu_tui.service.runs import saved_runs
from npu_tui.service.runs.reading import read_captures
from npu_tui.workspace import store
from npu_tui.workspace.collection_folders import CollectionFolder

__all__ = ["KIND", "Collected", "CollectionFailed", "collect", "start_collection"]

KIND = "collect"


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
    The run keeps the kernel's source, and any `source_files`, as they are before the build.

    It waits while another collection builds in the project. With a build, it waits for any other there.
    """
    monitor.step(tr("Looking for CANN"))
    recipe, host = _prepare(recipe, label, host, monitor, in_sweep=sweep is not None)
    with ExitStack() as stack:
        folder = stack.enter_context(own_folder(folder))
        session = stack.enter_context(_session(folder, recipe, host, log, monitor))
        if sweep is None:  # A sweep holds the project from its first trial to its last.
            held = hold_code(
                [recipe.folder or ""], session.stage, monitor, alone=build and bool(recipe.build)
            )
            session.project_locks = stack.enter_context(held)
        code = read_measured_code(recipe, source_files, in_sweep=sweep is not None)
        maker = RunMaker(session, folder, code, restart, sweep, dict(values or {}))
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
