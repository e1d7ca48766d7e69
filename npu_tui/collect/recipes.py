"""Checking a recipe, and the recipes that follow from one."""

import math
import os
import re
import shlex
from collections.abc import Callable, Mapping

from msgspec.structs import replace

from npu_tui.collect.profilers.profiler import within
from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr
from npu_tui.model.recipe import Recipe

MC2_MODE = "MC2_MODE"
"""The variable by which the vendor's MC² samples leave out one half of the kernel."""
_MC2_HALVES = {"comm_only": "COMM_ONLY", "compute_only": "COMPUTE_ONLY"}
_MOST_REPEATS = 100
_PLACEHOLDER = re.compile(r"(?<!\$)\{([A-Za-z_]\w*)\}")
_SHELL_TOKEN = re.compile(rf"{_PLACEHOLDER.pattern}|\\.|\$\(|\$'|['\"`()]", re.DOTALL)
_NOT_FOLLOWED = re.compile(r"<<|\(\(|(^|[\s;&|(])(#|case\s)")
"""A here-document, arithmetic, a comment and `case` have other rules for quotes and brackets."""
_PLAIN_WORD = re.compile(r"[\w@%+=:,./-]+", re.ASCII)


def check_recipe(recipe: Recipe) -> None:
    """What is wrong whichever profiler takes it."""
    if not recipe.command or not recipe.command[0].strip():
        raise UsageError(tr("no application to profile"))
    if recipe.command[0].startswith("-"):
        raise UsageError(
            tr("the application cannot be {text}: that is an option", text=repr(recipe.command[0]))
        )
    for name in recipe.environment:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise UsageError(tr("{text} cannot be the name of an environment variable", text=repr(name)))
    texts = (recipe.folder, recipe.kernel, recipe.script, recipe.cases, *recipe.options, *_fillable(recipe))
    if any("\0" in (text or "") for text in texts):
        raise UsageError(tr("a command cannot hold a NUL character"))
    if recipe.isolate and MC2_MODE in recipe.environment:
        raise UsageError(tr("--isolate sets {name} itself: take it out of the environment", name=MC2_MODE))
    _check_numbers(recipe)
    if recipe.tensors and not _PLACEHOLDER.search(recipe.tensors):
        from npu_tui.model.tensors import parse_tensors

        parse_tensors(recipe.tensors)


def _check_numbers(recipe: Recipe) -> None:
    if recipe.time_limit_s is not None and not 0 < recipe.time_limit_s < math.inf:
        raise UsageError(tr("the time limit must be a number of seconds above 0"))
    if recipe.device is not None and recipe.device < 0:
        raise UsageError(tr("devices are numbered from 0"))
    within("repeat", recipe.repeat, 1, _MOST_REPEATS)


def anchored(recipe: Recipe) -> Recipe:
    """With absolute paths, so that it means the same from any folder."""
    folder = os.path.abspath(os.path.expanduser(recipe.folder or os.curdir))
    cases = recipe.cases and os.path.normpath(os.path.join(folder, os.path.expanduser(recipe.cases)))
    return replace(recipe, folder=folder, cases=cases)


def isolated_halves(recipe: Recipe) -> dict[str, Recipe]:
    """By the field of `IsolationRuns`; none unless it isolates. Half a kernel has no output to check."""
    if not recipe.isolate:
        return {}
    half = replace(recipe, isolate=False, check=None, tensors=None, op=None)
    return {
        name: replace(half, environment=recipe.environment | {MC2_MODE: mode})
        for name, mode in _MC2_HALVES.items()
    }


def _fillable(recipe: Recipe) -> tuple[str, ...]:
    optional = (recipe.build, recipe.check, recipe.tensors)
    return (*recipe.command, *recipe.environment.values(), *filter(None, optional))


def placeholders(*texts: str | None) -> set[str]:
    """The names in `{name}`, in lower case. `${name}` is the shell's."""
    return {name.lower() for text in texts for name in _PLACEHOLDER.findall(text or "")}


def recipe_placeholders(recipe: Recipe) -> set[str]:
    return placeholders(*_fillable(recipe))


def fill(recipe: Recipe, values: Mapping[str, str]) -> Recipe:
    """Puts values into the `{name}` placeholders of the arguments, environment, build, check and tensors.

    Names match in any case, and one that has no value stays as it is. In the build and the check, a value is
    one word that the shell does not interpret, inside quotes or outside them.
    """
    by_name = {name.lower(): value for name, value in values.items()}

    def value_of(name: str) -> str | None:
        return values.get(name, by_name.get(name.lower()))

    def filled(text: str) -> str:
        return _PLACEHOLDER.sub(
            lambda match: match[0] if (value := value_of(match[1])) is None else value, text
        )

    return replace(
        recipe,
        command=tuple(map(filled, recipe.command)),
        environment={name: filled(text) for name, text in recipe.environment.items()},
        tensors=recipe.tensors and filled(recipe.tensors),
        build=recipe.build and _filled_script(recipe.build, value_of),
        check=recipe.check and _filled_script(recipe.check, value_of),
    )


def _filled_script(script: str, value_of: Callable[[str], str | None]) -> str:
    opened: list[str] = []

    def replaced(token: re.Match[str]) -> str:
        if token[1] is None:
            _follow_quotes(opened, token[0])
        elif (value := value_of(token[1])) is not None:
            return _shell_word(value, opened, is_followed=not _NOT_FOLLOWED.search(script))
        return token[0]

    return _SHELL_TOKEN.sub(replaced, script)


def _follow_quotes(opened: list[str], token: str) -> None:
    """`opened` holds the quotes and brackets that are open, innermost last."""
    inner = opened[-1] if opened else ""
    if inner == "'":  # Nothing escapes in these.
        closes, opens = token.endswith("'"), False
    elif inner == "$'":
        closes, opens = token in ("'", "$'"), False
    elif inner == '"':
        closes, opens = token == '"', token in ("$(", "`")
    else:
        closes = token == ("`" if inner == "`" else ")") and bool(inner)
        opens = token in ("'", "$'", '"', "`", "$(", "(")
    if closes:
        opened.pop()
    elif opens:
        opened.append(token)


def _shell_word(value: str, opened: list[str], *, is_followed: bool) -> str:
    if _PLAIN_WORD.fullmatch(value):
        return value
    if not is_followed or "`" in opened or "$'" in opened:
        raise UsageError(
            tr("{value} cannot be quoted in this command: pass it through --env instead", value=repr(value))
        )
    quote = opened[-1] if opened and opened[-1] in ("'", '"') else ""
    return quote + shlex.quote(value) + quote
