"""From Python's `ast` to our own syntax."""

import ast
import re
import warnings
from collections.abc import Iterable
from functools import cache

from npu_tui.source.syntax import NOTHING, Syntax, SyntaxKind, listed

_OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**",
    ast.LShift: "<<", ast.RShift: ">>", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.And: "and",
    ast.Or: "or", ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
    ast.USub: "-", ast.Not: "==",
}  # fmt: skip
_ON_NUMBERS = re.compile(r"if_then_else|Select|[Cc]ast|min|max|abs|exp|r?sqrt|log|(u?int|b?float)\d+")
"""In TileLang, `x[i]` is one element in these calls, and in others the region that starts there."""
_ZERO = Syntax("number", "0")


def parse_python(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


class PythonLowering:
    def __init__(self, path: str, text: str) -> None:
        self._path, self._lines = path, [line.encode() for line in text.split("\n")]

    def _text(self, node: ast.AST, most_lines: int = 12) -> str:
        first, start = getattr(node, "lineno", 1), getattr(node, "col_offset", 0)
        last = getattr(node, "end_lineno", first)
        lines = self._lines[first - 1 : last]
        if lines:
            lines[-1] = lines[-1][: getattr(node, "end_col_offset", None)]
            lines[0] = lines[0][start:]
        return b" ".join(line.partition(b"#")[0] for line in lines[:most_lines]).decode(errors="replace")

    def _made(self, kind: SyntaxKind, node: ast.AST, name: str, *parts: Syntax) -> Syntax:
        return Syntax(kind, name, parts, self._path, getattr(node, "lineno", 1), self._text(node))

    def all(self, nodes: Iterable[ast.AST]) -> Syntax:
        return Syntax("sequence", parts=tuple(map(self.lower, nodes)))

    def lower(self, node: ast.AST | None) -> Syntax:
        if node is None:
            return NOTHING
        return self._statement(node) if isinstance(node, ast.stmt) else self._expression(node)

    def _statement(self, node: ast.stmt) -> Syntax:
        match node:
            case ast.FunctionDef():
                return self._function(node, node.name, node.args, node.body, node.decorator_list)
            case ast.ClassDef():
                made = self._made("class", node, node.name, listed(), listed(), listed())
                methods = [each for each in node.body if isinstance(each, ast.FunctionDef)]
                made.body = cache(lambda: self.all(methods))
                return made
            case ast.Assign(targets=[target, *_]) | ast.AnnAssign(target=target, value=ast.expr()):
                return self._made("assign", node, "", self.lower(target), self.lower(node.value))
            case ast.AugAssign():
                value = self._binary(node, node.op, self.lower(node.target), self.lower(node.value))
                return self._made("assign", node, "", value.parts[0], value)
            case ast.Return():
                return self._made("return", node, "", self.lower(node.value))
            case ast.Expr():
                return self.lower(node.value)
        return self._compound(node)

    def _compound(self, node: ast.stmt) -> Syntax:
        match node:
            case ast.If():
                return Syntax("if", parts=(self.lower(node.test), self.all(node.body), self.all(node.orelse)))
            case ast.For():
                names = [each.id for each in ast.walk(node.target) if isinstance(each, ast.Name)]
                made = self._made("loop", node, " ".join(names), self.lower(node.iter), self.all(node.body))
                made.text = f"for {self._text(node.target)} in {self._text(node.iter)}"
                return made
            case ast.While():
                head = Syntax("opaque", parts=(self.lower(node.test),))
                return self._made("loop", node.test, "", head, self.all(node.body))
            case ast.With():
                return Syntax("sequence", parts=(*map(self._with_item, node.items), self.all(node.body)))
            case ast.Try():
                handlers = [
                    Syntax("if", parts=(NOTHING, self.all(each.body), NOTHING)) for each in node.handlers
                ]
                return Syntax("sequence", parts=(self.all(node.body), *handlers, self.all(node.finalbody)))
        return NOTHING

    def _with_item(self, item: ast.withitem) -> Syntax:
        value = self.lower(item.context_expr)
        if item.optional_vars is None:
            return value
        return self._made("assign", item.context_expr, "", self.lower(item.optional_vars), value)

    def _function(
        self,
        node: ast.AST,
        name: str,
        signature: ast.arguments,
        body: list[ast.stmt],
        decorators: list[ast.expr],
    ) -> Syntax:
        positional = [*signature.posonlyargs, *signature.args]
        defaults = [None] * (len(positional) - len(signature.defaults)) + list(signature.defaults)
        parameters = []
        for each, default in zip(
            [*positional, *signature.kwonlyargs], defaults + signature.kw_defaults, strict=True
        ):
            if each.arg in ("self", "cls"):
                continue
            made = self._made("declare", each, each.arg, self.lower(each.annotation))
            if default is not None:
                made.parts, made.text = (
                    (*made.parts, self.lower(default)),
                    f"{each.arg}={self._text(default)}",
                )
            parameters.append(made)
        made = self._made(
            "function", node, name, listed(), listed(*parameters), listed(*map(self.lower, decorators))
        )
        made.text, made.body = self._text(node, len(self._lines)), cache(lambda: self.all(body))
        return made

    def _binary(self, node: ast.AST, symbol: ast.AST, left: Syntax, right: Syntax) -> Syntax:
        return self._made("binary", node, _OPERATORS.get(type(symbol), ""), left, right)

    def _expression(self, node: ast.AST) -> Syntax:
        lower = self.lower
        match node:
            case ast.Constant(value=int(number)) if abs(number) < 1 << 64:
                return Syntax("number", str(int(number)))
            case ast.Constant(value=str(text)):
                return Syntax("symbol", text)
            case ast.Name():
                return Syntax("name", "this" if node.id == "self" else node.id)
            case ast.Attribute():
                return Syntax("member", node.attr, (lower(node.value),))
            case ast.Subscript():
                indexes = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
                return self._made("index", node, "", lower(node.value), *map(lower, indexes))
            case ast.Call():
                return self._call(node)
            case ast.keyword():
                return self._made("keyword", node, node.arg or "**", lower(node.value))
        return self._operation(node)

    def _operation(self, node: ast.AST) -> Syntax:
        lower = self.lower
        match node:
            case ast.BinOp():
                return self._binary(node, node.op, lower(node.left), lower(node.right))
            case ast.Compare(ops=[symbol], comparators=[right]):
                return self._binary(node, symbol, lower(node.left), lower(right))
            case ast.BoolOp(values=[left, right]):
                return self._binary(node, node.op, lower(left), lower(right))
            case ast.UnaryOp():
                return self._binary(node, node.op, _ZERO, lower(node.operand))
            case ast.IfExp():
                return Syntax("choice", parts=(lower(node.test), lower(node.body), lower(node.orelse)))
            case ast.Tuple() | ast.List():
                return self._made("list", node, "", *map(lower, node.elts))
            case ast.Dict():
                return self._made("list", node, "", *map(self._entry, node.keys, node.values))
            case ast.Lambda():
                return self._function(
                    node, "", node.args, [ast.copy_location(ast.Return(node.body), node)], []
                )
        inside = [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
        return Syntax("opaque", type(node).__name__, tuple(map(lower, inside)))

    def _call(self, node: ast.Call) -> Syntax:
        callee, given = self.lower(node.func), [self.lower(each) for each in (*node.args, *node.keywords)]
        for argument in given:
            if argument.kind == "index" and not _ON_NUMBERS.fullmatch(callee.name):
                argument.name = "region"
        return self._made("call", node, "", callee, *given)

    def _entry(self, key: ast.expr | None, value: ast.expr) -> Syntax:
        if not isinstance(key, ast.Constant):
            return self.lower(value)
        made = self._made("keyword", key, str(key.value), self.lower(value))
        made.text = f"{self._text(key)}: {self._text(value)}"
        return made
