"""Cuts the event array of a trace into chunks of whole events, without parsing the file as one.

A cut is guessed at the last `},{` of a block, and a successful decode proves it. Where the guess fails,
a scan that knows about strings finds the events, and the end of the array.
"""

import io
import re
from collections.abc import Callable, Iterator
from typing import Generic, Literal, NamedTuple, TypeVar

from npu_tui.model import limits
from npu_tui.model.errors import InputError
from npu_tui.readers.streams import BOM, foreign_kind

T = TypeVar("T")

BOUNDARY = re.compile(rb"\}\s*,\s*(?=\{)")
_TOKEN = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"?|[{}\[\]]', re.DOTALL)
_ARRAY_FOLLOWS = re.compile(rb"\s*:\s*\[")
_SEPARATORS = b", \t\r\n"
_GUESS_WINDOW = 4096

Ending = Literal["closed", "between events", "inside an event"]


class Scan(NamedTuple):
    spans: list[tuple[int, int]]
    """The complete values directly inside the array."""
    closed: bool


def scan(data: bytes, path: str) -> Scan:
    """Find the events in `data`, which begins between two of them."""
    spans, depth, opened = [], 0, 0
    for token in _TOKEN.finditer(data):
        at = token.start()
        if data[at] in b"{[":
            if depth == 0:
                opened = at
            depth += 1
            if depth > limits.JSON_DEPTH:
                raise InputError(path, f"its JSON is nested deeper than the limit of {limits.JSON_DEPTH}")
        elif data[at] in b"}]":
            if depth == 1:
                spans.append((opened, at + 1))
            elif depth == 0 and data[at] == ord("]"):
                return Scan(spans, True)
            depth = max(0, depth - 1)
    return Scan(spans, False)


def find_event_array(stream: io.BufferedIOBase, path: str) -> int:
    """The offset just after the `[` that opens the events, in a bare array or under `traceEvents`."""
    head = b""
    while len(head) < limits.EVENT_BYTES and (block := stream.read1(max(65536, len(head)))):
        head += block
        text = head.removeprefix(BOM).lstrip()
        if text.startswith(b"["):
            return len(head) - len(text) + 1
        if text and not text.startswith(b"{") and not BOM.startswith(head):
            raise InputError(path, foreign_kind(head) or "not a trace: it does not begin like UTF-8 JSON")
        depth = 0
        for token in _TOKEN.finditer(head):
            depth += (token[0] in b"{[") - (token[0] in b"}]")
            if depth > limits.JSON_DEPTH:
                raise InputError(path, f"its JSON is nested deeper than the limit of {limits.JSON_DEPTH}")
            is_key = depth == 1 and token[0].lower() == b'"traceevents"'
            if is_key and (bracket := _ARRAY_FOLLOWS.match(head, token.end())):
                return bracket.end()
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
            block = self._read(max(self._chunk_bytes, len(data)))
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
                data = data[end:]
            if closed:
                self.rest = data
                return
            if len(data) > limits.EVENT_BYTES:
                limit = limits.EVENT_BYTES >> 20
                raise InputError(
                    self._path, f"the event at byte {self.position:,} exceeds the limit of {limit} MiB"
                )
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
