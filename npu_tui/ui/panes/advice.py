"""What to change; and the working behind a verdict: its rules, thresholds and formulas."""

from rich.text import Text

from npu_tui.model.capture import Kernel
from npu_tui.model.language import tr
from npu_tui.render.document.blocks import Block, Paragraph, Section, Span
from npu_tui.render.document.terminal import to_terminal
from npu_tui.render.kernel.edits import edit_list, edits_note
from npu_tui.render.kernel.verdict import advice_blocks, finding_view, working_blocks
from npu_tui.ui.widgets.dialogs import Reader
from npu_tui.verdict.result import Finding, Verdict


def advice_screen(kernel: Kernel | None, finding: Finding, verdict: Verdict | None = None) -> Reader:
    """`kernel` is None for a finding on a whole run. With `verdict`, it lists all of its edits."""
    then = tr(
        "Change one thing, collect again and compare. Keep the change if the results are still right and "
        "the gain is beyond the noise."
    )
    changes: list[Block | None] = [*advice_blocks(finding)]
    if verdict and verdict.edits:
        changes = [edit_list(verdict.edits), edits_note(verdict, with_keys=True)]
    blocks = [
        Section(Span(tr("What to change"), "accent"), changes),
        Section(Span(tr("Then"), "accent"), [Paragraph(then), Paragraph(finding.doubt or "")]),
    ]
    return Reader(
        tr("Advice on this kernel") if kernel else tr("Advice on the whole run"),
        lambda palette, width: [finding_view(finding, palette), Text(), to_terminal(blocks, palette)],
    )


def working_screen(verdict: Verdict) -> Reader:
    return Reader(tr("Details"), lambda palette, width: [to_terminal(working_blocks(verdict), palette)])
