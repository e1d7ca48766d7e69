"""A collection that runs while the user keeps exploring, and the pane that shows its log."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from rich.text import Text
from textual.content import Content
from textual.strip import Strip

from npu_tui.model.errors import Cancelled, NpuTuiError
from npu_tui.model.text import printable
from npu_tui.ui.jobs import Job
from npu_tui.ui.shell import Shell
from npu_tui.ui.widgets.canvas import Canvas

if TYPE_CHECKING:
    from npu_tui.model.recipe import Recipe
    from npu_tui.service.collect import Collected

_LINES_KEPT = 1000
_TICK_S = 0.25


class Collection:
    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self.lines: deque[str] = deque(maxlen=_LINES_KEPT)
        self.job: Job | None = None
        self.failure: str | None = None
        self.retry: Recipe | None = None
        """The recipe of a collection that did not succeed, so that it need not be typed again."""
        self._when_stopped: Callable[[], None] | None = None

    @property
    def is_running(self) -> bool:
        return self.job is not None

    def start(self, recipe: Recipe, done: Callable[[Collected], None]) -> None:
        from npu_tui.service.collect import collect

        def finished(collected: Collected) -> None:
            self.job = self.retry = None
            self._when_stopped() if self._when_stopped else done(collected)

        def failed(error: NpuTuiError) -> None:
            self.job, self.failure = (
                None,
                "Cancelled" if isinstance(error, Cancelled) else "The collection failed",
            )
            self.lines.append(printable(str(error)))
            if self._when_stopped:
                self._when_stopped()
            elif not isinstance(error, Cancelled):
                self._shell.report_error(error)

        self.lines.clear()
        self.failure, self.retry = None, recipe
        self.job = self._shell.jobs.start(
            self._shell,
            "collect",
            lambda job: collect(recipe, log=self.lines.append, **job.watch),
            finished,
            failed=failed,
        )

    def stop(self, then: Callable[[], None] | None = None) -> None:
        """The profiler gets time to parse what it has. If none runs, a failure's log is closed."""
        self._when_stopped, self.failure = then, None
        if self.job is not None:
            self.job.cancel.set()
        elif then is not None:
            then()
        self._shell.status_changed.publish(None)


class CollectionLog(Canvas):
    """Hidden unless a collection is running or has failed."""

    def __init__(self, collection: Collection) -> None:
        super().__init__(classes="framed")
        self._collection = collection
        self.display = False

    def on_mount(self) -> None:
        self._ticker = self.set_interval(_TICK_S, self._update, pause=True)
        self.app.status_changed.subscribe(self, self._update)
        self._update()

    def _update(self, _: object = None) -> None:
        job, failure = self._collection.job, self._collection.failure
        (self._ticker.resume if job else self._ticker.pause)()
        self.display = bool(job or failure)
        if self.display:
            title, keys = failure or "", "r try again  X whole log  x close"
            if job:
                minutes, seconds = divmod(int(time.monotonic() - job.started), 60)
                stage = "Stopping" if job.cancel.is_set() else printable(job.stage) or "Starting"
                title, keys = f"Collecting: {stage}  {minutes}:{seconds:02}", "X whole log  x stop"
            if self.border_title != Content(title).markup:
                self.border_title, self.border_subtitle = Content(title), Content(keys)
            self.repaint()

    def draw(self, width: int, height: int) -> Iterator[Strip]:
        for line in list(self._collection.lines)[-height:]:
            yield self.strip(Text(f" {line}", self.palette["muted"]))
