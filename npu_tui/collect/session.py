"""Carrying out a recipe: build, run the profiler, check what it wrote, merge."""

import math
import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from npu_tui.collect.check import check_data
from npu_tui.collect.commands import build_argv, command_line, recipe_environment, shell_line
from npu_tui.collect.host import Host
from npu_tui.collect.locks import hold_devices
from npu_tui.collect.log import CollectLog
from npu_tui.collect.plan import make_plan
from npu_tui.collect.process import Ended, Limits, Stop, run_program
from npu_tui.collect.profilers import PROFILERS, pypto
from npu_tui.collect.profilers.profiler import Profiler, ProfilerRun, Sign
from npu_tui.model.capture import Capture
from npu_tui.model.errors import Cancelled, CollectionError, InputError
from npu_tui.model.progress import Monitor
from npu_tui.model.recipe import Recipe
from npu_tui.model.text import printable
from npu_tui.model.warnings import CaptureWarning, distinct

_GRACE_S = 20.0
_BUILD_GRACE_S = 2.0
_RUNTIME_SIGNS = (Sign("Biu perf data loss detected", "data_loss", "the NPU lost timeline data"),)
_ERROR_LINE = re.compile(r"error\b|failed|cannot |not found", re.IGNORECASE)
_LAUNCHER = """#!{python} -IS
import os, signal
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
os.execvp({argv[0]!a}, {argv!a})
"""


class Harvest(Struct, frozen=True):
    """A readable capture."""

    folder: Path
    """Holds the profiler's output, and nothing else."""
    capture: Path
    warnings: tuple[CaptureWarning, ...]
    stopped: Stop | None


def stop_grace_s() -> float:
    """How long a profiler may parse its partial data after SIGINT."""
    with suppress(KeyError, ValueError):
        return max(0.0, float(os.environ["NPU_TUI_STOP_GRACE"]))
    return _GRACE_S


class CollectSession:
    """Its methods raise CollectionError with a clause that says why, or Cancelled."""

    def __init__(
        self, host: Host, log: CollectLog, monitor: Monitor, read: Callable[[Path], Sequence[Capture]]
    ) -> None:
        self.host, self.log, self.monitor, self.read = host, log, monitor, read
        self.limits = Limits(monitor.cancel)
        self.case: tuple[str, float | None] = ("", None)
        """Goes before each stage, with the fraction of the cases that is done."""

    def start_clock(self, time_limit_s: float | None) -> None:
        self.limits = Limits(self.monitor.cancel, time.monotonic() + (time_limit_s or math.inf))

    def stage(self, name: str) -> None:
        self.log.say(f"== {self.case[0]}{name}")
        if self.monitor.progress:
            self.monitor.progress(self.case[0] + name, self.case[1])

    def build(self, recipe: Recipe) -> None:
        if not recipe.build:
            return
        self._check_limits()
        self.stage("Building")
        self.log.say(f"$ {shell_line(build_argv(recipe.build), recipe.environment)}")
        environment = recipe_environment(recipe, self.host, on_board=False)
        ended, _ = self._run(build_argv(recipe.build), recipe, environment, _BUILD_GRACE_S)
        self._check_limits()
        if ended.status:
            raise CollectionError(f"the build failed with status {ended.status}{self._last_error()}")

    def profile(self, recipe: Recipe, scratch: Path) -> Harvest:
        """`recipe` names its profiler and folder. `scratch` is private, empty and plainly named."""
        plan = make_plan(recipe, self.host, scratch)
        profiler = PROFILERS[plan.tool]
        environment = recipe_environment(recipe, self.host, profiler.on_board)
        (_check_pypto_build if plan.tool == "pypto" else _check_application)(recipe, environment)
        first, warnings, stopped = plan.runs[0], [], None
        waited: set[int] = set()

        def on_busy(device: int) -> None:
            self._check_limits()
            if device not in waited:
                waited.add(device)
                self.stage(f"Waiting for device {device}, which another collection is using")

        with hold_devices(plan.devices, on_busy) as held:
            self._check_limits()
            for number, run in enumerate(plan.runs, 1):
                if run is not first and (stopped := stopped or self.limits.reached()):
                    warnings.append(_lost(run, "the collection was stopped before its run"))
                    continue
                self.stage("Profiling" + f", run {number} of {len(plan.runs)}" * (len(plan.runs) > 1))
                ended, signs = self._profile_once(run, profiler, recipe, environment, held)
                stopped = ended.stopped
                try:
                    warnings += self._accept(run, first, profiler, recipe) + _remarks(ended, signs, plan.tool)
                except CollectionError as failure:
                    reason = self._explain(failure, ended, signs, plan.tool)
                    if run is first:
                        raise Cancelled() if stopped == "cancelled" else CollectionError(reason) from None
                    warnings.append(_lost(run, reason))
        if stopped:
            how = "was cancelled" if stopped == "cancelled" else "reached its time limit"
            warnings.insert(
                0, CaptureWarning("stopped", f"The collection {how}, so its data may be partial.")
            )
        return Harvest(first.output, _capture_of(first, profiler), distinct(warnings), stopped)

    def _check_limits(self) -> None:
        self.monitor.check()
        if self.limits.reached():
            raise CollectionError("the time limit was reached before the profiler started")

    def _profile_once(
        self,
        run: ProfilerRun,
        profiler: Profiler,
        recipe: Recipe,
        environment: dict[str, str],
        held: list[int],
    ) -> tuple[Ended, list[Sign]]:
        run.output.mkdir(mode=0o700)
        if run.launcher:
            python = os.path.realpath(sys.executable)
            run.launcher.write_text(_LAUNCHER.format(python=python, argv=list(recipe.command)))
            run.launcher.chmod(0o700)
        self.log.say(f"$ {command_line(run, recipe, profiler.on_board)}")
        return self._run(run.argv, recipe, environment, stop_grace_s(), profiler, held)

    def _run(
        self,
        argv: Sequence[str],
        recipe: Recipe,
        environment: dict[str, str],
        grace_s: float,
        profiler: Profiler | None = None,
        held: Sequence[int] = (),
    ) -> tuple[Ended, list[Sign]]:
        known = (*profiler.signs, *_RUNTIME_SIGNS) if profiler else ()
        seen: set[Sign] = set()
        stopping = False

        def watch(text: str) -> None:
            seen.update(sign for sign in known if sign not in seen and re.search(sign.pattern, text))

        def on_output(chunk: bytes) -> None:
            nonlocal stopping
            watch(self.log.feed(chunk))
            if not stopping and (stop := self.limits.reached()):
                stopping = True
                self.stage(f"Stopping ({stop}), within {grace_s:g} s")

        self.log.recent.clear()
        ended = run_program(
            argv,
            folder=recipe.folder or os.curdir,
            environment=environment,
            on_output=on_output,
            limits=self.limits,
            grace_s=grace_s,
            # A build gets a pipe: on a terminal it would start pagers and redraw its lines.
            terminal=profiler is not None,
            held=held,
        )
        watch(self.log.finish())
        return ended, [sign for sign in known if sign in seen]

    def _accept(
        self, run: ProfilerRun, first: ProfilerRun, profiler: Profiler, recipe: Recipe
    ) -> list[CaptureWarning]:
        """Reads a run's data, and folds it into the first run's."""
        self.stage("Checking the data")
        try:
            captures = self.read(_capture_of(run, profiler))
        except InputError as error:
            reason = error.reason.partition("; ")[0].rstrip(".")
            raise CollectionError(f"its output cannot be read ({reason})") from error
        wanted = None if profiler.name == "pypto" else recipe.kernel
        warnings = check_data(captures, wanted, profiler.gives(run.metrics))
        if run is not first and profiler.merge:
            ours, theirs = (sorted(each.output.glob(profiler.result)) for each in (first, run))
            if len(ours) != len(theirs):
                raise CollectionError("it started other processes than the first run")
            for kept, other in zip(ours, theirs, strict=True):
                warnings += profiler.merge(kept, other, run.metrics)
        return warnings

    def _explain(self, failure: CollectionError, ended: Ended, signs: list[Sign], tool: str) -> str:
        if ended.stopped:
            how = "it was cancelled" if ended.stopped == "cancelled" else "the time limit was reached"
            return f"{how}, and {failure}"
        causes = [sign.meaning for sign in signs] or [f"{tool} exited with status {ended.status}"]
        return f"{causes[0]}, and {failure}{self._last_error()}"

    def _last_error(self) -> str:
        line = next((line for line in reversed(self.log.recent) if _ERROR_LINE.search(line)), None)
        return f"; it said: {line.strip()[:200]}" if line else ""


def _capture_of(run: ProfilerRun, profiler: Profiler) -> Path:
    found = list(run.output.glob(profiler.result))
    if not found:
        raise CollectionError("it wrote no data")
    return found[0] if len(found) == 1 else run.output


def _remarks(ended: Ended, signs: list[Sign], tool: str) -> list[CaptureWarning]:
    """On a run that has data. A stopped application has not failed, whatever the profiler says."""
    warnings = [
        CaptureWarning(sign.code, f"While collecting, {sign.meaning}.")
        for sign in signs
        if not (ended.stopped and sign.code == "application_failed")
    ]
    if ended.status and not ended.stopped and not warnings:
        warnings.append(CaptureWarning("profiler_status", f"{tool} exited with status {ended.status}."))
    return warnings


def _lost(run: ProfilerRun, reason: str) -> CaptureWarning:
    return CaptureWarning(
        "metrics_lost", f"{', '.join(run.metrics)} could not be collected: {printable(reason)}."
    )


def _check_application(recipe: Recipe, environment: dict[str, str]) -> None:
    program = recipe.command[0]
    beside = os.path.join(recipe.folder or os.curdir, program)
    if shutil.which(beside if "/" in program else program, path=environment.get("PATH")):
        return
    if os.path.isdir(beside):
        raise CollectionError(f"{program} is a folder; for a PyPTO build, choose the profiler pypto")
    if shutil.which(beside):
        raise CollectionError(f"{program} is not on PATH; write ./{program}")
    raise CollectionError(f"{program} {'is not executable' if os.path.exists(beside) else 'was not found'}")


def _check_pypto_build(recipe: Recipe, environment: dict[str, str]) -> None:
    """The script drops a name that it does not know, without a word."""
    try:
        names = [kernel.name for kernel in pypto.list_kernels(pypto.build_folder(recipe))]
    except InputError as error:
        raise CollectionError(str(error)) from error
    if unknown := [name for name in pypto.chosen_kernels(recipe) if name not in names]:
        raise CollectionError(f"the build has no kernel {unknown[0]}, only {', '.join(names[:8])}")
