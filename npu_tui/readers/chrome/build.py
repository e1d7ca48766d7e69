"""Applies a dialect to raw events, giving one trace per time origin."""

from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from npu_tui.model.intervals import Ticks
from npu_tui.model.text import printable
from npu_tui.model.trace import Dependencies, Events, Indexes, Kind, Trace
from npu_tui.model.warnings import CaptureWarning
from npu_tui.readers.chrome.columns import Interner
from npu_tui.readers.chrome.counter_tracks import read_counter_tracks
from npu_tui.readers.chrome.links import read_flags, read_links
from npu_tui.readers.chrome.raw import Head, RawEvents
from npu_tui.readers.chrome.spans import settle_spans
from npu_tui.readers.dialects.dialect import Dialect
from npu_tui.readers.traces.lanes import LanePlace, build_cores, check_lane_count, display_order, sort_by_lane

_PLACED_PHASES = frozenset("XBEiIstfbenSTF")


def build_traces(raw: RawEvents, dialect: Dialect) -> tuple[list[Trace], list[CaptureWarning]]:
    """Empties `raw` as it goes: at ten million events, two copies of the columns are too many."""
    place_of_head = _places(raw, dialect)
    places = sorted({place for place in place_of_head if place}, key=display_order)
    check_lane_count(len(places), raw.chunks.files[0].path)
    number = {place: index for index, place in enumerate(places)}
    lane = raw.by_head([number[place] if place else -1 for place in place_of_head], np.int16)
    kind = raw.by_head([_kind(head, dialect) for head in raw.heads], np.uint8)

    usable, warnings = settle_spans(raw, lane >= 0, dialect)
    flags, flagged, flag = read_flags(raw, place_of_head, dialect)
    edges, loose = read_links(raw, lane, usable, kind, dialect)
    tracks = read_counter_tracks(raw, dialect.ticks_per_unit) if dialect.has_counter_tracks else []
    lane[~usable] = -1
    order, bounds = sort_by_lane(lane, raw.ts, len(places))
    del lane, usable

    names = Interner()
    name_of_head = names.column(printable(head.name) for head in raw.heads)
    position = np.full(len(raw.head), -1, np.int32)
    position[order] = np.arange(len(order), dtype=np.int32)
    flagged, links = position[flagged], position[np.array(edges, np.intp).reshape(-1, 2)]
    del position
    by_event = np.argsort(flagged, kind="stable")
    flagged, flag = flagged[by_event], flag[by_event]

    def take(column: str) -> NDArray[Any]:
        values = getattr(raw, column).take(order)
        setattr(raw, column, values[:0].copy())
        return values

    start = _ticks(take("ts"), dialect)
    if raw.origin and len(start):
        zero = start.min()
        for times in (start, *(track.time for track in tracks)):
            times -= zero
    end = _ticks(take("dur"), dialect)
    end += start
    kind, name, site = kind.take(order), name_of_head.take(take("head")), take("site")
    pc, code = raw.pc_of_site.take(site), raw.code_of_site.take(site)
    del site
    name_texts, pcs = tuple(names), tuple(map(printable, raw.pcs))
    codes = tuple("\n".join(map(printable, stack.strip().splitlines())) for stack in raw.codes)

    traces = []
    for origin, members in groupby(range(len(places)), key=lambda index: places[index].origin):
        lanes = list(members)
        first, stop = bounds[lanes[0]], bounds[lanes[-1] + 1]
        if first == stop:
            continue
        own, cover = slice(first, stop), np.zeros(stop - first, np.int32)
        events = Events(start[own], end[own], kind[own], name[own], pc[own], code[own], cover, order[own])
        own_flags = (flagged >= first) & (flagged < stop)
        own_links: Indexes = links[((links >= first) & (links < stop)).all(axis=1)] - first
        own_bounds = [bound - first for bound in bounds[lanes[0] : lanes[-1] + 2]]
        traces.append(
            Trace(
                label=printable(origin),
                dialect=dialect.name,
                unit="cycles" if dialect.unit == "cycles" else "us",
                cores=build_cores([places[index] for index in lanes], own_bounds, events),
                events=events,
                names=name_texts,
                pcs=pcs,
                codes=codes,
                dependencies=Dependencies(
                    flags,
                    flagged[own_flags] - first,
                    flag[own_flags],
                    own_links[:, 0],
                    own_links[:, 1],
                    loose,
                ),
                start=int(events.start.min()),
                end=int(events.end.max()),
                counter_tracks=tuple(tracks),
                sampled=dialect.sampled,
                clock_mhz=dialect.clock(events, name_texts),
                chunks=raw.chunks,
            )
        )
    return traces, warnings


def _places(raw: RawEvents, dialect: Dialect) -> list[LanePlace | None]:
    known: dict[tuple[int, str], LanePlace | None] = {}
    places = []
    for head in raw.heads:
        place = None
        if head.phase in _PLACED_PHASES and head.name not in dialect.dummies:
            key = (head.track, head.hint)
            if key not in known:
                known[key] = dialect.place(raw.tracks[head.track], head.hint)
            place = known[key]
        places.append(place)
    return places


def _kind(head: Head, dialect: Dialect) -> Kind:
    kind = dialect.kind(head.name, head.category, head.hint)
    is_instant = head.phase in ("i", "I") and not dialect.instants_are_work
    return Kind.MARK if is_instant and kind == Kind.WORK else kind


def _ticks(times: NDArray[np.float64], dialect: Dialect) -> Ticks:
    times *= dialect.ticks_per_unit
    return np.rint(times, out=times).astype(np.int64)
