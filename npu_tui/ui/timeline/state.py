"""What a timeline shows and where its cursor is. No drawing, and nothing that grows with the events."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from npu_tui.analysis.bubbles import CoreStats, Window
from npu_tui.analysis.search import event_in, gap_at, next_event
from npu_tui.model.intervals import Intervals
from npu_tui.model.text import natural_key
from npu_tui.model.trace import Core, Lane, Trace

_CELLS_PER_CYCLE = 8
"""At the deepest zoom."""
_HISTORY = 100


@dataclass(frozen=True, eq=False)
class Track:
    """A trace on the axis. Compare stacks two, each shifted to start at 0."""

    trace: Trace
    stats: Mapping[str, CoreStats]
    title: str = ""
    shift: int = 0
    """Trace time minus axis time."""

    def lead_lane(self, core: Core) -> Lane:
        """The lane that stands for a core: its main pipe, else its busiest."""
        main = self.stats[core.name].main_pipe if core.name in self.stats else None
        return (
            core.pipes[main]
            if main
            else max(core.lanes, key=lambda lane: (lane.role != "other", lane.busy.total))
        )

    def bubble_span(self, core: Core, lane: Lane) -> Window | None:
        """The time in which the lane's gaps are bubbles, if it is a main pipe."""
        stats = self.stats.get(core.name)
        return (
            (stats.start, stats.end)
            if stats and lane.role == "pipe" and lane.name == stats.main_pipe
            else None
        )


class Row(NamedTuple):
    track: Track
    core: Core
    lane: Lane | None
    """None on the core's own row."""


class _Position(NamedTuple):
    start: float
    length: float
    cursor: float
    row: Row
    event: int | None


def _interleaved(tracks: Sequence[Track], first_cores: Sequence[Core]) -> list[tuple[Track, Core]]:
    """With two tracks, the first cores lead, and the cores of one name follow each other."""
    cores = [(track, core) for track in tracks for core in track.trace.cores]
    if len(tracks) == 1:
        return cores
    return sorted(cores, key=lambda each: () if each[1] in first_cores else natural_key(each[1].name))


class TimelineState:
    def __init__(
        self, tracks: Sequence[Track], first_cores: Sequence[Core], other_lanes: bool = True
    ) -> None:
        """`first_cores` has the core of each track that starts unfolded."""
        self.tracks, self.other_lanes = tracks, other_lanes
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
        self.spotlight: Mapping[int, Intervals] | None = None
        """By `Lane.first`: what stays lit while the rest is dimmed."""
        self.marked: int | None = None
        """The event that waits for the selected one."""
        self._history: list[_Position] = []
        self.unfolded = set(first_cores)
        self._cores = _interleaved(tracks, first_cores)
        self.rows: list[Row] = []
        self.at = 0
        self._list_rows(Row(tracks[0], first_cores[0], tracks[0].lead_lane(first_cores[0])))

    # Rows

    @property
    def row(self) -> Row:
        return self.rows[self.at]

    @property
    def trace(self) -> Trace:
        return self.row.track.trace

    @property
    def lane(self) -> Lane:
        return self.row.lane or self.row.track.lead_lane(self.row.core)

    def lanes_of(self, core: Core) -> list[Lane]:
        return [lane for lane in core.lanes if self.other_lanes or lane.role != "other"]

    def _list_rows(self, current: Row) -> None:
        cores = self._cores
        if not any(self.lanes_of(core) for _, core in cores):
            self.other_lanes = True
        self.rows = [
            Row(track, core, lane)
            for track, core in cores
            if self.lanes_of(core)
            for lane in (None, *(self.lanes_of(core) if core in self.unfolded else ()))
        ]
        self.at = next(
            (self.rows.index(row) for row in (current, current._replace(lane=None)) if row in self.rows), 0
        )

    def unfold_to_fill(self, height: int) -> None:
        """Unfold more cores while all rows still fit, one of each side first."""
        sides = {core.side for core in self.unfolded}
        cores = [row.core for row in self.rows if row.lane is None and row.core not in self.unfolded]
        room = height - len(self.rows)
        for core in cores:
            is_new_side = core.side not in sides
            if len(self.lanes_of(core)) > room and not is_new_side:
                break
            sides.add(core.side)
            self.unfolded.add(core)
            room -= len(self.lanes_of(core))
        self._list_rows(self.row)

    def fold(self) -> None:
        self.unfolded ^= {self.row.core}
        self._relist()

    def fold_all(self) -> None:
        self.unfolded = set() if self.unfolded else {row.core for row in self.rows}
        self._relist()

    def show_other_lanes(self, shown: bool) -> None:
        self.other_lanes = shown
        self._relist()

    def _relist(self) -> None:
        self._list_rows(self.row)
        self._pick()

    def move_row(self, step: int) -> None:
        self.at = max(0, min(self.at + step, len(self.rows) - 1))
        self._pick()

    def go_to_lane(self, core: Core, lane: Lane) -> None:
        self.unfolded.add(core)
        self.other_lanes |= lane.role == "other"
        self._list_rows(Row(self.row.track, core, lane))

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
        self.event = event_in(self.trace, self.lane, left, left + max(1, int(self.step)), self.time)
        self.marked, self.is_touched = None, True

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

    def remember(self) -> None:
        position = _Position(self.start, self.length, self.cursor, self.row, self.event)
        if not self._history or self._history[-1][:2] != position[:2]:
            self._history = [*self._history[-_HISTORY:], position]

    def back(self) -> bool:
        if not self._history:
            return False
        self.start, self.length, self.cursor, row, event = self._history.pop()
        self._list_rows(row)
        self.event, self.marked = event if self.row == row else None, None
        return True

    # Selection

    def extent_of(self, event: int) -> Window:
        return int(self.trace.events.start[event]), int(self.trace.events.end[event])

    def select(self, event: int) -> None:
        core, lane = self.trace.lane_of(event)
        if lane is not self.lane:
            self.go_to_lane(core, lane)
        start, end = (time - self.row.track.shift for time in self.extent_of(event))
        self._reveal(start + min(self.step, end - start) / 2)
        self.event, self.marked = event, None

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
        self.event = self.marked = None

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
