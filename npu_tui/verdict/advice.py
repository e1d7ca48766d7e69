"""The levers that rules can advise: which of them apply to a kernel, and their text with its numbers."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from npu_tui.model.chips import Family
from npu_tui.model.language import in_sequence, tr
from npu_tui.model.shipped_yaml import load_shipped
from npu_tui.verdict.conditions import parse_condition
from npu_tui.verdict.facts import Facts
from npu_tui.verdict.result import Advice
from npu_tui.verdict.wording import can_fill, fill

_FOLDER = Path(__file__).parent
_CALLERS_FIRST: dict[str | None, tuple[str, ...]] = {
    "conversion": ("avoid-copy",),
    "attention": ("less-work",),
}
_CALLERS_LAST = ("fuse-operators", "narrower-type")


class Remark(Struct, forbid_unknown_fields=True):
    text: str
    when: Any = None


class Lever(Struct, forbid_unknown_fields=True):
    """levers/kernel.yaml describes the keys."""

    title: str
    text: str
    check: str
    caller: bool = False
    soc: tuple[Family, ...] = ()
    unless: Any = None
    numbers: tuple[Remark, ...] = ()
    tips: dict[str, str] = {}

    def is_on(self, family: Family | None) -> bool:
        return not self.soc or family in self.soc

    def applies(self, facts: Facts) -> bool:
        if not self.is_on(facts.family) or (facts.values.get("library") and not self.caller):
            return False
        return not (self.unless and self.unless.holds(facts))


@cache
def levers() -> dict[str, Lever]:
    found: dict[str, Lever] = {}
    for path in (*sorted(_FOLDER.glob("levers/*.yaml")), _FOLDER / "application_levers.yaml"):
        found |= msgspec.convert(load_shipped(path), dict[str, Lever])
    for lever in found.values():
        lever.unless = lever.unless and parse_condition(lever.unless)
        for remark in lever.numbers:
            remark.when = remark.when and parse_condition(remark.when)
    return found


def is_for_the_author(names: Iterable[str], facts: Facts) -> bool:
    """Some of these need an edit inside a kernel that the user only calls."""
    return bool(facts.values.get("library")) and not all(levers()[name].caller for name in names)


def applicable(names: Sequence[str], facts: Facts) -> tuple[str, ...]:
    """Each once, in order. Where edits inside a library's kernel are dropped, its caller gets others."""
    if is_for_the_author(names, facts):
        names = (*_CALLERS_FIRST.get(facts.operators, ()), *names, *_CALLERS_LAST)
    return tuple(name for name in dict.fromkeys(names) if levers()[name].applies(facts))


def advise(names: Iterable[str], facts: Facts, opening: str | None = None) -> tuple[Advice, ...]:
    """`opening` starts the first one's text. No sentence is said twice."""
    advice: list[Advice] = []
    said: set[str] = set()
    for name in names:
        lever = levers()[name]
        sentences = [each for each in (opening, *_sentences(lever, facts)) if each and each not in said]
        said.update(sentences)
        advice.append(Advice(name, tr(lever.title), in_sequence(sentences), tr(lever.check)))
    return tuple(advice)


def _sentences(lever: Lever, facts: Facts) -> Iterator[str]:
    for remark in lever.numbers:
        if (remark.when is None or remark.when.holds(facts)) and can_fill(remark.text, facts):
            yield fill(remark.text, facts)
    yield tr(lever.text)
    operators = facts.operators
    # A matmul's tips are about L1 and L0, which vector cores lack.
    if operators in lever.tips and (operators, facts.side) != ("matmul", "vector"):
        yield tr(lever.tips[operators])
