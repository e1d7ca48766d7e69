"""`npu-tui baseline`."""

import click


@click.command("baseline")
@click.argument("run", required=False, type=click.Path(readable=False))
@click.option("--clear", is_flag=True, help="Have no baseline. The run stays.")
def command(run: str | None, clear: bool) -> None:
    """Show or set the run that this project's new ones are compared with.

    RUN is a saved run's id or label, or a path, which is imported first.
    """
    from npu_tui.cli.output import progress_line, remark
    from npu_tui.model.errors import UsageError
    from npu_tui.model.language import tr
    from npu_tui.model.text import printable
    from npu_tui.render.runs import summary_cells
    from npu_tui.service.runs import saved_runs
    from npu_tui.service.runs.names import is_path

    if clear and run is not None:
        raise UsageError(tr("give RUN or --clear, not both"))
    if clear:
        saved_runs.set_baseline(None)
    elif run is not None and is_path(run) and not saved_runs.find_run(run):
        with progress_line() as monitor:
            saved_runs.set_baseline(saved_runs.import_run(run, name_by_path=True, monitor=monitor))
    elif run is not None:
        saved_runs.set_baseline(run)

    if current := saved_runs.baseline():
        names = dict.fromkeys((current.id, current.name))
        click.echo(printable("  ".join((*names, *summary_cells(current.summary)))))
    else:
        saved_runs.check_baseline()
        remark(tr("There is no baseline. `npu-tui baseline RUN` sets one."))
