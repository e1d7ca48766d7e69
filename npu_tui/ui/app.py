"""The application: it loads what is asked for, and moves between the screens.

Heavy modules are imported by the loading worker, so that the first frame does not wait for them.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len
from rich.text import Text

from npu_tui.model.errors import NpuTuiError
from npu_tui.model.language import LANGUAGES, language, tr, use_language
from npu_tui.model.text import printable
from npu_tui.render.drawing.line_breaks import allow_chinese_breaks
from npu_tui.ui.collection import Collection
from npu_tui.ui.keys import bindings
from npu_tui.ui.request import Request
from npu_tui.ui.screens.commands import CommandPicker, KeyCommand, key_commands
from npu_tui.ui.screens.help import help_screen
from npu_tui.ui.settings import Settings, save_settings
from npu_tui.ui.shell import Shell
from npu_tui.ui.widgets.dialogs import Confirm, Dialog, Reader, Waiting
from npu_tui.ui.workers import Worker

if TYPE_CHECKING:
    from npu_tui.model.capture import Capture
    from npu_tui.ui.screens.explorer import ExplorerScreen
    from npu_tui.ui.session import Session
    from npu_tui.ui.views.model import ModelView
    from npu_tui.ui.views.results import ResultsView

WIDE_FROM_COLUMNS = 110
_LATER_SCREENS = ("npu_tui.ui.screens.collect", "npu_tui.ui.screens.open", "npu_tui.ui.screens.tensors")


class ExplorerApp(Shell, inherit_bindings=False):
    TITLE = "npu-tui"
    CSS_PATH = "app.tcss"
    SCOPES = ("Anywhere",)
    BINDINGS = bindings("Anywhere")
    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (WIDE_FROM_COLUMNS, "wide"), (150, "roomy")]
    VERTICAL_BREAKPOINTS = [(0, "tiny"), (18, "short"), (34, "tall")]

    def __init__(
        self,
        request: Request,
        settings: Settings | None = None,
        *,
        imported: Callable[[], None] = lambda: None,
        **options: Any,
    ) -> None:
        """`imported` is called before a load, once the modules that it needs are there."""
        super().__init__(settings or Settings(), **options)
        self._request, self._imported = request, imported
        self.explorer: ExplorerScreen | None = None
        self.collection = Collection(self)

    def on_mount(self) -> None:
        if self._request.paths:
            self._load(self._request, from_command_line=True)
        else:
            self.action_open()
        self.call_after_refresh(self.collection.resume)

    def open_paths(self, *paths: str, **choices: Any) -> None:
        """With the chip, facts and rules of the command line."""
        of_other_captures: dict[str, Any] = {
            "kernel": None,
            "step": None,
            "whole_run": False,
            "tensors": None,
            "op": None,
            "on_first_kernel": False,
        }
        self._load(replace(self._request, paths=paths, **{**of_other_captures, **choices}))

    def reopen(self, **choices: Any) -> None:
        """Opens the same captures again, on the same kernel and view."""
        if self.explorer:
            place = self.explorer.kernel_number, self.explorer.view.ID
            self._load(replace(self.explorer.session.request, resume_at=place, **choices))

    def on_model_view_step_picked(self, event: ModelView.StepPicked) -> None:
        if self.explorer:
            session = self.explorer.session
            chosen = replace(session.request, step=event.step, resume_at=(None, "model"))
            self._load(chosen, whole=session.whole)

    def _load(
        self, request: Request, *, from_command_line: bool = False, whole: tuple[Capture, ...] = ()
    ) -> None:
        def load(worker: Worker) -> Session:
            import numpy.ma  # noqa: F401 (numpy would import it for the first median, while a key waits)

            import npu_tui.ui.screens.explorer  # noqa: F401
            from npu_tui.ui.session import open_session

            self._imported()
            session = open_session(request, worker.monitor, whole)
            if request.resume_at and (number := request.resume_at[0]) is not None:
                session.first = session.examine(*session.kernels[number], worker.monitor)
            return session

        def cancel() -> None:
            self.threads.drop(self, "load")
            self._close_dialogs()
            if len(self.screen_stack) == 1:
                self.action_open()

        def failed(error: NpuTuiError) -> None:
            if from_command_line:
                self.failure = error
                self.exit()
            else:
                cancel()
                self.report_error(error)

        worker = self.threads.start(self, "load", load, self._explore, failed=failed)
        self.push_screen(Waiting(worker, cancel))

    def _close_dialogs(self) -> None:
        while isinstance(self.screen, Dialog):
            self.pop_screen()

    def _explore(self, session: Session) -> None:
        from npu_tui.ui.screens.explorer import ExplorerScreen

        while len(self.screen_stack) > 1:
            self.pop_screen()
        self.explorer = ExplorerScreen(session, self.collection)
        self.push_screen(self.explorer)
        self.after_the_frame(self._prepare_for_keys)

    def _prepare_for_keys(self) -> None:
        """After a load, so that neither the load nor the key that needs it waits for it."""
        parse_themes = self.parse_other_themes()

        def prepare(worker: Worker) -> None:
            for name in _LATER_SCREENS:
                import_module(name)
            parse_themes()

        self.threads.start(self, "prepare", prepare, lambda _: None)

    def report_error(self, error: NpuTuiError) -> None:
        message = printable(str(error))
        if cell_len(message) < self.size.width - 1 and not isinstance(self.screen, Dialog):
            self.say(message, "critical")
        else:
            self.push_screen(Reader(tr("That did not work"), lambda palette, width: [Text(message)]))

    def action_open(self) -> None:
        from npu_tui.ui.screens.open import OpenScreen

        if not isinstance(self.screen, OpenScreen):
            self.push_screen(
                OpenScreen(self.collection, self.open_paths, can_close=self.explorer is not None)
            )

    def action_next_language(self) -> None:
        """Verdicts and warnings are worded when they are made, so what is open is read again."""
        from npu_tui.ui.screens.open import OpenScreen

        codes = list(LANGUAGES)
        self.settings.language = codes[(codes.index(language()) + 1) % len(codes)]
        use_language(self.settings.language)
        allow_chinese_breaks()
        save_settings(self.settings)
        self.action_redraw()
        if isinstance(self.screen, OpenScreen) and self.explorer is None:
            self.pop_screen()
            self.action_open()
        self.reopen()

    def action_whole_run(self) -> None:
        if self.explorer is None:
            return
        session = self.explorer.session
        if any(kernel.role is not None for capture in session.whole for kernel in capture.kernels):
            chosen = replace(session.request, whole_run=not session.request.whole_run, resume_at=None)
            self._load(chosen, whole=session.whole)
        else:
            self.say(tr("This is no benchmark, so nothing is set aside."))

    def action_tensors(self) -> None:
        from npu_tui.ui.screens.tensors import ask_tensors

        if self.explorer:
            ask_tensors(self.explorer, self.reopen)

    def action_commands(self) -> None:
        def run(command: KeyCommand | None) -> None:
            if command:
                self.call_later(command.run)

        self.push_screen(CommandPicker(list(key_commands(self))), run)

    def action_help(self) -> None:
        focused: Any = self.focused or self.screen
        scopes = [scope for node in focused.ancestors_with_self for scope in getattr(node, "SCOPES", ())]
        self.push_screen(help_screen(scopes, self.console))

    def action_collect(self) -> None:
        from npu_tui.ui.screens.collect import CollectForm

        if self.collection.is_running and self.collection.is_own:
            self.say(tr("A collection is running; x stops it."), "moderate")
        else:
            session, subject = (
                (self.explorer.session, self.explorer.subject) if self.explorer else (None, None)
            )
            self.push_screen(CollectForm(session, subject, self.collection.retry), self.collection.start)

    def on_results_view_chosen(self, event: ResultsView.Chosen) -> None:
        self.open_paths(event.target, on_first_kernel=True, results_of=event.sources)

    def action_cancel(self) -> None:
        slow = [worker for worker in self.threads.running if worker.label]
        for worker in slow:
            worker.cancel.set()
        if not slow:
            self.collection.stop()

    def action_log(self) -> None:
        lines = self.collection.lines or [tr("Nothing has been collected since the explorer started.")]
        text = "\n".join(list(lines))
        self.push_screen(Reader(tr("Collection log"), lambda palette, width: [Text(text)], at_end=True))

    def action_ask_quit(self) -> None:
        question = tr("Quit npu-tui?")
        if self.collection.is_running:
            question = tr("The collection continues, and saves its run. Quit?")
        self.push_screen(Confirm(tr("Quit"), question, "q"), lambda yes: self.exit() if yes else None)
