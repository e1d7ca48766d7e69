"""The operator that a test runs beside its kernel, to check it or to time it against."""

from msgspec import Struct

from npu_tui.analysis.benchmark.names import read_name
from npu_tui.model.application import LaunchRole
from npu_tui.model.capture import Capture, Kernel


class Reference(Struct, frozen=True, eq=False):
    tested: Kernel
    tasks: tuple[Kernel, ...]
    """Of one library call or one function, the longest first."""

    @property
    def calls(self) -> int:
        return min(task.launches for task in self.tasks)

    @property
    def call_us(self) -> float:
        return sum((task.duration_us or 0) * task.launches for task in self.tasks) / self.calls


def reference_of(capture: Capture, tested: Kernel) -> Reference | None:
    """None unless one call plainly does the same work. Of one by hand, parts may be taken for checks."""
    references = [kernel for kernel in capture.kernels if kernel.role == LaunchRole.REFERENCE]
    if not references or not tested.is_tested:
        return None
    every_tested = capture.tested
    calls = {read_name(kernel).call for kernel in references}
    if len(calls) > 1 or any(kernel.name != tested.name for kernel in every_tested):
        return None
    names = [read_name(kernel) for kernel in references]
    is_twin = any(name.is_named_as_reference or name.does_the_work_of(read_name(tested)) for name in names)
    if not is_twin and not any(_has_same_data(kernel, tested) for kernel in references):
        return None
    tasks = [kernel for kernel in capture.kernels if kernel.is_set_aside and read_name(kernel).call in calls]
    if len(every_tested) > 1 or len({kernel.name for kernel in tasks}) < len(tasks):
        tasks = [kernel for kernel in tasks if _has_same_data(kernel, tested)]
    if not tasks or len({kernel.name for kernel in tasks}) < len(tasks):
        return None
    return Reference(tested, tuple(sorted(tasks, key=lambda kernel: -(kernel.total_us or 0))))


def _has_same_data(kernel: Kernel, tested: Kernel) -> bool:
    """A kernel of the user's may also take a workspace, or its output, as an input."""
    first = next((tensor.shape for tensor in kernel.tensors if tensor.shape), None)
    return first in {tensor.shape for tensor in tested.tensors}
