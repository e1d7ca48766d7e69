"""View 3: the memory diagram, the roofline and the floor."""

from textual.app import ComposeResult

from npu_tui.analysis.throughput import sampled_paths
from npu_tui.model.language import marked, tr
from npu_tui.render.document.blocks import Block
from npu_tui.render.floor.report import floor_section
from npu_tui.render.memory.report import memory_section
from npu_tui.render.memory.view import memory_view
from npu_tui.service.assess.memory import KernelMemory, kernel_memory
from npu_tui.ui.session import Subject
from npu_tui.ui.views.view import View
from npu_tui.ui.widgets.pane import Pane
from npu_tui.verdict.result import Location


class MemoryView(View):
    ID = "memory"
    TITLE, KEY = marked("Memory"), "3"

    def compose(self) -> ComposeResult:
        yield Pane(classes="fills")

    @classmethod
    def has_data(cls, subject: Subject) -> bool:
        counters = subject.kernel and subject.kernel.counters
        has_floor = subject.assessment and subject.assessment.stats.floor
        is_sampled = subject.kernel and sampled_paths(subject.kernel)
        return bool(has_floor or is_sampled or (counters and counters.sections - {"PipeUtilization"}))

    def report_blocks(self) -> list[Block | None]:
        if (judged := self.subject.assessment) is None:
            return super().report_blocks()
        memory = kernel_memory(judged.stats.kernel)
        return [floor_section(judged.stats, memory), memory_section(memory)]

    def fill(self) -> None:
        self._show(None)

    def locate(self, location: Location) -> None:
        self._show(location.edge)

    def _show(self, edge: str | None) -> None:
        pane, assessment = self.query_one(Pane), self.subject.assessment
        pane.show_message("" if assessment else tr("No kernel ran."))
        if assessment is None:
            return
        stats = assessment.stats

        def show(memory: KernelMemory) -> None:
            pane.show(
                lambda palette, width: [
                    memory_view(memory, palette, width, edge, floor_section(stats, memory))
                ]
            )

        self.app.threads.start(self, "memory", lambda worker: kernel_memory(stats.kernel), show)
