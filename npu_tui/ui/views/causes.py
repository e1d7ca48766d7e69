"""What the timeline says of causes: wait chains, the critical path, the loop, and what-if."""

from collections.abc import Callable
from dataclasses import dataclass

from textual.message import Message

from npu_tui.model.units import ticks
from npu_tui.render.dependencies.blocks import loop_blocks, path_blocks, what_if_blocks
from npu_tui.render.document.terminal import to_terminal
from npu_tui.service import dependencies
from npu_tui.service.dependencies import Chain, CriticalPath, Loop, WhatIf
from npu_tui.ui.jobs import Job
from npu_tui.ui.keys import KEYS, bindings
from npu_tui.ui.screens.dialogs import Prompt
from npu_tui.ui.session import Session
from npu_tui.ui.timeline.details import Spot
from npu_tui.ui.views.timeline import TimelineView
from npu_tui.ui.widgets.pane import Contents
from npu_tui.verdict.result import Location

_PATH, _LOOP = "Critical path", "Loop"
_WHAT_IF_HINT = "A pipe, an opcode or file:line, and how many times as fast: MTE2=2 VADD=1.5 add.cpp:41=4"


@dataclass
class Explained(Message):
    """For the pane of the critical path, the loop or a prediction. Without contents it closes."""

    title: str
    contents: Contents | None


class CausesView(TimelineView):
    SCOPES = ("Trace", "Causes")
    BINDINGS = bindings("Causes")

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._walked: list[tuple[Spot, int | None]] = []
        """Where each step of a chain began, and what was marked then."""
        self._explains = self._change = ""

    def fill(self) -> None:
        self._explains = ""
        super().fill()

    @property
    def idle_actions(self) -> list[str]:
        if self._trace is None:
            return [key.action.partition("(")[0] for scope in self.SCOPES for key in KEYS[scope]]
        idle = [] if self._trace.dependencies else ["follow", "unfollow"]
        return (
            idle
            if self._trace.dependencies or self.state.row.track.stats
            else [*idle, "path", "typical", "what_if"]
        )

    def _likely_change(self) -> str:
        """Doubling the core's busiest pipe."""
        stats = self.state.row.track.stats.get(self.state.row.core.name)
        return f"{max(stats.busy, key=lambda pipe: (pipe != 'SCALAR', stats.busy[pipe]))}=2" if stats else ""

    def locate(self, location: Location) -> None:
        super().locate(location)
        if location.core is None and self._trace and self._trace.dependencies and self._explains != _PATH:
            self.action_path()

    def _explain(self, title: str = "", contents: Contents | None = None) -> None:
        self._explains = title
        self.post_message(Explained(title, contents))

    def action_clear(self) -> None:
        if self._explains and not self.state.selection:
            self._close_explanation()
        else:
            super().action_clear()

    def _close_explanation(self) -> None:
        self.state.spotlight = self._matches = None
        self._explain()
        self.timeline.changed()

    def action_follow(self) -> None:
        spot, state = Spot.of(self.state), self.state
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
            step = chain.steps[0]
            self._walked = [*(self._walked if state.marked is not None else ()), (spot, state.marked)]
            ends = (*state.extent_of(step.cause), state.extent_of(step.waiting)[0])
            first, last = min(ends), max(ends)
            if (
                not state.start <= first <= last <= state.start + state.length
                or last - first < 4 * state.step
            ):
                state.fit(first, last, margin=1)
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
        spot, marked = self._walked.pop()
        if spot.in_gap and spot.gap:
            core = state.trace.core_named(spot.core)
            state.show_gap(core, state.row.track.lead_lane(core), *spot.gap)
        else:
            state.select(waiting if spot.event is None else spot.event)
        state.marked, self._details.note = marked, None
        self.timeline.changed()

    def action_path(self) -> None:
        trace, state = self.state.trace, self.state

        def found(path: CriticalPath | None) -> None:
            if path is not None:
                state.spotlight, self._matches = path.lanes, None
                if path.cores and state.row.core.name not in path.cores:
                    self.locate(Location("timeline", core=path.cores[0]))
                self.timeline.changed()
            self._explain(_PATH, lambda palette, width: [to_terminal(path_blocks(trace, path), palette)])

        if self._explains == (_PATH if trace.dependencies else _LOOP):
            self._close_explanation()
        elif trace.dependencies:
            self.app.jobs.start(
                self,
                "explain",
                lambda job: dependencies.critical_path(trace, **job.watch),
                found,
                label="Finding the path",
            )
        else:
            remark = "No dependencies are recorded, so there is no path."
            self._find_loop(lambda loop: self.app.say(remark + " t zooms to one iteration." * bool(loop)))

    def action_typical(self) -> None:
        def zoom(loop: Loop | None) -> None:
            if loop is not None:
                length = ticks(self.state.trace, loop.typical.length)
                self.state.fit(loop.typical.start, loop.typical.end, margin=0.1)
                self.app.say(f"Iteration {loop.typical.number:,} of {loop.iterations:,}: {length}")
                self.timeline.changed()

        self._find_loop(zoom)

    def _find_loop(self, then: Callable[[Loop | None], None]) -> None:
        trace, core = self.state.trace, self.state.row.core.name

        def found(loop: Loop | None) -> None:
            self._explain(_LOOP, lambda palette, width: [to_terminal(loop_blocks(trace, loop), palette)])
            then(loop)

        self.app.jobs.start(
            self,
            "explain",
            lambda job: dependencies.find_loop(trace, core, **job.watch),
            found,
            label="Finding the loop",
        )

    def action_what_if(self) -> None:
        trace = self.state.trace

        def replay(job: Job) -> WhatIf:
            return dependencies.what_if(
                trace, list(map(dependencies.parse_change, self._change.split())), **job.watch
            )

        def show(result: WhatIf) -> None:
            self._explain(
                "What if", lambda palette, width: [to_terminal(what_if_blocks(trace, result), palette)]
            )

        def predict(text: str | None) -> None:
            if text and text.strip():
                self._change = text
                self.app.jobs.start(self, "explain", replay, show, label="Replaying")

        self.app.push_screen(Prompt("What if", self._change or self._likely_change(), _WHAT_IF_HINT), predict)
