"""Everything that a report says, gathered once for every format."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING, TypeVar

from msgspec import Struct

from npu_tui.analysis.launch_groups import LaunchGroup, group_launches
from npu_tui.analysis.run import is_model
from npu_tui.analysis.tasks import TaskStats
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.sharing import in_order
from npu_tui.model.warnings import CaptureWarning, distinct
from npu_tui.service.assess.assessor import Assessor
from npu_tui.service.assess.dependencies import CriticalPath, Speedup, WhatIf, critical_path, what_if
from npu_tui.service.assess.kernel import Assessment, Rules
from npu_tui.service.assess.marks import lasting_name
from npu_tui.service.assess.measure import measure_tasks
from npu_tui.service.assess.memory import KernelMemory, kernel_memory
from npu_tui.service.runs.captures import select_kernels
from npu_tui.verdict.result import Language, Mark, Severity, severities_from

if TYPE_CHECKING:
    from npu_tui.service.assess.application import JobAssessment, RunAssessment

T = TypeVar("T")

_GATED_AT_A_TIME = 32
_PATH_UNASKED_UP_TO_EVENTS = 200_000
_LISTED = 20
_DETAILED = 3
_LEAST_SHARE_DETAILED = 0.01
_DETAILED_WHEN_SELECTED = 20


class KernelReport:
    """Each part is worked out when it is first read."""

    def __init__(self, capture: Capture, kernel: Kernel, assessor: Assessor, *, every_path: bool) -> None:
        self.capture, self.kernel = capture, kernel
        self._assessor, self._every_path = assessor, every_path
        self.what_if: WhatIf | None = None

    @cached_property
    def assessment(self) -> Assessment:
        return self._assessor.assess(self.capture, self.kernel)

    @cached_property
    def memory(self) -> KernelMemory:
        return kernel_memory(self.kernel, self.assessment.stats)

    @cached_property
    def tasks(self) -> TaskStats | None:
        return measure_tasks(self.kernel.trace) if self.kernel.trace else None

    @cached_property
    def path(self) -> CriticalPath | None:
        return self._find_path(UNWATCHED)

    def prepare(self, monitor: Monitor, *, keep: bool = True) -> None:
        """Does the slow parts at once, where they can show progress and be cancelled."""
        self.assessment = self._assessor.assess(
            self.capture, self.kernel, keep=keep, monitor=monitor.silent()
        )
        self.path = self._find_path(monitor)

    def read_once(self, monitor: Monitor) -> KernelReport:
        """A prepared copy, for those who go through all kernels. Nothing of it stays here."""
        report = KernelReport(self.capture, self.kernel, self._assessor, every_path=self._every_path)
        report.what_if = self.what_if
        report.prepare(monitor, keep=False)
        return report

    def has_finding(self, at_least: Severity, monitor: Monitor) -> bool:
        return self._assessor.has_finding(self.capture, self.kernel, at_least, monitor)

    def _find_path(self, monitor: Monitor) -> CriticalPath | None:
        trace = self.kernel.trace
        if trace is None or not (self._every_path or len(trace.events) <= _PATH_UNASKED_UP_TO_EVENTS):
            return None
        return critical_path(trace, monitor=monitor)


class ShownKernels(Struct, frozen=True):
    """What a readable report shows of one capture's kernels."""

    count: int
    """Of the rows that there would be if all were listed."""
    listed: tuple[tuple[LaunchGroup, KernelReport], ...]
    """Each with the report on its typical launch."""
    detailed: tuple[KernelReport, ...]


class Report(Struct, frozen=True):
    captures: tuple[Capture, ...]
    runs: tuple[RunAssessment | None, ...]
    """One for each capture; None unless it is a whole application's."""
    job: JobAssessment | None
    """Where the captures are the ranks of one job."""
    kernels: tuple[KernelReport, ...]
    shown: tuple[ShownKernels, ...]
    """One for each capture."""
    selected: bool
    """Only the kernels that were asked for are here."""

    @property
    def warnings(self) -> tuple[CaptureWarning, ...]:
        return distinct(warning for capture in self.captures for warning in capture.warnings)

    def of_each_run(
        self, read: Callable[[Capture, RunAssessment | None], T], monitor: Monitor
    ) -> Iterator[T]:
        """For those who go through all. A rank that is not shown is measured as it is read."""

        def of_run(index: int, monitor: Monitor) -> T:
            return read(self.captures[index], self.runs[index])

        return in_order(of_run, range(len(self.captures)), tr("Judging"), monitor)

    def first_with_finding(self, at_least: Severity, monitor: Monitor = UNWATCHED) -> str | None:
        """A run's path or a kernel's label. All kernels count, shown or not. Runs do if none was selected."""
        kernels = [each for each in self.kernels if self.selected or not each.kernel.is_set_aside]

        def path_if_found(capture: Capture, run: RunAssessment | None) -> str | None:
            findings = run.verdict.findings if run and not self.selected else ()
            is_found = any(each.severity in severities_from(at_least) for each in findings)
            return capture.path if is_found else None

        def label_if_found(each: KernelReport, monitor: Monitor) -> str | None:
            return each.kernel.label if each.has_finding(at_least, monitor.silent()) else None

        paths = self.of_each_run(path_if_found, monitor)
        labels = in_order(label_if_found, kernels, tr("Judging"), monitor, batch=_GATED_AT_A_TIME)
        return next((name for name in chain(paths, labels) if name is not None), None)


def build_report(
    captures: Sequence[Capture],
    *,
    kernel: str | None = None,
    facts: Mapping[str, float] | None = None,
    rules: Rules | None = None,
    written_in: Language | None = None,
    source: str | os.PathLike[str] | None = None,
    marks: Mapping[str, Mark | None] = {},
    changes: Sequence[Speedup] = (),
    every_path: bool = True,
    monitor: Monitor = UNWATCHED,
) -> Report:
    """Without `every_path`, a big trace's critical path is found only if `changes` need it.

    The kernels that a readable report shows are judged here, and the others when they are read.
    `marks` are remembered first.
    """
    assessor = Assessor(facts, rules, written_in, source=source)
    selected = kernel is not None
    reports = [
        KernelReport(capture, each, assessor, every_path=every_path or bool(changes))
        for capture, each in select_kernels(captures, kernel)
    ]
    if marks:
        meant = [each for each in reports if not each.kernel.is_set_aside]
        assessor.mark(*_one_kernel(meant or reports), marks)
    if changes:
        _predict(reports, changes, monitor)
    by_capture: dict[Capture, list[KernelReport]] = {capture: [] for capture in captures}
    for each in reports:
        by_capture[each.capture].append(each)
    runs, job = _assess_runs(captures, assessor, monitor)
    # Of a job, one rank is shown in full.
    unshown = job.unshown if job else set()
    shown = tuple(
        _shown([] if capture in unshown and not selected else by_capture[capture], run, selected=selected)
        for capture, run in zip(captures, runs, strict=True)
    )
    needed = [each for part in shown for each in part.detailed]
    for index, each in enumerate(needed):
        monitor.step(tr("Judging"), index / len(needed))
        each.prepare(monitor)
    return Report(tuple(captures), runs, job, tuple(reports), shown, selected)


def _one_kernel(reports: Sequence[KernelReport]) -> tuple[Capture, Kernel]:
    if len({lasting_name(each.kernel) for each in reports}) != 1:
        raise UsageError(tr("an edit is marked for one kernel: choose it with --kernel"))
    return reports[0].capture, reports[0].kernel


def _assess_runs(
    captures: Sequence[Capture], assessor: Assessor, monitor: Monitor
) -> tuple[tuple[RunAssessment | None, ...], JobAssessment | None]:
    """A report on kernels alone starts sooner without the code for whole applications."""
    if not any(capture.is_application or capture.application for capture in captures):
        return (None,) * len(captures), None
    from npu_tui.service.assess.application import assess_runs

    return assess_runs(captures, assessor, monitor)


def _predict(reports: Sequence[KernelReport], changes: Sequence[Speedup], monitor: Monitor) -> None:
    traced = [(each, each.kernel.trace) for each in reports if each.kernel.trace]
    if not traced:
        raise UsageError(tr("--what-if needs a kernel with a trace, and there is none"))
    refusals = []
    for report, trace in traced:
        try:
            report.what_if = what_if(trace, changes, monitor=monitor)
        except UsageError as refusal:
            refusals.append(refusal)
    # A change need not apply to every kernel, but one that applies to none is a mistake.
    if len(refusals) == len(traced):
        raise refusals[0]


def _shown(reports: Sequence[KernelReport], run: RunAssessment | None, *, selected: bool) -> ShownKernels:
    """The first few, which in an application are the longest. Launches asked for by name stay apart."""
    if selected:
        groups = [LaunchGroup(each.capture, [each.kernel]) for each in reports]
    else:
        groups = group_launches((each.capture, each.kernel) for each in reports)
    by_kernel = {each.kernel: each for each in reports}
    listed = tuple((group, by_kernel[group.typical]) for group in groups[:_LISTED])
    if selected:
        detailed = [group.typical for group in groups[:_DETAILED_WHEN_SELECTED]]
    else:
        detailed = _kernels_to_explain(groups, run)
    return ShownKernels(len(groups), listed, tuple(by_kernel[kernel] for kernel in detailed))


def _kernels_to_explain(groups: Sequence[LaunchGroup], run: RunAssessment | None) -> list[Kernel]:
    """Those that lead the fix list, and then those with something to judge. In a model, few under 1%."""
    groups = [group for group in groups if not group.typical.is_set_aside] or groups
    first = [group.typical for group in groups[:_DETAILED]]
    if len(groups) <= _DETAILED:
        return first
    to_fix = [fix.kernel for fix in run.fixes if fix.kernel] if run else []
    judged = (group.typical for group in groups if group.typical.counters or group.typical.trace)
    chosen = list(dict.fromkeys([*to_fix, *islice(judged, _DETAILED)]))[:_DETAILED] or first
    if run is None or not is_model(run.stats.capture):
        return chosen
    least_us = _LEAST_SHARE_DETAILED * run.split.span_us
    return [kernel for kernel in chosen if (kernel.total_us or 0) >= least_us] or chosen[:1]
