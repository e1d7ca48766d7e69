"""Saves what is on screen as a report: asks for the file and a note, and writes it in a worker."""

import os
import re
from pathlib import Path

from npu_tui.model.errors import NpuTuiError, UsageError
from npu_tui.model.language import marked, tr
from npu_tui.model.secrets import Secrets
from npu_tui.render.document.blocks import Block, Paragraph, Section, Span
from npu_tui.render.document.html import to_html
from npu_tui.render.document.markdown import to_markdown
from npu_tui.render.document.masking import masked_blocks
from npu_tui.render.kernel.identity import kernel_facts
from npu_tui.render.kernel.verdict import verdict_sections, warning_list
from npu_tui.render.report.blocks import synthetic_notice
from npu_tui.service.export.write import check_apart, free_target, write_page
from npu_tui.service.runs.saved_runs import workspace_folder
from npu_tui.ui.panes.column import PaneColumn
from npu_tui.ui.session import Session
from npu_tui.ui.views.compare import CompareView
from npu_tui.ui.views.results import ResultsView
from npu_tui.ui.views.view import View
from npu_tui.ui.widgets.dialogs import Confirm, Prompt

_FILE_HINT = marked("What is on screen, as a report. End the name in .html or .md.")
_NOTE_HINT = marked("What the reader should look at. It may be empty.")
_MARKDOWN_ENDINGS, _HTML_ENDINGS = (".md", ".markdown"), (".html", ".htm")
_LONGEST_NAME = 48


def _capture_paths(session: Session, compare: CompareView, results: ResultsView) -> list[str | Path]:
    """Of all that the explorer has read, and of the saved runs."""
    paths: list[str | Path] = [workspace_folder() / "runs", *(capture.path for capture in session.captures)]
    if compare.comparison:
        paths.append(compare.comparison.base.path)
    if results.results:
        paths += [row.entry.target for row in results.results.rows if row.entry.runs]
    return paths


class PassOn:
    def __init__(self, view: View, column: PaneColumn, compare: CompareView, results: ResultsView) -> None:
        self._view, self._column, self._app = view, column, view.app
        self._capture_paths = _capture_paths(view.session, compare, results)
        is_of_kernel = not view.is_of_whole_run and view not in (compare, results)
        self._kernel = view.subject.kernel if is_of_kernel else None
        whole = view.session.saved or view.subject.capture
        self._name = self._kernel.title if self._kernel else whole.name

    def ask(self) -> None:
        stem = re.sub(r"[^\w.]+", "-", self._name)[:_LONGEST_NAME].strip("-.")
        self._ask_file(f"{stem or 'npu-tui'}-{self._view.ID}.html", tr(_FILE_HINT))

    def _ask_file(self, typed: str, hint: str) -> None:
        self._app.push_screen(Prompt(tr("Save as"), typed, hint, completes_paths=True), self._check_file)

    def _check_file(self, typed: str | None) -> None:
        if not typed or not typed.strip():
            return
        path = os.path.expanduser(typed.strip())
        try:
            if not path.lower().endswith(_MARKDOWN_ENDINGS + _HTML_ENDINGS):
                raise UsageError(tr("End the name in .html or .md."))
            target = free_target(path, force=True)
            check_apart(target, self._capture_paths)
        except NpuTuiError as error:
            self._ask_file(typed, str(error))
            return

        def answered(replaces: bool | None) -> None:
            if replaces:
                self._ask_note(path, replaces=True)
            else:
                self._ask_file(typed, tr(_FILE_HINT))

        if os.path.exists(target):
            self._app.push_screen(
                Confirm(tr("Save as"), tr("{path} exists. Replace it?", path=path)), answered
            )
        else:
            self._ask_note(path, replaces=False)

    def _ask_note(self, path: str, *, replaces: bool) -> None:
        def noted(note: str | None) -> None:
            if note is not None:
                self._save(path, note.strip(), replaces=replaces)

        self._app.push_screen(Prompt(tr("Note"), "", tr(_NOTE_HINT)), noted)

    def _save(self, path: str, note: str, *, replaces: bool) -> None:
        title, saved = f"{self._name}: {tr(self._view.TITLE)}", self._view.session.saved
        page = Section(title, self._blocks(note))

        def write(worker: object) -> Path:
            secrets = Secrets([saved.recipe if saved else None], os.environ)
            blocks = masked_blocks([page], secrets)
            if path.lower().endswith(_MARKDOWN_ENDINGS):
                return write_page(path, to_markdown(blocks), force=replaces)
            return write_page(path, to_html(secrets.mask(title), blocks), force=replaces)

        def written(target: Path) -> None:
            self._app.say(tr("Saved {path}", path=target), "good")

        self._app.threads.start(self._app, f"report {path}", write, written, label=tr("Saving"))

    def _blocks(self, note: str) -> list[Block | None]:
        subject = self._view.subject
        return [
            Paragraph((Span(tr("Note:"), "accent", bold=True), " ", note)) if note else None,
            Paragraph(
                Span(
                    ", ".join([subject.capture.title, *kernel_facts(subject.capture, self._kernel)]), "muted"
                )
            ),
            synthetic_notice(subject.capture),
            *self._view.report_blocks(),
            *self._beside(),
            Section(tr("Warnings"), [warning_list(subject.warnings)]),
        ]

    def _beside(self) -> list[Block | None]:
        """What the panes say, with the verdict in full."""
        view = self._view
        if not view.HAS_PANES:
            return []
        judged = view.subject.run if view.is_of_whole_run else view.subject.assessment
        return [*self._column.report_blocks(), *(verdict_sections(judged.verdict) if judged else ())]
