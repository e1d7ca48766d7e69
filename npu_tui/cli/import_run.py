"""`npu-tui import`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from npu_tui.cli.output import progress_line, remark
from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr

if TYPE_CHECKING:
    from npu_tui.workspace.record import SavedRun


@click.command("import")
@click.argument("paths", nargs=-1, required=True, type=click.Path(readable=False), metavar="PATH...")
@click.option(
    "--label", metavar="NAME", help="A name that commands take in place of a path. By default, the folder's."
)
@click.option("--link", is_flag=True, help="Leave the data where it is, and notice if it changes.")
@click.option("--baseline", "as_baseline", is_flag=True, help="Make it the baseline.")
@click.option(
    "--tensors", metavar="SPEC", help="The kernel's inputs and outputs, for its floor. The run keeps them."
)
@click.option("--op", metavar="TYPE", help="The kernel's operator type, such as MatMul, for its floor.")
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    help="Attach a condition of measurement, such as shape=8x64, dtype=fp16 or precision=pass.",
)
def command(
    paths: tuple[str, ...],
    label: str | None,
    link: bool,
    as_baseline: bool,
    tensors: str | None,
    op: str | None,
    settings: tuple[str, ...],
) -> None:
    """Save a capture as a run, and print the run's id.

    All the captures under one PATH make one run. The same data twice gives one run. PATH can also be the
    id of a collection that left data behind, as `npu-tui runs` lists it.
    """
    from npu_tui.analysis.compare.attached import parsed
    from npu_tui.service.collect import unfinished
    from npu_tui.service.runs import saved_runs
    from npu_tui.service.runs.names import is_path

    if len(paths) > 1 and (label is not None or as_baseline):
        raise UsageError(tr("--label and --baseline take one PATH"))
    conditions, origin = parsed(settings), saved_runs.RunOrigin(tensors=tensors, op=op)
    for path in paths:
        known = {run.id: run.name for run in saved_runs.list_runs().runs}
        left = None if is_path(path) else unfinished.find_unsaved(path)
        with progress_line() as monitor:
            if left:
                run = unfinished.import_unsaved(
                    left, label=label, conditions=conditions, origin=origin, monitor=monitor
                )
            else:
                run = saved_runs.import_run(
                    path,
                    label=label,
                    name_by_path=True,
                    link=link,
                    conditions=conditions,
                    origin=origin,
                    monitor=monitor,
                )
        if as_baseline:
            saved_runs.set_baseline(run)
        remark(_outcome(run, known.get(run.id), as_baseline=as_baseline))
        click.echo(run.id)


def _outcome(run: SavedRun, earlier_name: str | None, *, as_baseline: bool) -> str:
    from npu_tui.render.runs import summary_cells

    name = tr("{name}, the baseline", name=run.name) if as_baseline else run.name
    if earlier_name is None:
        done = tr("Linked as {name}", name=name) if run.linked else tr("Saved as {name}", name=name)
    elif earlier_name == run.name:
        done = tr("Already saved as {name}", name=name)
    else:
        done = tr("Already saved as {earlier}; now also known as {name}", earlier=earlier_name, name=name)
    kernel, _, duration, headline = summary_cells(run.summary)
    return f"{done}: {kernel}, {duration}. {headline}"
