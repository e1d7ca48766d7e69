"""Every message that users can see, in English."""

import ast
import inspect
from collections.abc import Iterator
from pathlib import Path

import click
from babel.messages.catalog import Catalog

import npu_tui
from npu_tui.analysis.chains.patterns import built_in_patterns
from npu_tui.cli.group import npu_tui as commands
from npu_tui.model.language import in_english
from npu_tui.render.kernel.glossary import EXPLANATIONS
from npu_tui.ui.keys import KEYS
from npu_tui.verdict.messages import built_in_messages

PACKAGE = Path(npu_tui.__file__).parent
_LITERALS = {"tr": 1, "marked": 1, "trn": 2}
"""How many of a function's first arguments are messages."""

Message = str | tuple[str, ...]

_OF_CLICK: tuple[Message, ...] = (
    "Usage:",
    "Options",
    "Commands",
    "Show this message and exit.",
    "Show the version and exit.",
    "default: {default}",
    "required",
    "Error: {message}",
    "Try '{command} {option}' for help.",
    "Missing argument",
    "Missing option",
    "Invalid value for {param_hint}: {message}",
    "Invalid value: {message}",
    "No such option {name!r}.",
    "No such command {name!r}.",
    "Option {name!r} does not take a value.",
    "{value} is not in the range {range}.",
    ("Option {name!r} requires an argument.", "Option {name!r} requires {nargs} arguments."),
    ("Got unexpected extra argument ({args})", "Got unexpected extra arguments ({args})"),
    "{value!r} is not a valid {number_type}.",
    ("Did you mean {possibility}?", "(Did you mean one of: {possibilities}?)"),
    ("{value!r} is not {choice}.", "{value!r} is not one of {choices}."),
)
"""click looks these up by itself, in our catalogue."""


def template() -> Catalog:
    """Each message has the files that it stands in, without line numbers, which would change all the time."""
    catalogue = Catalog(project="npu-tui")
    with in_english():
        found = [*_in_source(), *_in_tables()]
    for message, file in found:
        if message:
            catalogue.add(message, locations=[(file, 0)])
    return catalogue


def calls() -> Iterator[tuple[str, ast.Call, list[ast.expr]]]:
    """Each call that translates or marks: its file, and its arguments that are messages."""
    for path in sorted(PACKAGE.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in _LITERALS:
                yield str(path.relative_to(PACKAGE)), node, node.args[: _LITERALS[node.func.id]]


def _in_source() -> Iterator[tuple[Message, str]]:
    for file, _, arguments in calls():
        texts = tuple(str(each.value) for each in arguments if isinstance(each, ast.Constant))
        if texts:
            yield texts if len(texts) > 1 else texts[0], file


def _in_tables() -> Iterator[tuple[Message, str]]:
    yield from ((text, "verdict") for text in built_in_messages())
    yield from ((text, "analysis/chains/catalogue.yaml") for text in _of_chains())
    yield from ((text, "render/kernel/glossary.py") for text in EXPLANATIONS.values())
    yield from ((text, "cli") for text in (*_help(commands), *_OF_CLICK))
    for scope, keys in KEYS.items():
        yield scope, "ui/keys.py"
        for key in keys:
            yield from ((text, "ui/keys.py") for text in (key.help, key.footer.partition(" ")[2]))


def _of_chains() -> Iterator[str]:
    for pattern in built_in_patterns():
        yield from (pattern.title, pattern.advice or "")
        yield from (call.limits for call in pattern.calls)


def _help(command: click.Command) -> Iterator[str]:
    yield inspect.cleandoc(command.help or "")
    yield from (option.help or "" for option in command.params if isinstance(option, click.Option))
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            if subcommand := command.get_command(context, name):
                yield from _help(subcommand)
