"""The memory view for reports: as JSON, and as blocks for Markdown and HTML."""

from typing import Any

import msgspec

from npu_tui.render.document import Block, Grid, Heading, Paragraph
from npu_tui.render.memory import EDGE_HEADER, edge_row, fact_rows, listed_edges
from npu_tui.render.memory_figures import marks, ops_rate
from npu_tui.render.roofline import roofline_notes, roofline_row
from npu_tui.service.views import KernelMemory


def memory_json(memory: KernelMemory) -> dict[str, Any] | None:
    """None if nothing is known. docs/memory.md lists the keys."""
    lines = memory.rooflines.lines
    if memory.use is None and not lines:
        return None
    unknown: dict[str, Any] = {
        "edges": [],
        "sides": [],
        "gm": None,
        "l2": None,
        "l2_hit_pct": None,
        "l2_read_hit_pct": None,
    }
    return {
        **(msgspec.to_builtins(memory.use) or unknown),
        "roofline_source": memory.rooflines.source,
        "rooflines": [
            {**msgspec.to_builtins(line), "limit": line.limit, "roof_pct": line.roof_pct} for line in lines
        ],
    }


def memory_blocks(memory: KernelMemory, level: int = 3) -> list[Block]:
    """Under a heading of `level`; empty if nothing is known."""
    use, rooflines = memory.use, memory.rooflines
    blocks: list[Block] = []
    if use and (edges := listed_edges(use)):
        rows = [(edge.side or "whole chip", *edge_row(edge)) for edge in edges]
        legend = ["Bytes are of all cores. A side's rates are of one working core", *marks(edges)]
        blocks += [Grid(("Side", *EDGE_HEADER), rows, 3), Paragraph("; ".join(legend) + ".")]
    for heading, facts in fact_rows(use).items() if use else ():
        blocks.append(
            Paragraph(", ".join(f"{label.strip()} {text}" for label, _, text in facts), f"{heading}:")
        )
    if rooflines.lines:
        rows = [(*roofline_row(line), ops_rate(line.ops)) for line in rooflines.lines]
        blocks.append(Grid(("Roofline", "op/B", "Reached", "Roof", "Achieved"), rows))
        blocks += map(Paragraph, roofline_notes(rooflines))
    return [Heading(level, "Memory"), *blocks] if blocks else []
