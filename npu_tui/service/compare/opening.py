"""Opens what is to be compared or ranked, and finds the kernels in it."""

import os
from collections.abc import Iterator, Sequence
from os import PathLike

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.compare.attached import for_case
from npu_tui.analysis.compare.calls import set_up_kernels
from npu_tui.analysis.compare.conditions import Setting
from npu_tui.analysis.compare.doubts import presumed_repeats
from npu_tui.analysis.compare.pairing import Contender, Unpaired, Which, subjects_of, unpaired
from npu_tui.analysis.compare.repeats import Pooled
from npu_tui.model.capture import Capture
from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr
from npu_tui.model.progress import Monitor
from npu_tui.model.warnings import CaptureWarning
from npu_tui.readers.discovery.layout import MADE_BY_PROFILER
from npu_tui.service.runs.captures import open_captures, select_kernels
from npu_tui.service.runs.saved_runs import SavedRun, data_root, find_run, open_run


class Opened(Struct, frozen=True, eq=False):
    """Captures, and the saved run that they are, if any."""

    captures: tuple[Capture, ...]
    run: SavedRun | None = None
    path: str | None = None
    """What was opened. Cases are the sub-folders of this; by default, of the folder that holds them all."""
    name: str | None = None
    """What to call it, such as the path as it was typed."""
    case: str | None = None
    """The sub-folder of `run` that the captures were picked from."""


class RunFault(Struct, frozen=True):
    """Why a run's time must not win."""

    is_check: bool
    reason: str


class Origin(Struct, frozen=True):
    """Where a side came from."""

    name: str
    path: str
    run: str | None
    """The id of the saved run."""
    synthetic: bool


class ComparedSide(Struct, frozen=True, eq=False):
    """The baseline or the new run, with its repeats pooled."""

    which: Which
    opened: tuple[Opened, ...]
    pooled: Pooled
    set_up: tuple[Contender, ...] = ()

    def without_own_set_up(self, other: "ComparedSide") -> "ComparedSide":
        """Set-up that both sides have is compared as any kernel is."""
        shared = {each.name for each in other.pooled.contenders}
        set_up = tuple(each for each in set_up_kernels(self.pooled.contenders) if each.name not in shared)
        kept = tuple(each for each in self.pooled.contenders if each not in set_up)
        return replace(self, pooled=replace(self.pooled, contenders=kept), set_up=set_up)

    def setting(self, subject: Contender, timing: str) -> Setting:
        run = self.opened[0].run
        attached = for_case(run.conditions, subject.case) if run else {}
        if self.which == "new" and any(each.run and each.run.check_passed is False for each in self.opened):
            attached.pop("precision", None)  # A failed check decides. It is no reason to refuse.
        return Setting(subject.capture, subject.kernel, timing, attached, run.recipe if run else None)

    def fault(self, cases: set[str]) -> RunFault | None:
        runs = [
            each.run
            for each in self.opened
            if each.run and (each.run.failure or each.run.check_passed is False)
        ]
        return next(filter(None, (fault_of(run, case) for run in runs for case in sorted(cases))), None)

    @property
    def origin(self) -> Origin:
        first = self.opened[0]
        path = first.path or ""
        synthetic = any(capture.synthetic for each in self.opened for capture in each.captures)
        if first.run is None:
            return Origin(first.name or path, os.path.abspath(path), None, synthetic)
        return Origin(first.run.name, path, first.run.id, synthetic)

    def in_case(self, case: str | None) -> list[Contender]:
        """None is every case."""
        return [each for each in self.pooled.contenders if case in (None, each.case)]

    def current(self, case: str | None) -> list[Contender]:
        """Without the captures that a later one has partly replaced."""
        stale = {each.capture for each, _ in self.pooled.passed_over}
        return [each for each in self.in_case(case) if each.capture not in stale]

    @property
    def warnings(self) -> list[CaptureWarning]:
        captures = (capture for each in self.opened for capture in each.captures)
        return [
            *(warning for capture in captures for warning in capture.warnings),
            *presumed_repeats(self.pooled),
        ]

    @property
    def passed_over(self) -> Iterator[Unpaired]:
        for subject, later in self.pooled.passed_over:
            reason = tr("{earlier} is earlier than {later}", earlier=subject.capture.name, later=later.name)
            yield unpaired(subject, self.which, reason)
        for subject in self.set_up:
            yield unpaired(subject, self.which, tr("it ran only once or twice, so it is taken as set-up"))


Openable = str | PathLike[str] | SavedRun | Opened
Comparable = Openable | Sequence[Capture] | Sequence[Openable]


def open_side(side: Comparable, soc: str | None, monitor: Monitor) -> tuple[Opened, ...]:
    """Several runs or paths are repeats of one build."""
    if isinstance(side, str | PathLike | SavedRun | Opened):
        return (_open(side, soc, monitor),)
    repeats = [each for each in side if not isinstance(each, Capture)]
    captures = tuple(each for each in side if isinstance(each, Capture))
    return tuple(_open(each, soc, monitor) for each in repeats or [Opened(captures)])


def _open(source: Openable, soc: str | None, monitor: Monitor) -> Opened:
    if isinstance(source, str | PathLike):
        path = os.fspath(source)
        run = None if os.path.lexists(path) else find_run(path)
        if run is None:
            captures = open_captures(path, soc=soc, monitor=monitor)
            # What an archive holds is named as the archive was, and another's is named otherwise.
            source = Opened(captures, path=None if os.path.isfile(path) else path, name=path)
        else:
            source = run
    if isinstance(source, SavedRun):
        source = Opened(open_run(source, soc=soc, monitor=monitor), source)
    if not source.captures:
        raise UsageError(tr("a side of a comparison needs at least one capture"))
    root = str(data_root(source.run)) if source.run else source.path
    return replace(source, path=root or os.path.commonpath([each.path for each in source.captures]))


def contenders_of(side: Sequence[Opened], kernel: str | None, *, one_build: bool = False) -> list[Contender]:
    """Of the kernel with this name, or of all. With `one_build`, every capture is a repeat of one case."""
    found = []
    for index, opened in enumerate(side):
        chosen = select_kernels(opened.captures, kernel or None)
        for each in subjects_of(chosen, opened.path or "", MADE_BY_PROFILER):
            if one_build:
                found.append(replace(each, case="", repeat=f"{index}/{each.capture.path}"))
            else:
                found.append(replace(each, repeat=f"{index}/{each.repeat}"))
    return found


def fault_of(run: SavedRun, case: str) -> RunFault | None:
    """A check that failed in one case spoils that case alone."""
    failure, precision = run.failure, for_case(run.conditions, case).get("precision")
    check_failed = run.check_passed is False or (failure is not None and failure.kind == "check")
    if precision == "fail" or (check_failed and "fail" not in run.conditions.values()):
        return RunFault(
            True, failure.reason if failure and failure.kind == "check" else tr("its output is wrong")
        )
    if failure and failure.kind != "check":
        return RunFault(False, failure.reason)
    return None
