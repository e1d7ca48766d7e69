"""View 2: a heat table of blocks, or of launches, by pipe."""

from collections.abc import Iterator, Sequence

import numpy as np
from rich.console import RenderableType
from rich.text import Text
from textual.app import ComposeResult

from npu_tui.analysis.occupancy import SideLoad
from npu_tui.analysis.operands.core_totals import core_totals
from npu_tui.model.arrays import highest
from npu_tui.model.capture import Kernel
from npu_tui.model.language import in_sequence, marked, tr
from npu_tui.model.pipes import PIPES
from npu_tui.model.units import in_unit, microseconds, percent
from npu_tui.render.drawing.glyphs import slim_bar
from npu_tui.render.drawing.palette import Palette
from npu_tui.render.kernel.figures import launch_lines, load_title
from npu_tui.ui.session import Session, Subject
from npu_tui.ui.views.core_tables import tabled_cores_listing
from npu_tui.ui.views.view import GoTo, View
from npu_tui.ui.widgets.grid import Grid
from npu_tui.ui.widgets.listing import Cell, Column, Listing
from npu_tui.ui.widgets.pane import Banner
from npu_tui.verdict.result import Location

_SLOW = 1.15
"""A core stands out once it takes this many times the median of its side's working cores."""
_STANDINGS = {"slow": (marked("slow"), "critical"), "idle": (marked("idle"), "moderate"), "": ("", "faint")}
"""The word beside a row's bar, and the colour of both."""


def _why_no_rows(kernel: Kernel) -> str:
    if not kernel.runs_on_cores:
        return tr("This task runs on no AI core, so it has no pipes.")
    if kernel.trace and not kernel.trace.has_pipes:
        return tr("This trace has no pipes. 1 shows its lanes, and the Tasks pane how busy they are.")
    if kernel.counters and (reason := kernel.counters.distrust):
        return tr("No pipe is shown: {reason}. Tables has the counters as written.", reason=reason)
    return kernel.failure or tr(
        "There are no counters per core. --aic-metrics=PipeUtilization collects them."
    )


def _notes(subject: Subject, loads: Sequence[SideLoad]) -> Iterator[str]:
    for load in loads:
        if load.rows_are == "blocks" and load.idle:
            yield tr("{cores}: idle.", cores=load_title(load))
        elif load.rows_are == "blocks":
            yield tr("{clause}.", clause=load_title(load))
    if subject.trace is None:
        yield tr("No timeline: --aic-metrics=PipeTimeline (A5) or the simulator gives one.")
    elif subject.trace.sampled and loads and loads[0].source == "trace":
        yield tr("The trace samples only some of the cores.")
    if any((share > 1.005).any() for load in loads for share in load.share.values()):
        yield tr("A share can pass 100%, since counters come from separate replays.")


class _Rows:
    """The rows of all sides, those that work first."""

    def __init__(self, loads: Sequence[SideLoad], kernel: Kernel) -> None:
        self.loads, self._kernel = sorted(loads, key=lambda load: load.idle), kernel
        self._firsts = np.cumsum([0, *(len(load.time) for load in self.loads)])
        self._longest = max((highest(load.time) for load in loads), default=0)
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
        word, role = _STANDINGS[self.standing(cell.row)]
        fraction = self.time(cell.row) / self._longest if self._longest else 0
        drawn = slim_bar(fraction, max(1, cell.width - 5))
        return Text.assemble((drawn, cell.palette[role]), (f" {tr(word)}", f"bold {cell.palette[role]}"))

    def _heat(self, cell: Cell, pipe: str) -> Text:
        share, palette = self.share(cell.row, pipe), cell.palette
        text = (f"{share:.0f}% " if share >= 1 else f"{percent(share)} ").rjust(cell.width)
        if not share > 0 or self.standing(cell.row) == "idle":
            return Text(text, palette["faint"])
        # A few steps of colour cost fewer bytes than a scale, and read as well.
        background = f"on {palette.tint(pipe, min(share, 100) // 10 * 0.055)}"
        return Text(text, f"bold {background}" if share >= 80 else background)

    def _pipe_column(self, pipe: str) -> Column:
        return Column(
            pipe,
            5,
            lambda cell: self._heat(cell, pipe),
            lambda row: self.share(row, pipe),
            help=tr("{pipe}'s busy time as a share of the row's own time", pipe=pipe),
            right=True,
            grow=3,
            role=pipe,
        )

    def _task_us(self, row: int) -> float:
        durations, own = self._kernel.durations_us, self.at(row)[1]
        return float(durations[own]) if own < len(durations) else np.nan

    def _label_column(self) -> Column:
        first = self.loads[0]
        if first.rows_are == "launches":
            title = tr("launch")
        elif first.source == "trace":
            title = tr("core")
        else:
            title = tr("block")
        return Column(
            title,
            max(len(self.label(int(row) - 1)) for row in self._firsts[1:]),
            lambda cell: self.label(cell.row),
            self.label,
            help=tr("slow is over {ratio}x its side's median, idle under 10% of the longest", ratio=_SLOW),
        )

    def _time_column(self) -> Column:
        first = self.loads[0]
        title, about = tr("time"), tr("the core's own time")
        if first.rows_are == "launches" and first.unit == "cycles":
            # Without a block count a launch has only its cycles.
            title, about = tr("all cores"), tr("cycles, summed over the cores")
        elif first.rows_are == "launches":
            title = tr("on a core")
        return Column(
            title,
            8 if first.unit == "us" else 15,
            lambda cell: in_unit(self.time(cell.row), first.unit),
            self.time,
            help=about,
            right=True,
        )

    def _task_column(self) -> Column:
        return Column(
            tr("task"),
            8,
            lambda cell: microseconds(self._task_us(cell.row)),
            self._task_us,
            help=tr("the launch's duration"),
            right=True,
        )

    def listing(self) -> Listing:
        if not self.loads:
            return Listing((), 0, _why_no_rows(self._kernel))
        working = [load for load in self.loads if not load.idle]
        used = [pipe for pipe in PIPES if any(load.busy_pct.get(pipe, 0) >= 0.05 for load in working)]
        bar = Column("", 8, self._time_bar, self.time, tr("time on the cores, against the longest"), grow=34)
        middle = [bar, *map(self._pipe_column, used)]
        if self.loads[0].rows_are == "launches":
            columns = [self._task_column(), *middle, self._time_column()]
        else:
            columns = [self._time_column(), *middle]
        return Listing([self._label_column(), *columns], int(self._firsts[-1]))


def _shown(subject: Subject) -> list[SideLoad]:
    loads = subject.assessment.stats.loads if subject.assessment else ()
    return [load for load in loads if load.source == loads[0].source]


def _has_only_tables(kernel: Kernel | None) -> bool:
    """Whether cores that work are in no trace and no counters."""
    if kernel is None or kernel.counters or not kernel.instructions:
        return False
    return bool(kernel.untraced_cores) or kernel.trace is None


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
        return bool(_shown(subject)) or _has_only_tables(subject.kernel)

    def fill(self) -> None:
        subject = self.subject
        kernel, loads = subject.kernel, _shown(subject)
        if kernel and _has_only_tables(kernel):
            self._rows = None
            self._banner.show_message(tr("From the simulator's tables, since working cores have no trace."))
            self._grid.show(tabled_cores_listing(core_totals(kernel)))
            return

        def banner(palette: Palette, width: int) -> Iterator[RenderableType]:
            if kernel:
                yield from launch_lines(kernel, palette, width)
            if notes := in_sequence(_notes(subject, loads)):
                yield Text(notes, palette["muted"])

        self._banner.show(banner)
        if kernel:
            self._rows = _Rows(loads, kernel)
            self._grid.show(self._rows.listing())
        else:
            self._rows = None
            self._grid.show(Listing((), 0, tr("No kernel ran.")))
        if self.evidence and self.evidence.core:
            self.locate(self.evidence)

    def locate(self, location: Location) -> None:
        if self._rows is None:
            return
        first = 0
        for load in self._rows.loads:
            if location.core in load.labels:
                self._grid.go_to(first + load.labels.index(location.core))
            elif location.core is None and load.side == location.side:
                self._grid.go_to(first)
            first += len(load.time)

    def on_grid_chosen(self, event: Grid.Chosen) -> None:
        if self._rows and self._rows.loads[0].source == "trace":
            self.post_message(GoTo(Location("timeline", core=self._rows.label(event.row))))
