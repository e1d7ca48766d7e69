"""What is known of an expression without running it."""

import operator
from collections.abc import Callable, Iterable, Sequence
from itertools import product, zip_longest
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.source.syntax import Syntax

Space = Literal["global", "local", ""]

# Marks in `Value.sources`. No function can have such a name.
VARIES = "@varies"
ALTERNATES = "@alternates"
ONE_SLOT = "@one-slot"
ELEMENT = "@element"
GATHERED = "@gathered"
DEFAULT = "@default"

ELEMENT_BYTES = {
    **dict.fromkeys(("int8_t", "uint8_t", "int8", "uint8", "char", "bool"), 1),
    **dict.fromkeys(
        ("half", "__fp16", "bfloat16_t", "float16", "bfloat16", "int16_t", "uint16_t", "int16"), 2
    ),
    **dict.fromkeys(("float", "float32", "int", "int32_t", "uint32_t", "int32", "uint32"), 4),
    **dict.fromkeys(("double", "int64_t", "uint64_t", "int64", "uint64"), 8),
}
_MOST_NUMBERS = 16
_MOST_ORIGINS = 24
_LARGEST = 1 << 64


def _ceil_div(left: int, right: int) -> int:
    return -(-left // right)


OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "//": operator.floordiv, "%": operator.mod,
    "&": operator.and_, "|": operator.or_, "^": operator.xor, ">>": operator.rshift,
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt,
    ">=": operator.ge, "min": min, "max": max, "ceildiv": _ceil_div,
    "<<": lambda left, right: left << min(right, 65),
    "**": lambda left, right: int(left ** min(right, 65)),
    "roundup": lambda left, right: _ceil_div(left, right) * right,
    "and": lambda left, right: bool(left and right),
    "or": lambda left, right: left or right,
}  # fmt: skip


class ValueOrigin(Struct, frozen=True):
    """A line that gives a name its value."""

    name: str
    node: Syntax
    numbers: tuple[int, ...]
    literal: bool
    """Whether the value is written there, and not worked out from other names."""
    alias: str = ""
    """The parameter that it was last passed as."""


class Value(Struct, frozen=True, eq=False, kw_only=True):
    numbers: tuple[int, ...] = ()
    """Every whole number that it can be, rising. Empty where that is unknown."""
    capped: bool = False
    """`numbers` are those of a full tile, and the last tile may be smaller."""
    name: str = ""
    """Of its type, of the symbol that it is, or the text of a string."""
    items: tuple["Value", ...] = ()
    """Of a list, or a type's template arguments."""
    origins: tuple[ValueOrigin, ...] = ()
    """The nearest first."""
    sources: frozenset[str] = frozenset()
    """The library calls and the loops that it depends on."""
    space: Space = ""
    element_bytes: int | None = None
    shape: tuple["Value", ...] = ()
    variable: str = ""
    """The tensor or queue that it is, or is a part of."""
    definitions: tuple[tuple[Syntax, "Scope"], ...] = ()
    """The functions or classes that it names."""
    members: "Scope | None" = None
    unset: bool = False
    within_cores: bool = False
    """Whether it is the platform's number of cores, or is held below that."""

    @property
    def number(self) -> int | None:
        return self.numbers[0] if len(self.numbers) == 1 and not self.capped else None

    @property
    def truth(self) -> bool | None:
        if self.capped or not self.numbers or (0 in self.numbers and len(self.numbers) > 1):
            return None
        return 0 not in self.numbers

    def at_least(self, least: int) -> bool:
        return bool(self.numbers) and self.numbers[0] >= least

    def below(self, limit: int) -> bool:
        return bool(self.numbers) and self.numbers[-1] < limit

    def changed(self, marks: Iterable[str]) -> "Value":
        """What is left of it once a loop may have changed it."""
        origins = tuple(replace(origin, numbers=()) for origin in self.origins[:1]) + self.origins[1:]
        return replace(self, numbers=(), unset=False, origins=origins).with_sources(marks)

    def with_sources(self, sources: Iterable[str]) -> "Value":
        return replace(self, sources=self.sources.union(sources))


UNKNOWN = Value()


class Scope:
    def __init__(self, parent: "Scope | None" = None, *, is_object: bool = False) -> None:
        self.parent = parent
        self.is_object = is_object
        self.bases: list[Scope] = []
        self.values: dict[str, Value] = {}
        self.pending: dict[str, list[Syntax]] = {}
        """Definitions, which are worked out when their name is first used."""
        self.set_under: dict[str, tuple[int, ...]] = {}
        """The branches that were open when each name got its value."""

    def define(self, nodes: Iterable[Syntax]) -> None:
        for node in nodes:
            self.pending.setdefault(node.name, []).append(node)

    def holder(self, name: str) -> "Scope | None":
        """Itself or a base class."""
        if name in self.values or name in self.pending:
            return self
        return next(filter(None, (base.holder(name) for base in self.bases)), None)

    def owner(self, name: str) -> "Scope | None":
        scope: Scope | None = self
        while scope is not None:
            if holder := scope.holder(name):
                return holder
            scope = scope.parent
        return None


def whole_number(number: int) -> Value:
    return Value(numbers=(number,))


def derived(values: Sequence[Value]) -> Value:
    """An unknown that depends on these."""
    origins = dict.fromkeys(origin for value in values for origin in value.origins)
    sources = frozenset[str]().union(*(value.sources for value in values))
    return Value(origins=tuple(origins)[:_MOST_ORIGINS], sources=sources)


def _possible(numbers: Iterable[int]) -> tuple[int, ...]:
    distinct = sorted(set(map(int, numbers)))
    if len(distinct) > _MOST_NUMBERS or any(abs(number) > _LARGEST for number in distinct):
        return ()
    return tuple(distinct)


def _stays_within_cores(symbol: str, left: Value, right: Value) -> bool:
    if symbol == "*":
        # A cube core has two vector cores.
        return (left.within_cores and right.below(3)) or (right.within_cores and left.below(3))
    return (symbol in ("min", "//") and left.within_cores) or (symbol == "min" and right.within_cores)


def calculate(symbol: str, left: Value, right: Value) -> Value:
    result = replace(derived((left, right)), within_cores=_stays_within_cores(symbol, left, right))
    if symbol == "and" and False in (left.truth, right.truth):
        return replace(result, numbers=(0,))
    if symbol == "or" and left.truth:
        return left
    if symbol == "min" and bool(left.numbers) != bool(right.numbers):
        return replace(result, numbers=left.numbers or right.numbers, capped=True)
    capped = left.capped or right.capped
    if symbol not in OPERATORS or (capped and symbol not in ("*", "min", "roundup")):
        return result
    try:
        numbers = _possible(OPERATORS[symbol](*pair) for pair in product(left.numbers, right.numbers))
    except (ArithmeticError, ValueError):
        return result
    return replace(result, numbers=numbers, capped=capped)


def multiplied(values: Iterable[Value]) -> Value:
    total = whole_number(1)
    for value in values:
        total = calculate("*", total, value)
    return total


def broadcast(left: tuple[Value, ...], right: tuple[Value, ...]) -> tuple[Value, ...]:
    """The shape that an operator gives two tiles."""
    pairs = zip_longest(reversed(left), reversed(right), fillvalue=whole_number(1))
    return tuple(other if one.number == 1 else one for one, other in pairs)[::-1]


def either(first: Value, second: Value) -> Value:
    """What is known of a value that is one of the two."""
    if first is second or second.unset:
        return first
    if first.unset:
        return second
    both = derived((first, second))
    same_length = len(first.items) == len(second.items)
    return replace(
        first,
        numbers=_possible(first.numbers + second.numbers) if first.numbers and second.numbers else (),
        capped=first.capped or second.capped,
        within_cores=first.within_cores and second.within_cores,
        name=first.name if first.name == second.name else "",
        items=tuple(map(either, first.items, second.items)) if same_length else (),
        origins=both.origins,
        sources=both.sources,
        space=first.space if first.space == second.space else "",
        element_bytes=first.element_bytes if first.element_bytes == second.element_bytes else None,
        shape=tuple(map(either, first.shape, second.shape)),
        definitions=tuple(dict.fromkeys(first.definitions + second.definitions)),
        members=_either_object(first.members, second.members),
    )


def tile_or_tail(first: Value, second: Value) -> Value:
    """One of the two, by the turn of a loop. A known size beside an unknown one is that of a full tile."""
    result = either(first, second)
    full, rest = (first, second) if first.numbers else (second, first)
    if rest.numbers or rest.unset or not full.at_least(2):
        return result
    return replace(result, numbers=full.numbers, capped=True)


def _either_object(first: Scope | None, second: Scope | None) -> Scope | None:
    if first is second or first is None or second is None:
        return first if first is second else None
    merged = Scope(first.parent, is_object=True)
    merged.pending, merged.bases = first.pending, first.bases
    for name in first.values.keys() | second.values.keys():
        one, other = first.values.get(name, UNKNOWN), second.values.get(name, UNKNOWN)
        merged.values[name] = either(replace(one, members=None), replace(other, members=None))
    return merged


def passed_as(value: Value, parameter: str) -> Value:
    """The caller's `n` may be the callee's `block_size`, and patterns go by names."""
    if not value.origins or value.origins[0].name == parameter:
        return value
    return replace(value, origins=(replace(value.origins[0], alias=parameter), *value.origins[1:]))


def named(value: Value, name: str, node: Syntax) -> Value:
    """Notes that `name` gets the value at `node`."""
    if value.space or value.definitions:
        return value
    origin = ValueOrigin(name, node, () if value.capped else value.numbers, literal=not value.origins)
    return replace(value, origins=(origin, *value.origins)[:_MOST_ORIGINS])
