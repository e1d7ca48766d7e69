"""Turns decoded chunks into columns. Nothing here knows the dialect; it is chosen from the result."""

import re
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from npu_tui.readers.chrome.events import EXACT, NO_ARGS, PLAIN, ChunkDecoder, Decoded
from npu_tui.readers.dialects import is_dependency_flow
from npu_tui.readers.dialects.instructions import FLAG_OPCODE

_SLOT = re.compile(r"_SLOT\d+$")
_SETTLED_CHUNKS, _VALUES_PER_CHUNK = 8, 500
_FARTHEST = Decimal(10) ** 20

_ORDINARY, _METADATA, _FLAG, _FLOW = range(4)


class Interner:
    """Numbers each new key. `numbers[key]` does so without a Python call."""

    def __init__(self, *first: Any) -> None:
        self.numbers: defaultdict[Any, int] = defaultdict(count().__next__)
        self.column(first)

    def __getitem__(self, key: Any) -> int:
        return self.numbers[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.numbers)

    def __len__(self) -> int:
        return len(self.numbers)

    def column(self, keys: Iterable[Any]) -> NDArray[np.int32]:
        return np.fromiter(map(self.numbers.__getitem__, keys), np.int32)


def _packed(code: str, values: list[Any]) -> NDArray[Any]:
    """The quickest way from a list of numbers to an array. `code` is `i` or `d`."""
    return np.frombuffer(bytearray(struct.pack(f"{len(values)}{code}", *values)), code)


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
        self._settled = self._known = 0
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
        args = [event.args for event in events]
        try:
            head, pc, code = self._intern(events, args, decoded.tier)
        except AttributeError:  # "args": null
            args = [NO_ARGS if each is None else each for each in args]
            head, pc, code = self._intern(events, args, decoded.tier)
        part.columns["head"].append(head)
        part.columns["ts"].append(times)
        part.columns["dur"].append(_floats([event.dur for event in events], decoded.tier))
        part.columns["pc"].append(pc)
        part.columns["code"].append(code)
        self._note_rare(events, args, self._roles_of(events, head), decoded.tier)
        part.chunks.append((part.rows, offset, length, base))
        part.rows += size
        self._narrow_when_settled()

    def _narrow_when_settled(self) -> None:
        """Once nothing new has come for some chunks. Building the decoder must cost less than it saves."""
        known = len(self._heads) + len(self._pcs) + len(self._codes)
        self._settled, self._known = self._settled + 1 if known == self._known else 0, known
        if self._settled == _SETTLED_CHUNKS + known // _VALUES_PER_CHUNK:
            self._decoder.narrow(self._heads.numbers, self._pcs.numbers, self._codes.numbers)

    def _times(self, decoded: Decoded) -> tuple[Decoded, int, NDArray[np.float64]]:
        """The times as floats, less a whole number near them so that no digit is lost."""
        if decoded.tier != EXACT:
            times = _floats([event.ts for event in decoded.events], decoded.tier)
            decoded = self._decoder.exact(decoded, np.fmax.reduce(np.abs(times), initial=0))
            if decoded.tier != EXACT:
                return decoded, 0, times
        times_written = (event.ts for event in decoded.events)
        exact = [max(-_FARTHEST, min(ts, _FARTHEST)) if ts.is_finite() else None for ts in times_written]
        # Metadata may say 0 among epoch times, and of two times the larger is the likelier to be damaged.
        timed = zip(exact, decoded.events, strict=True)
        known = sorted((ts for ts, event in timed if ts is not None and event.ph != "M"), key=abs)
        base = int(known[(len(known) - 1) // 2]) if known else 0
        return decoded, base, np.array([np.nan if ts is None else float(ts - base) for ts in exact])

    def _intern(self, events: list[Any], args: list[Any], tier: int) -> tuple[NDArray[np.int32], ...]:
        """The hot loop of loading. Comprehensions are a fifth faster here than `map` and `attrgetter`."""
        heads, pcs, codes = self._heads.numbers, self._pcs.numbers, self._codes.numbers
        if tier == PLAIN:
            head = [heads[each.ph, each.pid, each.tid, each.name, each.cat] for each in events]
            if args and args[-1] is NO_ARGS and args.count(NO_ARGS) == len(args):
                return _packed("i", head), np.zeros(len(args), np.int32), np.zeros(len(args), np.int32)
            pc, code = [pcs[each.pc_addr] for each in args], [codes[each.code] for each in args]
        else:
            hinted = zip(events, map(_hint, args), strict=True)
            head = [heads[each.ph, each.pid, each.tid, each.name, each.cat, hint] for each, hint in hinted]
            pc = [pcs[each.pc_addr or each.addr or each.pc] for each in args]
            code = [codes[each.code or (each.source and f"{each.source}:{each.line}")] for each in args]
        return _packed("i", head), _packed("i", pc), _packed("i", code)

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
            details = self._details.numbers
            part.columns["flagged"].append((flagged + part.rows).astype(np.int32))
            part.columns["detail"].append(
                _packed("i", [details[args[row].detail] for row in flagged.tolist()])
            )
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


def _floats(values: list[Any], tier: int) -> NDArray[np.float64]:
    return _packed(
        "d", [value if value.is_finite() else np.nan for value in values] if tier == EXACT else values
    )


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
