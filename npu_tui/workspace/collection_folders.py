"""Collections that are not yet runs: one folder each, with a log, and perhaps a record and some data.

A folder's lock is held for as long as its collection runs, so a killed one needs no clearing up to be seen.
"""

import os
import shutil
import time
import uuid
from contextlib import ExitStack, suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from msgspec import Meta, Struct

from npu_tui.model.disk import lock
from npu_tui.model.errors import Cancelled, InputError
from npu_tui.model.recipe import SCRATCH_PREFIX, Recipe
from npu_tui.model.secrets import Secrets
from npu_tui.workspace.disk import failures_reported, read_document, workspace_folder, write_document
from npu_tui.workspace.store import LOG

T = TypeVar("T")
CollectionState = Literal["running", "finished", "failed", "cancelled", "interrupted"]

SHOWN_LOG = "job.log"
"""What a watcher is shown, of a collection or of all the trials of a sweep."""
STOP = "stop"
"""Its size is the number of times that the collection was asked to stop."""
SEEN = "seen"
"""Someone was told how the collection ended."""
_LOCK = "lock"
_TIE = "tie"


class CollectionRecord(Struct, frozen=True, kw_only=True):
    kind: str
    """Such as `collect` or `sweep`."""
    title: str
    started: Annotated[datetime, Meta(tz=True)]
    host: str
    user: int
    label: str | None = None
    recipe: Recipe | None = None


class CollectionProgress(Struct, frozen=True):
    stage: str = ""
    fraction: float | None = None


class CollectionEnd(Struct, frozen=True):
    exit_code: int
    message: str
    result: Any = None


_FILES: dict[type, str] = {
    CollectionRecord: "job.json",
    CollectionProgress: "progress.json",
    CollectionEnd: "end.json",
}


class CollectionFolder(Struct, frozen=True):
    """A folder as it was when it was read. Only one that runs in the background has a record."""

    folder: Path
    is_running: bool
    started: datetime
    record: CollectionRecord | None
    progress: CollectionProgress
    end: CollectionEnd | None

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def title(self) -> str:
        return self.mask(self.record.title) if self.record else ""

    @property
    def state(self) -> CollectionState:
        if self.end is None:
            return "running" if self.is_running else "interrupted"
        states: dict[int, CollectionState] = {0: "finished", Cancelled.exit_code: "cancelled"}
        return states.get(self.end.exit_code, "failed")

    @property
    def message(self) -> str:
        """What it is doing, or how it ended."""
        return self.mask(self.end.message if self.end else self.progress.stage)

    def mask(self, text: str) -> str:
        return Secrets([self.record.recipe if self.record else None]).mask(text)

    @property
    def log(self) -> Path:
        return self.folder / (SHOWN_LOG if self.record else LOG)

    @property
    def is_seen(self) -> bool:
        return os.path.exists(self.folder / SEEN)

    @property
    def is_stopping(self) -> bool:
        return self.state == "running" and (os.path.exists(self.folder / STOP) or is_abandoned(self.folder))

    def data(self) -> Path | None:
        """What the profiler left: a batch's finished cases, or else its latest output."""
        with suppress(OSError):
            scratches = sorted(_scratches(self.folder), key=os.path.getmtime, reverse=True)
            for folder in (self.folder / "cases", *scratches):
                if any(files for top, _, files in os.walk(folder) if top != str(folder)):
                    return folder
        return None


def _scratches(folder: Path) -> list[Path]:
    """A link among them leads to a folder of ours that had to be made elsewhere."""
    found = [Path(os.path.realpath(path)) for path in folder.glob(f"{SCRATCH_PREFIX}*")]
    return [path for path in found if path.name.startswith(SCRATCH_PREFIX) and path.is_dir()]


def _area() -> Path:
    return workspace_folder() / "collections"


def make_folder(name: str | None = None) -> Path:
    """A new one, or the one of this name."""
    with failures_reported():
        workspace_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        _area().mkdir(exist_ok=True)
        folder = _area() / (name or f"{time.strftime('%m%d-%H%M')}-{uuid.uuid4().hex[:6]}")
        folder.mkdir(mode=0o700, exist_ok=name is not None)
        return folder


def claim(folder: Path, stack: ExitStack) -> int | None:
    """The descriptor that marks the folder as running until it is closed; None if another has the folder."""
    with failures_reported():
        descriptor = stack.enter_context((folder / _LOCK).open("a")).fileno()
    # Someone who only lists the folders holds the lock for an instant.
    for _ in range(10):
        if lock(descriptor) != "busy":
            (folder / _FILES[CollectionEnd]).unlink(missing_ok=True)  # Of a batch that now goes on.
            return descriptor
        time.sleep(0.02)
    return None


def tie(folder: Path, stack: ExitStack) -> None:
    """If this process dies before `stack` closes, the folder's collection is abandoned."""
    with suppress(OSError):
        draft = folder / f"{_TIE}-{os.getpid()}"
        if lock(stack.enter_context(draft.open("a")).fileno()) == "taken":
            draft.rename(folder / _TIE)
            stack.callback((folder / _TIE).unlink, missing_ok=True)


def is_abandoned(folder: Path) -> bool:
    # Looked for twice, since the tie may be made or undone meanwhile.
    path = folder / _TIE
    return os.path.exists(path) and not _is_locked(path) and os.path.exists(path)


def _is_locked(path: Path) -> bool:
    """On a file system without locks, a collection counts as running until it has written its end."""
    try:
        with path.open("rb") as file:
            return lock(file.fileno(), shared=True) != "taken"
    except (FileNotFoundError, PermissionError):
        return False
    except OSError:
        return True


def write_part(folder: Path, part: CollectionRecord | CollectionProgress | CollectionEnd) -> None:
    with failures_reported():
        write_document(folder / _FILES[type(part)], part)


def _read_part(folder: Path, shape: type[T]) -> T | None:
    try:
        return read_document(folder / _FILES[shape], shape)
    except InputError:
        return None


def read_folder(folder: Path) -> CollectionFolder:
    # The lock first: a collection writes its end before it lets go.
    is_running, record = _is_locked(folder / _LOCK), _read_part(folder, CollectionRecord)
    modified = os.path.getmtime(folder) if os.path.exists(folder) else 0
    started = record.started if record else datetime.fromtimestamp(modified, timezone.utc)
    progress = _read_part(folder, CollectionProgress) or CollectionProgress()
    return CollectionFolder(folder, is_running, started, record, progress, _read_part(folder, CollectionEnd))


def read_folders() -> list[CollectionFolder]:
    """Newest first. Other users' folders are private, and are left out."""
    try:
        folders = [
            path for path in _area().iterdir() if os.path.isdir(path) and os.access(path, os.R_OK | os.X_OK)
        ]
    except OSError:
        return []
    return sorted(map(read_folder, folders), key=lambda each: each.started, reverse=True)


def remove_folder(folder: Path) -> None:
    for each in (*_scratches(folder), folder):
        shutil.rmtree(each, ignore_errors=True)
