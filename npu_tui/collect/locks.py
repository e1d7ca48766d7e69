"""One collection per device at a time, and no build while another measures, across users and instances."""

import hashlib
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from npu_tui.model.disk import lock
from npu_tui.model.project import project_of

T = TypeVar("T")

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


def hold_devices(devices: Sequence[int], on_busy: Callable[[int], None]) -> AbstractContextManager[list[int]]:
    """`on_busy` is called with the device before each retry, and may raise to give up."""
    return _hold({device: (f"device-{device}", False) for device in sorted(devices)}, on_busy)


def hold_projects(
    folders: Sequence[str], on_busy: Callable[[str], None], *, alone: bool
) -> AbstractContextManager[list[int]]:
    """Whoever builds or edits has the project `alone`. Those who only measure share it.

    The folders above are shared too, since a build there may write into this one.
    """
    projects = [Path(project_of(folder)) for folder in folders]
    is_shared = {above: True for project in projects for above in project.parents}
    is_shared |= dict.fromkeys(projects, not alone)
    locks = {}
    for folder, shared in sorted(is_shared.items()):
        locks[str(folder)] = f"project-{hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]}", shared
    return _hold(locks, on_busy)


@contextmanager
def _hold(locks: Mapping[T, tuple[str, bool]], on_busy: Callable[[T], None]) -> Iterator[list[int]]:
    """Takes all or none, so that two waiters cannot block each other. Each has a name, and may be shared."""
    while True:
        with ExitStack() as stack:
            held = []
            for wanted, (name, shared) in locks.items():
                descriptor = try_lock(lock_folder() / f"npu-tui-{name}.lock", stack, shared=shared)
                if descriptor is None:
                    on_busy(wanted)
                    break
                held.append(descriptor)
            else:
                yield held
                return
        time.sleep(_RETRY_S)
