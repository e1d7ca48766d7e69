"""What an application launches, and which of it the user means to measure."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.benchmark.find import Benchmark, benchmark_in, find_benchmark
from npu_tui.analysis.benchmark.names import read_name
from npu_tui.analysis.benchmark.program import Program
from npu_tui.collect.failure import StepFailed
from npu_tui.collect.folder import scratch_folder
from npu_tui.collect.kernel_alone import binary_filter, launches_to_skip, rivals_of
from npu_tui.collect.outcome import NoKernelMatched
from npu_tui.collect.plan import make_plan
from npu_tui.collect.profilers import PROFILERS
from npu_tui.collect.session import CollectSession
from npu_tui.model.application import LaunchRole
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.errors import Cancelled, UsageError
from npu_tui.model.language import tr
from npu_tui.model.recipe import CollectFailure, Recipe

_NO_SUCH_KERNEL = "npu_tui_lists_kernels"
_FOLDER = "listing"


class LaunchedKernel(Struct, frozen=True):
    """All launches that one filter stands for."""

    filter: str
    """What `--kernel` takes."""
    launches: int
    duration_us: float | None = None
    """The median."""
    role: LaunchRole | None = None
    """None if the application is no benchmark."""


class Launched(Struct, frozen=True):
    kernels: tuple[LaunchedKernel, ...] = ()
    """The likeliest first."""
    is_plain: bool = False
    """The first is the user's, and its filter reaches it."""
    skipped: int = 0
    """Launches to pass over, because the filter matches one of them too."""
    autotunes: bool = False


def find_launched(session: CollectSession, recipe: Recipe, folder: Path) -> Launched:
    """Runs the application once, or twice if the first profiler fails. Empty if neither can tell."""
    bare = replace(
        recipe, kernel=None, metrics=(), options=(), launches=None, warm_up=None, check=None, repeat=None
    )
    on_board = PROFILERS[make_plan(recipe, session.host).tool].on_board
    ways = [replace(bare, tool="simulator", kernel=_NO_SUCH_KERNEL)]
    if on_board:
        # msprof also tells times and shapes. msopprof only logs the names that its filter passes over.
        ways = [replace(bare, tool="msprof"), replace(bare, tool="msopprof", kernel=_NO_SUCH_KERNEL)]
    for way in ways:
        if not _can_run(way, session):
            continue
        try:
            with session.part(tr("Finding the kernel"), 0, 1):
                captures, failure = _captures(session, way, folder)
            _check_reached([kernel for capture in captures for kernel in capture.kernels], failure)
            return _from_captures(captures)
        except NoKernelMatched as missed:
            if missed.cause.kind != "profiler":
                _check_reached([Kernel(name=name) for name in set(missed.launched)], missed.cause)
            return _from_names(missed.launched)
        except StepFailed as error:
            if error.failure.kind != "profiler":
                raise
    return Launched()


def _check_reached(kernels: list[Kernel], failure: CollectFailure | None) -> None:
    """An application that ended early, as when its kernel does not compile, has shown only its set-up."""
    names = map(read_name, kernels)
    if failure and not any(name.author in ("user", "unknown") and not name.chore for name in names):
        raise StepFailed(failure.kind, failure.reason)


def _can_run(recipe: Recipe, session: CollectSession) -> bool:
    try:
        return not make_plan(recipe, session.host).obstacles
    except UsageError:
        return False


def _captures(
    session: CollectSession, recipe: Recipe, folder: Path
) -> tuple[Sequence[Capture], CollectFailure | None]:
    """Its data is never kept: it would be taken for the collection's."""
    time_sufficed, session.time_suffices = session.time_suffices, True
    session.start_clock(recipe.time_limit_s)
    with scratch_folder(folder) as scratch:
        try:
            (scratch / _FOLDER).mkdir(mode=0o700)
            data = session.measure(recipe, scratch / _FOLDER)
            if data.stopped == "cancelled":
                raise Cancelled
            return session.read(data.capture), data.failure
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            session.time_suffices = time_sufficed
            session.start_clock(recipe.time_limit_s)


def _from_captures(captures: Sequence[Capture]) -> Launched:
    """Of several processes, the busiest stands for the application."""
    capture = max(captures, key=lambda each: sum(kernel.launches for kernel in each.kernels))
    benchmark = find_benchmark(capture)
    launched, meant = _listed(capture.kernels, benchmark)
    if rivals := meant and rivals_of(meant[0], [each for each in capture.kernels if each not in meant]):
        counts = [launches_to_skip(kernel, capture, rivals) for kernel in meant]
        reached = [count for count in counts if count is not None]
        return replace(launched, is_plain=bool(reached), skipped=min(reached, default=0))
    return launched


def _from_names(names: Sequence[str]) -> Launched:
    distinct, order, counts = np.unique(names, return_inverse=True, return_counts=True)
    kernels = [Kernel(name=str(name), launches=int(n)) for name, n in zip(distinct, counts, strict=True)]
    launched, meant = _listed(kernels, benchmark_in(Program(kernels, order.astype(np.int32))))
    if rivals := meant and rivals_of(meant[0], [each for each in kernels if each not in meant]):
        own = {kernel.name for kernel in meant}
        first = next(name for name in names if name in own or name in rivals)
        return replace(launched, is_plain=first in own)
    return launched


def _listed(kernels: Sequence[Kernel], benchmark: Benchmark | None) -> tuple[Launched, list[Kernel]]:
    """With the kernels that the user means, if that is plain."""
    by_filter: dict[str, list[Kernel]] = {}
    for kernel in kernels:
        if kernel.runs_on_cores and (wanted := binary_filter(kernel)):
            by_filter.setdefault(wanted, []).append(kernel)
    roles = benchmark.roles if benchmark else {}
    groups = sorted(by_filter.items(), key=lambda group: _unlikeliness(group[1], roles))
    entries = tuple(_entry(wanted, members, roles) for wanted, members in groups)
    if not groups:
        return Launched(), []
    meant = groups[0][1]
    if benchmark and entries[0].role == LaunchRole.TESTED:
        is_plain = benchmark.is_plain
        meant = [kernel for kernel in meant if kernel in benchmark.tested]
    else:
        is_plain = _is_the_only_work([members[0] for _, members in groups])
    autotunes = bool(benchmark and benchmark.autotunes)
    return Launched(entries, is_plain, autotunes=autotunes), meant if is_plain and not autotunes else []


def _unlikeliness(members: list[Kernel], roles: dict[Kernel, LaunchRole]) -> tuple[float, ...]:
    name = read_name(members[0])
    return (
        min(roles.get(kernel, len(LaunchRole)) for kernel in members),
        name.chore is not None,
        name.author != "user",
        -sum(kernel.total_us or 0 for kernel in members),
        -sum(kernel.launches for kernel in members),
    )


def _entry(wanted: str, members: list[Kernel], roles: dict[Kernel, LaunchRole]) -> LaunchedKernel:
    durations_us = np.concatenate([kernel.durations_us for kernel in members])
    return LaunchedKernel(
        wanted,
        sum(kernel.launches for kernel in members),
        float(np.median(durations_us)) if len(durations_us) else None,
        min((roles[kernel] for kernel in members if kernel in roles), default=None),
    )


def _is_the_only_work(kernels: list[Kernel]) -> bool:
    """Of the first: it is alone, or the user's only kernel in a program that has no model's layers."""
    first, *others = map(read_name, kernels)
    has_rival = any(name.layer or (name.author == "user" and not name.chore) for name in others)
    return not others or (first.author == "user" and not first.chore and not has_rival)
