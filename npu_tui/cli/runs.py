"""`npu-tui runs`."""

import click


@click.group("runs", invoke_without_command=True)
@click.option("--format", "output", type=click.Choice(["text", "json"]), default="text", show_default=True)
@click.pass_context
def command(context: click.Context, output: str) -> None:
    """List the saved runs, newest first, or change one.

    RUN is a run's id or label. NPU_TUI_WORKSPACE moves the folder that holds them.
    """
    if context.invoked_subcommand:
        return
    from npu_tui.cli.output import remark, show
    from npu_tui.render.drawing.palette import load_palette
    from npu_tui.render.runs import RunsTable, runs_json
    from npu_tui.service import runs

    listed = runs.list_runs()
    if output == "json":
        click.echo(runs_json(listed, _baseline_id()), nl=False)
    elif listed.runs:
        show(RunsTable(listed, _baseline_id(), load_palette()))
    elif not listed.unreadable:
        remark(f"No saved runs in {runs.workspace_folder()}. `npu-tui import PATH` saves one.")
    for unreadable in listed.unreadable:
        remark(f"npu-tui: {unreadable.folder} is left alone: {unreadable.reason}")


def _baseline_id() -> str | None:
    from npu_tui.service.runs import baseline

    return run.id if (run := baseline()) else None


@command.command("show")
@click.argument("run")
def show_run(run: str) -> None:
    """Print what is known of a run."""
    from npu_tui.cli.output import show
    from npu_tui.render.drawing.palette import load_palette
    from npu_tui.render.runs import run_view
    from npu_tui.service.runs import require_run

    show(run_view(require_run(run), _baseline_id(), load_palette()))


@command.command()
@click.argument("run")
@click.argument("label")
def rename(run: str, label: str) -> None:
    """Give a run another label."""
    from npu_tui.service.runs import rename_run

    rename_run(run, label)


@command.command()
@click.argument("run")
@click.option("--off", is_flag=True, help="Take the star away.")
def star(run: str, off: bool) -> None:
    """Mark a run."""
    from npu_tui.service.runs import star_run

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
    from npu_tui.service import runs

    runs.set_conditions(run, parsed(settings))


@command.command()
@click.argument("names", nargs=-1, required=True, metavar="RUN...")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
def delete(names: tuple[str, ...], yes: bool) -> None:
    """Delete runs and their copies of the data. Linked data is never touched."""
    import sys

    from npu_tui.cli.output import remark
    from npu_tui.model.errors import UsageError
    from npu_tui.model.text import printable
    from npu_tui.service.runs import delete_run, require_run

    chosen = {run.id: run for run in map(require_run, names)}.values()
    if not yes and not sys.stdin.isatty():
        raise UsageError("there is no terminal to ask on: --yes deletes without asking")
    if yes or click.confirm(printable(f"Delete {', '.join(run.name for run in chosen)}?"), err=True):
        for run in chosen:
            delete_run(run)
            remark(f"Deleted {run.name}." + (f" Its data stays in {run.source}." if run.linked else ""))
