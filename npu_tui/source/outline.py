"""A kernel as a flat list of what it does, with its calls followed. Patterns read only this."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from npu_tui.source.evidence import SoughtKernel, SourcePlace, WrittenIn
from npu_tui.source.syntax import Syntax
from npu_tui.source.values import UNKNOWN, Value, ValueOrigin

Role = Literal[
    "load", "store", "move", "vector", "cast", "cube", "matmul-api", "barrier", "flag", "cross-flag",
    "element", "queue", "buffer", "take", "range", "threads", "launch", "setting", "declare", "arithmetic",
    "other",
]  # fmt: skip
_USUAL_TRIPS = 16
"""Stands in for an unknown count when steps are ranked, and nowhere else."""


class SourceLoop(Struct, frozen=True, eq=False):
    node: Syntax
    mark: str
    """In the `sources` of what changes from turn to turn."""
    kind: str
    """`range`, `serial`, `Parallel`, `Pipelined` and so on."""
    trips: Value
    bounds: tuple[Value, ...]
    options: Mapping[str, Value]


class KernelStep(Struct, frozen=True, eq=False, kw_only=True):
    role: Role
    name: str
    """Of the function, the operator, or the type that is declared."""
    node: Syntax
    arguments: tuple[Value, ...] = ()
    options: Mapping[str, Value] = {}
    templates: tuple[Value, ...] = ()
    subject: Value = UNKNOWN
    """What a method is called on."""
    loops: tuple[SourceLoop, ...] = ()
    """The outermost first."""
    branches: tuple[int, ...] = ()
    """Those around it that may or may not be taken."""
    guards: frozenset[str] = frozenset()
    """What their conditions depend on."""
    in_threads: bool = False
    """Inside a SIMT function."""

    def argument(self, index: int) -> Value:
        return self.arguments[index] if -len(self.arguments) <= index < len(self.arguments) else UNKNOWN

    @property
    def values(self) -> tuple[Value, ...]:
        return (*self.arguments, *self.options.values(), *self.templates)

    @property
    def heat(self) -> float:
        """A guess at how often it runs."""
        trips = (max(loop.trips.numbers, default=_USUAL_TRIPS) for loop in self.loops)
        return math.prod(min(max(count, 1), 1 << 20) for count in trips) * 0.7 ** len(self.branches)

    @property
    def place(self) -> SourcePlace:
        return _with_numbers(self.node, self.values)

    @property
    def loop_place(self) -> SourcePlace:
        """Of the innermost loop around it, or else its own."""
        if not self.loops:
            return self.place
        return _with_numbers(self.loops[-1].node, self.loops[-1].bounds)

    def covers(self, other: "KernelStep") -> bool:
        """Whether it is sure to run if the other does."""
        return other.branches[: len(self.branches)] == self.branches


class Outline:
    def __init__(
        self,
        written_in: WrittenIn,
        sought: SoughtKernel,
        entry: SourcePlace,
        steps: Sequence[KernelStep],
        host: Sequence[KernelStep],
        whole: bool,
        macros: Mapping[str, SourcePlace],
    ) -> None:
        self.written_in, self.sought, self.entry = written_in, sought, entry
        self.steps = steps
        """On the device, in the order of the source."""
        self.host = host
        self.macros = macros
        """Those that are sure to be defined, and qualifiers of the entry such as `__cube__`."""
        self.whole = whole
        """Whether all that the kernel calls was read. Only then does it count that something is absent."""
        self._by_role: dict[Role, list[KernelStep]] = defaultdict(list)
        for step in steps:
            self._by_role[step.role].append(step)

    def hottest(self, *roles: Role, named: str = "") -> list[KernelStep]:
        steps = [step for role in roles for step in self._by_role[role]]
        return sorted(with_name(steps, named), key=lambda step: -step.heat)

    def looped(self, *roles: Role, named: str = "") -> list[KernelStep]:
        return [step for step in self.hottest(*roles, named=named) if step.loops]

    def anywhere(self, named: str) -> list[KernelStep]:
        """On the device or the host."""
        return with_name([*self.steps, *self.host], named)

    @property
    def launches(self) -> list[KernelStep]:
        """Their first argument is the number of blocks."""
        every = [step for step in (*self.host, *self.steps) if step.role == "launch"]
        # A wrapper that nothing calls only passes a count on.
        return [step for step in every if _has_a_count(step)] or every

    def option(self, name: str) -> list[tuple[Value, KernelStep]]:
        """Each use of a keyword of a launch, a configuration or a decorator."""
        steps = [step for step in (*self.host, *self.steps) if name in step.options]
        return [(step.options[name], step) for step in steps]


def _has_a_count(launch: KernelStep) -> bool:
    blocks = launch.argument(0)
    return bool(blocks.numbers or blocks.origins or blocks.sources)


def with_name(steps: Iterable[KernelStep], pattern: str) -> list[KernelStep]:
    matches = re.compile(pattern or ".*").fullmatch
    return [step for step in steps if matches(step.name)]


def _shown(numbers: tuple[int, ...]) -> str:
    return " | ".join(map(str, numbers))


def _with_numbers(node: Syntax, values: Iterable[Value]) -> SourcePlace:
    place, known = node.place, dict[str, tuple[int, ...]]()
    words = set(re.findall(r"\w+", place.text))
    for value in values:
        for origin in value.origins:
            is_quoted = origin.name in words and origin.node.line != node.line
            if is_quoted and known.setdefault(origin.name, origin.numbers) != origin.numbers:
                known[origin.name] = ()
    numbers = [f"{name} = {_shown(each)}" for name, each in known.items() if 0 < len(each) <= 3]
    return replace(place, numbers=tuple(numbers[:3]))


def origin_place(origin: ValueOrigin) -> SourcePlace:
    place = origin.node.place
    if not 0 < len(origin.numbers) <= 3 or origin.node.kind == "apply":
        return place
    if re.search(rf"\b{re.escape(origin.name)}\b[\s=]*{_shown(origin.numbers)}\b[^*/+<-]*$", place.text):
        return place
    return replace(place, numbers=(f"{origin.name} = {_shown(origin.numbers)}",))
