"""The line that stands for some captures in a list."""

from collections.abc import Sequence

from npu_tui.analysis.compare.timing import span_of
from npu_tui.analysis.leading import leading_kernel
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.progress import Monitor
from npu_tui.service.assess.kernel import assess
from npu_tui.workspace.record import Summary


def summarise_captures(captures: Sequence[Capture], monitor: Monitor) -> Summary:
    kernels = [kernel for capture in captures for kernel in capture.kernels]
    found = leading_kernel((capture, kernel) for capture in captures for kernel in capture.kernels)
    leading = found[1] if found else None
    assessment = leading and assess(leading, monitor=monitor)
    duration_us, span_cycles = _length(leading) if leading else (None, None)
    return Summary(
        kernel=leading.name if leading else None,
        kernels=len({(kernel.name, kernel.shapes) for kernel in kernels if not kernel.is_set_aside}),
        captures=len(captures),
        producer=captures[0].producer,
        chip=next((kernel.chip.label for kernel in kernels if kernel.chip), None),
        duration_us=duration_us,
        span_cycles=span_cycles,
        headline=assessment.verdict.headline if assessment else None,
        synthetic=any(capture.synthetic for capture in captures),
    )


def _length(kernel: Kernel) -> tuple[float | None, float | None]:
    """In us or, for a trace with no known clock, in cycles."""
    span = span_of(kernel) if kernel.duration_us is None and not kernel.untraced_cores else None
    if span is None:
        return kernel.duration_us, None
    return span.us, span.cycles if span.us is None else None
