"""A whole application's run for reports: as JSON, and as blocks."""

from typing import Any

import msgspec
from rich.console import Group
from rich.text import Text

from npu_tui.analysis.run import RunSplit
from npu_tui.model.language import tr
from npu_tui.model.units import microseconds, percent
from npu_tui.render.document.blocks import (
    Block,
    Drawing,
    Section,
)
from npu_tui.render.drawing.palette import Palette
from npu_tui.render.kernel.verdict import verdict_sections
from npu_tui.render.kernel.verdict_json import verdict_json
from npu_tui.service.application import RunAssessment


def run_json(run: RunAssessment) -> dict[str, Any]:
    return {**msgspec.structs.asdict(run.split), "verdict": verdict_json(run.verdict)}


def run_sections(run: RunAssessment) -> list[Block]:
    split = Drawing(lambda palette, width: Group(*split_lines(run.split, palette, min(width, 72))))
    return [Section(tr("Whole run"), [split]), *verdict_sections(run.verdict)]


def split_parts(split: RunSplit) -> list[tuple[str, float, str]]:
    return [
        ("compute", split.compute_pct, "VECTOR"),
        ("exposed communication", split.communication_pct, "MTE2"),
        ("idle", split.idle_pct, "faint"),
    ]


def split_lines(split: RunSplit, palette: Palette, width: int) -> list[Text]:
    """One stacked bar, and its legend."""
    stacked, legend, done = Text(no_wrap=True), Text(f"{microseconds(split.span_us)} ", "bold"), 0.0
    for (label, share, role), glyph in zip(split_parts(split), "█▒·", strict=True):
        done += share
        stacked.append(glyph * (round(width * done / 100) - len(stacked)), palette[role])
        legend.append(f"  {glyph} ", palette[role]).append(f"{label} {percent(share)}", "not bold")
    if split.devices > 1:
        legend.append(f"  over {split.devices} devices", f"not bold {palette['muted']}")
    return [legend, stacked]
