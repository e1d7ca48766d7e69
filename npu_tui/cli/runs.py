"""`npu-tui runs`."""

from __future__ import annotations

import sys
from itertools import chain
from typing import TYPE_CHECKING

import click

from npu_tui.cli.output import remark, show, write_document
from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr
from npu_tui.model.text import first_few, printable

if TYPE_CHECKING:
    from npu_tui.workspace.record import SavedRun


@click.group("runs", invoke_without_command=True)
@click.option("--format", "output", type=click.Choice(["text", "json"]), default="text", show_default=True)
@click.option("--trials", is_flag=True, help="List each trial of a sweep, and not one row for the sweep.")
@click.pass_context
def command(context: click.Context, output: str, trials: bool) -> None:
    """List the saved runs, newest first, and the collections that are running or left no run.

    RUN is a run's id or label. NPU_TUI_WORKSPACE moves the folder that holds them.
    """
    if context.invoked_subcommand:
        return
    import json

    import msgspec

    from npu_tui.cli.following import give_files_back
    from npu_tui.render.drawing.palette import load_palette
    from npu_tui.render.runs import RunsTable, runs_json, unsaved_section
    from npu_tui.service.collect import unfinished
    from npu_tui.service.runs import saved_runs
    from npu_tui.service.runs.listing import with_sweeps_folded

    give_files_back()
    # In this order, a collection that ends meanwhile is in both lists, and never in neither.
    collections, listed = unfinished.list_unsaved(), saved_runs.list_runs()
    if output == "json":
        # The standard module, since msgspec's cannot carry a file name that is not UTF-8.
        click.echo(json.dumps(msgspec.to_builtins(runs_json(listed, _baseline_id(), collections)), indent=2))
    elif not (listed.runs or listed.unreadable or collections):
        remark(
            tr(
                "No saved runs in {folder}. `npu-tui import PATH` saves one.",
                folder=saved_runs.workspace_folder(),
            )
        )
    else:
        if listed.runs:
            rows = listed.runs if trials else with_sweeps_folded(listed.runs, _baseline_id())
            show(RunsTable(rows, _baseline_id(), load_palette()))
        if collections:
            click.echo(nl=bool(listed.runs))
            write_document("", [unsaved_section(collections)], output)
    for unreadable in listed.unreadable:
        remark(
            "npu-tui: "
            + tr("{folder} is left alone: {reason}", folder=unreadable.folder, reason=unreadable.reason)
        )


def _baseline_id() -> str | None:
    from npu_tui.service.runs.saved_runs import baseline

    return run.id if (run := baseline()) else None


@command.command("show")
@click.argument("run")
def show_run(run: str) -> None:
    """Print what is known of a run or a packed file, and its edit."""
    from npu_tui.render.saved_run import run_blocks
    from npu_tui.service.runs.saved_runs import require_run

    write_document(run, run_blocks(require_run(run), _baseline_id()), "text")


@command.command()
@click.argument("run")
@click.option("--output", "-o", "out", required=True, metavar="FILE.zip", help="The file to write.")
@click.option("--note", "notes", multiple=True, metavar="TEXT", help="A note for whoever opens it.")
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
def pack(run: str, out: str, notes: tuple[str, ...], force: bool) -> None:
    """Write a run, its tensors, its edit and its notes to one file, which `npu-tui FILE.zip` opens.

    Secrets are masked, and its commands cannot be run from it.
    """
    from npu_tui.cli.output import progress_line
    from npu_tui.render.saved_run import pack_blocks
    from npu_tui.service.runs.packing import pack_run
    from npu_tui.service.runs.saved_runs import require_run

    with progress_line() as monitor:
        packed = pack_run(require_run(run), out, notes=notes, force=force, monitor=monitor)
    write_document("", pack_blocks(packed, out), "text")


@command.command()
@click.argument("run")
@click.argument("label")
def rename(run: str, label: str) -> None:
    """Give a run another label."""
    from npu_tui.service.runs.saved_runs import rename_run

    rename_run(run, label)


@command.command()
@click.argument("run")
@click.option("--off", is_flag=True, help="Take the star away.")
def star(run: str, off: bool) -> None:
    """Mark a run."""
    from npu_tui.service.runs.saved_runs import star_run

    star_run(run, not off)


@command.command("set")
@click.argument("run")
@click.argument("settings", nargs=-1, required=True, metavar="NAME=VALUE...")
def set_conditions(run: str, settings: tuple[str, ...]) -> None:
    """Attach conditions of measurement, which compare checks.

    NAME is shape, dtype, format, warmup, repeat, precision (pass or fail), tiling_key, soc, mode, device or
    cann_version. CASE/NAME applies to one sub-folder. An empty VALUE removes the condition.
    """
    from npu_tui.analysis.compare.attached import parsed
    from npu_tui.service.runs import saved_runs

    saved_runs.set_conditions(run, parsed(settings))


@command.command()
@click.argument("run")
@click.argument("spec", required=False)
@click.option("--op", metavar="TYPE", help="The kernel's operator type, such as MatMul, for its floor.")
def tensors(run: str, spec: str | None, op: str | None) -> None:
    """Keep the kernel's inputs and outputs with a run, for its floor. With no SPEC, take them away."""
    from npu_tui.service.runs.saved_runs import set_tensors

    set_tensors(run, spec, op)


@command.command()
@click.argument("name", required=False, metavar="[ID]")
def follow(name: str | None) -> None:
    """Show a collection's log until it ends, and then its result. Ctrl-C leaves it running."""
    from npu_tui.cli.collect import conclude
    from npu_tui.cli.following import echo_log
    from npu_tui.service.collect.background import follow_collection, mark_seen, result_of
    from npu_tui.service.collect.run import KIND, Collected
    from npu_tui.service.collect.unfinished import running_collection

    collection = follow_collection(running_collection(name), log=echo_log)
    mark_seen(collection)
    if collection.record and collection.record.kind == KIND:
        conclude(result_of(collection, Collected))
    else:
        result_of(collection, object)
        click.echo(printable(collection.message))


@command.command()
@click.argument("name", required=False, metavar="[ID]")
def stop(name: str | None) -> None:
    """Stop a running collection, and wait until it has saved what it has."""
    from npu_tui.render.runs import unsaved_remark
    from npu_tui.service.collect.background import follow_collection, mark_seen, stop_collection
    from npu_tui.service.collect.unfinished import running_collection

    collection = running_collection(name)
    stop_collection(collection)
    collection = follow_collection(collection)
    mark_seen(collection)
    remark(unsaved_remark(collection))


@command.command()
@click.argument("names", nargs=-1, metavar="RUN...")
@click.option("--unsaved", is_flag=True, help="Delete every collection that ended without a run.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
def delete(names: tuple[str, ...], unsaved: bool, yes: bool) -> None:
    """Delete runs or a sweep's runs, or what collections left. Linked data is never touched."""
    from npu_tui.service.collect import unfinished
    from npu_tui.service.runs.listing import runs_named

    if not (names or unsaved):
        raise UsageError(tr("name the runs to delete, or give --unsaved"))
    ended = [each for each in unfinished.list_unsaved() if each.state != "running"] if unsaved else []
    left = {each.id: each for each in (*ended, *filter(None, map(unfinished.find_unsaved, names)))}
    named = [runs_named(name) for name in names if name not in left]
    chosen = {run.id: run for run in chain.from_iterable(named)}.values()
    if not (left or chosen):
        remark(tr("There is nothing to delete."))
    elif yes or _confirmed([*(run.name for run in chosen), *left]):
        for run in chosen:
            _delete_run(run)
        for each in left.values():
            unfinished.delete_unsaved(each)
            remark(tr("Deleted {name}.", name=each.id))


def _delete_run(run: SavedRun) -> None:
    from npu_tui.service.runs.saved_runs import delete_run

    delete_run(run)
    if run.linked:
        remark(tr("Deleted {name}. Its data stays in {folder}.", name=run.name, folder=run.source))
    else:
        remark(tr("Deleted {name}.", name=run.name))


def _confirmed(names: list[str]) -> bool:
    if not sys.stdin.isatty():
        raise UsageError(tr("there is no terminal to ask on: --yes deletes without asking"))
    return click.confirm(printable(tr("Delete {names}?", names=first_few(names, 20))), err=True)
