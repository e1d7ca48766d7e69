"""Textual's application, with public names for the private parts that the explorer needs."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rich.console import RenderableType
from textual.app import App
from textual.screen import Screen
from textual.theme import Theme
from textual.widget import Widget

from npu_tui.ui.internals.frames import Shown, Update
from npu_tui.ui.internals.styles import ThemeSheet


class QuietApp(App[None]):
    """Sends only the changed part of a frame, and prints no traceback."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._sheets: dict[str, ThemeSheet] = {}
        self._after_the_frame: list[Callable[[], object]] = []
        self.shown = Shown()
        self.last_drawn: Screen[Any] | None = None
        self.failure: BaseException | None = None
        """What ended the explorer, to be reported once the terminal is restored."""

    def after_the_frame(self, work: Callable[[], object]) -> None:
        """`call_after_refresh` would come before the frame, which a `QuickScreen` puts off."""
        self._after_the_frame.append(work)

    def post_display_hook(self) -> None:
        while self._after_the_frame:
            self.call_later(self._after_the_frame.pop(0))
        # A widget brings its own rules when it is first shown. The key that changes the theme must not wait.
        for name, sheet in self._sheets.items():
            if len(sheet.source) < len(self.stylesheet.source):
                self.call_later(self._sheet_for(self.available_themes[name]).parse)

    def _sheet_for(self, theme: Theme) -> ThemeSheet:
        sheet = self._sheets.get(theme.name) or ThemeSheet.of(theme)
        sheet.source = dict(self.stylesheet.source)
        return sheet

    def parse_other_themes(self) -> Callable[[], None]:
        """What it returns is the work, for another thread."""
        names = self.available_themes.keys() - self._sheets.keys() - {self.theme}
        sheets = {name: self._sheet_for(self.available_themes[name]) for name in names}

        def parse() -> None:
            for name, sheet in sheets.items():
                sheet.parse()
                self._sheets.setdefault(name, sheet)

        return parse

    def refresh_css(self, animate: bool = True) -> None:
        """After a change of theme, which moves nothing. What is hidden follows after the frame."""
        self.stylesheet = self._sheets[self.theme] = self._sheet_for(self.current_theme)
        self.stylesheet.parse()
        self.stylesheet.apply(self)
        shown, hidden = [], []
        for screen in self.screen_stack:
            screen._css_update_count = self._css_update_count
            for widget in screen.walk_children(Widget, with_self=True):
                if all(each.display for each in widget.ancestors_with_self):
                    shown.append(widget)
                else:
                    hidden.append(widget)
        self._restyle(shown)
        if hidden:
            self.after_the_frame(partial(self._restyle, hidden))

    def _restyle(self, widgets: list[Widget]) -> None:
        attached = [widget for widget in widgets if widget.is_attached]
        self.stylesheet.update_nodes(attached)
        for widget in attached:
            widget.refresh()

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
