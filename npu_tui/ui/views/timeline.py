"""View 1: the timeline, with find and ranges."""

from collections.abc import Callable
from dataclasses import dataclass

from textual.actions import SkipAction
from textual.app import ComposeResult
from textual.message import Message

from npu_tui.analysis.bubbles import CoreStats, Window
from npu_tui.analysis.kernel import KernelStats
from npu_tui.analysis.search import Matches, find_text
from npu_tui.model.language import marked
from npu_tui.model.trace import Core, Trace
from npu_tui.render.kernel.verdict import labelled
from npu_tui.ui.keys import bindings
from npu_tui.ui.screens.dialogs import Prompt, Reader
from npu_tui.ui.session import Session, Subject
from npu_tui.ui.timeline.details import Details, Insight, Spot, look_into, spot_fields
from npu_tui.ui.timeline.state import TimelineState, Track
from npu_tui.ui.timeline.widget import Timeline
from npu_tui.ui.views.view import View
from npu_tui.ui.widgets.pane import Pane
from npu_tui.verdict.result import Location

NO_TIMELINE = (
    "This capture has no timeline. On an A5, collect with --aic-metrics=PipeTimeline (msprof op) or the "
    "Pipeline section (npu-compute). On any chip, `msprof op simulator` gives one, with flags. "
    "r opens the form."
)


def first_core(trace: Trace, stats: KernelStats | None) -> Core:
    shown = stats.shown_core if stats else None
    return trace.core_named(shown.name) if shown else trace.cores[0]


class TimelineView(View):
    ID = "timeline"
    TITLE, KEY, HAS_PANES = marked("Timeline"), "1", True
    SCOPES: tuple[str, ...] = ("Trace",)
    BINDINGS = bindings("Trace")

    @dataclass
    class Scoped(Message):
        """The core or the range that the panes should describe."""

        core: str
        window: Window | None

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.timeline, self._details, self._absent = Timeline(), Details(), Pane(classes="fills")
        self._trace: Trace | None = None
        self._spot: Spot | None = None
        self._scope: tuple[str, Window | None] | None = None
        self._matches: Matches | None = None
        self._found = ""
        self._match = 0

    def compose(self) -> ComposeResult:
        yield from (self.timeline, self._details, self._absent)

    @classmethod
    def has_data(cls, subject: Subject) -> bool:
        return subject.trace is not None

    @property
    def state(self) -> TimelineState:
        return self.timeline.state

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._trace is not None

    def fill(self) -> None:
        trace, assessment = self.subject.trace, self.subject.assessment
        self.timeline.display = self._details.display = trace is not None
        self._absent.display = trace is None
        self._scope = None
        if trace is None:
            self._absent.show_message(f"\n{NO_TIMELINE}")
        elif trace is not self._trace:
            stats = assessment.stats if assessment else None
            cores: dict[str, CoreStats] = {core.name: core for core in stats.cores} if stats else {}
            self.timeline.show(
                TimelineState(
                    [Track(trace, cores)], [first_core(trace, stats)], self.app.settings.other_lanes
                )
            )
            self._details.state, self._matches = self.state, None
        self._trace = trace
        self._details.set_class(bool(trace and trace.dependencies), "explains")
        self.on_timeline_moved()

    def locate(self, location: Location) -> None:
        core = (
            next((core for core in self._trace.cores if core.name == location.core), None)
            if self._trace
            else None
        )
        if core is not None:
            lane = core.pipes.get(location.pipe or "") or self.state.row.track.lead_lane(core)
            if location.window:
                self.state.show_gap(core, lane, *location.window)
            else:
                self.state.go_to_lane(core, lane)
                self.state.fit_all()
                self.state.put_cursor(self.state.cursor)
            self.timeline.changed()

    def on_timeline_moved(self) -> None:
        if self._trace is None:
            return
        state = self.state
        if (spot := Spot.of(state)) != self._spot:
            self._spot, self._details.insight = spot, None
            if state.marked is None:
                self._details.note = None
        if self._details.insight is None:
            self.call_after_refresh(self._inspect)
        if (scope := (state.row.core.name, state.window)) != self._scope:
            self._scope = scope
            self.post_message(self.Scoped(*scope))
        self._details.repaint()

    def _inspect(self) -> None:
        """Arguments and waits need a worker. One runs at a time; spots passed meanwhile are skipped."""
        spot = self._spot

        def found(insight: Insight) -> None:
            if spot == self._spot:
                self._details.insight = insight
                self._details.repaint()
            else:
                self._inspect()

        is_due = self._details.insight is None and not self.app.jobs.is_running(self, "inspect")
        if is_due and spot and self.state.is_touched and (spot.event is not None or spot.gap):
            self.app.jobs.start(self, "inspect", lambda job: look_into(spot, job.watch), found)

    def _with_fields(self, use: Callable[[list[tuple[str, str]]], object]) -> None:
        spot = Spot.of(self.state)
        if spot.event is None and spot.gap is None:
            self.app.say("Nothing is at the cursor: , and . step through the events of the lane.")
        else:
            self.app.jobs.start(
                self,
                "event",
                lambda job: spot_fields(spot, look_into(spot, job.watch)),
                use,
                label="Reading the event",
            )

    def action_details(self) -> None:
        def show(fields: list[tuple[str, str]]) -> None:
            self.app.push_screen(Reader("At the cursor", lambda palette, width: [labelled(fields, palette)]))

        self._with_fields(show)

    def action_copy(self) -> None:
        self._with_fields(
            lambda fields: self.app.copy("\n".join(map(": ".join, fields)), f"the {fields[0][0]}")
        )

    # Find

    def action_find(self) -> None:
        def find(text: str | None) -> None:
            if text and text.strip():
                self._found = text.strip()
                self.show_events(repr(self._found), lambda trace: find_text(trace, text.strip()))

        self.app.push_screen(
            Prompt("Find", self._found, "Part of an event's name, source line or address."), find
        )

    def show_events(self, what: str, search: Callable[[Trace], Matches]) -> None:
        def found(matches: Matches) -> None:
            if len(matches.events):
                self._matches, self.state.spotlight = matches, matches.lanes
                self.state.event = None
                self.action_match(1)
            else:
                self.app.say(f"No event matches {what}.", "moderate")

        if trace := self._trace:
            self.app.jobs.start(self, "find", lambda job: search(trace), found, label="Searching")

    def action_match(self, step: int) -> None:
        matches, state = self._matches, self.state
        if matches is None:
            self.app.say("Nothing has been searched for: / finds.")
            return
        if state.event is not None and state.event == matches.events[self._match % len(matches.events)]:
            self._match += step
        else:
            self._match = int(matches.starts.searchsorted(state.time if state.is_touched else 0)) - (step < 0)
        self._match %= len(matches.events)
        state.select(int(matches.events[self._match]))
        self.app.say(f"Match {self._match + 1:,} of {len(matches.events):,}. n and N step, Esc clears.")
        self.timeline.changed()

    # Ranges

    def action_mark(self) -> None:
        state = self.state
        if state.anchor is None:
            state.put_cursor(state.cursor)
            state.anchor = state.cursor
        else:
            selection = state.selection
            state.anchor, state.window = (
                None,
                selection if selection and selection[1] > selection[0] else None,
            )
        self.timeline.changed()

    def on_timeline_range_dragged(self) -> None:
        self.action_mark()

    def action_clear(self) -> None:
        state = self.state
        if state.selection:
            state.anchor = state.window = None
        elif state.spotlight is not None:
            state.spotlight = self._matches = None
        else:
            raise SkipAction
        self.timeline.changed()
