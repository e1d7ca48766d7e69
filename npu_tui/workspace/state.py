"""What the workspace remembers beside its runs: recent paths, and each project's baseline and last recipe."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Generic, TypeVar

from msgspec import Struct

from npu_tui.model.errors import InputError
from npu_tui.model.recipe import Recipe
from npu_tui.workspace.disk import NewerFormat, locked, read_document, workspace_folder, write_document

RECENT_PATHS = 20

State = TypeVar("State", bound=Struct)


class StateFile(Generic[State]):
    """One small document, of which each project has its own. Every field of `shape` needs a default.

    A project is what `project_of` gives. None stands for the whole workspace.
    """

    def __init__(self, name: str, shape: type[State]) -> None:
        self._name, self._shape = name, shape

    def read(self, project: str | None) -> State | None:
        """None if it was never written, or cannot be read."""
        try:
            return read_document(self._path(project), self._shape)
        except InputError:
            return None

    def write(self, project: str | None, state: State) -> None:
        self.change(project, lambda _: state)

    def change(self, project: str | None, change: Callable[[State], State]) -> None:
        """Applies `change` to the document as it is now, so that another instance's changes stay."""
        path = self._path(project)
        with locked():
            try:
                state = read_document(path, self._shape)
            except NewerFormat:
                raise
            except InputError:
                state = self._shape()
            path.parent.mkdir(parents=True, exist_ok=True)
            write_document(path, change(state))

    def remove_where(self, is_stale: Callable[[State], bool]) -> None:
        """Empties it in every project where `is_stale`."""
        with locked() as folder:
            for path in (self._path(None), *folder.glob(f"projects/*/{self._name}")):
                with suppress(InputError):
                    if is_stale(read_document(path, self._shape)):
                        write_document(path, self._shape())

    def _path(self, project: str | None) -> Path:
        if project is None:
            return workspace_folder() / self._name
        key = hashlib.sha256(os.fsencode(project)).hexdigest()[:16]
        return workspace_folder() / "projects" / key / self._name


class Baseline(Struct):
    run: str | None = None


class LastRecipe(Struct):
    recipe: Recipe | None = None


class _Recent(Struct):
    paths: tuple[str, ...] = ()


BASELINE = StateFile("baseline.json", Baseline)
LAST_RECIPE = StateFile("recipe.json", LastRecipe)
_RECENT = StateFile("recent.json", _Recent)


def forget_baseline(run_id: str) -> None:
    BASELINE.remove_where(lambda baseline: baseline.run == run_id)


def recent_paths() -> tuple[Path, ...]:
    """Paths that were opened and still exist, the latest first."""
    recent = _RECENT.read(None) or _Recent()
    return tuple(Path(path) for path in recent.paths if os.path.exists(path))


def remember_path(path: str | PathLike[str]) -> None:
    """Never fails: a workspace that cannot be written must not stop a capture from opening."""

    def with_path(recent: _Recent) -> _Recent:
        paths = dict.fromkeys((os.path.abspath(path), *recent.paths))
        return _Recent(tuple(paths)[:RECENT_PATHS])

    with suppress(InputError):
        _RECENT.change(None, with_path)
