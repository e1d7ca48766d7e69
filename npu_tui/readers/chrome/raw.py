"""The events of one or more trace files as one set of columns, in file order and in the files' unit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from npu_tui.model import limits
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.text import printable
from npu_tui.model.trace import Chunks, Indexes
from npu_tui.model.warnings import CaptureWarning
from npu_tui.readers.chrome.columns import Interner, Part
from npu_tui.readers.dialects.dialect import DialectTrack

_SMALL_TIME = 10**9
"""Times below this are shown as the file has them. Larger ones are absolute, and lose their origin."""


class Head(NamedTuple):
    """What many events have in common."""

    phase: str
    track: int
    name: str
    category: str
    hint: str


@dataclass
class RawEvents:
    heads: list[Head]
    tracks: list[DialectTrack]
    pcs: list[str]
    codes: list[str]
    details: list[str]
    head: Indexes
    ts: NDArray[np.float64]
    dur: NDArray[np.float64]
    site: Indexes
    pc_of_site: Indexes
    code_of_site: Indexes
    flagged: Indexes
    detail: Indexes
    flows: list[tuple[int, str]]
    successors: list[tuple[int, str, tuple[str, ...]]]
    chunks: Chunks
    origin: int
    """The whole number that was taken off every time."""

    def by_head(self, values: Sequence[Any], dtype: type) -> NDArray[Any]:
        """A value per head, spread over the events."""
        return np.array(values, dtype).take(self.head)


def join(decoded: Sequence[tuple[DataFile, list[Part]]]) -> RawEvents:
    """Consumes the parts' columns, so that memory holds each only once."""
    parts = [(index, part) for index, (_, file_parts) in enumerate(decoded) for part in file_parts]
    firsts = np.cumsum([0] + [part.rows for _, part in parts]).tolist()
    if firsts[-1] > limits.TRACE_EVENTS:
        raise InputError(decoded[0][0].path, f"has more than the limit of {limits.TRACE_EVENTS:,} events")
    heads, tracks, sites = Interner(), Interner(), Interner()
    pcs, codes, details = Interner(""), Interner(""), Interner("")
    names = [{key: name for part in each for key, name in part.names.items()} for _, each in decoded]
    origin = _origin([part for _, part in parts])

    for (index, part), first in zip(parts, firsts, strict=False):
        known = [_head(key, decoded[index][0], names[index], tracks) for key in part.heads]
        _renumber(part, "head", heads, known)
        _renumber(part, "site", sites, [(pcs[_text(pc)], codes[_text(code)]) for code, pc in part.sites])
        _renumber(part, "detail", details, list(map(_text, part.details)))
        for rows in part.columns.get("flagged", ()):
            rows += first
        for times, (*_, base) in zip(part.columns.get("ts", ()), part.chunks, strict=True):
            times += float(base - origin)

    def column(name: str, dtype: type) -> NDArray[Any]:
        pieces = [piece for _, part in parts for piece in part.columns.pop(name, ())]
        return np.concatenate(pieces) if pieces else np.zeros(0, dtype)

    numbered = list(zip(parts, firsts, strict=False))
    table = [
        (first + row, index, *where) for (index, part), first in numbered for row, *where, _ in part.chunks
    ]
    return RawEvents(
        heads=list(heads),
        tracks=list(tracks),
        pcs=list(pcs),
        codes=list(codes),
        details=list(details),
        head=column("head", np.int32),
        ts=column("ts", np.float64),
        dur=column("dur", np.float64),
        site=column("site", np.int32),
        pc_of_site=np.array([pc for pc, _ in sites], np.int32),
        code_of_site=np.array([code for _, code in sites], np.int32),
        flagged=column("flagged", np.int32),
        detail=column("detail", np.int32),
        flows=[(first + row, key) for (_, part), first in numbered for row, key in part.flows],
        successors=[
            (first + row, key, to) for (_, part), first in numbered for row, key, to in part.successors
        ],
        chunks=Chunks(tuple(file for file, _ in decoded), np.array(table, np.int64).reshape(-1, 4)),
        origin=origin,
    )


def _origin(parts: Sequence[Part]) -> int:
    """The whole number to take off every time: near the median event's, or 0 if that is small."""
    if all(abs(base) < _SMALL_TIME for part in parts for *_, base in part.chunks):
        return 0
    bases: list[tuple[int, int]] = []
    for part in parts:
        is_event = np.array([head[0] != "M" for head in part.heads], bool)
        chunks = zip(part.chunks, part.columns.get("head", ()), part.columns.get("ts", ()), strict=True)
        bases += [(base, int((is_event[head] & ~np.isnan(ts)).sum())) for (*_, base), head, ts in chunks]
    bases.sort(key=lambda each: abs(each[0]))
    events = np.cumsum([count for _, count in bases])
    median = bases[np.searchsorted(events, events[-1] / 2)][0]
    return median if abs(median) >= _SMALL_TIME else 0


def ending_warnings(file: DataFile, parts: list[Part]) -> list[CaptureWarning]:
    """Says where reading stopped, if it was not at the end of a whole trace."""
    last, events = parts[-1], sum(part.rows for part in parts)
    if last.ending != "closed":
        message = (
            f"{file.name} is cut off {last.ending}: reading stopped at byte {last.position:,}, after "
            f"{events:,} complete events. Figures cover only those."
        )
        return [CaptureWarning("trace_truncated", printable(message))]
    after = last.rest.partition(b"]")[2].strip().removeprefix(b"}").lstrip()
    if after.startswith((b"{", b"[")) or after.lstrip(b", \r\n\t").startswith(b"{"):
        message = f"{file.name} goes on after its events end at byte {last.position:,}; the rest is not read."
        return [CaptureWarning("trace_trailing_data", printable(message))]
    return []


def _text(value: Any) -> str:
    return "" if value is None else str(value)


def _head(
    key: tuple[Any, ...], file: DataFile, names: dict[tuple[str, str | None], str], tracks: Interner
) -> Head:
    phase, pid, tid, category, name, hint = (_text(value).strip() for value in key)
    track = DialectTrack(file.path, pid, tid, names.get((pid, None), pid), names.get((pid, tid), tid))
    return Head(phase, tracks[track], name, category, hint)


def _renumber(part: Part, name: str, interner: Interner, keys: list[Any]) -> None:
    numbers = interner.column(keys)
    if not np.array_equal(numbers, np.arange(len(keys))):
        part.columns[name] = [numbers.take(piece) for piece in part.columns.get(name, ())]
