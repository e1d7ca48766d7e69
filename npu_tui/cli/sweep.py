"""`npu-tui sweep`."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import click

from npu_tui.cli.recipe_options import CONTEXT_SETTINGS, recipe_from, recipe_options
from npu_tui.cli.results import FORMATS
from npu_tui.model.errors import CollectionError, UsageError
from npu_tui.model.language import in_sequence, tr
from npu_tui.model.progress import Monitor

if TYPE_CHECKING:
    from npu_tui.model.sweep import SweepOrder
    from npu_tui.workspace.collection_folders import CollectionFolder

_BAR_CELLS = 20


def _words(context: click.Context, parameter: click.Parameter, text: str | None) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(text or ""))
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@click.command("sweep", context_settings=CONTEXT_SETTINGS)
@click.option(
    "--vary",
    multiple=True,
    metavar="NAME=V1,V2",
    help="Values for {NAME}. Ranges: 32..128:16, 32..512:x2. Together: M,N=64:128,128:256.",
)
@click.option("--where", multiple=True, metavar="CONDITION", help="Try only settings like 'M * N <= 32768'.")
@click.option(
    "--source", type=click.Path(readable=False), help="A file whose `// tunable` lines take values."
)
@click.option("--reference", metavar="COMMAND", callback=_words, help="Another program to rank against.")
@click.option(
    "--confirm",
    type=int,
    default=2,
    show_default=True,
    metavar="N",
    help="Measure the leaders and the start N more times.",
)
@recipe_options
@click.option("--label", metavar="NAME", help="The runs are called NAME.1, NAME.2 and so on.")
@click.option("--restart", is_flag=True, help="Do not continue a stopped sweep.")
@click.option("--dry-run", is_flag=True, help="Print the settings. Needs no profiler and no NPU.")
@click.option("--format", "output", type=click.Choice(FORMATS), default="text", show_default=True)
@click.option("--brief", is_flag=True, help="Print at most 8 KB, with the next command to run.")
@click.option("--ascii", "ascii_only", is_flag=True, help="Draw with ASCII only.")
def command(restart: bool, dry_run: bool, output: str, brief: bool, ascii_only: bool, **choices: Any) -> None:
    """Build, check and profile each setting, and rank them.

    \b
      npu-tui sweep --vary TILE=1024..8192:x2 -- ./run {TILE}
      npu-tui sweep --vary TILE=64,128 --source tiling.h --build make --check ./verify -- ./run

    Ctrl-C stops it, and the same command continues it. A dropped connection does not stop it.
    """
    from npu_tui.cli.compare import brief_format
    from npu_tui.cli.following import attend, give_files_back, stopped_by_a_kill
    from npu_tui.cli.output import remark
    from npu_tui.render.sweep import pasted, plan_sentences
    from npu_tui.service.collect.sweep.plan import plan_sweep
    from npu_tui.service.collect.sweep.run import running_sweep, start_sweep

    if brief and output != "json":
        brief_format(output)
    order = _order(choices)
    give_files_back()
    collection = None if dry_run else running_sweep(order)
    if collection:
        remark(tr("This sweep is still running. Following it; Ctrl-C stops it."))
    else:
        plan = plan_sweep(order)
        remark(in_sequence(plan_sentences(plan)))
        if dry_run:
            click.echo("\n".join(map(pasted, plan.settings)))
            return
        collection, note = start_sweep(plan, restart=restart)
        if note:
            remark(note)
    with stopped_by_a_kill(collection), _progress_bar(ascii_only) as monitor:
        collection = attend(collection, log=None, monitor=monitor)
    _show(collection, output, brief=brief, ascii_only=ascii_only)


def _order(choices: dict[str, Any]) -> SweepOrder:
    from npu_tui.model.sweep import SweepOrder

    own = {name: choices.pop(name) for name in ("vary", "where", "source", "reference", "confirm", "label")}
    own["source"] = own["source"] and os.path.abspath(own["source"])
    recipe = recipe_from(choices)
    if not recipe.command:
        raise UsageError(tr("no application to profile: npu-tui sweep --vary NAME=V1,V2 -- APP [ARG...]"))
    return SweepOrder(recipe=recipe, **own)


@contextmanager
def _progress_bar(ascii_only: bool) -> Iterator[Monitor]:
    """On a terminal, one line that is rewritten. Elsewhere, a line for each trial."""
    from rich.cells import set_cell_size

    from npu_tui.cli.following import echo_log
    from npu_tui.model.text import printable

    is_terminal = sys.stderr.isatty()
    full, empty = "#." if ascii_only or not sys.stderr.encoding.lower().startswith("utf") else "█·"

    def draw(stage: str, fraction: float | None) -> None:
        if fraction is None:
            return
        if not is_terminal:
            echo_log(printable(stage))
            return
        bar = (full * round(fraction * _BAR_CELLS)).ljust(_BAR_CELLS, empty)
        line = set_cell_size(f"{bar} {printable(stage)}", shutil.get_terminal_size().columns - 1)
        with suppress(OSError):
            click.echo(f"\r{line}", err=True, nl=False)

    try:
        yield Monitor(draw)
    finally:
        if is_terminal:
            with suppress(OSError):
                click.echo("\r\x1b[K", err=True, nl=False)


def _show(collection: CollectionFolder, output: str, *, brief: bool, ascii_only: bool) -> None:
    """What was measured is shown however the sweep ended."""
    from npu_tui.cli.results import write_results
    from npu_tui.service.collect.background import result_of
    from npu_tui.service.collect.sweep.outcome import sweep_outcome
    from npu_tui.service.collect.sweep.run import sweep_of

    record = sweep_of(collection)
    outcome = sweep_outcome(record) if record and record.trials else None
    if outcome:
        write_results(outcome.results, output, brief=brief, ascii_only=ascii_only, sweep=outcome)
    result_of(collection, type(None))
    if outcome and not any(row.status == "ok" and row.entry.values for row in outcome.results.rows):
        raise CollectionError(
            tr("every setting failed. The first: {reason}", reason=outcome.results.rows[0].reason)
        )
