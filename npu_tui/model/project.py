"""Which project a folder belongs to."""

import os
from os import PathLike
from pathlib import Path


def project_of(folder: str | PathLike[str] | None = None) -> str:
    """The git repository that holds `folder`, or else the folder itself. By default, of the current one."""
    try:
        real = Path(os.path.realpath(os.path.expanduser(folder or os.curdir)))
    except FileNotFoundError:  # The current folder was deleted.
        return os.sep
    for each in (real, *real.parents):
        if os.path.lexists(each / ".git"):
            return str(each)
    return str(real)


def projects_of(folder: str | PathLike[str] | None) -> list[str]:
    """`project_of`, and then the current project if `folder` is a plain folder in it: `--folder build`."""
    own, current = project_of(folder), project_of()
    if Path(current) in Path(own).parents and not os.path.lexists(Path(own, ".git")):
        return [own, current]
    return [own]
