"""Takes the cursor from gap to gap: a pipe's bubbles, or the idle times of a device or a swimlane."""

from npu_tui.analysis.application.gaps import IdleGaps
from npu_tui.analysis.bubbles import Bubble, CoreStats, Window, inner_first
from npu_tui.analysis.search import next_event
from npu_tui.analysis.tasks import task_gaps
from npu_tui.model.language import tr
from npu_tui.model.units import ticks
from npu_tui.render.application.words import gap_line
from npu_tui.render.kernel.figures import bubble_words
from npu_tui.ui.timeline.state import TimelineState


def _gap_words(rank: int, count: int, described: str) -> str:
    place = {"number": f"{rank + 1:,}", "count": f"{count:,}"}
    return tr("Gap {number} of {count}: {described}", described=described, **place)


class GapWalk:
    """Each move gives the sentence that says where it went."""

    def __init__(self, state: TimelineState) -> None:
        self._state = state
        self._last: tuple[str, int] | None = None
        """The core, and the rank of the gap that was last shown."""

    def step(self, step: int) -> str:
        track, core = self._state.row.track, self._state.row.core
        stats = track.stats.get(core.name)
        if track.gaps:
            return self._show_idle(track.gaps, self._next_rank("", len(track.gaps), step))
        if stats and stats.largest:
            return self._next_bubble(stats, step)
        if track.tasks:
            return self._next_task_gap(step)
        return tr("No bubbles are known here: those are gaps of CUBE or VECTOR, or of a device.")

    def show_window(self, window: Window) -> str | None:
        """With its cause, if it is one of the device's gaps."""
        gaps = self._state.row.track.gaps
        if gaps and len(ranks := ((gaps.start == window[0]) & (gaps.end == window[1])).nonzero()[0]):
            return self._show_idle(gaps, int(ranks[0]))
        self._state.fit(*window)
        return None

    def show_bubble(self, core_name: str, bubble: Bubble) -> None:
        track = self._state.row.track
        core = track.trace.core_named(core_name)
        self._state.show_gap(core, track.lead_lane(core), bubble.start, bubble.end)

    def _next_rank(self, among: str, count: int, step: int) -> int:
        last = self._last[1] if self._last and self._last[0] == among else min(0, -step)
        self._last = (among, (last + step) % count)
        return self._last[1]

    def _next_bubble(self, stats: CoreStats, step: int) -> str:
        rank = self._next_rank(stats.name, len(stats.largest), step)
        bubble = inner_first(stats.largest)[rank]
        self.show_bubble(stats.name, bubble)
        described = {"time": ticks(self._state.trace, bubble.length), "cause": bubble_words(bubble)}
        place = {"number": rank + 1, "count": f"{stats.bubble_count:,}"}
        return tr("Bubble {number} of {count}: {time}, {cause}", **place, **described)

    def _next_task_gap(self, step: int) -> str:
        """Selects the task that ends the gap, so that what it waited for is drawn."""
        state, core = self._state, self._state.row.core
        if not (idle := task_gaps(state.trace, core)):
            return tr("{cores}: no gap between tasks. j and k go to other cores.", cores=core.name)
        rank = self._next_rank(core.name, len(idle), step)
        start, end = idle[rank]
        state.show_gap(core, state.lane, start, end)
        for lane in core.lanes:
            task = next_event(state.trace, lane, end)
            if lane.role == "task" and task is not None and state.extent_of(task)[0] == end:
                state.select(task)
                break
        described = tr("no task on {cores} for {time}", cores=core.name, time=ticks(state.trace, end - start))
        return _gap_words(rank, len(idle), described)

    def _show_idle(self, gaps: IdleGaps, rank: int) -> str:
        """On the stream of the task that ends the gap."""
        state, gap, application = self._state, gaps.gap(rank), gaps.capture.application
        task = int(application.launches.event[gap.launch]) if application and application.launches else -1
        core, lane = state.trace.lane_of(task) if task >= 0 else (state.row.core, state.lane)
        state.show_gap(core, lane, gap.start, gap.end)
        state.idle, self._last = gap, ("", rank)
        return _gap_words(rank, len(gaps), gap_line(gap))
