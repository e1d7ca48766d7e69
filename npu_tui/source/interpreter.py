"""Follows calls into the user's functions and classes, and notes the calls to the library."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import reduce

from msgspec.structs import replace

from npu_tui.source.evaluator import Evaluator
from npu_tui.source.evidence import WrittenIn
from npu_tui.source.library import library_call, typed
from npu_tui.source.syntax import NOTHING, UNPARSED, Syntax
from npu_tui.source.templates import best_classes, bind_templates
from npu_tui.source.values import (
    DEFAULT,
    UNKNOWN,
    Scope,
    Value,
    ValueOrigin,
    derived,
    either,
    multiplied,
    named,
    passed_as,
)
from npu_tui.source.vocabulary import role_of

MOST_DEPTH = 16
_MOST_OVERLOADS = 3
_ASKS_FOR_CORES = re.compile(r"(?i)_?(get_?)?(num_?)?(vector|cube|ai[cv]?)?_?cores?(_?(num|count))?")


class Interpreter(Evaluator):
    def __init__(self, written_in: WrittenIn) -> None:
        super().__init__(written_in)
        self.methods: dict[str, list[Syntax]] = {}
        """Those defined outside their class, by its name."""
        self.on_launch: Callable[[Syntax, Scope], bool] = lambda node, scope: False
        """Sees each call first, and says whether it was a launch."""
        self.on_function: Callable[[Syntax, Scope], None] = lambda node, scope: None
        self.hints: dict[str, tuple[ValueOrigin, ...]] = {}
        """Lines that may set a parameter whose value cannot be followed, by its name. They give no number."""
        self._running: list[Syntax] = []
        self.handlers |= {
            "call": self._call,
            "apply": self._apply,
            "function": self._function,
            "class": self._function,
            "declare": self._declare,
            "construct": self._declare,
        }

    def _function(self, node: Syntax, scope: Scope) -> Value:
        value = self.defined(node, scope)
        if node.name:
            self.bind(scope, node.name, value)
            self.on_function(node, scope)
        return value

    def _declare(self, node: Syntax, scope: Scope) -> Value:
        self.bind(scope, node.name, self.defined(node, scope))
        return UNKNOWN

    def defined(self, node: Syntax, scope: Scope) -> Value:
        if node.kind in ("function", "class"):
            return Value(name=node.name, definitions=((node, scope),))
        kind = self.value(node.parts[0], scope)
        if node.kind == "declare" and len(node.parts) > 1:
            return self._initialised(kind, node, scope)
        arguments, options = self.arguments(node, scope)
        if kind.definitions:
            return self._construct(kind, arguments, options, node)
        return self._of_library_type(kind, arguments, node)

    def _initialised(self, kind: Value, node: Syntax, scope: Scope) -> Value:
        """`Type name = value`, or an alias."""
        value, is_alias = self.value(node.parts[1], scope), node.parts[0] is NOTHING
        if scope.is_object and not is_alias and "const" not in node.head:
            # A field's first value says nothing of what is copied into it, as tiling data is.
            return typed(Value(sources=frozenset([DEFAULT])), kind, node)
        if is_alias and value.items and value.name != "list":
            self.note("declare", value.name, node, templates=value.items, subject=Value(variable=node.name))
        return named(typed(value, kind, node), node.name, node)

    def _of_library_type(self, kind: Value, arguments: Sequence[Value], node: Syntax) -> Value:
        """`Type name(arguments)`."""
        is_built_in = node.parts[0].kind == "symbol"
        if kind.name == "dim3":
            return named(multiplied(arguments), node.name, node)
        if is_built_in and len(arguments) == 1:
            return named(arguments[0], node.name, node)
        if "__ubuf__" in node.head and re.search(r"\[\w", node.text):
            self.note("buffer", "[]", node)
        value = replace(derived(arguments), name=kind.name, items=kind.items, variable=node.name)
        if not is_built_in:
            value = replace(value, members=Scope(is_object=True), shape=tuple(arguments))
            self.note(
                "declare", kind.name, node, arguments=tuple(arguments), templates=kind.items, subject=value
            )
        return replace(typed(value, kind, node), unset=is_built_in and not arguments)

    def _apply(self, node: Syntax, scope: Scope) -> Value:
        template, *arguments = [self.value(part, scope) for part in node.parts]
        for index, argument in enumerate(arguments):
            if argument.numbers and not argument.origins and node.text:
                arguments[index] = named(argument, template.name, node)
        return replace(template, items=tuple(arguments), members=None)

    def members_of(self, owner: Value) -> Scope | None:
        if owner.members is not None or not owner.definitions or owner.definitions[0][0].kind != "class":
            return owner.members
        return self._instance(owner)

    def _instance(self, kind: Value) -> Scope | None:
        chosen = best_classes(self, kind)
        if len(chosen) != 1:
            self.lose_track()
        if not chosen or len(self._running) >= MOST_DEPTH:
            return None
        node, templates = chosen[0]
        members = Scope(templates, is_object=True)
        parts = node.body().parts if node.body else ()
        if UNPARSED in parts:
            self.lose_track()
        members.define(parts)
        members.define(self.methods.get(node.name, ()))
        members.values["this"] = Value(name=node.name, members=members)
        self._running.append(node)
        bases = [self.members_of(self.value(base, templates)) for base in node.parts[2].parts]
        self._running.pop()
        members.bases = [base for base in bases if base is not None]
        return members

    def _construct(
        self, kind: Value, arguments: Sequence[Value], options: Mapping[str, Value], at: Syntax
    ) -> Value:
        members = self.members_of(replace(kind, members=None))
        made = replace(kind, members=members, variable=at.name)
        if members is None:
            return made
        name = kind.name if self.written_in == "ascendc" else "__init__"
        if members.holder(name):
            self.call(self.lookup(name, members), arguments, options, at)
            return made
        fields = [name for name, nodes in members.pending.items() if nodes[0].kind != "function"]
        for field, argument in zip(fields, arguments, strict=False):
            members.values[field] = named(argument, field, at)
        return made

    def _call(self, node: Syntax, scope: Scope) -> Value:
        if self.on_launch(node, scope):
            return UNKNOWN
        target = node.parts[0]
        inner = target.parts[0] if target.kind == "apply" else target
        subject = UNKNOWN
        if inner.kind in ("member", "scoped"):
            subject = self.value(inner.parts[0], scope)
            callee = self.member_of(subject, inner)
            if inner is not target:
                callee = replace(callee, items=tuple(self.value(part, scope) for part in target.parts[1:]))
        else:
            callee = self.value(target, scope)
        arguments, options = self.arguments(node, scope)
        if callee.members and callee.members.holder("operator()"):
            callee = self.lookup("operator()", callee.members)
        if not callee.definitions:
            if role_of(self.written_in, inner.name, ()) == "threads" and callee.items:
                self.note("threads", inner.name, node, arguments=tuple(arguments))
                return self.call(callee.items[0], arguments, options, node, from_the_end=True)
            return library_call(self, node, inner, callee, subject, arguments, options, scope)
        if callee.definitions[0][0].kind == "class":
            return self._construct(callee, arguments, options, node)
        result = self.call(callee, arguments, options, node, caller=scope)
        if not result.number and not arguments[1:] and _ASKS_FOR_CORES.fullmatch(inner.name):
            # Such a function falls back to a constant, or to 0, where the platform does not answer.
            return replace(result, numbers=(), within_cores=True)
        return result

    def call(
        self,
        callee: Value,
        arguments: Sequence[Value],
        options: Mapping[str, Value],
        at: Syntax,
        *,
        caller: Scope | None = None,
        from_the_end: bool = False,
    ) -> Value:
        """`from_the_end` drops leading arguments that are not the function's, such as a thread count."""
        functions = [each for each in callee.definitions if each[0].kind == "function"]
        fitting = [each for each in functions if _takes(each[0], len(arguments))] or functions
        if not fitting or len(fitting) > _MOST_OVERLOADS:
            self.lose_track()
        results = []
        for node, home in fitting[:_MOST_OVERLOADS]:
            given = arguments[-len(node.parts[1].parts) :] if from_the_end else arguments
            scope = Scope(caller if node.head == "#define" else home)
            bind_templates(self, node.parts[0].parts, callee.items, scope)
            if len(fitting) == 1:
                results.append(self.run(node, scope, given, options, at))
            else:
                with self.branch():
                    results.append(self.run(node, scope, given, options, at))
            if caller is not None:
                self._write_back(node, scope, at, caller)
        return reduce(either, results) if results else UNKNOWN

    def _write_back(self, function: Syntax, inside: Scope, call: Syntax, caller: Scope) -> None:
        """Gives the caller's variables what the function left in its references."""
        for parameter, argument in zip(function.parts[1].parts, call.parts[1:], strict=False):
            is_output = "&" in parameter.head and "const" not in parameter.head
            if is_output and argument.kind == "name" and (owner := caller.owner(argument.name)):
                self.bind(owner, argument.name, inside.values.get(parameter.name, UNKNOWN))

    def run(
        self, node: Syntax, scope: Scope, arguments: Sequence[Value], options: Mapping[str, Value], at: Syntax
    ) -> Value:
        if node in self._running or len(self._running) >= MOST_DEPTH or node.body is None:
            self.lose_track()
            return derived(arguments)
        for index, parameter in enumerate(node.parts[1].parts):
            given = arguments[index] if index < len(arguments) else options.get(parameter.name)
            scope.values[parameter.name] = self._parameter(parameter, given, at, scope)
            scope.set_under[parameter.name] = self.branches
        outer = self.returned, self.in_threads
        self.returned, self.in_threads = [], self.in_threads or _runs_in_threads(node)
        self._running.append(node)
        self.value(node.body(), scope)
        self._running.pop()
        result = reduce(either, self.returned) if self.returned else UNKNOWN
        self.returned, self.in_threads = outer
        self.left_under = None
        return result

    def _parameter(self, parameter: Syntax, given: Value | None, at: Syntax, scope: Scope) -> Value:
        if given is None and len(parameter.parts) > 1:
            given = named(self.value(parameter.parts[1], scope), parameter.name, parameter)
        elif given is None:
            given = UNKNOWN
        elif given.numbers and not given.origins:
            given = named(given, parameter.name, at)
        else:
            given = passed_as(given, parameter.name)
        if not given.numbers and not given.space and (hints := self.hints.get(parameter.name)):
            given = replace(given, origins=(*hints, *given.origins))
        kind = self.value(parameter.parts[0], scope)
        if kind.definitions and given.members is None and not given.definitions:
            given = replace(given, members=self.members_of(kind))
        return typed(given, kind, parameter)


def _runs_in_threads(function: Syntax) -> bool:
    return "__simt_" in function.head or "threadIdx" in function.text


def _takes(function: Syntax, count: int) -> bool:
    parameters = function.parts[1].parts
    return sum(len(each.parts) == 1 for each in parameters) <= count <= len(parameters)
