"""Carrying out a recipe: build, run the profiler, check and merge its data, and test the kernel's output."""

import math
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from npu_tui.collect.check import check_data
from npu_tui.collect.commands import command_line, recipe_environment, script_argv, script_line
from npu_tui.collect.failure import StepFailed
from npu_tui.collect.folder import file_under
from npu_tui.collect.full_disk import FULL_DISK_WORDS, DiskFull, full_folder
from npu_tui.collect.host import Host
from npu_tui.collect.locks import hold_devices
from npu_tui.collect.log import CollectLog
from npu_tui.collect.outcome import ProfilerEnd, stop_warning
from npu_tui.collect.plan import Plan, make_plan
from npu_tui.collect.process import Ended, Limits, run_program
from npu_tui.collect.profiled import ProfiledData, capture_of, cut_short, metrics_lost
from npu_tui.collect.profilers import PROFILERS
from npu_tui.collect.profilers.profiler import Profiler, ProfilerRun
from npu_tui.collect.signs import RUNTIME_SIGNS, SignWatch, telling_line
from npu_tui.model.capture import Capture
from npu_tui.model.errors import Cancelled, CollectionError, InputError
from npu_tui.model.language import in_english, tr
from npu_tui.model.progress import Monitor
from npu_tui.model.recipe import CollectFailure, Recipe
from npu_tui.model.warnings import CaptureWarning, distinct

_GRACE_S = 20.0
_SCRIPT_GRACE_S = 2.0
_OWN_LOG_BYTES = 32 << 10
_LAUNCHER = """#!{python} -IS
import os, signal
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
os.execvp({argv[0]!a}, {argv!a})
"""


def stop_grace_s() -> float:
    """How long a profiler may parse its partial data after SIGINT."""
    with suppress(KeyError, ValueError):
        return max(0.0, float(os.environ["NPU_TUI_STOP_GRACE"]))
    return _GRACE_S


class CollectSession:
    """Its methods raise StepFailed, DiskFull or Cancelled."""

    def __init__(
        self, host: Host, log: CollectLog, monitor: Monitor, read: Callable[[Path], Sequence[Capture]]
    ) -> None:
        self.host, self.log, self.monitor, self.read = host, log, monitor, read
        self.limits = Limits(monitor)
        self.time_suffices = False
        """Data with a duration and no counters is accepted."""
        self.project_locks: Sequence[int] = ()
        """Each program keeps them, so that they last even if this process is killed before it."""
        self._parts: list[tuple[str, int, int]] = []
        self._said_disk_full = False

    def start_clock(self, time_limit_s: float | None) -> None:
        self.limits = Limits(self.monitor, time.monotonic() + (time_limit_s or math.inf))

    @contextmanager
    def part(self, name: str, index: int, count: int) -> Iterator[None]:
        """One of several cases or repeats. Its name goes before each stage."""
        self._parts.append((name, index, count))
        try:
            yield
        finally:
            self._parts.pop()

    def stage(self, name: str) -> None:
        text = ": ".join((*(part for part, _, _ in self._parts), name))
        fraction = None
        for _, index, count in reversed(self._parts):
            fraction = (index + (fraction or 0)) / count
        self.log.say(f"== {text}")
        if self.monitor.progress:
            self.monitor.progress(text, fraction)

    def build(self, recipe: Recipe) -> None:
        if not recipe.build:
            return
        self._check_limits()
        self.stage(tr("Building"))
        ended = self._run_script(recipe.build, recipe)
        self._check_limits()
        if ended.status:
            self._check_disk(recipe)
            reason = tr("The build failed with status {status}.", status=ended.status)
            raise StepFailed("build", reason, telling_line(self.log.recent))

    def measure(self, recipe: Recipe, scratch: Path) -> ProfiledData:
        """`recipe` names its profiler and folder. `scratch` is private, empty and plainly named."""
        plan = make_plan(recipe, self.host, scratch)
        profiler = PROFILERS[plan.tool]
        if fault := profiler.target_fault(recipe, recipe_environment(recipe, self.host, profiler)):
            raise StepFailed("application", fault)
        waited: set[int] = set()

        def on_busy(device: int) -> None:
            self._check_limits()
            if device not in waited:
                waited.add(device)
                self.stage(
                    tr("Waiting for device {device}, which another collection is using", device=device)
                )

        with hold_devices(plan.devices, on_busy) as held:
            if (recipe.repeat or 1) > 1:
                profiled = self._repeat(recipe, plan, held, scratch / "repeats")
            else:
                profiled = self._profile(recipe, plan, held)
            return self._checked(profiled, recipe, profiler, held)

    def _repeat(self, recipe: Recipe, plan: Plan, held: list[int], folder: Path) -> ProfiledData:
        """It ends at the first repeat that is stopped or fails. Those before it are kept."""
        count = recipe.repeat or 1
        whole = ProfiledData(folder=folder, capture=folder, repeats=0)
        while whole.repeats < count and not (whole.stopped or whole.failure):
            number = whole.repeats + 1
            try:
                with self.part(
                    tr("Repeat {number} of {count}", number=number, count=count), number - 1, count
                ):
                    one = self._profile(recipe, plan, held)
            except (StepFailed, Cancelled) as error:
                if number == 1:
                    raise
                whole = cut_short(whole, error)
                break
            if one.stopped == "cancelled" and number > 1:
                whole = cut_short(whole, Cancelled())
                break
            file_under(one.folder, folder / f"repeat-{number}")
            for run in plan.runs[1:]:
                shutil.rmtree(run.output, ignore_errors=True)
            warnings = distinct(whole.warnings + one.warnings)
            whole = replace(one, folder=folder, capture=folder, warnings=warnings, repeats=number)
            self.start_clock(recipe.time_limit_s)
        if whole.repeats == count:
            return whole
        with in_english():
            message = tr("Only {made} of {count} repeats were measured.", made=whole.repeats, count=count)
        return replace(whole, warnings=(*whole.warnings, CaptureWarning("repeats_missing", message)))

    def _profile(self, recipe: Recipe, plan: Plan, held: list[int]) -> ProfiledData:
        profiler, first = PROFILERS[plan.tool], plan.runs[0]
        warnings, stopped, failure = [], None, None
        self._check_limits()
        for number, run in enumerate(plan.runs, 1):
            if run is not first and (stopped := stopped or self.limits.reached()):
                warnings.append(metrics_lost(run, None))
                continue
            of_several = tr("Profiling, run {number} of {count}", number=number, count=len(plan.runs))
            self.stage(of_several if len(plan.runs) > 1 else tr("Profiling"))
            end = self.start_profiler(run, profiler, recipe, held)
            stopped = end.stopped
            if self._said_disk_full or (end.status and not stopped):
                self._check_disk(recipe, run.output)
            try:
                warnings += self._accept(run, first, profiler, recipe) + end.warnings()
                failure = failure or end.failure()
            except CollectionError as lack:
                self._check_disk(recipe, run.output)
                if run is not first:
                    warnings.append(metrics_lost(run, end.explain(lack)))
                elif stopped == "cancelled":
                    raise Cancelled from None
                else:
                    raise end.explain(lack, recipe.kernel) from None
        return ProfiledData(
            folder=first.output,
            capture=capture_of(first, profiler),
            warnings=distinct((stop_warning(stopped), *warnings) if stopped else warnings),
            stopped=stopped,
            failure=failure,
        )

    def _checked(
        self, profiled: ProfiledData, recipe: Recipe, profiler: Profiler, held: list[int]
    ) -> ProfiledData:
        """The check sees the profiler's device, which is still held. One that did not end has not passed."""
        if not recipe.check or profiled.failure:
            return profiled
        ended = Ended(None, profiled.stopped)
        if not profiled.stopped:
            self.start_clock(recipe.time_limit_s)
            self.stage(tr("Checking the kernel's output"))
            ended = self._run_script(recipe.check, recipe, profiler, held)
        if ended.status == 0 and not ended.stopped:
            return replace(profiled, check_passed=True)
        if not ended.stopped:
            self._check_disk(recipe)
        with in_english():
            if ended.stopped:
                failure = CollectFailure("check", tr("The check was stopped before it passed."))
            else:
                reason = tr("The check failed with status {status}.", status=ended.status)
                failure = StepFailed("check", reason, telling_line(self.log.recent)).failure
        warnings = (CaptureWarning("check_failed", failure.reason), *profiled.warnings)
        return replace(
            profiled, check_passed=False, failure=failure, warnings=warnings, stopped=ended.stopped
        )

    def _check_disk(self, recipe: Recipe, *written: Path) -> None:
        """After a program failed. A compiler removes what it could not finish, so only its words may tell."""
        temporary = recipe_environment(recipe, self.host).get("TMPDIR", "/tmp")
        folder = full_folder((*written, recipe.folder or os.curdir, temporary))
        if folder or self._said_disk_full:
            raise DiskFull(folder)

    def _check_limits(self) -> None:
        self.monitor.check()
        if self.limits.reached():
            raise StepFailed("time_limit", tr("The time limit was reached before the profiler started."))

    def _run_script(
        self, script: str, recipe: Recipe, profiler: Profiler | None = None, held: Sequence[int] = ()
    ) -> Ended:
        self.log.say(f"$ {script_line(script, recipe, profiler)}")
        return self._run(script_argv(script), recipe, profiler, held)

    def start_profiler(
        self, run: ProfilerRun, profiler: Profiler, recipe: Recipe, held: list[int]
    ) -> ProfilerEnd:
        run.output.mkdir(mode=0o700)
        if run.launcher:
            python = os.path.realpath(sys.executable)
            run.launcher.write_text(_LAUNCHER.format(python=python, argv=list(recipe.command)))
            run.launcher.chmod(0o700)
        self.log.say(f"$ {command_line(run, recipe, profiler)}")
        watch = SignWatch((*profiler.signs, *RUNTIME_SIGNS))
        ended = self._run(run.argv, recipe, profiler, held, watch)
        for path in run.output.glob(profiler.own_logs) if profiler.own_logs else ():
            self.log.say("== " + tr("The end of {file}", file=path.name))
            with suppress(OSError), path.open("rb") as file:
                file.seek(max(0, path.stat().st_size - _OWN_LOG_BYTES))
                watch.read(self.log.feed(file.read(_OWN_LOG_BYTES)) + self.log.finish())
        return ProfilerEnd(profiler, run.output, ended.status, ended.stopped, watch, tuple(self.log.recent))

    def _run(
        self,
        argv: Sequence[str],
        recipe: Recipe,
        profiler: Profiler | None,
        held: Sequence[int],
        watch: SignWatch | None = None,
    ) -> Ended:
        """With `watch`, it is the profiler itself. Without, it is a build or a check."""
        grace_s = stop_grace_s() if watch else _SCRIPT_GRACE_S
        stopping = self._said_disk_full = False

        def read(text: str) -> None:
            if FULL_DISK_WORDS.search(text):
                self._said_disk_full = True
            if watch:
                watch.read(text)

        def on_output(chunk: bytes) -> None:
            nonlocal stopping
            read(self.log.feed(chunk))
            if not stopping and self.limits.reached():
                stopping = True
                self.stage(tr("Stopping, within {seconds} s", seconds=f"{grace_s:g}"))

        self.log.recent.clear()
        ended = run_program(
            argv,
            folder=recipe.folder or os.curdir,
            environment=recipe_environment(recipe, self.host, profiler),
            on_output=on_output,
            limits=self.limits,
            grace_s=grace_s,
            # A build gets a pipe: on a terminal it would start pagers and redraw its lines.
            terminal=watch is not None,
            held=(*held, *self.project_locks),
        )
        read(self.log.finish())
        return ended

    def _accept(
        self, run: ProfilerRun, first: ProfilerRun, profiler: Profiler, recipe: Recipe
    ) -> list[CaptureWarning]:
        """Reads a run's data, and folds it into the first run's."""
        self.stage(tr("Checking the data"))
        try:
            captures = self.read(capture_of(run, profiler))
        except InputError as error:
            reason = error.reason.partition("; ")[0].rstrip(".")
            raise CollectionError(tr("The output cannot be read ({reason}).", reason=reason)) from error
        # Names in a build were checked against the build, and need not be the names of its symbols.
        wanted = None if profiler.built_kernels else recipe.kernel
        warnings = check_data(captures, wanted, profiler.gives(run.metrics), time_suffices=self.time_suffices)
        if run is not first and profiler.merge:
            ours, theirs = (sorted(each.output.glob(profiler.result)) for each in (first, run))
            if len(ours) != len(theirs):
                raise CollectionError(tr("It started other processes than the first run."))
            for kept, other in zip(ours, theirs, strict=True):
                warnings += profiler.merge(kept, other, run.metrics)
        return warnings
