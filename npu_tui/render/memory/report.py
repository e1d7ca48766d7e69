"""The memory view for reports: as JSON, and as blocks."""

from typing import Any

import msgspec

from npu_tui.render.document.blocks import Block, Paragraph, Rows, Section, Span
from npu_tui.render.memory.figures import marks, ops_rate
from npu_tui.render.memory.roofline import roofline_notes, roofline_row
from npu_tui.render.memory.view import EDGE_HEADER, edge_row, fact_rows, listed_edges
from npu_tui.service.memory import KernelMemory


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


def memory_section(memory: KernelMemory) -> Section:
    use, rooflines = memory.use, memory.rooflines
    blocks: list[Block] = []
    if use and (edges := listed_edges(use)):
        rows = [(edge.side or "whole chip", *edge_row(edge)) for edge in edges]
        legend = ["Bytes are of all cores. A side's rates are of one working core", *marks(edges)]
        blocks += [Rows(("Side", *EDGE_HEADER), rows, 3), Paragraph("; ".join(legend) + ".")]
    for heading, facts in fact_rows(use).items() if use else ():
        blocks.append(
            Paragraph(
                (
                    Span(f"{heading}: ", bold=True),
                    ", ".join(f"{label.strip()} {text}" for label, _, text in facts),
                )
            )
        )
    if rooflines.lines:
        rows = [(*roofline_row(line), ops_rate(line.ops)) for line in rooflines.lines]
        blocks.append(Rows(("Roofline", "op/B", "Reached", "Roof", "Achieved"), rows))
        blocks += map(Paragraph, roofline_notes(rooflines))
    return Section("Memory", blocks)
