"""The lines under the timeline: what is at the cursor, why it had to wait, and its source."""

from collections.abc import Iterator

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text
from textual.strip import Strip

from npu_tui.model.language import tr, trn
from npu_tui.model.trace import CounterTrack, Kind
from npu_tui.model.units import ticks
from npu_tui.render.application.words import gap_line
from npu_tui.render.document.blocks import Block, Code, Fields, Section
from npu_tui.render.document.terminal import styled
from npu_tui.render.drawing.lanes import lane_role, moment
from npu_tui.render.drawing.palette import Palette
from npu_tui.render.drawing.task_colours import task_legend
from npu_tui.render.kernel.figures import bubble_words
from npu_tui.service.assess.excerpt import Excerpt
from npu_tui.ui.timeline.gutter import counter_words
from npu_tui.ui.timeline.spot import KINDS, Insight, Spot, spot_fields
from npu_tui.ui.timeline.state import TimelineState
from npu_tui.ui.widgets.canvas import Canvas

_LINES_ABOVE_SOURCE = 3
_LINES_REPORTED = 7
_LEAST_LINES = 2
"""One for what is at the cursor, and one for its cause."""


def excerpt_lines(excerpt: Excerpt, count: int, palette: Palette) -> Iterator[Text]:
    """The line among its neighbours, after the file's name."""
    lines = excerpt.around(count)
    place = f"{excerpt.name}:{excerpt.line}"
    for number, text in lines:
        if number == excerpt.line:
            yield Text.assemble((f"{place} ▸ ", palette["accent"]), (text, "bold"), no_wrap=True)
        else:
            yield Text(f"{number:>{cell_len(place)}} │ {text}", palette["muted"], no_wrap=True)
    if not lines:
        yield Text(
            tr("{place}: no such file here. Run npu-tui in its folder.", place=place), palette["muted"]
        )


def _hints(state: TimelineState) -> Iterator[str]:
    track = state.row.track
    if track.stats:
        yield tr("h/l and j/k move a cursor. b goes to the bubbles.")
    elif track.gaps:
        yield tr("h/l and j/k move a cursor. b goes to the longest idle gap, and [ to its cause.")
    elif track.tasks:
        yield tr("h/l and j/k move a cursor. b goes to the gaps between tasks.")
    else:
        yield tr("h/l and j/k move a cursor.")
    if state.is_dense and state.rows_per_line > 1:
        yield trn(
            "Each line holds {count} core. V gives each a row. M enlarges or shrinks this.",
            "Each line holds {count} cores. V gives each a row. M enlarges or shrinks this.",
            state.rows_per_line,
        )
    elif track.stats:
        yield tr("█ work   ▄ partly busy   ╌ waiting for a flag   · bubble   ╷ sync")
    else:
        yield tr("w zooms in, / finds, and m starts a range to add up.")


class Details(Canvas):
    state: TimelineState | None = None
    insight: Insight | None = None
    note: str | None = None
    """Shown instead of the insight's sentence, while a chain is followed."""

    caution = ""
    """Shown with the hints."""

    def draw(self, width: int, height: int) -> Iterator[Strip]:
        state, palette = self.state, self.palette
        if state is None:
            return
        legend = task_legend(state.row.track.tasks, width)
        if legend and (height > _LEAST_LINES or not state.is_touched):
            yield self.strip(styled((" ", *legend), palette))
            height -= 1
        if not state.is_touched:
            if self.caution:
                yield self.strip(Text(f" {self.caution}", palette["moderate"]))
                height -= 1
            hints = list(_hints(state))[-max(1, height) :]
            yield from (self.strip(Text(f" {hint}", palette["muted"])) for hint in hints)
            return
        lane = state.lane
        yield self.strip(
            Text.assemble((f" {lane.name}  ", f"bold {palette[lane_role(lane)]}"), self._summary(state))
        )
        excerpt = self.insight and self.insight.excerpt
        room = max(1, (min(height, _LINES_ABOVE_SOURCE) if excerpt else height) - 1)
        lines = list(self._more(palette, room).wrap(self.app.console, max(1, width - 2)))
        for line in lines:
            line.rstrip()
        lines += [Text()] * (room - len(lines))
        # What does not fit runs on in the last line, which then ends in an ellipsis.
        for line in (*lines[: room - 1], Text(" ").join(lines[room - 1 :])):
            yield self.strip(Text.assemble(" ", line))
        if excerpt:
            for line in excerpt_lines(excerpt, height - room - 1, palette):
                yield self.strip(Text.assemble(" ", line), style=Style(bgcolor=palette["panel"]))

    def report_blocks(self) -> list[Block | None]:
        if self.state is None or self.insight is None:
            return []
        blocks: list[Block | None] = [Fields(spot_fields(Spot.of(self.state), self.insight))]
        if excerpt := self.insight.excerpt:
            lines = excerpt_lines(excerpt, _LINES_REPORTED, self.palette)
            blocks.append(Code("\n".join(line.plain for line in lines)))
        return [Section(tr("At the cursor"), blocks)]

    def _summary(self, state: TimelineState) -> Text:
        trace, spot, muted = state.trace, Spot.of(state), self.palette["muted"]
        if state.anchor is not None and state.selection:
            first, last = state.selection
            return Text(tr("selecting {time}; m ends the range", time=ticks(trace, last - first)))
        if counter := state.row.track.counters.get(state.lane):
            return self._counter(state, counter)
        if spot.idle:
            return Text(gap_line(spot.idle), "bold")
        if spot.event is not None:
            return self._event(state, spot, spot.event)
        if spot.gap is None:
            return Text(tr("nothing at {time}", time=moment(trace, state.time, state.step)), muted)
        length = spot.gap[1] - spot.gap[0]
        start = moment(trace, spot.gap[0], min(length, state.step))
        return Text(
            self._with_cause(tr("bubble of {time} at {start}", time=ticks(trace, length), start=start))
        )

    def _counter(self, state: TimelineState, counter: CounterTrack) -> Text:
        latest = int(counter.time.searchsorted(state.time, "right")) - 1
        return Text(
            tr(
                "{value} at {time}; the full height is {most}",
                value=counter_words(counter, float(counter.value[latest])) if latest >= 0 else tr("nothing"),
                time=moment(state.trace, state.time, state.step),
                most=counter_words(counter, float(counter.value.max())),
            )
        )

    def _event(self, state: TimelineState, spot: Spot, event: int) -> Text:
        trace, (start, end), line = state.trace, state.extent_of(event), Text()
        if (name := trace.name_of(event)) != state.lane.name:
            line.append(f"{name}  ")
        if (kind := Kind(trace.events.kind[event])) != Kind.WORK:
            line.append(f"({tr(KINDS[kind])})  ")
        line.append(f"{ticks(trace, end - start)} ", "bold")
        line.append(tr("at {time}", time=moment(trace, start, min(state.step, max(1, end - start)))))
        if spot.gap:
            length = ticks(trace, spot.gap[1] - spot.gap[0])
            words = tr("after a bubble of {time}", time=length)
            if spot.in_gap:
                words = tr("in a bubble of {time}", time=length)
            line.append(f"  {self._with_cause(words)}", self.palette["muted"])
        return line

    def _with_cause(self, words: str) -> str:
        bubble = self.insight and self.insight.bubble
        return tr("{bubble}, {cause}", bubble=words, cause=bubble_words(bubble)) if bubble else words

    def _more(self, palette: Palette, room: int) -> Text:
        insight = self.insight
        if self.note or insight is None:
            return Text(self.note or "", palette["accent"])
        parts = [Text(insight.chain.sentence, palette["accent"])] if insight.chain else []
        shown = [(name, value) for name, value in insight.arguments.items() if value and name != "code"]
        parts += [
            Text.assemble((f"{name} ", palette["muted"]), value[:200]) for name, value in shown[: 8 * room]
        ]
        return Text("  ").join(parts)
