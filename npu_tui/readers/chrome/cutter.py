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
from npu_tui.model.units import byte_size
from npu_tui.readers.chrome.brackets import brackets
from npu_tui.readers.streams import BOM, foreign_kind, read_available

T = TypeVar("T")

BOUNDARY = re.compile(rb"\}\s*,\s*(?=\{)")
_EVENTS_KEY = re.compile(rb'"traceEvents"\s*:\s*\[', re.IGNORECASE)
_SEPARATORS = b", \t\r\n"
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
        raise InputError(path, f"its JSON is nested deeper than the limit of {limits.JSON_DEPTH}")


def find_event_array(stream: io.BufferedIOBase, path: str) -> int:
    """The offset just after the `[` that opens the events, in a bare array or under `traceEvents`."""
    head = b""
    while len(head) < limits.EVENT_BYTES and (block := read_available(stream, max(4096, len(head)))):
        head += block
        text = head.removeprefix(BOM).lstrip()
        if text.startswith(b"["):
            return len(head) - len(text) + 1
        if text and not text.startswith(b"{") and not BOM.startswith(head):
            raise InputError(path, foreign_kind(head) or "not a trace: it does not begin like UTF-8 JSON")
        found = brackets(head)
        for key in _EVENTS_KEY.finditer(head):
            if found.depth_at(key.end() - 1) == 2:
                return key.end()
        _check_depth(found.depth, path)
    if len(head) >= limits.EVENT_BYTES:
        raise InputError(
            path, f"has no traceEvents array within the limit of {byte_size(limits.EVENT_BYTES)}"
        )
    raise InputError(path, foreign_kind(head) or "not a trace: it has no traceEvents array")


class Cutter(Generic[T]):
    """Yields (offset, length, decoded events) from `position` until the array or the data ends.

    `decode` gets a JSON array and returns None if it is malformed. `salvage` gets the bytes of whole
    events, of which some are malformed.
    """

    def __init__(
        self,
        read: Callable[[int], bytes],
        position: int,
        path: str,
        decode: Callable[[bytes], T | None],
        salvage: Callable[[bytes], T],
        chunk_bytes: int,
    ) -> None:
        self._read, self._path, self._chunk_bytes = read, path, chunk_bytes
        self._decode, self._salvage = decode, salvage
        self.position = position
        self.ending: Ending = "closed"
        self.rest = b""
        """What was read but is no event."""

    def __iter__(self) -> Iterator[tuple[int, int, T]]:
        data = b""
        while True:
            # Doubling keeps the rescans of one long event linear.
            block = self._read(max(self._chunk_bytes, min(len(data), limits.EVENT_BYTES - len(data))))
            data = self._skip_separators(data + block)
            end, events = self._guess(data)
            closed = False
            if events is None:
                spans, closed = scan(data, self._path)
                end = spans[-1][1] if spans else 0
                events = self._decode_whole(data[:end]) if spans else None
            if events is not None:
                yield self.position, end, events
                self.position += end
                data = self._skip_separators(data[end:])  # Now, while it is short to copy.
            if closed:
                self.rest = data
                return
            if len(data) > limits.EVENT_BYTES:
                limit = f"the limit of {byte_size(limits.EVENT_BYTES)}"
                raise InputError(self._path, f"the event at byte {self.position:,} exceeds {limit}")
            if not block and events is None:
                self.rest = data
                self.ending = "inside an event" if data else "between events"
                return

    def _skip_separators(self, data: bytes) -> bytes:
        rest = data.lstrip(_SEPARATORS)
        self.position += len(data) - len(rest)
        return rest

    def _guess(self, data: bytes) -> tuple[int, T | None]:
        end = data.rfind(b"},{") + 1
        if not end or end < len(data) - _GUESS_WINDOW:
            tail = list(BOUNDARY.finditer(data, max(0, len(data) - _GUESS_WINDOW)))
            end = tail[-1].start() + 1 if tail else end
        return end, self._decode(b"".join((b"[", memoryview(data)[:end], b"]"))) if end else None

    def _decode_whole(self, data: bytes) -> T:
        events = self._decode(b"[" + data + b"]")
        return self._salvage(data) if events is None else events
