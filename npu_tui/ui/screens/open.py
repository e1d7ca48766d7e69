"""One screen to open, import and manage runs."""

import os
import shlex
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from rich.console import RenderableType
from rich.text import Text
from textual import getters
from textual.app import ComposeResult
from textual.screen import Screen

from npu_tui.analysis.compare import attached
from npu_tui.model.errors import NpuTuiError, UsageError
from npu_tui.model.host import sample_paths
from npu_tui.model.language import marked, tr, trn
from npu_tui.model.text import first_few, printable
from npu_tui.render.drawing.palette import Palette
from npu_tui.service.collect import unfinished
from npu_tui.service.runs import saved_runs
from npu_tui.ui.collection import Collection, CollectionLog
from npu_tui.ui.keys import bindings
from npu_tui.ui.screens.places import Place, detail_line, find_places, listing_of, saved_places, summary_line
from npu_tui.ui.shell import Shell
from npu_tui.ui.widgets.dialogs import LABEL_HINT, Confirm, Prompt
from npu_tui.ui.widgets.footer import Footer
from npu_tui.ui.widgets.grid import Grid
from npu_tui.ui.widgets.pane import Pane
from npu_tui.ui.workers import Worker

_EMPTY = marked(
    "No saved runs, and no captures under this folder.\n\n"
    "p types a path, D opens the synthetic samples, and r collects a run."
)
_ONE_TRIAL = marked("That is for one run. `npu-tui runs --trials` lists those of a sweep.")


class OpenScreen(Screen[None], inherit_bindings=False):
    app = getters.app(Shell)
    SCOPES = ("Open",)
    BINDINGS = bindings("Open")
    AUTO_FOCUS = "Grid"

    def __init__(self, collection: Collection, open_paths: Callable[..., None], *, can_close: bool) -> None:
        super().__init__()
        self._collection, self._open_paths, self._can_close = collection, open_paths, can_close
        self._saved: list[Place] = []
        self._nearby: list[Place] = []
        self.places: list[Place] = []
        self._selected: set[str] = set()
        self._is_searching, self._is_collecting = True, collection.is_running
        self._grid, self._about = Grid(), Pane(id="about", disabled=True)

    def compose(self) -> ComposeResult:
        def title(palette: Palette, width: int) -> Iterator[RenderableType]:
            where = "   " + tr(
                "saved runs, recent paths, and captures under {folder}", folder=printable(os.getcwd())
            )
            yield Text.assemble(
                ("npu-tui", f"bold {palette['accent']}"),
                (where, palette["muted"]),
                no_wrap=True,
                overflow="ellipsis",
            )

        yield from (
            Pane(title, id="title", disabled=True),
            self._grid,
            self._about,
            CollectionLog(self._collection),
            Footer(),
        )

    def on_mount(self) -> None:
        def add(places: list[Place]) -> None:
            self._nearby += places
            self._list()

        def searched(remark: object) -> None:
            self._is_searching = False
            self._list()
            if remark:
                self.app.say(str(remark), "moderate")

        self._change(lambda worker: None)
        self.app.status_changed.subscribe(self, self._follow_collection)
        self.app.threads.start(
            self,
            "find",
            lambda worker: find_places(worker, ".", add, self._describe),
            searched,
            label=tr("Searching"),
            failed=searched,
        )

    def _follow_collection(self, _: object) -> None:
        """A collection that ends leaves a run, or data, or nothing."""
        was_collecting, self._is_collecting = self._is_collecting, self._collection.is_running
        if was_collecting and not self._is_collecting:
            self._change(lambda worker: None)

    def on_unmount(self) -> None:
        self.app.threads.drop(self, "find")

    @property
    def _current(self) -> Place | None:
        row = self._grid.row
        return self.places[row] if row is not None and row < len(self.places) else None

    @property
    def _chosen(self) -> list[Place]:
        """Those that are selected, else the one under the cursor."""
        selected = [place for place in self.places if place.path in self._selected]
        if not selected and self._current:
            return [self._current]
        return selected

    def _list(self, go_to: str | None = None) -> None:
        # Rows arrive while the user looks. The cursor stays on its row, unless it never left the top.
        current = self._current
        wanted = go_to or (current.path if current and self._grid.row else None)
        self.places = sorted(self._saved + self._nearby, key=lambda place: -place.time)
        listing = listing_of(
            self.places, self._selected, tr("Searching") if self._is_searching else tr(_EMPTY)
        )
        # A filter could hide the run that was just made.
        self._grid.show(listing, keep=go_to is None or (current is not None and current.path == go_to))
        for row, place in enumerate(self.places):
            if place.path == wanted:
                self._grid.go_to(row)
        self._describe()

    def _describe(self) -> None:
        place = self._current

        def about(palette: Palette, width: int) -> Iterator[RenderableType]:
            if place is not None:
                yield Text(summary_line(place), no_wrap=True, overflow="ellipsis")
                yield Text(printable(detail_line(place)), palette["muted"], no_wrap=True, overflow="ellipsis")

        self._about.show(about)
        self._grid.repaint()

    def _change(self, change: Callable[[Worker], saved_runs.SavedRun | None], said: str = "") -> None:
        """Changes the workspace in a worker, and lists it again. The cursor goes to the run that results."""

        def changed(result: tuple[saved_runs.SavedRun | None, list[Place]]) -> None:
            run, self._saved = result
            self._selected.clear()
            self._list(run.id if run else None)
            if said:
                self.app.say(tr(said, name=run.name if run else ""), "good")

        def failed(error: NpuTuiError) -> None:
            self.app.report_error(error)
            if said:  # Of several changes, the first may have been made.
                self._change(lambda worker: None)

        # Each has a name of its own, so that a quick second key does not cancel the first one's import.
        self.app.threads.start(
            self,
            f"change {id(change)}",
            lambda worker: (change(worker), saved_places()),
            changed,
            label=tr("Saving"),
            failed=failed,
        )

    def _ask(self, prompt: Prompt, then: Callable[[str], Any]) -> None:
        self.app.push_screen(prompt, lambda text: None if text is None else then(text.strip()))

    def _saved_run(self) -> saved_runs.SavedRun | None:
        run = self._current.run if self._current else None
        if self._current and self._current.sweep:
            self.app.say(tr(_ONE_TRIAL), "moderate")
        elif run is None:
            self.app.say(tr("That is for saved runs: i imports this one."), "moderate")
        return run

    def on_grid_highlighted(self) -> None:
        self._describe()

    def on_grid_chosen(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        left = self._current and self._current.left
        if left and left.state == "running":
            self._collection.follow(lambda: left)
        elif chosen := self._chosen:
            self._open(chosen)

    def _open(self, places: list[Place]) -> None:
        sweep = next((place.sweep for place in places if place.sweep), None)
        if sweep is None:
            self._open_paths(*(place.path for place in places))
        elif len(places) == 1:
            self._open_paths(sweep.runs[-1].id, resume_at=(None, "results"))
        else:
            self.app.say(tr("A sweep opens alone."), "moderate")

    def action_close(self) -> None:
        if self._can_close:
            self.dismiss()

    def action_demo(self) -> None:
        self._open_paths(*sample_paths(), on_first_kernel=True)

    def action_select(self) -> None:
        if place := self._current:
            self._selected ^= {place.path}
            self._grid.action_move(1)

    def _ask_path(self, title: str, then: Callable[[str], Any]) -> None:
        prompt = Prompt(title, "", tr("A file, or a folder at any level of a capture."), completes_paths=True)
        self._ask(prompt, lambda path: path and then(os.path.expanduser(path)))

    def action_ask_path(self) -> None:
        self._ask_path(tr("Open"), self._open_paths)

    def action_save_path(self) -> None:
        self._ask_path(tr("Import"), lambda path: self._import([Place(path, "found", 0)]))

    def action_save(self) -> None:
        if places := [place for place in self._chosen if place.kind in ("recent", "found", "unsaved")]:
            self._import(places)
        else:
            self.action_save_path()

    def _import(self, places: list[Place]) -> None:
        def save(worker: Worker, label: str) -> saved_runs.SavedRun:
            for number, place in enumerate(places, 1):
                if label and len(places) > 1:
                    run = _save(worker, place, f"{label}-{number}")
                else:
                    run = _save(worker, place, label or None)
            return run

        title = tr("Import as")
        if len(places) > 1:
            title = tr("Import {count} runs, numbered after", count=len(places))
        hint = tr("A label, which commands take in place of a path. By default, the folder's name.")
        self._ask(
            Prompt(title, "", hint),
            lambda label: self._change(lambda worker: save(worker, label), marked("Saved as {name}.")),
        )

    def action_baseline(self) -> None:
        def choose(worker: Worker, place: Place) -> saved_runs.SavedRun:
            run = place.run or _save(worker, place, None)
            saved_runs.set_baseline(None if place.is_baseline else run)
            return run

        place = self._current
        if place and place.sweep:
            self.app.say(tr(_ONE_TRIAL), "moderate")
        elif place:
            said = marked("{name} is the baseline: open another run, and 6 compares them.")
            if place.is_baseline:
                said = marked("{name} is no longer the baseline.")
            self._change(lambda worker: choose(worker, place), said)

    def action_rename(self) -> None:
        if run := self._saved_run():
            prompt = Prompt(tr("Rename"), run.label or "", tr(LABEL_HINT))
            self._ask(
                prompt, lambda label: self._change(lambda worker: saved_runs.rename_run(run, label or None))
            )

    def action_star(self) -> None:
        if run := self._saved_run():
            self._change(lambda worker: saved_runs.star_run(run, not run.starred))

    def action_conditions(self) -> None:
        def attach(run: saved_runs.SavedRun, text: str) -> saved_runs.SavedRun:
            try:
                settings = shlex.split(text)
            except ValueError as error:
                raise UsageError(tr("the conditions cannot be read: {reason}", reason=error)) from None
            return saved_runs.set_conditions(
                run, dict.fromkeys(run.conditions, "") | attached.parsed(settings)
            )

        if run := self._saved_run():
            typed = shlex.join(f"{name}={value}" for name, value in run.conditions.items())
            prompt = Prompt(
                tr("Conditions"),
                typed,
                tr("NAME=VALUE, for any of {names}.", names=", ".join(attached.NAMES)),
            )
            self._ask(prompt, lambda text: self._change(lambda worker: attach(run, text)))

    def action_delete(self) -> None:
        def delete(worker: Worker) -> None:
            for place in doomed:
                if place.left:
                    unfinished.delete_unsaved(place.left)
            for run in runs.values():
                saved_runs.delete_run(run)

        doomed = [place for place in self._chosen if place.runs or place.left]
        runs = {run.id: run for run in chain.from_iterable(place.runs for place in doomed)}
        count = len(runs) + sum(place.left is not None for place in doomed)
        if not doomed:
            self.app.say(tr("Only saved runs can be deleted; a capture itself is never touched."), "moderate")
            return
        names = first_few([place.name for place in doomed], 8)
        question = tr("Delete {names}? The saved copy cannot be brought back.", names=names)
        confirm = Confirm(trn("Delete {count} run", "Delete {count} runs", count), question)
        self.app.push_screen(confirm, lambda yes: self._change(delete, marked("Deleted.")) if yes else None)


def _save(worker: Worker, place: Place, label: str | None) -> saved_runs.SavedRun:
    if place.left:
        return unfinished.import_unsaved(place.left, label=label, monitor=worker.monitor)
    return saved_runs.import_run(place.path, label=label, name_by_path=True, monitor=worker.monitor)
