"""Collections that are running or left no run: listing them, and keeping or deleting their data."""

from collections.abc import Mapping

from msgspec.structs import replace

from npu_tui.model.errors import InputError, UsageError
from npu_tui.model.language import marked, tr
from npu_tui.model.progress import UNWATCHED, Monitor
from npu_tui.model.recipe import CollectFailure
from npu_tui.model.warnings import CaptureWarning
from npu_tui.service.runs.importing import free_label, import_run
from npu_tui.workspace import collection_folders, store
from npu_tui.workspace.collection_folders import CollectionFolder
from npu_tui.workspace.record import RunOrigin, SavedRun

_PARTIAL = marked("The collection did not reach its end, so its data may be partial.")


def list_unsaved() -> list[CollectionFolder]:
    """Newest first. One that has finished is listed until someone has been told so."""

    def is_listed(each: CollectionFolder) -> bool:
        if each.state == "running":  # With no record, it is a batch of cases, or a caller of the API.
            return each.record is not None
        return not (each.state == "finished" and each.is_seen)

    return list(filter(is_listed, collection_folders.read_folders()))


def find_unsaved(name: str) -> CollectionFolder | None:
    return next((each for each in collection_folders.read_folders() if each.id == name), None)


def running_collection(name: str | None) -> CollectionFolder:
    """The collection of this id or label. With no name, the only one that is running."""
    collections = [each for each in collection_folders.read_folders() if each.record]
    if name is not None:
        if collection := next(
            (collection for collection in collections if name in (collection.id, collection.title)), None
        ):
            return collection
        raise UsageError(tr("no collection is called {name}; `npu-tui runs` lists them", name=repr(name)))
    running = [collection for collection in collections if collection.state == "running"]
    if len(running) > 1:
        raise UsageError(
            tr(
                "several collections are running; name one: {ids}",
                ids=", ".join(collection.id for collection in running),
            )
        )
    if not running:
        raise UsageError(tr("no collection is running"))
    return running[0]


def import_unsaved(
    left: CollectionFolder,
    *,
    label: str | None = None,
    conditions: Mapping[str, str] | None = None,
    origin: RunOrigin | None = None,
    monitor: Monitor = UNWATCHED,
) -> SavedRun:
    """Its data becomes a run, with its recipe and its log, and is then no longer listed."""
    data, record, log = _ended(left).data(), left.record, left.folder / store.LOG
    if data is None:
        raise InputError(left.folder, tr("this collection left no data"))
    run = import_run(
        data,
        label=label or (record and record.label and free_label(record.label)) or None,
        recipe=record.recipe if record else None,
        warnings=[CaptureWarning("stopped", _PARTIAL)],
        conditions=conditions,
        origin=replace(origin or RunOrigin(), failure=CollectFailure("profiler", _PARTIAL)),
        log=log,
        monitor=monitor,
    )
    collection_folders.remove_folder(left.folder)
    return run


def delete_unsaved(left: CollectionFolder) -> None:
    collection_folders.remove_folder(_ended(left).folder)


def _ended(left: CollectionFolder) -> CollectionFolder:
    if collection_folders.read_folder(left.folder).state == "running":
        raise UsageError(tr("collection {id} is still running: stop it first", id=left.id))
    return left
