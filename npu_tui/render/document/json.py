"""Writes any of our JSON documents."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.sharing import in_order

_Shape = TypeVar("_Shape", bound=Struct)
_Entry = TypeVar("_Entry")
_INDENT = b"  "
_BATCH = 16
_ENCODER = msgspec.json.Encoder(enc_hook=lambda number: number.item())


class LazyList(Sequence[_Entry]):
    """A long list at the top of a document. Each entry is built when it is read, and is not kept."""

    def __init__(
        self, count: int, entry_at: Callable[[int], _Entry], stage: str = "", monitor: Monitor = UNWATCHED
    ) -> None:
        self._indices, self._entry_at = range(count), entry_at
        self._stage, self._monitor = stage, monitor

    def written(self, write: Callable[[_Entry], bytes]) -> Iterator[bytes]:
        """All entries in order, with progress."""

        def entry_at(index: int, monitor: Monitor) -> bytes:
            return write(self._entry_at(index))

        return in_order(entry_at, self._indices, self._stage, self._monitor, batch=_BATCH)

    def __len__(self) -> int:
        return len(self._indices)

    def __iter__(self) -> Iterator[_Entry]:
        return map(self._entry_at, self._indices)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return list(map(self._entry_at, self._indices[index]))
        return self._entry_at(self._indices[index])


def copied(shape: type[_Shape], source: object, /, **others: object) -> _Shape:
    """Each field of `shape` is the attribute of `source` with its name, unless it is among `others`."""
    fields = {name: getattr(source, name) for name in shape.__struct_fields__ if name not in others}
    return shape(**fields, **others)


def to_json(document: object) -> bytes:
    """Indented UTF-8 with a last line end. numpy's numbers become plain ones, and NaN becomes null."""
    return b"".join(json_pieces(document))


def json_pieces(document: object) -> Iterator[bytes]:
    """`to_json` piece by piece, so that a `LazyList` is never whole in memory."""
    if not isinstance(document, dict) or not document:
        yield _indented(document, 0) + b"\n"
        return
    opening = b"{\n"
    for key, value in document.items():
        yield opening + _INDENT + _encoded(key) + b": "
        if isinstance(value, LazyList):
            yield from _list_pieces(value)
        else:
            yield _indented(value, 1)
        opening = b",\n"
    yield b"\n}\n"


def as_plain_data(document: Mapping[str, object]) -> dict[str, Any]:
    """What reading its JSON gives."""
    plain = {}
    for key, value in document.items():
        if isinstance(value, LazyList):
            plain[key] = list(map(msgspec.json.decode, value.written(_encoded)))
        else:
            plain[key] = msgspec.json.decode(_encoded(value))
    return plain


def _list_pieces(entries: LazyList[object]) -> Iterator[bytes]:
    if not entries:
        yield b"[]"
        return
    opening = b"[\n"
    for entry in entries.written(partial(_indented, depth=2)):
        yield opening + 2 * _INDENT + entry
        opening = b",\n"
    yield b"\n" + _INDENT + b"]"


def _indented(value: object, depth: int) -> bytes:
    return msgspec.json.format(_encoded(value), indent=len(_INDENT)).replace(b"\n", b"\n" + depth * _INDENT)


def _encoded(value: object) -> bytes:
    try:
        return _ENCODER.encode(value)
    except UnicodeEncodeError:
        return _ENCODER.encode(_escaped(msgspec.to_builtins(value, enc_hook=_ENCODER.enc_hook)))


def _escaped(value: object) -> object:
    """A file's name may hold bytes that are no UTF-8."""
    if isinstance(value, dict):
        return {_escaped(key): _escaped(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_escaped, value))
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value
