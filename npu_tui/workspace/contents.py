"""A run's data files: hashing them, copying them, and noticing that they changed."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from npu_tui.model.errors import InputError
from npu_tui.model.language import tr
from npu_tui.model.progress import Monitor
from npu_tui.workspace.record import StoredFile

_CHUNK_BYTES = 1 << 20
_ALWAYS_HASHED_BYTES = 1 << 20
"""A small file can be rewritten within one tick of the file system's clock."""


class _Pass:
    """One reading of some files, with progress."""

    def __init__(self, stage: str, total_bytes: int, monitor: Monitor) -> None:
        self._stage, self._total_bytes, self._monitor = stage, max(total_bytes, 1), monitor
        self._done_bytes = 0

    def chunks(self, path: Path) -> Iterator[bytes]:
        try:
            with path.open("rb") as stream:
                while chunk := stream.read(_CHUNK_BYTES):
                    self._done_bytes += len(chunk)
                    self._monitor.step(self._stage, min(self._done_bytes / self._total_bytes, 1))
                    yield chunk
        except OSError as error:
            raise InputError(path, error.strerror or str(error)) from error

    def sha256(self, path: Path) -> str:
        digest = hashlib.sha256()
        for chunk in self.chunks(path):
            digest.update(chunk)
        return digest.hexdigest()


def hash_files(root: Path, paths: Sequence[str], monitor: Monitor) -> tuple[StoredFile, ...]:
    try:
        statuses = {path: os.stat(path) for path in sorted(paths)}
    except OSError as error:
        raise InputError(error.filename, error.strerror or str(error)) from error
    reading = _Pass(tr("Hashing"), sum(status.st_size for status in statuses.values()), monitor)
    return tuple(
        StoredFile(
            os.path.relpath(path, root), status.st_size, reading.sha256(Path(path)), status.st_ctime_ns
        )
        for path, status in statuses.items()
    )


def digest_of(files: Sequence[StoredFile], salt: str = "") -> str:
    """Of the contents and their layout, whatever folders lie above them all. `salt` makes it differ."""
    top = os.path.commonpath([f"/{file.path}" for file in files])
    entries = sorted((os.fsencode(os.path.relpath(f"/{file.path}", top)), file.sha256) for file in files)
    listing = b"".join(path + b"\0" + sha.encode() + b"\n" for path, sha in entries)
    return hashlib.sha256(listing + os.fsencode(salt)).hexdigest()


def copy_files(
    source: Path, target: Path, files: Sequence[StoredFile], monitor: Monitor
) -> tuple[StoredFile, ...]:
    """The copies are on the disk, and have the hashes in `files`, when this returns."""
    reading = _Pass(tr("Copying"), sum(file.size for file in files), monitor)
    copies = []
    for file in files:
        copy, digest = target / file.path, hashlib.sha256()
        copy.parent.mkdir(parents=True, exist_ok=True)
        with copy.open("xb") as stream:
            for chunk in reading.chunks(source / file.path):
                digest.update(chunk)
                stream.write(chunk)
            stream.flush()
            os.fsync(stream.fileno())
        if digest.hexdigest() != file.sha256:
            raise InputError(
                source / file.path, tr("changed while it was imported; is the profiler still running?")
            )
        copies.append(replace(file, changed_ns=copy.stat().st_ctime_ns))
    return tuple(copies)


def changed_files(root: Path, files: Sequence[StoredFile], monitor: Monitor) -> list[Path]:
    """Those that are gone, unreadable or different."""
    reading = _Pass(tr("Checking the run's files"), sum(file.size for file in files), monitor)

    def is_intact(file: StoredFile) -> bool:
        try:
            status = (root / file.path).stat()
            untouched = file.size > _ALWAYS_HASHED_BYTES and status.st_ctime_ns == file.changed_ns
            return status.st_size == file.size and (
                untouched or reading.sha256(root / file.path) == file.sha256
            )
        except (OSError, InputError):
            return False

    return [root / file.path for file in files if not is_intact(file)]
