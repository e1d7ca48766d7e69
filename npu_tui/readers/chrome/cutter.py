"""Cuts the event array of a trace into chunks of whole events, without parsing the file as one.

A cut is guessed at the last `},{` of a block, and a successful decode proves it. Where the guess fails,
a scan that knows about strings finds the events, and the end of the array.
"""

import io
import re
from collections.abc import Callable, Iterator
from typing import Generic, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from npu_tui.model import limits
from npu_tui.model.errors import InputError
from npu_tui.model.language import tr
from npu_tui.model.units import byte_size
from npu_tui.readers.chrome.brackets import brackets
from npu_tui.readers.streams import BOM, foreign_kind, nested_too_deeply, read_available

T = TypeVar("T")

BOUNDARY = re.compile(rb"\}\s*,\s*(?=\{)")
_EVENTS_KEY = re.compile(rb'"traceEvents"\s*:\s*\[', re.IGNORECASE)
_SEPARATORS = re.compile(rb"[, \t\r\n]+")
_GUESS_WINDOW = 4096

Ending = Literal["closed", "between events", "inside an event"]


class Scan(NamedTuple):
    spans: list[tuple[int, int]]
    """The complete values directly inside the array."""
    closed: bool


def scan(data: bytes, path: str) -> Scan:
    """Find the events in `data`, which begins between two of them."""
    found = brackets(data)
    before = np.concatenate((np.zeros(1, np.int32), found.depth))[:-1]
    closing = np.flatnonzero((before == 0) & (found.char == ord("]")))
    inside = slice(closing[0] if len(closing) else None)
    offset, depth, before = found.offset[inside], found.depth[inside], before[inside]
    _check_depth(depth, path)
    starts, ends = offset[(before == 0) & (depth == 1)], offset[(before == 1) & (depth == 0)] + 1
    return Scan(list(zip(starts.tolist(), ends.tolist(), strict=False)), bool(len(closing)))


def _check_depth(depth: NDArray[np.int32], path: str) -> None:
    if depth.max(initial=0) > limits.JSON_DEPTH:
        raise nested_too_deeply(path)


def find_event_array(stream: io.BufferedIOBase, path: str) -> int:
    """The offset just after the `[` that opens the events, in a bare array or under `traceEvents`."""
    head = b""
    while len(head) < limits.EVENT_BYTES and (block := read_available(stream, max(4096, len(head)))):
        head += block
        text = head.removeprefix(BOM).lstrip()
        if text.startswith(b"["):
            return len(head) - len(text) + 1
        if text and not text.startswith(b"{") and not BOM.startswith(head):
            raise InputError(path, foreign_kind(head) or tr("not a trace: it does not begin like UTF-8 JSON"))
        found = brackets(head)
        for key in _EVENTS_KEY.finditer(head):
            if found.depth_at(key.end() - 1) == 2:
                return key.end()
        _check_depth(found.depth, path)
    if len(head) >= limits.EVENT_BYTES:
        limit = byte_size(limits.EVENT_BYTES)
        raise InputError(path, tr("has no traceEvents array within the limit of {limit}", limit=limit))
    raise InputError(path, foreign_kind(head) or tr("not a trace: it has no traceEvents array"))


class Cutter(Generic[T]):
    """Yields (offset, length, decoded events) from `position` until the array or the data ends.

    `fill` reads into a buffer, and returns how many bytes there were. `decode` gets a JSON array, which is
    valid until the next chunk is asked for, and returns None if it is malformed. `salvage` gets the bytes of
    whole events, of which some are malformed.
    """

    def __init__(
        self,
        fill: Callable[[memoryview], int],
        position: int,
        path: str,
        decode: Callable[[bytes | memoryview], T | None],
        salvage: Callable[[bytes], T],
        chunk_bytes: int,
    ) -> None:
        self._fill, self._path, self._chunk_bytes = fill, path, chunk_bytes
        self._decode, self._salvage = decode, salvage
        self.position = position
        self.ending: Ending = "closed"
        # One buffer serves every chunk: fresh memory for each costs a tenth of the load in page faults.
        self._buffer = bytearray(1)
        self._first = self._stop = 1
        """The bytes from `position` on. There is always room for a `[` before them."""

    @property
    def rest(self) -> bytes:
        """What was read but is no event."""
        return bytes(self._buffer[self._first : self._stop])

    def __iter__(self) -> Iterator[tuple[int, int, T]]:
        while True:
            has_more = self._read_on()
            self._advance(0)
            length, events = self._guess()
            closed, closing_bracket = False, 1
            if events is None:
                data = self.rest
                spans, closed = scan(data, self._path)
                length, closing_bracket = spans[-1][1] if spans else 0, 0
                events = self._decode_whole(data[:length]) if spans else None
            if events is not None:
                yield self.position, length, events
                self._advance(length + closing_bracket)
            if closed:
                return
            if self._stop - self._first > limits.EVENT_BYTES:
                reason = tr(
                    "the event at byte {byte} exceeds the limit of {limit}",
                    byte=f"{self.position:,}",
                    limit=byte_size(limits.EVENT_BYTES),
                )
                raise InputError(self._path, reason)
            if not has_more and events is None:
                self.ending = "inside an event" if self._stop > self._first else "between events"
                return

    def _read_on(self) -> bool:
        """Moves what is left to the front, and reads after it. False at the end of the data."""
        rest = self.rest
        # Doubling keeps the rescans of one long event linear.
        wanted = max(self._chunk_bytes, min(len(rest), limits.EVENT_BYTES - len(rest)))
        kept = 1 + len(rest)
        if len(self._buffer) < kept + wanted:
            self._buffer = bytearray(kept + wanted + _GUESS_WINDOW)
        self._buffer[1:kept] = rest
        self._first, self._stop = 1, kept + self._fill(memoryview(self._buffer)[kept : kept + wanted])
        return self._stop > kept

    def _advance(self, length: int) -> None:
        """Past that many bytes, and the separators after them."""
        separators = _SEPARATORS.match(self._buffer, self._first + length, self._stop)
        first = separators.end() if separators else self._first + length
        self.position, self._first = self.position + first - self._first, first

    def _guess(self) -> tuple[int, T | None]:
        """If it succeeds, a `]` has replaced the separator after the events."""
        buffer, first, window = self._buffer, self._first, max(self._first, self._stop - _GUESS_WINDOW)
        end = buffer.rfind(b"},{", window, self._stop) + 1
        if not end and (tail := list(BOUNDARY.finditer(buffer, window, self._stop))):
            end = tail[-1].start() + 1
        end = end or buffer.rfind(b"},{", first, self._stop) + 1
        if not end:
            return 0, None
        separator = buffer[end]
        buffer[first - 1], buffer[end] = b"[]"
        events = self._decode(memoryview(buffer)[first - 1 : end + 1])
        if events is None:
            buffer[end] = separator
        return end - first, events

    def _decode_whole(self, data: bytes) -> T:
        events = self._decode(b"[" + data + b"]")
        return self._salvage(data) if events is None else events
