"""Masks the values whose names say that they are secret, in all that is printed or passed on.

`key` and `token` are everyday words in a kernel, so with those names the value must look the part too.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Literal

from msgspec.structs import replace

from npu_tui.model.recipe import Recipe

MASK = "***"

_SURE_NAME = re.compile(
    r"pass(word|wd|phrase)|secret|credential|authorization|cookie|webhook|_pwd$|(^|_)dsn$|密码|密钥|口令"
    r"|(api|access|private|auth|app|account|license|ssh|encryption|signing|master)_?keys?(_|$)"
    r"|(api|access|auth|bearer|refresh|session|security|bot|hf|hub|git[a-z]*)_?token(_?\d*$|_value)"
)
_LIKELY_NAME = re.compile(r"(token|(^|_)(key|pass|auth|pat|creds?|ak|sk))(_?\d+)?$")
_NAME_OF_THE_FIELD = re.compile(
    r"(^|_)(tiling|tile|block|cache|sort|query|num|max|min|per|next|pre|first|last|eos|bos|pad|unk|is|has|use)_"
    r"|_(file|path|dir|len|length|size|name)$"
)
_HINT = re.compile(
    r"pass|pwd|secret|cred|auth|cookie|webhook|dsn|key|token|bearer|://|(?<![a-z])(pat|[as]k)\b"
    r"|密码|密钥|口令"
)
"""Text without one of these holds no secret name. It spares nearly all text the slower patterns."""
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[-.]+")
_NUMBER_OR_SWITCH = re.compile(
    r"[-+]?[\d.]{1,10}[ulf]*|0x[\da-f]{1,8}|true|false|on|off|yes|no|none|null", re.I
)
_REFERENCE = re.compile(r"\$\w+|\$?\{\w+\}|\$\(.*")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=-]{12,}")
_SHORTEST_KNOWN = 6
"""A shorter value is masked only beside its name. Elsewhere it would match by chance."""

_NAME = r"(?<![\w.-])(?P<name>[\w.-]{1,100})"
_VALUE = (
    r"""(?:[bfru]{0,2}(?P<quote>\"\"\"|'''|\\?["'])(?P<quoted>(?:\\.|[^\\\n])*?)(?:(?P=quote)|$)"""
    r"""|(?P<bare>[^\s"'\\;,&=]+(?:[;,&=]+[^\s"'\\;,&=]+){0,20}=*(?<!\))))"""
)
_BEFORE_VALUES = (
    rf"""{_NAME}(?:\[\d*\]|[ \t]*:[ \t]*[\w.\[\]]{{1,40}}(?= =)|\\?["']\]?)?[ \t]*(?:[:?+]?=|:(?!:))[ \t]*""",
    r"(?<![\w-])(?P<name>--?[\w-]{1,100})[ \t]+(?!-)",
    rf"(?:\#[ \t]*define[ \t]+|\b(?i:set)\(|\bENV[ \t]+){_NAME}[ \t]+",
    rf"""(?:env|default|environ\.get)\(["']{_NAME}["'],[ \t]*""",
    r"""["'](?P<name>--[\w-]{1,100})["'],\s*(?=["'][^-])""",
)
# The value is matched apart, since it may hold the next name: `--env=API_KEY=...`.
_NAMED = tuple(re.compile(before) for before in _BEFORE_VALUES)
_NAMED_VALUE = re.compile(_VALUE, re.MULTILINE)
_STRING = re.compile(r"""(["'])((?:\\.|(?!\1)[^\\\n])+)\1""")
_STRINGS_IN_BRACKETS = re.compile(
    _NAME + r"""(?:\[\d*\]|["'])?"""
    r"""(?:(?:[ \t]*:[^=\n]{1,40})?[ \t]*[=:][ \t]*[\w:]{0,20}[({]|[ \t]*[=:][ \t]*\[|[({])"""
    r"""(?P<strings>(?:[-+\s,]{0,200}[bfru]{0,2}(?:"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')){1,100})"""
    r"[-+\s,]{0,200}[])}]"
)
"""A list, a constructor, or a value that goes on in the next lines, also of a diff."""
_SELF_EVIDENT = re.compile(
    r"://[^\s/:@]*:(?P<password>[^\s/]+)@"
    r"|(?:\bBearer|(?i:authorization)\W{1,4}(?:Basic|[Tt]oken))[ \t]+(?P<token>[\w.+/=~-]+)"
    r"|PRIVATE KEY-----\n(?P<key>(?:[-+ ]?[\w+/=]+\n)+)"
)

Span = tuple[int, int]


@lru_cache(maxsize=4096)
def _secrecy(name: str) -> Literal["sure", "likely", "no"]:
    words = _WORD_START.sub("_", name.lstrip("-")).lower()
    if _SURE_NAME.search(words) and not words.endswith(("_file", "_path", "_dir")):
        return "sure"
    if _LIKELY_NAME.search(words) and not _NAME_OF_THE_FIELD.search(words):
        return "likely"
    return "no"


def is_secret(name: str, value: str) -> bool:
    """Of a variable of the environment, or of an option."""
    if not value or value == MASK or _REFERENCE.fullmatch(value):
        return False
    if _secrecy(name) == "likely":
        return not _NUMBER_OR_SWITCH.fullmatch(value)
    return _secrecy(name) == "sure"


def _is_secret_in_text(named: re.Match[str], value: re.Match[str]) -> bool:
    """In code, `key = keys[i]` and `token=token` are expressions."""
    name, before = named["name"], named[0]
    text = value["quoted"] or value["bare"] or ""
    if not is_secret(name, text):
        return False
    is_heading = name.isalpha() and before.rstrip().endswith(":")  # PASS: test_add
    is_setting = name.startswith("-") or (name.isupper() and not is_heading)
    if value["bare"] and re.match(r"[\w.:]*[(\[]", text):
        return is_setting and before.endswith("=")
    if _secrecy(name) == "sure" or is_setting or _RANDOM.fullmatch(text):
        return True
    return bool(value["quoted"]) and name.lower() != "key"


def _spans(text: str) -> Iterator[Span]:
    if not _HINT.search(text.lower()):
        return
    for pattern in _NAMED:
        for named in pattern.finditer(text):
            if _secrecy(named["name"]) == "no":
                continue
            value = _NAMED_VALUE.match(text, named.end())
            if value and _is_secret_in_text(named, value):
                yield value.span("quoted" if value["quoted"] else "bare")
    for named in _STRINGS_IN_BRACKETS.finditer(text):
        name = named["name"].rpartition(".")[2]
        if _secrecy(name) == "sure" or (_secrecy(name) == "likely" and name.isupper()):
            yield from (string.span(2) for string in _STRING.finditer(text, *named.span("strings")))
    for match in _SELF_EVIDENT.finditer(text):
        yield match.span(match.lastgroup or 0)


def _named_words(words: Sequence[str]) -> Iterator[str]:
    """The values of `--token VALUE` and `--token=VALUE`, which may hold spaces."""
    for before, word in zip(("", *words), words, strict=False):
        name, _, value = word.partition("=")
        if before == "-c":  # A shell's whole command line.
            continue
        if re.fullmatch(r"[\w.-]+", name) and is_secret(name, value):
            yield value
        elif re.fullmatch(r"--?[\w-]+", before) and not word.startswith("-") and is_secret(before, word):
            yield word


class Secrets:
    """Masks by name, and also the values that it knows, wherever a program may have printed them."""

    def __init__(self, recipes: Iterable[Recipe | None] = (), environment: Mapping[str, str] = {}) -> None:
        values = {value for name, value in environment.items() if is_secret(name, value)}
        for recipe in filter(None, recipes):
            values.update(_values_in(recipe))
        lines = {line for value in values for line in value.splitlines()}
        long_enough = [line for line in lines if len(line) >= _SHORTEST_KNOWN]
        self.values = sorted(long_enough, key=len, reverse=True)

    def mask(self, text: str) -> str:
        for value in self.values:
            text = text.replace(value, MASK)
        parts, position = [], 0
        for start, end in sorted(_spans(text)):
            if start >= position:
                # The lines of a source file keep their numbers.
                parts += [text[position:start], MASK, "\n" * text.count("\n", start, end)]
            position = max(position, end)
        return "".join((*parts, text[position:]))


def _values_in(recipe: Recipe) -> Iterator[str]:
    variables = [f"{name}={value}" for name, value in recipe.environment.items()]
    for words in (variables, recipe.command, recipe.options):
        yield from _named_words(words)
    for text in (*variables, *recipe.command, *recipe.options, recipe.build or "", recipe.check or ""):
        for start, end in _spans(text):
            yield text[start:end]


masked = Secrets().mask
"""For a command line, a log or a diff of which no recipe is known."""


def masked_words(words: Sequence[str]) -> tuple[str, ...]:
    """Of a program's arguments."""
    values = set(_named_words(words))
    shown = []
    for word in words:
        name, _, value = word.partition("=")
        if word in values:
            shown.append(MASK)
        elif value in values and is_secret(name, value):
            shown.append(f"{name}={MASK}")
        else:
            shown.append(masked(word))
    return tuple(shown)


def masked_variables(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: MASK if is_secret(name, value) else masked(value) for name, value in variables.items()}


def masked_recipe(recipe: Recipe) -> Recipe:
    """To show or pass on, and never to run."""
    mask = Secrets([recipe]).mask
    return replace(
        recipe,
        command=tuple(map(mask, masked_words(recipe.command))),
        options=masked_words(recipe.options),
        environment={name: mask(value) for name, value in masked_variables(recipe.environment).items()},
        build=recipe.build and mask(recipe.build),
        check=recipe.check and mask(recipe.check),
    )


def unmasked_recipe(edited: Recipe, original: Recipe) -> Recipe:
    """`edited` began as `masked_recipe(original)`. What is still masked gets its value back."""
    shown = masked_recipe(original)
    real: dict[str | None, str | None] = {shown.build: original.build, shown.check: original.check}
    environment = dict(edited.environment)
    for name, value in edited.environment.items():
        if value == shown.environment.get(name):
            environment[name] = original.environment[name]
    return replace(
        edited,
        command=_unmasked_words(edited.command, shown.command, original.command),
        options=_unmasked_words(edited.options, shown.options, original.options),
        environment=environment,
        build=real.get(edited.build, edited.build),
        check=real.get(edited.check, edited.check),
    )


def _unmasked_words(edited: Sequence[str], shown: Sequence[str], original: Sequence[str]) -> tuple[str, ...]:
    """A word that is only the mask is known by the option before it."""

    def keys(words: Sequence[str]) -> list[tuple[str, str]]:
        pairs = zip(("", *words), words, strict=False)
        return [(before if word == MASK else "", word) for before, word in pairs]

    real = dict(zip(keys(shown), original, strict=True))
    return tuple(real.get(key, word) for key, word in zip(keys(edited), edited, strict=True))
