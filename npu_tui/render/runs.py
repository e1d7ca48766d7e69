"""Saved runs and unsaved collections, to read and as JSON."""

import shlex
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal, TypedDict

from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table
from rich.text import Text

from npu_tui.model.kernel_names import demangled
from npu_tui.model.language import marked, tr, trn
from npu_tui.model.recipe import CollectFailure, FailureKind
from npu_tui.model.text import printable
from npu_tui.model.units import UNKNOWN, in_unit, microseconds
from npu_tui.render.document.blocks import Fields, Paragraph, Section, Span, Words
from npu_tui.render.drawing.palette import Palette
from npu_tui.service.runs.listing import SweepRow
from npu_tui.service.runs.saved_runs import RunList, SavedRun, Summary, data_root
from npu_tui.workspace.collection_folders import CollectionFolder, CollectionState

STATES: dict[CollectionState, tuple[str, str]] = {
    "running": (marked("running"), "accent"),
    "finished": (marked("finished"), "good"),
    "failed": (marked("failed"), "critical"),
    "cancelled": (marked("cancelled"), "moderate"),
    "interrupted": (marked("cut off"), "critical"),
}
"""Each one's word and colour."""
FAILURES: dict[FailureKind, str] = {
    "build": marked("build failed"),
    "check": marked("check failed"),
    "application": marked("application failed"),
    "time_limit": marked("time limit"),
    "profiler": marked("incomplete"),
}


def summary_cells(summary: Summary) -> tuple[str, str, str, str]:
    """Kernel, chip, duration and headline, safe to show."""
    kernel, headline = (
        printable(demangled(summary.kernel or UNKNOWN)),
        printable(tr(summary.headline or UNKNOWN)),
    )
    if summary.kernels > 1:
        kernel += f" +{summary.kernels - 1}"
    if summary.captures > 1:
        kernel = tr("{kernel} ({count} captures)", kernel=kernel, count=summary.captures)
    return (
        kernel,
        printable(summary.chip or UNKNOWN),
        in_unit(summary.span_cycles, "cycles") if summary.span_cycles else microseconds(summary.duration_us),
        tr("(synthetic) {headline}", headline=headline) if summary.synthetic else headline,
    )


def run_facts(run: SavedRun) -> str:
    """`add_custom, Ascend910B3, 32.1 us`."""
    summary = run.summary
    facts = [
        summary.kernel and demangled(summary.kernel),
        summary.chip,
        microseconds(summary.duration_us) if summary.duration_us else None,
    ]
    if summary.captures > 1:
        facts.append(tr("the longest of {count} captures", count=summary.captures))
    if run.repeats > 1:
        facts.append(tr("the median of {count} repeats", count=run.repeats))
    if summary.synthetic:
        facts.append(tr("synthetic"))
    if run.failure:
        facts.append(tr(FAILURES[run.failure.kind]))
    return ", ".join(filter(None, facts))


def local_time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def run_marks(run: SavedRun, baseline_id: str | None) -> list[str]:
    states = {tr("baseline"): run.id == baseline_id, tr("starred"): run.starred, tr("linked"): run.linked}
    return [mark for mark, holds in states.items() if holds]


class RunsTable:
    """Two lines a run, so that neither a label nor a headline is cut."""

    def __init__(
        self, rows: Sequence[SavedRun | SweepRow], baseline_id: str | None, palette: Palette
    ) -> None:
        self._rows, self._baseline_id, self._palette = rows, baseline_id, palette

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        muted = self._palette["muted"]
        table = Table(box=None, pad_edge=False, header_style=f"not bold {muted}")
        table.add_column(tr("run"), overflow="fold", max_width=max(options.max_width // 4, 12))
        table.add_column(tr("kernel"), overflow="fold")
        table.add_column(tr("duration"), justify="right", no_wrap=True)
        table.add_column(tr("saved"), justify="right", no_wrap=True)
        for row in self._rows:
            if isinstance(row, SweepRow):
                table.add_row(*self._sweep_cells(row))
            else:
                table.add_row(*self._run_cells(row))
        yield table

    def _name_cell(self, name: str, row_id: str) -> Text:
        second_line = "" if name == row_id else printable(row_id)
        return Text.assemble((printable(name), "bold"), "\n", (second_line, self._palette["muted"]))

    def _run_cells(self, run: SavedRun) -> Iterator[Text]:
        kernel, chip, duration, headline = summary_cells(run.summary)
        if run.values:
            kernel += f"  {printable(setting_words(run))}"
        remark = headline, self._palette["muted"]
        if run.failure:
            remark = printable(tr(run.failure.reason)), self._palette["critical"]
        marks = "\n".join(run_marks(run, self._baseline_id))
        yield self._name_cell(run.name, run.id)
        yield Text.assemble(kernel, "\n", remark)
        yield Text.assemble(duration, "\n", (chip, self._palette["muted"]))
        yield Text.assemble(local_time(run.saved), "\n", (marks, self._palette["accent"]))

    def _sweep_cells(self, sweep: SweepRow) -> Iterator[Text]:
        """It names no winner: only Results can judge the trials."""
        muted, newest = self._palette["muted"], sweep.runs[0]
        kernel, chip, _, _ = summary_cells(newest.summary)
        yield self._name_cell(sweep.name, sweep.id)
        hint = f"npu-tui results {printable(sweep.id)}"
        yield Text.assemble(kernel, "\n", (f"{sweep_remark(sweep)}\n{hint}", muted))
        yield Text.assemble("\n", (chip, muted))
        yield Text.assemble(local_time(newest.saved), "\n", (tr("sweep"), self._palette["accent"]))


def sweep_remark(sweep: SweepRow) -> str:
    remark = trn("A sweep of {count} setting", "A sweep of {count} settings", sweep.settings)
    if sweep.record and not sweep.record.finished:
        remark = tr("{sweep}, not finished", sweep=remark)
    if sweep.runs[0].summary.synthetic:
        remark = tr("(synthetic) {headline}", headline=remark)
    return remark


def unsaved_remark(left: CollectionFolder) -> str:
    """What it is doing, or how it ended."""
    if left.state == "interrupted":
        return tr("It did not reach its end.")
    if left.state == "running" and left.progress.fraction:
        return f"{printable(left.message)} ({left.progress.fraction:.0%})"
    return printable(left.message)


def unsaved_section(collections: Sequence[CollectionFolder]) -> Section:
    rows: list[tuple[str | Span, Words]] = []
    for left in collections:
        word, role = STATES[left.state]
        state = Span(tr(word), role, bold=True)
        details = Span(f"  {local_time(left.started)}  {left.title}", "muted")
        rows += [(state, (Span(left.id, bold=True), details)), ("", unsaved_remark(left) or tr("Starting"))]
        if left.state != "running" and (data := left.data()):
            rows.append(("", tr("It left data in {folder}", folder=data)))
    states, hints = {left.state for left in collections}, []
    if "running" in states:
        hints.append(
            tr("`npu-tui runs follow ID` shows a log, and `npu-tui runs stop ID` stops a collection.")
        )
    if states - {"running", "finished"}:
        hints.append(
            tr("`npu-tui import ID` saves what one left. `npu-tui runs delete ID` or `--unsaved` deletes it.")
        )
    return Section(tr("Collections"), [Fields(rows), *(Paragraph(Span(hint, "muted")) for hint in hints)])


def setting_words(run: SavedRun) -> str:
    return shlex.join(f"{name}={value}" for name, value in run.values.items())


class SavedRunJson(TypedDict):
    id: str
    label: str | None
    aliases: tuple[str, ...]
    saved: datetime
    starred: bool
    linked: bool
    source: str
    size: int
    summary: Summary
    conditions: dict[str, str]
    path: str
    tensors: str | None
    op: str | None
    repeats: int
    check_passed: bool | None
    failure: CollectFailure | None
    commit: str | None
    sweep: str | None
    values: dict[str, str]


class UnreadableRunJson(TypedDict):
    folder: str
    reason: str


class CollectionJson(TypedDict):
    id: str
    state: CollectionState
    title: str
    started: datetime
    message: str
    fraction: float | None
    log: str
    data: str | None


class RunsJson(TypedDict):
    schema: Literal["npu-tui.runs/1"]
    baseline: str | None
    runs: list[SavedRunJson]
    unreadable: list[UnreadableRunJson]
    collections: list[CollectionJson]


def runs_json(listed: RunList, baseline_id: str | None, collections: Sequence[CollectionFolder]) -> RunsJson:
    """A recipe is left out, since its environment may hold secrets."""
    return RunsJson(
        schema="npu-tui.runs/1",
        baseline=baseline_id,
        runs=[_run_json(run) for run in listed.runs],
        unreadable=[
            UnreadableRunJson(folder=str(each.folder), reason=each.reason) for each in listed.unreadable
        ],
        collections=[_unsaved_json(left) for left in collections],
    )


def _run_json(run: SavedRun) -> SavedRunJson:
    return SavedRunJson(
        id=run.id,
        label=run.label,
        aliases=run.aliases,
        saved=run.saved,
        starred=run.starred,
        linked=run.linked,
        source=run.source,
        size=run.size,
        summary=run.summary,
        conditions=run.conditions,
        path=str(data_root(run)),
        tensors=run.tensors,
        op=run.op,
        repeats=run.repeats,
        check_passed=run.check_passed,
        failure=run.failure,
        commit=run.edit.commit if run.edit else None,
        sweep=run.sweep,
        values=run.values,
    )


def _unsaved_json(left: CollectionFolder) -> CollectionJson:
    data = None if left.state == "running" else left.data()
    return CollectionJson(
        id=left.id,
        state=left.state,
        title=left.title,
        started=left.started,
        message=left.message,
        fraction=left.progress.fraction,
        log=str(left.log),
        data=str(data) if data else None,
    )
