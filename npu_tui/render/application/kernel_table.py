"""The kernels that a readable report lists."""

from npu_tui.model.capture import Capture
from npu_tui.model.language import in_sequence, tr, trn
from npu_tui.render.document.blocks import Section
from npu_tui.service.report.build import KernelReport, Report, ShownKernels


def kernels_of(report: Report, capture: Capture) -> ShownKernels | None:
    shown = report.shown[report.captures.index(capture)]
    return shown if shown.count else None


def _notes(shown: ShownKernels) -> list[str]:
    notes = [tr("A share is of the sum of all tasks' durations.")]
    if any(group.is_folded for group, _ in shown.listed):
        notes.append(
            tr("For each kernel, the launch of median length is shown. --kernel NAME#N gives launch N.")
        )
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
            trn(
                "{count} follows in full. --kernel NAME gives any other, and --format json gives all.",
                "{count} follow in full. --kernel NAME gives any other, and --format json gives all.",
                len(shown.detailed),
            )
        )
    return notes


def _headline(report: KernelReport) -> str:
    """Other columns say that a kernel is set aside, or is a collective."""
    if report.kernel.is_set_aside or report.kernel.kind == "communication":
        return ""
    return report.assessment.verdict.headline


def kernels_section(shown: ShownKernels | None) -> Section | None:
    if shown is None or sum(len(group.members) for group, _ in shown.listed) < 2:
        return None
    # A report on one kernel starts sooner without these.
    from npu_tui.render.application.breakdown import muted
    from npu_tui.render.application.kernel_list import kernel_breakdown

    headlines = {group: _headline(typical) for group, typical in shown.listed}
    table = kernel_breakdown(list(headlines), headlines.__getitem__)
    return Section(
        tr("Kernels"), [*table.without_bars().blocks(len(headlines)), muted(in_sequence(_notes(shown)))]
    )
