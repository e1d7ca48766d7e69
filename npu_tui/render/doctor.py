"""The doctor's findings, for a terminal."""

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from npu_tui.model.text import printable
from npu_tui.render.drawing.palette import Palette
from npu_tui.service.doctor import Diagnosis

_ROLES = {"ok": "good", "note": "moderate", "missing": "critical"}


def diagnosis_text(diagnosis: Diagnosis, palette: Palette) -> RenderableType:
    role = "good" if diagnosis.can_collect else "moderate"
    parts: list[RenderableType] = [Text(diagnosis.headline, f"bold {palette[role]}")]
    width = max(len(check.name) for checks in diagnosis.sections.values() for check in checks)
    for title, checks in diagnosis.sections.items():
        table = Table.grid(padding=(0, 2))
        table.add_column(no_wrap=True, min_width=len("  missing"))
        table.add_column(no_wrap=True, min_width=width)
        table.add_column(overflow="fold")
        for check in checks:
            found = Text(printable(check.found))
            if check.fix:
                found.append(f"\n{printable(check.fix)}", palette["muted"])
            table.add_row(Text(f"  {check.status}", palette[_ROLES[check.status]]), Text(check.name), found)
        parts += [Text(), Text(title, f"bold {palette['accent']}"), table]
    return Group(*parts)
