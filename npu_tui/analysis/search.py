"""Finding events: by text, by source line, and by where the cursor is."""

from collections.abc import Iterable, Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from npu_tui.model.intervals import Intervals, Ticks
from npu_tui.model.trace import Indexes, Lane, Trace


class Matches(Struct, frozen=True, eq=False):
    events: NDArray[np.intp]
    """In order of time."""
    starts: Ticks
    lanes: dict[int, Intervals]
    """By `Lane.first`: when a matching event runs."""


def find_text(trace: Trace, text: str) -> Matches:
    """Events whose name, source line or address holds `text`, in any case."""
    needle, events = text.lower(), trace.events
    chosen = np.zeros(len(events), bool)
    for column, values in ((events.name, trace.names), (events.code, trace.codes), (events.pc, trace.pcs)):
        holds = np.array([needle in value.lower() for value in values])
        if holds.any():
            chosen |= holds[column]
    return _matches(trace, chosen)


def find_codes(trace: Trace, codes: Iterable[int]) -> Matches:
    return _matches(trace, np.isin(trace.events.code, list(codes)))


def find_address(trace: Trace, pc: int) -> Matches:
    return _matches(trace, trace.events.pc == pc)


def find_events(trace: Trace, events: Indexes) -> Matches:
    chosen = np.zeros(len(trace.events), bool)
    chosen[events] = True
    return _matches(trace, chosen)


def _matches(trace: Trace, chosen: NDArray[np.bool_]) -> Matches:
    rows = np.flatnonzero(chosen)
    start, end = trace.events.start[rows], trace.events.end[rows]
    lanes = {}
    for _, lane in trace.lanes():
        first, stop = np.searchsorted(rows, (lane.first, lane.stop))
        if stop > first:
            # An event of no length still has to light its cell.
            lanes[lane.first] = Intervals.merged(
                start[first:stop], np.maximum(end[first:stop], start[first:stop] + 1)
            )
    order = np.argsort(start, kind="stable")
    return Matches(rows[order], start[order], lanes)


def events_at(trace: Trace, lanes: Sequence[Lane], times: Ticks) -> NDArray[np.intp]:
    """By lane and time, the event that runs then, or -1. Of several, the latest to start or to end."""
    events, first = trace.events, np.array([[lane.first] for lane in lanes])
    begun = np.array([events.start[lane.first : lane.stop].searchsorted(times, "right") for lane in lanes])
    known = first + np.maximum(begun - 1, 0)
    chosen = np.where(events.end.take(known) > times, known, events.cover.take(known))
    return np.where((begun > 0) & (events.end.take(chosen) > times), chosen, -1)


def event_in(trace: Trace, lane: Lane, start: int, end: int, near: int) -> int | None:
    """The event that runs at `near`, else any that touches the time from `start` to `end`."""
    (running,) = events_at(trace, [lane], np.array([near, start], np.int64))
    following = next_event(trace, lane, start)
    inside = following if following is not None and trace.events.start[following] < end else -1
    return next((int(event) for event in (running[0], inside, running[1]) if event >= 0), None)


def next_event(trace: Trace, lane: Lane, time: int) -> int | None:
    """The first that starts at `time` or later."""
    event = lane.first + int(trace.events.start[lane.first : lane.stop].searchsorted(time))
    return event if event < lane.stop else None


def gap_at(busy: Intervals, time: int, start: int, end: int) -> tuple[int, int] | None:
    """The gap of `busy` that holds `time`, within a span from `start` to `end`."""
    after = int(busy.start.searchsorted(time, "right"))
    opens = int(busy.end[after - 1]) if after else start
    closes = int(busy.start[after]) if after < len(busy) else end
    return (opens, closes) if opens <= time < closes else None
