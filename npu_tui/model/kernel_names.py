"""Kernel names as captures write them: mangled, or with suffixes that the build added."""

import re

from msgspec import Struct

from npu_tui.model.regex import Regex

_LONGEST_NAME = 4096
_SUFFIXES = Regex(
    r"(?P<stem>.+?)(_[0-9a-f]{32}(_high_performance|_high_precision)?)?(_(?P<key>\d{1,20}))?(_mix_ai[cv])?",
    re.DOTALL,
)
_LENGTH = Regex(r"L?([1-9]\d{0,3})")
_LITERAL = Regex(r"L[a-z](n?)(\d{1,20})E")
_TYPES = {
    "Dh": "half",
    "DF16_": "half",
    "DF16b": "bfloat16_t",
    "u6__bf16": "bfloat16_t",
    "f": "float",
    "d": "double",
    "b": "bool",
    "a": "int8_t",
    "h": "uint8_t",
    "s": "int16_t",
    "t": "uint16_t",
    "i": "int32_t",
    "j": "uint32_t",
    "l": "int64_t",
    "m": "uint64_t",
}
_TYPE = Regex("|".join(_TYPES))
_SCOPE = Regex(r"N?(S[0-9A-Z]*_)?")
_MORE = "…"


class KernelName(Struct, frozen=True):
    spellings: tuple[str, ...]
    """What the function may be called, the most literal first."""
    template_arguments: tuple[str, ...] = ()
    """The leading ones that are numbers or plain types."""
    tiling_key: int | None = None


def _identifiers(mangled: str, at: int, nested: bool) -> tuple[list[str], int]:
    found: list[str] = []
    while (nested or not found) and (length := _LENGTH.match(mangled, at)):
        at = length.end() + int(length[1])
        if at > len(mangled):
            return [], at
        found.append(mangled[length.end() : at])
    return found, at


def _template_arguments(mangled: str, at: int) -> list[str]:
    """Ends at the first that is a class, of which it keeps the name."""
    found: list[str] = []
    while not mangled.startswith("E", at):
        if match := _LITERAL.match(mangled, at):
            found.append(match[1].replace("n", "-") + match[2])
        elif match := _TYPE.match(mangled, at):
            found.append(_TYPES[match[0]])
        else:
            scope = _SCOPE.match(mangled, at)
            names, _ = _identifiers(mangled, scope.end() if scope else at, mangled.startswith("N", at))
            return [*found, "".join(names[-1:]) + _MORE]
        at = match.end()
    return found


def _unmangle(name: str) -> tuple[str, list[str]] | None:
    """The function and its template arguments, by the Itanium C++ ABI.

    A full demangler would spell out a catlass kernel in thousands of characters.
    """
    if not name.startswith("_Z") or len(name) > _LONGEST_NAME:
        return None
    nested = name.startswith("_ZN")
    names, at = _identifiers(name, 3 if nested else 2, nested)
    if not names:
        return None
    return names[-1], _template_arguments(name, at + 1) if name.startswith("I", at) else []


def demangled(name: str) -> str:
    """`_Z3addILj8EfEvPh` is `add<8, float>`. A name that is not mangled stays as it is."""
    if (parts := _unmangle(name)) is None:
        return name
    function, arguments = parts
    return f"{function}<{', '.join(arguments)}>" if arguments else function


def parse_name(name: str) -> KernelName:
    shown = demangled(name[:_LONGEST_NAME].strip())
    head, _, inside = shown.partition("(")[0].partition("<")
    words = re.sub(r" (mix|aiv|aic)$", "", head).replace("::", " ").split()
    if not words or (match := _SUFFIXES.fullmatch(words[-1])) is None:
        return KernelName(())
    arguments = []
    for argument in inside.removesuffix(">").split(","):
        if not (plain := re.fullmatch(r"(-?\d+)[ul]*|(\w+)", argument.strip())):
            break
        arguments.append(plain[1] or plain[2])
    spellings = (words[-1], re.sub(r"_mix_ai[cv]$", "", words[-1]), match["stem"])
    key = int(match["key"]) if match["key"] else None
    return KernelName(tuple(dict.fromkeys(spellings)), tuple(arguments), key)
