"""Source text in the theme's colours."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text

from npu_tui.model.text import printable
from npu_tui.render.drawing.palette import Palette

_MOST_CHARACTERS = 300_000
_LONGEST_LINE = 1000
"""Past either limit a file stays plain, since the lexer would take seconds."""
_SHOWN_CHARACTERS = 400
_ROLES = {
    ("Comment", "Preproc"): "FIXP",
    ("Comment", "PreprocFile"): "good",
    ("Comment",): "muted",
    ("Keyword", "Type"): "task",
    ("Keyword",): "CUBE",
    ("Operator", "Word"): "CUBE",
    ("Literal", "String"): "good",
    ("Literal", "Number"): "MTE1",
    ("Name", "Class"): "task",
    ("Name", "Builtin"): "task",
    ("Name", "Decorator"): "FIXP",
    ("Name", "Function"): "accent",
}
"""By the first one or two parts of a token's kind."""


class Token(NamedTuple):
    text: str
    role: str


def tokens_by_line(path: str, lines: Sequence[str]) -> list[list[Token]]:
    shown = [printable(line.expandtabs(4)) for line in lines]
    code = "\n".join(shown)
    if len(code) > _MOST_CHARACTERS or max(map(len, shown), default=0) > _LONGEST_LINE:
        return [[Token(line[:_SHOWN_CHARACTERS], "text")] for line in shown]
    from rich.syntax import Syntax

    language = "python" if path.lower().endswith(".py") else "cpp"
    lexer = Syntax("", language).lexer or Syntax("", "text").default_lexer
    found: list[list[Token]] = [[]]
    for kind, text in lexer.get_tokens(code):
        role = _ROLES.get(tuple(kind[:2])) or _ROLES.get(tuple(kind[:1])) or "text"
        if text.startswith("(") and found[-1] and _is_plain_name(found[-1][-1]):
            found[-1][-1] = Token(found[-1][-1].text, "accent")
        first, *others = text.split("\n")
        found[-1].append(Token(first, role))
        found += [[Token(other, role)] for other in others]
    return (found + [[]] * len(lines))[: len(lines)]


def _is_plain_name(token: Token) -> bool:
    return token.role == "text" and token.text.isidentifier()


def coloured(tokens: Sequence[Token], palette: Palette) -> Text:
    return Text.assemble(*((token.text, palette[token.role]) for token in tokens))
