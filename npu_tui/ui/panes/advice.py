"""What to change; and the working behind a verdict: its rules, thresholds and formulas."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from npu_tui.model.capture import Kernel
from npu_tui.model.language import tr
from npu_tui.render.document.blocks import Fields, Paragraph, Section, Span
from npu_tui.render.document.terminal import to_terminal
from npu_tui.render.drawing.palette import Palette
from npu_tui.render.kernel.edits import done_words, edit_rows, edits_note
from npu_tui.render.kernel.verdict import advice_blocks, finding_view, own_step, working_blocks
from npu_tui.ui.keys import bindings
from npu_tui.ui.panes.contents import Parts
from npu_tui.ui.widgets.dialogs import Dialog, Reader
from npu_tui.ui.widgets.pane import Entry, Pane
from npu_tui.verdict.result import Advice, Done, Finding, Verdict


class EditChoice(NamedTuple):
    action: str
    edit: Advice | Done | None


class EditsDialog(Dialog[EditChoice]):
    """A kernel's edits, of which one is selected. It gives what the user wants done with that one."""

    SCOPES = ("Advice",)
    BINDINGS = [
        *bindings("Advice"),
        Binding("q,?,!,e", "close"),
        Binding("y", "copy"),
        Binding("C", "choose('name_source')"),
        Binding("U", "choose('own')"),
    ]

    def __init__(self, finding: Finding, edits: Sequence[Advice], verdict: Verdict) -> None:
        super().__init__()
        self._finding, self._edits, self._verdict = finding, edits, verdict

    def compose(self) -> ComposeResult:
        keys = tr("j/k move  d done  t tried  y copy  esc closes")
        if any(edit.places for edit in self._verdict.edits):
            keys = tr("j/k move  enter line  E editor  d done  t tried  esc closes")
        with self.box(tr("Advice on this kernel"), keys, "wide"):
            yield Pane(self._contents)

    def _contents(self, palette: Palette, width: int) -> Parts:
        yield finding_view(self._finding, palette)
        yield Text()
        yield Text(tr("What to change"), f"bold {palette['accent']}")
        yield to_terminal([Paragraph(Span(own_step(self._finding), bold=True))], palette)
        for number, edit in enumerate(self._edits, 1):
            yield Entry(to_terminal([Fields(edit_rows(number, edit))], palette), edit)
        yield to_terminal([edits_note(self._verdict, with_keys=True)], palette)
        if self._verdict.done:
            yield Text()
            yield Text(tr("Left out"), f"bold {palette['accent']}")
        for done in self._verdict.done:
            yield Entry(to_terminal([Fields([("- ", done_words(done))])], palette), done)
        yield Text()
        yield to_terminal([_then(self._finding)], palette)

    def action_choose(self, action: str) -> None:
        self.close(EditChoice(action, self.query_one(Pane).selected))

    def action_copy(self) -> None:
        self.app.copy(self.query_one(Pane).text, tr("the text"))
        self.close()


def _then(finding: Finding) -> Section:
    then = tr(
        "Change one thing, collect again and compare. Keep the change if the results are still right and "
        "the gain is beyond the noise."
    )
    return Section(Span(tr("Then"), "accent"), [Paragraph(then), Paragraph(finding.doubt or "")])


def advice_screen(kernel: Kernel | None, finding: Finding) -> Reader:
    """For an entry of a model's fixes. `kernel` is None for a finding on the whole run."""
    blocks = [Section(Span(tr("What to change"), "accent"), advice_blocks(finding)), _then(finding)]
    return Reader(
        tr("Advice on this kernel") if kernel else tr("Advice on the whole run"),
        lambda palette, width: [finding_view(finding, palette), Text(), to_terminal(blocks, palette)],
    )


def working_screen(verdict: Verdict) -> Reader:
    return Reader(tr("Details"), lambda palette, width: [to_terminal(working_blocks(verdict), palette)])
