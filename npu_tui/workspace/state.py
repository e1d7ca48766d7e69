"""What the workspace remembers beside its runs: the baseline, recent paths and the last recipe."""

import os
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from npu_tui.model.errors import InputError
from npu_tui.model.recipe import Recipe
from npu_tui.workspace.disk import NewerFormat, locked, read_document, workspace_folder, write_document

RECENT_PATHS = 20


class _Baseline(Struct):
    run: str | None = None


class _Recent(Struct):
    paths: tuple[str, ...] = ()


class _LastRecipe(Struct):
    recipe: Recipe | None = None


_FILES: dict[type, str] = {_Baseline: "baseline.json", _Recent: "recent.json", _LastRecipe: "recipe.json"}
State = TypeVar("State", _Baseline, _Recent, _LastRecipe)


def _read(shape: type[State]) -> State:
    try:
        return read_document(workspace_folder() / _FILES[shape], shape)
    except InputError:
        return shape()


def _write(folder: Path, state: Struct, version: int = 1) -> None:
    path = folder / _FILES[type(state)]
    try:
        read_document(path, type(state))
    except NewerFormat:
        raise
    except InputError:
        pass
    write_document(path, state, version)


def baseline_id() -> str | None:
    return _read(_Baseline).run


def write_baseline_id(run_id: str | None) -> None:
    with locked() as folder:
        _write(folder, _Baseline(run_id))


def recent_paths() -> tuple[Path, ...]:
    """Paths that were opened and still exist, the latest first."""
    return tuple(Path(path) for path in _read(_Recent).paths if os.path.exists(path))


def remember_path(path: str | PathLike[str]) -> None:
    """Never fails: a workspace that cannot be written must not stop a capture from opening."""
    with suppress(InputError), locked() as folder:
        paths = dict.fromkeys((os.path.abspath(path), *_read(_Recent).paths))
        _write(folder, _Recent(tuple(paths)[:RECENT_PATHS]))


def last_recipe() -> Recipe | None:
    return _read(_LastRecipe).recipe


def remember_recipe(recipe: Recipe) -> None:
    """Never fails, like `remember_path`."""
    with suppress(InputError), locked() as folder:
        _write(folder, _LastRecipe(recipe), recipe.format_version)
