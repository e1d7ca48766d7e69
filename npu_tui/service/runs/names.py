"""Whether what the user typed is a path or a saved run. A path that exists wins."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import PurePath
from typing import TYPE_CHECKING

from npu_tui.model.errors import NpuTuiError
from npu_tui.model.text import natural_key
from npu_tui.readers.archives.names import ZIP_MAGICS, on_disk

if TYPE_CHECKING:
    from npu_tui.workspace.record import SavedRun

PACKED_RECORD = "npu-tui-packed-run"
_ENTRY_NAME_OFFSET = 30
"""In the header of a zip file's entry."""


def is_path(name: str | os.PathLike[str]) -> bool:
    """Whether it is on disk, or inside an archive that is."""
    return os.path.lexists(on_disk(name))


def is_pack(name: str | os.PathLike[str]) -> bool:
    """Whether it is a file that `runs pack` wrote, under any name, or the folder that it was unzipped to."""
    with suppress(OSError, ValueError):
        if os.path.isfile(os.path.join(name, PACKED_RECORD)):
            return True
        if os.path.isfile(name):
            with open(name, "rb") as file:
                head = file.read(_ENTRY_NAME_OFFSET + len(PACKED_RECORD))
            return head.startswith(ZIP_MAGICS) and head.endswith(PACKED_RECORD.encode())
    return False


def with_packs_apart(name: str) -> list[str]:
    """A folder with packed runs stands for its entries. As plain archives they would lose their records."""
    with suppress(OSError, ValueError):
        entries = [os.path.join(name, each) for each in os.listdir(name) if not each.startswith(".")]
        if any(map(is_pack, entries)):
            return sorted(entries, key=natural_key)
    return [name]


def pack_holding(capture_path: str, root: str | os.PathLike[str]) -> str | None:
    """The packed run below the folder `root` that a capture was found in."""
    top, found = PurePath(os.path.abspath(root)), PurePath(os.path.abspath(capture_path))
    for place in (found, *found.parents):
        if top in place.parents and is_pack(place):
            return str(place)
    return None


def run_with_id(run_id: str | None) -> SavedRun | None:
    """For a capture's `run_id`. None if it has none, or the run was deleted since."""
    if run_id is None:
        return None
    from npu_tui.service.runs.packed import open_pack
    from npu_tui.workspace.store import read_run

    with suppress(NpuTuiError, OSError):
        if os.path.isabs(run_id):
            return open_pack(run_id)
        return read_run(run_id)
    return None


def saved_run_named(name: str | os.PathLike[str]) -> SavedRun | None:
    """The run with this id or label, or in this packed file. None for any other path."""
    # Any other path opens without the workspace's imports.
    if is_pack(name):
        from npu_tui.service.runs.packed import open_pack

        return open_pack(name)
    if is_path(name):
        return None
    from npu_tui.service.runs.saved_runs import find_run

    return find_run(os.fspath(name))
