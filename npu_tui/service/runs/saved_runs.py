"""Saved runs: importing, finding and opening them, and the baseline.

Importing this module loads no reader. Where a function takes a run, its id or label will do.
"""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from npu_tui.analysis.compare import attached
from npu_tui.model.errors import InputError, UsageError
from npu_tui.model.language import in_english, tr, trn
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.sharing import in_order
from npu_tui.model.text import first_few, printable
from npu_tui.model.warnings import CaptureWarning, distinct
from npu_tui.service.runs.importing import (
    described,
    free_label,
    import_run,
    stated_soc,
    summarise,
    summary_of,
)
from npu_tui.service.runs.names import is_pack, saved_run_named
from npu_tui.service.runs.projects import (
    baseline,
    check_baseline,
    last_recipe,
    remember_recipe,
    write_baseline,
)
from npu_tui.workspace import contents, store
from npu_tui.workspace.disk import workspace_folder
from npu_tui.workspace.record import RunList, RunOrigin, SavedRun, Summary, UnreadableRun, checked_label
from npu_tui.workspace.state import forget_baseline, recent_paths, remember_path
from npu_tui.workspace.store import data_root

if TYPE_CHECKING:
    from npu_tui.model.capture import Capture

__all__ = [
    "RunList", "RunOrigin", "SavedRun", "Summary", "UnreadableRun", "baseline", "check_baseline",
    "check_label", "data_root", "delete_run", "find_run", "free_label", "import_run", "last_recipe",
    "list_runs", "open_run", "recent_paths", "remember_path", "remember_recipe", "rename_run", "require_run",
    "run_log", "set_baseline", "set_conditions", "set_tensors", "star_run", "summarise", "workspace_folder",
]  # fmt: skip


def list_runs() -> RunList:
    """`.runs`, newest first, and `.unreadable`: damaged or newer records, which are left alone."""
    return store.read_runs()


def find_run(id_or_label: str) -> SavedRun | None:
    """Never raises, and creates nothing."""
    return list_runs().find(id_or_label)


def require_run(run: SavedRun | str) -> SavedRun:
    """`find_run`, with an error that says why there is none."""
    if isinstance(run, SavedRun):
        return run
    listed = list_runs()
    if found := listed.find(run):
        return found
    if is_pack(run) and (packed := saved_run_named(run)):
        return packed
    for unreadable in listed.unreadable:
        if unreadable.folder.name == run:
            raise InputError(unreadable.folder, unreadable.reason)
    raise UsageError(tr("no saved run is called {name}; `npu-tui runs` lists them", name=repr(run)))


def check_label(label: str) -> str:
    """The label as it would be stored; UsageError if it is bad or taken. Ask before a long collection."""
    label = checked_label(label)
    store.check_label_is_free(label, "", list_runs())
    return label


def open_run(
    run: SavedRun | str,
    *,
    soc: str | None = None,
    use_cache: bool = True,
    monitor: Monitor = UNWATCHED,
) -> tuple[Capture, ...]:
    """Its captures, with its saved tensors and warnings, and a warning if its files have changed."""
    from npu_tui.service.runs.assumed_chip import open_assuming
    from npu_tui.service.runs.reading import on_disk, read_captures

    run = require_run(run)
    root = data_root(run)
    paths = [str(root / each) for each in run.captures] if run.linked or root.is_file() else [str(root)]
    if not (paths := [path for path in paths if os.path.exists(on_disk(path))]):
        gone = tr("the linked data of run {name} is gone", name=run.name)
        raise InputError(
            root, gone if run.linked else tr("the copied data of run {name} is gone", name=run.name)
        )
    # They are stored in English. Those with no figures in them are in the catalogue as they are.
    warnings = tuple(replace(warning, message=tr(warning.message)) for warning in run.warnings)
    warnings += _change_warnings(run, monitor)
    warnings += tuple(_packers_notes(run))

    def read(chip: str | None) -> tuple[Capture, ...]:
        read_path = partial(read_captures, soc=chip, use_cache=use_cache)
        captures: dict[str, Capture] = {}
        for found in in_order(read_path, paths, tr("Opening"), monitor):
            captures |= {capture.path: capture for capture in found}
        # Among linked data there may be other captures, which are no part of this run.
        own = [captures[path] for path in paths if run.linked and path in captures]
        return tuple(own or captures.values())

    captures = read(soc) if soc else open_assuming(stated_soc(run.conditions, run.recipe), read)
    if run.recipe and run.recipe.build:
        captures = tuple(map(_as_own, captures))
    return tuple(
        replace(
            capture,
            provenance=run.provenance | capture.provenance,
            warnings=distinct(warnings + capture.warnings),
            run_id=run.id,
        )
        for capture in described(captures, run, root)
    )


def _as_own(capture: Capture) -> Capture:
    """A kernel that is built and then profiled alone is the user's. An application calls a library's too."""
    if capture.is_application:
        return capture
    return replace(capture, kernels=tuple(replace(kernel, own=True) for kernel in capture.kernels))


def _packers_notes(run: SavedRun) -> Iterator[CaptureWarning]:
    for note in run.notes:
        yield CaptureWarning("note", tr("Note: {note}", note=printable(note)))
    if run.packed_on and run.edit and run.edit.in_diff:
        message = tr(
            "It measured an edit of {files}. `npu-tui runs show {name}` prints the edit.",
            files=first_few(run.edit.in_diff),
            name=shlex.quote(run.name),
        )
        yield CaptureWarning("packed_edit", printable(message))


def _change_warnings(run: SavedRun, monitor: Monitor) -> tuple[CaptureWarning, ...]:
    changed = contents.changed_files(data_root(run), run.files, monitor)
    if not changed:
        return ()
    message = trn(
        "{count} file of run {name} changed or went missing since it was saved ({files}). "
        "What is shown is the data as it is now.",
        "{count} files of run {name} changed or went missing since it was saved ({files}). "
        "What is shown is the data as it is now.",
        len(changed),
        name=run.name,
        files=first_few([path.name for path in changed], 1),
    )
    return (CaptureWarning("run_changed", message, len(changed)),)


def run_log(run: SavedRun | str) -> Path | None:
    """The log of the collection that made it."""
    log = store.folder_of(require_run(run)) / store.LOG
    return log if os.path.isfile(log) else None


def rename_run(run: SavedRun | str, label: str | None) -> SavedRun:
    """Its earlier labels become free. None leaves only the id."""
    label = None if label is None else checked_label(label)

    def renamed(current: SavedRun) -> SavedRun:
        store.check_label_is_free(label, current.digest, list_runs())
        return replace(current, label=label, aliases=())

    return store.change_run(require_run(run).id, renamed)


def star_run(run: SavedRun | str, starred: bool = True) -> SavedRun:
    return store.change_run(require_run(run).id, lambda current: replace(current, starred=starred))


def set_conditions(run: SavedRun | str, conditions: Mapping[str, str]) -> SavedRun:
    """Adds to the run's conditions. An empty value removes one."""
    stated = attached.checked(conditions)

    def conditioned(current: SavedRun) -> SavedRun:
        merged = current.conditions | stated
        return replace(current, conditions={key: value for key, value in merged.items() if value})

    return store.change_run(require_run(run).id, conditioned)


def set_tensors(run: SavedRun | str, tensors: str | None, op: str | None = None) -> SavedRun:
    """Keeps the kernel's tensors and operator type with the run and its recipe. None takes them away."""
    from npu_tui.service.runs.tensors import describe_kernels

    def with_tensors(current: SavedRun) -> SavedRun:
        recipe = current.recipe and replace(current.recipe, tensors=tensors, op=op)
        return replace(current, tensors=tensors, case_tensors={}, op=op, recipe=recipe)

    run = require_run(run)
    bare = open_run(replace(run, tensors=None, case_tensors={}, op=None))
    captures = describe_kernels(bare, tensors=tensors, op=op)
    with in_english():
        summary = summary_of(captures, data_root(run), Monitor())
    return store.change_run(run.id, lambda current: replace(with_tensors(current), summary=summary))


def delete_run(run: SavedRun | str) -> None:
    """Removes the record and the copy. Linked data is never touched."""
    run_id = require_run(run).id
    store.read_run(run_id)  # A record that has since become damaged or newer is left alone.
    store.remove_run(run_id)
    forget_baseline(run_id)


def set_baseline(run: SavedRun | str | None) -> None:
    """Of the current project."""
    write_baseline(None if run is None else store.read_run(require_run(run).id))
