"""Applies a dialect to raw events, giving one trace per time origin."""

from itertools import groupby
from typing import Any

import numpy as np
from msgspec.structs import astuple, replace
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

    source, target = np.array(edges, np.int32).reshape(-1, 2).T
    links = _reordered(Dependencies(flags, flagged, flag, source, target, loose), order, len(raw.head))
    names = Interner()
    name_of_head = names.column(printable(head.name) for head in raw.heads)
    events = _sorted_events(raw, order, kind, name_of_head, dialect)
    if raw.origin and len(events):
        zero = events.start.min()
        for times in (events.start, events.end, *(track.time for track in tracks)):
            times -= zero
    name_texts, pcs = tuple(names), tuple(map(printable, raw.pcs))
    codes = tuple("\n".join(map(printable, stack.strip().splitlines())) for stack in raw.codes)

    traces = []
    for origin, members in groupby(range(len(places)), key=lambda index: places[index].origin):
        lanes = list(members)
        first, stop = bounds[lanes[0]], bounds[lanes[-1] + 1]
        if first == stop:
            continue
        own = Events(*(column[first:stop] for column in astuple(events)))
        own_bounds = [bound - first for bound in bounds[lanes[0] : lanes[-1] + 2]]
        traces.append(
            Trace(
                label=printable(origin),
                dialect=dialect.name,
                unit="cycles" if dialect.unit == "cycles" else "us",
                cores=build_cores([places[index] for index in lanes], own_bounds, own),
                events=own,
                names=name_texts,
                pcs=pcs,
                codes=codes,
                dependencies=_between(links, first, stop),
                start=int(own.start.min()),
                end=int(own.end.max()),
                counter_tracks=tuple(tracks),
                sampled=dialect.sampled,
                clock_mhz=dialect.clock(own, name_texts),
                chunks=raw.chunks,
            )
        )
    return traces, warnings


def _sorted_events(
    raw: RawEvents, order: Indexes, kind: NDArray[np.uint8], name_of_head: Indexes, dialect: Dialect
) -> Events:
    rows = order.astype(np.intp)  # Else numpy converts it for each column.

    def take(column: str) -> NDArray[Any]:
        values = getattr(raw, column).take(rows)
        setattr(raw, column, values[:0].copy())
        return values

    start, end = _ticks(take("ts"), dialect), _ticks(take("dur"), dialect)
    end += start
    name, site = name_of_head.take(take("head")), take("site")
    pc, code = raw.pc_of_site.take(site), raw.code_of_site.take(site)
    return Events(start, end, kind.take(rows), name, pc, code, np.zeros(len(order), np.int32), order)


def _reordered(links: Dependencies, order: Indexes, rows: int) -> Dependencies:
    """From rows of the files to positions among the sorted events; -1 for a row that is left out."""
    position = np.full(rows, -1, np.int32)
    position[order] = np.arange(len(order), dtype=np.int32)
    flagged = position[links.flagged]
    by_event = np.argsort(flagged, kind="stable")
    return replace(
        links,
        flagged=flagged[by_event],
        flag=links.flag[by_event],
        link_source=position[links.link_source],
        link_target=position[links.link_target],
    )


def _between(links: Dependencies, first: int, stop: int) -> Dependencies:
    """Those of the events `first` to `stop - 1`, numbered from 0."""
    flagged = (links.flagged >= first) & (links.flagged < stop)
    ends = np.array([links.link_source, links.link_target])
    source, target = ends[:, ((ends >= first) & (ends < stop)).all(axis=0)] - first
    return replace(
        links,
        flagged=links.flagged[flagged] - first,
        flag=links.flag[flagged],
        link_source=source,
        link_target=target,
    )


def _places(raw: RawEvents, dialect: Dialect) -> list[LanePlace | None]:
    known: dict[tuple[int, str], LanePlace | None] = {}
    places = []
    for head in raw.heads:
        place = None
        if head.phase in _PLACED_PHASES and head.name not in dialect.dummies:
            hint = dialect.hint(head.name, head.hint)
            key = (head.track, hint)
            if key not in known:
                known[key] = dialect.place(raw.tracks[head.track], hint)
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
