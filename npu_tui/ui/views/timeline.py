"""View 1: the timeline, with what it says of causes: waits, the critical path, the loop, and what-if."""

from collections.abc import Callable
from dataclasses import dataclass

from textual.app import ComposeResult
from textual.message import Message

from npu_tui.analysis.dependencies.links import path_hops
from npu_tui.analysis.kernel import KernelStats
from npu_tui.model.language import in_sequence, marked, tr
from npu_tui.model.trace import Core, Trace
from npu_tui.model.units import ticks
from npu_tui.render.dependencies.blocks import loop_blocks, path_blocks, what_if_blocks
from npu_tui.render.document.blocks import Block
from npu_tui.render.document.terminal import to_terminal
from npu_tui.service.assess import dependencies
from npu_tui.service.assess.dependencies import CriticalPath, Loop, Step, WaitChain, WhatIf
from npu_tui.ui.keys import KEYS, bindings
from npu_tui.ui.session import Session, Subject
from npu_tui.ui.timeline.spot import Spot, chain_behind
from npu_tui.ui.timeline.spotlight import Spotlight
from npu_tui.ui.timeline.state import Position, TimelineState
from npu_tui.ui.timeline.track import Track
from npu_tui.ui.views.inspector import Inspector
from npu_tui.ui.widgets.dialogs import Prompt
from npu_tui.ui.widgets.pane import Contents, Pane
from npu_tui.ui.workers import Worker
from npu_tui.verdict.result import Location

_NO_TIMELINE = marked(
    "This capture has no timeline. On an A5, collect with --aic-metrics=PipeTimeline (msprof op) or the "
    "Pipeline section (npu-compute). On any chip, `msprof op simulator` gives one, with flags. "
    "r opens the form."
)
_NO_STREAMS = marked(
    "These files give no start times, so there is no timeline. Open the kernel_details.csv, op_summary, "
    "trace_view.json or database of this run."
)
_MISMATCH = marked("This trace and the measured time disagree. ! says more.")
_WHAT_IF_HINT = marked(
    "A pipe, an opcode or file:line, and how many times as fast: MTE2=2 VADD=1.5 add.cpp:41=4"
)
_TITLES = {"path": marked("Critical path"), "loop": marked("Loop"), "what_if": marked("What if")}


@dataclass
class Explained(Message):
    """For the pane of the critical path, the loop or a prediction. Without contents it closes."""

    title: str = ""
    contents: Contents | None = None


def first_core(trace: Trace, stats: KernelStats | None) -> Core:
    shown = stats.shown_core if stats else None
    return trace.core_named(shown.name) if shown else trace.cores[0]


class TimelineView(Inspector):
    ID = "timeline"
    TITLE, KEY, HAS_PANES = marked("Timeline"), "1", True
    SCOPES = ("Trace", "Causes")
    BINDINGS = bindings("Causes")

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._absent = Pane(classes="fills")
        self._walked: list[Position] = []
        """Where each step of a chain began."""
        self._explains: str | None = None
        self._change = ""
        self._path: tuple[CriticalPath | None, Spotlight | None] | None = None
        """Of the trace that is shown, once it was found."""

    def compose(self) -> ComposeResult:
        yield from (self.timeline, self.details, self._absent)

    @classmethod
    def has_data(cls, subject: Subject) -> bool:
        return subject.trace is not None

    @property
    def is_of_whole_run(self) -> bool:
        return self.trace is not None and self.trace is self.subject.capture.streams

    def fill(self) -> None:
        trace = self.subject.trace
        self.timeline.display = self.details.display = trace is not None
        self._absent.display = trace is None
        self._scope = self._explains = None
        if trace is None:
            reason = _NO_STREAMS if self.subject.capture.is_application else _NO_TIMELINE
            self._absent.show_message(f"\n{tr(reason)}")
        elif trace is not self.trace:
            self._path = None
            self.timeline.show(self._first_state(trace))
            self.details.state, self._matches = self.state, None
            self.details.remove_class("sourced")
        self.trace = trace
        judged = self.subject.assessment
        self.details.caution = tr(_MISMATCH) if judged and judged.stats.trace_mismatch else ""
        self.details.set_class(self._has_causes, "explains")
        self.on_timeline_moved()

    def _first_state(self, trace: Trace) -> TimelineState:
        assessment, run = self.subject.assessment, self.subject.run
        is_streams = trace is self.subject.capture.streams
        stats = assessment.stats if assessment and not is_streams else None
        cores = {core.name: core for core in stats.cores} if stats else {}
        if is_streams:
            track = Track(trace, cores, gaps=run.gaps if run else None)
        else:
            track = Track(trace, cores, tasks=self.subject.tasks)
        core, evidence = first_core(trace, stats), self.evidence
        # Among cores that are alike the first will do, and the list then starts at its top.
        if evidence and evidence.core in cores and (evidence.view == "cores" or evidence.side != core.side):
            core = trace.core_named(evidence.core)
        state = TimelineState([track], [core], self.app.settings.other_lanes)
        if is_streams:
            state.fit_work()
        return state

    @property
    def _has_causes(self) -> bool:
        application = self.subject.capture.application
        return bool(self.trace and (self.trace.dependencies or (application and application.host)))

    @property
    def idle_actions(self) -> list[str]:
        if self.trace is None:
            return [key.action.partition("(")[0] for scope in self.SCOPES for key in KEYS[scope]]
        idle = [] if self._has_causes else ["follow", "unfollow"]
        if not (self.trace.dependencies or self.state.row.track.stats):
            idle += ["path", "typical"]
        if not self.state.row.track.stats:
            # A swimlane does not record its scheduler's delays, so a replay seldom matches it.
            idle.append("what_if")
        if not self.details.has_class("sourced"):
            idle.append("edit")
        return idle

    def locate(self, location: Location) -> None:
        if (trace := self.trace) is None:
            return
        state = self.state
        if core := next((core for core in trace.cores if core.name == location.core), None):
            lane = core.pipes.get(location.pipe or "") or state.row.track.lead_lane(core)
            if location.window:
                state.show_gap(core, lane, *location.window)
            else:
                state.go_to_lane(core, lane)
                state.fit_all()
                state.put_cursor(state.cursor)
            self.timeline.changed()
        elif self.is_of_whole_run and location.window:
            self.timeline.show_window(location.window)
        elif location.core is None and trace.dependencies and self._explains != "path":
            self.action_path()

    # Waits

    def action_follow(self) -> None:
        spot, subject = Spot.of(self.state), self.subject

        def follow(chain: WaitChain | None) -> None:
            steps = list(chain.steps) if chain else []
            # A launch's chain begins at its task, also when the cursor is further along it.
            reached = [step.cause for step in steps]
            if spot.event in reached:
                steps = steps[reached.index(spot.event) + 1 :]
            if chain and steps:
                self._follow(steps[0], chain.sentence)
            elif chain:
                self.app.say(chain.sentence)
            else:
                self.app.say(tr("Put the cursor on a bubble or an event first."))

        if self._has_causes:
            label = tr("Following the wait")
            self.app.threads.start(
                self,
                "follow",
                lambda worker: chain_behind(spot, subject, worker.monitor),
                follow,
                label=label,
            )
        elif subject.capture.is_application:
            self.app.say(tr("This capture does not tie its tasks to calls on the host."), "moderate")
        else:
            self.app.say(tr("This trace records no dependencies. A simulator trace has them."), "moderate")

    def _follow(self, step: Step, sentence: str) -> None:
        state = self.state
        if state.marked is None:
            self._walked = []
        self._walked = [*self._walked, state.position]
        ends = (*state.extent_of(step.cause), state.extent_of(step.waiting)[0])
        first, last = min(ends), max(ends)
        if not state.start <= first <= last <= state.start + state.length or last - first < 4 * state.step:
            state.fit(first, last, margin=1)
        state.go_to_lane(*state.trace.lane_of(step.waiting))
        state.select(step.cause)
        state.marked, self.details.note = step.waiting, f"{len(self._walked)}. {sentence}"
        self.timeline.changed()

    def action_unfollow(self) -> None:
        if not self._walked or self.state.marked is None:
            self.app.say(tr("No wait is being followed: [ follows one to its cause."))
            return
        self.state.restore(self._walked.pop())
        self.details.note = None
        self.timeline.changed()

    # The pane that explains

    def _explain(self, subject: str, blocks: list[Block]) -> None:
        self._explains = subject
        self.post_message(
            Explained(tr(_TITLES[subject]), lambda palette, width: [to_terminal(blocks, palette)])
        )

    def _close_explanation(self) -> None:
        self._explains = None
        self.post_message(Explained())
        self.light(None)

    def action_clear(self) -> None:
        if self._explains and not self.state.selection:
            self._close_explanation()
        else:
            super().action_clear()

    def action_path(self) -> None:
        trace = self.state.trace

        def find(worker: Worker) -> tuple[CriticalPath | None, Spotlight | None]:
            path = dependencies.critical_path(trace, monitor=worker.monitor)
            if path is None:
                return None, None
            return path, Spotlight(path.lanes, path.events, path_hops(trace, path.events))

        def found(result: tuple[CriticalPath | None, Spotlight | None]) -> None:
            path, spotlight = result
            self._path = result if trace is self.trace else None
            self.light(spotlight)
            if path and path.cores and self.state.row.core.name not in path.cores:
                self.locate(Location("timeline", core=path.cores[0]))
            self._explain("path", path_blocks(trace, path))

        def say_why(loop: Loop | None) -> None:
            remarks = [tr("No dependencies are recorded, so there is no path.")]
            if loop:
                remarks.append(tr("t zooms to one iteration."))
            self.app.say(in_sequence(remarks))

        if self._explains == ("path" if trace.dependencies else "loop"):
            self._close_explanation()
        elif self._path:
            self.app.threads.drop(self, "explain")
            found(self._path)
        elif trace.dependencies:
            self.app.threads.start(self, "explain", find, found, label=tr("Finding the path"))
        else:
            self._find_loop(say_why)

    def action_typical(self) -> None:
        def zoom(loop: Loop | None) -> None:
            if loop is not None:
                self.state.fit(loop.typical.start, loop.typical.end, margin=0.1)
                place = {"number": f"{loop.typical.number:,}", "count": f"{loop.iterations:,}"}
                length = ticks(self.state.trace, loop.typical.length)
                self.app.say(tr("Iteration {number} of {count}: {time}", time=length, **place))
                self.timeline.changed()

        self._find_loop(zoom)

    def _find_loop(self, then: Callable[[Loop | None], None]) -> None:
        trace = self.state.trace
        core = self.state.row.core if self.state.row.core in trace.cores else trace.cores[0]

        def find(worker: Worker) -> Loop | None:
            return dependencies.find_loop(trace, core.name, monitor=worker.monitor)

        def found(loop: Loop | None) -> None:
            self._explain("loop", loop_blocks(trace, loop))
            then(loop)

        self.app.threads.start(self, "explain", find, found, label=tr("Finding the loop"))

    def _likely_change(self) -> str:
        """Doubling the core's busiest pipe."""
        stats = self.state.row.track.stats.get(self.state.row.core.name)
        if stats is None:
            return ""
        busiest = max(stats.busy, key=lambda pipe: (pipe != "SCALAR", stats.busy[pipe]))
        return f"{busiest}=2"

    def action_what_if(self) -> None:
        trace = self.state.trace

        def replay(worker: Worker) -> WhatIf:
            changes = list(map(dependencies.parse_change, self._change.split()))
            return dependencies.what_if(trace, changes, monitor=worker.monitor)

        def show(result: WhatIf) -> None:
            self._explain("what_if", what_if_blocks(trace, result))

        def predict(text: str | None) -> None:
            if text and text.strip():
                self._change = text
                self.app.threads.start(self, "explain", replay, show, label=tr("Replaying"))

        prompt = Prompt(tr(_TITLES["what_if"]), self._change or self._likely_change(), tr(_WHAT_IF_HINT))
        self.app.push_screen(prompt, predict)
