"""The memory view: the diagram, the edges as a table, the roofline, the cache and the instruction mix."""

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from npu_tui.analysis.memory import EDGE_PIPES, EdgeUse, MemoryUse
from npu_tui.model.text import printable
from npu_tui.model.units import byte_size, percent
from npu_tui.render.drawing.glyphs import slim_bar
from npu_tui.render.drawing.palette import Palette
from npu_tui.render.drawing.spacing import spaced
from npu_tui.render.memory.diagram import MIN_WIDTH, diagram
from npu_tui.render.memory.figures import edge_name, moved, of_peak, rate
from npu_tui.render.memory.roofline import roofline_view
from npu_tui.service.memory import KernelMemory

_GUTTER = 3
_PLOT_WIDTHS = (42, 56)
_FACTS_WIDTH = 29
_CONFLICT_PCT = 5
"""Conflicts above this are worth fixing."""

EDGE_HEADER = ("Edge", "Pipe", "Bytes", "GB/s", "of peak", "while busy", "of peak")


def memory_view(
    memory: KernelMemory, palette: Palette, width: int, highlight: str | None = None
) -> RenderableType:
    """Laid out for `width` columns. `highlight` is one of `pipes.EDGES`."""
    use, lines = memory.use, memory.rooflines.lines
    missing = [Text(printable(memory.missing), palette["muted"])] if memory.missing else []
    if use is None and not lines:
        return Group(*missing)

    def roofline(columns: int) -> list[RenderableType]:
        return [_section("Roofline", roofline_view(memory.rooflines, palette, columns), palette, columns)]

    def facts(columns: int) -> list[RenderableType]:
        return _facts(use, palette, columns) if use else []

    def traffic(columns: int) -> tuple[list[RenderableType], list[RenderableType]]:
        if use is None or not use.edges:
            return [*missing], []
        table = _section("Traffic", _edge_table(use, palette, columns, highlight), palette, columns)
        return [diagram(use, palette, columns, highlight)] if columns >= MIN_WIDTH else [], [table]

    least, most = _PLOT_WIDTHS
    if use and use.edges and width >= MIN_WIDTH + _GUTTER + least:
        side = min(most, max(least, width // 3))
        picture, table = traffic(main := width - _GUTTER - side)
        beside = roofline(side) + facts(side) if lines else facts(side) + roofline(side)
        return _beside((main, picture + table), (side, beside))
    picture, table = traffic(width)
    if width < least + _GUTTER + _FACTS_WIDTH:
        return spaced(*picture, *facts(width), *table, *roofline(width))
    if lines:
        side = min(most, width - _GUTTER - _FACTS_WIDTH)
        rest = width - _GUTTER - side
        return spaced(*picture, _beside((side, roofline(side)), (rest, facts(rest))), *table)
    half = (width - _GUTTER) // 2
    sections = facts(half)
    pairs = [_beside((half, sections[::2]), (half, sections[1::2]))] if sections else []
    return spaced(*picture, *pairs, *table, *roofline(width))


def _beside(*columns: tuple[int, list[RenderableType]]) -> Table:
    grid = Table.grid()
    (left_width, left), (right_width, right) = columns
    for width in (left_width, _GUTTER, right_width):
        grid.add_column(width=width)
    grid.add_row(spaced(*left), "", spaced(*right))
    return grid


def _section(title: str, body: RenderableType, palette: Palette, width: int) -> Group:
    rule = "─" * (width - len(title) - 1)
    return Group(Text.assemble((title, f"bold {palette['text']}"), " ", (rule, palette["border"])), body)


def listed_edges(use: MemoryUse) -> list[EdgeUse]:
    """The whole chip first, then each side's edges that carry anything."""
    levels = [level for level in (use.gm, use.l2) if level]
    return [edge for edge in (*levels, *sorted(use.edges, key=lambda edge: edge.side or "")) if edge.bytes]


def edge_row(edge: EdgeUse) -> tuple[str, ...]:
    """The cells under `EDGE_HEADER`."""
    return (
        edge_name(edge),
        EDGE_PIPES.get(edge.edge, ""),
        moved(edge),
        rate(edge.gbps, ""),
        of_peak(edge.peak_pct, edge.peak_certain),
        rate(edge.active_gbps, ""),
        of_peak(edge.active_peak_pct, edge.peak_certain),
    )


def _edge_table(use: MemoryUse, palette: Palette, width: int, highlight: str | None) -> Table:
    table = Table(box=None, pad_edge=False, header_style=palette["muted"], padding=(0, 1))
    shown = len(EDGE_HEADER) if width >= MIN_WIDTH else 5
    for index, header in enumerate(EDGE_HEADER[:shown]):
        table.add_column(
            f"  {header}" if not index else header, justify="right" if index > 1 else "left", no_wrap=True
        )
    gauge = min(width - 69, 36)
    if gauge >= 6:
        table.add_column(no_wrap=True)
    heading = None
    for edge in listed_edges(use):
        if heading != (scope := f"{edge.side.capitalize()} side" if edge.side else "Whole chip"):
            heading = scope
            table.add_row(Text(scope, f"italic {palette['muted']}"))
        name, pipe, *figures = edge_row(edge)[:shown]
        colour, marked = palette[pipe or "task"], edge.edge == highlight
        cells = [Text(("▸ " if marked else "  ") + name), Text(pipe, colour)]
        cells += [Text(cell, palette["faint"] if cell == "-" else "") for cell in figures]
        share = edge.peak_pct if edge.active_peak_pct is None else edge.active_peak_pct
        if gauge >= 6 and share is not None:
            cells.append(_gauge(share, gauge, colour, palette))
        table.add_row(*cells, style=f"bold {palette['accent']}" if marked else palette["text"])
    return table


def _gauge(share_pct: float, width: int, colour: str, palette: Palette) -> Text:
    filled = slim_bar(share_pct / 100, width)[:width]
    return Text.assemble((filled, colour), ("·" * (width - len(filled)), palette["border"]))


def fact_rows(use: MemoryUse) -> dict[str, list[tuple[str, float | None, str]]]:
    """By heading: a label, the percentage to draw if there is one, and the figure."""

    def share(label: str, value: float | None) -> list[tuple[str, float | None, str]]:
        return [] if value is None else [(label, value, percent(value))]

    several = sum(side.l2_hit_pct is not None for side in use.sides) > 1
    cache = share("hits", use.l2_hit_pct) + share("  reads", use.l2_read_hit_pct)
    conflicts, mix = [], []
    copies: list[tuple[str, float | None, str]] = []
    for side in use.sides:
        cache += share(f"  {side.side}", side.l2_hit_pct if several else None)
        conflicts += share("all kinds", side.conflict_pct)
        conflicts += [
            row for kind, pct in side.conflicts_pct.items() for row in share(f"  {kind}", pct or None)
        ]
        mix += [row for kind, pct in side.mix_pct.items() for row in share(kind, pct or None)]
        copies += [(f"{side.side} {pipe}", None, byte_size(size)) for pipe, size in side.copy_bytes.items()]
    groups = {
        "L2 cache": cache,
        "Mean copy size": copies,
        "Instructions, % of time": mix,
        "Conflicts, % of time": conflicts,
    }
    return {heading: rows for heading, rows in groups.items() if rows}


def _facts(use: MemoryUse, palette: Palette, width: int) -> list[RenderableType]:
    sections: list[RenderableType] = []
    for heading, rows in fact_rows(use).items():
        lines = []
        for label, share, text in rows:
            line = Text(f"{label:<13}", palette["text"], no_wrap=True)
            if share is None:
                line.append(f"{text:>9}")
            else:
                line.append(f"{text:>5} ")
                line.append(
                    _gauge(share, max(width - 19, 0), _colour(heading, label, share, palette), palette)
                )
            lines.append(line)
        sections.append(_section(heading, Group(*lines), palette, width))
    return sections


def _colour(heading: str, label: str, share_pct: float, palette: Palette) -> str:
    if heading.startswith("Conflicts"):
        return palette["moderate" if share_pct > _CONFLICT_PCT else "muted"]
    return palette[label.split()[0].upper() if heading.startswith("Instructions") else "task"]
