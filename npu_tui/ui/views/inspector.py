"""A timeline with the details of its cursor, and with find and ranges."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from rich.console import RenderableType
from rich.text import Text
from textual.actions import SkipAction
from textual.message import Message

from npu_tui.analysis.bubbles import Window
from npu_tui.analysis.dependencies.links import Link
from npu_tui.analysis.search import Matches, find_text
from npu_tui.model.language import tr
from npu_tui.model.trace import Trace
from npu_tui.render.document.blocks import Fields
from npu_tui.render.document.terminal import to_terminal
from npu_tui.render.drawing.palette import Palette
from npu_tui.ui.editor import edit
from npu_tui.ui.keys import bindings
from npu_tui.ui.session import Session
from npu_tui.ui.timeline.details import Details, excerpt_lines
from npu_tui.ui.timeline.spot import Insight, Spot, look_into, spot_fields
from npu_tui.ui.timeline.spotlight import Spotlight
from npu_tui.ui.timeline.state import TimelineState
from npu_tui.ui.timeline.widget import Timeline
from npu_tui.ui.views.view import View
from npu_tui.ui.widgets.dialogs import Prompt, Reader
from npu_tui.ui.workers import Worker

_SOURCE_LINES_IN_FULL = 11


@dataclass
class Scoped(Message):
    """The core or the range that the panes should describe."""

    core: str
    window: Window | None


class Inspector(View):
    SCOPES: tuple[str, ...] = ("Trace",)
    BINDINGS = bindings("Trace")

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.timeline, self.details = Timeline(), Details()
        self.trace: Trace | None = None
        self._spot: Spot | None = None
        self._scope: tuple[str, Window | None] | None = None
        self._matches: Matches | None = None
        self._found = ""
        self._match = 0

    @property
    def state(self) -> TimelineState:
        return self.timeline.state

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.trace is not None

    def on_timeline_moved(self) -> None:
        if self.trace is None:
            return
        state = self.state
        if (spot := Spot.of(state)) != self._spot:
            self._spot, self.details.insight = spot, None
            if state.marked is None:
                self.details.note = None
        if self.details.insight is None:
            self._inspect()
        if (scope := (state.row.core.name, state.window)) != self._scope:
            self._scope = scope
            self.post_message(Scoped(*scope))
        self.details.repaint()

    def _inspect(self) -> None:
        """Arguments and waits need a worker. One runs at a time; spots passed meanwhile are skipped."""
        spot, subject = self._spot, self.subject

        def found(insight: Insight) -> None:
            if spot == self._spot:
                self._show_insight(insight)
            else:
                self._inspect()

        is_due = self.details.insight is None and not self.app.threads.is_running(self, "inspect")
        if is_due and spot and self.state.is_touched and not spot.is_empty:
            self.app.threads.start(
                self, "inspect", lambda worker: look_into(spot, subject, worker.monitor), found
            )

    def _show_insight(self, insight: Insight) -> None:
        state = self.state
        self.details.insight = insight
        if insight.excerpt and insight.excerpt.lines:
            self.details.add_class("sourced")
        state.links = insight.links
        if state.event is not None and state.marked is not None:
            state.links = [Link(state.event, state.marked), *insight.links]
        if state.links:
            self.timeline.repaint()
        self.details.repaint()

    def _with_insight(self, use: Callable[[Spot, Insight], object]) -> None:
        spot, subject = Spot.of(self.state), self.subject
        if spot.is_empty:
            self.app.say(tr("Nothing is at the cursor: , and . step through the events of the lane."))
        elif spot == self._spot and self.details.insight:
            use(spot, self.details.insight)
        else:
            self.app.threads.start(
                self,
                "event",
                lambda worker: look_into(spot, subject, worker.monitor),
                lambda insight: use(spot, insight),
                label=tr("Reading the event"),
            )

    def action_details(self) -> None:
        def show(spot: Spot, insight: Insight) -> None:
            def contents(palette: Palette, width: int) -> Iterator[RenderableType]:
                yield to_terminal([Fields(spot_fields(spot, insight))], palette)
                if insight.excerpt:
                    yield Text()
                    yield from excerpt_lines(insight.excerpt, _SOURCE_LINES_IN_FULL, palette)

            self.app.push_screen(Reader(tr("At the cursor"), contents))

        self._with_insight(show)

    def action_copy(self) -> None:
        def copy(spot: Spot, insight: Insight) -> None:
            self.app.copy("\n".join(map(": ".join, spot_fields(spot, insight))), tr("the details"))

        self._with_insight(copy)

    def action_edit(self) -> None:
        def open_source(spot: Spot, insight: Insight) -> None:
            edit(self.app, insight.excerpt)
            self.details.insight = None
            self._inspect()

        self._with_insight(open_source)

    # Find

    def action_find(self) -> None:
        def find(text: str | None) -> None:
            if text and text.strip():
                self._found = text.strip()
                self.show_events(repr(self._found), lambda trace: find_text(trace, text.strip()))

        hint = tr("Part of an event's name, source line or address.")
        self.app.push_screen(Prompt(tr("Find"), self._found, hint), find)

    def light(self, spotlight: Spotlight | None, matches: Matches | None = None) -> None:
        self.state.spotlight, self._matches = spotlight, matches
        self.timeline.changed()

    def show_events(self, what: str, search: Callable[[Trace], Matches]) -> None:
        if (trace := self.trace) is None:
            return

        def find(worker: Worker) -> tuple[Spotlight, Matches]:
            matches = search(trace)
            return Spotlight(matches.lanes, matches.events), matches

        def found(result: tuple[Spotlight, Matches]) -> None:
            if len(result[1].events):
                self.light(*result)
                self.state.event = None
                self.action_match(1)
            else:
                self.app.say(tr("No event matches {what}.", what=what), "moderate")

        self.app.threads.start(self, "find", find, found, label=tr("Searching"))

    def action_match(self, step: int) -> None:
        matches, state = self._matches, self.state
        if matches is None:
            self.app.say(tr("Nothing has been searched for: / finds."))
            return
        if state.event is not None and state.event == matches.events[self._match % len(matches.events)]:
            self._match += step
        else:
            self._match = int(matches.starts.searchsorted(state.time if state.is_touched else 0)) - (step < 0)
        self._match %= len(matches.events)
        state.select(int(matches.events[self._match]))
        place = {"number": f"{self._match + 1:,}", "count": f"{len(matches.events):,}"}
        self.app.say(tr("Match {number} of {count}. n and N step, Esc clears.", **place))
        self.timeline.changed()

    # Ranges

    def action_mark(self) -> None:
        state = self.state
        if state.anchor is None:
            state.put_cursor(state.cursor)
            state.anchor = state.cursor
        else:
            selection, state.anchor = state.selection, None
            state.window = selection if selection and selection[1] > selection[0] else None
        self.timeline.changed()

    def on_timeline_range_dragged(self) -> None:
        self.action_mark()

    def action_clear(self) -> None:
        state = self.state
        if self._matches:
            self.light(None)
        elif state.selection:
            state.anchor = state.window = None
            self.timeline.changed()
        else:
            raise SkipAction
