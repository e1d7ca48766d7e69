"""Sorts events into lanes and cores, and builds what makes a trace quick to draw."""

from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from npu_tui.model import limits
from npu_tui.model.errors import InputError
from npu_tui.model.intervals import NO_INTERVALS, Intervals, Ticks
from npu_tui.model.language import tr
from npu_tui.model.pipes import PIPES, Side
from npu_tui.model.text import natural_key, printable
from npu_tui.model.trace import Core, Dependencies, Events, Indexes, Kind, Lane, LaneRole, Trace, Unit

_NONE = np.zeros(0, np.int32)
NO_DEPENDENCIES = Dependencies((), _NONE, _NONE, _NONE, _NONE)


class LanePlace(NamedTuple):
    """The lane that an event belongs on."""

    core: str
    lane: str
    role: LaneRole
    side: Side | None = None
    origin: str = ""
    """Events with different origins count time from different zeros, and go to different traces."""
    rank: int = 0
    """Cores with a lower rank come first."""


def display_order(place: LanePlace) -> tuple[Any, ...]:
    flow = PIPES.index(place.lane) if place.role == "pipe" else len(PIPES)
    return (
        natural_key(place.origin),
        place.rank,
        natural_key(place.core),
        place.core,
        flow,
        natural_key(place.lane),
    )


def check_lane_count(count: int, path: str) -> None:
    if count > limits.LANES:
        reason = tr(
            "has {count} lanes, more than the limit of {limit}", count=f"{count:,}", limit=f"{limits.LANES:,}"
        )
        raise InputError(path, reason)


def sort_by_lane(lane: NDArray[np.int16], start: NDArray[Any], lanes: int) -> tuple[Indexes, list[int]]:
    """The order by lane and start of the events whose lane is not -1, and where each lane begins in it."""
    by_lane = np.argsort(lane, kind="stable")
    firsts = np.searchsorted(lane, np.arange(lanes + 1, dtype=np.int16), sorter=by_lane)
    order, bounds = by_lane[firsts[0] :].astype(np.int32), (firsts - firsts[0]).tolist()
    del by_lane
    for first, stop in pairwise(bounds):
        times = start[order[first:stop]]
        if (times[1:] < times[:-1]).any():
            order[first:stop] = order[first:stop][np.argsort(times, kind="stable")]
    return order, bounds


def build_cores(places: Sequence[LanePlace], bounds: Sequence[int], events: Events) -> tuple[Core, ...]:
    """The cores of sorted events, leaving out empty lanes. Fills in `events.cover`."""
    filled = [(place, a, b) for place, a, b in zip(places, bounds, bounds[1:], strict=False) if b > a]
    cores = []
    for name, group in groupby(filled, key=lambda each: each[0].core):
        members = list(group)
        lanes = tuple(_lane(place, first, stop, events) for place, first, stop in members)
        cores.append(Core(printable(name), members[0][0].side, lanes))
    return tuple(cores)


def _lane(place: LanePlace, first: int, stop: int, events: Events) -> Lane:
    start, end, kind = events.start[first:stop], events.end[first:stop], events.kind[first:stop]
    leads = np.where(end == np.maximum.accumulate(end), np.arange(first, stop, dtype=np.int32), 0)
    np.maximum.accumulate(leads, out=events.cover[first:stop])

    def union(of: Kind) -> Intervals:
        chosen = kind == of.value
        return Intervals.merged(start[chosen], end[chosen]) if chosen.any() else NO_INTERVALS

    return Lane(printable(place.lane), place.role, first, stop, union(Kind.WORK), union(Kind.WAIT))


def trace_of_tasks(
    path: str,
    dialect: str,
    unit: Unit,
    places: Sequence[LanePlace],
    lane: NDArray[Any],
    start: Ticks,
    end: Ticks,
    names: Sequence[str],
    name: Indexes,
    kind: NDArray[np.uint8] | None = None,
) -> Trace:
    """A trace from a table: `lane` indexes `places` and `name` `names`. Without `kind`, all is work."""
    check_lane_count(len(places), path)
    ranked = sorted(range(len(places)), key=lambda index: display_order(places[index]))
    order, bounds = sort_by_lane(np.argsort(ranked).astype(np.int16)[lane], start, len(places))
    zeros = np.zeros(len(order), np.int32)
    kind = np.zeros(len(order), np.uint8) if kind is None else kind[order]
    events = Events(start[order], end[order], kind, name[order], zeros, zeros, zeros.copy(), order)
    return Trace(
        label="",
        dialect=dialect,
        unit=unit,
        cores=build_cores([places[index] for index in ranked], bounds, events),
        events=events,
        names=tuple(map(printable, names)),
        pcs=("",),
        codes=("",),
        dependencies=NO_DEPENDENCIES,
        start=int(start.min()),
        end=int(end.max()),
    )
