"""What is open, and the kernel that is being looked at. Both are made in a worker."""

import os
from dataclasses import dataclass

from npu_tui.analysis.tasks import TaskStats
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.trace import Trace
from npu_tui.model.warnings import CaptureWarning, distinct
from npu_tui.service import runs
from npu_tui.service.application import RunAssessment, assess_run
from npu_tui.service.assess import Assessment, Rules, assess, load_rules
from npu_tui.service.captures import open_described, select_kernels
from npu_tui.service.floor import describe_kernels
from npu_tui.service.measure import measure_tasks
from npu_tui.ui.jobs import JobWatch
from npu_tui.ui.request import Request


@dataclass(frozen=True, eq=False)
class Subject:
    capture: Capture
    assessment: Assessment | None
    """None for an application in which no kernel ran."""
    tasks: TaskStats | None
    run: RunAssessment | None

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
    def __init__(
        self, request: Request, captures: tuple[Capture, ...], rules: Rules, watch: JobWatch
    ) -> None:
        self.request, self.captures, self._rules = request, captures, rules
        self.saved = (
            runs.find_run(request.paths[0])
            if len(request.paths) == 1 and not os.path.lexists(request.paths[0])
            else None
        )
        """The saved run that is open, if it is one."""
        self.kernels = select_kernels(captures, None)
        self._runs = {capture: assess_run(capture, facts=request.facts, rules=rules) for capture in captures}
        chosen = select_kernels(captures, request.kernel)
        # An application's longest task is often a collective, of which there is nothing to say.
        telling = [each for each in chosen if each[1].counters or each[1].trace] or chosen
        capture, kernel = telling[0] if telling else (captures[0], None)
        self.first = self.examine(capture, kernel, watch)

    def examine(self, capture: Capture, kernel: Kernel | None, watch: JobWatch) -> Subject:
        assessment = assess(kernel, facts=self.request.facts, rules=self._rules, **watch) if kernel else None
        tasks = measure_tasks(kernel.trace) if kernel and kernel.trace else None
        return Subject(capture, assessment, tasks, self._runs[capture])


def open_session(request: Request, watch: JobWatch) -> Session:
    rules = load_rules(request.packs)
    captures = open_described(
        request.paths,
        kernel=request.kernel,
        tensors=request.tensors,
        op=request.op,
        soc=request.soc,
        use_cache=request.use_cache,
        **watch,
    )
    for number, (tensors, op) in request.typed_tensors.items():
        kernel = select_kernels(captures, None)[number][1]
        captures = describe_kernels(captures, tensors=tensors, op=op, chosen=[kernel])
    session = Session(request, tuple(captures), rules, watch)
    for path in request.paths:
        if os.path.exists(path) and not all(capture.synthetic for capture in captures):
            runs.remember_path(path)
    return session
