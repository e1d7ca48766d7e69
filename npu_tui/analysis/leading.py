"""The kernel that stands for a run, wherever only one is named or judged."""

from collections.abc import Iterable

from npu_tui.model.capture import Capture, Kernel


def leading_kernel(kernels: Iterable[tuple[Capture, Kernel]]) -> tuple[Capture, Kernel] | None:
    """The one that takes the most time, and is no harness's. Of equals, the first."""
    return max(kernels, key=lambda each: _importance(each[1]), default=None)


def _importance(kernel: Kernel) -> tuple[bool, bool, bool, float, bool]:
    """Communication is long because it waits, and is not what a kernel engineer looks for."""
    has_figures = bool(kernel.counters or kernel.traces)
    is_compute = kernel.kind != "communication"
    return kernel.failure is None, not kernel.is_set_aside, is_compute, kernel.total_us or 0, has_figures
