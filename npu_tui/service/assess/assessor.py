"""Judges kernels on demand, each once: a profile can hold 50,000, of which few are looked at."""

from collections.abc import Mapping

from npu_tui.analysis.run import model_span_us
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.service.assess.kernel import Assessment, Rules, assess, checked_facts
from npu_tui.verdict.languages import checked_language
from npu_tui.verdict.packs import built_in_rules
from npu_tui.verdict.result import Language


class Assessor:
    def __init__(
        self,
        facts: Mapping[str, float] | None = None,
        rules: Rules | None = None,
        written_in: Language | None = None,
    ) -> None:
        self.written_in = checked_language(written_in)
        self.rules = rules or built_in_rules()
        self.facts = checked_facts(facts or {}, self.rules)
        self._judged: dict[Kernel, Assessment] = {}
        self._libraries: dict[Kernel, dict[str, float]] = {}
        self._spans_us: dict[Capture, float | None] = {}

    def set_library(self, kernel: Kernel, is_librarys: bool) -> None:
        """Overrules what the kernel's name suggests."""
        self._libraries[kernel] = {"library": is_librarys}
        self._judged.pop(kernel, None)

    def assess(
        self,
        capture: Capture,
        kernel: Kernel,
        *,
        monitor: Monitor = UNWATCHED,
    ) -> Assessment:
        """In a model, severity follows what the whole run can gain."""
        if capture not in self._spans_us:
            self._spans_us[capture] = model_span_us(capture)
        if kernel not in self._judged:
            self._judged[kernel] = assess(
                kernel,
                facts=self.facts | self._libraries.get(kernel, {}),
                rules=self.rules,
                step_us=self._spans_us[capture],
                written_in=self.written_in,
                monitor=monitor,
            )
        return self._judged[kernel]
