"""A finding in full, with its advice; and the rules that could not be judged."""

from rich.text import Text

from npu_tui.model.capture import Kernel
from npu_tui.model.language import tr
from npu_tui.render.document.blocks import Block, Bullets, Fields, Paragraph, Section, Span
from npu_tui.render.document.terminal import to_terminal
from npu_tui.render.kernel.verdict import (
    REASONS,
    advice_blocks,
    finding_details,
    finding_view,
    headline,
    skipped_list,
)
from npu_tui.ui.screens.dialogs import Reader
from npu_tui.verdict.result import Finding, Verdict


def advice_screen(kernel: Kernel | None, finding: Finding) -> Reader:
    """`kernel` is None for a finding on a whole run."""
    then = tr(
        "Change one thing, collect again and compare. Keep the change if the results are still right and "
        "the gain is beyond the noise."
    )
    blocks = [
        Section(Span(tr("What to change"), "accent"), advice_blocks(finding)),
        Section(Span(tr("Why"), "accent"), [Fields(finding_details(finding, REASONS))]),
        Section(Span(tr("Then"), "accent"), [Paragraph(then)]),
    ]
    return Reader(
        tr("Advice on this kernel") if kernel else tr("Advice on the whole run"),
        lambda palette, width: [
            finding_view(finding, palette, ()),
            Text(),
            to_terminal(blocks, palette),
        ],
    )


def skipped_screen(verdict: Verdict) -> Reader:
    lacking = tr("These rules lack what they need. r preselects what can be collected.")
    blocks: list[Block] = [
        Bullets([tr("Watch: {note}", note=watch.note) for watch in verdict.watches]),
        Section(Span(lacking, "muted"), [skipped_list(verdict)]),
    ]
    return Reader(
        tr("Not judged"), lambda palette, width: [headline(verdict, palette), to_terminal(blocks, palette)]
    )
