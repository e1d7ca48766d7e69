"""A test's kernel against the reference operator that the same test runs."""

from collections.abc import Sequence

from msgspec.structs import replace

from npu_tui.analysis.benchmark.reference import reference_of
from npu_tui.analysis.compare.decision import MIN_CHANGE
from npu_tui.model.capture import Capture
from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.service.assess.assessor import Assessor
from npu_tui.service.compare.comparison import Comparison
from npu_tui.service.compare.opening import some_kernels
from npu_tui.service.compare.two_runs import compare
from npu_tui.service.runs.captures import select_kernels


def compare_with_reference(
    captures: Sequence[Capture],
    *,
    kernel: str | None = None,
    noise: float | None = None,
    min_change: float = MIN_CHANGE,
    assessor: Assessor | None = None,
    monitor: Monitor = UNWATCHED,
) -> Comparison:
    """Of the first kernel under test that has a reference, or of the one that is named."""
    for capture, tested in select_kernels(captures, kernel):
        if reference := reference_of(capture, tested):
            base = replace(some_kernels(capture, reference.tasks), name=reference.tasks[0].label)
            new = replace(some_kernels(capture, [tested]), name=tested.label)
            calls = reference.calls, tested.launches
            return compare(
                base, new, noise=noise, min_change=min_change, calls=calls, assessor=assessor, monitor=monitor
            )
    raise UsageError(
        tr("no reference operator was found beside a kernel under test. --kernel OLD=NEW pairs two by hand")
    )
