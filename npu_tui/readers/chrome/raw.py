"""The events of one or more trace files as one set of columns, in file order and in the files' unit."""

from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from npu_tui.model import limits
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.language import marked, tr
from npu_tui.model.text import printable
from npu_tui.model.trace import Chunks, Indexes
from npu_tui.model.warnings import CaptureWarning
from npu_tui.readers.chrome.columns import Interner, Part, whole_column
from npu_tui.readers.dialects.dialect import DialectTrack

_SMALL_TIME = 10**9
"""Times below this are shown as the file has them. Larger ones are absolute, and lose their origin."""
_CUT_OFF = {
    "between events": marked(
        "{file} is cut off between events: reading stopped at byte {byte}, after {count} complete events. "
        "Figures cover only those."
    ),
    "inside an event": marked(
        "{file} is cut off inside an event: reading stopped at byte {byte}, after {count} complete events. "
        "Figures cover only those."
    ),
}


class Head(NamedTuple):
    """What many events have in common."""

    phase: str
    track: int
    name: str
    category: str
    hint: str


class RawEvents(Struct):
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


def check_event_count(count: int, file: DataFile) -> None:
    if count > limits.TRACE_EVENTS:
        limit = f"{limits.TRACE_EVENTS:,}"
        raise InputError(file.path, tr("has more than the limit of {limit} events", limit=limit))


class _Numbering:
    """Each part numbers its own heads, sites and details. This gives the parts one numbering."""

    def __init__(self) -> None:
        self.heads, self.tracks, self.sites = Interner(), Interner(), Interner()
        self.pcs, self.codes, self.details = Interner(""), Interner(""), Interner("")

    def add_file(self, file: DataFile, parts: Sequence[Part]) -> None:
        names = {key: name for part in parts for key, name in part.names.items()}

        @lru_cache(None, typed=True)
        def head_number(*key: Any) -> int:
            return self.heads[_head(key, file, names, self.tracks)]

        @lru_cache(None, typed=True)
        def site_number(code: Any, pc: Any) -> int:
            return self.sites[self.pcs[_text(pc)], self.codes[_text(code)]]

        for part in parts:
            _renumber(part, "head", starmap(head_number, part.heads))
            _renumber(part, "site", starmap(site_number, part.sites))
            _renumber(part, "detail", (self.details[_text(detail)] for detail in part.details))


def join(decoded: Sequence[tuple[DataFile, list[Part]]]) -> RawEvents:
    """Consumes the parts' columns, so that memory holds each only once."""
    parts = [part for _, own in decoded for part in own]
    check_event_count(sum(part.rows for part in parts), decoded[0][0])
    numbering, origin, first = _Numbering(), _origin(parts), 0
    table, flows, successors = [], [], []
    for index, (file, own) in enumerate(decoded):
        numbering.add_file(file, own)
        for part in own:
            _shift(part, first, origin)
            table += [(first + row, index, offset, length) for row, offset, length, _ in part.chunks]
            flows += [(first + row, key) for row, key in part.flows]
            successors += [(first + row, key, to) for row, key, to in part.successors]
            first += part.rows

    column = partial(whole_column, parts)
    pc_of_site, code_of_site = np.array(list(numbering.sites), np.int32).reshape(-1, 2).T
    return RawEvents(
        heads=list(numbering.heads),
        tracks=list(numbering.tracks),
        pcs=list(numbering.pcs),
        codes=list(numbering.codes),
        details=list(numbering.details),
        head=column("head", np.int32),
        ts=column("ts", np.float64),
        dur=column("dur", np.float64),
        site=column("site", np.int32),
        pc_of_site=pc_of_site,
        code_of_site=code_of_site,
        flagged=column("flagged", np.int32),
        detail=column("detail", np.int32),
        flows=flows,
        successors=successors,
        chunks=Chunks(tuple(file for file, _ in decoded), np.array(table, np.int64).reshape(-1, 4)),
        origin=origin,
    )


def _shift(part: Part, first_row: int, origin: int) -> None:
    if "flagged" in part.columns:
        part.columns["flagged"] += first_row
    for rows, base in part.chunk_rows():
        if base != origin:
            part.columns["ts"][rows] += float(base - origin)


def _origin(parts: Sequence[Part]) -> int:
    """The whole number to take off every time: near the median event's, or 0 if that is small."""
    if all(abs(base) < _SMALL_TIME for part in parts for *_, base in part.chunks):
        return 0
    bases: list[tuple[int, int]] = []
    for part in parts:
        if part.chunks:
            is_event = np.array([head[0] != "M" for head in part.heads], bool).take(part.columns["head"])
            is_timed = is_event & ~np.isnan(part.columns["ts"])
            bases += [(base, int(np.count_nonzero(is_timed[rows]))) for rows, base in part.chunk_rows()]
    bases.sort(key=lambda each: abs(each[0]))
    events = np.cumsum([count for _, count in bases])
    median = bases[np.searchsorted(events, events[-1] / 2)][0]
    return median if abs(median) >= _SMALL_TIME else 0


def ending_warnings(file: DataFile, parts: list[Part]) -> list[CaptureWarning]:
    """Says where reading stopped, if it was not at the end of a whole trace."""
    last, events = parts[-1], sum(part.rows for part in parts)
    where = {"file": file.name, "byte": f"{last.position:,}"}
    if last.ending != "closed":
        message = tr(_CUT_OFF[last.ending], count=f"{events:,}", **where)
        return [CaptureWarning("trace_truncated", printable(message))]
    after = last.rest.partition(b"]")[2].strip().removeprefix(b"}").lstrip()
    if after.startswith((b"{", b"[")) or after.lstrip(b", \r\n\t").startswith(b"{"):
        message = tr("{file} goes on after its events end at byte {byte}; the rest is not read.", **where)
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


def _renumber(part: Part, name: str, new_numbers: Iterable[int]) -> None:
    numbers = np.fromiter(new_numbers, np.int32)
    if name in part.columns and not np.array_equal(numbers, np.arange(len(numbers))):
        part.columns[name] = numbers.take(part.columns[name])
