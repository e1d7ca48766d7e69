"""Saved runs and unsaved collections, to read and as JSON."""

import shlex
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal, TypedDict

from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table
from rich.text import Text

from npu_tui.model.language import marked, tr, trn
from npu_tui.model.recipe import CollectFailure, FailureKind
from npu_tui.model.secrets import masked_recipe
from npu_tui.model.text import first_few, printable
from npu_tui.model.units import UNKNOWN, byte_size, in_unit, microseconds
from npu_tui.render.document.blocks import Block, Fields, Paragraph, Section, Span, Words
from npu_tui.render.drawing.palette import Palette
from npu_tui.service.runs.saved_runs import RunList, SavedRun, Summary, data_root, run_log
from npu_tui.workspace.unsaved import CollectionFolder, CollectionState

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
_COMMIT_DIGITS = 10


def summary_cells(summary: Summary) -> tuple[str, str, str, str]:
    """Kernel, chip, duration and headline, safe to show."""
    kernel, headline = printable(summary.kernel or UNKNOWN), printable(tr(summary.headline or UNKNOWN))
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
    facts = [summary.kernel, summary.chip, microseconds(summary.duration_us) if summary.duration_us else None]
    if summary.captures > 1:
        facts.append(tr("the longest of {count} captures", count=summary.captures))
    if run.repeats > 1:
        facts.append(tr("the median of {count} repeats", count=run.repeats))
    if summary.synthetic:
        facts.append(tr("synthetic"))
    if run.failure:
        facts.append(tr(FAILURES[run.failure.kind]))
    return ", ".join(filter(None, facts))


def _local_time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def _marks(run: SavedRun, baseline_id: str | None) -> list[str]:
    states = {tr("baseline"): run.id == baseline_id, tr("starred"): run.starred, tr("linked"): run.linked}
    return [mark for mark, holds in states.items() if holds]


class RunsTable:
    """Two lines a run, so that neither a label nor a headline is cut."""

    def __init__(self, listed: RunList, baseline_id: str | None, palette: Palette) -> None:
        self._listed, self._baseline_id, self._palette = listed, baseline_id, palette

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        muted = self._palette["muted"]
        table = Table(box=None, pad_edge=False, header_style=f"not bold {muted}")
        table.add_column(tr("run"), overflow="fold", max_width=max(options.max_width // 4, 12))
        table.add_column(tr("kernel"), overflow="fold")
        table.add_column(tr("duration"), justify="right", no_wrap=True)
        table.add_column(tr("saved"), justify="right", no_wrap=True)
        for run in self._listed.runs:
            kernel, chip, duration, headline = summary_cells(run.summary)
            if run.values:
                kernel += f"  {printable(_setting(run))}"
            remark = (
                (printable(tr(run.failure.reason)), self._palette["critical"])
                if run.failure
                else (headline, muted)
            )
            marks = "\n".join(_marks(run, self._baseline_id))
            table.add_row(
                Text.assemble(
                    (printable(run.name), "bold"), "\n", (printable(run.id) if run.label else "", muted)
                ),
                Text.assemble(kernel, "\n", remark),
                Text.assemble(duration, "\n", (chip, muted)),
                Text.assemble(_local_time(run.saved), "\n", (marks, self._palette["accent"])),
            )
        yield table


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
        details = Span(f"  {_local_time(left.started)}  {left.title}", "muted")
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
            tr("`npu-tui import ID` saves what one left. `npu-tui runs delete ID` or `--unsaved` clears up.")
        )
    return Section(tr("Collections"), [Fields(rows), *(Paragraph(Span(hint, "muted")) for hint in hints)])


def _facts(run: SavedRun, baseline_id: str | None) -> Iterator[tuple[str, str | None]]:
    yield tr("id"), run.id
    yield tr("label"), ", ".join(run.names[1:])
    yield tr("marks"), ", ".join(_marks(run, baseline_id))
    yield tr("saved"), _local_time(run.saved)
    yield from zip(
        (tr("kernel"), tr("chip"), tr("duration"), tr("verdict")), summary_cells(run.summary), strict=True
    )
    yield tr("failure"), tr(run.failure.reason) if run.failure else None
    yield tr("tensors"), " ".join(filter(None, (run.op, run.tensors)))
    yield from ((tr("tensors"), f"{case}: {tensors}") for case, tensors in run.case_tensors.items())
    yield tr("profiler"), run.summary.producer
    yield tr("imported from"), run.source
    size, folder = byte_size(run.size), data_root(run)
    yield (
        tr("data"),
        trn(
            "{count} file, {size}, in {folder}",
            "{count} files, {size}, in {folder}",
            len(run.files),
            size=size,
            folder=folder,
        ),
    )
    yield tr("log"), str(run_log(run) or "")
    yield from _collection_facts(run)
    yield from run.conditions.items()
    yield from ((name, line) for name, text in run.provenance.items() for line in text.splitlines())
    yield from ((tr("warning"), tr(warning.message)) for warning in run.warnings)


def _collection_facts(run: SavedRun) -> Iterator[tuple[str, str | None]]:
    if run.recipe:
        recipe = masked_recipe(run.recipe)
        yield tr("command"), shlex.join(recipe.command)
        yield tr("build"), recipe.build
        yield tr("check"), recipe.check
    if run.repeats > 1:
        yield tr("repeats"), str(run.repeats)
    if run.edit:
        yield tr("commit"), f"{run.edit.commit[:_COMMIT_DIGITS]}  {run.edit.repository}"
        yield tr("uncommitted"), first_few(run.edit.changed)
    if run.isolation:
        yield tr("compute alone"), run.isolation.compute_only
        yield tr("communication alone"), run.isolation.comm_only
    yield tr("sweep"), run.sweep
    yield tr("values"), _setting(run)


def _setting(run: SavedRun) -> str:
    return shlex.join(f"{name}={value}" for name, value in run.values.items())


def run_blocks(run: SavedRun, baseline_id: str | None) -> list[Block]:
    """All that its record says."""
    return [Fields([(name, value) for name, value in _facts(run, baseline_id) if value])]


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
