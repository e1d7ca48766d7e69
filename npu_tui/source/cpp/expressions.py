"""From tree-sitter's C++ to our own syntax: expressions and types."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from npu_tui.source.syntax import NOTHING, UNPARSED, Syntax, SyntaxKind, listed

if TYPE_CHECKING:
    from tree_sitter import Node

_NAMES = (
    "identifier",
    "field_identifier",
    "type_identifier",
    "namespace_identifier",
    "this",
    "operator_name",
)
_WRAPPERS = (
    "parenthesized_expression", "condition_clause", "dependent_type", "dependent_name", "pointer_expression",
    "subscript_argument_list", "comma_expression",
)  # fmt: skip
_OPERATORS = {"/": "//", "&&": "and", "||": "or"}
_INTEGER = re.compile(r"(-?(?:0x[0-9a-f]{1,16}|0|[1-9]\d{0,19}))[ul]*")
_ZERO, _ONE = Syntax("number", "0"), Syntax("number", "1")


def children(node: Node) -> list[Node]:
    return node.named_children


def innermost(declarator: Node) -> Node:
    """The name in `*name[4] = ...`."""
    while declarator.type not in _NAMES:
        inner = declarator.child_by_field_name("declarator") or next(iter(children(declarator)), None)
        if inner is None:
            break
        declarator = inner
    return declarator


class CppExpressions:
    def __init__(self, path: str, code: str, first_line: int) -> None:
        self.path, self.code, self._first_line = path, code, first_line
        self._lower: dict[str, Callable[[Node], Syntax]] = {
            **dict.fromkeys(_NAMES, lambda node: Syntax("name", self.text(node))),
            **dict.fromkeys(_WRAPPERS, lambda node: self.expression(next(reversed(children(node)), None))),
            **dict.fromkeys(("template_type", "template_function", "template_method"), self._template),
            **dict.fromkeys(
                ("type_descriptor", "parameter_declaration"), lambda node: self.field(node, "type")
            ),
            **dict.fromkeys(("primitive_type", "sized_type_specifier", "string_literal"), self._symbol),
            "true": lambda _: _ONE,
            "false": lambda _: _ZERO,
            "ERROR": lambda _: UNPARSED,
            "number_literal": self._number,
            "qualified_identifier": self._qualified,
            "field_expression": self._member,
            "call_expression": self._call,
            "compound_literal_expression": self._call,
            "subscript_expression": lambda node: self._of_children("index", node),
            "conditional_expression": self._choice,
            "initializer_list": lambda node: self._of_children("list", node),
            "cast_expression": lambda node: self.field(node, "value"),
            "sizeof_expression": lambda node: self._of_children("opaque", node, "sizeof"),
            "binary_expression": self._binary,
            "unary_expression": self._unary,
            "assignment_expression": self._assignment,
            "update_expression": self._assignment,
            "lambda_expression": self._lambda,
        }

    def statement(self, node: Node | None) -> Syntax:
        raise NotImplementedError

    def text(self, node: Node) -> str:
        return self.code[node.start_byte : node.end_byte]

    def head(self, node: Node, name: Node) -> str:
        """From the end of what came before, since the parser did not see the qualifiers."""
        before = node.prev_sibling
        return self.code[before.end_byte if before else max(0, node.start_byte - 200) : name.start_byte]

    def made(self, kind: SyntaxKind, node: Node, name: str, *parts: Syntax) -> Syntax:
        return Syntax(kind, name, parts, self.path, node.start_point[0] + self._first_line, self.text(node))

    def field(self, node: Node, name: str) -> Syntax:
        return self.expression(node.child_by_field_name(name))

    def expression(self, node: Node | None) -> Syntax:
        if node is None:
            return NOTHING
        if lower := self._lower.get(node.type):
            return lower(node)
        return self._of_children("opaque", node)

    def parameters(self, node: Node | None) -> Syntax:
        """Of a function or a template."""
        found = []
        for each in children(node) if node else ():
            declarator = each.child_by_field_name("declarator") or each.child_by_field_name("name")
            is_type = "type_parameter" in each.type
            name = innermost(declarator or (next(iter(children(each)), each) if is_type else each))
            default = each.child_by_field_name("default_value") or each.child_by_field_name("default_type")
            parts = [self.field(each, "type"), *([self.expression(default)] if default else [])]
            made = self.made("declare", each, self.text(name), *parts)
            made.head = self.head(each, name)
            found.append(made)
        return listed(*found)

    def _of_children(self, kind: SyntaxKind, node: Node, name: str = "") -> Syntax:
        return self.made(kind, node, name, *map(self.expression, children(node)))

    def _symbol(self, node: Node) -> Syntax:
        return Syntax("symbol", self.text(node))

    def _number(self, node: Node) -> Syntax:
        match = _INTEGER.fullmatch(self.text(node).lower().replace("'", ""))
        return Syntax("number", str(int(match[1], 0))) if match else NOTHING

    def _choice(self, node: Node) -> Syntax:
        return Syntax(
            "choice",
            parts=tuple(self.field(node, part) for part in ("condition", "consequence", "alternative")),
        )

    def _template(self, node: Node) -> Syntax:
        arguments = node.child_by_field_name("arguments")
        given = map(self.expression, children(arguments) if arguments else ())
        return self.made("apply", node, "", self.field(node, "name"), *given)

    def _inside(self, kind: SyntaxKind, owner: Syntax, name: Syntax) -> Syntax:
        """Puts `owner` at the far left of `name`, which may be `b::c<d>`."""
        if name.kind == "name" or not name.parts:
            return Syntax(kind, name.name, (owner,))
        parts = (self._inside(kind, owner, name.parts[0]), *name.parts[1:])
        return Syntax(name.kind, name.name, parts, name.file, name.line, name.text)

    def _qualified(self, node: Node) -> Syntax:
        return self._inside("scoped", self.field(node, "scope"), self.field(node, "name"))

    def _member(self, node: Node) -> Syntax:
        return self._inside("member", self.field(node, "argument"), self.field(node, "field"))

    def _call(self, node: Node) -> Syntax:
        callee, given = children(node)[0], children(node)[-1]
        name = "<<<" if self.code.startswith("<<<", given.start_byte) else ""
        return self.made("call", node, name, self.expression(callee), *map(self.expression, children(given)))

    def _operator(self, node: Node) -> str:
        symbol = node.child_by_field_name("operator")
        return symbol.type if symbol else ""

    def _binary(self, node: Node) -> Syntax:
        symbol = self._operator(node)
        return self.made(
            "binary",
            node,
            _OPERATORS.get(symbol, symbol),
            self.field(node, "left"),
            self.field(node, "right"),
        )

    def _unary(self, node: Node) -> Syntax:
        symbol = self._operator(node)
        return self.made(
            "binary", node, "==" if symbol == "!" else symbol, _ZERO, self.field(node, "argument")
        )

    def _assignment(self, node: Node) -> Syntax:
        symbol = self._operator(node)[:-1]
        if node.type == "update_expression":
            target, value = self.field(node, "argument"), _ONE
        else:
            target, value = self.field(node, "left"), self.field(node, "right")
        if symbol:
            value = self.made("binary", node, _OPERATORS.get(symbol, symbol), target, value)
        return self.made("assign", node, "", target, value)

    def _lambda(self, node: Node) -> Syntax:
        declarator = node.child_by_field_name("declarator")
        parameters = self.parameters(declarator.child_by_field_name("parameters") if declarator else None)
        made = self.made("function", node, "", listed(), parameters, listed())
        made.body = cache(lambda: self.statement(node.child_by_field_name("body")))
        return made
