"""Whether what the user typed is a path or a saved run. A path that exists wins."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from npu_tui.readers.archives.names import on_disk

if TYPE_CHECKING:
    from npu_tui.workspace.record import SavedRun


def is_path(name: str | os.PathLike[str]) -> bool:
    """Whether it is on disk, or inside an archive that is."""
    return os.path.lexists(on_disk(name))


def saved_run_named(name: str | os.PathLike[str]) -> SavedRun | None:
    """The run with this id or label, unless it is a path."""
    if is_path(name):
        return None
    from npu_tui.service.runs.saved_runs import find_run  # A path opens without the workspace's imports.

    return find_run(os.fspath(name))
