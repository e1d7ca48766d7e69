"""Opens what is to be compared or ranked, and finds the kernels in it."""

import os
from collections.abc import Sequence
from os import PathLike

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.compare.attached import for_case
from npu_tui.analysis.compare.pairing import Contender, subjects_of
from npu_tui.model.capture import Capture
from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr
from npu_tui.model.progress import Monitor
from npu_tui.readers.discovery.layout import MADE_BY_PROFILER
from npu_tui.service.captures import open_captures, select_kernels
from npu_tui.service.runs import SavedRun, data_root, find_run, open_run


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
            captures = open_captures(path, soc=soc, progress=monitor.progress, cancel=monitor.cancel)
            # What an archive holds is named as the archive was, and another's is named otherwise.
            source = Opened(captures, path=None if os.path.isfile(path) else path, name=path)
        else:
            source = run
    if isinstance(source, SavedRun):
        source = Opened(open_run(source, soc=soc, progress=monitor.progress, cancel=monitor.cancel), source)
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
