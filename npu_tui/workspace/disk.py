"""The workspace's folder: versioned documents that are replaced whole, the writers' lock, and staging.

Everything appears and disappears by a rename, so readers need no lock.
"""

import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec
import platformdirs

from npu_tui.model.disk import lock, write_whole
from npu_tui.model.errors import InputError
from npu_tui.model.language import tr

T = TypeVar("T")

FORMAT_VERSION = 2
"""What this release writes. It reads all earlier formats too."""


class NewerFormat(InputError):
    """A document that a later npu-tui wrote. It is never overwritten."""


def workspace_folder() -> Path:
    """Where saved runs are kept. It may not exist yet."""
    chosen = os.environ.get("NPU_TUI_WORKSPACE") or platformdirs.user_data_path("npu-tui")
    return Path(os.path.abspath(os.path.expanduser(chosen)))


# The standard json module, since msgspec's cannot carry a file name that is not UTF-8.
def read_document(path: Path, shape: type[T]) -> T:
    try:
        content = json.loads(path.read_bytes())
        version = content.get("version") if isinstance(content, dict) else None
        if not isinstance(version, int):
            raise ValueError(tr("it has no format version"))
        if version > FORMAT_VERSION:
            raise NewerFormat(
                path, tr("written by a newer npu-tui (format {version}); upgrade to read it", version=version)
            )
        return msgspec.convert(content, shape)
    except OSError as error:
        raise InputError(path, error.strerror or str(error)) from error
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(path, tr("damaged: {reason}", reason=error)) from error


def document_bytes(content: msgspec.Struct) -> bytes:
    return json.dumps({"version": FORMAT_VERSION, **msgspec.to_builtins(content)}).encode("ascii") + b"\n"


def write_document(path: Path, content: msgspec.Struct) -> None:
    """Call it under the lock, or on a staged path."""
    for left_by_a_kill in path.parent.glob(f".{path.name}.*"):
        left_by_a_kill.unlink(missing_ok=True)
    write_whole(path, document_bytes(content))


@contextmanager
def failures_reported() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = tr(
            "cannot write to the workspace: {reason} (NPU_TUI_WORKSPACE moves it)",
            reason=error.strerror or error,
        )
        raise InputError(workspace_folder(), reason) from error


@contextmanager
def locked() -> Iterator[Path]:
    """Keeps other writers out, and gives the workspace's folder. The lock ends with the process."""
    folder = workspace_folder()
    with failures_reported():
        # Recipes hold environment variables. A folder that exists keeps its mode, so a team can share one.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (folder / "lock").open("a") as file:
            # On a file system without locks, renames alone still keep every record whole.
            lock(file.fileno(), wait=True)
            yield folder


@contextmanager
def staging() -> Iterator[Path]:
    """An empty folder beside the runs, removed afterwards, or by the next writer if this one is killed."""
    with failures_reported(), ExitStack() as stack:
        with locked() as workspace:
            # Some mounts keep locks to one host, so each host clears only its own abandoned folders.
            area = workspace / "staging" / os.uname().nodename
            area.mkdir(parents=True, exist_ok=True)
            for folder in area.iterdir():
                _clear_if_abandoned(folder)
            folder = area / uuid.uuid4().hex
            folder.mkdir()
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            claim = stack.enter_context((folder / "claim").open("a"))
            lock(claim.fileno(), wait=True)
        yield folder


def _clear_if_abandoned(folder: Path) -> None:
    with suppress(OSError):
        with (folder / "claim").open("a") as claim:
            is_abandoned = lock(claim.fileno()) == "taken"
        if is_abandoned:
            shutil.rmtree(folder)
