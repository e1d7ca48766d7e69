"""The names at the left of a timeline's lines."""

from rich.cells import cell_len

from npu_tui.model.language import tr
from npu_tui.model.trace import CounterTrack
from npu_tui.model.units import byte_size, figure, percent, ticks
from npu_tui.render.drawing.lanes import lane_role
from npu_tui.render.kernel.figures import bubble_title
from npu_tui.render.memory.figures import rate
from npu_tui.ui.timeline.cells import BOLD, INKS, Cells
from npu_tui.ui.timeline.state import TimelineState
from npu_tui.ui.timeline.track import Row
from npu_tui.ui.widgets.listing import shortened

_RATE_WIDTH = len("1000 GB/s")
_NOTE_WIDTH = 6
_WIDEST = 26


def gutter_width(state: TimelineState, width: int) -> int:
    cores = [(track, core) for track in state.tracks for core in track.cores[:200]]
    names = (cell_len(f"{track.title} {core.name}".strip()) + 4 for track, core in cores)
    lane_names = (cell_len(lane.name) + 4 + _NOTE_WIDTH for _, core in cores for lane in core.lanes[:50])
    counters = [counter for track in state.tracks for counter in track.counters.values()]
    rates = (cell_len(counter.name) + 5 + _RATE_WIDTH for counter in counters if counter.is_bandwidth)
    return max(4, min(max(*names, *lane_names, *rates), _WIDEST, width // 3))


def counter_words(counter: CounterTrack, value: float) -> str:
    if counter.is_bandwidth:
        return rate(value / 2**30)
    if counter.in_bytes:
        return byte_size(value)
    return f"{value:.0f}" if value.is_integer() else figure(value)


def _title(name: str, role: str, note: str, gutter: int, is_bold: bool) -> Cells:
    title = Cells.blank(gutter)
    room = max(0, gutter - 2 - (len(note) + 1 if note else 0))
    title.part(room + 1).write(1, shortened(name, room), INKS[role] | (BOLD if is_bold else 0))
    title.write(max(1, gutter - len(note) - 1), note, INKS["muted"])
    return title


def _lane_note(row: Row) -> str:
    """How busy a pipe is, how many more levels the row holds, or a counter's full height."""
    if counter := row.track.counters.get(row.shown_lane):
        return counter_words(counter, float(counter.value.max()))
    stats, lane = row.track.stats.get(row.core.name), row.shown_lane
    hidden = (len(row.depths) or row.track.depth(lane)) - 1
    share = percent(stats.busy_pct(lane.name)) if stats and lane.role == "pipe" else ""
    notes = [f"+{hidden}" if hidden else "", f"{share:>4}" if share and not row.depths.start else ""]
    return " ".join(filter(None, notes))


def line_title(state: TimelineState, line: range, gutter: int) -> Cells:
    is_current = state.at in line
    row = state.row if is_current and state.is_touched else state.rows[line[0]]
    role = lane_role(row.shown_lane)
    if state.is_dense:
        name = row.lane.name if row.lane else row.core_title
        return _title(name, role, f"+{len(line) - 1}" if len(line) > 1 else "", gutter, is_current)
    if row.lane is None:
        return _title(f"▸ {row.core_title}", "text", "", gutter, is_current)
    name = "┊" if row.depths.start else row.lane.name
    note = _lane_note(row)
    if row.lane.role == "pipe" and cell_len(f"   {name} {note} ") > gutter:
        note = note.rpartition(" ")[2]
    return _title(f"  {name}", role, note, gutter, is_current)


def heading(row: Row, width: int) -> Cells:
    """An unfolded core has the whole line."""
    line = Cells.blank(width)
    column = line.write(1, f"▾ {row.core_title}", INKS["text"] | BOLD)
    if stats := row.track.stats.get(row.core.name):
        summary = tr("{time}, {idle}", time=ticks(row.track.trace, stats.span), idle=bubble_title(stats))
        line.write(column + 2, summary, INKS["muted"])
    return line
