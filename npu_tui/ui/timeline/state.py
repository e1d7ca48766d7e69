"""What a timeline shows and where its cursor is. No drawing, and nothing that grows with the events."""

from collections.abc import Sequence
from typing import NamedTuple

from npu_tui.analysis.application.gaps import IdleGap
from npu_tui.analysis.bubbles import Window
from npu_tui.analysis.dependencies.links import Link
from npu_tui.analysis.levels import event_on
from npu_tui.analysis.search import event_in, gap_at, next_event
from npu_tui.model.trace import Core, Kind, Lane, Trace
from npu_tui.ui.timeline.layout import Layout
from npu_tui.ui.timeline.spotlight import Spotlight
from npu_tui.ui.timeline.track import Row, Track

_CELLS_PER_CYCLE = 8
"""At the deepest zoom."""
_HISTORY = 100


class Position(NamedTuple):
    start: float
    length: float
    cursor: float
    row: Row
    event: int | None
    marked: int | None
    idle: IdleGap | None


class TimelineState(Layout):
    def __init__(
        self, tracks: Sequence[Track], first_cores: Sequence[Core], other_lanes: bool = True
    ) -> None:
        super().__init__(tracks, first_cores, other_lanes)
        self.first = min(track.trace.start - track.shift for track in tracks)
        self.last = max(self.first + 1, *(track.trace.end - track.shift for track in tracks))
        self.width = 80
        self.start, self.length = float(self.first), float(self.last - self.first)
        self.cursor = self.start
        self.event: int | None = None
        self.is_touched = False
        """The cursor is drawn only once it has been used."""
        self.anchor: float | None = None
        """Where a range that is being selected began."""
        self.window: Window | None = None
        self.spotlight: Spotlight | None = None
        self.marked: int | None = None
        """The event that waits for the selected one."""
        self.idle: IdleGap | None = None
        """The device's gap that was hopped to."""
        self._links: tuple[object, Sequence[Link]] = (None, ())
        self._history: list[Position] = []

    # Rows

    @property
    def trace(self) -> Trace:
        return self.row.track.trace

    @property
    def lane(self) -> Lane:
        return self.row.shown_lane

    def fold(self) -> None:
        self.unfolded ^= {self.row.core}
        self._relist(is_dense=False)

    def fold_all(self) -> None:
        self.unfolded = set() if self.unfolded else {row.core for row in self.rows}
        self._relist(is_dense=False)

    def open_lane(self) -> None:
        """Into all its levels. One that shows them all closes."""
        row, lane = self.row, self.lane
        last = self.rows[self.place(row.track, row.core, lane, row.track.depth(lane) - 1) or 0]
        self.opened[lane] = len(last.depths) != 1
        self.unfolded.add(row.core)
        self.is_dense = False
        self.list_rows(row._replace(lane=lane))
        self._pick()

    def toggle_dense(self) -> None:
        self.unfolded.add(self.row.core)
        self._relist(is_dense=not self.is_dense)

    def show_other_lanes(self, shown: bool) -> None:
        self.other_lanes = shown
        self._relist(is_dense=self.is_dense)

    def _relist(self, *, is_dense: bool) -> None:
        self.is_dense = is_dense
        self.list_rows()
        self._pick()

    def move_row(self, step: int) -> None:
        self.at = max(0, min(self.at + step, len(self.rows) - 1))
        self._pick()

    # Time

    @property
    def step(self) -> float:
        """Ticks per cell."""
        return self.length / self.width

    @property
    def time(self) -> int:
        """The cursor, in the time of the row's trace."""
        return int(self.cursor) + self.row.track.shift

    def column_of(self, time: float) -> int:
        return int((time - self.start) // self.step)

    @property
    def cursor_column(self) -> int:
        return max(0, min(self.column_of(self.cursor), self.width - 1))

    def _view(self, start: float, length: float) -> None:
        self.length = self._allowed(length)
        self.start = max(self.first, min(start, self.last - self.length))

    def _allowed(self, length: float) -> float:
        return min(max(length, self.width * self.trace.cycle / _CELLS_PER_CYCLE), self.last - self.first)

    def zoom(self, factor: float) -> None:
        """The cursor stays where it is on the screen."""
        length = self._allowed(self.length * factor)
        self._view(self.cursor - (self.cursor - self.start) * length / self.length, length)
        self.is_touched = True

    def pan(self, cells: float) -> None:
        before = self.start
        self._view(self.start + cells * self.step, self.length)
        self.put_cursor(self.cursor + self.start - before)

    def centre(self, time: float) -> None:
        self._view(time - self.length / 2, self.length)
        self.put_cursor(time)

    def put_cursor(self, time: float) -> None:
        self._reveal(time)
        self._pick()

    def _reveal(self, time: float) -> None:
        self.cursor, self.is_touched = max(self.first, min(time, self.last - min(1, self.step / 2))), True
        if not self.start <= self.cursor < self.start + self.length:
            self._view(self.cursor - self.length * (0.25 if self.cursor < self.start else 0.75), self.length)

    def _pick(self) -> None:
        """Select what is in the cursor's cell."""
        left = int(self.start + self.cursor_column * self.step) + self.row.track.shift
        cell, self.event = (left, left + max(1, int(self.step)), self.time), None
        if self.row.depths:
            self.event = event_on(self.row.levels, *cell)
        if self.event is None and not self.row.depths.start and self.lane not in self.row.track.counters:
            event = event_in(self.trace, self.lane, *cell)
            is_work = event is not None and self.trace.events.kind[event] == Kind.WORK.value
            self.event = None if self.row.depths and is_work else event
        self.marked, self.idle, self.is_touched = None, None, True

    def fit(self, start: float, end: float, margin: float = 0.15) -> None:
        """Show a time of the row's trace, with a margin on each side."""
        self.remember()
        middle, length = (
            (start + end) / 2 - self.row.track.shift,
            self._allowed((end - start) * (1 + 2 * margin)),
        )
        self._view(middle - length / 2, length)
        if not self.start <= self.cursor < self.start + self.length:
            self.cursor = middle

    def fit_all(self) -> None:
        self.remember()
        self._view(self.first, self.last - self.first)

    def fit_work(self) -> None:
        """An application's trace begins and ends with the host's set-up, often far from the device's work."""
        working = [lane for _, lane in self.trace.lanes() if len(lane.busy)]
        busy = [lane.busy for lane in working if lane.role == "task"] or [lane.busy for lane in working]
        if busy:
            start, end = min(int(each.start[0]) for each in busy), max(int(each.end[-1]) for each in busy)
            if end - start < self.length / 2:
                self.fit(start, end, margin=0.02)

    @property
    def position(self) -> Position:
        return Position(self.start, self.length, self.cursor, self.row, self.event, self.marked, self.idle)

    def remember(self) -> None:
        if not self._history or self._history[-1][:2] != self.position[:2]:
            self._history = [*self._history[-_HISTORY:], self.position]

    def restore(self, position: Position) -> None:
        self.start, self.length, self.cursor, row, event, self.marked, self.idle = position
        self.list_rows(row)
        self.event = event if self.lane is row.shown_lane else None

    def back(self) -> bool:
        if not self._history:
            return False
        self.restore(self._history.pop())
        self.marked = None
        return True

    # Selection

    @property
    def _selected(self) -> object:
        return self.event, self.marked, self.idle, self.event is None and self.bubble

    @property
    def links(self) -> Sequence[Link]:
        """Those of what is selected, once they have been found."""
        selected, links = self._links
        return links if selected == self._selected else ()

    @links.setter
    def links(self, links: Sequence[Link]) -> None:
        self._links = self._selected, links

    def extent_of(self, event: int) -> Window:
        return int(self.trace.events.start[event]), int(self.trace.events.end[event])

    def select(self, event: int) -> None:
        core, lane = self.trace.lane_of(event)
        if lane is not self.lane or self.row.depths:
            self.go_to_lane(core, lane, self.row.track.level_of(lane, event))
        start, end = (time - self.row.track.shift for time in self.extent_of(event))
        self._reveal(start + min(self.step, end - start) / 2)
        self.event, self.marked, self.idle = event, None, None

    def step_event(self, step: int) -> bool:
        """By position in the lane, so that events hidden under others are reached too."""
        lane = self.lane
        if self.event is None:
            following = next_event(self.trace, lane, self.time)
            wanted = (lane.stop if following is None else following) - (step < 0)
        else:
            wanted = self.event + step
        if lane.first <= wanted < lane.stop:
            self.select(wanted)
        return lane.first <= wanted < lane.stop

    def show_gap(self, core: Core, lane: Lane, start: int, end: int) -> None:
        self.remember()
        self.go_to_lane(core, lane)
        self.fit(start, end, margin=1.5)
        self.cursor, self.is_touched = (start + end) / 2 - self.row.track.shift, True
        self.event = self.marked = self.idle = None

    @property
    def bubble(self) -> Window | None:
        """The bubble that the cursor is in."""
        span = self.row.track.bubble_span(self.row.core, self.lane)
        return gap_at(self.lane.busy, self.time, *span) if span else None

    @property
    def selection(self) -> Window | None:
        """The range, also while it is being selected."""
        if self.anchor is None:
            return self.window
        return int(min(self.anchor, self.cursor)), int(max(self.anchor, self.cursor))
