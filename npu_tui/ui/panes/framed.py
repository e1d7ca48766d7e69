"""One framed pane beside a view."""

from npu_tui.model.language import tr
from npu_tui.render.kernel.verdict import finding_text
from npu_tui.ui.keys import bindings
from npu_tui.ui.widgets.pane import Contents, Pane
from npu_tui.verdict.result import Finding


class FramedPane(Pane):
    SCOPES = ("Findings", "Panes")
    BINDINGS = bindings("Findings")

    def __init__(self) -> None:
        super().__init__(classes="framed")
        self.title = ""
        """Empty while it has nothing to say."""
        self.long_title = ""

    @property
    def idle_actions(self) -> tuple[str, ...]:
        return ("choose",) if self.selected is None else ()

    def fill(self, title: str = "", contents: Contents | None = None, long_title: str = "") -> None:
        """`title` alone is shown where the pane is a tab behind another."""
        self.title, self.long_title = title if contents else "", long_title or title
        self.show(contents or (lambda palette, width: ()))

    def action_copy(self) -> None:
        if isinstance(self.selected, Finding):
            self.app.copy(finding_text(self.selected), tr("the finding"))
        else:
            self.app.copy(self.text, tr("the pane"))
