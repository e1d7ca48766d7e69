"""What every widget can ask of the application: the palette, workers, the footer's message, the clipboard."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from textual import events
from textual.filter import LineFilter, NoColor
from textual.signal import Signal

from npu_tui.model.errors import NpuTuiError
from npu_tui.model.language import tr
from npu_tui.model.text import printable
from npu_tui.render.drawing.palette import DEFAULT_THEME, Palette, load_palette, theme_names
from npu_tui.ui import garbage
from npu_tui.ui.internals.app import QuietApp
from npu_tui.ui.internals.screen import QuickScreen
from npu_tui.ui.pacing import ByteBudget
from npu_tui.ui.settings import Settings, save_settings
from npu_tui.ui.theme import textual_theme
from npu_tui.ui.widgets.flat import Flat
from npu_tui.ui.workers import Workers

EXIT_HANG_UP = 129
_FRAME_SENT_S = 0.01
_NO_COLOR = NoColor()


class Shell(QuietApp):
    ALLOW_SELECT = False

    def __init__(self, settings: Settings, *, ascii_only: bool = False, **options: Any) -> None:
        super().__init__(**options)
        self.settings = settings
        self.ascii_only = ascii_only or settings.ascii
        self.animation_level = "none"
        self.budget = ByteBudget()
        self.status_changed = Signal[None](self, "status")
        """The footer's message or the set of running workers has changed."""
        self.threads = Workers(self.report_error, lambda: self.status_changed.publish(None))
        self.message: tuple[str, str] | None = None
        """Its text and role. It stays until the next key."""
        self._event_loop: asyncio.AbstractEventLoop | None = None

        built_in = list(self.available_themes)
        for name in theme_names():
            self.register_theme(textual_theme(name))
        self.theme = settings.theme if settings.theme in theme_names() else DEFAULT_THEME
        for name in set(built_in) - set(theme_names()):
            self.unregister_theme(name)

    @property
    def palette(self) -> Palette:
        return load_palette(self.theme)

    def get_line_filters(self) -> Sequence[LineFilter]:
        # Textual's answer to NO_COLOR is shades of grey, which are still colours to a terminal.
        return [*super().get_line_filters(), _NO_COLOR] if self.no_color else super().get_line_filters()

    def on_load(self) -> None:
        self._event_loop = asyncio.get_running_loop()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and isinstance(self.screen, QuickScreen):
            await self.screen.get_ready()
        if isinstance(event, events.Key) and not event.is_forwarded:
            self.threads.note_key()
            if self.message:
                self.message = None
                self.status_changed.publish(None)
            # Our widgets have only bindings. Through their queues, the keys of a burst would go astray.
            if isinstance(self.focused, Flat):
                await self.run_binding(event.key)
                return
        await super().on_event(event)

    def on_resize(self) -> None:
        self.action_redraw()

    def action_redraw(self) -> None:
        self.shown.forget()
        self.last_drawn = None
        if self.screen_stack:
            self.screen.refresh()

    def post_display_hook(self) -> None:
        super().post_display_hook()
        self.threads.note_frame()
        if self._event_loop:
            self._event_loop.call_later(_FRAME_SENT_S, garbage.between_keys)

    def say(self, text: str, role: str = "accent") -> None:
        self.message = (printable(text), role)
        self.status_changed.publish(None)

    def report_error(self, error: NpuTuiError) -> None:
        self.say(str(error), "critical")

    def copy(self, text: str, what: str) -> None:
        """Through OSC 52, which reaches the user's own clipboard over SSH."""
        self.copy_to_clipboard(text)
        self.say(tr("Copied {what}. (tmux needs `set -g set-clipboard on`.)", what=what))

    def use_theme(self, name: str) -> None:
        self.theme = self.settings.theme = name
        self.after_the_frame(lambda: save_settings(self.settings))

    def action_next_theme(self) -> None:
        names = theme_names()
        self.use_theme(names[(names.index(self.theme) + 1) % len(names)])
        self.say(tr("Theme: {name}", name=self.theme))

    def action_toggle_ascii(self) -> None:
        self.ascii_only = self.settings.ascii = not self.ascii_only
        save_settings(self.settings)
        self.action_redraw()

    def leave(self, status: int) -> None:
        """Exit, from any thread or a signal handler."""
        if self._event_loop is None:
            raise SystemExit(status)
        with suppress(RuntimeError):  # The loop has already closed.
            self._event_loop.call_soon_threadsafe(lambda: self.exit(return_code=status))

    def hang_up(self) -> None:
        self.leave(EXIT_HANG_UP)
