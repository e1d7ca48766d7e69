"""One collection per device at a time, across users and instances."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from npu_tui.model.disk import lock

_RETRY_S = 0.1


def lock_folder() -> Path:
    """Not TMPDIR, which often differs from user to user."""
    return Path(os.environ.get("NPU_TUI_LOCKS") or "/tmp")


def try_lock(path: Path, stack: ExitStack, *, shared: bool = False) -> int | None:
    """The descriptor that holds the lock until `stack` closes it; None if another holds the lock."""
    # Read-only is enough for flock, and so another user's file serves. /tmp refuses O_CREAT on such a file.
    with suppress(FileExistsError):
        created = os.open(path, os.O_CREAT | os.O_EXCL | os.O_RDONLY)
        os.fchmod(created, 0o666)
        os.close(created)
    # NFS grants an exclusive lock only to a writer.
    access = os.O_RDWR if os.access(path, os.W_OK) else os.O_RDONLY
    descriptor = os.open(path, access | os.O_NOFOLLOW | os.O_NONBLOCK)
    stack.callback(os.close, descriptor)
    if lock(descriptor, shared=shared) == "busy":
        return None
    return descriptor


@contextmanager
def hold_devices(devices: Sequence[int], on_busy: Callable[[int], None]) -> Iterator[list[int]]:
    """Takes all of the devices or none, so that two waiters cannot block each other.

    `on_busy` is called with the device before each retry, and may raise to give up.
    """
    while True:
        with ExitStack() as stack:
            held = []
            for device in sorted(devices):
                descriptor = try_lock(lock_folder() / f"npu-tui-device-{device}.lock", stack)
                if descriptor is None:
                    break
                held.append(descriptor)
            else:
                yield held
                return
        on_busy(device)
        time.sleep(_RETRY_S)
