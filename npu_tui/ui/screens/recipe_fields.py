"""A recipe as lines of text in a form, and back."""

import shlex
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from msgspec.structs import replace

from npu_tui.model.errors import UsageError
from npu_tui.model.language import marked, tr
from npu_tui.model.recipe import Recipe
from npu_tui.model.secrets import masked_recipe, unmasked_recipe
from npu_tui.model.text import printable

YES = "yes"


def _environment(text: str) -> dict[str, str]:
    settings = shlex.split(text)
    if wrong := [setting for setting in settings if "=" not in setting]:
        raise ValueError(tr("{text} is not NAME=VALUE", text=repr(wrong[0])))
    return dict(setting.split("=", 1) for setting in settings)


def _number(kind: Callable[[str], Any], complaint: str) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        try:
            return kind(text) if text else None
        except ValueError:
            raise ValueError(tr(complaint, text=repr(text))) from None

    return parse


def _yes(text: str) -> bool:
    if not (YES.startswith(text.lower()) or "no".startswith(text.lower())):
        raise ValueError(tr("write yes, or nothing"))
    return text.lower().startswith("y")


def _spelled(value: Any) -> str:
    if isinstance(value, bool):
        return YES if value else ""
    if isinstance(value, float):
        return f"{value:g}"
    return "" if value is None else str(value)


_WHOLE = _number(int, marked("{text} is not a whole number"))


class Field(NamedTuple):
    name: str
    """The recipe's attribute, if it is one."""
    label: str
    placeholder: str
    parse: Callable[[str], Any] = lambda text: text or None
    spell: Callable[[Any], str] = _spelled
    share: int = 1
    """Of the width of its row."""


def _words(name: str, label: str, placeholder: str) -> Field:
    return Field(name, label, placeholder, lambda text: tuple(shlex.split(text)), shlex.join)


ROWS = (
    (
        _words(
            "command", marked("Application"), marked("./app and its arguments; for PyPTO, the build folder")
        ),
    ),
    (
        Field("build", marked("Build first"), marked("a shell command")),
        Field("check", marked("Check after"), marked("fails on wrong output")),
    ),
    (Field("kernel", marked("Kernel"), marked("found by a first run")),),
    (
        Field("label", marked("Label"), marked("a name for this run")),
        Field("folder", marked("Folder"), marked("the working folder")),
    ),
    (
        Field(
            "environment",
            marked("Environment"),
            "NAME=VALUE ...",
            _environment,
            lambda environment: shlex.join(f"{name}={value}" for name, value in environment.items()),
        ),
        Field("cases", marked("Cases"), marked("a .csv or .jsonl")),
    ),
    (Field("tool", marked("Profiler"), marked("the best here")), Field("soc", "SoC", marked("the host's"))),
    (
        Field(
            "metrics",
            marked("Metrics"),
            marked("the profiler's default"),
            lambda text: tuple(text.replace(",", " ").split()),
            ",".join,
        ),
        _words("options", marked("More flags"), marked("for the profiler")),
    ),
    (
        Field("tensors", marked("Tensors"), "8x64:fp16->8x64:fp16", share=3),
        Field("op", marked("Operator"), "MatMul"),
    ),
    (
        Field("launches", marked("Launches"), marked("default"), _WHOLE),
        Field("warm_up", marked("Warm-up"), marked("default"), _WHOLE),
        Field("repeat", marked("Repeats"), "1", _WHOLE),
    ),
    (
        Field("device", marked("Device"), marked("any"), _WHOLE),
        Field(
            "time_limit_s",
            marked("Time limit, s"),
            marked("none"),
            _number(float, marked("{text} is not a number")),
        ),
        Field("isolate", marked("MC2 halves"), marked("no"), _yes),
    ),
    (
        _words("vary", marked("Sweep: vary"), "TILE=64,128 BUF=1..2")._replace(share=2),
        Field("where", marked("Only if"), "TILE*BUF<=128", lambda text: (text,) if text else ()),
    ),
    (
        Field("source", marked("Source"), marked("a file with // tunable")),
        _words("reference", marked("Reference"), marked("a program to beat")),
    ),
)
OPEN_ROWS = 3
"""The form opens with these. The rest unfolds."""
FIELDS = {field.name: field for row in ROWS for field in row}
SWEEP_FIELDS = ("vary", "where", "source", "reference")
_RECIPE_FIELDS = [name for name in FIELDS if name in Recipe.__struct_fields__]


def recipe_texts(recipe: Recipe) -> dict[str, str]:
    """For every field. Those that are no part of a recipe are empty."""
    shown = masked_recipe(recipe)
    spelled = {name: printable(FIELDS[name].spell(getattr(shown, name))) for name in _RECIPE_FIELDS}
    return dict.fromkeys(FIELDS, "") | spelled


def field_values(texts: Mapping[str, str], names: Iterable[str]) -> dict[str, Any]:
    values = {}
    for name in names:
        try:
            values[name] = FIELDS[name].parse(texts[name].strip())
        except ValueError as error:
            raise UsageError(f"{tr(FIELDS[name].label)}: {error}") from None
    return values


def recipe_from(texts: Mapping[str, str], base: Recipe) -> Recipe:
    """`base` gives what the form has no field for, and the secrets that are still masked."""
    return unmasked_recipe(replace(base, **field_values(texts, _RECIPE_FIELDS)), base)
