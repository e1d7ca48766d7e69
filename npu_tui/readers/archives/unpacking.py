"""Unpacks the files that could be a profiler's into a folder of our own, which lasts as long as the process.

Only folders and plain files are ever made there, so no name can lead out through a link.
"""

import atexit
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from npu_tui.model import limits
from npu_tui.model.disk import DISK_FULL, lock
from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.language import language, tr
from npu_tui.model.progress import Monitor
from npu_tui.model.sharing import not_in_a_helper
from npu_tui.model.text import printable
from npu_tui.model.warnings import CaptureWarning
from npu_tui.readers.archives.entries import DAMAGE, ArchiveEntry, is_text, list_entries
from npu_tui.readers.archives.names import SUFFIX
from npu_tui.readers.streams import file_stamp
from npu_tui.readers.warning_log import WarningLog

_PREFIX = "npu-tui-unpacked-"
_CLAIMED_WITHIN_S = 60
_BLOCK_BYTES = 1 << 20

IsWanted = Callable[[str], bool]
"""Whether a file of this name is worth unpacking."""


class Unpacked(NamedTuple):
    archive: str
    stamp: str
    """Of the archive, from before it was read."""
    folder: str
    warnings: tuple[CaptureWarning, ...]

    def shown(self, path: str) -> str:
        """What the user calls an unpacked file or folder: the archive's path, and then the one inside it."""
        return self.archive + path.removeprefix(self.folder) if path.startswith(self.folder) else self.archive


_unpacked: dict[tuple[object, ...], Unpacked] = {}


def unpack(path: str, is_wanted: IsWanted, monitor: Monitor) -> Unpacked:
    """An archive that has not changed is unpacked once."""
    not_in_a_helper()
    try:
        stamp = file_stamp(path)
        key = (path, stamp, language())
        if key not in _unpacked or not os.path.isdir(_unpacked[key].folder):
            _unpacked[key] = _unpack(DataFile.on_disk(path), stamp, is_wanted, monitor)
    except OSError as error:
        reason = tr(
            "cannot be unpacked in {folder}: {reason} (TMPDIR names another folder)",
            folder=tempfile.gettempdir(),
            reason=error.strerror or error,
        )
        raise InputError(path, reason) from None
    return _unpacked[key]


def _unpack(archive: DataFile, stamp: str, is_wanted: IsWanted, monitor: Monitor) -> Unpacked:
    scratch, log = _scratch_folder(), WarningLog()
    # Discovery may take the folder two levels above a launch for its root. That is still ours.
    folder = scratch / "archive" / (SUFFIX.sub("", archive.name).strip(".") or "archive")
    try:
        folder.mkdir(parents=True)
        _write_entries(archive, folder, is_wanted, monitor, log)
    except BaseException:
        shutil.rmtree(scratch, ignore_errors=True)
        raise
    return Unpacked(archive.path, stamp, str(folder), log.warnings)


def _write_entries(
    archive: DataFile, folder: Path, is_wanted: IsWanted, monitor: Monitor, log: WarningLog
) -> None:
    try:
        for entry in list_entries(archive, monitor):
            if not is_text(entry.name):
                _warn_of_encoding(archive, log)
                entry = entry._replace(name=os.fsencode(entry.name).decode(errors="backslashreplace"))
            name = entry.name.rpartition("/")[2]
            if (is_wanted(name) or SUFFIX.search(name)) and (problem := _write(entry, folder, monitor)):
                log.skip(InputError(f"{archive.path}/{entry.name[:200]}", problem))
    except DAMAGE as error:
        reason = printable(str(error))
        if not any(folder.iterdir()):
            raise InputError(
                archive.path,
                tr("not an archive, or one that is cut off or damaged ({reason})", reason=reason),
            ) from None
        message = tr(
            "{file} is cut off or damaged ({reason}). Only the files before that point are read.",
            file=archive.name,
            reason=reason,
        )
        log.warn("archive_truncated", message)
    if log.errors and not any(path.is_file() for path in folder.rglob("*")):
        first = log.errors[0]
        raise InputError(first.path if len(log.errors) == 1 else archive.path, first.reason)


def _warn_of_encoding(archive: DataFile, log: WarningLog) -> None:
    message = tr(
        "Some names in {file} are not UTF-8, and are shown as byte codes. For the right names, unpack it "
        "first with their encoding.",
        file=archive.name,
    )
    log.warn("not_utf8", message)


def _write(entry: ArchiveEntry, folder: Path, monitor: Monitor) -> str | None:
    """Why the entry was left out, if it was. As in tar itself, a leading `/` is dropped."""
    parts = [part for part in entry.name.split("/") if part not in ("", ".")]
    if entry.open is None:
        return tr("it is a link or a device, and those are not followed")
    if ".." in parts:
        return tr("its name leads out of the archive")
    if len(parts) > limits.ARCHIVE_DEPTH:
        return tr("it lies deeper than the limit of {limit} folders", limit=limits.ARCHIVE_DEPTH)
    if SUFFIX.search(entry.name):
        return tr("an archive inside an archive is not opened; unpack the outer one first")
    target = folder.joinpath(*parts)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("wb") as copy:
            source = entry.open()
            while source and (block := source.read(_BLOCK_BYTES)):
                monitor.check()
                copy.write(block)
    except (OSError, *DAMAGE) as error:
        if getattr(error, "errno", None) in DISK_FULL:
            raise
        with suppress(OSError, ValueError):
            target.unlink()
        return getattr(error, "strerror", None) or str(error)
    return None


def _scratch_folder() -> Path:
    """It is locked while this process lives, so that the next can remove what a killed one left."""
    for left in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        _remove_if_abandoned(left)
    folder = tempfile.mkdtemp(prefix=_PREFIX)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with suppress(OSError):
        lock(os.open(folder, os.O_RDONLY), shared=True, wait=True)
    return Path(folder)


def _remove_if_abandoned(folder: Path) -> None:
    with suppress(OSError):
        claim = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            status = os.fstat(claim)
            is_old = time.time() - status.st_mtime > _CLAIMED_WITHIN_S
            if status.st_uid == os.getuid() and is_old and lock(claim) == "taken":
                shutil.rmtree(folder)
        finally:
            os.close(claim)
