"""The last line: a message if there is one, else a slow worker's progress, else the keys that work here."""

import time
from collections.abc import Iterator

from rich.cells import cell_len
from rich.text import Text
from textual.strip import Strip

from npu_tui.model.language import tr
from npu_tui.model.text import printable
from npu_tui.render.drawing.glyphs import bar
from npu_tui.ui.keys import FOOTER_ORDER, active_keys
from npu_tui.ui.widgets.canvas import Canvas
from npu_tui.ui.workers import Worker

TICK_S = 0.1
_SLOW_AFTER_S = 0.25


def progress_text(worker: Worker, width: int, colour: str) -> Text:
    """A bar, which sweeps while the amount of work is unknown."""
    if worker.fraction is None:
        lead = int((time.monotonic() - worker.started) / TICK_S) % width
        return Text(("·" * lead + "███").ljust(width, "·")[:width], colour)
    return Text(bar(worker.fraction, width).rstrip().ljust(width, "·"), colour)


class Footer(Canvas):
    def on_mount(self) -> None:
        self._ticker = self.set_interval(TICK_S, self._status_changed, pause=True)
        self.app.status_changed.subscribe(self, self._status_changed)
        self.watch(self.screen, "focused", self._status_changed)

    def _status_changed(self, _: object = None) -> None:
        # An idle explorer must not wake up.
        if any(worker.label for worker in self.app.threads.running):
            self._ticker.resume()
        else:
            self._ticker.pause()
        self.repaint()

    def draw(self, width: int, height: int) -> Iterator[Strip]:
        slow = [
            worker
            for worker in self.app.threads.running
            if worker.label and time.monotonic() - worker.started > _SLOW_AFTER_S
        ]
        if self.app.message:
            text, role = self.app.message
            yield self.strip(Text(f" {text}", self.palette[role]))
        elif slow:
            bar = progress_text(slow[0], 16, self.palette["accent"])
            yield self.strip(
                Text.assemble(" ", bar, ("  x", "bold"), f" {tr('cancel')}  ", printable(slow[0].stage))
            )
        else:
            yield self.strip(self._keys(width))

    def _keys(self, width: int) -> Text:
        hints: dict[str, tuple[str, str]] = {}
        for _node, key in active_keys(self.screen.focused or self.screen):
            name, _, words = key.footer.partition(" ")
            # A screen's own action hides the application's of that name: there is no `o` among the runs.
            if words and all(name != taken for taken, _ in hints.values()):
                hints.setdefault(key.action, (name, tr(words)))
        shown, rank = list(hints.values()), {name: index for index, name in enumerate(FOOTER_ORDER)}
        for name, words in sorted(shown, key=lambda hint: rank.get(hint[0], len(rank))):
            if (size := len(name) + cell_len(words) + 3) <= width + 1:
                width -= size
            else:
                shown.remove((name, words))
        bold = f"bold {self.palette['accent']}"
        parts = (Text.assemble(" ", (name, bold), f" {words}") for name, words in shown)
        return Text(" ", self.palette["muted"]).join(parts)
