"""The report as document blocks, for Markdown and HTML."""

from collections.abc import Iterator, Sequence

from npu_tui.model.capture import Capture
from npu_tui.model.units import microseconds, ticks
from npu_tui.model.warnings import CaptureWarning
from npu_tui.render import figures, report_outline
from npu_tui.render.dependencies_report import path_blocks, what_if_blocks
from npu_tui.render.document import Block, Bullets, Grid, Heading, Paragraph, to_html, to_markdown
from npu_tui.render.identity import kernel_facts
from npu_tui.render.memory_report import memory_blocks
from npu_tui.render.pictures import bars_picture, timeline_picture
from npu_tui.render.verdict import OUTCOME_WORDS, finding_details, gain, skipped_by_reason, verdict_role
from npu_tui.service.assess import RunAssessment
from npu_tui.service.report import KernelReport, Report
from npu_tui.verdict.result import Verdict


def report_markdown(report: Report) -> str:
    return to_markdown(list(_blocks(report)))


def report_html(report: Report) -> str:
    return to_html(f"{report.captures[0].name}: npu-tui report", list(_blocks(report)))


def _blocks(report: Report) -> Iterator[Block]:
    for capture, run in zip(report.captures, report.runs, strict=True):
        kernels = report_outline.kernels_of(report, capture)
        if kernels or not report.selected:
            yield from _capture(capture, None if report.selected else run)
            shown = report_outline.detailed(report, kernels)
            if len(kernels) > 1:
                yield Heading(2, "Kernels")
                yield Grid(report_outline.KERNEL_HEADER, report_outline.kernel_rows(kernels), numeric_from=2)
                yield Paragraph(report_outline.more_kernels(kernels, len(shown)) or "")
            for each in shown:
                yield from _kernel(each)


def _capture(capture: Capture, run: RunAssessment | None) -> Iterator[Block]:
    yield Heading(1, capture.name)
    if capture.synthetic:
        yield Paragraph("It comes from a model, not from hardware.", "Synthetic data.", "moderate")
    yield from _warnings(capture.warnings)
    if run:
        yield Heading(2, f"Whole run: {microseconds(run.split.span_us)}")
        yield bars_picture("The run's time", figures.split_parts(run.split))
        yield from _verdict(run.verdict)


def _kernel(report: KernelReport) -> Iterator[Block]:
    kernel, stats, trace = report.kernel, report.assessment.stats, report.kernel.trace
    yield Heading(2, kernel.label + (" (synthetic)" if report.capture.synthetic else ""))
    yield Paragraph(", ".join(filter(None, (*kernel_facts(report.capture, kernel), kernel.shapes))))
    yield from _warnings(stats.warnings)
    yield from _verdict(report.assessment.verdict)
    for load in figures.shown_loads(stats.loads):
        if not load.idle:
            yield Heading(3, f"Occupancy ({load.source}), {figures.load_title(load)}")
            yield bars_picture("Occupancy", [(pipe, share, pipe) for pipe, share in load.busy_pct.items()])
    if trace:
        core = stats.shown_core
        yield Heading(3, f"Timeline of {core.name}: {ticks(trace, core.span)}" if core else "Timeline")
        yield timeline_picture(trace, core)
        if core and core.main_pipe:
            yield Heading(3, f"Bubbles: {figures.bubble_title(core)}")
            yield bars_picture("Bubbles", figures.bubble_causes(core))
            yield Paragraph(figures.overlap_sentence(core) or "")
        if report.tasks:
            yield Heading(3, "Tasks")
            rows = [
                (
                    each.name,
                    f"{each.count:,}",
                    ticks(trace, each.total / each.count),
                    ticks(trace, each.longest),
                )
                for each in report.tasks.totals
            ]
            yield Grid(("task", "count", "mean", "longest"), rows)
        yield from path_blocks(trace, report.path) if report.path else ()
        yield from what_if_blocks(trace, report.what_if) if report.what_if else ()
    yield from memory_blocks(report.memory)
    if skipped := skipped_by_reason(report.assessment.verdict):
        yield Heading(3, "Not judged")
        yield Bullets([f"{reason} ({ids})" for reason, ids in skipped])


def _verdict(verdict: Verdict) -> Iterator[Block]:
    yield Paragraph(
        f"({OUTCOME_WORDS[verdict.outcome]})", f"Verdict: {verdict.headline}", verdict_role(verdict)
    )
    if verdict.reason:
        yield Paragraph(verdict.reason)
    for finding in verdict.findings:
        yield Heading(3, ", ".join(filter(None, (finding.title, gain(finding)))))
        yield Paragraph(finding.sentence, f"{finding.severity.capitalize()}.", finding.severity)
        yield Bullets([f"{label}: {text}" for label, text in finding_details(finding)])
    if verdict.watches:
        yield Heading(3, "Close to a threshold")
        yield Bullets([each.note for each in verdict.watches])


def _warnings(warnings: Sequence[CaptureWarning]) -> Iterator[Block]:
    return (Paragraph(each.message, "Warning:", "moderate") for each in warnings)
