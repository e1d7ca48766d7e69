"""The entries of a zip or tar archive, one after another and within the limits."""

import io
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any, NamedTuple

from npu_tui.model import limits
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.language import tr
from npu_tui.model.progress import Monitor
from npu_tui.model.units import byte_size
from npu_tui.readers.archives.names import ZIP_MAGICS
from npu_tui.readers.streams import (
    check_entry_count,
    most_unpacked,
    open_bytes,
    read_head,
    stored_position,
    unpacks_too_far,
)

DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, ValueError, OverflowError, RuntimeError)
"""What the libraries raise. The last is for a password, an unknown compression, and headers without end."""
_ENCRYPTED, _UTF8_NAME = 1, 1 << 11
_MADE_ON_WINDOWS = 0
_UNDECODED = re.compile("[\udc80-\udcff]")
_ZIP64_END = b"PK\x06\x06"
_ZIP_TAIL_BYTES = 1 << 17
_TAR_PADDING_BYTES = 1 << 20


class ArchiveEntry(NamedTuple):
    name: str
    """As the archive has it, so it may lead anywhere."""
    open: Callable[[], IO[bytes] | None] | None
    """None for a link or a device."""


class _Budget:
    """Sizes are charged as the archive declares them, before anything is unpacked. No more is ever read."""

    def __init__(self, archive: DataFile) -> None:
        self._archive = archive
        self._bytes = self._entries = 0

    def charge(self, size: int) -> None:
        self._bytes, self._entries = self._bytes + abs(size), self._entries + 1
        check_entry_count(self._entries, self._archive.path)
        if self._bytes > most_unpacked(self._archive, limits.ARCHIVE_BYTES):
            raise unpacks_too_far(self._archive, self._bytes, limits.ARCHIVE_BYTES)


def list_entries(archive: DataFile, monitor: Monitor) -> Iterator[ArchiveEntry]:
    """Without folders. An entry can be opened until the next is asked for. Raises one of `DAMAGE`."""
    is_zip = read_head(archive, 4).startswith(ZIP_MAGICS)
    stage = tr("Unpacking {file}", file=archive.name)
    with open_bytes(archive) as stream:
        for entry in _zip_entries(stream, archive) if is_zip else _tar_entries(stream, archive, monitor):
            monitor.step(stage, min(1.0, stored_position(stream) / archive.size))
            yield entry


def _zip_entries(stream: io.BufferedIOBase, archive: DataFile) -> Iterator[ArchiveEntry]:
    # The library lists every entry before it can be asked how many there are.
    stream.seek(max(0, archive.size - _ZIP_TAIL_BYTES))
    _, found, end_record = stream.read().rpartition(_ZIP64_END)
    if found and end_record[52:56] == b"PK\x06\x07":
        check_entry_count(int.from_bytes(end_record[28:36], "little"), archive.path)
    with zipfile.ZipFile(stream) as packed:
        budget = _Budget(archive)
        for info in packed.infolist():
            budget.charge(info.file_size)
        for info in packed.infolist():
            if not (name := _zipped_name(info)).endswith("/"):
                is_file = stat.S_IFMT(info.external_attr >> 16) in (0, stat.S_IFREG)
                yield ArchiveEntry(name, partial(_open_zipped, packed, info) if is_file else None)


def _zipped_name(info: zipfile.ZipInfo) -> str:
    """Bytes that are no text stay as the file system keeps them, which `is_text` tells."""
    name = info.filename
    if not info.flag_bits & _UTF8_NAME:
        # The library took code page 437. Windows writes its own page, and `zip` writes UTF-8.
        stored = name.encode("cp437", "replace")
        name = stored.decode("utf-8", "surrogateescape")
        if info.create_system == _MADE_ON_WINDOWS or not is_text(name):
            name = stored.decode("gb18030", "surrogateescape")
    if not is_text(name):
        # A byte of a character may look like a backslash.
        return name
    # Some programs on Windows write its separator.
    return name.replace("\\", "/")


def is_text(name: str) -> bool:
    return not _UNDECODED.search(name)


def _open_zipped(packed: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    if info.flag_bits & _ENCRYPTED:
        raise zipfile.BadZipFile(tr("it needs a password; unpack the archive first"))
    # The library's other methods unpack a block whole, however large it becomes.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile(tr("its compression is not deflate; unpack the archive first"))
    return packed.open(info)


class _TarSource:
    """Stands between the library and the file. It reads a long name whole, and takes damage for the end."""

    def __init__(self, stream: io.BufferedIOBase, path: str) -> None:
        self._stream, self._path = stream, path
        self.seek, self.tell, self.seekable = stream.seek, stream.tell, stream.seekable
        self.is_at_end = False

    def read(self, size: int) -> bytes:
        if not 0 <= size <= limits.EVENT_BYTES:
            limit = byte_size(limits.EVENT_BYTES)
            raise InputError(self._path, tr("has a header longer than the limit of {limit}", limit=limit))
        block = self._stream.read(size)
        self.is_at_end = size == tarfile.BLOCKSIZE and block == bytes(size)
        return block


def _tar_entries(stream: io.BufferedIOBase, archive: DataFile, monitor: Monitor) -> Iterator[ArchiveEntry]:
    """It has no list of its files, so it is read twice: the limits are checked before anything is written."""
    source: Any = _TarSource(stream, archive.path)
    budget, listed, damage = _Budget(archive), [], None
    try:
        packed = tarfile.TarFile(fileobj=source)
        for info in packed:
            monitor.step(tr("Reading {file}", file=archive.name), stored_position(stream) / archive.size)
            budget.charge(info.offset_data - info.offset + info.size)
            listed.append(info)
        if not source.is_at_end:
            raise EOFError
        stream.read(_TAR_PADDING_BYTES)  # gzip checks its sum at the end.
    except EOFError:
        damage = tarfile.ReadError(tr("it ends early"))
    except tarfile.ReadError as error:
        damage = error
    for info in listed:
        if not info.isdir():
            yield ArchiveEntry(info.name, partial(packed.extractfile, info) if info.isfile() else None)
    if damage:
        raise damage
