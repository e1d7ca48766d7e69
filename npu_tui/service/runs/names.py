"""Whether what the user typed is a path or a saved run. A path that exists wins."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import TYPE_CHECKING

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
    """Whether it is a file that `runs pack` wrote. Its first entry says so, whatever the file is called."""
    with suppress(OSError, ValueError):
        if os.path.isfile(name):
            with open(name, "rb") as file:
                head = file.read(_ENTRY_NAME_OFFSET + len(PACKED_RECORD))
            return head.startswith(ZIP_MAGICS) and head.endswith(PACKED_RECORD.encode())
    return False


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
