"""Turns chunks of an application's trace into columns. It keeps what the general builder lets go of:
the ids of flows, call stacks and the clock. Times are exact, and far quicker to read than as decimals."""

import struct
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import Struct, field

from npu_tui.model.application import NO_TIME, UNKNOWN
from npu_tui.model.trace import Indexes
from npu_tui.readers.application.times import NS_PER_US, nanoseconds
from npu_tui.readers.chrome.columns import ColumnPieces, Part, numbering_tree, packed, rows_of_new_heads
from npu_tui.readers.chrome.events import MALFORMED, NAN, Scalar, parse_event, split
from npu_tui.readers.tables.sheets import number

FRAMEWORK_FLOW, LAUNCH_FLOW = "async_npu", "HostToDevice"
CLOCK_TRACK = "AI Core Freq"
_FLOW_PHASES = frozenset("stf")
_PRIME = 2**63 - 25
"""An id may exceed 64 bits. Its remainder stands for it."""
_ORDINARY, _TASK_FLOW, _CLOCK, _NAME = range(4)


class _Args(Struct, frozen=True, gc=False):
    task_type: Scalar = field(default="", name="Task Type")
    stack: Scalar = field(default="", name="Call stack")
    connection_id: Scalar = UNKNOWN
    name: Scalar = ""
    mhz: Scalar = field(default=None, name="MHz")


class _Event(Struct, gc=False):
    ph: str = ""
    name: Scalar = ""
    pid: Scalar = ""
    tid: Scalar = ""
    ts: msgspec.Raw = msgspec.Raw(b"")
    dur: float = NAN
    cat: Scalar = ""
    args: _Args = _Args()
    id: Scalar = ""


_CHUNK = msgspec.json.Decoder(list[_Event], strict=False)
_ONE = msgspec.json.Decoder(_Event, strict=False)


class _Chunk(NamedTuple):
    events: list[_Event]


class TimelineBuilder:
    """A head's hint is the task's type or the operator's call stack. Three columns are added to the usual:
    each event's `connection`, the id of each end of a `flow` to a task, and the `mhz` of each clock event."""

    is_settled = False
    """Each range gets a builder of its own."""

    def __init__(self, path: str) -> None:
        self._path, self._part = path, Part(sites=[("", "")], details=[""])
        self._heads = numbering_tree(6, count().__next__)
        self._roles, self._pieces = bytearray(), ColumnPieces()
        self.tracks: set[tuple[Any, Any]] = set()

    @property
    def rows(self) -> int:
        return self._part.rows

    def decode(self, array: bytes | memoryview) -> _Chunk | None:
        try:
            return _Chunk(_CHUNK.decode(array))
        except (msgspec.DecodeError, RecursionError, UnicodeDecodeError):
            return None

    def salvage(self, data: bytes) -> _Chunk:
        return _Chunk(list(map(_salvaged, split(data, self._path))))

    def finish(self) -> Part:
        self._part.columns = self._pieces.joined()
        return self._part

    def add(self, offset: int, length: int, chunk: _Chunk) -> None:
        part, events = self._part, chunk.events
        head = self._heads_of(events)
        time_ns = nanoseconds(b"|".join([each.ts for each in events]), len(events))
        timed = np.sort(time_ns[time_ns != NO_TIME])
        base_us = int(timed[len(timed) // 2]) // NS_PER_US if len(timed) else 0
        self._pieces["head"].append(head)
        self._pieces["site"].append(np.zeros(len(events), np.int32))
        self._pieces["ts"].append(
            np.where(time_ns == NO_TIME, np.nan, (time_ns - base_us * NS_PER_US) / NS_PER_US)
        )
        self._pieces["dur"].append(packed("d", [each.dur for each in events]))
        self._pieces["connection"].append(_connections([each.args.connection_id for each in events]))
        self._note_rare(events, head)
        part.chunks.append((part.rows, offset, length, base_us))
        part.rows += len(events)

    def _heads_of(self, events: list[_Event]) -> Indexes:
        heads = self._heads
        # A flow's name may hold its id, and would make a head of every one.
        found = [
            heads[one.ph][one.pid][one.tid][one.cat][""][""]
            if one.ph in _FLOW_PHASES
            else heads[one.ph][one.pid][one.tid][one.cat][one.args.task_type or one.args.stack][one.name]
            for one in events
        ]
        head = packed("i", found)
        for row in rows_of_new_heads(head, len(self._roles)):
            self._note_head(events[row])
        return head

    def _note_head(self, event: _Event) -> None:
        name, hint = event.name, event.args.task_type or event.args.stack
        if event.ph in _FLOW_PHASES:
            name = hint = ""
        self._part.heads.append((event.ph, event.pid, event.tid, event.cat, name, hint))
        self._roles.append(_role(event))
        self.tracks.add((event.pid, event.tid))

    def _note_rare(self, events: list[_Event], head: Indexes) -> None:
        roles = np.frombuffer(self._roles, np.uint8).take(head)

        def among(role: int) -> list[_Event]:
            return [events[row] for row in (roles == role).nonzero()[0].tolist()]

        pieces = self._pieces
        pieces["flow"].append(np.array([_flow_key(each.id) for each in among(_TASK_FLOW)], np.int64))
        clocks = [each.args.mhz for each in among(_CLOCK)]
        pieces["mhz"].append(np.array(list(map(number, clocks)), np.float64))
        for each in among(_NAME):
            tid = str(each.tid) if each.name == "thread_name" else None
            self._part.names[str(each.pid), tid] = str(each.args.name).strip()


def _role(event: _Event) -> int:
    if is_task_flow(event.ph, event.cat):
        return _TASK_FLOW
    if is_clock(event.ph, event.name):
        return _CLOCK
    return _NAME if event.ph == "M" and event.name in ("process_name", "thread_name") else _ORDINARY


def _flow_key(written: Any) -> int:
    try:
        return int(written) % _PRIME
    except (ValueError, TypeError, OverflowError):
        return int.from_bytes(ascii(written).encode(), "big") % _PRIME


def _connections(written: list[Any]) -> Indexes:
    try:
        values = packed("d", written)
    except (struct.error, OverflowError):
        values = np.array(list(map(number, written)), np.float64)
    return np.where((values >= 0) & (values < 2**31), values, UNKNOWN).astype(np.int32)


def is_task_flow(phase: str, category: object) -> bool:
    return phase.strip() in ("s", "f") and str(category).strip() in (FRAMEWORK_FLOW, LAUNCH_FLOW)


def is_clock(phase: str, name: object) -> bool:
    return phase.strip() == "C" and str(name).strip() == CLOCK_TRACK


def _salvaged(piece: bytes) -> _Event:
    """Python programs write NaN and null, and names may be in another encoding."""
    with suppress(msgspec.DecodeError, RecursionError, UnicodeError):
        return _ONE.decode(piece)
    written = {key: value for key, value in parse_event(piece).items() if value is not None}
    with suppress(msgspec.MsgspecError, RecursionError, UnicodeError, OverflowError):
        if written:
            return _ONE.decode(msgspec.json.encode(written))
    return _Event(ph=MALFORMED)
