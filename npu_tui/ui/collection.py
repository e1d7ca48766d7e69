"""The collection that the explorer follows while the user keeps exploring, and the pane with its log."""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from rich.text import Text
from textual.content import Content
from textual.strip import Strip

from npu_tui.model.errors import Cancelled, NpuTuiError
from npu_tui.model.language import tr
from npu_tui.model.progress import Monitor
from npu_tui.model.text import printable
from npu_tui.ui.widgets.canvas import Canvas
from npu_tui.ui.workers import Worker

if TYPE_CHECKING:
    from npu_tui.model.recipe import Recipe
    from npu_tui.ui.app import ExplorerApp
    from npu_tui.ui.collection_results import Opening, SweepTable
    from npu_tui.ui.screens.explorer import ExplorerScreen
    from npu_tui.workspace.collection_folders import CollectionFolder

_LINES_KEPT = 1000
_TICK_S = 0.25


class CollectOrder(NamedTuple):
    """What the form gives."""

    recipe: Recipe
    texts: dict[str, str]
    """What was in its fields."""
    start: Callable[[], CollectionFolder]
    """Starts the collection. It is called in a worker."""


class Collection:
    def __init__(self, app: ExplorerApp) -> None:
        self._app = app
        self.lines: deque[str] = deque(maxlen=_LINES_KEPT)
        self.worker: Worker | None = None
        """The worker that follows it. Cancelling that leaves the collection running."""
        self.followed: CollectionFolder | None = None
        self.is_own = False
        """This explorer started it, or was asked to follow it. Its run then opens by itself."""
        self.is_stopping = False
        self.failure: str | None = None
        self.retry: CollectOrder | None = None
        """Of a collection that did not succeed, so that it need not be typed again."""
        self._table: SweepTable | None = None
        self._has_opened_sweep = False

    @property
    def is_running(self) -> bool:
        return self.worker is not None

    def start(self, order: CollectOrder | None) -> None:
        if order is not None:
            self.retry = order
            self.follow(order.start)

    def resume(self) -> None:
        """Takes up what an earlier npu-tui left: it follows a running collection, or tells of its end."""
        self._app.threads.start(self._app, "unsaved", lambda worker: _news(), self._take_up)

    def _take_up(self, collection: CollectionFolder | None) -> None:
        if collection is None or self.is_running:
            return
        if collection.state == "finished":
            self._announce(collection)
        else:
            self.follow(lambda: collection, is_own=False)

    def _announce(self, collection: CollectionFolder) -> None:
        self._app.say(
            tr("{title} has finished. {outcome}", title=collection.title, outcome=collection.message), "good"
        )

    def follow(self, find: Callable[[], CollectionFolder], *, is_own: bool = True) -> None:
        def work(watcher: Worker) -> Opening | None:
            from npu_tui.service.collect.background import follow_collection, mark_seen, stop_collection
            from npu_tui.ui.collection_results import opening_of, sweep_table
            from npu_tui.workspace.collection_folders import read_folder

            def progress(stage: str, fraction: float | None) -> None:
                watcher.monitor.step(stage, fraction)
                watcher.send(self._show_sweep, sweep_table(read_folder(collection.folder)))

            self.followed = collection = find()
            if self.is_stopping:
                stop_collection(collection)
            self.followed = collection = follow_collection(
                collection, log=lines.append, monitor=Monitor(progress, watcher.cancel)
            )
            mark_seen(collection)
            watcher.send(self._show_sweep, sweep_table(collection))
            return opening_of(collection)

        lines = self.lines = deque(maxlen=_LINES_KEPT)
        self.followed, self.failure, self.is_own = None, None, is_own
        self.is_stopping = self._has_opened_sweep = False
        self.worker = self._app.threads.start(self._app, "collect", work, self._finished, failed=self._failed)
        self._app.status_changed.publish(None)

    def _open(self, opening: Opening) -> bool:
        """Someone else's result must not take the place of what the user is looking at."""
        if may_open := self.is_own or self._app.explorer is None:
            self.is_own = True
            self._app.open_paths(opening.path, **opening.choices)
        return may_open

    def _show_sweep(self, table: SweepTable | None) -> None:
        self._table = table
        if self._app.explorer and self.fill_results(self._app.explorer):
            self._has_opened_sweep = True
        elif table and table.first and table.progress and not self._has_opened_sweep:
            self._has_opened_sweep = self._open(table.first)

    def fill_results(self, explorer: ExplorerScreen) -> bool:
        """Whether it is open on a run of the followed sweep. Its Results then show the sweep as it grows."""
        table, saved = self._table, explorer.session.saved
        if table is None or saved is None or saved.sweep != table.sweep:
            return False
        if explorer.is_mounted:
            explorer.results.show_entries(table.entries, reference=table.reference, progress=table.progress)
        return True

    def _finished(self, opening: Opening | None) -> None:
        self.worker = self.retry = None
        if not (opening and self._open(opening)) and self.followed:
            self._announce(self.followed)

    def _failed(self, error: NpuTuiError) -> None:
        is_cancelled = isinstance(error, Cancelled)
        self.worker, self.failure = None, tr("Cancelled") if is_cancelled else tr("The collection failed")
        self.lines.append(printable(str(error)))
        self._app.status_changed.publish(None)
        if self.is_own and not is_cancelled:
            self._app.report_error(error)

    def stop(self) -> None:
        """The profiler gets time to parse what it has. If none runs, a failure's log is closed."""
        from npu_tui.service.collect.background import stop_collection

        self.failure, self.is_stopping = None, self.is_running
        if self.is_running and self.followed:
            stop_collection(self.followed)
        self._app.status_changed.publish(None)


def _news() -> CollectionFolder | None:
    """The user's latest collection that is running, or whose end no one has seen."""
    from npu_tui.service.collect.background import mark_seen
    from npu_tui.workspace.collection_folders import read_folders

    own = [
        collection
        for collection in read_folders()
        if collection.record and collection.record.user == os.getuid() and not collection.is_seen
    ]
    latest = max(own, key=lambda collection: collection.state == "running", default=None)
    if latest and latest.state == "finished":
        mark_seen(latest)
    return latest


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
        worker, failure = self._collection.worker, self._collection.failure
        (self._ticker.resume if worker else self._ticker.pause)()
        self.display = bool(worker or failure)
        if self.display:
            title = self._title(worker) if worker else failure or ""
            keys = tr("X whole log  x stop") if worker else tr("r try again  X whole log  x close")
            if self.border_title != Content(title).markup:
                self.border_title, self.border_subtitle = Content(title), Content(keys)
            self.repaint()

    def _title(self, worker: Worker) -> str:
        followed = self._collection.followed
        minutes, seconds = divmod(
            max(0, int(time.time() - followed.started.timestamp())) if followed else 0, 60
        )
        stage = tr("Stopping") if self._collection.is_stopping else printable(worker.stage) or tr("Starting")
        done = f"  {worker.fraction:.0%}" if worker.fraction else ""
        return tr("Collecting: {stage}", stage=stage) + f"{done}  {minutes}:{seconds:02}"

    def draw(self, width: int, height: int) -> Iterator[Strip]:
        for line in list(self._collection.lines)[-height:]:
            yield self.strip(Text(f" {line}", self.palette["muted"]))
