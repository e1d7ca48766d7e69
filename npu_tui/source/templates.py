"""Binds template parameters, and picks the specialisation of a class that fits its arguments."""

from collections.abc import Sequence

from npu_tui.source.evaluator import Evaluator
from npu_tui.source.syntax import Syntax
from npu_tui.source.values import UNKNOWN, Scope, Value, named, passed_as


def bind_templates(
    walk: Evaluator, parameters: Sequence[Syntax], given: Sequence[Value], scope: Scope
) -> None:
    for index, parameter in enumerate(parameters):
        value = UNKNOWN
        if index < len(given):
            value = passed_as(given[index], parameter.name)
        elif len(parameter.parts) > 1:
            value = named(walk.value(parameter.parts[1], scope), parameter.name, parameter)
        scope.values[parameter.name] = value


def best_classes(walk: Evaluator, kind: Value) -> list[tuple[Syntax, Scope]]:
    """Each with its template parameters bound. More than one means that the arguments do not decide."""
    general, arguments = [], list(kind.items)
    classes = [(node, home) for node, home in kind.definitions if node.kind == "class"]
    for node, home in classes:
        if not node.parts[1].parts and len(node.parts[0].parts) >= len(kind.items):
            scope = Scope(home)
            bind_templates(walk, node.parts[0].parts, kind.items, scope)
            arguments = [scope.values[parameter.name] for parameter in node.parts[0].parts]
            general.append((node, scope))
    scored = []
    for node, home in classes:
        if patterns := node.parts[1].parts:
            scope = Scope(home)
            bind_templates(walk, node.parts[0].parts, (), scope)
            if (score := _fit(walk, patterns, arguments, scope)) is not None:
                scored.append((score, node, scope))
    best = max((score for score, _, _ in scored), default=0)
    return [(node, scope) for score, node, scope in scored if score == best] or general


def _fit(walk: Evaluator, patterns: Sequence[Syntax], arguments: Sequence[Value], scope: Scope) -> int | None:
    """How many names and numbers agree; None if one does not. Binds the parameters on the way."""
    score = 0
    for pattern, argument in zip(patterns, arguments, strict=False):
        if pattern.kind == "name" and pattern.name in scope.values:
            scope.values[pattern.name] = argument
            continue
        wanted = walk.value(pattern.parts[0] if pattern.kind == "apply" else pattern, scope)
        if wanted.numbers and argument.numbers:
            agrees = wanted.numbers == argument.numbers
        elif wanted.name and argument.name:
            agrees = wanted.name == argument.name
        else:
            continue
        inner = _fit(walk, pattern.parts[1:], argument.items, scope) if pattern.kind == "apply" else 0
        if not agrees or inner is None:
            return None
        score += 1 + inner
    return score
