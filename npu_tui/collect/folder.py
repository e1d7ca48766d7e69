"""Where a collection keeps its log and the profiler's output until the run is saved."""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

LOG = "collect.log"


def collection_folder(workspace: Path, name: str | None = None) -> Path:
    """A new one, or the one of this name."""
    workspace.mkdir(mode=0o700, parents=True, exist_ok=True)
    area = workspace / "collections"
    area.mkdir(exist_ok=True)
    if name is None:
        return Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=area))
    (area / name).mkdir(mode=0o700, exist_ok=True)
    return area / name


@contextmanager
def scratch_folder(folder: Path) -> Iterator[Path]:
    """For the profiler's output. It is removed afterwards; after a failure it is left in `folder`.

    The profilers refuse a path with a symlink, a space or a quote in it, or one that others can write to.
    """
    real = os.path.realpath(folder)
    parent = real if re.fullmatch(r"[\w./+-]{1,900}", real, re.ASCII) else os.path.realpath("/tmp")
    scratch = Path(tempfile.mkdtemp(prefix="npu-tui-out-", dir=parent))
    try:
        yield scratch
    except BaseException:
        if not any(files for _, _, files in os.walk(scratch)):
            shutil.rmtree(scratch, ignore_errors=True)
        elif parent != real:
            shutil.move(scratch, folder)
        raise
    shutil.rmtree(scratch, ignore_errors=True)
