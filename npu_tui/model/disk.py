"""The one way to replace a file whole, and the one way to lock one."""

import errno
import fcntl
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

DISK_FULL = (errno.ENOSPC, errno.EDQUOT)

LockResult = Literal["taken", "busy", "unsupported"]
"""Some cluster file systems have no locks."""


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Gives a draft to write, beside `path`. It takes the place of `path` unless there is an error.

    Unless it is `durable`, a power cut may leave it damaged.
    """
    draft = path.with_name(f".{path.name[:60]}.{uuid.uuid4().hex[:8]}")
    try:
        yield draft
        if durable:
            with draft.open("rb") as written:
                os.fsync(written.fileno())
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    """A reader finds the old content or the new, even after a power cut."""
    with replacing(path) as draft:
        draft.write_bytes(content)


def lock(descriptor: int, *, shared: bool = False, wait: bool = False) -> LockResult:
    """The lock lasts until every copy of the descriptor is closed, so it ends with a killed process."""
    operation = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    if not wait:
        operation |= fcntl.LOCK_NB
    try:
        fcntl.flock(descriptor, operation)
    except BlockingIOError:
        return "busy"
    except OSError:
        return "unsupported"
    return "taken"
