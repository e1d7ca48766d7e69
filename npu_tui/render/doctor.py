"""The doctor's findings, to read and as JSON."""

from typing import Literal, TypedDict

from rich.cells import cell_len, set_cell_size

from npu_tui.model.language import marked, tr
from npu_tui.render.document.blocks import Block, Fields, Paragraph, Section, Span, Words
from npu_tui.service.collect.doctor import Check, Diagnosis

_STATUSES = {
    "ok": (marked("ok"), "good"),
    "note": (marked("note"), "moderate"),
    "missing": (marked("missing"), "critical"),
}


class DoctorJson(TypedDict):
    schema: Literal["npu-tui.doctor/1"]
    headline: str
    can_collect: bool
    sections: dict[str, tuple[Check, ...]]


def diagnosis_json(diagnosis: Diagnosis) -> DoctorJson:
    return DoctorJson(
        schema="npu-tui.doctor/1",
        headline=diagnosis.headline,
        can_collect=diagnosis.can_collect,
        sections=diagnosis.sections,
    )


def diagnosis_blocks(diagnosis: Diagnosis) -> list[Block]:
    checks = [check for section in diagnosis.sections.values() for check in section]
    status_cells = max(cell_len(tr(word)) for word, _ in _STATUSES.values())
    name_cells = max(cell_len(tr(check.name)) for check in checks)

    def rows(check: Check) -> list[tuple[str | Span, Words]]:
        word, role = _STATUSES[check.status]
        label = f"{set_cell_size(tr(word), status_cells)}  {set_cell_size(tr(check.name), name_cells)}"
        found: list[tuple[str | Span, Words]] = [(Span(label, role), check.found)]
        return [*found, ("", Span(check.fix, "muted"))] if check.fix else found

    headline = Span(diagnosis.headline, "good" if diagnosis.can_collect else "moderate", bold=True)
    return [
        Paragraph(headline),
        *(
            Section(tr(title), [Fields([row for check in section for row in rows(check)])])
            for title, section in diagnosis.sections.items()
        ),
    ]
