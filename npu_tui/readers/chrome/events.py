"""Decodes one chunk into event structs, with the fastest decoder that the chunk's content allows."""

import json
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from npu_tui.readers.chrome.cutter import scan
from npu_tui.readers.chrome.vocabulary import Vocabulary

Scalar = str | int | float | None
NAN = float("nan")
MALFORMED = "?"
"""The phase of the placeholder for an event that cannot be decoded."""


class PlainArgs(Struct, frozen=True, gc=False):
    """The arguments of the commonest dialects. Any of the rare ones makes this decoder refuse."""

    code: Scalar = ""
    detail: Scalar = ""
    pc_addr: Scalar = ""
    name: Scalar = ""
    addr: None = None
    pc: None = None
    source: None = None
    task_id: None = None
    event_id: None = None
    dependencies: None = None
    task_type: None = msgspec.field(default=None, name="Task Type")


class FullArgs(Struct, frozen=True, gc=False):
    code: Scalar = ""
    detail: Scalar = ""
    pc_addr: Scalar = ""
    name: Scalar = ""
    addr: Scalar = ""
    pc: Scalar = ""
    source: Scalar = ""
    line: Scalar = ""
    task_id: Scalar = ""
    event_id: Scalar = ""
    dependencies: tuple[Scalar, ...] = ()
    task_type: Scalar = msgspec.field(default="", name="Task Type")


NO_ARGS: Any = FullArgs()


class PlainEvent(Struct, gc=False):
    # msgspec tries fields in this order, which is the vendor's: alphabetical.
    args: PlainArgs | None = NO_ARGS
    cat: Scalar = ""
    dur: float = NAN
    id: Scalar = ""
    name: Scalar = ""
    ph: str = ""
    pid: Scalar = ""
    tid: Scalar = ""
    ts: float = NAN


class FullEvent(PlainEvent, gc=False):
    args: FullArgs | None = NO_ARGS  # type: ignore[assignment]


class ExactEvent(FullEvent, gc=False):
    """For times written as strings, or so large that a float would lose their fraction."""

    dur: Decimal = Decimal("NaN")  # type: ignore[assignment]
    ts: Decimal = Decimal("NaN")  # type: ignore[assignment]


PLAIN, FULL, EXACT = range(3)
_DECODERS = [msgspec.json.Decoder(list[event]) for event in (PlainEvent, FullEvent, ExactEvent)]  # type: ignore[valid-type]
_RAW = msgspec.json.Decoder(list[msgspec.Raw])
_FLOAT_IS_EXACT_BELOW = 1e9
_BYTE_CODES = {0xDC00 + byte: rf"\\x{byte:x}" for byte in range(0x80, 0x100)}
"""Bytes that are not UTF-8, as JSON for text like `\\xbe`, so that different names stay different."""
_AS_WRITTEN = json.JSONDecoder(parse_float=Decimal, strict=False)
_NOT_JSON = (msgspec.DecodeError, RecursionError, UnicodeDecodeError)


class Decoded(NamedTuple):
    events: list[Any]
    tier: int
    array: bytes | memoryview
    vocabulary: Vocabulary | None = None
    """If every value of the events is in it."""


class ChunkDecoder:
    """Stays with a slower decoder once a file has needed it."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._tier = PLAIN
        self._vocabulary: Vocabulary | None = None

    def narrow(self, heads: Mapping[tuple[Any, ...], int], sites: Mapping[Any, Iterable[Any]]) -> None:
        """Expect only these values, until a chunk has another. `sites` has the addresses by source stack."""
        if self._tier == PLAIN and heads:
            self._vocabulary = Vocabulary(PlainEvent, PlainArgs, heads, sites)

    def widen(self) -> None:
        self._vocabulary = None

    def decode(self, array: bytes | memoryview) -> Decoded | None:
        """None if `array` is not JSON."""
        if self._vocabulary is not None and self._tier == PLAIN:
            try:
                return Decoded(self._vocabulary.decoder.decode(array), PLAIN, array, self._vocabulary)
            except msgspec.ValidationError:
                self.widen()
            except _NOT_JSON:
                return None
        for tier in range(self._tier, len(_DECODERS)):
            try:
                events = _DECODERS[tier].decode(array)
            except msgspec.ValidationError:
                continue
            except _NOT_JSON:
                return None
            self._tier = tier
            return Decoded(events, tier, array)
        try:
            _RAW.decode(array)
        except _NOT_JSON:
            return None
        return self.salvage(bytes(array[1:-1]))

    def salvage(self, data: bytes) -> Decoded:
        return Decoded([_lenient(parse_event(piece)) for piece in split(data, self._path)], EXACT, b"")

    def exact(self, decoded: Decoded, largest_time: float) -> Decoded:
        """The chunk decoded again without floats, if its times are too large for them."""
        if decoded.tier == EXACT or not largest_time >= _FLOAT_IS_EXACT_BELOW:
            return decoded
        self._tier = EXACT
        return self.decode(decoded.array) or decoded


def split(data: bytes, path: str) -> list[bytes]:
    """The events of a chunk, undecoded."""
    try:
        return [bytes(raw) for raw in _RAW.decode(b"[" + data + b"]")]
    except _NOT_JSON:
        return [data[start:end] for start, end in scan(data, path).spans]


def parse_event(piece: bytes) -> dict[str, Any]:
    """One event as it was written; empty if it is malformed.

    The standard library's decoder is used because Python programs write NaN, which is not JSON.
    """
    text = piece.decode(errors="surrogateescape")
    try:
        event = _AS_WRITTEN.decode(text if text.isascii() else text.translate(_BYTE_CODES))
    except (ValueError, ArithmeticError, RecursionError):
        return {}
    return event if isinstance(event, dict) else {}


def _scalars(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        key: value if isinstance(value, str) else str(value)
        for key, value in fields.items()
        if isinstance(value, str | int | float | Decimal)
    }


def _lenient(event: dict[str, Any]) -> ExactEvent:
    """Keeps the fields that have a usable type."""
    fields = _scalars(event)
    if isinstance(args := event.get("args"), dict):
        fields["args"] = _scalars(args)
        if isinstance(successors := args.get("dependencies"), list):
            fields["args"]["dependencies"] = [str(successor) for successor in successors]
    else:
        fields.pop("args", None)
    try:
        return msgspec.convert(fields, ExactEvent) if fields else ExactEvent(ph=MALFORMED)
    except (msgspec.ValidationError, UnicodeEncodeError):
        return ExactEvent(ph=MALFORMED)
