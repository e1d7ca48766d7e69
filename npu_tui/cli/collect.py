"""`npu-tui collect`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from npu_tui.model.progress import CancelToken
    from npu_tui.model.recipe import Recipe
    from npu_tui.service.collect import Collected

_TOOLS = ("msopprof", "simulator", "npu-compute", "npusim", "msprof", "pypto")


@click.command("collect", context_settings={"allow_interspersed_args": False})
@click.argument("application", nargs=-1, type=click.UNPROCESSED, metavar="-- APP [ARG...]")
@click.option(
    "--tool",
    type=click.Choice(_TOOLS, case_sensitive=False),
    help="The profiler. By default, the best one that this host and chip support.",
)
@click.option("--soc", metavar="SOC", help="The chip: a2, a3, a5, 310p or a name such as Ascend910B3.")
@click.option("--metrics", multiple=True, metavar="A,B", help="In any case. See --list-metrics.")
@click.option("--kernel", metavar="NAME", help="Prefixes or * patterns, joined by |.")
@click.option("--launches", type=int, metavar="N", help="How many launches to measure.")
@click.option("--warm-up", type=int, metavar="N", help="How many replays to make before measuring.")
@click.option("--device", type=int, metavar="N", help="The NPU, counted from 0.")
@click.option(
    "--time-limit", "time_limit_s", type=float, metavar="SECONDS", help="Then stop, keeping any data."
)
@click.option("--build", metavar="COMMAND", help="A shell command to run first.")
@click.option("--folder", type=click.Path(), help="The working folder. By default, the current one.")
@click.option(
    "--env", "variables", multiple=True, metavar="NAME=VALUE", help="For the build and the profiler."
)
@click.option("--option", "options", multiple=True, metavar="FLAG", help="One more flag for the profiler.")
@click.option("--cases", type=click.Path(), help="A cases.csv, whose columns fill {name} in ARG.")
@click.option("--restart", is_flag=True, help="With --cases: do not resume after the finished cases.")
@click.option("--script", type=click.Path(), help="PyPTO's incore_profile.py, if it is not found.")
@click.option("--label", metavar="NAME", help="A name for the saved run.")
@click.option("--again", is_flag=True, help="Start from the last recipe; other options change it.")
@click.option("--dry-run", is_flag=True, help="Print the commands. Needs no profiler and no NPU.")
@click.option("--list-metrics", is_flag=True, help="Print what each profiler, or --tool, offers.")
@click.option("--list-kernels", is_flag=True, help="Print the kernels of the PyPTO build given as APP.")
def command(
    label: str | None,
    restart: bool,
    again: bool,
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

    Ctrl-C stops the profiler and keeps the data that it has so far.
    """
    from npu_tui.model.errors import Cancelled, CollectionError, UsageError
    from npu_tui.model.text import counted, printable
    from npu_tui.service import collect as service

    recipe = _recipe(again, **choices)
    if list_metrics:
        return _list_metrics(recipe)
    if not recipe.command:
        raise UsageError("no application to profile: npu-tui collect [OPTIONS] -- APP [ARG...]")
    if list_kernels:
        for kernel in service.list_pypto_kernels(recipe.command[0], recipe.folder):
            click.echo("\t".join(map(printable, filter(None, (kernel.name, kernel.source, kernel.problem)))))
        return None
    if restart and not recipe.cases:
        raise UsageError("--restart goes with --cases")
    _show_plan(recipe, dry_run)
    if dry_run:
        return None
    with _stopped_by_signals() as cancel:
        if recipe.cases:
            collected = service.collect_cases(recipe, restart=restart, label=label, log=_echo, cancel=cancel)
        else:
            collected = service.collect(recipe, label=label, log=_echo, cancel=cancel)
    if collected.stopped == "cancelled":
        with suppress(OSError):  # The terminal may be gone.
            _show_result(collected)
        raise SystemExit(Cancelled.exit_code)
    _show_result(collected)
    if failed := collected.failed_cases:
        raise CollectionError(f"{counted(len(failed), 'case')} failed. The log is {collected.log}")
    return None


def _recipe(
    again: bool,
    application: tuple[str, ...],
    metrics: tuple[str, ...],
    variables: tuple[str, ...],
    **rest: Any,
) -> Recipe:
    import os

    from msgspec.structs import replace

    from npu_tui.model.errors import UsageError
    from npu_tui.model.recipe import Recipe
    from npu_tui.service.runs import last_recipe

    recipe = last_recipe() if again else Recipe(command=())
    if recipe is None:
        raise UsageError("there is no last recipe: nothing has been collected in this workspace")
    if rest["tool"] not in (None, recipe.tool):
        # These belong to the last profiler, and no option could take them out again.
        recipe = replace(recipe, metrics=(), offered=(), options=(), launches=None, warm_up=None)
    if malformed := [variable for variable in variables if "=" not in variable]:
        raise UsageError(f"--env takes NAME=VALUE, not {malformed[0]!r}")
    given = rest | {
        "command": application,
        "metrics": tuple(name for names in metrics for name in names.split(",")),
        "environment": recipe.environment | dict(variable.split("=", 1) for variable in variables),
    }
    # In a recipe these two are relative to the working folder; on a command line, to the current one.
    given |= {name: os.path.abspath(rest[name]) for name in ("cases", "script") if rest[name]}
    return replace(recipe, **{name: value for name, value in given.items() if value not in (None, ())})


def _list_metrics(recipe: Recipe) -> None:
    from npu_tui.model.chips import parse_soc
    from npu_tui.service.collect import TOOLS, inspect_host, tool_metrics

    host = inspect_host()
    chip = parse_soc(recipe.soc) if recipe.soc else host.chip
    for tool in [recipe.tool] if recipe.tool else TOOLS:
        click.echo(f"{tool}: {TOOLS[tool].about}")
        for metric in tool_metrics(tool, chip, host):
            only = "" if chip or "310p" in metric.families else f" ({', '.join(metric.families).upper()})"
            click.echo(f"  {metric.name:<28}{metric.about}{only}")


def _show_plan(recipe: Recipe, dry_run: bool) -> None:
    """A dry run's stdout is a shell script. A real run logs each command as it starts."""
    from npu_tui.cli.output import remark
    from npu_tui.model.text import printable
    from npu_tui.service.collect import inspect_host, plan_cases, plan_collection

    host = inspect_host()
    plan = plan_collection(recipe, host)
    if not dry_run:
        for line in () if plan.obstacles else (plan.summary, *plan.notes):
            remark(line)
        return
    plans = plan_cases(recipe, host).values() if recipe.cases else (plan,)
    preamble = len(plan.commands) - len(plan.runs)
    for line in (*plan.commands[:preamble], *(line for each in plans for line in each.commands[preamble:])):
        click.echo(line)
    for line in (plan.summary, *plan.notes, *(f"It cannot run here: {why}." for why in plan.obstacles)):
        remark(f"# {printable(line)}")


def _echo(line: str) -> None:
    # With the SSH session gone there is no stderr, and the partial run is still to be saved.
    with suppress(OSError):
        click.echo(line, err=True)


@contextmanager
def _stopped_by_signals() -> Iterator[CancelToken]:
    """A signal cancels. A second Ctrl-C gives up on the partial data."""
    import signal
    from threading import Event

    from npu_tui.model.errors import Cancelled

    cancel = Event()

    def on_signal(number: int, frame: object) -> None:
        if cancel.is_set() and number == signal.SIGINT:
            raise Cancelled
        cancel.set()

    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    numbers = (signal.SIGINT, signal.SIGTERM, *([] if under_nohup else [signal.SIGHUP]))
    previous = {number: signal.signal(number, on_signal) for number in numbers}
    try:
        yield cancel
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _show_result(collected: Collected) -> None:
    from npu_tui.cli.output import remark, show
    from npu_tui.model.errors import NpuTuiError
    from npu_tui.model.text import printable
    from npu_tui.model.units import microseconds
    from npu_tui.render.compare.view import comparison_view
    from npu_tui.render.drawing.palette import load_palette
    from npu_tui.service.compare import compare

    run, summary = collected.run, collected.run.summary
    for warning in collected.warnings:
        _echo(f"warning: {printable(warning.message)}")
    duration = microseconds(summary.duration_us) if summary.duration_us else None
    among = f"the longest of {summary.captures} captures" if summary.captures > 1 else None
    facts = filter(None, (summary.kernel, summary.chip, duration, among, "synthetic" * summary.synthetic))
    click.echo(printable(f"Saved run {run.name}: {', '.join(facts)}"))
    if summary.headline:
        click.echo(printable(summary.headline))
    if collected.against is None or collected.stopped == "cancelled":
        return
    try:
        comparison = compare(collected.against, run)
    except NpuTuiError as error:
        remark(f"Not compared with {collected.against.name}: {error}")
    else:
        click.echo()
        show(comparison_view(comparison, load_palette()))
