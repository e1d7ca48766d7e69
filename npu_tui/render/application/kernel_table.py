"""What the readable reports list, and which kernels they go into."""

from collections.abc import Sequence

from npu_tui.analysis.occupancy import SideLoad
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.language import tr
from npu_tui.model.units import UNKNOWN, percent
from npu_tui.render.document.blocks import Paragraph, Rows, Section, Span
from npu_tui.render.kernel.figures import shown_loads, spread_pct
from npu_tui.render.kernel.identity import duration_words
from npu_tui.service.report import KernelReport, Report

KERNEL_HEADER = ("kernel", "verdict", "share", "launches", "median", "spread", "busiest")
LISTED = 20
_DETAILED = 3
_DETAILED_WHEN_SELECTED = 20


def busiest_pipe(kernel: Kernel, loads: Sequence[SideLoad]) -> tuple[str, float] | None:
    if kernel.counters and kernel.counters.distrust:
        return None
    shares = [each for load in shown_loads(loads) if not load.idle for each in load.busy_pct.items()]
    return max(shares, key=lambda each: each[1], default=None)


def total_us(capture: Capture) -> float:
    return sum(float(kernel.durations_us.sum()) for kernel in capture.kernels)


def share_pct(kernel: Kernel, capture_us: float) -> float | None:
    """Of its capture's `total_us`."""
    return 100 * float(kernel.durations_us.sum()) / capture_us if capture_us and kernel.timing else None


def kernels_of(report: Report, capture: Capture) -> list[KernelReport]:
    return [each for each in report.kernels if each.capture is capture]


def kernel_rows(kernels: Sequence[KernelReport]) -> list[tuple[str, ...]]:
    """Under `KERNEL_HEADER`. The kernels are of one capture."""
    total = total_us(kernels[0].capture)
    rows: list[tuple[str, ...]] = []
    for each in kernels[:LISTED]:
        kernel = each.kernel
        busiest = busiest_pipe(kernel, each.assessment.stats.loads)
        rows.append(
            (
                kernel.label,
                each.assessment.verdict.headline,
                percent(share_pct(kernel, total)),
                f"{kernel.launches:,}",
                duration_words(kernel) or UNKNOWN,
                percent(spread_pct(kernel.durations_us)),
                f"{busiest[0]} {percent(busiest[1])}" if busiest else UNKNOWN,
            )
        )
    return rows


def detailed(report: Report, kernels: Sequence[KernelReport]) -> list[KernelReport]:
    """The first few, which in an application are the longest; those with something to judge come first."""
    if report.selected:
        return list(kernels[:_DETAILED_WHEN_SELECTED])
    judged = [each for each in kernels if each.kernel.counters or each.kernel.trace]
    return list(kernels) if len(kernels) <= _DETAILED else (judged or list(kernels))[:_DETAILED]


def more_kernels(kernels: Sequence[KernelReport], shown: int) -> str | None:
    if shown >= len(kernels):
        return None
    listed = (
        f"The first {LISTED} of {len(kernels):,} kernels are listed"
        if len(kernels) > LISTED
        else "All are listed"
    )
    return f"{listed} and {shown} follow in full. --kernel NAME gives any other, and --format json gives all."


def kernels_section(kernels: Sequence[KernelReport], shown: int) -> Section | None:
    if len(kernels) < 2:
        return None
    note = Paragraph(Span(more_kernels(kernels, shown) or "", "muted"))
    return Section(tr("Kernels"), [Rows(KERNEL_HEADER, kernel_rows(kernels), numeric_from=2), note])
