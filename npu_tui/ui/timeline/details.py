"""The lines under the timeline: what is at the cursor, and why it had to wait."""

from collections.abc import Iterator
from typing import NamedTuple

from rich.text import Text
from textual.strip import Strip

from npu_tui.analysis.bubbles import Bubble, Window
from npu_tui.analysis.search import gap_at
from npu_tui.model.errors import InputError
from npu_tui.model.trace import Kind, Trace
from npu_tui.model.units import ticks
from npu_tui.render.drawing.lanes import lane_role, moment
from npu_tui.render.drawing.palette import Palette
from npu_tui.render.kernel.figures import bubble_words
from npu_tui.service.dependencies import Chain, explain, explain_bubble
from npu_tui.service.measure import describe_gap, event_arguments
from npu_tui.ui.jobs import JobWatch
from npu_tui.ui.timeline.state import TimelineState
from npu_tui.ui.widgets.canvas import Canvas

_HINTS = (
    "h/l and j/k move a cursor. b goes to the largest bubble.",
    "█ work   ▄ partly busy   ╌ waiting for a flag   · bubble   ╷ sync",
)


class Spot(NamedTuple):
    """What the cursor is on."""

    trace: Trace
    core: str
    event: int | None
    gap: Window | None
    """The bubble that it is in, or that ends where the event starts."""
    in_gap: bool

    @classmethod
    def of(cls, state: TimelineState) -> "Spot":
        track, core, _ = state.row
        is_work = state.event is not None and track.trace.events.kind[state.event] == Kind.WORK.value
        gap, span = state.bubble, track.bubble_span(core, state.lane)
        if is_work and state.event is not None:
            gap = gap_at(state.lane.busy, state.extent_of(state.event)[0] - 1, *span) if span else None
        return cls(track.trace, core.name, state.event, gap, gap is not None and not is_work)


class Insight(NamedTuple):
    """What takes a worker to find out about a spot."""

    arguments: dict[str, str]
    bubble: Bubble | None
    chain: Chain | None


def look_into(spot: Spot, watch: JobWatch) -> Insight:
    trace, chain = spot.trace, None
    try:
        arguments = {} if spot.event is None else event_arguments(trace, spot.event)
    except InputError as error:
        arguments = {"arguments": f"not available: the file {error.reason}"}
    if spot.in_gap and spot.gap:
        chain = explain_bubble(trace, spot.core, *spot.gap, **watch)
    elif spot.event is not None and trace.events.kind[spot.event] == Kind.WAIT.value:
        chain = explain(trace, spot.event, **watch)
    return Insight(arguments, spot.gap and describe_gap(trace, spot.core, spot.gap), chain)


def spot_fields(spot: Spot, insight: Insight) -> list[tuple[str, str]]:
    """Everything that is known of it, as names and values."""
    fields = [] if spot.event is None else _event_fields(spot.trace, spot.event, insight.arguments)
    if bubble := insight.bubble:
        where = f"from {moment(spot.trace, bubble.start, 1)} on {spot.core}"
        fields.append(
            (
                "bubble" if spot.in_gap else "after",
                f"{ticks(spot.trace, bubble.length)} {where}, {bubble_words(bubble)}",
            )
        )
    return [*fields, *([("why", insight.chain.sentence)] if insight.chain else [])]


def _event_fields(trace: Trace, event: int, arguments: dict[str, str]) -> list[tuple[str, str]]:
    (core, lane), events = trace.lane_of(event), trace.events
    start, end = int(events.start[event]), int(events.end[event])
    return [
        ("event", f"{trace.name_of(event)} ({Kind(events.kind[event]).name.lower()})"),
        (
            "lane",
            f"{lane.name} of {core.name}, event {event - lane.first + 1:,} of {lane.stop - lane.first:,}",
        ),
        ("start", moment(trace, start, 1)),
        ("end", moment(trace, end, 1)),
        ("duration", ticks(trace, end - start)),
        *(("source", frame) for frame in trace.codes[events.code[event]].splitlines()),
        *((name, value[:2000]) for name, value in arguments.items() if name != "code"),
    ]


class Details(Canvas):
    state: TimelineState | None = None
    insight: Insight | None = None
    note: str | None = None
    """Shown instead of the insight, while a chain of waits is being walked."""

    def draw(self, width: int, height: int) -> Iterator[Strip]:
        state, palette = self.state, self.palette
        if state is None or not state.is_touched:
            hints = _HINTS if state and state.row.track.stats else (_HINTS[0].partition(" b ")[0],)
            yield from (self.strip(Text(f" {hint}", palette["muted"])) for hint in hints)
            return
        yield self.strip(Text.assemble(" ", self._summary(state, palette)))
        lines = list(self._more(palette).wrap(self.app.console, max(1, width - 2)))
        # What does not fit runs on in the last line, which then ends in an ellipsis.
        for line in (*lines[: height - 2], Text(" ").join(lines[height - 2 :])):
            yield self.strip(Text.assemble(" ", line))

    def _summary(self, state: TimelineState, palette: Palette) -> Text:
        trace, spot, lane = state.trace, Spot.of(state), state.lane
        line = Text.assemble((f"{lane.name}  ", f"bold {palette[lane_role(lane)]}"))
        cause = f", {bubble_words(self.insight.bubble)}" if self.insight and self.insight.bubble else ""
        if state.anchor is not None and state.selection:
            return line.append(
                f"selecting {ticks(trace, state.selection[1] - state.selection[0])}; m ends the range"
            )
        if spot.event is None:
            if spot.gap is None:
                return line.append(f"nothing at {moment(trace, state.time, state.step)}", palette["muted"])
            length = spot.gap[1] - spot.gap[0]
            return line.append(f"bubble of {ticks(trace, length)}", "bold").append(
                f" at {moment(trace, spot.gap[0], min(length, state.step))}{cause}"
            )
        (start, end), name = state.extent_of(spot.event), trace.name_of(spot.event)
        kind = Kind(trace.events.kind[spot.event])
        line.append("" if name == lane.name else f"{name}  ").append(
            "" if kind == Kind.WORK else f"({kind.name.lower()})  "
        )
        line.append(ticks(trace, end - start), "bold").append(
            f" at {moment(trace, start, min(state.step, max(1, end - start)))}"
        )
        if spot.gap:
            length_words = ticks(trace, spot.gap[1] - spot.gap[0])
            line.append(
                f"  {'in' if spot.in_gap else 'after'} a bubble of {length_words}{cause}",
                palette["muted"],
            )
        return line

    def _more(self, palette: Palette) -> Text:
        if self.note or self.insight is None:
            return Text(self.note or "", palette["accent"])
        if self.insight.chain:
            return Text(self.insight.chain.sentence, palette["accent"])
        shown = [
            (name, value.rpartition("/")[2] if name == "code" else value)
            for name, value in self.insight.arguments.items()
            if value
        ]
        return Text("  ").join(
            Text.assemble((f"{name} ", palette["muted"]), value[:200]) for name, value in shown[:20]
        )
