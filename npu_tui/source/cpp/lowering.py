"""From tree-sitter's C++ to our own syntax: declarations and statements."""

import re
from collections.abc import Callable, Iterator
from functools import cache, cached_property

import tree_sitter_cpp
from tree_sitter import Language, Node, Parser

from npu_tui.source.cpp.expressions import CppExpressions, children, innermost
from npu_tui.source.cpp.text import as_standard_cpp
from npu_tui.source.syntax import NOTHING, UNPARSED, Syntax, listed

_LANGUAGE = Language(tree_sitter_cpp.language())
_CONTAINERS = (
    "translation_unit",
    "namespace_definition",
    "declaration_list",
    "linkage_specification",
    "ERROR",
)
_CLASSES = ("class_specifier", "struct_specifier")
_DECLARATIONS = ("declaration", "field_declaration")
_ALIASES = {"alias_declaration": "name", "type_definition": "declarator"}
_LOOPS = ("while_statement", "do_statement", "for_range_loop")


class CppLowering(CppExpressions):
    def __init__(
        self, path: str, code: str, qualifiers: frozenset[str], doubts: dict[int, int], first_line: int = 1
    ) -> None:
        super().__init__(path, code, first_line)
        self._qualifiers, self._doubts = qualifiers, doubts

    @cached_property
    def root(self) -> Node:
        return Parser(_LANGUAGE).parse(as_standard_cpp(self.code, self._qualifiers)).root_node

    def definitions(self, node: Node, templates: Syntax | None = None) -> Iterator[Syntax]:
        """Functions, classes, aliases and variables. A method outside its class is named `Class::method`."""
        if node.type in _CONTAINERS or node.type == "field_declaration_list":
            for child in children(node):
                yield from self.definitions(child)
        elif node.type == "template_declaration":
            parameters = self.parameters(node.child_by_field_name("parameters"))
            for child in children(node)[1:]:
                yield from self.definitions(child, parameters)
        elif node.type == "function_definition":
            yield from self._function(node, templates or listed())
        elif node.type in _CLASSES:
            yield from self._class(node, templates or listed())
        elif node.type in _ALIASES:
            name = self.field(node, _ALIASES[node.type]).name
            yield self.made("declare", node, name, NOTHING, self.field(node, "type"))
        elif node.type in _DECLARATIONS:
            yield from self._prototype(node, templates)
            if (kind := node.child_by_field_name("type")) and kind.type in _CLASSES:
                yield from self._class(kind, listed())
            yield from self._variables(node, in_function=False)

    def _function(self, node: Node, templates: Syntax) -> Iterator[Syntax]:
        declarator, body = node.child_by_field_name("declarator"), node.child_by_field_name("body")
        while declarator and declarator.type != "function_declarator":
            declarator = next(reversed(children(declarator)), None)
        target = declarator.child_by_field_name("declarator") if declarator else None
        if declarator is None or target is None or body is None:
            return
        written = "".join(self.text(target).split())
        while "<" in written and (shorter := re.sub(r"<[^<>]*>", "", written)) != written:
            written = shorter
        name = "::".join(written.split("::")[-2:])
        if "::" in name:
            templates = listed()

        def lowered() -> Syntax:
            lists = [child for child in children(node) if child.type == "field_initializer_list"]
            setup = [self._initialiser(each) for initialisers in lists for each in children(initialisers)]
            return Syntax("sequence", parts=(*setup, self.statement(body)))

        parameters = self.parameters(declarator.child_by_field_name("parameters"))
        made = self.made("function", target, name, templates, parameters, listed())
        made.text, made.head, made.body = self.text(node), self.head(node, target), cache(lowered)
        yield made

    def _prototype(self, node: Node, templates: Syntax | None) -> Iterator[Syntax]:
        """A function template's defaults stand where it is first declared."""
        declarator = node.child_by_field_name("declarator")
        if templates and declarator and declarator.type == "function_declarator":
            yield Syntax("prototype", self.text(innermost(declarator)), (templates,))

    def _initialiser(self, node: Node) -> Syntax:
        member, given = children(node)[0], children(children(node)[-1])
        if len(given) != 1:
            return NOTHING
        target = Syntax("member", self.text(member), (Syntax("name", "this"),))
        return self.made("assign", node, "", target, self.expression(given[0]))

    def _class(self, node: Node, templates: Syntax) -> Iterator[Syntax]:
        if (body := node.child_by_field_name("body")) is None:
            return
        name = self.field(node, "name")
        pattern = name.parts[1:] if name.kind == "apply" else ()
        clauses = [child for child in children(node) if child.type == "base_class_clause"]
        bases = [self.expression(base) for clause in clauses for base in children(clause)]
        plain = name.parts[0].name if name.kind == "apply" else name.name
        made = self.made("class", node, plain, templates, listed(*pattern), listed(*bases))
        made.body = cache(lambda: self._members(body))
        yield made

    def _members(self, body: Node) -> Syntax:
        members = [each for each in self.definitions(body) if each.kind != "prototype"]
        if body.has_error:
            members.append(UNPARSED)
        return listed(*members)

    def _variables(self, node: Node, *, in_function: bool) -> Iterator[Syntax]:
        kind = self.field(node, "type")
        declarators = node.children_by_field_name("declarator")
        defaults = {each.start_byte: each for each in node.children_by_field_name("default_value")}
        for declarator in declarators:
            name = innermost(declarator)
            after = declarator.next_named_sibling
            value = declarator.child_by_field_name("value") or (after and defaults.get(after.start_byte))
            if declarator.type == "function_declarator":
                # `Tensor x(a, b);` also reads as the declaration of a function.
                if not in_function:
                    continue
                value = declarator.child_by_field_name("parameters")
            if value is None:
                made = self.made("construct", name, self.text(name), kind)
            elif (
                value.type in ("argument_list", "initializer_list", "parameter_list")
                and "[" not in self.text(declarator).partition("=")[0].partition("(")[0].partition("{")[0]
            ):
                made = self.made(
                    "construct", name, self.text(name), kind, *map(self.expression, children(value))
                )
            else:
                made = self.made("declare", name, self.text(name), kind, self.expression(value))
            made.text = self.code[name.start_byte : (value or declarator).end_byte]
            made.head = self.head(node, declarators[0])
            yield made

    def statement(self, node: Node | None) -> Syntax:
        if node is None:
            return NOTHING
        if node.type == "compound_statement":
            return Syntax("block", parts=tuple(map(self._maybe_compiled, children(node))))
        if node.type in _DECLARATIONS:
            broken = [UNPARSED] if node.has_error else []
            return Syntax("sequence", parts=(*self._variables(node, in_function=True), *broken))
        if node.type in (*_ALIASES, *_CLASSES):
            return Syntax("sequence", parts=tuple(self.definitions(node)))
        if node.type in _LOOPS:
            return self._loop(node, "", self.field(node, "condition"))
        if node.type in ("else_clause", "expression_statement"):
            return Syntax("sequence", parts=tuple(map(self.statement, children(node))))
        lower: dict[str, Callable[[Node], Syntax]] = {
            "if_statement": self._if,
            "for_statement": self._for,
            "switch_statement": self._switch,
            "return_statement": lambda node: self.made(
                "return", node, "", *map(self.expression, children(node))
            ),
        }
        return lower.get(node.type, self.expression)(node)

    def _maybe_compiled(self, node: Node) -> Syntax:
        statement, line = self.statement(node), node.start_point[0] + 1
        around = node.parent.start_point[0] + 1 if node.parent else 0
        if self._doubts.get(line) in (None, self._doubts.get(around)):
            return statement
        return Syntax("if", parts=(NOTHING, statement, NOTHING))

    def _if(self, node: Node) -> Syntax:
        sides = [self.statement(node.child_by_field_name(side)) for side in ("consequence", "alternative")]
        return Syntax("if", parts=(self.field(node, "condition"), *sides))

    def _switch(self, node: Node) -> Syntax:
        subject, body = self.field(node, "condition"), node.child_by_field_name("body")
        chain = NOTHING
        for case in reversed(children(body) if body else []):
            label, inside = case.child_by_field_name("value"), children(case)
            statements = Syntax("block", parts=tuple(map(self.statement, inside[1:] if label else inside)))
            if label is None and chain is NOTHING:
                chain = statements
            else:
                is_chosen = Syntax("binary", "==", (subject, self.field(case, "value")))
                # A label with no statements falls through, so that the next one's may run for it.
                chain = Syntax("if", parts=(is_chosen if statements.parts else NOTHING, statements, chain))
        return chain

    def _for(self, node: Node) -> Syntax:
        """`for (i = a; i < b; i += c)` becomes a loop over `range(a, b, c)`."""
        start = self.statement(node.child_by_field_name("initializer"))
        start = start.parts[0] if start.kind == "sequence" and start.parts else start
        condition, update = self.field(node, "condition"), self.field(node, "update")
        variable = start.parts[0].name if start.kind == "assign" else start.name
        counts_up = (
            update.kind == "assign" and update.parts[1].name == "+" and update.parts[1].kind == "binary"
        )
        if len(start.parts) != 2 or condition.kind != "binary" or condition.name != "<" or not counts_up:
            return self._loop(node, variable, condition)
        bounds = start.parts[1], condition.parts[1], update.parts[1].parts[1]
        return self._loop(node, variable, Syntax("call", parts=(Syntax("name", "range"), *bounds)))

    def _loop(self, node: Node, variable: str, head: Syntax) -> Syntax:
        body = node.child_by_field_name("body")
        if node.type == "do_statement" and head.kind == "number" and head.name == "0":
            return self.statement(body)
        made = self.made("loop", node, variable, head, self.statement(body))
        made.text = self.code[node.start_byte : (body or node).start_byte]
        return made


def _snippet(code: str, path: str, line: int) -> Syntax:
    """The statements of `code`, which begins on that line of the file."""
    lowering = CppLowering(path, f"void f() {{ {code}; }}", frozenset(), {}, line)
    function = next(lowering.definitions(lowering.root), None)
    return function.body() if function and function.body else UNPARSED


def expression(code: str, path: str, line: int) -> Syntax:
    if re.fullmatch(r"\s*(0|[1-9]\d{0,18})\s*", code):
        return Syntax("number", code.strip())
    statements = _snippet(f"return {code}", path, line).descendants()
    return next((each.parts[0] for each in statements if each.kind == "return" and each.parts), NOTHING)


def macro_function(name: str, parameters: str, body: str, path: str, line: int) -> Syntax:
    """A macro with arguments is read as a function that sees its caller's names."""

    def lowered() -> Syntax:
        code = body.replace("__VA_ARGS__", "VA_ARGS_")
        if ";" in body or "{" in body:
            return _snippet(code, path, line)
        return Syntax("return", parts=(expression(code, path, line),))

    declared = [Syntax("declare", each, (NOTHING,)) for each in re.findall(r"\w+", parameters)]
    parts = (listed(), listed(*declared), listed())
    return Syntax("function", name, parts, path, line, body, "#define", cache(lowered))
