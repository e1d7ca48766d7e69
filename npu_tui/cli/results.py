"""`npu-tui results`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from npu_tui.cli.compare import brief_format, noise_option, whole_run_option
from npu_tui.cli.judging import reading_options
from npu_tui.model.language import tr

if TYPE_CHECKING:
    from npu_tui.service.collect.sweep.outcome import SweepOutcome
    from npu_tui.service.compare.results import Results

FORMATS = ("text", "json", "csv", "md", "html")


@click.command("results")
@click.argument("sources", nargs=-1, type=click.Path(readable=False), metavar="[PATH|RUN...]")
@click.option(
    "--names", metavar="PATTERN", help="How names hold the variant and the case: '{variant}_b{case}'."
)
@click.option("--kernel", metavar="NAME", help="Time this kernel, not the sum of a call's kernels.")
@click.option("--reference", metavar="VARIANT", help="Give speed-ups over this variant, not over the first.")
@click.option(
    "--per-launch", is_flag=True, help="Variants with more launches ran for longer, and made more calls."
)
@whole_run_option
@click.option("--history", is_flag=True, help="Take the variants as changes that followed each other.")
@noise_option
@click.option("--soc", metavar="SOC", help="The chip: a2, a3, a5, 310p, or a name such as Ascend910B3.")
@click.option("--format", "output", type=click.Choice(FORMATS), default="text", show_default=True)
@click.option("--brief", is_flag=True, help="Print at most 8 KB, with the next command to run.")
@click.option("--ascii", "ascii_only", is_flag=True, help="Draw with ASCII only.")
def command(
    sources: Sequence[str],
    names: str | None,
    kernel: str | None,
    reference: str | None,
    per_launch: bool,
    whole_run: bool,
    history: bool,
    noise: float | None,
    soc: str | None,
    output: str,
    brief: bool,
    ascii_only: bool,
) -> None:
    """Rank many runs or folders in one table of variants by cases.

    Without arguments: the newest sweep, or the saved runs that belong with the newest run.
    """
    from msgspec.structs import replace

    from npu_tui.cli.following import give_files_back
    from npu_tui.cli.output import progress_line
    from npu_tui.model.errors import IncomparableError, UsageError
    from npu_tui.model.text import first_few
    from npu_tui.service.collect.sweep.outcome import sweep_entries, sweep_outcome
    from npu_tui.service.compare.related import related_runs, sweep_among
    from npu_tui.service.compare.result_entries import EntryList, find_entries
    from npu_tui.service.compare.results import build_results
    from npu_tui.service.runs.saved_runs import list_runs

    give_files_back()
    record, sweep = None if names else sweep_among(sources), None
    with progress_line() as monitor:
        if record:
            found = EntryList(tuple(sweep_entries(record)))
        else:
            saved = related_runs() if names is None else list_runs().runs[::-1]
            found = find_entries(sources or saved, names=names, soc=soc, monitor=monitor)
        variants = list(dict.fromkeys(entry.variant for entry in found.entries))
        if not variants:
            raise UsageError(
                tr("there are no runs to rank: give folders, or save runs with collect or import")
            )
        if reference is not None and reference not in variants:
            raise UsageError(
                tr(
                    "no variant is called {name}; there are: {names}",
                    name=repr(reference),
                    names=first_few(variants),
                )
            )
        if record and not any((kernel, reference, per_launch, whole_run, soc, noise is not None)):
            sweep = sweep_outcome(record)
            results = sweep.results
        else:
            results = build_results(
                found.entries,
                kernel=kernel,
                reference=reference,
                noise=noise,
                soc=soc,
                per_launch=per_launch,
                whole_run=whole_run,
                history=history,
                monitor=monitor,
            )
    results = replace(results, warnings=found.warnings + results.warnings)
    options = reading_options(soc, whole_run=whole_run)
    write_results(
        results, output, brief=brief, options=options, ascii_only=ascii_only, history=history, sweep=sweep
    )
    if not any(row.sample for row in results.rows):
        raise IncomparableError(tr("nothing can be ranked: {reason}", reason=results.rows[0].reason))


def write_results(
    results: Results,
    output: str,
    *,
    brief: bool = False,
    options: Sequence[str] = (),
    ascii_only: bool = False,
    history: bool = False,
    sweep: SweepOutcome | None = None,
) -> None:
    """Print to stdout in one of `FORMATS`. A sweep adds its best setting, and why that wins."""
    from npu_tui.cli.output import write_document, write_json
    from npu_tui.render.results.blocks import results_blocks
    from npu_tui.render.results.brief import brief_blocks, results_brief
    from npu_tui.render.results.json import results_csv, results_json
    from npu_tui.render.sweep import sweep_blocks, sweep_json

    if brief and output == "json":
        write_json(results_brief(results, options))
    elif brief:
        lines = brief_blocks(results_brief(results, options))
        write_document(tr("Results"), lines, brief_format(output), ascii_only=ascii_only)
    elif output == "json":
        write_json(results_json(results, history=history, sweep=sweep_json(sweep) if sweep else None))
    elif output == "csv":
        click.echo(results_csv(results).encode(), nl=False)
    else:
        blocks = [*results_blocks(results, history=history), *(sweep_blocks(sweep) if sweep else ())]
        write_document(tr("Results"), blocks, output, ascii_only=ascii_only)
