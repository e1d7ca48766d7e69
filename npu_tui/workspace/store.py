"""The saved runs: one folder each, named by its id."""

import itertools
import os
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path, PurePath

from msgspec.structs import replace

from npu_tui.model.errors import InputError, UsageError
from npu_tui.model.language import tr
from npu_tui.model.progress import Monitor
from npu_tui.model.secrets import Secrets, masked_variables
from npu_tui.model.warnings import distinct
from npu_tui.workspace.contents import changed_files, copy_files
from npu_tui.workspace.disk import locked, read_document, staging, workspace_folder, write_document
from npu_tui.workspace.record import RunList, SavedRun, UnreadableRun

RECORD = "run.json"
LOG = "collect.log"
EDIT = "edit.diff"
SOURCE = "source.json"
BESIDE = (LOG, EDIT, SOURCE)
_ID_DIGITS = 8

_records: dict[str, tuple[object, SavedRun]] = {}
"""By path, with the state that the file had. A sweep lists the runs at each of its trials."""


def run_folder(run_id: str) -> Path:
    return workspace_folder() / "runs" / run_id


def folder_of(run: SavedRun) -> Path:
    """Holds its log, its edit and its source."""
    return Path(run.unpacked_in) if run.unpacked_in else run_folder(run.id)


def data_root(run: SavedRun) -> Path:
    """The file or folder that opens as this run."""
    return Path(run.source) if run.copy is None else folder_of(run) / run.copy


def read_run(run_id: str) -> SavedRun:
    # The folder decides, so a run that was copied by hand never writes into its original.
    return replace(read_record(run_folder(run_id) / RECORD), id=run_id, unpacked_in=None)


def read_record(path: Path) -> SavedRun:
    run = read_document(path, SavedRun)
    inside = [PurePath(each) for each in (run.copy or ".", *run.captures, *(file.path for file in run.files))]
    if "\0" in f"{run.source}{''.join(map(str, inside))}" or any(
        each.is_absolute() or ".." in each.parts for each in inside
    ):
        raise InputError(path, tr("damaged: it names a file outside the run"))
    return _masked(run)


def _masked(run: SavedRun) -> SavedRun:
    """Runs of 0.2 were stored with their secrets. The recipe stays as it is, to be run again."""
    mask = Secrets([run.recipe]).mask
    return replace(
        run,
        provenance={name: mask(text) for name, text in run.provenance.items()},
        conditions=masked_variables(run.conditions),
        warnings=tuple(replace(warning, message=mask(warning.message)) for warning in run.warnings),
        failure=run.failure and replace(run.failure, reason=mask(run.failure.reason)),
    )


def read_runs() -> RunList:
    folder = workspace_folder() / "runs"
    try:
        ids = sorted(entry.name for entry in os.scandir(folder) if entry.is_dir())
    except FileNotFoundError:
        return RunList()
    except OSError as error:
        return RunList(unreadable=(UnreadableRun(folder, error.strerror or str(error)),))
    runs, unreadable, prefix = [], [], str(folder)
    for run_id in ids:
        try:
            runs.append(_remembered_run(f"{prefix}/{run_id}/{RECORD}", run_id))
        except InputError as error:
            if os.path.lexists(folder / run_id):  # Else another instance has just deleted it.
                unreadable.append(UnreadableRun(folder / run_id, f"{RECORD}: {error.reason}"))
    return RunList(tuple(sorted(runs, key=lambda run: run.saved, reverse=True)), tuple(unreadable))


def _remembered_run(path: str, run_id: str) -> SavedRun:
    try:
        status = os.stat(path)
    except OSError:
        return read_run(run_id)
    state = status.st_ino, status.st_size, status.st_ctime_ns
    if path not in _records or _records[path][0] != state:
        _records[path] = state, read_run(run_id)
    return _records[path][1]


def check_label_is_free(label: str | None, digest: str, listed: RunList) -> None:
    owner = listed.find(label) if label else None
    if owner is not None and owner.digest != digest:
        raise UsageError(
            tr(
                "{label} already names run {id}: choose another label, or rename that run",
                label=repr(label),
                id=owner.id,
            )
        )


def change_run(run_id: str, change: Callable[[SavedRun], SavedRun]) -> SavedRun:
    """Applies `change` to the record as it is now, so that another instance's changes stay."""
    if os.path.isabs(run_id):
        raise UsageError(tr("a packed run cannot be changed: import it first"))
    with locked():
        run = change(read_run(run_id))
        write_document(run_folder(run_id) / RECORD, run)
    return run


def remove_run(run_id: str) -> None:
    with staging() as stage, locked():
        run_folder(run_id).rename(stage / "deleted")


def save_run(
    draft: SavedRun, earlier: RunList, *, link: bool, beside: Mapping[str, bytes], monitor: Monitor
) -> SavedRun:
    """Saves a run whose files lie at `draft.source`, or adds to the run that has the same data.

    `earlier` is a recent `read_runs()`. `beside` holds the files that go beside its record, by name.
    """
    known = earlier.with_digest(draft.digest)
    # A sound copy is never given up, and a link is replaced by what is asked for now.
    has_copy = known and not known.linked and not changed_files(data_root(known), known.files, monitor)
    with staging() as stage:
        staged = stage / "run"
        staged.mkdir()
        if not link and not has_copy:
            draft = _copied(draft, staged, monitor)
        for name, content in beside.items():
            (staged / name).write_bytes(content)
        monitor.check()
        with locked():
            listed = read_runs()
            check_label_is_free(draft.label, draft.digest, listed)
            current = listed.with_digest(draft.digest)
            if current is None and has_copy and not link:
                raise InputError(draft.source, tr("its run was deleted during the import; import it again"))
            if current is None:
                return _publish(draft, staged, listed)
            keep_data = not current.linked and (
                link or has_copy or known is None or current.copy != known.copy
            )
            return _merge(current, draft, staged, keep_data=bool(keep_data))


def _copied(draft: SavedRun, staged: Path, monitor: Monitor) -> SavedRun:
    # Readers take the format, and sometimes the kernel's name, from the root's name.
    copy = f"data/{Path(draft.source).name or 'root'}"
    return replace(
        draft, copy=copy, files=copy_files(Path(draft.source), staged / copy, draft.files, monitor)
    )


def _publish(draft: SavedRun, staged: Path, listed: RunList) -> SavedRun:
    short = draft.digest[:_ID_DIGITS]
    ids = itertools.chain([short], (f"{short}-{number}" for number in itertools.count(2)))
    run_id = next(each for each in ids if not os.path.lexists(run_folder(each)) and not listed.find(each))
    run = replace(draft, id=run_id)
    write_document(staged / RECORD, run)
    run_folder(run_id).parent.mkdir(exist_ok=True)
    staged.rename(run_folder(run_id))
    return run


def _collected_again(run: SavedRun, draft: SavedRun) -> SavedRun:
    """A simulator gives the same data again. How the latest collection went is what holds."""
    outcome = ("check_passed", "failure", "repeats", "edit", "isolation", "project", "packed_on")
    return replace(run, warnings=draft.warnings, **{name: getattr(draft, name) for name in outcome})


def _merge(current: SavedRun, draft: SavedRun, staged: Path, *, keep_data: bool) -> SavedRun:
    folder, label = run_folder(current.id), draft.label or current.label
    run = replace(
        current,
        label=label,
        aliases=tuple(name for name in current.names[1:] if name != label),
        summary=draft.summary if draft.recipe or not current.recipe else current.summary,
        recipe=draft.recipe or current.recipe,
        provenance=current.provenance | draft.provenance,
        conditions=current.conditions | draft.conditions,
        warnings=distinct(current.warnings + draft.warnings),
        tensors=draft.tensors or current.tensors,
        case_tensors=draft.case_tensors or current.case_tensors,
        op=draft.op or current.op,
        notes=tuple(dict.fromkeys(current.notes + draft.notes)),
    )
    if draft.recipe:
        run = _collected_again(run, draft)
    if not keep_data:
        run = replace(run, source=draft.source, copy=draft.copy, captures=draft.captures, files=draft.files)
        if draft.copy is not None:
            top, _, root_name = draft.copy.partition("/")
            fresh = f"data-{uuid.uuid4().hex[:8]}"
            (staged / top).rename(folder / fresh)
            run = replace(run, copy=f"{fresh}/{root_name}")
    for name in BESIDE:
        if (staged / name).exists():
            (staged / name).replace(folder / name)
        elif draft.recipe and name != LOG:  # It is of the earlier collection.
            (folder / name).unlink(missing_ok=True)
    write_document(folder / RECORD, run)
    if not keep_data:
        for old in folder.glob("data*"):
            if old.name != (run.copy or "").partition("/")[0]:
                old.rename(staged / f"old-{old.name}")
    return run
