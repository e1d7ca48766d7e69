"""The kernel list, under the run's split where the capture is a whole application's."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from rich.console import RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.message import Message

from npu_tui.analysis.launch_groups import LaunchGroup
from npu_tui.analysis.occupancy import counter_loads
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.language import marked
from npu_tui.model.text import counted, printable
from npu_tui.model.units import UNKNOWN, microseconds, percent
from npu_tui.render.application.kernel_table import busiest_pipe, share_pct, total_us
from npu_tui.render.application.report import split_lines
from npu_tui.render.drawing.glyphs import slim_bar
from npu_tui.render.drawing.palette import Palette
from npu_tui.render.kernel.figures import spread_pct
from npu_tui.ui.keys import bindings
from npu_tui.ui.session import Session
from npu_tui.ui.views.view import View
from npu_tui.ui.widgets.grid import Grid
from npu_tui.ui.widgets.listing import Cell, Column, Listing, shortened
from npu_tui.ui.widgets.pane import Banner

_FLAGS = {"collection_failed": "failed", "near_empty": "near-empty", "counters_implausible": "corrupt"}


def _listing(kernels: list[tuple[Capture, Kernel]]) -> Listing:
    total = cache(total_us)

    def kernel(row: int) -> Kernel:
        return kernels[row][1]

    def share(row: int) -> float | None:
        return share_pct(LaunchGroup(kernels[row][0], [kernel(row)]), total(kernels[row][0]))

    def share_cell(cell: Cell) -> Text:
        value = share(cell.row)
        return Text.assemble(
            f"{UNKNOWN:>6} " if value is None else f"{value:5.1f}% ",
            (slim_bar((value or 0) / 100, cell.width - 7), cell.palette["accent"]),
        )

    @cache
    def busiest(row: int) -> tuple[str, float] | None:
        return busiest_pipe(kernel(row), counter_loads(kernel(row)))

    def busiest_cell(cell: Cell) -> Text:
        if flag := next(
            (_FLAGS[each.code] for each in kernel(cell.row).warnings if each.code in _FLAGS), None
        ):
            return Text(flag, f"bold {cell.palette['critical' if flag == 'failed' else 'moderate']}")
        if pipe := busiest(cell.row):
            return Text.assemble((f"{pipe[0]:<6}", cell.palette[pipe[0]]), f" {percent(pipe[1]):>5}")
        kind = "traced" if kernel(cell.row).trace else kernel(cell.row).kind
        return Text(
            {"traced": "see the pane", "communication": "collective", "aicpu": "AI CPU"}.get(
                kind or "", UNKNOWN
            ),
            cell.palette["muted"],
        )

    def name_cell(cell: Cell) -> Text:
        note = " (synthetic)" * kernels[cell.row][0].synthetic
        return Text.assemble(
            shortened(kernel(cell.row).label, cell.width - len(note)), (note, cell.palette["moderate"])
        )

    def spread(row: int) -> float | None:
        return spread_pct(kernel(row).durations_us)

    def median(row: int) -> float | None:
        return kernel(row).duration_us

    columns = [
        Column(
            "kernel",
            22,
            name_cell,
            lambda row: kernel(row).label,
            "one name with one set of shapes; Enter opens it",
            grow=44,
        ),
        Column("share", 9, share_cell, share, "of the sum of all tasks' durations in its capture", grow=6),
        Column(
            "launches",
            8,
            lambda cell: f"{kernel(cell.row).launches:,}",
            lambda row: kernel(row).launches,
            "how often it ran",
            True,
        ),
        Column(
            "median",
            9,
            lambda cell: microseconds(median(cell.row)),
            median,
            "of its launches' durations",
            True,
        ),
        Column(
            "spread",
            6,
            lambda cell: percent(spread(cell.row)),
            spread,
            "the interquartile range, as a share of the median",
            True,
        ),
        Column(
            "busiest",
            12,
            busiest_cell,
            lambda row: (busiest(row) or (None, None))[1],
            "its busiest pipe, by the counters",
        ),
    ]
    if len({capture for capture, _ in kernels}) > 1:
        columns.insert(
            1,
            Column(
                "capture",
                18,
                lambda cell: shortened(printable(kernels[cell.row][0].title), cell.width),
                grow=14,
            ),
        )
    if not any(capture.is_application for capture, _ in kernels):
        hidden = {
            "launches",
            "spread",
            *(["share"] if len(kernels) == len({capture for capture, _ in kernels}) else []),
        }
        columns = [column for column in columns if column.title not in hidden]
    if any(each.tensors for _, each in kernels):
        columns.append(
            Column("shapes", 6, lambda cell: kernel(cell.row).shapes, help="inputs -> outputs", grow=20)
        )
    return Listing(columns, len(kernels), "No kernel ran on the device. 1 shows the timeline.")


class KernelsView(View):
    ID = "kernels"
    TITLE, KEY, HAS_PANES = marked("Kernels"), "K", True
    SCOPES = ("Kernels",)
    BINDINGS = bindings("Kernels")

    @dataclass
    class Picked(Message):
        capture: Capture
        kernel: Kernel
        opens: bool

    @dataclass
    class Pinned(Message):
        capture: Capture
        kernel: Kernel

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._banner, self._grid = Banner(), Grid()
        self._capture: Capture | None = None

    def compose(self) -> ComposeResult:
        yield from (self._banner, self._grid)

    @property
    def title(self) -> str:
        return counted(len(self.session.kernels), "kernel")

    def fill(self) -> None:
        kernels, subject = self.session.kernels, self.subject
        if self._capture is None:
            self._grid.show(_listing(kernels))
            # With another of its traces in front, the subject's kernel is a copy.
            label = subject.kernel and subject.kernel.label
            self._grid.go_to(
                next(
                    (
                        row
                        for row, each in enumerate(kernels)
                        if (each[0], each[1].label) == (subject.capture, label)
                    ),
                    0,
                )
            )

        def banner(palette: Palette, width: int) -> Iterator[RenderableType]:
            if subject.run:
                yield from split_lines(subject.run.split, palette, width)
            else:
                yield Text(
                    f"{counted(len(kernels), 'kernel')} in {counted(len(self.session.captures), 'capture')}",
                    palette["muted"],
                )

        if subject.capture is not self._capture:
            self._capture = subject.capture
            self._banner.show(banner)

    def on_grid_highlighted(self, event: Grid.Highlighted) -> None:
        self.post_message(self.Picked(*self.session.kernels[event.row], opens=False))

    def on_grid_chosen(self, event: Grid.Chosen) -> None:
        self.post_message(self.Picked(*self.session.kernels[event.row], opens=True))

    def action_pin(self) -> None:
        if self._grid.row is not None:
            self.post_message(self.Pinned(*self.session.kernels[self._grid.row]))
