"""The small syntax tree that C++ and Python are both lowered to."""

from collections.abc import Callable, Iterator
from typing import Literal

from msgspec import Struct

from npu_tui.model.secrets import masked
from npu_tui.model.text import printable
from npu_tui.source.evidence import SourcePlace

_QUOTE_CHARACTERS = 100

SyntaxKind = Literal[
    "number",  # `name` is its digits
    "symbol",  # a string or a built-in type
    "name",
    "member",  # owner. `name` is the member's
    "scoped",  # owner::name
    "index",  # owner, indexes
    "apply",  # template, arguments
    "call",  # callee, arguments
    "keyword",  # value
    "binary",  # left, right. `name` is the operator
    "choice",  # condition, value, other value
    "list",
    "later",  # an expression that is lowered on demand
    "opaque",  # not understood; its parts still run
    "function",  # list of template parameters, list of parameters, list of decorators
    "prototype",  # list of template parameters
    "class",  # list of template parameters, list of what it is specialised for, list of bases
    "declare",  # type, then perhaps a value. Also a parameter, with its default
    "construct",  # type, arguments
    "assign",  # target, value
    "if",  # condition, then, otherwise
    "loop",  # head, body. `name` is its variables, with spaces between
    "return",
    "sequence",
    "block",  # a sequence with names of its own
]


class Syntax(Struct, eq=False):
    kind: SyntaxKind
    name: str = ""
    parts: tuple["Syntax", ...] = ()
    file: str = ""
    line: int = 0
    text: str = ""
    head: str = ""
    """What stands before a function's name or a variable's, with the qualifiers."""
    body: Callable[[], "Syntax"] | None = None
    """Of a function or a class. Most never run, so they are lowered on demand."""

    @property
    def place(self) -> SourcePlace:
        return SourcePlace(self.file, self.line, quoted(self.text))

    def descendants(self) -> Iterator["Syntax"]:
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting.extend(node.parts)


NOTHING = Syntax("opaque")
UNPARSED = Syntax("opaque", "unparsed")


def listed(*parts: Syntax) -> Syntax:
    return Syntax("list", parts=parts)


def quoted(code: str) -> str:
    text = " ".join(code[: 20 * _QUOTE_CHARACTERS].split()).replace("( ", "(").rstrip(";:{ ")
    if len(text) > _QUOTE_CHARACTERS:
        text = text[: _QUOTE_CHARACTERS - 1] + "…"
    return printable(masked(text))
