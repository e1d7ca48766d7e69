"""Opening a data file, wherever it lies and whether or not it is gzipped."""

import gzip
import io
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import msgspec

from npu_tui.model import limits
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.units import byte_size

T = TypeVar("T")

_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_GAIN = 16
BOM = b"\xef\xbb\xbf"


class _Window(io.RawIOBase):
    """The bytes of one data file, which may be a part of a file on disk."""

    def __init__(self, descriptor: int, file: DataFile) -> None:
        self._descriptor, self._file, self._at = descriptor, file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._file.size)[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer)[: max(0, self._file.size - self._at)]
        count = os.preadv(self._descriptor, [view], self._file.offset + self._at)
        self._at += count
        return count


@contextmanager
def open_bytes(file: DataFile) -> Iterator[io.BufferedIOBase]:
    """The file's content, gunzipped. Failures to read it become `InputError`."""
    try:
        with open(file.disk, "rb", buffering=0) as disk:
            stream = io.BufferedReader(_Window(disk.fileno(), file))
            yield gzip.GzipFile(fileobj=stream) if stream.peek(2)[:2] == _GZIP_MAGIC else stream
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(file.path, f"damaged gzip data ({error})") from None
    except OSError as error:
        raise InputError(file.path, error.strerror or str(error)) from None


def likely_unpacked_bytes(files: Iterable[DataFile]) -> int:
    """A guess from names and sizes, for deciding what is worth the trouble."""
    return sum(file.size * (_GZIP_GAIN if file.name.endswith(".gz") else 1) for file in files)


def stored_position(stream: io.BufferedIOBase) -> int:
    """How far into the stored bytes the stream is, before any gunzipping."""
    stored: Any = stream.fileobj if isinstance(stream, gzip.GzipFile) else stream
    return stored.tell()


def fill_available(stream: io.BufferedIOBase, buffer: memoryview) -> int:
    """Like `readinto`, but a gzip stream that was cut off gives what it holds."""
    filled = 0
    with suppress(EOFError):
        while filled < len(buffer) and (count := stream.readinto1(buffer[filled:])):
            filled += count
    return filled


def read_available(stream: io.BufferedIOBase, size: int) -> bytes:
    buffer = memoryview(bytearray(size))
    return bytes(buffer[: fill_available(stream, buffer)])


def read_head(file: DataFile, size: int = 16384) -> bytes:
    with open_bytes(file) as stream:
        return stream.read1(size) if isinstance(stream, gzip.GzipFile) else stream.read(size)


def read_all(file: DataFile, limit: int | None = None) -> bytes:
    """The whole content without a byte-order mark, refused if it is longer than `limit`."""
    limit = limit or limits.DOCUMENT_BYTES
    with open_bytes(file) as stream:
        packed = isinstance(stream, gzip.GzipFile)
        most = min(limit, max(limits.GZIP_GRACE_BYTES, file.size * limits.GZIP_RATIO)) if packed else limit
        content = stream.read(most + 1 if packed else file.size) if file.size <= most else None
    if content is None or len(content) > most:
        verb = "unpacks to more" if packed else "is larger"
        raise InputError(file.path, f"{verb} than the limit of {byte_size(most)}")
    return content.removeprefix(BOM)


def decode_json(content: bytes, shape: type[T], path: str) -> T:
    try:
        return msgspec.json.decode(content, type=shape, strict=False)
    except RecursionError:
        raise InputError(path, "its JSON is nested too deeply") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(path, f"not the JSON that was expected ({error})") from None


def read_json(file: DataFile, shape: type[T]) -> T:
    return decode_json(read_all(file), shape, file.path)


_FOREIGN_SIGNS = (
    ((b"\xff\xfe", b"\xfe\xff"), "UTF-16 text, which must be saved as UTF-8"),
    ((b"PK\x03\x04",), "a zip archive or a workbook, which must be unpacked or saved as CSV"),
    ((b"SQLite format",), "a database; export it as text with `msprof --export=on`"),
    ((b"version https://git-lfs",), "a Git LFS pointer, not the file itself"),
)


def foreign_kind(head: bytes) -> str | None:
    """What a file that cannot be read is instead, if its first bytes tell."""
    if not head.strip():
        return "the file is empty"
    if head[257:262] == b"ustar":
        return "a tar archive, which must be unpacked"
    return next((reason for signs, reason in _FOREIGN_SIGNS if head.startswith(signs)), None)
