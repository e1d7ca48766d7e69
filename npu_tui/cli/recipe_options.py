"""The options that make a recipe, for every command that collects."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click
from click.shell_completion import CompletionItem

from npu_tui.cli.judging import Command
from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr

if TYPE_CHECKING:
    from npu_tui.model.recipe import Recipe

CONTEXT_SETTINGS = {"allow_interspersed_args": False}
"""So that the application's own options are not taken for ours."""


class _ProfilerName(click.types.StringParamType):
    """The table of profilers is loaded only when a name is needed."""

    name = "tool"

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        from npu_tui.collect.profilers import PROFILERS

        return f"[{'|'.join(PROFILERS)}]"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        from npu_tui.collect.profilers import find_profiler

        return find_profiler(value).name

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        from npu_tui.collect.profilers import PROFILERS

        return [CompletionItem(name) for name in PROFILERS if name.startswith(incomplete)]


_OPTIONS = (
    click.argument("application", nargs=-1, type=click.UNPROCESSED, metavar="-- APP [ARG...]"),
    click.option(
        "--tool",
        type=_ProfilerName(),
        help="The profiler. By default, the best one that this host and chip support.",
    ),
    click.option("--soc", metavar="SOC", help="The chip: a2, a3, a5, 310p or a name such as Ascend910B3."),
    click.option(
        "--metrics", multiple=True, metavar="A,B", help="In any case. See `collect --list-metrics`."
    ),
    click.option(
        "--kernel", metavar="NAME", help="Prefixes or * patterns, joined by |. By default, your own kernel."
    ),
    click.option(
        "--tensors",
        metavar="SPEC",
        help="The kernel's inputs and outputs, for its floor. The run keeps them.",
    ),
    click.option("--op", metavar="TYPE", help="The kernel's operator type, such as MatMul, for its floor."),
    click.option("--launches", type=int, metavar="N", help="How many launches to measure."),
    click.option("--warm-up", type=int, metavar="N", help="How many replays to make before measuring."),
    click.option(
        "--repeat",
        type=int,
        metavar="N",
        help="Measure the one build N times, to learn the drift between runs.",
    ),
    click.option("--device", type=int, metavar="N", help="The NPU, counted from 0."),
    click.option(
        "--time-limit", "time_limit_s", type=float, metavar="SECONDS", help="Then stop, keeping any data."
    ),
    click.option("--build", metavar="COMMAND", help="A shell command to run first."),
    click.option(
        "--check", metavar="COMMAND", help="A shell command that fails if the kernel's output is wrong."
    ),
    click.option("--folder", type=click.Path(), help="The working folder. By default, the current one."),
    click.option(
        "--env",
        "variables",
        multiple=True,
        metavar="NAME=VALUE",
        help="For the build, the profiler and the check.",
    ),
    click.option(
        "--option", "options", multiple=True, metavar="FLAG", help="One more flag for the profiler."
    ),
    click.option("--cases", type=click.Path(), help="A .csv or .jsonl of cases, which fill {name} in ARG."),
    click.option("--script", type=click.Path(), help="PyPTO's incore_profile.py, if it is not found."),
    click.option("--diff/--no-diff", default=None, help="Keep your uncommitted edit with the run, or not."),
    click.option(
        "--again", is_flag=True, help="Start from this project's last recipe; other options change it."
    ),
)


def recipe_options(command: Command) -> Command:
    """The command takes them as `**choices`, and gives those to `recipe_from`."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def recipe_from(choices: Mapping[str, Any]) -> Recipe:
    """Any further choice is a field of the recipe. Its `command` is empty if no application was given."""
    from msgspec.structs import replace

    from npu_tui.model.recipe import Recipe

    given = dict(choices)
    given["command"] = given.pop("application")
    given["metrics"] = tuple(name for names in given["metrics"] for name in names.split(","))
    # In a recipe these are relative to the working folder; on a command line, to the current one.
    given |= {
        name: os.path.abspath(given[name]) for name in ("cases", "script", "kernel_source") if given.get(name)
    }
    recipe = _last_recipe(given) if given.pop("again") else Recipe(command=())
    variables = given.pop("variables")
    if malformed := [variable for variable in variables if "=" not in variable]:
        raise UsageError(tr("--env takes NAME=VALUE, not {text}", text=repr(malformed[0])))
    given["environment"] = recipe.environment | dict(variable.split("=", 1) for variable in variables)
    return replace(recipe, **{name: value for name, value in given.items() if value not in (None, ())})


def _last_recipe(given: Mapping[str, Any]) -> Recipe:
    """Without what no longer holds. No option could take that out again."""
    from msgspec.structs import replace

    from npu_tui.collect.profilers.op_flags import SKIP_FLAG
    from npu_tui.model.project import project_of
    from npu_tui.service.runs.saved_runs import last_recipe

    recipe = last_recipe(given["folder"])
    if recipe is None:
        project = project_of(given["folder"])
        raise UsageError(
            tr("there is no last recipe: nothing has been collected in {project}", project=project)
        )
    if given["tool"] not in (None, recipe.tool):
        recipe = replace(
            recipe, metrics=(), offered=(), options=(), launches=None, warm_up=None, isolate=False
        )
    if given["command"] not in ((), recipe.command) or given["kernel"] not in (None, recipe.kernel):
        options = tuple(option for option in recipe.options if not option.startswith(SKIP_FLAG))
        recipe = replace(recipe, tensors=None, op=None, options=options)
    return recipe
