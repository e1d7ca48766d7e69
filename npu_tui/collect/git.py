"""The state of the user's git repository, and the difference between two such states.

Nothing is written to the repository: not its index, and no object.
"""

import os
import re
import subprocess
import tempfile
from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct

from npu_tui.collect.code_files import (
    C_ENDINGS,
    KERNEL_WORDS,
    LARGEST_BYTES,
    SOURCE_ENDINGS,
    is_code,
    is_kernel,
    read_code,
    with_their_headers,
)
from npu_tui.model.host import user_environment

DIFF_BYTES = 256 << 10
_MOST_FILES = 200
_TIME_LIMIT_S = 20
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
    """Binary, or too large."""
    only_named: tuple[str, ...]
    """They may hold secrets: they are no code, or are untracked and no part of a kernel."""
    patch: bytes
    """From the commit to the working files, without those that are left out or only named."""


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


def read_checkout(folder: str, kernel_files: Collection[str] = ()) -> Checkout | None:
    """None outside a repository, before its first commit, and without git.

    `kernel_files` are real paths that count as the kernel's own source, whatever they hold.
    """
    try:
        found = os.fsdecode(_git(folder, "rev-parse", "--show-toplevel", "HEAD"))
        repository, _, commit = found.rstrip("\n").rpartition("\n")
        status = _git(repository, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=no")
        tracked = [entry[3:] for entry in _names(status)]
        # Most other untracked files are a build's output, and are not even named.
        patterns = [f"*.{ending}" for ending in SOURCE_ENDINGS]
        new = _names(
            _git(folder, "ls-files", "-z", "--full-name", "--others", "--exclude-standard", *patterns)
        )
        changed = list(dict.fromkeys((*tracked, *new)))[: 2 * _MOST_FILES]
        new_kernels = _kernel_sources(repository, new[: 2 * _MOST_FILES], kernel_files)
        kept = set(filter(is_code, (*tracked, *new_kernels)))
        patch, left_out = _patch(repository, commit, [name for name in changed if name in kept], new_kernels)
    except GitFailed:
        return None
    only_named = tuple(name for name in changed if name not in kept)
    return Checkout(repository, commit, tuple(changed), left_out, only_named, patch)


def _kernel_sources(repository: str, untracked: list[str], kernel_files: Collection[str]) -> list[str]:
    """Those that hold a kernel, or that a kernel includes."""
    paths = {os.path.join(repository, name): name for name in untracked}
    kernels = {path for path in paths if path in kernel_files or is_kernel(read_code(path))}
    headers = [path for path in paths if path not in kernels and path.rpartition(".")[2] in C_ENDINGS]
    if headers:
        words = [f"-e{word}" for word in KERNEL_WORDS]
        patterns = [f"*.{ending}" for ending in C_ENDINGS]
        listing = _git(repository, "grep", "-lzF", *words, "--", *patterns, statuses=(0, 1))
        tracked = [os.path.join(repository, name) for name in _names(listing)]
        kernels = with_their_headers((*kernels, *kernel_files, *tracked), headers)
    return [name for path, name in paths.items() if path in kernels]


def _patch(repository: str, commit: str, names: list[str], new: list[str]) -> tuple[bytes, tuple[str, ...]]:
    """And the files that it lacks."""
    patch, left_out = b"", names[_MOST_FILES:]
    for name in names[:_MOST_FILES]:
        part = _file_patch(repository, commit, name, is_new=name in new)
        if part is None or len(patch) + len(part) > DIFF_BYTES:
            left_out.append(name)
        else:
            patch += part
    return patch, tuple(left_out)


def patches_by_file(patch: bytes) -> dict[str, bytes]:
    """A name that git has quoted keeps its escapes."""
    parts = {}
    for part in re.split(rb"(?m)^(?=diff --git )", patch):
        # No file is renamed in our patches, so the line is `diff --git a/NAME b/NAME`.
        names = part.partition(b"\n")[0].removeprefix(b"diff --git ")
        if names:
            parts[os.fsdecode(names[: len(names) // 2].strip(b'"')[2:])] = part
    return parts


def _file_patch(repository: str, commit: str, name: str, *, is_new: bool) -> bytes | None:
    """None for what has no lines to show: a binary or huge file, or a submodule."""
    path = os.path.join(repository, name)
    if os.path.isdir(path) or (os.path.isfile(path) and os.path.getsize(path) > LARGEST_BYTES):
        return None
    if is_new:
        patch = _git(repository, "diff", "--no-index", *_PLAIN_DIFF, "--", os.devnull, name, statuses=(0, 1))
    else:
        patch = _git(repository, "--literal-pathspecs", "diff-index", *_PLAIN_DIFF, commit, "--", name)
    return None if _BINARY.search(patch) else patch


def diff_checkouts(base: Checkout, new: Checkout) -> bytes:
    """Without the files that either lacks. GitFailed if the repository no longer has both commits."""
    objects = os.fsdecode(_git(new.repository, "rev-parse", "--git-path", "objects")).rstrip("\n")
    with tempfile.TemporaryDirectory(prefix="npu-tui-diff-") as scratch:
        borrowed = os.path.join(scratch, "objects", "info")
        os.makedirs(borrowed)
        with open(os.path.join(borrowed, "alternates"), "wb") as alternates:
            alternates.write(os.fsencode(os.path.join(new.repository, objects)) + b"\n")
        variables = {"GIT_INDEX_FILE": f"{scratch}/index", "GIT_OBJECT_DIRECTORY": f"{scratch}/objects"}
        trees = [_tree(new.repository, checkout, variables) for checkout in (base, new)]
        lacking = (*base.left_out, *new.left_out, *base.only_named, *new.only_named)
        unknown = [f":(exclude,literal){name}" for name in lacking]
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
