"""Reads trace_view.json or msprof's timeline, at any size and through the cache."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import partial

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from npu_tui.model.application import UNKNOWN
from npu_tui.model.arrays import unique
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.language import in_sequence, tr
from npu_tui.model.text import printable
from npu_tui.model.trace import PS_PER_US, Indexes
from npu_tui.readers.application import trace_chunks
from npu_tui.readers.application.hardware import clock_during
from npu_tui.readers.application.step_markers import STEP_RANGE, step_markers
from npu_tui.readers.application.timeline import (
    EventRole,
    Flows,
    RunEvents,
    connected,
    nearest,
    paired,
    part_role,
)
from npu_tui.readers.application.times import NS_PER_US, PS_PER_NS
from npu_tui.readers.chrome.build import build_traces
from npu_tui.readers.chrome.columns import Interner, Part, whole_column
from npu_tui.readers.chrome.ranges import decode_files
from npu_tui.readers.chrome.raw import Head, RawEvents, ending_warnings, join
from npu_tui.readers.context import ReadContext
from npu_tui.readers.dialects.application import COMMUNICATION, DEVICE, DEVICES, DIALECT
from npu_tui.readers.dialects.dialect import DialectTrack
from npu_tui.readers.traces import cache
from npu_tui.readers.warning_log import WarningLog

_HOST_ROLES = {"cpu_op": EventRole.OPERATOR, "python_function": EventRole.FRAME}
_STEP_LANE = re.compile(r"(?i)step[ _]?trace")
_STEP_CATEGORIES = ("Iteration Time", "FP_BP Time", "Iteration Refresh", "Data_aug Bound")
"""Older exports show the parts of a step beside the streams."""
_DEVICE_BITS = 31
"""msprof keeps a device's number in the lowest bits of a pid."""


def read_timeline(files: Sequence[DataFile], context: ReadContext, log: WarningLog) -> RunEvents:
    """The slices of one trace. Raises if none has events."""
    read = partial(_decode, files, context)
    timeline, key = cache.read_through(files, context, log, "timeline", RunEvents, read)
    return replace(timeline, trace=cache.attached(timeline.trace, key, files))


def _decode(files: Sequence[DataFile], context: ReadContext, log: WarningLog) -> RunEvents:
    decoded: list[tuple[DataFile, list[Part]]] = []
    for file, parts in zip(files, decode_files(files, context, trace_chunks.TimelineBuilder), strict=True):
        if isinstance(parts, InputError):
            log.skip(parts)
        else:
            decoded.append((file, parts))
            log.extend(ending_warnings(file, parts))
    if not decoded:
        raise log.errors[0]
    context.monitor.step(tr("Sorting events"))
    every_part = [part for _, parts in decoded for part in parts]
    flow_ids = whole_column(every_part, "flow", np.int64)
    clocks = whole_column(every_part, "mhz", np.float64)
    connection = whole_column(every_part, "connection", np.int32)
    # Only the first slice may name the processes.
    names = {key: name for part in every_part for key, name in part.names.items()}
    for _, parts in decoded:
        parts[-1].names = names
    return _Assembly(join(decoded), files[0], log).timeline(flow_ids, clocks, connection)


class _Assembly:
    """Builds the trace, and then looks up what the raw events said beside their spans."""

    def __init__(self, raw: RawEvents, file: DataFile, log: WarningLog) -> None:
        self._device_of_track = _number_devices(raw)
        self._heads, self._tracks, self._head, self._time_us = raw.heads, raw.tracks, raw.head, raw.ts
        traces, dropped = build_traces(raw, DIALECT)
        if not traces:
            reasons = [
                tr("the trace holds no events."),
                *(each.message for each in (*log.warnings, *dropped)),
            ]
            raise InputError(file.path, in_sequence(reasons))
        log.extend(dropped)
        self._trace = traces[0]
        events = self._trace.events
        self._zero_ns = round(self._time_us[events.serial[0]] * NS_PER_US - events.start[0] / PS_PER_NS)
        self._origin_ns = raw.origin * NS_PER_US + self._zero_ns
        self._head_of_event = self._head[events.serial]
        self._track_of_head = np.array([head.track for head in raw.heads], np.int32)
        self._lanes = [lane for _, lane in self._trace.lanes()]
        self._lane_of_track = np.full(len(raw.tracks), UNKNOWN, np.int32)
        for index, lane in enumerate(self._lanes):
            self._lane_of_track[self._track_of_head[self._head_of_event[lane.first : lane.stop]]] = index

    def timeline(
        self, flow_ids: NDArray[np.int64], clocks: NDArray[np.float64], connection: Indexes
    ) -> RunEvents:
        heads, of_event, notes = self._heads, self._head_of_event, Interner()
        track_roles = _track_roles(self._tracks, {head.track for head in heads if head.phase == "X"})
        roles = np.array([_role(head, track_roles[head.track]) for head in heads], np.uint8)[of_event]
        note = notes.column(head.hint for head in heads)[of_event]
        flows = self._rows_where([trace_chunks.is_task_flow(head.phase, head.category) for head in heads])
        clock_rows = self._rows_where([trace_chunks.is_clock(head.phase, head.name) for head in heads])
        task_starts = self._trace.events.start[roles == EventRole.TASK]
        return RunEvents(
            trace=self._trace,
            origin_ns=self._origin_ns,
            role=roles,
            note=note,
            notes=tuple("\n".join(map(printable, each.splitlines())) for each in notes),
            device=np.array(self._device_of_track, np.int16)[self._track_of_head][of_event],
            thread=_threads(self._tracks, track_roles)[self._track_of_head][of_event],
            calls=self._flows(flows, flow_ids, trace_chunks.FRAMEWORK_FLOW),
            # At the lowest profiling level, a kernel's flow has no start.
            launches=self._flows(flows, flow_ids, trace_chunks.LAUNCH_FLOW).completed(
                connected(self._trace, roles, connection[self._trace.events.serial])
            ),
            steps=step_markers(self._trace, roles),
            clock_mhz=clock_during(self._ticks(clock_rows), clocks, task_starts),
        )

    def _rows_where(self, by_head: list[bool]) -> NDArray[np.intp]:
        return np.flatnonzero(np.array(by_head, bool)[self._head])

    def _ticks(self, rows: NDArray[np.intp]) -> NDArray[np.int64]:
        time_us = np.nan_to_num(self._time_us[rows], nan=-1e12).clip(-1e12, 1e12)
        return np.rint(time_us * PS_PER_US).astype(np.int64) - self._zero_ns * PS_PER_NS

    def _flows(self, rows: NDArray[np.intp], ids: NDArray[np.int64], category: str) -> Flows:
        head, time = self._head[rows], self._ticks(rows)
        lane = self._lane_of_track[self._track_of_head[head]]
        is_own = np.array([each.category == category for each in self._heads], bool)[head]
        is_own &= np.isfinite(self._time_us[rows])
        is_start = np.array([each.phase == "s" for each in self._heads], bool)[head]
        starts, ends = np.flatnonzero(is_own & is_start), np.flatnonzero(is_own & ~is_start)
        source = paired(ids[ends], time[ends], ids[starts], time[starts])
        task = self._events_at(lane[ends], time[ends])
        is_whole = (source != UNKNOWN) & (task != UNKNOWN)
        starts = starts[source[is_whole]]
        return Flows(lane[starts], time[starts], task[is_whole])

    def _events_at(self, lane: Indexes, time: NDArray[np.int64]) -> Indexes:
        """The longest event that starts at each of these places."""
        found, events = np.full(len(lane), UNKNOWN, np.int32), self._trace.events
        for index in unique(lane[lane != UNKNOWN]).tolist():
            rows, own = np.flatnonzero(lane == index), self._lanes[index]
            start, end = events.start[own.first : own.stop], events.end[own.first : own.stop]
            match = paired(nearest(start, time[rows], 2 * PS_PER_NS), rows, start, start - end)
            found[rows] = np.where(match == UNKNOWN, UNKNOWN, own.first + match)
        return found


def _number_devices(raw: RawEvents) -> list[int]:
    """Each track's device. Where there are several, their processes are renamed so that they stay apart."""
    pids = sorted({track.pid for track in raw.tracks if track.process == DEVICE})
    if len(pids) < 2:
        return [UNKNOWN] * len(raw.tracks)
    numbers = {track.pid: _integer(track.pid) & _DEVICE_BITS for track in raw.tracks}
    if len({numbers[pid] for pid in pids}) < len(pids):
        numbers = dict.fromkeys(numbers, UNKNOWN) | {pid: index for index, pid in enumerate(pids)}
    for index, track in enumerate(raw.tracks):
        if track.process == DEVICE or COMMUNICATION.fullmatch(track.process):
            raw.tracks[index] = track._replace(process=f"{track.process} {numbers[track.pid]}")
    return [numbers[track.pid] for track in raw.tracks]


def _integer(text: str) -> int:
    return int(text) % 2**31 if re.fullmatch(r"[0-9]{1,18}", text) else UNKNOWN


def _track_roles(tracks: Sequence[DialectTrack], filled: set[int]) -> list[EventRole]:
    """`TRANSFER` stands for any part of a collective."""

    def role(track: DialectTrack) -> EventRole:
        if DEVICES.fullmatch(track.process):
            return EventRole.OTHER if _STEP_LANE.match(track.thread) else EventRole.TASK
        if not COMMUNICATION.match(track.process):
            return (
                EventRole.CANN_CALL if track.process in ("CANN", "Runtime", "AscendCL") else EventRole.OTHER
            )
        return EventRole.TRANSFER if track.thread.lower().startswith("plane") else EventRole.COLLECTIVE

    roles = list(map(role, tracks))
    if not any(roles[index] == EventRole.COLLECTIVE for index in filled):
        # The profiler's own split of the run is then the only record of communication.
        for index, track in enumerate(tracks):
            if (track.process, track.thread) == ("Overlap Analysis", "Communication"):
                roles[index] = EventRole.COLLECTIVE
    return roles


def _role(head: Head, of_track: EventRole) -> EventRole:
    is_marker = head.category in _STEP_CATEGORIES or (not head.hint and STEP_RANGE.fullmatch(head.name))
    if of_track == EventRole.TASK and is_marker:
        return EventRole.OTHER
    if of_track == EventRole.TRANSFER:
        return part_role(head.name)
    if of_track == EventRole.COLLECTIVE and head.name.startswith(("Notify_", "Memcpy", "Reduce_", "RDMA")):
        return part_role(head.name)
    return of_track or _HOST_ROLES.get(head.category, EventRole.OTHER)


def _threads(tracks: Sequence[DialectTrack], roles: Sequence[EventRole]) -> Indexes:
    """The planes of a group are the threads that follow the one of its collectives."""
    places = [(track.pid, _integer(track.tid)) for track in tracks]
    groups = sorted(
        {place for place, role in zip(places, roles, strict=True) if role == EventRole.COLLECTIVE}
    )
    threads = [
        place[1] if role == EventRole.TASK else bisect_right(groups, place)
        for place, role in zip(places, roles, strict=True)
    ]
    return np.array(threads, np.int32)
