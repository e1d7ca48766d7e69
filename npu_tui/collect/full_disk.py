"""Tells a full disk from the crash or the kill that it looks like."""

import os
import re
from collections.abc import Iterable
from os import PathLike

from npu_tui.model.disk import DISK_FULL
from npu_tui.model.errors import CollectionError
from npu_tui.model.language import tr

FULL_DISK_WORDS = re.compile("No space left on device|Disk quota exceeded|设备上没有空间|超出磁盘限额")
"""The C library's messages, in the languages of most hosts."""
_LEAST_FREE_BYTES = 1 << 20


class DiskFull(CollectionError):
    """It is no fault of the kernel, so a batch of cases or a sweep stops, and can go on later."""

    def __init__(self, folder: str | None = None) -> None:
        if folder:
            super().__init__(
                tr("The disk of {folder} is full. Free some space, and try again.", folder=folder)
            )
        else:
            super().__init__(tr("A disk is full, or its quota is used up. Free some space, and try again."))


def is_disk_full(error: BaseException | None) -> bool:
    """It, or what caused it."""
    if isinstance(error, DiskFull) or (isinstance(error, OSError) and error.errno in DISK_FULL):
        return True
    return error is not None and is_disk_full(error.__cause__)


def full_folder(folders: Iterable[str | PathLike[str]]) -> str | None:
    """The first on whose disk nothing more can be written."""
    for folder in folders:
        try:
            disk = os.statvfs(folder)
        except OSError:
            continue
        # Some network file systems state no size, or no number of files.
        lacks_space = disk.f_blocks > 0 and disk.f_bavail * disk.f_frsize < _LEAST_FREE_BYTES
        if lacks_space or (disk.f_files > 0 and disk.f_favail == 0):
            return os.fspath(folder)
    return None
