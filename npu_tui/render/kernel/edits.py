"""Edits as text: a kernel's one list, or a finding's own."""

from collections.abc import Sequence

from npu_tui.model.language import in_sequence, tr
from npu_tui.render.document.blocks import Block, Fields, Paragraph, Span, Words
from npu_tui.verdict.result import Advice, Done, Edit, EditPlace, Verdict
from npu_tui.verdict.source_hints import place_name

_PLACES_LISTED = 2
Row = tuple[Span, Words]


def _helped_words(advice: Advice) -> str:
    helped = advice.helped if isinstance(advice, Edit) else None
    if helped is None or not helped.steps:
        return ""
    return " " + tr(
        "It helped in {steps} of {of} measured steps with this cause.", steps=helped.steps, of=helped.of
    )


def with_code(text: str, role: str = "text") -> list[Span]:
    """Code stands in backticks."""
    return [Span(part, "task" if index % 2 else role) for index, part in enumerate(text.split("`"))]


def place_words(place: EditPlace) -> Words:
    numbers = f"  ({', '.join(place.numbers)})" if place.numbers else ""
    return Span(place_name(place) + "  ", "accent"), Span(place.text, "task"), Span(numbers, "muted")


def done_words(done: Done) -> Words:
    return tr("{clause}.", clause=done.title) + " ", *with_code(done.reason, "muted")


def _title(advice: Advice) -> Span:
    return Span(tr("{clause}.", clause=advice.title) + " ", bold=True)


def edit_words(advice: Advice, *, with_check: bool = True) -> tuple[Span, ...]:
    """The check comes with how often the edit helped."""
    words = (_title(advice), *with_code(advice.text))
    if not with_check:
        return words
    return *words, Span(" " + check_words(advice), "muted")


def check_words(advice: Advice) -> str:
    return tr("Afterwards: {check}", check=advice.check) + _helped_words(advice)


def edit_rows(
    number: int,
    advice: Advice,
    *,
    with_text: bool = True,
    with_check: bool = True,
    most_places: int | None = None,
) -> list[Row]:
    """The line comes before the text, so that it is in sight on a small screen."""
    label = Span(f"{number}.", "accent")
    places = advice.places[:most_places] if isinstance(advice, Edit) else ()
    title, *text = edit_words(advice, with_check=with_check)
    if not places:
        return [(label, (title, *text) if with_text else advice.title)]
    rows: list[Row] = [(label, title if with_text else advice.title)]
    rows += [(Span(""), place_words(place)) for place in places]
    return [*rows, (Span(""), tuple(text))] if with_text else rows


def edit_list(edits: Sequence[Advice], in_full: int | None = None) -> Fields:
    """With `in_full` it is short: it has no checks, and past that many edits only their titles."""
    rows, explained = [], edits[:in_full]
    for number, each in enumerate(explained, 1):
        rows += edit_rows(number, each, with_check=in_full is None, most_places=_PLACES_LISTED)
    if others := [each.title for each in edits[len(explained) :]]:
        rows.append((Span("+", "muted"), Span("; ".join(others), "muted")))
    return Fields(rows)


def edits_note(verdict: Verdict, *, with_keys: bool) -> Block:
    """Whom the edits are for, and which source was read. It names the explorer's keys, or else options."""
    said = [verdict.source_note]
    if verdict.is_librarys and verdict.edits:
        said.append(tr("By its name this is a library's kernel, so the edits are for its caller."))
        said.append(
            tr("If it is yours, press U.") if with_keys else tr("If it is yours, give --set library=0.")
        )
    elif verdict.edits and verdict.source_note is None and verdict.outcome != "NEAR_LIMIT":
        said.append(tr("No source of this kernel was found."))
        said.append(tr("Press C to name it.") if with_keys else tr("Name it with --source."))
    return Paragraph(Span(in_sequence(said), "muted"))
