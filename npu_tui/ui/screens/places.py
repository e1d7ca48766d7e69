"""The rows of the open screen: saved runs, recent paths, and the captures found under the working folder."""

import os
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rich.text import Text

from npu_tui.model.errors import Cancelled, NpuTuiError
from npu_tui.model.found import Found
from npu_tui.model.text import printable
from npu_tui.render.runs import summary_cells
from npu_tui.service import runs
from npu_tui.service.reading import find_captures
from npu_tui.ui.jobs import Job
from npu_tui.ui.widgets.listing import Cell, Column, Listing, shortened

_SUMMARISED_UP_TO_BYTES = 32 << 20
_MOST_SUMMARISED = 200


@dataclass(eq=False)
class Place:
    path: str
    """What opens it: a path, or a saved run's id."""
    kind: str
    time: float
    run: runs.SavedRun | None = None
    summary: runs.Summary | None = None
    remark: str = ""
    """Shown where the headline would be."""
    is_baseline: bool = False

    @property
    def name(self) -> str:
        if self.run:
            return self.run.name
        inside = os.path.relpath(self.path)
        return printable(self.path if inside.startswith("..") else inside)


def saved_places() -> list[Place]:
    listed, baseline = runs.list_runs(), runs.baseline()
    return [
        *(
            Place(
                run.id,
                "saved",
                run.saved.timestamp(),
                run,
                run.summary,
                "",
                run.id == (baseline and baseline.id),
            )
            for run in listed.runs
        ),
        *(Place(str(each.folder), "damaged", 0, remark=printable(each.reason)) for each in listed.unreadable),
    ]


def find_places(
    job: Job, folder: str, add: Callable[[list[Place]], None], changed: Callable[[], None]
) -> str:
    """In a worker: sends the places, then their summaries. Returns what the search has to say of itself."""
    recent = [Place(str(path), "recent", _modified(str(path))) for path in runs.recent_paths()]
    job.send(add, recent)
    discovery, workspace = find_captures(folder, **job.watch), str(runs.workspace_folder())
    # A recent path that leads to just one capture stands for it.
    below = [[each.path for each in discovery.found if _leads_to(place.path, each)] for place in recent]
    known = {paths[0] for paths in below if len(paths) == 1}
    found = [
        Place(each.path, "found", each.modified)
        for each in sorted(discovery.found, key=lambda each: -each.modified)
        if each.path not in known and not each.path.startswith(workspace + os.sep)
    ]
    job.send(add, found)
    sizes = {each.path: each.size for each in discovery.found}
    for index, place in enumerate((recent + found)[:_MOST_SUMMARISED]):
        job.stage, job.fraction = "Reading the captures", index / min(len(recent + found), _MOST_SUMMARISED)
        try:
            size = sizes.get(place.path) or sum(
                each.size for each in find_captures(place.path, cancel=job.cancel).found
            )
            if size > _SUMMARISED_UP_TO_BYTES:
                place.remark = "large: open it to see"
            else:
                place.summary = runs.summarise(place.path, cancel=job.cancel)
        except Cancelled:
            raise
        except NpuTuiError as error:
            place.remark = printable(getattr(error, "reason", str(error)))
        job.send(changed)
    return " ".join(warning.message for warning in discovery.warnings)


def _leads_to(path: str, found: Found) -> bool:
    return any(f"{each}/".startswith(path.rstrip("/") + "/") for each in (found.path, *found.files))


def _modified(path: str) -> float:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0


def _age(moment: float) -> str:
    seconds = max(0.0, time.time() - moment)
    size, unit = next(
        each for each in ((86400, "d"), (3600, "h"), (60, "min"), (0, "")) if seconds >= each[0]
    )
    return "" if not moment else f"{seconds // size:.0f} {unit}" if size else "now"


def listing_of(places: Sequence[Place], selected: set[str], empty: str) -> Listing:
    def name(cell: Cell) -> Text:
        place, palette = places[cell.row], cell.palette
        marks = Text.assemble(
            ("✓ " * (place.path in selected), f"bold {palette['good']}"),
            ("* " * bool(place.run and place.run.starred), palette["moderate"]),
        )
        # A profiler's stamp is the least telling part of a path.
        name, room = place.name, cell.width - len(marks)
        name = name if len(name) <= room else re.sub(r"(?<=/)((?:OP)?PROF)_\d+_\w+$", r"\1…", name)
        return marks + Text(shortened(name, room), "bold" if place.run else "")

    def kind(cell: Cell) -> Text:
        place = places[cell.row]
        role = "accent" if place.is_baseline else "critical" if place.kind == "damaged" else "muted"
        return Text("baseline" if place.is_baseline else place.kind, cell.palette[role])

    def told(index: int) -> Callable[[Cell], str]:
        def draw(cell: Cell) -> str:
            place = places[cell.row]
            return summary_cells(place.summary)[index] if place.summary else place.remark * (index == 3)

        return draw

    def duration(row: int) -> float | None:
        summary = places[row].summary
        return summary.duration_us if summary else None

    columns = [
        Column("run or path", 20, name, lambda row: places[row].name, "Enter opens it", grow=30),
        Column("kind", 8, kind),
        Column("age", 6, lambda cell: _age(places[cell.row].time), lambda row: places[row].time, right=True),
        Column("kernel", 13, told(0), grow=14),
        Column("duration", 9, told(2), duration, right=True),
        Column("verdict", 14, told(3), grow=44),
        Column("chip", 16, told(1)),
    ]
    return Listing(columns, len(places), empty)
