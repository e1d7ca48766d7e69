"""The table of kernels in the readable reports."""

from collections.abc import Sequence

from npu_tui.analysis.launch_groups import LaunchGroup
from npu_tui.analysis.launch_lengths import stalled_launches
from npu_tui.analysis.occupancy import SideLoad
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.language import in_sequence, tr
from npu_tui.model.units import UNKNOWN, microseconds, percent
from npu_tui.render.document.blocks import Paragraph, Rows, Section, Span, Words
from npu_tui.render.floor.gauge import floor_meter
from npu_tui.render.kernel.figures import shown_loads, spread_pct
from npu_tui.render.kernel.identity import duration_words
from npu_tui.service.report.build import KernelReport, Report, ShownKernels


def busiest_pipe(kernel: Kernel, loads: Sequence[SideLoad]) -> tuple[str, float] | None:
    if kernel.counters and kernel.counters.distrust:
        return None
    shares = [each for load in shown_loads(loads) if not load.idle for each in load.busy_pct.items()]
    return max(shares, key=lambda each: each[1], default=None)


def total_us(capture: Capture) -> float:
    return sum(kernel.total_us or 0 for kernel in capture.kernels)


def share_pct(group: LaunchGroup, capture_us: float) -> float | None:
    """Of its capture's `total_us`."""
    return 100 * group.total_us / capture_us if capture_us and group.total_us else None


def spread_words(group: LaunchGroup) -> Words:
    """Quartiles pass over a launch that stalls, however long it takes."""
    durations_us = group.durations_us
    if len(stalled_launches(durations_us)):
        return Span(tr("stalls"), "critical", bold=True)
    return percent(spread_pct(durations_us))


def kernels_of(report: Report, capture: Capture) -> ShownKernels | None:
    shown = report.shown[report.captures.index(capture)]
    return shown if shown.count else None


def _row(group: LaunchGroup, typical: KernelReport, capture_us: float) -> tuple[Words, ...]:
    busiest = busiest_pipe(typical.kernel, typical.assessment.stats.loads)
    median = microseconds(group.median_us, 4) if group.median_us else duration_words(typical.kernel)
    return (
        group.short_label,
        typical.assessment.verdict.headline,
        percent(share_pct(group, capture_us)),
        f"{group.launches:,}",
        median or UNKNOWN,
        spread_words(group),
        f"{busiest[0]} {percent(busiest[1])}" if busiest else UNKNOWN,
        floor_meter(typical.assessment.stats.floor).text,
    )


def _notes(shown: ShownKernels) -> list[str]:
    notes = [tr("A share is of the sum of all tasks' durations.")]
    if any(group.is_folded for group, _ in shown.listed):
        notes.append(tr("The launch of median length stands for a kernel. --kernel NAME#N gives launch N."))
    if shown.count > len(shown.listed):
        notes.append(
            tr(
                "The first {listed} of {count} kernels are listed.",
                listed=len(shown.listed),
                count=f"{shown.count:,}",
            )
        )
    if shown.count > len(shown.detailed):
        notes.append(
            tr(
                "{count} follow in full. --kernel NAME gives any other, and --format json gives all.",
                count=len(shown.detailed),
            )
        )
    return notes


def kernels_section(shown: ShownKernels | None) -> Section | None:
    if shown is None or sum(len(group.members) for group, _ in shown.listed) < 2:
        return None
    is_summed = all(kernel.summed_us is not None for group, _ in shown.listed for kernel in group.members)
    header: tuple[str, ...] = (
        tr("kernel"),
        tr("verdict"),
        tr("share"),
        tr("launches"),
        tr("mean") if is_summed else tr("median"),
        tr("spread"),
        tr("busiest"),
        tr("of floor"),
    )
    capture_us = total_us(shown.listed[0][0].capture)
    rows = [_row(group, typical, capture_us) for group, typical in shown.listed]
    if not any(typical.assessment.stats.floor for _, typical in shown.listed):
        header, rows = header[:-1], [row[:-1] for row in rows]
    note = Paragraph(Span(in_sequence(_notes(shown)), "muted"))
    return Section(tr("Kernels"), [Rows(header, rows, numeric_from=2, optional=(5, 6, 3)), note])
