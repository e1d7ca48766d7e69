"""Opens what is to be compared or ranked, and measures it for the judge."""

import os
from collections.abc import Mapping, Sequence
from os import PathLike

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.analysis.benchmark.roles import as_whole_runs, may_be_work
from npu_tui.analysis.compare.attached import for_case
from npu_tui.analysis.compare.conditions import RunSetup
from npu_tui.analysis.compare.measured import (
    MeasuredRun,
    RunFault,
    measure_launches,
    pool_launches,
    recording_of,
    steady_part,
)
from npu_tui.analysis.compare.pairing import grouped, place_of
from npu_tui.analysis.compare.repeats import pool_repeats
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.secrets import masked_recipe
from npu_tui.readers.discovery.layout import MADE_BY_PROFILER
from npu_tui.service.compare.swept_drift import SweptDrifts
from npu_tui.service.runs.captures import open_captures, select_kernels
from npu_tui.service.runs.names import run_with_id, saved_run_named
from npu_tui.service.runs.packed import path_in_pack
from npu_tui.service.runs.saved_runs import SavedRun, data_root, open_run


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
    conditions: Mapping[str, str] = {}
    """Those that a file beside the captures states. A saved run has its own."""


class Origin(Struct, frozen=True):
    """Where a run came from."""

    name: str
    path: str
    run: str | None
    """The id of the saved run."""
    synthetic: bool


class OpenRun(Struct, frozen=True, eq=False):
    """What a run measured, beside the data that explains it."""

    repeats: tuple[Opened, ...]
    measured: MeasuredRun
    launches: list[tuple[Capture, Kernel]]
    """By the `key` of a measured kernel."""

    @property
    def origin(self) -> Origin:
        first = self.repeats[0]
        path = first.path or ""
        synthetic = any(capture.synthetic for capture in self.captures)
        if first.run is None:
            return Origin(first.name or path, os.path.abspath(path), None, synthetic)
        return Origin(first.run.name, path, first.run.id, synthetic)

    @property
    def captures(self) -> list[Capture]:
        found: list[Capture] = []
        for opened in self.repeats:
            found += opened.captures
        return found


Openable = str | PathLike[str] | SavedRun | Opened
Comparable = Openable | Sequence[Capture] | Sequence[Openable]


def open_repeats(source: Comparable, soc: str | None, monitor: Monitor) -> tuple[Opened, ...]:
    """Several runs or paths are repeats of one build."""
    if isinstance(source, str | PathLike | SavedRun | Opened):
        return (_open(source, soc, monitor),)
    repeats = [each for each in source if not isinstance(each, Capture)]
    captures = tuple(each for each in source if isinstance(each, Capture))
    return tuple(_open(each, soc, monitor) for each in repeats or [Opened(captures)])


def _open(source: Openable, soc: str | None, monitor: Monitor) -> Opened:
    if isinstance(source, str | PathLike):
        source = saved_run_named(source) or _open_path(os.fspath(source), soc, monitor)
    if isinstance(source, SavedRun):
        source = Opened(open_run(source, soc=soc, monitor=monitor), source)
    if not source.captures:
        raise UsageError(tr("a run of a comparison needs at least one capture"))
    root = str(data_root(source.run)) if source.run else source.path
    return replace(source, path=root or os.path.commonpath([each.path for each in source.captures]))


def _open_path(path: str, soc: str | None, monitor: Monitor) -> Opened:
    captures = open_captures(path, soc=soc, monitor=monitor)
    # What an archive holds is named as the archive was, and another's is named otherwise.
    return Opened(captures, path=None if os.path.isfile(path) else path, name=path)


def some_kernels(capture: Capture, kernels: Sequence[Kernel]) -> Opened:
    """As a run of their own. The rest of the capture, and its gaps, are none of theirs."""
    alone = tuple(replace(kernel, role=None) for kernel in kernels)
    return Opened((replace(capture, kernels=alone, devices=(), application=None),))


def measure_run(
    repeats: Sequence[Opened],
    kernel: str | None,
    drifts: SweptDrifts,
    *,
    one_build: bool = False,
    whole_run: bool = False,
    monitor: Monitor = UNWATCHED,
) -> OpenRun:
    """Of the kernel with this name, or of all. With `one_build`, every capture is a repeat of one case.

    With `whole_run`, a benchmark's harness counts as its kernel does.
    """
    kernels = []
    launches: list[tuple[Capture, Kernel]] = []
    faults: dict[str, RunFault] = {}
    for index, opened in enumerate(repeats):
        captures = as_whole_runs(opened.captures) if whole_run else opened.captures
        steps = dict(map(steady_part, captures))
        chosen = grouped(select_kernels(list(steps), kernel or None), lambda each: each[0])
        for capture, held in chosen.items():
            case, repeat = place_of(capture.path, opened.path or "", MADE_BY_PROFILER)
            if one_build:
                case, repeat = "", capture.path
            own, own_case = _own_record(opened, capture, case)
            if fault := _fault(own, own_case):
                faults.setdefault(case, fault)
            setup = _setup(own, capture, own_case)
            recording = recording_of(capture, steps[capture], case, f"{index}/{repeat}", setup)
            pools = pool_launches(_as_chosen([each for _, each in held]))
            for pool in monitor.along(pools, tr("Comparing")):
                in_each_call = may_be_work(pool[0], capture)
                measured, typical = measure_launches(pool, recording, len(launches), may_be_work=in_each_call)
                kernels.append(measured)
                launches.append((capture, typical))
    run = repeats[0].run
    pooled = replace(pool_repeats(kernels), faults=faults, drift=drifts.for_run(run) if run else None)
    return OpenRun(tuple(repeats), pooled, launches)


def _own_record(opened: Opened, capture: Capture, case: str) -> tuple[Opened, str]:
    """A run among other captures, such as a pack in a folder, keeps its record and its own cases."""
    if opened.run or (run := run_with_id(capture.run_id)) is None:
        return opened, case
    root = str(data_root(run))
    if run.unpacked_in and not capture.path.startswith(run.unpacked_in):
        root = path_in_pack(run.id, root)
    return replace(opened, run=run), place_of(capture.path, root, MADE_BY_PROFILER)[0]


def _as_chosen(kernels: list[Kernel]) -> list[Kernel]:
    """A user who picks only kernels of the harness means them."""
    if all(kernel.is_set_aside for kernel in kernels):
        return [replace(kernel, role=None) for kernel in kernels]
    return kernels


def _setup(opened: Opened, capture: Capture, case: str) -> RunSetup:
    run = opened.run
    setup = RunSetup(provenance=capture.provenance, synthetic=capture.synthetic, attached=opened.conditions)
    if run:
        setup = replace(
            setup, attached=for_case(run.conditions, case), check_failed=run.check_passed is False
        )
    if run and run.recipe:
        from npu_tui.collect.profilers import empties_l2  # It takes 40 ms, and paths do not need it.

        setup = replace(setup, recipe=masked_recipe(run.recipe), l2_emptied=empties_l2(run.recipe))
    return setup


def _fault(opened: Opened, case: str) -> RunFault | None:
    """A check that failed in one case spoils that case alone."""
    run, wrong = opened.run, tr("its output is wrong")
    if run is None:
        return RunFault(True, wrong) if opened.conditions.get("precision") == "fail" else None
    failure, check_failed = run.failure, run.check_passed is False
    if failure and failure.kind == "check":
        check_failed, wrong = True, failure.reason
    if for_case(run.conditions, case).get("precision") == "fail":
        return RunFault(True, wrong)
    if check_failed and "fail" not in run.conditions.values():
        return RunFault(True, wrong)
    if failure and failure.kind != "check":
        return RunFault(False, failure.reason)
    return None
