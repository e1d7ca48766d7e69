"""The middle of the explorer: one view, the panes beside it, and which has the focus or the screen."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.widget import Widget

from npu_tui.ui.panes.column import PaneColumn
from npu_tui.ui.panes.framed import FramedPane
from npu_tui.ui.views.view import View
from npu_tui.ui.widgets.flat import Flat


class Body(Flat):
    def __init__(self, views: Sequence[View], column: PaneColumn) -> None:
        super().__init__()
        self.views, self._column = {view.ID: view for view in views}, column
        self.view = views[0]
        self._is_enlarged = False
        """What is enlarged is what has the focus."""

    def compose(self) -> ComposeResult:
        yield from (*self.views.values(), self._column)

    @property
    def _panes(self) -> list[FramedPane]:
        return self._column.panes if self.view.HAS_PANES else []

    def switch_to(self, view_id: str) -> None:
        self._restore()
        self.view.display = False
        self.view = self.views[view_id]
        self.view.display = True

    def place(self) -> None:
        focused = self.screen.focused
        is_in_pane = focused in self._panes
        self.view.display = not (self._is_enlarged and is_in_pane)
        self._column.display = bool(self._panes) and (is_in_pane or not self._is_enlarged)
        self.view.enlarge(focused if self._is_enlarged else None)
        self._column.enlarge(not self.view.display)

    def toggle_enlarged(self) -> None:
        self._is_enlarged = not self._is_enlarged

    def focus_view(self) -> None:
        self._is_enlarged = False
        self._restore()
        self._focus(self.view.stops[0])

    def focus_next(self, step: int) -> None:
        self._restore()
        stops, focused = [*self.view.stops, *self._panes], self.screen.focused
        self._focus(stops[(stops.index(focused) + step) % len(stops) if focused in stops else 0])

    def _restore(self) -> None:
        self.view.enlarge(None)
        self.view.display = True

    def _focus(self, stop: Widget) -> None:
        if isinstance(stop, FramedPane):
            self._column.display = True
            self._column.bring(stop)
        else:
            self.screen.set_focus(stop, scroll_visible=False)
