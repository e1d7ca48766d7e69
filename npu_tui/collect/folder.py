"""The folders in which a profiler writes, until the run is saved."""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from npu_tui.model.recipe import SCRATCH_PREFIX
from npu_tui.readers.discovery.layout import MADE_BY_PROFILER

_PLAIN_PATH = re.compile(r"[\w./+-]{1,170}", re.ASCII)
"""Some releases of msopprof refuse an output path of over 200 characters."""


@contextmanager
def scratch_folder(folder: Path) -> Iterator[Path]:
    """For the profiler's output. It is removed afterwards; after a failure it is left in `folder`.

    The profilers refuse a path with a symlink, a space or a quote in it, or one that others can write to. It
    is then made elsewhere, and a link in `folder` leads to it, in case this process is killed.
    """
    real = os.path.realpath(folder)
    parent = real if _PLAIN_PATH.fullmatch(real) else os.path.realpath("/tmp")
    scratch = Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX, dir=parent))
    link = None if parent == real else folder / scratch.name
    if link:
        link.symlink_to(scratch)
    try:
        yield scratch
    except BaseException:
        if not any(files for _, _, files in os.walk(scratch)):
            shutil.rmtree(scratch, ignore_errors=True)
        raise
    else:
        shutil.rmtree(scratch, ignore_errors=True)
    finally:
        if link and not scratch.exists():
            link.unlink(missing_ok=True)


def file_under(output: Path, target: Path) -> None:
    """Moves a profiler's output to the folder of its case or repeat."""
    if not all(map(MADE_BY_PROFILER.fullmatch, os.listdir(output))):
        # A comparison takes the path up to a profiler's own folder for the case, so there must be one.
        target /= f"report_{time.time_ns() // 10**6}_0"
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(output, target)
