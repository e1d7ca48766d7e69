"""`npu-tui collect`."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from npu_tui.cli.output import remark
from npu_tui.cli.recipe_options import CONTEXT_SETTINGS, recipe_from, recipe_options
from npu_tui.model.errors import Cancelled, CollectionError, NpuTuiError, UsageError
from npu_tui.model.language import tr, trn
from npu_tui.model.text import printable

if TYPE_CHECKING:
    from npu_tui.model.recipe import Recipe
    from npu_tui.service.collect.run import Collected


@click.command("collect", context_settings=CONTEXT_SETTINGS)
@recipe_options
@click.option(
    "--source",
    "kernel_source",
    metavar="FILE|FOLDER",
    type=click.Path(exists=True, readable=False),
    help="The kernel's source, which the run keeps. By default, it is looked for in the project.",
)
@click.option("--label", metavar="NAME", help="A name for the saved run.")
@click.option(
    "--isolate/--no-isolate",
    default=None,
    help="For MC2: also collect the communication and the compute alone.",
)
@click.option("--restart", is_flag=True, help="With --cases: do not resume after the finished cases.")
@click.option(
    "--detach", is_flag=True, help="Print the collection's id and return. The collection continues."
)
@click.option("--dry-run", is_flag=True, help="Print the commands. Needs no profiler and no NPU.")
@click.option("--list-metrics", is_flag=True, help="Print what each profiler, or --tool, offers.")
@click.option("--list-kernels", is_flag=True, help="Print the kernels that APP launches. It is run once.")
def command(
    label: str | None,
    restart: bool,
    detach: bool,
    dry_run: bool,
    list_metrics: bool,
    list_kernels: bool,
    **choices: Any,
) -> None:
    """Profile an application, save the run, and compare it with the baseline or the previous run.

    \b
      npu-tui collect --build make --kernel add_custom -- ./run 4096
      npu-tui collect --tool pypto --soc a5 -- build_output/my_case
      npu-tui collect --cases cases.csv -- ./run {shape} {dtype}

    Ctrl-C stops the profiler and keeps the data that it has so far. If the connection drops, the collection
    continues and saves its run: `npu-tui runs` shows it.
    """
    recipe = recipe_from(choices)
    if list_metrics:
        _list_metrics(recipe)
    elif not recipe.command:
        raise UsageError(tr("no application to profile: npu-tui collect [OPTIONS] -- APP [ARG...]"))
    elif restart and not recipe.cases:
        raise UsageError(tr("--restart goes with --cases"))
    elif list_kernels:
        _list_kernels(recipe)
    elif dry_run:
        _print_commands(recipe)
    else:
        _collect(recipe, label, restart=restart, detach=detach)


def _list_metrics(recipe: Recipe) -> None:
    from npu_tui.collect.metrics import families_text, offered_metrics
    from npu_tui.collect.profilers import PROFILERS
    from npu_tui.model.chips import parse_soc
    from npu_tui.service.collect.planning import inspect_host

    host = inspect_host()
    chip = parse_soc(recipe.soc) if recipe.soc else host.chip
    for profiler in [PROFILERS[recipe.tool]] if recipe.tool else PROFILERS.values():
        click.echo(f"{profiler.name}: {tr(profiler.about)}")
        for metric in offered_metrics(profiler, chip, host):
            only = "" if chip or metric.is_common else f" ({families_text(metric.families)})"
            click.echo(f"  {metric.name:<28}{tr(metric.about)}{only}")


def _list_kernels(recipe: Recipe) -> None:
    from npu_tui.cli.following import echo_log
    from npu_tui.service.collect.kernel_choice import list_kernels

    for cells in list_kernels(recipe, log=echo_log):
        click.echo("\t".join(map(printable, filter(None, cells))))


def _print_commands(recipe: Recipe) -> None:
    """Stdout is a shell script."""
    from npu_tui.collect.plan import make_plan
    from npu_tui.service.collect.planning import inspect_host, plan_cases

    host = inspect_host()
    plan = make_plan(recipe, host)
    plans = plan_cases(recipe, host).values() if recipe.cases else (plan,)
    for line in (*plan.preamble, *(line for each in plans for line in each.steps)):
        click.echo(line)
    obstacles = [tr("It cannot run here: {reason}.", reason=reason) for reason in plan.obstacles]
    for line in (plan.summary, *plan.notes, *obstacles):
        remark(f"# {line}")


def _collect(recipe: Recipe, label: str | None, *, restart: bool, detach: bool) -> None:
    from npu_tui.cli.following import attend, echo_log, give_files_back
    from npu_tui.collect.plan import make_plan
    from npu_tui.service.collect.background import result_of
    from npu_tui.service.collect.planning import inspect_host
    from npu_tui.service.collect.run import Collected, start_collection

    give_files_back()
    plan = make_plan(recipe, inspect_host())
    collection = start_collection(recipe, label=label, restart=restart)
    for line in (plan.summary, *plan.notes):
        echo_log(printable(line))
    if detach:
        remark(tr("Started. `npu-tui runs follow` shows its log, and `npu-tui runs stop` stops it."))
        click.echo(collection.id)
    else:
        conclude(result_of(attend(collection), Collected))


def conclude(collected: Collected) -> None:
    """Prints the run and its comparison, and ends with the exit status of the collection."""
    if collected.stopped == "cancelled":
        with suppress(OSError):  # The terminal may be gone.
            _show_run(collected)
        raise SystemExit(Cancelled.exit_code)
    _show_run(collected)
    _show_comparison(collected)
    if failed := len(collected.failed_cases):
        raise CollectionError(
            trn(
                "{count} case failed. The log is {log}",
                "{count} cases failed. The log is {log}",
                failed,
                log=collected.log,
            )
        )
    if collected.run.check_passed is False:
        raise CollectionError(
            tr("the kernel's output did not pass the check. The log is {log}", log=collected.log)
        )
    # A time limit is how a server is profiled, so it is no failure of the command.
    if collected.failure and collected.failure.kind != "time_limit":
        raise CollectionError(
            tr(
                "collection failed. {reason} (The log is {log})",
                reason=tr(collected.failure.reason),
                log=collected.log,
            )
        )


def _show_run(collected: Collected) -> None:
    from npu_tui.cli.following import echo_log
    from npu_tui.render.runs import run_facts

    run = collected.run
    for warning in collected.warnings:
        echo_log(printable(tr("warning: {message}", message=tr(warning.message))))
    click.echo(printable(tr("Saved run {name}: {facts}", name=run.name, facts=run_facts(run))))
    if run.summary.headline and not run.failure:
        click.echo(printable(tr(run.summary.headline)))
    if run.isolation:
        click.echo(tr("`npu-tui report {name}` judges it with its two halves.", name=run.name))
    elif not run.failure:
        remark(tr("For the advice: `npu-tui {name}`, or `npu-tui report {name} --brief`.", name=run.id))


def _show_comparison(collected: Collected) -> None:
    from npu_tui.cli.compare import write_comparison
    from npu_tui.service.compare.lineage import best_before
    from npu_tui.service.compare.two_runs import compare

    if collected.against is None:
        return
    try:
        comparison = compare(collected.against, collected.run, best=best_before(collected.run))
    except NpuTuiError as error:
        remark(tr("Not compared with {name}: {reason}", name=collected.against.name, reason=error))
    else:
        click.echo()
        write_comparison(comparison)
