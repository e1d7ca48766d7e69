"""The command palette: every key that works where the user is, and the themes, found by their words."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Input

from npu_tui.model.language import tr
from npu_tui.render.drawing.palette import Palette, theme_names
from npu_tui.ui.keys import active_keys
from npu_tui.ui.shell import Shell
from npu_tui.ui.widgets.dialogs import Dialog
from npu_tui.ui.widgets.pane import Entry, Pane


class KeyCommand(NamedTuple):
    words: str
    key: str
    run: Callable[[], object]


def key_commands(app: Shell) -> Iterator[KeyCommand]:
    for node, key in active_keys(app.focused or app.screen):
        if not key.routine:
            yield KeyCommand(tr(key.help), key.keys.split()[0], partial(app.run_action, key.action, node))
    for name in theme_names():
        yield KeyCommand(tr("Theme: {name}", name=name), "", partial(app.use_theme, name))


class _Found(Pane, can_focus=False):
    @property
    def is_focused(self) -> bool:
        """The line that is typed in has the focus, and passes keys on."""
        return True


class CommandPicker(Dialog[KeyCommand]):
    BINDINGS = [Binding("down,tab", "move(1)"), Binding("up,shift+tab", "move(-1)")]

    def __init__(self, commands: list[KeyCommand]) -> None:
        super().__init__()
        self._commands, self._line, self._found = commands, Input(compact=True), _Found(self._entries)

    def compose(self) -> ComposeResult:
        with self.box(tr("Commands"), tr("type to search  enter runs  esc cancels")):
            yield from (self._line, self._found)

    def on_mount(self) -> None:
        self.set_focus(self._line)

    def _matching(self) -> list[KeyCommand]:
        wanted = self._line.value.lower().split()
        return [each for each in self._commands if all(word in each.words.lower() for word in wanted)]

    def _entries(self, palette: Palette, width: int) -> Iterator[Entry]:
        for command in self._matching():
            yield Entry(Text.assemble(command.words, (f"  {command.key}", palette["accent"])), command)

    def on_input_changed(self) -> None:
        self._found.show(self._entries)

    def action_move(self, step: int) -> None:
        self._found.action_move(step)

    def on_input_submitted(self) -> None:
        # After a burst of keys, the list has not been laid out for the last of them.
        self.close(self._found.selected or next(iter(self._matching()), None))

    def on_pane_chosen(self, event: Pane.Chosen) -> None:
        self.close(event.value)
