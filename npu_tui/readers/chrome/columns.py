"""Turns decoded chunks into columns. Nothing here knows the dialect; it is chosen from the result."""

import re
import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from npu_tui.readers.chrome.events import EXACT, NO_ARGS, PLAIN, ChunkDecoder, Decoded
from npu_tui.readers.dialects import is_dependency_flow
from npu_tui.readers.dialects.instructions import FLAG_OPCODE

_SLOT = re.compile(r"_SLOT\d+$")
_SETTLED_CHUNKS, _VALUES_PER_CHUNK = 3, 1000
_FARTHEST = Decimal(10) ** 20

_ORDINARY, _METADATA, _FLAG, _FLOW = range(4)
_Numbers = tuple[NDArray[np.int32], NDArray[np.int32]]
"""The head and the site of each event."""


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


def numbering_tree(depth: int, number: Callable[[], int]) -> Any:
    """Dictionaries inside each other, which give each new path of `depth` keys the next number.

    Looking up five short strings in turn is faster than making and hashing a tuple of them.
    """
    make: Callable[[], Any] = number
    for _ in range(depth):
        make = partial(defaultdict, make)
    return make()


def packed(code: str, values: list[Any]) -> NDArray[Any]:
    """The quickest way from a list of numbers to an array. `code` is `i` or `d`."""
    return np.frombuffer(bytearray(struct.pack(f"{len(values)}{code}", *values)), code)


def rows_of_new_heads(head: NDArray[np.int32], known: int) -> Iterator[int]:
    """The first row of each number from `known` on. Numbers are given out in the order of the rows."""
    rows = (head >= known).nonzero()[0]
    for row, number in zip(rows.tolist(), head[rows].tolist(), strict=True):
        if number == known:
            known += 1
            yield row


class ColumnPieces(defaultdict[str, list[NDArray[Any]]]):
    """Columns by name, each in a piece for every chunk."""

    def __init__(self) -> None:
        super().__init__(list)

    def joined(self) -> dict[str, NDArray[Any]]:
        """The pieces are let go of."""
        return {name: np.concatenate(self.pop(name)) for name in list(self)}


class Part(Struct):
    """The events of one byte range of one file. Every event has a row, metadata too."""

    heads: list[tuple[Any, ...]] = field(default_factory=list)
    """The distinct (ph, pid, tid, cat, name, hint). The hint is from the arguments, and mostly empty."""
    sites: list[tuple[Any, Any]] = field(default_factory=list)
    """The distinct (source stack, address)."""
    details: list[Any] = field(default_factory=list)
    columns: dict[str, NDArray[Any]] = field(default_factory=dict)
    """`head`, `ts`, `dur`, `site`; and for flag events only, `flagged` and `detail`."""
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

    def chunk_rows(self) -> Iterator[tuple[slice, int]]:
        """Each chunk's rows, and the number that was taken off its times."""
        stops = [*(first for first, *_ in self.chunks[1:]), self.rows]
        for (first, _, _, base), stop in zip(self.chunks, stops, strict=False):
            yield slice(first, stop), base


def whole_column(parts: Iterable[Part], name: str, dtype: type) -> NDArray[Any]:
    """It is taken out of the parts, so that memory holds it only once."""
    pieces = [part.columns.pop(name) for part in parts if name in part.columns]
    return np.concatenate(pieces) if pieces else np.zeros(0, dtype)


class PartBuilder:
    def __init__(self, path: str) -> None:
        self._decoder = ChunkDecoder(path)
        self.decode, self.salvage = self._decoder.decode, self._decoder.salvage
        self._part, self._pieces = Part(), ColumnPieces()
        number = count().__next__
        self._plain_heads, self._hinted_heads = numbering_tree(5, number), numbering_tree(6, number)
        self._sites, self._details = numbering_tree(2, count().__next__), Interner("")
        self._last_site: int = self._sites[""][""]
        self._roles = bytearray()
        self._settled = self._known = 0
        self.tracks: set[tuple[Any, Any]] = set()

    @property
    def rows(self) -> int:
        return self._part.rows

    @property
    def is_settled(self) -> bool:
        """The trace repeats itself, so what has been numbered will serve a later range too."""
        return self._settled >= _SETTLED_CHUNKS

    def finish(self) -> Part:
        """The part so far. The next one begins with its heads, sites and details."""
        part, self._part = self._part, Part(heads=list(self._part.heads))
        sites = {(code, pc): number for code, pcs in self._sites.items() for pc, number in pcs.items()}
        part.sites, part.details = sorted(sites, key=sites.__getitem__), list(self._details)
        part.columns = self._pieces.joined()
        return part

    def add(self, offset: int, length: int, decoded: Decoded) -> None:
        part, size = self._part, len(decoded.events)
        decoded, base, times = self._times(decoded)
        events = decoded.events
        head, site = self._known_numbers(decoded) or self._numbers(events, decoded.tier)
        self._pieces["head"].append(head)
        self._pieces["site"].append(site)
        self._pieces["ts"].append(times)
        self._pieces["dur"].append(_floats([event.dur for event in events], decoded.tier))
        self._note_rare(events, np.frombuffer(self._roles, np.uint8).take(head), decoded.tier)
        part.chunks.append((part.rows, offset, length, base))
        part.rows += size
        self._narrow_when_settled()

    def _narrow_when_settled(self) -> None:
        """Once nothing new has come for some chunks. Building the decoder must cost less than it saves."""
        known = len(self._part.heads) + self._last_site
        self._settled, self._known = self._settled + 1 if known == self._known else 0, known
        if self._settled == _SETTLED_CHUNKS + known // _VALUES_PER_CHUNK:
            heads = {head[:-1]: number for number, head in enumerate(self._part.heads) if not head[-1]}
            self._decoder.narrow(heads, self._sites)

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

    def _known_numbers(self, decoded: Decoded) -> _Numbers | None:
        """The hot loop of loading. Comprehensions are a fifth faster here than `map` and `attrgetter`."""
        if decoded.vocabulary is None:
            return None
        events, heads, sites = decoded.events, decoded.vocabulary.heads, self._sites
        try:
            head = packed("i", [heads[each.ph][each.pid][each.tid][each.cat][each.name] for each in events])
            if not decoded.vocabulary.has_sites:
                return head, np.zeros(len(events), np.int32)
            return head, packed("i", [sites[each.args.code][each.args.pc_addr] for each in events])
        except KeyError:  # Known values in a new combination.
            self._decoder.widen()
            return None

    def _numbers(self, events: list[Any], tier: int) -> _Numbers:
        """Of heads and sites, noting those that are new."""
        args = [NO_ARGS if each.args is None else each.args for each in events]
        sites = self._sites
        if tier == PLAIN:
            heads, hints = self._plain_heads, [""] * len(events)
            found = [heads[each.ph][each.pid][each.tid][each.cat][each.name] for each in events]
            site = [sites[each.code][each.pc_addr] for each in args]
        else:
            heads, hints = self._hinted_heads, list(map(_hint, args))
            hinted = zip(events, hints, strict=True)
            found = [heads[each.ph][each.pid][each.tid][each.cat][hint][each.name] for each, hint in hinted]
            site = [
                sites[each.code or (each.source and f"{each.source}:{each.line}")][
                    each.pc_addr or each.addr or each.pc
                ]
                for each in args
            ]
        head, site_column = packed("i", found), packed("i", site)
        self._last_site = int(site_column.max(initial=self._last_site))
        for row in rows_of_new_heads(head, len(self._roles)):
            event = events[row]
            self._part.heads.append((event.ph, event.pid, event.tid, event.cat, event.name, hints[row]))
            self._roles.append(_role(event))
            self.tracks.add((event.pid, event.tid))
        return head, site_column

    def _note_rare(self, events: list[Any], roles: NDArray[np.uint8], tier: int) -> None:
        part = self._part
        if roles.any():
            (flagged,), details = (roles == _FLAG).nonzero(), self._details.numbers
            self._pieces["flagged"].append((flagged + part.rows).astype(np.int32))
            detail = [details[(events[row].args or NO_ARGS).detail] for row in flagged.tolist()]
            self._pieces["detail"].append(packed("i", detail))
            for row in (roles == _METADATA).nonzero()[0].tolist():
                event = events[row]
                tid = str(event.tid) if event.name == "thread_name" else None
                part.names[str(event.pid), tid] = str((event.args or NO_ARGS).name).strip()
            flows = (roles == _FLOW).nonzero()[0].tolist()
            part.flows += [(part.rows + row, str(events[row].id)) for row in flows]
        if tier != PLAIN:
            part.successors += [
                (part.rows + row, str(args.event_id), tuple(map(str, args.dependencies)))
                for row, each in enumerate(events)
                if (args := each.args) and (args.event_id not in ("", None) or args.dependencies)
            ]


def _floats(values: list[Any], tier: int) -> NDArray[np.float64]:
    return packed(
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
