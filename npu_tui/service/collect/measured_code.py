"""The code that a collection measures: keeping others from changing it, and what its run stores of it."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from msgspec import Struct

from npu_tui.collect.code_files import named_files, read_code
from npu_tui.collect.git import read_checkout
from npu_tui.collect.locks import hold_projects
from npu_tui.model.language import tr
from npu_tui.model.progress import Monitor
from npu_tui.model.recipe import Recipe
from npu_tui.service.runs.saved_code import StoredSource
from npu_tui.workspace import store
from npu_tui.workspace.disk import document_bytes
from npu_tui.workspace.record import SourceEdit


class MeasuredCode(Struct, frozen=True):
    edit: SourceEdit | None
    files: dict[str, bytes]
    """To keep beside the run's record, by name."""


def hold_code(
    folders: Sequence[str], stage: Callable[[str], None], monitor: Monitor, *, alone: bool
) -> AbstractContextManager[list[int]]:
    """`hold_projects`, which says once what it waits for, and can be cancelled."""
    waited: set[str] = set()

    def on_busy(folder: str) -> None:
        monitor.check()
        if folder not in waited:
            waited.add(folder)
            stage(tr("Waiting for another collection or sweep in {folder}", folder=folder))

    return hold_projects(folders, on_busy, alone=alone)


def read_measured_code(recipe: Recipe, source_files: Sequence[str]) -> MeasuredCode:
    """With `--no-diff`, only the commit and the names of the changed files."""
    paths = [os.path.realpath(path) for path in source_files]
    checkout = read_checkout(recipe.folder or "", {*paths, *named_files(recipe)})
    edit, files = None, {}
    if checkout:
        only_named = checkout.only_named if recipe.diff else checkout.changed
        edit = SourceEdit(
            checkout.repository, checkout.commit, checkout.changed, checkout.left_out, only_named
        )
    if checkout and recipe.diff:
        files[store.EDIT] = checkout.patch
    if paths and recipe.diff:
        texts = {path: read_code(path).decode(errors="replace") for path in paths}
        files[store.SOURCE] = document_bytes(StoredSource(texts))
    return MeasuredCode(edit, files)
