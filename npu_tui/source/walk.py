"""Walks through statements as the kernel would, and notes each step. Nothing is run.

A loop's body is read once. Both sides of a branch are read, unless its condition is a known constant.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from npu_tui.source.evidence import WrittenIn
from npu_tui.source.outline import KernelStep, Role, SourceLoop
from npu_tui.source.syntax import Syntax
from npu_tui.source.values import (
    ALTERNATES,
    UNKNOWN,
    VARIES,
    Scope,
    Value,
    calculate,
    derived,
    either,
    named,
    tile_or_tail,
    whole_number,
)

MOST_NODES = 60_000
"""How many expressions are worked out for the host, and again for the kernel."""
_COUNTED_LOOPS = ("range", "static_range", "serial", "Pipelined", "unroll", "parallel")


class Walk:
    """The state of a walk, and its statements. `Evaluator` adds the expressions."""

    def __init__(self, written_in: WrittenIn) -> None:
        self.written_in = written_in
        self.steps: list[KernelStep] = []
        self.host: list[KernelStep] = []
        self.on_host = True
        self.whole = True
        self.nodes_left = MOST_NODES
        self.tiling: dict[str, Value] = {}
        """What the host put into fields, by their name."""
        self.changing: set[str] = set()
        """Names that are updated from their own value somewhere."""
        self.toggled: set[str] = set()
        """Those of them that go round a few values."""
        self.loops: tuple[SourceLoop, ...] = ()
        self.branches: tuple[int, ...] = ()
        self.guards: frozenset[str] = frozenset()
        self.in_threads = False
        self.returned: list[Value] = []
        self.left_under: tuple[int, ...] | None = None
        """The branches that were open at a `return`, while the statements after it are skipped."""
        self._serial = 0

    def value(self, node: Syntax, scope: Scope) -> Value:
        raise NotImplementedError

    def lookup(self, name: str, scope: Scope) -> Value:
        raise NotImplementedError

    def note(self, role: Role, name: str, node: Syntax, **details: Any) -> None:
        step = KernelStep(
            role=role,
            name=name,
            node=node,
            loops=self.loops,
            branches=self.branches,
            guards=self.guards,
            in_threads=self.in_threads,
            **details,
        )
        (self.host if self.on_host else self.steps).append(step)

    def lose_track(self) -> None:
        if not self.on_host:
            self.whole = False

    @contextmanager
    def branch(self, condition: Value = UNKNOWN) -> Iterator[None]:
        before = self.branches, self.guards
        self._serial += 1
        self.branches, self.guards = (*self.branches, self._serial), self.guards | condition.sources
        try:
            yield
        finally:
            self.branches, self.guards = before
            self.left_under = None

    def bind(self, scope: Scope, name: str, value: Value) -> None:
        """Inside a branch, the name may also keep the value that it had."""
        earlier = scope.set_under.get(name, ())
        if name in scope.values and earlier[: len(self.branches)] != self.branches:
            choose = tile_or_tail if VARIES in self.guards else either
            scope.values[name] = choose(scope.values[name], value)
            scope.set_under[name] = tuple(each for each in earlier if each in self.branches)
        else:
            scope.values[name], scope.set_under[name] = value, self.branches

    def run_sequence(self, node: Syntax, scope: Scope) -> Value:
        if node.kind == "block":
            scope = Scope(scope)
        for part in node.parts:
            if self.left_under is not None:
                break
            self.value(part, scope)
        return UNKNOWN

    def run_return(self, node: Syntax, scope: Scope) -> Value:
        self.returned += [self.value(part, scope) for part in node.parts]
        self.left_under = self.branches
        return UNKNOWN

    def run_if(self, node: Syntax, scope: Scope) -> Value:
        condition = self.value(node.parts[0], scope)
        if condition.truth is not None:
            return self.value(node.parts[1 if condition.truth else 2], scope)
        for side in node.parts[1:]:
            with self.branch(condition):
                self.value(side, scope)
        return UNKNOWN

    def run_loop(self, node: Syntax, scope: Scope) -> Value:
        loop = self._loop(node, scope)
        if loop.trips.number == 0:
            return UNKNOWN
        turning = frozenset((loop.mark, VARIES))
        for name in node.name.split():
            bounds = derived(loop.bounds)
            scope.values[name] = Value(sources=turning | bounds.sources)
        assigned = {part.parts[0].name for part in node.parts[1].descendants() if part.kind == "assign"}
        for name in assigned:
            if owner := scope.owner(name):
                before = self.lookup(name, scope)
                if not before.unset:
                    owner.values[name] = before.changed(turning)
        outer, self.loops = self.loops, (*self.loops, loop)
        self.value(node.parts[1], scope)
        self.loops, self.left_under = outer, None
        return UNKNOWN

    def _loop(self, node: Syntax, scope: Scope) -> SourceLoop:
        head = node.parts[0]
        kind, options = "", dict[str, Value]()
        if head.kind == "call":
            kind = head.parts[0].name
            bounds, options = self.arguments(head, scope)
        else:
            bounds = [derived([self.value(head, scope)])]
        trips = derived(bounds)
        if kind in _COUNTED_LOOPS and len(bounds) == 1:
            trips = bounds[0]
        elif kind in _COUNTED_LOOPS and bounds:
            stride = bounds[2] if len(bounds) > 2 else whole_number(1)
            trips = calculate("ceildiv", calculate("-", bounds[1], bounds[0]), stride)
        self._serial += 1
        return SourceLoop(node, f"@loop{self._serial}", kind, trips, tuple(bounds), options)

    def arguments(self, call: Syntax, scope: Scope) -> tuple[list[Value], dict[str, Value]]:
        arguments, options = [], {}
        for part in call.parts[1:]:
            if part.kind == "keyword":
                options[part.name] = named(self.value(part.parts[0], scope), part.name, part)
            else:
                arguments.append(self.value(part, scope))
        return arguments, options

    def as_it_changes(self, name: str, value: Value, owner: Scope) -> Value:
        """A member may be updated by a call later in the same loop, which the walk has not reached."""
        if not self.loops or name not in self.changing:
            return value
        if owner.is_object:
            marks = [VARIES, *(loop.mark for loop in self.loops)]
            value = value.changed(marks)
        if name in self.toggled and VARIES in value.sources:
            value = value.with_sources([ALTERNATES])
        return value


Handler = Callable[[Syntax, Scope], Value]
