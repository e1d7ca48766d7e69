"""Saves what the explorer has open as a run."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from npu_tui.model.language import tr
from npu_tui.service.runs import saved_runs
from npu_tui.ui.widgets.dialogs import LABEL_HINT, Prompt
from npu_tui.ui.workers import Worker

if TYPE_CHECKING:
    from npu_tui.ui.screens.explorer import ExplorerScreen


def ask_to_save(explorer: ExplorerScreen, then: Callable[[], object]) -> None:
    """Of several paths, only the capture in view is saved."""
    app, session = explorer.app, explorer.session
    if session.saved:
        name = session.saved.name
        app.say(tr("This is the saved run {name}; o renames it or makes it the baseline.", name=name))
        return
    is_all = len(session.request.paths) == 1
    path = session.request.paths[0] if is_all else explorer.subject.capture.path
    origin = session.origin

    def saved(run: saved_runs.SavedRun) -> None:
        if is_all:
            session.saved = run
        message = tr("Saved as {name}. b in the list of runs (o) makes it the baseline.", name=run.name)
        app.say(message, "good")
        then()

    def save(label: str | None) -> None:
        if label is None:
            return

        def work(worker: Worker) -> saved_runs.SavedRun:
            return saved_runs.import_run(
                path, label=label.strip() or None, name_by_path=True, origin=origin, monitor=worker.monitor
            )

        app.threads.start(explorer, "save", work, saved, label=tr("Importing"))

    app.push_screen(Prompt(tr("Import as"), "", tr(LABEL_HINT)), save)
