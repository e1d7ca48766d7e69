"""Reads who waits for whom: flags from their details, and edges from flows or lists of successors."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from npu_tui.model.arrays import unique
from npu_tui.model.trace import Flag, Indexes, Kind
from npu_tui.readers.chrome.columns import Interner
from npu_tui.readers.chrome.raw import RawEvents
from npu_tui.readers.dialects.dialect import Dialect
from npu_tui.readers.dialects.instructions import parse_flag
from npu_tui.readers.traces.lanes import LanePlace

_MOST_BRIDGED = 1_000_000
"""A placeholder between m and n tasks stands for m x n edges."""


def read_flags(
    raw: RawEvents, place_of_head: Sequence[LanePlace | None], dialect: Dialect
) -> tuple[tuple[Flag, ...], Indexes, Indexes]:
    """The distinct flags, the rows that have one, and which."""
    if not dialect.has_flags:
        return (), raw.flagged[:0], raw.detail[:0]
    pairs, pair_of_row = np.unique(
        raw.head[raw.flagged].astype(np.int64) * len(raw.details) + raw.detail, return_inverse=True
    )
    flags, numbers = Interner(), []
    for head, detail in zip(*map(np.ndarray.tolist, np.divmod(pairs, len(raw.details))), strict=True):
        place = place_of_head[head]
        flag = place and parse_flag(raw.heads[head].name, raw.details[detail], place.core, place.lane)
        numbers.append(flags[flag] if flag else -1)
    flag_of_row = np.array(numbers, np.int32)[pair_of_row]
    return tuple(flags), raw.flagged[flag_of_row >= 0], flag_of_row[flag_of_row >= 0]


def read_links(
    raw: RawEvents,
    lane: NDArray[np.int16],
    usable: NDArray[np.bool_],
    kind: NDArray[np.uint8],
    dialect: Dialect,
) -> tuple[list[tuple[int, int]], int]:
    """Edges as (source row, target row), and the number of edges that lack an end."""
    row_of_id = {key: row for row, key, _ in raw.successors}
    edges = [(row, row_of_id.get(key, -1)) for row, _, successors in raw.successors for key in successors]

    ends: dict[tuple[str, str, str], list[list[int]]] = defaultdict(lambda: [[], []])
    for row, key in raw.flows:
        head = raw.heads[raw.head[row]]
        if dialect.is_dependency(head.category, head.name):
            scope = raw.tracks[head.track].file.rpartition("/")[0]
            ends[scope, head.category, key][head.phase != "s"].append(row)
    arrows = [arrow for sources, targets in ends.values() for arrow in zip(sources, targets, strict=False)]
    loose = sum(abs(len(sources) - len(targets)) for sources, targets in ends.values())
    if arrows:
        # A flow may pass through an event that the dialect leaves out, such as a placeholder task.
        left_out = (lane < 0) & raw.by_head([head.phase == "X" for head in raw.heads], bool) & (raw.dur >= 0)
        bind = _Binder(raw, lane, usable | left_out, kind, dialect.flow_tolerance)
        leaving, arriving = np.array(arrows).T
        source, target = leaving - 1, arriving - 1
        apart = ~(bind.follows_sync(leaving) & bind.follows_sync(arriving) & (kind[source] != kind[target]))
        source[apart], target[apart] = (
            bind(leaving[apart], leaving=True),
            bind(arriving[apart], leaving=False),
        )
        # npusim starts a flag's flow at whichever of the wait and the set begins first.
        turned = (kind[source] == Kind.WAIT) & (kind[target] == Kind.SYNC) & (lane[source] != lane[target])
        source, target = np.where(turned, target, source), np.where(turned, source, target)
        is_direct = (lane[leaving] >= 0) & (lane[arriving] >= 0)
        edges += zip(source[is_direct].tolist(), target[is_direct].tolist(), strict=True)
        indirect = ~is_direct & (source >= 0) & (target >= 0)
        bridged, too_many = _bridge(source[indirect], target[indirect], raw.ts, usable)
        edges, loose = edges + bridged, loose + too_many
    whole = [(a, b) for a, b in edges if a >= 0 and b >= 0 and a != b and usable[a] and usable[b]]
    return list(dict.fromkeys(whole)), loose + len(edges) - len(whole)


def _bridge(
    source: NDArray[np.intp], target: NDArray[np.intp], ts: NDArray[np.float64], usable: NDArray[np.bool_]
) -> tuple[list[tuple[int, int]], int]:
    """Edges from what leads into left-out events to what leaves them, and the flows past the limit."""
    upstream: dict[int, set[int]] = defaultdict(set)
    edges: list[tuple[int, int]] = []
    budget, refused = _MOST_BRIDGED, 0
    # Real events first, then the placeholders by time: each then knows all that leads into it.
    order = np.lexsort((ts[source], ~usable[source]))
    for start, end in zip(source[order].tolist(), target[order].tolist(), strict=True):
        origins = {start} if usable[start] else upstream[start]
        if len(origins) > budget:
            refused += 1
            continue
        budget -= len(origins)
        if usable[end]:
            edges += [(origin, end) for origin in sorted(origins)]
        else:
            upstream[end] |= origins
    return edges, refused


class _Binder:
    """Finds the event that a flow's end touches: on its own track or, failing that, on its lane."""

    def __init__(
        self,
        raw: RawEvents,
        lane: NDArray[np.int16],
        usable: NDArray[np.bool_],
        kind: NDArray[np.uint8],
        tolerance: float,
    ) -> None:
        self._raw, self._kind, self._tolerance = raw, kind, tolerance
        self._groupings = (raw.by_head([head.track for head in raw.heads], np.int32), lane)
        self._usable, self._rows = usable, np.flatnonzero(usable)

    def follows_sync(self, flows: NDArray[np.intp]) -> NDArray[np.bool_]:
        """npusim writes each end straight after its instruction, with that one's track and start."""
        track, ts, rows = self._groupings[0], self._raw.ts, flows - 1
        is_sync = self._usable[rows] & (self._kind[rows] != Kind.WORK)
        return is_sync & (track[rows] == track[flows]) & (ts[rows] == ts[flows])

    def __call__(self, flows: NDArray[np.intp], *, leaving: bool) -> NDArray[np.intp]:
        bound = np.full(len(flows), -1)
        for group in self._groupings:
            if (bound >= 0).all():
                break
            rows = self._rows[np.lexsort((self._raw.ts[self._rows], group[self._rows]))]
            groups = group[rows]
            for number in unique(group[flows[(bound < 0) & (group[flows] >= 0)]]):
                chosen = np.flatnonzero((group[flows] == number) & (bound < 0))
                members = rows[np.searchsorted(groups, number) : np.searchsorted(groups, number, "right")]
                if len(members):
                    bound[chosen] = self._touching(members, self._raw.ts[flows[chosen]], leaving)
        return bound

    def _touching(
        self, rows: NDArray[np.intp], times: NDArray[np.float64], leaving: bool
    ) -> NDArray[np.intp]:
        start = self._raw.ts[rows]
        end = start + self._raw.dur[rows]
        at = np.maximum(np.searchsorted(start, times + self._tolerance, "right") - 1, 0)
        if leaving:
            # Where one event ends as the next begins, the flow leaves the first.
            before = np.maximum(at - 1, 0)
            abuts = np.abs(end[before] - times) <= self._tolerance
            at = np.where(abuts & (start[at] >= times - self._tolerance), before, at)
        else:
            at = np.where(end[at] < times - self._tolerance, np.minimum(at + 1, len(rows) - 1), at)
        touches = start[at] <= times + self._tolerance if leaving else end[at] >= times - self._tolerance
        bound = np.where(touches, rows[at], -1)

        # Of the events that meet at an instant, the flow belongs to the set or the wait.
        syncs = np.flatnonzero(self._kind[rows] == (Kind.SYNC if leaving else Kind.WAIT).value)
        if not len(syncs):
            return bound
        begun = np.searchsorted(start[syncs], times + self._tolerance, "right")
        sync = syncs[begun - 1]
        return np.where((begun > 0) & (end[sync] >= times - self._tolerance), rows[sync], bound)
