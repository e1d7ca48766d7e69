"""A screen that is drawn once for each change.

Textual draws a new screen three or four times: empty, and again after each of its layouts.
"""

from functools import cached_property
from typing import Any, TypeVar, cast

from textual.geometry import Region
from textual.screen import Screen
from textual.strip import Strip
from textual.timer import Timer
from textual.widget import AwaitMount

from npu_tui.ui.internals.app import QuietApp

T = TypeVar("T")
_UPDATE_PERIOD_S = 0.002
"""Textual's is a sixtieth of a second, for which a worker's answer would wait. `ByteBudget` paces frames."""


class QuickScreen(Screen[T]):
    _is_drawing_due = _was_drawn = False
    is_drawn_over = False
    """While a dialog's first frame is drawn, if the terminal shows the screen below. Its box is enough."""

    @cached_property
    def _update_timer(self) -> Timer:
        return self.set_interval(_UPDATE_PERIOD_S, self._on_timer_update, pause=True)

    async def get_ready(self) -> None:
        """After the first frame, and before each key: a dialog that the last key opened must receive it."""
        if not self.is_mounted:
            await AwaitMount(self, [self])

    def refresh(self, *regions: Region, **options: Any) -> Any:
        """A new layout repaints what it moves, so the rest can stay."""
        if options.get("layout"):
            options["repaint"] = False
        return super().refresh(*regions, **options)

    def _compositor_refresh(self) -> None:
        if not self._is_drawing_due:
            self._is_drawing_due = True
            self.call_later(self._draw_if_settled)

    def _draw_if_settled(self) -> None:
        self._is_drawing_due = False
        if not self.is_attached or not self.is_current:
            return
        if self._layout_required:
            self._on_timer_update()
        elif self.is_active:
            self._draw()
        elif self._compositor._dirty_regions:
            self.app.screen.refresh(*self._compositor._dirty_regions)
            self._compositor._dirty_regions.clear()
            self._dirty_widgets.clear()

    def _draw(self) -> None:
        app, compositor = cast(QuietApp, self.app), self._compositor
        compositor.update_widgets({self} if self._repaint_required else self._dirty_widgets)
        self._repaint_required = False
        below = app.screen_stack[-2] if self.is_modal and len(app.screen_stack) > 1 else None
        self.is_drawn_over = below is not None and app.last_drawn is below and _is_up_to_date(below)
        if self.is_drawn_over:
            compositor._dirty_regions = {child.region for child in self.displayed_children}
        super()._compositor_refresh()
        self.is_drawn_over = False
        if not self._was_drawn:
            self._was_drawn = True
            self.call_later(self.get_ready)

    def on_screen_suspend(self) -> None:
        """Textual asks for a repaint of a screen that gets covered, though nothing on it has changed."""
        self._repaint_required = False


def _is_up_to_date(screen: Screen[T]) -> bool:
    return not (screen._layout_required or screen._dirty_widgets or screen._compositor._dirty_regions)


def screen_lines(screen: Screen[T]) -> list[Strip]:
    """As they were last laid out."""
    return screen._compositor.render_strips()
