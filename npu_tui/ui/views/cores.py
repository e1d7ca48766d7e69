"""View 2: a heat table of blocks, or of launches, by pipe."""

from collections.abc import Iterator, Sequence

import numpy as np
from rich.console import RenderableType
from rich.text import Text
from textual.app import ComposeResult

from npu_tui.analysis.occupancy import SideLoad
from npu_tui.model.capture import Kernel
from npu_tui.model.language import marked
from npu_tui.model.pipes import PIPES
from npu_tui.model.units import in_unit, microseconds, percent
from npu_tui.render.drawing.glyphs import slim_bar
from npu_tui.render.drawing.palette import Palette
from npu_tui.render.kernel.figures import launch_lines, load_title
from npu_tui.ui.session import Session, Subject
from npu_tui.ui.views.view import GoTo, View
from npu_tui.ui.widgets.grid import Grid
from npu_tui.ui.widgets.listing import Cell, Column, Listing
from npu_tui.ui.widgets.pane import Banner
from npu_tui.verdict.result import Location

_SLOW = 1.15
"""A core stands out once it takes this many times the median of its side's working cores."""
_NO_TIMELINE = "No timeline: --aic-metrics=PipeTimeline (A5) or the simulator gives one."
_OVER_100 = "A share can pass 100%, since counters come from separate replays."


def _why_no_rows(kernel: Kernel) -> str:
    if kernel.kind in ("communication", "aicpu", "other"):
        return "This task runs on no AI core, so it has no pipes."
    if kernel.trace and not kernel.trace.has_pipes:
        return "This trace has no pipes. 1 shows its lanes, and the Tasks pane how busy they are."
    return kernel.failure or "There are no counters per core. --aic-metrics=PipeUtilization collects them."


class _Rows:
    """The rows of all sides, those that work first."""

    def __init__(self, loads: Sequence[SideLoad], kernel: Kernel) -> None:
        self.loads, self._kernel = sorted(loads, key=lambda load: load.idle), kernel
        self._firsts = np.cumsum([0, *(len(load.time) for load in self.loads)])
        self._longest = max((float(np.fmax.reduce(load.time, initial=0)) for load in loads), default=0)
        known = [load.time[load.working & np.isfinite(load.time)] for load in self.loads]
        self._medians = [float(np.median(times)) if len(times) else np.nan for times in known]

    def at(self, row: int) -> tuple[SideLoad, int]:
        index = int(self._firsts.searchsorted(row, "right")) - 1
        return self.loads[index], row - int(self._firsts[index])

    def label(self, row: int) -> str:
        load, own = self.at(row)
        return load.labels[own] if load.labels else f"{own + 1} {load.side}"

    def time(self, row: int) -> float:
        load, own = self.at(row)
        return float(load.time[own])

    def share(self, row: int, pipe: str) -> float:
        load, own = self.at(row)
        return 100 * float(load.share[pipe][own]) if pipe in load.share else np.nan

    def standing(self, row: int) -> str:
        load, own = self.at(row)
        if load.idle or not load.working[own]:
            return "idle"
        return "slow" if load.time[own] > _SLOW * self._medians[self.loads.index(load)] else ""

    def _time_bar(self, cell: Cell) -> Text:
        role = {"slow": "critical", "idle": "moderate", "": "faint"}[standing := self.standing(cell.row)]
        fraction = self.time(cell.row) / self._longest if self._longest else 0
        drawn = slim_bar(fraction, max(1, cell.width - 5))
        return Text.assemble(
            (drawn, cell.palette[role]),
            (f" {standing}", f"bold {cell.palette['critical' if standing == 'slow' else 'moderate']}"),
        )

    def _heat(self, cell: Cell, pipe: str) -> Text:
        share, palette = self.share(cell.row, pipe), cell.palette
        text = (f"{share:.0f}% " if share >= 1 else f"{percent(share)} ").rjust(cell.width)
        if not share > 0 or self.standing(cell.row) == "idle":
            return Text(text, palette["faint"])
        # A few steps of colour cost fewer bytes than a scale, and read as well.
        return Text(text, f"{'bold ' * (share >= 80)}on {palette.tint(pipe, min(share, 100) // 10 * 0.055)}")

    def _pipe_column(self, pipe: str) -> Column:
        about = f"{pipe}'s busy time as a share of the row's own time"
        return Column(
            pipe,
            5,
            lambda cell: self._heat(cell, pipe),
            lambda row: self.share(row, pipe),
            about,
            True,
            3,
            pipe,
        )

    def _task_us(self, row: int) -> float:
        durations, own = self._kernel.durations_us, self.at(row)[1]
        return float(durations[own]) if own < len(durations) else np.nan

    def listing(self) -> Listing:
        if not self.loads:
            return Listing((), 0, _why_no_rows(self._kernel))
        first = self.loads[0]
        are_launches = first.rows_are == "launches"
        title = "launch" if are_launches else "core" if first.source == "trace" else "block"
        width = max(len(self.label(int(row) - 1)) for row in self._firsts[1:])
        standing = f"slow is over {_SLOW}x its side's median, idle under 10% of the longest"
        # Without a block count a launch has only its cycles, which are a sum over its cores.
        is_sum = are_launches and first.unit == "cycles"
        time = Column(
            "all cores" if is_sum else "on a core" if are_launches else "time",
            8 if first.unit == "us" else 15,
            lambda cell: in_unit(self.time(cell.row), first.unit),
            self.time,
            "cycles, summed over the cores" if is_sum else "the core's own time",
            right=True,
        )
        task = Column(
            "task",
            8,
            lambda cell: microseconds(self._task_us(cell.row)),
            self._task_us,
            "the launch's duration",
            True,
        )
        working = [load for load in self.loads if not load.idle]
        columns = [
            Column(title, width, lambda cell: self.label(cell.row), self.label, standing),
            task if are_launches else time,
            Column("", 8, self._time_bar, self.time, "time on the cores, against the longest", grow=34),
            *(
                self._pipe_column(pipe)
                for pipe in PIPES
                if any(load.busy_pct.get(pipe, 0) >= 0.05 for load in working)
            ),
            *([time] if are_launches else []),
        ]
        return Listing(columns, int(self._firsts[-1]))


def _shown(subject: Subject) -> list[SideLoad]:
    loads = subject.assessment.stats.loads if subject.assessment else ()
    return [load for load in loads if load.source == loads[0].source]


class CoresView(View):
    ID = "cores"
    TITLE, KEY, HAS_PANES = marked("Cores"), "2", True

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._banner, self._grid = Banner(), Grid()
        self._rows: _Rows | None = None

    def compose(self) -> ComposeResult:
        yield from (self._banner, self._grid)

    @classmethod
    def has_data(cls, subject: Subject) -> bool:
        return bool(_shown(subject))

    def fill(self) -> None:
        kernel, loads, has_timeline = (
            self.subject.kernel,
            _shown(self.subject),
            self.subject.trace is not None,
        )

        def banner(palette: Palette, width: int) -> Iterator[RenderableType]:
            yield from launch_lines(kernel, palette, width) if kernel else ()
            sides = [
                f"{load_title(load)}{', idle' * load.idle}" for load in loads if load.rows_are == "blocks"
            ]
            notes = ["; ".join(sides) + "." if sides else "", "" if has_timeline else _NO_TIMELINE]
            if kernel and kernel.trace and kernel.trace.sampled and loads and loads[0].source == "trace":
                notes.append("The trace samples only some of the cores.")
            if any((share > 1.005).any() for load in loads for share in load.share.values()):
                notes.append(_OVER_100)
            if any(notes):
                yield Text(" ".join(filter(None, notes)), palette["muted"])

        self._banner.show(banner)
        self._rows = _Rows(loads, kernel) if kernel else None
        self._grid.show(self._rows.listing() if self._rows else Listing((), 0, "No kernel ran."))

    def locate(self, location: Location) -> None:
        first = 0
        for load in self._rows.loads if self._rows else ():
            if location.core in load.labels:
                self._grid.go_to(first + load.labels.index(location.core))
            elif location.core is None and load.side == location.side:
                self._grid.go_to(first)
            first += len(load.time)

    def on_grid_chosen(self, event: Grid.Chosen) -> None:
        if self._rows and self._rows.loads[0].source == "trace":
            self.post_message(GoTo(Location("timeline", core=self._rows.label(event.row))))
