"""Textual's application, with public names for the private parts that the explorer needs."""

from typing import Any

from rich.console import RenderableType
from textual.app import App
from textual.screen import Screen

from npu_tui.ui.internals.frames import Shown, Update


class QuietApp(App[None]):
    """Sends only the changed part of a frame, and prints no traceback."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.shown = Shown()
        self.last_drawn: Screen[Any] | None = None
        self.failure: BaseException | None = None
        """What ended the explorer, to be reported once the terminal is restored."""

    async def run_binding(self, key: str) -> None:
        """At once, without the round trip through the queues of the focused widget and its parents."""
        if not await self._check_bindings(key, priority=True):
            await self._check_bindings(key)

    def _display(self, screen: Screen[Any], renderable: RenderableType | None) -> None:
        written: Any = renderable
        if isinstance(renderable, Update) and not self._batch_count and not self.is_headless:
            self.last_drawn = screen
            written = self.shown.changes(renderable, screen.outer_size, self.console)
        super()._display(screen, written)

    def _fatal_error(self) -> None:
        """Textual would print a traceback. The command reports `failure` in one line instead."""
        self.failure = self.failure or self._exception
        self._close_messages_no_wait()
