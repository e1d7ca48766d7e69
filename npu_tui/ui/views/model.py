"""View 8: a whole model's fix list, and the topics that hold its evidence."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace
from rich.console import Group, RenderableType
from rich.text import Text
from textual import events
from textual.actions import SkipAction
from textual.app import ComposeResult
from textual.message import Message

from npu_tui.analysis.application.collectives import CollectiveCall
from npu_tui.analysis.application.gaps import IdleGap
from npu_tui.analysis.application.layers import LayerTask
from npu_tui.analysis.application.ranks import RankRow
from npu_tui.analysis.application.step_groups import StepGroup, StepParts
from npu_tui.analysis.application.steps import StepSplit
from npu_tui.analysis.application.totals import KernelPart
from npu_tui.model.application import UNKNOWN
from npu_tui.model.capture import Kernel
from npu_tui.model.language import marked, tr
from npu_tui.model.trace import PS_PER_US
from npu_tui.render.application.breakdown import Breakdown
from npu_tui.render.application.fixes import fix_sentence
from npu_tui.render.application.steps import answer_lines, steps_words
from npu_tui.render.application.topics import TOPICS
from npu_tui.render.application.words import short_shapes, split_lines
from npu_tui.render.document.blocks import Block, Drawing, Paragraph, Section, Words
from npu_tui.render.document.terminal import styled, to_terminal
from npu_tui.render.drawing.palette import Palette
from npu_tui.render.kernel.verdict import advice_blocks, finding_view
from npu_tui.service.assess.application import RunAssessment
from npu_tui.service.assess.fixes import Fix
from npu_tui.ui.keys import bindings
from npu_tui.ui.panes.advice import advice_screen
from npu_tui.ui.session import Session
from npu_tui.ui.views.kernels import KernelsView
from npu_tui.ui.views.view import GoTo, View
from npu_tui.ui.widgets.dialogs import Picker
from npu_tui.ui.widgets.folds import FoldGrid
from npu_tui.ui.widgets.grid import Grid
from npu_tui.ui.widgets.pane import READABLE_WIDTH, Banner, Pane
from npu_tui.verdict.result import Location

_SPLIT_LINES = 2
_ADVISED_IN_REPORT = 3
_EVIDENCE_TABLES, _EVIDENCE_ROWS = 2, 8


class ModelView(View):
    ID = "model"
    TITLE, KEY = marked("Model"), "8"
    HAS_HEADLINE = False
    SCOPES = ("Model",)
    BINDINGS = bindings("Model")

    @dataclass
    class StepPicked(Message):
        step: int | None

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._banner, self._grid, self._about = Banner(), FoldGrid(), Pane(classes="ruled")
        self._about.widest = READABLE_WIDTH
        self._answers: list[Words] = []
        self._run: RunAssessment | None = None
        self._topics: dict[str, Breakdown[Any]] = {}
        self._topic = "fixes"
        self._tab_ends: list[tuple[int, str]] = []

    def compose(self) -> ComposeResult:
        yield from (self._banner, self._grid, self._about)

    def fill(self) -> None:
        run = self.subject.run
        if run is None and self.session.leading_run:
            self.post_message(KernelsView.Picked(self.session.leading_run, None, opens=False))
        elif run is not self._run:
            self._run, self._topics = run, self.subject.topics
            self._answers = answer_lines(run.stats) if run else []
            self._banner.styles.height = self._tabs_line + 1
            self._show(self._topic)

    @property
    def _tabs_line(self) -> int:
        return _SPLIT_LINES + len(self._answers)

    def _show(self, topic: str) -> None:
        if self._topics:
            self._topic = topic if topic in self._topics else "fixes"
            self._grid.set_class(self._topic == "fixes", "fits")
            self._about.set_class(self._topic == "fixes", "fills")
            self._grid.show_breakdown(self._topics[self._topic])
            self._banner.show(self._head)
            self._follow_cursor()

    def locate(self, location: Location) -> None:
        self._show(location.topic or "fixes")

    def report_blocks(self) -> list[Block | None]:
        if (run := self._run) is None or not self._topics:
            return []

        def draw_split(palette: Palette, width: int) -> RenderableType:
            return Group(Text(self._scope(run), "bold"), *split_lines(run.split, palette, width))

        table = [*self._topics[self._topic].notes, *self._grid.report_blocks()]
        blocks: list[Block | None] = [
            Drawing(draw_split),
            *map(Paragraph, self._answers),
            Section(tr(TOPICS[self._topic].title), table),
        ]
        if isinstance(item := self._grid.item, Fix):
            said = [fix_sentence(item) if item.kernel else "", item.finding.sentence]
            advice = advice_blocks(item.finding, _ADVISED_IN_REPORT)
            blocks.append(Section(item.finding.title, [*map(Paragraph, said), *advice]))
        return blocks

    def _head(self, palette: Palette, width: int) -> Iterator[RenderableType]:
        if self._run is None:
            return
        scope = Text(self._scope(self._run), f"bold {palette['accent']}")
        legend, bar = split_lines(self._run.split, palette, width - scope.cell_len)
        yield Text.assemble(legend, no_wrap=True, overflow="ellipsis")
        yield Text.assemble(scope, bar, no_wrap=True, overflow="crop")
        for line in self._answers:
            yield Text.assemble(styled(line, palette), no_wrap=True, overflow="ellipsis")
        tabs, ends = Text(no_wrap=True, overflow="ellipsis"), {}
        for name in self._topics:
            style = palette["muted"]
            if name == self._topic:
                style = f"bold {palette['accent']} on {palette['selection']}"
            tabs.append(f" {tr(TOPICS[name].tab)} ", style)
            ends[name] = (len(tabs), tabs.cell_len)
        # Tabs leave at the left until the current one is in view.
        start, hidden = next(
            each for each in ((0, 0), *ends.values()) if ends[self._topic][1] - each[1] < width
        )
        self._tab_ends = [(cells - hidden, name) for name, (_, cells) in ends.items()]
        yield Text.assemble(tabs[start:], no_wrap=True, overflow="ellipsis")

    @staticmethod
    def _scope(run: RunAssessment) -> str:
        rank, steps = run.stats.rank, steps_words(run.stats)
        words = [tr("rank {rank}", rank=rank.rank)] if rank else []
        if steps:
            words.append(steps)
        return "".join(f"{word}  " for word in words)

    def _describe(self, palette: Palette, width: int) -> Iterator[RenderableType]:
        item = self._grid.item
        if kernel := self._kernel_of(item):
            named = ((kernel.label, palette["task"]), (f"  {short_shapes(kernel)}", palette["muted"]))
            yield Text.assemble(*named, no_wrap=True, overflow="ellipsis")
        if isinstance(item, Fix):
            yield from self._describe_fix(item, palette)
        elif breakdown := self._topics.get(self._topic):
            yield to_terminal([*breakdown.notes, breakdown.left_out(len(breakdown.items))], palette)

    def _describe_fix(self, fix: Fix, palette: Palette) -> Iterator[RenderableType]:
        """The finding and its first edit. A tall screen also has room for where the time goes."""
        # As in the list, the gain is the whole run's, not the kernel's own.
        yield finding_view(replace(fix.finding, ceiling=fix.gain), palette)
        yield to_terminal(advice_blocks(fix.finding, in_full=1), palette)
        yield to_terminal(self._topics["fixes"].notes, palette)
        if self.screen.has_class("tall"):
            for topic in self._evidence_topics(fix):
                table = self._topics[topic]
                rows = [table.first_rows(_EVIDENCE_ROWS), table.left_out(_EVIDENCE_ROWS)]
                yield Text()
                yield to_terminal([Section(tr(TOPICS[topic].title), rows)], palette)

    def _evidence_topics(self, fix: Fix) -> list[str]:
        own = fix.finding.location and fix.finding.location.topic
        wanted = dict.fromkeys((own, "types", "ranks"))
        return [topic for topic in wanted if topic and topic in self._topics][:_EVIDENCE_TABLES]

    def _kernel_of(self, item: object) -> Kernel | None:
        if isinstance(item, KernelPart | LayerTask) and item.kernel != UNKNOWN:
            return self.subject.capture.kernels[item.kernel]
        return item.kernel if isinstance(item, Fix) else None

    def _follow_cursor(self) -> None:
        """The other views, and r, then act on the kernel under the cursor."""
        self._about.show(self._describe)
        if kernel := self._kernel_of(self._grid.item):
            self.post_message(KernelsView.Picked(self.subject.capture, kernel, opens=False))

    def on_grid_highlighted(self, event: Grid.Highlighted) -> None:
        self._follow_cursor()

    def on_grid_chosen(self, event: Grid.Chosen) -> None:
        item, capture = self._grid.item, self.subject.capture
        match item:
            case Fix(finding, None):
                self._open_evidence(finding.location)
            case Fix(finding, kernel):
                self.post_message(KernelsView.Picked(capture, kernel, opens=True, location=finding.location))
            case KernelPart() | LayerTask():
                self.post_message(KernelsView.Picked(capture, self._kernel_of(item), opens=True))
            case IdleGap():
                self._show_on_timeline(item.start, item.end - item.start)
            case CollectiveCall(call):
                self._show_on_timeline(call.start, round(call.duration_us * PS_PER_US))
            case StepSplit(step) | StepParts(step=step) | StepGroup(steps=[StepParts(step=step)]):
                self.post_message(self.StepPicked(step))
            case RankRow():
                self._topic = "fixes"
                if item.capture is capture:
                    self._show("fixes")
                else:
                    self.post_message(KernelsView.Picked(item.capture, None, opens=False))
            case _:
                self._grid.action_fold()

    def _open_evidence(self, location: Location | None) -> None:
        if location is None or (location.view == "model" and location.topic not in self._topics):
            self.app.say(tr("The capture holds no more detail on this. e gives the advice."))
        else:
            self.post_message(GoTo(location))

    def _show_on_timeline(self, start: int | None, length: int) -> None:
        if start is None or self.subject.capture.streams is None:
            self.app.say(tr("This capture has no timeline."))
        else:
            self.post_message(GoTo(Location("timeline", window=(start, start + length))))

    def action_choose(self) -> None:
        self._grid.action_choose()

    @property
    def idle_actions(self) -> tuple[str, ...]:
        return () if len(self.session.steps) > 1 else ("pick_step",)

    def action_topic(self, step: int) -> None:
        if names := list(self._topics):
            self._show(names[(names.index(self._topic) + step) % len(names)])

    def action_back(self) -> None:
        if self._topic == "fixes" or not self._grid.has_focus:
            raise SkipAction
        self._show("fixes")

    def action_advice(self) -> None:
        """Of the entry under the cursor or, in a topic, of the entry that it is the evidence for."""
        item, fixes = self._grid.item, self._run.fixes if self._run else ()
        here = Location("model", topic=self._topic)
        fix = next((each for each in fixes if each.finding.location == here), None)
        if isinstance(item, Fix):
            fix = item
        if isinstance(item, KernelPart | LayerTask) and fix is None:
            raise SkipAction
        if fix is None:
            self.app.say(tr("No advice belongs to this row. Escape goes to the fix list."))
        else:
            self.app.push_screen(advice_screen(fix.kernel, fix.finding))

    def action_pick_step(self) -> None:
        steps: list[int | None] = [None, *self.session.steps]
        if len(steps) <= 2:
            self.app.say(tr("The capture has no other step."))
            return
        names = [tr("All steps"), *(tr("step {step}", step=step) for step in steps[1:])]

        def picked(place: int | None) -> None:
            if place is not None:
                self.post_message(self.StepPicked(steps[place]))

        self.app.push_screen(Picker(tr("Step"), names), picked)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self._banner)
        if offset and offset.y == self._tabs_line:
            self._show(next((name for end, name in self._tab_ends if offset.x <= end), self._topic))
