"""Everything that a report says, gathered once for every format."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from npu_tui.analysis.tasks import TaskStats
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.errors import UsageError
from npu_tui.model.progress import CancelToken, Monitor, Progress
from npu_tui.model.warnings import CaptureWarning, distinct
from npu_tui.service.application import RunAssessment, assess_run
from npu_tui.service.assess import Assessment, Rules, assess
from npu_tui.service.captures import select_kernels
from npu_tui.service.dependencies import CriticalPath, Speedup, WhatIf, critical_path, what_if
from npu_tui.service.measure import measure_tasks
from npu_tui.service.memory import KernelMemory, kernel_memory
from npu_tui.verdict.result import SEVERITIES, Severity

_PATH_UNASKED_UP_TO_EVENTS = 200_000


class KernelReport(Struct, frozen=True):
    capture: Capture
    assessment: Assessment
    memory: KernelMemory
    tasks: TaskStats | None
    path: CriticalPath | None
    what_if: WhatIf | None

    @property
    def kernel(self) -> Kernel:
        return self.assessment.stats.kernel


class Report(Struct, frozen=True):
    captures: tuple[Capture, ...]
    runs: tuple[RunAssessment | None, ...]
    """One for each capture; None unless it is a whole application's."""
    kernels: tuple[KernelReport, ...]
    selected: bool
    """Only the kernels that were asked for are here."""

    @property
    def warnings(self) -> tuple[CaptureWarning, ...]:
        return distinct(warning for capture in self.captures for warning in capture.warnings)

    def count_findings(self, at_least: Severity) -> int:
        """Of the kernels and, unless some were selected, of the runs."""
        verdicts = [each.assessment.verdict for each in self.kernels]
        verdicts += [run.verdict for run in self.runs if run and not self.selected]
        counted = SEVERITIES[SEVERITIES.index(at_least) :]
        return sum(finding.severity in counted for verdict in verdicts for finding in verdict.findings)


def build_report(
    captures: Sequence[Capture],
    *,
    kernel: str | None = None,
    facts: Mapping[str, float] | None = None,
    rules: Rules | None = None,
    changes: Sequence[Speedup] = (),
    every_path: bool = True,
    progress: Progress | None = None,
    cancel: CancelToken | None = None,
) -> Report:
    """Without `every_path`, a big trace's critical path is found only if `changes` need it."""
    chosen, monitor = select_kernels(captures, kernel), Monitor(progress, cancel)
    traced = [each for _, each in chosen if each.trace]
    if changes and not traced:
        raise UsageError("--what-if needs a kernel with a trace, and there is none")
    reports, refusals = [], []
    for index, (capture, each) in enumerate(chosen):
        monitor.step("Judging", index / len(chosen))
        assessment = assess(each, facts=facts, rules=rules, cancel=cancel)
        trace, path, predicted = each.trace, None, None
        tasks = measure_tasks(trace) if trace else None
        if trace and (every_path or changes or len(trace.events) <= _PATH_UNASKED_UP_TO_EVENTS):
            path = critical_path(trace, progress=progress, cancel=cancel)
        if trace and changes:
            try:
                predicted = what_if(trace, changes, progress=progress, cancel=cancel)
            except UsageError as refusal:
                refusals.append(refusal)
        reports.append(KernelReport(capture, assessment, kernel_memory(each), tasks, path, predicted))
    # A change need not apply to every kernel, but one that applies to none is a mistake.
    if refusals and len(refusals) == len(traced):
        raise refusals[0]
    runs = tuple(assess_run(capture, facts=facts, rules=rules) for capture in captures)
    return Report(tuple(captures), runs, tuple(reports), kernel is not None)
