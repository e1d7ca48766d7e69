"""The report as one tree of blocks, for the terminal, Markdown and HTML."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.console import Group

from npu_tui.analysis.bubbles import inner_first
from npu_tui.model.capture import Capture
from npu_tui.model.language import tr
from npu_tui.model.trace import Trace
from npu_tui.model.units import ticks
from npu_tui.render.application.kernel_table import kernels_of, kernels_section
from npu_tui.render.dependencies.blocks import path_blocks, what_if_blocks
from npu_tui.render.document.blocks import (
    Block,
    Drawing,
    Paragraph,
    Section,
    Span,
)
from npu_tui.render.drawing.pictures import core_picture, timeline_picture
from npu_tui.render.drawing.scene import task_scene
from npu_tui.render.floor.isolation import isolation_section
from npu_tui.render.floor.report import floor_section
from npu_tui.render.kernel import figures
from npu_tui.render.kernel.identity import kernel_facts
from npu_tui.render.kernel.verdict import verdict_sections, warning_list, working_blocks
from npu_tui.render.memory.report import memory_section
from npu_tui.service.report.build import KernelReport, Report
from npu_tui.verdict.result import Verdict

if TYPE_CHECKING:
    from npu_tui.service.assess.application import RunAssessment

_BUBBLES_LISTED = 3
_LAUNCHES_WIDTH = 90


def report_title(report: Report) -> str:
    return tr("{capture}: npu-tui report", capture=report.captures[0].name)


def report_blocks(report: Report, *, details: bool = False) -> list[Block]:
    job = None if report.selected else report.job
    unshown = job.unshown if job else set()
    chapters: list[Block] = [
        Section(capture.title, list(_capture(report, capture, run, details=details)), chapter=True)
        for capture, run in zip(report.captures, report.runs, strict=True)
        if capture not in unshown and (not report.selected or kernels_of(report, capture))
    ]
    if job is None:
        return chapters
    from npu_tui.render.application.report import job_section

    working = [_working(job.verdict)] if details else []
    return [job_section(job), *working, *chapters]


def _capture(
    report: Report, capture: Capture, run: RunAssessment | None, *, details: bool
) -> Iterator[Block | None]:
    yield Paragraph(Span(capture.path, "muted"))
    yield synthetic_notice(capture)
    yield warning_list(capture.warnings)
    if run and not report.selected:
        from npu_tui.render.application.report import run_sections

        yield from run_sections(run)
        yield _working(run.verdict) if details else None
    kernels = kernels_of(report, capture)
    yield kernels_section(kernels)
    for each in kernels.detailed if kernels else ():
        title = (
            tr("{kernel} (synthetic)", kernel=each.kernel.title) if capture.synthetic else each.kernel.title
        )
        working = _working(each.assessment.verdict) if details else None
        yield Section(title, [*_kernel(each), working], chapter=True)


def synthetic_notice(capture: Capture) -> Paragraph | None:
    if not capture.synthetic:
        return None
    lead = Span(tr("SYNTHETIC") + " ", "moderate", bold=True)
    return Paragraph((lead, tr("This data comes from a model, not from hardware.")))


def _working(verdict: Verdict) -> Section:
    return Section(tr("Details"), working_blocks(verdict))


def _kernel(report: KernelReport) -> Iterator[Block | None]:
    kernel, stats, verdict = report.kernel, report.assessment.stats, report.assessment.verdict
    yield Paragraph(", ".join(kernel_facts(report.capture, kernel)))
    if kernel.tensors or len(kernel.durations_us) > 1:
        yield Drawing(
            lambda palette, width: Group(*figures.launch_lines(kernel, palette, min(width, _LAUNCHES_WIDTH)))
        )
    yield warning_list(stats.warnings)
    yield from verdict_sections(verdict)
    yield floor_section(stats, report.memory)
    yield isolation_section(kernel.isolation)
    if loads := figures.shown_loads(stats.loads):
        title = tr("Occupancy ({source})", source=figures.source_words(loads[0].source))
        yield Section(title, figures.occupancy_blocks(loads))
    if kernel.trace:
        yield from _trace(report, kernel.trace)
    yield memory_section(report.memory)


def _trace(report: KernelReport, trace: Trace) -> Iterator[Block]:
    core = report.assessment.stats.shown_core
    if core is None:
        yield Section(tr("Timeline"), [timeline_picture(task_scene(trace, report.tasks))])
    else:
        title = tr("Timeline of {core}: {time}", core=core.name, time=ticks(trace, core.span))
        yield Section(title, [core_picture(trace, core)])
        listed = inner_first(core.largest[:_BUBBLES_LISTED])
        largest = [Paragraph(figures.bubble_line(trace, each)) for each in listed]
        title = tr("Bubbles: {summary}", summary=figures.bubble_title(core))
        yield Section(title, [*figures.bubble_blocks(core), *largest])
    if report.tasks:
        yield Section(tr("Tasks"), figures.task_blocks(trace, report.tasks))
    if report.path:
        yield Section(tr("Critical path"), path_blocks(trace, report.path))
    if report.what_if:
        yield Section(tr("What if"), what_if_blocks(trace, report.what_if))
