"""Notices that the code was edited: during a sweep, or while a sweep or a batch was stopped."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePath

from msgspec import Struct

from npu_tui.collect.code_files import is_code, is_kernel, named_files, read_code
from npu_tui.model.project import project_of
from npu_tui.model.recipe import Recipe

_MOST_ENTRIES = 50_000
_NOT_THE_USERS = {"CMakeCache.txt", "pyvenv.cfg", "conda-meta"}
"""A folder with one of these is a build tree, or a Python environment."""
_SETTINGS_ENDINGS = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg")
_SCRIPT_ENDINGS = (".py", ".pyi", ".sh", ".bash")
_FOUND_UNNAMED = re.compile(r"__\w+__|conftest|setup|test_\w+|\w+_test")
"""Python, pip and pytest run these, though no file names them."""


class CodeState(Struct):
    """Stored beside a sweep's record."""

    hashes: dict[str, str] = {}
    """By path, of the code files that were there when the sweep began."""
    generated: list[str] | None = None
    """Those that a build or a JIT compiler writes. None until a trial has been measured."""

    def edited(self) -> list[str]:
        return [path for path, known in self.hashes.items() if _hash(path) != known]


def read_code_state(recipe: Recipe, swept: str | None) -> CodeState:
    """Without the file `swept`, which the sweep writes itself. No git is needed."""
    folder = os.path.realpath(recipe.folder or os.curdir)
    paths = {*_code_below(folder), *_code_below(project_of(folder))}
    paths.update(path for path in named_files(recipe) if _is_input(path))
    paths.discard(os.path.realpath(swept) if swept else "")
    return CodeState({path: _hash(path) for path in sorted(paths)})


def _is_input(path: str) -> bool:
    return is_code(path) or path.endswith(_SETTINGS_ENDINGS) or read_code(path).startswith(b"#!")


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
    """Names the files that have changed, of those that the kernel may be made of.

    It cannot see who wrote one. The sweep finds that out, and tells it which are generated.
    """

    def __init__(self, state: CodeState, recipe: Recipe, swept_source: bytes) -> None:
        self.state = state
        self._named = named_files(recipe)
        self._commands = os.fsencode(" ".join((*recipe.command, recipe.build or "")))
        self._swept_source = swept_source
        self._written_ns = {path: _written_ns(path) for path in state.hashes}

    def written(self) -> list[str]:
        """Since the last call, even if with the same content."""
        before, self._written_ns = self._written_ns, {path: _written_ns(path) for path in self.state.hashes}
        return [path for path, known in before.items() if self._written_ns[path] != known]

    def changed(self, paths: Iterable[str]) -> list[str]:
        self.accept(self.state.generated or [])
        different = [path for path in paths if _hash(path) != self.state.hashes[path]]
        return [path for path in different if self._makes_the_kernel(path)]

    def accept(self, paths: Iterable[str]) -> None:
        self.state.hashes.update({path: _hash(path) for path in paths})

    def add_generated(self, paths: Iterable[str]) -> None:
        self.state.generated = sorted({*(self.state.generated or []), *paths})
        self.accept(self.state.generated)

    def _makes_the_kernel(self, path: str) -> bool:
        """Work on a script that nothing else names must not end a sweep that has run for hours."""
        file = PurePath(path)
        if path in self._named or file.suffix not in _SCRIPT_ENDINGS or _FOUND_UNNAMED.fullmatch(file.stem):
            return True
        if is_kernel(read_code(path)):
            return True
        name = re.compile(rb"\b%s\b" % re.escape(os.fsencode(file.stem)))
        if name.search(self._commands) or name.search(self._swept_source):
            return True
        return any(name.search(read_code(other)) for other in self.state.hashes if other != path)
