"""Turns decoded chunks into columns. Nothing here knows the dialect; it is chosen from the result."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import count
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from npu_tui.readers.chrome.events import EXACT, NO_ARGS, PLAIN, ChunkDecoder, Decoded
from npu_tui.readers.dialects import is_dependency_flow
from npu_tui.readers.dialects.instructions import FLAG_OPCODE

_HEAD = attrgetter("ph", "pid", "tid", "name", "cat")
_TS, _DUR, _ARGS = attrgetter("ts"), attrgetter("dur"), attrgetter("args")
_PC, _CODE, _DETAIL = attrgetter("pc_addr"), attrgetter("code"), attrgetter("detail")
_SLOT = re.compile(r"_SLOT\d+$")
_FARTHEST = Decimal(10) ** 20

_ORDINARY, _METADATA, _FLAG, _FLOW = range(4)


class Interner(defaultdict[Any, int]):
    """Numbers each new key, without a Python call per lookup."""

    def __init__(self, *first: Any) -> None:
        super().__init__(count().__next__)
        self.column(first, len(first))

    def column(self, keys: Iterable[Any], length: int) -> NDArray[np.int32]:
        return np.fromiter(map(self.__getitem__, keys), np.int32, length)


@dataclass
class Part:
    """The events of one byte range of one file. Every event has a row, metadata too."""

    heads: list[tuple[Any, ...]] = field(default_factory=list)
    """The distinct (ph, pid, tid, name, cat), followed by a hint from the arguments where there is one."""
    pcs: list[Any] = field(default_factory=list)
    codes: list[Any] = field(default_factory=list)
    details: list[Any] = field(default_factory=list)
    columns: dict[str, list[NDArray[Any]]] = field(default_factory=lambda: defaultdict(list))
    """By chunk: `head`, `ts`, `dur`, `pc`, `code`; and for flag events only, `flagged` and `detail`."""
    chunks: list[tuple[int, int, int, int]] = field(default_factory=list)
    """First row, byte offset, byte length, and the whole number that was taken off its times."""
    names: dict[tuple[str, str | None], str] = field(default_factory=dict)
    """Of processes, by (pid, None), and of threads, by (pid, tid)."""
    flows: list[tuple[int, str]] = field(default_factory=list)
    """Row and id."""
    successors: list[tuple[int, str, tuple[str, ...]]] = field(default_factory=list)
    """Row, its event id, and the ids of the events that depend on it."""
    rows: int = 0
    position: int = 0
    ending: str = "closed"
    rest: bytes = b""


class PartBuilder:
    def __init__(self, decoder: ChunkDecoder) -> None:
        self._decoder = decoder
        self._part = Part()
        self._heads = Interner()
        self._pcs, self._codes, self._details = Interner(""), Interner(""), Interner("")
        self._roles = bytearray()
        self.tracks: set[tuple[Any, Any]] = set()

    @property
    def rows(self) -> int:
        return self._part.rows

    def finish(self) -> Part:
        part = self._part
        part.heads, part.pcs = list(self._heads), list(self._pcs)
        part.codes, part.details = list(self._codes), list(self._details)
        part.columns = dict(part.columns)
        return part

    def add(self, offset: int, length: int, decoded: Decoded) -> None:
        part, size = self._part, len(decoded.events)
        decoded, base, times = self._times(decoded)
        events = decoded.events
        args = list(map(_ARGS, events))
        try:
            head, pc, code = self._intern(events, args, decoded.tier)
        except AttributeError:  # "args": null
            args = [NO_ARGS if each is None else each for each in args]
            head, pc, code = self._intern(events, args, decoded.tier)
        part.columns["head"].append(head)
        part.columns["ts"].append(times)
        part.columns["dur"].append(_floats(map(_DUR, events), size, decoded.tier))
        part.columns["pc"].append(pc)
        part.columns["code"].append(code)
        self._note_rare(events, args, self._roles_of(events, head), decoded.tier)
        part.chunks.append((part.rows, offset, length, base))
        part.rows += size

    def _times(self, decoded: Decoded) -> tuple[Decoded, int, NDArray[np.float64]]:
        """The times as floats, less a whole number near them so that no digit is lost."""
        if decoded.tier != EXACT:
            times = _floats(map(_TS, decoded.events), len(decoded.events), decoded.tier)
            decoded = self._decoder.exact(decoded, np.fmax.reduce(np.abs(times), initial=0))
            if decoded.tier != EXACT:
                return decoded, 0, times
        times_written = map(_TS, decoded.events)
        exact = [max(-_FARTHEST, min(ts, _FARTHEST)) if ts.is_finite() else None for ts in times_written]
        # Metadata may say 0 among epoch times, and of two times the larger is the likelier to be damaged.
        timed = zip(exact, decoded.events, strict=True)
        known = sorted((ts for ts, event in timed if ts is not None and event.ph != "M"), key=abs)
        base = int(known[(len(known) - 1) // 2]) if known else 0
        return decoded, base, np.array([np.nan if ts is None else float(ts - base) for ts in exact])

    def _intern(self, events: list[Any], args: list[Any], tier: int) -> tuple[NDArray[np.int32], ...]:
        size = len(events)
        heads: Iterable[Any] = map(_HEAD, events)
        pcs: Iterable[Any] = map(_PC, args)
        codes: Iterable[Any] = map(_CODE, args)
        if tier != PLAIN:
            heads = [(*head, _hint(each)) for head, each in zip(heads, args, strict=True)]
            pcs = [each.pc_addr or each.addr or each.pc for each in args]
            codes = [each.code or (each.source and f"{each.source}:{each.line}") for each in args]
        elif args and args[-1] is NO_ARGS and args.count(NO_ARGS) == size:
            return self._heads.column(heads, size), np.zeros(size, np.int32), np.zeros(size, np.int32)
        pc, code = self._pcs.column(pcs, size), self._codes.column(codes, size)
        return self._heads.column(heads, size), pc, code

    def _roles_of(self, events: list[Any], head: NDArray[np.int32]) -> NDArray[np.uint8]:
        if len(self._heads) > len(self._roles):
            rows = np.flatnonzero(head >= len(self._roles))
            _, first = np.unique(head[rows], return_index=True)
            new = [events[row] for row in rows[first].tolist()]
            self._roles.extend(map(_role, new))
            self.tracks.update((event.pid, event.tid) for event in new)
        return np.frombuffer(self._roles, np.uint8)[head]

    def _note_rare(self, events: list[Any], args: list[Any], roles: NDArray[np.uint8], tier: int) -> None:
        part = self._part
        if roles.any():
            flagged = np.flatnonzero(roles == _FLAG)
            details = map(_DETAIL, map(args.__getitem__, flagged.tolist()))
            part.columns["flagged"].append((flagged + part.rows).astype(np.int32))
            part.columns["detail"].append(self._details.column(details, len(flagged)))
            for row in np.flatnonzero(roles == _METADATA).tolist():
                event = events[row]
                tid = str(event.tid) if event.name == "thread_name" else None
                part.names[str(event.pid), tid] = str(args[row].name).strip()
            flows = np.flatnonzero(roles == _FLOW).tolist()
            part.flows += [(part.rows + row, str(events[row].id)) for row in flows]
        if tier != PLAIN:
            part.successors += [
                (part.rows + row, str(each.event_id), tuple(map(str, each.dependencies)))
                for row, each in enumerate(args)
                if each.event_id not in ("", None) or each.dependencies
            ]


def _floats(values: Iterable[Any], size: int, tier: int) -> NDArray[np.float64]:
    if tier == EXACT:
        values = (value if value.is_finite() else np.nan for value in values)
    return np.fromiter(values, np.float64, size)


def _hint(args: Any) -> str:
    """What places an event beyond its pid and tid: npusim's pipe, a stream task's type, or the key of
    its address, which alone tells the two simulators' 310P traces apart."""
    if isinstance(args.task_id, str) and args.task_id and not args.task_id.isdigit():
        return _SLOT.sub("", args.task_id)
    return "addr" if args.addr else str(args.task_type or "")


def _role(event: Any) -> int:
    if event.ph == "M":
        return _METADATA if event.name in ("process_name", "thread_name") else _ORDINARY
    if event.ph in ("s", "t", "f"):
        return _FLOW if is_dependency_flow(str(event.cat), str(event.name)) else _ORDINARY
    return _FLAG if event.ph != "E" and FLAG_OPCODE.match(str(event.name)) else _ORDINARY
