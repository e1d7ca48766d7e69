"""Notices that the code was edited: during a sweep, or while a sweep or a batch was stopped."""

import hashlib
import os
from collections.abc import Collection, Iterator

from msgspec import Struct

from npu_tui.collect.code_files import C_ENDINGS, is_code, is_kernel, named_files, read_code
from npu_tui.model.project import project_of
from npu_tui.model.recipe import Recipe

_MOST_ENTRIES = 50_000
_NOT_THE_USERS = {"CMakeCache.txt", "pyvenv.cfg", "conda-meta"}
"""A folder with one of these is a build tree, or a Python environment."""


class CodeState(Struct):
    """Stored beside a sweep's record."""

    hashes: dict[str, str] = {}
    """By path, of the code files that were there when the sweep began."""
    generated: list[str] | None = None
    """Those that the first trial wrote, so a build or a JIT compiler makes them. None until then."""

    def edited(self) -> list[str]:
        return [path for path, known in self.hashes.items() if _hash(path) != known]


def read_code_state(recipe: Recipe, swept: str | None) -> CodeState:
    """Without the file `swept`, which the sweep writes itself. No git is needed."""
    folder = os.path.realpath(recipe.folder or os.curdir)
    paths = {*_code_below(folder), *_code_below(project_of(folder))}
    paths.update(path for path in named_files(recipe) if is_code(path) or read_code(path).startswith(b"#!"))
    paths.discard(os.path.realpath(swept) if swept else "")
    return CodeState({path: _hash(path) for path in sorted(paths)})


def _code_below(top: str) -> Iterator[str]:
    entries = 0
    for folder, folders, files in os.walk(top):
        entries += len(folders) + len(files)
        if entries > _MOST_ENTRIES:
            return
        if folder != top and _NOT_THE_USERS.intersection((*files, *folders)):
            folders.clear()
            continue
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (os.path.realpath(os.path.join(folder, name)) for name in files if is_code(name))


def _hash(path: str) -> str:
    return hashlib.sha256(read_code(path)).hexdigest()[:16]


def _written_ns(path: str) -> int | None:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return None


class CodeWatch:
    """Keeps a `CodeState` up to date with what the build writes, and names what someone else wrote."""

    def __init__(self, state: CodeState, named: Collection[str]) -> None:
        self.state, self._named = state, named
        self._written = {path: _written_ns(path) for path in state.hashes}

    def edited_in_trial(self, *, was_measured: bool) -> list[str]:
        """The files that were edited since the last call, and that the kernel may be made of."""
        written = [path for path, known in self._written.items() if _written_ns(path) != known]
        if self.state.generated is None:
            self._accept(written)
            if was_measured:
                self.state.generated = written
        self.accept_generated()
        edited = [path for path in written if _hash(path) != self.state.hashes[path]]
        self._written.update({path: _written_ns(path) for path in written})
        return [path for path in edited if self._makes_the_kernel(path)]

    def accept_generated(self) -> None:
        self._accept(self.state.generated or [])

    def _accept(self, paths: list[str]) -> None:
        self.state.hashes.update({path: _hash(path) for path in paths})

    def _makes_the_kernel(self, path: str) -> bool:
        """Work on some other script of the project must not end a sweep that has run for hours."""
        return path in self._named or path.rpartition(".")[2] in C_ENDINGS or is_kernel(read_code(path))
