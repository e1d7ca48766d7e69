"""`npu-tui import`."""

import click


@click.command("import")
@click.argument("paths", nargs=-1, required=True, type=click.Path(readable=False), metavar="PATH...")
@click.option("--label", metavar="NAME", help="A name that commands take in place of a path.")
@click.option("--link", is_flag=True, help="Leave the data where it is, and notice if it changes.")
@click.option("--baseline", "as_baseline", is_flag=True, help="Make it the baseline.")
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    help="Attach a condition of measurement, such as shape=8x64, dtype=fp16 or precision=pass.",
)
def command(
    paths: tuple[str, ...], label: str | None, link: bool, as_baseline: bool, settings: tuple[str, ...]
) -> None:
    """Save a capture as a run, and print the run's id.

    All the captures under one PATH make one run. The same data twice gives one run.
    """
    from npu_tui.analysis.compare.attached import parsed
    from npu_tui.cli.output import progress_line, remark
    from npu_tui.model.errors import UsageError
    from npu_tui.render.runs import summary_cells
    from npu_tui.service import runs

    if len(paths) > 1 and (label is not None or as_baseline):
        raise UsageError("--label and --baseline take one PATH")
    conditions = parsed(settings)
    for path in paths:
        known = {run.id: run.name for run in runs.list_runs().runs}
        with progress_line() as progress:
            run = runs.import_run(path, label=label, link=link, conditions=conditions, progress=progress)
        if as_baseline:
            runs.set_baseline(run)
        done = "Already saved" if run.id in known else "Linked" if run.linked else "Saved"
        if known.get(run.id, run.name) != run.name:
            done = f"Already saved as {known[run.id]}; now also known"
        kernel, _, duration, headline = summary_cells(run.summary)
        remark(
            f"{done} as {run.name}{', the baseline' if as_baseline else ''}: {kernel}, {duration}. {headline}"
        )
        click.echo(run.id)
