"""What the explorer does with a kernel's edits: it shows them, goes to their lines, and marks them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from npu_tui.model.errors import NpuTuiError
from npu_tui.model.language import marked, tr
from npu_tui.service.assess.excerpt import find_excerpt
from npu_tui.service.compare.comparison import Comparison
from npu_tui.service.compare.offered import failed_pair, offered_edit
from npu_tui.ui import editor
from npu_tui.ui.panes.advice import EditChoice, EditsDialog
from npu_tui.ui.session import Subject
from npu_tui.ui.views.view import GoTo
from npu_tui.ui.widgets.dialogs import Prompt
from npu_tui.ui.workers import Worker
from npu_tui.verdict.result import Advice, Done, Edit, Finding, Location, Mark

if TYPE_CHECKING:
    from npu_tui.ui.screens.explorer import ExplorerScreen

_MARKS: dict[str, Mark] = {"done": "done", "tried": "tried"}
_SAID: dict[Mark | None, str] = {
    "done": marked("Marked as done: {edit}."),
    "tried": marked("Marked as tried: {edit}."),
    None: marked("Offered again: {edit}."),
}


class EditActions:
    def __init__(self, explorer: ExplorerScreen) -> None:
        self._explorer = explorer

    def show(self, finding: Finding | None = None) -> None:
        """The edits of one finding, or else all."""
        assessment = self._explorer.subject.assessment
        if assessment is None or not assessment.verdict.findings:
            return
        verdict = assessment.verdict
        edits: Sequence[Advice] = verdict.edits
        if finding is None or finding is verdict.findings[0]:
            finding = verdict.findings[0]
        else:
            edits = verdict.edits_for(finding)
        self._explorer.app.push_screen(EditsDialog(finding, edits, verdict), self._act)

    def _act(self, choice: EditChoice | None) -> None:
        if choice is None:
            return
        if choice.action == "name_source":
            self.ask_source()
        elif choice.action == "own":
            self._explorer.action_own()
        elif choice.edit and choice.action in _MARKS:
            self._toggle(choice.edit, _MARKS[choice.action])
        elif not isinstance(choice.edit, Edit) or not choice.edit.places:
            self._explorer.app.say(tr("This edit has no line."))
        else:
            place = choice.edit.places[0]
            if choice.action == "editor":
                editor.edit(self._explorer.app, find_excerpt(f"{place.file}:{place.line}", {}))
            else:
                self._explorer.post_message(GoTo(Location("source", file=place.file, line=place.line)))

    def _toggle(self, edit: Advice | Done, wanted: Mark) -> None:
        mark = None if isinstance(edit, Done) and edit.marked else wanted

        def then() -> None:
            self._explorer.app.say(tr(_SAID[mark], edit=edit.title), "good")
            self._explorer.call_after_refresh(self.show)

        self._change(lambda subject: self._explorer.session.mark(subject, edit.lever, mark), then)

    def ask_source(self, typed: str | None = None, hint: str | None = None) -> None:
        app, session = self._explorer.app, self._explorer.session

        def said() -> None:
            assessment = self._explorer.subject.assessment
            if assessment and assessment.verdict.source_note:
                app.say(assessment.verdict.source_note)

        def named(text: str | None) -> None:
            if text is None:
                return
            try:
                session.set_source(text.strip() or None)
            except NpuTuiError as error:
                self.ask_source(text, str(error))
            else:
                self._change(lambda subject: None, said)

        hint = hint or tr("A file or a folder. Leave it empty, and the project is searched.")
        typed = typed or session.request.source or ""
        app.push_screen(Prompt(tr("The kernel's source"), typed, hint, completes_paths=True), named)

    def mark_offered(self, comparison: Comparison | None) -> None:
        """The edit that led in the baseline's advice did not help. The same key takes the mark back."""
        app, session = self._explorer.app, self._explorer.session
        kernel = self._explorer.subject.kernel
        pair = failed_pair(comparison, kernel.name) if comparison and kernel else None
        if pair is None:
            app.say(tr("After NOISE or REVERT, t marks the edit that was offered as tried."))
            return
        offered: Edit | Done | None = None

        def change(subject: Subject) -> None:
            nonlocal offered
            if offered := offered_edit(pair):
                session.mark(subject, offered.lever, None if isinstance(offered, Done) else "tried")

        def then() -> None:
            if offered is None:
                app.say(tr("No edit was offered for the baseline."))
            elif isinstance(offered, Done):
                app.say(tr(_SAID[None], edit=offered.title), "good")
            else:
                app.say(tr("Marked as tried: {edit}. e shows the next.", edit=offered.title), "good")

        self._change(change, then)

    def _change(self, change: Callable[[Subject], None], then: Callable[[], None]) -> None:
        """Makes the change in a worker, and judges the kernel again."""
        explorer, subject = self._explorer, self._explorer.subject

        def work(worker: Worker) -> Subject:
            change(subject)
            return explorer.session.examine(subject.capture, subject.kernel, worker.monitor)

        def done(judged: Subject) -> None:
            explorer.turn_to(judged)
            then()

        explorer.app.threads.start(explorer, "examine", work, done, label=tr("Judging"))
