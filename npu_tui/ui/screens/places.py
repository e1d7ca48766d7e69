"""The rows of the open screen: saved runs, unsaved collections, recent paths and captures nearby."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from rich.text import Text

from npu_tui.model.abbreviation import shorten_names
from npu_tui.model.errors import Cancelled, NpuTuiError
from npu_tui.model.found import Found
from npu_tui.model.language import in_sequence, marked, tr
from npu_tui.model.text import printable
from npu_tui.render.runs import FAILURES, STATES, summary_cells, sweep_remark, unsaved_remark
from npu_tui.service.collect import unfinished
from npu_tui.service.runs import saved_runs
from npu_tui.service.runs.listing import SweepRow, with_sweeps_folded
from npu_tui.service.runs.reading import find_captures
from npu_tui.ui.widgets.listing import Cell, Column, Listing
from npu_tui.ui.workers import Worker
from npu_tui.workspace.collection_folders import CollectionFolder

_SUMMARISED_UP_TO_BYTES = 32 << 20
_MOST_SUMMARISED = 200
_KINDS = {
    "saved": (marked("saved"), "muted"),
    "sweep": (marked("sweep"), "accent"),
    "recent": (marked("recent"), "muted"),
    "found": (marked("found"), "muted"),
    "damaged": (marked("damaged"), "critical"),
}
_AGES = ((86400, marked("{count} d")), (3600, marked("{count} h")), (60, marked("{count} min")))


@dataclass(eq=False)
class Place:
    path: str
    """What opens it: a path, or a saved run's id. A sweep's id only names its row."""
    kind: Literal["saved", "sweep", "unsaved", "recent", "found", "damaged"]
    time: float
    run: saved_runs.SavedRun | None = None
    summary: saved_runs.Summary | None = None
    remark: str = ""
    """Shown where the headline would be."""
    is_baseline: bool = False
    left: CollectionFolder | None = None
    sweep: SweepRow | None = None

    @property
    def name(self) -> str:
        if self.run:
            return self.run.name
        if self.sweep:
            return printable(self.sweep.name)
        if self.left:
            return printable(self.left.title or self.left.id)
        inside = os.path.relpath(self.path)
        return printable(self.path if inside.startswith("..") else inside)

    @property
    def kernel(self) -> str:
        summary = self.sweep.runs[0].summary if self.sweep else self.summary
        return summary_cells(summary)[0] if summary else ""

    @property
    def runs(self) -> list[saved_runs.SavedRun]:
        if self.sweep:
            return self.sweep.runs
        return [self.run] if self.run else []

    @property
    def badge(self) -> tuple[str, str]:
        """A `marked` word, and its colour."""
        if self.left:
            return STATES[self.left.state]
        return (marked("baseline"), "accent") if self.is_baseline else _KINDS[self.kind]


def saved_places() -> list[Place]:
    listed, baseline = saved_runs.list_runs(), saved_runs.baseline()
    baseline_id = baseline.id if baseline else None
    saved = [_saved_place(row, baseline_id) for row in with_sweeps_folded(listed.runs, baseline_id)]
    damaged = [
        Place(str(each.folder), "damaged", 0, remark=printable(each.reason)) for each in listed.unreadable
    ]
    return [*saved, *filter(None, map(_unsaved_place, unfinished.list_unsaved())), *damaged]


def _saved_place(row: saved_runs.SavedRun | SweepRow, baseline_id: str | None) -> Place:
    if isinstance(row, SweepRow):
        return Place(row.id, "sweep", row.runs[0].saved.timestamp(), remark=sweep_remark(row), sweep=row)
    return Place(row.id, "saved", row.saved.timestamp(), row, row.summary, is_baseline=row.id == baseline_id)


def _unsaved_place(left: CollectionFolder) -> Place | None:
    """One that has only a log to show is left to `npu-tui runs`."""
    data = left.folder if left.state == "running" else left.data()
    if data is None:
        return None
    return Place(str(data), "unsaved", left.started.timestamp(), remark=unsaved_remark(left), left=left)


def find_places(
    worker: Worker, folder: str, add: Callable[[list[Place]], None], changed: Callable[[], None]
) -> str:
    """In a worker: sends the places, then their summaries. Returns what the search has to say of itself."""
    recent = [Place(str(path), "recent", _modified(str(path))) for path in saved_runs.recent_paths()]
    worker.send(add, recent)
    discovery, workspace = find_captures(folder, monitor=worker.monitor), str(saved_runs.workspace_folder())
    # A recent path that leads to just one capture stands for it.
    below = [[each.path for each in discovery.found if _leads_to(place.path, each)] for place in recent]
    known = {paths[0] for paths in below if len(paths) == 1}
    found = [
        Place(each.path, "found", each.modified)
        for each in sorted(discovery.found, key=lambda each: -each.modified)
        if each.path not in known and not each.path.startswith(workspace + os.sep)
    ]
    worker.send(add, found)
    sizes = {each.path: each.size for each in discovery.found}
    for index, place in enumerate((recent + found)[:_MOST_SUMMARISED]):
        worker.stage, worker.fraction = (
            tr("Reading the captures"),
            index / min(len(recent + found), _MOST_SUMMARISED),
        )
        try:
            size = sizes.get(place.path) or sum(
                each.size for each in find_captures(place.path, monitor=worker.monitor).found
            )
            if size > _SUMMARISED_UP_TO_BYTES:
                place.remark = tr("large: open it to see")
            else:
                place.summary = saved_runs.summarise(place.path, monitor=worker.monitor)
        except Cancelled:
            raise
        except NpuTuiError as error:
            place.remark = printable(getattr(error, "reason", str(error)))
        worker.send(changed)
    return in_sequence(warning.message for warning in discovery.warnings)


def _leads_to(path: str, found: Found) -> bool:
    return any(f"{each}/".startswith(path.rstrip("/") + "/") for each in (found.path, *found.files))


def _modified(path: str) -> float:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0


def _age(moment: float) -> str:
    seconds = time.time() - moment
    for size, words in _AGES if moment else ():
        if seconds >= size:
            return tr(words, count=int(seconds // size))
    return tr("now") if moment else ""


def summary_line(place: Place) -> str:
    if place.summary is None:
        return place.remark
    return "   ".join(summary_cells(place.summary))


def detail_line(place: Place) -> str:
    """What can be done with it, or else its conditions and where it is."""
    if place.left and place.left.state == "running":
        return tr("enter follows it")
    if place.left:
        return tr("enter opens its data, i saves it, d deletes it")
    if place.sweep:
        return tr("enter opens its results")
    if place.run is None:
        return place.path
    conditions = [f"{name}={value}" for name, value in (place.run.values | place.run.conditions).items()]
    return "  ".join((*conditions, place.run.source))


def listing_of(places: Sequence[Place], selected: set[str], empty: str) -> Listing:
    names = [place.name for place in places]
    kernels = [place.kernel for place in places]

    def name(cell: Cell) -> Text:
        place, text = places[cell.row], Text()
        if place.path in selected:
            text.append("✓ ", f"bold {cell.palette['good']}")
        if place.run and place.run.starred:
            text.append("* ", cell.palette["moderate"])
        return text.append(
            shorten_names(names, cell.width - text.cell_len)[cell.row],
            "bold" if place.run or place.sweep else "",
        )

    def kind(cell: Cell) -> Text:
        word, role = places[cell.row].badge
        return Text(tr(word), cell.palette[role])

    def told(index: int) -> Callable[[Cell], str]:
        def draw(cell: Cell) -> str:
            summary = places[cell.row].summary
            return summary_cells(summary)[index] if summary else ""

        return draw

    def verdict(cell: Cell) -> Text | str:
        place = places[cell.row]
        if place.run and place.run.failure:
            return Text(tr(FAILURES[place.run.failure.kind]), cell.palette["critical"])
        return told(3)(cell) or place.remark

    def duration(row: int) -> float | None:
        summary = places[row].summary
        return summary.duration_us if summary else None

    columns = [
        Column(tr("run or path"), 20, name, lambda row: names[row], tr("Enter opens it"), grow=30),
        Column(tr("kind"), 9, kind),
        Column(
            tr("age"), 6, lambda cell: _age(places[cell.row].time), lambda row: places[row].time, right=True
        ),
        Column(tr("kernel"), 13, lambda cell: shorten_names(kernels, cell.width)[cell.row], grow=14),
        Column(tr("duration"), 9, told(2), duration, right=True),
        Column(tr("verdict"), 13, verdict, grow=45),
        Column(tr("chip"), 16, told(1)),
    ]
    return Listing(columns, len(places), empty)
