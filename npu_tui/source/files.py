"""The files that source is read from: on disk, or stored with a run."""

import io
import os
import posixpath
from collections import deque
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr


class SearchLimits(Struct, frozen=True):
    files: int
    """Source files that are searched for the kernel."""
    entries: int
    """Names of any kind that are listed on the way."""
    total_bytes: int


IN_A_NAMED_PLACE = SearchLimits(5_000, 50_000, 64 << 20)
IN_THE_WORKING_FOLDER = SearchLimits(500, 3_000, 8 << 20)
"""It may be a home folder, and is searched for every report."""
MOST_FILE_BYTES = 1 << 20
CPP_SUFFIXES = (".asc", ".cpp", ".cce", ".cc", ".cxx", ".c", ".h", ".hpp", ".hh", ".inc", ".inl")
BUILD_FILES = ("CMakeLists.txt", "Makefile", "makefile")
_WANTED = (*CPP_SUFFIXES, ".py", *BUILD_FILES)
_GENERATED = frozenset(
    (
        "build",
        "build_out",
        "kernel_meta",
        "cceprint",
        "CMakeFiles",
        "__pycache__",
        "node_modules",
        "site-packages",
        "venv",
    )
)


class SourceFiles:
    """Paths use `/`. Nothing is read before it is asked for, and nothing twice."""

    def __init__(self, root: str, stored: Mapping[str, str] | None, *, chosen: bool) -> None:
        self.root = root
        self.chosen = chosen
        """Whether the user named the place. If not, only a sure match counts."""
        self.cut_short = False
        """Whether a limit ended the search."""
        self._stored = stored
        self._read: dict[str, bytes | None] = {}
        self.limits = IN_A_NAMED_PLACE if chosen else IN_THE_WORKING_FOLDER
        self._bytes_left = self.limits.total_bytes

    @classmethod
    def on_disk(cls, path: Path, *, chosen: bool = True) -> "SourceFiles":
        """A file or a folder. The files that it includes may lie outside it."""
        if not os.path.exists(path):
            raise UsageError(tr("There is no source at {path}", path=path))
        return cls(os.path.abspath(path), None, chosen=chosen)

    @classmethod
    def stored(cls, texts: Mapping[str, str], root: str = "") -> "SourceFiles":
        """Texts by path. `root` narrows the search to a file or folder of them. The disk is never read."""
        return cls(root, {posixpath.normpath(path): text for path, text in texts.items()}, chosen=True)

    @cached_property
    def is_one_file(self) -> bool:
        if self._stored is None:
            return not os.path.isdir(self.root)
        return self.root in self._stored

    @cached_property
    def paths(self) -> list[str]:
        """Those under the root, the shallowest first."""
        return [self.root] if self.is_one_file else self.under(self.root)

    def under(self, folder: str) -> list[str]:
        found: list[str] = []
        for path in self._on_disk(folder) if self._stored is None else self._stored_under(folder):
            if len(found) == self.limits.files:
                self.cut_short = True
                break
            if path.endswith(_WANTED):
                found.append(path)
        return found

    def _stored_under(self, folder: str) -> list[str]:
        prefix = posixpath.join(folder, "")
        inside = [path for path in self._stored or () if path.startswith(prefix)]
        return sorted(inside, key=lambda path: (path.count("/"), path))

    def _on_disk(self, folder: str) -> Iterator[str]:
        waiting, listed = deque([folder]), 0
        while waiting:
            try:
                with os.scandir(waiting.popleft()) as listing:
                    entries = sorted(listing, key=lambda entry: entry.name)
            except OSError:
                continue
            listed += len(entries)
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    yield entry.path
                elif not entry.name.startswith(".") and entry.name not in _GENERATED:
                    waiting.append(entry.path)
            if listed > self.limits.entries:
                self.cut_short = True
                return

    def data(self, path: str) -> bytes | None:
        """None if it is not there, is no source file, or is past a limit."""
        if path not in self._read:
            self._read[path] = self._load(path) if path.endswith(_WANTED) else None
        return self._read[path]

    def _load(self, path: str) -> bytes | None:
        if self._bytes_left <= 0:
            self.cut_short = True
            return None
        if self._stored is not None:
            if path not in self._stored:
                return None
            data = self._stored[path].encode(errors="replace")
        elif os.path.isfile(path):
            try:
                with open(path, "rb") as file:
                    data = file.read(min(os.fstat(file.fileno()).st_size, MOST_FILE_BYTES) + 1)
            except OSError:
                return None
        else:
            return None
        self._bytes_left -= len(data)
        return data if len(data) <= MOST_FILE_BYTES else None

    def text(self, path: str) -> str | None:
        data = self.data(path)
        if data is None:
            return None
        return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", errors="replace").read()


def folders_above(path: str, most: int) -> list[str]:
    """The nearest first."""
    found: list[str] = []
    while len(found) < most and (parent := posixpath.dirname(path)) != path:
        found.append(path := parent)
    return found


def nearest(paths: list[str], to: str) -> list[str]:
    """Those that share the most folders with `to`."""
    folders = [posixpath.join(folder, "") for folder in folders_above(to, to.count("/"))]
    shared = {path: sum(map(path.startswith, folders)) for path in paths}
    most = max(shared.values(), default=0)
    return [path for path in paths if shared[path] == most]
