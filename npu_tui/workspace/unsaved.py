"""Collections that are not yet runs: one folder each, with a log, and perhaps a job and some data.

A folder's lock is held for as long as its collection runs, so a killed one needs no clearing up to be seen.
"""

import fcntl
import os
import shutil
import time
import uuid
from contextlib import ExitStack, suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from msgspec import Meta, Struct

from npu_tui.model.errors import Cancelled, InputError
from npu_tui.model.recipe import SCRATCH_PREFIX, Recipe
from npu_tui.workspace.disk import failures_reported, read_document, workspace_folder, write_document
from npu_tui.workspace.store import LOG

T = TypeVar("T")
UnsavedState = Literal["running", "finished", "failed", "cancelled", "interrupted"]

JOB_LOG = "job.log"
"""What a watcher is shown, of however many collections the job makes."""
STOP = "stop"
"""Its size is the number of times that the job was asked to stop."""
SEEN = "seen"
"""Someone was told how the job ended."""
_LOCK = "lock"
_TIE = "tie"


class JobRecord(Struct, frozen=True, kw_only=True):
    kind: str
    """Such as `collect` or `sweep`."""
    title: str
    started: Annotated[datetime, Meta(tz=True)]
    host: str
    user: int
    label: str | None = None
    recipe: Recipe | None = None


class JobProgress(Struct, frozen=True):
    stage: str = ""
    fraction: float | None = None


class JobEnd(Struct, frozen=True):
    exit_code: int
    message: str
    result: Any = None


_FILES: dict[type, str] = {JobRecord: "job.json", JobProgress: "progress.json", JobEnd: "end.json"}


class Unsaved(Struct, frozen=True):
    """A folder as it was when it was read. One that no job made has no record."""

    folder: Path
    is_running: bool
    started: datetime
    record: JobRecord | None
    progress: JobProgress
    end: JobEnd | None

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def title(self) -> str:
        return self.record.title if self.record else ""

    @property
    def state(self) -> UnsavedState:
        if self.end is None:
            return "running" if self.is_running else "interrupted"
        states: dict[int, UnsavedState] = {0: "finished", Cancelled.exit_code: "cancelled"}
        return states.get(self.end.exit_code, "failed")

    @property
    def message(self) -> str:
        """What it is doing, or how it ended."""
        return self.end.message if self.end else self.progress.stage

    @property
    def log(self) -> Path:
        return self.folder / (JOB_LOG if self.record else LOG)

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
        lock = stack.enter_context((folder / _LOCK).open("a"))
    # Someone who only lists the folders holds the lock for an instant.
    for _ in range(10):
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.02)
            continue
        except OSError:
            pass  # This file system has no locks.
        (folder / _FILES[JobEnd]).unlink(missing_ok=True)  # Of a batch that now goes on.
        return lock.fileno()
    return None


def tie(folder: Path, stack: ExitStack) -> None:
    """If this process dies before `stack` closes, the folder's job is abandoned."""
    with suppress(OSError):
        draft = folder / f"{_TIE}-{os.getpid()}"
        fcntl.flock(stack.enter_context(draft.open("a")), fcntl.LOCK_EX)
        draft.rename(folder / _TIE)
        stack.callback((folder / _TIE).unlink, missing_ok=True)


def is_abandoned(folder: Path) -> bool:
    # Looked for twice, since the tie may be made or undone meanwhile.
    path = folder / _TIE
    return os.path.exists(path) and not _is_locked(path) and os.path.exists(path)


def _is_locked(path: Path) -> bool:
    """On a file system without locks, a job counts as running until it has written its end."""
    try:
        with path.open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (FileNotFoundError, PermissionError):
        return False
    except OSError:
        return True
    return False


def write_part(folder: Path, part: JobRecord | JobProgress | JobEnd) -> None:
    with failures_reported():
        write_document(folder / _FILES[type(part)], part, 2)


def _read_part(folder: Path, shape: type[T]) -> T | None:
    try:
        return read_document(folder / _FILES[shape], shape)
    except InputError:
        return None


def read_folder(folder: Path) -> Unsaved:
    # The lock first: a job writes its end before it lets go.
    is_running, record = _is_locked(folder / _LOCK), _read_part(folder, JobRecord)
    modified = os.path.getmtime(folder) if os.path.exists(folder) else 0
    started = record.started if record else datetime.fromtimestamp(modified, timezone.utc)
    progress = _read_part(folder, JobProgress) or JobProgress()
    return Unsaved(folder, is_running, started, record, progress, _read_part(folder, JobEnd))


def read_folders() -> list[Unsaved]:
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
