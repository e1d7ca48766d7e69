"""Big traces and databases, kept as memory-mapped columns in the user's cache folder.

An entry is one file: the arrays, then a msgpack index of everything else, then a footer. It appears by a
rename, and its checksum shows any damage. The key covers the source files and the program's own code.
Whatever goes wrong here, the trace is simply read again.
"""

import mmap
import os
import struct
import time
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO, Any, TypeVar

import msgspec
import numpy as np
import platformdirs
from msgspec.structs import replace

from npu_tui import __version__
from npu_tui.model.disk import replacing
from npu_tui.model.files import DataFile
from npu_tui.model.language import language, tr
from npu_tui.model.sharing import not_in_a_helper
from npu_tui.model.trace import Trace
from npu_tui.model.warnings import CaptureWarning
from npu_tui.readers.context import ReadContext
from npu_tui.readers.streams import file_stamp, likely_unpacked_bytes
from npu_tui.readers.warning_log import WarningLog

T = TypeVar("T")

SMALLEST_CACHED_BYTES = 32 << 20
_LARGEST_SENT_BYTES = 20 << 20
"""A larger trace has all cores to itself, and its mapped columns must not be copied."""
BUDGET_BYTES = 4 << 30
_SAMPLE_BYTES = 1 << 16
_ABANDONED_AFTER_S = 3600
_BLOCK_BYTES = 1 << 20
_FOOTER = struct.Struct("<QI")
"""The index's offset, and a checksum of everything before the footer."""
_DAMAGE = (OSError, ValueError, TypeError, struct.error, msgspec.MsgspecError)


def cache_folder() -> Path:
    return platformdirs.user_cache_path("npu-tui") / "traces"


@cache
def _code_version() -> int:
    """As for bytecode, a source file is known by its size and its time."""
    package, stamps = Path(__file__).resolve().parents[2], []
    for part in ("model", "readers", "analysis"):
        for folder, inner, names in os.walk(package / part):
            inner[:] = set(inner) - {"__pycache__"}
            statuses = (os.stat(f"{folder}/{name}") for name in names)
            stamps += [(status.st_size, status.st_mtime_ns) for status in statuses]
    return zlib.crc32(f"{__version__} {sorted(stamps)}".encode())


def key_for(files: Sequence[DataFile], archive: str = "") -> str | None:
    """None for files that are quicker to read than to cache, or that cannot be examined.

    Those of an `archive` are known by its stamp, since they are unpacked to another place each time.
    """
    if likely_unpacked_bytes(files) < SMALLEST_CACHED_BYTES:
        return None
    import hashlib

    # An entry holds warnings, which are in the language of the run that made it.
    digest = hashlib.sha256(f"{_code_version()} {language()}".encode())
    try:
        for file in files:
            digest.update(
                ascii((file.path, file.offset, file.size, archive or file_stamp(file.disk))).encode()
            )
            # Samples catch a rewrite within one tick of a coarse clock.
            with open(file.disk, "rb") as stream:
                for at in (0, file.size // 2, max(0, file.size - _SAMPLE_BYTES)):
                    digest.update(os.pread(stream.fileno(), _SAMPLE_BYTES, file.offset + at))
    except OSError:
        return None
    return digest.hexdigest()[:32]


def read_through(
    files: Sequence[DataFile],
    context: ReadContext,
    log: WarningLog,
    name: str,
    shape: Any,
    read: Callable[[WarningLog], T],
) -> tuple[T, str | None]:
    """What `read` makes of the files, which is of type `shape`, and its key if it is cached.

    The arrays of a cached result are read-only. Pass its traces through `attached`.
    """
    if likely_unpacked_bytes(files) > _LARGEST_SENT_BYTES:
        not_in_a_helper()
    key = key_for(files, context.archive) if context.use_cache else None
    entry, entry_shape = f"{key}-{name}", tuple[shape, tuple[CaptureWarning, ...]]
    stored = load(entry, entry_shape) if key else None
    if stored is None:
        own = WarningLog()
        stored = read(own), own.warnings
        # A file that was still being written while it was read must not be remembered under either key.
        if key and key != key_for(files, context.archive):
            key = None
        if key:
            context.monitor.step(tr("Caching"))
            store(entry, stored)
            # Mapped columns take no memory of their own, and a job may have many ranks of this size.
            stored = load(entry, entry_shape) or stored
    log.extend(stored[1])
    return stored[0], entry if key else None


def attached(trace: Trace, key: str | None, files: Sequence[DataFile]) -> Trace:
    """With the key that `remember` needs, and pointing to where its files are on disk now."""
    if trace.chunks:
        current = {(file.path, file.offset): file for file in files}
        own = tuple(current[file.path, file.offset] for file in trace.chunks.files)
        trace = replace(trace, chunks=replace(trace.chunks, files=own))
    return replace(trace, cache_key=key)


def remember(trace: Trace, name: str, shape: Any, compute: Callable[[], T]) -> T:
    """A result of type `shape` that depends only on the trace, kept beside it if the trace is cached."""
    if trace.cache_key is None:
        return compute()
    key = f"{trace.cache_key}-{trace.clock_mhz}-{name}"
    if stored := load(key, tuple[shape]):
        return stored[0]
    result = compute()
    store(key, (result,))
    return result


def _checksum(descriptor: int, length: int) -> int:
    """Of the sum of each page's words, which is several times quicker than a CRC of the bytes.

    The file is read, not mapped, so that it does not count as this process's memory.
    """
    block, checksum = np.zeros(_BLOCK_BYTES, np.uint8), length & 0xFFFFFFFF
    for at in range(0, length, _BLOCK_BYTES):
        count = os.preadv(descriptor, [block[: length - at].data], at)
        block[count:] = 0
        checksum = zlib.crc32(block.view(np.uint64).reshape(-1, 512).sum(axis=1).tobytes(), checksum)
    return checksum


def load(key: str, shape: Any) -> Any:
    path = cache_folder() / key
    try:
        with path.open("rb") as stream:
            content = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
            offset, checksum = _FOOTER.unpack(content[-_FOOTER.size :])
            if _checksum(stream.fileno(), len(content) - _FOOTER.size) != checksum:
                return None
        index = content[offset : -_FOOTER.size]

        def restore(_: type, where: Any) -> Any:
            start, dtype, dimensions = where
            return np.ndarray(dimensions, np.dtype(dtype), content, start)

        value = msgspec.msgpack.decode(index, type=shape, dec_hook=restore)
    except _DAMAGE:
        return None
    with suppress(OSError):
        path.touch()
    return value


def store(key: str, value: Any) -> None:
    folder = cache_folder()
    with suppress(OSError, UnicodeEncodeError):
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        with replacing(folder / key, durable=False) as draft, draft.open("w+b") as stream:
            _write(stream, value)
        _evict(folder)


def _write(stream: IO[bytes], value: Any) -> None:
    def put(array: Any) -> Any:
        if isinstance(array, np.generic):
            return array.item()
        stream.write(bytes(-stream.tell() % 8))
        start = stream.tell()
        stream.write(np.ascontiguousarray(array).reshape(-1).data)
        return start, array.dtype.str, array.shape

    index = msgspec.msgpack.encode(value, enc_hook=put)
    offset = stream.tell()
    stream.write(index)
    stream.flush()
    stream.write(_FOOTER.pack(offset, _checksum(stream.fileno(), stream.tell())))
    stream.flush()


def _evict(folder: Path) -> None:
    """Keep the most recently used entries that fit the budget, and drop what killed writers left."""
    kept = 0
    entries = [(path.stat(), path) for path in folder.iterdir()]
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        abandoned = path.name.startswith(".") and time.time() - status.st_mtime > _ABANDONED_AFTER_S
        if abandoned or kept + status.st_size > BUDGET_BYTES:
            path.unlink(missing_ok=True)
        else:
            kept += status.st_size
