"""Small boxes over the explorer: a line to type, a question, something to read, a choice, and a wait."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from rich.text import Text
from textual import events, getters
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.geometry import Region, Size
from textual.screen import ModalScreen
from textual.strip import Strip
from textual.widgets import Input

from npu_tui.model.language import marked, tr
from npu_tui.model.text import printable
from npu_tui.render.drawing.palette import Palette
from npu_tui.ui.internals.screen import QuickScreen, screen_lines
from npu_tui.ui.shell import Shell
from npu_tui.ui.widgets.canvas import Canvas
from npu_tui.ui.widgets.flat import Flat
from npu_tui.ui.widgets.footer import TICK_S, progress_text
from npu_tui.ui.widgets.pane import Contents, Entry, Pane
from npu_tui.ui.workers import Worker

T = TypeVar("T")
LABEL_HINT = marked("A label, which commands take in place of a path. It may be empty.")
_COMPLETIONS_SHOWN = 24


class _Box(Flat):
    def lines(self, size: Size) -> list[Strip]:
        return [Strip.blank(size.width, self.rich_style)] * size.height

    def render_line(self, y: int) -> Strip:
        return Strip.blank(self.size.width, self.rich_style)


class Dialog(ModalScreen[T | None], QuickScreen[T | None], Flat):
    """Esc gives None."""

    app = getters.app(Shell)
    BINDINGS = [Binding("escape,ctrl+c", "close")]
    # Classes for the size would style and lay out a dialog a second time.
    HORIZONTAL_BREAKPOINTS, VERTICAL_BREAKPOINTS = [], []

    def render_lines(self, crop: Region) -> list[Strip]:
        return [] if self.is_drawn_over else super().render_lines(crop)

    def lines(self, size: Size) -> list[Strip]:
        """The screen below, as its lines are. Textual would print them and parse them again."""
        stack = self.app.screen_stack
        below = screen_lines(stack[stack.index(self) - 1]) if self in stack else []
        below += [Strip([])] * (size.height - len(below))
        return [strip.adjust_cell_length(size.width, self.rich_style) for strip in below]

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        # It has only just been styled.
        event.refresh_styles = False

    def box(self, title: str, keys: str, classes: str = "") -> Flat:
        box = _Box(classes=f"box {classes}")
        box.border_title, box.border_subtitle = Content(printable(title)), Content(keys)
        return box

    def close(self, result: T | None = None) -> None:
        if self.is_active:
            self.dismiss(result)

    def action_close(self) -> None:
        self.close()

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.action_close()


class Prompt(Dialog[str]):
    def __init__(self, title: str, value: str = "", hint: str = "", *, completes_paths: bool = False) -> None:
        super().__init__()
        self._title, self._value, self._hint, self._completes_paths = title, value, hint, completes_paths

    def compose(self) -> ComposeResult:
        keys = tr("enter accepts  esc cancels")
        if self._completes_paths:
            keys = tr("tab completes  enter accepts  esc cancels")
        with self.box(self._title, keys):
            yield Input(self._value, compact=True)
            yield Pane(lambda palette, width: [Text(self._hint, palette["muted"])], disabled=True)

    def on_mount(self) -> None:
        self.set_focus(self.query_one(Input))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.close(event.value)

    def key_tab(self) -> None:
        typed = self.query_one(Input).value
        if self._completes_paths:
            self.app.threads.start(
                self,
                "complete",
                lambda worker: _paths_beginning(typed),
                lambda found: self._complete(typed, found),
            )

    def _complete(self, typed: str, paths: list[str]) -> None:
        line = self.query_one(Input)
        if paths and line.value == typed and (common := _common_start(paths)) == printable(common):
            line.value, line.cursor_position = common, len(common)
        names = [printable(os.path.basename(path.rstrip("/"))) for path in paths[:_COMPLETIONS_SHOWN]]
        listed = "  ".join(names) + ("  ..." if len(paths) > len(names) else "")
        unlisted = self._hint if paths else tr("Nothing begins like that.")
        self.query_one(Pane).show_message(listed if len(paths) > 1 else unlisted)


def _common_start(paths: list[str]) -> str:
    return os.path.commonprefix(paths)  # noqa: RUF071 (completion does go by characters)


def _paths_beginning(typed: str) -> list[str]:
    folder, start = os.path.split(typed)
    try:
        with os.scandir(os.path.expanduser(folder) or ".") as entries:
            found = [
                entry for entry in entries if entry.name.startswith(start) and (start or entry.name[0] != ".")
            ]
    except (OSError, ValueError):
        return []
    return sorted(
        os.path.join(folder, f"{entry.name}/" if os.path.isdir(entry) else entry.name) for entry in found
    )


class Confirm(Dialog[bool]):
    """One key says yes, and any other no."""

    def __init__(self, title: str, question: str, key: str = "y") -> None:
        super().__init__()
        self._title, self._question, self._key = title, question, key

    def compose(self) -> ComposeResult:
        with self.box(self._title, tr("{key} yes  any other key no", key=self._key), "small"):
            yield Pane(lambda palette, width: [Text(printable(self._question))], disabled=True)

    def on_key(self, event: events.Key) -> None:
        event.stop()
        self.close(event.key == self._key or (self._key == "q" and event.key == "ctrl+c"))


class Reader(Dialog[None]):
    BINDINGS = [Binding("q,enter,?,!,e", "close"), Binding("y", "copy")]

    def __init__(self, title: str, contents: Contents, *, at_end: bool = False) -> None:
        super().__init__()
        self._title, self._contents, self._at_end = title, contents, at_end

    def compose(self) -> ComposeResult:
        with self.box(self._title, tr("j/k scroll  y copy  esc closes"), "wide"):
            yield Pane(self._contents)

    def on_mount(self) -> None:
        if self._at_end:
            self.call_after_refresh(self.query_one(Pane).action_page, 100000)

    def action_copy(self) -> None:
        self.app.copy(self.query_one(Pane).text, tr("the text"))
        self.close()


class Picker(Dialog[int]):
    """Gives the index of the choice."""

    BINDINGS = [Binding("enter", "choose"), Binding("q", "close")]

    def __init__(self, title: str, choices: Sequence[str]) -> None:
        super().__init__()
        self._title, self._choices = title, choices

    def compose(self) -> ComposeResult:
        def entries(palette: Palette, width: int) -> Iterator[Entry]:
            for index, choice in enumerate(self._choices):
                yield Entry(Text(printable(choice), no_wrap=True, overflow="ellipsis"), index)

        with self.box(self._title, tr("enter picks  esc cancels")):
            yield Pane(entries)

    def action_choose(self) -> None:
        self.query_one(Pane).action_choose()

    def on_pane_chosen(self, event: Pane.Chosen) -> None:
        self.close(event.value)


class _Progress(Canvas):
    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._worker = worker

    def on_mount(self) -> None:
        self.set_interval(TICK_S, lambda: self.repaint() if self.screen.is_active else None)

    def draw(self, width: int, height: int) -> Iterator[Strip]:
        done = "" if self._worker.fraction is None else f"{self._worker.fraction:.0%}"
        yield self.strip(Text(f" {printable(self._worker.stage) or tr('Opening')}"))
        yield self.strip(
            Text.assemble(
                " ", progress_text(self._worker, max(1, width - 7), self.palette["accent"]), f"{done:>5}"
            )
        )


class Waiting(Dialog[None]):
    BINDINGS = [Binding("x", "close"), Binding("?", "app.help"), Binding("q", "app.ask_quit")]

    def __init__(self, worker: Worker, cancel: Callable[[], None]) -> None:
        super().__init__()
        self._worker, self._cancel = worker, cancel

    def compose(self) -> ComposeResult:
        with self.box("npu-tui", tr("esc cancels"), "small"):
            yield _Progress(self._worker)

    def action_close(self) -> None:
        self._cancel()
