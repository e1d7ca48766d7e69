"""View 1: the timeline, with find, ranges, wait chains, the critical path and what-if."""

from collections.abc import Callable
from dataclasses import dataclass

from textual.actions import SkipAction
from textual.app import ComposeResult
from textual.message import Message

from npu_tui.analysis.bubbles import CoreStats, Window
from npu_tui.analysis.dependencies.chains import Chain
from npu_tui.analysis.dependencies.loops import Loop
from npu_tui.analysis.dependencies.path import CriticalPath
from npu_tui.analysis.kernel import KernelStats
from npu_tui.analysis.search import Matches, find_text
from npu_tui.model.trace import Core, Trace
from npu_tui.model.units import ticks
from npu_tui.render import dependencies as drawn
from npu_tui.render.verdict import labelled
from npu_tui.service import dependencies
from npu_tui.ui.jobs import Job
from npu_tui.ui.keys import bindings
from npu_tui.ui.screens.dialogs import Prompt, Reader
from npu_tui.ui.session import Session, Subject
from npu_tui.ui.timeline.details import Details, Insight, Spot, event_fields, look_into
from npu_tui.ui.timeline.state import TimelineState, Track
from npu_tui.ui.timeline.widget import Timeline
from npu_tui.ui.views.view import View
from npu_tui.ui.widgets.pane import Contents, Pane
from npu_tui.verdict.result import Location

NO_TIMELINE = (
    "This capture has no timeline. On an A5, collect with --aic-metrics=PipeTimeline (msprof op) or the "
    "Pipeline section (npu-compute). On any chip, `msprof op simulator` gives one, with flags. r opens the form."
)
_RESTING_S = 0.08
_NEARLY_AS_LONG = 0.9


def first_core(trace: Trace, stats: KernelStats | None) -> Core:
    """The first core that is about as long as the longest, so that the list need not start scrolled."""
    leader = stats.leading_core if stats else None
    if stats is None or leader is None:
        return trace.cores[0]
    alike = (core for core in stats.working_cores if core.main_pipe == leader.main_pipe)
    name = next(core.name for core in alike if core.span >= _NEARLY_AS_LONG * leader.span)
    return next(core for core in trace.cores if core.name == name)


class TimelineView(View):
    TITLE, KEY, HAS_PANES = "Timeline", "1", True
    SCOPES = ("Trace",)
    BINDINGS = bindings("Trace")

    @dataclass
    class Scoped(Message):
        """The core or the range that the panes should describe."""

        core: str
        window: Window | None

    @dataclass
    class Explained(Message):
        """For the pane of the critical path, the loop or a prediction."""

        title: str
        contents: Contents | None

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.timeline, self._details, self._absent = Timeline(), Details(), Pane(classes="fills")
        self._trace: Trace | None = None
        self._spot: Spot | None = None
        self._scope: tuple[str, Window | None] | None = None
        self._matches: Matches | None = None
        self._walked: list[tuple[int | None, Window | None]] = []
        self._found = self._change = ""
        self._match = 0
        self._shows_path = False

    def compose(self) -> ComposeResult:
        yield from (self.timeline, self._details, self._absent)

    def on_mount(self) -> None:
        self._rest = self.set_interval(_RESTING_S, self._inspect, pause=True)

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
        self._scope, self._shows_path = None, False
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
            self._details.state, self._matches, self._walked = self.state, None, []
        self._trace = trace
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
        elif self._trace and self._trace.dependencies and not self._shows_path:
            self.action_path()

    def on_timeline_moved(self) -> None:
        if self._trace is None:
            return
        state = self.state
        if (spot := Spot.of(state)) != self._spot:
            self._spot, self._details.insight = spot, None
            if state.marked is None:
                self._details.note, self._walked = None, []
            self._rest.reset()
        if (scope := (state.row.core.name, state.window)) != self._scope:
            self._scope = scope
            self.post_message(self.Scoped(*scope))
        self._details.repaint()

    def _inspect(self) -> None:
        """Once the cursor rests: reading arguments and following waits can take a while."""
        self._rest.pause()
        spot = self._spot

        def found(insight: Insight) -> None:
            if spot == self._spot:
                self._details.insight = insight
                self._details.repaint()

        if spot and self.state.is_touched and (spot.event is not None or spot.gap):
            self.app.jobs.start(self, "inspect", lambda job: look_into(spot, job.watch), found)

    def _with_event(self, use: Callable[[list[tuple[str, str]]], object]) -> None:
        spot = Spot.of(self.state)
        if (event := spot.event) is None:
            self.app.say("No event is selected: , and . step through those of the lane.")
            return
        plain = spot._replace(gap=None, in_gap=False)
        self.app.jobs.start(
            self,
            "event",
            lambda job: event_fields(spot.trace, event, look_into(plain, job.watch).arguments),
            use,
            label="Reading the event",
        )

    def action_details(self) -> None:
        self._with_event(
            lambda fields: self.app.push_screen(
                Reader("Event", lambda palette, width: [labelled(fields, palette)])
            )
        )

    def action_copy(self) -> None:
        self._with_event(
            lambda fields: self.app.copy("\n".join(f"{name}: {value}" for name, value in fields), "the event")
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
                self._matches, self.state.spotlight, self._shows_path = matches, matches.lanes, False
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
        elif state.spotlight is not None or self._shows_path:
            state.spotlight, self._matches, self._shows_path = None, None, False
            self.post_message(self.Explained("", None))
        else:
            raise SkipAction
        self.timeline.changed()

    # Dependencies

    def action_follow(self) -> None:
        spot = Spot.of(self.state)
        if not spot.trace.dependencies:
            self.app.say("This trace records no dependencies. A simulator trace has them.", "moderate")
            return

        def explain(job: Job) -> Chain | None:
            if spot.in_gap and spot.gap:
                return dependencies.explain_bubble(spot.trace, spot.core, *spot.gap, **job.watch)
            return None if spot.event is None else dependencies.explain(spot.trace, spot.event, **job.watch)

        def follow(chain: Chain | None) -> None:
            if chain is None or not chain.steps:
                self.app.say(chain.sentence if chain else "Put the cursor on a bubble or an event first.")
                return
            state, step = self.state, chain.steps[0]
            self._walked.append((spot.event, spot.gap))
            ends = (*state.extent_of(step.cause), state.extent_of(step.waiting)[1])
            if (
                not state.start <= min(ends) <= max(ends) <= state.start + state.length
                or max(ends) - min(ends) < 4 * state.step
            ):
                state.fit(min(ends), max(ends), margin=1)
            state.go_to_lane(*spot.trace.lane_of(step.waiting))
            state.select(step.cause)
            state.marked, self._details.note = step.waiting, f"{len(self._walked)}. {chain.sentence}"
            self.timeline.changed()

        self.app.jobs.start(self, "follow", explain, follow, label="Following the wait")

    def action_unfollow(self) -> None:
        state, waiting = self.state, self.state.marked
        if not self._walked or waiting is None:
            self.app.say("No wait is being followed: [ follows one to its cause.")
            return
        event, gap = self._walked.pop()
        cause = state.event
        if event is None and gap:
            state.show_gap(*state.trace.lane_of(waiting), *gap)
        else:
            state.select(waiting if event is None else event)
        state.marked, self._details.note = cause if self._walked else None, None
        self.timeline.changed()

    def action_path(self) -> None:
        trace, state = self.state.trace, self.state
        if self._shows_path:
            state.anchor = state.window = None
            self.action_clear()
            return

        def found(path: CriticalPath | None) -> None:
            self._shows_path = True
            if path is not None:
                state.spotlight, self._matches = path.lanes, None
                if state.row.core.name not in path.cores and path.cores:
                    self.locate(Location("timeline", core=path.cores[0]))
                self.timeline.changed()
            self.post_message(
                self.Explained(
                    "Critical path", lambda palette, width: [drawn.path_view(trace, path, palette)]
                )
            )

        if trace.dependencies:
            self.app.jobs.start(
                self,
                "path",
                lambda job: dependencies.critical_path(trace, **job.watch),
                found,
                label="Finding the path",
            )
        else:
            self._find_loop(
                lambda loop: self.app.say(
                    "No dependencies are recorded, so there is no path. t zooms to one iteration."
                )
            )

    def action_typical(self) -> None:
        def zoom(loop: Loop | None) -> None:
            if loop is not None:
                self.state.fit(loop.typical.start, loop.typical.end, margin=0.1)
                self.app.say(
                    f"Iteration {loop.typical.number} of {loop.iterations:,}: {ticks(self.state.trace, loop.typical.length)}"
                )
                self.timeline.changed()

        self._find_loop(zoom)

    def _find_loop(self, then: Callable[[Loop | None], None]) -> None:
        trace, core = self.state.trace, self.state.row.core.name

        def found(loop: Loop | None) -> None:
            self._shows_path = not trace.dependencies
            self.post_message(
                self.Explained("Loop", lambda palette, width: [drawn.loop_view(trace, loop, palette)])
            )
            then(loop)

        self.app.jobs.start(
            self,
            "path",
            lambda job: dependencies.find_loop(trace, core, **job.watch),
            found,
            label="Finding the loop",
        )

    def action_what_if(self) -> None:
        trace = self.state.trace

        def predict(text: str | None) -> None:
            if text and text.strip():
                self._change = text
                self.app.jobs.start(
                    self,
                    "path",
                    lambda job: dependencies.what_if(
                        trace, list(map(dependencies.parse_change, text.split())), **job.watch
                    ),
                    lambda result: self.post_message(
                        self.Explained(
                            "What if", lambda palette, width: [drawn.what_if_view(trace, result, palette)]
                        )
                    ),
                    label="Replaying",
                )

        hint = "A pipe, an opcode or file:line, and how many times as fast: MTE2=2 VADD=1.5 add.cpp:41=4"
        self.app.push_screen(Prompt("What if", self._change or f"{self.state.lane.name}=2", hint), predict)
