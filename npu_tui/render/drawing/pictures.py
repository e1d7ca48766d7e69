"""A timeline as a still picture: characters for text and Markdown, SVG for HTML."""

from functools import partial

from rich.cells import cell_len
from rich.text import Text

from npu_tui.analysis.bubbles import CoreStats
from npu_tui.model.language import tr
from npu_tui.model.text import printable
from npu_tui.model.trace import Lane, Trace
from npu_tui.render.document.blocks import Drawing
from npu_tui.render.drawing import lanes
from npu_tui.render.drawing.palette import Palette
from npu_tui.render.drawing.scene import Scene, SceneRow, core_scene, opened

_TEXT_ROWS = 12
_WIDEST_LABEL = 20


def timeline_picture(scene: Scene, text_rows: int = _TEXT_ROWS) -> Drawing:
    return Drawing(partial(_timeline_text, scene, text_rows), partial(_svg, scene))


def core_picture(trace: Trace, core: CoreStats) -> Drawing:
    scene = core_scene(trace, core)
    return Drawing(partial(_timeline_text, scene, _TEXT_ROWS), lambda: _svg(opened(scene)))


def _svg(scene: Scene) -> str:
    from npu_tui.render.drawing.timeline_svg import timeline_svg

    return timeline_svg(scene)


def _timeline_text(scene: Scene, most_rows: int, palette: Palette, width: int) -> Text:
    rows = scene.rows[:most_rows]
    gutter = min(_WIDEST_LABEL, max((cell_len(row.label) for row in rows if row.lane), default=0)) + 1
    count = max(1, width - gutter)
    ruler = lanes.ruler(rows[0].trace, scene.start, scene.length / count, count)
    lines = [Text(" " * gutter + ruler, palette["muted"])]
    if scene.selection:
        lines.append(Text(" " * gutter + _marks(scene, *scene.selection, count, "="), palette["accent"]))
    for row in rows:
        if row.lane is None:
            lines.append(Text(printable(row.label), "bold"))
            continue
        line = Text(printable(row.label), palette[lanes.lane_role(row.lane)])
        line.truncate(gutter - 1, pad=True)
        lines.append(line.append(" " + lanes.as_text(_glyphs(scene, row, row.lane, count))))
        if row.selected is not None:
            start, end = int(row.trace.events.start[row.selected]), int(row.trace.events.end[row.selected])
            marks = _marks(scene, start - row.shift, end - row.shift, count, "^")
            lines.append(Text(" " * gutter + marks, palette["accent"]))
    if len(scene.rows) > len(rows):
        lines.append(Text(tr("... more lanes in the explorer"), palette["muted"]))
    return Text("\n", no_wrap=True, overflow="crop").join(lines)


def _glyphs(scene: Scene, row: SceneRow, lane: Lane, count: int) -> lanes.Glyphs:
    cells = scene.cells(row, count)
    if row.counter:
        return lanes.counter_glyphs(row.counter, cells)
    whole: lanes.Glyphs = lanes.lane_glyphs(row.trace, [lane], cells, [row.bubble_span])[0]
    glyphs = whole
    if row.levels:
        glyphs = lanes.work_glyphs([row.busy(lane)], cells)[0][0]
        is_between_work = ~lanes.is_work(whole) & row.has_waits
        glyphs[is_between_work] = whole[is_between_work]
    if row.lit is not None:
        glyphs[lanes.is_work(glyphs) & (lanes.coverage([row.lit], cells)[0] == 0)] = lanes.DIMMED
    return glyphs


def _marks(scene: Scene, start: float, end: float, count: int, mark: str) -> str:
    """Under the cells that a time on the axis touches."""
    first, last = (int((time - scene.start) * count // scene.length) for time in (start, max(start, end - 1)))
    return "".join(mark if first <= column <= last else " " for column in range(count))
