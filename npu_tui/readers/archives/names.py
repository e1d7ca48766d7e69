"""Which files are archives, and paths that lead into one."""

import os
import re
from pathlib import PurePosixPath

SUFFIX = re.compile(r"\.(zip|tar|tar\.gz|tgz)$", re.IGNORECASE)
RANK_OF_TABLE = re.compile(r"rank\d+")
ZIP_MAGICS = (b"PK\x03\x04", b"PK\x05\x06")
"""The second begins a zip archive with no files."""


def is_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar"


def on_disk(path: str | os.PathLike[str]) -> str:
    """The file that a path such as `runs.zip/before` or `cluster.csv/rank3` leads into. Else the path."""
    if os.path.lexists(path):
        return os.fspath(path)
    whole = PurePosixPath(path)
    holders = [str(each) for each in whole.parents if SUFFIX.search(each.name)]
    if RANK_OF_TABLE.fullmatch(whole.name):
        holders.append(str(whole.parent))
    return next(filter(os.path.isfile, holders), os.fspath(path))
