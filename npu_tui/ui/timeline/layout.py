"""Which rows a timeline has, which of them the cursor is on, and the lines that they are drawn on."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

from npu_tui.analysis.levels import begins_overlapped
from npu_tui.model.text import natural_key
from npu_tui.model.trace import Core, Lane
from npu_tui.ui.timeline.track import Row, Track

_ROWS_KEPT_FOR_A_PIPE, _ROWS_KEPT_FOR_A_STACK = 3, 8
_DOTS_PER_LINE = 4
_THICKEST_PIPE = 5


def _interleaved(tracks: Sequence[Track], first_cores: Sequence[Core]) -> list[tuple[Track, Core]]:
    """With two tracks, the first cores lead, and the cores of one name follow each other."""
    cores = [(track, core) for track in tracks for core in track.cores]
    if len(tracks) == 1:
        return cores
    return sorted(cores, key=lambda each: () if each[1] in first_cores else natural_key(each[1].name))


def _share_rows(depths: dict[Lane, int], spare: int) -> dict[Lane, int]:
    """One more row for each lane in turn, while there is one to spare and the lane has a level for it."""
    rows = dict.fromkeys(depths, 1)
    while spare > 0 and (short := [lane for lane in depths if rows[lane] < depths[lane]][:spare]):
        rows |= {lane: rows[lane] + 1 for lane in short}
        spare -= len(short)
    return rows


def _dense_group(row: Row) -> object:
    """Only rows of one group share a line."""
    return row.core if row.lane else (row.track, row.core.side)


class Layout:
    def __init__(self, tracks: Sequence[Track], first_cores: Sequence[Core], other_lanes: bool) -> None:
        """`first_cores` has the core of each track that starts unfolded."""
        self.tracks, self.other_lanes = tracks, other_lanes
        self.height = 0
        self.unfolded = set(first_cores)
        self.opened: dict[Lane, bool] = {}
        """The user's choices. Other lanes open as far as there is room."""
        self.is_dense = False
        self.rows: list[Row] = []
        self.at = 0
        self.lines: list[range] = []
        """The rows on each line: one, none between lanes, or several in the dense overview."""
        self.line_of: list[int] = []
        self.rows_per_line = 1
        self.thickness = 1
        """How many lines a row's bars take. All but the first are listed as lines without a row."""
        self.listings = 0
        """How often the rows have been listed."""
        self._cores = _interleaved(tracks, first_cores)
        self._first_row: dict[tuple[Track, Core | Lane], int] = {}
        self.list_rows(Row(tracks[0], first_cores[0], tracks[0].lead_lane(first_cores[0])))

    @property
    def row(self) -> Row:
        return self.rows[self.at]

    def lanes_of(self, core: Core) -> list[Lane]:
        return [lane for lane in core.lanes if self.other_lanes or lane.role != "other"]

    def place(self, track: Track, core: Core, lane: Lane | None, level: int = 0) -> int | None:
        """The row that shows a level of a lane or, failing that, its core."""
        if lane is None or (at := self._first_row.get((track, lane))) is None:
            return self._first_row.get((track, core))
        while self.rows[at].depths and level >= self.rows[at].depths.stop:
            at += 1
        return at

    def place_of_event(self, event: int) -> int | None:
        track = self.row.track
        core, lane = track.trace.lane_of(event)
        return self.place(track, core, lane, track.level_of(lane, event))

    def list_rows(self, current: Row | None = None) -> None:
        """After anything that changes them. The cursor stays on its row, or goes to `current`."""
        current = current or self.row
        self.listings += 1
        if not any(self.lanes_of(core) for _, core in self._cores):
            self.other_lanes = True
        self.rows, self.lines = self._dense_rows() if self.is_dense else self._full_rows()
        self.line_of = [number for number, line in enumerate(self.lines) for _ in line]
        self._first_row = {}
        for at, row in enumerate(self.rows):
            self._first_row.setdefault((row.track, row.core), at)
            self._first_row.setdefault((row.track, row.lane or row.core), at)
        self.at = self.place(current.track, current.core, current.lane, current.depths.start) or 0

    def _full_rows(self) -> tuple[list[Row], list[range]]:
        self.rows_per_line = 1
        closed = []
        for track, core in self._cores:
            if lanes := self.lanes_of(core):
                closed.append(Row(track, core, None))
            if core in self.unfolded:
                closed += [Row(track, core, lane) for lane in lanes]
        heights = self._heights(closed)
        blocks = [list(self._open(row, heights.get(row.lane, 1) if row.lane else 1)) for row in closed]
        is_spaced = sum(map(len, blocks)) + len(blocks) <= self.height
        self.thickness = self._thickness(blocks)
        rows: list[Row] = []
        lines: list[range] = []
        for block in blocks:
            for row in block:
                rows.append(row)
                lines.append(range(len(rows) - 1, len(rows)))
                if row.lane:
                    lines += [range(len(rows), len(rows))] * (self.thickness - 1)
            if is_spaced:
                lines.append(range(len(rows), len(rows)))
        return rows, lines

    def _thickness(self, blocks: Sequence[Sequence[Row]]) -> int:
        """A few lanes on a tall screen get thicker bars, so that most of it is not empty."""
        used = sum(map(len, blocks)) + len(blocks)
        lane_rows = sum(len(block) for block in blocks if block[0].lane)
        if not lane_rows or 2 * used > self.height:
            return 1
        thickest = _THICKEST_PIPE if self.tracks[0].has_pipes else max(_THICKEST_PIPE, self.height // 4)
        return min(thickest, 1 + (self.height - used) // lane_rows)

    def _heights(self, closed: Sequence[Row]) -> dict[Lane, int]:
        """A scalar unit's many short instructions get only the rows that the others leave, and no more
        than the tallest of those has.
        """
        chosen: dict[Lane, int] = {}
        first: dict[Lane, int] = {}
        last: dict[Lane, int] = {}
        for track, _, lane, _ in closed:
            if lane is None or (depth := track.depth(lane)) == 1:
                continue
            if lane in self.opened:
                chosen[lane] = depth if self.opened[lane] else 1
            elif track.has_pipes and (lane.role != "pipe" or lane.name == "SCALAR"):
                last[lane] = depth
            else:
                first[lane] = depth
        spare = self.height - len(closed) - sum(chosen.values()) + len(chosen)
        working = _share_rows(first, spare)
        spare -= sum(working.values()) - len(working)
        tallest = max(working.values(), default=1)
        return chosen | working | _share_rows({lane: min(last[lane], tallest) for lane in last}, spare)

    def _open(self, row: Row, height: int) -> Iterator[Row]:
        # On one row, a stack of calls shows the outermost.
        if height == 1 and (row.lane is None or row.track.has_pipes or row.track.depth(row.lane) == 1):
            yield row
            return
        yield from (row._replace(depths=range(level, level + 1)) for level in range(height - 1))
        yield row._replace(depths=range(height - 1, row.track.depth(row.shown_lane)))

    def _dense_rows(self) -> tuple[list[Row], list[range]]:
        """A row for each core of pipes and for each lane of tasks, and as many on a line as it takes."""
        self.thickness = 1
        rows, counters = [], []
        for track, core in sorted(self._cores, key=lambda each: (each[0].title, each[1].side or "")):
            if core.lanes[0] in track.counters:
                counters += [Row(track, core, lane) for lane in core.lanes]
            else:
                rows += [Row(track, core, lane) for lane in ([None] if core.pipes else self.lanes_of(core))]
        sizes = [len(list(group)) for _, group in groupby(rows, _dense_group)]
        choices = (1, 2, *range(_DOTS_PER_LINE, max(sizes, default=0) + _DOTS_PER_LINE, _DOTS_PER_LINE))
        fitting = (each for each in choices if sum(math.ceil(size / each) for size in sizes) <= self.height)
        self.rows_per_line = per_line = next(fitting, choices[-1])
        lines, first = [], 0
        for size in sizes:
            stop = first + size
            lines += [range(at, min(at + per_line, stop)) for at in range(first, stop, per_line)]
            first = stop
        counters = counters[: max(0, self.height - len(lines))] if rows else counters
        lines += [range(at, at + 1) for at in range(len(rows), len(rows) + len(counters))]
        return rows + counters, lines

    def _rows_wanted(self, core: Core) -> int:
        """With some for the lanes that will open."""
        track, lanes = self.row.track, self.lanes_of(core)
        opening = [lane for lane in lanes if lane.role == "pipe" or not track.has_pipes]
        overlapped = sum(begins_overlapped(track.trace, lane) for lane in opening[: self.height])
        return len(lanes) + overlapped * (
            _ROWS_KEPT_FOR_A_PIPE if track.has_pipes else _ROWS_KEPT_FOR_A_STACK
        )

    def fill(self) -> None:
        """Unfold one core of each side, and more while there is room. Too many tasks' cores start dense."""
        track, sides = self.row.track, {core.side for core in self.unfolded}
        room = self.height - len(track.cores) - sum(map(self._rows_wanted, self.unfolded))
        folded = [core for core in track.cores if core not in self.unfolded]
        if not track.has_pipes:
            # The most events to a lane first: a host has many threads that do next to nothing.
            folded.sort(key=lambda core: (core.lanes[0].first - core.lanes[-1].stop) / len(core.lanes))
        for core in folded:
            needed = self._rows_wanted(core) if track.has_pipes and room > 0 else len(self.lanes_of(core))
            if core.side not in sides or needed <= room:
                self.unfolded.add(core)
                room -= self._rows_wanted(core)
            elif track.has_pipes:
                room = 0
            sides.add(core.side)
        task_lanes = [lane for core, lane in track.trace.lanes() if lane.role == "task" and core.side]
        self.is_dense = len(task_lanes) > max(self.height, _DOTS_PER_LINE)
        self.list_rows()

    def go_to_lane(self, core: Core, lane: Lane, level: int = 0) -> None:
        track = self.row.track
        at = self.place(track, core, lane, level)
        if at is not None and self.rows[at].shown_lane is lane and (self.is_dense or self.rows[at].lane):
            self.at = at
            return
        self.is_dense = False
        self.unfolded.add(core)
        self.other_lanes |= lane.role == "other"
        self.list_rows(Row(track, core, lane, range(level, level + 1)))
