"""`--vary` and `--where`: the settings that a sweep tries."""

import ast
import math
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, product

from msgspec import Struct
from simpleeval import InvalidExpression, NameNotDefined, SimpleEval

from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr
from npu_tui.model.sweep import Setting, setting_name
from npu_tui.model.text import printable

MOST_SETTINGS = 5_000
MOST_COMBINATIONS = 200_000
"""Before `--where` has left any out."""

_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_RANGE = re.compile(r"(-?[0-9]{1,18})\.\.(-?[0-9]{1,18})(?::(x?)([0-9]{1,18}))?")
_NUMBER = re.compile(r"-?[0-9]{1,18}(\.[0-9]+)?")
# `::` and `->` are C++, and neither separate nor close anything.
_TOKEN = re.compile(r"::|->|<<|.", re.DOTALL)
_DEPTH = dict.fromkeys("<([{", 1) | dict.fromkeys(">)]}", -1)
_FUNCTIONS = {"min": min, "max": max, "abs": abs}


class Axis(Struct, frozen=True):
    """Names whose values move together."""

    names: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]


def parse_axes(written: Sequence[str]) -> tuple[Axis, ...]:
    if not written:
        raise UsageError(tr("a sweep needs values to try: --vary NAME=V1,V2"))
    axes = tuple(map(_axis, written))
    seen = set()
    for name in (name for axis in axes for name in axis.names):
        if name.lower() in seen:  # Placeholders ignore case.
            raise UsageError(tr("--vary gives {name} twice", name=name))
        seen.add(name.lower())
    return axes


def settings_of(axes: Sequence[Axis], conditions: Sequence[str]) -> list[Setting]:
    """Every combination that meets the conditions. The last axis moves fastest."""
    count = math.prod(len(axis.rows) for axis in axes)
    if count > MOST_COMBINATIONS:
        raise UsageError(
            tr(
                "--vary gives {count:,} combinations, and the limit is {limit:,}",
                count=count,
                limit=MOST_COMBINATIONS,
            )
        )
    names = [name for axis in axes for name in axis.names]
    combinations = (
        dict(zip(names, sum(rows, ()), strict=True)) for rows in product(*(axis.rows for axis in axes))
    )
    tests = [_condition(text) for text in conditions]
    kept = (setting for setting in combinations if all(test(setting) for test in tests))
    settings = list(islice(kept, MOST_SETTINGS + 1))
    if len(settings) > MOST_SETTINGS:
        raise UsageError(
            tr("the limit is {limit:,} settings: give fewer values, or add --where", limit=MOST_SETTINGS)
        )
    if not settings:
        raise UsageError(tr("no setting meets every --where condition"))
    return settings


def _axis(text: str) -> Axis:
    left, _, right = text.partition("=")
    names = tuple(name.strip() for name in left.split(","))
    if not (right.strip() and all(map(_NAME.fullmatch, names))):
        raise UsageError(tr("--vary takes NAME=V1,V2, not {text}", text=repr(text[:80])))
    items = _split(right, ",")
    rows: list[tuple[str, ...]]
    if len(names) == 1:
        rows = [(value,) for item in items for value in _expanded(item)]
    else:
        rows = [tuple(_split(item, ":")) for item in items]
    for row in rows:
        if len(row) != len(names):
            raise UsageError(
                tr(
                    "--vary {names}: {row} must have one value for each name, with : between them",
                    names=left,
                    row=repr(":".join(row)),
                )
            )
        if not all(value and value == printable(value) for value in row):
            raise UsageError(tr("--vary {names}: a value is empty, or has a control character", names=left))
    return Axis(names, tuple(dict.fromkeys(rows)))


def _split(text: str, separator: str) -> list[str]:
    """Not inside brackets, so that `GemmShape<128, 256, 64>` is one value."""
    parts, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth = max(0, depth + _DEPTH.get(token, 0))
        if token == separator and not depth:
            parts.append("")
        else:
            parts[-1] += token
    if depth:
        raise UsageError(tr("--vary: a bracket is not closed in {text}", text=repr(text[:80])))
    return [part.strip() for part in parts]


def _expanded(item: str) -> Iterator[str]:
    """`1..4`, `32..128:16` and `32..512:x2` are ranges, with both ends. Anything else is one value."""
    match = _RANGE.fullmatch(item)
    if match is None:
        yield item
        return
    value, last, multiplies, step = int(match[1]), int(match[2]), bool(match[3]), int(match[4] or 1)
    grows = value > 0 and step > 1 if multiplies else step > 0
    if value > last or not grows:
        raise UsageError(
            tr("--vary: the range {range} must grow from its first value to its last", range=item)
        )
    if not multiplies and (last - value) // step >= MOST_COMBINATIONS:
        raise UsageError(
            tr("--vary: the range {range} has over {limit:,} values", range=item, limit=MOST_COMBINATIONS)
        )
    while value <= last:
        yield str(value)
        value = value * step if multiplies else value + step


def _condition(text: str) -> Callable[[Setting], bool]:
    """Python's expressions: arithmetic, comparisons, `and`, `or` and `not`."""
    evaluator = SimpleEval(functions=_FUNCTIONS)
    quoted = repr(text[:80])
    try:
        parsed = evaluator.parse(text)
    except (SyntaxError, InvalidExpression, ValueError, RecursionError, MemoryError):
        parsed = None
    if not isinstance(parsed, ast.Expr):
        raise UsageError(tr("--where {text} is no condition; write it like 'M * N <= 32768'", text=quoted))

    def holds(setting: Setting) -> bool:
        evaluator.names = {name: _typed(value) for name, value in setting.items()}
        try:
            result = evaluator.eval(text, previously_parsed=parsed)
        except NameNotDefined as error:
            raise UsageError(
                tr("--where {text}: no --vary gives {name}", text=quoted, name=error.name)
            ) from None
        except (InvalidExpression, ArithmeticError, TypeError, ValueError, LookupError) as error:
            raise UsageError(
                tr(
                    "--where {text} fails for {setting}: {reason}",
                    text=quoted,
                    setting=setting_name(setting),
                    reason=error,
                )
            ) from None
        if not isinstance(result, bool):
            raise UsageError(tr("--where {text} must compare something, as 'M % 16 == 0' does", text=quoted))
        return result

    return holds


def _typed(value: str) -> int | float | str:
    match = _NUMBER.fullmatch(value)
    if match is None:
        return value
    return float(value) if match[1] else int(value)
