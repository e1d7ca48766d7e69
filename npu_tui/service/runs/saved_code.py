"""The code that a saved run measured: its edit, and its kernel's source as it was built."""

import os

from msgspec import Struct

from npu_tui.collect.code_files import is_code, is_kernel
from npu_tui.collect.git import DIFF_BYTES, Checkout, patches_by_file
from npu_tui.model.errors import InputError
from npu_tui.model.project import project_of
from npu_tui.workspace import store
from npu_tui.workspace.disk import read_document
from npu_tui.workspace.record import SavedRun


class StoredSource(Struct, frozen=True):
    """The file `store.SOURCE` of a run."""

    files: dict[str, str] = {}
    """The text of each file, by the path that it had."""
    roots: dict[str, str] = {}
    """By the name of a kernel, the file or folder in which it was found."""


def run_source(run: SavedRun) -> StoredSource:
    """As it was before the build. It is not masked."""
    try:
        return read_document(store.folder_of(run) / store.SOURCE, StoredSource)
    except InputError:
        return StoredSource()


def run_checkout(run: SavedRun) -> Checkout | None:
    """None if it kept no diff. The patch is not masked, so that git can apply it."""
    edit, path = run.edit, store.folder_of(run) / store.EDIT
    if edit is None or (run.recipe and not run.recipe.diff) or not os.access(path, os.R_OK):
        return None
    with path.open("rb") as file:
        patch = file.read(DIFF_BYTES)
    only_named = edit.only_named
    if only_named is None:
        parts = patches_by_file(patch)
        only_named = tuple(name for name, part in parts.items() if not _would_be_kept(name, part))
        patch = b"".join(part for name, part in parts.items() if name not in only_named)
    # The repository of a packed run is on another host. The current one may be a clone of it.
    repository = project_of() if run.packed_on else edit.repository
    return Checkout(repository, edit.commit, edit.changed, edit.left_out, only_named, patch)


def _would_be_kept(name: str, patch: bytes) -> bool:
    """For a diff of 0.2, which holds every changed file and does not say whether git tracked a new one."""
    is_new = b"\nnew file mode " in patch
    return is_code(name) and (not is_new or is_kernel(patch))
