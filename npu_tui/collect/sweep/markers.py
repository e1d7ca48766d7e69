"""`// tunable` markers in a source file, as the vendor's mskl defines them. All else stays byte for byte."""

import os
import re
from collections.abc import Mapping

from msgspec import Struct

_MARKER = re.compile(
    rb"(?P<indent>[ \t]*)(?P<code>.*?)"
    rb"(?P<rest>(?P<comment>//|\#)[ \t]*tunable[ \t]*(?::[ \t]*(?P<name>\w+))?\s*)"
)
_ASSIGNMENT = re.compile(rb"([^=]*?(\w+)\s*=[ \t]*)(.*)")
_LONGEST_LINE = 2_000


class Marker(Struct, frozen=True):
    name: str
    line: int
    """Counted from 1."""
    before: bytes
    value: str
    after: bytes

    def written(self, value: str) -> bytes:
        return self.before + os.fsencode(value) + self.after


def find_markers(source: bytes) -> dict[str, Marker]:
    """By name. Of several with one name, the first counts."""
    markers: dict[str, Marker] = {}
    for number, line in enumerate(source.splitlines(keepends=True), 1):
        if b"tunable" in line and len(line) <= _LONGEST_LINE and (marker := _marker(number, line)):
            markers.setdefault(marker.name, marker)
    return markers


def with_values(source: bytes, values: Mapping[str, str]) -> bytes:
    lines = source.splitlines(keepends=True)
    for name, marker in find_markers(source).items():
        if name in values:
            lines[marker.line - 1] = marker.written(values[name])
    return b"".join(lines)


def _marker(number: int, line: bytes) -> Marker | None:
    """`NAME = VALUE; // tunable`, or a line that ends in `// tunable: NAME`. Python's `#` serves too."""
    match = _MARKER.fullmatch(line)
    if match is None or not match["code"] or match["code"].startswith((match["comment"], b"/*")):
        return None
    code = match["code"].rstrip()
    before, after = match["indent"], match["code"][len(code) :] + match["rest"]
    if match["name"]:
        return Marker(match["name"].decode(), number, before, os.fsdecode(code), after)
    assignment = _ASSIGNMENT.fullmatch(code)
    if assignment is None:
        return None
    value = assignment[3].rstrip(b";, \t")
    after = assignment[3][len(value) :] + after
    return Marker(assignment[2].decode(), number, before + assignment[1], os.fsdecode(value), after)
