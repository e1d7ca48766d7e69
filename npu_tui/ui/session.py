"""What is open, and the kernel that is being looked at. Both are made in a worker."""

import os
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from npu_tui.analysis.application.steps import select_step, step_numbers
from npu_tui.analysis.benchmark.roles import as_whole_runs
from npu_tui.analysis.launch_groups import LaunchGroup, group_launches
from npu_tui.analysis.leading import leading_kernel
from npu_tui.analysis.run import is_model
from npu_tui.analysis.tasks import TaskStats
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.progress import Monitor
from npu_tui.model.trace import Trace
from npu_tui.model.warnings import CaptureWarning, distinct
from npu_tui.render.application.breakdown import Breakdown
from npu_tui.render.application.kernel_list import kernel_breakdown
from npu_tui.render.application.topics import TOPICS
from npu_tui.service.assess.application import RunAssessment, assess_runs
from npu_tui.service.assess.assessor import Assessor
from npu_tui.service.assess.kernel import Assessment, Rules, load_rules
from npu_tui.service.assess.measure import measure_tasks
from npu_tui.service.runs import saved_runs
from npu_tui.service.runs.captures import open_described, select_kernels
from npu_tui.service.runs.names import saved_run_named
from npu_tui.service.runs.tensors import describe_kernels
from npu_tui.ui.request import Request
from npu_tui.verdict.result import Mark


@dataclass(frozen=True, eq=False)
class Subject:
    capture: Capture
    assessment: Assessment | None
    """None for an application in which no kernel ran."""
    tasks: TaskStats | None
    run: RunAssessment | None
    listed: Breakdown[LaunchGroup]
    """The kernels that it is one of."""
    topics: dict[str, Breakdown[Any]]
    """What there is to say of its run."""

    @property
    def kernel(self) -> Kernel | None:
        return self.assessment.stats.kernel if self.assessment else None

    @property
    def trace(self) -> Trace | None:
        """The kernel's own or, in an application, the streams."""
        return (self.kernel and self.kernel.trace) or self.capture.streams

    @property
    def warnings(self) -> tuple[CaptureWarning, ...]:
        return distinct(
            (*self.capture.warnings, *(self.assessment.stats.warnings if self.assessment else ()))
        )


class Session:
    def __init__(self, request: Request, whole: tuple[Capture, ...], rules: Rules, monitor: Monitor) -> None:
        self.request, self.whole = request, whole
        self.assessor = Assessor(request.facts, rules, request.written_in, source=request.source)
        shown = as_whole_runs(whole) if request.whole_run else whole
        self.captures = select_step(_with_typed_tensors(request, shown), request.step)
        self.steps = sorted({step for capture in whole for step in step_numbers(capture)})
        self.saved = saved_run_named(request.paths[0]) if len(request.paths) == 1 else None
        """The saved run that is open, if it is one."""
        self.kernels = select_kernels(self.captures, None)
        assessed, job = assess_runs(self.captures, self.assessor, monitor)
        self._runs = dict(zip(self.captures, assessed, strict=True))
        self._ranks: set[Capture] = set()
        for stage in (job, *job.others) if job else ():
            self._ranks.update(row.capture for row in stage.ranks.rows)
        applications = [job.ranks.leading.capture] if job else [run.stats.capture for run in assessed if run]
        self.leading_run = next(iter(applications), None)
        """The whole application's capture to show first."""
        is_one_run = len(self.captures) == max(len(self._ranks), 1)
        self.has_model = is_one_run and (job is not None or is_model(self.captures[0]))
        """Whether one model's run is all that is open. Runs to compare are better seen as a list."""
        self.is_benchmark = len(whole) == 1 and bool(whole[0].tested)
        """Whether one test program is all that is open, be its harness set aside or not."""
        self.has_model = self.has_model or (self.is_benchmark and request.whole_run)
        self._listed, self._topics = cache(self._list_kernels), cache(_topics)
        self.listed_count = 0
        """Of the rows in the latest subject's list of kernels."""
        self.first = self.examine(*self._first_kernel(), monitor)

    def _first_kernel(self) -> tuple[Capture, Kernel | None]:
        chosen = select_kernels(self.captures, self.request.kernel)
        if chosen and self.request.on_first_kernel:
            return chosen[0]
        if self.has_model and self.leading_run:
            if self.request.kernel is None:
                return self.leading_run, None
            chosen = [each for each in chosen if each[0] is self.leading_run] or chosen
        return leading_kernel(chosen) or (self.captures[0], None)

    @property
    def origin(self) -> saved_runs.RunOrigin:
        """The tensors that the user gave, if there is only one kernel that they can describe."""
        given = [(self.request.tensors, self.request.op), *self.request.typed_tensors.values()]
        tensors, op = given[-1] if len({kernel.name for _, kernel in self.kernels}) == 1 else (None, None)
        return saved_runs.RunOrigin(tensors=tensors, op=op)

    def examine(self, capture: Capture, kernel: Kernel | None, monitor: Monitor) -> Subject:
        """Without a kernel, the one that is most worth a look."""
        run = self._runs[capture]
        if kernel is None and (leading := leading_kernel(select_kernels([capture], None))):
            kernel = next((fix.kernel for fix in run.fixes if fix.kernel), leading[1]) if run else leading[1]
        assessment = self.assessor.assess(capture, kernel, monitor=monitor) if kernel else None
        tasks = measure_tasks(kernel.trace) if kernel and kernel.trace else None
        listed = self._listed(capture if capture in self._ranks else self.leading_run)
        self.listed_count = len(listed.items)
        return Subject(capture, assessment, tasks, run, listed, self._topics(run))

    def set_library(self, kernel: Kernel, is_librarys: bool) -> None:
        self.assessor.set_library(kernel, is_librarys)

    def set_source(self, source: str | None) -> None:
        self.assessor.set_source(source)
        self.request = replace(self.request, source=source)

    def mark(self, subject: Subject, lever: str, mark: Mark | None) -> None:
        if subject.kernel:
            self.assessor.mark(subject.capture, subject.kernel, {lever: mark})

    def _list_kernels(self, rank: Capture | None) -> Breakdown[LaunchGroup]:
        """The ranks of a job have the same kernels, so those of one are listed at a time."""
        others = self._ranks - {rank}
        groups = group_launches(each for each in self.kernels if each[0] not in others)
        return kernel_breakdown(sorted(groups, key=lambda group: group.members[0].is_set_aside))


def _topics(run: RunAssessment | None) -> dict[str, Breakdown[Any]]:
    if run is None:
        return {}
    return {name: breakdown for name, topic in TOPICS.items() if (breakdown := topic.breakdown(run))}


def _with_typed_tensors(request: Request, captures: tuple[Capture, ...]) -> tuple[Capture, ...]:
    for place, (tensors, op) in request.typed_tensors.items():
        chosen = [
            each for capture, each in select_kernels(captures, None) if (capture.path, each.label) == place
        ]
        captures = describe_kernels(captures, tensors=tensors, op=op, chosen=chosen)
    if request.context:
        captures = describe_kernels(captures, context=request.context)
    return captures


def open_session(request: Request, monitor: Monitor, whole: tuple[Capture, ...] = ()) -> Session:
    """`whole` is that of an earlier session on the same paths, which are then not read again."""
    rules = load_rules(request.packs)
    captures = whole or open_described(
        request.paths,
        kernel=request.kernel,
        tensors=request.tensors,
        op=request.op,
        soc=request.soc,
        use_cache=request.use_cache,
        monitor=monitor,
    )
    session = Session(request, captures, rules, monitor)
    for path in request.paths:
        if os.path.exists(path) and not all(capture.synthetic for capture in captures):
            saved_runs.remember_path(path)
    return session
