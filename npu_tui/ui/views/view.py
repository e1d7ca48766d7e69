"""What the explorer asks of a view, and what a view may ask of the explorer."""

from collections.abc import Callable
from dataclasses import dataclass

from textual import getters
from textual.containers import Vertical
from textual.message import Message
from textual.widget import Widget

from npu_tui.analysis.search import Matches
from npu_tui.model.language import tr
from npu_tui.model.trace import Trace
from npu_tui.render.document.blocks import Block
from npu_tui.ui.session import Session, Subject
from npu_tui.ui.shell import Shell
from npu_tui.ui.widgets.canvas import Canvas
from npu_tui.ui.widgets.flat import Flat
from npu_tui.ui.widgets.pane import Banner
from npu_tui.verdict.result import Location


@dataclass
class GoTo(Message):
    location: Location


@dataclass
class ShowEvents(Message):
    """Highlight some events on the timeline. `search` runs in a worker."""

    what: str
    search: Callable[[Trace], Matches]


class View(Vertical, Flat):
    app = getters.app(Shell)

    ID = ""
    TITLE = ""
    KEY = ""
    HAS_PANES = False
    HAS_HEADLINE = True
    """Whether it is about one kernel, whose name and verdict then stay in view above it."""

    subject: Subject

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._shown: Subject | None = None
        self._set_aside: list[Widget] = []
        self.display = False

    @property
    def title(self) -> str:
        return tr(self.TITLE)

    @property
    def is_of_whole_run(self) -> bool:
        return not self.HAS_HEADLINE

    @property
    def evidence(self) -> Location | None:
        """What the kernel's leading finding points at. A view opens with it in sight."""
        findings = self.subject.assessment.verdict.findings if self.subject.assessment else ()
        return findings[0].location if findings else None

    def present(self, subject: Subject) -> None:
        """Called whenever it comes into view. A view that is never looked at computes nothing."""
        if subject is not self._shown:
            self._shown = self.subject = subject
            self.app.threads.drop(self)
            self.fill()

    def fill(self) -> None:
        raise NotImplementedError

    def locate(self, location: Location) -> None:
        """Bring a finding's evidence into view."""

    def report_blocks(self) -> list[Block | None]:
        """What it shows now, for a report."""
        blocks: list[Block | None] = []
        for child in self.children:
            if child.display and isinstance(child, Canvas):
                blocks += child.report_blocks()
        return blocks

    def enlarge(self, part: Widget | None) -> None:
        """Hides the other parts where Tab stops, and a banner. None brings them back."""
        for child in self._set_aside:
            child.display = True
        others = [child for child in self.children if child.display and child.can_focus and child is not part]
        self._set_aside = others if part in self.children else []
        for child in self._set_aside:
            child.display = False
        for child in self.children:
            child.set_class(child is part, "enlarged")

    @classmethod
    def has_data(cls, subject: Subject) -> bool:
        return True

    @property
    def stops(self) -> list[Widget]:
        """Where Tab stops in it. The first takes the focus."""
        stops = [child for child in self.children if child.display and child.allow_focus()]
        return sorted(stops, key=lambda child: isinstance(child, Banner))
