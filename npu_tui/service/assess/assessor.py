"""Judges kernels on demand, each once: a profile can hold 50,000, of which few are looked at."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

from msgspec.structs import replace

from npu_tui.analysis.kernel import KernelStats
from npu_tui.analysis.run import model_span_us
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.service.assess.kernel import Assessment, Rules, assess_evidence, checked_facts, gather_evidence
from npu_tui.service.assess.kernel_source import KernelSource, SourceFinder
from npu_tui.service.assess.marks import project_of_capture, read_marks, write_marks
from npu_tui.service.assess.measure import measure
from npu_tui.service.runs.names import run_with_id
from npu_tui.verdict.engine import has_finding
from npu_tui.verdict.gather import Evidence
from npu_tui.verdict.languages import checked_language, language_by_recipe
from npu_tui.verdict.operators import is_librarys
from npu_tui.verdict.packs import built_in_rules
from npu_tui.verdict.result import Language, Mark, Severity
from npu_tui.verdict.source_hints import source_hints

if TYPE_CHECKING:
    from npu_tui.workspace.record import SavedRun


class Assessor:
    """Beside the capture, it goes by the kernel's source and by the edits that the user has marked.

    `source` is a file or a folder.
    """

    def __init__(
        self,
        facts: Mapping[str, float] | None = None,
        rules: Rules | None = None,
        written_in: Language | None = None,
        *,
        source: str | os.PathLike[str] | None = None,
    ) -> None:
        self.written_in = checked_language(written_in)
        self.rules = rules or built_in_rules()
        self.facts = checked_facts(facts or {}, self.rules)
        self._finder = SourceFinder(source)
        self._judged: dict[Kernel, Assessment] = {}
        self._libraries: dict[Kernel, dict[str, float]] = {}
        self._span_us, self._marks = cache(model_span_us), cache(read_marks)
        self._run_of, self._project_of = cache(run_with_id), cache(project_of_capture)

    def set_library(self, kernel: Kernel, is_librarys: bool) -> None:
        """Overrules what the kernel's name suggests."""
        self._libraries[kernel] = {"library": is_librarys}
        self._judged.pop(kernel, None)

    def set_source(self, source: str | None) -> None:
        self._finder, self._judged = SourceFinder(source), {}

    def mark(self, capture: Capture, kernel: Kernel, changes: Mapping[str, Mark | None]) -> None:
        """Remembers edits by their levers, for the kernel's project. None takes a mark away."""
        write_marks(self._project_of(capture), kernel, changes)
        self._marks.cache_clear()
        self._judged = {}

    def assess(
        self, capture: Capture, kernel: Kernel, *, keep: bool = True, monitor: Monitor = UNWATCHED
    ) -> Assessment:
        """In a model, severity follows what the whole run can gain. Without `keep`, memory does not grow."""
        if kernel in self._judged:
            return self._judged[kernel]
        stats = measure(kernel, monitor=monitor)
        evidence, source = self._gather(capture, stats, monitor)
        judged = assess_evidence(stats, evidence, self.rules)
        if source:
            judged = replace(judged, verdict=replace(judged.verdict, source_note=source.note), source=source)
        if keep:
            self._judged[kernel] = judged
        return judged

    def assess_without_advice(self, capture: Capture, kernel: Kernel, monitor: Monitor) -> Assessment:
        """For those who read the findings of thousands of kernels, and no edits. Nothing is kept."""
        stats = measure(kernel, monitor=monitor)
        evidence, _ = self._gather(capture, stats, monitor)
        return assess_evidence(stats, evidence, self.rules, advised=False)

    def has_finding(self, capture: Capture, kernel: Kernel, at_least: Severity, monitor: Monitor) -> bool:
        """What `assess` would tell, with nothing worded or kept."""
        evidence, _ = self._gather(capture, measure(kernel, monitor=monitor), monitor)
        return has_finding(self.rules, evidence, kernel.chip, at_least)

    def _gather(
        self, capture: Capture, stats: KernelStats, monitor: Monitor
    ) -> tuple[Evidence, KernelSource | None]:
        run, kernel = self._run_of(capture.run_id), stats.kernel
        source = self._finder.find(capture, stats, run, monitor)
        if source and not source.files.chosen and self.written_in not in (None, source.reading.written_in):
            source = None  # It only has the kernel's name.
        hints = self._marks(self._project_of(capture)).hints(kernel)
        facts = self.facts | self._libraries.get(kernel, {})
        if source and source.is_read:
            hints += source_hints(source.reading, source.mask)
            facts = {"library": False, **facts}
        evidence = gather_evidence(
            stats,
            facts,
            self.rules,
            step_us=self._span_us(capture),
            written_in=self.written_in or _language(kernel, source, run),
            hints=hints,
            monitor=monitor,
        )
        return evidence, source


def _language(kernel: Kernel, source: KernelSource | None, run: SavedRun | None) -> Language | None:
    """An application launches a library's kernels too, of which its recipe says nothing."""
    if source and source.reading.written_in:
        return source.reading.written_in
    if run and run.recipe and not is_librarys(kernel):
        return language_by_recipe(run.recipe)
    return None
