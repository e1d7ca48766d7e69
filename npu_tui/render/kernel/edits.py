"""Edits as text: a kernel's one list, or a finding's own."""

from collections.abc import Sequence

from npu_tui.model.language import tr
from npu_tui.render.document.blocks import Block, Fields, Paragraph, Span, Words
from npu_tui.verdict.result import Advice, Edit, Verdict


def _helped_words(advice: Advice) -> str:
    helped = advice.helped if isinstance(advice, Edit) else None
    if helped is None or not helped.steps:
        return ""
    return " " + tr(
        "It helped in {steps} of {of} measured steps with this cause.", steps=helped.steps, of=helped.of
    )


def edit_words(advice: Advice, *, with_check: bool = True) -> Words:
    parts = advice.text.split("`")
    text = [Span(part, "task" if index % 2 else "text") for index, part in enumerate(parts)]
    check = " " + tr("Afterwards: {check}", check=advice.check) if with_check else ""
    title = Span(tr("{clause}.", clause=advice.title) + " ", bold=True)
    return title, *text, Span(check + _helped_words(advice), "muted")


def numbered(number: int, words: Words) -> tuple[Span, Words]:
    return Span(f"{number}.", "accent"), words


def edit_list(edits: Sequence[Advice], in_full: int | None = None) -> Fields:
    """Past `in_full` edits, only their titles."""
    rows = [numbered(number, edit_words(each)) for number, each in enumerate(edits[:in_full], 1)]
    if others := [each.title for each in edits[len(rows) :]]:
        rows.append((Span("+", "muted"), Span("; ".join(others), "muted")))
    return Fields(rows)


def library_note(verdict: Verdict, remedy: str) -> Block | None:
    """`remedy` says how to tell that the kernel is the user's."""
    if not (verdict.is_librarys and verdict.edits):
        return None
    said = tr("By its name this is a library's kernel, so the edits are for its caller.")
    return Paragraph(Span(f"{said} {remedy}", "muted"))
