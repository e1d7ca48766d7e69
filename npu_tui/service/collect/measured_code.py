"""The code that a collection measures: keeping others from changing it, and what its run stores of it."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from msgspec import Struct

from npu_tui.collect.code_files import named_files, read_code
from npu_tui.collect.git import read_checkout
from npu_tui.collect.locks import hold_projects
from npu_tui.model.capture import Capture
from npu_tui.model.language import tr
from npu_tui.model.progress import Monitor
from npu_tui.model.recipe import Recipe
from npu_tui.service.assess.kernel_source import read_first, recipe_places, sought_kernel
from npu_tui.service.runs.captures import select_kernels
from npu_tui.service.runs.saved_code import StoredSource
from npu_tui.source.files import SourceFiles
from npu_tui.source.registered import RegisteredOperators
from npu_tui.verdict.operators import is_librarys
from npu_tui.workspace import store
from npu_tui.workspace.disk import document_bytes
from npu_tui.workspace.record import SourceEdit


class MeasuredCode(Struct, frozen=True):
    edit: SourceEdit | None
    patch: bytes | None = None
    texts: dict[str, str] = {}
    """Of the files that are kept whichever kernel runs, by path."""
    places: Sequence[SourceFiles] = ()
    """Where the kernels' source is looked for. They were read before the build."""

    def files_to_keep(self, recipe: Recipe, captures: Sequence[Capture]) -> dict[str, bytes]:
        """Beside the run's record, by name."""
        files = {} if self.patch is None else {store.EDIT: self.patch}
        if (source := self._source(recipe, captures)).files:
            files[store.SOURCE] = document_bytes(source)
        return files

    def _source(self, recipe: Recipe, captures: Sequence[Capture]) -> StoredSource:
        texts, roots = dict(self.texts), {}
        by_name = {
            kernel.name: kernel for _, kernel in select_kernels(captures, None) if kernel.runs_on_cores
        }
        registered = RegisteredOperators(self.places)
        for name, kernel in by_name.items() if self.places else ():
            if is_librarys(kernel) and not recipe.kernel_source and not registered.has(kernel):
                continue
            reading, files = read_first(self.places, sought_kernel(kernel, recipe))
            if reading.status == "read":
                texts |= {path: files.text(path) or "" for path in reading.files}
                roots[name] = files.root
        return StoredSource(texts, roots)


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


def read_measured_code(
    recipe: Recipe, source_files: Sequence[str], *, in_sweep: bool = False
) -> MeasuredCode:
    """With `--no-diff`, only the commit and the names of the changed files.

    A sweep does not search the project again for each of its trials.
    """
    paths = [os.path.realpath(path) for path in source_files]
    checkout = read_checkout(recipe.folder or "", {*paths, *named_files(recipe)})
    edit = None
    if checkout:
        only_named = checkout.only_named if recipe.diff else checkout.changed
        edit = SourceEdit(
            checkout.repository, checkout.commit, checkout.changed, checkout.left_out, only_named
        )
    if not recipe.diff:
        return MeasuredCode(edit)
    texts = {path: read_code(path).decode(errors="replace") for path in paths}
    places = [] if in_sweep else recipe_places(recipe)
    for files in places:
        _read_now(files)
    return MeasuredCode(edit, checkout.patch if checkout else None, texts, places)


def _read_now(files: SourceFiles) -> None:
    """Which kernel ran is known only later, when the user may have gone on editing."""
    beside = files.under(os.path.dirname(files.root)) if files.is_one_file else []
    for path in (*files.paths, *beside):
        files.data(path)
