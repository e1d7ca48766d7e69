"""The Memory section: the diagram, the traffic, the roofline, the cache and the instruction mix."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rich.text import Text

from npu_tui.analysis.memory import EDGE_PIPES, EdgeUse, MemoryUse
from npu_tui.model.language import marked, tr
from npu_tui.model.pipes import Side
from npu_tui.model.units import byte_size
from npu_tui.render.document.blocks import (
    Block,
    Drawing,
    Fields,
    Meter,
    Paragraph,
    Rows,
    Section,
    Share,
    Shares,
    Span,
    Words,
    filled,
)
from npu_tui.render.memory.diagram import MIN_WIDTH, diagram
from npu_tui.render.memory.figures import edge_name, marks, moved_range, of_peak, peak_range, rate
from npu_tui.render.memory.roofline import roofline_section
from npu_tui.render.memory.throughput import throughput_section
from npu_tui.service.assess.memory import KernelMemory

_CONFLICT_PCT = 5
"""Conflicts above this are worth fixing."""
_SCOPES: dict[Side | None, str] = {
    None: marked("Whole chip"),
    "cube": marked("Cube side"),
    "vector": marked("Vector side"),
}


class MemoryBlocks(NamedTuple):
    """A report gives them in this order, and the explorer sets them side by side."""

    picture: Block | None
    traffic: Section
    roofline: Section
    facts: list[Block]


def memory_section(memory: KernelMemory) -> Section:
    """Empty if nothing is known."""
    picture, traffic, roofline, facts = memory_blocks(memory)
    shown = [
        picture if memory.missing is None else None,
        traffic,
        roofline if memory.rooflines.lines else None,
    ]
    return Section(tr("Memory"), filled([*shown, *facts]))


def memory_blocks(memory: KernelMemory, highlight: str | None = None) -> MemoryBlocks:
    """`highlight` is one of `pipes.EDGES`."""
    use, roofline = memory.use, roofline_section(memory.rooflines)
    facts = filled(_facts(use)) if use else []
    if memory.sampled and not (use and use.edges):
        return MemoryBlocks(None, throughput_section(memory.sampled), roofline, facts)
    if use is None or not use.edges:
        missing = Paragraph(Span(memory.missing or "", "muted"))
        return MemoryBlocks(missing, Section(tr("Traffic"), []), roofline, facts)
    picture = Drawing(
        lambda palette, width: diagram(use, palette, width, highlight) if width >= MIN_WIDTH else Text(end="")
    )
    return MemoryBlocks(picture, _traffic(use, highlight), roofline, facts)


def _traffic(use: MemoryUse, highlight: str | None) -> Section:
    """The whole chip first, then each side's edges that carry anything."""
    edges = [edge for edge in (use.gm, use.l2, *use.edges) if edge and edge.bytes]
    header = (tr("Edge"), tr("Pipe"), tr("Bytes"), "GB/s", tr("of peak"), tr("while busy"), tr("of peak"))
    rows: list[list[Words | Meter]] = []
    for side, scope in _SCOPES.items():
        if own := [_edge_row(edge, highlight) for edge in edges if edge.side == side]:
            rows += [[Span(tr(scope), "muted"), *[""] * (len(header) - 1)], *own]
    notes = [tr("Bytes are of all cores. A side's GB/s (2^30 B/s) are of one working core."), *marks(edges)]
    if any(edge.most_bytes for edge in edges):
        notes.insert(1, tr("GM's traffic is a range: from what misses L2 to all that the cores ask for."))
    table = Rows(header, rows, numeric_from=2, optional=(6, 5, 1, 3))
    return Section(tr("Traffic"), [table, Paragraph(Span("  ".join(notes), "muted"))] if rows else [])


def _edge_row(edge: EdgeUse, highlight: str | None) -> list[Words | Meter]:
    pipe, name = EDGE_PIPES.get(edge.edge, ""), edge_name(edge)
    return [
        Span(f"▸ {name}", "accent", bold=True) if edge.edge == highlight else f"  {name}",
        Span(pipe, pipe or "text"),
        moved_range(edge),
        rate(edge.gbps, ""),
        Meter(peak_range(edge), None if edge.peak_pct is None else edge.peak_pct / 100, pipe or "task"),
        rate(edge.active_gbps, ""),
        of_peak(edge.active_peak_pct, certain=edge.peak_certain),
    ]


def _facts(use: MemoryUse) -> Iterator[Section]:
    hits = [(tr("hits"), use.l2_hit_pct), (f"  {tr('reads')}", use.l2_read_hit_pct)]
    if sum(side.l2_hit_pct is not None for side in use.sides) > 1:
        hits += [(f"  {tr(_SCOPES[side.side])}", side.l2_hit_pct) for side in use.sides]
    yield Section(
        tr("L2 cache"), [Shares([Share(label, pct, "task") for label, pct in hits if pct is not None])]
    )

    copies = []
    for side in use.sides:
        copies += [(f"{side.side} {pipe}", byte_size(size)) for pipe, size in side.copy_bytes.items()]
    yield Section(tr("Mean copy size"), [Fields(copies)])

    # The first word of a kind's id is its unit.
    mix = []
    for side in use.sides:
        mix += [(kind, pct) for kind, pct in side.mix_pct.items() if pct]
    shares = [Share(kind, pct, kind.partition(" ")[0].upper()) for kind, pct in mix]
    yield Section(tr("Instructions, % of time"), [Shares(shares)])
    yield Section(tr("Conflicts, % of time"), [Shares(list(_conflicts(use)))])


def _conflicts(use: MemoryUse) -> Iterable[Share]:
    for side in use.sides:
        kinds = [(f"  {tr(kind)}", pct) for kind, pct in side.conflicts_pct.items() if pct]
        for label, pct in [(tr("all kinds"), side.conflict_pct), *kinds]:
            if pct is not None:
                yield Share(label, pct, "moderate" if pct > _CONFLICT_PCT else "muted")
