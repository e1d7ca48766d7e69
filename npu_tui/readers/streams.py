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
from npu_tui.model.language import marked, tr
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
        raise InputError(file.path, tr("damaged gzip data ({reason})", reason=error)) from None
    except OSError as error:
        raise InputError(file.path, error.strerror or str(error)) from None


def file_stamp(path: str) -> str:
    """It changes when the file does: ctime catches a rewrite that restored the size and mtime."""
    status = os.stat(path)
    times = (status.st_mtime_ns, status.st_ctime_ns)
    return ascii((os.path.abspath(path), status.st_ino, status.st_size, times))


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


def most_unpacked(file: DataFile, limit: int) -> int:
    """How many bytes a compressed file may give."""
    return min(limit, max(limits.GZIP_GRACE_BYTES, file.size * limits.GZIP_RATIO))


def too_large(file: DataFile, limit: int) -> InputError:
    return InputError(file.path, tr("is larger than the limit of {limit}", limit=byte_size(limit)))


def unpacks_too_far(file: DataFile, size: int, limit: int) -> InputError:
    """For a compressed file that gave `size` bytes: more than `limit`, or too many for its own size."""
    if size > limit:
        return InputError(file.path, tr("unpacks to more than the limit of {limit}", limit=byte_size(limit)))
    reason = tr(
        "unpacks to more than the limit of {limit} times its size; unpack it first", limit=limits.GZIP_RATIO
    )
    return InputError(file.path, reason)


def nested_too_deeply(path: str) -> InputError:
    return InputError(
        path, tr("its JSON is nested deeper than the limit of {limit}", limit=limits.JSON_DEPTH)
    )


def check_entry_count(count: int, path: str) -> None:
    if count > limits.ARCHIVE_ENTRIES:
        limit = f"{limits.ARCHIVE_ENTRIES:,}"
        raise InputError(path, tr("has more than the limit of {limit} entries", limit=limit))


def read_all(file: DataFile, limit: int | None = None) -> bytes:
    """The whole content without a byte-order mark, refused if it is longer than `limit`."""
    limit = limit or limits.DOCUMENT_BYTES
    if file.size > limit:
        raise too_large(file, limit)
    try:
        with open(file.disk, "rb") as disk:
            disk.seek(file.offset)
            content = disk.read(file.size)
    except OSError as error:
        raise InputError(file.path, error.strerror or str(error)) from None
    if not content.startswith(_GZIP_MAGIC):
        return content.removeprefix(BOM)
    with open_bytes(file) as stream:
        content = stream.read(most_unpacked(file, limit) + 1)
    if len(content) > most_unpacked(file, limit):
        raise unpacks_too_far(file, len(content), limit)
    return content.removeprefix(BOM)


def decode_json(content: bytes, shape: type[T], path: str) -> T:
    try:
        return msgspec.json.decode(content, type=shape, strict=False)
    except RecursionError:
        raise nested_too_deeply(path) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        reason = tr("not the JSON that was expected ({reason})", reason=error)
        raise InputError(path, foreign_kind(content[:1000].strip() or content) or reason) from None


def read_json(file: DataFile, shape: type[T]) -> T:
    return decode_json(read_all(file), shape, file.path)


_WORKBOOK = marked("a spreadsheet's workbook, which must be saved as CSV")
_WORKBOOK_PARTS = (b"[Content_Types].xml", b"_rels/", b"docProps/", b"xl/", b"mimetype")
"""A workbook is a zip archive, whose first name begins at byte 30."""
_FOREIGN_SIGNS = (
    ((b"\xff\xfe", b"\xfe\xff"), marked("UTF-16 text, which must be saved as UTF-8")),
    ((b"\xd0\xcf\x11\xe0",), _WORKBOOK),
    ((b"PK\x03\x04",), marked("a zip archive, whose name must end in `.zip`")),
    (
        (b"7z\xbc\xaf", b"Rar!", b"\xfd7zXZ", b"BZh", b"\x28\xb5\x2f\xfd"),
        marked("an archive that must be unpacked first: only .zip, .tar and .tar.gz are opened"),
    ),
    ((b"SQLite format",), marked("a database that is not under a profiler's own name for it")),
    ((b"version https://git-lfs",), marked("a Git LFS pointer, not the file itself")),
)


def foreign_kind(head: bytes) -> str | None:
    """What a file that cannot be read is instead, if its first bytes tell."""
    if not head.strip():
        return tr("the file is empty")
    if head.startswith(b"PK\x03\x04") and head.startswith(_WORKBOOK_PARTS, 30):
        return tr(_WORKBOOK)
    return next((tr(reason) for signs, reason in _FOREIGN_SIGNS if head.startswith(signs)), None)
