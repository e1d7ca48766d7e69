"""Saved runs: importing, finding and opening them, and the baseline.

Importing this module loads no reader. Where a function takes a run, its id or label will do.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from datetime import datetime, timezone
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from npu_tui.analysis.compare import attached
from npu_tui.model.chips import find_chip
from npu_tui.model.errors import InputError, UsageError
from npu_tui.model.progress import CancelToken, Monitor, Progress
from npu_tui.model.recipe import Recipe
from npu_tui.model.text import counted
from npu_tui.model.warnings import CaptureWarning, distinct
from npu_tui.workspace import contents, state, store
from npu_tui.workspace.disk import workspace_folder
from npu_tui.workspace.record import RunList, SavedRun, Summary, UnreadableRun, checked_label
from npu_tui.workspace.state import last_recipe, recent_paths, remember_path, remember_recipe
from npu_tui.workspace.store import data_root

if TYPE_CHECKING:
    from npu_tui.model.capture import Capture
    from npu_tui.model.found import Found

__all__ = [
    "RunList", "SavedRun", "Summary", "UnreadableRun", "baseline", "check_baseline", "check_label",
    "data_root", "delete_run", "find_run", "import_run", "last_recipe", "list_runs", "open_run",
    "recent_paths", "remember_path", "remember_recipe", "rename_run", "require_run", "run_log",
    "set_baseline", "set_conditions", "star_run", "summarise", "workspace_folder",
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
    for unreadable in listed.unreadable:
        if unreadable.folder.name == run:
            raise InputError(unreadable.folder, unreadable.reason)
    raise UsageError(f"no saved run is called {run!r}; `npu-tui runs` lists them")


def check_label(label: str) -> str:
    """The label as it would be stored; UsageError if it is bad or taken. Ask before a long collection."""
    label = checked_label(label)
    store.check_label_is_free(label, "", list_runs())
    return label


def import_run(
    path: str | PathLike[str],
    *,
    label: str | None = None,
    link: bool = False,
    recipe: Recipe | None = None,
    provenance: Mapping[str, str] | None = None,
    warnings: Sequence[CaptureWarning] = (),
    conditions: Mapping[str, str] | None = None,
    log: Path | None = None,
    progress: Progress | None = None,
    cancel: CancelToken | None = None,
) -> SavedRun:
    """Saves the captures under `path` as one run. Data that is already saved gains what is given here.

    A key of `conditions` is a name, such as `shape`, or `CASE/shape` for the capture in sub-folder CASE.
    A label that names other data is a UsageError.
    """
    monitor = Monitor(progress, cancel)
    label = None if label is None else checked_label(label)
    root, found = _find_data(path, monitor)
    files = contents.hash_files(root, list({file for each in found for file in each.files}), monitor)
    digest = contents.digest_of(files)
    store.check_label_is_free(label, digest, list_runs())
    stated = {key: value for key, value in attached.normalised(conditions or {}).items() if value}
    draft = SavedRun(
        id="",
        saved=datetime.now(timezone.utc),
        label=label,
        summary=summarise(path, soc=_stated_soc(stated, recipe), progress=progress, cancel=cancel),
        source=str(root),
        captures=tuple(os.path.relpath(each.path, root) for each in found),
        digest=digest,
        recipe=recipe,
        provenance=dict(provenance or {}),
        conditions=stated,
        warnings=distinct(warnings),
        files=files,
    )
    # A link into another run would break when that one is deleted.
    in_a_run = root.resolve().is_relative_to(store.run_folder("").resolve())
    return store.save_run(draft, link=link and not in_a_run, log=log, monitor=monitor)


def _find_data(path: str | PathLike[str], monitor: Monitor) -> tuple[Path, tuple[Found, ...]]:
    """The captures, and the folder or file that holds them all. It may lie above `path`."""
    from npu_tui.service.reading import find_captures

    if not os.path.exists(path):
        raise InputError(path, "no such file or folder")
    found = find_captures(path, progress=monitor.progress, cancel=monitor.cancel).found
    if not found:
        summarise(path)  # It knows what is wrong with the path.
        raise InputError(path, "holds no profiler output")
    top = Path(os.path.commonpath([name for each in found for name in (each.path, *each.files)]))
    spellings = (Path(os.path.abspath(path)), Path(path).resolve())
    return next((each for each in spellings if top.is_relative_to(each)), top), found


def _stated_soc(conditions: Mapping[str, str], recipe: Recipe | None) -> str | None:
    soc = conditions.get("soc") or (recipe.soc if recipe else None)
    return soc if soc and find_chip(soc) else None


def summarise(
    path: str | PathLike[str],
    *,
    soc: str | None = None,
    progress: Progress | None = None,
    cancel: CancelToken | None = None,
) -> Summary:
    """What a saved run's record would say of the captures under `path`. It reads them.

    `soc` counts only where the files name no chip.
    """
    from npu_tui.service.assumed_chip import open_assuming
    from npu_tui.service.reading import read_captures
    from npu_tui.service.summary import summarise_captures

    captures = open_assuming(
        soc, lambda chip: read_captures(path, soc=chip, progress=progress, cancel=cancel)
    )
    return summarise_captures(captures, Monitor(progress, cancel))


def open_run(
    run: SavedRun | str,
    *,
    soc: str | None = None,
    use_cache: bool = True,
    progress: Progress | None = None,
    cancel: CancelToken | None = None,
) -> tuple[Capture, ...]:
    """Its captures, with the warnings that were saved with it and one if its files have changed."""
    from npu_tui.service.assumed_chip import open_assuming
    from npu_tui.service.reading import read_captures

    run = require_run(run)
    root = data_root(run)
    paths = [str(root / each) for each in run.captures] if run.linked else [str(root)]
    if not (paths := list(filter(os.path.exists, paths))):
        raise InputError(root, f"the {'linked' if run.linked else 'copied'} data of run {run.name} is gone")
    warnings = run.warnings + _change_warnings(run, Monitor(progress, cancel))

    def read(chip: str | None) -> tuple[Capture, ...]:
        captures = {
            capture.path: capture
            for path in paths
            for capture in read_captures(
                path, soc=chip, use_cache=use_cache, progress=progress, cancel=cancel
            )
        }
        # Among linked data there may be other captures, which are no part of this run.
        own = [captures[path] for path in paths if run.linked and path in captures]
        return tuple(own or captures.values())

    captures = read(soc) if soc else open_assuming(_stated_soc(run.conditions, run.recipe), read)
    return tuple(
        replace(
            capture,
            provenance=run.provenance | capture.provenance,
            warnings=distinct(warnings + capture.warnings),
        )
        for capture in captures
    )


def _change_warnings(run: SavedRun, monitor: Monitor) -> tuple[CaptureWarning, ...]:
    changed = contents.changed_files(data_root(run), run.files, monitor)
    if not changed:
        return ()
    files = counted(len(changed), "linked file" if run.linked else "copied file")
    message = (
        f"{files} of run {run.name} changed or went missing since it was saved ({changed[0].name}"
        f"{', ...' if len(changed) > 1 else ''}). What is shown is the data as it is now."
    )
    return (CaptureWarning("run_changed", message, len(changed)),)


def run_log(run: SavedRun | str) -> Path | None:
    """The log of the collection that made it."""
    log = store.run_folder(require_run(run).id) / store.LOG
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


def delete_run(run: SavedRun | str) -> None:
    """Removes the record and the copy. Linked data is never touched."""
    run_id = require_run(run).id
    store.read_run(run_id)  # A record that has since become damaged or newer is left alone.
    store.remove_run(run_id)
    if state.baseline_id() == run_id:
        state.write_baseline_id(None)


def baseline() -> SavedRun | None:
    run_id = state.baseline_id()
    return next((run for run in list_runs().runs if run.id == run_id), None) if run_id else None


def check_baseline() -> None:
    """InputError if a baseline is set and its record cannot be read, for which `baseline` gives None."""
    run_id = state.baseline_id()
    for unreadable in list_runs().unreadable:
        if unreadable.folder.name == run_id:
            raise InputError(unreadable.folder, f"the baseline cannot be read: {unreadable.reason}")


def set_baseline(run: SavedRun | str | None) -> None:
    state.write_baseline_id(None if run is None else store.read_run(require_run(run).id).id)
