"""View 3: the memory diagram and the roofline."""

from textual.app import ComposeResult

from npu_tui.model.language import marked
from npu_tui.render.memory.view import memory_view
from npu_tui.service.memory import kernel_memory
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
        return bool(counters and counters.sections - {"PipeUtilization"})

    def fill(self) -> None:
        self._show(None)

    def locate(self, location: Location) -> None:
        self._show(location.edge)

    def _show(self, edge: str | None) -> None:
        pane, kernel = self.query_one(Pane), self.subject.kernel
        pane.show_message("" if kernel else "No kernel ran.")
        if kernel:
            self.app.jobs.start(
                self,
                "memory",
                lambda job: kernel_memory(kernel),
                lambda memory: pane.show(lambda palette, width: [memory_view(memory, palette, width, edge)]),
            )
