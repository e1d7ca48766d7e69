"""Opens a run that `runs pack` wrote. All in it is another person's: nothing of it is ever run."""

import atexit
import os
import shutil
import tempfile
from datetime import datetime, timezone
from functools import lru_cache
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from npu_tui.model.errors import InputError
from npu_tui.model.files import DataFile
from npu_tui.model.language import tr
from npu_tui.model.progress import UNWATCHED
from npu_tui.model.recipe import Recipe
from npu_tui.model.sharing import not_in_a_helper
from npu_tui.model.text import printable
from npu_tui.readers.archives.entries import DAMAGE, list_entries
from npu_tui.service.runs.names import PACKED_RECORD
from npu_tui.workspace import contents, store
from npu_tui.workspace.record import SavedRun


def without_commands(recipe: Recipe) -> Recipe:
    """It names no program, so no collection accepts it. What tells how the run was measured stays."""
    return replace(
        recipe,
        command=("", *recipe.command[1:]),
        build=None,
        check=None,
        environment={},
        folder=None,
        script=None,
    )


def open_pack(path: str | os.PathLike[str]) -> SavedRun:
    """A run whose id is the file's path. It is not saved."""
    status = os.stat(path)
    return _unpacked(os.path.abspath(path), status.st_size, status.st_mtime_ns)


def path_in_pack(pack: str, unpacked: str | os.PathLike[str]) -> str:
    """What a search of the pack's folder calls the file or folder that was unpacked."""
    return os.path.join(pack, os.path.relpath(unpacked, open_pack(pack).unpacked_in))


@lru_cache
def _unpacked(path: str, size: int, modified_ns: int) -> SavedRun:
    try:
        folder = Path(path) if os.path.isdir(path) else _unzipped(path)
        run = store.read_record(folder / PACKED_RECORD)
    except InputError as error:
        raise InputError(path, error.reason) from None
    except (OSError, *DAMAGE) as error:
        reason = printable(str(getattr(error, "strerror", None) or error))
        raise InputError(path, tr("the packed run cannot be unpacked: {reason}", reason=reason)) from None
    root = folder / (run.copy or "data")
    data = [str(each) for each in (root, *root.rglob("*")) if each.is_file()]
    if not data or root.parent != folder / "data":
        raise InputError(path, tr("holds no profiler output"))
    files = contents.hash_files(root, data, UNWATCHED)
    return replace(
        run,
        id=path,
        label=None,
        aliases=(run.label,) if run.label else (),
        starred=False,
        source=path,
        copy=str(root.relative_to(folder)),
        unpacked_in=str(folder),
        files=files,
        # It never takes the place of a run that was collected here, with the same data.
        digest=contents.digest_of(files, "packed"),
        recipe=run.recipe and without_commands(run.recipe),
        packed_on=run.packed_on or datetime.now(timezone.utc).date().isoformat(),
        project=None,
        sweep=None,
        isolation=None,
    )


def _unzipped(path: str) -> Path:
    """Into a folder that goes when this process ends, and within the limits of any archive."""
    not_in_a_helper()
    folder = Path(tempfile.mkdtemp(prefix="npu-tui-packed-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for entry in list_entries(DataFile.on_disk(path), UNWATCHED):
        name = PurePosixPath(entry.name)
        if name.is_absolute() or ".." in name.parts or entry.open is None:
            raise InputError(path, tr("damaged: it names a file outside the run"))
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("wb") as copy:
            if source := entry.open():
                shutil.copyfileobj(source, copy)
    return folder
