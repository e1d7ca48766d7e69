"""The options that several commands share: what to open, and how to judge it."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

from npu_tui.model.language import tr

Command = TypeVar("Command", bound=Callable[..., Any])


def _facts(context: click.Context, parameter: click.Parameter, settings: Sequence[str]) -> dict[str, float]:
    facts = {}
    for setting in (part for each in settings for part in each.split(",")):
        name, _, value = setting.partition("=")
        try:
            facts[name.strip()] = float(value)
        except ValueError:
            raise click.BadParameter(tr("{text} is not NAME=NUMBER", text=repr(setting))) from None
    return facts


_OPTIONS = (
    click.option(
        "--kernel", metavar="NAME[#N]", help="Only this kernel; #N picks one of several of that name."
    ),
    click.option("--step", type=int, metavar="N", help="Only this step of a whole model's profile."),
    click.option("--whole-run", is_flag=True, help="Judge a benchmark as a whole, with its harness."),
    click.option("--soc", metavar="SOC", help="The chip: a2, a3, a5, 310p, or a name such as Ascend910B3."),
    click.option(
        "--tensors",
        metavar="SPEC",
        help="The kernel's inputs and outputs, for its floor: '64x64:fp16,64x64:fp16->64x64:fp16'.",
    ),
    click.option("--op", metavar="TYPE", help="The kernel's operator type, such as MatMul, for its floor."),
    click.option(
        "--context",
        type=click.IntRange(1),
        metavar="TOKENS",
        help="The mean context length of paged attention, for its floor.",
    ),
    click.option(
        "--source",
        metavar="FILE|FOLDER",
        type=click.Path(exists=True, readable=False),
        help="The kernel's source, to put each edit on its line.",
    ),
    click.option(
        "--written-in",
        type=click.Choice(["ascendc", "triton", "tilelang"], case_sensitive=False),
        help="The kernel's language, for edits in its own terms.",
    ),
    click.option(
        "--set", "facts", metavar="K=V", multiple=True, callback=_facts, help="Add or override a fact."
    ),
    click.option(
        "--rules",
        "packs",
        metavar="FILE",
        multiple=True,
        type=click.Path(readable=False),
        help="Also use this rule pack.",
    ),
    click.option("--no-cache", is_flag=True, help="Neither read nor write the cache of big traces."),
    click.option("--ascii", "ascii_only", is_flag=True, help="Draw with ASCII only."),
)


def judging_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def reading_options(soc: str | None, *, whole_run: bool) -> list[str]:
    """What a later command needs, to read the runs as this one did."""
    options = [f"--soc={soc}"] if soc is not None else []
    if whole_run:
        options.append("--whole-run")
    return options
