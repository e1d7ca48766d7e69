"""What a collection gives the explorer to show, while it runs and at its end. It is made in a worker."""

from collections.abc import Callable
from typing import Any, NamedTuple

from npu_tui.model.errors import CollectionError
from npu_tui.model.language import tr
from npu_tui.service.collect import run as collect
from npu_tui.service.collect.background import result_of
from npu_tui.service.collect.sweep import outcome
from npu_tui.service.collect.sweep import run as sweeping
from npu_tui.service.compare.results import ResultEntry
from npu_tui.workspace.collection_folders import CollectionFolder

_ON_RESULTS = {"resume_at": (None, "results")}


class Opening(NamedTuple):
    """The arguments of the application's `open_paths`."""

    path: str
    choices: dict[str, Any]


class SweepTable(NamedTuple):
    """A sweep as far as it has come, for Results."""

    sweep: str
    entries: list[ResultEntry]
    reference: str | None
    progress: tuple[float, str] | None
    first: Opening | None
    """Of its first saved trial."""


def sweep_table(collection: CollectionFolder) -> SweepTable | None:
    """None for a collection that is no sweep."""
    record = sweeping.sweep_of(collection)
    if record is None:
        return None
    entries, against = outcome.sweep_entries(record), outcome.baseline_variant(record)
    timed = [entry for entry in entries if entry.runs]
    progress = None
    if collection.state == "running":
        progress = (collection.progress.fraction or 0, collection.progress.stage)
    return SweepTable(
        record.id,
        entries,
        against if any(entry.variant == against for entry in timed) else None,
        progress,
        Opening(timed[0].target, _ON_RESULTS) if timed else None,
    )


def _collected(collection: CollectionFolder) -> Opening:
    collected = result_of(collection, collect.Collected)
    against = collected.against and collected.against.id
    return Opening(collected.run.id, {"on_first_kernel": True, "compare_with": against})


def _swept(collection: CollectionFolder) -> Opening:
    result_of(collection, type(None))
    record = sweeping.sweep_of(collection)
    results = outcome.sweep_results(record) if record else None
    places = {each.variant: index for index, each in enumerate(results.standings)} if results else {}
    rows = sorted(results.rows if results else (), key=lambda row: places.get(row.variant, len(places)))
    if saved := next((row for row in rows if row.entry.runs and row.entry.values), None):
        return Opening(saved.entry.target, _ON_RESULTS)
    raise CollectionError(
        tr("every setting failed. The first: {reason}", reason=rows[0].reason if rows else "?")
    )


_OPENINGS: dict[str, Callable[[CollectionFolder], Opening]] = {
    collect.KIND: _collected,
    sweeping.KIND: _swept,
}


def opening_of(collection: CollectionFolder) -> Opening | None:
    """Of a collection that has ended. It raises the error of one that failed."""
    if opening := _OPENINGS.get(collection.record.kind if collection.record else ""):
        return opening(collection)
    result_of(collection, object)
    return None
