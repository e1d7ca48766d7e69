"""The job that the explorer follows while the user keeps exploring, and the pane that shows its log."""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from rich.text import Text
from textual.content import Content
from textual.strip import Strip

from npu_tui.model.errors import Cancelled, NpuTuiError
from npu_tui.model.language import tr
from npu_tui.model.text import printable
from npu_tui.ui.jobs import Job
from npu_tui.ui.widgets.canvas import Canvas

if TYPE_CHECKING:
    from npu_tui.model.recipe import Recipe
    from npu_tui.ui.app import ExplorerApp
    from npu_tui.workspace.unsaved import Unsaved

_LINES_KEPT = 1000
_TICK_S = 0.25


class CollectOrder(NamedTuple):
    """What the form gives."""

    recipe: Recipe
    label: str | None
    start: Callable[[], Unsaved]
    """Starts the job. It is called in a worker."""


class Opening(NamedTuple):
    """What a finished job leads to: the arguments of the application's `open_paths`."""

    paths: tuple[str, ...]
    choices: dict[str, Any]


def _collected(job: Unsaved) -> Opening:
    from npu_tui.service.collect import Collected
    from npu_tui.service.collect_jobs import job_result

    collected = job_result(job, Collected)
    against = collected.against and collected.against.id
    return Opening((collected.run.id,), {"on_first_kernel": True, "compare_with": against})


_OPENINGS: dict[str, Callable[[Unsaved], Opening]] = {"collect": _collected}
"""By the kind of job. Each is called in a worker, and raises the error of a job that failed."""


class Collection:
    def __init__(self, app: ExplorerApp) -> None:
        self._app = app
        self.lines: deque[str] = deque(maxlen=_LINES_KEPT)
        self.job: Job | None = None
        """The worker that follows it. Cancelling that leaves the collection running."""
        self.followed: Unsaved | None = None
        self.is_own = False
        """This explorer started it, or was asked to follow it. Its run then opens by itself."""
        self.is_stopping = False
        self.failure: str | None = None
        self.retry: CollectOrder | None = None
        """Of a collection that did not succeed, so that it need not be typed again."""

    @property
    def is_running(self) -> bool:
        return self.job is not None

    def start(self, order: CollectOrder | None) -> None:
        if order is not None:
            self.retry = order
            self.follow(order.start)

    def resume(self) -> None:
        """Takes up what an earlier npu-tui left: it follows a running job, or tells how one has ended."""
        self._app.jobs.start(self._app, "unsaved", lambda job: _news(), self._take_up)

    def _take_up(self, job: Unsaved | None) -> None:
        if job is None or self.is_running:
            return
        if job.state == "finished":
            self._announce(job)
        else:
            self.follow(lambda: job, is_own=False)

    def _announce(self, job: Unsaved) -> None:
        self._app.say(tr("{title} has finished. {outcome}", title=job.title, outcome=job.message), "good")

    def follow(self, find: Callable[[], Unsaved], *, is_own: bool = True) -> None:
        def work(watcher: Job) -> Opening:
            from npu_tui.service.collect_jobs import follow_job, mark_seen, stop_job

            self.followed = job = find()
            if self.is_stopping:
                stop_job(job)
            self.followed = job = follow_job(
                job, log=lines.append, progress=watcher.watch["progress"], leave=watcher.cancel
            )
            mark_seen(job)
            return _OPENINGS[job.record.kind if job.record else "collect"](job)

        lines = self.lines = deque(maxlen=_LINES_KEPT)
        self.followed, self.failure, self.is_own, self.is_stopping = None, None, is_own, False
        self.job = self._app.jobs.start(self._app, "collect", work, self._finished, failed=self._failed)
        self._app.status_changed.publish(None)

    def _finished(self, opening: Opening) -> None:
        self.job = self.retry = None
        # Someone else's result must not take the place of what the user is looking at.
        if self.is_own or self._app.explorer is None:
            self._app.open_paths(*opening.paths, **opening.choices)
        elif self.followed:
            self._announce(self.followed)

    def _failed(self, error: NpuTuiError) -> None:
        is_cancelled = isinstance(error, Cancelled)
        self.job, self.failure = None, tr("Cancelled") if is_cancelled else tr("The collection failed")
        self.lines.append(printable(str(error)))
        self._app.status_changed.publish(None)
        if self.is_own and not is_cancelled:
            self._app.report_error(error)

    def stop(self, then: Callable[[], None] = lambda: None) -> None:
        """The profiler gets time to parse what it has. If none runs, a failure's log is closed."""
        from npu_tui.service.collect_jobs import stop_job

        self.failure, self.is_stopping = None, self.is_running
        if self.is_running and self.followed:
            stop_job(self.followed)
        then()
        self._app.status_changed.publish(None)


def _news() -> Unsaved | None:
    """The user's latest job that is running, or whose end no one has seen."""
    from npu_tui.service.collect_jobs import mark_seen
    from npu_tui.workspace.unsaved import read_folders

    own = [job for job in read_folders() if job.record and job.record.user == os.getuid() and not job.is_seen]
    latest = max(own, key=lambda job: job.state == "running", default=None)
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
        job, failure = self._collection.job, self._collection.failure
        (self._ticker.resume if job else self._ticker.pause)()
        self.display = bool(job or failure)
        if self.display:
            title = self._title(job) if job else failure or ""
            keys = tr("X whole log  x stop") if job else tr("r try again  X whole log  x close")
            if self.border_title != Content(title).markup:
                self.border_title, self.border_subtitle = Content(title), Content(keys)
            self.repaint()

    def _title(self, job: Job) -> str:
        followed = self._collection.followed
        minutes, seconds = divmod(
            max(0, int(time.time() - followed.started.timestamp())) if followed else 0, 60
        )
        stage = tr("Stopping") if self._collection.is_stopping else printable(job.stage) or tr("Starting")
        done = f"  {job.fraction:.0%}" if job.fraction else ""
        return tr("Collecting: {stage}", stage=stage) + f"{done}  {minutes}:{seconds:02}"

    def draw(self, width: int, height: int) -> Iterator[Strip]:
        for line in list(self._collection.lines)[-height:]:
            yield self.strip(Text(f" {line}", self.palette["muted"]))
