"""A core's timeline as a still picture: characters for text and Markdown, SVG for HTML."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby

import numpy as np
from rich.text import Text

from npu_tui.analysis.bubbles import CoreStats
from npu_tui.model.language import tr
from npu_tui.model.trace import Lane, Trace
from npu_tui.model.units import percent
from npu_tui.render.document.blocks import (
    Drawing,
)
from npu_tui.render.document.html import html_text
from npu_tui.render.drawing.lanes import (
    TimeCells,
    as_text,
    coverage,
    lane_glyphs,
    lane_role,
    ruler,
    ruler_marks,
)
from npu_tui.render.drawing.palette import Palette

_MOST_LANES, _TEXT_LANES = 64, 12
_WIDTH, _ROW, _SHADES = 960, 22, 5


def _scene(trace: Trace, core: CoreStats | None) -> tuple[list[tuple[str, Lane]], int, int]:
    """The labelled lanes of a core or, without one, of the trace's tasks; their start and their length."""
    if core is not None:
        pipes = trace.core_named(core.name).pipes
        return (
            [(f"{pipe:<6} {percent(core.busy_pct(pipe)):>5}", pipes[pipe]) for pipe in core.busy],
            core.start,
            core.span,
        )
    lanes = [lane for _, lane in trace.lanes()]
    tasks = [
        (lane.name if len(each.lanes) > 2 else each.name, lane)
        for each, lane in trace.lanes()
        if lane.role == "task"
    ]
    shown = (tasks or [(lane.name, lane) for lane in lanes])[:_MOST_LANES]
    return [(label[:16], lane) for label, lane in shown], trace.start, max(1, trace.end - trace.start)


def _timeline_text(trace: Trace, core: CoreStats | None, palette: Palette, width: int) -> Text:
    lanes, start, length = _scene(trace, core)
    gutter = max(Text(label).cell_len for label, _ in lanes) + 1
    cells = TimeCells.across(start, length / max(1, width - gutter), max(1, width - gutter))
    lines = [
        Text(
            " " * gutter + ruler(trace, start, length / len(cells.start), len(cells.start)), palette["muted"]
        )
    ]
    for label, lane in lanes[:_TEXT_LANES]:
        span = (core.start, core.end) if core and lane.name == core.main_pipe else None
        line = Text(label, palette[lane_role(lane)])
        line.truncate(gutter, pad=True)
        lines.append(line.append(as_text(lane_glyphs(trace, [lane], cells, [span]))))
    if len(lanes) > _TEXT_LANES:
        lines.append(Text(tr("... more lanes in the explorer"), palette["muted"]))
    return Text("\n", no_wrap=True, overflow="crop").join(lines)


def _svg(title: str, rows: int, shapes: Sequence[str]) -> str:
    size = f'viewBox="0 0 {_WIDTH} {rows * _ROW}" width="{_WIDTH}" height="{rows * _ROW}"'
    return f'<svg {size} role="img" aria-label="{html_text(title)}">{"".join(shapes)}</svg>'


def _label(x: float, row: int, text: str, role: str = "text") -> str:
    style = f"fill: var(--{role}); white-space: pre"
    return f'<text x="{x:.0f}" y="{row * _ROW + 15}" style="{style}">{html_text(text)}</text>'


def _box(x: float, row: int, width: float, role: str, opacity: float = 1) -> str:
    place = f'x="{x:.0f}" y="{row * _ROW + 2}" width="{width:.1f}" height="{_ROW - 4}"'
    return f'<rect {place} style="fill: var(--{role})" opacity="{opacity:g}"/>'


def _timeline_svg(trace: Trace, core: CoreStats | None) -> str:
    lanes, start, length = _scene(trace, core)
    gutter, pixels = 125, _WIDTH - 125
    cells = TimeCells.across(start, length / pixels, pixels)
    marks = (
        (gutter + (time - start) * pixels / length, label)
        for time, label in ruler_marks(trace, start, length, 8)
    )
    shapes = [_label(x, 0, f"▏{label}", "muted") for x, label in marks if x < _WIDTH - 70]
    for row, (label, lane) in enumerate(lanes, 1):
        shapes += [_label(0, row, label), _box(gutter, row, pixels, "surface")]
        x = gutter
        for shade, run in groupby(np.ceil(coverage([lane.busy], cells)[0] * _SHADES).tolist()):
            width = len(list(run))
            if shade:
                shapes.append(_box(x, row, width, lane_role(lane), round(shade / _SHADES, 2)))
            x += width
    return _svg(tr("Timeline"), len(lanes) + 1, shapes)


def timeline_picture(trace: Trace, core: CoreStats | None) -> Drawing:
    return Drawing(partial(_timeline_text, trace, core), partial(_timeline_svg, trace, core))
