"""A recipe's environment and commands, and the same as shell lines for people to read."""

import os
import re
import shlex

from npu_tui.collect.host import VISIBLE_DEVICES, Host
from npu_tui.collect.profilers.profiler import Profiler, ProfilerRun
from npu_tui.model.recipe import Recipe
from npu_tui.model.secrets import masked_variables, masked_words
from npu_tui.model.text import printable

_VARIABLE = re.compile(r"\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})", re.ASCII)


def recipe_environment(recipe: Recipe, host: Host, profiler: Profiler | None = None) -> dict[str, str]:
    """The host's environment with the recipe's on top, in which `$NAME` is the host's value."""
    own = {
        name: _VARIABLE.sub(lambda match: host.environment.get(match[1] or match[2], ""), value)
        for name, value in _own_variables(recipe, profiler).items()
    }
    unset = profiler.unset if profiler else ()
    return {name: value for name, value in (host.environment | own).items() if name not in unset}


def _own_variables(recipe: Recipe, profiler: Profiler | None) -> dict[str, str]:
    if profiler is None:
        return recipe.environment
    variables = {name: value for name, value in recipe.environment.items() if name not in profiler.unset}
    if profiler.on_board and recipe.device is not None:
        variables[VISIBLE_DEVICES] = str(recipe.device)
    return variables


def script_argv(script: str) -> tuple[str, ...]:
    return ("bash", "-c", script)


def script_line(script: str, recipe: Recipe, profiler: Profiler | None = None) -> str:
    """Of a build or a check."""
    return shell_line(script_argv(script), _own_variables(recipe, profiler))


def preamble(recipe: Recipe) -> list[str]:
    lines = [f"cd {_quote(recipe.folder)}"] if recipe.folder else []
    if recipe.build:
        lines.append(script_line(recipe.build, recipe))
    return lines


def command_line(run: ProfilerRun, recipe: Recipe, profiler: Profiler) -> str:
    line = shell_line(run.argv, _own_variables(recipe, profiler))
    return f"{line}  # launch runs: {shell_line(recipe.command, {})}" if run.launcher else line


def shell_line(argv: tuple[str, ...], variables: dict[str, str]) -> str:
    """To show: its secrets are masked."""
    assignments = [f"{name}={_quote_value(value)}" for name, value in masked_variables(variables).items()]
    return " ".join((*assignments, *map(_quote, masked_words(argv))))


def _quote_value(value: str) -> str:
    """Quoted, except for the `$NAME` in it."""
    parts = _VARIABLE.sub(lambda match: f"\0{match[1] or match[2]}\0", value).split("\0")
    return "".join(f'"${part}"' if index % 2 else _quote(part) for index, part in enumerate(parts) if part)


def _quote(word: str) -> str:
    """A line end or an escape in someone else's recipe must show, and not hide part of the command."""
    if printable(word) == word:
        return shlex.quote(word)
    codes = os.fsencode(word)
    return "$'" + "".join(chr(c) if 32 <= c < 127 and c not in b"'\\" else f"\\x{c:02x}" for c in codes) + "'"
