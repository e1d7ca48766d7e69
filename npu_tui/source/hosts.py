"""Which of the host's functions lead to a launch, and which names keep changing."""

import re
from collections.abc import Iterable, Sequence

from npu_tui.source.syntax import Syntax
from npu_tui.source.walk import Walk

_MOST_ROOTS = 6
_MOST_CALLS_DEEP = 8
_MOST_CALLERS = 32
_UPDATE = re.compile(r"\b(\w{1,80})\s{0,8}(?:(\+\+|--)|([-+*/%^&|]?)=(?!=)([^;]{0,200}))")
_STEPPED = re.compile(r"(?:\+\+|--)(?:this->)?(\w+)")
_OWN_NAMES = re.compile(r"(?:this->|(?<![\w.>]))(\w+)")
"""Not the fields of other objects."""
_GOES_ROUND = re.compile(r"^\s*(1\s*-|!|not\b)|[\^&]\s*1\b|%|\?\s*\w*[01]\s*:|\?.*:\s*\w*0\s*$")
"""`1 - id`, `id ^ 1`, `(id + 1) % 2`, `id ? 0 : 1` and `id + 1 < 2 ? id + 1 : 0`."""


def outermost_callers(functions: Sequence[Syntax], names: Iterable[str]) -> list[Syntax]:
    """The functions that use one of the names, at once or through others, and that none of those calls."""
    words = {function: set(re.findall(r"\w+", function.text)) for function in functions}
    wanted, reaching = set(names), list[Syntax]()
    for _ in range(_MOST_CALLS_DEEP):
        new = [each for each in functions if words[each] & wanted and each not in reaching][:_MOST_CALLERS]
        reaching += new
        wanted = {each.name for each in new}
    roots = [
        function
        for function in reaching
        if not any(function.name in words[other] for other in reaching if other.name != function.name)
    ]
    return (roots or reaching)[:_MOST_ROOTS]


def note_changing_names(walk: Walk, code: str) -> None:
    walk.changing.update(_STEPPED.findall(code))
    for line in code.split("\n"):
        if "=" not in line and "++" not in line and "--" not in line:
            continue
        for name, step, symbol, value in _UPDATE.findall(line):
            if not (step or symbol or _is_made_from(name, value)):
                continue
            walk.changing.add(name)
            if symbol in ("^", "%") or (not symbol and _GOES_ROUND.search(value)):
                walk.toggled.add(name)


def _is_made_from(name: str, value: str) -> bool:
    """`this->n = n` only passes a parameter on."""
    return name in value and value.strip() != name and name in _OWN_NAMES.findall(value)
