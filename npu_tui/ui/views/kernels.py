"""The kernel list, under the run's split where the capture is a whole application's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.console import RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.message import Message

from npu_tui.analysis.launch_groups import LaunchGroup
from npu_tui.model.capture import Capture, Kernel
from npu_tui.model.language import marked, tr, trn
from npu_tui.model.units import percent
from npu_tui.render.application.benchmark import set_aside_words, tested_line
from npu_tui.render.application.breakdown import Breakdown
from npu_tui.render.application.kernel_list import floor_of
from npu_tui.render.application.words import short_shapes, split_lines
from npu_tui.render.document.terminal import styled
from npu_tui.render.drawing.palette import Palette
from npu_tui.render.floor.gauge import rate_words
from npu_tui.ui.keys import bindings
from npu_tui.ui.panes.contents import Parts, first_edits
from npu_tui.ui.session import Session
from npu_tui.ui.views.view import View
from npu_tui.ui.widgets.folds import FoldGrid
from npu_tui.ui.widgets.grid import Grid
from npu_tui.ui.widgets.pane import Banner, Pane
from npu_tui.verdict.result import Location

_FEW_ROWS = 24


class KernelsView(View):
    ID = "kernels"
    TITLE, KEY = marked("Kernels"), "K"
    SCOPES = ("Kernels",)
    BINDINGS = bindings("Kernels")

    @dataclass
    class Picked(Message):
        capture: Capture
        kernel: Kernel | None
        opens: bool
        location: Location | None = None
        """Where it opens, instead of in its best view."""

    @dataclass
    class Pinned(Message):
        capture: Capture
        kernel: Kernel

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._banner, self._grid, self._named = Banner(), FoldGrid(), Banner()
        self._capture: Capture | None = None
        self._listed: Breakdown[LaunchGroup] | None = None
        # A model's names and shapes need the whole width. Its fix list has the verdicts.
        self.HAS_PANES = not session.has_model
        self._named.display, self._named.can_focus = session.has_model, False
        self._named.styles.height = 2
        self._edits = Pane(classes="ruled fills")
        self._edits.can_focus = False

    def compose(self) -> ComposeResult:
        yield from (self._banner, self._grid, self._named, self._edits)

    @property
    def title(self) -> str:
        return trn("{count} kernel", "{count} kernels", self.session.listed_count)

    def fill(self) -> None:
        subject = self.subject
        if subject.listed is not self._listed:
            self._listed = subject.listed
            empty = tr("The capture lists no kernel that ran on the device.")
            is_short = self.HAS_PANES and len(subject.listed.items) <= _FEW_ROWS
            self.set_class(is_short, "few")
            self._grid.set_class(is_short, "fits")
            self._grid.show_breakdown(subject.listed, empty)
        self._go_to_subject(subject.listed.items)
        if subject.capture is not self._capture:
            self._capture = subject.capture
            self._banner.show(self._about_capture)
        self._named.show(self._about_kernel)
        self._edits.show(self._first_edits)

    def _first_edits(self, palette: Palette, width: int) -> Parts:
        """A short list leaves room for them on a tall screen."""
        if (judged := self.subject.assessment) and judged.verdict.edits:
            yield from first_edits(judged.verdict, palette, is_roomy=True)

    def _go_to_subject(self, groups: Sequence[LaunchGroup]) -> None:
        """With another of its traces in front, the subject's kernel is a copy, so its label is looked for."""
        capture, label = self.subject.capture, self.subject.kernel and self.subject.kernel.label

        def holds(group: LaunchGroup) -> bool:
            return group.capture is capture and any(each.label == label for each in group.members)

        if self._grid.item and not self._grid.has_focus and not holds(self._grid.item):
            self._grid.go_to(next((row for row, group in enumerate(groups) if holds(group)), 0))

    def _about_capture(self, palette: Palette, width: int) -> Iterator[RenderableType]:
        capture = self.subject.capture
        if capture.tested:
            for line in filter(None, (tested_line(capture), set_aside_words(capture))):
                yield Text.assemble(styled(line, palette), no_wrap=True, overflow="ellipsis")
        elif self.subject.run:
            yield from split_lines(self.subject.run.split, palette, width)
        else:
            count = len(self.session.captures)
            text = trn(
                "{kernels} in {count} capture", "{kernels} in {count} captures", count, kernels=self.title
            )
            yield Text(text, palette["muted"])

    def _about_kernel(self, palette: Palette, width: int) -> Iterator[RenderableType]:
        """What the row has no room for."""
        if kernel := self.subject.kernel:
            floor = floor_of(LaunchGroup(self.subject.capture, [kernel]))
            figures = Text(no_wrap=True, overflow="ellipsis")
            if floor and floor.reached_pct is not None and not floor.work.uncounted:
                rate = tr(
                    "{rate}, {share} of the floor", rate=rate_words(floor), share=percent(floor.reached_pct)
                )
                figures.append(f"{rate}  ", palette["accent"])
            yield Text(kernel.title, "bold", no_wrap=True, overflow="ellipsis")
            yield figures.append(short_shapes(kernel))

    def on_grid_highlighted(self, event: Grid.Highlighted) -> None:
        group = self._grid.listing.rows[event.row]
        self.post_message(self.Picked(group.capture, group.typical, opens=False))

    def on_grid_chosen(self, event: Grid.Chosen) -> None:
        group = self._grid.listing.rows[event.row]
        self.post_message(self.Picked(group.capture, group.typical, opens=True))

    def action_pin(self) -> None:
        if group := self._grid.item:
            self.post_message(self.Pinned(group.capture, group.typical))
