"""Turns chunks of an application's trace into columns. It keeps what the general builder lets go of:
the ids of flows, call stacks and the clock. Times are exact, and far quicker to read than as decimals."""

from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import Struct, field

from npu_tui.model.application import NO_TIME, UNKNOWN
from npu_tui.model.trace import Indexes
from npu_tui.readers.application.times import NS_PER_US, nanoseconds
from npu_tui.readers.chrome.columns import Interner, Part
from npu_tui.readers.chrome.events import MALFORMED, NAN, Scalar, parse_event, split
from npu_tui.readers.tables.sheets import number

FRAMEWORK_FLOW, LAUNCH_FLOW = "async_npu", "HostToDevice"
CLOCK_TRACK = "AI Core Freq"
_FLOW_PHASES = frozenset("stf")
_PRIME = 2**63 - 25
"""An id may exceed 64 bits. Its remainder stands for it."""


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
        self._path, self._part, self._heads = path, Part(sites=[("", "")], details=[""]), Interner()
        self._rare: dict[str, list[int]] = {"flow": [], "mhz": [], "names": []}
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
        self._part.columns = dict(self._part.columns)
        return self._part

    def add(self, offset: int, length: int, chunk: _Chunk) -> None:
        part, events, numbers = self._part, chunk.events, self._heads.numbers
        known = len(numbers)
        # A flow's name may hold its id, and would make a head of every one.
        keys = [
            (each.ph, each.pid, each.tid, each.cat, "", "")
            if each.ph in _FLOW_PHASES
            else (each.ph, each.pid, each.tid, each.cat, each.name, each.args.task_type or each.args.stack)
            for each in events
        ]
        head = np.fromiter(map(numbers.__getitem__, keys), np.int32, len(keys))
        if len(numbers) > known:
            new, firsts = np.unique(head, return_index=True)
            self._note_heads([keys[row] for row in firsts[new >= known].tolist()])
        time_ns = nanoseconds(b"|".join([each.ts for each in events]), len(events))
        timed = np.sort(time_ns[time_ns != NO_TIME])
        base_us = int(timed[len(timed) // 2]) // NS_PER_US if len(timed) else 0
        part.columns["head"].append(head)
        part.columns["site"].append(np.zeros(len(events), np.int32))
        part.columns["ts"].append(
            np.where(time_ns == NO_TIME, np.nan, (time_ns - base_us * NS_PER_US) / NS_PER_US)
        )
        part.columns["dur"].append(np.array([each.dur for each in events], np.float64))
        part.columns["connection"].append(_connections([each.args.connection_id for each in events]))
        self._note_rare(events, head)
        part.chunks.append((part.rows, offset, length, base_us))
        part.rows += len(events)

    def _note_heads(self, keys: list[tuple[Any, ...]]) -> None:
        for index, (phase, pid, tid, category, name, _) in enumerate(keys, len(self._part.heads)):
            self.tracks.add((pid, tid))
            if is_task_flow(phase, category):
                self._rare["flow"].append(index)
            elif is_clock(phase, name):
                self._rare["mhz"].append(index)
            elif phase == "M" and name in ("process_name", "thread_name"):
                self._rare["names"].append(index)
        self._part.heads += keys

    def _note_rare(self, events: list[_Event], head: np.ndarray) -> None:
        def among(kind: str) -> list[_Event]:
            is_of_kind = np.zeros(len(self._heads), bool)
            is_of_kind[self._rare[kind]] = True
            return [events[row] for row in np.flatnonzero(is_of_kind[head]).tolist()]

        columns = self._part.columns
        columns["flow"].append(np.array([_flow_key(each.id) for each in among("flow")], np.int64))
        clocks = [each.args.mhz for each in among("mhz")]
        columns["mhz"].append(np.array(list(map(number, clocks)), np.float64))
        for each in among("names"):
            tid = str(each.tid) if each.name == "thread_name" else None
            self._part.names[str(each.pid), tid] = str(each.args.name).strip()


def _flow_key(written: Any) -> int:
    try:
        return int(written) % _PRIME
    except (ValueError, TypeError, OverflowError):
        return int.from_bytes(ascii(written).encode(), "big") % _PRIME


def _connections(written: list[Any]) -> Indexes:
    try:
        values = np.array(written, np.float64)
    except (ValueError, OverflowError):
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
