"""`// tunable` markers in a source file, as the vendor's mskl defines them. All else stays byte for byte."""

import os
import re
from collections.abc import Iterator, Mapping

from msgspec import Struct

_MARKER = re.compile(
    rb"(?P<indent>(?:\xef\xbb\xbf)?[ \t]*)(?P<code>.*?)"
    rb"(?P<rest>(?P<comment>//|\#)[ \t]*tunable[ \t]*(?::[ \t]*(?P<name>\w+))?\s*)"
)
_DEFINE = re.compile(rb"(\#[ \t]*define[ \t]+(\w+)[ \t]+)(\S.*?)([ \t]*/\*.*)?")
_NAME = re.compile(rb"(\w+)\s*(?:\[[^\]]*\]\s*)*(?::(?!:)[^=]*|[:?+])?$")
"""At the end of what stands before `=`. A type may follow it, as in `TILE: tl.constexpr`."""
_BRACED = re.compile(rb"[\w:<> \t]+[ \t](\w+)[ \t]*\{[ \t]*([^{},]+?)[ \t]*\}[ \t]*;")
"""`constexpr int TILE{128};`"""
_WRAPPED = re.compile(rb"[\w.]*constexpr\((.+)\)")
"""Triton's kernels can read a global only as `tl.constexpr(128)`."""
_STRING = rb""""(?:\\.|[^"\\])*"|(?<!\w)'(?:\\.|[^'\\])*'"""
_UNFINISHED = re.compile(rb".*([-+/%|?:\\]|\s[*&])")
_EQUALS = re.compile(rb"(?<![=!<>])=(?!=)[ \t]*")
_TOKEN = re.compile(_STRING + rb"|/\*|<<|->|<=|(?<=\w)<(?![<=])|[][(){},;>]")
"""A `<` straight after a name opens a template's arguments. Any other is an operator."""
_CLOSERS = {b"(": b")", b"[": b"]", b"{": b"}", b"<": b">"}
_LONGEST_LINE = 2_000


class Marker(Struct, frozen=True):
    name: str
    line: int
    """Counted from 1."""
    before: bytes
    value: str
    after: bytes


def find_markers(source: bytes) -> dict[str, Marker]:
    """By name. Of several with one name, the first counts."""
    markers: dict[str, Marker] = {}
    for number, line in enumerate(source.splitlines(keepends=True), 1):
        if b"tunable" in line and len(line) <= _LONGEST_LINE:
            for marker in _markers(number, line):
                markers.setdefault(marker.name, marker)
    return markers


def with_values(source: bytes, values: Mapping[str, str]) -> bytes:
    lines = source.splitlines(keepends=True)
    # From the right, so that a new value does not move the others of its line.
    for marker in sorted(find_markers(source).values(), key=lambda marker: -len(marker.before)):
        if marker.name in values:
            end = len(marker.before) + len(os.fsencode(marker.value))
            rest = lines[marker.line - 1][end:]
            lines[marker.line - 1] = marker.before + os.fsencode(values[marker.name]) + rest
    return b"".join(lines)


def _markers(number: int, line: bytes) -> Iterator[Marker]:
    """Of a line that ends in `// tunable`, or in `// tunable: NAME`. Python's `#` serves too."""
    match = _MARKER.fullmatch(line)
    if match is None or not match["code"] or match["code"].startswith((match["comment"], b"/*")):
        return
    code, indent = _without_comment(match["code"], match["comment"]), len(match["indent"])
    if match["name"]:
        spans = [(match["name"], 0, len(code))]
    elif define := _DEFINE.fullmatch(code):
        spans = [(define[2], *define.span(3))]
    elif braced := _BRACED.fullmatch(code):
        spans = [(braced[1], *braced.span(2))]
    else:
        spans = list(_assignments(code))
    for name, start, end in spans:
        before, after = line[: indent + start], line[indent + end :]
        yield Marker(name.decode(), number, before, os.fsdecode(code[start:end]), after)


def _without_comment(code: bytes, opener: bytes) -> bytes:
    """Another comment may stand before the marker."""
    for match in re.finditer(_STRING + b"|" + re.escape(opener), code):
        if match[0] == opener:
            return code[: match.start()].rstrip()
    return code.rstrip()


def _assignments(code: bytes) -> Iterator[tuple[bytes, int, int]]:
    """Each name that is given a value, with the value's start and end."""
    position = 0
    while equals := _EQUALS.search(code, position):
        last_declared = code[position : equals.start()].rpartition(b",")[2]
        # In `A, B = 1, 2` no value follows its own name.
        if position == 0 and re.fullmatch(rb"\w+(\s*,\s*\w+)+\s*", code[: equals.start()]):
            return
        name = _NAME.search(last_declared.rpartition(b"(")[2])
        in_template = code.count(b"<", 0, equals.start()) > code.count(b">", 0, equals.start())
        position = _value_end(code, equals.end(), in_template=in_template)
        value = code[equals.end() : position].rstrip()
        if not (name and value and _is_whole(value)):
            continue
        start, end = 0, len(value)
        if wrapped := _WRAPPED.fullmatch(value):
            start, end = wrapped.span(1)
        yield name[1], equals.end() + start, equals.end() + end


def _is_whole(value: bytes) -> bool:
    """It does not go on in the next line, and gives no second name its value, as in `A = B = 1`."""
    bare = re.sub(_STRING, b"0", value)
    is_open = sum(map(bare.count, b"([{")) > sum(map(bare.count, b")]}"))
    return not (is_open or _UNFINISHED.fullmatch(bare) or re.match(rb"\w+\s*=(?!=)", bare))


def _value_end(code: bytes, start: int, *, in_template: bool) -> int:
    """At the first comma, semicolon, comment or closing bracket that is not the value's own."""
    expected: list[bytes] = []
    for match in _TOKEN.finditer(code, start):
        token = match[0]
        if token == b"<" and b">" not in code[match.end() :]:
            continue
        if token in _CLOSERS:
            expected.append(_CLOSERS[token])
        elif expected:
            if token == expected[-1]:
                expected.pop()
        elif token in (b",", b";", b")", b"]", b"}", b"/*") or (token == b">" and in_template):
            return match.start()
    return len(code)
