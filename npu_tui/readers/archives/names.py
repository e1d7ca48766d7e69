"""Which files are archives, and paths that lead into one."""

import os
import re
from pathlib import PurePosixPath

SUFFIX = re.compile(r"\.(zip|tar|tar\.gz|tgz)$", re.IGNORECASE)
ZIP_MAGICS = (b"PK\x03\x04", b"PK\x05\x06")
"""The second begins a zip archive with no files."""


def is_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar"


def on_disk(path: str | os.PathLike[str]) -> str:
    """The archive that a path such as `runs.zip/before` leads into. Any other path stays as it is."""
    above = [] if os.path.lexists(path) else map(str, PurePosixPath(path).parents)
    return next((each for each in above if SUFFIX.search(each) and os.path.isfile(each)), os.fspath(path))
