"""Blanks what a C++ parser should not see. Every character keeps its position."""

import re
from functools import partial

_COMMENT_OR_STRING = re.compile(
    r'//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*"?|\'(?:[^\'\\\n]|\\.)\'', re.DOTALL
)
_QUALIFIER = re.compile(
    r"__(?:launch_bounds|mix|schedmode|attribute|maxnreg)__\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
    r"|__(?<!\w__)[a-z][a-z_0-9]*__\b|\[(?:host, *)?aicore(?:, *host)?\]"
)
_QUALIFIER_MACRO = re.compile(r"\b[A-Z]+_(?:GLOBAL|HOST_DEVICE|DEVICE|INLINE)\b(?=\s+[\w~])")
_CALL_TEMPLATE = re.compile(r"operator\(\)(\s*<[\w:\s]+>)")
_ASSERTION = re.compile(r"\bASSERT\((?:[^();]|\([^();]*\)){0,300}\)")
"""It is empty on the device, so it compiles in the middle of a statement too."""
_BARE_CONDITION = re.compile(r"\bif\s+(ASC(?:END)?_IS_\w+)")
_FUNCTION_MACRO = re.compile(r"^#[ \t]*define[ \t]+(\w+)\(([\w, ]*)\)((?:.*\\\n){0,100}.*)", re.MULTILINE)
_MOST_EXPANSIONS = 32
_NOT_NEWLINE = re.compile(r"[^\n]")


def blank(text: str) -> str:
    return _NOT_NEWLINE.sub(" ", text) if "\n" in text else " " * len(text)


def without_comments(text: str) -> str:
    return _COMMENT_OR_STRING.sub(lambda match: blank(match[0]) if match[0][0] == "/" else match[0], text)


def _without_qualifiers(code: str) -> str:
    for qualifier in (_QUALIFIER, _QUALIFIER_MACRO):
        code = qualifier.sub(lambda match: blank(match[0]), code)
    return code


def as_standard_cpp(code: str, qualifiers: frozenset[str]) -> bytes:
    """A launch `f<<<n>>>(x)` becomes `f(n)(x)`. `qualifiers` are macros that stand for nothing else."""
    code = _without_qualifiers(code)
    code = _CALL_TEMPLATE.sub(lambda match: "operator()" + blank(match[1]), code)
    if used := sorted(name for name in qualifiers if name in code):
        code = re.sub(rf"\b(?:{'|'.join(used)})\b", lambda match: blank(match[0]), code)
    if "ASSERT" in code:
        code = _ASSERTION.sub(lambda match: blank(match[0]), code)
    if "_IS_" in code:
        code = _BARE_CONDITION.sub(lambda match: "if(side)" + blank(match[0])[8:], code)
    code = re.sub(r"<<<([^;<]{0,300}(?:<[^;<>]{0,60}>[^;<]{0,300})?)>>>", r"(  \1  )", code)
    return code.encode("ascii", "replace")


def with_kernels_spelled_out(code: str) -> str:
    """Expands macros that define a kernel for each type, on the line that uses them."""
    if "__global__" not in code:
        return code
    for name, parameters, body in _FUNCTION_MACRO.findall(code):
        if "__global__" in body:
            expand = partial(_expansion, re.findall(r"\w+", parameters), body.replace("\\\n", " "))
            code = re.sub(
                rf"^[ \t]*{name}\(([^()\n]*)\)", expand, code, count=_MOST_EXPANSIONS, flags=re.MULTILINE
            )
    return code


def _expansion(parameters: list[str], body: str, use: re.Match[str]) -> str:
    given = dict(zip(parameters, use[1].split(","), strict=False))
    pasted = re.sub(r"\w+", lambda word: given.get(word[0], word[0]).strip(), body)
    return "".join(piece.strip() for piece in pasted.split("##"))


def is_qualifier(body: str) -> bool:
    """Whether a macro stands for qualifiers alone, as `#define DEVICE __aicore__ inline` does."""
    rest = re.sub(r'\b(inline|static|extern)\b|"C"', "", _without_qualifiers(body + " x"))
    return bool(body.strip()) and rest.strip() == "x"
