"""The state of the user's git repository, and the difference between two such states.

Nothing is written to the repository: not its index, and no object.
"""

import os
import re
import subprocess
import tempfile
from collections.abc import Mapping, Sequence

from msgspec import Struct

from npu_tui.model.host import user_environment

DIFF_BYTES = 256 << 10
_MOST_FILES = 200
_LARGEST_FILE_BYTES = 4 << 20
_TIME_LIMIT_S = 20
_SOURCES = ("c", "cc", "cpp", "cce", "asc", "h", "hpp", "py", "pto", "cmake")
"""An untracked file counts only with one of these endings: most others are a build's output."""
_PLAIN_DIFF = (
    "--patch",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--src-prefix=a/",
    "--dst-prefix=b/",
)
_BINARY = re.compile(rb"^Binary files .* differ$", re.MULTILINE)


class Checkout(Struct, frozen=True):
    repository: str
    commit: str
    changed: tuple[str, ...]
    left_out: tuple[str, ...]
    patch: bytes
    """From the commit to the working files, without those that are left out."""


class GitFailed(Exception):
    """git is absent, or has no answer."""


def _git(
    folder: str,
    *words: str,
    given: bytes = b"",
    variables: Mapping[str, str] = {},
    statuses: Sequence[int] = (0,),
) -> bytes:
    settings = ("-c", "core.fsmonitor=false", "-c", "core.quotePath=false", "-c", "core.splitIndex=false")
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", *settings, *words],
            cwd=folder,
            input=given,
            capture_output=True,
            env={**user_environment(), **variables},
            timeout=_TIME_LIMIT_S,
            check=False,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise GitFailed from error
    if done.returncode not in statuses:
        raise GitFailed
    return done.stdout


def _names(listing: bytes) -> list[str]:
    return [os.fsdecode(name) for name in listing.split(b"\0") if name]


def read_checkout(folder: str) -> Checkout | None:
    """None outside a repository, before its first commit, and without git."""
    try:
        found = os.fsdecode(_git(folder, "rev-parse", "--show-toplevel", "HEAD"))
        repository, _, commit = found.rstrip("\n").rpartition("\n")
        status = _git(repository, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=no")
        patterns = [f"*.{ending}" for ending in _SOURCES]
        new = _names(
            _git(folder, "ls-files", "-z", "--full-name", "--others", "--exclude-standard", *patterns)
        )
        changed = list(dict.fromkeys((*(entry[3:] for entry in _names(status)), *new)))
        patch, left_out = b"", []
        for index, name in enumerate(changed):
            part = _file_patch(repository, commit, name, is_new=name in new) if index < _MOST_FILES else None
            if part is None or len(patch) + len(part) > DIFF_BYTES:
                left_out.append(name)
            else:
                patch += part
    except GitFailed:
        return None
    return Checkout(
        repository, commit, tuple(changed[: 2 * _MOST_FILES]), tuple(left_out[:_MOST_FILES]), patch
    )


def _file_patch(repository: str, commit: str, name: str, *, is_new: bool) -> bytes | None:
    """None for what has no lines to show: a binary or huge file, or a submodule."""
    path = os.path.join(repository, name)
    if os.path.isdir(path) or (os.path.isfile(path) and os.path.getsize(path) > _LARGEST_FILE_BYTES):
        return None
    if is_new:
        patch = _git(repository, "diff", "--no-index", *_PLAIN_DIFF, "--", os.devnull, name, statuses=(0, 1))
    else:
        patch = _git(repository, "--literal-pathspecs", "diff-index", *_PLAIN_DIFF, commit, "--", name)
    return None if _BINARY.search(patch) else patch


def diff_checkouts(base: Checkout, new: Checkout) -> bytes:
    """Without the files that either left out. GitFailed if the repository no longer has both commits."""
    objects = os.fsdecode(_git(new.repository, "rev-parse", "--git-path", "objects")).rstrip("\n")
    with tempfile.TemporaryDirectory(prefix="npu-tui-diff-") as scratch:
        borrowed = os.path.join(scratch, "objects", "info")
        os.makedirs(borrowed)
        with open(os.path.join(borrowed, "alternates"), "wb") as alternates:
            alternates.write(os.fsencode(os.path.join(new.repository, objects)) + b"\n")
        variables = {"GIT_INDEX_FILE": f"{scratch}/index", "GIT_OBJECT_DIRECTORY": f"{scratch}/objects"}
        trees = [_tree(new.repository, checkout, variables) for checkout in (base, new)]
        unknown = [f":(exclude,literal){name}" for name in (*base.left_out, *new.left_out)]
        return _git(
            new.repository, "diff-tree", "-r", *_PLAIN_DIFF, *trees, "--", ".", *unknown, variables=variables
        )


def _tree(repository: str, checkout: Checkout, variables: Mapping[str, str]) -> str:
    if not re.fullmatch("[0-9a-f]{40,64}", checkout.commit):
        raise GitFailed
    _git(repository, "read-tree", checkout.commit, variables=variables)
    if checkout.patch:
        _git(
            repository, "apply", "--cached", "--whitespace=nowarn", given=checkout.patch, variables=variables
        )
    return _git(repository, "write-tree", variables=variables).decode().strip()
