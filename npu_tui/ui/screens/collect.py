"""The form that `r` opens. It shows the exact commands, and nothing runs before they have been shown."""

from collections.abc import Iterator
from typing import NamedTuple

from rich.console import RenderableType
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widgets import Input, Label

from npu_tui.collect.host import Host
from npu_tui.collect.plan import Plan
from npu_tui.model.errors import NpuTuiError
from npu_tui.model.recipe import Recipe
from npu_tui.model.text import printable
from npu_tui.render.drawing.palette import Palette
from npu_tui.service import collect, runs
from npu_tui.ui.jobs import Job
from npu_tui.ui.screens.dialogs import Dialog, Picker
from npu_tui.ui.screens.recipe_fields import FIELDS, ROWS, recipe_from
from npu_tui.ui.session import Session, Subject
from npu_tui.ui.widgets.pane import Pane


class _Preview(NamedTuple):
    recipe: Recipe
    plan: Plan
    choices: dict[str, list[tuple[str, str]]]
    """By field: the values that it can take, each with a few words."""


def _preview(recipe: Recipe, host: Host) -> _Preview:
    plan = (
        next(iter(collect.plan_cases(recipe, host).values()))
        if recipe.cases
        else collect.plan_collection(recipe, host)
    )
    choices = {
        "metrics": [(each.name, each.about) for each in collect.tool_metrics(plan.tool, plan.chip, host)]
    }
    if plan.tool == "pypto" and recipe.command:
        choices["kernel"] = [
            (each.name, "") for each in collect.list_pypto_kernels(recipe.command[0], recipe.folder)
        ]
    return _Preview(recipe, plan, choices)


class CollectForm(Dialog[Recipe]):
    BINDINGS = [
        Binding("down,tab", "step(1)"),
        Binding("up,shift+tab", "step(-1)"),
        Binding("ctrl+l", "choices"),
        Binding("enter", "start"),
    ]

    def __init__(self, session: Session | None, subject: Subject | None, retry: Recipe | None) -> None:
        super().__init__()
        self._saved, self._subject, self._retry = session and session.saved, subject, retry
        self._inputs = {
            name: Input(placeholder=field.placeholder, compact=True, select_on_focus=False, name=name)
            for name, field in FIELDS.items()
        }
        self._pane = Pane(classes="ruled")
        self._host: Host | None = None
        self._base = Recipe(command=())
        self._shown: _Preview | None = None
        self._starts_when_shown = False

    def compose(self) -> ComposeResult:
        with self.box("Re-collect", "up/down field  ctrl+l choices  enter starts  esc cancels", "wide"):
            for row in ROWS:
                with Horizontal(classes="field"):
                    for field in row:
                        yield from (Label(field.label), self._inputs[field.name])
            yield self._pane

    def on_mount(self) -> None:
        def prepare(job: Job) -> tuple[Host, Recipe]:
            host, assessment = (
                collect.inspect_host(cancel=job.cancel),
                self._subject and self._subject.assessment,
            )
            kernel, verdict = (assessment.stats.kernel, assessment.verdict) if assessment else (None, None)
            saved = self._saved.recipe if self._saved else None
            return host, self._retry or collect.suggest_recipe(
                kernel, verdict, saved, runs.last_recipe(), host
            )

        def prepared(result: tuple[Host, Recipe]) -> None:
            self._host, self._base = result
            for name, line in self._inputs.items():
                # What was typed while the host was being examined is kept.
                line.value = line.value or printable(FIELDS[name].spell(getattr(self._base, name)))
                line.cursor_position = len(line.value)
            self._plan()

        self._pane.show_message("Looking for CANN and the NPU")
        self.app.jobs.start(self, "prepare", prepare, prepared)

    def on_input_changed(self) -> None:
        self._starts_when_shown = False
        self._plan()

    def _plan(self) -> None:
        def failed(error: NpuTuiError) -> None:
            self._shown = None
            self._pane.show_message(printable(str(error)), "critical")

        if (host := self._host) is not None:
            texts = self._texts()
            self.app.jobs.start(
                self,
                "plan",
                lambda job: _preview(recipe_from(texts, self._base), host),
                self._show,
                failed=failed,
            )

    def _texts(self) -> dict[str, str]:
        return {name: line.value for name, line in self._inputs.items()}

    def _show(self, preview: _Preview) -> None:
        plan, self._shown = preview.plan, preview

        def contents(palette: Palette, width: int) -> Iterator[RenderableType]:
            yield from (
                Text(printable(f"Cannot start: {obstacle}"), palette["critical"])
                for obstacle in plan.obstacles
            )
            yield Text(
                printable(plan.summary) + (" (for the first case)" if preview.recipe.cases else ""), "bold"
            )
            yield from (
                Text.assemble(("$ ", palette["accent"]), printable(command), overflow="fold")
                for command in plan.commands
            )
            yield from (Text(printable(note), palette["muted"]) for note in plan.notes)

        self._pane.show(contents)
        if self._starts_when_shown:
            self.action_start()

    def on_input_submitted(self) -> None:
        self.action_start()

    def action_start(self) -> None:
        # An Enter just after typing waits for the preview. One before any was shown does nothing.
        self._starts_when_shown = False
        if any(job.owner is self for job in self.app.jobs.running):
            self._starts_when_shown = self._shown is not None or (
                self._host is not None and not self._base.command
            )
        elif self._shown and not self._shown.plan.obstacles:
            self.close(self._shown.recipe)
        else:
            self.app.bell()

    def action_step(self, step: int) -> None:
        self.focus_next() if step > 0 else self.focus_previous()

    def action_choices(self) -> None:
        """Lists what the focused field can take."""
        line = self.focused
        socs = ("a2", "a3", "a5", "310p", *(self._host.simulator_socs if self._host else ()))
        offered = {
            "tool": [(name, tool.about) for name, tool in collect.TOOLS.items()],
            "soc": [(soc, "") for soc in socs],
        }
        choices = (offered | (self._shown.choices if self._shown else {})).get(
            getattr(line, "name", None) or ""
        )
        if not choices or not isinstance(line, Input):
            self.app.bell()
            return

        def picked(index: int | None) -> None:
            if index is not None:
                value, present = choices[index][0], line.value.replace(",", " ").split()
                is_list = line.name != "tool" and line.name != "soc"
                others = [each for each in present if each.lower() != value.lower()]
                line.value = (
                    ",".join(others if len(others) < len(present) else [*others, value]) if is_list else value
                )

        self.app.push_screen(
            Picker(FIELDS[line.name or ""].label, [f"{name:<24}{about}" for name, about in choices]), picked
        )

    def on_click(self, event: events.Click) -> None:
        """A stray click beside the form must not throw away what was typed."""
        event.prevent_default()
