"""Follows `#if`, `#define` and `#include`. Where a condition is unknown, both sides stay, in doubt."""

import re
from collections.abc import Callable, Mapping
from functools import cache

from msgspec import Struct

from npu_tui.source.cpp.lowering import CppLowering, expression, macro_function
from npu_tui.source.cpp.text import blank, is_qualifier, with_kernels_spelled_out, without_comments
from npu_tui.source.interpreter import Interpreter
from npu_tui.source.syntax import NOTHING, Syntax
from npu_tui.source.values import Scope

_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w+)((?:[^\\\n]+|\\\n?)*)", re.MULTILINE)
_DEFINE = re.compile(r"\s*(\w+)(\([^)]*\))?(.*)", re.DOTALL)
_DEFINED = re.compile(r"\bdefined\b\s*(?:\(\s*(\w+)\s*\)|(\w+))")
_NEVER_ON_THE_DEVICE = re.compile(r"ASCENDC_CPU_DEBUG|__CCE_KT_TEST__|_WIN32|_MSC_VER")
_MOST_INCLUDE_DEPTH = 24
_MOST_NESTED = 64


class _Conditional(Struct):
    live: bool
    """Whether the text of the present branch is kept."""
    taken: bool
    """Whether an earlier branch has been chosen for good."""
    was_unsure: bool = False
    doubt: int | None = None
    """The line of the present branch, if it may or may not be compiled."""


class Preprocessor:
    def __init__(self, macros: Mapping[str, list[Syntax]], include: Callable[[str, str], None]) -> None:
        self.macros = dict(macros)
        self.overridable = set(macros)
        """Those that a build sets, or can."""
        self.tested: set[str] = set()
        self.any_variant = False
        """Whether to keep the code of every value that those may have."""
        self._include = include
        self._qualifiers: set[str] = set()
        self.doubtful: set[str] = set()
        self._depth = 0

    def read(self, path: str, text: str) -> CppLowering:
        code = with_kernels_spelled_out(without_comments(text))
        pieces: list[str] = []
        doubts: dict[int, int] = {}
        stack: list[_Conditional] = []
        at, line = 0, 1
        for directive in _DIRECTIVE.finditer(code):
            between = code[at : directive.start()]
            lines = range(line, line + between.count("\n") + 1)
            pieces.append(self._kept(between, lines, stack, doubts))
            pieces.append(blank(directive[0]))
            self._obey(directive, stack, path, lines[-1])
            at, line = directive.end(), lines[-1] + directive[0].count("\n")
        pieces.append(code[at:])
        return CppLowering(path, "".join(pieces), frozenset(self._qualifiers), doubts)

    def _kept(self, text: str, lines: range, stack: list[_Conditional], doubts: dict[int, int]) -> str:
        if not all(each.live for each in stack):
            return blank(text)
        if doubt := next((each.doubt for each in reversed(stack) if each.doubt), None):
            doubts.update(dict.fromkeys(lines, doubt))
            if not _stands_alone(text):
                # Half a statement cannot stand beside its alternative, so the first one is read.
                stack[-1].taken = True
        return text

    def _obey(self, directive: re.Match[str], stack: list[_Conditional], path: str, line: int) -> None:
        word, rest = directive[1], directive[2]
        if len(stack) > _MOST_NESTED:
            raise RecursionError
        if word in ("if", "ifdef", "ifndef"):
            stack.append(_Conditional(live=False, taken=not all(each.live for each in stack)))
        if word in ("if", "ifdef", "ifndef", "elif", "else") and stack:
            top = stack[-1]
            truth = False if top.taken else self._truth(directive)
            top.live, top.taken = truth is not False, top.taken or truth is True
            top.was_unsure = top.was_unsure or truth is None
            top.doubt = line if top.live and top.was_unsure else None
        elif word == "endif" and stack:
            stack.pop()
        elif all(each.live for each in stack):
            self._act(word, rest, path, line, in_doubt=any(each.doubt for each in stack))

    def _act(self, word: str, rest: str, path: str, line: int, *, in_doubt: bool) -> None:
        if word == "define":
            self._define(rest, path, line, in_doubt=in_doubt)
        elif word == "undef":
            self.macros.pop(rest.strip(), None)
        elif word == "include" and self._depth < _MOST_INCLUDE_DEPTH:
            self._depth += 1
            self._include(rest.strip(' \t"<>'), path)
            self._depth -= 1

    def _define(self, rest: str, path: str, line: int, *, in_doubt: bool) -> None:
        if (match := _DEFINE.match(rest.replace("\\\n", " \n"))) is None:
            return
        name, parameters, body = match.groups()
        if parameters is not None:
            node = macro_function(name, parameters, body, path, line)
        else:
            node = macro(name, body, path, line, f"#define {name} {body}")
            if is_qualifier(body):
                self._qualifiers.add(name)
        self.macros[name] = [*self.macros.get(name, ()), node] if in_doubt else [node]
        if in_doubt:
            self.doubtful.add(name)

    def _truth(self, directive: re.Match[str]) -> bool | None:
        word, rest = directive[1], directive[2].replace("\\\n", " ").strip()
        if word == "else":
            return True
        if word == "ifndef" and rest not in self.macros:
            ahead = directive.string[directive.end() : directive.end() + 1000]
            if re.match(rf"\s*#\s*define\s+{re.escape(rest)}\b", ahead):
                self.overridable.add(rest)
                return True
        if word in ("ifdef", "ifndef"):
            defined = self._is_defined(rest)
            return None if defined is None else defined == (word == "ifdef")
        answers = {True: "1", False: "0", None: "unknown_"}
        rest = _DEFINED.sub(lambda match: answers[self._is_defined(match[1] or match[2])], rest)
        names = re.findall(r"\w+", rest)
        self.tested.update(names)
        if self.any_variant and self.overridable.intersection(names):
            return None
        scope = Scope()
        scope.pending = self.macros
        return Interpreter("ascendc").value(expression(rest, "", 0), scope).truth

    def _is_defined(self, name: str) -> bool | None:
        if name in self.macros and name not in self.doubtful:
            return True
        return False if _NEVER_ON_THE_DEVICE.fullmatch(name) else None


def macro(name: str, body: str, path: str, line: int, text: str) -> Syntax:
    later = Syntax("later", body=cache(lambda: expression(body, path, line)))
    return Syntax("declare", name, (NOTHING, later), path, line, text)


def _stands_alone(text: str) -> bool:
    balanced = text.count("{") == text.count("}") and text.count("(") == text.count(")")
    return balanced and text.rstrip()[-1:] in ("", ";", "}")
