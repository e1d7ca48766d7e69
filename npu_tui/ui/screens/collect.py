"""The form that `r` opens. It shows the exact commands, and nothing runs before they have been shown."""

from collections.abc import Iterator, Mapping, Sequence

from rich.console import RenderableType
from rich.text import Text
from textual import events
from textual.actions import SkipAction
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widget import AwaitMount
from textual.widgets import Input, Label

from npu_tui.collect.host import Host
from npu_tui.collect.profilers import PROFILERS
from npu_tui.model.errors import NpuTuiError
from npu_tui.model.language import in_sequence, tr
from npu_tui.model.text import printable
from npu_tui.render.drawing.palette import Palette
from npu_tui.service.collect.planning import inspect_host
from npu_tui.ui.collection import CollectOrder
from npu_tui.ui.screens.collect_preview import FormOffer, FormPreview, form_offers, form_preview
from npu_tui.ui.screens.recipe_fields import FIELDS, OPEN_ROWS, ROWS, YES, Field
from npu_tui.ui.session import Session, Subject
from npu_tui.ui.widgets.dialogs import Dialog, Picker
from npu_tui.ui.widgets.pane import Pane
from npu_tui.ui.workers import Worker


class CollectForm(Dialog[CollectOrder]):
    AUTO_FOCUS = ""
    BINDINGS = [
        # With priority, so that the keys of a burst over a slow link reach the field they were meant for.
        Binding("down", "row(1)", priority=True),
        Binding("up", "row(-1)", priority=True),
        Binding("tab", "step(1)", priority=True),
        Binding("shift+tab", "step(-1)", priority=True),
        Binding("ctrl+l", "choices"),
        Binding("ctrl+o", "other_offer"),
        Binding("enter", "start"),
    ]

    def __init__(self, session: Session | None, subject: Subject | None, retry: CollectOrder | None) -> None:
        super().__init__()
        self._saved, self._subject, self._retry = session.saved if session else None, subject, retry
        self._inputs: dict[str, Input] = {}
        self._rows_added: AwaitMount | None = None
        self._rows: list[Horizontal] = []
        self._folded = Pane(self._folded_line, disabled=True, classes="folded")
        self._pane = Pane(classes="ruled")
        self._host: Host | None = None
        self._offers: list[FormOffer] = []
        """The first is the one in use."""
        self._shown: FormPreview | None = None
        self._starts_when_shown = False

    def compose(self) -> ComposeResult:
        with self.box(
            tr("Collect"), tr("up/down/tab field  ctrl+l choices  enter starts  esc cancels"), "wide"
        ):
            yield self._pane

    def on_mount(self) -> None:
        self._pane.show_message(tr("Looking for CANN and the NPU"))

    async def get_ready(self) -> None:
        """The fields take a tenth of a second to make, so the box is drawn before them."""
        await super().get_ready()
        if self._rows_added is None:
            self._rows = [Horizontal(*self._fields(row), classes="field") for row in ROWS]
            for row in self._rows[OPEN_ROWS:]:
                row.display = False
            self._rows_added = self.query_one(".box").mount(*self._rows, self._folded, before=self._pane)
            self._prepare()
        await self._rows_added
        self.set_focus(self.focused or self._inputs["command"])

    def _fields(self, row: Sequence[Field]) -> Iterator[Label | Input]:
        for field in row:
            line = Input(
                placeholder=tr(field.placeholder), compact=True, select_on_focus=False, name=field.name
            )
            line.styles.width, self._inputs[field.name] = f"{field.share}fr", line
            yield from (Label(tr(field.label)), line)

    def _folded_line(self, palette: Palette, width: int) -> Iterator[Text]:
        """A folded field that has a value changes what runs, so it is shown."""
        line = Text.assemble((tr("↓ more fields"), palette["accent"]))
        for row in ROWS[OPEN_ROWS:]:
            for field in row:
                if value := self._inputs[field.name].value:
                    line.append(f"  {tr(field.label)}: ", palette["muted"])
                    line.append(printable(value))
        yield line

    def _unfold(self) -> None:
        self._folded.display = False
        self.add_class("unfolded")
        for row in self._rows:
            row.display = True

    def _prepare(self) -> None:
        def prepare(worker: Worker) -> tuple[Host, list[FormOffer]]:
            host = inspect_host(monitor=worker.monitor)
            offers = form_offers(self._saved, self._subject, host)
            if retry := self._retry:
                offers.insert(
                    0, FormOffer(retry.recipe, retry.texts, tr("ctrl+o switches to what was last tried."))
                )
            return host, offers

        def prepared(result: tuple[Host, list[FormOffer]]) -> None:
            self._host, self._offers = result
            # What was typed while the host was being examined is kept.
            self._write(
                {name: text for name, text in self._offers[0].texts.items() if not self._inputs[name].value}
            )

        self.app.threads.start(self, "prepare", prepare, prepared)

    def _write(self, texts: Mapping[str, str]) -> None:
        for name, text in texts.items():
            self._inputs[name].value = text
            self._inputs[name].cursor_position = len(text)
        self._folded.show(self._folded_line)
        self._plan()

    def action_other_offer(self) -> None:
        """What was typed stays in the fields on which the two offers agree."""
        if len(self._offers) > 1:
            before, after = self._offers[:2]
            self._offers = [*self._offers[1:], before]
            self._write({name: text for name, text in after.texts.items() if text != before.texts[name]})

    def on_input_changed(self) -> None:
        self._starts_when_shown = False
        self._plan()

    def _plan(self) -> None:
        def failed(error: NpuTuiError) -> None:
            self._shown = None
            self._tell([str(error)], None)

        if (host := self._host) is not None:
            texts, base = self._texts(), self._offers[0].recipe
            self.app.threads.start(
                self, "plan", lambda worker: form_preview(texts, base, host), self._show, failed=failed
            )

    def _texts(self) -> dict[str, str]:
        return {name: line.value for name, line in self._inputs.items()}

    def _show(self, preview: FormPreview) -> None:
        self._shown = preview
        self._tell(
            [tr("Cannot start: {reason}", reason=reason) for reason in preview.plan.obstacles], preview
        )
        if self._starts_when_shown:
            self.action_start()

    def _tell(self, problems: list[str], preview: FormPreview | None) -> None:
        def contents(palette: Palette, width: int) -> Iterator[RenderableType]:
            yield from (Text(printable(problem), palette["critical"]) for problem in problems)
            if preview and preview.choices.get("kernel") and not preview.order.recipe.kernel:
                yield Text(tr("ctrl+l in Kernel lists the kernels to choose from."), palette["moderate"])
            if preview:
                yield Text(printable(preview.headline), "bold")
                for command in preview.plan.commands:
                    yield Text.assemble(("$ ", palette["accent"]), printable(command), overflow="fold")
            if offered := (*self._offers[0].notes, *(each.invitation for each in self._offers[1:2])):
                yield Text(printable(in_sequence(offered)), palette["moderate"])
            yield from (Text(note, palette["muted"]) for note in (preview.plan.notes if preview else ()))

        self._pane.show(contents)

    def on_input_submitted(self) -> None:
        self.action_start()

    def action_start(self) -> None:
        # An Enter just after typing waits for the preview. One before any was shown does nothing.
        self._starts_when_shown = False
        if any(worker.owner is self for worker in self.app.threads.running):
            is_typed = self._host is not None and not self._offers[0].recipe.command
            self._starts_when_shown = self._shown is not None or is_typed
        elif self._shown and self._shown.order.texts == self._texts() and not self._shown.plan.obstacles:
            self.close(self._shown.order)
        else:
            self.app.bell()

    def action_row(self, step: int) -> None:
        """To the same side of the next row. Below the last, the rest unfolds. In the preview, they scroll."""
        name = self.focused and self.focused.name
        for index, row in enumerate(ROWS):
            if name in (names := [field.name for field in row]):
                target = (index + step) % len(ROWS)
                if target >= OPEN_ROWS:
                    self._unfold()
                other = ROWS[target]
                self.set_focus(self._inputs[other[min(names.index(name), len(other) - 1)].name])
                return
        raise SkipAction

    def action_step(self, step: int) -> None:
        (self.focus_next if step > 0 else self.focus_previous)()

    def _choices(self, name: str) -> list[tuple[str, str]]:
        socs = ("a2", "a3", "a5", "310p", *(self._host.simulator_socs if self._host else ()))
        always = {
            "tool": [(name, tr(profiler.about)) for name, profiler in PROFILERS.items()],
            "soc": [(soc, "") for soc in socs],
            "isolate": [(YES, tr("also collect the communication and the compute alone")), ("no", "")],
        }
        return (always | (self._shown.choices if self._shown else {})).get(name, [])

    def _takes_several(self, name: str) -> bool:
        if name == "kernel":
            return bool(self._shown and PROFILERS[self._shown.plan.tool].built_kernels)
        return name == "metrics"

    def action_choices(self) -> None:
        """Lists what the focused field can take."""
        name = (self.focused and self.focused.name) or ""
        if not (choices := self._choices(name)):
            self.app.bell()
            return

        def picked(index: int | None) -> None:
            if index is not None:
                line, value = self._inputs[name], choices[index][0]
                line.value = _toggled(line.value, value) if self._takes_several(name) else value
                line.cursor_position = len(line.value)

        lines = [f"{value:<22}  {about}" for value, about in choices]
        self.app.push_screen(Picker(tr(FIELDS[name].label), lines), picked)

    def on_click(self, event: events.Click) -> None:
        """A stray click beside the form must not throw away what was typed."""
        event.prevent_default()
        if self._folded.display and self._folded.region.contains_point(event.screen_offset):
            self._unfold()


def _toggled(listed: str, value: str) -> str:
    present = listed.replace(",", " ").split()
    others = [each for each in present if each.lower() != value.lower()]
    return ",".join(others if len(others) < len(present) else [*others, value])
