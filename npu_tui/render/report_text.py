"""The report for a terminal."""

from collections.abc import Iterator, Sequence

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.padding import Padding
from rich.rule import Rule
from rich.table import Table
from rich.text import Text

from npu_tui.model.capture import Capture
from npu_tui.model.text import printable
from npu_tui.model.units import ticks
from npu_tui.model.warnings import CaptureWarning
from npu_tui.render import figures, report_outline
from npu_tui.render.dependencies import path_view, what_if_view
from npu_tui.render.identity import identity, synthetic_badge
from npu_tui.render.palette import Palette
from npu_tui.render.pictures import timeline_text
from npu_tui.render.verdict import (
    OUTCOME_WORDS,
    bulleted,
    finding_view,
    headline,
    skipped_view,
    warnings_view,
)
from npu_tui.service.assess import RunAssessment
from npu_tui.service.report import KernelReport, Report
from npu_tui.verdict.result import Verdict

_INDENT = 2
_BUBBLES_LISTED = 3
_LANES_DRAWN = 12


class TextReport:
    def __init__(self, report: Report, palette: Palette) -> None:
        self._report, self._palette = report, palette

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for capture, run in zip(self._report.captures, self._report.runs, strict=True):
            kernels = report_outline.kernels_of(self._report, capture)
            if kernels or not self._report.selected:
                yield from self._capture(capture, run, kernels, options.max_width - _INDENT)

    def _capture(
        self, capture: Capture, run: RunAssessment | None, kernels: Sequence[KernelReport], width: int
    ) -> Iterator[RenderableType]:
        palette = self._palette
        yield Text.assemble(synthetic_badge(capture, palette), (printable(capture.path), palette["muted"]))
        yield from self._warnings(capture.warnings)
        if run and not self._report.selected:
            yield from self._section("Whole run", *figures.split_lines(run.split, palette, min(width, 72)))
            yield from self._verdict(run.verdict)
        shown = report_outline.detailed(self._report, kernels)
        if len(kernels) > 1:
            yield from self._section("Kernels", self._kernel_table(kernels))
            if note := report_outline.more_kernels(kernels, len(shown)):
                yield Padding(Text(note, palette["muted"]), (0, 0, 0, _INDENT))
        for each in shown:
            yield Rule(style=palette["border"])
            yield from self._kernel(each, width)
        yield Text()

    def _kernel(self, report: KernelReport, width: int) -> Iterator[RenderableType]:
        palette, stats, trace = self._palette, report.assessment.stats, report.kernel.trace
        yield identity(report.capture, report.kernel, palette)
        yield from figures.launch_lines(report.kernel, palette, min(width, 90))
        yield from self._warnings(stats.warnings)
        yield from self._verdict(report.assessment.verdict)
        if loads := figures.shown_loads(stats.loads):
            yield from self._section(f"Occupancy ({loads[0].source})", figures.occupancy_view(loads, palette))
        if trace and (core := stats.shown_core):
            title = f"Timeline of {core.name}: {ticks(trace, core.span)}"
            yield from self._section(title, timeline_text(trace, core, palette, width))
            largest = [figures.bubble_line(trace, each, palette) for each in core.largest[:_BUBBLES_LISTED]]
            yield from self._section(
                f"Bubbles: {figures.bubble_title(core)}", figures.bubbles_view(core, palette), *largest
            )
        elif trace:
            yield from self._section("Timeline", timeline_text(trace, None, palette, width, _LANES_DRAWN))
        if trace and report.tasks:
            yield from self._section("Tasks", figures.tasks_view(trace, report.tasks, palette, 40))
        if trace and report.path:
            yield from self._section("Critical path", path_view(trace, report.path, palette))
        if trace and report.what_if:
            yield from self._section("What if", what_if_view(trace, report.what_if, palette))
        if report.assessment.verdict.skipped:
            yield from self._section("Not judged", skipped_view(report.assessment.verdict, palette))

    def _verdict(self, verdict: Verdict) -> Iterator[RenderableType]:
        palette = self._palette
        yield Text()
        outcome = (f"  ({OUTCOME_WORDS[verdict.outcome]})", palette["muted"])
        yield Text.assemble(("Verdict: ", "bold"), headline(verdict, palette), outcome)
        if verdict.reason:
            yield Padding(Text(verdict.reason), (0, 0, 0, _INDENT))
        for finding in verdict.findings:
            yield Padding(finding_view(finding, palette), (1, 0, 0, _INDENT))
        if verdict.watches:
            yield from self._section(
                "Close to a threshold", bulleted(Text(each.note) for each in verdict.watches)
            )

    def _kernel_table(self, kernels: Sequence[KernelReport]) -> Table:
        table = Table(box=None, pad_edge=False, header_style=self._palette["muted"], expand=True)
        for index, title in enumerate(report_outline.KERNEL_HEADER):
            flexible = index < 2
            table.add_column(
                title, justify="left" if flexible else "right", ratio=flexible or None, overflow="fold"
            )
        for row in report_outline.kernel_rows(kernels):
            table.add_row(*map(Text, row))
        return table

    def _warnings(self, warnings: Sequence[CaptureWarning]) -> Iterator[RenderableType]:
        if warnings:
            yield warnings_view(warnings, self._palette)

    def _section(self, title: str, *parts: RenderableType) -> Iterator[RenderableType]:
        yield Text()
        yield Text(title, "bold")
        yield from (Padding(part, (0, 0, 0, _INDENT)) for part in parts)
