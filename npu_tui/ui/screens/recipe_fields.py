"""A recipe as lines of text in a form, and back."""

import shlex
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from msgspec.structs import replace

from npu_tui.model.errors import UsageError
from npu_tui.model.recipe import Recipe


def _environment(text: str) -> dict[str, str]:
    settings = shlex.split(text)
    if wrong := [setting for setting in settings if "=" not in setting]:
        raise ValueError(f"{wrong[0]!r} is not NAME=VALUE")
    return dict(setting.split("=", 1) for setting in settings)


def _number(kind: Callable[[str], Any]) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        try:
            return kind(text) if text else None
        except ValueError:
            raise ValueError(f"{text!r} is not a {'whole ' * (kind is int)}number") from None

    return parse


class Field(NamedTuple):
    name: str
    """The recipe's attribute."""
    label: str
    placeholder: str
    parse: Callable[[str], Any] = lambda text: text or None
    spell: Callable[[Any], str] = lambda value: (
        "" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
    )


def _words(name: str, label: str, placeholder: str) -> Field:
    return Field(name, label, placeholder, lambda text: tuple(shlex.split(text)), shlex.join)


ROWS = (
    (_words("command", "Application", "./app and its arguments; for PyPTO, the build folder"),),
    (Field("build", "Build first", "a shell command, or nothing"),),
    (Field("folder", "Folder", "the working folder"),),
    (
        Field(
            "environment",
            "Environment",
            "NAME=VALUE ...",
            _environment,
            lambda environment: shlex.join(f"{name}={value}" for name, value in environment.items()),
        ),
    ),
    (Field("tool", "Profiler", "the best here"), Field("soc", "SoC", "the host's")),
    (Field("kernel", "Kernel", "the first that is launched"),),
    (
        Field(
            "metrics",
            "Metrics",
            "the profiler's default",
            lambda text: tuple(text.replace(",", " ").split()),
            ",".join,
        ),
    ),
    (
        Field("launches", "Launches", "default", _number(int)),
        Field("warm_up", "Warm-up", "default", _number(int)),
    ),
    (
        Field("device", "Device", "a free one", _number(int)),
        Field("time_limit_s", "Time limit, s", "none", _number(float)),
    ),
    (_words("options", "More flags", "for the profiler"), Field("cases", "Cases", "a cases.csv")),
)
FIELDS = {field.name: field for row in ROWS for field in row}


def recipe_from(texts: Mapping[str, str], base: Recipe) -> Recipe:
    """`base` gives what the form has no field for."""
    values = {}
    for name, text in texts.items():
        try:
            values[name] = FIELDS[name].parse(text.strip())
        except ValueError as error:
            raise UsageError(f"{FIELDS[name].label}: {error}") from None
    return replace(base, **values)
